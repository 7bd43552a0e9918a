#include "ingest/repeats.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <map>
#include <ranges>
#include <span>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "analysis/cluster/id_hash.hpp"
#include "analysis/cluster/prefetched.hpp"
#include "base/text.hpp"
#include "formats/jobs/slurm_id.hpp"
#include "ingest/merge_notices.hpp"
#include "ingest/rows_without_ids.hpp"
#include "ingest/same_attempt.hpp"
#include "model/export_times.hpp"

namespace gputally {
namespace {

using Index = std::uint32_t;

/// Records are sorted by time before they are compared, so a match is never far back.
constexpr std::size_t kRecordsToLookBack = 16;
/// Past the ten slots of ids that count up, and odd so as to reach every slot.
constexpr std::size_t kProbeStep = 11;

/// Gives a job that is known only by its raw id the id that another input has for it.
void unify_raw_ids(JobTable& table) {
  std::multimap<std::uint32_t, const Job*> with_full_ids;
  for (const Job& job : table.jobs) {
    if (job.raw_id != 0 && !parse_digits(table.id_of(job))) with_full_ids.emplace(job.raw_id, &job);
  }
  for (Job& job : table.jobs) {
    if (with_full_ids.empty() || !parse_digits(table.id_of(job))) continue;
    const auto [first, last] = with_full_ids.equal_range(job.raw_id);
    const auto found = std::find_if(first, last, [&](const auto& entry) {
      const Job& other = *entry.second;
      return other.submit_s - job.submit_s == 0.0 || is_same_attempt(other, job) ||
             are_pieces_of_one_run(other, job) || differ_by_a_zone(other, job);
    });
    if (found != last) job.id = found->second->id;
  }
}

/// Each job that has the id of an earlier one, after the first job with that id; sorted.
std::vector<std::pair<Index, Index>> find_shared_ids(const JobTable& table) {
  struct Slot {
    std::uint32_t hash;
    Index job_plus_one;
  };
  BigVector<Slot> slots;
  slots.resize(std::bit_ceil(table.jobs.size() + (table.jobs.size() / 2) + 1));
  const std::size_t mask = slots.size() - 1;

  std::vector<std::pair<Index, Index>> shared;
  // The slots are too many for the cache, so those of a whole block are fetched ahead.
  constexpr Index kBlockJobs = 64;
  std::array<std::uint32_t, kBlockJobs> hashes{};
  const auto jobs = prefetched(table.jobs);
  for (Index first = 0; first < table.jobs.size(); first += kBlockJobs) {
    const auto count = static_cast<Index>(std::min(hashes.size(), table.jobs.size() - first));
    for (Index i = 0; i < count; ++i) {
      hashes[i] = static_cast<std::uint32_t>(hash_id(table.id_of(jobs[first + i])));
      __builtin_prefetch(&slots[hashes[i] & mask]);
    }
    for (Index i = 0; i < count; ++i) {
      const std::string_view id = table.id_of(table.jobs[first + i]);
      if (id.empty()) continue;
      std::size_t at = hashes[i] & mask;
      while (slots[at].job_plus_one != 0 &&
             (slots[at].hash != hashes[i] ||
              table.id_of(table.jobs[slots[at].job_plus_one - 1]) != id)) {
        at = (at + kProbeStep) & mask;
      }
      if (slots[at].job_plus_one == 0) {
        slots[at] = {.hash = hashes[i], .job_plus_one = first + i + 1};
      } else {
        shared.emplace_back(slots[at].job_plus_one - 1, first + i);
      }
    }
  }
  std::ranges::sort(shared);
  return shared;
}

class Merger {
 public:
  explicit Merger(JobRecords& records)
      : table_(records.table),
        traits_(records.traits),
        zone_(records.zone),
        settled_(records.settled),
        is_duplicate_(table_.jobs.size()) {}

  void merge_shared_ids() {
    const auto shared = find_shared_ids(table_);
    std::vector<Index> group;
    for (std::size_t i = 0; i < shared.size(); ++i) {
      if (group.empty()) group.push_back(shared[i].first);
      group.push_back(shared[i].second);
      if (i + 1 < shared.size() && shared[i + 1].first == shared[i].first) continue;
      if (group.back() >= settled_) merge_group(group);
      group.clear();
    }
  }

