#include "report/cluster/comparison_section.hpp"

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>

#include <fmt/format.h>

#include "analysis/cluster/studies/habits.hpp"
#include "analysis/cluster/studies/job_profile.hpp"
#include "analysis/cluster/studies/published.hpp"
#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/cluster/studies/comparison_lead.hpp"
#include "report/cluster/studies/parts.hpp"
#include "report/cluster/studies/summary_figures.hpp"
#include "report/cluster/studies/user_habits.hpp"
#include "report/values.hpp"

namespace gputally {
namespace studies {
namespace {

constexpr std::size_t kMostPeersInLead = 2;
constexpr std::size_t kMostCurves = 8;
constexpr double kFewAttempts = 200;
constexpr double kLeastEndedShare = 0.75;

/// This cluster or a peer, measured as the published ones were.
struct Measured {
  std::string name;
  const char* source;
  bool simulated = false;
  std::string caveat;
  JobProfile profile;
  SuperCloudClasses classes;
};

/// In a short export the long jobs are still running, and the rest say little about the whole.
void drop_unrepresentative_shares(Measured& measured) {
  JobSummary& summary = measured.profile.summary;
  const Maybe<> ended_share =
      (summary.completed_gpu_hours + summary.cancelled_gpu_hours + summary.failed_gpu_hours) /
      sum_of(measured.profile.by_size).gpu_hours();
  if (!(ended_share < kLeastEndedShare)) return;
  summary.completed_gpu_hours_share = {};
  summary.cancelled_gpu_hours_share = {};
  summary.failed_gpu_hours_share = {};
  measured.caveat = fmt::format(
      "Only {} of its GPU time is in jobs known to have ended, too little to compare by outcome.",
      readable_share(ended_share));
}

Measured measure(std::string name, const char* source, const ClusterContext& context,
                 JobProfile profile) {
  Measured measured{.name = std::move(name),
                    .source = source,
                    .simulated = context.table().simulated,
                    .profile = std::move(profile),
                    .classes = supercloud_classes(context.selection)};
  drop_unrepresentative_shares(measured);
  return measured;
}

/// A peer may well be a published cluster's own trace, under its name.
std::string published_name(std::string_view name, std::span<const Measured> measured) {
  const bool is_taken = std::ranges::find(measured, name, &Measured::name) != measured.end();
  return is_taken ? fmt::format("{} (published)", name) : std::string(name);
}

std::string meaning_of(Method method) {
  return fmt::format(
      "As in the published figures, waits begin at submission, and time limits, preemptions and "
      "requeues count as failures. {}",
      method == Method::kAsPublished
          ? "So do unfinished jobs, and those that never started ran for 0 s."
          : "Unfinished jobs have no duration or outcome, and those that never started no "
            "duration.");
}

Table cluster_table(std::span<const Measured> measured, Method method) {
  Table table{.key = "compare.clusters",
              .title = "This cluster beside others",
              .note = meaning_of(method),
              .columns = {{"cluster", "Cluster"}, {"source", "Source"}},
              .prominence = Prominence::kData};
  for (const SummaryFigure& figure : kSummaryFigures) {
    table.columns.emplace_back(figure.key, figure.label, figure.unit);
  }
  table.columns.emplace_back("note", "Note");

  const auto add = [&](Value name, Value source, const JobSummary& summary, Value note) {
    Row& row = table.rows.emplace_back(Row{std::move(name), std::move(source)});
    for (const SummaryFigure& figure : kSummaryFigures) row.push_back(figure.of(summary));
    row.push_back(std::move(note));
  };
  for (const Measured& each : measured) {
    const std::string note = (each.simulated ? "Simulated. " : "") + each.caveat;
    add(each.name, each.source, each.profile.summary, trim(note));
  }
  for (const PublishedCluster& each : published_clusters()) {
    add(published_name(each.name, measured), "published", each.summary, each.note);
  }
  return table;
}

/// The few columns of `clusters` that people read first.
Table brief_table(const Table& clusters) {
  Table table{
      .key = "compare.brief",
      .title = clusters.title,
      .note = clusters.note,
      .rows = std::vector<Row>(clusters.rows.size()),
      .prominence = Prominence::kSummary,
      .summary_columns = {"cluster", "gpu_attempts", "mean_gpus", "median_run_s", "median_wait_s",
                          "failed_attempts_share", "failed_gpu_hours_share"},
      .is_shown_whole = true};
  std::vector<std::string> keys = table.summary_columns;
  keys.emplace_back("note");
  for (const std::string& key : keys) {
    const std::size_t column = column_index(clusters, key);
    table.columns.push_back(clusters.columns[column]);
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      table.rows[row].push_back(clusters.rows[row][column]);
    }
  }
  return table;
}

Chart outcome_chart(std::string_view weight_key, std::string_view noun) {
  Chart chart{.kind = Chart::Kind::kRanking,
              .title = fmt::format("Outcomes, by {}", noun),
              .note = "A cluster without a bar tells too little of how its jobs ended.",
              .table = "compare.clusters",
              .x = "cluster",
              .y_label = fmt::format("Share of {}", noun)};
  for (const Outcome outcome : {Outcome::kCompleted, Outcome::kCancelled, Outcome::kFailed}) {
    chart.y.push_back(fmt::format("{}_{}_share", name_of(outcome), weight_key));
  }
  return chart;
}

/// Adds a row for each of the SuperCloud study's classes: every measured cluster's, then its own.
void add_classes(Table& table, std::span<const Measured> measured,
                 std::span<const std::string_view> labels, auto SuperCloudClasses::* tallies,
                 std::span<const PublishedClass> published) {
  table.note =
      "By the SuperCloud study's method for every cluster: only runs of over 30 s and, where an id "
      "repeats, only the completed attempt.";
  table.columns.insert(table.columns.begin(), {"cluster", "Cluster"});
  for (std::size_t i = 0; i < published.size(); ++i) {
    for (const Measured& each : measured) {
      const Tally whole = sum_of(each.classes.*tallies);
      if (whole.attempts() == 0) continue;
      Row& row = table.rows.emplace_back(tally_row(labels[i], (each.classes.*tallies)[i], whole));
      row.insert(row.begin(), each.name);
    }
    table.rows.push_back({published_name("SuperCloud", measured), labels[i], published[i].attempts,
                          static_cast<double>(published[i].attempts) / kSuperCloudAttempts, Value(),
                          published[i].gpu_hours_share});
  }
}

std::vector<Table> supercloud_tables(std::span<const Measured> measured) {
  Table life_cycle = tally_table("compare.life_cycle", "Life-cycle classes beside SuperCloud's",
                                 {"class", "Class"});
  add_classes(life_cycle, measured, kLifeCycleLabels, &SuperCloudClasses::by_life_cycle,
              kSuperCloudByLifeCycle);
  life_cycle.note += " IDE is any ending other than completed, cancelled or crashed.";
  Table sizes = tally_table("compare.sizes", "Job sizes beside SuperCloud's", {"size", "GPUs"});
  add_classes(sizes, measured, kSuperCloudSizes, &SuperCloudClasses::by_size, kSuperCloudBySize);
  return {life_cycle, sizes};
}

/// The studies publish no such curves as numbers, so there is something to draw only with peers.
void add_curves(Section& section, std::span<const Measured> measured) {
  Table times = time_curves_table("compare.times", "Durations and waits", {"cluster", "Cluster"});
  Table sizes = tally_table("compare.size_curves", "GPU attempts of at most each size",
                            {"up_to_gpus", "At most", Unit::kGpus});
  sizes.columns.emplace_back("cluster", "Cluster");
  sizes.prominence = Prominence::kData;
  std::size_t rows_drawn = 0;
  for (std::size_t i = 0; i < measured.size(); ++i) {
    const JobProfile& profile = measured[i].profile;
    add_time_curve(times, measured[i].name, profile.time_curve);
    if (i < kMostCurves) rows_drawn = times.rows.size();
    const Tally all = sum_of(profile.by_size);
    if (all.attempts() == 0) continue;
    for (const SizePoint& point : profile.size_curve) {
      sizes.rows.emplace_back(tally_row(point.up_to_gpus, point.tally, all))
          .emplace_back(measured[i].name);
    }
  }
  if (measured.size() > 1) {
    for (Chart& chart : time_curve_charts(times, "cluster")) {
      chart.max_rows = rows_drawn;
      section.charts.push_back(chart);
    }
  }
  section.tables.insert(section.tables.end(), {times, sizes});
}

std::string lead_of(std::span<const Measured> measured) {
  const JobSummary& own = measured.front().profile.summary;
  std::string lead = beside_published(own, published_clusters());
  if (!measured.front().caveat.empty()) lead += " " + measured.front().caveat;
  for (const Measured& peer :
       measured.subspan(1, std::min(measured.size() - 1, kMostPeersInLead))) {
    const std::string sentence = beside_peer(own, peer.name, peer.profile.summary);
    if (!sentence.empty()) lead += " " + sentence;
  }
  if (own.gpu_attempts > 0.0 && own.gpu_attempts < kFewAttempts) {
    lead += fmt::format(" With only {}, this is a rough guide.",
                        counted(static_cast<std::int64_t>(*own.gpu_attempts), "GPU attempt"));
  }
  return lead;
}

}  // namespace
}  // namespace studies

