#include "formats/cells/date_time.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "base/time.hpp"

namespace gputally {
namespace {

constexpr auto kMonths =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july",
                                     "august", "september", "october", "november", "december"});
constexpr auto kWeekdays = std::to_array<std::string_view>(
    {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});
/// With their hours east of UTC.
constexpr auto kZones = std::to_array<std::pair<std::string_view, double>>({{"Z", 0},
                                                                            {"UTC", 0},
                                                                            {"GMT", 0},
                                                                            {"WET", 0},
                                                                            {"WEST", 1},
                                                                            {"CET", 1},
                                                                            {"CEST", 2},
                                                                            {"EET", 2},
                                                                            {"EEST", 3},
                                                                            {"JST", 9},
                                                                            {"KST", 9},
                                                                            {"EST", -5},
                                                                            {"EDT", -4},
                                                                            {"MST", -7},
                                                                            {"MDT", -6},
                                                                            {"PST", -8},
                                                                            {"PDT", -7}});

/// From 1, or 0 if `word` is no name in the list nor short for one.
int number_of(std::span<const std::string_view> names, std::string_view word) {
  const auto name = std::ranges::find_if(names, [&](std::string_view full) {
    return word.size() >= 3 && starts_ignoring_case(full, word);
  });
  return name == names.end() ? 0 : static_cast<int>(name - names.begin()) + 1;
}

/// Collects the parts of a date and time in whatever order they come.
class Parts {
 public:
  explicit Parts(std::string_view text) : rest_(text) {}

  /// False if the text holds anything else.
  bool read() {
    while (!rest_.empty()) {
      const char next = rest_.front();
      const bool is_sign = next == '+' || next == '-';
      if (is_digit(next)) {
        if (!read_number()) return false;
      } else if (is_letter(next)) {
        if (!read_word()) return false;
      } else if (is_sign && time_s_) {
        if (!read_offset()) return false;
      } else if (contains("-/., _", {&next, 1})) {
        has_dots_ |= next == '.';
        rest_.remove_prefix(1);
      } else if (!skip("\u00a0") && !skip("\u202f")) {
        return false;
      }
    }
    return count_ == (named_month_ == 0 ? 3U : 2U);
  }

  [[nodiscard]] std::optional<DateTime> in_order(DateOrder order) const {
    const Date date = date_in(order);
    if (!is_valid(date)) return std::nullopt;
    return DateTime{.wall_s = wall_s_of(date) + time_s_.value_or(0),
                    .offset_s = offset_s_,
                    .has_time = static_cast<bool>(time_s_),
                    .has_seconds = has_seconds_};
  }

  /// No country writes month.day.year with dots.
  [[nodiscard]] DateOrder usual_order() const {
    return has_dots_ ? DateOrder::kDayFirst : DateOrder::kUnknown;
  }

 private:
  static int value_of(std::string_view digits) {
    return digits.size() > 4 ? -1 : parse_digits<int>(digits).value_or(-1);
  }
  static int year_of(std::string_view digits) {
    const int year = value_of(digits);
    if (digits.size() == 2) return year + (year < 70 ? 2000 : 1900);
    return digits.size() == 4 ? year : -1;
  }

  [[nodiscard]] Date date_in(DateOrder order) const {
    const auto& [a, b, c] = numbers_;
    if (named_month_ != 0) {
      const bool is_year_first = a.size() == 4;
      return {.year = year_of(is_year_first ? a : b),
              .month = named_month_,
              .day = value_of(is_year_first ? b : a)};
    }
    if (a.size() == 4) return {.year = year_of(a), .month = value_of(b), .day = value_of(c)};
    const bool is_day_first = order == DateOrder::kDayFirst;
    return {.year = year_of(c),
            .month = value_of(is_day_first ? b : a),
            .day = value_of(is_day_first ? a : b)};
  }

  bool skip(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }
  std::string_view take(bool (*belongs)(char), std::size_t most = std::string_view::npos) {
    const std::string_view run(rest_.begin(), std::ranges::find_if_not(rest_, belongs));
    rest_.remove_prefix(std::min(run.size(), most));
    return run.substr(0, most);
  }

