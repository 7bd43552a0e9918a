#include "app/query/sql_mistakes.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "app/query/functions.hpp"
#include "app/query/sql_tokens.hpp"
#include "app/query/views.hpp"
#include "base/error.hpp"
#include "base/spelling.hpp"
#include "base/text.hpp"
#include "report/screen.hpp"
#include "report/values.hpp"

namespace gputally::query {
namespace {

using NameList = std::vector<std::string>;

constexpr std::string_view kSeeViews = "`gputally query --views` lists the views and columns.";

/// Of `known`, those that differ from `word` by a slip, or by having more words, as a unit is.
NameList nearest_names(std::string_view word, const NameList& known) {
  constexpr std::size_t kMostNames = 4;
  const std::string wanted = folded(word.substr(0, 60));
  std::vector<std::pair<std::size_t, std::string>> near;
  for (const std::string& name : known) {
    const std::string other = folded(name);
    const std::size_t distance = edit_distance(wanted, other);
    const bool is_part = wanted.size() > 2 && contains(other, wanted);
    const bool shares_stem =
        name.ends_with("_s") && wanted.starts_with(other.substr(0, other.size() - 1));
    if (distance <= wanted.size() / 3 || is_part || shares_stem) near.emplace_back(distance, name);
  }
  std::ranges::sort(near);
  NameList names;
  for (const auto& [distance, name] : near) {
    if (names.size() < kMostNames && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

std::string suggestion(std::string_view word, const NameList& known) {
  const NameList names = nearest_names(word, known);
  return names.empty() ? "" : fmt::format("Did you mean {}? ", in_words(names, "or"));
}

std::string column_remedy(std::string_view sql, std::string_view word) {
  if (word.starts_with('"')) return "A text takes single quotes, and a name double ones or none.";
  word = word.substr(word.rfind('.') + 1);
  NameList owners;
  NameList columns;
  for (const View& view : all_views()) {
    const bool is_named = contains(lower(sql), view.name);
    for (const rows::Heading& column : view.columns) {
      if (equals_ignoring_case(column.name, word)) owners.emplace_back(view.name);
      if (is_named) columns.emplace_back(column.name);
    }
  }
  if (!owners.empty()) return fmt::format("It is a column of {}.", in_words(owners, "and"));
  return suggestion(word, columns).append(kSeeViews);
}

std::string remedy_for(std::string_view sql, std::string_view message) {
  const std::string_view kind = take_until(message, ':');
  const std::string_view word = trim(message);
  NameList known;
  if (kind == "no such column") return column_remedy(sql, word);
  if (kind == "no such table") {
    for (const View& view : all_views()) known.emplace_back(view.name);
    return fmt::format("{}The views are {}.", suggestion(word, known), in_words(known, "and"));
  }
  if (kind != "no such function") return fmt::format("The SQL is SQLite's. {}", kSeeViews);
  for (FunctionHelp function : function_help()) known.emplace_back(take_until(function.call, '('));
  return suggestion(word, known) + "`gputally query --views` lists what is added to SQLite's own.";
}

/// The line that holds `place`, or the part of it that is near, with a mark below.
std::string marked_line(std::string_view sql, std::size_t place) {
  constexpr std::size_t kMostBytes = 60;
  std::string_view before = sql.substr(0, place);
  before.remove_prefix(before.rfind('\n') + 1);
  std::string_view after = sql.substr(place);
  const std::string lead = before.size() > kMostBytes
                               ? "..." + excerpt(before.substr(before.size() - kMostBytes), 99)
                               : excerpt(before);
  return fmt::format("\n  {}{}\n  {}", lead, excerpt(take_until(after, '\n'), kMostBytes / 2),
                     padded_left("^", display_width(lead) + 1));
}

}  // namespace

void refuse_sql(std::string_view sql, std::optional<std::size_t> place, std::string_view cause,
                std::string_view remedy) {
  const bool is_placed = place && *place <= sql.size();
  const auto line = is_placed ? std::ranges::count(sql.substr(0, *place), '\n') + 1 : 0;
  throw UsageError(
      fmt::format("in {}the SQL: {}{}", line > 1 ? fmt::format("line {} of ", line) : "",
                  excerpt(cause, 200), is_placed ? marked_line(sql, *place) : ""),
      std::string(remedy));
}

void refuse_as_sqlite_does(std::string_view sql, std::optional<std::size_t> place,
                           std::string_view message) {
  // SQLite gives no place for a table.
  for (const std::string_view token : tokens_of(sql)) {
    if (!place && message == fmt::format("no such table: {}", token))
      place = token.data() - sql.data();
  }
  refuse_sql(sql, place, message, remedy_for(sql, message));
}

}  // namespace gputally::query
