#include "analysis/cluster/telemetry/actions/alarms.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/cluster/findings/wording.hpp"
#include "analysis/cluster/job_times.hpp"
#include "analysis/cluster/telemetry/actions/exemptions.hpp"
#include "analysis/cluster/telemetry/claims.hpp"
#include "base/error.hpp"
#include "base/figures.hpp"
#include "base/plain_number.hpp"
#include "base/text.hpp"

namespace gputally {
namespace {

/// Sums of seconds carry rounding errors, which must not breach a limit that they only reach.
constexpr double kTolerance = 1e-9;

/// The jobs that are not exempt, in the ledger's period.
struct Books {
  const ClusterContext& context;
  std::vector<const JobUse*> uses;
  double allocated_gpu_s = 0;
  /// With their part of the time on shared nodes, as in the ledger.
  TimeSplit split;
  double recoverable_gpu_hours = 0;
};

struct Reading {
  std::string subject;
  Maybe<> value;
};

struct Readings {
  /// The highest first.
  std::vector<Reading> each;
  /// Why the figure cannot be trusted to be within a limit; empty if it can.
  std::string doubt;
};

double gpu_s_within(const GpuAttempt& attempt, const std::vector<Period>& periods) {
  if (periods.empty() || !run_of(*attempt.job)) return attempt.gpu_s.value_or(0);
  return allocated_gpu_s(*attempt.job, periods);
}

Books books_of(const ClusterContext& context, const Join& join,
               const std::vector<Finding>& findings) {
  const actions::Exemptions exemptions(context, join);
  Books books{.context = context};
  for (const GpuAttempt& attempt : context.selection.gpu_attempts) {
    if (!exemptions.covers(*attempt.job))
      books.allocated_gpu_s += gpu_s_within(attempt, join.periods);
  }
  double shared_gpu_s = 0;
  double exempt_shared_gpu_s = 0;
  for (const Sharer& sharer : join.sharers) {
    shared_gpu_s += sharer.gpu_s;
    if (exemptions.covers(*sharer.job)) exempt_shared_gpu_s += sharer.gpu_s;
  }
  for (const NodeUse& node : join.nodes) books.split.add(node.shared);
  if (exempt_shared_gpu_s > 0) books.split.scale_time(1 - (exempt_shared_gpu_s / shared_gpu_s));
  for (const JobUse& use : join.jobs) {
    if (exemptions.covers(*use.job)) continue;
    books.uses.push_back(&use);
    books.split.add(use.split);
  }
  for (const Finding& finding : findings) books.recoverable_gpu_hours += finding.gpu_hours;
  return books;
}

/// Time that nobody saw may have been idle, so a figure that rests on under half cannot pass.
std::string doubt_about(const Books& books, double observed_gpu_s) {
  if (observed_gpu_s > 0 && 2 * observed_gpu_s >= books.allocated_gpu_s) return "";
  if (books.allocated_gpu_s == 0) return "the inputs tell of no allocated GPU time";
  return fmt::format("the utilisation of {} of the allocated time is known",
                     observed_gpu_s > 0
                         ? "only " + readable_share(observed_gpu_s / books.allocated_gpu_s)
                         : "none");
}

Readings of_observed(const Books& books, Maybe<> value) {
  const double observed_gpu_s = books.split.observed_s();
  return {.each = {{.value = observed_gpu_s > 0 ? value : Maybe<>{}}},
          .doubt = doubt_about(books, observed_gpu_s)};
}

Readings idle_share(const Books& books) {
  return of_observed(books, Maybe<>(books.split.idle_s()) / books.split.observed_s());
}

Readings idle_gpu_hours(const Books& books) {
  return of_observed(books, books.split.idle_s() / kHour);
}

Readings idle_gpu_hours_of_each(const Books& books, Symbol Job::* owner, Names::Kind kind) {
  std::map<Symbol, double> idle_s;
  double observed_gpu_s = 0;
  for (const JobUse* use : books.uses) {
    if (use->job->*owner == kNoSymbol || use->split.observed_s() == 0) continue;
    idle_s[use->job->*owner] += use->split.idle_s();
    observed_gpu_s += use->split.observed_s();
  }
  Readings readings{.doubt = doubt_about(books, observed_gpu_s)};
  if (!readings.doubt.empty() && doubt_about(books, books.split.observed_s()).empty())
    readings.doubt = "the inputs do not tell whose most of the GPUs were";
  for (const auto& [symbol, seconds] : idle_s) {
    readings.each.push_back(
        {.subject = findings::shown(books.context, kind, books.context.table().symbols[symbol]),
         .value = seconds / kHour});
  }
  std::ranges::sort(readings.each, [](const Reading& a, const Reading& b) {
    return a.value == b.value ? a.subject < b.subject : a.value > b.value;
  });
  if (readings.each.empty()) readings.each.emplace_back();
  return readings;
}

Readings user_idle_gpu_hours(const Books& books) {
  return idle_gpu_hours_of_each(books, &Job::user, Names::Kind::kUser);
}

Readings account_idle_gpu_hours(const Books& books) {
  return idle_gpu_hours_of_each(books, &Job::account, Names::Kind::kAccount);
}

Readings unobserved_share(const Books& books) {
  const Maybe<> share = Maybe<>(std::max(0.0, books.allocated_gpu_s - books.split.observed_s())) /
                        books.allocated_gpu_s;
  return {.each = {{.value = share}}, .doubt = share ? "" : doubt_about(books, 0)};
}

/// Job records alone can judge it, but samples that miss most of the jobs hide what they would
/// find.
Readings recoverable_gpu_hours(const Books& books) {
  const bool has_samples = books.context.telemetry != nullptr;
  return {
      .each = {{.value = books.recoverable_gpu_hours}},
      .doubt = doubt_about(books, has_samples ? books.split.observed_s() : books.allocated_gpu_s)};
}

struct Measure {
  std::string_view name;
  Readings (*read)(const Books&);

