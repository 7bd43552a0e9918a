#include "app/record/keeper.hpp"

#include <filesystem>
#include <limits>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "app/measuring/job_outputs.hpp"
#include "app/record/outcome.hpp"
#include "app/record/planning.hpp"
#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "launch/profilers/nsys_export.hpp"
#include "launch/signals.hpp"

namespace gputally::record {
namespace {

constexpr double kGlanceS = 0.1;
/// For each output. That of many ranks takes a while to render.
constexpr double kWritingS = kMinute;

class Keeper {
 public:
  Keeper(const RecordRequest& request, const launch::Link& waiter)
      : request_(request), waiter_(waiter) {}

  /// Says why, if it throws.
  bool attempt(const std::function<void()>& step) const {
    try {
      step();
      return true;
    } catch (const Error& error) {
      say(fmt::format("{}\n  {}", excerpt(error.what(), 1000), error.remedy()));
    } catch (const std::exception& error) {
      say(excerpt(error.what(), 1000));
    }
    return false;
  }

  void keep() const {
    const launch::Rank rank = launch::own_rank();
    const CaptureFolder folder(request_.folder.empty() ? usual_folder() : request_.folder, rank);
    Outcome outcome{.plan = plan_capture(request_.capture, folder)};
    const std::optional<JobEnd> end = capture(folder, rank.number == 0, outcome);
    send(Mark::kSaved);
    const std::string stem = folder.path() / folder.rank_name();
    for (const char* suffix : {".nsys-rep", ".qdrep"}) {
      if (std::filesystem::exists(stem + suffix))
        attempt([&] { launch::export_nsys_report(stem + suffix, stem + ".sqlite"); });
    }
    if (!folder.finish() || !end || end->status.launch_error != 0) return;
    outcome.exit_code = end->status.exit_code;
    publish(report_on(folder, outcome, request_.output), end->terminal);
  }

 private:
  void send(Mark mark, std::string_view text = "", const launch::Link* enclosed = nullptr) const {
    waiter_.send(static_cast<char>(mark) + std::string(text), enclosed);
  }
  void say(std::string_view line) const {
    send(Mark::kText, fmt::format("gputally: {}\n", trim(line)));
  }

  /// False as soon as the job has ended, or has been told to.
  [[nodiscard]] bool job_goes_on_until(double until_s) const {
    while (monotonic_s() < until_s) {
      if (waiter_.has_news(std::min(kGlanceS, until_s - monotonic_s())) ||
          launch::is_pending(SIGTERM))
        return false;
    }
    return true;
  }

  void release_job(const launch::Harness& harness) const {
    for (const std::string& variable : harness.environment) send(Mark::kVariable, variable);
    // Otherwise the profiler would fail in its own way, and not with 126 or 127.
    const std::string& program = request_.command.front();
    if (contains(program, "/") ? access(program.c_str(), X_OK) == 0
                               : !launch::find_program(program).empty()) {
      for (const std::string& word : harness.prefix) send(Mark::kPrefix, word);
    }
    const launch::Link lifeline(launch::Descriptor(fcntl(harness.lifeline, F_DUPFD_CLOEXEC, 0)));
    send(Mark::kGo, "", lifeline ? &lifeline : nullptr);
  }

  /// Returns when the job and the profiler have ended. Nothing if the waiter was killed.
  std::optional<JobEnd> capture(const CaptureFolder& folder, bool is_first,
                                Outcome& outcome) const {
    const launch::CapturePlan& plan = outcome.plan;
    std::unique_ptr<launch::Session> session;
    const bool is_at_once = plan.delay_s == 0;
    outcome.has_started = attempt([&] {
      session = launch::open_session(plan);
      if (is_at_once) session->start();
    });
    if (!outcome.has_started) {
      say("the job runs without a profiler");
    } else if (is_first) {
      if (!request_.is_quiet) say(announcement(plan, session->window(), folder));
      for (const std::string& line : departures(request_.capture, plan, session->window()))
        say(line);
    }
    release_job(outcome.has_started ? session->harness() : launch::Harness{});

    const double begin_s = monotonic_s();
    if (outcome.has_started && (is_at_once || (job_goes_on_until(begin_s + plan.delay_s) &&
                                               attempt([&] { session->start(); })))) {
      // Starting takes time too, and Slurm's limit does not move.
      const double left_s =
          plan.until_unix_s.value_or(std::numeric_limits<double>::max()) - unix_now_s();
      static_cast<void>(job_goes_on_until(monotonic_s() + std::min(plan.duration_s, left_s)));
      attempt([&] { session->stop(); });
    }
    while (!waiter_.has_news(kHour)) {
    }
    outcome.elapsed_s = monotonic_s() - begin_s;
    return waiter_.receive_value<JobEnd>(0);
  }

  void publish(Document document, Terminal terminal) const {
    write_job_outputs(document, request_.output, request_.summary_path, kWritingS);
    send(Mark::kText, render_warnings(document, terminal));
    if (!request_.is_quiet && !request_.output.json)
      send(Mark::kText, render_text(document, terminal));
  }

  const RecordRequest& request_;
  const launch::Link& waiter_;
};

}  // namespace

void keep_profiler(const RecordRequest& request, const launch::Link& waiter) {
  const Keeper keeper(request, waiter);
  keeper.attempt([&] { keeper.keep(); });
}

}  // namespace gputally::record
