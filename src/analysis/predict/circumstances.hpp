#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/predict/calibrations.hpp"
#include "model/predict/network.hpp"
#include "model/predict/quantity.hpp"
#include "model/predict/setup.hpp"

/// How to tell whether a run is like one that was measured. The texts are stored in files.
namespace gputally::predict {

/// The same for one architecture, whatever its description's name and batch size.
std::string fingerprint_of(const Network& network);

/// `a100-40gb fp32`.
std::string platform_of(const Setup& setup);

/// The flags that give a set-up, but for the GPU and the batch size.
std::string conditions_of(const Network& network, Setup setup);

/// `setup` as it was in that run, if the two differ only in the batch size. A loader may take the
/// same time for a batch or, as in a sweep, for a sample.
std::optional<Setup> as_in_run(const CalibrationRun& run, const Network& network, Setup setup);

/// What sets it apart from the runs that have labels, such as `this GPU`; empty if nothing does.
std::string_view departure_from_labels(const Setup& setup, Quantity quantity);

/// The same for the runs that have step times, their GPUs and precisions aside.
std::string_view departure_from_timings(const Setup& setup);

}  // namespace gputally::predict
