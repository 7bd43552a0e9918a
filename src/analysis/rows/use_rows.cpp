#include "analysis/rows/use_rows.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "analysis/cluster/telemetry/sampled.hpp"

namespace gputally::rows {
namespace {

Totals totals_of(const JobUse& use, Metric metric) {
  Totals totals;
  for (const GpuUse& gpu : use.gpus) totals.merge(gpu.usage.of(metric));
  return totals;
}

/// Of the one tool that reported first, since several may have reported the same GPUs.
std::vector<double> reported_figures(const JobUse& use, Maybe<float> ReportedUse::* figure) {
  std::vector<double> figures;
  for (const ReportedUse* reported : use.reported) {
    if (use.basis == Basis::kModelled && reported->source == use.reported.front()->source &&
        reported->*figure) {
      figures.push_back(*(reported->*figure));
    }
  }
  return figures;
}

template <Metric kMetric, Maybe<float> ReportedUse::* kReported>
Cell job_mean(const JobUse& use) {
  const std::vector<double> figures = reported_figures(use, kReported);
  Maybe<> sum = 0.0;
  for (const double figure : figures) sum = sum + figure;
  return real_cell(
      totals_of(use, kMetric).mean().or_else(sum / static_cast<double>(figures.size())));
}

Cell job_memory_peak(const JobUse& use) {
  Maybe<> peak_mib = totals_of(use, Metric::kMemoryUsed).max();
  for (const double mib : reported_figures(use, &ReportedUse::memory_used_max_mib))
    peak_mib = greatest(peak_mib, mib);
  return real_cell(peak_mib);
}

Cell hours_if(bool is_known, double gpu_s) { return is_known ? Cell(gpu_s / kHour) : Cell(); }

template <Part kPart>
Cell part_hours(const JobUse& use) {
  return hours_if(use.split.observed_s() > 0, use.split.seconds(kPart));
}

/// Means over a whole job cannot tell when in its run it was idle.
template <Part kPart>
Cell phase_hours(const JobUse& use) {
  return use.basis == Basis::kModelled ? Cell() : part_hours<kPart>(use);
}

Cell stalled_hours(const JobUse& use) {
  const auto shows_stalls = [](const GpuUse& gpu) { return gpu.device->shows_stalls; };
  return std::ranges::any_of(use.gpus, shows_stalls) ? part_hours<Part::kStalled>(use) : Cell();
}

Cell basis_word(const JobUse& use) {
  constexpr auto kWords = std::to_array<std::string_view>({"measured", "apportioned", "modelled"});
  return kWords.at(static_cast<std::size_t>(use.basis));
}

template <std::string Device::* kMember>
Cell device_text(const GpuDay& day) {
  return text_cell(day.device->*kMember);
}

using enum Type;

constexpr auto kUseColumns = std::to_array<Column<JobUse>>({
    {"basis", kText, "measured, apportioned or modelled", basis_word},
    {"active_gpu_hours", kReal, "At work, by its utilisation",
     [](const JobUse& use) { return hours_if(use.split.observed_s() > 0, use.split.active_s()); }},
    {"idle_gpu_hours", kReal, "Not at work",
     [](const JobUse& use) { return hours_if(use.split.observed_s() > 0, use.split.idle_s()); }},
    {"unobserved_gpu_hours", kReal, "With no reading that is known to be its own",
     [](const JobUse& use) { return Cell(use.split.seconds(Part::kUnobserved) / kHour); }},
    {"stalled_gpu_hours", kReal, "Within active: busy, but hardly computing", stalled_hours},
    {"start_up_gpu_hours", kReal, "Within idle: before the first work",
     phase_hours<Part::kStartUp>},
    {"mid_run_gpu_hours", kReal, "Within idle: between spells of work", phase_hours<Part::kMidRun>},
    {"tail_gpu_hours", kReal, "Within idle: after the last work", phase_hours<Part::kTail>},
    {"never_used_gpu_hours", kReal, "Within idle: none of its GPUs ever worked",
     part_hours<Part::kNeverUsed>},
    {"unused_gpus_gpu_hours", kReal, "Within idle: GPUs that never worked while others did",
     part_hours<Part::kUnusedGpus>},
    {"gpu_util_mean_pct", kReal, "Over its GPUs' samples",
     job_mean<Metric::kGpuUtil, &ReportedUse::util_mean_pct>},
    {"gpu_memory_max_mib", kReal, "The most in use on any one GPU", job_memory_peak},
    {"gpu_power_mean_w", kReal, "Of one GPU", job_mean<Metric::kPower, &ReportedUse::power_mean_w>},
    {"gpu_energy_j", kReal, "Of all its GPUs, while they were metered",
     [](const JobUse& use) { return real_cell(use.split.total_j()); }},
});

constexpr auto kGpuDayColumns = std::to_array<Column<GpuDay>>({
    {"day", kText, "Such as 2025-03-15, in the report's zone",
     [](const GpuDay& day) { return text_cell(day.day); }},
    {"node", kText, "The node", device_text<&Device::node>},
    {"gpu", kText, "Its index on the node", device_text<&Device::gpu>},
    {"uuid", kText, "Its UUID", device_text<&Device::uuid>},
    {"gpu_model", kText, "Its model", device_text<&Device::model>},
    {"samples", kWhole, "How many", [](const GpuDay& day) { return Cell(day.usage.samples); }},
    {"active_gpu_hours", kReal, "At work, by its utilisation",
     [](const GpuDay& day) { return hours_if(day.usage.observed_s() > 0, day.usage.active_s()); }},
    {"idle_gpu_hours", kReal, "Not at work, whether allocated or not",
     [](const GpuDay& day) {
       return hours_if(day.usage.observed_s() > 0, day.usage.seconds(Activity::kIdle));
     }},
    {"gpu_util_mean_pct", kReal, "Over its samples",
     [](const GpuDay& day) { return real_cell(day.usage.of(Metric::kGpuUtil).mean()); }},
    {"gpu_memory_max_mib", kReal, "The most in use",
     [](const GpuDay& day) { return real_cell(day.usage.of(Metric::kMemoryUsed).max()); }},
    {"gpu_power_mean_w", kReal, "Over its samples",
     [](const GpuDay& day) { return real_cell(day.usage.of(Metric::kPower).mean()); }},
    {"gpu_energy_j", kReal, "While it was metered",
     [](const GpuDay& day) { return real_cell(day.usage.energy_j()); }},
});

}  // namespace

std::span<const Column<JobUse>> use_columns() { return kUseColumns; }

std::vector<GpuDay> days_of(const Device& device, const ClusterContext& context) {
  const bool has_dates =
      is_on_clock(device, context.table()) && context.table().clock == Clock::kUnix;
  std::vector<GpuDay> days;
  for (const Stretch& stretch : device.stretches) {
    const Date date = date_of(context.zone.to_wall_s(stretch.period.begin_s));
    const std::string day =
        has_dates ? fmt::format("{:04}-{:02}-{:02}", date.year, date.month, date.day) : "";
    if (days.empty() || days.back().day != day) days.push_back({.device = &device, .day = day});
    days.back().usage.append(stretch.usage);
  }
  std::erase_if(days, [](const GpuDay& day) {
    return day.usage.samples == 0 && day.usage.observed_s() == 0 && day.usage.metered_ms == 0;
  });
  return days;
}

std::span<const Column<GpuDay>> gpu_day_columns() { return kGpuDayColumns; }

}  // namespace gputally::rows
