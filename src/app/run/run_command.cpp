#include "app/run/run_command.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "app/common/output.hpp"
#include "app/run/measure_rank.hpp"
#include "base/system.hpp"
#include "launch/farewell.hpp"
#include "launch/side_process.hpp"

namespace gputally {
namespace run {
namespace {

using launch::Link;
using launch::tell;

/// A driver that takes longer to start misses the job's first moments.
constexpr double kLongestDelayS = 0.5;

std::vector<int> descriptors_of_outputs(const RunRequest& request) {
  std::vector<int> numbers;
  if (request.output.json) numbers.push_back(STDOUT_FILENO);
  for (const std::string_view path :
       {std::string_view(request.summary_path), std::string_view(request.output.html_path)}) {
    if (const auto number = launch::descriptor_named(path)) numbers.push_back(*number);
  }
  return numbers;
}

launch::SideProcess start_measuring(const Run& run, Devices devices) {
  return launch::SideProcess([&](Link waiter) { measure_rank(run, std::move(waiter), devices); },
                             descriptors_of_outputs(run.request));
}

std::optional<std::string> summary_from(launch::SideProcess& measuring, const JobEnd& end) {
  measuring.link().send_value(end);
  auto text = launch::farewell_from(measuring.link(), kFarewell);
  measuring.part();
  return text;
}

[[noreturn]] void run_job(const Run& run) {
  launch::SideProcess measuring = start_measuring(run, Devices::kFind);
  static_cast<void>(measuring.link().receive(kLongestDelayS));

  JobEnd end{.period = {.begin_s = monotonic_s()}};
  launch::JobProcess job(run.request.command);
  std::vector<int> kept = descriptors_of_outputs(run.request);
  kept.insert(kept.end(), {STDERR_FILENO, measuring.link().descriptor()});
  end.status = job.wait(kept);
  end.period.end_s = monotonic_s();

  try {
    end.terminal = terminal_at(STDERR_FILENO);
    auto summary = summary_from(measuring, end);
    if (!summary) {
      launch::SideProcess second = start_measuring(run, Devices::kLostInCrash);
      summary = summary_from(second, end);
    }
    const int error = end.status.launch_error;
    tell(error != 0 ? launch::launch_failure(run.request.command.front(), error)
                    : summary.value_or("gputally: measuring failed, so there is no summary\n"));
  } catch (const std::exception&) {
    tell("gputally: measuring failed, so there is no summary\n");
  }
  launch::JobProcess::exit_like(end.status);
}

}  // namespace
}  // namespace run

void run_and_measure(const RunRequest& request) {
  check_outputs(request.output, {});
  const std::string node = launch::node_name();
  run::run_job({.request = request,
                .job = launch::slurm_job(),
                .node = node,
                .label = fmt::format("{}-{:.0f}-{}", node, unix_now_s(), getpid())});
}

}  // namespace gputally
