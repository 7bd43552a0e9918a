#include "formats/cells/duration.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "base/time.hpp"
#include "formats/cells/number.hpp"
#include "formats/cells/plain_clock.hpp"

namespace gputally {
namespace {

struct TimeUnit {
  double seconds;
  /// The first is the one that people are shown.
  std::string_view spellings;
};

constexpr std::array<TimeUnit, 7> kUnits{{
    {.seconds = 1, .spellings = "seconds second secs sec s"},
    {.seconds = kMinute, .spellings = "minutes minute mins min m"},
    {.seconds = kHour, .spellings = "hours hour hrs hr h"},
    {.seconds = kDay, .spellings = "days day d"},
    {.seconds = 1e-3, .spellings = "milliseconds millis ms"},
    {.seconds = 1e-6, .spellings = "microseconds micros us"},
    {.seconds = 1e-9, .spellings = "nanoseconds nanos ns"},
}};

/// Digits with an optional fraction, in which either mark is a decimal one.
std::optional<double> parse_decimal(std::string_view text) {
  if (text.empty() || !is_digit(text.front())) return std::nullopt;
  const auto number =
      parse_number(text, contains(text, ",") ? DecimalMark::kComma : DecimalMark::kPoint);
  return number ? std::optional(number.value) : std::nullopt;
}

/// Just `[D-]HH:MM:SS`, as sacct writes every Elapsed and Timelimit.
std::optional<double> parse_usual_clock(std::string_view text) {
  constexpr std::size_t kClockBytes = 8;
  if (text.size() < kClockBytes) return std::nullopt;
  const auto clock_s = parse_plain_clock(&text[text.size() - kClockBytes]);
  text.remove_suffix(kClockBytes);
  if (!clock_s || text.empty()) return clock_s;
  const auto days = parse_digits(text.substr(0, text.size() - 1));
  if (!days || text.back() != '-') return std::nullopt;
  return (static_cast<double>(*days) * kDay) + *clock_s;
}

/// `[D-]HH:MM:SS`, `MM:SS` or, as sbatch reads them, `D-HH` and `D-HH:MM`.
std::optional<double> parse_clock(std::string_view text) {
  const bool has_days = contains(text, "-");
  const auto days = has_days ? parse_digits(take_until(text, '-')) : 0;
  const auto colons = std::ranges::count(text, ':');
  if (!days || colons > 2 || (colons == 0 && !has_days)) return std::nullopt;

  double seconds = static_cast<double>(*days) * kDay;
  double unit_s = has_days || colons == 2 ? kHour : kMinute;
  for (std::ptrdiff_t part = 0; part <= colons; ++part, unit_s /= 60) {
    const auto count = parse_decimal(take_until(text, ':'));
    if (!count || (part > 0 && *count >= 60)) return std::nullopt;
    seconds += *count * unit_s;
  }
  return seconds;
}

/// A spreadsheet takes `00:30:00` for a time of day, and may save it as `12:30:00 AM`.
std::optional<double> parse_time_of_day(std::string_view text) {
  const bool is_pm = text.ends_with("PM");
  if (!is_pm && !text.ends_with("AM")) return std::nullopt;
  text = text.substr(0, text.find_first_not_of("0123456789:"));
  const double seconds =
      parse_clock(text).value_or(0) * (std::ranges::count(text, ':') == 1 ? kMinute : 1);
  if (seconds < kHour || seconds >= 13 * kHour) return std::nullopt;
  return std::fmod(seconds, 12 * kHour) + (is_pm ? 12 * kHour : 0);
}

/// Counts with units, perhaps followed by a clock: `1h30m`, `1 day, 2:03:04`, `P1DT2H`.
std::optional<double> parse_words(std::string_view text, DecimalMark mark) {
  const auto take_while = [&](auto belongs) {
    const std::string_view taken(text.begin(), std::ranges::find_if_not(text, belongs));
    text = trim(text.substr(taken.size()));
    return taken;
  };
  const bool is_iso = text.starts_with('P');
  if (is_iso) text.remove_prefix(text.starts_with("PT") ? 2 : 1);
  std::optional<double> seconds;
  while (!text.empty()) {
    if (const auto clock_s = parse_clock(text)) return seconds.value_or(0) + *clock_s;
    const auto count =
        parse_number(take_while([](char c) { return is_digit(c) || c == '.' || c == ','; }), mark);
    std::string_view unit = take_while(is_letter);
    if (is_iso && unit == "DT") unit = "D";
    const auto unit_s = seconds_in(unit);
    if (!count || !unit_s) return std::nullopt;
    seconds = seconds.value_or(0) + (count.value * *unit_s);
    take_while([](char c) { return c == ','; });
  }
  return seconds;
}

}  // namespace

Parsed<double> parse_duration(std::string_view cell, double unit_s, DecimalMark mark) {
  using Result = Parsed<double>;
  if (const auto whole = parse_digits(cell))
    return Result::ok(static_cast<double>(*whole) * unit_s);
  if (const auto usual_s = parse_usual_clock(cell)) return Result::ok(*usual_s);
  if (const auto clock_s = parse_clock(cell)) return Result::ok(*clock_s);
  for (const std::string_view word :
       {"UNLIMITED", "Partition_Limit", "INFINITE", "INVALID", "NOT_SET"}) {
    if (equals_ignoring_case(cell, word)) return {};
  }
  const auto number = parse_number(cell, mark);
  if (number.status != CellStatus::kBad)
    return {.status = number.status, .value = number.value * unit_s};
  if (const auto time_s = parse_time_of_day(cell)) return Result::ok(*time_s);
  const auto words_s = parse_words(cell, mark);
  return words_s ? Result::ok(*words_s) : Result::bad();
}

bool is_short_clock(std::string_view cell) {
  return parse_digits(take_until(cell, ':')) && parse_digits(cell);
}

std::optional<double> seconds_in(std::string_view unit) {
  for (const TimeUnit& known : kUnits) {
    for (std::string_view spellings = known.spellings; !spellings.empty();) {
      if (equals_ignoring_case(take_until(spellings, ' '), unit)) return known.seconds;
    }
  }
  return std::nullopt;
}

std::string_view name_of_unit(double unit_s) {
  const auto* unit = std::ranges::find(kUnits, unit_s, &TimeUnit::seconds);
  std::string_view spellings = unit == kUnits.end() ? "units" : unit->spellings;
  return take_until(spellings, ' ');
}

}  // namespace gputally
