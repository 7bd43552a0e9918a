#include "base/text.hpp"
#include "formats/cells/number.hpp"
#include "formats/io/input.hpp"
#include "formats/jobs/layouts/layouts.hpp"
#include "formats/jobs/own_states.hpp"

namespace gputally {
namespace {

std::optional<State> decode_status(std::string_view status, const ReadOptions& options) {
  if (const auto own = own_state(status, options)) return own;
  if (equals_ignoring_case(status, "Terminated")) return State::kCompleted;
  return equals_ignoring_case(status, "Interrupted") ? State::kCancelled : parse_state(status);
}

/// The trace does not say when unfinished work stopped, so counting it up to the end would be a
/// guess.
void set_status(std::string_view status, const ReadOptions& options, JobDraft& draft,
                JobBatch& batch) {
  const auto state = decode_status(status, options);
  if (!state && !means_nothing(status)) batch.note(Oddity::kUnknownState, status);
  draft.state = state.value_or(State::kUnknown);
  if (draft.state == State::kRunning && !draft.end.s) draft.state = State::kUnknown;
  draft.tells_end = false;
}

class TaskDecoder {
 public:
  TaskDecoder(const TableSample& sample, const ReadOptions& options)
      : options_(&options),
        status_(sample.find("status")),
        task_(sample.find("task_name")),
        instances_(options.as_published ? std::nullopt : sample.find("inst_num")) {}

  void operator()(const Row& row, JobDraft& draft, JobBatch& batch) {
    if (status_) set_status(row[*status_], *options_, draft, batch);
    Maybe<> instances = 1.0;
    if (instances_) {
      const auto count = parse_number(row[*instances_], DecimalMark::kPoint);
      instances = count ? count.value : Maybe<>{};
    }
    const double percent = draft.allocated.gpus.value_or(0);
    draft.allocated.gpus = percent == 0 ? 0.0 : instances * percent / 100.0;
    if (!task_) return;
    draft.name = row[*task_];
    id_.assign(draft.id).append("/").append(draft.name);
    draft.id = id_;
  }

 private:
  const ReadOptions* options_;
  std::optional<std::size_t> status_;
  std::optional<std::size_t> task_;
  std::optional<std::size_t> instances_;
  std::string id_;
};

Layout task_layout(const TableSample& sample, const ReadOptions& options) {
  const bool as_published = options.as_published;
  return {.format = std::string(kPaiTasksFormat),
          .bindings = {{.column = "job_name", .field = Field::kId},
                       {.column = "plan_gpu", .field = Field::kGpus}},
          .own_columns = {{.column = "status", .meaning = "state"},
                          {.column = "task_name", .meaning = "job name, and part of the id"},
                          {.column = "inst_num",
                           .meaning = as_published ? "nothing, as published" : "instances"},
                          {.column = "group"}},
          .amend = TaskDecoder(sample, options),
          .is_zero_unset = true,
          .notices = {
              {.id = "pai-tasks",
               .text = as_published
                           ? "Each PAI task is an attempt with plan_gpu / 100 GPUs, as in "
                             "Acme's notebook, which ignores inst_num."
                           : "Each PAI task is an attempt with inst_num × plan_gpu / 100 GPUs."}}};
}

Layout job_layout(std::size_t status, const ReadOptions& options) {
  return {.format = std::string(kPaiJobsFormat),
          .bindings = {{.column = "job_name", .field = Field::kId},
                       {.column = "start_time", .field = Field::kSubmit}},
          .own_columns = {{.column = "status", .meaning = "state"}},
          .amend = [status, &options](
                       const Row& row, JobDraft& draft,
                       JobBatch& batch) { set_status(row[status], options, draft, batch); },
          .is_zero_unset = true};
}

}  // namespace

std::optional<Layout> pai_layout(const TableSample& sample, const ReadOptions& options) {
  if (sample.has({"plan_gpu"})) return task_layout(sample, options);
  if (sample.has({"worker_name"}) || sample.has({"inst_id", "gpu_type_spec"})) {
    throw WrongKindOfInput(
        "this is one of PAI's tables about instances, sensors or tags, which hold no jobs",
        "Name pai_job_table.csv and pai_task_table.csv.");
  }
  const auto status = sample.find("status");
  return status && sample.has({"job_name", "inst_id", "start_time"})
             ? std::optional(job_layout(*status, options))
             : std::nullopt;
}

std::vector<std::string> pai_column_names(const std::vector<std::string>& row) {
  const auto is_number_or_blank = [](const std::string& cell) {
    return parse_number(cell, DecimalMark::kPoint).status != CellStatus::kBad;
  };
  const auto is_status = [](std::string_view cell) {
    return cell == "Terminated" || cell == "Failed" || cell == "Running" || cell == "Waiting";
  };
  if (row.size() < 6 || !is_status(row[3]) || !is_number_or_blank(row[4]) ||
      !is_number_or_blank(row[5]))
    return {};
  if (row.size() == 6) return {"job_name", "inst_id", "user", "status", "start_time", "end_time"};
  if (row.size() != 10 || !is_number_or_blank(row[2]) || !is_number_or_blank(row[8])) return {};
  return {"job_name", "task_name", "inst_num", "status",   "start_time",
          "end_time", "plan_cpu",  "plan_mem", "plan_gpu", "gpu_type"};
}

}  // namespace gputally