Section comparison_section(const ClusterContext& context, const studies::JobProfile& profile,
                           const std::vector<Peer>& peers) {
  using namespace studies;
  const Method method = comparable_to(method_of(context));
  std::vector<Measured> measured;
  measured.push_back(measure("This cluster", "report", context, profile));
  for (const Peer& peer : peers) {
    measured.push_back(
        measure(context.names.show(Names::Kind::kCluster, peer.name), "peer", *peer.context,
                job_profiles(peer.context->selection, context.as_published).comparable));
  }

  const Table clusters = cluster_table(measured, method);
  Section section{
      .key = "compare",
      .title = "Beside other clusters",
      .lead = lead_of(measured),
      .facts = {method_fact(context, "compare", meaning_of(method))},
      .charts = {outcome_chart("attempts", "attempts"), outcome_chart("gpu_hours", "GPU time")},
      .tables = {brief_table(clusters), clusters}};
  if (context.selection.filter.narrows()) {
    section.lead += " The published figures are of whole clusters, without this report's filters.";
  }
  for (const Table& table : supercloud_tables(measured)) section.tables.push_back(table);
  add_curves(section, measured);
  return section;
}

std::vector<std::string> comparison_credits() {
  return {
      "Seren, Kalos, Philly, Helios and PAI: the summary table of InternLM/AcmeTrace (CC BY 4.0, "
      "Shanghai AI Laboratory), with GPU-seconds turned into hours; Hu et al., NSDI 2024. The "
      "Philly, Helios and PAI traces are by Microsoft, SenseTime and Alibaba.",
      "SuperCloud: the saved results of boringlee24/HPCA22_SuperCloud, on MIT's SuperCloud "
      "Dataset; Li et al., HPCA 2022."};
}

}  // namespace gputally
