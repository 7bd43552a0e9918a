#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/units.hpp"
#include "report/cluster/telemetry/ledger_lines.hpp"
#include "report/cluster/telemetry/readings.hpp"
#include "report/cluster/telemetry/words.hpp"
#include "report/cluster/withholding.hpp"

namespace gputally::readings {
namespace {

constexpr std::size_t kLeastStepsInChart = 3;

const Fact& hour_fact(const Section& section, const Line& line) {
  return *std::ranges::find(section.facts, "ledger.gpu_hours." + line.key, &Fact::key);
}

/// The first row of the ledger. Its energy is whatever was measured.
Line capacity_line(const Ledger& ledger, const std::vector<Term>& terms) {
  Line line{.key = "capacity", .label = "Capacity", .gpu_s = ledger.capacity_gpu_s, .cost = 0.0};
  bool is_whole = static_cast<bool>(line.gpu_s);
  for (const Term& term : terms) {
    if (!term.whole.gpu_s) {
      is_whole &= ledger.gap == Ledger::Gap::kNoHolders;
      continue;
    }
    const Maybe<> energy_j = term.whole.energy_j;
    line.cost = line.cost + term.whole.cost;
    line.energy_j = (line.energy_j + energy_j).or_else(line.energy_j).or_else(energy_j);
  }
  return is_whole ? line : Line{.key = line.key, .label = line.label, .gpu_s = line.gpu_s};
}

/// The figures that stand beside every line's name.
class Figures {
 public:
  Figures(const Site& site, const Ledger& ledger, const std::vector<Term>& terms)
      : site_(site), ledger_(ledger) {
    for (const Term& term : terms) {
      has_cost_ |= static_cast<bool>(term.whole.cost);
      has_energy_ |= static_cast<bool>(term.whole.energy_j);
    }
  }

  /// Each has a key for `ledger.KEY.TERM` and for its column.
  [[nodiscard]] std::vector<Fact> of(const Line& line) const {
    const Maybe<> kwh = line.energy_j / kJoulesPerKwh;
    const auto figure = [](const char* key, const char* label, Unit unit, Maybe<> value,
                           bool is_shown, const char* why_unknown) {
      return Fact{.key = key,
                  .label = label,
                  .unit = unit,
                  .value = value,
                  .note = value ? "" : why_unknown,
                  .prominence = is_shown ? Prominence::kPage : Prominence::kData};
    };
    return {figure("cost", "Cost", Unit::kMoney, line.cost, has_cost_,
                   "It takes a price for all of these hours."),
            figure("gpu_kwh", "GPU kWh", Unit::kNumber, kwh, has_energy_,
                   "No power was measured in these hours."),
            figure("gpu_electricity_cost", "Cost of GPU kWh", Unit::kMoney,
                   kwh * site_.price_per_kwh, has_energy_ && site_.price_per_kwh,
                   "It takes measured power, and price_per_kwh in the settings."),
            figure("gpu_carbon_kg", "kg CO2e of GPU kWh", Unit::kNumber,
                   kwh * site_.carbon_g_per_kwh / 1000.0, has_energy_ && site_.carbon_g_per_kwh,
                   "It takes measured power, and carbon_g_per_kwh in the settings.")};
  }

  void add_columns(Table& table) const {
    table.columns.emplace_back("gpu_hours", "GPU-hours", Unit::kGpuHours);
    table.columns.push_back(is_of_capacity()
                                ? Column{"capacity_share", "Share of capacity", Unit::kFraction}
                                : Column{"allocated_share", "Share of allocated", Unit::kFraction});
    for (const Fact& figure : of({})) {
      if (figure.prominence == Prominence::kPage) {
        table.columns.emplace_back(figure.key, figure.label, figure.unit);
      }
    }
    table.columns.emplace_back("meaning", "Meaning");
  }

  void add_cells(std::vector<Value>& row, const Line& line) const {
    row.emplace_back(line.gpu_s / kHour);
    row.emplace_back(line.gpu_s /
                     (is_of_capacity() ? ledger_.capacity_gpu_s : ledger_.allocated_gpu_s()));
    for (const Fact& figure : of(line)) {
      if (figure.prominence == Prominence::kPage) row.push_back(figure.value);
    }
    row.emplace_back(line.meaning);
  }

  [[nodiscard]] bool is_of_capacity() const { return static_cast<bool>(ledger_.capacity_gpu_s); }

