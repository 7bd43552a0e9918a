#include <string>

#include "base/text.hpp"
#include "base/time.hpp"
#include "formats/jobs/json/json_jobs.hpp"
#include "formats/jobs/reported/figures.hpp"
#include "formats/jobs/reported/jobstats.hpp"
#include "formats/jobs/slurm_id.hpp"

namespace gputally {
namespace {

/// Slurm's NO_VAL; INFINITE is one more.
constexpr double kNoValue = 0xfffffffe;

/// From 23.02 on, a number that may be unset is `{"set": true, "infinite": false, "number": 5}`.
JsonValue unwrapped(JsonValue value) {
  if (!value.is_object()) return value;
  return value["set"].is_true() && !value["infinite"].is_true() ? value["number"] : JsonValue{};
}

Maybe<> number(JsonValue value) {
  const Maybe<> plain = unwrapped(value).number();
  return plain >= 0.0 && plain < kNoValue ? plain : Maybe<>{};
}

/// From 23.11 on, a list of the base state and its flags, as `["PENDING", "REQUEUED"]`.
State read_state(JsonValue current, const JsonScratch& scratch) {
  const auto words = current.elements();
  if (words.empty()) return State::kUnknown;
  const State base = scratch.state(words.front().text());
  for (const JsonValue word : words) {
    const auto flag = parse_state(word.text());
    if ((flag == State::kRequeued || flag == State::kResized) && is_unfinished(base)) return *flag;
  }
  return base;
}

GpuCount read_tres(JsonValue list, Resources& resources) {
  resources.clear();
  const auto entries = list.elements();
  std::string name;
  for (const JsonValue entry : entries) {
    name = entry["type"].text();
    if (!entry["name"].text().empty()) name.append("/").append(entry["name"].text());
    const Maybe<> count = number(entry["count"]);
    if (count) resources.add(name, *count);
    if (!count && name == "gres/gpu") return {};
  }
  return entries.empty() ? GpuCount{} : resources.gpus();
}

std::string id_of(JsonValue job) {
  const JsonValue array = job["array"];
  return compose_slurm_id({.job_id = number(job["job_id"]),
                           .array_job_id = number(array["job_id"]),
                           .array_task_id = number(array["task_id"]),
                           .pending_tasks = array["task"].text(),
                           .throttle = number(array["limits"]["max"]["running"]["tasks"]),
                           .het_job_id = number(job["het"]["job_id"]),
                           .het_offset = number(job["het"]["job_offset"])});
}

/// `123.batch` from 23.02 on, and before that `batch` or `0`. The name is the user's to choose.
std::string step_name(JsonValue step) {
  const JsonValue id = step["step"]["id"];
  const std::string text = (id.is_object() ? id["step_id"] : id).as_cell();
  return text.substr(text.rfind('.') + 1);
}

/// Slurm's JSON calls TRESUsageIn* `requested`.
void read_step_use(JsonValue step, std::string_view job_id, JobBatch& batch) {
  StepUse use = step_named(step_name(step));
  const auto totals = step["tres"]["requested"]["total"].elements();
  for (const JsonValue entry : totals) {
    const std::string_view name = entry["name"].text();
    if (name == "gpuutil") use.util_pct = number(entry["count"]);
    if (name == "gpumem") use.memory_mib = unwrapped(entry["count"]).number() / kBytesInMib;
  }
  const bool lacks_accounting = totals.empty() && use.kind == StepUse::Kind::kLaunched;
  if (!use.util_pct && !lacks_accounting) return;
  use.seconds = number(step["time"]["elapsed"]);
  use.tasks = 1;
  Resources allocation;
  use.gpus = read_tres(step["tres"]["allocated"], allocation).gpus;
  batch.add_step_use(job_id, use);
}

Maybe<> memory_mib_in(JsonValue usage) {
  for (const JsonValue entry : usage.elements()) {
    if (entry["type"].text() == "mem") return unwrapped(entry["count"]).number() / kBytesInMib;
  }
  return {};
}

HostRow host_row_of_job(JsonValue job, std::size_t index) {
  const JsonValue signal = job["exit_code"]["signal"];
  return {.job = index,
          .exit_code = shell_exit_code(number(job["exit_code"]["return_code"]),
                                       number(signal["id"]).or_else(number(signal["signal_id"])))};
}

HostRow host_row_of_step(JsonValue step, std::string_view job_id) {
  const JsonValue time = step["time"];
  const auto states = step["state"].elements();
  return {
      .job_id = std::string(job_id),
      .kind = step_named(step_name(step)).kind,
      .state = parse_state(states.empty() ? "" : states.front().text()).value_or(State::kUnknown),
      .start_s = number(time["start"]),
      .seconds = number(time["elapsed"]),
      .tasks = number(step["tasks"]["count"]),
      .nodes = number(step["nodes"]["count"]),
      .cpu_s = number(time["total"]["seconds"]) + (number(time["total"]["microseconds"]) / 1e6),
      .task_memory_mib = memory_mib_in(step["tres"]["requested"]["max"]),
      .total_memory_mib = memory_mib_in(step["tres"]["requested"]["total"])};
}

void read_job(JsonValue job, JsonScratch& scratch) {
  JobBatch& batch = *scratch.batch;
  const JsonValue time = job["time"];
  const auto start = scratch.time(unwrapped(time["start"]));
  const auto end = scratch.time(unwrapped(time["end"]));
  if (!time || !job["job_id"]) {
    batch.reject("it has no job_id or no times");
    return;
  }
  if (!start || !end) {
    batch.reject("its start or end is not a time");
    return;
  }

  const std::string_view nodes = job["nodes"].text();
  const bool has_nodes = !nodes.empty() && nodes != "None assigned";
  const std::string_view user = job["user"].text();
  JobDraft draft{
      .cluster = job["cluster"].text(),
      .user = user.empty() ? job["association"]["user"].text() : user,
      .account = job["account"].text(),
      .partition = job["partition"].text(),
      .qos = job["qos"].text(),
      .name = job["name"].text(),
      .nodes = has_nodes ? nodes : "",
      .submit = scratch.optional_time(unwrapped(time["submission"])),
      .eligible =
          number(time["eligible"]) ? scratch.optional_time(unwrapped(time["eligible"])) : Moment{},
      .start = *start,
      .end = *end,
      .elapsed_s = number(time["elapsed"]),
      .limit_s = number(time["limit"]) * kMinute,
      .allocated = read_tres(job["tres"]["allocated"], scratch.allocation),
      .requested = read_tres(job["tres"]["requested"], scratch.request),
      .cpus = scratch.allocation.cpus().or_else(scratch.request.cpus()),
      .node_count = scratch.allocation.node_count().or_else(scratch.request.node_count()),
      .memory_mib = scratch.allocation.memory_mib().or_else(scratch.request.memory_mib()),
      .state = read_state(job["state"]["current"], scratch),
      .was_allocated = has_nodes || (nodes.empty() && scratch.allocation.cpus())};
  const std::string id = id_of(job);
  set_slurm_id(draft, id);
  draft.raw_id = as_raw_id(number(job["job_id"]));
  draft.launch = launch_by_command(job["submit_line"].text(), draft.launch);
  if (scratch.allocation.shares_gpus()) batch.note(Oddity::kSharedGpu, id);
  batch.record = id;
  const bool is_added = add_job(draft, batch);
  const bool is_gpu_job = is_added && batch.jobs.back().uses_gpus();
  const bool keeps_host_rows = is_added && batch.keeps_host_rows;
  if (keeps_host_rows) batch.host_rows.push_back(host_row_of_job(job, batch.jobs.size() - 1));
  const std::string_view comment = job["comment"]["administrator"].text();
  if (is_gpu_job && is_jobstats_summary(comment)) add_jobstats(comment, batch);
  for (const JsonValue step : job["steps"].elements()) {
    batch.add_step(id, facts_of_step(step["step"]["name"].text()));
    if (is_gpu_job) read_step_use(step, id, batch);
    if (keeps_host_rows) batch.host_rows.push_back(host_row_of_step(step, id));
  }
}

void read_record(JsonValue record, JsonScratch& scratch) {
  if (!record["jobs"] && !record["meta"]) {
    read_job(record, scratch);
    return;
  }
  for (const JsonValue error : record["errors"].elements()) {
    scratch.batch->note(Oddity::kQueryError,
                        error[error["description"] ? "description" : "error"].text());
  }
}

bool recognise(std::string_view head) {
  return contains(head, "\"submission\"")
             ? contains(head, "\"tres\"")
             : contains(head, "\"jobs\"") && contains(head, "\"errors\"");
}

}  // namespace

const JsonFormat kSlurmJson{
    .name = "sacct-json", .counts_by_tres = true, .recognise = recognise, .read = read_record};

}  // namespace gputally
