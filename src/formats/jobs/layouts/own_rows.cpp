#include <algorithm>

#include "base/text.hpp"
#include "formats/cells/number.hpp"
#include "formats/jobs/layouts/layouts.hpp"

namespace gputally {
namespace {

Launch launch_named(std::string_view name) {
  for (std::size_t each = 0; each < kLaunchCount; ++each) {
    if (name_of(static_cast<Launch>(each)) == name) return static_cast<Launch>(each);
  }
  return Launch::kUnknown;
}

}  // namespace

/// The rows that `read_jobs` gives in Python, and `query` as `jobs`. They hold what was concluded
/// from an export, so none of it is concluded again.
std::optional<Layout> own_rows_layout(const TableSample& sample, const ReadOptions& /*options*/) {
  if (!sample.has({"started", "run_s", "gpus", "array_tasks"})) return std::nullopt;
  const auto amend = [started = sample.find("started"), launch = sample.find("launch"),
                      tasks = sample.find("array_tasks"), memory = sample.find("memory_mib"),
                      models = sample.find("gpu_model")](const Row& row, JobDraft& draft,
                                                         JobBatch& /*batch*/) {
    const auto cell = [&](std::optional<std::size_t> column) {
      return column && !means_nothing(row[*column]) ? row[*column] : "";
    };
    const auto number = [&](std::optional<std::size_t> column) {
      const auto parsed = parse_number(cell(column), DecimalMark::kPoint);
      return parsed ? parsed.value : Maybe<>{};
    };
    draft.has_run = equals_ignoring_case(cell(started), "true") || number(started) == 1.0;
    draft.was_allocated = draft.has_run;
    draft.tells_end = false;
    // A wait differs from its times only in a trace that was read as published.
    draft.prefers_elapsed &=
        draft.wait_s != draft.start.s - draft.eligible.s.or_else(draft.submit.s);
    draft.launch = launch_named(cell(launch));
    draft.tasks = static_cast<std::uint32_t>(std::clamp(number(tasks).value_or(1), 1.0, 1e9));
    draft.memory_mib = number(memory);
    draft.allocated.models = cell(models);
  };
  Layout layout{.format = std::string(kOwnRowsFormat),
                .bindings = {{.column = "raw_id", .field = Field::kRawId},
                             {.column = "run_s", .field = Field::kDuration, .unit_s = 1},
                             {.column = "limit_s", .field = Field::kLimit, .unit_s = 1},
                             {.column = "nodes", .field = Field::kNodes}},
                .own_columns = {{.column = "started", .meaning = "whether it ran"},
                                {.column = "launch", .meaning = "how it was started"},
                                {.column = "array_tasks", .meaning = "a pending array's tasks"},
                                {.column = "memory_mib", .meaning = "host memory"},
                                {.column = "gpu_model", .meaning = "GPU model"}},
                .amend = amend};
  if (sample.has({"idle_gpu_hours"})) {
    layout.notices = {{.id = "use-not-read-back",
                       .text = "The columns about the GPUs' use are results, and were not read.",
                       .remedy = "For active and idle time, name the telemetry beside the table, "
                                 "or the export that held the utilisation."}};
  }
  return layout;
}

}  // namespace gputally
