#include "analysis/predict/memory_fit.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace gputally::predict {
namespace {

bool is_possible(const Setup& setup) {
  try {
    check_setup(setup);
  } catch (const UsageError&) {
    return false;
  }
  return true;
}

}  // namespace

double Trial::needed_share() const {
  const MemoryEstimate& parts = prediction.estimate.memory;
  return parts.needed_mib() / parts.total_mib();
}

Verdict Trial::verdict() const {
  if (memory().high <= setup.gpu.memory_mib) return Verdict::kFits;
  return memory().low * needed_share() > setup.gpu.memory_mib ? Verdict::kDoesNotFit
                                                              : Verdict::kMayFit;
}

Maybe<> Trial::tokens_per_step() const {
  const Maybe<> per_sample = setup.generated_tokens > 0
                                 ? Maybe<>(static_cast<double>(setup.generated_tokens))
                                 : setup.sequence_length;
  return per_sample * prediction.estimate.samples_per_step;
}

Trial Predictor::operator()(const Setup& setup) const {
  return {.setup = setup, .prediction = predict(*model, *network, setup, edges)};
}

bool Predictor::surely_fits(const Setup& setup) const {
  return highest_memory_mib(*model, *network, setup) <= setup.gpu.memory_mib;
}

std::optional<Trial> Predictor::if_possible(const Setup& setup) const {
  if (!is_possible(setup)) return std::nullopt;
  return (*this)(setup);
}

std::optional<Trial> Predictor::if_it_fits(const Setup& setup) const {
  if (!is_possible(setup) || !surely_fits(setup)) return std::nullopt;
  return (*this)(setup);
}

Setup resized(Setup setup, std::int64_t batch_size) {
  setup.loader_s =
      setup.loader_s * (static_cast<double>(batch_size) / static_cast<double>(setup.batch_size));
  setup.batch_size = batch_size;
  return setup;
}

std::int64_t largest_safe_batch(const Predictor& predictor, Setup setup) {
  // Starting from the batch that was asked about, the answer agrees with its verdict even where
  // trees make the memory dip.
  std::int64_t fitting = 0;
  std::int64_t too_large = kLargestBatch + 1;
  setup.batch_size = std::min(setup.batch_size, kLargestBatch);
  while (too_large - fitting > 1) {
    (predictor.surely_fits(setup) ? fitting : too_large) = setup.batch_size;
    const std::int64_t middle = (fitting + too_large) / 2;
    setup.batch_size = fitting == 0 ? middle : std::min(middle, 2 * fitting);
  }
  return fitting;
}

}  // namespace gputally::predict
