#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/stored_samples.hpp"
#include "report/cluster/telemetry/papers/parts.hpp"
#include "report/cluster/telemetry/papers/sections.hpp"
#include "report/cluster/withholding.hpp"

namespace gputally::papers {
namespace {

constexpr const char* kNotCounted = "A store does not count them.";
constexpr const char* kNoDistribution =
    "A store keeps distributions by the day, in UTC, and the period cuts too many of those.";

std::string why_no_energy(const Survey& survey) {
  if (survey.gpus.untimed > 0) {
    return "The samples have no times. --interval SECONDS gives the step between them.";
  }
  return survey.of(Metric::kPower).count > 0
             ? "Energy needs two readings of a GPU's power with no gap between them."
             : "No GPU power was measured. nvidia-smi's power.draw or DCGM's POWER_USAGE tells.";
}

std::string coverage_sentence(const Survey& survey) {
  const Fleet& fleet = survey.gpus.devices > 0 ? survey.gpus : survey.servers;
  if (fleet.samples == 0) return "The telemetry holds no samples of this period.";
  std::string text =
      fmt::format("The telemetry holds {} of {}", counted(fleet.samples, "sample"),
                  counted(fleet.devices, survey.gpus.devices > 0 ? "GPU" : "server"));

  if (const Maybe<> length_s = survey.end_s - survey.begin_s; length_s > 0.0) {
    text += " over " + readable_duration(*length_s);
  }
  return text + '.';
}

std::string means_sentence(const Survey& survey) {
  const Maybe<> util_pct = survey.of(Metric::kGpuUtil).mean();
  const Maybe<> power_w = survey.of(Metric::kPower).mean();
  if (!util_pct) return "";
  return fmt::format(" The mean GPU read {} utilisation{}.", readable_percent(util_pct),
                     power_w ? fmt::format(" and drew {} W", readable_number(power_w)) : "");
}

std::string silent_sentence(const Survey& survey) {
  if (survey.silent_gpus == 0) return "";
  const bool is_one = survey.silent_gpus == 1;
  const Maybe<> power_w = survey.silent_power.mean();
  return fmt::format(
      " {} {}gave no utilisation, so {} activity is unknown.", counted(survey.silent_gpus, "GPU"),
      power_w ? fmt::format("drew a mean of {} W but ", readable_number(power_w)) : "",
      is_one ? "its" : "their");
}

std::string lead_of(const ClusterContext& context, const Survey& survey) {
  std::string lead = coverage_sentence(survey) + means_sentence(survey) + silent_sentence(survey);
  if (context.selection.filter.narrows()) {
    lead += " Filters other than time do not apply to figures that pool the samples.";
  }
  return lead;
}

Fact count_fact(std::string_view key, std::string label, Value count, std::string note) {
  return {.key = fmt::format("telemetry.{}", key),
          .label = std::move(label),
          .unit = Unit::kCount,
          .value = std::move(count),
          .note = std::move(note),
          .prominence = Prominence::kDetail};
}

std::vector<Fact> count_facts(const ClusterContext& context, const Survey& survey) {
  const Telemetry& telemetry = *context.telemetry;
  const bool is_stored = has_stored_samples(context.table());
  return {
      count_fact("samples", "GPU samples", survey.gpus.samples,
                 "All the metrics of one GPU at one time are one sample."),
      count_fact("gpus", "GPUs sampled", survey.gpus.devices, ""),
      count_fact("nodes", "Nodes named", survey.nodes, ""),
      count_fact("node_samples", "Samples of whole nodes", survey.servers.samples, ""),
      count_fact("gpus_without_utilisation", "GPUs without utilisation", survey.silent_gpus,
                 "Their activity is unknown. They never count as idle."),
      count_fact("gaps", "Gaps", telemetry.gaps,
                 "Steps of over 5 times the usual interval. No time or energy is counted in them."),
      count_fact("duplicates", "Duplicate readings",
                 is_stored ? Value() : Value(telemetry.duplicates),
                 is_stored ? kNotCounted : "Each counts once."),
      count_fact("counter_resets", "Energy counter resets", telemetry.counter_resets, "")};
}

std::vector<Fact> time_facts(const Survey& survey) {
  const auto fact = [](std::string key, std::string label, Unit unit, Maybe<> value) {
    return known_or(
        {.key = std::move(key), .label = std::move(label), .unit = unit, .value = value},
        unit == Unit::kTime ? "The samples have no dates."
                            : "No device has two samples with times.");
  };
  return {fact("telemetry.begin", "Sampled from", Unit::kTime, survey.begin_s),
          fact("telemetry.end", "Sampled until", Unit::kTime, survey.end_s),
          fact("telemetry.interval_s", "Usual interval", Unit::kSeconds,
               survey.gpus.interval_s.or_else(survey.servers.interval_s)),
          known_or({.key = "telemetry.energy_j",
                    .label = "GPU energy",
                    .unit = Unit::kJoules,
                    .value = survey.gpus.energy_j,
                    .note = "Of the GPU boards alone.",
                    .prominence = Prominence::kDetail},
                   why_no_energy(survey))};
}

Fact basis_fact(const JobTable& table) {
  const bool is_apportioned = has_apportioned_sums(table);
  return {.key = "telemetry.sums_basis",
          .label = "Energy and means",
          .value = is_apportioned ? "apportioned" : "measured",
          .note = is_apportioned ? "A store's five-minute sums were split by time." : "",
          .prominence = is_apportioned ? Prominence::kSummary : Prominence::kData};
}

std::vector<Value> metric_row(const ClusterContext& context, const Survey& survey,
                              const MetricInfo& info) {
  const Telemetry& telemetry = *context.telemetry;
  const Totals& totals = survey.of(info.metric);
  // Error codes are names, of which a mean says nothing.
  const bool has_figures = totals.count > 0 && info.metric != Metric::kXid;
  std::vector<Value> row{info.label, info.unit, has_figures ? totals.mean() : Maybe<>{}};
  for (const double fraction : {0.05, 0.25, 0.5, 0.75, 0.95}) {
    row.emplace_back(has_figures ? quantile_of(telemetry, survey, info.metric, fraction)
                                 : Maybe<>{});
  }
  row.insert(row.end(),
             {has_figures ? totals.max() : Maybe<>{}, totals.count,
              has_stored_samples(context.table()) ? Value()
                                                  : Value(telemetry.missing[index_of(info.metric)]),
              info.meaning});
  return row;
}

const char* why_no_cell(const Survey& survey, Metric metric, std::string_view column) {
  if (column == "missing") return kNotCounted;
  if (survey.of(metric).count == 0) return "The samples have no valid reading of it.";
  return metric == Metric::kXid ? "Codes have no such figure." : kNoDistribution;
}

/// A table for people, whose cells are facts too, so that scripts find each metric by its key.
void add_metrics(Section& section, const ClusterContext& context, const Survey& survey) {
  const Telemetry& telemetry = *context.telemetry;
  Table table{.key = "telemetry.by_metric",
              .title = "Every metric",
              .note =
                  "Over all valid samples of all devices, idle ones included. Quantiles are "
                  "within 0.4%; the rest is exact. Missing cells were blank or impossible.",
              .columns = {{"label", "Metric"},
                          {"unit", "Unit"},
                          {"mean", "Mean", Unit::kNumber},
                          {"p05", "5%", Unit::kNumber},
                          {"p25", "25%", Unit::kNumber},
                          {"median", "Median", Unit::kNumber},
                          {"p75", "75%", Unit::kNumber},
                          {"p95", "95%", Unit::kNumber},
                          {"max", "Highest", Unit::kNumber},
                          {"valid", "Valid", Unit::kCount},
                          {"missing", "Missing", Unit::kCount},
                          {"meaning", "Meaning"}},
              .prominence = Prominence::kDetail};
  for (const MetricInfo& info : all_metrics()) {
    const bool was_seen =
        survey.of(info.metric).count + telemetry.missing[index_of(info.metric)] > 0;
    if (!was_seen && info.metric != Metric::kGpuUtil && info.metric != Metric::kPower) continue;
    std::vector<Value> row = metric_row(context, survey, info);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const Column& column = table.columns[i];
      const char* reason = why_no_cell(survey, info.metric, column.key);
      section.facts.push_back({.key = fmt::format("telemetry.metrics.{}.{}", info.key, column.key),
                               .label = column.label,
                               .unit = column.unit,
                               .value = row[i],
                               .note = row[i].is_known() ? "" : reason,
                               .prominence = Prominence::kData});
    }
    if (was_seen) table.rows.push_back(std::move(row));
  }
  section.tables.push_back(std::move(table));
}

Table gpu_table(const ClusterContext& context) {
  Table table{
      .key = "telemetry.by_gpu",
      .title = "Each GPU",
      .note = "Active is a share of the time in which its utilisation was read.",
      .columns = gpu_columns(),
      .prominence = context.table().jobs.empty() ? Prominence::kSummary : Prominence::kDetail,
      .summary_columns = {"node", "gpu", "util_mean_pct", "power_mean_w", "gpu_energy_kwh"}};
  table.columns.insert(table.columns.end(),
                       {{"model", "Model"},
                        {"samples", "Samples", Unit::kCount},
                        {"util_mean_pct", "Utilisation (%)", Unit::kNumber},
                        {"active_share", "Active", Unit::kFraction},
                        {"memory_max_mib", "Peak memory (MiB)", Unit::kNumber},
                        {"power_mean_w", "Power (W)", Unit::kNumber},
                        {"power_max_w", "Peak power (W)", Unit::kNumber},
                        {"temperature_max_c", "Hottest (°C)", Unit::kNumber},
                        {"gpu_energy_kwh", "GPU energy (kWh)", Unit::kNumber}});
  for (const Device& gpu : context.telemetry->devices) {
    if (gpu.is_node) continue;
    using enum Metric;
    const DeviceTotals totals = totals_of(gpu);
    std::vector<Value>& row = table.rows.emplace_back(gpu_cells(context, gpu));
    row.insert(row.end(),
               {Value::unless_empty(gpu.model), gpu.samples, totals_of(gpu, kGpuUtil).mean(),
                Maybe<>(totals.active_s) / totals.observed_s, totals_of(gpu, kMemoryUsed).max(),
                totals_of(gpu, kPower).mean(), totals_of(gpu, kPower).max(),
                totals_of(gpu, kGpuTemperature).max(), totals.energy_j / kJoulesPerKwh});
  }
  return table;
}

}  // namespace

Section telemetry_section(const ClusterContext& context) {
  const Telemetry& telemetry = *context.telemetry;
  const Survey survey = survey_of(telemetry);
  Section section{.key = "telemetry",
                  .title = "What was measured",
                  .lead = lead_of(context, survey),
                  .facts = count_facts(context, survey)};
  for (Fact& fact : time_facts(survey)) section.facts.push_back(std::move(fact));
  section.facts.push_back(basis_fact(context.table()));
  add_metrics(section, context, survey);
  section.tables.push_back(gpu_table(context));
  if (survey.gpus.devices > 0 && !survey.gpus.energy_j) {
    section.unanswered.push_back("GPU energy is unknown. " + why_no_energy(survey));
  }
  if (survey.silent_gpus > 0) {
    section.unanswered.push_back(
        fmt::format("The activity of {} is unknown. Under MIG, DCGM's PROF_GR_ENGINE_ACTIVE tells.",
                    counted(survey.silent_gpus, "GPU")));
  }
  return section;
}

}  // namespace gputally::papers
