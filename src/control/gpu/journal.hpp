#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/control.hpp"

/// What each changed knob was before, on disk before the change, so that it can be set back
/// whatever becomes of the process. docs/restoring.md gives the files and the reasoning.
namespace gputally::control {

/// This user's journals: `gputally-UID` under `GPUTALLY_STATE_DIR` if that is set, or else
/// /run/gputally for root and /var/tmp/gputally-UID for others. Processes keep out of each other's
/// way by these folders, so the daemon uses the same.
std::filesystem::path journal_folder();
/// Where that is if `GPUTALLY_STATE_DIR` is `state_folder`.
std::filesystem::path journal_folder_under(const std::filesystem::path& state_folder);

/// The changes of one owner. A knob has one owner at a time, from its first change until it is
/// restored. Calls about different GPUs may run at once, and a hung one holds up no other GPU.
class Journal {
 public:
  /// An `Error` if the folder cannot be made, or if another user could write to it.
  explicit Journal(const std::filesystem::path& folder = journal_folder());
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  /// Restores nothing: what is still changed becomes abandoned, as after a crash.
  ~Journal();

  /// Records the original unless it has, and then sets. What a dead owner left of that knob is
  /// restored first, and a living one makes it `kBusy`. A first change that is refused leaves no
  /// record. `slurm_job` names the job whose end may undo it even while this process lives.
  device::Outcome change(device::Control& gpu, const device::Setting& setting,
                         const std::string& slurm_job = "");

  /// Sets the original again and forgets it. If that fails, the record stays for another try. A
  /// knob that this journal has not changed is left alone.
  device::Outcome restore(device::Control& gpu, device::Knob knob);

  /// Nothing unless this journal has changed the knob. Clocks that cannot be read were unlocked.
  [[nodiscard]] std::optional<device::Setting> original(const device::Control& gpu,
                                                        device::Knob knob) const;

  /// A file on which this process holds a lock for as long as the journal lives.
  [[nodiscard]] const std::filesystem::path& owner_file() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// One changed knob.
struct JournalEntry {
  std::filesystem::path file;
  /// Whose file it is.
  std::uint32_t uid = 0;
  /// Why it cannot be used, if it cannot. The rest is then unknown.
  std::string defect;
  /// It stands for all that was not read of a crowded folder, which is its `file`.
  bool is_unread_rest = false;

  std::string gpu_uuid;
  bool is_simulated = false;
  device::Setting original;
  /// What the knob may stand at through the owner: its last two settings.
  std::vector<device::Setting> applied;
  /// The name of the `owner_file`.
  std::string owner;
  std::int64_t pid = 0;
  std::string slurm_job;
  bool is_of_this_boot = true;
  bool is_owner_alive = false;
};

/// Of an entry that has a `defect`.
Warning warning_about(const JournalEntry& entry);

/// Changes nothing. A folder that is absent, or that others could write to, has none.
std::vector<JournalEntry> read_journals(const std::filesystem::path& folder = journal_folder());

/// Every user's folder on this machine, this user's first.
std::vector<std::filesystem::path> all_journal_folders();

struct Recovery {
  enum class Result : std::uint8_t {
    kRestored,
    kObsolete,  ///< The machine has restarted, or somebody has set the knob since. It is forgotten.
    kFailed,    ///< The record stays.
  };

  JournalEntry entry;
  Result result = Result::kRestored;
  /// A clause, unless it was restored.
  std::string cause;
};

/// Restores what dead owners left on `gpus`, from a folder of this user's. Entries of other GPUs
/// stay, and are not reported. `also` chooses entries to restore although their owner lives.
std::vector<Recovery> recover(const std::vector<device::Control*>& gpus,
                              const std::filesystem::path& folder = journal_folder(),
                              const std::function<bool(const JournalEntry&)>& also = {});

}  // namespace gputally::control
