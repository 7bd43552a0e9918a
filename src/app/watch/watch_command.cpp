#include "app/watch/watch_command.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <set>
#include <span>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "app/common/output.hpp"
#include "app/measuring/measuring_request.hpp"
#include "app/measuring/recorder.hpp"
#include "app/watch/console.hpp"
#include "app/watch/frame_maker.hpp"
#include "app/watch/labels.hpp"
#include "app/watch/streamed_frames.hpp"
#include "base/error.hpp"
#include "base/file_faults.hpp"
#include "base/text.hpp"
#include "service/metrics/pushgateway.hpp"
#include "service/metrics/scrape_endpoint.hpp"

namespace gputally {
namespace {

using Output = WatchRequest::Output;
using watch::Console;
using watch::Frame;

/// A frame passes for the present until the next is this late.
constexpr double kLateS = 10;

void tell(const std::string& text) { static_cast<void>(std::fputs(text.c_str(), stderr)); }

service::Address address_of(const std::string& text) {
  if (const auto address = service::parse_address(text)) return *address;
  throw UsageError(
      fmt::format("cannot listen on '{}'", excerpt(text)),
      "Give a port, as in 9410, or a host and a port, as in 0.0.0.0:9410 or [::]:9410.");
}

/// What can be wrong with the command line, found before any device is opened.
struct Plan {
  explicit Plan(const WatchRequest& request)
      : labels(watch::labels_of(job, request.labels)),
        is_live(request.output == Output::kSuitable && Console::can_draw()) {
    if (request.listen_address) address = address_of(*request.listen_address);
    if (request.push_url) gateway = service::gateway_url(*request.push_url);
  }

  std::optional<launch::SlurmJob> job = launch::slurm_job();
  std::string node = to_clean_utf8(launch::node_name());
  watch::Labels labels;
  bool is_live;
  std::optional<service::Address> address;
  std::optional<Url> gateway;
};

class Watch {
 public:
  explicit Watch(const WatchRequest& request) : request_(request), plan_(request) {
    if (request.daemons.empty())
      open_devices();
    else
      open_streams();
    open_outlets();
  }

  void run() {
    take_frame(false);
    if (!plan_.is_live) {
      for (const std::string& outlet : outlets_) tell(excerpt(outlet, 2000) + '\n');
    }
    if (is_csv()) console_.write(watch::csv_header(frame_));
    show();
    for (std::int64_t number = 1; !frame_.is_last; ++number) {
      // Frames keep to the clock. One that is missed is left out rather than hurried.
      const double tick = std::floor((frame_.elapsed_s / request_.interval_s) + 0.5) + 1;
      const double due_s = tick * request_.interval_s;
      const bool is_time_up = request_.duration_s <= due_s + 1e-6;
      const bool has_ended = !wait_until(is_time_up ? *request_.duration_s : due_s);
      take_frame(has_ended || is_time_up || request_.count == number);
      for (const Frame& frame :
           streamed_ ? std::span(streamed_->by_node()) : std::span(&std::as_const(frame_), 1)) {
        if (is_csv()) console_.write(watch::csv_rows(frame));
        if (request_.output == Output::kJson) console_.write(watch::json_line(frame));
      }
      show();
    }
    finish();
  }

 private:
  [[nodiscard]] bool is_csv() const {
    return request_.output == Output::kCsv ||
           (request_.output == Output::kSuitable && !plan_.is_live);
  }

  [[nodiscard]] double elapsed_s() const {
    return streamed_ ? streamed_->elapsed_s() : maker_->elapsed_s();
  }

  void open_devices() {
    meter_.emplace(request_.meter);
    if (!request_.work.url.empty()) counter_.emplace(request_.work);
    if (meter_->devices().empty()) {
      warn(meter_->warnings());
      throw Error("there is no device to watch",
                  "`gputally doctor` says why. To try it without one: gputally watch --simulate 2");
    }
    maker_.emplace(*meter_, counter_ ? &*counter_ : nullptr,
                   plan_.is_live || request_.output == Output::kJson);
  }

  void open_streams() {
    streamed_.emplace(request_.daemons, request_.meter.devices.gpus, plan_.labels);
    if (!streamed_->streams().latest().empty()) return;
    warn(streamed_->streams().warnings());
    throw Error("no daemon has a device to watch",
                "Start gputallyd there with --enable gpu-read,cpu-read.");
  }

