#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "analysis/cluster/studies/habits.hpp"
#include "base/figures.hpp"
#include "report/cluster/studies/parts.hpp"
#include "report/cluster/studies/user_habits.hpp"
#include "report/cluster/study_sections.hpp"
#include "report/cluster/withholding.hpp"

namespace gputally {
namespace studies {
namespace {

constexpr double kLargeShare = 0.1;
constexpr auto kMature = static_cast<std::size_t>(LifeCycle::kMature);
constexpr auto kIde = static_cast<std::size_t>(LifeCycle::kIde);

std::string meaning_of_classes(bool as_published) {
  return fmt::format(
      "Mature jobs completed, exploratory ones were cancelled and development ones crashed. {}",
      as_published ? "As in the SuperCloud study, any other ending counts as an IDE session."
                   : "IDE is any interactive session, however it ended.");
}

std::string meaning_of_method(bool as_published) {
  if (as_published) {
    return "As in the SuperCloud study, this section keeps only runs of over 30 s and, where an id "
           "repeats, only the completed attempt.";
  }
  return "Every attempt counts, however short, and so does each attempt of a requeued job.";
}

std::vector<Fact> unclassed_facts(const Tally& unclassed) {
  const char* note = "Never started, not yet ended, in an unknown state, or not kept.";
  return {{.key = "life_cycle.unclassed_attempts",
           .label = "Attempts in no class",
           .unit = Unit::kCount,
           .value = unclassed.attempts(),
           .note = note,
           .prominence = Prominence::kDetail},
          {.key = "life_cycle.unclassed_gpu_hours",
           .label = "GPU-hours in no class",
           .unit = Unit::kGpuHours,
           .value = unclassed.gpu_hours(),
           .note = note,
           .prominence = Prominence::kDetail}};
}

Section life_cycle_part(const Habits& found, bool as_published) {
  const Tally classed = sum_of(found.by_life_cycle);
  Table table = tally_table("life_cycle.by_class", "Life-cycle classes", {"class", "Class"});
  for (std::size_t i = 0; i < kLifeCycles.size(); ++i) {
    if (!found.tells_life_cycle[i]) continue;
    table.rows.push_back(tally_row(kLifeCycleLabels[i], found.by_life_cycle[i], classed));
  }
  Section part{.facts = unclassed_facts(found.unclassed)};
  if (classed.attempts() == 0) {
    withhold(table);
  } else {
    part.lead = fmt::format("Among runs that have ended, completed work (\"mature\") made up {}.",
                            both_shares(found.by_life_cycle[kMature], classed));
    if (const Maybe<> share = found.unclassed.gpu_hours_share(classed + found.unclassed);
        share >= kLargeShare) {
      part.lead +=
          fmt::format(" That leaves out {} of all GPU-hours, in jobs not known to have ended.",
                      readable_share(share));
    }
    part.charts.push_back(tally_chart(table, "Life-cycle classes, by count and by GPU time"));
    part.charts.back().note = meaning_of_classes(as_published);
  }
  part.tables.push_back(table);
  return part;
}

Section job_types_part(const Habits& found) {
  Table table = tally_table("job_types.by_type", "How jobs were started", {"type", "Job type"});
  for (std::size_t i = 0; i < kLaunchCount; ++i) {
    if (found.by_launch[i].attempts() == 0) continue;
    table.rows.push_back(tally_row(name_of(static_cast<Launch>(i)), found.by_launch[i], found.all));
  }
  return {.tables = {table}};
}

Section sizes_part(const Habits& found) {
  Table table = tally_table("sizes.by_supercloud_size",
                            "Job sizes in the SuperCloud study's classes", {"size", "GPUs"});
  table.prominence = Prominence::kData;
  for (std::size_t i = 0; i < kSuperCloudSizes.size(); ++i) {
    table.rows.push_back(tally_row(kSuperCloudSizes[i], found.by_size[i], found.all));
  }
  return {.tables = {table}};
}

std::vector<std::string> unanswered_of(const Habits& found) {
  std::vector<std::string> lines;
  if (!found.tells_life_cycle[kMature]) {
    lines.emplace_back("Life-cycle classes: no GPU run has ended in a known state.");
  } else if (!found.tells_life_cycle[kIde]) {
    lines.emplace_back(
        "Which jobs were interactive sessions: the input does not say, so they are classed by how "
        "they ended. sacct shows it in the steps, which -X leaves out.");
  }
  if (found.users.empty()) {
    lines.emplace_back(
        "How use is spread among users: the input names none. sacct's User column tells.");
  }
  return lines;
}

void append(Section& section, Section part) {
  if (!section.lead.empty() && !part.lead.empty()) section.lead += ' ';
  section.lead += part.lead;
  std::ranges::move(part.facts, std::back_inserter(section.facts));
  std::ranges::move(part.charts, std::back_inserter(section.charts));
  std::ranges::move(part.tables, std::back_inserter(section.tables));
}

Section only_if(bool is_told, Section part) {
  return is_told ? std::move(part) : withheld(std::move(part), "");
}

}  // namespace
}  // namespace studies

Section habits_section(const ClusterContext& context) {
  using namespace studies;
  const Habits found = habits(context, context.as_published);
  const Tally& unknown_launch = found.by_launch[static_cast<std::size_t>(Launch::kUnknown)];
  Section section{
      .key = "habits",
      .title = "How people work",
      .facts = {method_fact(context, "life_cycle", meaning_of_method(context.as_published))},
      .unanswered = unanswered_of(found)};
  append(section, life_cycle_part(found, context.as_published));
  append(section, only_if(!found.users.empty(), concentration_part(found)));
  append(section, user_life_cycle_part(found));
  append(section, only_if(unknown_launch.attempts() < found.all.attempts(), job_types_part(found)));
  append(section, sizes_part(found));

  if (context.selection.gpu_attempts.empty()) return withheld(std::move(section), "");
  if (found.all.attempts() == 0) {
    return withheld(std::move(section),
                    "The SuperCloud study's method keeps none of these attempts. "
                    "Leave out --as-published to count runs of 30 s or less.");
  }
  if (section.lead.empty()) {
    for (Fact& fact : section.facts) fact.prominence = Prominence::kData;
    for (Table& table : section.tables) table.prominence = Prominence::kData;
  }
  return section;
}

}  // namespace gputally
