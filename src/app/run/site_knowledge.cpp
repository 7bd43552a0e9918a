#include "app/run/site_knowledge.hpp"

#include <utility>

#include <fmt/format.h>

#include "base/system.hpp"
#include "launch/background.hpp"

namespace gputally::run {
namespace {

constexpr double kLoadingS = 2;
constexpr double kProviderS = 5;
/// A provider that fails is not asked again sooner.
constexpr double kRefreshStepS = 10 * kMinute;

Notice ignored(const char* id, std::string_view what, const Error& error) {
  return notice_of({.id = id,
                    .text = fmt::format("{} not used: {}.", what, error.what()),
                    .remedy = error.remedy()});
}

void refresh_if_stale(const std::optional<Rates>& rates) {
  if (rates && rates->is_stale()) rates->refresh();
}

std::vector<TimelinePoint> power_timeline(const job::DeviceUse& device) {
  std::vector<TimelinePoint> points;
  for (const job::Moment& moment : device.behaviour.timeline) {
    if (!moment.power_w) continue;
    points.push_back({.unix_s = moment.unix_s + moment.span_s,
                      .span_s = moment.span_s,
                      .value = *moment.power_w});
  }
  return points;
}

job::RateSource charge_gpus(const Rates& rates, double pue, Maybe<> job::DeviceUse::* amount,
                            job::JobUse& use) {
  job::RateSource told{.source = rates.source()};
  for (job::DeviceUse& gpu : use.devices) {
    if (!gpu.is_gpu() || !gpu.energy_j) continue;
    const Charge charge =
        rates.charge(gpu.period.begin_s, gpu.period.end_s, *gpu.energy_j, power_timeline(gpu));
    if (charge.amount) gpu.*amount = *charge.amount * pue;
    if (!charge.amount) told.reason = charge.reason;
    told.note = charge.note;
  }
  if (!told.reason.empty()) {
    use.notices.push_back(
        notice_of({.id = "rate-missing",
                   .text = fmt::format("No figure from {}: {}", told.source, told.reason)}));
  }
  return told;
}

}  // namespace

SiteKnowledge::SiteKnowledge(const RunRequest& request, Needs needs)
    : loading_(launch::in_background([&request, needs] { return load(request, needs); })) {}

SiteKnowledge::Known SiteKnowledge::load(const RunRequest& request, Needs needs) {
  Known known;
  try {
    known.settings = load_settings(request.measuring.settings);
  } catch (const Error& error) {
    known.notices.push_back(ignored("settings-ignored", "The settings were", error));
  }
  const Settings& settings = known.settings;
  const auto rates_of = [&](RateKind kind, const std::string& flag, const std::string& setting) {
    const std::string& source = flag.empty() ? setting : flag;
    const auto& zone = settings.reading.zone;
    std::optional<Rates> rates;
    try {
      if (needs == Needs::kRatesToo && !source.empty())
        rates.emplace(kind, source,
                      RateOptions{.timezone = zone ? zone->name() : "", .timeout_s = kProviderS});
    } catch (const Error& error) {
      known.notices.push_back(ignored("rate-missing", "A rate was", error));
    }
    return rates;
  };
  known.price = rates_of(RateKind::kPrice, request.price_source, settings.price_source);
  known.carbon = rates_of(RateKind::kCarbon, request.carbon_source, settings.carbon_source);
  return known;
}

bool SiteKnowledge::await_loading(double wait_s) {
  if (loading_.valid() && launch::is_done_within(loading_, wait_s)) known_ = loading_.get();
  return !loading_.valid();
}

const Thresholds& SiteKnowledge::thresholds() {
  await_loading(0);
  return known_.settings.site.thresholds;
}

void SiteKnowledge::keep_rates_fresh() {
  if (!await_loading(0) || monotonic_s() < next_refresh_s_) return;
  next_refresh_s_ = monotonic_s() + kRefreshStepS;
  refreshing_ = launch::in_background([price = known_.price, carbon = known_.carbon] {
    refresh_if_stale(price);
    refresh_if_stale(carbon);
  });
}

void SiteKnowledge::charge(job::JobUse& use) {
  if (!await_loading(kLoadingS)) {
    known_.notices.push_back(
        ignored("settings-ignored", "The settings and rates were",
                Error("their files do not answer", "Look for a mount that hangs.")));
  }
  if (!refreshing_.valid() || launch::is_done_within(refreshing_, 0)) next_refresh_s_ = 0;
  keep_rates_fresh();
  if (refreshing_.valid()) launch::is_done_within(refreshing_, 2 * kProviderS);

  use.notices.insert(use.notices.end(), known_.notices.begin(), known_.notices.end());
  const Site& site = known_.settings.site;
  const double pue = site.pue.value_or(1);
  use.price = known_.price ? charge_gpus(*known_.price, pue, &job::DeviceUse::cost, use)
                           : job::RateSource{.reason = "No price is known; give --price-per-kwh."};
  use.carbon = known_.carbon ? charge_gpus(*known_.carbon, pue, &job::DeviceUse::carbon_g, use)
                             : job::RateSource{.reason = "No intensity is known; give --carbon."};
  use.currency = known_.price ? known_.price->currency() : "";
  if (use.currency.empty()) use.currency = site.currency;
}

}  // namespace gputally::run
