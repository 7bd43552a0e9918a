#include "app/run/wire.hpp"

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <type_traits>
#include <utility>

#include <nlohmann/json.hpp>

#include "base/error.hpp"

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds these by their arguments' namespaces
namespace gputally {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Period, begin_s, end_s)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Warning, id, text, remedy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Notice, id, level, text, remedy, command)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, kind, vendor, uuid, name, pci_address, index,
                                   ordinals, share, note, is_simulated, parts)

namespace job {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TimeSplit, working_s, stalled_s, longest_stall_s, idle_start_s,
                                   paused_s, pauses, longest_pause_s, idle_tail_s)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Moment, unix_s, span_s, power_w, util_pct, memory_mib)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Behaviour, split, mean_util_pct, active_util_pct,
                                   mean_sm_active_pct, peak_memory_mib, memory_total_mib,
                                   peak_temperature_c, peak_power_w, power_limit_w, braked_s,
                                   timeline)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceUse, info, node, slices, basis, period, measured_s,
                                   energy_j, uncertainty_j, observed_j, unobserved_s, idle_power_w,
                                   cost, carbon_g, behaviour)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankEnd, rank, node, exit_code, signal)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RateSource, source, note, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobUse, period, ranks, devices, notices, local_units,
                                   shared_units, unit_name, price, carbon, currency, recordings)

}  // namespace job

namespace run {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Arrival, rank, devices, warnings, outputs)
// NOLINTEND(misc-use-internal-linkage)

namespace {

constexpr int kVersion = 1;
constexpr const char* kVersionRemedy = "Use the same gputally on every node.";

[[noreturn]] void refuse_as_garbled() {
  throw Error("a rank's figures are garbled", kVersionRemedy);
}

constexpr DeviceKind last_of(DeviceKind /*any*/) { return DeviceKind::kBoard; }
constexpr Basis last_of(Basis /*any*/) { return Basis::kModelled; }
constexpr Notice::Level last_of(Notice::Level /*any*/) { return Notice::Level::kWarning; }

/// Left to itself, nlohmann casts any number to an integer or an enum, in range or not.
template <typename T, typename = void>
struct Checked {
  static constexpr bool kMayBeNull =
      std::same_as<T, Maybe<>> || std::same_as<T, std::optional<int>>;

  template <typename Json>
  static void to_json(Json& to, const T& value) {
    if constexpr (kMayBeNull) {
      to = value ? Json(*value) : Json();
    } else {
      nlohmann::adl_serializer<T>::to_json(to, value);
    }
  }

  template <typename Json>
  static void from_json(const Json& from, T& value) {
    if constexpr (kMayBeNull) {
      if (!from.is_null()) value = from.template get<std::remove_cvref_t<decltype(*value)>>();
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(from.template get<std::underlying_type_t<T>>());
      if (value > last_of(value)) refuse_as_garbled();
    } else {
      if constexpr (std::integral<T> && !std::same_as<T, bool>) {
        const auto* whole = from.template get_ptr<const std::uint64_t*>();
        const auto* negative = from.template get_ptr<const std::int64_t*>();
        const bool fits = whole != nullptr ? std::in_range<T>(*whole)
                                           : negative != nullptr && std::in_range<T>(*negative);
        if (!fits) refuse_as_garbled();
      }
      nlohmann::adl_serializer<T>::from_json(from, value);
    }
  }
};

using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t,
                                  std::uint64_t, double, std::allocator, Checked>;

}  // namespace

template <typename Message>
std::string encode(const Message& message) {
  return Json{{"schema", kVersion}, {"message", message}}.dump(-1, ' ', false,
                                                               Json::error_handler_t::replace);
}

template <typename Message>
Message decode(std::string_view text) {
  try {
    const Json whole = Json::parse(text);
    if (whole.at("schema") != kVersion)
      throw Error("a rank's figures are of another version", kVersionRemedy);
    return whole.at("message").get<Message>();
  } catch (const Json::exception&) {
    refuse_as_garbled();
  }
}

template std::string encode(const Arrival&);
template std::string encode(const job::JobUse&);
template std::string encode(const std::vector<std::string>&);
template Arrival decode(std::string_view);
template job::JobUse decode(std::string_view);
template std::vector<std::string> decode(std::string_view);

}  // namespace run
}  // namespace gputally
