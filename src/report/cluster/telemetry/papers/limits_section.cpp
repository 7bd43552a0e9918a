#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/cluster/telemetry/papers/parts.hpp"
#include "report/cluster/withholding.hpp"

namespace gputally::papers {
namespace {

constexpr std::array<std::string_view, kResourceCount> kLabels{"Utilisation", "Bandwidth", "Memory",
                                                               "PCIe in", "PCIe out"};
/// The lead speaks of the lowest cap that leaves the means of this share of the GPU time alone.
constexpr double kMostlySpared = 0.9;

Table bottleneck_table(std::span<const Bottleneck> bottlenecks, bool of_pairs) {
  Table table{
      .key = of_pairs ? "job_use.bottleneck_pairs" : "job_use.bottlenecks",
      .title = of_pairs ? "Jobs that reached two limits" : "Jobs that reached a limit",
      .note = of_pairs
                  ? "Not necessarily at the same moment."
                  : "One reading at 99% of the limit is enough, so it need not have slowed them.",
      .columns = {{"limit", "Limit"},
                  {"judged_attempts", "Jobs measured", Unit::kCount},
                  {"attempts_share", "Share of jobs", Unit::kFraction},
                  {"gpu_hours_share", "Share of GPU-hours", Unit::kFraction},
                  {"trustworthy", "Trustworthy"}},
      .prominence = Prominence::kDetail};
  for (const Bottleneck& each : bottlenecks) {
    if (each.is_pair() != of_pairs) continue;
    table.rows.push_back({label_of(each), each.judged.attempts(),
                          each.limited.attempts_share(each.judged),
                          each.limited.gpu_hours_share(each.judged), each.is_trustworthy()});
  }
  return table;
}

void add_bottlenecks(Section& section, std::span<const Bottleneck> bottlenecks) {
  const Table singles = bottleneck_table(bottlenecks, false);
  section.tables.push_back(singles);
  section.tables.push_back(bottleneck_table(bottlenecks, true));
  if (singles.rows.empty()) return;
  section.charts.push_back({.kind = Chart::Kind::kBars,
                            .title = singles.title,
                            .note = singles.note,
                            .table = singles.key,
                            .x = "limit",
                            .y = {"attempts_share", "gpu_hours_share"},
                            .y_label = "Share"});
  if (!std::ranges::all_of(bottlenecks, &Bottleneck::is_trustworthy)) {
    section.charts.back().note +=
        " Do not trust PCIe: its limit is the value at which SuperCloud's counters overflow.";
  }
}

void add_caps(Section& section, const JobPower& power) {
  Table table{
      .key = "job_use.power_caps",
      .title = "What a power cap would touch",
      .note = "A cap applies to each GPU. This does not say how much a job would slow down.",
      .columns = {{"cap_w", "Cap (W)", Unit::kNumber},
                  {"untouched_share", "Untouched", Unit::kFraction},
                  {"peak_only_share", "Only its peaks", Unit::kFraction},
                  {"mean_affected_share", "Its mean too", Unit::kFraction},
                  {"untouched_gpu_hours_share", "GPU-hours untouched", Unit::kFraction},
                  {"mean_affected_gpu_hours_share", "GPU-hours with the mean affected",
                   Unit::kFraction}},
      .prominence = Prominence::kDetail};
  for (const PowerCap& cap : power.caps) {
    const studies::Tally all = cap.all();
    table.rows.push_back({cap.cap_w, cap.untouched.attempts_share(all),
                          cap.peak_only.attempts_share(all), cap.mean_affected.attempts_share(all),
                          cap.untouched.gpu_hours_share(all),
                          cap.mean_affected.gpu_hours_share(all)});
  }
  section.tables.push_back(table);
  if (table.rows.empty()) return;
  section.charts.push_back({.kind = Chart::Kind::kStackedBars,
                            .title = table.title,
                            .note = table.note,
                            .table = table.key,
                            .x = "cap_w",
                            .y = {"untouched_share", "peak_only_share", "mean_affected_share"},
                            .y_label = "Share of jobs"});
}

void add_power(Section& section, const JobPower& power) {
  const auto add_median = [&](std::string key, std::string label, const Scatter& scatter) {
    section.facts.push_back(known_or({.key = std::move(key),
                                      .label = std::move(label),
                                      .unit = Unit::kNumber,
                                      .value = scatter.median},
                                     "No job has figures of its GPUs' power."));
  };
  add_median("job_use.power_mean_median_w", "Median job's mean power (W)", power.mean_w);
  add_median("job_use.power_max_median_w", "Median job's peak power (W)", power.max_w);
  add_curves(
      section,
      {.key = "job_use.curves.power",
       .title = "Jobs' power for each GPU",
       .x = {"up_to_w", "GPU power (W)", Unit::kNumber},
       .counted = "jobs",
       .points = power.max_w.curve,
       .lines = {{.key = "mean_share", .label = "Mean", .shares = power.mean_w.curve.shares()},
                 {.key = "max_share", .label = "Peak", .shares = power.max_w.curve.shares()}}});
}

std::string bottleneck_sentence(std::span<const Bottleneck> bottlenecks) {
  std::string text;
  for (const Bottleneck& each : bottlenecks) {
    if (each.is_pair() || (each.first != Resource::kCompute && each.first != Resource::kMemory)) {
      continue;
    }
    text += fmt::format("{} {} {}", text.empty() ? "At some point," : ", and",
                        readable_share(each.limited.attempts_share(each.judged)),
                        each.first == Resource::kCompute ? "of jobs reached full utilisation"
                                                         : "of jobs filled a GPU's memory");
  }
  return text.empty() ? text : text + ". ";
}

std::string cap_sentence(const JobPower& power) {
  if (power.caps.empty()) return "";
  const auto spares_most = [](const PowerCap& cap) {
    return (cap.untouched + cap.peak_only).gpu_hours_share(cap.all()) >= kMostlySpared;
  };
  const auto found = std::ranges::find_if(power.caps, spares_most);
  const PowerCap& cap = found == power.caps.end() ? power.caps.back() : *found;
  return fmt::format(
      "A cap of {} W would leave {} of jobs untouched; {} draw more than that on average.",
      readable_number(cap.cap_w), readable_share(cap.untouched.attempts_share(cap.all())),
      readable_share(cap.mean_affected.attempts_share(cap.all())));
}

}  // namespace

std::string label_of(const Bottleneck& bottleneck) {
  const std::string_view first = kLabels[static_cast<std::size_t>(bottleneck.first)];
  const std::string_view second = kLabels[static_cast<std::size_t>(bottleneck.second)];
  return bottleneck.is_pair() ? fmt::format("{} + {}", first, second) : std::string(first);
}

Section limits_section(std::span<const Bottleneck> bottlenecks, const JobPower& power) {
  Section section{
      .key = "job-limits",
      .title = "Limits and power caps",
      .lead = std::string(trim(bottleneck_sentence(bottlenecks) + cap_sentence(power)))};
  add_bottlenecks(section, bottlenecks);
  add_caps(section, power);
  add_power(section, power);
  if (power.caps.empty()) {
    section.unanswered.emplace_back(
        "What a power cap would touch is unknown. Samples of the jobs' GPU power tell.");
  }
  return section;
}

}  // namespace gputally::papers
