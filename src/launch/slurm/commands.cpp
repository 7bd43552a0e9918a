#include "launch/slurm/commands.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interruption.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "launch/command.hpp"
#include "launch/descriptor.hpp"

namespace gputally::launch::slurm {
namespace {

constexpr const char* kTimeoutVariable = "GPUTALLY_SLURM_TIMEOUT_S";
constexpr std::size_t kMostAnswerBytes = std::size_t{64} << 20U;
constexpr std::size_t kMostComplaintBytes = std::size_t{64} << 10U;

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

/// sacct is silent until the database has found every job.
double patience_s(std::string_view program) {
  const auto given_s = parse_digits(environment_variable(kTimeoutVariable).value_or(""));
  if (given_s > 0) return std::min(static_cast<double>(*given_s), kDay);
  return program == "sacct" ? 10 * kMinute : kMinute;
}

/// The caller's, less whatever selects records or changes their form.
std::vector<std::string> plain_environment() {
  std::vector<std::string> entries{"TZ=UTC0", "LC_ALL=C", "SLURM_TIME_FORMAT=%s",
                                   "SLURM_BITSTR_LEN=0"};
  for (char* const* each = environ; *each != nullptr; ++each) {
    const std::string_view entry = *each;
    const auto begins = [&](std::string_view start) { return entry.starts_with(start); };
    if (std::ranges::none_of(
            std::array{"TZ=", "LC_ALL=", "SACCT", "SINFO_", "SCONTROL_", "SQUEUE_",
                       "SLURM_TIME_FORMAT=", "SLURM_BITSTR_LEN=", "SLURM_CLUSTERS=", "SLURM_DEBUG"},
            begins))
      entries.emplace_back(entry);
  }
  return entries;
}

const char* remedy_for(std::string_view complaint) {
  if (contains_any(complaint, {"storage is disabled", "not running a supported accounting"}))
    return "This cluster keeps no accounting database. It needs slurmdbd.";
  if (contains_any(complaint, {"persistent connection", "talking to the database"}))
    return "slurmdbd does not answer. Try again when `sacctmgr show cluster` works.";
  if (contains(complaint, "slurm controller"))
    return "slurmctld does not answer. Try again when `scontrol ping` says that it is up.";
  if (contains_any(complaint, {"configuration source", "configuration file"}))
    return "Slurm is not set up here. Run this on a login node, or set SLURM_CONF.";
  return "Check that the command works from this shell.";
}

/// A command that is running. It does not outlive this object.
class Running {
 public:
  explicit Running(const std::vector<std::string>& words) : program_(words.front()) {
    std::array<Descriptor, 2> childs_ends;
    int error = 0;
    for (std::size_t i = 0; i < pipes_.size(); ++i) {
      std::array ends{-1, -1};
      if (pipe2(ends.data(), O_CLOEXEC) != 0) error = errno;
      pipes_.at(i) = Descriptor(ends[0]);
      childs_ends.at(i) = Descriptor(ends[1]);
    }
    if (error == 0) {
      error = spawn(words, -1, childs_ends[0].number(), Shield::kNone, child_,
                    {.errors = childs_ends[1].number(), .environment = plain_environment()});
    }
    if (error == 0) return;
    throw CommandError(
        fmt::format("cannot run {}: {}", program_, std::generic_category().message(error)),
        "Run this on a login node, outside any container, with Slurm's commands on the PATH.");
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() {
    if (has_ended_) return;
    kill(-child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }

  void finish(const std::function<void(std::string_view)>& take) {
    const double longest_silence_s = patience_s(program_);
    double heard_s = monotonic_s();
    int status = 0;
    // Its own end counts, and not the pipes', which a wrapper's ssh may hold open.
    for (bool was_heard = true; was_heard || !has_ended_;) {
      throw_if_interrupted();
      has_ended_ = has_ended_ || waitpid(child_, &status, WNOHANG) != 0;
      was_heard = read_pipes(take);
      if (was_heard) heard_s = monotonic_s();
      if (monotonic_s() - heard_s <= longest_silence_s) continue;
      throw CommandError(
          fmt::format("{} gave no answer in {}", program_, readable_duration(longest_silence_s)),
          fmt::format("Try again when Slurm is less busy, or raise {}.", kTimeoutVariable));
    }
    // An old sacct exits with `errno`, which can be 0 after a failure.
    if (status == 0 && !contains_any(complaint_, {"talking to the database", "Too wide",
                                                  "exceeds size limit", "Getting response"}))
      return;
    std::ranges::replace(complaint_, '\n', ' ');
    const std::string said = excerpt(trim(complaint_), 600);
    throw CommandError(fmt::format("{} failed{}{}", program_, said.empty() ? "" : ": ", said),
                       remedy_for(complaint_));
  }

 private:
  /// Says whether anything came.
  bool read_pipes(const std::function<void(std::string_view)>& take) {
    std::array<pollfd, 2> waits{{{.fd = pipes_[0].number(), .events = POLLIN},
                                 {.fd = pipes_[1].number(), .events = POLLIN}}};
    const int wait_ms = (pipes_[0] || pipes_[1]) && !has_ended_ ? 100 : 1;
    while (poll(waits.data(), waits.size(), wait_ms) < 0 && errno == EINTR) {
    }
    bool has_come = false;
    for (std::size_t i = 0; i < pipes_.size(); ++i) {
      if (waits.at(i).revents == 0) continue;
      const ssize_t count = read(waits.at(i).fd, buffer_.data(), buffer_.size());
      if (count <= 0) {
        pipes_.at(i) = Descriptor();
      } else if (i == 0) {
        take(std::string_view(buffer_.data(), count));
        has_come = true;
      } else if (complaint_.size() < kMostComplaintBytes) {
        complaint_.append(buffer_.data(), count);
        has_come = true;
      }
    }
    return has_come;
  }

  std::string program_;
  /// Standard output and error.
  std::array<Descriptor, 2> pipes_;
  std::string buffer_ = std::string(std::size_t{64} << 10U, '\0');
  std::string complaint_;
  pid_t child_ = 0;
  bool has_ended_ = false;
};

}  // namespace

bool is_installed(std::string_view program) {
  const std::string path = environment_variable("PATH").value_or("/bin:/usr/bin");
  return std::ranges::any_of(split(path, ':'), [&](std::string_view folder) {
    return access(fmt::format("{}/{}", folder.empty() ? "." : folder, program).c_str(), X_OK) == 0;
  });
}

void stream(const std::vector<std::string>& words,
            const std::function<void(std::string_view)>& take) {
  Running(words).finish(take);
}

std::string ask(const std::vector<std::string>& words) {
  std::string answer;
  stream(words, [&](std::string_view piece) {
    answer += piece;
    if (answer.size() <= kMostAnswerBytes) return;
    throw CommandError(fmt::format("{} printed more than 64 MiB", words.front()),
                       "Ask about a shorter time.");
  });
  return answer;
}

std::vector<Record> records_in(std::string_view text, char delimiter,
                               const std::vector<std::string>& fields) {
  std::vector<Record> records;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> cells = split(line, delimiter);
    if (line.empty() || cells.size() != fields.size()) continue;
    Record& record = records.emplace_back();
    for (std::size_t i = 0; i < cells.size(); ++i) record[fields[i]] = trim(cells[i]);
  }
  return records;
}

std::vector<Record> show(std::vector<std::string> words, const std::vector<std::string>& fields) {
  words.insert(words.begin(), {"sacctmgr", "--noheader", "--parsable2", "show"});
  words.push_back(fmt::format("format={}", fmt::join(fields, ",")));
  return records_in(ask(words), '|', fields);
}

std::string setting_in(std::string_view configuration, std::string_view name) {
  for (std::string_view line : split(configuration, '\n')) {
    if (trim(take_until(line, '=')) == name) return std::string(trim(line));
  }
  return {};
}

std::string time_argument(double unix_s) {
  // To Slurm, the first second of 1970 is no time at all.
  return TimeZone().iso(std::max(unix_s, kDay)).substr(0, std::size("2025-01-01T00:00:00") - 1);
}

}  // namespace gputally::launch::slurm
