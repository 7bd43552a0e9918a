#pragma once

#include <cstddef>

/// The common limits on input, well above what clusters produce. docs/limits.md lists these, and
/// those that each reader keeps for itself.
namespace gputally::limits {

inline constexpr std::size_t kMiB = std::size_t{1} << 20;

inline constexpr std::size_t kLineBytes = 16 * kMiB;
inline constexpr std::size_t kColumns = 20'000;
inline constexpr std::size_t kLinesAboveHeader = 200;
inline constexpr std::size_t kLinesInRecord = 1'000;
inline constexpr std::size_t kStrayDelimiters = 200;
inline constexpr std::size_t kLookAheadBytes = 256 * kMiB;
inline constexpr std::size_t kJsonRecordBytes = 256 * kMiB;
inline constexpr std::size_t kJobstatsBytes = 16 * kMiB;
inline constexpr std::size_t kJsonDepth = 64;
inline constexpr std::size_t kCompressionLayers = 3;
inline constexpr std::size_t kHostsInList = 100'000;
inline constexpr std::size_t kSettingsBytes = 4 * kMiB;
inline constexpr std::size_t kInputFiles = 60'000;
inline constexpr std::size_t kJobs = 500'000'000;
inline constexpr std::size_t kDevices = 200'000;
inline constexpr double kGpusInJob = 1'000'000;
inline constexpr double kRunYears = 30;

}  // namespace gputally::limits
