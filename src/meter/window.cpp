#include <cmath>

#include <fmt/format.h>
#include <gputally/meter.hpp>

#include "base/system.hpp"
#include "meter/process_locks.hpp"
#include "meter/sampler.hpp"
#include "meter/sampling.hpp"
#include "meter/window_state.hpp"

namespace gputally {
namespace meter {
namespace {

/// Rounding leaves this much in a difference of totals.
constexpr double kNoTimeS = 1e-7;

DeviceEnergy energy_between(const WindowState& window, const Edge& end, std::size_t place) {
  const DeviceInfo& device = window.sampling->devices()[place];
  const ChannelStatus& status = window.sampling->board().device(place).status;
  const Edge& begin = window.begin;
  DeviceEnergy used{.kind = device.kind, .basis = device::basis_of(device)};
  const Maybe<> idle_w = window.idle_power_w ? *window.idle_power_w : status.idle_power_w;
  if (idle_w && device.kind == DeviceKind::kGpu) used.idle_power_w = *idle_w * device.share;

  const Segment* first = begin.epoch->segment_at(place, begin.time_s);
  const Segment* last = end.epoch->segment_at(place, end.time_s);
  if (first == nullptr) {
    used.unobserved_s = end.time_s - begin.time_s;
    return used;
  }
  Estimate between;
  if (last != nullptr) {
    between = estimate(*first, begin.time_s, *last, end.time_s);
  } else {
    between.totals = status.totals.plus(first->totals_at(begin.time_s), -1);
    between.totals.unobserved_s += end.time_s - status.covered_s;
  }
  used.observed_j = between.totals.energy_j * device.share;
  used.polled_s = between.totals.polled_s;
  if (last == nullptr || between.totals.unobserved_s > kNoTimeS || last->own.unobserved_s > 0) {
    used.unobserved_s = between.totals.unobserved_s;
  } else {
    used.energy_j = used.observed_j;
    used.uncertainty_j = between.uncertainty_j * device.share;
  }
  return used;
}

std::shared_ptr<MeterState> open_on(const WindowState& window) {
  const std::scoped_lock lock(process_locks().state);
  return window.meter;
}

void synchronise(const std::shared_ptr<MeterState>& meter) {
  if (meter && meter->options.synchronise) meter->options.synchronise();
}

}  // namespace

WindowState::WindowState(std::string window_name, std::shared_ptr<MeterState> owner)
    : name(std::move(window_name)),
      meter(std::move(owner)),
      sampling(meter->sampler->sampling()),
      idle_power_w(meter->options.idle_power_w) {
  synchronise(meter);
  range = begin_nvtx_range(name);
  const std::scoped_lock lock(process_locks().state);
  begin = sampling->mark_edge();
  begin_unix_s = begin.time_s + sampling->unix_offset_s();
  overlapped = meter->open_windows++ > 0;
  number = ++meter->windows_begun;
}

WindowState::~WindowState() {
  if (meter) close();
}

std::shared_ptr<MeterState> WindowState::close() {
  std::unique_lock lock(process_locks().state);
  if (!meter) return nullptr;
  end = sampling->mark_edge();
  overlapped = has_overlapped();
  --meter->open_windows;
  auto owner = std::move(meter);
  // A profiler may take its time.
  lock.unlock();
  end_nvtx_range(range);
  return owner;
}

bool WindowState::has_overlapped() const {
  return overlapped || (meter && meter->windows_begun != number);
}

}  // namespace meter

using meter::process_locks;

const std::string& Window::name() const { return state_->name; }

bool Window::is_open() const { return meter::open_on(*state_) != nullptr; }

double Window::elapsed_s() const {
  const std::scoped_lock lock(process_locks().state);
  return (state_->meter ? monotonic_s() : state_->end.time_s) - state_->begin.time_s;
}

void Window::add_units(double count) const {
  if (!std::isfinite(count) || count < 0)
    throw Error(fmt::format("{} is no count of work", count), "Give a number of 0 or more.");
  const std::scoped_lock lock(process_locks().state);
  state_->units = state_->units.value_or(0) + count;
}

void Window::end() const {
  meter::synchronise(meter::open_on(*state_));
  const auto owner = state_->close();
  if (owner && owner->options.on_window_end) owner->options.on_window_end(*this);
}

void Window::cancel() const { state_->close(); }

bool Window::is_ready() const {
  const std::scoped_lock lock(process_locks().state);
  return !state_->meter && state_->sampling->board().covered_s() >= state_->end.time_s;
}

Measurement Window::read() const {
  meter::synchronise(meter::open_on(*state_));
  const meter::WindowState& window = *state_;
  std::unique_lock lock(process_locks().state);
  const meter::Edge last = window.meter ? window.sampling->mark_edge() : window.end;
  Measurement result{.name = window.name,
                     .begin_unix_s = window.begin_unix_s,
                     .elapsed_s = last.time_s - window.begin.time_s,
                     .is_open = window.meter != nullptr,
                     .overlapped = window.has_overlapped(),
                     .units = window.units};
  window.sampling->wait_until_covered(last.time_s, lock);
  for (std::size_t place = 0; place < window.sampling->devices().size(); ++place)
    result.devices.push_back(meter::energy_between(window, last, place));
  return result;
}

}  // namespace gputally
