#include "report/cluster/operations/headline.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/cluster/operations/phrases.hpp"

namespace gputally::operations {
namespace {

/// Below this, the hours outside the covered period are too many to pass over.
constexpr double kNearlyAll = 0.98;

std::string without_gpu_time(const Selection& selection) {
  if (selection.attempts == 0) {
    return selection.table.jobs.empty() ? "The input holds no jobs."
                                        : "No job matches the filters.";
  }
  const std::string attempts = counted(selection.attempts, "attempt");
  if (!selection.gpu_attempt_count) {
    return fmt::format("The input holds {}, but does not say how many GPUs they had.", attempts);
  }
  if (selection.gpu_attempts.empty()) {
    return fmt::format("The input holds {}, with no GPUs on record.", attempts);
  }
  return fmt::format("The input holds {}, but does not say how long they ran.",
                     counted(std::ssize(selection.gpu_attempts), "GPU attempt"));
}

}  // namespace

std::string title_of(const ClusterContext& context) {
  const std::string site = context.names.show(Names::Kind::kCluster, context.site.name);
  if (context.table().simulated) return "GPU use on a simulated cluster";
  return site.empty() ? "GPU use on the cluster" : "GPU use on " + site;
}

std::string subtitle_of(const ClusterContext& context, const Coverage& coverage) {
  std::vector<std::string> parts;
  if (!coverage.covered.empty()) {
    const bool has_zone = context.table().clock == Clock::kUnix;
    const bool is_part =
        std::ranges::count(context.table().notices, "store-read-in-part", &Notice::id) > 0;
    parts.push_back(fmt::format(
        "{} {}{}.", is_part ? "The part of the store that was read covers" : "The inputs cover",
        readable_periods(context, coverage.covered),
        has_zone ? fmt::format(" ({})", context.zone.name()) : ""));
  }
  if (const std::string filters = readable_filters(context); !filters.empty()) {
    parts.push_back(fmt::format("Only: {}.", filters));
  }
  return fmt::to_string(fmt::join(parts, " "));
}

std::string total_sentence(const ClusterContext& context, const Usage& usage,
                           const Occupancy& occupancy, const Ledger& ledger) {
  const Selection& selection = context.selection;
  if (!selection.gpu_s || selection.gpu_attempts.empty()) return without_gpu_time(selection);
  std::string sentence =
      fmt::format("Jobs held {}{} GPU-hours", is_lower_bound(selection) ? "at least " : "",
                  readable_number(selection.gpu_s / kHour));
  if (has_prices(context.site) && usage.total.cost()) {
    sentence += fmt::format(", worth {}{}", usage.total.unpriced_gpu_s > 0 ? "at least " : "",
                            readable_money(usage.total.cost(), context.site.currency));
  }
  const Maybe<> share = ledger.allocated_share();
  const bool reaches_outside =
      !occupancy.cells.empty() && occupancy.observed_gpu_s() < selection.gpu_s * kNearlyAll;
  const bool is_share_of_part = reaches_outside && !selection.filter.clips();
  if (share && !is_share_of_part)
    sentence += fmt::format(", and took {} of the capacity", readable_share(share));
  if (reaches_outside) {
    sentence += fmt::format("; {} of those hours fall in the period that the inputs cover",
                            readable_number(occupancy.observed_gpu_s() / kHour));
  }
  if (share && is_share_of_part)
    sentence += fmt::format(", when jobs took {} of the capacity", readable_share(share));
  return sentence + '.';
}

}  // namespace gputally::operations