  bool read_number() {
    const std::string_view before = rest_;
    const std::string_view digits = take(is_digit);
    if (rest_.starts_with(':') || (count_ == 3 && digits.size() == 6)) {
      rest_ = before;
      return read_time();
    }
    if (count_ == 0 && digits.size() == 8) {
      numbers_ = {digits.substr(0, 4), digits.substr(4, 2), digits.substr(6)};
      count_ = 3;
      return true;
    }
    if (count_ == 3) return false;
    numbers_[count_++] = digits;
    return true;
  }

  bool read_time() {
    const int hour = value_of(take(is_digit, 2));
    skip(":");
    const std::string_view minute_digits = take(is_digit, 2);
    const int minute = value_of(minute_digits);
    has_seconds_ = skip(":") || (!rest_.empty() && is_digit(rest_.front()));
    const int second = has_seconds_ ? value_of(take(is_digit, 2)) : 0;
    if (time_s_ || hour > 24 || minute_digits.size() != 2 || minute > 59 || second < 0 ||
        second > 60) {
      return false;
    }
    double fraction_s = 0;
    if (rest_.size() > 1 && is_digit(rest_[1]) && (skip(".") || skip(","))) {
      const std::string_view digits = take(is_digit).substr(0, 9);
      fraction_s =
          static_cast<double>(parse_digits(digits).value_or(0)) / std::pow(10.0, digits.size());
    }
    time_s_ = (hour * kHour) + (minute * kMinute) + second + fraction_s;
    return *time_s_ <= kDay;
  }

  bool read_offset() {
    const double sign = rest_.front() == '-' ? -1 : 1;
    rest_.remove_prefix(1);
    const int hours = value_of(take(is_digit, 2));
    skip(":");
    const std::string_view minute_digits = take(is_digit, 2);
    const int minutes = minute_digits.empty() ? 0 : value_of(minute_digits);
    offset_s_ = sign * ((hours * kHour) + (minutes * kMinute));
    return hours >= 0 && hours <= 14 && minutes < 60;
  }

  bool read_word() {
    const std::string_view word = take(is_letter);
    if (const int month = number_of(kMonths, word)) return std::exchange(named_month_, month) == 0;
    if (equals_ignoring_case(word, "T") || equals_ignoring_case(word, "at") ||
        number_of(kWeekdays, word) != 0) {
      return true;
    }
    if (!time_s_) return false;
    if (const bool is_pm = equals_ignoring_case(word, "PM");
        is_pm || equals_ignoring_case(word, "AM")) {
      const bool fits = *time_s_ < 13 * kHour;
      time_s_ = std::fmod(*time_s_, 12 * kHour) + (is_pm ? 12 * kHour : 0);
      return fits;
    }
    for (const auto& [zone, hours] : kZones) {
      if (!equals_ignoring_case(word, zone)) continue;
      offset_s_ = offset_s_.or_else(hours * kHour);
      return true;
    }
    return word.size() >= 3 && word.size() <= 4 && word.ends_with('T');
  }

  std::string_view rest_;
  std::array<std::string_view, 3> numbers_;
  std::size_t count_ = 0;
  int named_month_ = 0;
  Maybe<> time_s_;
  Maybe<> offset_s_;
  bool has_seconds_ = false;
  bool has_dots_ = false;
};

}  // namespace

Parsed<DateTime> parse_date_time(std::string_view cell, DateOrder order) {
  using Result = Parsed<DateTime>;
  Parts parts(cell);
  if (!parts.read()) return means_nothing(cell) ? Result{} : Result::bad();
  if (order == DateOrder::kUnknown) order = parts.usual_order();
  if (order != DateOrder::kUnknown) {
    const auto parsed = parts.in_order(order);
    return parsed ? Result::ok(*parsed) : Result::bad();
  }
  const auto day_first = parts.in_order(DateOrder::kDayFirst);
  const auto month_first = parts.in_order(DateOrder::kMonthFirst);
  if (!day_first) return month_first ? Result::ok(*month_first) : Result::bad();
  if (month_first && month_first->wall_s != day_first->wall_s)
    return {.status = CellStatus::kAmbiguous};
  return Result::ok(*day_first);
}

DateOrder date_order_shown_by(std::string_view cell) {
  Parts parts(cell);
  if (!parts.read()) return DateOrder::kUnknown;
  const bool fits_day_first = parts.in_order(DateOrder::kDayFirst).has_value();
  if (fits_day_first == parts.in_order(DateOrder::kMonthFirst).has_value())
    return DateOrder::kUnknown;
  return fits_day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
}

}  // namespace gputally
