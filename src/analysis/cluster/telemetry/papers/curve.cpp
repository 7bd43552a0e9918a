#include "analysis/cluster/telemetry/papers/curve.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/median.hpp"

namespace gputally::papers {

void Curve::add(double value, std::int64_t times) {
  // Rounding must not push a value that lies on a point beyond it.
  constexpr double kSlack = 1e-9;
  const double step = std::ceil((value * kSteps / top_) - kSlack);
  counts_[static_cast<std::size_t>(std::clamp(step, 0.0, kSteps + 1.0))] += times;
}

std::vector<Maybe<>> Curve::shares() const {
  const auto all = static_cast<double>(std::reduce(counts_.begin(), counts_.end()));
  std::vector<Maybe<>> result;
  std::int64_t so_far = 0;
  for (std::size_t step = 0; step <= kSteps; ++step) {
    so_far += counts_[step];
    result.push_back(Maybe<>(static_cast<double>(so_far)) / all);
  }
  return result;
}

double round_top(double highest) {
  if (highest <= 1) return 1;
  const double decade = std::pow(10.0, std::floor(std::log10(highest)));
  return std::ceil(highest / decade) * decade;
}

Scatter scatter_of(std::vector<double> values, double top) {
  Scatter scatter{.count = std::ssize(values), .curve = Curve(top)};
  if (values.empty()) return scatter;
  for (const double value : values) scatter.curve.add(value);
  scatter.mean =
      std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  scatter.median = median(std::move(values));
  return scatter;
}

}  // namespace gputally::papers
