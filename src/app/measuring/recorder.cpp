#include "app/measuring/recorder.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <random>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <unistd.h>

#include "app/measuring/appended_file.hpp"
#include "app/measuring/row_maker.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "launch/background.hpp"
#include "meter/sampler.hpp"

namespace gputally {
namespace {

constexpr double kShortestStepS = 1;
/// A batch is a tenth of the time so far, within these. KILL loses no more than one.
constexpr double kShortestBatchS = 1;
constexpr double kLongestBatchS = 10;
/// While a write takes longer than this, samples are dropped. Their energy is not.
constexpr double kFeedS = 10;
constexpr double kLastBatchS = 3;

std::string file_name_of(const RecordingRequest& request) {
  const std::string node = launch::safe_in_file_name(launch::node_name());
  if (request.job) return fmt::format("{}_{}.csv", request.job->step_key(), node);
  if (!request.label.empty()) return launch::safe_in_file_name(request.label) + ".csv";
  return fmt::format("{}-{:.0f}-{}.csv", node, unix_now_s(), getpid());
}

recording::Source source_of(const DeviceInfo& device, const RecordingRequest& request) {
  const Basis real = device.share < 1 ? Basis::kApportioned : Basis::kMeasured;
  const auto& job = request.job;
  return {.kind = std::string(name_of(device.kind)),
          .index = std::to_string(device.index),
          .uuid = device.uuid,
          .model = device.name,
          .basis = std::string(name_of(device.is_simulated ? Basis::kModelled : real)),
          .share = fmt::format("{:.4g}", device.share),
          .slice = device.share < 1 ? request.slices : "",
          .node = launch::node_name(),
          .cluster = job ? job->cluster : "",
          .job = job ? job->id : request.label,
          .restarts = job ? std::to_string(job->restarts) : "",
          .step = job ? job->step : "",
          // At random, since several samplers can append to one file.
          .tag = fmt::format("g{:07x}", std::random_device{}() & 0xFFF'FFFFU)};
}

}  // namespace

std::string visible_slices() {
  const std::string visible = environment_variable("CUDA_VISIBLE_DEVICES").value_or("");
  // A digest, because the environment is never stored.
  std::uint32_t fnv = 2'166'136'261;
  for (const char c : visible) fnv = (fnv ^ static_cast<unsigned char>(c)) * 16'777'619;
  return fmt::format("{:08x}", fnv);
}

struct Recorder::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  Maybe<> end_s;
  /// Once they have passed `end_s`.
  std::optional<std::vector<meter::ChannelStatus>> last_statuses;
  std::string fault;
};

/// The recorder's thread. It does not use the meter, which it can outlive.
class Recorder::Writer {
 public:
  Writer(const Meter& meter, const RecordingRequest& request, std::string path,
         std::shared_ptr<Shared> shared)
      : shared_(std::move(shared)),
        feed_(meter.sampler().subscribe(
            meter.devices().size() * static_cast<std::size_t>(2 + (kFeedS / request.interval_s)))),
        file_(std::move(path)),
        batch_(recording::opening_lines()) {
    const RowMaker::Plan plan{.begin_s = begin_s_,
                              .step_s = std::max(kShortestStepS, request.interval_s),
                              .unix_offset_s = unix_now_s() - monotonic_s()};
    for (const DeviceInfo& device : meter.devices()) {
      const recording::Source source = source_of(device, request);
      batch_ += recording::line_of(source);
      RowMaker::Plan own = plan;
      own.share = device.share;
      tracks_.push_back({.tag = source.tag, .rows = RowMaker(own)});
    }
  }

  void operator()() {
    for (double due_s = 0;;) {
      if (const double now_s = monotonic_s(); now_s >= due_s) {
        write_batch();
        due_s = now_s + std::clamp((now_s - begin_s_) / 10, kShortestBatchS, kLongestBatchS);
      }
      std::unique_lock lock(shared_->mutex);
      shared_->changed.wait_for(lock, std::chrono::seconds(1),
                                [this] { return shared_->last_statuses.has_value(); });
      const double until_s = shared_->end_s.value_or(monotonic_s());
      const auto statuses = shared_->last_statuses;
      lock.unlock();

      for (const meter::Sample& sample : meter::Sampler::take(*feed_).samples)
        tracks_[sample.device].rows.add(sample);
      if (statuses) {
        write_last_batch(*statuses, until_s);
        return;
      }
      for (Track& track : tracks_) add_to_batch(track.rows.take(until_s), track.tag);
    }
  }

 private:
  struct Track {
    std::string tag;
    RowMaker rows;
  };

  void add_to_batch(const std::vector<recording::Row>& rows, const std::string& tag) {
    for (const recording::Row& row : rows) recording::append_row(batch_, row, tag);
  }

  void write_batch() {
    file_.append(std::exchange(batch_, {}));
    const std::scoped_lock lock(shared_->mutex);
    shared_->fault = file_.fault();
  }

  void write_last_batch(const std::vector<meter::ChannelStatus>& statuses, double end_s) {
    for (std::size_t place = 0; place < tracks_.size(); ++place) {
      Track& track = tracks_[place];
      track.rows.add(statuses[place].covered_s, statuses[place].totals);
      add_to_batch(track.rows.finish(end_s), track.tag);
    }
    write_batch();
  }

  double begin_s_ = monotonic_s();
  std::shared_ptr<Shared> shared_;
  std::shared_ptr<meter::Feed> feed_;
  AppendedFile file_;
  std::string batch_;
  std::vector<Track> tracks_;
};

Recorder::Recorder(const Meter& meter, const RecordingRequest& request)
    : meter_(meter),
      path_(request.folder + '/' + file_name_of(request)),
      shared_(std::make_shared<Shared>()) {
  if (meter.devices().empty()) return;
  window_ = meter.start("recording");
  written_ = launch::in_background(Writer(meter, request, path_, shared_));
}

Recorder::~Recorder() { finish(); }

std::optional<Warning> Recorder::warning() const {
  const std::scoped_lock lock(shared_->mutex);
  if (shared_->fault.empty()) return std::nullopt;
  return Warning{
      .id = "recording-incomplete",
      .text = fmt::format("Cannot write all of {}: {}.", excerpt(path_, 500), shared_->fault),
      .remedy = "Check that the folder is writable and has space."};
}

void Recorder::end() {
  const std::scoped_lock lock(shared_->mutex);
  shared_->end_s = shared_->end_s.or_else(monotonic_s());
}

std::optional<Warning> Recorder::finish() {
  if (!window_) return warning();
  end();
  const Window window = *std::exchange(window_, std::nullopt);
  window.cancel();
  // Reading waits until the counters have passed the end.
  static_cast<void>(window.read());
  std::vector<meter::ChannelStatus> statuses(meter_.devices().size());
  for (std::size_t place = 0; place < statuses.size(); ++place)
    statuses[place] = meter_.sampler().status(place);
  {
    const std::scoped_lock lock(shared_->mutex);
    shared_->last_statuses = std::move(statuses);
  }
  shared_->changed.notify_all();
  if (!launch::is_done_within(written_, kLastBatchS)) {
    const std::scoped_lock lock(shared_->mutex);
    shared_->fault = "the file system does not answer";
  }
  return warning();
}

}  // namespace gputally
