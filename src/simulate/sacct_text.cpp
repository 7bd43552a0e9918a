#include "simulate/sacct_text.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>

#include <fmt/compile.h>
#include <fmt/format.h>

#include "base/time.hpp"
#include "model/job_table.hpp"

namespace gputally::simulate {
namespace {

constexpr std::array<std::string_view, 11> kAccounts{"vision",  "language", "speech",    "language",
                                                     "biology", "robotics", "materials", "vision",
                                                     "climate", "physics",  "teaching"};
constexpr int kFirstUid = 20'000;

/// The cells that a job's row shares with those of its steps.
struct SharedCells {
  std::string id;
  std::string raw_id;
  std::string_view account;
  std::string start;
  std::string end;
  std::string elapsed;
  std::string nodes;
  /// What a step has of the allocation: all but the billing.
  std::string resources;
  std::string billed_resources;
};

void append_row(std::string& text, std::initializer_list<std::string_view> cells) {
  for (const std::string_view cell : cells) text.append(cell).push_back('|');
  text.back() = '\n';
}

std::string id_of(const SimulatedJob& job) {
  if (job.array_id == 0) return fmt::to_string(job.id);
  if (job.tasks > 1) return fmt::format("{}_[0-{}]", job.array_id, job.tasks - 1);
  return fmt::format("{}_{}", job.array_id, job.task);
}

std::string host_list(const Pool& pool, const std::vector<Placement>& placements) {
  if (placements.empty()) return "None assigned";
  if (placements.size() == 1) return pool.node_name(placements[0].node);
  std::string list = fmt::format("{}[", pool.node_prefix);
  for (std::size_t first = 0, last = 0; first < placements.size(); first = ++last) {
    while (last + 1 < placements.size() && placements[last + 1].node == placements[last].node + 1) {
      ++last;
    }
    list += node_number(placements[first].node);
    if (last > first) list.append("-").append(node_number(placements[last].node));
    list += ',';
  }
  list.back() = ']';
  return list;
}

std::string resources(const Pool& pool, int slots, bool typed) {
  std::string gpus;
  if (typed) gpus = fmt::format(FMT_COMPILE("gres/gpu:{}={},"), pool.model, slots);
  if (pool.has_gpus()) gpus += fmt::format(FMT_COMPILE("gres/gpu={},"), slots);
  return fmt::format(FMT_COMPILE("cpu={},{}mem={}G,node={}"), slots * pool.cpus_per_slot, gpus,
                     slots * pool.memory_gib_per_slot, std::max(1, slots / pool.slots_per_node));
}

std::string billed(const Pool& pool, int slots, std::string_view tres) {
  return fmt::format(FMT_COMPILE("billing={},{}"), slots * pool.cpus_per_slot, tres);
}

/// A step is cancelled when the scheduler ends its job.
std::string_view step_state(State state) {
  const bool is_own = state == State::kCompleted || state == State::kFailed ||
                      state == State::kOutOfMemory || state == State::kRunning;
  return name_of(is_own ? state : State::kCancelled);
}

/// Plausible figures that follow from the id, so that steps take nothing from the random numbers.
std::string usage(const SimulatedJob& job, Seconds cpu_s) {
  if (job.state == State::kRunning) return {};
  const std::int64_t memory_kib = cpu_s == 0 ? 1'024 : 400'000 + (job.id * 7'919 % 24'000'000);
  return fmt::format(FMT_COMPILE("cpu={},energy=0,fs/disk={},mem={}K,pages=0,vmem={}K"),
                     slurm_duration(cpu_s), 2'012 + (cpu_s * 104'729), memory_kib,
                     memory_kib * 5 / 4);
}

void append_steps(const SimulatedJob& job, const Pool& pool, const SharedCells& cells,
                  std::string& text) {
  const auto append_step = [&](std::string_view step, std::string_view name, std::string_view state,
                               std::string_view nodes, std::string_view tres, Seconds cpu_s) {
    text.append(cells.id).append(".").append(step).append("|").append(cells.raw_id).append(".");
    append_row(text, {step, kSimulatedCluster, "", cells.account, "", "", state, cells.start,
                      cells.start, cells.start, cells.end, cells.elapsed, "", nodes, "", tres,
                      usage(job, cpu_s), "", name});
  };
  const bool is_session = job.kind->launch == Launch::kInteractive;
  const bool uses_srun = !is_session && (job.placements.size() > 1 || job.user % 4 == 0);
  const Seconds cpu_s = job.end_s - job.start_s.value_or(job.end_s);
  const std::string_view script = is_session ? "interactive" : "batch";

  append_step(script, script, step_state(job.state), pool.node_name(job.placements[0].node),
              resources(pool, std::min(job.slots, pool.slots_per_node), pool.typed),
              uses_srun ? 0 : cpu_s);
  append_step("extern", "extern", job.state == State::kRunning ? "RUNNING" : "COMPLETED",
              cells.nodes, cells.billed_resources, 0);
  if (uses_srun) {
    append_step("0", "python", step_state(job.state), cells.nodes, cells.resources, cpu_s);
  }
}

}  // namespace

SacctText::SacctText(const ClusterPlan& plan, bool with_steps)
    : plan_(plan), with_steps_(with_steps) {
  for (Seconds day_s = plan.begin_s; day_s < plan.end_s; day_s += kDayS) {
    dates_.push_back(iso_date(date_of(static_cast<double>(day_s))));
  }
}

void SacctText::append(const SimulatedJob& job, std::string& text) const {
  const Pool& pool = plan_.pools.at(job.pool);
  const bool is_cancelled = job.state == State::kCancelled;
  const std::string_view no_start = is_cancelled ? "None" : "Unknown";
  SharedCells cells{.id = id_of(job),
                    .raw_id = fmt::to_string(job.id),
                    .account = kAccounts.at(job.user % kAccounts.size()),
                    .start = job.start_s ? time(*job.start_s) : std::string(no_start),
                    .end = is_unfinished(job.state) ? "Unknown" : time(job.end_s),
                    .elapsed = fmt::to_string(job.end_s - job.start_s.value_or(job.end_s)),
                    .nodes = host_list(pool, job.placements),
                    .resources = resources(pool, job.slots, pool.typed)};
  if (job.start_s) cells.billed_resources = billed(pool, job.slots, cells.resources);
  const bool asks_for_model = pool.typed && job.user % 3 == 0;

  append_row(text,
             {cells.id,
              cells.raw_id,
              kSimulatedCluster,
              fmt::format(FMT_COMPILE("user{:03}"), job.user),
              cells.account,
              pool.partition,
              job.kind->qos,
              is_cancelled ? fmt::format("CANCELLED by {}", kFirstUid + job.user)
                           : std::string(name_of(job.state)),
              time(job.submit_s),
              time(job.eligible_s),
              cells.start,
              cells.end,
              cells.elapsed,
              fmt::to_string(job.limit_s / kMinuteS),
              cells.nodes,
              billed(pool, job.slots, resources(pool, job.slots, asks_for_model)),
              cells.billed_resources,
              "",
              "",
              job.name_number == 0 ? std::string(job.name)
                                   : fmt::format(FMT_COMPILE("{}_{}"), job.name, job.name_number)});
  if (with_steps_ && job.start_s) append_steps(job, pool, cells, text);
}

std::string SacctText::time(Seconds time_s) const {
  return fmt::format(FMT_COMPILE("{}T{:02}:{:02}:{:02}"), dates_[(time_s - plan_.begin_s) / kDayS],
                     time_s / kHourS % 24, time_s / kMinuteS % 60, time_s % 60);
}

}  // namespace gputally::simulate
