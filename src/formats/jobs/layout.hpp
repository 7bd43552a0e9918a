#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/jobs/fields.hpp"
#include "formats/jobs/job_draft.hpp"
#include "formats/table/row_reader.hpp"
#include "model/read_options.hpp"

namespace gputally {

/// A table's column names and first rows, from which its layout is recognised.
class TableSample {
 public:
  using Cells = std::vector<std::string>;

  TableSample(const std::vector<std::string>& names, std::vector<Cells> rows);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] const std::vector<Cells>& rows() const { return rows_; }
  /// Ignores letter case and punctuation.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  [[nodiscard]] bool has(std::initializer_list<std::string_view> wanted) const;
  /// The share of a column's cells that pass, among those that hold anything; missing if none does.
  [[nodiscard]] Maybe<> share(std::size_t column,
                              const std::function<bool(std::string_view)>& passes) const;

 private:
  const std::vector<std::string>& names_;
  std::vector<Cells> rows_;
};

/// Where a known table departs from what its column names would commonly mean.
struct Layout {
  struct Binding {
    std::string_view column;
    Field field;
    /// For a time or a span that is a plain number; 0 if that is to be found out.
    double unit_s = 0;
  };

  std::string format;
  /// Those of columns that the table lacks are passed over.
  std::vector<Binding> bindings;
  /// Columns that only `amend` reads, or that are ignored, with what the report says of them.
  std::vector<ColumnUse> own_columns;
  /// Finishes each draft. Every thread has a copy, so it may keep text for the draft to view.
  std::function<void(const Row&, JobDraft&, JobBatch&)> amend;
  std::optional<Clock> clock;
  /// Whether a time of 0 means "not yet" even on a relative clock.
  bool is_zero_unset = false;
  /// Whether ids, steps and start times follow Slurm's habits.
  bool is_sacct = false;
  /// Whether a job that was cancelled in the queue is given a start, equal to its end.
  bool starts_cancelled_jobs = false;
  bool counts_by_tres = false;
  std::vector<Notice> notices;

  [[nodiscard]] bool is_plain() const { return format == "table"; }
};

/// The layout of a known source, or else that of a plain table. `options` must outlive it.
Layout find_layout(const TableSample& sample, const ReadOptions& options);

}  // namespace gputally
