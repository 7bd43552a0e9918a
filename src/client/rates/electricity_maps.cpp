#include "client/rates/electricity_maps.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "client/rates/provider.hpp"
#include "formats/cells/date_time.hpp"
#include "formats/cells/number.hpp"

namespace gputally {
namespace {

constexpr Provider kProvider{.name = "Electricity Maps",
                             .usual_url = "https://api.electricitymaps.com",
                             .url_variable = "GPUTALLY_ELECTRICITY_MAPS_URL",
                             .token_variable = "GPUTALLY_ELECTRICITY_MAPS_TOKEN"};

[[noreturn]] void refuse_choice(std::string_view choice) {
  throw Error(fmt::format("'{}' is not a place that Electricity Maps knows", excerpt(choice)),
              "Write electricity-maps:DE or electricity-maps:52.5,13.4, and then :direct or "
              ":no-estimates if you want them.");
}

/// Empty if `place` is neither a zone nor coordinates.
std::string query_for(std::string_view place) {
  if (contains(place, ",")) {
    const auto latitude = parse_number(take_until(place, ','), DecimalMark::kPoint);
    const auto longitude = parse_number(trim(place), DecimalMark::kPoint);
    const bool is_on_earth =
        latitude && longitude && std::abs(latitude.value) <= 90 && std::abs(longitude.value) <= 180;
    return is_on_earth ? fmt::format("lat={}&lon={}", latitude.value, longitude.value) : "";
  }
  const auto is_of_zone = [](char c) { return is_alphanumeric(c) || c == '-'; };
  return !place.empty() && std::ranges::all_of(place, is_of_zone) ? "zone=" + upper(place) : "";
}

CarbonHistory history_in(const nlohmann::json& answer, bool is_direct) {
  CarbonHistory history;
  bool has_estimates = false;
  for (const nlohmann::json& hour : answer.at("history")) {
    const auto intensity = hour.find("carbonIntensity");
    if (intensity == hour.end() || intensity->is_null()) continue;
    const auto time = parse_date_time(hour.at("datetime").get<std::string>(), DateOrder::kUnknown);
    const auto g_per_kwh = intensity->get<double>();
    if (!time || g_per_kwh < 0) refuse_answer(kProvider, "has an impossible time or intensity");
    const double begin_s = time.value.wall_s - time.value.offset_s.value_or(0);
    history.hours.push_back(
        {.begin_unix_s = begin_s, .end_unix_s = begin_s + kHour, .per_kwh = g_per_kwh});
    const auto is_estimated = hour.find("isEstimated");
    has_estimates |= is_estimated != hour.end() && *is_estimated == true;
  }
  std::ranges::sort(history.hours, {}, &RateStep::begin_unix_s);
  const auto overlap = [](const RateStep& a, const RateStep& b) {
    return a.end_unix_s > b.begin_unix_s;
  };
  if (std::ranges::adjacent_find(history.hours, overlap) != history.hours.end())
    refuse_answer(kProvider, "is not hourly");
  history.note = fmt::format("{} emissions{}.", is_direct ? "Direct" : "Life-cycle",
                             has_estimates ? ", in some hours as the provider estimates them" : "");
  return history;
}

}  // namespace

ElectricityMaps::ElectricityMaps(std::string_view choice, const RateOptions& options) {
  std::string_view rest = choice;
  std::string query = query_for(take_until(rest, ':'));
  if (query.empty()) refuse_choice(choice);
  while (!rest.empty()) {
    const std::string_view word = take_until(rest, ':');
    if (word != "direct" && word != "no-estimates") refuse_choice(choice);
    is_direct_ |= word == "direct";
    if (word == "no-estimates") query += "&disableEstimations=true";
  }
  request_ = request_to(kProvider, options);
  request_.url.path += fmt::format("/v3/carbon-intensity/history?{}&emissionFactorType={}", query,
                                   is_direct_ ? "direct" : "lifecycle");
  request_.headers.emplace_back("auth-token", request_.secret);
}

CarbonHistory ElectricityMaps::fetch() const { return read_answer(ask(kProvider, request_)); }

CarbonHistory ElectricityMaps::read_answer(std::string_view text) const {
  try {
    return history_in(nlohmann::json::parse(text), is_direct_);
  } catch (const nlohmann::json::exception&) {
    refuse_answer(kProvider, "is not a history of carbon intensity");
  }
}

}  // namespace gputally
