#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "report/cluster/telemetry/papers/parts.hpp"

namespace gputally::papers {
namespace {

// The published figures are from the saved output of boringlee24/HPCA22_SuperCloud and from Li et
// al., HPCA 2022.
constexpr std::string_view kSaved = "saved output";
constexpr std::string_view kOverflows = "saved output; PCIe overflows";
constexpr std::string_view kPlot = "read from a plot";
constexpr std::string_view kPaper = "the paper, unverified";

constexpr double kMedianUtilShare = 0.16;

struct PublishedBottleneck {
  Resource first;
  Resource second;
  double share;
};

struct PublishedCap {
  double untouched_share;
  double mean_affected_share;
};

using enum Resource;
// NOLINTBEGIN(modernize-use-designated-initializers): a table reads better without them
constexpr auto kBottlenecks = std::to_array<PublishedBottleneck>({{kCompute, kCompute, 0.222},
                                                                  {kBandwidth, kBandwidth, 0.003},
                                                                  {kMemory, kMemory, 0.042},
                                                                  {kPcieRx, kPcieRx, 0.173},
                                                                  {kPcieTx, kPcieTx, 0.066},
                                                                  {kCompute, kMemory, 0.023},
                                                                  {kCompute, kPcieRx, 0.089},
                                                                  {kCompute, kPcieTx, 0.038},
                                                                  {kPcieRx, kPcieTx, 0.048}});
constexpr std::array<PublishedCap, kSuperCloudCapsW.size()> kCaps{
    {{0.62, 0.09}, {0.74, 0.02}, {0.93, 0}}};
// NOLINTEND(modernize-use-designated-initializers)

void add_utilisation(Table& table, const Utilisation& all) {
  table.rows.push_back(
      {"Median job's utilisation", all.util_pct.median / 100.0, kMedianUtilShare, kPlot});
  table.rows.push_back(
      {"Median job's memory bandwidth", all.bandwidth_pct.median / 100.0, 0.02, kPlot});
  table.rows.push_back(
      {"Median job's peak memory", all.memory_max_pct.median / 100.0, 0.09, kPlot});
}

void add_bottlenecks(Table& table, const std::vector<Bottleneck>& ours) {
  for (const PublishedBottleneck& published : kBottlenecks) {
    const auto found = std::ranges::find_if(ours, [&](const Bottleneck& each) {
      return each.first == published.first && each.second == published.second;
    });
    if (found == ours.end()) continue;
    table.rows.push_back({"Jobs at the limit: " + label_of(*found),
                          found->limited.attempts_share(found->judged), published.share,
                          found->is_trustworthy() ? kSaved : kOverflows});
  }
}

void add_caps(Table& table, const JobPower& power) {
  for (std::size_t i = 0; i < kCaps.size(); ++i) {
    const auto cap = std::ranges::find(power.caps, kSuperCloudCapsW[i], &PowerCap::cap_w);
    if (cap == power.caps.end()) continue;
    table.rows.push_back({fmt::format("Jobs untouched by a cap of {} W", cap->cap_w),
                          cap->untouched.attempts_share(cap->all()), kCaps[i].untouched_share,
                          kPlot});
    table.rows.push_back({fmt::format("Jobs whose mean exceeds {} W", cap->cap_w),
                          cap->mean_affected.attempts_share(cap->all()),
                          kCaps[i].mean_affected_share, kPlot});
  }
}

void add_rhythm(Table& table, const Rhythm& rhythm, const Imbalance& imbalance) {
  table.rows.push_back({"Median job's time active", rhythm.active_share.median, 0.84, kPaper});
  table.rows.push_back(
      {"Median variation of active phases", rhythm.active_phase_variation.median, 1.69, kPaper});
  table.rows.push_back(
      {"Median variation of idle phases", rhythm.idle_phase_variation.median, 1.26, kPaper});
  table.rows.push_back(
      {"Jobs with several GPUs that idle half or more", imbalance.half_idle_share, 0.4, kPaper});
}

}  // namespace

Section supercloud_section(const ClusterContext& context, const Join& join) {
  const Method method = studies::comparable_to(studies::method_of(context));
  const std::vector<JobFigures> jobs = job_figures(context, join, method);
  const Utilisation all = job_utilisation(context, jobs, method).all;

  Table table{.key = "job_use.compare",
              .title = "The same figures at MIT SuperCloud",
              .note =
                  "Both by the study's method, so these can differ from the figures above. Its "
                  "GPUs were V100s, sampled every 100 ms; slower sampling hides short phases.",
              .columns = {{"figure", "Figure"},
                          {"share", "This cluster", Unit::kFraction},
                          {"supercloud_share", "SuperCloud", Unit::kFraction},
                          {"source", "SuperCloud's is from"}}};
  add_utilisation(table, all);

  add_caps(table, job_power(context, jobs));
  add_rhythm(table, rhythm_of(jobs, method),
             imbalance_of(jobs, context.site.thresholds.active_util_pct));
  add_bottlenecks(table, bottlenecks(jobs, method));

  Section section{.key = "job-use-compare", .title = "Jobs beside SuperCloud's"};
  if (all.util_pct.median) {
    section.lead =
        fmt::format("The median job's utilisation was {} here, and about {} at MIT SuperCloud.",
                    readable_percent(all.util_pct.median), readable_share(kMedianUtilShare));
  }
  section.tables.push_back(std::move(table));
  return section;
}

}  // namespace gputally::papers
