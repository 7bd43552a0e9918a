#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formats/jobs/reported/host_rows.hpp"
#include "model/job_table.hpp"

namespace gputally {

/// Sums up one input's steps as they pass, holding those of only one attempt at a time.
class HostGatherer {
 public:
  HostGatherer(const JobTable& table, HostUses& uses)
      : table_(table), uses_(uses), first_use_(uses.size()) {}

  /// The row's batch begins at `first_job` in the table.
  void add(const HostRow& row, std::size_t first_job);
  void finish();

 private:
  void close();

  const JobTable& table_;
  HostUses& uses_;
  std::size_t first_use_;
  /// Its `job` indexes the table.
  std::optional<HostRow> job_;
  std::vector<HostRow> steps_;
  /// Jobs with steps that did not follow them, as in an export that was sorted.
  std::set<std::string, std::less<>> parted_ids_;
};

}  // namespace gputally
