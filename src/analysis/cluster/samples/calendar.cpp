#include "analysis/cluster/samples/calendar.hpp"

#include "analysis/cluster/samples/job_edges.hpp"

namespace gputally::samples {

std::int64_t Calendar::edge_after_ms(std::int64_t time_ms) const {
  if (cut == Cut::kFiveMinutes) return (steps_in(time_ms, kFiveMinutesMs) + 1) * kFiveMinutesMs;
  const Date date = date_of(zone.to_wall_s(static_cast<double>(time_ms) / 1000));
  const double wall_s =
      cut == Cut::kDays
          ? wall_s_of(date) + kDay
          : wall_s_of({.year = date.year + (date.month / 12), .month = (date.month % 12) + 1});
  const Instants midnight = zone.to_unix(wall_s);
  for (const std::int64_t edge_ms : {to_ms(midnight.earlier_s), to_ms(midnight.later_s)}) {
    if (edge_ms > time_ms) return edge_ms;
  }
  return INT64_MAX;
}

}  // namespace gputally::samples
