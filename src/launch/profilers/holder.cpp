#include "launch/profilers/holder.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <iterator>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "launch/command.hpp"
#include "launch/profilers/profiler.hpp"

namespace gputally::launch {
namespace {

constexpr std::string_view kGreeting = "gputally's shell is process ";
/// A profiler is a gigabyte, often on a shared file system.
constexpr double kLongestStartS = 2 * kMinute;
constexpr double kLongestEndS = 10 * kMinute;
constexpr double kPollS = 0.02;

pid_t shell_in(std::string_view log) {
  const std::size_t at = log.find(kGreeting);
  if (at == std::string_view::npos || !contains(log.substr(at), "\n")) return 0;
  log.remove_prefix(at + kGreeting.size());
  return parse_digits<pid_t>(trim(take_until(log, '\n'))).value_or(0);
}

}  // namespace

std::string contents_of(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

Holder::Holder(std::vector<std::string> profiler, const std::string& log_path) {
  const std::string program = profiler.front();
  const auto fail = [&](const std::string& why) {
    if (!has_profiler_ended()) kill(-profiler_, SIGKILL);
    throw Error(fmt::format("{} did not start: {}", program, why), "");
  };
  std::array ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail(std::generic_category().message(errno));
  const Descriptor shells_input(ends[0]);
  input_ = Descriptor(ends[1]);
  write_all(input_.number(),
            fmt::format("trap '' HUP INT QUIT TERM USR1 USR2; echo \"{}$$\"\n", kGreeting));

  const Descriptor log(open(log_path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  profiler.emplace_back("/bin/sh");
  if (const int error = spawn(std::move(profiler), shells_input.number(), log.number(),
                              Shield::kFromSignals, profiler_))
    fail(std::generic_category().message(error));
  for (const double until_s = monotonic_s() + kLongestStartS; shell_ == 0;
       wait_for_input({}, kPollS)) {
    if (has_profiler_ended() || monotonic_s() > until_s) fail(last_words(contents_of(log_path)));
    shell_ = shell_in(contents_of(log_path));
  }

  const std::string block = contents_of(fmt::format("/proc/{}/environ", shell_));
  if (block.empty()) fail("the environment that it gives cannot be read");
  for (const std::string_view variable : split(block, '\0')) {
    if (!variable.empty()) environment_.emplace_back(variable);
  }
}

Holder::~Holder() {
  write_all(input_.number(), "exit\n");
  input_ = {};
  const double until_s = monotonic_s() + kLongestEndS;
  while (!has_profiler_ended() && monotonic_s() < until_s) wait_for_input({}, kPollS);
}

bool Holder::has_profiler_ended() {
  if (profiler_ != 0 && waitpid(profiler_, nullptr, WNOHANG) != 0) profiler_ = 0;
  return profiler_ == 0;
}

}  // namespace gputally::launch
