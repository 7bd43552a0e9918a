#include "report/cluster/operations/phrases.hpp"

#include <ranges>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/cluster/periods.hpp"
#include "base/text.hpp"
#include "report/cluster/withholding.hpp"
#include "report/values.hpp"

namespace gputally::operations {
namespace {

/// `user ada, bob, cy and 2 more`.
std::string listed(std::string_view what, const std::vector<std::string>& items) {
  constexpr std::size_t kMostShown = 3;
  return fmt::format(
      "{} {}{}", what, fmt::join(items | std::views::take(kMostShown), ", "),
      items.size() > kMostShown ? fmt::format(" and {} more", items.size() - kMostShown) : "");
}

}  // namespace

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

std::string readable_filters(const ClusterContext& context) {
  const JobFilter& filter = context.selection.filter;
  std::vector<std::string> parts;
  const auto add = [&](std::string_view what, Names::Kind kind, std::vector<std::string> names) {
    for (std::string& name : names) name = context.names.show(kind, to_clean_utf8(name));
    if (!names.empty()) parts.push_back(listed(what, names));
  };
  add("cluster", Names::Kind::kCluster, filter.clusters);
  add("partition", Names::Kind::kPartition, filter.partitions);
  add("QOS", Names::Kind::kQos, filter.qos);
  add("account", Names::Kind::kAccount, filter.accounts);
  add("user", Names::Kind::kUser, filter.users);
  add("node", Names::Kind::kNode, filter.nodes);
  add("job", Names::Kind::kJobId, filter.job_ids);
  add("name", Names::Kind::kJobName, filter.names);
  std::vector<std::string> states;
  states.reserve(filter.states.size());
  for (const State state : filter.states) states.emplace_back(name_of(state));
  if (!states.empty()) parts.push_back(listed("state", states));
  if (filter.since_s) parts.push_back("since " + readable_time(context, *filter.since_s));
  if (filter.until_s) parts.push_back("until " + readable_time(context, *filter.until_s));
  return fmt::to_string(fmt::join(parts, "; "));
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
