#include "app/tune/batch/batch_commands.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "control/batch/session.hpp"
#include "report/json_writer.hpp"
#include "report/tune/batch_reports.hpp"

namespace gputally {
namespace {

constexpr const char* kUnnamedJob = "default";

batch::StoredJob stored_job(batch::StateFile& file, const BatchJobPlace& place) {
  std::optional<batch::StoredJob> found;
  file.read([&] {
    std::vector<std::string> names = file.job_names();
    const std::string unnamed = names.size() == 1 ? names[0] : kUnnamedJob;
    const std::string name = place.name.empty() ? unnamed : place.name;
    found = file.find_job(name);
    if (found) return;
    for (std::string& each : names) each = excerpt(each);
    throw Error(fmt::format("{} has no job '{}'", place.state_path, excerpt(name)),
                names.empty() ? "Begin one with `gputally tune batch ask --sizes`."
                              : fmt::format("Give --job-name one of {}.",
                                            fmt::join(names | std::views::take(20), ", ")));
  });
  return *found;
}

void print_json(std::initializer_list<std::pair<std::string_view, Value>> members) {
  JsonWriter json;
  json.open_object(JsonWriter::Layout::kOneLine);
  json.key("schema").value(1);
  for (const auto& [key, value] : members) json.key(key).value(value);
  json.close();
  write_file("-", std::move(json).take() + "\n");
}

}  // namespace

void run_batch_ask(const BatchAskRequest& request) {
  const bool has_settings = !request.job.sizes.empty();
  // Bad settings should leave no file behind.
  const batch::Job job = has_settings ? checked(request.job) : batch::Job();
  const std::string name = request.place.name.empty() ? kUnnamedJob : request.place.name;
  batch::StateFile file(request.place.state_path, {.creates = has_settings});
  batch::Session session(file,
                         has_settings ? open_job(file, name, job) : stored_job(file, request.place),
                         batch::Caller::kCommand);
  const batch::Run run = session.ask();
  const BatchTrial trial{.number = run.number,
                         .batch_size = run.size,
                         .default_batch_size = session.job().default_size};
  const Maybe<> rate = request.learning_rate * trial.learning_rate(1, request.scaling);
  if (request.json) {
    print_json({{"trial", run.number}, {"batch_size", run.size}, {"learning_rate", rate}});
  } else {
    write_file("-", fmt::format("{} {}{}\n", run.number, run.size,
                                rate ? fmt::format(" {:.9g}", *rate) : ""));
  }
}

void run_batch_report(const BatchReportRequest& request) {
  batch::StateFile file(request.place.state_path, {.creates = false});
  batch::Session session(file, stored_job(file, request.place), batch::Caller::kCommand);
  const batch::Run run = request.failure ? session.report_failure(request.trial, *request.failure)
                                         : session.report(request.trial, request.progress);
  if (request.json) {
    print_json({{"trial", run.number},
                {"outcome", name_of(run.outcome)},
                {"go_on", run.outcome == batch::Outcome::kRunning},
                {"cost_j", run.cost_j}});
  } else {
    write_file("-", fmt::format("{}\n", name_of(run.outcome)));
  }
}

void run_batch_history(const BatchJobPlace& place, const OutputRequest& output) {
  check_outputs(output, {place.state_path});
  batch::StateFile file(place.state_path, {.creates = false});
  const batch::StoredJob stored = stored_job(file, place);
  batch::Session session(file, stored, batch::Caller::kCommand);
  // First, so that the runs hold all that it rests on while others go on writing.
  const auto best_size = session.best_size();
  publish(batch_history_report(stored.name, session.job(), session.runs(), best_size), output);
}

void run_batch_replay(const BatchReplayRequest& request) {
  check_outputs(request.output, {request.traces.training_path, request.traces.power_path});
  const batch::Traces traces = read_traces(request.traces);
  batch::ReplayPlan plan = request.plan;
  std::size_t limits = 0;
  for (const auto& [size, trace] : traces.sizes) {
    plan.job.sizes.push_back(size);
    plan.traces.push_back(trace);
    limits = std::max(limits, trace.limits.size());
  }
  // As in Zeus's paper: twice as often as there are settings to try.
  if (plan.recurrences == 0)
    plan.recurrences = static_cast<std::int64_t>(2 * traces.sizes.size() * limits);
  plan.job.expected_runs = plan.recurrences;
  plan.job.max_power_w = plan.job.max_power_w.or_else(traces.max_power_w);
  plan.job = checked(plan.job);
  Document document = batch_replay_report(traces.workload, traces.target, plan, replay(plan));
  if (!traces.unpriced_sizes.empty()) {
    document.notices.push_back(
        {.id = "sizes-without-power",
         .level = Notice::Level::kWarning,
         .text =
             fmt::format("These batch sizes are left out, as the table of power lacks them: {}.",
                         fmt::join(traces.unpriced_sizes, ", "))});
  }
  publish(document, request.output);
}

}  // namespace gputally
