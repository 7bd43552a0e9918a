#include "formats/cells/time_reader.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/cells/number.hpp"
#include "formats/cells/plain_clock.hpp"

namespace gputally {
namespace {

using Result = Parsed<Moment>;

constexpr double kYear2100 = 4'102'444'800;
constexpr double kSpreadsheetDaysTo1970 = 25'569;

Result checked(Moment moment) {
  return moment.s >= -kDay && moment.s < kYear2100 ? Result::ok(moment) : Result::bad();
}

/// A spreadsheet that saves 1735689600 as 1.74E+09 has lost up to two months.
bool is_rounded_away(std::string_view cell, double seconds) {
  const std::size_t exponent = cell.find_first_of("eE");
  return seconds > 1e8 && exponent != std::string_view::npos &&
         std::ranges::count_if(cell.substr(0, exponent), is_digit) < 7;
}

}  // namespace

std::optional<DateTime> read_compact_date(double number) {
  std::string digits = fmt::to_string(number);
  const bool has_time = digits.size() == 12 || digits.size() == 14;
  if ((!has_time && digits.size() != 8) || !parse_digits(digits) || digits < "199" || digits > "21")
    return std::nullopt;
  if (has_time) digits.insert(10, ":").insert(8, "T");
  const auto parsed = parse_date_time(digits, DateOrder::kUnknown);
  return parsed ? std::optional(parsed.value) : std::nullopt;
}

Moment TimeReader::from_written(const DateTime& written) const {
  Moment moment = written.offset_s ? Moment{.s = written.wall_s - *written.offset_s}
                                   : from_local(written.wall_s);
  moment.is_coarse = !written.has_seconds;
  moment.is_date_only = !written.has_time;
  return moment;
}

Moment TimeReader::from_local(double wall_s) const {
  const auto [earlier_s, later_s] = conventions_.zone.to_unix(wall_s);
  return {.s = earlier_s, .is_local = true, .repeat_s = static_cast<float>(later_s - earlier_s)};
}

Maybe<> TimeReader::read_plain_iso(std::string_view cell) {
  if (cell.size() != 19) return {};
  const auto clock_s = parse_plain_clock(&cell[11]);
  if (!clock_s || *clock_s >= 24 * 3600) return {};
  Day& day = days_[((cell[6] * 32U) + (cell[8] * 10U) + cell[9]) % days_.size()];
  if (std::memcmp(day.text.data(), cell.data(), day.text.size()) != 0) [[unlikely]]
    day = day_of(cell);
  return day.midnight_s + static_cast<double>(*clock_s);
}

[[gnu::noinline]] TimeReader::Day TimeReader::day_of(std::string_view cell) const {
  Day day;
  cell.copy(day.text.data(), day.text.size());
  if (cell[4] != '-' || (cell[10] != 'T' && cell[10] != ' ')) return day;
  const std::string_view date = cell.substr(0, 10);
  if (const auto parsed = parse_date_time(date, DateOrder::kUnknown)) {
    const Moment first = from_local(parsed.value.wall_s);
    const Moment last = from_local(parsed.value.wall_s + kDay);
    const bool is_plain_day = last.s - first.s == kDay && first.repeat_s == 0 && last.repeat_s == 0;
    if (is_plain_day && first.s > kDay && first.s < kYear2100) day.midnight_s = first.s;
  }
  return day;
}

Result TimeReader::from_number(double number, TimeScale scale) const {
  if (number == -1 || (number == 0 && scale.is_zero_unset)) return {};
  if (scale.is_spreadsheet_days) {
    Moment moment = from_local(std::round((number - kSpreadsheetDaysTo1970) * kDay));
    moment.is_date_only = scale.is_whole_days && number == std::floor(number);
    return checked(moment);
  }
  if (scale.is_compact_date) {
    const auto written = read_compact_date(number);
    return written ? checked(from_written(*written)) : Result::bad();
  }
  // Dividing by a power of ten is exact where multiplying by its inverse is not.
  return checked(
      {.s = scale.unit_s < 1 ? number / std::round(1 / scale.unit_s) : number * scale.unit_s});
}

Result TimeReader::read_other(std::string_view cell, TimeScale scale) const {
  if (const auto whole = parse_digits(cell)) return from_number(static_cast<double>(*whole), scale);

  const auto written = parse_date_time(cell, conventions_.date_order);
  if (written.status == CellStatus::kBad) {
    const auto number = parse_number(cell, conventions_.decimal_mark);
    if (!number) return {.status = number.status};
    return is_rounded_away(cell, number.value) ? Result::bad() : from_number(number.value, scale);
  }
  if (!written) return {.status = written.status};

  const Moment moment = from_written(written.value);
  // Slurm's 0, printed in some zone.
  if (scale.is_zero_unset && std::abs(*moment.s) < kDay) return {};
  return checked(moment);
}

}  // namespace gputally
