#include "app/doctor/nvidia_smi.hpp"

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <system_error>

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/leftovers.hpp"
#include "base/text.hpp"
#include "launch/command.hpp"

namespace gputally::doctor {
namespace {

constexpr const char* kQuery =
    "--query-gpu=uuid,power.draw,enforced.power.limit,memory.total,temperature.gpu";
constexpr std::array kQueried{Metric::kPower, Metric::kPowerLimit, Metric::kMemoryTotal,
                              Metric::kGpuTemperature};
constexpr std::size_t kMostBytes = 65'536;

}  // namespace

NvidiaSmi::NvidiaSmi(const std::string& path, const std::string& uuid) {
  std::array ends{-1, -1};
  int error = pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0 ? 0 : errno;
  pipe_ = launch::Descriptor(ends[0]);
  if (const launch::Descriptor childs_end(ends[1]); error == 0) {
    error = start_leftover_group(child_, [&] {
      return launch::spawn({path, kQuery, "--format=csv,noheader,nounits", "--id=" + uuid}, -1,
                           childs_end.number(), launch::Shield::kNone, child_);
    });
  }
  if (error != 0) {
    child_ = 0;
    output_ = std::generic_category().message(error);
  }
}

NvidiaSmi::~NvidiaSmi() {
  if (child_ == 0) return;
  // One that is stuck in the driver outlives even this signal, so there is no waiting for it.
  if (waitpid(child_, nullptr, WNOHANG) == 0) kill(-child_, SIGKILL);
  forget_leftover_group(child_);
}

bool NvidiaSmi::is_done() {
  while (pipe_) {
    std::array<char, 4096> buffer{};
    const ssize_t size = read(pipe_.number(), buffer.data(), buffer.size());
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    if (size > 0) output_.append(buffer.data(), size);
    if (size <= 0 || output_.size() > kMostBytes) pipe_ = {};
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
