#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "base/text.hpp"
#include "formats/cells/time_reader.hpp"
#include "formats/jobs/column_plan.hpp"
#include "formats/jobs/job_batch.hpp"
#include "formats/table/row_reader.hpp"

namespace gputally {

/// The cells of the row in hand, by what they mean. Those that cannot be read are noted in the
/// batch and taken as missing or, where there is a `fault_if_bad`, give the row that fault.
class JobCells {
 public:
  JobCells(const ColumnPlan& plan, const TimeConventions& conventions, bool is_fixed_width);

  void start(const Row& row, JobBatch& batch) {
    row_ = row;
    batch_ = &batch;
    fault_ = {};
  }

  /// Empty if the table has no such column.
  [[nodiscard, gnu::always_inline]] std::string_view raw(Field field) const {
    const std::size_t column = columns_[static_cast<std::size_t>(field)];
    return column == kAbsent ? std::string_view() : row_[column];
  }
  /// Whether a fixed width has cut the cell short.
  [[nodiscard]] bool is_cut(std::string_view cell) const {
    return is_fixed_width_ && cell.ends_with('+');
  }

  [[gnu::always_inline]] std::string_view word(Field field) {
    const std::string_view cell = raw(field);
    if (is_cut(cell) && field != Field::kName) batch_->note(Oddity::kCutCell, cell);
    return is_null(cell) ? std::string_view() : cell;
  }
  [[gnu::always_inline]] Moment time(Field field, std::string_view fault_if_bad = "") {
    const std::string_view cell = raw(field);
    if (cell.empty()) return {};
    const Maybe<> plain_s = times_.read_plain_iso(cell);
    return plain_s ? Moment{.s = plain_s, .is_local = true} : read_time(cell, field, fault_if_bad);
  }
  /// For a time of day, whose date is in another cell.
  Moment time_on(std::string_view date, Field field, std::string_view fault_if_bad);
  [[gnu::always_inline]] Maybe<> span_s(Field field, std::string_view fault_if_bad = "") {
    const std::string_view cell = raw(field);
    if (cell.empty()) return {};
    const auto whole = parse_digits(cell);
    return whole ? static_cast<double>(*whole) * plan_.scale(field).unit_s
                 : read_span_s(cell, field, fault_if_bad);
  }
  [[gnu::always_inline]] Maybe<> number(Field field, std::string_view fault_if_bad = "") {
    const std::string_view cell = raw(field);
    return cell.empty() ? Maybe<>{} : read_number(cell, fault_if_bad);
  }

  /// Why the row must be rejected; empty if it need not.
  [[nodiscard]] std::string_view fault() const { return fault_; }
  void set_fault(std::string_view fault) { fault_ = fault; }

 private:
  static constexpr std::size_t kAbsent = -1;

  /// Only the spellings that programs write for "no value": `none` can be an account.
  [[gnu::always_inline]] static bool is_null(std::string_view cell) {
    // The first letter settles nearly every cell, and unlike the size it is easy to predict.
    if (cell.empty() || (cell[0] != 'N' && cell[0] != '\\' && cell[0] != '(')) return false;
    return cell == "\\N" || cell == "(null)" || cell == "N/A" || cell == "NULL" || cell == "NaN";
  }
  Moment read_time(std::string_view cell, Field field, std::string_view fault_if_bad);
  Maybe<> read_span_s(std::string_view cell, Field field, std::string_view fault_if_bad);
  Maybe<> read_number(std::string_view cell, std::string_view fault_if_bad);
  bool accept(std::string_view cell, CellStatus status, std::string_view fault_if_bad) {
    if (status != CellStatus::kOk && status != CellStatus::kBlank)
      complain(cell, status, fault_if_bad);
    return status == CellStatus::kOk;
  }
  void complain(std::string_view cell, CellStatus status, std::string_view fault_if_bad);

  const ColumnPlan& plan_;
  std::array<std::size_t, kFieldCount> columns_{};
  TimeReader times_;
  DecimalMark decimal_mark_;
  bool is_fixed_width_;
  Row row_;
  JobBatch* batch_ = nullptr;
  std::string_view fault_;
};

}  // namespace gputally
