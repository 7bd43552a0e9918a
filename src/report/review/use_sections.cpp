#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/figures.hpp"
#include "base/units.hpp"
#include "report/facts.hpp"
#include "report/review/sections.hpp"
#include "report/values.hpp"

namespace gputally::review {
namespace {

constexpr const char* kNoSteps =
    "Accounting has no such figure for its steps, or it has not ended.";

/// What was asked for beside what was used, in words, since each row has a unit of its own.
class UseTable {
 public:
  void add(const char* resource, Maybe<> asked, Maybe<> used, std::string (*in_unit)(Maybe<>),
           std::string basis) {
    if (!asked && !used) return;
    table_.rows.push_back(
        {resource, in_unit(asked), in_unit(used), used / asked, used ? std::move(basis) : ""});
  }
  [[nodiscard]] Table take() && { return std::move(table_); }

 private:
  Table table_{.key = "use",
               .title = "Asked for and used",
               .columns = {{"resource", "Resource"},
                           {"asked", "Asked"},
                           {"used", "Used"},
                           {"share", "Share", Unit::kFraction},
                           {"basis", "Basis"}},
               .prominence = Prominence::kSummary};
};

std::string gpu_basis_of(const Totals& totals, Basis basis) {
  if (!totals.basis) return "";
  return fmt::format("{}, {}", word_for(basis), fmt::join(totals.sources, ", "));
}

/// The figures that stand both in the table and in the JSON.
struct Peaks {
  Maybe<> limit_s;
  Maybe<> run_s;
  Maybe<> memory_mib;
  Maybe<> peak_mib;
  Maybe<> gpu_memory_mib;
  Maybe<> gpu_peak_mib;

