#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/cluster/telemetry/papers/pooled.hpp"
#include "analysis/cluster/telemetry/papers/published.hpp"
#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/cluster/telemetry/papers/parts.hpp"
#include "report/cluster/telemetry/papers/sections.hpp"

namespace gputally::papers {
namespace {

using enum Metric;

constexpr std::array kActivities{kGpuUtil,        kSmActive,   kSmOccupancy, kTensorActive,
                                 kMemoryUtil,     kDramActive, kMemoryUsed,  kCpuUtil,
                                 kHostMemoryUtil, kNetworkRx,  kNetworkTx};

/// Where the released curves and the paper disagree, or the comparison limps.
std::string_view caveat_of(Metric metric) {
  switch (metric) {
    case kGpuUtil:
      return " The released medians, 99% for Seren and 97% for Kalos, are the reverse of the "
             "paper's.";
    case kTensorActive:
      return " Acme's curves may be of SM occupancy: the paper and its notebook disagree.";
    case kCpuUtil:
      return " A few of Kalos's readings exceed 100%; here, such a reading counts as missing.";
    case kPower:
      return " Acme's are A100s with a 400 W limit. Seren's released curve exceeds it in 8% of "
             "samples, not the paper's 22%.";
    case kNodePower:
      return " This cluster's curve pools servers with and without GPUs.";
    default:
      return "";
  }
}

std::string note_of(const Pooled& found) {
  const MetricInfo& info = info_of(found.metric);
  std::string note(info.meaning);
  if (found.metric == kMemoryUsed) {
    note += found.whole
                ? fmt::format(" 100% is {} GiB.", readable_number(found.whole / 1024.0))
                : " It is not shown as a share, since the GPUs' sizes differ or are unknown.";
  }
  if (!found.published.empty()) note += caveat_of(found.metric);
  return note;
}

Line line_of(const PublishedCurve& published, const Curve& points) {
  Line line{.key = lower(published.name) + "_share", .label = std::string(published.name)};
  std::ranges::replace(line.key, ' ', '_');
  for (std::size_t step = 0; step <= Curve::kSteps; ++step) {
    line.shares.emplace_back(published.share_up_to(points.point(step)));
  }
  return line;
}

/// Memory and the network have other keys where they are percentages.
std::string key_of(const Pooled& found) {
  if (!found.whole) return std::string(info_of(found.metric).key);
  return found.metric == kMemoryUsed ? "memory_used_pct"
                                     : fmt::format("{}_pct", info_of(found.metric).key);
}

std::string lead_of(const ClusterContext& context, const Survey& survey, bool compare) {
  const auto median = [&](Metric metric) {
    return quantile_of(*context.telemetry, survey, metric, 0.5);
  };
  if (!median(kGpuUtil)) return "Each curve pools every device and sample.";
  std::string lead = fmt::format(
      "GPU utilisation, which says only that some kernel ran, was 0 in {} of all samples and had a "
      "median of {}.",
      readable_share(context.telemetry->sketches[index_of(kGpuUtil)].share_up_to(0)),
      readable_percent(median(kGpuUtil)));
  if (const Maybe<> sm_pct = median(kSmActive)) {
    lead += fmt::format(" SM activity, which says how much of the GPU worked, had a median of {}.",
                        readable_percent(sm_pct));
  }
  if (compare) {
    std::vector<std::string> medians;
    for (const PublishedCurve& curve : acme_curves()) {
      if (curve.metric != kGpuUtil) continue;
      medians.push_back(fmt::format("{} on {}", readable_percent(curve.median()), curve.name));
    }
    lead += fmt::format(" The published medians of utilisation are {}.", fmt::join(medians, ", "));
  }
  return lead;
}

Section activity_section(const ClusterContext& context, const Survey& survey, bool compare) {
  Section section{.key = "infrastructure", .title = "How busy the hardware was"};
  for (const Metric metric : kActivities) add_pooled(section, context, survey, metric, compare);
  if (!section.charts.empty()) section.lead = lead_of(context, survey, compare);
  if (survey.of(kGpuUtil).count > 0 && survey.of(kSmActive).count == 0) {
    section.unanswered.emplace_back(
        "How much of each GPU worked is unknown, since utilisation reads 100% for a single small "
        "kernel. DCGM's PROF_SM_ACTIVE tells.");
  }
  return section;
}

}  // namespace

void add_pooled(Section& section, const ClusterContext& context, const Survey& survey,
                Metric metric, bool compare) {
  if (context.telemetry->sketches[index_of(metric)].count() == 0) return;
  const MetricInfo& info = info_of(metric);
  const Pooled found = pooled(context, survey, metric, compare);
  Curves curves{
      .key = "infrastructure.curves." + key_of(found),
      .title = std::string(info.label),
      .note = note_of(found),
      .x = {"up_to", fmt::format("{} ({})", info.label, found.whole ? "%" : info.unit),
            Unit::kNumber},
      .counted = "samples",
      .points = found.curve,
      .lines = {{.key = "share", .label = "This cluster", .shares = found.curve.shares()}}};
  for (const PublishedCurve* published : found.published) {
    curves.lines.push_back(line_of(*published, found.curve));
  }
  add_curves(section, curves);
}

std::vector<Section> infrastructure_sections(const ClusterContext& context, bool compare) {
  const Survey survey = survey_of(*context.telemetry);
  std::vector<Section> sections;
  sections.push_back(activity_section(context, survey, compare));
  sections.push_back(energy_section(context, survey, compare));
  sections.push_back(xids_section(context, survey));
  return sections;
}

std::vector<std::string> credits() {
  return {
      "The telemetry of Seren, Kalos and Philly: the released curves of InternLM/AcmeTrace (CC BY "
      "4.0, Shanghai AI Laboratory), reduced to percentiles, and the power split of Hu et al., "
      "NSDI 2024. The Philly trace is by Microsoft.",
      "The GPU use of SuperCloud's jobs: Li et al., HPCA 2022, and the saved results and plots of "
      "boringlee24/HPCA22_SuperCloud."};
}

}  // namespace gputally::papers
