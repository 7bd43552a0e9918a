#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "model/job_table.hpp"

/// What `gputally job` makes of one job, array or heterogeneous job.
namespace gputally::review {

/// `123` for `123`, `123_4`, `123_[5-9]` and `123+1`. Empty if the id is not one of Slurm's.
std::string_view family_of(std::string_view id);

/// `+1` for `123+1`, and empty for any other kind of job.
std::string_view component_of(std::string_view id);

using MaySee = std::function<bool(const Job&)>;

/// The records that an id means.
struct Subject {
  /// As Slurm shows it, which a task's raw id is not.
  std::string id;
  /// In the order of their ids, and each id's attempts in time order. Empty if there is no such
  /// job.
  std::vector<const Job*> jobs;
  /// The other tasks of its array, if it is one task.
  std::vector<const Job*> siblings;
  /// Whether any of those, or any that has not started, is yet to complete or did not.
  bool has_incomplete_siblings = false;
  /// Whether older jobs had the same id, as after Slurm's counter has wrapped.
  bool has_namesakes = false;

  [[nodiscard]] Maybe<> first_start_s() const;
};

/// An empty `cluster` means any, and is an error if several have the id.
Subject find_subject(const JobTable& table, std::string_view id, std::string_view cluster,
                     const MaySee& may_see);

/// The last `most` finished attempts with the subject's owner and name that started before it, and
/// that had the GPUs and nodes of one of its records. The latest come first.
std::vector<const Job*> earlier_runs(const JobTable& table, const Subject& subject, int most,
                                     const MaySee& may_see);

/// Whether one's needs say something about the other's.
bool are_alike(const JobTable& table, const Job& a, const Job& b);

}  // namespace gputally::review
