#include "app/record/record_command.hpp"

#include <cstdlib>

#include <fmt/format.h>
#include <unistd.h>

#include "app/common/output.hpp"
#include "app/record/keeper.hpp"
#include "base/error.hpp"
#include "base/time.hpp"
#include "launch/farewell.hpp"
#include "launch/launcher_line.hpp"
#include "launch/profilers/session.hpp"
#include "launch/side_process.hpp"

namespace gputally {
namespace record {
namespace {

using launch::tell;

/// Every step of the keeper has a shorter limit of its own, but for a hung mount.
constexpr double kLongestSilenceS = 5 * kMinute;

void refuse_what_cannot_work(const RecordRequest& request) {
  const auto profiler = request.capture.profiler;
  if (profiler == launch::Profiler::kTorch) return;
  if (profiler && launch::find_profiler(*profiler).empty()) {
    throw UsageError(fmt::format("there is no {} here", name_of(*profiler)),
                     "`gputally doctor` lists the modules that have a profiler.");
  }
  if (const auto line = launch::line_inside_launcher("gputally profile record", launch::slurm_job(),
                                                     request.flags, request.command)) {
    throw UsageError(
        fmt::format("a profiler cannot follow {} to other machines", request.command[0]),
        "Put gputally inside it: " + *line);
  }
}

/// Nothing if the keeper has failed.
std::optional<launch::Harness> harness_from(const launch::Link& keeper, launch::Link& lifeline) {
  launch::Harness harness;
  while (const auto message = keeper.receive(kLongestSilenceS, &lifeline)) {
    const auto mark = static_cast<Mark>(message->front());
    if (mark == Mark::kGo) return harness;
    if (mark == Mark::kText) tell(message->substr(1));
    if (mark == Mark::kVariable) harness.environment.push_back(message->substr(1));
    if (mark == Mark::kPrefix) harness.prefix.push_back(message->substr(1));
  }
  tell("gputally: the job runs without a profiler\n");
  return std::nullopt;
}

/// One signal does not cost the user the capture, since Slurm sends one before it kills.
void hear_out(const launch::Link& keeper) {
  // The signals that are pending were meant for the job.
  launch::is_user_impatient();
  for (int patience = 2; patience > 0;) {
    if (launch::is_user_impatient() && --patience > 0)
      tell("gputally: still saving the capture; interrupt again to leave\n");
    if (!keeper.has_news(0.1)) continue;
    const auto message = keeper.receive(0);
    if (!message) return;
    if (static_cast<Mark>(message->front()) == Mark::kSaved) --patience;
    if (static_cast<Mark>(message->front()) == Mark::kText) tell(message->substr(1));
  }
  tell("gputally: left without waiting for the report\n");
}

void replace_environment(std::vector<std::string>& variables) {
  if (variables.empty()) return;
  // NOLINTBEGIN(concurrency-mt-unsafe): a forked child has one thread
  clearenv();
  for (std::string& variable : variables) putenv(variable.data());
  // NOLINTEND(concurrency-mt-unsafe)
}

[[noreturn]] void run_job(const RecordRequest& request) {
  std::vector<int> kept;
  if (request.output.json) kept.push_back(STDOUT_FILENO);
  for (const std::string* path : {&request.summary_path, &request.output.html_path}) {
    if (const auto number = launch::descriptor_named(*path)) kept.push_back(*number);
  }
  launch::SideProcess keeper([&](const launch::Link& waiter) { keep_profiler(request, waiter); },
                             kept);
  launch::Link lifeline;
  launch::Harness harness = harness_from(keeper.link(), lifeline).value_or(launch::Harness{});

  std::vector<std::string> command = std::move(harness.prefix);
  command.insert(command.end(), request.command.begin(), request.command.end());
  launch::JobProcess job(command, [&] { replace_environment(harness.environment); });
  const JobEnd end{
      .status = job.wait({STDERR_FILENO, keeper.link().descriptor(), lifeline.descriptor()}),
      .terminal = terminal_at(STDERR_FILENO)};
  if (end.status.launch_error != 0)
    tell(launch::launch_failure(command.front(), end.status.launch_error));
  keeper.link().send_value(end);
  hear_out(keeper.link());
  keeper.part();
  launch::JobProcess::exit_like(end.status);
}

}  // namespace
}  // namespace record

void run_and_record(const RecordRequest& request) {
  check_outputs(request.output, {});
  record::refuse_what_cannot_work(request);
  record::run_job(request);
}

}  // namespace gputally
