#pragma once

#include <optional>
#include <string>

#include "analysis/predict/estimate.hpp"
#include "base/maybe.hpp"
#include "model/predict/fitted_model.hpp"

namespace gputally::predict {

struct Figure {
  double value = 0;
  double low = 0;
  double high = 0;
  /// Only an activity has one.
  std::optional<Level> level;
  /// Whether it has been held against measurements of this kind of network, GPU and precision.
  bool is_calibrated = false;
  /// The share of such measurements that the interval held, where that was measured.
  Maybe<> coverage;
  /// In a word or three: `formula + trees`.
  std::string source;
  /// As a clause: `the formula, corrected by trees fitted to 2,400 labelled MLPs`.
  std::string rests_on;
};

struct Prediction {
  /// The formula alone. A figure differs from it by what trees and calibrations correct.
  Estimate estimate;
  /// In the unit of `key_of`. Memory is the peak that nvidia-smi would show.
  ByQuantity<Figure> figures;

  [[nodiscard]] const Figure& operator[](Quantity quantity) const { return figures[quantity]; }
};

/// `setup` must have passed `check_setup`. Memory and its interval never fall as the batch grows,
/// except that a table's row follows the steps of the trees.
Prediction predict(const FittedModel& model, const Network& network, const Setup& setup,
                   const ClassEdges& edges = {});

/// The top of that prediction's interval for memory, in a fraction of its time.
double highest_memory_mib(const FittedModel& model, const Network& network, const Setup& setup);

}  // namespace gputally::predict
