#include "client/rates/openei.hpp"

#include <algorithm>
#include <initializer_list>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "client/rates/provider.hpp"

namespace gputally {
namespace {

using nlohmann::json;

constexpr Provider kProvider{.name = "OpenEI",
                             .usual_url = "https://api.openei.org",
                             .url_variable = "GPUTALLY_OPENEI_URL",
                             .token_variable = "GPUTALLY_OPENEI_KEY"};

/// Null if there is no such member.
const json& member(const json& object, const char* key) {
  static const json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

Maybe<> number_in(const json& object, const char* key) {
  const json& value = member(object, key);
  return value.is_null() ? Maybe<>{} : value.get<double>();
}

std::string text_in(const json& object, const char* key) {
  const json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

/// A period with fewer tiers than `tier` stays in its last.
Maybe<> price_of(const json& tiers, std::size_t tier) {
  if (tiers.empty()) return {};
  const json& chosen = tiers.at(std::min(tier, tiers.size()) - 1);
  const Maybe<> rate = number_in(chosen, "rate");
  const Maybe<> adjustment = number_in(chosen, "adj");
  return (rate + adjustment).or_else(rate).or_else(adjustment);
}

Tariff::Prices prices_in(const json& item, const char* schedule_key, std::size_t tier) {
  const json& periods = item.at("energyratestructure");
  const json& fuel = member(item, "fueladjustmentsmonthly");
  Tariff::Prices prices;
  for (std::size_t month = 0; month < prices.size(); ++month) {
    const double fuel_per_kwh = fuel.empty() ? 0 : fuel.at(month).get<double>();
    const json& hours = item.at(schedule_key).at(month);
    for (std::size_t hour = 0; hour < prices[month].size(); ++hour) {
      // `get` would cast any number, and this throws unless it is an index.
      const json& tiers = periods.at(hours.at(hour).get_ref<const json::number_unsigned_t&>());
      prices[month][hour] = price_of(tiers, tier) + fuel_per_kwh;
    }
  }
  return prices;
}

std::string note_on(const json& item, std::size_t tier) {
  const auto has_any = [&](std::initializer_list<const char*> keys) {
    return std::ranges::any_of(keys, [&](const char* key) {
      const json& value = member(item, key);
      return !value.empty() && value != 0;
    });
  };
  std::string note = fmt::format("The tariff is '{}' of {}.", excerpt(text_in(item, "name")),
                                 excerpt(text_in(item, "utility")));
  std::size_t tiers = 0;
  for (const json& period : item.at("energyratestructure")) tiers = std::max(tiers, period.size());
  if (tiers > 1) {
    note += fmt::format(" Tier {} of {} is used; the site's whole use decides which applies.",
                        std::min(tier, tiers), tiers);
  }
  std::vector<std::string_view> left_out;
  if (has_any({"demandratestructure", "flatdemandstructure", "coincidentratestructure"}))
    left_out.emplace_back("demand");
  if (has_any({"fixedchargefirstmeter", "fixedmonthlycharge", "mincharge", "minmonthlycharge"}))
    left_out.emplace_back("fixed");
  if (!left_out.empty())
    note += fmt::format(" Its {} charges are left out.", fmt::join(left_out, " and "));
  return note;
}

Tariff tariff_in(const json& item, std::size_t tier) {
  if (member(item, "energyratestructure").empty())
    refuse_answer(kProvider, "is a tariff without a price for energy");
  const std::string country = text_in(item, "country");
  return {.weekday = prices_in(item, "energyweekdayschedule", tier),
          .weekend = prices_in(item, "energyweekendschedule", tier),
          .from_s = number_in(item, "startdate"),
          .until_s = number_in(item, "enddate"),
          .currency = country.empty() || country == "USA" ? "USD" : "",
          .note = note_on(item, tier)};
}

}  // namespace

OpenEi::OpenEi(std::string_view choice, const RateOptions& options) {
  std::string_view rest = choice;
  label_ = take_until(rest, ':');
  tier_ = static_cast<std::size_t>(rest.empty() ? 1 : parse_digits(rest).value_or(0));
  if (label_.empty() || !std::ranges::all_of(label_, is_alphanumeric) || tier_ == 0) {
    throw Error(fmt::format("'{}' is not a tariff of OpenEI", excerpt(choice)),
                "Write openei:LABEL or openei:LABEL:TIER. The label ends the address of the "
                "tariff's page, and tiers count from 1.");
  }
  if (options.timezone.empty()) {
    throw Error("a tariff is in local time, and no time zone is set",
                "Set the utility's, as in GPUTALLY_TIMEZONE=America/Detroit.");
  }
  zone_ = TimeZone::named(options.timezone);
  request_ = request_to(kProvider, options);
  request_.url.path +=
      fmt::format("/utility_rates?version=7&format=json&detail=full&getpage={}&api_key={}", label_,
                  percent_encoded(request_.secret));
}

Tariff OpenEi::fetch() const { return read_answer(ask(kProvider, request_)); }

Tariff OpenEi::read_answer(std::string_view text) const {
  try {
    const json answer = json::parse(text);
    if (const json& error = member(answer, "error"); !error.is_null()) {
      const std::string said = without_secrets(request_, text_in(error, "message"));
      refuse_answer(kProvider, fmt::format("is an error: {}", excerpt(said, 160)));
    }
    for (const json& item : answer.at("items")) {
      if (text_in(item, "label") != label_) continue;
      Tariff tariff = tariff_in(item, tier_);
      tariff.zone = zone_;
      return tariff;
    }
    refuse_answer(kProvider, fmt::format("holds no tariff {}", label_));
  } catch (const json::exception&) {
    refuse_answer(kProvider, "is not a tariff with a period for each month and hour");
  }
}

}  // namespace gputally
