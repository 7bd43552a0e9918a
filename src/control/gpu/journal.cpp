#include "control/gpu/journal.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>
#include <system_error>

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "control/gpu/journal_files.hpp"

namespace gputally::control {
namespace {

using device::Control;
using device::Knob;
using device::Outcome;
using device::Refusal;
using device::Setting;

/// AMD keeps a limit in whole watts.
constexpr std::int64_t kRoundingMw = 999;

std::string system_cause() { return std::generic_category().message(errno); }

Outcome busy(std::string cause) { return {.refusal = Refusal::kBusy, .cause = std::move(cause)}; }

Outcome turn_missed() {
  return {.refusal = Refusal::kFailed, .cause = "another change to it has not finished"};
}

Outcome held_by(const JournalEntry& entry) {
  return busy(fmt::format("process {} of user {} has changed it, and {}", entry.pid, entry.uid,
                          entry.is_owner_alive ? "still runs" : "died"));
}

/// Whether the knob stands where the entry's owner put it, as far as can be told.
bool stands_as_applied(const JournalEntry& entry, const std::optional<Setting>& now) {
  if (!now || entry.applied.empty()) return true;
  return std::ranges::any_of(entry.applied, [&](const Setting& applied) {
    return std::abs(applied.value - now->value) <=
           (now->knob == Knob::kPowerLimit ? kRoundingMw : 0);
  });
}

/// A refusal does not matter if the knob stands there anyway.
Outcome set_back(Control& gpu, const Setting& original) {
  const Outcome outcome = gpu.set(original);
  return outcome || gpu.get(original.knob).value == original ? Outcome{} : outcome;
}

/// The caller has the GPU's turn.
Recovery recover_entry(const JournalFolder& folder, Control& gpu, const JournalEntry& entry) {
  using enum Recovery::Result;
  Recovery recovery{.entry = entry};
  const auto now = gpu.get(entry.original.knob).value;
  if (!entry.is_of_this_boot) {
    recovery = {.entry = entry, .result = kObsolete, .cause = "the machine has restarted since"};
  } else if (now != entry.original && !stands_as_applied(entry, now)) {
    recovery = {.entry = entry,
                .result = kObsolete,
                .cause = fmt::format("somebody has set {} since", device::describe(*now))};
  } else if (const Outcome outcome = set_back(gpu, entry.original); !outcome) {
    return {.entry = entry, .result = kFailed, .cause = outcome.cause};
  }
  folder.remove(entry.file.filename());
  return recovery;
}

/// Anybody can write a journal, so root yields to none but its own.
Outcome check_other_users(Control& gpu, Knob knob) {
  if (geteuid() == 0) return {};
  for (const auto& path : all_journal_folders()) {
    const auto folder = JournalFolder::open(path);
    if (!folder || folder->is_ours()) continue;
    const auto entry = folder->read(entry_name(gpu.info.uuid, knob));
    if (!entry || !entry->defect.empty() || !entry->is_of_this_boot) continue;
    const auto now = gpu.get(knob).value;
    if (entry->is_owner_alive || (now && now != entry->original && stands_as_applied(*entry, now)))
      return held_by(*entry);
  }
  return {};
}

Error cannot_keep_journal(const std::filesystem::path& folder, std::string_view cause) {
  return {fmt::format("cannot keep a journal in {}: {}", folder.string(), cause),
          "Set GPUTALLY_STATE_DIR to a folder on this machine that outlives the job."};
}

JournalFolder own_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  if (mkdir(path.c_str(), 0700) == 0) chmod(path.c_str(), 0755);
  const std::string cause =
      errno == EEXIST ? "it must be a folder that only this user can write to" : system_cause();
  auto folder = JournalFolder::open(path);
  if (folder && folder->is_ours()) return std::move(*folder);
  throw cannot_keep_journal(path, cause);
}

}  // namespace

struct Journal::State {
  JournalFolder folder;
  std::filesystem::path owner_file;
  std::string owner = owner_file.filename();
  launch::Descriptor claim = folder.claim(owner);
  pid_t pid = getpid();

