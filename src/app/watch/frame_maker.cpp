#include "app/watch/frame_maker.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <utility>

#include <fmt/format.h>

#include "base/system.hpp"
#include "base/text.hpp"
#include "device/system_root.hpp"
#include "meter/sampler.hpp"
#include "meter/warnings.hpp"

namespace gputally::watch {
namespace {

constexpr std::size_t kFeedSamplesPerDevice = 256;
constexpr std::size_t kHistoryPoints = 60;
/// Older readings are left by a driver that hangs.
constexpr double kStaleS = 5;
/// Rounding leaves this much in a difference of totals.
constexpr double kNoTimeS = 1e-6;
/// SGLang and TGI count when a request ends, so a shorter stretch would jump about.
constexpr double kRecentS = 10;

/// The name alone, since a command line can hold secrets.
std::string process_name(std::int64_t pid) {
  return excerpt(device::read_system_text(device::system_path(fmt::format("/proc/{}/comm", pid))));
}

std::optional<std::vector<Process>> processes_on(const meter::Sampler& sampler, std::size_t place) {
  std::optional<std::vector<device::Process>> found;
  sampler.with_device(place, [&](device::Device& gpu) { found = gpu.read_processes(); });
  if (!found) return std::nullopt;
  std::vector<Process> all;
  for (const device::Process& each : *found)
    all.push_back({.pid = each.pid, .name = process_name(each.pid), .memory_mib = each.memory_mib});
  return all;
}

Yield yield_of(Maybe<> units, Maybe<> energy_j, Maybe<> idle_w, double elapsed_s) {
  const Maybe<> above_idle_j = energy_j - (idle_w * elapsed_s);
  return {.units = units,
          .units_per_s = units / elapsed_s,
          .j_per_unit = energy_j / units,
          .j_per_unit_above_idle = (above_idle_j < 0 ? 0 : above_idle_j) / units};
}

}  // namespace

void FrameMaker::Mean::add(Maybe<> value) {
  sum += value.value_or(0);
  count += value ? 1 : 0;
}

FrameMaker::FrameMaker(const Meter& meter, const WorkCounter* counter, bool wants_processes)
    : meter_(meter),
      counter_(counter),
      wants_processes_(wants_processes),
      feed_(meter.sampler().subscribe(kFeedSamplesPerDevice * meter.devices().size())),
      window_(meter.start("watch")),
      tracks_(meter.devices().size()) {}

void FrameMaker::gather() {
  for (const meter::Sample& sample : meter::Sampler::take(*feed_).samples) {
    Track& track = tracks_[sample.device];
    track.power_w.add(sample[Metric::kPower]);
    track.util_pct.add(sample[Metric::kGpuUtil]);
    track.throttle |= sample.throttle.value_or(0);
  }
}

Frame FrameMaker::next(bool is_last) {
  if (counter_ != nullptr) counter_->refresh();
  gather();
  const Measurement whole = window_.read();
  // The first frame has no time behind it, and shows the readings as they stand.
  const double step_s = whole.elapsed_s - last_elapsed_s_.value_or(whole.elapsed_s);
  last_elapsed_s_ = whole.elapsed_s;

  Frame frame{.unix_s = unix_now_s() - (window_.elapsed_s() - whole.elapsed_s),
              .elapsed_s = whole.elapsed_s,
              .is_last = is_last,
              .warnings = meter_.warnings()};
  for (std::size_t place = 0; place < tracks_.size(); ++place)
    frame.devices.push_back(device_frame(place, whole.devices[place], step_s));
  if (counter_ != nullptr) {
    frame.work = work_frame(frame, whole);
    std::ranges::move(counter_->warnings(), std::back_inserter(frame.warnings));
  }
  return frame;
}

DeviceFrame FrameMaker::device_frame(std::size_t place, const DeviceEnergy& used, double step_s) {
  const DeviceInfo& info = meter_.devices()[place];
  Track track = std::exchange(tracks_[place], {});
  const DeviceFrame& before = track.before;
  DeviceFrame now{.info = info,
                  .label = meter::label_of(info),
                  .kind = name_of(info.kind),
                  .basis = name_of(used.basis),
                  .history_w = std::move(track.before.history_w),
                  .observed_j = std::max(used.observed_j, before.observed_j),
                  .unobserved_s = used.energy_j ? 0 : std::max(used.unobserved_s, kNoTimeS),
                  .idle_power_w = Maybe<>::from(used.idle_power_w)};
  const bool has_new_gap = std::abs(now.unobserved_s - before.unobserved_s) >= kNoTimeS;
  now.is_counting = now.unobserved_s == 0 || (!has_new_gap && now.observed_j > before.observed_j);

  if (const meter::Sample latest = meter_.sampler().latest(place);
      monotonic_s() - latest.monotonic_s < kStaleS) {
    now.readings = latest.values;
    if (latest.throttle) now.throttled_by = reasons_in(track.throttle | *latest.throttle);
    if (wants_processes_ && now.is_gpu()) now.processes = processes_on(meter_.sampler(), place);
  }
  const Maybe<> step_j = now.is_counting ? now.observed_j - before.observed_j : Maybe<>{};
  const Maybe<> counted_w = step_j / (step_s * info.share);
  Maybe<>& power_w = now.readings[index_of(Metric::kPower)];
  power_w = counted_w.or_else(track.power_w.value()).or_else(power_w);
  Maybe<>& util_pct = now.readings[index_of(Metric::kGpuUtil)];
  util_pct = track.util_pct.value().or_else(util_pct);

  if (now.history_w.size() == kHistoryPoints) now.history_w.erase(now.history_w.begin());
  now.history_w.push_back(power_w);
  tracks_[place].before = now;
  return now;
}

WorkFrame FrameMaker::work_frame(const Frame& frame, const Measurement& whole) {
  const auto is_gone = [](const Warning& warning) { return warning.id == "work-server-gone"; };
  Maybe<> units = Maybe<>::from(counter_->total());
  // Only these frames wait for the server: it has just answered, or nothing comes after.
  if (frame.is_last || (units && !is_work_whole_)) {
    const Maybe<> in_window = Maybe<>::from(counter_->with_units(whole).units);
    is_work_whole_ = static_cast<bool>(in_window);
    if (frame.is_last) units = in_window;
  }
  WorkFrame work{.unit = counter_->unit()};
  if (frame.is_last || std::ranges::none_of(counter_->warnings(), is_gone))
    work.counted = Maybe<>::from(counter_->total());

  const Maybe<> idle_w = frame.gpu_idle_power_w();
  if (is_work_whole_.value_or(false))
    work.so_far = yield_of(units, frame.energy_j(DeviceKind::kGpu), idle_w, frame.elapsed_s);

  const auto sum = [&](double DeviceFrame::* figure) {
    return frame.sum(DeviceKind::kGpu, [=](const DeviceFrame& gpu) { return gpu.*figure; });
  };
  marks_.push_back({.elapsed_s = frame.elapsed_s,
                    .gpu_observed_j = sum(&DeviceFrame::observed_j),
                    .gpu_unobserved_s = sum(&DeviceFrame::unobserved_s),
                    .units = work.counted});
  // Frames are never quite on time, so the stretch may fall a little short.
  const auto is_spare = [&] {
    return !marks_[0].units || marks_[1].elapsed_s <= frame.elapsed_s - (0.95 * kRecentS);
  };
  while (marks_.size() > 2 && is_spare()) marks_.pop_front();
  const Mark& first = marks_.front();
  const Mark& last = marks_.back();
  work.recent_s = last.elapsed_s - first.elapsed_s;
  const bool is_observed = last.gpu_unobserved_s - first.gpu_unobserved_s < kNoTimeS;
  const Maybe<> recent_j = is_observed ? last.gpu_observed_j - first.gpu_observed_j : Maybe<>{};
  if (work.recent_s > 0)
    work.recent = yield_of(last.units - first.units, recent_j, idle_w, work.recent_s);
  return work;
}

}  // namespace gputally::watch
