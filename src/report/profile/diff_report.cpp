#include "report/profile/diff_report.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/profile/profile_report.hpp"
#include "report/profile/short_names.hpp"
#include "report/values.hpp"

namespace gputally::profile {
namespace {

struct DiffWords {
  const char* key;
  const char* subject;
  /// Follows a figure.
  const char* each;
};

const DiffWords& words_for(DiffUnit unit) {
  static constexpr auto kWords = std::to_array<DiffWords>({
      {.key = "step", .subject = "A step", .each = " a step"},
      {.key = "span", .subject = "The span from first to last work", .each = ""},
      {.key = "kernels", .subject = "The kernels' time", .each = ""},
  });
  return kWords.at(static_cast<std::size_t>(unit));
}

constexpr std::array kDiffSides{"before", "after"};

std::string readable_length(Maybe<> time_ns) {
  return time_ns ? readable_ns(std::llround(std::abs(*time_ns))) : "unknown";
}

/// `+1.2 ms`.
std::string readable_change(Maybe<> change_ns) {
  return (change_ns < 0.0 ? "-" : "+") + readable_length(change_ns);
}

void add_change_columns(Table& table) {
  table.columns.insert(table.columns.end(), {{"before_ns", "Before", Unit::kNanoseconds},
                                             {"after_ns", "After", Unit::kNanoseconds},
                                             {"change_ns", "Change", Unit::kNanoseconds}});
}

/// The parts that either side has, the largest change first.
std::vector<std::pair<TimeUseName, Change>> changed_parts(const ProfileComparison& comparison) {
  std::vector<std::pair<TimeUseName, Change>> parts;
  for (const TimeUseName& each : kTimeUses) {
    const Change& change = comparison.uses_ns.at(static_cast<std::size_t>(each.use));
    if (change.sides[0] > 0.0 || change.sides[1] > 0.0) parts.emplace_back(each, change);
  }
  std::ranges::stable_sort(parts, std::greater(), [](const auto& part) {
    return std::abs(part.second.difference().value_or(0));
  });
  return parts;
}

std::string part_phrase(const TimeUseName& part) {
  constexpr std::string_view kIdle = "Idle: ";
  if (part.use == TimeUse::kUnknown) return "idle for no known cause";
  if (!part.label.starts_with(kIdle)) return "in " + lower(part.label);
  return fmt::format("idle while {}", part.label.substr(kIdle.size()));
}

std::string short_name_of(const WorkChange& work) {
  return work.use == TimeUse::kMemory ? excerpt(work.name) : bare_kernel_name(work.name);
}

std::string diff_headline(const ProfileComparison& comparison) {
  const Change& time = comparison.time_ns;
  const char* subject = words_for(comparison.unit).subject;
  if (time.difference() == 0.0)
    return fmt::format("{} is unchanged, at {}.", subject, readable_length(time.sides[0]));
  return fmt::format(
      "{} went from {} to {}: {} {}{}.", subject, readable_length(time.sides[0]),
      readable_length(time.sides[1]),
      readable_share(greatest(time.relative(), time.relative() * -1.0)),
      time.difference() < 0.0 ? "shorter" : "longer",
      comparison.exceeds_noise() == false ? ", which is within the steps' own scatter" : "");
}

std::vector<std::string> diff_answer(const ProfileComparison& comparison) {
  constexpr double kTellingShare = 0.1;
  std::vector<std::string> answer{diff_headline(comparison)};
  const auto parts = changed_parts(comparison);
  const double largest_ns = parts.empty() ? 0 : std::abs(*parts[0].second.difference());
  std::vector<std::string> causes;
  for (const auto& [part, change] : parts) {
    if (causes.size() == 3 || std::abs(*change.difference()) <= largest_ns * kTellingShare) break;
    causes.push_back(fmt::format("{} {}", readable_change(change.difference()), part_phrase(part)));
  }
  const char* each = words_for(comparison.unit).each;
  if (!causes.empty() && comparison.unit != DiffUnit::kKernels)
    answer.push_back(fmt::format("Most of the change is {}.", in_words(causes, "and")));
  if (comparison.work.empty()) return answer;
  const WorkChange& work = comparison.work.front();
  if (std::abs(work.exposed_ns.difference().value_or(0)) > largest_ns * kTellingShare) {
    answer.push_back(fmt::format("Of the work, {} changed most, by {}{}.", short_name_of(work),
                                 readable_change(work.exposed_ns.difference()), each));
  }
  return answer;
}

std::vector<Fact> diff_facts(const ProfileComparison& comparison) {
  const auto data = [](std::string key, Value value, Unit unit = Unit::kText) {
    return Fact{.key = key,
                .label = std::move(key),
                .unit = unit,
                .value = std::move(value),
                .prominence = Prominence::kData};
  };
  std::vector<Fact> facts{data("unit", words_for(comparison.unit).key)};
  for (std::size_t at = 0; at < kDiffSides.size(); ++at) {
    const ComparedSide& side = comparison.sides.at(at);
    const std::string key = kDiffSides.at(at);
    facts.insert(facts.end(),
                 {{.key = key + ".time_ns",
                   .label = at == 0 ? "Before" : "After",
                   .unit = Unit::kNanoseconds,
                   .value = comparison.time_ns.sides.at(at),
                   .note = side.steps == 0
                               ? ""
                               : fmt::format("The mean of {} of {}.", counted(side.steps, "step"),
                                             excerpt(side.step_marker)),
                   .prominence = Prominence::kSummary},
                  data(key + ".busy_ns", comparison.busy_ns.sides.at(at), Unit::kNanoseconds),
                  data(key + ".devices", side.devices, Unit::kCount),
                  data(key + ".steps", side.steps, Unit::kCount),
                  data(key + ".partial_steps", side.partial_steps, Unit::kCount),
                  data(key + ".median_step_ns", side.median_step_ns, Unit::kNanoseconds),
                  data(key + ".standard_error_ns", side.standard_error_ns, Unit::kNanoseconds)});
  }
  facts.insert(facts.end(),
               {{.key = "change.time_ns",
                 .label = "Change",
                 .unit = Unit::kNanoseconds,
                 .value = comparison.time_ns.difference(),
                 .prominence = Prominence::kSummary},
                data("change.time_share", comparison.time_ns.relative(), Unit::kFraction),
                data("change.busy_ns", comparison.busy_ns.difference(), Unit::kNanoseconds),
                data("change.exceeds_noise", comparison.exceeds_noise())});
  return facts;
}

Section parts_section(const ProfileComparison& comparison) {
  Table table{
      .key = "parts",
      .title = "Where the time went",
      .note = "Each instant counts once, on the mean GPU, so the parts add up to the whole.",
      .columns = {{"id", ""}, {"name", "Part"}},
      .prominence = Prominence::kSummary,
      .summary_columns = {"name", "before_ns", "after_ns", "change_ns"},
      .is_shown_whole = true};
  add_change_columns(table);
  for (const auto& [part, change] : changed_parts(comparison))
    table.rows.push_back(
        {part.key, part.label, change.sides[0], change.sides[1], change.difference()});
  return {.key = "parts",
          .title = "What changed",
          .facts = diff_facts(comparison),
          .charts = {{.kind = Chart::Kind::kRanking,
                      .title = "The change, by part",
                      .note = "Bars to the right are time lost.",
                      .table = "parts",
                      .x = "name",
                      .y = {"change_ns"}},
                     {.kind = Chart::Kind::kBars,
                      .title = "Before and after",
                      .table = "parts",
                      .x = "name",
                      .y = {"before_ns", "after_ns"},
                      .y_label = "Time"}},
          .tables = {std::move(table)}};
}

Section work_section(const ProfileComparison& comparison) {
  Table table{.key = "work",
              .title = "Kernels and copies that changed most",
              .note =
                  "Time that other work hides counts only as its own, so each part's rows add "
                  "up to that part.",
              .columns = {{"name", "Work"}, {"part", "Part"}},
              .prominence = Prominence::kSummary,
              .summary_columns = {"short_name", "before_ns", "after_ns", "change_ns"}};
  add_change_columns(table);
  table.columns.insert(table.columns.end(), {{"before_count", "Count before", Unit::kNumber},
                                             {"after_count", "Count after", Unit::kNumber},
                                             {"before_own_ns", "Own before", Unit::kNanoseconds},
                                             {"after_own_ns", "Own after", Unit::kNanoseconds},
                                             {"short_name", "Name"}});
  std::int64_t gone = 0;
  std::int64_t added = 0;
  for (const WorkChange& work : comparison.work) {
    gone += work.count.sides[0] > 0.0 && work.count.sides[1] == 0.0 ? 1 : 0;
    added += work.count.sides[0] == 0.0 && work.count.sides[1] > 0.0 ? 1 : 0;
    table.rows.push_back({work.name, kTimeUses.at(static_cast<std::size_t>(work.use)).key,
                          work.exposed_ns.sides[0], work.exposed_ns.sides[1],
                          work.exposed_ns.difference(), work.count.sides[0], work.count.sides[1],
                          work.own_ns.sides[0], work.own_ns.sides[1], short_name_of(work)});
  }
  return {.key = "work",
          .title = "Kernels and copies",
          .lead = fmt::format("They ran {} times{} before, and {} after. Names that are new: {}; "
                              "that are gone: {}.",
                              readable_number(comparison.work_count.sides[0]),
                              words_for(comparison.unit).each,
                              readable_number(comparison.work_count.sides[1]), added, gone),
          .tables = {std::move(table)}};
}

void warn_of_unlike_sides(const ProfileComparison& comparison, Document& document) {
  constexpr double kLikeShare = 0.2;
  const auto warn = [&](const char* id, std::string text, const char* remedy) {
    document.notices.push_back(
        {.id = id, .level = Notice::Level::kWarning, .text = std::move(text), .remedy = remedy});
  };
  const auto& [before, after] = comparison.sides;
  if (comparison.unit != DiffUnit::kStep &&
      std::abs(comparison.work_count.relative().value_or(0)) > kLikeShare) {
    warn("unlike-lengths",
         "One capture holds much more work, and without steps there is no fair unit.",
         "Put a range around each step, and name it with --step if it is not found.");
  }
  if (before.step_marker != after.step_marker) {
    warn("unlike-steps", "Different ranges mark the steps of the two captures.",
         "Check that they mean the same, or name one with --step.");
  }
  if (before.devices != after.devices || (!before.gpu_models.empty() && !after.gpu_models.empty() &&
                                          before.gpu_models != after.gpu_models)) {
    warn("unlike-gpus", "The captures are of different numbers or models of GPU.",
         "Times are those of the mean GPU, and do not tell throughput.");
  }
}

void judge_growth(const char* name, Maybe<> limit, const Change& change,
                  const ProfileComparison& comparison, Table& table, Document& document) {
  if (!limit) return;
  const std::string& doubt = comparison.sides[comparison.sides[0].doubt.empty() ? 1 : 0].doubt;
  const Maybe<> growth = doubt.empty() ? change.relative() : Maybe<>();
  const char* outcome = "passed";
  std::string text = fmt::format("{} changed by {:+.3g}%, and may grow by {:.3g}%.", name,
                                 growth.value_or(0) * 100, *limit * 100);
  if (growth > limit) outcome = "breached";
  if (!growth) {
    outcome = "unjudged";
    text = fmt::format("{} cannot be judged. {}", name, doubt.empty() ? "It was zero." : doubt);
  }
  if (!(growth <= limit)) document.failed_thresholds.push_back(text);
  table.rows.push_back({name, limit, growth, outcome, text});
}

}  // namespace

Document diff_report(const Diagnosis& before, const Diagnosis& after,
                     const ProfileComparison& comparison, const GrowthLimits& limits) {
  Document document{.title = "Two GPU profiles compared",
                    .subtitle = fmt::format("From {} to {}", name_of_captures(before.timelines),
                                            name_of_captures(after.timelines)),
                    .answer = diff_answer(comparison),
                    .sections = {parts_section(comparison), work_section(comparison)},
                    .caveats_title = "What the captures could not tell",
                    .relative_clock = true};
  add_profile_inputs(document, before);
  add_profile_inputs(document, after);
  warn_of_unlike_sides(comparison, document);

  Table thresholds{.key = "thresholds",
                   .title = "Thresholds",
                   .columns = {{"name", "Threshold"},
                               {"limit", "Limit", Unit::kFraction},
                               {"value", "Growth", Unit::kFraction},
                               {"outcome", "Outcome"},
                               {"text", "Verdict"}}};
  judge_growth("time", limits.time, comparison.time_ns, comparison, thresholds, document);
  judge_growth("busy-time", limits.busy_time, comparison.busy_ns, comparison, thresholds, document);
  if (!thresholds.rows.empty()) document.sections.front().tables.push_back(std::move(thresholds));
  return document;
}

}  // namespace gputally::profile
