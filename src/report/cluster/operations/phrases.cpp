#include "report/cluster/operations/phrases.hpp"

#include <utility>

#include <fmt/format.h>

#include "analysis/cluster/periods.hpp"
#include "report/values.hpp"
#include "report/cluster/withholding.hpp"

namespace gputally::operations {

std::string readable_time(const ClusterContext& context, double time_s) {
  const Document clock{.zone = context.zone,
                       .relative_clock = context.table().clock == Clock::kRelative};
  return readable(time_s, Unit::kTime, clock);
}

std::string readable_periods(const ClusterContext& context, std::span<const Period> periods) {
  const auto words = [&](Period period) {
    return fmt::format("{} to {}", readable_time(context, period.begin_s),
                       readable_time(context, period.end_s));
  };
  if (periods.empty()) return "";
  if (periods.size() == 1) return words(periods[0]);
  if (periods.size() == 2) return fmt::format("{} and {}", words(periods[0]), words(periods[1]));
  return fmt::format("{} with {} gaps", words(hull_of(periods)), periods.size() - 1);
}

bool is_lower_bound(const Selection& selection) {
  return selection.gpu_s && selection.unknown_run + selection.unknown_gpus_started > 0;
}

Value count_cell(Maybe<> count) {
  return count ? Value(static_cast<std::int64_t>(*count)) : Value();
}

Section unanswered(const ClusterContext& context, Section section, const std::string& reason) {
  if (!context.selection.gpu_attempts.empty()) return withheld(std::move(section), reason);
  section = withheld(std::move(section), "No GPU attempt is on record.");
  section.unanswered.clear();
  return section;
}

}  // namespace gputally::operations