  void merge_rows_without_ids() { mark_repeats_without_ids(table_, settled_, is_duplicate_); }

  /// `12_[3-99]` in one export is out of date once another shows what became of its tasks.
  void drop_outdated_arrays() {
    const auto array_of = [&](const Job& job) {
      std::string_view id = table_.id_of(job);
      return take_until(id, '_');
    };
    std::unordered_map<std::string_view, std::vector<Task>> tasks_by_array;
    std::vector<Index> pending;
    std::vector<Index> tasks;
    const auto jobs = prefetched(table_.jobs);
    for (Index index = 0; index < table_.jobs.size(); ++index) {
      const Job& job = jobs[index];
      if (is_duplicate_[index]) continue;
      if (job.launch == Launch::kArray) tasks.push_back(index);
      if (job.state != State::kPending || !contains(table_.id_of(job), "_[")) continue;
      pending.push_back(index);
      tasks_by_array.try_emplace(array_of(job));
    }
    if (pending.empty()) return;
    for (const Index index : tasks) {
      const Job& job = table_.jobs[index];
      const auto array = tasks_by_array.find(array_of(job));
      if (array == tasks_by_array.end()) continue;
      array->second.push_back({.number = task_span(table_.id_of(job)).first, .index = index});
    }
    for (auto& [array, list] : tasks_by_array) std::ranges::sort(list, {}, &Task::number);
    for (const Index index : pending)
      is_duplicate_[index] = is_outdated(index, tasks_by_array[array_of(table_.jobs[index])]);
  }

  std::vector<bool> finish() {
    remove_duplicates(table_, is_duplicate_);
    for (const auto& [input, count] : steps_by_input_) {
      table_.inputs[input].duplicates -= count;
      table_.inputs[input].steps += count;
    }
    add_notices(counts_, table_);
    return std::move(is_duplicate_);
  }

 private:
  struct Task {
    std::int64_t number = 0;
    Index index = 0;
  };

  /// `tasks` are those of its array, in order. Only those in its span are looked at.
  [[nodiscard]] bool is_outdated(Index pending, std::span<const Task> tasks) const {
    const Job& array = table_.jobs[pending];
    const TaskSpan span = task_span(table_.id_of(array));
    return std::any_of(
        std::ranges::lower_bound(tasks, span.least, {}, &Task::number),
        std::ranges::upper_bound(tasks, span.most, {}, &Task::number), [&](const Task& task) {
          const Job& job = table_.jobs[task.index];
          return task.index != pending && (array.submit_s - job.submit_s).value_or(0) == 0 &&
                 includes_task(table_.id_of(array), table_.id_of(job));
        });
  }

  void sort_by_time(std::vector<Index>& group) const {
    const bool have_submits = std::ranges::all_of(
        group, [&](Index i) { return static_cast<bool>(table_.jobs[i].submit_s); });
    std::ranges::stable_sort(group, {}, [&](Index index) {
      constexpr double kLast = std::numeric_limits<double>::infinity();
      const Job& job = table_.jobs[index];
      return std::tuple(have_submits ? *job.submit_s : 0, job.start_s.value_or(kLast),
                        job.end_s.value_or(kLast), job.user, job.run_s.value_or(kLast),
                        job.gpus.value_or(kLast));
    });
  }

  /// A spreadsheet may have been sorted too, so a step can lie on either side of its job.
  void drop_steps(std::vector<Index>& group) {
    for (std::size_t i = 0; i < group.size(); ++i) {
      const Job& record = table_.jobs[group[i]];
      const auto near = std::span(group).subspan(i - std::min(i, kRecordsToLookBack)) |
                        std::views::take(2 * kRecordsToLookBack);
      is_duplicate_[group[i]] = std::ranges::any_of(
          near, [&](Index job) { return is_step_of(table_, table_.jobs[job], record); });
      if (is_duplicate_[group[i]]) ++steps_by_input_[record.input];
    }
    std::erase_if(group, [&](Index index) -> bool { return is_duplicate_[index]; });
  }

