#pragma once

#include <string>
#include <vector>

#include "analysis/job/job_use.hpp"
#include "model/site.hpp"
#include "report/document.hpp"

namespace gputally {

/// What a run's summary needs besides what was measured.
struct JobSubject {
  std::vector<std::string> command;
  /// Empty outside Slurm.
  std::string job_id;
  std::string step;
  /// How many there should be.
  int ranks = 1;
  int nodes = 1;
  /// Empty if unknown.
  std::string node_list;
  /// The samples, tokens or other work that was done, if anybody counted.
  Maybe<> units;
  std::string unit_name;
  Site site;
  TimeZone zone;
};

Document job_report(const job::JobUse& use, const JobSubject& subject);

}  // namespace gputally
