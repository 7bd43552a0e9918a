#include "launch/time_left.hpp"

#include "base/system.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "launch/command.hpp"

namespace gputally::launch {
namespace {

constexpr double kLongestSqueueS = 10;

/// `[[D-]HH:]MM:SS`, or a word such as `UNLIMITED`.
std::optional<double> seconds_on_clock(std::string_view text) {
  const auto days = contains(text, "-") ? parse_digits(take_until(text, '-')) : 0;
  if (!days || !contains(text, ":")) return std::nullopt;
  double seconds = 0;
  for (const std::string_view part : split(text, ':')) {
    const auto number = parse_digits(part);
    if (!number) return std::nullopt;
    seconds = (seconds * 60) + static_cast<double>(*number);
  }
  return (static_cast<double>(*days) * kDay) + seconds;
}

}  // namespace

std::optional<double> time_left_s(const SlurmJob& job) {
  if (const auto end_s = parse_digits(environment_variable("SLURM_JOB_END_TIME").value_or("")))
    return static_cast<double>(*end_s) - unix_now_s();
  const CommandResult answer = run_command(
      {"squeue", "--noheader", "--jobs=" + job.shown_id, "--format=%L"}, kLongestSqueueS);
  std::string_view lines = answer.output;
  return answer.fault.empty() ? seconds_on_clock(trim(take_until(lines, '\n'))) : std::nullopt;
}

}  // namespace gputally::launch
