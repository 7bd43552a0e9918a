#include "formats/samples/tables/stamps.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/cells/duration.hpp"
#include "formats/cells/number.hpp"
#include "formats/cells/time_scale.hpp"
#include "formats/io/input.hpp"
#include "formats/table/conventions.hpp"

namespace gputally {
namespace {

/// As in `2026/07/14 08:12:53.353`.
constexpr std::size_t kSecondsAt = 17;
constexpr std::uint64_t kYear2100Ms = 4'102'444'800'000;
/// What the last of the leading digits of a Unix time is worth.
constexpr std::uint64_t kLeadMs = 10'000'000;
constexpr double kLongestStepInDays = 0.05;

/// Through microseconds, which a double holds, so that a half always rounds up.
std::int64_t to_ms(double seconds) {
  return static_cast<std::int64_t>(std::floor((std::round(seconds * 1e6) + 500) / 1000));
}

/// The milliseconds in nothing, or in a point and up to eight digits.
std::uint64_t fraction_ms(std::string_view text) {
  if (text.empty()) return 0;
  const std::size_t digits = text.size() - 1;
  if (text.front() != '.' || digits - 1 >= words::kBytes) return words::kNotANumber;
  const std::uint64_t fraction = words::whole_number(text.substr(1));
  if (digits <= 3) return fraction * words::kPowersOfTen[3 - digits];
  const std::uint64_t us = (fraction * words::kPowersOfTen[words::kBytes - digits]) / 100;
  // Just under a half, the digits that a double loses decide.
  const bool is_in_doubt = digits > 6 && us % 1000 == 499;
  return fraction == words::kNotANumber || is_in_doubt ? words::kNotANumber : (us + 500) / 1000;
}

}  // namespace

void StampStyle::fit_to(std::span<const std::string_view> cells, double unit_s) {
  std::vector<double> numbers;
  std::size_t numeric_cells = 0;
  for (const std::string_view cell : cells) {
    const auto number = parse_number(cell, conventions.decimal_mark);
    numeric_cells += number ? 1 : 0;
    if (number && number.value > 0) numbers.push_back(number.value * (unit_s == 0 ? 1 : unit_s));
  }
  is_numeric = 2 * numeric_cells > cells.size();
  if (!is_numeric) return;

  auto likely = numbers.empty() ? LikelyScale{.is_dated = false} : likely_time_scale(numbers);
  if (!likely) {
    throw InputError("the times are numbers in a unit that cannot be told",
                     "Give it in the settings: under [sample_columns], a line such as time = { "
                     "column = \"time\", unit = \"ns\" }.");
  }
  if (likely->scale.is_spreadsheet_days) {
    const auto [first, last] = std::ranges::minmax(numbers);
    const double step = (last - first) / static_cast<double>(numbers.size());
    if (unit_s != 0 || step > kLongestStepInDays) likely = LikelyScale{.is_dated = false};
  }
  scale = likely->scale;
  if (unit_s != 0) scale.unit_s = unit_s;
  scale.is_zero_unset = likely->is_dated;
  clock = likely->is_dated ? Clock::kUnix : Clock::kRelative;
}

std::string StampStyle::description() const {
  if (!is_numeric) return "time";
  if (scale.is_spreadsheet_days) return "time, in a spreadsheet's days";
  return fmt::format("time, in {} {}", name_of_unit(scale.unit_s),
                     clock == Clock::kUnix ? "since 1970" : "from an unknown origin");
}

StampReader::StampReader(const StampStyle& style)
    : times_(style.conventions),
      scale_(style.scale),
      has_point_(style.conventions.decimal_mark == DecimalMark::kPoint) {}

std::optional<Stamp> StampReader::read(std::string_view cell, std::int64_t line) {
  const auto moment = times_.read(cell, scale_);
  if (moment.status == CellStatus::kAmbiguous) refuse_ambiguous(cell, line);
  if (!moment) return std::nullopt;
  has_read_local_times_ |= moment.value.is_local;
  const Stamp stamp{.ms = to_ms(*moment.value.s),
                    .repeat_ms = to_ms(moment.value.repeat_s),
                    .is_coarse = moment.value.is_coarse};
  remember(cell, stamp.ms);
  return stamp;
}

void StampReader::remember(std::string_view cell, std::int64_t ms) {
  const std::string_view whole = cell.substr(0, cell.find('.'));
  const bool has_quick_unit =
      !scale_.is_spreadsheet_days && (scale_.unit_s == 1 || scale_.unit_s == 1e-3);
  whole_digits_ = has_quick_unit && whole.size() <= 13 && parse_digits(whole) ? whole.size() : 0;

  const bool has_seconds = cell.size() >= kSecondsAt + 2 && cell[kSecondsAt - 1] == ':' &&
                           cell[kSecondsAt - 4] == ':' && cell[kSecondsAt] < '6';
  const std::size_t end = std::min(cell.find_first_not_of(".0123456789", kSecondsAt), cell.size());
  minute_.clear();
  // More decimals may have rounded up into the next minute.
  if (!has_seconds || end > kSecondsAt + 6 || cell.substr(end).starts_with(',')) return;
  minute_ = cell.substr(0, kSecondsAt);
  zone_ = cell.substr(end);
  minute_ms_ = ms - (ms % 60'000);
}

std::int64_t StampReader::read_number(std::string_view cell) {
  if (cell.size() < whole_digits_) return kUnusual;
  const std::size_t low_digits = std::min(whole_digits_, words::kBytes);
  const std::size_t high_digits = whole_digits_ - low_digits;
  const std::uint64_t high =
      high_digits == 0 ? 0 : words::whole_number(cell.substr(0, high_digits));
  const std::uint64_t low = words::whole_number(cell.substr(high_digits, low_digits));
  const std::uint64_t whole = (high * words::kPowersOfTen.back()) + low;
  const std::string_view fraction = cell.substr(whole_digits_);
  const bool is_in_seconds = scale_.unit_s == 1;
  if (high == words::kNotANumber || !(fraction.empty() || (is_in_seconds && has_point_)))
    return kUnusual;
  const std::uint64_t ms = is_in_seconds ? (whole * 1000) + fraction_ms(fraction) : whole;
  if (ms == 0 || ms >= kYear2100Ms - kLeadMs) return kUnusual;
  if (whole_digits_ == kUnixDigits && !fraction.empty()) {
    lead_ = lead_of(cell);
    lead_ms_ = static_cast<std::int64_t>(words::value_of(lead_) * kLeadMs);
  }
  return static_cast<std::int64_t>(ms);
}

std::int64_t StampReader::read_same_minute(std::string_view cell) const {
  cell = trim(cell);
  if (minute_.empty() || cell.size() < kSecondsAt + 2 + zone_.size() ||
      !cell.starts_with(minute_) || !cell.ends_with(zone_)) {
    return kUnusual;
  }
  cell.remove_prefix(kSecondsAt);
  cell.remove_suffix(zone_.size());
  const std::uint64_t ms =
      (words::whole_number(cell.substr(0, 2)) * 1000) + fraction_ms(cell.substr(2));
  return ms < 60'000 ? minute_ms_ + static_cast<std::int64_t>(ms) : kUnusual;
}

std::int64_t RepeatedHour::resolve(const std::string& series, const Stamp& stamp) {
  if (stamp.repeat_ms == 0) {
    passes_.erase(series);
    return stamp.ms;
  }
  Pass& pass = passes_[series];
  const std::int64_t step_ms = stamp.ms - pass.last_ms;
  if (step_ms > stamp.repeat_ms) pass.is_second = false;
  // A small step back is only a row out of order.
  if (step_ms <= -stamp.repeat_ms / 4) pass.is_second = true;
  pass.last_ms = stamp.ms;
  return stamp.ms + (pass.is_second ? stamp.repeat_ms : 0);
}

}  // namespace gputally
