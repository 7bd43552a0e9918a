#include "meter/rates/rate_source.hpp"

#include <filesystem>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "client/rates/electricity_maps.hpp"
#include "client/rates/openei.hpp"
#include "formats/cells/number.hpp"
#include "meter/rates/rate_file.hpp"

namespace gputally::meter {
namespace {

RateSource constant(double per_kwh) {
  return {.name = fmt::format("constant {}", per_kwh),
          .known = {
              .steps = {{.begin_unix_s = -kForEver, .end_unix_s = kForEver, .per_kwh = per_kwh}}}};
}

RateSource electricity_maps(std::string_view choice, const RateOptions& options) {
  auto fetch = [provider = ElectricityMaps(choice, options)] {
    CarbonHistory history = provider.fetch();
    return KnownRates{.steps = std::move(history.hours), .note = std::move(history.note)};
  };
  return {.name = fmt::format("electricity-maps:{}", choice),
          .fetch = std::move(fetch),
          .fresh_s = kHour};
}

RateSource openei(std::string_view choice, const RateOptions& options) {
  auto fetch = [provider = OpenEi(choice, options)] {
    const Tariff tariff = provider.fetch();
    return KnownRates{.tariff = tariff, .note = tariff.note};
  };
  return {.name = fmt::format("openei:{}", choice), .fetch = std::move(fetch), .fresh_s = 7 * kDay};
}

RateSource file(RateKind kind, const std::string& path, const RateOptions& options) {
  std::optional<TimeZone> zone;
  if (!options.timezone.empty()) zone = TimeZone::named(options.timezone);
  RateFile read = read_rate_file(path, kind, zone);
  return {.name = fmt::format("file {}", excerpt(path, 200)),
          .known = {.steps = std::move(read.steps), .note = std::move(read.note)}};
}

}  // namespace

RateSource open_rate_source(RateKind kind, std::string_view text, const RateOptions& options) {
  const bool is_carbon = kind == RateKind::kCarbon;
  text = trim(text);
  const auto number =
      parse_number(text, contains(text, ",") ? DecimalMark::kUnknown : DecimalMark::kPoint);
  if (number && (number.value >= 0 || !is_carbon)) return constant(number.value);

  std::string_view rest = text;
  const std::string provider = folded(take_until(rest, ':'));
  if (is_carbon && provider == "electricitymaps") return electricity_maps(rest, options);
  if (!is_carbon && provider == "openei") return openei(rest, options);
  if (std::error_code ignored; text != "-" && std::filesystem::exists(text, ignored))
    return file(kind, std::string(text), options);
  throw Error(fmt::format("'{}' is not a {}, nor a file that exists", excerpt(text, 200),
                          is_carbon ? "carbon intensity" : "price"),
              is_carbon ? "Give grams per kWh such as 400, a CSV file, or electricity-maps:ZONE."
                        : "Give a price per kWh such as 0.14, a CSV file, or openei:LABEL.");
}

}  // namespace gputally::meter
