#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "analysis/cluster/ledger.hpp"
#include "analysis/cluster/month_grid.hpp"

namespace gputally {

/// One month of the ledger, and how much the inputs show of it.
struct MonthBook {
  /// What the findings on job records need: states, users, job names and nodes.
  static constexpr std::size_t kFieldCount = 4;

  std::string month;
  double covered_share = 0;
  /// Whether any of it lies in the ledger's period.
  bool is_accounted = false;

  /// Each adds up to the ledger's, and is missing if that is.
  Maybe<> capacity_gpu_s;
  Maybe<> unallocated_gpu_s;
  Maybe<> allocated_gpu_s;
  Maybe<> active_gpu_s;
  Maybe<> idle_gpu_s;
  Maybe<> unobserved_gpu_s;

  /// Of the observed time, what is some single job's, and what rests on means over whole jobs.
  double attributed_gpu_s = 0;
  double modelled_gpu_s = 0;
  /// What runs held, inside the ledger's period or not, and the part of it of unfinished ones.
  double held_gpu_s = 0;
  double unfinished_gpu_s = 0;
  /// The share of the runs that began in it whose records have each field.
  std::array<Maybe<>, kFieldCount> field_shares;

  [[nodiscard]] Maybe<> observed_gpu_s() const { return active_gpu_s + idle_gpu_s; }
  /// `gpu_s` over all the time that telemetry could have shown.
  [[nodiscard]] Maybe<> share_seen(Maybe<> gpu_s) const {
    return gpu_s / (observed_gpu_s() + unobserved_gpu_s);
  }
};

/// Adds to each month's sum its part of `gpu_s`, by the time that it shares with `when`.
void spread_over(const Timeline& months, Period when, double gpu_s, std::vector<double>& sums);

/// A book for each month of the grid. Stretches of telemetry must end with the months.
std::vector<MonthBook> keep_month_books(const ClusterContext& context, const MonthGrid& grid,
                                        const Coverage& coverage, const Join& join,
                                        const Ledger& ledger);

}  // namespace gputally
