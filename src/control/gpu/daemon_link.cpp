#include "control/gpu/daemon_link.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace gputally::control {
namespace {

using device::Knob;
using device::Outcome;
using device::Refusal;
using device::Setting;

constexpr int kNotFound = 404;
constexpr int kLeaseGone = 410;
/// Longer than the daemon waits for a driver, so that its own words come first.
constexpr double kLongestWriteS = 20;
constexpr std::size_t kMostReplyBytes = 1UL << 20U;

/// Not an object, unless the reply is a success that holds one.
nlohmann::json body_of(const HttpReply& reply) {
  if (!reply.is_success() || reply.body.size() > kMostReplyBytes) return {};
  return nlohmann::json::parse(reply.body, nullptr, false);
}

const nlohmann::json& member(const nlohmann::json& object, std::string_view key) {
  static const nlohmann::json none;
  const auto found = object.find(key);
  return found != object.end() ? *found : none;
}

std::string text_in(const nlohmann::json& object, std::string_view key) {
  const auto& value = member(object, key);
  return value.is_string() ? excerpt(value.get<std::string>(), 400) : "";
}

/// No id, count, clock or limit in milliwatts is negative, or too large for an `int`.
std::optional<int> as_number(const nlohmann::json& value) {
  if (!value.is_number_unsigned() || !std::in_range<int>(value.get<std::uint64_t>()))
    return std::nullopt;
  return value.get<int>();
}

std::optional<int> number_in(const nlohmann::json& object, std::string_view key) {
  return as_number(member(object, key));
}

std::vector<int> clocks_in(const nlohmann::json& object, std::string_view key) {
  std::vector<int> clocks_mhz;
  for (const auto& value : member(object, key)) {
    if (const auto clock_mhz = as_number(value)) clocks_mhz.push_back(*clock_mhz);
  }
  return clocks_mhz;
}

/// NVML writes eight digits for the domain, and Linux four.
std::string without_leading_zeros(std::string_view address) {
  return lower(address.substr(std::min(address.find_first_not_of('0'), address.size())));
}

std::string route_for(const Setting& setting) {
  if (setting.knob == Knob::kPowerLimit)
    return fmt::format("set_power_limit?power_limit_mw={}&", setting.value);
  if (setting.knob == Knob::kPersistence)
    return fmt::format("set_persistence_mode?enabled={}&", setting.value != 0);
  const std::string_view clocks = setting.knob == Knob::kCoreClocks ? "gpu" : "mem";
  if (setting.upper == 0) return fmt::format("reset_{}_locked_clocks?", clocks);
  return fmt::format("set_{}_locked_clocks?min_clock_mhz={}&max_clock_mhz={}&", clocks,
                     setting.value, setting.upper);
}

Refusal refusal_for(int status) {
  switch (status) {
    case 400:
      return Refusal::kInvalid;
    case 401:
    case 403:
      return Refusal::kNoPermission;
    case kNotFound:
      return Refusal::kUnsupported;
    case 409:
    case 429:
      return Refusal::kBusy;
    default:
      return Refusal::kFailed;
  }
}

}  // namespace

std::shared_ptr<DaemonLink> DaemonLink::find() {
  auto address = find_daemon();
  return address ? std::make_shared<DaemonLink>(std::move(*address)) : nullptr;
}

DaemonLink::DaemonLink(DaemonAddress address, std::function<HttpReply(const DaemonRequest&)> answer)
    : client_(std::move(address)), answer_(std::move(answer)) {
  if (!answer_) answer_ = [this](const DaemonRequest& request) { return client_.send(request); };
  const HttpReply reply = answer_({.path = "/discover"});
  const nlohmann::json discovered = body_of(reply);
  const auto& groups = member(discovered, "enabled_api_groups");
  if (!groups.is_array()) throw client_.failure(reply);
  if (std::ranges::none_of(groups, [](const auto& group) { return group == "gpu-control"; })) {
    throw Error(fmt::format("the daemon at {} does not control GPUs", client_.address().shown()),
                "Ask the administrator to enable its group gpu-control.");
  }
  for (const auto& gpu : member(discovered, "gpus")) {
    const auto id = number_in(gpu, "id");
    if (!id) continue;
    gpus_.push_back({.id = *id,
                     .uuid = text_in(gpu, "uuid"),
                     .pci_address = text_in(gpu, "pci_address"),
                     .name = text_in(gpu, "name")});
  }
  if (gpus_.empty() || !gpus_.front().uuid.empty()) {
    has_leases_ = answer_({.path = "/lease/list"}).status != kNotFound;
  } else if (gpus_.front().pci_address.empty()) {
    // A cgroup or a container that hides GPUs numbers the rest from 0.
    shares_numbers_ =
        device::find_controls({.ignores_visibility = true}).gpus.size() == gpus_.size();
  }
}

