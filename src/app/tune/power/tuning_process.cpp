#include "app/tune/power/tuning_process.hpp"

#include <cstdlib>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "app/measuring/job_outputs.hpp"
#include "app/tune/power/job_tuning.hpp"
#include "base/text.hpp"
#include "launch/background.hpp"

namespace gputally::power_command {
namespace {

constexpr double kWhileJobRunsS = 3600;
constexpr double kRestoringS = 20;
constexpr double kWritingS = 5;

std::string conclusion_of(const TunePowerRequest& request, PowerStudy study, const JobEnd& end) {
  study.run->exit_code = end.status.exit_code;
  Document document = power_report(study);
  write_job_outputs(document, request.output, request.summary_path, kWritingS);
  return closing_text(document, end.terminal, request.is_quiet || request.output.json);
}

PowerStudy tune(const TunePowerRequest& request, launch::OutputTap tap,
                const launch::Link& waiter) {
  try {
    JobTuning tuning(request, std::move(tap));
    waiter.send(kReady);
    return tuning.run_until(waiter.descriptor());
  } catch (const Error& error) {
    waiter.send(fmt::format("{}{}\n{}", kRefusal, excerpt(error.what(), 2000), error.remedy()));
    throw;
  }
}

std::string farewell_of(const TunePowerRequest& request, std::future<PowerStudy>& study,
                        const JobEnd& end) {
  if (!launch::is_done_within(study, 0)) {
    return "gputally: the driver does not answer, so there is no summary. If a limit stays "
           "changed, run `gputally restore`.\n";
  }
  try {
    return conclusion_of(request, study.get(), end);
  } catch (const Error& error) {
    return fmt::format("gputally: the job ran untuned: {}\n{}\n", excerpt(error.what(), 2000),
                       error.remedy());
  }
}

}  // namespace

void serve_as_tuner(const TunePowerRequest& request, launch::OutputTap tap,
                    const launch::Link& waiter) {
  // Out of the job's session, it outlives a KILL of the group, and so restores at once.
  setsid();
  auto study = launch::in_background(
      [&, tap = std::move(tap)]() mutable { return tune(request, std::move(tap), waiter); });
  while (!waiter.has_news(kWhileJobRunsS)) continue;
  launch::is_done_within(study, kRestoringS);

  static_cast<void>(waiter.receive(0));
  while (!waiter.has_news(kWhileJobRunsS)) continue;
  if (const auto end = waiter.receive_value<JobEnd>(0))
    waiter.send(fmt::format("{}{}", kFarewell, farewell_of(request, study, *end)));
  // Destructors would call the driver.
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace gputally::power_command
