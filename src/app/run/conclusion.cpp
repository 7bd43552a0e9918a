#include "app/run/conclusion.hpp"

#include <exception>
#include <filesystem>
#include <utility>

#include "app/measuring/job_outputs.hpp"
#include "app/run/exchange.hpp"
#include "app/run/units_file.hpp"
#include "base/text.hpp"
#include "launch/background.hpp"
#include "launch/descriptor.hpp"
#include "report/job/job_report.hpp"

namespace gputally::run {
namespace {

namespace fs = std::filesystem;

constexpr double kFileS = 3;
constexpr double kLaterNodeS = 5;
/// Slurm may be waiting for this status to end the other ranks.
constexpr double kLaterNodeAfterFailureS = 2;
constexpr double kMergingS = 25;

/// Turns a use into the outputs. It is copied to a thread that may outlive its caller.
class Teller {
 public:
  Teller(const Run& run, Settings settings, Terminal terminal)
      : run_(run), settings_(std::move(settings)), terminal_(terminal) {}

  [[nodiscard]] Document document_of(job::JobUse use) const {
    const RunRequest& request = run_.request;
    const auto& job = run_.job;
    JobSubject subject{
        .command = request.command,
        .job_id = job ? job->shown_id : "",
        .step = job ? job->step : "",
        .ranks = run_.ranks(),
        .nodes = job ? job->nodes : 1,
        .node_list = job ? job->node_list : "",
        .unit_name = excerpt(request.unit_name.empty() ? use.unit_name : request.unit_name),
        .site = settings_.site,
        .zone = settings_.reading.zone.value_or(TimeZone{})};
    if (subject.unit_name.empty()) subject.unit_name = "unit";
    subject.units = units_of(use);
    return job_report(use, subject);
  }

  [[nodiscard]] std::string text_of(const Document& document) const {
    return closing_text(document, terminal_, run_.request.is_quiet || run_.request.output.json);
  }

  [[nodiscard]] std::string tell(job::JobUse use) const {
    Document document = document_of(std::move(use));
    write_job_outputs(document, run_.request.output, run_.request.summary_path, kFileS);
    return text_of(document);
  }

 private:
  Maybe<> units_of(job::JobUse& use) const {
    const std::string& path = run_.request.units_path;
    if (run_.request.units && job::exit_code_of(use) != 0) {
      use.notices.push_back(
          notice_of({.id = "work-uncounted",
                     .text = "The job failed, so it may have done less than --units says.",
                     .remedy = "With --units-file, the job itself tells how far it has come."}));
      return {};
    }
    if (path.empty()) return run_.request.units.or_else(use.local_units).or_else(use.shared_units);
    try {
      return launch::result_within(
          kFileS, path, [path, since_s = use.period.begin_s] { return read_units(path, since_s); });
    } catch (const Error& error) {
      use.notices.push_back(failure_notice("work-uncounted", "No work was counted", error));
      return {};
    }
  }

  const Run& run_;
  Settings settings_;
  Terminal terminal_;
};

/// Where the user has asked for output is the best guess at a folder that all the nodes share.
fs::path shared_folder(const RunRequest& request) {
  for (const std::string& path : {request.summary_path, request.output.html_path}) {
    if (!path.empty() && !path.starts_with("/dev/") && !launch::descriptor_named(path))
      return fs::path(path).parent_path();
  }
  return request.record_folder;
}

}  // namespace

std::string conclude(const Run& run, job::JobUse use, const Settings& settings, Terminal terminal) {
  const Teller teller(run, settings, terminal);
  if (!run.job || std::ssize(use.ranks) >= run.ranks()) return teller.tell(std::move(use));

  const Exchange exchange{
      .folder = shared_folder(run.request) / (".gputally-" + run.job->step_key()),
      .ranks = run.ranks(),
      .wait_s = job::exit_code_of(use) == 0 ? kLaterNodeS : kLaterNodeAfterFailureS};
  try {
    return launch::result_within(kMergingS, exchange.folder, [exchange, use, teller] {
      std::string text;
      merge_parts(exchange, use, [&](job::JobUse whole) { text = teller.tell(std::move(whole)); });
      return text;
    });
  } catch (const std::exception& error) {
    // A file with only this part could replace another's.
    use.notices.push_back(failure_notice(
        "ranks-unmerged", "The nodes were not merged, and no file was written", error));
    return teller.text_of(teller.document_of(std::move(use)));
  }
}

}  // namespace gputally::run