  void open_outlets() {
    if (plan_.address) {
      endpoint_.emplace(*plan_.address);
      outlets_.push_back("Serving " + endpoint_->url());
    }
    if (plan_.gateway) {
      pusher_.emplace(*plan_.gateway,
                      watch::grouping_key(plan_.labels, plan_.node, meter_->devices()));
      outlets_.push_back("Pushing to " + pusher_->shown_url());
    }
    if (!request_.record_folder.empty()) {
      recorder_.emplace(*meter_, RecordingRequest{.folder = request_.record_folder,
                                                  .job = plan_.job,
                                                  .interval_s = request_.meter.interval_s});
      outlets_.push_back("Recording to " + recorder_->path());
    }
    if (plan_.is_live) outlets_.emplace_back("q quits");
  }

  /// False if the end came first.
  bool wait_until(double due_s) {
    do {
      const Console::Event event = console_.wait(std::min(due_s - elapsed_s(), 1.0));
      if (event == Console::Event::kEnd) return false;
      if (event == Console::Event::kRedraw) show();
      if (maker_) maker_->gather();
      if (streamed_) streamed_->gather();
    } while (elapsed_s() < due_s);
    return true;
  }

  void take_frame(bool is_last) {
    if (streamed_) {
      frame_ = streamed_->next(is_last);
      return;
    }
    if (is_last && recorder_) recorder_->end();
    frame_ = maker_->next(is_last);
    frame_.node = plan_.node;
    frame_.labels = plan_.labels;
    if (frame_.work && !request_.unit_name.empty()) frame_.work->unit = excerpt(request_.unit_name);
    if (recorder_) {
      const auto loss = is_last ? recorder_->finish() : recorder_->warning();
      has_lost_rows_ = loss.has_value();
      add_warning(loss);
    }
    if (pusher_ && is_last) {
      pusher_->push(watch::scrape_text(frame_));
      pusher_->finish();
    }
    if (pusher_) add_warning(pusher_->warning());
    if (is_last || !(endpoint_ || pusher_)) return;
    const std::string scrape = watch::scrape_text(frame_);
    if (endpoint_) endpoint_->publish(scrape, request_.interval_s + kLateS);
    if (pusher_) pusher_->push(scrape);
  }

  void add_warning(const std::optional<Warning>& warning) {
    if (warning) frame_.warnings.push_back(*warning);
  }

  void show() {
    if (plan_.is_live) {
      console_.draw(watch::view_lines(frame_, Console::viewport(), outlets_));
    } else {
      warn(frame_.warnings);
    }
  }

  /// Each once, although the figures in its text go on changing.
  void warn(const std::vector<Warning>& warnings) {
    Document document;
    for (const Warning& warning : warnings) {
      // The first word or two name the device: `GPU 0`.
      const std::string subject = warning.text.substr(0, warning.text.find_first_of(" '", 5));
      if (warned_.insert(warning.id + ' ' + subject).second)
        document.notices.push_back(notice_of(warning));
    }
    tell(render_warnings(document, terminal_at(STDERR_FILENO)));
  }

  void finish() {
    console_.restore_screen();
    warn(frame_.warnings);
    if (plan_.is_live) {
      console_.write(watch::total_text(frame_, terminal_at(STDOUT_FILENO)));
    } else {
      tell(watch::total_text(frame_, terminal_at(STDERR_FILENO)));
    }
    if (console_.fault() != 0) {
      const FileFault fault = writing_fault("-", console_.fault());
      throw Error("cannot write standard output: " + fault.cause, fault.remedy);
    }
    if (has_lost_rows_)
      throw Error(recorder_->path() + " lacks some of the readings", "See the warning above.");
  }

  const WatchRequest& request_;
  Plan plan_;
  std::optional<Meter> meter_;
  std::optional<watch::StreamedFrames> streamed_;
  Console console_;
  std::optional<WorkCounter> counter_;
  std::optional<watch::FrameMaker> maker_;
  std::optional<service::ScrapeEndpoint> endpoint_;
  std::optional<service::Pusher> pusher_;
  std::optional<Recorder> recorder_;
  /// Where else the figures go, in words.
  std::vector<std::string> outlets_;
  std::set<std::string> warned_;
  bool has_lost_rows_ = false;
  Frame frame_;
};

}  // namespace

void run_watch(const WatchRequest& request) { Watch(request).run(); }

}  // namespace gputally
