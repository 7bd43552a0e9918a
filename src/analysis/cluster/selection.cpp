#include "analysis/cluster/selection.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "analysis/cluster/periods.hpp"
#include "analysis/cluster/prefetched.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "model/export_times.hpp"
#include "model/host_list.hpp"

namespace gputally {
namespace {

/// The filter's conditions other than time, worked out once for each symbol.
class Matcher {
 public:
  Matcher(const JobTable& table, const JobFilter& filter)
      : table_(table), states_(filter.states), ids_(filter.job_ids.begin(), filter.job_ids.end()) {
    allow(&Job::user, filter.users);
    allow(&Job::account, filter.accounts);
    allow(&Job::partition, filter.partitions);
    allow(&Job::qos, filter.qos);
    allow(&Job::cluster, filter.clusters);
    allow(&Job::name, filter.names);
    allow_nodes(filter.nodes);
  }

  [[nodiscard]] bool passes(const Job& job) const {
    const auto meets = [&](const Condition& condition) {
      return condition.allowed[job.*condition.member];
    };
    return std::ranges::all_of(conditions_, meets) && has_wanted_id(job) &&
           (states_.empty() || std::ranges::find(states_, job.state) != states_.end());
  }

 private:
  struct Condition {
    Symbol Job::* member;
    std::vector<bool> allowed;
  };

  std::vector<bool>& add_condition(Symbol Job::* member) {
    conditions_.push_back({.member = member, .allowed = std::vector<bool>(table_.symbols.size())});
    return conditions_.back().allowed;
  }

  void allow(Symbol Job::* member, const std::vector<std::string>& texts) {
    if (texts.empty()) return;
    std::vector<bool>& allowed = add_condition(member);
    for (const std::string& text : texts) allowed[table_.symbols.find(to_clean_utf8(text))] = true;
    allowed[kNoSymbol] = false;
  }

  void allow_nodes(const std::vector<std::string>& nodes) {
    if (nodes.empty()) return;
    const std::set<std::string_view> wanted(nodes.begin(), nodes.end());
    std::vector<bool>& allowed = add_condition(&Job::nodes);
    std::vector<bool> seen(allowed.size());
    for (const Job& job : prefetched(table_.jobs)) {
      if (seen[job.nodes]) continue;
      seen[job.nodes] = true;
      for_each_host(table_.symbols[job.nodes], [&](std::string_view node) {
        if (wanted.contains(node)) allowed[job.nodes] = true;
      });
    }
  }

  [[nodiscard]] bool has_wanted_id(const Job& job) const {
    if (ids_.empty()) return true;
    const std::string_view id = table_.id_of(job);
    return ids_.contains(id) || ids_.contains(id.substr(0, id.find_first_of("_+"))) ||
           (job.raw_id != 0 && ids_.contains(std::to_string(job.raw_id)));
  }

  const JobTable& table_;
  std::vector<State> states_;
  std::set<std::string_view> ids_;
  std::vector<Condition> conditions_;
};

/// When an attempt ran or, if it never started, waited. Missing if it has no time at all.
std::optional<Period> span_of(const Job& job, const WaitEnds& wait_ends) {
  const Maybe<> begin_s = job.placed_s().or_else(job.end_s);
  if (!begin_s) return std::nullopt;
  if (!job.started && job.state == State::kPending) return between(begin_s, wait_ends.of(job));
  const Maybe<> end_s = job.started ? begin_s + job.run_s : job.end_s;
  return Period{.begin_s = *begin_s, .end_s = end_s.value_or(*begin_s)};
}

/// A span of no length belongs to the window in which it begins.
bool overlaps(Period span, Period window) {
  return span.begin_s < window.end_s &&
         (span.end_s > window.begin_s || span.begin_s >= window.begin_s);
}

Maybe<> gpu_s_within(const Job& job, Period window) {
  if (!job.started) return 0.0;
  if (!job.run_s || !job.placed_s()) return job.gpus * job.run_s;
  const double cut_before_s = std::max(0.0, window.begin_s - *job.placed_s());
  const double cut_after_s = std::max(0.0, *job.placed_s() + *job.run_s - window.end_s);
  return *job.gpus * (*job.run_s - cut_before_s - cut_after_s);
}

/// Also notes the attempts that are left out for having no time, or for starting too late.
bool admit_to_window(Selection& selection, const Job& job, Period window,
                     const WaitEnds& wait_ends) {
  const std::optional<Period> span = span_of(job, wait_ends);
  if (!span) {
    ++selection.undated;
    return false;
  }
  if (job.uses_gpus() && job.start_s >= window.end_s && job.submit_s < window.end_s) {
    selection.started_later.push_back(&job);
  }
  return overlaps(*span, window);
}

/// Returns the GPU-seconds that the attempt is known to add.
double take(Selection& selection, const Job& job, Period window) {
  ++selection.attempts;
  selection.never_started += job.started ? 0 : 1;
  if (!job.uses_gpus()) {
    selection.other_attempts.push_back(&job);
    selection.unknown_gpus += job.gpus ? 0 : 1;
    selection.unknown_gpus_started += !job.gpus && job.started ? 1 : 0;
    return 0;
  }
  const Maybe<> gpu_s = gpu_s_within(job, window);
  selection.gpu_attempts.push_back({.job = &job, .gpu_s = gpu_s});
  selection.unknown_run += gpu_s ? 0 : 1;
  return gpu_s.value_or(0);
}

}  // namespace

bool JobFilter::narrows() const {
  return !(job_ids.empty() && users.empty() && accounts.empty() && partitions.empty() &&
           qos.empty() && clusters.empty() && names.empty() && nodes.empty() && states.empty());
}

Selection::Selection(const JobTable& job_table, JobFilter job_filter)
    : table(job_table), filter(std::move(job_filter)) {
  const Matcher matcher(table, filter);
  const bool narrows = filter.narrows();
  const Period window = between(filter.since_s, filter.until_s);
  const WaitEnds wait_ends(table);
  gpu_attempts.reserve(table.jobs.size());
  std::vector<bool> is_user(table.symbols.size());
  bool table_tells_users = false;
  bool table_tells_gpus = false;
  bool table_tells_runs = false;
  double total_gpu_s = 0;

  for (const Job& job : prefetched(table.jobs)) {
    table_tells_users |= job.user != kNoSymbol;
    table_tells_gpus |= static_cast<bool>(job.gpus);
    table_tells_runs |= job.run_s || !job.started;
    if (narrows && !matcher.passes(job)) continue;
    if (filter.clips() && !admit_to_window(*this, job, window, wait_ends)) continue;
    is_user[job.user] = true;
    total_gpu_s += take(*this, job, window);
  }

  if (table_tells_users) {
    users = static_cast<double>(std::count(is_user.begin() + 1, is_user.end(), true));
  }
  // A zero is an answer only if nothing unknown could have made it more.
  if (table_tells_gpus && (!gpu_attempts.empty() || unknown_gpus_started == 0)) {
    gpu_attempt_count = static_cast<double>(gpu_attempts.size());
    const bool is_doubtful_zero = total_gpu_s == 0 && unknown_run + unknown_gpus_started > 0;
    if (table_tells_runs && !is_doubtful_zero) gpu_s = total_gpu_s;
  }
}

}  // namespace gputally
