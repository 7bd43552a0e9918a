#include "control/batch/run_owner.hpp"

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>

#include <unistd.h>

#include "base/text.hpp"

namespace gputally::batch {
namespace {

const std::string& process_space() {
  static const std::string space = [] {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    std::error_code ignored;
    const std::string pids = std::filesystem::read_symlink("/proc/self/ns/pid", ignored);
    return boot.empty() || pids.empty() ? "" : boot + " " + pids + " ";
  }();
  return space;
}

}  // namespace

std::string this_owner() {
  return process_space().empty() ? "" : process_space() + std::to_string(getpid());
}

bool is_gone(std::string_view owner) {
  if (process_space().empty() || !owner.starts_with(process_space())) return false;
  const auto pid = parse_digits<pid_t>(owner.substr(process_space().size()));
  return pid && *pid != 0 && kill(*pid, 0) != 0 && errno == ESRCH;
}

}  // namespace gputally::batch
