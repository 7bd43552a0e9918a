#include "analysis/review/subject.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gputally::review {
namespace {

constexpr double kNeverS = std::numeric_limits<double>::infinity();

double arrival_s_of(const Job* job) { return job->submit_s.or_else(job->start_s).value_or(0); }

/// Whether a record of waiting tasks, such as `123_[1,5-9:2%4]`, stands for the task `123_7`.
bool holds_task(std::string_view record, std::string_view id) {
  if (take_until(record, '_') != take_until(id, '_') || !record.starts_with('[')) return false;
  const auto task = parse_digits(id);
  if (!task) return false;
  for (std::string_view range : split(record.substr(1, record.find_first_of("%]") - 1), ',')) {
    std::string_view ends = take_until(range, ':');
    const auto first = parse_digits(take_until(ends, '-'));
    const auto last = ends.empty() ? first : parse_digits(ends);
    const std::int64_t step = std::max<std::int64_t>(1, parse_digits(range).value_or(1));
    if (first && last && *first <= *task && *task <= *last && (*task - *first) % step == 0)
      return true;
  }
  return false;
}

void refuse_several_clusters(const JobTable& table, const std::vector<const Job*>& jobs,
                             std::string_view id) {
  std::set<std::string> clusters;
  for (const Job* job : jobs) {
    if (job->cluster != kNoSymbol) clusters.insert(excerpt(table.symbols[job->cluster]));
  }
  if (clusters.size() < 2) return;
  throw UsageError(fmt::format("there is a job {} on each of the clusters {}", excerpt(id),
                               fmt::join(clusters, ", ")),
                   "Choose one with --cluster.");
}

/// A requeue is submitted as its last attempt ends, so whatever comes much later is another job.
bool drop_namesakes(std::vector<const Job*>& jobs) {
  std::ranges::stable_sort(jobs, {}, arrival_s_of);
  auto newest = jobs.begin();
  Maybe<> last_end_s;
  for (auto each = jobs.begin(); each != jobs.end(); ++each) {
    const Job& job = **each;
    const bool is_anothers =
        job.user != (*newest)->user && job.user != kNoSymbol && (*newest)->user != kNoSymbol;
    if (is_anothers || arrival_s_of(&job) > last_end_s + kDay) newest = each;
    last_end_s = greatest(last_end_s, job.end_s.value_or(arrival_s_of(&job) + (90 * kDay)));
  }
  const bool has_namesakes = newest != jobs.begin();
  jobs.erase(jobs.begin(), newest);
  return has_namesakes;
}

/// The id that Slurm shows for the latest task or component with this raw id, or else `id`.
std::string_view id_behind(const JobTable& table, std::string_view id, const MaySee& is_wanted) {
  const auto raw_id = parse_digits(id);
  const Job* latest = nullptr;
  for (const Job& job : table.jobs) {
    if (job.raw_id == 0 || job.raw_id != raw_id || !is_wanted(job)) continue;
    if (latest == nullptr || arrival_s_of(&job) >= arrival_s_of(latest)) latest = &job;
  }
  return latest == nullptr || family_of(table.id_of(*latest)) == id ? id : table.id_of(*latest);
}

}  // namespace

std::string_view family_of(std::string_view id) {
  const std::string_view head = id.substr(0, id.find_first_of("_+"));
  const std::string_view part = id.substr(std::min(id.size(), head.size() + 1));
  const bool has_slurms_form = head == id || parse_digits(part) || part.starts_with('[');
  return parse_digits(head) && has_slurms_form ? head : "";
}

std::string_view component_of(std::string_view id) {
  const std::string_view rest = id.substr(family_of(id).size());
  return rest != id && rest.starts_with('+') ? rest : "";
}

Maybe<> Subject::first_start_s() const {
  Maybe<> first_s;
  for (const Job* job : jobs) first_s = least(first_s, job->start_s);
  return first_s;
}

Subject find_subject(const JobTable& table, std::string_view id, std::string_view cluster,
                     const MaySee& may_see) {
  const MaySee is_wanted = [&](const Job& job) {
    const bool is_there = cluster.empty() || job.cluster == kNoSymbol ||
                          equals_ignoring_case(table.symbols[job.cluster], cluster);
    return is_there && may_see(job);
  };
  Subject subject{.id = std::string(id_behind(table, id, is_wanted))};
  const std::string_view family = family_of(subject.id);
  std::vector<const Job*> kin;
  for (const Job& job : table.jobs) {
    const std::string_view own = table.id_of(job);
    if ((family.empty() ? own == id : family_of(own) == family) && is_wanted(job))
      kin.push_back(&job);
  }
  refuse_several_clusters(table, kin, id);
  subject.has_namesakes = drop_namesakes(kin);
  std::ranges::stable_sort(kin, {}, [&](const Job* job) {
    const std::string_view own = table.id_of(*job);
    return std::tuple(own.size(), own, job->start_s.or_else(job->end_s).value_or(kNeverS));
  });
  std::map<std::string_view, State> last_states;
  for (const Job* job : kin) {
    const std::string_view own = table.id_of(*job);
    if (subject.id == family || own == subject.id || holds_task(own, subject.id)) {
      subject.jobs.push_back(job);
    } else if (component_of(own).empty()) {
      if (job->started) subject.siblings.push_back(job);
      last_states[own] = job->state;
    }
  }
  subject.has_incomplete_siblings = std::ranges::any_of(
      last_states, [](const auto& last) { return last.second != State::kCompleted; });
  return subject;
}

bool are_alike(const JobTable& table, const Job& a, const Job& b) {
  return a.gpus.value_or(0) == b.gpus.value_or(0) &&
         a.node_count.value_or(1) == b.node_count.value_or(1) &&
         component_of(table.id_of(a)) == component_of(table.id_of(b));
}

std::vector<const Job*> earlier_runs(const JobTable& table, const Subject& subject, int most,
                                     const MaySee& may_see) {
  const Job& own = *subject.jobs.front();
  if (own.name == kNoSymbol) return {};
  const double before_s = subject.first_start_s().or_else(own.end_s).value_or(kNeverS);
  std::set<const Job*> kin(subject.jobs.begin(), subject.jobs.end());
  kin.insert(subject.siblings.begin(), subject.siblings.end());
  std::vector<const Job*> runs;
  for (const Job& job : table.jobs) {
    if (job.name == own.name && job.user == own.user && job.cluster == own.cluster &&
        job.start_s < before_s && !kin.contains(&job) && may_see(job))
      runs.push_back(&job);
  }
  std::ranges::sort(runs, std::greater{},
                    [&](const Job* job) { return std::pair(*job->start_s, table.id_of(*job)); });
  runs.resize(std::min<std::size_t>(runs.size(), most));
  std::erase_if(runs, [&](const Job* job) {
    return is_unfinished(job->state) || std::ranges::none_of(subject.jobs, [&](const Job* each) {
             return are_alike(table, *job, *each);
           });
  });
  return runs;
}

}  // namespace gputally::review
