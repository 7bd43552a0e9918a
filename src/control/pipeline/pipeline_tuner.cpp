#include <cstdio>
#include <mutex>
#include <utility>

#include <fmt/format.h>
#include <gputally/pipeline.hpp>
#include <unistd.h>

#include "base/within.hpp"
#include "control/pipeline/rank.hpp"

namespace gputally {
namespace {

constexpr double kWorstStraggler = 100;

PipelineTunerOptions checked_tuner_options(PipelineTunerOptions options) {
  check_within("stages", options.stages, 1, kMostPipelineStages);
  check_within("stage", options.stage, 0, options.stages - 1);
  check_within("replica", options.replica, 0, 1e6);
  check_within("gpu", options.gpu, 0, 1e6);
  check_within("warmup_steps", options.warmup_steps, 0, 1e9);
  check_within("measure_s", options.measure_s, 0.1, 600);
  check_within("profile_clocks", options.profile_clocks, 2, 100);
  check_within("gather_every_steps", options.gather_every_steps, 1, 1e6);
  if (!options.plan.empty() && !options.server.empty())
    throw Error("both a plan and a server are given", "Give one of them.");
  if (!options.all_gather)
    options.all_gather = [](const std::string& bytes) { return std::vector{bytes}; };
  if (!options.on_warning) {
    options.on_warning = [](const Warning& warning) {
      std::fputs(fmt::format("gputally: {} {}\n", warning.text, warning.remedy).c_str(), stderr);
    };
  }
  return options;
}

}  // namespace

class PipelineTuner::State {
 public:
  explicit State(PipelineTunerOptions given)
      : options_(checked_tuner_options(std::move(given))), rank_(options_) {}

  /// A forked child has neither the threads nor the GPU, and a lock may be held for ever there.
  [[nodiscard]] bool is_inherited() const { return getpid() != process_; }

  template <typename Use>
  void with_stage(const Use& use) {
    const std::scoped_lock lock(mutex_);
    rank_.with_stage(use);
  }

  void end_step() {
    const std::scoped_lock lock(mutex_);
    try {
      rank_.with_stage([](stages::Stage& stage) { stage.end_step(); });
      if (rank_.count_step()) rank_.hear(options_.all_gather(encode(rank_.speak(take_notice()))));
    } catch (...) {
      // Nobody knows now which ranks are in step.
      rank_.leave();
      throw;
    }
    tell();
  }

  void notify(const stages::Straggler& straggler) {
    const std::scoped_lock lock(notice_mutex_);
    notice_ = straggler;
  }

  PipelineReport report() {
    const std::scoped_lock lock(mutex_);
    return rank_.report();
  }

  void close() {
    if (is_inherited()) return;
    const std::scoped_lock lock(mutex_);
    rank_.close();
    tell();
  }

 private:
  std::optional<stages::Straggler> take_notice() {
    const std::scoped_lock lock(notice_mutex_);
    return std::exchange(notice_, std::nullopt);
  }

  void tell() {
    if (const auto warning = rank_.take_warning()) options_.on_warning(*warning);
  }

  PipelineTunerOptions options_;
  pid_t process_ = getpid();
  /// Recursive, since a callback may ask for the report.
  std::recursive_mutex mutex_;
  stages::Rank rank_;
  /// Apart, so that a notice need not wait for the ranks to gather.
  std::mutex notice_mutex_;
  std::optional<stages::Straggler> notice_;
};

PipelineTuner::PipelineTuner(PipelineTunerOptions options)
    : state_(std::make_unique<State>(std::move(options))) {}

PipelineTuner::PipelineTuner(PipelineTuner&&) noexcept = default;

PipelineTuner& PipelineTuner::operator=(PipelineTuner&& other) noexcept {
  PipelineTuner taken(std::move(other));
  std::swap(state_, taken.state_);
  return *this;
}

PipelineTuner::~PipelineTuner() {
  if (!state_) return;
  if (state_->is_inherited()) {
    [[maybe_unused]] const State* const parents = state_.release();
    return;
  }
  try {
    state_->close();
  } catch (...) {  // NOLINT(bugprone-empty-catch): from on_warning, once the GPU is restored
  }
}

void PipelineTuner::begin_step() {
  state_->with_stage([](stages::Stage& stage) { stage.begin_step(); });
}

void PipelineTuner::end_step() { state_->end_step(); }

void PipelineTuner::cancel_step() {
  state_->with_stage([](stages::Stage& stage) { stage.cancel_step(); });
}

void PipelineTuner::begin_instruction(Instruction instruction, std::optional<int> microbatch,
                                      std::optional<int> chunk) {
  state_->with_stage(
      [&](stages::Stage& stage) { stage.begin_instruction(instruction, microbatch, chunk); });
}

void PipelineTuner::end_instruction() {
  state_->with_stage([](stages::Stage& stage) { stage.end_instruction(); });
}

void PipelineTuner::notify_straggler(double slowdown, std::optional<int> replica) {
  check_within("a straggler's slowdown", slowdown, 1, kWorstStraggler);
  check_within("replica", replica.value_or(0), 0, 1e6);
  state_->notify({.slowdown = slowdown, .replica = slowdown > 1 ? replica : std::nullopt});
}

PipelineReport PipelineTuner::report() const { return state_->report(); }

void PipelineTuner::close() { state_->close(); }

}  // namespace gputally
