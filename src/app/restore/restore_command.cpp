#include "app/restore/restore_command.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <unistd.h>

#include "app/restore/sweep.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "control/gpu/daemon_link.hpp"

namespace gputally {
namespace {

using control::Recovery;
using Result = Recovery::Result;

Table recoveries_table(const std::vector<Recovery>& recoveries) {
  constexpr std::array kResults{"restored", "obsolete", "failed"};
  Table table{.key = "settings",
              .title = "Settings that were left changed",
              .columns = {{"gpu", "GPU"},
                          {"original", "Original"},
                          {"result", "Result"},
                          {"cause", "Because"},
                          {"uid", "User", Unit::kCount},
                          {"pid", "Process", Unit::kCount},
                          {"slurm_job", "Job"},
                          {"file", "Journal"}},
              .prominence = Prominence::kSummary,
              .summary_columns = {"gpu", "original", "result"},
              .is_shown_whole = true};
  for (const auto& [entry, result, cause] : recoveries) {
    const bool is_read = entry.defect.empty();
    table.rows.push_back(
        {Value::unless_empty(entry.gpu_uuid), is_read ? Value(describe(entry.original)) : Value(),
         kResults.at(static_cast<std::size_t>(result)), Value::unless_empty(cause), entry.uid,
         is_read ? Value(entry.pid) : Value(), Value::unless_empty(entry.slurm_job),
         to_clean_utf8(entry.file.string())});
  }
  return table;
}

Notice notice_about(const Recovery& recovery) {
  const control::JournalEntry& entry = recovery.entry;
  if (!entry.defect.empty()) {
    const Warning warning = control::warning_about(entry);
    return {.id = warning.id,
            .level = Notice::Level::kWarning,
            .text = warning.text,
            .remedy = warning.remedy};
  }
  const std::string text = fmt::format("{} was not set back to {}: {}.", entry.gpu_uuid,
                                       describe(entry.original), recovery.cause);
  if (recovery.result == Result::kObsolete)
    return {.id = "journal-obsolete", .level = Notice::Level::kWarning, .text = text};
  return {.id = "restore-failed",
          .level = Notice::Level::kWarning,
          .text = text,
          .remedy = entry.uid == geteuid()
                        ? "Run `gputally restore` again once that is mended."
                        : fmt::format("That is the word of user {}, and was tried with that user's "
                                      "rights. Set it yourself only if you believe it.",
                                      entry.uid)};
}

std::string answer_about(const std::vector<Recovery>& recoveries, bool is_partial) {
  const char* scope = is_partial ? ", as far as the journals were read" : "";
  if (recoveries.empty())
    return fmt::format("No dead process has left a setting changed{}.", scope);
  return fmt::format("Restored {} of {}{}.",
                     std::ranges::count(recoveries, Result::kRestored, &Recovery::result),
                     counted(std::ssize(recoveries), "setting"), scope);
}

/// Were other users' journals to count, any of them could fail an epilog and so drain the node.
bool is_own_failure(const Recovery& recovery) {
  return recovery.result == Result::kFailed && recovery.entry.uid == geteuid();
}

struct DaemonNews {
  Value leases_ended;
  /// Why it could not restore a GPU, if it could not.
  std::string failure;
};

/// What a daemon that is down has left, the sweep restores.
DaemonNews tell_daemon(const std::string& job_id, std::vector<Notice>& notices) {
  if (job_id.empty() || geteuid() != 0) return {};
  std::string cause;
  try {
    const auto daemon = control::DaemonLink::find();
    if (!daemon || !daemon->has_leases()) return {};
    const auto [ended, outcome] = daemon->end_job(job_id);
    if (ended) return {.leases_ended = *ended};
    if (outcome.refusal == device::Refusal::kFailed) return {.failure = outcome.cause};
    cause = outcome.cause;
  } catch (const Error& error) {
    cause = error.what();
  }
  notices.push_back({.id = "daemon-not-told",
                     .level = Notice::Level::kWarning,
                     .text = fmt::format("The daemon was not told that the job ended: {}.", cause),
                     .remedy = "See `systemctl status gputallyd`."});
  return {};
}

}  // namespace

void run_restore(const RestoreRequest& request) {
  std::vector<Recovery> recoveries = restore::sweep(request.job_id);
  Document document{.title = "Restoring GPUs' settings", .hint = ""};
  const auto [ended, daemon_failure] = tell_daemon(request.job_id, document.notices);
  for (const Recovery& recovery : recoveries) {
    document.simulated |= recovery.entry.is_simulated;
    if (recovery.result != Result::kRestored) document.notices.push_back(notice_about(recovery));
  }
  const bool is_own_folder_crowded = std::ranges::any_of(recoveries, [](const Recovery& each) {
    return each.entry.is_unread_rest && is_own_failure(each);
  });
  const bool is_partial =
      std::erase_if(recoveries, [](const Recovery& each) { return each.entry.is_unread_rest; }) > 0;
  document.answer = {answer_about(recoveries, is_partial)};
  document.sections.push_back(
      {.key = "settings",
       .title = "Settings",
       .facts = {{.key = "daemon_leases_ended",
                  .label = "Leases that the daemon ended",
                  .unit = Unit::kCount,
                  .value = ended,
                  .note = ended.is_known() || !daemon_failure.empty()
                              ? daemon_failure
                              : "That needs root, --job and a running gputallyd.",
                  .prominence = ended.is_known() ? Prominence::kSummary : Prominence::kData}},
       .tables = {recoveries_table(recoveries)}});
  publish(document, request.output);

  if (!daemon_failure.empty()) {
    throw Error("the daemon could not restore every GPU: " + daemon_failure,
                "It keeps trying. Look for the driver's errors in `dmesg`.");
  }
  if (is_own_folder_crowded) {
    throw Error("the journal was read only in part, so a setting may be left changed",
                "Clear its folder of other files, and run this again.");
  }
  const auto failed = std::ranges::count_if(recoveries, is_own_failure);
  if (failed == 0) return;
  throw Error(fmt::format("{} could not be restored", counted(failed, "setting")),
              "The journal is kept, so running this again tries again.");
}

}  // namespace gputally
