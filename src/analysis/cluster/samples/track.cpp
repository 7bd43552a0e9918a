#include "analysis/cluster/samples/track.hpp"

#include <algorithm>
#include <utility>

#include "analysis/cluster/samples/steps.hpp"

namespace gputally::samples {

/// Whether they are of another job or file than the last sample.
bool Track::are_newcomers(const Rows& rows) const {
  return !window_.empty() && (rows.owner != window_.owners().back().owner || rows.input != input_);
}

/// Whether another job or file begins after a pause, into which a series yet to come may fit.
bool Track::may_leave_room(const Rows& rows) const {
  if (!are_newcomers(rows)) return false;
  const auto times_ms = window_.times_ms();
  if (open_.empty() && std::ssize(times_ms) < kRowsInSeries) return false;
  const std::int64_t step_ms = open_.empty() ? pace_of(times_ms).usual_step_ms : open_.step_ms();
  return rows.times_ms[0] - times_ms.back() > kStepsInGap * step_ms;
}

bool Track::is_in_splinters() const {
  return tally_.has_gone_back && tally_.rows < kRowsInSeries * std::ssize(ended_);
}

/// Judges newcomers by their first sample, so that where a chunk ends changes nothing.
void Track::admit(Rows& rows) {
  if (!are_newcomers(rows)) return;
  while (rows.count > 0 && rows.skips_empty_rows && rows.is_empty(0)) rows = rows.after(1);
  if (rows.count > 0 && may_leave_room(rows)) end_series();
}

void Track::add(Rows rows) {
  admit(rows);
  if (rows.count == 0) return;
  input_ = rows.input;
  if (tally_.rows == 0 && window_.empty()) context_.first_input = input_;
  while (!tally_.has_given_up) {
    rows = rows.after(window_.append(rows));
    if (rows.count == 0) return;
    if (window_.empty()) continue;
    const std::int64_t step_ms = rows.times_ms[0] - window_.times_ms().back();
    if (step_ms == 0) {
      window_.complete_last(rows, repeats_);
      rows = rows.after(1);
      admit(rows);
    } else if (step_ms < 0) {
      tally_.has_gone_back = true;
      end_series();
    } else if (window_.size() == Window::kRows) {
      add_window();
    }
  }
}

void Track::add_window() {
  tally_.rows += static_cast<std::int64_t>(window_.size());
  open_.add(window_, context_);
  window_.clear();
}

void Track::end_series() {
  if (!window_.empty()) add_window();
  if (open_.empty()) return;
  open_.shrink();
  ended_.push_back(std::exchange(open_, {}));
  tally_.least_spare_rows =
      std::min(tally_.least_spare_rows, tally_.rows - (kRowsInSeries * std::ssize(ended_)));
  tally_.has_given_up = ended_.size() >= kSeriesToJudge && is_in_splinters();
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
