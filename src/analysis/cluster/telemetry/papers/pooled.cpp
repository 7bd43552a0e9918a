#include "analysis/cluster/telemetry/papers/pooled.hpp"

#include <algorithm>

#include "analysis/cluster/telemetry/gpu_ratings.hpp"
#include "analysis/cluster/telemetry/papers/published.hpp"

namespace gputally::papers {
namespace {

/// Drivers keep back a little memory, and not the same on every card of a model.
constexpr double kSameMemory = 0.97;

Maybe<> common_memory_mib(const Telemetry& telemetry) {
  Maybe<> smallest;
  Maybe<> largest;
  for (const Device& device : telemetry.devices) {
    if (totals_of(device, Metric::kMemoryUsed).count == 0) continue;
    const Maybe<> size = memory_mib_of(device);
    if (!size) return {};
    smallest = least(smallest, size);
    largest = greatest(largest, size);
  }
  return smallest / largest >= kSameMemory ? largest : Maybe<>{};
}

Maybe<> whole_of(const ClusterContext& context, const Survey& survey, Metric metric) {
  if (metric == Metric::kMemoryUsed) {
    return context.as_published ? kAcmeMemoryMib : common_memory_mib(*context.telemetry);
  }
  if (metric != Metric::kNetworkRx && metric != Metric::kNetworkTx) return {};
  const Maybe<> highest = survey.of(metric).max();
  return highest > 0.0 ? highest : 1.0;
}

}  // namespace

Pooled pooled(const ClusterContext& context, const Survey& survey, Metric metric, bool compare) {
  Pooled result{.metric = metric, .whole = whole_of(context, survey, metric)};
  const double scale = result.whole ? 100 / *result.whole : 1;
  const double highest = *survey.of(metric).max();

  double reach = highest;
  if (compare && (result.whole || metric != Metric::kMemoryUsed)) {
    for (const PublishedCurve& curve : acme_curves()) {
      if (curve.metric != metric) continue;
      result.published.push_back(&curve);
      if (info_of(metric).unit != "%") reach = std::max(reach, curve.percentiles.back());
    }
  }
  // Steps of one suit percentages and temperatures, which are mostly whole numbers.
  result.curve = Curve(result.whole ? 100 : round_top(std::max(reach, 100.0)));
  context.telemetry->sketches[index_of(metric)].for_each_bin([&](double value, std::int64_t count) {
    result.curve.add(std::min(value, highest) * scale, count);
  });
  return result;
}

}  // namespace gputally::papers
