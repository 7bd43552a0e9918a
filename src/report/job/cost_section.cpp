#include <fmt/format.h>

#include "base/figures.hpp"
#include "model/gpu_prices.hpp"
#include "report/facts.hpp"
#include "report/job/sections.hpp"

namespace gputally::job {
namespace {

using enum Unit;

Fact source_fact(std::string key, std::string label, const RateSource& rate) {
  return {.key = std::move(key),
          .label = std::move(label),
          .value = Value::unless_empty(rate.source),
          .note = rate.source.empty() ? rate.reason : rate.note,
          .prominence = rate.source.empty() ? Prominence::kData : Prominence::kPage};
}

}  // namespace

Section cost_section(const JobUse& use, const JobSubject& subject) {
  Maybe<> rent;
  bool is_priced = true;
  for (const DeviceUse& gpu : use.devices) {
    if (!gpu.is_gpu()) continue;
    const Maybe<> price = price_of_card(subject.site, gpu.info.name);
    is_priced = is_priced && price;
    rent = rent.value_or(0) + (price.value_or(0) * gpu.info.share * gpu.measured_s / kHour);
  }
  const std::string scope =
      subject.site.pue ? fmt::format("Of the GPUs' energy, times a PUE of {:g}.", *subject.site.pue)
                       : "Of the GPUs' energy alone.";
  const auto why_none = [&](const RateSource& rate) {
    return rate.reason.empty() ? why_no_gpu_energy(use) : rate.reason;
  };
  return {.key = "cost",
          .title = "Cost and carbon",
          .facts = {headline_fact({.key = "cost.electricity",
                                   .label = "Electricity",
                                   .unit = kMoney,
                                   .value = total_of(use, DeviceKind::kGpu, &DeviceUse::cost),
                                   .note = scope},
                                  why_none(use.price)),
                    headline_fact({.key = "cost.gpu_time",
                                   .label = "GPU time",
                                   .unit = kMoney,
                                   .value = is_priced ? rent : Maybe<>{},
                                   .note = "At the site's price for a GPU-hour."},
                                  "The settings give no price_per_gpu_hour, or no GPU was found."),
                    headline_fact({.key = "carbon.co2e_g",
                                   .label = "CO2e",
                                   .unit = kGrams,
                                   .value = total_of(use, DeviceKind::kGpu, &DeviceUse::carbon_g),
                                   .note = scope},
                                  why_none(use.carbon)),
                    source_fact("cost.source", "Price from", use.price),
                    source_fact("carbon.source", "Carbon intensity from", use.carbon),
                    {.key = "cost.pue",
                     .label = "PUE",
                     .unit = kNumber,
                     .value = subject.site.pue,
                     .note = subject.site.pue ? "" : "The settings give none.",
                     .prominence = Prominence::kData}}};
}

Section work_section(const JobUse& use, const JobSubject& subject) {
  const std::string& unit = subject.unit_name;
  const Maybe<> energy_j = total_of(use, DeviceKind::kGpu, &DeviceUse::energy_j);
  // The count is of the whole job, and a part of its energy over that would look too good.
  const Maybe<> units = is_complete(use, subject) ? subject.units : Maybe<>{};
  const Maybe<> per_unit_j = energy_j / units;
  std::string reason =
      subject.units ? "The count of work is 0." : "No work was counted; see --units.";
  if (subject.units > 0.0)
    reason =
        energy_j ? "Some of the job's GPUs may not be in the figures." : why_no_gpu_energy(use);
  return {
      .key = "work",
      .title = "Energy for each unit of work",
      .facts = {
          {.key = "work.unit", .label = "Unit", .value = unit, .prominence = Prominence::kData},
          {.key = "work.units",
           .unit = kNumber,
           .value = subject.units,
           .note = subject.units ? "" : reason,
           .prominence = Prominence::kData},
          headline_fact({.key = "work.gpu_j_per_unit",
                         .label = "Per " + unit,
                         .unit = kJoules,
                         .value = per_unit_j,
                         .note = fmt::format("All the GPUs' energy, over a count of {}.",
                                             readable_number(subject.units))},
                        reason),
          headline_fact({.key = "work.gpu_j_per_unit_above_idle",
                         .label = fmt::format("Per {}, above idle", unit),
                         .unit = kJoules,
                         .value = gpu_energy_above_idle_j(use) / units,
                         .note = "Less what the GPUs would have drawn idle."},
                        per_unit_j ? "A GPU was never seen idle; give --idle-power." : reason)}};
}

}  // namespace gputally::job
