#include "app/run/gauge.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "app/measuring/recorder.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "device/device.hpp"
#include "launch/background.hpp"
#include "meter/sampler.hpp"
#include "meter/warnings.hpp"
#include "report/values.hpp"

namespace gputally::run {
namespace {

constexpr double kFirstReadingsS = 4;
/// The feed outlasts the longest that a host is busy with an arrival.
constexpr double kFeedS = 15;
/// The least that the meter allows. The tallies keep the timelines that a summary needs.
constexpr std::size_t kTimelinePoints = 16;
/// If a slow driver made us miss more of the job than this, its energy is unknown.
constexpr double kLargestMissedShare = 0.05;

MeterOptions options_of(const Run& run) {
  MeterOptions options = run.request.measuring.meter;
  options.timeline_points = kTimelinePoints;
  return options;
}

Period in_unix_time(Period period) {
  const double offset_s = unix_now_s() - monotonic_s();
  return {.begin_s = period.begin_s + offset_s, .end_s = period.end_s + offset_s};
}

void allow_for_late_start(job::DeviceUse& device, double missed_s) {
  const job::Behaviour& seen = device.behaviour;
  device.unobserved_s += missed_s;
  const Maybe<> most_w = (seen.power_limit_w.or_else(seen.peak_power_w) * device.info.share)
                             .or_else(device.energy_j / device.measured_s);
  device.uncertainty_j = device.uncertainty_j + (most_w * missed_s);
  if (missed_s > kLargestMissedShare * device.measured_s)
    device.energy_j = device.uncertainty_j = {};
}

Notice late_start_notice(double missed_s) {
  return notice_of(
      {.id = "late-start",
       .text = fmt::format("The driver was slow to start, and the job did not wait, so "
                           "its first {} went unmeasured.",
                           readable_timing(missed_s)),
       .remedy = "Persistence mode (nvidia-smi -pm 1, as root) keeps the driver ready."});
}

}  // namespace

struct Gauge::Instruments {
  Instruments(const Run& run, device::Found found)
      : meter(std::make_shared<meter::Sampler>(std::move(found), options_of(run)), options_of(run)),
        feed(meter.sampler().subscribe(
            meter.devices().size() *
            static_cast<std::size_t>(2 + (kFeedS / options_of(run).interval_s)))),
        window(meter.start("run")) {
    if (run.request.record_folder.empty()) return;
    recorder.emplace(meter, RecordingRequest{.folder = run.request.record_folder,
                                             .job = run.job,
                                             .label = run.label,
                                             .interval_s = options_of(run).interval_s});
  }

  Meter meter;
  std::shared_ptr<meter::Feed> feed;
  Window window;
  double begin_s = monotonic_s();
  std::optional<Recorder> recorder;
};

Gauge::Gauge(const Run& run, DeviceList devices) : run_(run) {
  for (const auto& device : devices) {
    devices_.push_back(device->info);
    tallies_.emplace_back(options_of(run).interval_s, device->info.share);
  }
  auto made = launch::in_background([&run, devices = std::move(devices)]() mutable {
    try {
      return std::make_unique<Instruments>(run, device::Found{.devices = std::move(devices)});
    } catch (const Error&) {
      return std::unique_ptr<Instruments>();
    }
  });
  if (launch::is_done_within(made, kFirstReadingsS)) instruments_ = made.get();
}

Gauge::~Gauge() = default;

void Gauge::drain(const Thresholds& thresholds) {
  if (!instruments_) return;
  for (const meter::Sample& sample : meter::Sampler::take(*instruments_->feed).samples) {
    if (sample.monotonic_s > end_s_) continue;
    job::Reading reading{.time_s = sample.monotonic_s - instruments_->begin_s,
                         .values = sample.values};
    if (sample.throttle) reading.brakes = *sample.throttle;
    tallies_[sample.device].add(reading, thresholds);
  }
}

void Gauge::end() {
  if (!instruments_) return;
  instruments_->window.end();
  if (instruments_->recorder) instruments_->recorder->end();
  end_s_ = monotonic_s();
}

job::DeviceUse Gauge::unmeasured(const DeviceInfo& device, Period job) const {
  return {.info = device,
          .node = run_.node,
          .slices = slice_tag(device),
          .basis = device::basis_of(device),
          .period = in_unix_time(job),
          .measured_s = job.length_s(),
          .unobserved_s = job.length_s()};
}

job::JobUse Gauge::finish(Period job, const Thresholds& thresholds) {
  job::JobUse use{.period = in_unix_time(job)};
  for (const DeviceInfo& device : devices_) use.devices.push_back(unmeasured(device, job));
  if (!instruments_) {
    use.notices.push_back(notice_of(meter::hung_driver_warning()));
    return use;
  }

  const Measurement measured = instruments_->window.read();
  drain(thresholds);
  for (const Warning& warning : instruments_->meter.warnings())
    use.notices.push_back(notice_of(warning));
  if (auto& recorder = instruments_->recorder) {
    const auto warning = recorder->finish();
    if (warning) use.notices.push_back(notice_of(*warning));
    if (!warning) use.recordings.push_back(to_clean_utf8(recorder->path()));
  }
  const double begin_s = instruments_->begin_s;
  const double missed_s = std::min(begin_s, job.end_s) - job.begin_s;
  if (missed_s > 0) use.notices.push_back(late_start_notice(missed_s));
  if (begin_s >= job.end_s) return use;

  const Period period = in_unix_time({.begin_s = begin_s, .end_s = begin_s + measured.elapsed_s});
  use.period = {.begin_s = std::min(use.period.begin_s, period.begin_s), .end_s = period.end_s};
  for (std::size_t place = 0; place < devices_.size(); ++place) {
    const DeviceEnergy& energy = measured.devices[place];
    job::DeviceUse& device = use.devices[place];
    device.period = period;
    device.measured_s = measured.elapsed_s;
    device.energy_j = Maybe<>::from(energy.energy_j);
    device.uncertainty_j = Maybe<>::from(energy.uncertainty_j);
    device.observed_j = energy.observed_j;
    device.unobserved_s = energy.unobserved_s;
    device.idle_power_w = Maybe<>::from(energy.idle_power_w);
    device.behaviour = tallies_[place].finish(period.begin_s, measured.elapsed_s);
    if (missed_s > 0) allow_for_late_start(device, missed_s);
  }
  return use;
}

}  // namespace gputally::run
