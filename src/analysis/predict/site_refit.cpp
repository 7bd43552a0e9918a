#include "analysis/predict/site_refit.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "analysis/predict/residuals.hpp"
#include "base/median.hpp"

namespace gputally::predict {
namespace {

/// Beyond these, an error of large networks is not their overhead, and small ones do not share it.
constexpr double kLeastOverheadMib = 200;
constexpr double kMostOverheadMib = 3000;

/// The runs of one network, which count as much together as another's.
struct NetworkRuns {
  Quantity quantity = Quantity::kMemory;
  std::vector<const CalibrationRun*> runs;

  template <typename Measure>
  [[nodiscard]] double mean(Measure measure) const {
    double sum = 0;
    for (const CalibrationRun* run : runs)
      sum += measure(*run->measured[quantity], *run->predicted[quantity], run->context_mib);
    return sum / static_cast<double>(runs.size());
  }

  [[nodiscard]] double best_shift() const {
    return mean([&](double measured, double predicted, double context_mib) {
      return quantity == Quantity::kMemory ? measured - (predicted - context_mib)
                                           : residual_of(quantity, measured, predicted);
    });
  }

  [[nodiscard]] double error(Maybe<> shift) const {
    return mean([&](double measured, double predicted, double context_mib) {
      return error_of(
          quantity, measured,
          shift ? with_site_shift(quantity, predicted, context_mib, *shift) : predicted);
    });
  }
};

double median_shift(const std::vector<NetworkRuns>& networks, const NetworkRuns* left_out) {
  std::vector<double> shifts;
  for (const NetworkRuns& network : networks) {
    if (&network != left_out) shifts.push_back(network.best_shift());
  }
  const double shift = *median(std::move(shifts));
  if (networks.front().quantity != Quantity::kMemory) return shift;
  return std::clamp(shift, kLeastOverheadMib, kMostOverheadMib);
}

Refit judged_refit(SiteCorrection correction, const std::vector<NetworkRuns>& networks) {
  correction.shift = median_shift(networks, nullptr);
  correction.networks = std::ssize(networks);
  if (correction.networks < kLeastNetworksForRefit) return {.correction = correction};
  double before = 0;
  double after = 0;
  std::int64_t helped = 0;
  for (const NetworkRuns& network : networks) {
    const double own_before = network.error({});
    const double own_after = network.error(median_shift(networks, &network));
    before += own_before;
    after += own_after;
    if (own_after < own_before) ++helped;
  }
  correction.error_before = before / static_cast<double>(networks.size());
  correction.error_after = after / static_cast<double>(networks.size());
  return {.correction = correction,
          .wins = after < 0.9 * before && 2 * helped > correction.networks};
}

}  // namespace

std::vector<Refit> refit_site(std::span<const CalibrationRun> runs, const std::string& gpu,
                              const std::string& model) {
  std::vector<Refit> refits;
  for (const Quantity quantity : kQuantities) {
    std::map<std::string_view, std::size_t> places;
    std::vector<NetworkRuns> networks;
    for (const CalibrationRun& run : runs) {
      if (run.gpu != gpu || run.model != model || run.is_simulated) continue;
      if (!run.measured[quantity] || !run.predicted[quantity]) continue;
      const auto [place, is_new] = places.try_emplace(run.network, networks.size());
      if (is_new) networks.push_back({.quantity = quantity});
      networks[place->second].runs.push_back(&run);
    }
    if (!networks.empty())
      refits.push_back(judged_refit({.gpu = gpu, .model = model, .quantity = quantity}, networks));
  }
  return refits;
}

double with_site_shift(Quantity quantity, double value, double context_mib, double shift) {
  if (quantity != Quantity::kMemory) return with_residual(quantity, value, shift);
  // Trees can bring a tiny network's memory below the formula's overhead.
  return std::max(value - context_mib, 1.0) + shift;
}

}  // namespace gputally::predict