std::optional<int> DaemonLink::id_of(const DeviceInfo& gpu) const {
  const auto found = std::ranges::find_if(gpus_, [&](const Gpu& theirs) {
    if (!theirs.uuid.empty()) return equals_ignoring_case(theirs.uuid, gpu.uuid);
    if (!theirs.pci_address.empty())
      return without_leading_zeros(theirs.pci_address) == without_leading_zeros(gpu.pci_address);
    return shares_numbers_ && theirs.id == gpu.index && theirs.name == gpu.name;
  });
  return found != gpus_.end() ? std::optional(found->id) : std::nullopt;
}

std::optional<DaemonOffer> DaemonLink::offer(const DeviceInfo& gpu) {
  const auto id = id_of(gpu);
  if (!id || !has_leases_) return std::nullopt;
  const HttpReply reply = send("GET", fmt::format("/gpu/get_controls?gpu_ids={}", *id));
  const nlohmann::json body = body_of(reply);
  const auto& terms = member(body, std::to_string(*id));
  if (!terms.is_object()) return DaemonOffer{.objection = client_.failure(reply).what()};
  DaemonOffer offer{.limit_mw = number_in(terms, "power_limit_mw"),
                    .core_clocks_mhz = clocks_in(terms, "gpu_clocks_mhz"),
                    .memory_clocks_mhz = clocks_in(terms, "mem_clocks_mhz")};
  if (member(terms, "allowed") != true) {
    const std::string reason = text_in(terms, "reason");
    offer.objection = reason.empty() ? "it gives no reason" : reason;
  }
  const auto min_mw = number_in(terms, "min_power_limit_mw");
  const auto max_mw = number_in(terms, "max_power_limit_mw");
  if (min_mw && max_mw) {
    offer.range = {.min_mw = *min_mw,
                   .max_mw = *max_mw,
                   .default_mw = number_in(terms, "default_power_limit_mw")};
  }
  return offer;
}

DaemonLink::Written DaemonLink::write(const DeviceInfo& gpu, const Setting& setting,
                                      const std::string& lease) {
  const auto id = id_of(gpu);
  if (!id) {
    return {.outcome = {.refusal = Refusal::kNoPermission,
                        .cause = fmt::format("the daemon at {} lists no GPU that is sure to be {}",
                                             address().shown(), gpu.uuid)}};
  }
  // zeusd cannot unlock one of an AMD GPU's clocks alone.
  const bool resets_all =
      !has_leases_ && gpu.vendor == "amd" && setting.is_of_clocks() && setting.upper == 0;
  const HttpReply reply =
      send("POST", fmt::format("/gpu/{}gpu_ids={}&block=true{}{}",
                               resets_all ? "reset_locked_clocks?" : route_for(setting), *id,
                               lease.empty() ? "" : "&lease=", percent_encoded(lease)));
  return {.outcome = outcome_of(reply), .has_lease_ended = reply.status == kLeaseGone};
}

device::Answer<std::string> DaemonLink::open_lease(int duration_s) {
  const HttpReply reply = send("POST", fmt::format("/lease/open?duration_s={}", duration_s));
  if (std::string lease = text_in(body_of(reply), "lease"); !lease.empty())
    return {.value = std::move(lease)};
  return {
      .outcome = {.refusal = refusal_for(reply.status), .cause = client_.failure(reply).what()}};
}

DaemonLink::Written DaemonLink::renew_lease(const std::string& lease, int duration_s) {
  const HttpReply reply = send("POST", fmt::format("/lease/renew?lease={}&duration_s={}",
                                                   percent_encoded(lease), duration_s));
  return {.outcome = outcome_of(reply), .has_lease_ended = reply.status == kLeaseGone};
}

Outcome DaemonLink::close_lease(const std::string& lease) {
  const HttpReply reply = send("POST", "/lease/close?lease=" + percent_encoded(lease));
  return reply.status == kLeaseGone ? Outcome{} : outcome_of(reply);
}

device::Answer<std::int64_t> DaemonLink::end_job(const std::string& job_id) {
  const HttpReply reply = send("POST", "/lease/end_job?job_id=" + percent_encoded(job_id));
  if (const auto ended = number_in(body_of(reply), "ended")) return {.value = ended};
  // Only the daemon's own word counts, since a user's requests could make it late.
  return {.outcome = {.refusal = reply.status >= 500 ? Refusal::kFailed : Refusal::kBusy,
                      .cause = client_.failure(reply).what()}};
}

HttpReply DaemonLink::send(const char* method, std::string path) {
  const std::scoped_lock lock(mutex_);
  return answer_({.method = method, .path = std::move(path), .timeout_s = kLongestWriteS});
}

Outcome DaemonLink::outcome_of(const HttpReply& reply) const {
  if (reply.is_success()) return {};
  return {.refusal = refusal_for(reply.status), .cause = client_.failure(reply).what()};
}

}  // namespace gputally::control
