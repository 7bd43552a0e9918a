#include "launch/job_process.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <tuple>
#include <utility>

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch/null_ended.hpp"

namespace gputally::launch {
namespace {

constexpr int kSignalled = 128;
constexpr double kIdleS = 3600;
constexpr std::array kStopRequests{SIGTSTP, SIGTTIN, SIGTTOU};

bool asks_to_stop(int signal) { return std::ranges::count(kStopRequests, signal) > 0; }

/// Stopping and continuing cancel each other, so passing the earlier on would undo the later.
bool is_overtaken(int signal) {
  if (signal == SIGCONT) return std::ranges::any_of(kStopRequests, is_pending);
  return asks_to_stop(signal) && is_pending(SIGCONT);
}

/// Returns `errno`.
int execute(std::vector<std::string> command) {
  const std::vector<char*> words = null_ended(command);
  execvp(words.front(), words.data());
  return errno;
}

}  // namespace

JobProcess::JobProcess(const std::vector<std::string>& command,
                       const std::function<void()>& prepare) {
  Link far_gate;
  std::tie(gate_, far_gate) = Link::pair();
  // While SIGCHLD is ignored, no status can be collected.
  const auto inherited_action = std::signal(SIGCHLD, SIG_DFL);
  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (pid_ == 0) {
    // KILL cannot be passed on, but whoever sends it means the job.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    gate_ = {};
    if (!far_gate.receive(kIdleS)) _exit(kCannotLaunch);
    static_cast<void>(std::signal(SIGCHLD, inherited_action));
    if (prepare) prepare();
    blocked_.restore();
    const int error = execute(command);
    far_gate.send_value(error);
    _exit(error == ENOENT ? kNotFound : kCannotExecute);
  }
  // In this order, the witness gets no signal that the job does not, and misses none that it gets.
  witness_.emplace(command);
  gate_.send("");
}

JobStatus JobProcess::wait(std::vector<int> kept) {
  kept.push_back(gate_.descriptor());
  if (witness_) kept.push_back(witness_->descriptor());
  close_descriptors_but(kept);
  for (std::optional<siginfo_t> signal;; signal = take_signal(all_signals(), kIdleS)) {
    if (const auto status = collect()) {
      if (witness_) witness_->dismiss();
      return *status;
    }
    if (signal && signal->si_signo != SIGCHLD) pass_on(*signal);
    // A job that somebody stops by its own pid is continued that way too, which would not wake us.
    if (is_stopped_ && stop_request_ != 0 && !is_pending(SIGCONT))
      suffer(std::exchange(stop_request_, 0));
  }
}

void JobProcess::pass_on(const siginfo_t& signal) {
  const int number = signal.si_signo;
  if (asks_to_stop(number)) stop_request_ = number;
  if (number == SIGCONT) stop_request_ = 0;
  const bool was_sent_to_all = witness_ && witness_->also_got(signal);
  // A job that makes a group of its own would, without gputally, have been leading this one.
  const bool has_left_our_lead = getpgrp() == getpid() && getpgid(pid_) != getpgrp();
  if ((!was_sent_to_all || has_left_our_lead) && !is_overtaken(number) && signal.si_pid != pid_)
    kill(pid_, number);
}

std::optional<JobStatus> JobProcess::collect() {
  int status = 0;
  // Any other child that has ended is collected too, or it would stay a zombie all job long.
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
    if (pid != pid_) continue;
    if (WIFSIGNALED(status))
      return JobStatus{.exit_code = kSignalled + WTERMSIG(status), .signal = WTERMSIG(status)};
    if (WIFEXITED(status)) {
      return JobStatus{.exit_code = WEXITSTATUS(status),
                       .launch_error = gate_.receive_value<int>(0).value_or(0)};
    }
    is_stopped_ = WIFSTOPPED(status);
  }
  return std::nullopt;
}

void JobProcess::exit_like(const JobStatus& status) {
  if (status.signal != 0) {
    // A core of ours would replace the job's.
    const rlimit none{};
    setrlimit(RLIMIT_CORE, &none);
    prctl(PR_SET_DUMPABLE, 0);
    suffer(status.signal);
  }
  _exit(status.exit_code);
}

}  // namespace gputally::launch
