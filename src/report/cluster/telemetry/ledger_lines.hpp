#pragma once

#include <string>
#include <vector>

#include "report/cluster/telemetry/readings.hpp"

namespace gputally::readings {

/// Some of the ledger's hours, with their worth and their measured GPU energy.
struct Line {
  /// In the JSON.
  std::string key;
  std::string label;
  Maybe<> gpu_s;
  Maybe<> cost;
  Maybe<> energy_j;
  /// Or, if the hours are unknown, what would tell them.
  std::string meaning;
};

/// One of the ledger's four terms, and the lines that add up to it.
struct Term {
  Line whole;
  std::vector<Line> lines;
};

/// Active, idle, unobserved and unallocated.
std::vector<Term> terms_of(const ClusterContext& context, const Ledger& ledger,
                           const Detail& detail);
std::vector<Line> idle_lines(const ClusterContext& context, const PricedSplit& use);

/// The reasons for the unallocated time, for a ledger that has no readings.
void add_free_time(Section& section, const ClusterContext& context, const Ledger& ledger,
                   const FreeTime& free);

/// Whether any samples could tell stalled time from work.
bool shows_stalls(const ClusterContext& context);

}  // namespace gputally::readings
