#include "app/doctor/nvidia_smi.hpp"

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.hpp"

namespace gputally::doctor {
namespace {

constexpr const char* kQuery =
    "--query-gpu=uuid,power.draw,enforced.power.limit,memory.total,temperature.gpu";
constexpr std::array kQueried{Metric::kPower, Metric::kPowerLimit, Metric::kMemoryTotal,
                              Metric::kGpuTemperature};
constexpr std::size_t kMostBytes = 65'536;

}  // namespace

NvidiaSmi::NvidiaSmi(const std::string& path, const std::string& uuid) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    output_ = std::generic_category().message(errno);
    return;
  }
  pipe_ = ends[0];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  // It would otherwise inherit this thread's mask, which blocks even Ctrl-C.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::array<std::string, 4> words{path, kQuery, "--format=csv,noheader,nounits", "--id=" + uuid};
  std::array<char*, words.size() + 1> argv{};
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  if (const int error =
          posix_spawn(&child_, argv[0], &actions, &attributes, argv.data(), environ)) {
    child_ = 0;
    output_ = std::generic_category().message(error);
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
}

NvidiaSmi::~NvidiaSmi() {
  if (pipe_ >= 0) close(pipe_);
  // One that is stuck in the driver outlives even this signal, so there is no waiting for it.
  if (child_ != 0 && waitpid(child_, nullptr, WNOHANG) == 0) kill(child_, SIGKILL);
}

bool NvidiaSmi::is_done() {
  while (pipe_ >= 0) {
    std::array<char, 4096> buffer{};
    const ssize_t size = read(pipe_, buffer.data(), buffer.size());
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    if (size > 0) output_.append(buffer.data(), size);
    if (size <= 0 || output_.size() > kMostBytes) close(std::exchange(pipe_, -1));
  }
  return true;
}

std::string NvidiaSmi::output() {
  return is_done() || !output_.empty() ? output_ : "no answer in time";
}

std::optional<std::vector<SmiReading>> parse_nvidia_smi(std::string_view output,
                                                        std::string_view uuid) {
  for (const std::string_view line : split(output, '\n')) {
    const auto cells = split(line, ',');
    if (cells.size() != kQueried.size() + 1 || trim(cells[0]) != uuid) continue;
    std::vector<SmiReading> readings;
    for (std::size_t i = 0; i < kQueried.size(); ++i) {
      const std::string_view cell = trim(cells[i + 1]);
      double value = 0;
      if (std::from_chars(cell.begin(), cell.end(), value).ec == std::errc())
        readings.push_back({.metric = kQueried[i], .value = value});
    }
    return readings;
  }
  return std::nullopt;
}

}  // namespace gputally::doctor
