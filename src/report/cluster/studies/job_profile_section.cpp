#include <cstddef>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "analysis/cluster/studies/job_profile.hpp"
#include "base/figures.hpp"
#include "report/cluster/studies/parts.hpp"
#include "report/cluster/studies/summary_figures.hpp"
#include "report/cluster/study_sections.hpp"
#include "report/cluster/withholding.hpp"

namespace gputally {
namespace studies {
namespace {

std::string meaning_of(Method method) {
  if (method == Method::kAsPublished) {
    return "As in the Acme study, a job that never started ran for 0 s, a running one counts with "
           "its time so far, and waits begin at submission.";
  }
  return "Durations are of finished runs. Waits are of jobs that started, from when they were "
         "eligible if the input says.";
}

std::vector<Fact> summary_facts(const JobSummary& summary) {
  std::vector<Fact> facts;
  facts.reserve(kSummaryFigures.size());
  for (const SummaryFigure& figure : kSummaryFigures) {
    facts.push_back(
        known_or({.key = fmt::format("summary.{}", figure.key),
                  .label = figure.label,
                  .unit = figure.unit,
                  .value = figure.of(summary),
                  .note = figure.unit == Unit::kFraction ? "Of the attempts that ended." : "",
                  .prominence = Prominence::kDetail},
                 "No attempt in the input tells this."));
  }
  return facts;
}

Table time_table(const JobProfile& profile) {
  Table table{.key = "distributions.times",
              .title = "Durations and waits",
              .note = "The share of GPU attempts that ran, or waited, for at most this long.",
              .columns = {{"up_to_s", "At most", Unit::kSeconds},
                          {"run_share", "Runs", Unit::kFraction},
                          {"wait_share", "Waits", Unit::kFraction}},
              .prominence = Prominence::kDetail};
  for (const TimePoint& point : profile.time_curve) {
    table.rows.push_back({point.up_to_s, point.run_share, point.wait_share});
  }
  if (!profile.summary.median_run_s && !profile.summary.median_wait_s) withhold(table);
  return table;
}

Chart time_chart(const Table& table, Method method) {
  Chart chart{.kind = Chart::Kind::kLines,
              .title = "How long GPU jobs ran and waited",
              .note = fmt::format("{} {}", table.note, meaning_of(method)),
              .table = table.key,
              .x = "up_to_s",
              .y_label = "Share of attempts",
              .log_x = true};
  for (const char* column : {"run_share", "wait_share"}) {
    if (has_values(table, column)) chart.y.emplace_back(column);
  }
  return chart;
}

/// From the smallest class in use to the largest.
Table size_table(const JobProfile& profile) {
  Table table = tally_table("sizes.by_size", "GPU attempts by size", {"size", "GPUs"});
  const Tally all = sum_of(profile.by_size);
  Tally so_far;
  for (std::size_t i = 0; so_far.attempts() < all.attempts(); ++i) {
    so_far += profile.by_size[i];
    if (so_far.attempts() == 0) continue;
    table.rows.push_back(tally_row(kSizeClasses[i], profile.by_size[i], all));
  }
  return table;
}

Table size_curve_table(const JobProfile& profile) {
  Table table = tally_table("distributions.sizes", "GPU attempts of at most each size",
                            {"up_to_gpus", "At most", Unit::kGpus});
  table.prominence = Prominence::kData;
  const Tally all = sum_of(profile.by_size);
  for (const SizePoint& point : profile.size_curve) {
    table.rows.push_back(tally_row(point.up_to_gpus, point.tally, all));
  }
  if (all.attempts() == 0) withhold(table);
  return table;
}

std::string lead_of(const JobProfile& profile) {
  const JobSummary& summary = profile.summary;
  std::string lead;
  if (summary.median_run_s) {
    lead = fmt::format(
        "Half of the GPU runs took {} or less, and {} took over a day. ",
        readable_duration(*summary.median_run_s),
        profile.over_a_day_share > 0.0 ? readable_share(profile.over_a_day_share) : "none");
  }
  const Tally all = sum_of(profile.by_size);
  const Tally small = sum_of(std::span(profile.by_size).first(size_class_of(1) + 1));
  const Tally large = sum_of(std::span(profile.by_size).subspan(size_class_of(8) + 1));
  lead += fmt::format("Jobs of at most one GPU made up {}", both_shares(small, all));
  if (large.attempts() > 0)
    lead += fmt::format(". Those of over 8 made up {}", both_shares(large, all));
  return lead + ".";
}

}  // namespace
}  // namespace studies

Section job_profile_section(const ClusterContext& context, const studies::JobProfile& profile) {
  using namespace studies;
  const Method method = method_of(context);
  const Table times = time_table(profile);
  const Table sizes = size_table(profile);
  Section section{.key = "job-profile",
                  .title = "How large and how long",
                  .facts = summary_facts(profile.summary),
                  .tables = {sizes, times, size_curve_table(profile)}};
  section.facts.push_back({.key = "distributions.over_a_day_share",
                           .label = "Runs of over a day",
                           .unit = Unit::kFraction,
                           .value = profile.over_a_day_share,
                           .prominence = Prominence::kData});
  section.facts.push_back(method_fact(context, "summary", meaning_of(method)));

  if (context.selection.gpu_attempts.empty()) {
    // The counts and the figures of CPU jobs still hold.
    for (Fact& fact : section.facts) fact.prominence = Prominence::kData;
    withhold(section.tables.front());
    return section;
  }
  section.lead = lead_of(profile);
  section.charts.push_back(tally_chart(sizes, "Job sizes, by count and by GPU time"));
  if (!times.rows.empty()) section.charts.push_back(time_chart(times, method));
  if (!profile.summary.median_run_s) {
    section.unanswered.emplace_back(
        "How long jobs run: no GPU attempt has both started and ended at a known time.");
  }
  return section;
}

}  // namespace gputally
