#include "formats/jobs/job_cells.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/cells/duration.hpp"
#include "formats/cells/number.hpp"
#include "formats/table/conventions.hpp"

namespace gputally {

JobCells::JobCells(const ColumnPlan& plan, const TimeConventions& conventions, bool is_fixed_width)
    : plan_(plan),
      times_(conventions),
      decimal_mark_(conventions.decimal_mark),
      is_fixed_width_(is_fixed_width) {
  for (std::size_t field = 0; field < kFieldCount; ++field)
    columns_[field] = plan.column(static_cast<Field>(field)).value_or(kAbsent);
}

Moment JobCells::time_on(std::string_view date, Field field, std::string_view fault_if_bad) {
  if (means_nothing(raw(field))) return {};
  const std::string cell = fmt::format("{} {}", date, raw(field));
  const Parsed<Moment> parsed = times_.read(cell);
  return accept(cell, parsed.status, fault_if_bad) ? parsed.value : Moment{};
}

Moment JobCells::read_time(std::string_view cell, Field field, std::string_view fault_if_bad) {
  const Parsed<Moment> parsed = times_.read(cell, plan_.scale(field));
  return accept(cell, parsed.status, fault_if_bad) ? parsed.value : Moment{};
}

Maybe<> JobCells::read_span_s(std::string_view cell, Field field, std::string_view fault_if_bad) {
  DecimalMark mark = decimal_mark_;
  if (plan_.is_whole(field) && cell.size() > 4) {
    if (cell[cell.size() - 4] == '.') mark = DecimalMark::kComma;
    if (cell[cell.size() - 4] == ',') mark = DecimalMark::kPoint;
  }
  const auto span = parse_duration(cell, plan_.scale(field).unit_s, mark);
  if (!accept(cell, span.status, fault_if_bad)) return {};

  const double first_unit_s = plan_.short_clock_unit_s(field);
  if (first_unit_s == kMinute || span.value == 0 || !is_short_clock(cell)) return span.value;
  if (first_unit_s == kHour) return span.value * (kHour / kMinute);
  if (fault_if_bad.empty()) {
    batch_->note(Oddity::kShortClock, cell);
    return {};
  }
  throw InputError(
      fmt::format("the run time '{}' is ambiguous: it could begin with hours or with minutes",
                  excerpt(cell)),
      "Give its first unit, h or min, in the settings: under [job_columns], a line such as "
      "duration = { column = \"duration\", unit = \"h\" }.",
      batch_->line);
}

Maybe<> JobCells::read_number(std::string_view cell, std::string_view fault_if_bad) {
  // sacct prints 1024 nodes as `1K`, and people write `8 GPUs`.
  const bool is_kibi = cell.ends_with('K');
  const std::string_view unit = is_kibi ? "K" : cell.substr(cell.rfind(' ') + 1);
  std::string_view digits = cell;
  if (is_kibi || (unit.size() < cell.size() && std::ranges::all_of(unit, is_letter)))
    digits.remove_suffix(unit.size());
  const auto parsed = parse_number(trim(digits), decimal_mark_);
  if (!accept(cell, parsed.status, fault_if_bad)) return {};
  return parsed.value * (is_kibi ? 1024 : 1);
}

void JobCells::complain(std::string_view cell, CellStatus status, std::string_view fault_if_bad) {
  if (status == CellStatus::kAmbiguous) refuse_ambiguous(cell, batch_->line);
  if (is_cut(cell) || fault_if_bad.empty()) {
    batch_->note(is_cut(cell) ? Oddity::kCutCell : Oddity::kImplausibleCell, cell);
  } else if (fault_.empty()) {
    fault_ = fault_if_bad;
  }
}

}  // namespace gputally
