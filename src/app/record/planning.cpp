#include "app/record/planning.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "app/doctor/surroundings.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "device/system_root.hpp"
#include "launch/command.hpp"
#include "launch/time_left.hpp"

namespace gputally::record {
namespace {

using launch::Profiler;
using Window = launch::Session::Window;

/// For the profiler to write its file. Slurm itself allows only 30 s between TERM and KILL.
constexpr double kSavingS = 2 * kMinute;
constexpr std::int64_t kFirstForNsys = 6;
constexpr std::int64_t kLastForNvprof = 7;

/// Of the first GPU. Drivers before 510 do not tell, and then either profiler is taken to do.
std::int64_t compute_major() {
  const auto answer =
      launch::run_command({"nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"}, 30);
  std::string_view text = answer.output;
  return parse_digits(take_until(text, '.')).value_or(kLastForNvprof);
}

Profiler best_profiler() {
  const doctor::Surroundings around = doctor::look_around();
  const auto has = [&](Profiler profiler) {
    return std::ranges::any_of(around.profilers,
                               [&](const auto& tool) { return tool.info.profiler == profiler; });
  };
  const bool has_nvidia = device::is_present(device::system_path("/dev/nvidiactl"));
  const bool has_amd = device::is_present(device::system_path("/dev/kfd"));
  if (has_nvidia || !has_amd) {
    const std::int64_t major = has(Profiler::kNvprof) ? compute_major() : kFirstForNsys;
    if (has(Profiler::kNsys) && major >= kFirstForNsys) return Profiler::kNsys;
    if (has(Profiler::kNvprof) && major <= kLastForNvprof) return Profiler::kNvprof;
    if (has(Profiler::kNcu) && around.may_profile != false) return Profiler::kNcu;
  }
  if (has_amd || !has_nvidia) {
    if (has(Profiler::kRocprofv3)) return Profiler::kRocprofv3;
    if (has(Profiler::kRocprof)) return Profiler::kRocprof;
  }
  return Profiler::kTorch;
}

/// A window that would begin too late comes earlier; one that would only end too late is cut.
void fit_before(double left_s, launch::CapturePlan& plan) {
  const double last_s = std::max(left_s - kSavingS, left_s / 2);
  plan.until_unix_s = unix_now_s() + last_s;
  if (plan.delay_s >= last_s) plan.delay_s = std::max(last_s - plan.duration_s, 0.0);
  plan.duration_s = std::min(plan.duration_s, last_s - plan.delay_s);
}

bool goes_by_clock(Window window) {
  return window == Window::kOnCall || window == Window::kByClock;
}

}  // namespace

std::string usual_folder() {
  const auto job = launch::slurm_job();
  if (!job) return "profile";
  return fmt::format("profile-{}{}{}", launch::safe_in_file_name(job->id),
                     job->step.empty() ? "" : ".", job->step);
}

launch::CapturePlan plan_capture(const CaptureRequest& request, const CaptureFolder& folder) {
  const Profiler profiler = request.profiler ? *request.profiler : best_profiler();
  launch::CapturePlan plan{
      .profiler = profiler,
      .program = profiler == Profiler::kTorch ? "" : launch::find_profiler(profiler),
      .folder = absolute(folder.path()),
      .name = folder.rank_name(),
      .log_path = folder.log(),
      .delay_s = request.delay_s.value_or(0),
      .duration_s = request.duration_s.value_or(kUsualCaptureS),
      .skip = request.skip,
      .count = request.count,
      .options = request.profiler_options};
  const auto job = launch::slurm_job();
  // Slurm's variable stays as it was when a limit is extended.
  if (const auto left_s = job ? launch::time_left_s(*job) : std::nullopt; left_s > 0)
    fit_before(*left_s, plan);
  return plan;
}

std::string announcement(const launch::CapturePlan& plan, Window window,
                         const CaptureFolder& folder) {
  std::string what = "the whole run";
  if (window == Window::kByCount)
    what = plan.profiler == Profiler::kNcu ? "some kernels" : "a few steps";
  if (goes_by_clock(window)) {
    what = "up to " + readable_duration(plan.duration_s);
    if (plan.delay_s > 0) what += ", after " + readable_duration(plan.delay_s) + ",";
  }
  return fmt::format("recording {} with {} into {}", what,
                     plan.profiler == Profiler::kTorch ? "torch.profiler" : name_of(plan.profiler),
                     excerpt(folder.path().native(), 300));
}

std::vector<std::string> departures(const CaptureRequest& request, const launch::CapturePlan& plan,
                                    Window window) {
  std::vector<std::string> lines;
  const std::string_view name = name_of(plan.profiler);
  if (!goes_by_clock(window) && (request.delay_s || request.duration_s))
    lines.push_back(
        fmt::format("{} cannot go by the clock, so --delay and --duration are unused", name));
  if (window != Window::kByCount && (request.skip || request.count))
    lines.push_back(
        fmt::format("{} counts no steps or kernels, so --skip and --count are unused", name));
  if (plan.profiler == Profiler::kTorch && !request.profiler_options.empty())
    lines.emplace_back("torch takes no --profiler-option");
  if (window == Window::kWholeRun && plan.until_unix_s)
    lines.push_back(
        fmt::format("{} cannot stop early, so the job must end within its time limit", name));
  if (goes_by_clock(window) && (plan.delay_s < request.delay_s.value_or(0) ||
                                plan.duration_s < request.duration_s.value_or(kUsualCaptureS)))
    lines.emplace_back("the window ends early, to be saved before Slurm's time limit");
  return lines;
}

}  // namespace gputally::record
