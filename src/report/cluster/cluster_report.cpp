#include "report/cluster/cluster_report.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <mutex>
#include <optional>
#include <utility>

#include "analysis/cluster/telemetry/actions/actions.hpp"
#include "base/parallel.hpp"
#include "model/slurm_notices.hpp"
#include "report/cluster/actions_section.hpp"
#include "report/cluster/comparison_section.hpp"
#include "report/cluster/input_summaries.hpp"
#include "report/cluster/operations/advice.hpp"
#include "report/cluster/operations/headline.hpp"
#include "report/cluster/operations/sections.hpp"
#include "report/cluster/peer_notices.hpp"
#include "report/cluster/study_sections.hpp"
#include "report/cluster/telemetry/ledger_lines.hpp"
#include "report/cluster/telemetry/papers/sections.hpp"
#include "report/cluster/telemetry/readings.hpp"
#include "report/cluster/trends_section.hpp"

namespace gputally {
namespace {

using namespace operations;

using Tasks = std::vector<std::function<void()>>;

/// The sections that take an export of jobs.
struct SchedulerSections {
  Section usage;
  Section outcomes;
  Section waits;
  Section job_profile;
  Section workloads;
  Section time_limits;
  Section habits;
  Section submissions;
  std::optional<Section> comparison;
};

/// What the analyses found. Each member is written by one task.
struct Results {
  Coverage coverage;
  Join join;
  Usage usage;
  Occupancy occupancy;
  Ledger ledger;
  readings::Detail detail;
  std::vector<Finding> findings;
  std::vector<Stakes> stakes;
  Trends trends;

