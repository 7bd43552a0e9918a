#pragma once

#include <cstddef>

/// Limits on descriptions of networks, which docs/limits.md lists.
namespace gputally::predict::reading {

/// What a format is recognised by.
inline constexpr std::size_t kHeadBytes = std::size_t{256} << 10;
inline constexpr std::size_t kMostDescriptionMiB = 128;
inline constexpr std::size_t kMostOperators = 200'000;
inline constexpr std::size_t kMostOperatorsInTable = 4'000'000;
inline constexpr std::size_t kMostGraphEntries = 1'000'000;
inline constexpr std::size_t kMostAxes = 16;
inline constexpr double kMostLayers = 4'096;
/// Of any one size, such as a width or a vocabulary.
inline constexpr double kLargestSize = 1e12;

}  // namespace gputally::predict::reading
