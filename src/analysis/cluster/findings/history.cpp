#include "analysis/cluster/findings/history.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <utility>

#include "analysis/cluster/numbering.hpp"
#include "analysis/cluster/prefetched.hpp"
#include "base/text.hpp"

namespace gputally::findings {
namespace {

constexpr double kLatestS = std::numeric_limits<std::uint32_t>::max();
constexpr std::ptrdiff_t kPrefetchedJobs = 12;
constexpr Run kBlankRun;

std::pair<std::uint32_t, std::uint32_t> series_key(const JobTable& table, const Job& job) {
  if (job.name != kNoSymbol) return {job.user, job.name};
  const std::string_view id = array_id_of(table.id_of(job));
  const std::uint64_t hash = id.empty() ? &job - table.jobs.data() : hash_text(id);
  // The top bit keeps these apart from the pairs of symbols.
  return {(static_cast<std::uint32_t>(hash >> 32) ^ job.user) | (1U << 31),
          static_cast<std::uint32_t>(hash)};
}

std::uint32_t series_of(const JobTable& table, const Job& job, Numbering& numbers) {
  const Job& later = *(&job + std::min(kPrefetchedJobs, table.jobs.end() - &job - 1));
  const auto [later_owner, later_name] = series_key(table, later);
  numbers.prefetch(later_owner, later_name);
  const auto [owner, name] = series_key(table, job);
  return numbers.of(owner, name);
}

/// In place: a Run that is put together first and then copied stalls the processor.
void copy_outcome(const Job& job, Run& run) {
  run.start_s = static_cast<std::uint32_t>(std::clamp(job.placed_s().value_or(0), 0.0, kLatestS));
  run.run_s = static_cast<float>(*job.run_s);
  run.limit_s = job.limit_s;
  run.state = job.state;
  run.is_dated = job.placed_s() >= 0.0;
  run.is_interactive = job.launch == Launch::kInteractive;
}

}  // namespace

std::string_view array_id_of(std::string_view id) {
  const std::size_t digits = std::ranges::find_if_not(id, is_digit) - id.begin();
  const bool is_task = digits > 0 && id.substr(digits).starts_with('_');
  return is_task ? id.substr(0, digits) : id;
}

History::History(const Selection& selection) : selection_(selection) {
  gather();
  sort_by_start();
}

void History::gather() {
  const JobTable& table = selection_.table;
  const BigVector<GpuAttempt>& attempts = selection_.gpu_attempts;
  Numbering series_numbers;
  Numbering partition_numbers;
  Numbering place_numbers;
  std::size_t next_attempt = 0;
  runs_.reserve(table.jobs.size());

  for (const Job& job : prefetched(table.jobs)) {
    if (!job.uses_gpus()) continue;
    const bool is_selected = next_attempt < attempts.size() && attempts[next_attempt].job == &job;
    const std::size_t index = is_selected ? next_attempt++ : &job - table.jobs.data();

    const std::uint32_t series = series_of(table, job, series_numbers);
    if (series == series_count()) user_by_series_.push_back(job.user);
    if (job.state == State::kPending) {
      pending_since_s_[series] = least(pending_since_s_[series], job.submit_s);
    }
    if (!job.started || !job.run_s) continue;

    const std::uint32_t partition = partition_numbers.of(job.cluster, job.partition);
    const std::uint32_t place = place_numbers.of(partition, job.nodes);
    if (place == places_.size()) {
      places_.push_back({.cluster = job.cluster, .partition = partition, .nodes = job.nodes});
    }
    runs_.push_back(kBlankRun);
    Run& run = runs_.back();
    run.index = static_cast<std::uint32_t>(index);
    run.series = series;
    run.place = place;
    run.is_selected = is_selected;
    run.is_counted = is_selected;
    copy_outcome(job, run);
  }
}

/// Deals the runs into stretches of time that hold a few each, and sorts those.
void History::sort_by_start() {
  if (runs_.empty()) return;
  const auto [first, last] = std::ranges::minmax(runs_ | std::views::transform(&Run::start_s));
  const auto shift = std::bit_width(std::uint64_t{last - first} * 2 / runs_.size());
  const auto stretch_of = [&](const Run& run) {
    return std::uint64_t{run.start_s - first} >> shift;
  };

  std::vector<std::uint32_t> edges((std::uint64_t{last - first} >> shift) + 1);
  for (const Run& run : runs_) ++edges[stretch_of(run)];
  std::exclusive_scan(edges.begin(), edges.end(), edges.begin(), 0U);
  order_.resize(runs_.size());
  for (std::uint32_t i = 0; i < runs_.size(); ++i) order_[edges[stretch_of(runs_[i])]++] = i;

  const auto key = [&](std::uint32_t i) { return (std::uint64_t{runs_[i].start_s} << 32) | i; };
  std::uint32_t begin = 0;
  for (const std::uint32_t end : edges) {
    if (end - begin > 1) std::ranges::sort(order_.begin() + begin, order_.begin() + end, {}, key);
    begin = end;
  }
}

void History::set_aside(const std::vector<bool>& jobs) {
  for (Run& run : runs_) {
    if (jobs[&job(run) - selection_.table.jobs.data()]) run.is_counted = false;
  }
}

Maybe<> History::pending_since_s(const Run& run) const {
  const auto found = pending_since_s_.find(run.series);
  return found == pending_since_s_.end() ? Maybe<>{} : found->second;
}

double History::gpu_s_after(const Run& run, double skipped_s) const {
  const Job& attempt = job(run);
  const JobFilter& filter = selection_.filter;
  const Maybe<> from_s = greatest(skipped_s, filter.since_s - attempt.placed_s());
  const Maybe<> until_s = least(attempt.run_s, filter.until_s - attempt.placed_s());
  return *attempt.gpus * std::max(0.0, *until_s - *from_s);
}

void History::stake(const Run& run, double gpu_s) {
  stakes_.push_back({.when = run_within(job(run), selection_.filter), .gpu_s = gpu_s});
}

void History::stake_end(const Run& run, double gpu_s) {
  stake(run, gpu_s);
  if (std::optional<Period>& when = stakes_.back().when)
    when->begin_s = std::max(when->begin_s, when->end_s - (gpu_s / *job(run).gpus));
}

}  // namespace gputally::findings
