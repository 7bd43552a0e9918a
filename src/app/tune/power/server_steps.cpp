#include <utility>

#include <fmt/format.h>

#include "app/tune/power/step_source.hpp"
#include "base/figures.hpp"
#include "base/system.hpp"
#include "client/work/server.hpp"

namespace gputally::power_command {
namespace {

constexpr double kServerStepS = 0.25;

/// A server that keeps up with its clients does the work that they bring, however slow its GPUs
/// are, so its counter would show every limit as free. Only the time in which requests wait counts.
class ServerSteps final : public StepSource {
 public:
  explicit ServerSteps(const TunePowerRequest& request)
      : counter_(request.counter),
        page_(work::metrics_request(request.counter.url, request.counter.timeout_s)),
        is_always_saturated_(request.is_saturated) {}

  void feed(PowerTuner& tuner, int until) override {
    if (launch::wait_for_input({until}, kServerStepS)) return;
    const bool is_saturated = is_always_saturated_ || has_queue();
    const bool was_saturated = std::exchange(was_saturated_, is_saturated);
    const double now_s = unix_now_s();
    const auto units = counter_.between(std::exchange(last_unix_s_, now_s), now_s);
    // SGLang and TGI count a request when it ends, so a step lasts until some work is counted.
    if (!units || !is_saturated || !was_saturated) tuner.skip();
    if (!(units > 0)) return;
    // Without steps, a limit that is only being tried soon lapses.
    if (is_saturated) tuner.step(*units);
    all_units_ += *units;
    if (is_saturated && was_saturated) saturated_units_ += *units;
  }

  [[nodiscard]] std::string unit_name() const override { return counter_.unit(); }

  [[nodiscard]] std::vector<Warning> warnings() const override {
    std::vector<Warning> all = counter_.warnings();
    // A server that is the job has gone by the end, and is not there at the start.
    std::erase_if(all, [this](const Warning& warning) {
      return all_units_ > 0 &&
             (warning.id == "work-server-gone" || warning.id == "work-unobserved");
    });
    if (all_units_ == 0 && all.empty()) {
      all.push_back({.id = "server-idle",
                     .text = "The server did no work, so nothing could be measured.",
                     .remedy = "Keep it saturated with requests while it is tuned."});
    } else if (all_units_ > 0 && !is_always_saturated_ && !tells_queue_) {
      all.push_back({.id = "saturation-unknown",
                     .text = "The server does not tell whether requests wait. If none did, a lower "
                             "limit lengthened each answer, and the slowdown does not show it.",
                     .remedy = "Keep it saturated while it is tuned, and give --saturated."});
    } else if (saturated_units_ < all_units_ / 2) {
      all.push_back(
          {.id = "server-unsaturated",
           .text = fmt::format("Requests were waiting for only {} of the work. The rest tells "
                               "nothing of the GPUs' speed, and was left out.",
                               readable_share(saturated_units_ / all_units_)),
           .remedy = "Tune under more load. If each client asks again as soon as it is answered, "
                     "give --saturated."});
    }
    return all;
  }

 private:
  /// One that never tells gets the benefit of the doubt, and a warning.
  bool has_queue() {
    const HttpReply reply = http_send(page_);
    if (reply.outcome != HttpReply::Outcome::kAnswered || reply.status != 200) return false;
    const Maybe<> waiting = work::waiting_requests(reply.body);
    tells_queue_ = tells_queue_ || waiting;
    return waiting > 0 || !tells_queue_;
  }

  WorkCounter counter_;
  HttpRequest page_;
  bool is_always_saturated_;
  bool tells_queue_ = false;
  bool was_saturated_ = false;
  double last_unix_s_ = unix_now_s();
  double all_units_ = 0;
  double saturated_units_ = 0;
};

}  // namespace

std::unique_ptr<StepSource> steps_of_server(const TunePowerRequest& request) {
  return std::make_unique<ServerSteps>(request);
}

}  // namespace gputally::power_command
