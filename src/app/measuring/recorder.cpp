#include "app/measuring/recorder.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <random>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "app/measuring/appended_file.hpp"
#include "app/measuring/row_maker.hpp"
#include "app/measuring/stable_hash.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "launch/background.hpp"
#include "meter/process_locks.hpp"
#include "meter/sampler.hpp"
#include "meter/sampling.hpp"

namespace gputally {
namespace {

constexpr double kShortestStepS = 1;
/// A batch is a tenth of the time so far, within these. KILL loses no more than one.
constexpr double kShortestBatchS = 1;
constexpr double kLongestBatchS = 10;
/// While a write takes longer than this, samples are dropped. Their energy is not.
constexpr double kFeedS = 10;
/// Longer than the meter waits for a driver that hangs.
constexpr double kLastBatchS = 5;

std::unique_lock<std::mutex> lock_state() { return std::unique_lock(meter::process_locks().state); }

/// As a window sees them. Nothing until the counter has passed the edge.
std::optional<meter::Totals> totals_at(const meter::Edge& edge, std::size_t device) {
  const auto lock = lock_state();
  const meter::Segment* segment = edge.epoch->segment_at(device, edge.time_s);
  return segment == nullptr ? std::nullopt : std::optional(segment->totals_at(edge.time_s));
}

std::string file_name_of(const RecordingRequest& request) {
  const std::string node = launch::safe_in_file_name(launch::node_name());
  if (request.job) return fmt::format("{}_{}.csv", request.job->step_key(), node);
  if (!request.label.empty()) return launch::safe_in_file_name(request.label) + ".csv";
  return fmt::format("{}-{:.0f}-{}.csv", node, unix_now_s(), getpid());
}

recording::Source source_of(const DeviceInfo& device, const RecordingRequest& request) {
  const auto& job = request.job;
  return {.kind = std::string(name_of(device.kind)),
          .index = std::to_string(device.index),
          .uuid = device.uuid,
          .model = device.name,
          .basis = std::string(name_of(device::basis_of(device))),
          .share = fmt::format("{:.4g}", device.share),
          .slice = slice_tag(device),
          .node = launch::node_name(),
          .cluster = job ? job->cluster : "",
          .job = job ? job->id : request.label,
          .restarts = job ? std::to_string(job->restarts) : "",
          .step = job ? job->step : "",
          // At random, since several samplers can append to one file.
          .tag = fmt::format("g{:07x}", std::random_device{}() & 0xFFF'FFFFU)};
}

}  // namespace

std::string slice_tag(const DeviceInfo& device) {
  if (device.share == 1) return "";
  std::vector<std::string> parts = device.parts;
  std::ranges::sort(parts);
  return stable_hash(fmt::to_string(fmt::join(parts, ",")));
}

/// Guarded by the meters' own lock, which edges need anyway.
struct Recorder::Shared {
  std::shared_ptr<meter::Sampling> sampling;
  std::condition_variable ended;
  std::optional<meter::Edge> end;
  std::string fault;
};

/// The recorder's thread, which can outlive both it and the meter.
class Recorder::Writer {
 public:
  Writer(const Meter& meter, const RecordingRequest& request, std::string path,
         std::shared_ptr<Shared> shared)
      : shared_(std::move(shared)),
        feed_(meter.sampler().subscribe(
            meter.devices().size() * static_cast<std::size_t>(2 + (kFeedS / request.interval_s)))),
        file_(std::move(path)),
        batch_(recording::opening_lines()) {
    RowMaker::Plan plan{.step_s = std::max(kShortestStepS, request.interval_s)};
    {
      const auto lock = lock_state();
      begin_ = shared_->sampling->mark_edge();
      plan.begin_s = begin_.time_s;
      plan.unix_offset_s = shared_->sampling->unix_offset_s();
    }
    for (const DeviceInfo& device : meter.devices()) {
      const recording::Source source = source_of(device, request);
      batch_ += recording::line_of(source);
      plan.share = device.share;
      tracks_.push_back({.tag = source.tag, .rows = RowMaker(plan)});
    }
  }

  void operator()() {
    std::optional<meter::Edge> end;
    for (double due_s = 0; !end;) {
      if (const double now_s = monotonic_s(); now_s >= due_s) {
        write_batch();
        due_s = now_s + std::clamp((now_s - begin_.time_s) / 10, kShortestBatchS, kLongestBatchS);
      }
      end = await_end();
      make_rows(end);
    }
    write_batch();
  }

 private:
  struct Track {
    std::string tag;
    RowMaker rows;
  };

  /// Nothing if it has not come within a second.
  [[nodiscard]] std::optional<meter::Edge> await_end() const {
    auto lock = lock_state();
    shared_->ended.wait_for(lock, std::chrono::seconds(1),
                            [this] { return shared_->end.has_value(); });
    auto end = shared_->end;
    if (end) shared_->sampling->wait_until_covered(end->time_s, lock);
    return end;
  }

  void make_rows(const std::optional<meter::Edge>& end) {
    const double now_s = monotonic_s();
    for (const meter::Sample& sample : meter::Sampler::take(*feed_).samples)
      tracks_[sample.device].rows.add(sample);
    for (std::size_t place = 0; place < tracks_.size(); ++place) {
      RowMaker& maker = tracks_[place].rows;
      if (const auto totals = maker.has_begun() ? std::nullopt : totals_at(begin_, place))
        maker.begin(*totals);
      for (const auto& row :
           end ? maker.finish(end->time_s, totals_at(*end, place)) : maker.take(now_s))
        recording::append_row(batch_, row, tracks_[place].tag);
    }
  }

  void write_batch() {
    file_.append(std::exchange(batch_, {}));
    const auto lock = lock_state();
    shared_->fault = file_.fault();
  }

  meter::Edge begin_;
  std::shared_ptr<Shared> shared_;
  std::shared_ptr<meter::Feed> feed_;
  AppendedFile file_;
  std::string batch_;
  std::vector<Track> tracks_;
};

Recorder::Recorder(const Meter& meter, const RecordingRequest& request)
    : path_(request.folder + '/' + file_name_of(request)), shared_(std::make_shared<Shared>()) {
  shared_->sampling = meter.sampler().sampling();
  if (!meter.devices().empty())
    written_ = launch::in_background(Writer(meter, request, path_, shared_));
}

Recorder::~Recorder() { finish(); }

std::optional<Warning> Recorder::warning() const {
  const auto lock = lock_state();
  if (shared_->fault.empty()) return std::nullopt;
  return Warning{
      .id = "recording-incomplete",
      .text = fmt::format("Cannot write all of {}: {}.", excerpt(path_, 500), shared_->fault),
      .remedy = "Check that the folder is writable and has space."};
}

void Recorder::end() {
  const auto lock = lock_state();
  if (!shared_->end) shared_->end = shared_->sampling->mark_edge();
  shared_->ended.notify_all();
}

std::optional<Warning> Recorder::finish() {
  end();
  const std::future<void> written = std::move(written_);
  if (written.valid() && !launch::is_done_within(written, kLastBatchS)) {
    const auto lock = lock_state();
    shared_->fault = "the file system does not answer";
  }
  return warning();
}

}  // namespace gputally
