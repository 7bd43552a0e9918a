#include "app/tune/power/job_tuning.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gputally/lease.hpp>

#include "base/system.hpp"
#include "base/text.hpp"
#include "launch/farewell.hpp"
#include "launch/slurm_job.hpp"

namespace gputally::power_command {
namespace {

/// A job that is shorter has only the summary added to its output.
constexpr double kBetweenNewsS = 30;
/// Loading a model can take this long, so no step until then is no news.
constexpr double kSlowStartS = 600;
constexpr std::size_t kLongestNewsBytes = 1000;

std::string workload_of(const TunePowerRequest& request) {
  if (!request.workload.empty()) return request.workload;
  std::vector<std::string> words;
  std::ranges::transform(request.command, std::back_inserter(words), shell_quoted);
  return to_clean_utf8(fmt::to_string(fmt::join(words, " ")));
}

/// The highest that the GPUs allow, which prices time in the cost even if it was never tried.
double top_limit_w(const DeviceSelection& devices, const PowerResult& result) {
  Maybe<> top_w;
  try {
    for (const LeasedGpu& gpu : GpuLease(devices).gpus()) {
      if (gpu.max_limit_w) top_w = least(top_w, *gpu.max_limit_w);
    }
  } catch (const Error&) {
    top_w = {};
  }
  return top_w.value_or(result.points.front().limit_w);
}

std::optional<Warning> warning_of_other_ranks() {
  const auto job = launch::slurm_job();
  if (!job || job->ranks == 1) return std::nullopt;
  return Warning{.id = "ranks-apart",
                 .text =
                     "Each task of this step is tuned by itself. If they wait for each other, "
                     "one's trials slow the rest, and the figures are wrong.",
                 .remedy = "Use gputally.PowerTuner in the program, whose ranks agree."};
}

}  // namespace

JobTuning::JobTuning(const TunePowerRequest& request, launch::OutputTap tap)
    : request_(request),
      steps_(request.counter.url.empty() ? steps_in_output(request, std::move(tap))
                                         : steps_of_server(request)),
      rates_(request.rate_source.empty() ? std::nullopt : std::optional(RequestedRates(request))),
      tuner_(tuner_options()) {}

PowerTunerOptions JobTuning::tuner_options() const {
  PowerTunerOptions options{.objective = request_.objective,
                            .meter = request_.measuring.meter,
                            .profile_path = request_.profile_path,
                            .workload = workload_of(request_),
                            .min_limit_w = request_.min_limit_w.to_optional(),
                            .max_limit_w = request_.max_limit_w.to_optional(),
                            .is_quiet = true};
  options.limit_step_w = request_.limit_step_w.value_or(options.limit_step_w);
  if (!rates_) return options;
  options.chase = {.rates = rates_->rates, .replay_speed = request_.replay_speed.value_or(1)};
  if (!request_.replay_from.empty())
    options.chase->replay_from_unix_s = rates_->to_replay(request_).front().begin_unix_s;
  return options;
}

PowerStudy JobTuning::run_until(int descriptor) {
  const double begin_s = monotonic_s();
  double next_news_s = begin_s + kBetweenNewsS;
  while (!launch::wait_for_input({descriptor}, 0)) {
    steps_->feed(tuner_, descriptor);
    if (monotonic_s() < next_news_s) continue;
    next_news_s += kBetweenNewsS;
    tell_news(monotonic_s() - begin_s >= kSlowStartS);
  }
  // The job's last lines may still be waiting.
  steps_->feed(tuner_, descriptor);
  return study_of(tuner_.finish());
}

PowerStudy JobTuning::study_of(const PowerResult& result) const {
  PowerStudy study{.objective = request_.objective,
                   .run = PowerRun{.command = request_.command,
                                   .state = std::string(name_of(result.state)),
                                   .steps = result.steps,
                                   .search_steps = result.search_steps,
                                   .searches = result.searches,
                                   .is_from_profile = result.is_from_profile},
                   .gpu_model = result.gpu_model,
                   .workload = workload_of(request_),
                   .gpus = result.gpus,
                   .is_simulated = result.is_simulated,
                   .points = result.points,
                   .unit_name = steps_->unit_name(),
                   .effect = result.effect,
                   .chase = result.chase,
                   .rate_kind = request_.rate_kind};
  study.baseline_limit_w = Maybe<>::from(result.found_limit_w);
  study.chosen_limit_w = Maybe<>::from(result.chosen_limit_w);
  if (!result.points.empty())
    study.full_power_w = top_limit_w(request_.measuring.meter.devices, result) * result.gpus;
  if (rates_) {
    study.rate_source = to_clean_utf8(rates_->rates.source());
    study.zone = rates_->settings.reading.zone.value_or(TimeZone{});
  }
  std::ranges::transform(result.warnings, std::back_inserter(study.notices), notice_of);
  std::ranges::transform(steps_->warnings(), std::back_inserter(study.notices), notice_of);
  if (const auto warning = warning_of_other_ranks()) study.notices.push_back(notice_of(*warning));
  return study;
}

void JobTuning::tell_news(bool is_overdue) {
  const auto tell_once = [this](const std::string& subject, std::string_view text) {
    if (told_.insert(subject).second)
      launch::tell(fmt::format("\ngputally: {}\n", excerpt(trim(text), kLongestNewsBytes)));
  };
  const PowerResult result = tuner_.result();
  std::vector<Warning> warnings = result.warnings;
  if (is_overdue) std::ranges::copy(steps_->warnings(), std::back_inserter(warnings));
  for (const Warning& warning : warnings)
    tell_once(warning.id, warning.text + " " + warning.remedy);
  if (result.chosen_limit_w && !result.chase && !request_.is_quiet)
    tell_once(fmt::format("search {}", result.searches), power_verdict(study_of(result)));
}

}  // namespace gputally::power_command
