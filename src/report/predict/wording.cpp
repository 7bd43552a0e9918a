#include "report/predict/wording.hpp"

#include <cmath>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/values.hpp"

namespace gputally::predict {

// NOLINTBEGIN(modernize-use-designated-initializers): tables
std::array<Term, 9> memory_terms(const Trial& trial) {
  const MemoryEstimate& parts = trial.prediction.estimate.memory;
  const double correction_mib = trial.memory().value - parts.total_mib();
  return {{{"weights_mib", "Weights", parts.weights_mib},
           {"gradients_mib", "Gradients", parts.gradients_mib},
           {"optimizer_mib", "Optimiser", parts.optimizer_mib},
           {"activations_mib", "Activations", parts.activations_mib},
           {"kv_cache_mib", "KV cache", parts.kv_cache_mib},
           {"workspace_mib", "Workspace", parts.workspace_mib},
           {"context_mib", "Context", parts.context_mib},
           {"cache_mib", "Cache", parts.cache_mib},
           {"correction_mib", "Correction", std::abs(correction_mib) < 1e-6 ? 0 : correction_mib}}};
}

std::array<Term, 5> time_terms(const Trial& trial) {
  const TimeEstimate& parts = trial.prediction.estimate.time;
  const double scale = trial.step().value / parts.step_s();
  return {{{"compute_s", "Arithmetic", scale * parts.compute_s},
           {"memory_s", "Memory traffic", scale * parts.memory_s},
           {"host_s", "Launching kernels", scale * parts.host_s},
           {"loader_s", "Loading data", scale * parts.loader_s},
           {"communication_s", "Communication", scale * parts.communication_s}}};
}
// NOLINTEND(modernize-use-designated-initializers)

double mfu_of(const Trial& trial) {
  const Estimate& formula = trial.prediction.estimate;
  return formula.mfu * formula.time.step_s() / trial.step().value;
}

std::string_view word_for(Verdict verdict) {
  constexpr auto kWords = std::to_array<std::string_view>({"yes", "maybe", "no"});
  return kWords.at(static_cast<std::size_t>(verdict));
}

std::string_view word_for(Bottleneck bottleneck) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"compute", "memory", "host", "loader", "communication"});
  return kWords.at(static_cast<std::size_t>(bottleneck));
}

std::string readable_figure(Quantity quantity, double value) {
  if (is_activity(quantity)) return readable_share(value);
  if (quantity == Quantity::kMemory) return readable_memory(value);
  return quantity == Quantity::kStepTime ? readable_timing(value) : readable_energy(value);
}

std::string readable_interval(Quantity quantity, const Figure& figure) {
  return fmt::format("{} to {}", readable_figure(quantity, figure.low),
                     readable_figure(quantity, figure.high));
}

std::string readable_calibration(const Figure& figure) {
  if (!figure.is_calibrated) return "uncalibrated";
  return figure.coverage ? readable_share(figure.coverage) + " coverage" : "calibrated";
}

std::string readable_gpus(const Setup& setup) {
  if (setup.gpus == 1) return "one " + setup.gpu.name;
  const std::string gpus = fmt::format("{} × {}", with_thousands(setup.gpus), setup.gpu.name);
  return setup.nodes == 1 ? gpus : fmt::format("{} in {}", gpus, counted(setup.nodes, "node"));
}

}  // namespace gputally::predict
