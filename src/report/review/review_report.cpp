#include "report/review/review_report.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/review/subject.hpp"
#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/facts.hpp"
#include "report/review/sections.hpp"
#include "report/values.hpp"

namespace gputally::review {
namespace {

std::string_view state_in_words(State state) {
  constexpr std::array<std::string_view, kStateCount> kWords{"ran",
                                                             "waiting",
                                                             "running",
                                                             "suspended",
                                                             "completed",
                                                             "cancelled",
                                                             "failed",
                                                             "timed out",
                                                             "out of memory",
                                                             "hit a node failure",
                                                             "hit a boot failure",
                                                             "missed the deadline",
                                                             "preempted",
                                                             "requeued",
                                                             "resized"};
  return kWords.at(static_cast<std::size_t>(state));
}

/// How the last attempt of each id stands, the commonest first.
std::vector<std::pair<State, std::int64_t>> outcomes_of(const std::vector<Run>& runs) {
  std::map<State, std::int64_t> counts;
  for (const Run& run : runs) {
    if (&run == &runs.back() || run.id != (&run + 1)->id) counts[run.job->state] += run.job->tasks;
  }
  std::vector<std::pair<State, std::int64_t>> outcomes(counts.begin(), counts.end());
  std::ranges::stable_sort(outcomes, std::greater{}, [](const auto& each) { return each.second; });
  return outcomes;
}

bool is_single(const Review& review) {
  return review.totals.jobs == 1 || (review.runs.size() == 1 && family_of(review.id) != review.id);
}

std::string outcome_of_one(const Review& review, const Document& document) {
  const Run& last = review.runs.back();
  const Job& job = *last.job;
  std::string text(state_in_words(job.state));
  if (last.host.exit_code > 0 && job.state == State::kFailed)
    text += fmt::format(" with exit code {}", *last.host.exit_code);
  if (job.run_s) {
    const bool goes_on = is_unfinished(job.state) || job.state == State::kUnknown;
    text += fmt::format(" {} {}", goes_on ? "for" : "after", readable_timing(job.run_s));
  } else if (job.state == State::kPending && job.submit_s) {
    text += " since " + readable(job.submit_s, Unit::kTime, document);
  } else if (!job.started) {
    text = job.state == State::kUnknown ? "never started" : text + " without having started";
  }
  if (review.runs.size() > 1) text += fmt::format(", in attempt {}", review.runs.size());
  if (last.host.ran_out_of_memory && job.state != State::kOutOfMemory) {
    text += ", though a step ran out of memory";
  } else if (last.host.has_failed_step && job.state == State::kCompleted) {
    text += ", though a step failed";
  }
  return capitalised(text) + ".";
}

std::string outcome_of_several(const Review& review) {
  std::vector<std::string> parts;
  for (const auto& [state, count] : outcomes_of(review.runs))
    parts.push_back(fmt::format("{} {}", with_thousands(count), state_in_words(state)));
  return fmt::format("{}: {}.",
                     counted(review.totals.jobs, review.requests.size() > 1 ? "component" : "task"),
                     in_words(parts, "and"));
}

std::string use_in_words(const Review& review) {
  const Totals& totals = review.totals;
  const std::string held =
      fmt::format("It held {} GPU-hours", readable_number(totals.gpu_s / kHour));
  if (!totals.util_pct) return held + ", whose use is unknown.";
  const double observed_share = totals.split.observed_s() / totals.split.total_s();
  const bool is_peak = totals.sources.contains("Slurm's gres/gpuutil");
  std::string text = fmt::format("{} at {}{} utilisation", held, is_peak ? "at most " : "",
                                 readable_share(totals.util_pct / 100.0));
  if (totals.basis != Basis::kModelled) {
    text += fmt::format(", idle for {} of the time",
                        readable_share(Maybe<>(totals.split.idle_s()) / totals.split.observed_s()));
  }
  if (observed_share < kWatchedShare)
    text += fmt::format(", going by the {} that was observed", readable_share(observed_share));
  return text + ".";
}

/// If so, `run` may have found more idle time than its recording shows.
bool may_hide_pauses(const Totals& totals, const JobTable& table) {
  constexpr double kSteadyUtilPct = 95;
  const Maybe<> active_util_pct =
      totals.util_pct * totals.split.observed_s() / totals.split.active_s();
  return totals.basis != Basis::kModelled && active_util_pct < kSteadyUtilPct &&
         std::ranges::count(table.inputs, "gputally-recording", &InputReport::format) > 0;
}

std::string subtitle_of(const Review& review, const JobTable& table, const Document& document) {
  const Job& job = *review.runs.back().job;
  std::vector<std::string> parts;
  const auto add = [&](std::string_view label, Symbol symbol) {
    if (symbol != kNoSymbol) parts.push_back(std::string(label) + excerpt(table.symbols[symbol]));
  };
  add("", job.user);
  add("account ", job.account);
  add("partition ", job.partition);
  if (review.runs.size() == 1) add("on ", job.nodes);
  Maybe<> start_s;
  for (const Run& run : review.runs) start_s = least(start_s, run.job->start_s);
  if (start_s) {
    parts.push_back(fmt::format("from {} {}", readable(start_s, Unit::kTime, document),
                                document.relative_clock ? "" : document.zone.name()));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

Section advice_section(const Review& review) {
  Table table{.key = "advice",
              .title = "The request for next time",
              .note = "Each line takes the place of the script's own for that resource.",
              .columns = {{"line", "Line"},
                          {"resource", "Resource"},
                          {"verdict", "Verdict"},
                          {"reason", "Why"},
                          {"command", "To learn more"}}};
  Table figures{.key = "request",
                .title = "The request in figures",
                .columns = {{"component", "Component"},
                            {"resource", "Resource"},
                            {"unit", "Unit"},
                            {"asked", "Asked for", Unit::kNumber},
                            {"advised", "Advised", Unit::kNumber}},
                .prominence = Prominence::kDetail};
  const bool has_components = review.requests.size() > 1;
  if (has_components) table.columns.emplace_back("component", "Component");
  for (const Request& request : review.requests) {
    for (const Advice& advice : request.advice) {
      table.rows.push_back(
          {advice.line, advice.resource, name_of(advice.verdict), advice.reason, advice.command});
      if (has_components) table.rows.back().emplace_back(request.component);
      figures.rows.push_back({Value::unless_empty(request.component), advice.resource, advice.unit,
                              advice.asked, advice.advised});
    }
  }
  return {.key = "next-time",
          .title = "Next time",
          .lead = review.others.empty()
                      ? "From this job alone, as no other run like it is on record."
                      : fmt::format("From this job and {} like it.",
                                    counted(std::ssize(review.others), "other run")),
          .tables = {std::move(table), std::move(figures)}};
}

Section record_section(const Review& review, const JobTable& table) {
  const Run& last = review.runs.back();
  const auto outcomes = outcomes_of(review.runs);
  Maybe<> submit_s;
  Maybe<> start_s;
  Maybe<> end_s;
  Maybe<> wait_s;
  for (const Run& run : review.runs) {
    submit_s = least(submit_s, run.job->submit_s);
    start_s = least(start_s, run.job->start_s);
    end_s = greatest(end_s, run.job->end_s);
    wait_s = greatest(wait_s, run.job->wait_s);
  }
  if (std::ranges::any_of(outcomes, [](const auto& each) { return is_unfinished(each.first); }))
    end_s = {};

  Section section{.key = "job", .title = "The job"};
  const auto add = [&](const char* key, const char* label, Unit unit, Value value,
                       Prominence prominence = Prominence::kPage) {
    section.facts.push_back(with_reason({.key = fmt::format("job.{}", key),
                                         .label = label,
                                         .unit = unit,
                                         .value = std::move(value),
                                         .prominence = prominence},
                                        "It is not on record, or differs between the tasks."));
  };
  const auto add_text = [&](const char* key, const char* label, Symbol symbol) {
    add(key, label, Unit::kText, Value::unless_empty(table.symbols[symbol]), Prominence::kData);
  };
  add("id", "Job", Unit::kText, review.id, Prominence::kData);
  add_text("name", "Name", last.job->name);
  add_text("user", "User", last.job->user);
  add_text("account", "Account", last.job->account);
  add_text("partition", "Partition", last.job->partition);
  add_text("cluster", "Cluster", last.job->cluster);
  add("state", "State", Unit::kText,
      outcomes.size() == 1 && last.job->state != State::kUnknown ? name_of(last.job->state)
                                                                 : Value());
  add("exit_code", "Exit code", Unit::kCount,
      is_single(review) && last.host.exit_code ? *last.host.exit_code : Value());
  add("tasks", "Jobs or tasks", Unit::kCount, is_single(review) ? 1 : review.totals.jobs);
  add("attempts", "Attempts that started", Unit::kCount, review.totals.started);
  add("submit", "Submitted", Unit::kTime, submit_s);
  add("start", "Started", Unit::kTime, start_s);
  add("end", "Ended", Unit::kTime, end_s);
  add("wait_s", review.runs.size() > 1 ? "Longest wait" : "Waited", Unit::kSeconds, wait_s,
      Prominence::kSummary);
  return section;
}

}  // namespace

Document review_report(const Review& review, const JobTable& table, const Site& site,
                       const TimeZone& zone) {
  const Symbol name = review.runs.back().job->name;
  Document document{
      .title = fmt::format("Job {}{}", excerpt(review.id),
                           name == kNoSymbol ? "" : ": " + excerpt(table.symbols[name])),
      .simulated = table.simulated,
      .findings = review.findings,
      .sections = {advice_section(review), use_section(review), price_section(review, site),
                   gpus_section(review), runs_section(review, table),
                   record_section(review, table)},
      .hint = "",
      .zone = zone,
      .relative_clock = table.clock == Clock::kRelative,
      .currency = site.currency};
  document.subtitle = subtitle_of(review, table, document);
  document.answer = {is_single(review) ? outcome_of_one(review, document)
                                       : outcome_of_several(review)};
  if (review.totals.gpu_s > 0.0) document.answer.push_back(use_in_words(review));
  if (may_hide_pauses(review.totals, table)) {
    document.answer.emplace_back(
        "A recording keeps each second's mean, so shorter pauses count as lower utilisation here, "
        "and as idle time in `run`.");
  }
  return document;
}

}  // namespace gputally::review
