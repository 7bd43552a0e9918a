#include "app/run/conclusion.hpp"

#include <cerrno>
#include <exception>
#include <filesystem>
#include <functional>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "app/run/exchange.hpp"
#include "app/run/units_file.hpp"
#include "base/output_file.hpp"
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

/// Throws `Error` if `work` does not return in time.
template <typename Work>
auto within(double wait_s, const std::string& path, Work work) {
  auto result = launch::in_background(std::move(work));
  if (launch::is_done_within(result, wait_s)) return result.get();
  throw Error(fmt::format("{} does not answer", path), "Look for a mount that hangs.");
}

Notice failure(const char* id, std::string_view what, const std::exception& error) {
  const auto* known = dynamic_cast<const Error*>(&error);
  return notice_of({.id = id,
                    .text = fmt::format("{}: {}.", what, to_clean_utf8(error.what())),
                    .remedy = known == nullptr ? "" : known->remedy()});
}

/// A stream may lead to the job's log, which must be added to and not replaced.
void write_output(const std::string& path, std::string_view bytes) {
  const auto stream = launch::descriptor_named(path);
  if (!stream) {
    write_file(path, bytes);
  } else if (!launch::write_all(*stream, bytes)) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path);
  }
}

void write_page(const std::string& path, const Document& document) {
  write_output(path, render_html(document));
}

void write_json(const std::string& path, const Document& document) {
  write_output(path, render_json(document));
}

void write_tables(const std::string& folder, const Document& document) {
  write_outputs(document, {.tables_folder = folder});
}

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

  void write_files(Document& document) const {
    const OutputRequest& output = run_.request.output;
    write(output.html_path, write_page, document);
    write(output.tables_folder, write_tables, document);
    write(run_.request.summary_path, write_json, document);
    write(output.json ? "-" : "", write_json, document);
  }

  [[nodiscard]] std::string text_of(const Document& document) const {
    std::string warnings = render_warnings(document, terminal_);
    if (run_.request.is_quiet || run_.request.output.json) return warnings;
    return fmt::format("\n{}{}", render_text(document, terminal_), warnings);
  }

  [[nodiscard]] std::string tell(job::JobUse use) const {
    Document document = document_of(std::move(use));
    write_files(document);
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
      return within(kFileS, path,
                    [path, since_s = use.period.begin_s] { return read_units(path, since_s); });
    } catch (const Error& error) {
      use.notices.push_back(failure("work-uncounted", "No work was counted", error));
      return {};
    }
  }

  static void write(const std::string& path, void (*write_to)(const std::string&, const Document&),
                    Document& document) {
    if (path.empty()) return;
    try {
      within(kFileS, path, [path, write_to, document] { write_to(path, document); });
    } catch (const std::exception& error) {
      document.notices.push_back(failure("output-unwritten", "An output is missing", error));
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
    return within(kMergingS, exchange.folder, [exchange, use, teller] {
      std::string text;
      merge_parts(exchange, use, [&](job::JobUse whole) { text = teller.tell(std::move(whole)); });
      return text;
    });
  } catch (const std::exception& error) {
    // A file with only this part could replace another's.
    use.notices.push_back(
        failure("ranks-unmerged", "The nodes were not merged, and no file was written", error));
    return teller.text_of(teller.document_of(std::move(use)));
  }
}

}  // namespace gputally::run
