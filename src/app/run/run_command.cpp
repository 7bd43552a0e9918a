#include "app/run/run_command.hpp"

#include <algorithm>
#include <climits>
#include <system_error>

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include "app/common/output.hpp"
#include "app/run/measure_rank.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "launch/side_process.hpp"

namespace gputally {
namespace run {
namespace {

using launch::Link;

/// A driver that takes longer to start misses the job's first moments.
constexpr double kLongestDelayS = 0.5;
/// Every step of the measuring process has a shorter limit of its own.
constexpr double kLongestFarewellS = 60;
constexpr double kHurriedFarewellS = 2;
constexpr int kBlockedStreamMs = 2000;

/// Gives up on a stream that is closed, or full and unread. SIGPIPE is blocked.
void tell(std::string_view text) {
  pollfd stream{.fd = STDERR_FILENO, .events = POLLOUT};
  while (!text.empty() && poll(&stream, 1, kBlockedStreamMs) > 0) {
    const ssize_t written =
        write(STDERR_FILENO, text.data(), std::min<std::size_t>(text.size(), PIPE_BUF));
    if (written <= 0) return;
    text.remove_prefix(written);
  }
}

std::vector<int> descriptors_of_outputs(const RunRequest& request) {
  std::vector<int> numbers;
  for (const std::string_view path :
       {std::string_view(request.summary_path), std::string_view(request.html_path)}) {
    if (const auto number = launch::descriptor_named(path)) numbers.push_back(*number);
  }
  return numbers;
}

launch::SideProcess start_measuring(const Run& run, Devices devices) {
  return launch::SideProcess([&](Link waiter) { measure_rank(run, std::move(waiter), devices); },
                             descriptors_of_outputs(run.request));
}

/// The text to show, or nothing if the measuring process has died.
std::optional<std::string> farewell_from(const Link& link) {
  const sigset_t impatience = launch::signal_set({SIGINT, SIGTERM, SIGHUP, SIGQUIT});
  // Those that are pending were meant for the job.
  while (launch::take_signal(impatience, 0)) continue;
  for (double until_s = monotonic_s() + kLongestFarewellS; link && monotonic_s() < until_s;) {
    if (launch::take_signal(impatience, 0))
      until_s = std::min(until_s, monotonic_s() + kHurriedFarewellS);
    if (!link.has_news(0.1)) continue;
    const auto message = link.receive(0);
    if (!message) return std::nullopt;
    if (message->starts_with(kFarewell)) return message->substr(kFarewell.size());
  }
  return "gputally: left without waiting for the summary\n";
}

std::optional<std::string> summary_from(launch::SideProcess& measuring, const JobEnd& end) {
  measuring.link().send_value(end);
  auto text = farewell_from(measuring.link());
  measuring.part();
  return text;
}

std::string launch_failure(const std::string& program, int error) {
  const bool is_absent = error == ENOENT && !contains(program, "/");
  return fmt::format("gputally: {}: {}\n", excerpt(program, PATH_MAX),
                     is_absent ? "command not found" : std::generic_category().message(error));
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
    tell(error != 0 ? launch_failure(run.request.command.front(), error)
                    : summary.value_or("gputally: measuring failed, so there is no summary\n"));
  } catch (const std::exception&) {
    tell("gputally: measuring failed, so there is no summary\n");
  }
  launch::JobProcess::exit_like(end.status);
}

}  // namespace
}  // namespace run

void run_and_measure(const RunRequest& request) {
  const std::string node = launch::node_name();
  run::run_job({.request = request,
                .job = launch::slurm_job(),
                .node = node,
                .label = fmt::format("{}-{:.0f}-{}", node, unix_now_s(), getpid())});
}

}  // namespace gputally
