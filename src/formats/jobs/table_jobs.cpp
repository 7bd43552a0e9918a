#include "formats/jobs/table_jobs.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "formats/jobs/column_rules.hpp"
#include "formats/jobs/layouts/layouts.hpp"
#include "formats/jobs/row_parser.hpp"
#include "formats/table/chunks.hpp"
#include "formats/table/conventions.hpp"

namespace gputally {
namespace {

using enum Field;

constexpr std::size_t kSampleRows = 500;
constexpr const char* kMappingRemedy =
    "If a column does hold that, name it in the settings: under [job_columns], a line such as "
    "gpus = \"Cards\" or start = \"Began\".";

std::vector<TableSample::Cells> first_rows(Input& input, const TableShape& shape) {
  std::vector<TableSample::Cells> rows;
  preview_rows(input, shape, Chunk::kUsualBytes, [&](const Row& row) {
    auto& cells = rows.emplace_back();
    for (std::size_t column = 0; column < shape.width(); ++column) cells.emplace_back(row[column]);
    return rows.size() < kSampleRows;
  });
  return rows;
}

bool has_any(const ColumnPlan& plan, std::initializer_list<Field> fields) {
  return std::ranges::any_of(fields, [&](Field field) { return plan.has(field); });
}

void check_holds_jobs(const JobTableSpec& spec) {
  const ColumnPlan& plan = spec.plan;
  if (!spec.layout.is_plain() || has_any(plan, {kStart, kEnd, kDuration}) ||
      (plan.has(kSubmit) && has_any(plan, {kGpus, kReqGpus, kGpuIds, kState})) ||
      (plan.has(kId) && plan.has(kState))) {
    return;
  }
  throw WrongKindOfInput(
      fmt::format("this table has no start, end or duration among its columns ({})",
                  excerpt(fmt::to_string(fmt::join(spec.shape.header.names, ", ")), 200)),
      kMappingRemedy);
}

/// Says what the columns cannot answer, and how to get an export that can.
void add_column_notices(const JobTableSpec& spec, std::vector<Notice>& notices) {
  const auto warn = [&](const char* id, const char* text) {
    const bool is_sacct = spec.layout.is_sacct;
    notices.push_back({.id = id,
                       .level = Notice::Level::kWarning,
                       .text = text,
                       .remedy = is_sacct ? "Export again:"
                                          : fmt::format("{} From Slurm, export:", kMappingRemedy),
                       .command = kSacctCommand});
  };
  const ColumnPlan& plan = spec.plan;
  if (spec.layout.format == kPaiJobsFormat) return;
  if (!spec.layout.counts_by_tres && !plan.counts_gpus() &&
      !has_any(plan, {kAllocTres, kReqTres, kAllocGres, kReqGres})) {
    warn("no-gpu-column",
         "No column tells how many GPUs a job had (such as AllocTRES), so GPU-hours are unknown.");
  }
  if (!plan.has(kDuration) && !(plan.has(kEnd) && (plan.has(kStart) || plan.has(kWait)))) {
    warn("no-time-columns",
         "No columns tell how long a job ran (such as Start and End, or Elapsed), so GPU-hours are "
         "unknown.");
  }
  if (spec.layout.is_sacct && !has_any(plan, {kId, kRawId, kUser, kPartition, kLimit, kQos})) {
    warn("steps-not-told-apart",
         "Without a JobID or a User column, steps look like jobs. Unless sacct was run with -X, "
         "GPUs are counted more than once.");
  }
}

}  // namespace

KnowsColumn job_column_names(const ReadOptions& options) {
  return [&options](std::string_view name) {
    const auto is_mapped = [&](const ColumnMapping& mapping) {
      return folded(mapping.column) == folded(name);
    };
    // The search for the header asks about thousands of cells of data, which are mostly like this.
    const bool is_data = name.empty() || is_digit(name.front());
    return (!is_data && (is_common_job_column(name) || is_sacct_column(name))) ||
           std::ranges::any_of(options.job_columns, is_mapped);
  };
}

JobReader open_job_table(Input input, const Header& header, const ReadOptions& options) {
  input.skip(input.peek(header.bytes_before).size());
  TableShape shape{.header = header,
                   .rules = std::vector<ColumnRule>(header.names.size()),
                   .knows = job_column_names(options)};
  const TableSample sample(header.names, first_rows(input, shape));
  Layout layout = find_layout(sample, options);
  const ColumnPlan plan(sample, layout, options);
  shape.rules = column_rules(sample, plan);

  auto number_columns = plan.columns_of(FieldKind::kNumber);
  std::ranges::copy(plan.columns_of(FieldKind::kSpan), std::back_inserter(number_columns));
  auto time_columns = plan.columns_of(FieldKind::kTime);
  std::ranges::copy(plan.columns_of(FieldKind::kDate), std::back_inserter(time_columns));
  TimeConventions conventions =
      settle_conventions(input, shape, options, time_columns, number_columns);
  const auto spec = std::make_shared<const JobTableSpec>(std::move(shape), std::move(layout), plan,
                                                         std::move(conventions), options);
  check_holds_jobs(*spec);

  JobReader reader{
      .format = spec->layout.format,
      .columns = plan.uses(sample, spec->layout),
      .notices = spec->layout.notices,
      .clock = plan.clock(),
      .counts_by_tres =
          spec->layout.counts_by_tres ||
          (!plan.counts_gpus() && has_any(plan, {kAllocTres, kReqTres, kAllocGres, kReqGres})),
      .lines_before = header.lines_before,
      .read_chunk =
          [spec, rows = std::make_shared<Input>(std::move(input))](std::size_t bytes,
                                                                   Chunk& chunk) {
            return read_table_chunk(*rows, spec->shape, bytes, chunk);
          },
      .make_parser = [spec]() -> ParseJobs {
        return [spec, parser = std::make_shared<RowParser>(*spec)](
                   const Chunk& chunk, JobBatch& batch) { parser->parse(chunk, batch); };
      }};
  std::ranges::copy(plan.notices(), std::back_inserter(reader.notices));
  add_column_notices(*spec, reader.notices);
  return reader;
}

}  // namespace gputally