  SchedulerSections scheduler;
  std::optional<Section> snapshot;
  std::vector<Section> job_use;
  std::vector<Section> infrastructure;
  std::optional<Section> telemetry;
};

template <typename T>
void append(std::vector<T>& list, std::vector<T> more) {
  std::ranges::move(more, std::back_inserter(list));
}

template <typename T>
void append(std::vector<T>& list, std::optional<T> more) {
  if (more) list.push_back(std::move(*more));
}

/// Then the free time is worth explaining even without readings.
bool may_know_outages(const ClusterContext& context) {
  return !context.site.outages.empty() || has_notice(context.table(), kCapacityFromSlurm);
}

void draw_up_ledger(Results& results, const ClusterContext& context,
                    const ModelAttribution& models) {
  results.occupancy = trace_occupancy(context, results.coverage, models);
  results.ledger = balance_ledger(context, results.occupancy, models);
  if (context.telemetry != nullptr || !results.join.jobs.empty())
    enter_readings(results.ledger, context, results.join);
  if (!results.ledger.has_readings) {
    if (may_know_outages(context))
      results.detail.free_time = explain_free_time(context, results.coverage, results.ledger);
    return;
  }
  results.detail = {.breakdown = break_down(context, results.join, results.ledger, models),
                    .free_time = explain_free_time(context, results.coverage, results.ledger),
                    .steps = trace_use(context, results.coverage.accounted)};
}

Tasks scheduler_tasks(SchedulerSections& sections, const ClusterContext& context,
                      const ClusterReportOptions& options, const Coverage& coverage) {
  const auto profiles = [&] {
    const auto [own, comparable] = studies::job_profiles(context.selection, context.as_published);
    sections.job_profile = job_profile_section(context, own);
    sections.outcomes = outcomes_section(context, own.outcomes);
    if (options.compare)
      sections.comparison = comparison_section(context, comparable, options.peers);
  };
  const auto workloads = [&] { sections.workloads = workloads_section(context); };
  const auto submissions = [&] {
    sections.submissions = submissions_section(context, count_submissions(context, coverage));
  };
  const auto habits = [&] { sections.habits = habits_section(context); };
  const auto waits = [&] { sections.waits = waits_section(context, measure_waits(context)); };
  const auto time_limits = [&] {
    sections.time_limits = time_limits_section(context, compare_time_limits(context.selection));
  };
  return {profiles, workloads, submissions, habits, waits, time_limits};
}

void describe_samples(Results& results, const ClusterContext& context, bool compare) {
  if (const auto snapshot = snapshot_of(*context.telemetry, context.site.thresholds)) {
    results.snapshot = readings::snapshot_section(*snapshot);
  }
  results.infrastructure = papers::infrastructure_sections(context, compare);
  results.telemetry = papers::telemetry_section(context);
}

Results analyse(const ClusterContext& context, const ClusterReportOptions& options) {
  Results results{.coverage = infer_coverage(context), .join = join_telemetry(context)};
  const bool has_export = !context.table().is_from_labels;
  // Two tasks need this. The first to ask makes it, while the other threads have work of their own.
  std::optional<ModelAttribution> attribution;
  std::once_flag attributed;
  const auto models = [&]() -> const ModelAttribution& {
    std::call_once(attributed, [&] { attribution.emplace(context.table(), context.site.pools); });
    return *attribution;
  };

  const auto findings = [&] {
    results.findings = find_actions(context, results.join, &results.stakes);
  };
  const auto usage = [&] {
    results.usage = tally_usage(context, results.coverage, models());
    if (has_export) results.scheduler.usage = usage_section(context, results.usage);
  };
  // The longest come first, so that the threads finish together.
  Tasks tasks{findings, usage, [&] { draw_up_ledger(results, context, models()); }};
  if (has_export)
    append(tasks, scheduler_tasks(results.scheduler, context, options, results.coverage));
  tasks.emplace_back(
      [&] { results.job_use = papers::job_use_sections(context, results.join, options.compare); });
  if (context.telemetry != nullptr) {
    tasks.emplace_back([&] { describe_samples(results, context, options.compare); });
  }
  run_in_parallel(options.threads, tasks);
  results.trends = follow_trends(context, results.coverage, results.join, results.ledger,
                                 results.findings, results.stakes);
  return results;
}

std::string first_sentence(const std::string& text) {
  const std::size_t stop = text.find(". ");
  return stop == std::string::npos ? text : text.substr(0, stop + 1);
}

/// Whether the report can lead with what the GPUs did, rather than with who held them.
bool shows_use(const Ledger& ledger) { return ledger.observed_gpu_s() > 0.0; }

std::vector<std::string> answer_of(const ClusterContext& context, const Results& results) {
  const SchedulerSections& scheduler = results.scheduler;
  const bool has_export = !context.table().is_from_labels;
  std::vector<std::string> answer;
  if (shows_use(results.ledger) || (!has_export && results.ledger.unallocated_gpu_s > 0.0)) {
    answer = {readings::ledger_sentence(context, results.ledger, results.detail.breakdown),
              readings::idle_sentence(context, results.ledger, results.detail.breakdown)};
  } else if (has_export) {
    answer = {total_sentence(context, results.usage, results.occupancy, results.ledger),
              scheduler.usage.lead, scheduler.waits.lead, first_sentence(scheduler.outcomes.lead)};
  }
  if (results.snapshot) answer.push_back(results.snapshot->lead);
  if (answer.empty() && results.telemetry) answer.push_back(results.telemetry->lead);
  if (has_export || !results.findings.empty()) {
    answer.push_back(advice_sentence(context.selection, results.findings));
  }
  // A comparison needs its room on the screen.
  if (!scheduler.comparison) answer.push_back(trends_sentence(results.trends));
  std::erase(answer, "");
  return answer;
}

std::vector<Notice> notices_of(const ClusterContext& context, const Results& results,
                               const std::vector<Peer>& peers) {
  std::vector<Notice> notices = input_notices(context.table(), context.names);
  append(notices, overview_notices(context, results.usage));
  append(notices, coverage_notices(context, results.coverage));
  append(notices, ledger_notices(context, results.ledger));
  append(notices,
         readings::join_notices(context, results.join, results.ledger, results.detail.breakdown));
  for (const Peer& peer : peers) append(notices, peer_notices(peer));
  return notices;
}

/// The ledger and what goes with it, for a report that has readings.
std::vector<Section> ledger_sections(const ClusterContext& context, const Results& results) {
  std::vector<Section> sections{ledger_section(context, results.coverage, results.ledger)};
  readings::add_detail(sections.front(), context, results.ledger, results.detail);
  sections.push_back(overview_section(context, results.usage, results.findings));
  // These make way for the ledger's headline figures.
  for (Fact& fact : sections.back().facts) {
    if (fact.key == "jobs.attempts" || fact.key == "jobs.users") {
      fact.prominence = std::max(fact.prominence, Prominence::kPage);
    }
  }
  sections.push_back(readings::holders_section(context, results.ledger, results.detail.breakdown));
  return sections;
}

std::vector<Section> in_order(SchedulerSections scheduler, bool gives_way) {
  std::vector<Section> sections;
  for (Section* section :
       {&scheduler.usage, &scheduler.waits, &scheduler.outcomes, &scheduler.time_limits,
        &scheduler.job_profile, &scheduler.workloads, &scheduler.habits, &scheduler.submissions}) {
    // One screen has no room for these tables beside the ledger's.
    for (Table& table : section->tables) {
      if (gives_way) table.prominence = std::max(table.prominence, Prominence::kPage);
    }
    sections.push_back(std::move(*section));
  }
  append(sections, std::move(scheduler.comparison));
  return sections;
}

/// Moves them out of `results`.
std::vector<Section> sections_of(const ClusterContext& context, Results& results) {
  const Ledger& ledger = results.ledger;
  const bool has_export = !context.table().is_from_labels;
  std::vector<Section> sections =
      ledger.has_readings ? ledger_sections(context, results)
                          : std::vector{overview_section(context, results.usage, results.findings)};
  append(sections, std::move(results.snapshot));
  append(sections, std::move(results.job_use));
  if (has_export) {
    sections.push_back(occupancy_section(context, results.coverage, results.occupancy, ledger));
  }
  if (!ledger.has_readings) {
    sections.push_back(ledger_section(context, results.coverage, ledger));
    if (may_know_outages(context))
      readings::add_free_time(sections.back(), context, ledger, results.detail.free_time);
  }
  sections.push_back(trends_section(results.trends, ledger));
  if (has_export) append(sections, in_order(std::move(results.scheduler), shows_use(ledger)));
  append(sections, std::move(results.infrastructure));
  append(sections, std::move(results.telemetry));
  if (ledger.has_readings) {
    sections.push_back(
        readings::join_section(context, results.join, ledger, results.detail.breakdown));
  }
  if (has_export)
    sections.push_back(coverage_section(context, results.coverage, results.occupancy));
  return sections;
}

std::vector<std::string> credits_of(const Results& results) {
  std::vector<std::string> credits;
  if (results.scheduler.comparison) credits = comparison_credits();
  if (results.telemetry || !results.job_use.empty()) append(credits, papers::credits());
  return credits;
}

/// Adds what a scheduled report asks for: verdicts on its thresholds, and digests.
void add_follow_up(Document& document, const ClusterContext& context, const Join& join,
                   const ClusterReportOptions& options) {
  const auto verdicts = judge_alarms(context, join, document.findings, options.alarms);
  for (const Verdict& verdict : verdicts) {
    if (verdict.outcome != Verdict::Outcome::kPassed)
      document.failed_thresholds.push_back(verdict.text);
  }
  document.sections.push_back(actions_section(context, join, document.findings, verdicts));
  if (!options.digest_by) return;
  document.digests = compose_digests(context, join, *options.digest_by);
  append(document.notices, digest_notice(join, *options.digest_by));
}

Document lay_out(const ClusterContext& context, const ClusterReportOptions& options) {
  const JobTable& table = context.table();
  Results results = analyse(context, options);
  Document document{.title = title_of(context),
                    .subtitle = subtitle_of(context, results.coverage),
                    .simulated = table.simulated,
                    .answer = answer_of(context, results),
                    .findings = results.findings,
                    .inputs = summarise_inputs(table, context.names),
                    .notices = notices_of(context, results, options.peers),
                    .zone = context.zone,
                    .relative_clock = table.clock == Clock::kRelative,
                    .currency = context.site.currency};
  if (options.compare) document.credits = credits_of(results);
  document.sections = sections_of(context, results);
  add_follow_up(document, context, results.join, options);
  return document;
}

}  // namespace

Document cluster_report(const ClusterContext& context, const ClusterReportOptions& options) {
  const JobTable& table = context.table();
  if (!table.is_from_labels || context.telemetry == nullptr || !context.site.pools.empty()) {
    return lay_out(context, options);
  }
  // With no jobs on other nodes to account for, the GPUs that were seen are the cluster.
  Site site = context.site;
  site.pools.push_back({.gpus = static_cast<double>(gpus_seen(*context.telemetry, table))});
  return lay_out({.selection = context.selection,
                  .site = site,
                  .zone = context.zone,
                  .names = context.names,
                  .as_published = context.as_published,
                  .telemetry = context.telemetry},
                 options);
}

}  // namespace gputally
