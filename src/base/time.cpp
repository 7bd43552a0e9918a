#include "base/time.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gputally {
namespace {

namespace chrono = std::chrono;

constexpr Date kEndOfKnownRules{.year = 2100};

chrono::year_month_day to_chrono(Date date) {
  return chrono::year{date.year} / date.month / date.day;
}

std::optional<double> fixed_offset_s(std::string_view name) {
  if (starts_ignoring_case(name, "UTC")) name.remove_prefix(3);
  if (name.empty() || (name.front() != '+' && name.front() != '-')) return std::nullopt;
  const double sign = name.front() == '-' ? -1 : 1;
  name.remove_prefix(1);
  const bool is_compact = name.size() == 4 && !contains(name, ":");
  const auto hours = parse_digits(is_compact ? name.substr(0, 2) : take_until(name, ':'));
  if (is_compact) name.remove_prefix(2);
  if (!name.empty() && name.size() != 2) return std::nullopt;
  const auto minutes = name.empty() ? 0 : parse_digits(name);
  if (!hours || !minutes || *hours > 14 || *minutes > 59) return std::nullopt;
  return sign * static_cast<double>((*hours * 3600) + (*minutes * 60));
}

/// The database's own spelling of a zone's name, or of one of its aliases.
std::string spelling_of(std::string_view name) {
  const chrono::tzdb& database = chrono::get_tzdb();
  for (const auto& zone : database.zones) {
    if (equals_ignoring_case(zone.name(), name)) return std::string(zone.name());
  }
  for (const auto& link : database.links) {
    if (equals_ignoring_case(link.name(), name)) return std::string(link.name());
  }
  throw Error(fmt::format("unknown time zone '{}'", excerpt(name)),
              "Give a name such as Europe/Oslo (`timedatectl` prints the cluster's), or an offset "
              "such as +02:00.");
}

std::string date_and_minute(double wall_s, char separator) {
  const Date date = date_of(wall_s);
  const auto minute = static_cast<int>((wall_s - wall_s_of(date)) / kMinute);
  return fmt::format("{}{}{:02}:{:02}", iso_date(date), separator, minute / 60, minute % 60);
}

}  // namespace

bool is_valid(Date date) {
  // chrono keeps only the low bits of each part.
  return date.year >= 1 && date.year <= 9999 && date.month >= 1 && date.month <= 12 &&
         date.day >= 1 && date.day <= 31 && to_chrono(date).ok();
}

double wall_s_of(Date date) {
  return static_cast<double>(chrono::sys_days{to_chrono(date)}.time_since_epoch().count()) * kDay;
}

Date date_of(double wall_s) {
  const chrono::days days{static_cast<std::int64_t>(std::floor(wall_s / kDay))};
  const chrono::year_month_day date{chrono::sys_days{days}};
  return {.year = static_cast<int>(date.year()),
          .month = static_cast<int>(static_cast<unsigned>(date.month())),
          .day = static_cast<int>(static_cast<unsigned>(date.day()))};
}

std::string iso_date(Date date) {
  return fmt::format("{:04}-{:02}-{:02}", date.year, date.month, date.day);
}

TimeZone TimeZone::named(std::string_view name) {
  TimeZone zone;
  if (equals_ignoring_case(name, "UTC")) return zone;
  if (const auto offset_s = fixed_offset_s(name)) {
    zone.name_ = name;
    zone.first_offset_s_ = *offset_s;
    return zone;
  }
  zone.name_ = spelling_of(name);
  // The rules are copied out once, because the library takes a lock for every look-up.
  const chrono::time_zone* rules = chrono::locate_zone(zone.name_);
  chrono::sys_info span = rules->get_info(chrono::sys_seconds{});
  zone.first_offset_s_ = static_cast<double>(span.offset.count());
  while (span.end < chrono::sys_days{to_chrono(kEndOfKnownRules)}) {
    const auto change_s = static_cast<double>(span.end.time_since_epoch().count());
    span = rules->get_info(span.end);
    zone.changes_.push_back(
        {.unix_s = change_s, .offset_s = static_cast<double>(span.offset.count())});
  }
  return zone;
}

double TimeZone::offset_s_at(double unix_s) const {
  const auto next = std::ranges::upper_bound(changes_, unix_s, {}, &Change::unix_s);
  return next == changes_.begin() ? first_offset_s_ : std::prev(next)->offset_s;
}

double TimeZone::to_wall_s(double unix_s) const { return unix_s + offset_s_at(unix_s); }

Instants TimeZone::to_unix(double wall_s) const {
  // No offset is as large as a day, so these two bracket any change that could matter.
  const double before_s = wall_s - offset_s_at(wall_s - kDay);
  const double after_s = wall_s - offset_s_at(wall_s + kDay);
  if (before_s == after_s || to_wall_s(after_s) != wall_s) {
    return {.earlier_s = before_s, .later_s = before_s};
  }
  return {.earlier_s = to_wall_s(before_s) == wall_s ? before_s : after_s, .later_s = after_s};
}

std::string TimeZone::iso(double unix_s) const {
  const double wall_s = std::floor(to_wall_s(unix_s));
  const auto second = static_cast<int>(wall_s - (std::floor(wall_s / kMinute) * kMinute));
  const auto minutes = static_cast<int>(offset_s_at(unix_s) / kMinute);
  const std::string offset = minutes == 0
                                 ? "Z"
                                 : fmt::format("{}{:02}:{:02}", minutes < 0 ? '-' : '+',
                                               std::abs(minutes) / 60, std::abs(minutes) % 60);
  return fmt::format("{}:{:02}{}", date_and_minute(wall_s, 'T'), second, offset);
}

std::string TimeZone::readable(double unix_s) const {
  return date_and_minute(to_wall_s(unix_s), ' ');
}

std::string readable_duration(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  if (seconds < kHour) return fmt::format("{:.0f} min", seconds / kMinute);
  if (seconds < 2 * kDay) return fmt::format("{:.1f} h", seconds / kHour);
  return fmt::format("{:.1f} d", seconds / kDay);
}

std::string slurm_duration(std::int64_t seconds) {
  const std::int64_t days = seconds / 86400;
  return fmt::format("{}{:02}:{:02}:{:02}", days > 0 ? fmt::format("{}-", days) : "",
                     seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
}

}  // namespace gputally
