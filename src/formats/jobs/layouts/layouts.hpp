#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/jobs/layout.hpp"

/// Each function gives a layout if the table is of its source. layout.cpp lists them.
namespace gputally {

std::optional<Layout> acme_layout(const TableSample& sample, const ReadOptions& options);
std::optional<Layout> helios_layout(const TableSample& sample, const ReadOptions& options);
std::optional<Layout> openb_layout(const TableSample& sample, const ReadOptions& options);
std::optional<Layout> own_rows_layout(const TableSample& sample, const ReadOptions& options);
std::optional<Layout> pai_layout(const TableSample& sample, const ReadOptions& options);
std::optional<Layout> philly_layout(const TableSample& sample, const ReadOptions& options);
std::optional<Layout> sacct_layout(const TableSample& sample, const ReadOptions& options);
std::optional<Layout> supercloud_layout(const TableSample& sample, const ReadOptions& options);

/// PAI's tables come without a header. Gives the column names if a row is of its jobs or tasks.
std::vector<std::string> pai_column_names(const std::vector<std::string>& row);

inline constexpr std::string_view kOwnRowsFormat = "gputally-jobs";
inline constexpr std::string_view kPaiJobsFormat = "alibaba-pai-jobs";
inline constexpr std::string_view kPaiTasksFormat = "alibaba-pai-tasks";

}  // namespace gputally
