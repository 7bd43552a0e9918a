#include "base/system.hpp"

#include <array>
#include <chrono>
#include <cstdlib>

#include <unistd.h>

namespace gputally {
namespace {

template <typename Clock>
double seconds_on() {
  return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
}

}  // namespace

double monotonic_s() { return seconds_on<std::chrono::steady_clock>(); }

double unix_now_s() { return seconds_on<std::chrono::system_clock>(); }

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): gputally sets none
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  const std::string whole = name.data();
  return whole.substr(0, whole.find('.'));
}

}  // namespace gputally
