#pragma once

#include <optional>
#include <string>

#include "launch/slurm/accounting.hpp"
#include "model/job_table.hpp"
#include "settings/settings.hpp"

namespace gputally::review {

/// Whose jobs the caller is meant to see, wherever their figures come from. Slurm is asked at most
/// once, and not about the caller's own jobs.
class Viewer {
 public:
  explicit Viewer(const SourceSettings& sources) : are_jobs_private_(sources.are_jobs_private) {}

  /// Throws `Error` if Slurm is there but does not tell.
  bool may_see(const JobTable& table, const Job& job);
  /// Whether there are jobs that the caller may not see. True if Slurm does not tell.
  bool may_be_restricted();
  /// Null if Slurm is not there or does not tell.
  const launch::slurm::Accounting* accounting();

 private:
  launch::slurm::Accounting rights();

  std::optional<bool> are_jobs_private_;
  std::string user_ = launch::slurm::login_name();
  bool has_asked_ = false;
  std::optional<launch::slurm::Accounting> accounting_;
  /// Why Slurm did not tell.
  std::string fault_;
};

}  // namespace gputally::review