 private:
  const Site& site_;
  const Ledger& ledger_;
  bool has_cost_ = false;
  bool has_energy_ = false;
};

Table parts_table(const Section& section, const std::vector<Line>& wholes, const Figures& figures) {
  Table table{.key = "ledger.parts",
              .title = "The ledger",
              .note =
                  "Energy is that of the GPUs alone, where their power was measured: it leaves "
                  "out the rest of the node, and the facility.",
              .columns = {{"part", "Part"}},
              .prominence = Prominence::kSummary};
  figures.add_columns(table);
  for (const Column& column : table.columns) {
    const bool is_aside = column.key == "meaning" || column.key == "gpu_electricity_cost";
    if (!is_aside) table.summary_columns.push_back(column.key);
  }
  for (Line line : wholes) {
    if (!line.gpu_s) continue;
    line.meaning = hour_fact(section, line).note;
    figures.add_cells(table.rows.emplace_back(1, Value(line.label)), line);
  }
  return table;
}

/// Leaves out the lines that are empty or unknown, which the facts have.
Table lines_table(const std::vector<Term>& terms, const Figures& figures) {
  Table table{.key = "ledger.lines",
              .title = "The ledger in detail",
              .columns = {{"line", "Line"}, {"part", "Part"}},
              .prominence = Prominence::kDetail};
  figures.add_columns(table);
  for (const Term& term : terms) {
    for (const Line& line : term.lines) {
      if (!(line.gpu_s > 0.0)) continue;
      table.rows.push_back({line.label, term.whole.label});
      figures.add_cells(table.rows.back(), line);
    }
  }
  return table;
}

void add_facts(Section& section, const std::vector<Line>& wholes, const std::vector<Term>& terms,
               const Figures& figures) {
  for (const Line& whole : wholes) {
    for (Fact fact : figures.of(whole)) {
      fact.key = fmt::format("ledger.{}.{}", fact.key, whole.key);
      fact.label = fmt::format("{}: {}", whole.label, fact.label);
      fact.prominence = Prominence::kData;
      section.facts.push_back(std::move(fact));
    }
  }
  for (const Term& term : terms) {
    if (term.lines.size() == 1) continue;
    for (const Line& line : term.lines) {
      section.facts.push_back(
          {.key = fmt::format("ledger.{}_gpu_hours.{}", term.whole.key, line.key),
           .label = line.label,
           .unit = Unit::kGpuHours,
           .value = line.gpu_s / kHour,
           .note = line.meaning,
           .prominence = Prominence::kData});
      if (!line.gpu_s && term.whole.gpu_s > 0.0) {
        section.unanswered.push_back(fmt::format("{}: {}", line.label, line.meaning));
      }
    }
  }
}

Fact idle_share_fact(const Ledger& ledger) {
  const Maybe<> share = ledger.idle_gpu_s / ledger.observed_gpu_s();
  const bool is_of_all = ledger.gap == Ledger::Gap::kNoHolders;
  return {.key = "ledger.idle_share",
          .label = is_of_all ? "Observed time idle" : "Idle while allocated",
          .unit = Unit::kFraction,
          .value = share,
          .note = share ? "Of the time that has a reading." : "No allocated time has a reading.",
          .prominence = share ? Prominence::kSummary : Prominence::kData};
}

Table steps_table(const std::vector<UseStep>& steps) {
  Table table{.key = "ledger.over_time",
              .title = "Use over time",
              .note = "Each row holds the means up to the next.",
              .columns = {{"time", "From", Unit::kTime},
                          {"allocated_gpus", "Allocated", Unit::kGpus},
                          {"active_gpus", "Active", Unit::kGpus},
                          {"observed_gpus", "With readings", Unit::kGpus},
                          {"gpu_power_kw", "GPU power, kW", Unit::kNumber}},
              .prominence = Prominence::kData};
  for (const UseStep& step : steps) {
    table.rows.push_back({step.period.begin_s, step.allocated_gpus, step.active_gpus,
                          step.observed_gpus, step.gpu_power_w / 1000.0});
  }
  if (!steps.empty()) table.rows.push_back({steps.back().period.end_s, {}, {}, {}, {}});
  return table;
}

void add_time_charts(Section& section, const Table& table, const std::vector<UseStep>& steps) {
  if (steps.size() < kLeastStepsInChart) return;
  const std::string means =
      fmt::format("Means over {}.", readable_duration(steps[1].period.length_s()));
  const bool has_allocated = has_values(table, "allocated_gpus");
  Chart use{.kind = Chart::Kind::kLines,
            .title = has_allocated ? "GPUs allocated and active" : "GPUs active",
            .note = means + " A GPU without readings cannot count as active.",
            .table = table.key,
            .x = "time",
            .y = {"active_gpus"},
            .overlays = {"observed_gpus"},
            .y_label = "GPUs",
            .wide = true};
  if (has_allocated) use.y.insert(use.y.begin(), "allocated_gpus");
  if (has_values(table, "active_gpus")) section.charts.push_back(std::move(use));
  if (!has_values(table, "gpu_power_kw")) return;
  section.charts.push_back(
      {.kind = Chart::Kind::kAreas,
       .title = "GPU power",
       .note = means + " Of all the GPUs sampled, without the rest of their nodes.",
       .table = table.key,
       .x = "time",
       .y = {"gpu_power_kw"},
       .wide = true});
}

Chart ledger_chart(const Table& lines, const Ledger& ledger) {
  const bool is_whole = ledger.is_whole();
  const Maybe<> gpu_s = is_whole ? ledger.capacity_gpu_s : ledger.allocated_gpu_s();
  return {
      .kind = Chart::Kind::kRanking,
      .title = "Where the GPU-hours went",
      .note = fmt::format("The bars add up to the {} GPU-hours {}.", readable_number(gpu_s / kHour),
                          is_whole ? "of capacity" : "that were allocated"),
      .table = lines.key,
      .x = "line",
      .y = {"gpu_hours"},
      .group = "part",
      .wide = true};
}

}  // namespace

void add_detail(Section& section, const ClusterContext& context, const Ledger& ledger,
                const Detail& detail) {
  const std::vector<Term> terms = terms_of(context, ledger, detail);
  std::vector<Line> wholes{capacity_line(ledger, terms)};
  for (const Term& term : terms) wholes.push_back(term.whole);
  const Figures figures(context.site, ledger, terms);
  Table parts = parts_table(section, wholes, figures);
  Table lines = lines_table(terms, figures);
  Table steps = steps_table(detail.steps);

  section.title = "The ledger";
  section.facts.insert(section.facts.begin(), idle_share_fact(ledger));
  add_facts(section, wholes, terms, figures);
  if (!lines.rows.empty()) section.charts.push_back(ledger_chart(lines, ledger));
  add_time_charts(section, steps, detail.steps);
  *std::ranges::find(section.tables, parts.key, &Table::key) = std::move(parts);
  section.tables.push_back(std::move(lines));
  section.tables.push_back(std::move(steps));
}

}  // namespace gputally::readings
