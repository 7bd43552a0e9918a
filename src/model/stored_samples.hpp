#pragma once

#include <string_view>

#include "model/job_table.hpp"

/// The notices by which a table tells that its telemetry came from a store or a recording.
namespace gputally {

inline constexpr std::string_view kStoredSamplesNotice = "telemetry-from-store";
/// Some energy or mean had to be split by time.
inline constexpr std::string_view kApportionedSumsNotice = "apportioned-from-store";
/// Some energy is a share of a whole card's.
inline constexpr std::string_view kRecordedSlicesNotice = "recorded-slices";

inline bool has_stored_samples(const JobTable& table) {
  return has_notice(table, kStoredSamplesNotice);
}

inline bool has_apportioned_sums(const JobTable& table) {
  return has_notice(table, kApportionedSumsNotice);
}

}  // namespace gputally
