#include "service/daemon/shell_words.hpp"

#include <utility>

#include "base/text.hpp"

namespace gputally::service::daemon {
namespace {

/// Moves the text up to the closing quote into `word`, and says whether there is one.
bool take_quoted(std::string_view& rest, char quote, std::string& word) {
  while (!rest.empty() && rest.front() != quote) {
    if (quote == '"' && rest.size() > 1 && rest.front() == '\\' &&
        contains("\"\\$`", rest.substr(1, 1)))
      rest.remove_prefix(1);
    word += rest.front();
    rest.remove_prefix(1);
  }
  if (rest.empty()) return false;
  rest.remove_prefix(1);
  return true;
}

}  // namespace

std::optional<std::vector<std::string>> split_words(std::string_view line) {
  std::vector<std::string> words;
  bool is_in_word = false;
  while (!line.empty()) {
    const char c = line.front();
    line.remove_prefix(1);
    const bool was_in_word = std::exchange(is_in_word, !is_blank(c));
    if (!is_in_word) continue;
    if (!was_in_word) words.emplace_back();
    if (c == '"' || c == '\'') {
      if (!take_quoted(line, c, words.back())) return std::nullopt;
    } else if (c == '\\' && !line.empty()) {
      words.back() += line.front();
      line.remove_prefix(1);
    } else {
      words.back() += c;
    }
  }
  return words;
}

}  // namespace gputally::service::daemon
