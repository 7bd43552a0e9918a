#include "report/profile/counter_sections.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "analysis/profile/roofline.hpp"
#include "analysis/profile/tensor_cores.hpp"
#include "base/figures.hpp"
#include "base/text.hpp"

namespace gputally::profile {
namespace {

template <typename Enum>
Value word_for(std::optional<Enum> value, const std::array<const char*, 3>& words) {
  return value ? Value(words.at(static_cast<std::size_t>(*value))) : Value();
}

Table roofline_table(std::span<const RooflinePoint> points) {
  Table table{.key = "roofline.kernels",
              .title = "Kernels against the GPU's limits",
              .note =
                  "Figures are those of a mean launch. FLOPs leave out tensor cores, integers "
                  "and any precision that was not counted.",
              .columns = {{"name", "Kernel"},
                          {"gpu", "GPU"},
                          {"count", "Count", Unit::kCount},
                          {"mean_ns", "Time", Unit::kNanoseconds},
                          {"bound", "Bound by"},
                          {"compute_share", "Compute", Unit::kFraction},
                          {"dram_share", "Memory", Unit::kFraction},
                          {"tensor_share", "Tensor cores", Unit::kFraction},
                          {"occupancy", "Occupancy", Unit::kFraction},
                          {"precision", "Precision"},
                          {"flops", "FLOPs", Unit::kNumber},
                          {"dram_bytes", "Memory traffic", Unit::kBytes},
                          {"flops_per_byte", "FLOPs a byte", Unit::kNumber},
                          {"flops_per_s", "FLOP/s", Unit::kNumber},
                          {"roof_flops_per_s", "Roof, FLOP/s", Unit::kNumber},
                          {"peak_flops_per_s", "Peak FLOP/s", Unit::kNumber},
                          {"dram_bytes_per_s", "Traffic a second", Unit::kBytes},
                          {"peak_dram_bytes_per_s", "Peak traffic", Unit::kBytes}},
              .prominence = Prominence::kSummary,
              .summary_columns = {"name", "bound", "compute_share", "dram_share", "flops"}};
  for (const RooflinePoint& point : points) {
    const KernelCounters& kernel = *point.kernel;
    table.rows.push_back(
        {kernel.name, Value::unless_empty(kernel.gpu), kernel.launches, kernel.duration_ns,
         word_for(point.bound, {"compute", "memory", "neither"}), point.compute_share,
         point.dram_share, kernel.tensor_share, kernel.occupancy,
         word_for(point.width, {"fp16", "fp32", "fp64"}), point.flops, kernel.dram_bytes,
         point.flops_per_byte, point.flops_per_s, point.roof_flops_per_s, point.peak_flops_per_s,
         point.dram_bytes_per_s, kernel.peak_dram_bytes_per_s});
  }
  return table;
}

/// Draws the kernels that stand under the same roof as the largest one.
void add_roofline_chart(std::vector<RooflinePoint> points, Section& section) {
  std::erase_if(points, [](const RooflinePoint& point) { return !(point.roof_flops_per_s > 0.0); });
  if (points.empty()) return;
  const RooflinePoint top = points.front();
  const double peak = *top.peak_flops_per_s;
  const double bandwidth = *top.kernel->peak_dram_bytes_per_s;
  Table table{.key = "roofline.points",
              .title = "The roofline's points",
              .columns = {{"name", "Kernel"},
                          {"flops_per_byte", "FLOPs a byte", Unit::kNumber},
                          {"gflops_per_s", "GFLOP/s", Unit::kNumber},
                          {"roof_gflops_per_s", "Roof", Unit::kNumber}},
              .prominence = Prominence::kData};
  std::array corners{peak / bandwidth, peak / bandwidth, peak / bandwidth};
  for (const RooflinePoint& point : points) {
    if (point.width != top.width || point.kernel->gpu != top.kernel->gpu) continue;
    table.rows.push_back(
        {excerpt(point.kernel->name), point.flops_per_byte, point.flops_per_s / 1e9, Value()});
    corners = {std::min(corners[0], *point.flops_per_byte), corners[1],
               std::max(corners[2], *point.flops_per_byte)};
  }
  for (const double intensity : {corners[0] / 4, corners[1], corners[2] * 4})
    table.rows.push_back(
        {Value(), intensity, Value(), std::min(peak, intensity * bandwidth) / 1e9});
  section.charts.push_back(
      {.kind = Chart::Kind::kPoints,
       .title = "Roofline",
       .note = "Memory limits a kernel under the slope, and arithmetic one under the flat. It "
               "shows the kernels of the largest one's precision.",
       .table = table.key,
       .x = "flops_per_byte",
       .y = {"gflops_per_s"},
       .group = "name",
       .overlays = {"roof_gflops_per_s"},
       .log_x = true,
       .log_y = true,
       .wide = true});
  section.tables.push_back(std::move(table));
}

std::string roofline_lead(const RooflinePoint& top) {
  if (!top.bound) return "The counters that were collected do not tell what limits the kernels.";
  constexpr std::array kVerdicts{"is bound by arithmetic", "is bound by memory bandwidth",
                                 "reaches neither limit, which points to latency or the caches"};
  return fmt::format("The largest kernel {}. Of the peaks, it uses {} in compute and {} in memory.",
                     kVerdicts.at(static_cast<std::size_t>(*top.bound)),
                     readable_share(top.compute_share), readable_share(top.dram_share));
}

Table kernel_counter_table(std::span<const RooflinePoint> points) {
  Table table{.key = "counters.kernels",
              .title = "Every counter",
              .note = "The mean over a kernel's launches.",
              .columns = {{"kernel", "Kernel"},
                          {"name", "Counter"},
                          {"value", "Value", Unit::kNumber},
                          {"unit", "Unit"}},
              .prominence = Prominence::kDetail};
  for (const RooflinePoint& point : points) {
    for (const CounterValue& counter : point.kernel->values)
      table.rows.push_back({point.kernel->name, counter.name, counter.value, counter.unit});
  }
  return table;
}

Table sampled_counter_table(std::span<const Timeline> timelines) {
  Table table{.key = "counters.sampled",
              .title = "Sampled counters",
              .note =
                  "Over the whole capture, in the profiler's units: most are percentages of "
                  "the peak. GPUs have the profiler's numbers.",
              .columns = {{"name", "Counter"},
                          {"rank", "Rank", Unit::kCount},
                          {"gpu", "GPU", Unit::kCount},
                          {"samples", "Samples", Unit::kCount},
                          {"mean", "Mean", Unit::kNumber},
                          {"max", "Most", Unit::kNumber}}};
  for (const Timeline& timeline : timelines) {
    for (const SampledCounter& counter : timeline.counters.sampled) {
      table.rows.push_back(
          {counter.name, timeline.rank, counter.gpu, counter.samples, counter.mean, counter.max});
    }
  }
  return table;
}

}  // namespace

std::vector<Fact> tensor_core_facts(std::span<const Timeline> timelines,
                                    std::span<const NamedTime> kernels) {
  const TensorCoreUse use = tensor_core_use(timelines, kernels);
  const char* share_note = use.is_counted
                               ? "By the counters."
                               : "By the kernels' names, which miss hand-written and Triton ones.";
  const char* activity_note = use.is_sampled ? "By counters sampled through the whole capture."
                                             : "By the counters, while kernels ran.";
  return {{.key = "tensor_cores.kernel_share",
           .label = "Time in kernels that use tensor cores",
           .unit = Unit::kFraction,
           .value = use.kernel_share,
           .note = use.kernel_share ? share_note : "No kernel was timed."},
          {.key = "tensor_cores.basis",
           .label = "Told by",
           .value = use.is_counted ? "counters" : "names",
           .prominence = Prominence::kData},
          {.key = "tensor_cores.activity",
           .label = "Tensor cores busy",
           .unit = Unit::kFraction,
           .value = use.activity,
           .note = use.activity ? activity_note
                                : "It takes counters: ncu, or nsys with --gpu-metrics-devices."}};
}

void add_counter_sections(std::span<const Timeline> timelines, Document& document) {
  const std::vector<RooflinePoint> points = roofline_of(timelines);
  Table sampled = sampled_counter_table(timelines);
  if (points.empty() && sampled.rows.empty()) return;

  Section section{.key = "counters", .title = points.empty() ? "Counters" : "Roofline"};
  if (!points.empty()) {
    section.lead = roofline_lead(points.front());
    section.tables.push_back(roofline_table(points));
    add_roofline_chart(points, section);
    section.tables.push_back(kernel_counter_table(points));
  }
  if (std::ranges::none_of(points, [](const RooflinePoint& point) {
        return static_cast<bool>(point.flops_per_byte);
      })) {
    section.unanswered.emplace_back(
        "A roofline needs each kernel's FLOPs and memory traffic. Record with `ncu --set roofline` "
        "and print with `--csv --page raw`, or give nvprof `--metrics "
        "flop_count_sp,flop_count_dp,dram_read_transactions,dram_write_transactions -o FILE`.");
  }
  if (!sampled.rows.empty()) section.tables.push_back(std::move(sampled));
  document.sections.push_back(std::move(section));
}

}  // namespace gputally::profile
