#include "app/query/sql_tokens.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gputally::query {
namespace {

bool is_in_word(char c) {
  return is_alphanumeric(c) || c == '_' || static_cast<unsigned char>(c) > 127;
}

/// The length of the word, quoted text, comment or sign with which `sql` begins.
std::size_t token_length(std::string_view sql) {
  const auto through = [&](std::string_view closer, std::size_t from) {
    const std::size_t at = sql.find(closer, from);
    return at == std::string_view::npos ? sql.size() : at + closer.size();
  };
  if (sql.starts_with("--")) return through("\n", 2);
  if (sql.starts_with("/*")) return through("*/", 2);
  if (sql.starts_with('[')) return through("]", 1);
  if (contains("'\"`", sql.substr(0, 1))) return through(sql.substr(0, 1), 1);
  if (contains("<>=!", sql.substr(0, 1)))
    return std::min(sql.size(), sql.find_first_not_of("<>=!"));
  return std::max<std::size_t>(1, std::ranges::find_if_not(sql, is_in_word) - sql.begin());
}

}  // namespace

std::vector<std::string_view> tokens_of(std::string_view sql) {
  std::vector<std::string_view> tokens;
  for (sql = trim(sql); !sql.empty();) {
    const std::string_view token = sql.substr(0, token_length(sql));
    if (!token.starts_with("--") && !token.starts_with("/*")) tokens.push_back(token);
    sql = trim(sql.substr(token.size()));
  }
  return tokens;
}

}  // namespace gputally::query
