#include "analysis/cluster/submissions.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/cluster/classes.hpp"
#include "analysis/cluster/id_hash.hpp"
#include "analysis/cluster/periods.hpp"
#include "analysis/cluster/prefetched.hpp"
#include "analysis/cluster/sieve.hpp"
#include "base/text.hpp"

namespace gputally {
namespace {

/// Every zone's offset is a multiple of this, so the hour cannot change within one.
constexpr double kQuarterHour = 15 * kMinute;

std::size_t hour_of_week(double time_s, const TimeZone& zone) {
  constexpr std::int64_t kWeek = kHoursInWeek;
  constexpr std::int64_t kFromMondayToEpoch = 3 * kHoursInDay;
  const auto hour = static_cast<std::int64_t>(std::floor(zone.to_wall_s(time_s) / kHour));
  return static_cast<std::size_t>((((hour + kFromMondayToEpoch) % kWeek) + kWeek) % kWeek);
}

/// Counts times, which mostly come in order, by the hour of the week.
class WeekCounter {
 public:
  WeekCounter(const ClusterContext& context, const Coverage& coverage)
      : zone_(context.zone), observed_(coverage.observed) {
    for (Period& period : observed_) {
      // A period that was not cut by `--until` can end at the very moment of a submission.
      if (!(context.selection.filter.until_s == period.end_s)) {
        period.end_s = std::nextafter(period.end_s, period.end_s + 1);
      }
      const double first = std::floor(period.begin_s / kQuarterHour);
      for (int quarter = 0; quarter < 4 * 8 * 24; ++quarter) {
        const double time_s = (first + quarter) * kQuarterHour;
        if (time_s < period.end_s) submissions_.by_hour[hour_of_week(time_s, zone_)] = 0;
      }
    }
  }

  void add(double time_s) {
    if (time_s < quarter_.begin_s || time_s >= quarter_.end_s) {
      const double begin_s = std::floor(time_s / kQuarterHour) * kQuarterHour;
      quarter_ = {.begin_s = begin_s, .end_s = begin_s + kQuarterHour};
      hour_ = hour_of_week(begin_s, zone_);
    }
    if (!includes(observed_, time_s)) return;
    submissions_.by_hour[hour_] = submissions_.by_hour[hour_].value_or(0) + 1;
    ++submissions_.total;
  }

  [[nodiscard]] const Submissions& submissions() const { return submissions_; }

 private:
  const TimeZone& zone_;
  std::vector<Period> observed_;
  Period quarter_;
  std::size_t hour_ = 0;
  Submissions submissions_;
};

/// The submissions that can have several attempts, each with the earliest time of any of them.
class Families {
 public:
  explicit Families(const JobTable& table) : table_(table), sieve_(table.jobs.size() / 8) {
    std::vector<Family> parts;
    for (const Job& job : prefetched(table.jobs)) {
      if (!may_have_kin(job) || !job.submit_s || table.id_of(job).empty()) continue;
      const std::uint64_t key = key_of(job);
      sieve_.add(key);
      add({.key = key, .first_s = *job.submit_s, .last_s = *greatest(job.submit_s, job.end_s)},
          parts);
    }
    std::ranges::sort(parts, {}, &Family::place);
    for (const Family& part : parts) add(part, families_);
  }

  /// The time of the submission that `job` belongs to, or missing if that was given before.
  Maybe<> take_submission_s(const Job& job) {
    if (families_.empty()) return job.submit_s;
    const std::uint64_t key = key_of(job);
    if (!sieve_.may_hold(key)) return job.submit_s;
    // An array's tasks mostly follow one another.
    if (!families_[last_].holds(key, *job.submit_s)) {
      const auto next =
          std::ranges::upper_bound(families_, std::pair(key, *job.submit_s), {}, &Family::place);
      last_ = std::max<std::ptrdiff_t>(0, next - families_.begin() - 1);
    }
    Family& family = families_[last_];
    if (!family.holds(key, *job.submit_s)) return job.submit_s;
    return std::exchange(family.is_taken, true) ? Maybe<>{} : family.first_s;
  }

 private:
  /// A requeue is submitted as the attempt before it ends. Much later, its id has come round again.
  static constexpr double kLongestPauseSeconds = 7 * kDay;

  struct Family {
    std::uint64_t key = 0;
    double first_s = 0;
    double last_s = 0;
    bool is_taken = false;

    [[nodiscard]] std::pair<std::uint64_t, double> place() const { return {key, first_s}; }
    [[nodiscard]] bool holds(std::uint64_t job_key, double submit_s) const {
      return key == job_key && submit_s >= first_s && submit_s <= last_s + kLongestPauseSeconds;
    }
  };

  static void add(const Family& part, std::vector<Family>& families) {
    if (families.empty() || !families.back().holds(part.key, part.first_s)) {
      families.push_back(part);
    } else {
      families.back().last_s = std::max(families.back().last_s, part.last_s);
    }
  }

  /// The last attempt of a requeued job looks like any other, and is found by its key.
  static bool may_have_kin(const Job& job) {
    return job.launch == Launch::kArray || job.state == State::kNodeFail ||
           outcome_of(job.state) == Outcome::kInterrupted;
  }

  [[nodiscard]] std::uint64_t key_of(const Job& job) const {
    std::string_view id = table_.id_of(job);
    if (job.launch == Launch::kArray) id = take_until(id, '_');
    // The owner keeps clear of the low bits, in which alone neighbouring ids differ.
    const std::uint32_t owner = (job.cluster * 0x9e3779b1U) + job.user;
    return hash_id(id) ^ (std::uint64_t{owner} << 32);
  }

  const JobTable& table_;
  /// Spares most jobs the look-up.
  Sieve sieve_;
  /// In the order of their places.
  std::vector<Family> families_;
  std::size_t last_ = 0;
};

}  // namespace

Submissions count_submissions(const ClusterContext& context, const Coverage& coverage) {
  if (context.table().clock == Clock::kRelative || coverage.observed.empty()) return {};
  WeekCounter counter(context, coverage);
  Families families(context.table());
  const auto count = [&](const Job& job) {
    if (!job.submit_s) return;
    if (const Maybe<> time_s = families.take_submission_s(job)) counter.add(*time_s);
  };
  for (const GpuAttempt& attempt : prefetched(context.selection.gpu_attempts)) count(*attempt.job);
  for (const Job* job : context.selection.started_later) count(*job);
  return counter.submissions();
}

}  // namespace gputally
