#include "app/doctor/limits.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "control/gpu/daemon_link.hpp"

namespace gputally::doctor {
namespace {

using Controls = std::vector<std::unique_ptr<device::Control>>;

std::optional<Warning> problem_with(const control::JournalEntry& entry) {
  if (!entry.defect.empty()) return control::warning_about(entry);
  if (entry.is_owner_alive) return std::nullopt;
  return Warning{
      .id = "journal-left",
      .text = fmt::format("Process {} of user {} died without setting {} back to {}.", entry.pid,
                          entry.uid, entry.gpu_uuid, describe(entry.original)),
      .remedy =
          "Run `gputally restore` as that user or as root. A Slurm epilog can do "
          "so after every job."};
}

/// Why no permission would help, if none would.
std::string obstacle_in(const Controls& gpus) {
  for (const auto& gpu : gpus) {
    const int number = gpu->info.ordinals.front();
    if (gpu->is_shared) return fmt::format("the job holds only a part of GPU {}", number);
    if (const auto limit = gpu->get(device::Knob::kPowerLimit); !limit.value)
      return fmt::format("on GPU {}, {}", number, limit.outcome.cause);
  }
  return "";
}

std::string objection_of(control::DaemonLink& daemon, const Controls& gpus) {
  for (const auto& gpu : gpus) {
    if (!daemon.id_of(gpu->info))
      return fmt::format("it lists no GPU that is sure to be {}.", gpu->info.uuid);
    if (const auto offer = daemon.offer(gpu->info); offer && !offer->objection.empty())
      return offer->objection + (offer->objection.ends_with('.') ? "" : ".");
  }
  return "";
}

std::shared_ptr<control::DaemonLink> reach_daemon(Limits& limits) try {
  auto daemon = control::DaemonLink::find();
  if (daemon) limits.daemon = excerpt(daemon->address().shown(), 300);
  return daemon;
} catch (const Error& error) {
  limits.problems.push_back({.id = "daemon-unusable",
                             .text = fmt::format("No daemon can set limits: {}.", error.what()),
                             .remedy = error.remedy()});
  return nullptr;
}

}  // namespace

Limits look_at_journals() {
  Limits limits;
  for (const auto& folder : control::all_journal_folders()) {
    for (control::JournalEntry& entry : control::read_journals(folder)) {
      if (entry.defect.empty() && !entry.is_of_this_boot) continue;
      if (auto problem = problem_with(entry)) limits.problems.push_back(std::move(*problem));
      if (entry.defect.empty()) limits.changes.push_back(std::move(entry));
    }
  }
  return limits;
}

void look_for_route(const DeviceSelection& selection, std::optional<bool> may_set, Limits& limits) {
  const Controls gpus = device::find_controls(selection).gpus;
  const auto daemon = reach_daemon(limits);
  if (gpus.empty()) return;
  const auto conclude = [&](const char* route, std::string verdict) {
    limits.route = route;
    limits.verdict = std::move(verdict);
  };
  if (const std::string obstacle = obstacle_in(gpus); !obstacle.empty()) {
    conclude("none", fmt::format("Power limits cannot be set: {}.", obstacle));
  } else if (may_set == true || gpus.front()->info.is_simulated) {
    conclude("direct", "Power limits can be set directly.");
  } else if (!daemon) {
    conclude(may_set.has_value() ? "none" : "",
             "Setting power limits needs root: ask the administrator to run gputallyd.");
  } else if (const std::string objection = objection_of(*daemon, gpus); !objection.empty()) {
    conclude("none", "The daemon would not set power limits: " + objection);
  } else {
    conclude("daemon", "Power limits can be set through the daemon.");
  }
}

}  // namespace gputally::doctor
