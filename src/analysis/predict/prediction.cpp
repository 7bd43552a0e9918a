#include "analysis/predict/prediction.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "analysis/predict/circumstances.hpp"
#include "analysis/predict/drafts.hpp"
#include "analysis/predict/residuals.hpp"
#include "analysis/predict/site_refit.hpp"
#include "base/text.hpp"

namespace gputally::predict {
namespace {

/// The share of a network that is not understood, by traffic or by parameters.
double unknown_share(const Network& network) {
  const double sequence = network.sequence.value_or(0);
  double traffic = 0;
  double unknown_traffic = 0;
  double unknown_parameters = 0;
  for (const Operator& each : network.operators) {
    traffic += each.traffic.each(sequence);
    if (each.kind != OperatorKind::kUnknown) continue;
    unknown_traffic += each.traffic.each(sequence);
    unknown_parameters += each.parameters;
  }
  return greatest(Maybe<>(unknown_traffic) / traffic,
                  Maybe<>(unknown_parameters) / network.parameters())
      .value_or(1);
}

void widen_for_doubts(Drafts& drafts, const Network& network) {
  const bool has_unknown =
      std::ranges::count(network.operators, OperatorKind::kUnknown, &Operator::kind) > 0;
  const bool has_warning =
      std::ranges::count(network.notices, Notice::Level::kWarning, &Notice::level) > 0;
  if (!has_unknown && !has_warning) return;
  const double share = has_unknown ? unknown_share(network) : 0;
  for (const Quantity quantity : kQuantities) {
    Draft& draft = drafts[quantity];
    // A network of nothing but unknown operators may be off by a further half, or factor of e.
    draft.half_width = (1.25 * draft.half_width) + (is_activity(quantity) ? share / 2 : share);
    draft.coverage = {};
    draft.rests_on += has_unknown ? "; widened for operators that are not understood"
                                  : "; widened for what the description leaves open";
  }
}

void apply_site_corrections(Drafts& drafts, const FittedModel& model, const Setup& setup,
                            const Estimate& estimate) {
  for (const SiteCorrection& correction : model.calibrations.corrections) {
    if (correction.gpu != setup.gpu.name || correction.model != model.id) continue;
    Draft& draft = drafts[correction.quantity];
    draft.value = with_site_shift(correction.quantity, draft.value, estimate.memory.context_mib,
                                  correction.shift);
    draft.coverage = {};
    draft.source += " + site";
    draft.rests_on +=
        fmt::format("; shifted by this site's runs of {}", counted(correction.networks, "network"));
  }
}

Drafts site_drafts(Scope scope, const FittedModel& model, const Network& network,
                   const Setup& setup, const Estimate& estimate) {
  Drafts drafts = draft_figures(scope, model, network, setup, estimate);
  widen_for_doubts(drafts, network);
  apply_site_corrections(drafts, model, setup, estimate);
  return drafts;
}

/// By batch size.
using RunResiduals = std::map<double, double>;

/// Between two runs it goes by the logarithm of the batch size, and beyond them it stays.
double residual_at(const RunResiduals& residuals, double batch) {
  const auto above = residuals.lower_bound(batch);
  if (above == residuals.begin()) return above->second;
  const auto below = std::prev(above);
  if (above == residuals.end()) return below->second;
  return std::lerp(below->second, above->second,
                   std::log(batch / below->first) / std::log(above->first / below->first));
}

/// A run halves the interval at its own batch size, and no longer narrows it at 16 times that.
double narrowing_at(const RunResiduals& residuals, double batch) {
  double doublings = 4;
  for (const auto& [measured_batch, residual] : residuals)
    doublings = std::min(doublings, std::abs(std::log2(batch / measured_batch)));
  return std::lerp(0.5, 1.0, doublings / 4);
}

/// By what factor a run says that memory grows faster than predicted. Its error is divided between
/// the context and the rest by their variances: a small run is nearly all context, and a leaner
/// context does not make a large batch's tensors smaller.
double memory_growth(double error_mib, const MemoryEstimate& memory) {
  constexpr double kContextVariance = 700.0 * 700.0;
  constexpr double kRestVariance = 0.2 * 0.2;
  const double rest_mib = memory.total_mib() - memory.context_mib;
  const double variance = kContextVariance + (kRestVariance * rest_mib * rest_mib);
  return std::max(0.0, 1 + (error_mib * kRestVariance * rest_mib / variance));
}

struct OwnRun {
  CalibrationRun run;
  Setup setup;
};

/// Those of this network and set-up. Simulated ones count only where there is no other.
std::vector<OwnRun> own_runs(const FittedModel& model, const Network& network, const Setup& setup) {
  if (model.calibrations.runs.empty()) return {};
  const std::string fingerprint = fingerprint_of(network);
  std::vector<OwnRun> runs;
  for (const CalibrationRun& run : model.calibrations.runs) {
    if (run.network != fingerprint) continue;
    if (const auto then = as_in_run(run, network, setup))
      runs.push_back({.run = run, .setup = *then});
  }
  const auto is_simulated = [](const OwnRun& own) { return own.run.is_simulated; };
  if (!std::ranges::all_of(runs, is_simulated)) std::erase_if(runs, is_simulated);
  return runs;
}

/// What a run says of the error in `drafts`, which may be for another batch size.
ByQuantity<Maybe<>> residuals_by(const CalibrationRun& run, const Drafts& drafts, Scope scope,
                                 const FittedModel& model, const Network& network,
                                 const Setup& setup) {
  const Estimate then = estimate_for(scope, model, network, setup);
  const Drafts said = site_drafts(scope, model, network, setup, then);
  ByQuantity<Maybe<>> residuals;
  for (const Quantity quantity : kQuantities) {
    if (!run.measured[quantity]) continue;
    double measured = *run.measured[quantity];
    double predicted = said[quantity].value;
    if (quantity == Quantity::kMemory) {
      const double more_mib = drafts[quantity].value - predicted;
      measured += memory_growth(measured - predicted, then.memory) * more_mib;
      predicted += more_mib;
    }
    const double residual = residual_of(quantity, measured, predicted);
    if (std::isfinite(residual)) residuals[quantity] = residual;
  }
  return residuals;
}

void correct_by_own_runs(Drafts& drafts, Scope scope, const FittedModel& model,
                         const Network& network, const Setup& setup) {
  ByQuantity<RunResiduals> residuals;
  bool is_simulated = false;
  for (const auto& [run, then] : own_runs(model, network, setup)) {
    is_simulated = run.is_simulated;
    const ByQuantity<Maybe<>> told = residuals_by(run, drafts, scope, model, network, then);
    for (const Quantity quantity : kQuantities) {
      if (told[quantity])
        residuals[quantity][static_cast<double>(run.batch_size)] = *told[quantity];
    }
  }
  const auto batch = static_cast<double>(setup.batch_size);
  for (const Quantity quantity : kQuantities) {
    if (residuals[quantity].empty()) continue;
    Draft& draft = drafts[quantity];
    const double residual = residual_at(residuals[quantity], batch);
    draft = {.value = with_residual(quantity, draft.value, residual),
             // A large error at one batch size is no sure guide to the next.
             .half_width = std::max(draft.half_width, std::abs(residual)) *
                           narrowing_at(residuals[quantity], batch),
             .is_calibrated = !is_simulated,
             .source = is_simulated ? "formula + simulated runs" : "formula + your runs",
             .rests_on = fmt::format(
                 "the model, corrected by {} of this network and set-up",
                 counted(std::ssize(residuals[quantity]), is_simulated ? "simulated run" : "run"))};
  }
}

Drafts final_drafts(Scope scope, const FittedModel& model, const Network& network,
                    const Setup& setup, const Estimate& estimate) {
  Drafts drafts = site_drafts(scope, model, network, setup, estimate);
  correct_by_own_runs(drafts, scope, model, network, setup);
  return drafts;
}

}  // namespace

double highest_memory_mib(const FittedModel& model, const Network& network, const Setup& setup) {
  const Estimate formula = estimate_for(Scope::kMemory, model, network, setup);
  const Draft draft =
      final_drafts(Scope::kMemory, model, network, setup, formula)[Quantity::kMemory];
  return with_residual(Quantity::kMemory, draft.value, draft.half_width);
}

Prediction predict(const FittedModel& model, const Network& network, const Setup& setup,
                   const ClassEdges& edges) {
  Prediction prediction{.estimate = estimate(network, setup, model.constants)};
  Drafts drafts = final_drafts(Scope::kAll, model, network, setup, prediction.estimate);
  for (const Quantity quantity : kQuantities) {
    Draft& draft = drafts[quantity];
    Figure& figure = prediction.figures[quantity];
    figure = {.value = draft.value,
              .low = with_residual(quantity, draft.value, -draft.half_width),
              .high = with_residual(quantity, draft.value, draft.half_width),
              .is_calibrated = draft.is_calibrated,
              .coverage = draft.coverage,
              .source = std::move(draft.source),
              .rests_on = std::move(draft.rests_on)};
    if (is_activity(quantity)) figure.level = edges.of(quantity).level_of(figure.value);
  }
  return prediction;
}

}  // namespace gputally::predict
