#include "analysis/predict/circumstances.hpp"

#include <cmath>

#include <fmt/format.h>

#include "base/plain_number.hpp"
#include "base/text.hpp"
#include "model/predict/fingerprint.hpp"
#include "model/predict/setup_words.hpp"

namespace gputally::predict {

std::string fingerprint_of(const Network& network) {
  Fingerprint print;
  for (const Operator& each : network.operators) {
    print.add(name_of(each.kind)).add(each.name).add(each.parameters).add(each.frozen_parameters);
    // Rounded, since a reader divides by the description's batch size.
    print.add(std::round(each.output.each(network.sequence ? 1 : 0)));
  }
  return print.text();
}

std::string platform_of(const Setup& setup) {
  return fmt::format("{} {}", setup.gpu.name, word_of(setup.precision));
}

std::string conditions_of(const Network& network, Setup setup) {
  setup.sequence_length =
      network.sequence ? setup.sequence_length.or_else(network.sequence) : Maybe<>();
  return as_flags(changes_between({.gpu = setup.gpu, .batch_size = setup.batch_size}, setup));
}

std::optional<Setup> as_in_run(const CalibrationRun& run, const Network& network, Setup setup) {
  constexpr std::string_view kLoaderFlag = "--loader-time ";
  if (const std::size_t at = run.conditions.find(kLoaderFlag); at != std::string::npos) {
    std::string_view rest = std::string_view(run.conditions).substr(at + kLoaderFlag.size());
    const Maybe<> loader_s = parse_finite(take_until(rest, ' '));
    const Maybe<> ratio = (loader_s / static_cast<double>(run.batch_size)) /
                          (setup.loader_s / static_cast<double>(setup.batch_size));
    if (ratio > 0.999 && ratio < 1.001) setup.loader_s = loader_s;
  }
  setup.batch_size = run.batch_size;
  if (run.gpu != setup.gpu.name || run.conditions != conditions_of(network, setup))
    return std::nullopt;
  return setup;
}

std::string_view departure_from_labels(const Setup& setup, Quantity quantity) {
  if (setup.gpu.name != "a100-40gb") return "this GPU";
  if (setup.precision != Precision::kFp32) return "this precision";
  if (setup.mode != Mode::kTraining) return "inference";
  if (setup.gpus > 1) return "several GPUs";
  if (setup.optimizer != Optimizer::kAdam) return "this optimiser";
  if (setup.checkpointing) return "checkpointing";
  if (setup.accumulation > 1) return "accumulation";
  if (setup.compiled || setup.fused_loss) return "fused kernels";
  if (setup.loader_s && is_activity(quantity)) return "a loader that works ahead";
  return departure_from_timings(setup);
}

std::string_view departure_from_timings(const Setup& setup) {
  if (setup.quantisation != Quantisation::kNone) return "quantised weights";
  if (setup.lora_rank > 0) return "LoRA";
  if (setup.generated_tokens > 0) return "generating tokens";
  return "";
}

}  // namespace gputally::predict
