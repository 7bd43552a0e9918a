#include "analysis/cluster/samples/track.hpp"

#include <algorithm>
#include <utility>

#include "analysis/cluster/samples/steps.hpp"

namespace gputally::samples {
namespace {

/// Series shorter than this, on average, would take memory by the sample and tell no usual step.
constexpr std::int64_t kRowsInSeries = 32;
/// A few short series may come first by chance.
constexpr std::size_t kSeriesToJudge = 64;

}  // namespace

/// Whether another job or file begins after a pause, into which a series yet to come may fit.
bool Track::may_leave_room(const Rows& rows) const {
  const auto times_ms = window_.times_ms();
  if (window_.empty() || (rows.owner == window_.owners().back().owner && rows.input == input_))
    return false;
  if (open_.empty() && std::ssize(times_ms) < kRowsInSeries) return false;
  const std::int64_t step_ms = open_.empty() ? pace_of(times_ms).usual_step_ms : open_.step_ms();
  return rows.times_ms[0] - times_ms.back() > kStepsInGap * step_ms;
}

bool Track::is_in_splinters() const {
  return has_gone_back_ && rows_ < kRowsInSeries * std::ssize(ended_);
}

void Track::add(Rows rows) {
  if (rows.count > 0 && may_leave_room(rows)) end_series();
  input_ = rows.input;
  if (rows_ == 0 && window_.empty()) context_.first_input = input_;
  while (!has_given_up_) {
    rows = rows.after(window_.append(rows));
    if (rows.count == 0) return;
    if (window_.empty()) continue;
    const std::int64_t step_ms = rows.times_ms[0] - window_.times_ms().back();
    if (step_ms == 0) {
      window_.complete_last(rows, repeats_);
      rows = rows.after(1);
    } else if (step_ms < 0) {
      has_gone_back_ = true;
      end_series();
    } else if (window_.size() == Window::kRows) {
      add_window();
    }
  }
}

void Track::add_window() {
  rows_ += static_cast<std::int64_t>(window_.size());
  open_.add(window_, context_);
  window_.clear();
}

void Track::end_series() {
  if (!window_.empty()) add_window();
  if (open_.empty()) return;
  open_.shrink();
  ended_.push_back(std::exchange(open_, {}));
  has_given_up_ = ended_.size() >= kSeriesToJudge && is_in_splinters();
}

std::vector<TimeRange> Track::tangles() {
  end_series();
  if (is_in_splinters()) return {TimeRange{}};
  std::ranges::stable_sort(ended_, {}, &Series::first_ms);
  std::vector<TimeRange> tangles;
  std::int64_t reached_ms = INT64_MIN;
  for (const Series& series : ended_) {
    if (series.first_ms() <= reached_ms) {
      if (tangles.empty() || tangles.back().last_ms < series.first_ms())
        tangles.push_back({.first_ms = series.first_ms(), .last_ms = INT64_MIN});
      tangles.back().last_ms =
          std::max(tangles.back().last_ms, std::min(reached_ms, series.last_ms()));
    }
    reached_ms = std::max(reached_ms, series.last_ms());
  }
  return tangles;
}

void Track::finish() {
  end_series();
  window_ = {};
  std::ranges::stable_sort(ended_, {}, &Series::first_ms);
  Series whole;
  std::vector<std::int64_t> steps_ms;
  for (Series& series : std::exchange(ended_, {})) {
    if (series.step_ms() > 0) steps_ms.push_back(series.step_ms());
    whole.append(std::move(series), context_);
  }
  Device& device = context_.device;
  device.stretches = whole.stretches();
  context_.telemetry.gaps += whole.gaps();
  std::ranges::sort(steps_ms);
  if (!device.has_times) {
    for (Stretch& stretch : device.stretches) stretch.period = stretch.sampled = {};
  } else if (!steps_ms.empty()) {
    device.interval_s = static_cast<double>(steps_ms[steps_ms.size() / 2]) / 1000;
  }
}

}  // namespace gputally::samples
