#include "app/query/sql_pitfalls.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "app/query/sql_mistakes.hpp"
#include "app/query/sql_tokens.hpp"
#include "base/text.hpp"
#include "model/job.hpp"

namespace gputally::query {
namespace {

/// A place among the tokens of a statement.
class Cursor {
 public:
  Cursor(std::span<const std::string_view> tokens, std::ptrdiff_t place)
      : tokens_(tokens), place_(place) {}

  /// The token that lies `offset` ahead. Empty past either end.
  [[nodiscard]] std::string_view operator[](std::ptrdiff_t offset) const {
    const std::ptrdiff_t place = place_ + offset;
    return place < 0 || place >= std::ssize(tokens_) ? "" : tokens_[place];
  }
  [[nodiscard]] bool is(std::ptrdiff_t offset, std::string_view word) const {
    return equals_ignoring_case((*this)[offset], word);
  }

  /// The name that this token is compared with, as the 1 is in `x < 1`, `x IN (0, 1)` and
  /// `x BETWEEN 0 AND 1`. Empty if there is none.
  [[nodiscard]] std::string compared_name() const {
    constexpr std::ptrdiff_t kFarthest = -100;
    std::ptrdiff_t back = -1;
    while (is(back, ",") && back > kFarthest) back -= 2;
    if (is(back, "(") && is(back - 1, "in")) return name_before(back - 1);
    if (is(-1, "and") && is(-3, "between")) return name_before(-3);
    if (is(-1, "and") && is(-2, ")") && is(-6, "between")) return name_before(-6);
    return is_comparison((*this)[-1]) || is(-1, "between") ? name_before(-1) : "";
  }

  static bool is_comparison(std::string_view token) { return token.find_first_of("<>=!") == 0; }

 private:
  [[nodiscard]] std::string name_before(std::ptrdiff_t offset) const {
    return lower((*this)[is(offset - 1, "not") ? offset - 2 : offset - 1]);
  }

  std::span<const std::string_view> tokens_;
  std::ptrdiff_t place_;
};

struct Pitfall {
  std::string cause;
  std::string remedy;
};
using MaybePitfall = std::optional<Pitfall>;

MaybePitfall second_statement(const Cursor& at) {
  if (at[-1] != ";" || at[0] == ";") return {};
  return Pitfall{.cause = "there is more than one statement",
                 .remedy = "Give one, joining its parts by WITH."};
}

MaybePitfall job_id_as_number(const Cursor& at) {
  const bool is_part = at[1] == "+" && at.compared_name() == "job_id";
  if (!is_digit(at[0].front()) || (!contains(at[0], "_") && !is_part)) return {};
  return Pitfall{
      .cause = fmt::format("{}{} would be read as a number", at[0],
                           is_part ? "+" + std::string(at[2]) : ""),
      .remedy = "Put a job id in single quotes, and write a number without underscores."};
}

MaybePitfall job_id_in_order(const Cursor& at) {
  const bool is_range =
      at.is(-1, "between") || at[-1] == "<" || at[-1] == "<=" || at[-1] == ">" || at[-1] == ">=";
  if (!is_digit(at[0].front()) || !is_range || at.compared_name() != "job_id") return {};
  return Pitfall{.cause = "job_id is a text, so '2' would come after 1000",
                 .remedy = "Write CAST(job_id AS INTEGER), which is 123 for 123_4 too."};
}

MaybePitfall date_as_sum(const Cursor& at) {
  const bool is_date = at[0].size() == 4 && at[0].starts_with("20") && at[1] == "-" &&
                       at[2].size() == 2 && parse_digits(at[2]) && at[2].data() == at[0].data() + 5;
  if (!is_date) return {};
  return Pitfall{.cause = "a date without quotes would be a subtraction",
                 .remedy = "Write '2025-03-01' for a day, or time_s('2025-03-01') for a time."};
}

/// To SQLite, any text is greater than any number.
MaybePitfall text_as_seconds(const Cursor& at) {
  if (!at[0].starts_with('\'') || !at.compared_name().ends_with("_s")) return {};
  return Pitfall{.cause = fmt::format("{} holds seconds, and this is a text", at.compared_name()),
                 .remedy = fmt::format("For a date or a time, write time_s({}).", at[0])};
}

MaybePitfall seconds_as_julian_day(const Cursor& at) {
  if (!lower(at[0]).ends_with("_s") || at[1] != ")") return {};
  const std::ptrdiff_t before = at[-1] == "." ? -3 : -1;
  const std::ptrdiff_t opener = at[before] == "," ? before - 2 : before;
  constexpr auto kFunctions =
      std::to_array<std::string_view>({"date", "time", "datetime", "strftime", "julianday"});
  const std::string function = lower(at[opener - 1]);
  if (at[opener] != "(" || std::ranges::count(kFunctions, function) == 0) return {};
  return Pitfall{.cause = fmt::format("{}() would take these seconds for days", function),
                 .remedy = fmt::format("Use local_day({0}), or give it local_time({0}).", at[0])};
}

MaybePitfall state_misspelt(const Cursor& at) {
  if (at[0].size() < 2 || !at[0].starts_with('\'') || at.compared_name() != "state") return {};
  const std::string_view text = at[0].substr(1, at[0].size() - 2);
  const std::optional<State> state = parse_state(text);
  if (!state || *state == State::kUnknown || name_of(*state) == text) return {};
  return Pitfall{.cause = fmt::format("no state is spelt {}", at[0]),
                 .remedy = fmt::format("Write '{}'.", name_of(*state))};
}

MaybePitfall equal_to_null(const Cursor& at) {
  if (!at.is(0, "null") || !Cursor::is_comparison(at[-1])) return {};
  return Pitfall{.cause = "no comparison with NULL is ever true",
                 .remedy = "Write IS NULL or IS NOT NULL."};
}

}  // namespace

void refuse_pitfalls(std::string_view sql) {
  const std::vector<std::string_view> tokens = tokens_of(sql);
  for (std::ptrdiff_t place = 0; place < std::ssize(tokens); ++place) {
    for (const auto find :
         {second_statement, job_id_as_number, job_id_in_order, date_as_sum, text_as_seconds,
          seconds_as_julian_day, state_misspelt, equal_to_null}) {
      if (const MaybePitfall pitfall = find(Cursor(tokens, place)))
        refuse_sql(sql, tokens[place].data() - sql.data(), pitfall->cause, pitfall->remedy);
    }
  }
}

}  // namespace gputally::query
