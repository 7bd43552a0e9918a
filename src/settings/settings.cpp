#include "settings/settings.hpp"

#include <filesystem>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/plain_number.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "settings/settings_file.hpp"

namespace gputally {
namespace {

std::string environment(const char* name) { return environment_variable(name).value_or(""); }

std::string usual_user_file() {
  const std::string config = environment("XDG_CONFIG_HOME");
  return (config.empty() ? environment("HOME") + "/.config" : config) + "/gputally/gputally.toml";
}

/// A file that was named must exist. The usual one need not, but a broken link to it is a fault.
void apply_file(const std::string& named, const std::string& usual, Settings& settings) {
  std::error_code ignored;
  if (named.empty() && !exists(std::filesystem::symlink_status(usual, ignored))) return;
  apply_settings_file(named.empty() ? usual : named, settings);
}

Maybe<> environment_number(const char* name) {
  const std::string text = environment(name);
  if (text.empty()) return {};
  if (const Maybe<> value = parse_finite(text); value >= 0.0) return value;
  throw Error(fmt::format("{} is '{}', which is not an amount", name, excerpt(text)),
              "Give a number such as 2.5.");
}

void apply_environment(Settings& settings) {
  if (const auto zone = environment("GPUTALLY_TIMEZONE"); !zone.empty())
    settings.reading.zone = TimeZone::named(zone);
  if (const auto currency = environment("GPUTALLY_CURRENCY"); !currency.empty())
    settings.site.currency = to_clean_utf8(currency);
  if (const auto key = environment("GPUTALLY_ANONYMISE_KEY"); !key.empty())
    settings.anonymise_key = key;
  if (const Maybe<> price = environment_number("GPUTALLY_PRICE_PER_GPU_HOUR")) {
    settings.site.price_per_gpu_hour = price;
    settings.site.price_per_gpu_hour_by_model.clear();
  }
  if (const auto source = environment("GPUTALLY_CARBON_SOURCE"); !source.empty())
    settings.carbon_source = source;
  if (const auto source = environment("GPUTALLY_PRICE_SOURCE"); !source.empty())
    settings.price_source = source;
  settings.prometheus_token = environment("GPUTALLY_PROMETHEUS_TOKEN");
  settings.prometheus_timeout_s = environment_number("GPUTALLY_PROMETHEUS_TIMEOUT_S");
}

/// The files give dates as wall-clock times.
template <typename Dated>
void put_in_zone(std::vector<Dated>& all, const TimeZone& zone) {
  for (Dated& dated : all) {
    for (Maybe<>* time_s : {&dated.from_s, &dated.until_s}) {
      if (*time_s) *time_s = zone.to_unix(**time_s).earlier_s;
    }
  }
}

}  // namespace

Settings load_settings(const SettingsFlags& flags) {
  Settings settings;
  apply_file(environment("GPUTALLY_SITE_SETTINGS"), "/etc/gputally/gputally.toml", settings);
  apply_file(flags.file.empty() ? environment("GPUTALLY_SETTINGS") : flags.file, usual_user_file(),
             settings);
  apply_environment(settings);
  try {
    if (!flags.timezone.empty()) settings.reading.zone = TimeZone::named(flags.timezone);
  } catch (const Error& error) {
    throw UsageError(fmt::format("--timezone: {}", error.what()), error.remedy());
  }

  const TimeZone zone = settings.reading.zone.value_or(TimeZone{});
  put_in_zone(settings.site.pools, zone);
  put_in_zone(settings.site.outages, zone);
  return settings;
}

}  // namespace gputally
