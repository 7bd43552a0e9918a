#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

#include <fmt/format.h>
#include <gputally/work_counter.hpp>
#include <unistd.h>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/quiet_thread.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "client/work/server.hpp"
#include "client/work/tally.hpp"

namespace gputally {
namespace {

using Outcome = HttpReply::Outcome;
using Seconds = std::chrono::duration<double>;

/// However often readings are asked for, the server gets this long for its own work.
constexpr Seconds kLeastPause{0.01};

work::Selector selector_of(const std::string& text) {
  if (const auto selector = work::parse_selector(text)) return *selector;
  throw UsageError(fmt::format("'{}' does not select a counter", excerpt(text)),
                   R"(Write it as in requests_total{model="a",code!="500"}, without patterns.)");
}

double checked_s(double seconds, std::string_view what) {
  if (seconds >= kLeastPause.count() && seconds <= kHour) return seconds;
  throw UsageError(fmt::format("{} s is no {} for a counter of work", seconds, what),
                   fmt::format("Give {} to {} s.", kLeastPause.count(), kHour));
}

/// Empty for a reply that holds a page.
std::string fault_of(const HttpRequest& request, const HttpReply& reply) {
  switch (reply.outcome) {
    case Outcome::kUnreachable:
      return "cannot be reached";
    case Outcome::kUntrusted:
      return "has no certificate that is trusted";
    case Outcome::kInterrupted:
      return "does not answer in time";
    case Outcome::kTooLarge:
      return fmt::format("answers with over {} MiB", request.max_bytes / limits::kMiB);
    case Outcome::kAnswered:
      break;
  }
  return reply.status == 200 ? "" : fmt::format("answers with status {}", reply.status);
}

}  // namespace

class WorkCounter::Poller {
 public:
  explicit Poller(const WorkCounterOptions& options)
      : request_(work::metrics_request(options.url, checked_s(options.timeout_s, "time-out"))),
        selector_(selector_of(options.metric)),
        interval_(checked_s(options.interval_s, "interval")),
        tally_({.begin_s = unix_now_s(),
                .longest_step_s = (2 * options.interval_s) + options.timeout_s,
                .is_local = is_loopback_host(host_of(request_.url.origin))}),
        thread_(quiet_thread([this] { run(); })) {}
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  ~Poller() {
    {
      const std::scoped_lock lock(mutex_);
      is_stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }

  /// A forked child has no thread, and perhaps a lock that nobody will give back.
  [[nodiscard]] bool is_inherited() const { return getpid() != process_; }

  [[nodiscard]] Maybe<> total() const {
    const std::scoped_lock lock(mutex_);
    return tally_.total();
  }

  [[nodiscard]] std::string metric() const {
    const std::scoped_lock lock(mutex_);
    return selector_.name.empty() ? tally_.metric() : selector_.name;
  }

  void refresh() {
    const std::scoped_lock lock(mutex_);
    ask();
  }

  Maybe<> between(double begin_s, double end_s) {
    std::unique_lock lock(mutex_);
    if (!(tally_.last_answer_s() >= end_s)) {
      const std::int64_t attempt = ask();
      changed_.wait(lock, [&] { return ended_ >= attempt; });
    }
    // Rounding can put the end of a window that has just ended a little after the present.
    const Maybe<> last_s = tally_.last_answer_s();
    if (fault_.empty() && last_s < end_s && last_s > end_s - 1e-3) end_s = *last_s;
    const Maybe<> count = tally_.between(begin_s, end_s);
    has_missed_ = has_missed_ || (!count && tally_.total() && fault_.empty());
    return count;
  }

  [[nodiscard]] std::vector<Warning> warnings() const;

 private:
  /// Gives the number of the attempt that will answer.
  std::int64_t ask() {
    wanted_ = begun_ + 1;
    changed_.notify_all();
    return wanted_;
  }

  void run() {
    std::unique_lock lock(mutex_);
    while (!is_stopping_) {
      ++begun_;
      attempt(lock);
      ++ended_;
      changed_.notify_all();
      changed_.wait_for(lock, kLeastPause, [this] { return is_stopping_; });
      changed_.wait_for(lock, interval_ - kLeastPause,
                        [this] { return is_stopping_ || wanted_ > begun_; });
    }
  }

  void attempt(std::unique_lock<std::mutex>& lock) {
    work::Selector selector = selector_;
    if (selector.name.empty()) selector.name = tally_.metric();
    lock.unlock();
    const double asked_s = unix_now_s();
    work::Page page;
    bool is_refused = false;
    try {
      const HttpReply reply = http_send(request_);
      is_refused = reply.outcome == Outcome::kUnreachable;
      page.fault = fault_of(request_, reply);
      if (page.fault.empty()) page = work::read_page(reply.body, selector);
    } catch (const std::exception& error) {
      page.fault = fmt::format("cannot be read ({})", error.what());
    }
    lock.lock();
    fault_ = page.fault;
    if (fault_.empty())
      tally_.add_page(asked_s, page);
    else if (is_refused)
      tally_.add_refusal(asked_s);
    else
      tally_.add_failure();
  }

  const pid_t process_ = getpid();
  const HttpRequest request_;
  const work::Selector selector_;
  const Seconds interval_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  work::Tally tally_;
  /// Of the latest attempt.
  std::string fault_;
  bool has_missed_ = false;
  std::int64_t wanted_ = 0;
  std::int64_t begun_ = 0;
  std::int64_t ended_ = 0;
  bool is_stopping_ = false;
  std::thread thread_;
};

std::vector<Warning> WorkCounter::Poller::warnings() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Warning> all;
  const auto warn = [&](const char* id, const std::string& text, const char* remedy) {
    all.push_back({.id = id, .text = request_.url.shown() + " " + text, .remedy = remedy});
  };
  if (!fault_.empty() && tally_.total()) {
    warn("work-server-gone", fault_ + " now, so work since its last answer is not counted.",
         "Leave a server up for a second after its last request.");
  } else if (!fault_.empty()) {
    warn("work-server-silent", fault_ + ", so the work is unknown.",
         "Check the URL and the metric with curl. SGLang needs --enable-metrics.");
  } else if (ended_ > 0 && !tally_.total()) {
    warn("work-counter-absent",
         fmt::format("has no {} that matches, so the work is unknown.",
                     selector_.name.empty() ? "known counter of tokens" : selector_.name),
         "Name the counter, and check its labels. Some appear only after the first request.");
  }
  if (tally_.resets() > 0) {
    warn("work-counter-reset",
         fmt::format("reset its counter {}; work just before a reset is not counted.",
                     counted(tally_.resets(), "time")),
         "If it did not restart, give the URL of one server rather than a load balancer's.");
  }
  if (has_missed_) {
    warn("work-unobserved", "was not read near the edge of a window, whose work is unknown.",
         "Make the counter before the window, and read a short window soon after its end.");
  }
  return all;
}

WorkCounter::WorkCounter(const WorkCounterOptions& options)
    : poller_(std::make_unique<Poller>(options)) {}

WorkCounter::~WorkCounter() {
  // NOLINTNEXTLINE(bugprone-unused-return-value): a child cannot join its parent's thread
  if (poller_->is_inherited()) poller_.release();
}

std::optional<double> WorkCounter::total() const {
  return poller_->is_inherited() ? std::nullopt : poller_->total().to_optional();
}

std::optional<double> WorkCounter::between(double begin_unix_s, double end_unix_s) const {
  if (poller_->is_inherited()) return std::nullopt;
  return poller_->between(begin_unix_s, end_unix_s).to_optional();
}

Measurement WorkCounter::with_units(Measurement window) const {
  window.units = between(window.begin_unix_s, window.begin_unix_s + window.elapsed_s);
  return window;
}

void WorkCounter::refresh() const {
  if (!poller_->is_inherited()) poller_->refresh();
}

std::string WorkCounter::metric() const { return poller_->is_inherited() ? "" : poller_->metric(); }

std::string WorkCounter::unit() const {
  const std::string name = metric();
  return name.empty() || work::is_token_counter(name) ? "token" : "unit";
}

std::vector<Warning> WorkCounter::warnings() const {
  if (!poller_->is_inherited()) return poller_->warnings();
  return {{.id = "work-counter-forked",
           .text = "A counter of work was made before a fork, and counts only in the parent.",
           .remedy = "Make it in the process that reads it."}};
}

}  // namespace gputally
