#pragma once

#include <array>
#include <string>
#include <string_view>

#include "analysis/predict/memory_fit.hpp"
#include "report/document.hpp"

/// How the parts of a prediction are named, alike in every output.
namespace gputally::predict {

/// One of the terms that add up to a figure.
struct Term {
  std::string_view key;
  std::string_view label;
  double value = 0;
};

/// These add up to the peak. The last is what trees and calibrations add to the formula.
std::array<Term, 9> memory_terms(const Trial& trial);
/// These add up to the step. They are in the order of `Bottleneck`.
std::array<Term, 5> time_terms(const Trial& trial);

/// The formula's, held to the step time that is given.
double mfu_of(const Trial& trial);

/// `yes`, `maybe` or `no`, to the question whether it fits.
std::string_view word_for(Verdict verdict);
/// `compute`, `memory`, `host`, `loader` or `communication`.
std::string_view word_for(Bottleneck bottleneck);

/// `12.3 GiB`, `45 ms`, `62%`.
std::string readable_figure(Quantity quantity, double value);
/// `11.0 GiB to 13.9 GiB`.
std::string readable_interval(Quantity quantity, const Figure& figure);
/// `uncalibrated`, `calibrated` or `91% coverage`.
std::string readable_calibration(const Figure& figure);
/// `one a100-40gb`, `16 h100-80gb on 2 nodes`.
std::string readable_gpus(const Setup& setup);

}  // namespace gputally::predict