  void merge_group(std::vector<Index>& group) {
    drop_steps(group);
    // An id that recurs within an input, as scrontab's do, can come again on the hour.
    const bool recurs = std::ranges::adjacent_find(group, {}, [&](Index index) {
                          return index < settled_ ? -1 : table_.jobs[index].input;
                        }) != group.end();
    sort_by_time(group);
    kept_.clear();
    for (const Index index : group) {
      const std::size_t recent = std::min(kept_.size(), kRecordsToLookBack);
      is_duplicate_[index] = absorb(std::span(kept_).last(recent), table_.jobs[index], recurs);
      if (!is_duplicate_[index]) kept_.push_back(index);
    }
  }

  /// An attempt that goes on belongs to the last export that tells of it.
  [[nodiscard]] bool is_fresher(const Job& a, const Job& b) const {
    return is_unfinished(a.state) &&
           last_told_s(table_.inputs[a.input]) > last_told_s(table_.inputs[b.input]);
  }

  bool absorb(std::span<const Index> candidates, const Job& record, bool recurs) {
    const auto find = [&](auto matches) -> Job* {
      for (const Index index : std::views::reverse(candidates)) {
        Job& job = table_.jobs[index];
        if (matches(job, record) && !are_different_jobs(table_, job, record)) return &job;
      }
      return nullptr;
    };
    const auto is_local = [&](const Job& job) { return traits_[job.input].has_local_times; };
    const auto is_shifted = [&](const Job& a, const Job& b) {
      return differ_by_a_zone(a, b) &&
             (is_local(a) != is_local(b) || (is_local(a) && !recurs && !may_be_two_runs(a, b)));
    };
    const auto is_in_repeated_hour = [&](const Job& a, const Job& b) {
      return (is_local(a) || is_local(b)) && differ_by_the_repeated_hour(a, b, zone_);
    };
    if (Job* same = find(is_same_attempt)) {
      if (same->input == record.input && is_from_plain_table(table_, record))
        ++counts_.within_plain_table;
      *same = is_fresher(record, *same) ? merged(record, *same) : merged(*same, record);
    } else if (Job* twice = find(is_in_repeated_hour)) {
      *twice = merged(*twice, record);
    } else if (Job* shifted = find(is_shifted)) {
      ++(is_local(*shifted) == is_local(record) ? counts_.in_two_zones : counts_.in_wrong_zone);
      *shifted = is_local(record) ? merged(*shifted, aligned_with(*shifted, record))
                                  : merged(record, aligned_with(record, *shifted));
    } else if (Job* piece = find(are_pieces_of_one_run)) {
      *piece = joined(*piece, record);
    } else {
      return false;
    }
    return true;
  }

  JobTable& table_;
  const std::vector<InputTraits>& traits_;
  const TimeZone& zone_;
  std::size_t settled_;
  std::vector<bool> is_duplicate_;
  std::vector<Index> kept_;
  std::map<std::uint16_t, std::int64_t> steps_by_input_;
  MergeCounts counts_;
};

}  // namespace

std::vector<bool> merge_repeats(JobRecords& records) {
  JobTable& table = records.table;
  const bool has_several_inputs = std::ranges::count_if(records.traits, &InputTraits::has_jobs) > 1;
  if (has_several_inputs) unify_raw_ids(table);
  Merger merger(records);
  merger.merge_shared_ids();
  if (has_several_inputs) merger.merge_rows_without_ids();
  merger.drop_outdated_arrays();
  std::vector<bool> is_gone = merger.finish();
  if (has_several_inputs) warn_of_unmatched_overlap(table);
  return is_gone;
}

void remove_duplicates(JobTable& table, const std::vector<bool>& is_duplicate) {
  std::size_t kept = std::ranges::find(is_duplicate, true) - is_duplicate.begin();
  for (std::size_t index = kept; index < table.jobs.size(); ++index) {
    if (is_duplicate[index]) {
      ++table.inputs[table.jobs[index].input].duplicates;
    } else {
      table.jobs[kept++] = table.jobs[index];
    }
  }
  table.jobs.resize(kept);
}

}  // namespace gputally
