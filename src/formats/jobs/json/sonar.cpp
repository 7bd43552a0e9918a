#include <string>

#include "base/text.hpp"
#include "formats/jobs/json/json_jobs.hpp"
#include "formats/jobs/slurm_id.hpp"

namespace gputally {
namespace {

/// 0 is unset, 1 is unlimited, and any other is 2 more than the limit. Sonar's documentation says
/// minutes, but its source and its output have seconds.
Maybe<> limit_s(JsonValue value) {
  return value.number() >= 2.0 ? value.number() - 2.0 : Maybe<>{};
}

GpuCount read_tres(std::string_view list, Resources& resources) {
  resources.clear();
  return !list.empty() && resources.add_tres(list) ? resources.gpus() : GpuCount{};
}

void read_job(JsonValue job, std::string_view cluster, JsonScratch& scratch) {
  JobBatch& batch = *scratch.batch;
  // Sonar leaves out every number that is zero.
  const std::string id =
      compose_slurm_id({.job_id = job["job_id"].number(),
                        .array_job_id = job["array_job_id"].number(),
                        .array_task_id = job["array_task_id"].number().value_or(0),
                        .het_job_id = job["het_job_id"].number(),
                        .het_offset = job["het_job_offset"].number()});
  if (const std::string step = job["job_step"].as_cell(); !step.empty()) {
    batch.add_step(id, facts_of_step(step));
    return;
  }

  batch.record = id;
  const auto start = scratch.time(job["start_time"]);
  const auto end = scratch.time(job["end_time"]);
  if (id.empty()) {
    batch.reject("it has no job_id");
    return;
  }
  if (!start || !end) {
    batch.reject("its start or end is not a time");
    return;
  }

  std::string nodes;
  for (const JsonValue range : job["nodes"].elements()) {
    if (range.text() != "None assigned")
      nodes.append(nodes.empty() ? "" : ",").append(range.text());
  }
  const JsonValue sacct = job["sacct"];
  const JsonValue allocated =
      job["allocated_resources"] ? job["allocated_resources"] : sacct["AllocTRES"];
  JobDraft draft{
      .cluster = cluster,
      .user = job["user_name"].text(),
      .account = job["account"].text(),
      .partition = job["partition"].text(),
      .name = job["job_name"].text(),
      .nodes = nodes,
      .submit = scratch.optional_time(job["submit_time"]),
      .start = *start,
      .end = *end,
      .elapsed_s = sacct && start->s && !end->s ? sacct["ElapsedRaw"].number().value_or(0)
                                                : sacct["ElapsedRaw"].number(),
      .limit_s = limit_s(job["time_limit"]),
      .allocated = read_tres(allocated.text(), scratch.allocation),
      .requested = read_tres(job["requested_resources"].text(), scratch.request),
      .cpus = scratch.allocation.cpus().or_else(job["requested_cpus"].number()),
      .node_count = scratch.allocation.node_count().or_else(job["requested_node_count"].number()),
      .memory_mib = scratch.allocation.memory_mib().or_else(scratch.request.memory_mib()),
      .state = scratch.state(job["job_state"].text()),
      .was_allocated = !nodes.empty()};
  set_slurm_id(draft, id);
  draft.raw_id = as_raw_id(job["job_id"].number());
  if (scratch.allocation.shares_gpus()) batch.note(Oddity::kSharedGpu);
  add_job(draft, batch);
}

void read_record(JsonValue record, JsonScratch& scratch) {
  for (const JsonValue error : record["errors"].elements())
    scratch.batch->note(Oddity::kQueryError, error["detail"].text());
  if (!record["meta"] && !record["data"]) {
    scratch.batch->reject("it is not one of Sonar's records");
    return;
  }
  const JsonValue attributes = record["data"]["attributes"];
  for (const JsonValue job : attributes["slurm_jobs"].elements())
    read_job(job, attributes["cluster"].text(), scratch);
}

bool recognise(std::string_view head) { return contains(head, "\"slurm_jobs\""); }

}  // namespace

const JsonFormat kSonarJson{
    .name = "sonar-json", .counts_by_tres = true, .recognise = recognise, .read = read_record};

}  // namespace gputally
