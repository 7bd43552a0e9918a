#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gputally {

inline constexpr double kMinute = 60;
inline constexpr double kHour = 3600;
inline constexpr double kDay = 86400;

/// From `begin_s` up to, but without, `end_s`.
struct Period {
  double begin_s = 0;
  double end_s = 0;

  [[nodiscard]] double length_s() const { return end_s - begin_s; }
  friend bool operator==(const Period&, const Period&) = default;
};

struct Date {
  int year = 1970;
  int month = 1;
  int day = 1;
};

bool is_valid(Date date);

/// Midnight of `date` in wall-clock seconds, which count from 1970 as if every clock showed UTC.
double wall_s_of(Date date);
Date date_of(double wall_s);
/// `2025-09-26`.
std::string iso_date(Date date);

/// What a wall-clock reading stands for. The two differ only in the hour that repeats.
struct Instants {
  double earlier_s = 0;
  double later_s = 0;
};

/// Converts between Unix seconds and wall-clock seconds. Safe to share between threads.
class TimeZone {
 public:
  /// UTC.
  TimeZone() = default;

  /// An IANA name such as `Europe/Oslo` in any letter case, or an offset such as `+05:30`.
  static TimeZone named(std::string_view name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] double to_wall_s(double unix_s) const;
  /// A reading in the hour that is skipped keeps the offset from before the change.
  [[nodiscard]] Instants to_unix(double wall_s) const;

  /// `2025-09-26T08:00:04+02:00`, or with `Z` where the offset is zero.
  [[nodiscard]] std::string iso(double unix_s) const;
  /// `2025-09-26 08:00`.
  [[nodiscard]] std::string readable(double unix_s) const;

 private:
  struct Change {
    double unix_s;
    double offset_s;
  };

  [[nodiscard]] double offset_s_at(double unix_s) const;

  std::string name_ = "UTC";
  double first_offset_s_ = 0;
  std::vector<Change> changes_;
};

/// `45 s`, `12 min`, `3.5 h`, `2.1 d`.
std::string readable_duration(double seconds);

/// Slurm's `[D-]HH:MM:SS`.
std::string slurm_duration(std::int64_t seconds);

}  // namespace gputally
