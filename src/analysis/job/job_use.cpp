#include "analysis/job/job_use.hpp"

#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>

#include <fmt/format.h>

namespace gputally::job {
namespace {

int number_of(const DeviceInfo& info) {
  return info.ordinals.empty() ? info.index : info.ordinals.front();
}

bool overlap(Period a, Period b) { return a.begin_s < b.end_s && b.begin_s < a.end_s; }

Period hull_of(Period a, Period b) {
  return {.begin_s = std::min(a.begin_s, b.begin_s), .end_s = std::max(a.end_s, b.end_s)};
}

/// Two uses of one device add up if they are of other slices or other times. What does not add up
/// is taken from the whole device, or else from the longer.
void absorb(DeviceUse& use, DeviceUse other) {
  const auto weight_of = [](const DeviceUse& one) {
    return std::pair(one.slices.empty(), one.measured_s);
  };
  if (weight_of(other) > weight_of(use)) std::swap(use, other);
  const bool is_other_slice = !use.slices.empty() && use.slices != other.slices;
  if (!is_other_slice && overlap(use.period, other.period)) return;
  for (const auto figure :
       {&DeviceUse::energy_j, &DeviceUse::uncertainty_j, &DeviceUse::cost, &DeviceUse::carbon_g})
    use.*figure = use.*figure + other.*figure;
  use.observed_j += other.observed_j;
  use.period = hull_of(use.period, other.period);
  Behaviour& own = use.behaviour;
  if (!is_other_slice) {
    use.measured_s += other.measured_s;
    use.unobserved_s += other.unobserved_s;
    own.peak_memory_mib = greatest(own.peak_memory_mib, other.behaviour.peak_memory_mib);
    return;
  }
  for (Moment& moment : own.timeline)
    moment.power_w = moment.power_w * (1 + (other.info.share / use.info.share));
  use.info.share += other.info.share;
  if (use.info.note != other.info.note) use.info.note += ' ' + other.info.note;
  use.idle_power_w = use.idle_power_w + other.idle_power_w;
  own.peak_memory_mib = own.peak_memory_mib + other.behaviour.peak_memory_mib;
  own.memory_total_mib = own.memory_total_mib + other.behaviour.memory_total_mib;
}

void add_device(std::vector<DeviceUse>& devices, DeviceUse device) {
  const auto same = std::ranges::find_if(devices, [&](const DeviceUse& known) {
    return known.info.uuid == device.info.uuid && known.info.kind == device.info.kind &&
           known.node == device.node;
  });
  if (same == devices.end()) {
    devices.push_back(std::move(device));
  } else {
    absorb(*same, std::move(device));
  }
}

/// A rank that is confined to its own GPU knows it as number 0, as do the others theirs.
void number_apart(std::vector<DeviceUse>& devices) {
  for (std::size_t at = 1; at < devices.size(); ++at) {
    const DeviceUse& before = devices[at - 1];
    DeviceUse& device = devices[at];
    if (device.is_gpu() && before.is_gpu() && device.node == before.node &&
        number_of(device.info) <= number_of(before.info))
      device.info.ordinals = {number_of(before.info) + 1};
  }
}

void add_source(RateSource& known, const RateSource& other) {
  if (known.source.empty() || (known.reason.empty() && !other.reason.empty())) known = other;
}

void add_part(JobUse& whole, JobUse part) {
  whole.period = hull_of(whole.period, part.period);
  std::ranges::move(part.ranks, std::back_inserter(whole.ranks));
  for (DeviceUse& device : part.devices) add_device(whole.devices, std::move(device));
  for (Notice& notice : part.notices) {
    if (std::ranges::find(whole.notices, notice.text, &Notice::text) == whole.notices.end())
      whole.notices.push_back(std::move(notice));
  }
  // Nodes without a server count nothing.
  whole.local_units =
      (whole.local_units + part.local_units).or_else(greatest(whole.local_units, part.local_units));
  whole.shared_units = greatest(whole.shared_units, part.shared_units);
  if (whole.unit_name.empty()) whole.unit_name = part.unit_name;
  if (whole.currency.empty()) whole.currency = part.currency;
  add_source(whole.price, part.price);
  add_source(whole.carbon, part.carbon);
  std::ranges::move(part.recordings, std::back_inserter(whole.recordings));
}

}  // namespace

JobUse combine(std::vector<JobUse> parts) {
  JobUse whole;
  if (!parts.empty()) whole.period = parts.front().period;
  for (JobUse& part : parts) add_part(whole, std::move(part));
  std::ranges::stable_sort(whole.ranks, {}, &RankEnd::rank);
  std::ranges::sort(whole.devices, {}, [](const DeviceUse& device) {
    return std::tuple<DeviceKind, const std::string&, int, const std::string&, const std::string&>(
        device.info.kind, device.node, number_of(device.info), device.info.pci_address,
        device.info.uuid);
  });
  number_apart(whole.devices);
  std::ranges::sort(whole.recordings);
  whole.recordings.erase(std::ranges::unique(whole.recordings).begin(), whole.recordings.end());
  return whole;
}

std::optional<int> exit_code_of(const JobUse& use) {
  std::optional<int> code = 0;
  for (const RankEnd& rank : use.ranks) {
    if (rank.exit_code.value_or(0) != 0) return rank.exit_code;
    if (!rank.exit_code) code.reset();
  }
  return code;
}

Maybe<> total_of(const JobUse& use, DeviceKind kind, Maybe<> DeviceUse::* figure) {
  Maybe<> total;
  for (const DeviceUse& device : use.devices) {
    if (device.info.kind != kind) continue;
    if (!(device.*figure)) return {};
    total = total.value_or(0) + *(device.*figure);
  }
  return total;
}

Maybe<> gpu_energy_above_idle_j(const JobUse& use) {
  Maybe<> above_j = total_of(use, DeviceKind::kGpu, &DeviceUse::energy_j);
  for (const DeviceUse& device : use.devices) {
    if (device.is_gpu()) above_j = above_j - (device.idle_power_w * device.measured_s);
  }
  return above_j < 0.0 ? 0.0 : above_j;
}

TimeSplit gpu_time_split(const JobUse& use) {
  TimeSplit total;
  for (const DeviceUse& device : use.devices) {
    if (!device.is_gpu()) continue;
    const TimeSplit& own = device.behaviour.split;
    for (const auto part : {&TimeSplit::working_s, &TimeSplit::stalled_s, &TimeSplit::idle_start_s,
                            &TimeSplit::paused_s, &TimeSplit::idle_tail_s})
      total.*part += own.*part * device.info.share;
    total.pauses += own.pauses;
    total.longest_pause_s = std::max(total.longest_pause_s, own.longest_pause_s);
    total.longest_stall_s = std::max(total.longest_stall_s, own.longest_stall_s);
  }
  return total;
}

std::string label_of(const DeviceUse& device) {
  constexpr std::array kKinds{"GPU", "CPU", "DRAM"};
  if (device.info.kind == DeviceKind::kBoard) return "Board";
  return fmt::format("{} {}", kKinds.at(static_cast<std::size_t>(device.info.kind)),
                     number_of(device.info));
}

std::string name_of(const DeviceUse& device, const JobUse& use) {
  const auto is_elsewhere = [&](const RankEnd& rank) { return rank.node != device.node; };
  if (std::ranges::none_of(use.ranks, is_elsewhere)) return label_of(device);
  return fmt::format("{} {}", device.node, label_of(device));
}

std::vector<std::string> nodes_of(const JobUse& use) {
  std::vector<std::string> nodes;
  nodes.reserve(use.ranks.size());
  for (const RankEnd& rank : use.ranks) nodes.push_back(rank.node);
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  return nodes;
}

}  // namespace gputally::job
