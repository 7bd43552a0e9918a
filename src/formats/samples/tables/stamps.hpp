#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "formats/cells/time_reader.hpp"
#include "formats/samples/tables/words.hpp"
#include "model/job_table.hpp"

namespace gputally {

inline constexpr std::string_view kUnreadableTime = "its time cannot be read";

/// The time of a sample.
struct Stamp {
  std::int64_t ms = 0;
  /// In the hour that repeats, it may also be this much later.
  std::int64_t repeat_ms = 0;
  /// It was written to the minute only.
  bool is_coarse = false;
};

/// How a column writes its times.
struct StampStyle {
  TimeConventions conventions;
  TimeScale scale;
  Clock clock = Clock::kUnix;
  bool is_numeric = false;

  /// Settles the scale and the clock from some cells. `unit_s` is 0 unless it is known.
  void fit_to(std::span<const std::string_view> cells, double unit_s);
  [[nodiscard]] std::string description() const;
};

/// Reads cells as stamps. It keeps a cache, so each thread needs its own.
class StampReader {
 public:
  static constexpr std::int64_t kUnusual = -1;

  explicit StampReader(const StampStyle& style);

  /// Throws if the cell could be read in two ways.
  std::optional<Stamp> read(std::string_view cell, std::int64_t line);
  /// The milliseconds of an untrimmed cell in a chunk, if it is much like the last that `read` saw.
  std::int64_t read_quickly(std::string_view cell) {
    // Unix seconds keep all but their last four digits for hours.
    const bool has_same_lead = lead_ms_ > 0 && cell.size() > kUnixDigits &&
                               cell[kUnixDigits] == '.' && lead_of(cell) == lead_;
    if (has_same_lead) [[likely]] {
      const std::uint64_t ms = ms_after_lead({cell.begin() + kLeadDigits, cell.end()});
      if (ms != words::kNotANumber) return lead_ms_ + static_cast<std::int64_t>(ms);
    }
    return whole_digits_ > 0 ? read_number(cell) : read_same_minute(cell);
  }
  [[nodiscard]] bool has_read_local_times() const { return has_read_local_times_; }

 private:
  static constexpr std::size_t kUnixDigits = 10;
  static constexpr std::size_t kLeadDigits = 6;

  static std::uint64_t lead_of(std::string_view cell) {
    return words::digits_of(cell.substr(0, kLeadDigits));
  }
  /// Of four digits, a point and up to six more.
  static std::uint64_t ms_after_lead(std::string_view text) {
    if (text.size() < words::kBytes) return words::thousandths(text, '.');
    constexpr std::uint64_t kPoint = std::uint64_t{'.' ^ '0'} << 32;
    const std::size_t finer_digits = text.size() - words::kBytes;
    if (finer_digits > 3) return words::kNotANumber;
    const std::uint64_t digits = words::digits_of({text.begin(), words::kBytes}) ^ kPoint;
    const std::uint64_t finer =
        (words::load(text.begin() + words::kBytes) ^ words::in_each_byte('0')) &
        ((std::uint64_t{1} << (8 * finer_digits)) - 1);
    if (words::other_bytes(digits) != 0 || words::other_bytes(finer) != 0)
      return words::kNotANumber;
    // The seconds move up into the point's place.
    return words::value_of(digits + ((digits & UINT32_MAX) * 255)) + ((finer & 0xff) >= 5 ? 1 : 0);
  }
  std::int64_t read_number(std::string_view cell);
  [[nodiscard]] std::int64_t read_same_minute(std::string_view cell) const;
  void remember(std::string_view cell, std::int64_t ms);

  TimeReader times_;
  TimeScale scale_;
  bool has_point_;
  bool has_read_local_times_ = false;
  /// Of the last number; 0 after a date.
  std::size_t whole_digits_ = 0;
  /// The first digits of the last Unix time with a fraction, and what they are worth.
  std::uint64_t lead_ = 0;
  std::int64_t lead_ms_ = 0;
  /// The last date: its text before the seconds and after them, and the start of its minute.
  std::string minute_;
  std::string zone_;
  std::int64_t minute_ms_ = 0;
};

/// Keeps local times in order through the hour that repeats when daylight saving ends: once the
/// times of a series have jumped back within that hour, they are of its second pass.
class RepeatedHour {
 public:
  /// If so, `resolve` would return `stamp.ms` for any series.
  [[nodiscard]] bool is_far_from(const Stamp& stamp) const {
    return stamp.repeat_ms == 0 && passes_.empty();
  }
  std::int64_t resolve(const std::string& series, const Stamp& stamp);

 private:
  struct Pass {
    std::int64_t last_ms = 0;
    bool is_second = false;
  };

  std::map<std::string, Pass> passes_;
};

}  // namespace gputally
