#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace gputally {

/// What a column of a job table can mean.
enum class Field : std::uint8_t {
  kId,
  kRawId,
  kCluster,
  kUser,
  kAccount,
  kPartition,
  kQos,
  kName,
  kWorkload,
  kState,
  kSubmit,
  kEligible,
  kStart,
  kEnd,
  kSubmitDate,
  kStartDate,
  kEndDate,
  kDuration,
  kWait,
  kLimit,
  kGpus,
  kReqGpus,
  kGpuIds,
  kGpusPerNode,
  kGpuModel,
  kAllocTres,
  kReqTres,
  kAllocGres,
  kReqGres,
  kNodes,
  kNodeCount,
  kCpus,
  kTasks,
  kUsageTotal,
  kUsageMean,
  kAdminComment,
  kSubmitLine,
};
inline constexpr std::size_t kFieldCount = static_cast<std::size_t>(Field::kSubmitLine) + 1;

enum class FieldKind : std::uint8_t { kWord, kFreeText, kList, kTime, kDate, kSpan, kNumber };

struct FieldInfo {
  Field field;
  FieldKind kind;
  /// As the settings name it.
  std::string_view key;
  /// As the report explains it.
  std::string_view meaning;
  /// The folded column names that commonly mean this, best first. One that ends in `#` does so only
  /// if its cells are numbers, and one that ends in `$` only if they are not.
  std::string_view names;
};

std::span<const FieldInfo> all_fields();

/// A column's name as it is looked up: folded, and apart from any unit, as in `Run time (min)`.
struct ColumnName {
  explicit ColumnName(std::string_view name);

  std::string whole;
  /// Empty unless the name ends in a unit of time, or in a remark such as `utc`.
  std::string stem;
  double unit_s = 0;
};

bool is_common_job_column(std::string_view name);
bool is_sacct_column(std::string_view name);
/// Whether it is one of sacct's columns that hold what users typed.
bool is_sacct_free_text(std::string_view name);

}  // namespace gputally
