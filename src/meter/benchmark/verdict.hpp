#pragma once

#include <gputally/benchmark.hpp>

namespace gputally::meter {

/// Brings all of `result` up to date with its trials.
void judge_trials(const BenchmarkOptions& options, BenchmarkResult& result);

}  // namespace gputally::meter
