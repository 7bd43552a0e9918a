#include "analysis/cluster/time_limits.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/cluster/distribution.hpp"
#include "analysis/cluster/prefetched.hpp"
#include "base/time.hpp"

namespace gputally {
namespace {

/// Shares are kept as whole numbers of this many parts, which a Distribution need not sort.
constexpr std::uint32_t kParts = 10'000;

constexpr std::array kLimitEdges{kHour, 4 * kHour, 12 * kHour, kDay, 3 * kDay};
constexpr std::array<std::string_view, kLimitEdges.size() + 1> kLimitClasses{
    "up to 1 h", "1 to 4 h", "4 to 12 h", "12 to 24 h", "1 to 3 days", "over 3 days"};

std::size_t limit_class_of(double limit_s) {
  std::size_t index = 0;
  for (const double edge_s : kLimitEdges) index += limit_s > edge_s ? 1 : 0;
  return index;
}

class LimitTally {
 public:
  void add(const GpuAttempt& attempt, std::uint32_t used_parts) {
    const Job& job = *attempt.job;
    const double limit_s = *job.limit_s;
    used_parts_.add(used_parts);
    run_gpu_s_ += *job.gpus * std::min(*job.run_s, limit_s);
    limit_gpu_s_ += *job.gpus * limit_s;
    if (job.state != State::kTimeout) return;
    ++timeouts_;
    timeout_gpu_s_ += attempt.gpu_s.value_or(0);
  }

  void merge(const LimitTally& other) {
    used_parts_.merge(other.used_parts_);
    run_gpu_s_ += other.run_gpu_s_;
    limit_gpu_s_ += other.limit_gpu_s_;
    timeouts_ += other.timeouts_;
    timeout_gpu_s_ += other.timeout_gpu_s_;
  }

  LimitGroup finish(std::string_view name) && {
    used_parts_.close();
    return {.name = name,
            .attempts = used_parts_.count(),
            .median_used_share = used_parts_.median() / kParts,
            .gpu_time_used_share = Maybe<>(run_gpu_s_) / limit_gpu_s_,
            .timeouts = timeouts_,
            .timeout_gpu_s = timeout_gpu_s_};
  }

 private:
  Distribution used_parts_;
  double run_gpu_s_ = 0;
  double limit_gpu_s_ = 0;
  std::int64_t timeouts_ = 0;
  double timeout_gpu_s_ = 0;
};

std::int64_t& count_for(State state, TimeLimits::Tenth& tenth) {
  if (state == State::kCompleted) return tenth.completed;
  return state == State::kTimeout ? tenth.timed_out : tenth.other;
}

}  // namespace

double time_limit_for(double longest_s, double margin) {
  constexpr double kStepS = 15 * kMinute;
  return std::max(1.0, std::ceil(margin * longest_s / kStepS)) * kStepS;
}

TimeLimits compare_time_limits(const Selection& selection) {
  TimeLimits limits;
  std::array<LimitTally, kLimitClasses.size()> by_limit;
  for (const GpuAttempt& attempt : prefetched(selection.gpu_attempts)) {
    const Job& job = *attempt.job;
    if (!job.run_s || is_unfinished(job.state)) continue;
    if (!(job.limit_s > 0.0F)) {
      ++limits.without_limit;
      continue;
    }
    limits.tells_timeouts |= job.state != State::kUnknown;
    const double used_share = std::min(1.0, *job.run_s / *job.limit_s);
    const auto used_parts = static_cast<std::uint32_t>((used_share * 2 * kParts) + 1) / 2;
    by_limit[limit_class_of(*job.limit_s)].add(attempt, used_parts);
    const std::size_t tenth = used_parts * TimeLimits::kTenths / kParts;
    ++count_for(job.state, limits.by_tenth_used[std::min(tenth, TimeLimits::kTenths - 1)]);
  }

  LimitTally all;
  for (const LimitTally& tally : by_limit) all.merge(tally);
  limits.all = std::move(all).finish("all");
  for (std::size_t i = 0; i < by_limit.size(); ++i) {
    const LimitGroup group = std::move(by_limit[i]).finish(kLimitClasses[i]);
    if (group.attempts > 0) limits.by_limit.push_back(group);
  }
  return limits;
}

}  // namespace gputally
