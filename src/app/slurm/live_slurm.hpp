#pragma once

#include <string>
#include <vector>

#include "analysis/cluster/selection.hpp"
#include "base/time.hpp"
#include "history/store_file.hpp"
#include "launch/slurm/sacct.hpp"
#include "model/job_table.hpp"
#include "model/slurm_site.hpp"

namespace gputally {

struct SlurmRequest {
  /// Its clusters and times are passed on. Without times, it is about the last 30 days.
  JobFilter filter;
  /// Whether nothing needs other people's jobs, so that its ids, users and accounts are too.
  bool may_narrow = false;
  /// If there is such a store, what it has as unfinished is asked about again, and the window
  /// begins by default where it ends.
  std::string store;
  double patience_s = history::kUsualPatienceSeconds;
};

/// What Slurm's commands say about a window of time.
struct LiveSlurm {
  /// Never reaches into the future.
  Period window;
  launch::slurm::SacctExport jobs;
  /// One for each cluster that was asked about.
  std::vector<SlurmSite> sites;
  std::vector<Notice> notices;
  /// Whether the jobs were sought by id, at any time.
  bool is_by_id = false;
  /// A time at which Slurm is known to have kept accounts, though no job may show it.
  Maybe<> known_since_s;
  /// Before this, it may have purged jobs.
  Maybe<> kept_since_s;

  /// For a table that was read with `jobs.path()` among its paths: names that input, sets what it
  /// covers, and adds the notices.
  void describe(JobTable& table) const;
  /// After that, gives the filter the times that it lacks, so that jobs are cut at the window.
  void bound(const JobTable& table, JobFilter& filter) const;
  /// Adds what it has learnt to sites from a store.
  void update(std::vector<SlurmSite>& known) const;
  /// To be called in the transaction that keeps the jobs.
  void keep_sites(store::Database& database) const;
};

/// Throws `Error` unless sacct answers for the whole window. The rest may fail with a notice.
LiveSlurm ask_slurm(const SlurmRequest& request);

}  // namespace gputally
