#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/symbols.hpp"
#include "model/job_table.hpp"
#include "model/metrics.hpp"

namespace gputally {

/// Whose samples these are. Any text may be empty. The views are copied when a batch takes them.
struct SeriesLabels {
  std::string_view node;
  /// The physical GPU's index. A MIG slice's readings must be brought to its GPU by the reader.
  std::string_view gpu;
  std::string_view uuid;
  std::string_view model;
  std::string_view job;
  std::string_view pod;
  std::string_view pod_namespace;
  /// The readings are of a whole server.
  bool is_node = false;
  /// Several jobs or pods hold the GPU, so none is named: its owner is `kSeveralOwners`.
  bool is_shared = false;
};

/// Rows of one series, as a view into its batch. Offsets stay valid while the batch grows.
struct SampleBlock {
  static constexpr std::uint32_t kAbsent = ~std::uint32_t{0};

  /// From `SampleBatch::series_of`.
  std::uint32_t series = 0;
  /// From `SampleBatch::metric_list_of`.
  std::uint32_t metric_list = 0;
  std::uint32_t rows = 0;
  /// Row r has `times_ms[first_time + r]`; `kAbsent` if the input has no times.
  std::uint32_t first_time = kAbsent;
  /// Row r has, for the k-th metric of its list,
  /// `values[first_value + r * row_stride + k * metric_stride]`. A `row_stride` of 1 is quickest.
  std::uint32_t first_value = 0;
  std::uint32_t row_stride = 0;
  std::uint32_t metric_stride = 1;
  /// Row r has `energy_mj[first_energy + r]`; `kAbsent` if the input has no energy counter.
  std::uint32_t first_energy = kAbsent;
  /// In a wide table, a row in which this device has no reading is no sample of it.
  bool skips_empty_rows = false;
};

/// What one file's part of a chunk held. Lines count from the start of the chunk.
struct SampleCounts {
  static constexpr std::size_t kRejectedRowsKept = 5;

  /// Data records, rejects included.
  std::int64_t rows = 0;
  std::int64_t lines = 0;
  std::int64_t rejected = 0;
  std::vector<RejectedRow> first_rejected;

  /// Counts the row among `rejected` only.
  void reject(std::int64_t line, std::string_view reason, std::string_view record);
};

/// What one chunk of telemetry held. Rows may come in any order and may repeat, and rows of one
/// device and instant may each bring some of its metrics: the accumulators see to all that.
class SampleBatch {
 public:
  /// These numbers outlive `clear`, so a parser that always fills the same batch may keep them.
  std::uint32_t series_of(const SeriesLabels& labels);
  std::uint32_t metric_list_of(std::span<const Metric> metrics);
  [[nodiscard]] SeriesLabels labels(std::uint32_t series) const;
  [[nodiscard]] std::size_t series_count() const { return series_.size(); }
  [[nodiscard]] std::span<const Metric> metric_list(std::uint32_t list) const {
    return metric_lists_[list];
  }

  /// The plain way to add a row, which lengthens the last block where it can. `readings` has one
  /// entry for each metric of the list, and `counter_mj` is negative where a counter is missing.
  void add_row(std::uint32_t series, std::uint32_t list, std::optional<std::int64_t> time_ms,
               std::span<const Fixed> readings,
               std::optional<std::int64_t> counter_mj = std::nullopt);

  void clear();

  // A tuned parser may fill these directly.
  std::vector<SampleBlock> blocks;
  std::vector<std::int64_t> times_ms;
  std::vector<Fixed> values;
  std::vector<std::int64_t> energy_mj;

  /// One for each of the reader's files.
  std::vector<SampleCounts> counts{1};
  /// Cells that were blank, a sentinel or impossible, and so are `kNoReading`.
  std::array<std::int64_t, kMetricCount> missing{};
  bool has_local_times = false;

 private:
  Symbols series_;
  std::string key_;
  std::vector<std::vector<Metric>> metric_lists_;
};

}  // namespace gputally
