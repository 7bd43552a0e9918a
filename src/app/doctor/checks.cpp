#include "app/doctor/checks.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "app/doctor/nvidia_smi.hpp"
#include "base/figures.hpp"
#include "base/median.hpp"
#include "base/text.hpp"
#include "report/values.hpp"

namespace gputally::doctor {
namespace {

using enum Verdict::Result;

constexpr double kMostFailures = 0.02;
/// A little past this, the meter takes a counter for frozen.
constexpr double kLongestPeriodS = 1;
constexpr double kPowerTolerance = 0.1;
/// A power reading may be a mean over this long.
constexpr double kPowerLagS = 1;
/// Above this, a round of readings does not fit the usual interval.
constexpr double kSlowestCallS = 0.025;
constexpr double kSmiTolerance = 0.05;
/// In watts or degrees, for what moves between two readings.
constexpr double kSmiSlack = 2;

constexpr const char* kSeeDmesg =
    "Look for driver errors in `dmesg`, and tell the machine's administrator.";
constexpr const char* kCounterRemedy =
    "gputally uses power readings while a counter is unsound. A newer driver may mend it.";

Verdict skipped(std::string why) { return {.result = kSkipped, .found = std::move(why)}; }

Verdict failed(Verdict verdict, std::string problem, std::string remedy) {
  verdict.result = kFailed;
  verdict.problem = std::move(problem);
  verdict.remedy = std::move(remedy);
  return verdict;
}

Verdict check_answers(const Observation& seen) {
  if (!seen.counter().has_answered() && !seen.power().has_answered()) {
    return failed({.found = "no energy or power"}, "It tells neither energy nor power.",
                  "Measure it on the host, if this is a virtual machine, or with a wall meter.");
  }
  std::int64_t calls = 0;
  std::int64_t failures = 0;
  bool is_lost = false;
  for (const Trace& trace : seen.traces) {
    if (trace.is_refused()) continue;
    calls += std::ssize(trace.calls_s);
    failures += trace.failures;
    is_lost |= trace.fault == device::Fault::kLost;
  }
  const Verdict verdict{
      .found = fmt::format("{} of {} failed", with_thousands(failures), counted(calls, "call")),
      .value = static_cast<double>(failures) / static_cast<double>(calls)};
  if (is_lost) return failed(verdict, "It dropped out.", kSeeDmesg);
  return verdict.value > kMostFailures ? failed(verdict, verdict.found + ".", kSeeDmesg) : verdict;
}

/// The counter's values, with failed reads left out and wraps undone.
std::vector<Plateau> counter_values(const Observation& seen) {
  std::vector<Plateau> values;
  const Maybe<> range_j = seen.limits.counter_range_j;
  double wrapped_j = 0;
  for (Plateau plateau : seen.counter().plateaus) {
    if (!plateau.value) continue;
    if (!values.empty() && values.back().value - (plateau.value + wrapped_j) > range_j / 2)
      wrapped_j += *range_j;
    plateau.value = plateau.value + wrapped_j;
    if (values.empty() || values.back().value != plateau.value) values.push_back(plateau);
    values.back().last_s = plateau.last_s;
  }
  return values;
}

Verdict check_period(std::span<const Plateau> counter) {
  if (counter.empty()) return skipped("no counter");
  double still_s = 0;
  std::vector<double> steps_s;
  std::size_t seen_twice = 0;
  for (std::size_t i = 0; i < counter.size(); ++i) {
    still_s = std::max(still_s, counter[i].last_s - counter[i].first_s);
    if (counter[i].last_s > counter[i].first_s) ++seen_twice;
    // The first value was there before anybody looked.
    if (i > 1) steps_s.push_back(counter[i].first_s - counter[i - 1].first_s);
    if (i > 0 && counter[i].value < counter[i - 1].value) {
      return failed({.found = "ran backwards"},
                    fmt::format("Its energy counter fell by {}.",
                                readable_energy(counter[i - 1].value - counter[i].value)),
                    kCounterRemedy);
    }
  }
  if (still_s > kLongestPeriodS || counter.size() == 1) {
    return failed({.found = "stood still"},
                  fmt::format("Its energy counter stood still for {}.", readable_timing(still_s)),
                  kCounterRemedy);
  }
  const Maybe<> period_s = median(steps_s);
  if (!period_s) return skipped("too few ticks");
  // A counter that is new at most reads may tick faster still.
  if (2 * seen_twice < counter.size()) return {.found = readable_timing(period_s) + " or less"};
  return {.found = readable_timing(period_s), .value = period_s};
}

/// Each reading holds until half-way to the next that differs.
double integrated_j(const Trace& power, double begin_s, double end_s) {
  std::vector<Plateau> readings = power.plateaus;
  std::erase_if(readings, [](const Plateau& reading) { return !reading.value; });
  double energy_j = 0;
  double from_s = begin_s;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    const double change_s =
        i + 1 < readings.size() ? (readings[i].last_s + readings[i + 1].first_s) / 2 : end_s;
    const double to_s = std::clamp(change_s, from_s, end_s);
    energy_j += *readings[i].value * (to_s - from_s);
    from_s = to_s;
  }
  return energy_j;
}

Verdict check_against_power(std::span<const Plateau> counter, const Trace& power) {
  if (counter.empty()) return skipped("no counter");
  if (!power.has_answered()) return skipped("no power reading");
  if (counter.size() < 3) return skipped("too few ticks");
  // From the first tick to the last, each of which came between two reads.
  const Plateau& first = counter[1];
  const Plateau& last = counter.back();
  const double begin_doubt_s = (first.first_s - counter[0].last_s) / 2;
  const double end_doubt_s = (last.first_s - counter[counter.size() - 2].last_s) / 2;
  const double counter_j = *last.value - *first.value;
  const double power_j =
      integrated_j(power, first.first_s - begin_doubt_s, last.first_s - end_doubt_s);
  const double most_w = *power.greatest_value();
  const double allowed_j = (kPowerTolerance * power_j) + (most_w * (begin_doubt_s + end_doubt_s)) +
                           ((most_w - *power.least_value()) * kPowerLagS);
  const Verdict verdict{
      .found = fmt::format("{} against {}", readable_energy(counter_j), readable_energy(power_j)),
      .value = Maybe<>(counter_j) / power_j};
  if (std::abs(counter_j - power_j) > allowed_j) {
    return failed(verdict,
                  fmt::format("Its energy counter gave {} where its power readings add up to {}.",
                              readable_energy(counter_j), readable_energy(power_j)),
                  "Check again under a steady load. If they still differ, one of the two sensors "
                  "is wrong, and only a meter outside the machine can tell which.");
  }
  // With so much allowed, passing would mean nothing.
  return allowed_j > power_j / 2 ? skipped("too short or too unsteady") : verdict;
}

Verdict check_against_nvidia_smi(const Observation& seen) {
  if (seen.info.vendor != "nvidia") return skipped("not NVIDIA's");
  if (!seen.nvidia_smi) return skipped("not on PATH");
  constexpr const char* kRemedy =
      "Run nvidia-smi by hand, and see that it and libnvidia-ml.so.1 come from the same driver.";
  const auto readings = parse_nvidia_smi(*seen.nvidia_smi, seen.info.uuid);
  if (!readings) {
    return failed(
        {.found = "not listed"},
        fmt::format("nvidia-smi does not list it: '{}'.", excerpt(trim(*seen.nvidia_smi), 200)),
        kRemedy);
  }
  int compared = 0;
  for (const auto [metric, theirs] : *readings) {
    // It tells the whole GPU's memory, and power that may be either instant or averaged.
    if (metric == Metric::kMemoryTotal && seen.info.share < 1) continue;
    const Trace& ours = seen.trace_of(metric);
    const Trace& also = metric == Metric::kPower ? seen.trace_of(Metric::kAveragePower) : ours;
    const Maybe<> low = least(ours.least_value(), also.least_value());
    const Maybe<> high = greatest(ours.greatest_value(), also.greatest_value());
    const double allowed = (kSmiTolerance * theirs) + kSmiSlack;
    if (theirs >= low - allowed && theirs <= high + allowed) {
      ++compared;
      continue;
    }
    const MetricInfo& info = info_of(metric);
    std::string range = low ? readable_number(low) : "nothing";
    if (high > low) range += " to " + readable_number(high);
    return failed({.found = fmt::format("{} differs", info.label)},
                  fmt::format("{}: nvidia-smi read {} {}, and gputally {}.", info.label,
                              readable_number(theirs), info.unit, range),
                  kRemedy);
  }
  if (compared == 0) return skipped("no figure to compare");
  return {.found = fmt::format("agrees on {}", counted(compared, "figure")), .value = compared};
}

Verdict check_latency(const Observation& seen) {
  Maybe<> call_s;
  for (const Trace* trace : {&seen.counter(), &seen.power()}) {
    if (trace->has_answered()) call_s = greatest(call_s, median(trace->calls_s));
  }
  if (!call_s) return skipped("no energy or power");
  Verdict verdict{
      .found = call_s < 1e-3 ? readable_number(call_s * 1e6) + " µs" : readable_timing(call_s),
      .value = call_s};
  if (call_s <= kSlowestCallS) return verdict;
  return failed(verdict, fmt::format("A call to its driver takes {}.", verdict.found),
                "Measure with a longer --interval, stop other programs that poll it, or have "
                "persistence mode turned on (`nvidia-smi -pm 1`).");
}

}  // namespace

std::vector<Check> check(const Observation& seen) {
  const std::vector<Plateau> counter = counter_values(seen);
  return {{.id = "answers", .verdict = check_answers(seen)},
          {.id = "counter-period", .verdict = check_period(counter)},
          {.id = "counter-against-power", .verdict = check_against_power(counter, seen.power())},
          {.id = "nvidia-smi", .verdict = check_against_nvidia_smi(seen)},
          {.id = "call-latency", .verdict = check_latency(seen)}};
}

}  // namespace gputally::doctor
