#include "app/tune/power/tuning_process.hpp"

#include <cerrno>
#include <cstdlib>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "app/tune/power/job_tuning.hpp"
#include "base/file_faults.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "launch/background.hpp"

namespace gputally::power_command {
namespace {

constexpr double kWhileJobRunsS = 3600;
constexpr double kRestoringS = 20;
constexpr double kWritingS = 5;

/// A stream may lead to the job's log, which must be added to and not replaced.
void write_report(const std::string& path, std::string_view bytes) {
  const auto stream = launch::descriptor_named(path);
  if (!stream) {
    write_file(path, bytes);
  } else if (!launch::write_all(*stream, bytes)) {
    const FileFault fault = writing_fault(path, errno);
    throw Error(fmt::format("cannot write {}: {}", path, fault.cause), fault.remedy);
  }
}

void write_tables(const std::string& folder, const Document& document) {
  write_outputs(document, {.tables_folder = folder});
}

/// An output that fails or hangs becomes a warning in the later ones.
void write_each_output(const TunePowerRequest& request, Document& document) {
  using Write = void (*)(const std::string&, const Document&);
  const auto attempt = [&](const std::string& path, Write write) {
    if (path.empty()) return;
    auto writing = launch::in_background([=] { write(path, document); });
    try {
      if (!launch::is_done_within(writing, kWritingS))
        throw Error(path + " does not answer", "Look for a mount that hangs.");
      writing.get();
    } catch (const Error& error) {
      document.notices.push_back(
          notice_of({.id = "output-unwritten",
                     .text = fmt::format("An output is missing: {}.", to_clean_utf8(error.what())),
                     .remedy = error.remedy()}));
    }
  };
  const Write json = [](auto& path, auto& whole) { write_report(path, render_json(whole)); };
  attempt(request.output.html_path,
          [](auto& path, auto& whole) { write_report(path, render_html(whole)); });
  attempt(request.output.tables_folder, write_tables);
  attempt(request.summary_path, json);
  attempt(request.output.json ? "-" : "", json);
}

std::string conclusion_of(const TunePowerRequest& request, PowerStudy study, const JobEnd& end) {
  study.run->exit_code = end.status.exit_code;
  Document document = power_report(study);
  write_each_output(request, document);
  std::string warnings = render_warnings(document, end.terminal);
  if (request.is_quiet || request.output.json) return warnings;
  return fmt::format("\n{}{}", render_text(document, end.terminal), warnings);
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
