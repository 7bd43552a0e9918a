#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "analysis/predict/prediction.hpp"

namespace gputally::predict {

enum class Verdict : std::uint8_t {
  /// Even at the top of the interval, with the allocator's cache.
  kFits,
  kMayFit,
  /// Even at the bottom of the interval, once the allocator has given its cache back.
  kDoesNotFit,
};

/// A set-up, with what is predicted for it.
struct Trial {
  Setup setup;
  Prediction prediction;

  [[nodiscard]] const Figure& memory() const { return prediction[Quantity::kMemory]; }
  [[nodiscard]] const Figure& step() const { return prediction[Quantity::kStepTime]; }
  /// The share of `memory` that the job cannot do without: all but the allocator's cache.
  [[nodiscard]] double needed_share() const;
  [[nodiscard]] double needed_mib() const { return memory().value * needed_share(); }
  [[nodiscard]] Verdict verdict() const;
  [[nodiscard]] bool surely_fits() const { return verdict() == Verdict::kFits; }
  /// By the figure itself, whatever its interval.
  [[nodiscard]] bool probably_fits() const { return needed_mib() <= setup.gpu.memory_mib; }
  /// On all GPUs together.
  [[nodiscard]] double samples_per_s() const {
    return prediction.estimate.samples_per_step / step().value;
  }
  /// Those that a step reads or, if it generates any, writes. Missing without a sequence.
  [[nodiscard]] Maybe<> tokens_per_step() const;
};

/// Tries set-ups for one network.
struct Predictor {
  const FittedModel* model = nullptr;
  const Network* network = nullptr;
  ClassEdges edges{};

  /// `setup` must have passed `check_setup`.
  [[nodiscard]] Trial operator()(const Setup& setup) const;
  /// As that trial's, but quick enough for a search through hundreds of set-ups.
  [[nodiscard]] bool surely_fits(const Setup& setup) const;
  /// Nothing if the set-up cannot run at all, whatever the memory.
  [[nodiscard]] std::optional<Trial> if_possible(const Setup& setup) const;
  /// Nothing unless it can run and its verdict is that it fits.
  [[nodiscard]] std::optional<Trial> if_it_fits(const Setup& setup) const;
};

/// With another batch size, for which the loader's time is in proportion.
Setup resized(Setup setup, std::int64_t batch_size);

/// The search for a batch size ends here.
inline constexpr std::int64_t kLargestBatch = std::int64_t{1} << 24;

/// A batch size that fits while the next does not, or 0 if one sample is too many.
std::int64_t largest_safe_batch(const Predictor& predictor, Setup setup);

}  // namespace gputally::predict
