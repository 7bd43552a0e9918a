#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <tuple>

#include "analysis/profile/device_trace.hpp"
#include "base/text.hpp"
#include "base/word_lists.hpp"

namespace gputally::profile {
namespace {

constexpr std::size_t kFewestRepeats = 3;
/// Ranges in which this much of their thread's kernels is launched are the steps. Others only recur
/// once in each.
constexpr double kWholeStepShare = 0.8;
/// Most steps launch the usual number of kernels, to within this share.
constexpr double kStepTolerance = 0.2;

/// The instances of one range on one thread, less those that nest in another.
struct Recurrence {
  std::string stem;
  std::vector<const Range*> instances;
  Nanoseconds total_ns = 0;

  [[nodiscard]] bool is_profilers() const { return stem == "ProfilerStep"; }
  [[nodiscard]] bool mentions(WordList words) const { return contains_any(lower(stem), words); }
  [[nodiscard]] bool is_called_a_step() const { return mentions({"step", "iter", "batch"}); }
  /// From the start of an instance to that of the next.
  [[nodiscard]] TimeSpan period(std::size_t i) const {
    return {.start_ns = instances[i]->start_ns, .end_ns = instances[i + 1]->start_ns};
  }
};

double kernel_share(const DeviceTrace& trace, const Recurrence& marker, TimeSpan span) {
  return trace.host.share_of_kernels(marker.instances.front()->thread, span);
}

bool holds_whole_steps(const DeviceTrace& trace, const Recurrence& marker) {
  const TimeSpan extent{.start_ns = marker.instances.front()->start_ns,
                        .end_ns = marker.instances.back()->end_ns};
  double inside = 0;
  for (const Range* range : marker.instances)
    inside += kernel_share(trace, marker, time_span_of(*range));
  const Maybe<> by_kernels = Maybe<>(inside) / kernel_share(trace, marker, extent);
  return by_kernels.or_else(share_of(marker.total_ns, extent.duration_ns())) >= kWholeStepShare;
}

/// Whether its periods launch about as many kernels each, and together a fair part of all.
bool launches_alike(const DeviceTrace& trace, const Recurrence& marker) {
  std::vector<double> shares;
  for (std::size_t i = 0; i + 1 < marker.instances.size(); ++i)
    shares.push_back(kernel_share(trace, marker, marker.period(i)));
  std::ranges::sort(shares);
  const double usual = shares[shares.size() / 2];
  const auto alike = std::ranges::count_if(
      shares, [&](double share) { return std::abs(share - usual) < kStepTolerance * usual; });
  return 3 * alike > 2 * std::ssize(shares) &&
         usual * static_cast<double>(marker.instances.size()) > HostActivity::kLoopShare;
}

bool may_mark_steps(const DeviceTrace& trace, const Recurrence& marker) {
  if (marker.is_profilers()) return true;
  // Operators, which PyTorch can write as ranges, layers and MPI calls recur within each step.
  if (marker.instances.size() < kFewestRepeats ||
      marker.mentions({"::", "layer", "block", "nccl"}) ||
      host_role(marker.stem) == HostRole::kPeer) {
    return false;
  }
  return marker.is_called_a_step() || launches_alike(trace, marker);
}

std::vector<Recurrence> recurrences(const DeviceTrace& trace, const std::string& pattern) {
  const Timeline& timeline = trace.timeline;
  std::map<std::pair<Symbol, Index>, Recurrence> found;
  for (const Range& range : timeline.ranges) {
    if (range.kind == RangeKind::kMark || !range.has_ended) continue;
    if (trace.main_thread &&
        timeline.threads[range.thread].process != timeline.threads[*trace.main_thread].process) {
      continue;
    }
    const Symbol stem = trace.vocabulary.stem_of(range.name);
    const std::string_view text = trace.vocabulary.stem_text(stem);
    if (!pattern.empty() && !matches_glob(pattern, text) &&
        !matches_glob(pattern, timeline.names[range.name])) {
      continue;
    }
    Recurrence& each = found[{stem, range.thread}];
    if (each.instances.empty()) {
      each.stem = text;
    } else if (range.end_ns <= each.instances.back()->end_ns) {
      continue;
    }
    each.instances.push_back(&range);
    each.total_ns += range.duration_ns();
  }
  std::vector<Recurrence> all;
  for (Recurrence& each : found | std::views::values) {
    if (!pattern.empty() || may_mark_steps(trace, each)) all.push_back(std::move(each));
  }
  return all;
}

/// The profiler's steps can have pauses between them. Any other lasts until the next begins.
std::vector<StepTime> steps_on_host(const DeviceTrace& trace, const Recurrence& marker) {
  std::vector<StepTime> steps;
  for (std::size_t i = 0; i < marker.instances.size(); ++i) {
    const Range& range = *marker.instances[i];
    const bool is_last = i + 1 == marker.instances.size();
    if (is_last && !marker.is_profilers() && !holds_whole_steps(trace, marker)) break;
    steps.push_back(
        {.name = std::string(trace.timeline.names[range.name]),
         .span = is_last || marker.is_profilers() ? time_span_of(range) : marker.period(i)});
  }
  return steps;
}

/// The GPU runs behind the host, so a step is over only when its work is.
void extend_to_work(const DeviceTrace& trace, std::vector<StepTime>& steps) {
  // The first is for what was launched before any step.
  std::vector<Nanoseconds> done_ns(steps.size() + 1, trace.timeline.start_ns);
  std::size_t place = 0;
  for (const GpuWork* work : trace.work) {
    // Work without a launch goes with the work before it.
    if (const ApiCall* launch = trace.launch_of(*work)) {
      place = std::ranges::upper_bound(steps, launch->start_ns, {},
                                       [](const StepTime& step) { return step.span.start_ns; }) -
              steps.begin();
      if (place > 0 && launch->start_ns >= steps[place - 1].span.end_ns) continue;
    }
    if (trace.main_thread) done_ns[place] = std::max(done_ns[place], work->end_ns);
  }
  Nanoseconds previous_end_ns = done_ns[0];
  for (std::size_t i = 0; i < steps.size(); ++i) {
    TimeSpan& span = steps[i].span;
    span.start_ns = std::max(span.start_ns, previous_end_ns);
    span.end_ns = std::max({span.start_ns, span.end_ns, done_ns[i + 1]});
    previous_end_ns = span.end_ns;
  }
}

}  // namespace

void find_steps(const DeviceTrace& trace, const std::string& pattern, DeviceDiagnosis& device) {
  const std::vector<Recurrence> candidates = recurrences(trace, pattern);
  if (candidates.empty()) return;
  const Recurrence& marker = *std::ranges::max_element(candidates, {}, [&](const Recurrence& each) {
    return std::tuple(each.is_profilers(),
                      each.is_called_a_step() && holds_whole_steps(trace, each), each.total_ns);
  });
  device.steps = steps_on_host(trace, marker);
  extend_to_work(trace, device.steps);
  std::erase_if(device.steps,
                [&](const StepTime& step) { return step.span.within(trace.span).is_empty(); });
  if (!device.steps.empty()) device.step_marker = marker.stem;
}

}  // namespace gputally::profile
