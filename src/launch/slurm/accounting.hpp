#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/maybe.hpp"

namespace gputally::launch::slurm {

/// What slurmdbd allows the caller.
struct Accounting {
  /// The login name of this process.
  std::string user;
  /// Root, Slurm's own user, an operator or an administrator.
  bool is_operator = false;
  /// The accounts that the caller coordinates. Asked only where it matters.
  std::vector<std::string> coordinated;
  /// `PrivateData` in slurmdbd.conf, which is what limits sacct and sacctmgr.
  std::vector<std::string> private_data;
  /// Whether slurm.conf has `PrivateData=jobs`, which limits only squeue and scontrol.
  bool hides_queue = false;
  /// `MaxQueryTimeRange`. Old versions hold operators to it too.
  Maybe<> longest_query_s;
  /// `PurgeJobAfter`, and the less of `PurgeEventAfter` and `PurgeResvAfter`. Missing for never.
  Maybe<> keeps_jobs_s;
  Maybe<> keeps_events_s;

  /// `what` is `jobs`, `events` or `reservations`.
  [[nodiscard]] bool hides(std::string_view what) const;
  /// Whether the site means the caller to see such a job, wherever its figures come from.
  [[nodiscard]] bool may_see(std::string_view owner, std::string_view account) const;
};

/// Not from the environment, where anybody can be anybody.
std::string login_name();

/// Asks sacctmgr, once or twice. Throws `CommandError`.
Accounting ask_accounting();

/// Its name in the database. Asks scontrol, and throws `CommandError`.
std::string local_cluster();

}  // namespace gputally::launch::slurm