  explicit Peaks(const Review& review) {
    const Totals& totals = review.totals;
    const Run& timed = totals.longest != nullptr ? *totals.longest : review.runs.back();
    const Run& fullest = totals.fullest != nullptr ? *totals.fullest : review.runs.back();
    limit_s = timed.job->limit_s.widened();
    run_s = timed.job->run_s;
    memory_mib = fullest.memory_mib();
    peak_mib = fullest.host.node_memory_mib;
    if (totals.fullest_gpu == nullptr) return;
    gpu_memory_mib = totals.fullest_gpu->memory_mib;
    gpu_peak_mib = totals.fullest_gpu->peak_memory_mib;
  }
};

Table use_table(const Review& review, const Peaks& peaks) {
  const Totals& totals = review.totals;
  const bool are_several = totals.started > 1;
  UseTable table;
  table.add(are_several ? "Time, longest" : "Time", peaks.limit_s, peaks.run_s, readable_timing,
            "measured");
  if (totals.gpus > 0.0) {
    table.add("GPUs busy", totals.gpus, totals.gpus * totals.util_pct / 100.0, readable_number,
              gpu_basis_of(totals, totals.sums_basis));
    table.add("GPU memory, peak", peaks.gpu_memory_mib, peaks.gpu_peak_mib, readable_memory,
              totals.sums_basis == Basis::kApportioned ? "apportioned" : "measured");
  }
  const bool is_whole = totals.fullest != nullptr && totals.fullest->host.is_memory_whole;
  table.add(review.runs.back().nodes() > 1 ? "Memory of a node, peak" : "Memory, peak",
            peaks.memory_mib, peaks.peak_mib, readable_memory,
            is_whole ? "measured, accounting" : "measured, only some steps");
  table.add("CPUs busy", totals.cpus, totals.cpus * totals.cpu_share, cpus_in_words,
            "measured, accounting");
  return std::move(table).take();
}

void add_phase_facts(Section& section, const Review& review) {
  const Totals& totals = review.totals;
  const TimeSplit& split = totals.split;
  const auto add = [&](const char* key, double seconds, bool is_known, std::string reason) {
    section.facts.push_back(data_fact(fmt::format("gpu.hours.{}", key), Unit::kGpuHours,
                                      is_known ? seconds / kHour : Maybe<>{}, std::move(reason)));
  };
  const bool is_seen = split.observed_s() > 0;
  add("active", split.active_s(), is_seen, why_unobserved(review));
  add("idle", split.idle_s(), is_seen, why_unobserved(review));
  add("unobserved", split.seconds(Part::kUnobserved), static_cast<bool>(totals.gpu_s),
      "Its GPUs or its length are not on record.");
  for (const auto& [key, part] : {std::pair("stalled", Part::kStalled),
                                  {"idle_start", Part::kStartUp},
                                  {"idle_pauses", Part::kMidRun},
                                  {"idle_tail", Part::kTail}}) {
    add(key, split.seconds(part), is_seen && totals.basis != Basis::kModelled,
        "Phases take samples over time; a mean has none.");
  }
  add("never_worked", split.seconds(Part::kNeverUsed) + split.seconds(Part::kUnusedGpus), is_seen,
      why_unobserved(review));
}

}  // namespace

std::string_view word_for(Basis basis) {
  constexpr std::array kBases{"measured", "apportioned", "modelled"};
  return kBases.at(static_cast<std::size_t>(basis));
}

std::string why_unobserved(const Review& review) {
  if (review.totals.started == 0) return "It has not run.";
  if (!(review.totals.gpus > 0.0)) return "No GPUs are on record for it.";
  if (std::ranges::any_of(review.runs, &Run::is_among_others)) {
    return "Its nodes have samples, but nothing tells its GPUs from other jobs'. A recording or "
           "dcgm-exporter's job mapping would.";
  }
  return "No recording, store, Prometheus or Jobstats summary has it.";
}

Section use_section(const Review& review) {
  const Totals& totals = review.totals;
  const Peaks peaks(review);
  const std::string unseen = why_unobserved(review);
  const std::string absent = "It is not on record.";
  Section section{
      .key = "use",
      .title = "What it used",
      .facts = {with_reason(
                    {.key = "gpu.hours.allocated",
                     .label = "GPU-hours",
                     .unit = Unit::kGpuHours,
                     .value = totals.gpu_s / kHour,
                     .prominence = totals.gpu_s > 0.0 ? Prominence::kSummary : Prominence::kData},
                    absent),
                data_fact("gpu.count", Unit::kGpus, totals.gpus, absent),
                data_fact("gpu.basis", Unit::kText,
                          totals.basis ? word_for(*totals.basis) : Value(), unseen),
                data_fact("gpu.source", Unit::kText,
                          Value::unless_empty(fmt::to_string(fmt::join(totals.sources, ", "))),
                          unseen),
                data_fact("gpu.util_share", Unit::kFraction, totals.util_pct / 100.0, unseen),
                data_fact("gpu.peak_memory_mib", Unit::kMebibytes, peaks.gpu_peak_mib, unseen),
                data_fact("gpu.memory_total_mib", Unit::kMebibytes, peaks.gpu_memory_mib, unseen),
                data_fact("time.limit_s", Unit::kSeconds, peaks.limit_s, absent),
                data_fact("time.longest_run_s", Unit::kSeconds, peaks.run_s, absent),
                data_fact("host.memory_mib", Unit::kMebibytes, peaks.memory_mib, absent),
                data_fact("host.peak_memory_mib", Unit::kMebibytes, peaks.peak_mib, kNoSteps),
                data_fact("host.cpus", Unit::kNumber, totals.cpus, absent),
                data_fact("host.cpu_s", Unit::kSeconds, totals.cpu_s, kNoSteps),
                data_fact("host.cpu_share", Unit::kFraction, totals.cpu_share, kNoSteps)},
      .tables = {use_table(review, peaks)}};
  add_phase_facts(section, review);
  if (totals.gpu_s > 0.0 && !totals.basis) section.unanswered.push_back(unseen);
  return section;
}

Section price_section(const Review& review, const Site& site) {
  const Totals& totals = review.totals;
  const Maybe<> kwh = totals.gpu_energy_j / kJoulesPerKwh * site.pue.value_or(1);
  const std::string no_power = totals.basis ? "No power was recorded." : why_unobserved(review);
  const std::string no_price = "It takes GPU-hours, and --price or price_per_gpu_hour.";
  const std::string at_least = is_energy_partial(totals) ? ", at least" : "";
  const std::string basis = totals.energy_basis == Basis::kMeasured
                                ? ""
                                : fmt::format(", {}", word_for(totals.energy_basis));
  const std::string scope =
      site.pue ? fmt::format("Of the GPUs' energy, times a PUE of {:g}.", *site.pue)
               : "Of the GPUs' energy alone.";
  const auto headline = [](const char* key, std::string label, Unit unit, Maybe<> value,
                           std::string note, std::string reason) {
    return headline_fact({.key = key,
                          .label = std::move(label),
                          .unit = unit,
                          .value = value,
                          .note = std::move(note)},
                         std::move(reason));
  };
  return {
      .key = "cost",
      .title = "Energy and cost",
      .facts = {
          headline("energy.gpu_j", "GPU energy" + basis + at_least, Unit::kJoules,
                   totals.gpu_energy_j,
                   fmt::format("For {} of its GPU-hours: {}.", readable_share(totals.metered_share),
                               gpu_basis_of(totals, totals.energy_basis)),
                   no_power),
          data_fact("energy.basis", Unit::kText,
                    totals.gpu_energy_j ? word_for(totals.energy_basis) : Value(), no_power),
          data_fact("energy.metered_share", Unit::kFraction, totals.metered_share, no_power),
          headline("energy.node_j", "Whole nodes", Unit::kJoules, totals.node_energy_j,
                   "Slurm's ConsumedEnergy, with whatever else ran on its nodes.",
                   "Slurm gathered no energy, or its tasks may have shared nodes."),
          headline("cost.gpu_time", "Cost of GPU time", Unit::kMoney, totals.gpu_time_cost,
                   "At the site's price for a GPU-hour.", no_price),
          headline("cost.idle_gpu_time",
                   totals.basis == Basis::kModelled ? "Of that idle, modelled" : "Of that idle",
                   Unit::kMoney, totals.idle_cost, "The part that was seen to be idle.",
                   totals.gpu_time_cost ? why_unobserved(review) : no_price),
          headline("cost.electricity", "Electricity" + at_least, Unit::kMoney,
                   kwh * site.price_per_kwh, scope,
                   kwh ? "It takes --price-per-kwh or price_per_kwh." : no_power),
          headline("carbon.co2e_g", "CO2e" + at_least, Unit::kGrams, kwh * site.carbon_g_per_kwh,
                   scope, kwh ? "It takes --carbon or carbon_g_per_kwh." : no_power)}};
}

}  // namespace gputally::review
