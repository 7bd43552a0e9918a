#include "client/daemon/power_ledger.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/system.hpp"

namespace gputally {
namespace {

/// Infinity, or anything near it, would overflow the clock.
std::chrono::duration<double> bounded_wait(double wait_s) {
  constexpr double kLongestWaitS = 1e9;
  return std::chrono::duration<double>(wait_s > 0 ? std::min(wait_s, kLongestWaitS) : 0);
}

}  // namespace

void PowerLedger::add_device(Key key, const std::string& endpoint, DeviceInfo device) {
  const std::scoped_lock lock(mutex_);
  latest_[key] = {
      .reading = {.endpoint = endpoint, .device = std::move(device), .unix_s = unix_now_s()}};
}

void PowerLedger::post(Key key, double unix_s, Maybe<> power_w) {
  const std::scoped_lock lock(mutex_);
  const auto found = latest_.find(key);
  if (found == latest_.end()) return;
  auto& [reading, heard_s] = found->second;
  if (!power_w && !reading.power_w) return;
  reading.unix_s = unix_s;
  reading.power_w = power_w.to_optional();
  heard_s = monotonic_s();
  queue_.emplace(unix_s,
                 Queued{.key = key, .power_w = power_w, .due_s = heard_s + options_.merge_s});
  if (queue_.size() > options_.capacity) {
    queue_.erase(queue_.begin());
    ++dropped_;
  }
  ++posted_;
  changed_.notify_all();
}

void PowerLedger::stop() {
  const std::scoped_lock lock(mutex_);
  is_stopped_ = true;
  changed_.notify_all();
  stopped_.notify_all();
}

std::vector<PowerReading> PowerLedger::latest() const {
  const std::scoped_lock lock(mutex_);
  std::vector<PowerReading> readings;
  readings.reserve(latest_.size());
  for (const auto& [key, each] : latest_) {
    readings.push_back(each.reading);
    if (monotonic_s() - each.heard_s > options_.stale_s) readings.back().power_w.reset();
  }
  return readings;
}

bool PowerLedger::wait_for_news(double timeout_s) const {
  std::unique_lock lock(mutex_);
  const std::int64_t seen = posted_;
  changed_.wait_for(lock, bounded_wait(timeout_s), [&] { return is_stopped_ || posted_ != seen; });
  return !is_stopped_ && posted_ != seen;
}

std::optional<PowerReading> PowerLedger::take_next(double timeout_s) {
  const double end_s = monotonic_s() + bounded_wait(timeout_s).count();
  std::unique_lock lock(mutex_);
  while (!is_stopped_) {
    const double now_s = monotonic_s();
    const Maybe<> due_s = queue_.empty() ? Maybe<>{} : queue_.begin()->second.due_s;
    if (due_s <= now_s) break;
    if (end_s <= now_s) return std::nullopt;
    changed_.wait_for(lock, bounded_wait(*least(due_s, end_s) - now_s));
  }
  if (queue_.empty()) return std::nullopt;
  const auto earliest = queue_.extract(queue_.begin());
  PowerReading reading = latest_.at(earliest.mapped().key).reading;
  reading.unix_s = earliest.key();
  reading.power_w = earliest.mapped().power_w.to_optional();
  return reading;
}

std::int64_t PowerLedger::dropped() const {
  const std::scoped_lock lock(mutex_);
  return dropped_;
}

bool PowerLedger::stops_within(double wait_s) const {
  std::unique_lock lock(mutex_);
  return stopped_.wait_for(lock, bounded_wait(wait_s), [this] { return is_stopped_; });
}

}  // namespace gputally
