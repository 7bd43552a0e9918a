#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/cluster/findings/stakes.hpp"
#include "analysis/cluster/trends/month_books.hpp"
#include "model/finding.hpp"

namespace gputally {

/// One kind of waste from month to month: idle time, or a finding.
struct WasteTrend {
  /// Why a month could show less of it than there was, or measure it another way.
  enum class Doubt : std::uint8_t {
    kNone,
    kPartlyCovered,
    kNothingHeld,
    kLittleTelemetry,
    kModelled,
    kUnfinishedJobs,
    kPoorerRecords,
  };
  struct Month {
    /// Missing if it takes telemetry and the month has none.
    Maybe<> gpu_s;
    Maybe<> allocated_share;
    /// Of the time in which it could have been seen. Missing if there is a doubt.
    Maybe<> share;
    Doubt doubt = Doubt::kNone;
    /// The last earlier month with a share, if this has one too.
    std::optional<std::size_t> previous;
  };

  /// `idle`, or the finding's.
  std::string id;
  bool rests_on_telemetry = false;
  /// One for each of the trends' books.
  std::vector<Month> months;
  /// Of jobs without dates.
  double undated_gpu_s = 0;

  [[nodiscard]] Maybe<> change(const Month& month) const {
    return month.previous ? month.share - months[*month.previous].share : Maybe<>{};
  }
};

/// Whether the waste went down. docs/trends.md gives the rules.
struct Trends {
  /// Of the months of which anything is known. Empty if the inputs have no dates.
  std::vector<MonthBook> books;
  /// Idle time, if any time was observed, and then each finding with hours, in their order.
  std::vector<WasteTrend> waste;
};

Trends follow_trends(const ClusterContext& context, const Coverage& coverage, const Join& join,
                     const Ledger& ledger, std::span<const Finding> findings,
                     std::span<const Stakes> stakes);

}  // namespace gputally
