#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "base/maybe.hpp"
#include "base/time.hpp"
#include "formats/cells/date_time.hpp"
#include "formats/cells/parsed.hpp"
#include "model/read_options.hpp"

namespace gputally {

/// An instant, with what its spelling left open.
struct Moment {
  Maybe<> s;
  /// It was written to the minute only, as spreadsheets do.
  bool is_coarse = false;
  /// It was written without a time of day.
  bool is_date_only = false;
  /// It was written as a local time.
  bool is_local = false;
  /// In the hour that repeats when daylight saving ends, it may also be this much later.
  float repeat_s = 0;
};

/// What a time that is a plain number stands for.
struct TimeScale {
  double unit_s = 1;
  /// Spreadsheets count days from 1899-12-30, in local time.
  bool is_spreadsheet_days = false;
  /// None of those days has a fraction.
  bool is_whole_days = false;
  /// The digits spell the date, as in `20250301` and `20250301100000`.
  bool is_compact_date = false;
  /// Slurm writes 0 for "not yet"; a trace that counts from its own start does not.
  bool is_zero_unset = true;
};

/// The wall time that a number such as `20250301`, `202503011000` or `20250301100000` spells.
std::optional<DateTime> read_compact_date(double number);

struct TimeConventions {
  TimeZone zone;
  DateOrder date_order = DateOrder::kUnknown;
  DecimalMark decimal_mark = DecimalMark::kPoint;
};

/// Reads cells as times. It keeps a cache, so each thread needs its own.
class TimeReader {
 public:
  explicit TimeReader(TimeConventions conventions) : conventions_(std::move(conventions)) {}

  Parsed<Moment> read(std::string_view cell, TimeScale scale = {}) {
    const Maybe<> plain_s = read_plain_iso(cell);
    return plain_s ? Parsed<Moment>::ok({.s = plain_s, .is_local = true}) : read_other(cell, scale);
  }
  /// Only for the likes of `2025-09-26T08:00:04`, which nearly every time in a sacct export is. It
  /// is a local time with nothing left open.
  Maybe<> read_plain_iso(std::string_view cell);

 private:
  struct Day {
    /// The date, and the character that parts it from the time.
    std::array<char, 11> text{};
    /// Missing if the date is invalid or the clocks change near it.
    Maybe<> midnight_s;
  };

  [[nodiscard]] Day day_of(std::string_view cell) const;
  [[nodiscard]] Parsed<Moment> read_other(std::string_view cell, TimeScale scale) const;
  [[nodiscard]] Parsed<Moment> from_number(double number, TimeScale scale) const;
  [[nodiscard]] Moment from_written(const DateTime& written) const;
  [[nodiscard]] Moment from_local(double wall_s) const;

  TimeConventions conventions_;
  std::array<Day, 128> days_;
};

}  // namespace gputally