  std::mutex mutex;
  /// By `entry_name`. They are kept here too, in case the files are tidied away.
  std::map<std::string, JournalEntry> held;

  std::optional<JournalEntry> find(const std::string& name) {
    const std::scoped_lock lock(mutex);
    const auto found = held.find(name);
    return found != held.end() ? std::optional(found->second) : std::nullopt;
  }

  void forget(const std::string& name) {
    const std::scoped_lock lock(mutex);
    held.erase(name);
  }

  Outcome record(const std::string& name, const JournalEntry& entry) {
    if (!folder.write(entry)) {
      return {.refusal = Refusal::kFailed,
              .cause = fmt::format("the journal in {} cannot be written: {}",
                                   owner_file.parent_path().string(), system_cause())};
    }
    const std::scoped_lock lock(mutex);
    held[name] = entry;
    return {};
  }

  void erase(const std::string& name) {
    folder.remove(name);
    forget(name);
  }

  /// A driver or a site's command may clamp or round the value. After a crash, that must not pass
  /// for somebody else's setting.
  Outcome set_and_note(Control& gpu, const Setting& setting, JournalEntry entry) {
    Outcome outcome = gpu.set(setting);
    if (setting.is_of_clocks()) return outcome;
    const auto taken = gpu.get(setting.knob).value;
    if (taken == entry.original || stands_as_applied(entry, taken) || !taken->is_well_formed())
      return outcome;
    entry.applied.back() = *taken;
    record(entry_name(gpu.info.uuid, setting.knob), entry);
    return outcome;
  }

  /// Deals with an entry that is not this journal's.
  Outcome clear(Control& gpu, const JournalEntry& entry) const {
    if (!entry.defect.empty())
      return busy(fmt::format("{} is in the way, and {}", entry.file.string(), entry.defect));
    if (entry.is_owner_alive) return held_by(entry);
    const Recovery recovery = recover_entry(folder, gpu, entry);
    if (recovery.result != Recovery::Result::kFailed) return {};
    return busy(fmt::format("{}, and restoring fails: {}", held_by(entry).cause, recovery.cause));
  }

  Outcome change_first(Control& gpu, const Setting& setting, const std::string& slurm_job) {
    const Knob knob = setting.knob;
    const std::string name = entry_name(gpu.info.uuid, knob);
    if (Outcome free = check_other_users(gpu, knob); !free) return free;
    const auto [found, unread] = gpu.get(knob);
    if (!found && !setting.is_of_clocks()) return unread;
    JournalEntry entry{.gpu_uuid = gpu.info.uuid,
                       .is_simulated = gpu.info.is_simulated,
                       .original = found.value_or(Setting::unlocked(knob)),
                       .owner = owner,
                       .pid = pid,
                       .slurm_job = slurm_job};
    if (!entry.original.is_well_formed())
      return {.refusal = Refusal::kUnsupported, .cause = "the driver tells no value to return to"};
    if (!setting.is_of_clocks()) entry.applied = {setting};

    Outcome outcome = record(name, entry);
    if (outcome && folder.is_crowded()) {
      outcome = {.refusal = Refusal::kFailed,
                 .cause = fmt::format("{} has too many files for the change to be undone after a "
                                      "crash; move away those that are not gputally's",
                                      owner_file.parent_path().string())};
    }
    // Users share no lock. Of two who start together, each writes before it looks for the other.
    if (outcome) outcome = check_other_users(gpu, knob);
    if (outcome && gpu.get(knob).value != found) outcome = busy("something else is changing it");
    if (!outcome) {
      erase(name);
      return outcome;
    }
    outcome = set_and_note(gpu, setting, entry);
    const bool may_have_changed =
        outcome.refusal == Refusal::kFailed || outcome.refusal == Refusal::kLost;
    if (!outcome && (!may_have_changed || set_back(gpu, entry.original))) erase(name);
    return outcome;
  }

