#include "launch/witness.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/prctl.h>

#include "launch/signals.hpp"

namespace gputally::launch {
namespace {

constexpr double kSweepS = 0.1;
constexpr double kAnswerS = 3;
constexpr double kIdleS = 3600;

struct Question {
  int signal = 0;
  pid_t sender = 0;
  double wait_s = 0;
};

struct Answer {
  int signal = 0;
  bool has_come = false;
};

/// So that `pkill`, by name or by command line, picks the witness only if it picks the job.
void take_name_of(const std::vector<std::string>& command) {
  prctl(PR_SET_NAME, "witness");
  std::ifstream file("/proc/self/cmdline");
  const std::string old_line(std::istreambuf_iterator<char>(file), {});
  if (!old_line.starts_with(program_invocation_name)) return;
  const std::span line(program_invocation_name, old_line.size());
  std::ranges::fill(line, '\0');
  fmt::format_to_n(line.data(), line.size() - 1, "witness: {}", fmt::join(command, " "));
}

void stand_by(const Link& link) {
  for (;;) {
    if (!link.has_news(kIdleS)) continue;
    const auto question = link.receive_value<Question>(0);
    if (!question) return;
    const sigset_t only = signal_set({question->signal});
    auto got = take_signal(only, question->wait_s);
    while (got && got->si_pid != question->sender) got = take_signal(only, question->wait_s);
    link.send_value(Answer{.signal = question->signal, .has_come = got.has_value()});
  }
}

bool ask(const Link& link, const Question& question) {
  link.send_value(question);
  // An answer that came too late for an earlier question is passed over.
  auto answer = link.receive_value<Answer>(kAnswerS);
  while (answer && answer->signal != question.signal) answer = link.receive_value<Answer>(kAnswerS);
  return answer && answer->has_come;
}

}  // namespace

Witness::Witness(const std::vector<std::string>& command)
    : process_([&command](const Link& link) {
        take_name_of(command);
        stand_by(link);
      }) {}

bool Witness::also_got(const siginfo_t& signal) const {
  Question question{.signal = signal.si_signo, .sender = signal.si_pid, .wait_s = kSweepS};
  if (!ask(process_.link(), question)) return false;
  // Repeats merge while they are pending, perhaps only in the witness. `timeout` sends such a pair.
  question.wait_s = 0;
  while (question.signal < SIGRTMIN && take_signal(signal_set({question.signal}), 0))
    ask(process_.link(), question);
  return true;
}

}  // namespace gputally::launch