  [[nodiscard]] bool is_share() const { return name.ends_with("-share"); }
  [[nodiscard]] std::string readable(Maybe<> value) const {
    return is_share() ? readable_share(value) : readable_number(value);
  }
};

constexpr std::array kMeasures{
    Measure{.name = "idle-share", .read = idle_share},
    Measure{.name = "idle-gpu-hours", .read = idle_gpu_hours},
    Measure{.name = "user-idle-gpu-hours", .read = user_idle_gpu_hours},
    Measure{.name = "account-idle-gpu-hours", .read = account_idle_gpu_hours},
    Measure{.name = "unobserved-share", .read = unobserved_share},
    Measure{.name = "recoverable-gpu-hours", .read = recoverable_gpu_hours},
};

const Measure& measure_named(std::string_view name) {
  const auto* const found = std::ranges::find(kMeasures, name, &Measure::name);
  if (found != kMeasures.end()) return *found;
  throw UsageError(fmt::format("--fail-on knows no threshold named '{}'", excerpt(name)),
                   fmt::format("Give NAME=LIMIT, with one of {}.",
                               fmt::join(kMeasures | std::views::transform(&Measure::name), ", ")));
}

Verdict verdict_on(const Alarm& alarm, const Reading& reading, const std::string& doubt) {
  using enum Verdict::Outcome;
  const Measure& measure = measure_named(alarm.name);
  Verdict verdict{.alarm = alarm, .subject = reading.subject, .value = reading.value};
  const bool is_over = reading.value > alarm.limit + (kTolerance * std::max(1.0, alarm.limit));
  if (!is_over && !doubt.empty()) {
    verdict.text = fmt::format("{} cannot be judged: {}.", alarm.name, doubt);
    return verdict;
  }
  verdict.outcome = is_over ? kBreached : kPassed;
  verdict.text =
      fmt::format("{} is {}{}, {} the limit of {}.", alarm.name, measure.readable(reading.value),
                  reading.subject.empty() ? "" : " for " + reading.subject,
                  is_over ? "over" : "within", measure.readable(alarm.limit));
  return verdict;
}

}  // namespace

Alarm parse_alarm(std::string_view text) {
  const Measure& measure = measure_named(trim(take_until(text, '=')));
  std::string_view number = trim(text);
  const bool is_percent = measure.is_share() && number.ends_with('%');
  if (is_percent) number.remove_suffix(1);
  const Maybe<> limit = parse_finite(number) / (is_percent ? 100.0 : 1.0);
  if (!limit || limit < 0.0 || (measure.is_share() && limit > 1.0)) {
    throw UsageError(
        fmt::format("--fail-on cannot take '{}' as a limit for {}", excerpt(text), measure.name),
        measure.is_share() ? fmt::format("Write {0}=20% or {0}=0.2.", measure.name)
                           : fmt::format("Write {}=100, in GPU-hours.", measure.name));
  }
  return {.name = measure.name, .limit = *limit};
}

std::vector<Verdict> judge_alarms(const ClusterContext& context, const Join& join,
                                  const std::vector<Finding>& findings,
                                  const std::vector<Alarm>& alarms) {
  if (alarms.empty()) return {};
  const Books books = books_of(context, join, findings);
  std::vector<Verdict> verdicts;
  for (const Alarm& alarm : alarms) {
    const Readings readings = measure_named(alarm.name).read(books);
    for (const Reading& reading : readings.each) {
      Verdict verdict = verdict_on(alarm, reading, readings.doubt);
      if (&reading != readings.each.data() && verdict.outcome != Verdict::Outcome::kBreached) break;
      verdicts.push_back(std::move(verdict));
    }
  }
  return verdicts;
}

}  // namespace gputally
