#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gputally/error.hpp>
#include <gputally/measurement.hpp>

namespace gputally {

class Meter;
namespace meter {
struct RatesState;
}  // namespace meter

enum class RateKind : std::uint8_t {
  kCarbon,  ///< Grams of CO2-equivalent for each kWh.
  kPrice,   ///< Money for each kWh.
};

/// Holds from `begin_unix_s` up to, but without, `end_unix_s`.
struct RateStep {
  double begin_unix_s = 0;
  double end_unix_s = 0;
  double per_kwh = 0;

  friend bool operator==(const RateStep&, const RateStep&) = default;
};

struct RateOptions {
  /// Such as `Europe/Oslo`. A tariff needs it. Without it, a file's local times are UTC.
  std::string timezone;
  /// If empty, `GPUTALLY_ELECTRICITY_MAPS_TOKEN` or `GPUTALLY_OPENEI_KEY`.
  std::string token;
  /// If empty, `GPUTALLY_ELECTRICITY_MAPS_URL` or `GPUTALLY_OPENEI_URL`, or else the provider's.
  std::string url;
  double timeout_s = 10;
};

/// What some energy cost, in grams or in money. No PUE is applied.
struct Charge {
  struct Part {
    RateStep step;
    double energy_j = 0;
  };

  /// Missing unless the energy is known, and a rate for all of the time.
  std::optional<double> amount;
  /// Why it is missing.
  std::string reason;
  /// Where the rates came from, with no secret.
  std::string source;
  /// What the rates assume or leave out, if anything.
  std::string note;
  /// In order of time. They add up to the energy, and there are none if `amount` is missing.
  std::vector<Part> parts;
};

/// The carbon intensity or price of electricity over time. Copies share what they know, and may be
/// used from any thread. Only `refresh` uses the network.
class Rates {
 public:
  /// `source` is a number, a CSV file, `electricity-maps:ZONE` or `openei:LABEL`; see
  /// docs/rates.md. Throws `Error` for a bad source, file or option.
  Rates(RateKind kind, std::string_view source, const RateOptions& options = {});
  /// From the caller's own provider, which `source` names.
  Rates(std::string source, const std::vector<RateStep>& steps);

  /// They replace what was known for their time. Throws `Error` if they overlap each other.
  void add(const std::vector<RateStep>& steps) const;

  /// Whether it is time to `refresh`; never without a provider. A provider forgets after a day, so
  /// check at least hourly while a job runs, and at its end.
  [[nodiscard]] bool is_stale() const;
  /// Asks the provider, if any, and waits up to the time-out. A failure returns false, loses
  /// nothing, and becomes the reason for whatever is missing.
  bool refresh() const;  // NOLINT(modernize-use-nodiscard): a charge tells of the failure too

  [[nodiscard]] const std::string& source() const;
  /// `USD` for a tariff of the United States; empty where the source does not say.
  [[nodiscard]] std::string currency() const;
  /// Cut to this time, with gaps where no rate is known.
  [[nodiscard]] std::vector<RateStep> steps(double begin_unix_s, double end_unix_s) const;

  /// For the devices of one kind, in a window of `meter`.
  [[nodiscard]] Charge charge(const Meter& meter, const Measurement& window,
                              DeviceKind kind = DeviceKind::kGpu) const;
  /// `power_w`, as from `Meter::energy_timeline`, says how the energy was spread over the time.
  /// Where it is silent, the mean power stands in.
  [[nodiscard]] Charge charge(double begin_unix_s, double end_unix_s,
                              std::optional<double> energy_j,
                              const std::vector<TimelinePoint>& power_w = {}) const;

 private:
  std::shared_ptr<meter::RatesState> state_;
};

}  // namespace gputally
