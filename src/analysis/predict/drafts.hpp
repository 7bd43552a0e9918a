#pragma once

#include <span>
#include <string>

#include "analysis/predict/estimate.hpp"
#include "model/predict/fitted_model.hpp"

namespace gputally::predict {

/// A `Figure` whose interval is still a width, on the scale of `residual_of`.
struct Draft {
  double value = 0;
  double half_width = 0;
  bool is_calibrated = false;
  Maybe<> coverage;
  std::string source = "formula";
  std::string rests_on;
};

using Drafts = ByQuantity<Draft>;

/// The quantities that are wanted. The drafts of any other mean nothing.
enum class Scope : bool { kAll, kMemory };

/// As much of an estimate as their drafts need. Memory's seldom needs the kernels, which take most
/// of the time.
Estimate estimate_for(Scope scope, const FittedModel& model, const Network& network,
                      const Setup& setup);

/// What the model says of each quantity, and how far its measurements bear that out. A site's
/// calibrations play no part.
Drafts draft_figures(Scope scope, const FittedModel& model, const Network& network,
                     const Setup& setup, const Estimate& estimate);

/// The formula's value after a lesson's trees, whose correction `weight` fades.
double corrected_value(const Lesson& lesson, double formula, const Features& features,
                       double weight = 1);

/// What a lesson's baseline says. Of a classifier, that is the middle of the likeliest class.
double baseline_value(const Lesson& lesson, std::span<const double> inputs);

}  // namespace gputally::predict
