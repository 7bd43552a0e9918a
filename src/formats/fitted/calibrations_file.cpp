#include "formats/fitted/calibrations_file.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/json_string.hpp"
#include "formats/fitted/stored_json.hpp"

namespace gputally::predict {
namespace {

constexpr StoredFormat kCalibrationsFormat{
    .name = "gputally-calibrations",
    .version = 1,
    .remedy = "Mend it, name another file with --calibrations, or give `--calibrations none`."};

constexpr double kLargestFigure = 1e30;

std::string figures_json(const ByQuantity<Maybe<>>& figures) {
  std::vector<std::string> members;
  for (const Quantity quantity : kQuantities) {
    if (figures[quantity])
      members.push_back(
          fmt::format("\"{}\": {}", key_of(quantity), json_number(figures[quantity])));
  }
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

ByQuantity<Maybe<>> figures_in(const StoredValue& stored) {
  ByQuantity<Maybe<>> figures;
  for (const Quantity quantity : kQuantities) {
    const StoredValue figure = stored[key_of(quantity)];
    figures[quantity] = is_activity(quantity)
                            ? figure.number_or_null(0, 1)
                            : figure.number_or_null(1 / kLargestFigure, kLargestFigure);
  }
  return figures;
}

std::string calibration_run_json(const CalibrationRun& run) {
  return fmt::format(R"({{"name": {}, "network": {}, "gpu": {}, "conditions": {}, "batch_size": {},
 "simulated": {}, "measured": {}, "wall_clock": {},
 "model": {}, "predicted": {}, "context_mib": {}}})",
                     json_string(run.name), json_string(run.network), json_string(run.gpu),
                     json_string(run.conditions), run.batch_size, run.is_simulated,
                     figures_json(run.measured), figures_json(run.wall_clock),
                     json_string(run.model), figures_json(run.predicted),
                     json_number(run.context_mib));
}

CalibrationRun calibration_run_in(const StoredValue& stored) {
  return {.name = stored["name"].text(),
          .network = stored["network"].text(),
          .gpu = stored["gpu"].text(),
          .conditions = stored["conditions"].text(),
          .batch_size = stored["batch_size"].whole(1, std::int64_t{1} << 53),
          .is_simulated = stored["simulated"].is_true(),
          .measured = figures_in(stored["measured"]),
          .wall_clock = figures_in(stored["wall_clock"]),
          .model = stored["model"].text(),
          .predicted = figures_in(stored["predicted"]),
          .context_mib = stored["context_mib"].number(0, kLargestFigure)};
}

std::string correction_json(const SiteCorrection& correction) {
  return fmt::format(R"({{"gpu": {}, "model": {}, "quantity": "{}", "shift": {}, "networks": {},
 "error_before": {}, "error_after": {}}})",
                     json_string(correction.gpu), json_string(correction.model),
                     key_of(correction.quantity), json_number(correction.shift),
                     correction.networks, json_number(correction.error_before),
                     json_number(correction.error_after));
}

SiteCorrection correction_in(const StoredValue& stored) {
  const Quantity quantity = stored["quantity"].quantity();
  return {.gpu = stored["gpu"].text(),
          .model = stored["model"].text(),
          .quantity = quantity,
          .shift = quantity == Quantity::kMemory ? stored["shift"].number(0, kLargestFigure)
                                                 : stored["shift"].number(-200, 200),
          .networks = stored["networks"].whole(1, 1'000'000'000),
          .error_before = stored["error_before"].number_or_null(0, kLargestFigure),
          .error_after = stored["error_after"].number_or_null(0, kLargestFigure)};
}

}  // namespace

std::string calibrations_json(const Calibrations& calibrations) {
  std::vector<std::string> runs;
  std::ranges::transform(calibrations.runs, std::back_inserter(runs), calibration_run_json);
  std::vector<std::string> corrections;
  std::ranges::transform(calibrations.corrections, std::back_inserter(corrections),
                         correction_json);
  return fmt::format("{}\"runs\": [\n{}\n],\n\"corrections\": [\n{}\n]\n}}\n",
                     opening_of(kCalibrationsFormat), fmt::join(runs, ",\n"),
                     fmt::join(corrections, ",\n"));
}

Calibrations parse_calibrations(std::string_view json, const std::string& name) {
  Calibrations calibrations;
  parse_stored(json, name, kCalibrationsFormat, [&](const StoredValue& stored) {
    for (const StoredValue& run : stored["runs"].list())
      calibrations.runs.push_back(calibration_run_in(run));
    for (const StoredValue& correction : stored["corrections"].list())
      calibrations.corrections.push_back(correction_in(correction));
  });
  return calibrations;
}

}  // namespace gputally::predict
