#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "report/predict/predict_parts.hpp"
#include "report/predict/wording.hpp"
#include "report/values.hpp"

namespace gputally::predict {
namespace {

std::vector<Value> swept_row(std::size_t number, std::string series, const Trial& trial) {
  const bool may_run = trial.verdict() != Verdict::kDoesNotFit;
  const auto if_it_runs = [&](double figure) { return may_run ? Value(figure) : Value(); };
  const Prediction& prediction = trial.prediction;
  return {number,
          trial.setup.gpu.name,
          std::move(series),
          trial.setup.batch_size,
          word_for(trial.verdict()),
          trial.memory().value,
          trial.memory().value / trial.setup.gpu.memory_mib,
          if_it_runs(trial.step().value),
          if_it_runs(trial.samples_per_s()),
          if_it_runs(prediction[Quantity::kSmact].value),
          if_it_runs(prediction[Quantity::kEnergy].value / prediction.estimate.samples_per_step),
          readable_calibration(trial.step())};
}

Chart over_batch_sizes(const char* title, const char* note, const char* column) {
  return {.kind = Chart::Kind::kLines,
          .title = title,
          .note = note,
          .table = "sweep",
          .x = "batch_size",
          .y = {column},
          .group = "series",
          .log_x = true};
}

}  // namespace

std::optional<Section> sweep_section(const PredictResults& results) {
  Table table{.key = "sweep",
              .title = "By GPU and batch size",
              .columns = {{"network", "", Unit::kCount},
                          {"gpu", ""},
                          {"series", "On"},
                          {"batch_size", "Batch size", Unit::kCount},
                          {"verdict", "Fits"},
                          {"memory_mib", "Memory", Unit::kMebibytes},
                          {"memory_fraction", "Share used", Unit::kFraction},
                          {"step_s", "Step", Unit::kTiming},
                          {"samples_per_s", "Samples a second", Unit::kNumber},
                          {"smact", "SMACT", Unit::kFraction},
                          {"energy_per_sample_j", "Energy a sample", Unit::kJoules},
                          {"step_calibration", "Step time is"}},
              .prominence = results.shows_sweep ? Prominence::kSummary : Prominence::kDetail,
              .summary_columns = {"series", "batch_size", "verdict", "memory_mib", "step_s",
                                  "samples_per_s", "smact", "step_calibration"},
              .is_shown_whole = true};
  for (std::size_t i = 0; i < results.entries.size(); ++i) {
    const PredictEntry& entry = results.entries[i];
    if (!entry.alternatives) continue;
    const std::string network = results.entries.size() > 1 ? fmt::format("#{} on ", i + 1) : "";
    for (const Trial& trial : entry.alternatives->sweep)
      table.rows.push_back(swept_row(i + 1, network + trial.setup.gpu.name, trial));
  }
  if (table.rows.empty()) return std::nullopt;
  Section section{.key = "sweep", .title = "Batch sizes and GPUs"};
  section.charts = {
      over_batch_sizes("Memory", "The peak, as a share of each GPU's.", "memory_fraction")};
  const std::size_t step = column_index(table, "step_s");
  const auto runs = [&](const std::vector<Value>& row) { return row[step].is_known(); };
  if (std::ranges::any_of(table.rows, runs)) {
    section.charts.insert(
        section.charts.end(),
        {over_batch_sizes("Speed", "A line ends where the job no longer fits.", "samples_per_s"),
         over_batch_sizes("SM activity", "The mean while the job is busy.", "smact"),
         over_batch_sizes("Energy", "Of the GPUs alone, and uncalibrated.",
                          "energy_per_sample_j")});
  }
  section.tables = {std::move(table)};
  return section;
}

}  // namespace gputally::predict