  Outcome change_again(Control& gpu, const Setting& setting, JournalEntry entry, bool is_on_disk) {
    if (!setting.is_of_clocks())
      entry.applied = {gpu.get(setting.knob).value.value_or(entry.applied.back()), setting};
    // Clocks change many times a second, and their entry does not.
    if (!setting.is_of_clocks() || !is_on_disk) {
      if (Outcome kept = record(entry_name(gpu.info.uuid, setting.knob), entry); !kept) return kept;
    }
    return set_and_note(gpu, setting, std::move(entry));
  }
};

Journal::Journal(const std::filesystem::path& folder)
    : state_(new State{.folder = own_folder(folder), .owner_file = folder / new_owner_name()}) {
  if (!state_->claim) throw cannot_keep_journal(folder, system_cause());
}

Journal::~Journal() {
  if (state_->pid == getpid()) state_->folder.remove(state_->owner);
}

const std::filesystem::path& Journal::owner_file() const { return state_->owner_file; }

Outcome Journal::change(Control& gpu, const Setting& setting, const std::string& slurm_job) {
  if (!setting.is_well_formed())
    return {.refusal = Refusal::kInvalid, .cause = "the value is out of range"};
  const JournalFolder::Turn turn(state_->folder, gpu.info.uuid);
  if (!turn) return turn_missed();
  const std::string name = entry_name(gpu.info.uuid, setting.knob);
  const auto on_disk = state_->folder.read(name);
  if (on_disk && on_disk->owner != state_->owner) {
    state_->forget(name);
    if (Outcome cleared = state_->clear(gpu, *on_disk); !cleared) return cleared;
  }
  const auto held = state_->find(name);
  return held ? state_->change_again(gpu, setting, *held, on_disk.has_value())
              : state_->change_first(gpu, setting, slurm_job);
}

Outcome Journal::restore(Control& gpu, Knob knob) {
  const std::string name = entry_name(gpu.info.uuid, knob);
  if (!state_->find(name)) return {};
  // Even without the turn: a cap left behind is worse than a race to lift it.
  const JournalFolder::Turn turn(state_->folder, gpu.info.uuid);
  const auto held = state_->find(name);
  const auto on_disk = state_->folder.read(name);
  // An epilog has restored it, and the knob has a new owner.
  if (!held || (on_disk && on_disk->defect.empty() && on_disk->owner != state_->owner)) {
    state_->forget(name);
    return {};
  }
  Outcome outcome = set_back(gpu, held->original);
  if (outcome) state_->erase(name);
  return outcome;
}

std::optional<Setting> Journal::original(const Control& gpu, Knob knob) const {
  const auto held = state_->find(entry_name(gpu.info.uuid, knob));
  return held ? std::optional(held->original) : std::nullopt;
}

std::vector<Recovery> recover(const std::vector<Control*>& gpus,
                              const std::filesystem::path& folder,
                              const std::function<bool(const JournalEntry&)>& also) {
  const auto opened = JournalFolder::open(folder);
  if (!opened || !opened->is_ours()) return {};
  const auto is_due = [&](const JournalEntry& entry) {
    return entry.defect.empty() && (!entry.is_owner_alive || (also && also(entry)));
  };
  std::vector<Recovery> recoveries;
  for (const JournalEntry& seen : opened->read_all()) {
    const auto gpu = std::ranges::find(gpus, seen.gpu_uuid,
                                       [](const Control* control) { return control->info.uuid; });
    if (!is_due(seen)) continue;
    if (gpu == gpus.end()) {
      if (!seen.is_of_this_boot) opened->remove(seen.file.filename());
      continue;
    }
    const JournalFolder::Turn turn(*opened, seen.gpu_uuid);
    // The guard, the epilog and the next run may all be here, and the first does it.
    if (const auto entry = opened->read(seen.file.filename()); entry && is_due(*entry))
      recoveries.push_back(recover_entry(*opened, **gpu, *entry));
  }
  opened->remove_dead_owners();
  return recoveries;
}

}  // namespace gputally::control
