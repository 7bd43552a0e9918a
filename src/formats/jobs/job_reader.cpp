#include "formats/jobs/job_reader.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/jobs/json/json_jobs.hpp"
#include "formats/jobs/keyed_records.hpp"
#include "formats/jobs/layouts/layouts.hpp"
#include "formats/jobs/machine_list.hpp"
#include "formats/jobs/reported/supercloud_figures.hpp"
#include "formats/jobs/table_jobs.hpp"
#include "formats/json/records.hpp"

namespace gputally {
namespace {

/// Enough for a header and some rows, unless the lines are very long.
std::string_view head_of(Input& input) {
  std::size_t bytes = std::size_t{64} << 10;
  while (bytes < limits::kMiB && std::ranges::count(input.peek(bytes), '\n') < 50) bytes *= 2;
  return input.peek_lines(bytes);
}

std::optional<Header> header_from_elsewhere(std::string_view head, const ReadOptions& options) {
  const auto outline = outline_table(head);
  if (!options.columns.empty()) {
    if (auto header = fit_columns(head, options.columns, options.delimiter)) return header;
  }
  if (!outline) return std::nullopt;
  const auto names = pai_column_names(outline->first_row);
  return names.empty() ? std::nullopt
                       : std::optional(Header{.dialect = outline->dialect, .names = names});
}

/// Says what an input without jobs seems to be instead.
[[noreturn]] void explain(std::string_view head, const ReadOptions& options) {
  if (trim(head).empty())
    throw WrongKindOfInput("the file is empty, as a failed export leaves it", export_remedy());
  if (contains(head, "JobId=") && contains(head, "JobState=")) {
    throw WrongKindOfInput(
        "this is the output of scontrol, which knows only the jobs of the last few minutes",
        export_remedy());
  }
  if (contains(head, "JOBID") && contains(head, "NODELIST")) {
    throw WrongKindOfInput(
        "this is the output of squeue, which shows the present queue and no history",
        export_remedy());
  }
  if (trim(head).starts_with("sacct:")) {
    throw WrongKindOfInput(
        fmt::format("the file holds only an error: {}", excerpt(trim(head), 200)), export_remedy());
  }
  const auto outline =
      contains(head, std::string_view("\0", 1)) ? std::nullopt : outline_table(head);
  if (!outline) throw WrongKindOfInput("this is not a table or JSON of jobs", export_remedy());

  const auto width = std::ssize(outline->first_row);
  if (!options.columns.empty()) {
    throw WrongKindOfInput(
        fmt::format("--columns names {}, but the rows have {}",
                    counted(std::ssize(options.columns), "column"), counted(width, "cell")),
        "Name every column, in order. If the delimiter is unusual, add --delimiter.");
  }
  throw WrongKindOfInput(
      fmt::format("this table of {} has no header with names that gputally knows",
                  counted(width, "column")),
      "If it has no header, name its columns in order, as in --columns "
      "JobID,User,Start,End,AllocTRES. "
      "If it has one, map its names in the settings: under [job_columns], a line such as gpus = "
      "\"Cards\".");
}

}  // namespace

std::string export_remedy() { return fmt::format("From Slurm, export:\n{}", kSacctCommand); }

JobReader open_jobs(Input input, const ReadOptions& options) {
  if (find_json(head_of(input))) {
    auto reader = open_json_jobs(input, options);
    return reader ? std::move(*reader) : open_flat_json(std::move(input), options);
  }
  if (is_sonar_key_value(head_of(input))) return open_sonar_key_value(std::move(input), options);
  if (auto figures = open_supercloud_figures(input, options)) return std::move(*figures);
  if (auto machines = open_machine_list(input, options)) return std::move(*machines);

  const std::string_view head = head_of(input);
  auto header = find_header(head, job_column_names(options), options.delimiter);
  if (!header) header = header_from_elsewhere(head, options);
  if (!header) explain(head, options);
  return open_job_table(std::move(input), *header, options);
}

}  // namespace gputally
