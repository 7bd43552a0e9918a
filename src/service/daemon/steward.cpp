#include "service/daemon/steward.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <ranges>
#include <system_error>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/system.hpp"
#include "service/daemon/admin_files.hpp"
#include "service/daemon/say.hpp"

namespace gputally::service::daemon {
namespace {

/// More than changes may take, so that a full queue of those keeps no lease from closing.
constexpr std::size_t kMostWaitingForSettling = 4 * GpuKeeper::kMostWaitingChanges;
/// A daemon that was killed keeps its lock until the kernel has cleared it away.
constexpr double kLongestDyingS = 1;

/// `--state-dir` means what `GPUTALLY_STATE_DIR` does, so that `gputally restore` can be led there.
std::filesystem::path journal_folder_in(const std::string& state_folder) {
  if (state_folder.empty()) return control::journal_folder();
  return control::journal_folder_under(std::filesystem::absolute(state_folder));
}

/// False with `errno` set.
bool locks_within(const launch::Descriptor& file, double wait_s) {
  const double until_s = monotonic_s() + wait_s;
  while (flock(file.number(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK || monotonic_s() >= until_s) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

launch::Descriptor lock_state_folder(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "gputallyd.lock";
  launch::Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (file && locks_within(file, kLongestDyingS)) return file;
  if (errno == EWOULDBLOCK) {
    throw Error(fmt::format("another gputallyd is using the state folder {}", folder.native()),
                "Stop that one first. Only one daemon should control a machine's GPUs.");
  }
  throw Error(
      fmt::format("cannot lock {}: {}", path.native(), std::generic_category().message(errno)),
      "Give --state-dir a local folder that the daemon's user may write to.");
}

/// One that a killed daemon started would otherwise set its cap after this one has restored.
void wait_for_orphaned_commands(const std::filesystem::path& witness, const Overrides& overrides) {
  const launch::Descriptor file(open(witness.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  if (!file || locks_within(file, 0)) return;
  say("waiting for a command that the last daemon left running");
  double longest_s = 0;
  for (const auto& [name, each] : overrides) longest_s = std::max(longest_s, each.timeout_s);
  if (locks_within(file, longest_s)) return;
  say("warning: that command still runs, and what it changes from now on is not undone.");
  unlink(witness.c_str());
}

/// No keeper comes upon these.
void report_stray_entries(const std::filesystem::path& folder, const Controls& gpus,
                          AuditLog& audit) {
  for (const control::JournalEntry& entry : control::read_journals(folder)) {
    const auto is_its_gpu = [&](const auto& each) {
      return each.second->info.uuid == entry.gpu_uuid;
    };
    if (entry.is_owner_alive || !entry.is_of_this_boot || std::ranges::any_of(gpus, is_its_gpu))
      continue;
    const std::string error =
        entry.defect.empty()
            ? fmt::format("{} was left alone: its GPU is not here.", entry.file.native())
            : control::warning_about(entry).text;
    audit.record("unrestored", {{"gpu", Json()}, {"error", error}});
  }
}

std::string refusal_text(const Caller& caller, int gpu, const Holdings& holdings) {
  if (!caller.peer.credentials) {
    return fmt::format("The policy does not allow {} to change GPU {}. Ask the administrator to.",
                       caller.name(), gpu);
  }
  std::string evidence = "no running Slurm job of yours has the whole of it";
  if (!holdings.job_of_gpu.empty()) {
    evidence = fmt::format("Slurm gave you GPU {}, in the node's own numbers",
                           fmt::join(holdings.job_of_gpu | std::views::keys, ", "));
  }
  if (!holdings.doubt.empty()) evidence += fmt::format(" ({})", holdings.doubt);
  return fmt::format(
      "GPU {} is not yours to change: {}. Ask Slurm for it, or ask the administrator to allow {} "
      "in gputallyd's policy.",
      gpu, evidence, caller.name());
}

std::string job_of(const Caller& caller) {
  return caller.peer.credentials ? slurm_job_of(caller.peer.credentials->pid) : "";
}

}  // namespace

Steward::Steward(const Options& options, Controls gpus, AuditLog& audit)
    : lease_time_s_(options.lease_time_s),
      audit_(audit),
      policy_(read_policy(options.policy_path, gpus)),
      folder_(journal_folder_in(options.state_folder)),
      journal_(folder_),
      folder_lock_(lock_state_folder(folder_)),
      slurm_(policy_.slurm, gpus,
             {.jobs = [this] { return leases_.slurm_jobs(); },
              .tell =
                  [this](const std::string& job, bool is_running) {
                    if (is_running) {
                      leases_.prolong(job, unnamed_end_s(true));
                    } else {
                      end_job(job);
                    }
                  }}) {
  policy_.trusts_unnamed_tokens = !options.listening.socket;
  const Overrides overrides = read_overrides(options.overrides_path);
  const std::filesystem::path witness = folder_ / "commands.lock";
  wait_for_orphaned_commands(witness, overrides);
  report_stray_entries(folder_, gpus, audit);
  const Records records{.folder = folder_, .journal = journal_, .leases = leases_, .audit = audit};
  for (auto& [id, gpu] : gpus) {
    keepers_[id] = std::make_unique<GpuKeeper>(
        id, std::make_unique<OverriddenControl>(std::move(gpu), overrides, witness), records,
        options.driver_timeout_s);
  }
}

void Steward::start() { settle_and_wait(); }

bool Steward::stop() {
  leases_.shut();
  end_leases([](const Lease& /*lease*/) { return true; }, "the daemon stopped");
  return settle_and_wait();
}

bool Steward::settle_and_wait() {
  const std::set<int> gpus = unsettled_gpus();
  const auto complain = [this](const Gathering<Json>::Results& results) {
    for (const auto& [gpu, failure] : results.failures)
      audit_.record("unrestored", {{"gpu", gpu}, {"error", failure.text}});
  };
  settle({gpus, complain}, gpus);
  for (const auto& [id, keeper] : keepers_) keeper->worker().drain();
  return unsettled_gpus().empty();
}

void Steward::tend() {
  end_leases([](const Lease& lease) { return lease.process && lease.process->has_ended(); },
             "its process ended");
  end_leases([now_s = monotonic_s()](const Lease& lease) { return lease.ends_s <= now_s; },
             "its time passed");
  slurm_.watch();
  for (const auto& [id, keeper] : keepers_) keeper->tend();
}

Grants Steward::grants_of(const Caller& caller, const std::set<int>& gpus,
                          const Holdings& holdings) const {
  Grants grants;
  for (const int gpu : gpus) {
    Grant& grant = grants[gpu];
    if (policy_.allows(caller, gpu)) continue;
    if (const auto held = holdings.job_of_gpu.find(gpu); held != holdings.job_of_gpu.end()) {
      grant.slurm_job = held->second;
    } else {
      grant.refusal = refusal_text(caller, gpu, holdings);
    }
  }
  return grants;
}

void Steward::decide(const Caller& caller, const std::set<int>& gpus,
                     std::function<void(const Grants&)> then) {
  const auto& local = caller.peer.credentials;
  const Grants known = grants_of(caller, gpus, local ? slurm_.remembered(local->uid) : Holdings{});
  const auto is_granted = [](const auto& each) { return each.second.refusal.empty(); };
  if (!local || std::ranges::all_of(known, is_granted)) {
    then(known);
    return;
  }
  const auto is_decided = std::make_shared<std::atomic<bool>>(false);
  slurm_.ask(local->uid,
             [this, caller, gpus, is_decided, then = std::move(then)](const Holdings& holdings) {
               if (!is_decided->exchange(true)) then(grants_of(caller, gpus, holdings));
             });
}

Lease Steward::open_lease(const Caller& caller, Maybe<> duration_s) {
  Lease lease{.owner = caller.name()};
  if (caller.peer.credentials) lease.process = ClientProcess::find(caller.peer.credentials->pid);
  lease.ends_s = monotonic_s() + (lease.process ? duration_s : duration_s.or_else(lease_time_s_));
  if (std::string job = job_of(caller); !job.empty()) lease.slurm_jobs.insert(std::move(job));
  lease.id = leases_.open(lease);
  return lease;
}

/// In a job its time begins anew whenever Slurm says that the job runs, so it must outlast a poll.
double Steward::unnamed_end_s(bool is_in_job) const {
  return monotonic_s() + std::max(lease_time_s_, is_in_job ? slurm_.memory_s() : 0);
}

std::string Steward::lease_for(const Caller& caller, const std::optional<std::string>& named,
                               int gpu, const Grant& grant) {
  if (named) {
    leases_.add_gpu(*named, caller.name(), gpu, grant.slurm_job);
    return *named;
  }
  const std::string job = grant.slurm_job.empty() ? job_of(caller) : grant.slurm_job;
  return leases_.unnamed(caller.name(), gpu, job, unnamed_end_s(!job.empty()));
}

std::vector<Lease> Steward::end_leases(const LeaseTable::Choice& choose, std::string_view why,
                                       Ending ending) {
  // Within the table's lock, so that nobody finds a lease gone and its GPU settled.
  const auto choose_and_owe = [&](const Lease& lease) {
    if (!choose(lease)) return false;
    for (const int gpu : lease.gpus) keepers_.at(gpu)->owe_settling();
    return true;
  };
  std::vector<Lease> ended = leases_.take(choose_and_owe, ending);
  for (const Lease& lease : ended) {
    if (lease.gpus.empty()) continue;
    audit_.record("lease_ended", {{"caller", lease.owner}, {"lease", lease.id}, {"reason", why}});
  }
  return ended;
}

std::vector<Lease> Steward::end_job(const std::string& slurm_job) {
  slurm_.forget();
  return end_leases([&](const Lease& lease) { return lease.slurm_jobs.contains(slurm_job); },
                    "its job ended", Ending::kRevoked);
}

void Steward::settle(const Gathering<Json>& gathering, const std::set<int>& gpus) {
  for (const int gpu : gpus) {
    GpuKeeper& keeper = *keepers_.at(gpu);
    const auto settle_it = [&keeper] {
      keeper.settle();
      return Json();
    };
    keeper.worker().submit(gathering.task(gpu, settle_it), kMostWaitingForSettling);
  }
}

std::set<int> Steward::unsettled_gpus() const {
  std::set<int> gpus;
  for (const auto& [id, keeper] : keepers_) {
    if (!keeper->is_settled()) gpus.insert(id);
  }
  return gpus;
}

}  // namespace gputally::service::daemon
