#include "app/job/viewer.hpp"

#include <utility>

#include <unistd.h>

#include "launch/slurm/commands.hpp"

namespace gputally::review {

const launch::slurm::Accounting* Viewer::accounting() {
  if (!std::exchange(has_asked_, true) && launch::slurm::is_installed("sacctmgr")) {
    try {
      accounting_ = launch::slurm::ask_accounting();
    } catch (const launch::slurm::CommandError& error) {
      fault_ = error.what();
    }
  }
  return accounting_ ? &*accounting_ : nullptr;
}

launch::slurm::Accounting Viewer::rights() {
  if (getuid() == 0 || are_jobs_private_ == false) return {.user = user_, .is_operator = true};
  const launch::slurm::Accounting* told = accounting();
  if (!fault_.empty() && !are_jobs_private_) {
    throw Error("cannot tell whether you may see other people's jobs: " + fault_,
                "If they are not private here, set private_jobs = false under [sources].");
  }
  launch::slurm::Accounting rights = told != nullptr ? *told : launch::slurm::Accounting{};
  rights.user = user_;
  rights.hides_queue |= are_jobs_private_.value_or(false);
  return rights;
}

bool Viewer::may_see(const JobTable& table, const Job& job) {
  return table.symbols[job.user] == user_ ||
         rights().may_see(table.symbols[job.user], table.symbols[job.account]);
}

bool Viewer::may_be_restricted() {
  try {
    return !rights().may_see("", "");
  } catch (const Error&) {
    return true;
  }
}

}  // namespace gputally::review
