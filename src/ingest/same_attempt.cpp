#include "ingest/same_attempt.hpp"

#include <cmath>
#include <tuple>

#include "base/text.hpp"
#include "base/time.hpp"
#include "formats/jobs/layouts/layouts.hpp"

namespace gputally {
namespace {

bool agree(Symbol a, Symbol b) { return a == b || a == kNoSymbol || b == kNoSymbol; }

/// A spreadsheet keeps only the minute.
bool is_same_time(Maybe<> a, Maybe<> b, bool across_inputs) {
  const auto minute = [](double time_s) { return std::floor(time_s / kMinute) * kMinute; };
  return *a == *b || (across_inputs && (*a == minute(*b) || *b == minute(*a)));
}

bool is_followed_by_another_attempt(const Job& job) {
  return job.state == State::kRequeued || job.state == State::kPreempted ||
         job.state == State::kNodeFail || job.state == State::kResized;
}

Maybe<> shift_s_between(const Job& a, const Job& b) {
  return (a.submit_s - b.submit_s).or_else(a.start_s - b.start_s);
}

auto stage_of(const Job& job) {
  const bool has_ended = !is_unfinished(job.state);
  return std::tuple(has_ended && job.end_s, has_ended, job.started, job.run_s.value_or(-1),
                    job.start_s.value_or(-1));
}

/// One export may give a name where another gives a number, or a name that its width cut short.
bool are_different_users(std::string_view a, std::string_view b) {
  return !equals_ignoring_case(a, b) && !a.ends_with('+') && !b.ends_with('+') &&
         parse_digits(a).has_value() == parse_digits(b).has_value();
}

/// sacct leaves these blank for a step.
bool has_cells_of_a_job(const Job& job) {
  return job.user != kNoSymbol || job.partition != kNoSymbol || job.qos != kNoSymbol || job.limit_s;
}

bool may_be_unfinished(const Job& job) {
  return is_unfinished(job.state) || (job.state == State::kUnknown && !job.end_s);
}

/// With no times to go by, only a record that has yet to end can become another.
bool is_same_without_times(const Job& a, const Job& b) {
  if (a.input == b.input) return a.state == b.state && a.run_s == b.run_s && a.gpus == b.gpus;
  if (is_unfinished(a.state) || is_unfinished(b.state) || !a.run_s || !b.run_s) return true;
  if (a.run_s != b.run_s) return may_be_unfinished(a.run_s < b.run_s ? a : b);
  return a.state == b.state || a.state == State::kUnknown || b.state == State::kUnknown;
}

}  // namespace

bool is_from_plain_table(const JobTable& table, const Job& job) {
  const std::string& format = table.inputs[job.input].format;
  return format == "table" || format == kOwnRowsFormat;
}

bool are_different_jobs(const JobTable& table, const Job& a, const Job& b) {
  const bool across_inputs = a.input != b.input;
  if (!agree(a.user, b.user) &&
      (!across_inputs || are_different_users(table.symbols[a.user], table.symbols[b.user])))
    return true;
  if (!is_from_plain_table(table, a) || !is_from_plain_table(table, b) || !a.started || !b.started)
    return false;
  if (a.gpus < b.gpus || a.gpus > b.gpus) return true;
  if (is_unfinished(a.state) || is_unfinished(b.state)) return false;
  const double gap_s = std::abs((a.run_s - b.run_s).value_or(0));
  if (across_inputs) return gap_s >= kMinute;
  return gap_s > 0 || !agree(a.name, b.name) || !agree(a.nodes, b.nodes);
}

bool is_step_of(const JobTable& table, const Job& job, const Job& record) {
  const InputReport& input = table.inputs[record.input];
  if (job.input != record.input || (input.format != "sacct" && input.steps == 0) ||
      !agree(job.cluster, record.cluster) || has_cells_of_a_job(record))
    return false;
  // Without such columns, a step still lies within its job's run, as no other attempt can.
  return has_cells_of_a_job(job) || (record.start_s > job.start_s && record.start_s < job.end_s &&
                                     record.end_s <= job.end_s + kMinute);
}

bool is_same_attempt(const Job& a, const Job& b) {
  if (!agree(a.cluster, b.cluster)) return false;
  const bool across_inputs = a.input != b.input;
  const bool have_submits = a.submit_s && b.submit_s;
  if (have_submits && !is_same_time(a.submit_s, b.submit_s, across_inputs)) return false;
  if (a.start_s && b.start_s) return is_same_time(a.start_s, b.start_s, across_inputs);
  if (a.started != b.started) {
    const Job& ran = a.started ? a : b;
    const Job& waited = a.started ? b : a;
    // Beside a run that was requeued, a record that waits is of the next attempt.
    const bool is_next_attempt =
        is_followed_by_another_attempt(ran) && (!across_inputs || !have_submits);
    const bool is_waiting =
        waited.state == State::kPending || (across_inputs && may_be_unfinished(waited));
    return is_waiting && !is_next_attempt && !(ran.start_s < waited.submit_s);
  }
  if (a.end_s && b.end_s) return is_same_time(a.end_s, b.end_s, across_inputs);
  return (across_inputs && have_submits) || is_same_without_times(a, b);
}

bool are_pieces_of_one_run(const Job& a, const Job& b) {
  if (a.input == b.input || !agree(a.cluster, b.cluster) || !a.start_s || !b.start_s || !a.run_s ||
      !b.run_s)
    return false;
  if (a.submit_s && b.submit_s && a.submit_s != b.submit_s) return false;
  const Job& first = a.start_s < b.start_s ? a : b;
  const Job& second = a.start_s < b.start_s ? b : a;
  // `-E 23:59:59` and the next day's `-S 00:00:00` leave a second between them.
  const Maybe<> gap_s = second.start_s - (first.start_s + first.run_s);
  return agree(a.user, b.user) &&
         (gap_s < 0.0 || (gap_s <= 1.0 && !is_followed_by_another_attempt(first)));
}

bool differ_by_a_zone(const Job& a, const Job& b) {
  const Maybe<> shift_s = shift_s_between(a, b);
  if (!shift_s || *shift_s == 0 || std::abs(*shift_s) > 14 * kHour ||
      std::fmod(*shift_s, 15 * kMinute) != 0)
    return false;
  return agree(a.cluster, b.cluster) && agree(a.user, b.user) &&
         (a.start_s - b.start_s).or_else(shift_s) == shift_s;
}

bool differ_by_the_repeated_hour(const Job& a, const Job& b, const TimeZone& zone) {
  const auto read_alike = [&](Maybe<> one_s, Maybe<> other_s) {
    return zone.to_wall_s(*one_s) == zone.to_wall_s(*other_s);
  };
  return a.input != b.input && (is_unfinished(a.state) || is_unfinished(b.state)) &&
         agree(a.cluster, b.cluster) && a.start_s && b.start_s &&
         read_alike(a.start_s, b.start_s) &&
         (!a.submit_s || !b.submit_s || read_alike(a.submit_s, b.submit_s));
}

bool may_be_two_runs(const Job& a, const Job& b) {
  if (is_followed_by_another_attempt(a) || is_followed_by_another_attempt(b)) return true;
  const bool have_submits = a.submit_s && b.submit_s;
  if (is_unfinished(a.state) || is_unfinished(b.state)) return !have_submits;
  const Maybe<> shift_s = shift_s_between(a, b);
  const bool is_back_to_back = shift_s == a.run_s || shift_s + a.run_s == 0.0;
  return a.end_s - b.end_s != shift_s || (!have_submits && is_back_to_back);
}

Job aligned_with(const Job& anchor, Job job) {
  const Maybe<> shift_s = shift_s_between(anchor, job);
  for (const auto time : {&Job::submit_s, &Job::eligible_s, &Job::start_s, &Job::end_s})
    job.*time = job.*time + shift_s;
  return job;
}

Job merged(const Job& a, const Job& b) {
  const bool is_b_later = stage_of(b) > stage_of(a);
  Job job = is_b_later ? b : a;
  const Job& other = is_b_later ? a : b;
  if (!job.submit_s && !(other.submit_s > job.start_s)) job.submit_s = other.submit_s;
  if (!job.eligible_s && other.eligible_s && !(other.eligible_s > job.start_s))
    job.eligible_s = other.eligible_s;
  if (job.started)
    job.wait_s = (job.start_s - job.eligible_s.or_else(job.submit_s))
                     .or_else(job.wait_s)
                     .or_else(other.wait_s);
  job.gpus = job.gpus.or_else(other.gpus);
  job.limit_s = job.limit_s.or_else(other.limit_s);
  job.cpus = job.cpus.or_else(other.cpus);
  job.memory_mib = job.memory_mib.or_else(other.memory_mib);
  job.node_count = job.node_count.or_else(other.node_count);
  if (job.raw_id == 0) job.raw_id = other.raw_id;
  if (job.state == State::kUnknown && !is_unfinished(other.state)) job.state = other.state;
  if (job.launch == Launch::kUnknown || other.launch == Launch::kInteractive)
    job.launch = other.launch;
  for (const auto member : kJobSymbols) {
    if (job.*member == kNoSymbol) job.*member = other.*member;
  }
  return job;
}

Job joined(const Job& a, const Job& b) {
  const Job& last = a.start_s + a.run_s < b.start_s + b.run_s ? b : a;
  Job job = merged(a, b);
  job.start_s = least(a.start_s, b.start_s);
  job.run_s = last.start_s + last.run_s - job.start_s;
  job.end_s = last.end_s;
  job.state = last.state;
  job.eligible_s = least(a.eligible_s, b.eligible_s);
  job.wait_s = job.start_s - job.eligible_s.or_else(job.submit_s);
  return job;
}

}  // namespace gputally
