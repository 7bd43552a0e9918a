#include "app/job/job_command.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "analysis/review/review.hpp"
#include "app/job/sources.hpp"
#include "base/text.hpp"
#include "report/cluster/input_summaries.hpp"
#include "report/review/review_report.hpp"
#include "report/values.hpp"

namespace gputally {
namespace {

using review::Run;
using review::Sources;

std::vector<Run*> pointers_to(std::vector<Run>& runs) {
  std::vector<Run*> pointers;
  pointers.reserve(runs.size());
  for (Run& run : runs) pointers.push_back(&run);
  return pointers;
}

/// The same for a job that is hidden as for one that does not exist.
[[noreturn]] void refuse_unknown_job(Sources& sources) {
  const JobRequest& request = sources.request;
  std::vector<std::string> places;
  if (!request.inputs.paths.empty()) places.emplace_back("the files");
  if (sources.asks_sacct) places.emplace_back("sacct");
  if (!sources.store.empty()) places.push_back(sources.store);
  if (!sources.recordings.empty()) places.emplace_back("the recordings");
  const auto fault = std::ranges::find(sources.notices, Notice::Level::kWarning, &Notice::level);
  if (fault != sources.notices.end()) throw Error(fault->example, fault->remedy);
  if (places.empty()) {
    throw Error(fmt::format("there is nowhere to look for job {}", excerpt(request.id)),
                "Run this where sacct is, give --store, or name an export or recordings.");
  }
  const bool is_restricted = sources.viewer.may_be_restricted();
  throw Error(fmt::format("there is no job {}{} in {}", excerpt(request.id),
                          is_restricted ? " that you may see" : "", in_words(places, "or")),
              is_restricted ? "Check the id. Other people's jobs are private here."
                            : "Check the id, and give --cluster for another cluster's job.");
}

/// Rejected rows and examples quote the inputs, and so other people's jobs.
void add_inputs(Document& document, const JobTable& table, Sources& sources) {
  const Names names;
  document.inputs = summarise_inputs(table, names);
  document.notices = input_notices(table, names);
  const bool quotes_inputs =
      std::ranges::any_of(document.inputs, [](const auto& input) { return input.rejected > 0; }) ||
      std::ranges::any_of(document.notices, [](const auto& note) { return !note.example.empty(); });
  if (quotes_inputs && sources.viewer.may_be_restricted()) {
    for (InputSummary& input : document.inputs) input.first_rejected.clear();
    for (Notice& notice : document.notices) notice.example.clear();
  }
  document.notices.insert(document.notices.end(), sources.notices.begin(), sources.notices.end());
}

void note_assumptions(const review::Review& review, const review::Subject& subject,
                      const JobTable& table, Sources& sources) {
  if (subject.has_namesakes) {
    sources.notices.push_back(
        {.id = "job-id-reused", .text = "Older jobs had the same id. This is the latest."});
  }
  if (table.is_from_labels) {
    sources.notices.push_back(
        {.id = "job-from-labels",
         .text =
             "No record of the job was found, so its GPUs and times are those of its samples."});
  }
  if (review.totals.basis == Basis::kApportioned) {
    sources.notices.push_back(
        {.id = "gpus-apportioned",
         .text = "Nothing names its GPUs, so the busiest of its nodes' are taken for its own. That "
                 "holds only if the records have every job that ran beside it."});
  }
}

/// Where jobs are private, the site's store is rightly closed to most, and worth no warning.
bool is_forbidden(const std::string& path) {
  return access(path.c_str(), R_OK) != 0 && errno == EACCES;
}

Sources sources_of(const JobRequest& request, const Settings& settings) {
  const SourceSettings& usual = settings.sources;
  const std::string& url = request.inputs.prometheus_url;
  return {
      .request = request,
      .settings = settings,
      .reading = reading_of(request.inputs, settings),
      .viewer = review::Viewer(usual),
      .store = request.store.empty() && !is_forbidden(usual.store) ? usual.store : request.store,
      .prometheus_url = url.empty() ? usual.prometheus_url : url,
      .recordings = request.recordings.empty() ? usual.recordings : request.recordings};
}

Site site_for(const JobRequest& request, Site site, const JobTable& table) {
  if (site.pools.empty()) site.pools = table.pools;
  request.inputs.prices.apply_to(site);
  return site;
}

/// Samples name no user. A recording can be read only by its owner, which nothing else shows.
bool are_all_recordings(const JobTable& table) {
  return std::ranges::all_of(
      table.inputs, [](const InputReport& input) { return input.format == "gputally-recording"; });
}

}  // namespace

void run_job_review(const JobRequest& request) {
  const Settings settings = load_settings(request.inputs.settings);
  Sources sources = sources_of(request, settings);
  check_outputs(request.output, request.inputs.paths);
  check_outputs(request.output, {sources.store});

  review::Records records = review::gather_records(sources);
  JobTable& table = records.table;
  Site site = site_for(request, settings.site, table);
  std::optional<Telemetry> labelled;
  if (table.jobs.empty()) labelled = review::make_jobs_from_labels(sources, site, table);
  const review::MaySee may_see = [&](const Job& job) {
    return (labelled && are_all_recordings(table)) || sources.viewer.may_see(table, job);
  };
  const review::Subject subject = review::find_subject(
      table, request.id, records.cluster.empty() ? request.cluster : records.cluster, may_see);
  if (subject.jobs.empty()) refuse_unknown_job(sources);

  std::vector<const Job*> others = earlier_runs(table, subject, request.earlier_runs, may_see);
  others.insert(others.end(), subject.siblings.begin(), subject.siblings.end());
  review::Review review;
  review.id = subject.id;
  review.runs = review::runs_of(subject.jobs, table, records.hosts);
  review.others = review::runs_of(others, table, records.hosts);
  for (Run& run : review.runs) {
    run.are_neighbours_known = records.knows_neighbours;
    run.has_incomplete_siblings = subject.has_incomplete_siblings;
  }
  for (Run& run : review.others) run.are_neighbours_known = records.knows_all_neighbours;
  if (labelled) {
    observe_labelled(sources, site, table, *labelled, pointers_to(review.runs));
  } else {
    observe_runs(sources, site, table, pointers_to(review.runs), pointers_to(review.others));
  }
  conclude(review, table, site, [&](const Job& job) {
    auto room = sources.asks_sacct ? review::ask_room(table, job, request.cluster) : std::nullopt;
    return room ? *std::move(room) : review::room_in_pools(site, table, job);
  });

  note_assumptions(review, subject, table, sources);
  Document document = review_report(review, table, site, sources.reading.zone.value_or(TimeZone{}));
  add_inputs(document, table, sources);
  publish(document, request.output, [&](const Document& shown, Terminal terminal) {
    return request.is_short ? render_short(review, shown, terminal)
                            : render_screen(review, shown, terminal);
  });
}

}  // namespace gputally
