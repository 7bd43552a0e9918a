#include "control/pipeline/stage.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include "base/median.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "meter/process_locks.hpp"
#include "meter/sampler.hpp"
#include "meter/sampling.hpp"

namespace gputally::stages {
namespace {

/// From the driver's answer until the clock is taken to have changed.
constexpr double kSettlingS = 0.02;
constexpr double kTicksInPause = 4;
constexpr double kShortestPauseS = 0.4;
constexpr double kLongestPauseS = 5;

DeviceSelection only_gpu(int gpu) { return {.gpus = std::vector{gpu}, .cpus = std::vector<int>{}}; }

std::string in_words(Instruction instruction, std::optional<int> microbatch,
                     std::optional<int> chunk) {
  return fmt::format("{}{}{}", name_of(instruction),
                     microbatch ? fmt::format(" of microbatch {}", *microbatch) : "",
                     chunk ? fmt::format(" in chunk {}", *chunk) : "");
}

double pause_for(const std::vector<TickPower>& ticks) {
  std::vector<double> lengths_s{0};
  for (const TickPower& tick : ticks) lengths_s.push_back(tick.end_s - tick.begin_s);
  return std::clamp(kTicksInPause * *median(std::move(lengths_s)), kShortestPauseS, kLongestPauseS);
}

}  // namespace

Stage::Stage(const PipelineTunerOptions& options, std::vector<PipelineStep> order)
    : Stage(options, std::move(order), GpuLease(only_gpu(options.gpu))) {}

Stage::Stage(const PipelineTunerOptions& options, std::vector<PipelineStep> order, GpuLease lease)
    : stage_(options.stage),
      stages_(options.stages),
      measure_s_(options.measure_s),
      synchronise_(options.synchronise),
      order_(std::move(order)),
      supported_mhz_(lease.core_clocks_mhz()),
      // Ticks stay whole for a quarter of an hour, which is longer than any step.
      meter_({.devices = only_gpu(options.gpu), .timeline_points = 8192}),
      setter_(std::move(lease)) {
  if (supported_mhz_.size() < 2) {
    throw ControlError(fmt::format("GPU {} offers no choice of core clocks", options.gpu),
                       "`gputally doctor` shows what it can do.");
  }
}

void Stage::run_at_full_speed() {
  profiler_.reset();
  clocks_mhz_.clear();
  setter_.wish(supported_mhz_.front());
}

void Stage::profile_at(int clock_mhz) {
  pause_s_ = profiler_ ? 0 : pause_for(ticks());
  if (!profiler_) profiler_.emplace(order_);
  profiler_->begin_clock(clock_mhz);
  profiled_mhz_ = clock_mhz;
  steps_at_clock_ = 0;
  clock_began_s_ = monotonic_s();
  setter_.wish(clock_mhz);
  turn_to(kBetweenSteps);
}

std::vector<int> Stage::follow(std::vector<int> clocks_mhz) {
  int last_mhz = supported_mhz_.front();
  for (int& clock_mhz : clocks_mhz) {
    if (clock_mhz == 0) clock_mhz = last_mhz;
    last_mhz = clock_mhz;
    if (std::ranges::find(supported_mhz_, clock_mhz) != supported_mhz_.end()) continue;
    throw Mismatch(fmt::format("the plan has {} MHz for stage {}, whose GPU has no such clock",
                               clock_mhz, stage_),
                   "Make a plan from a profile of these GPUs, or give none and let it profile.");
  }
  run_at_full_speed();
  clocks_mhz_ = clocks_mhz;
  // The plan knows nothing of the optimiser's step, so that is not slowed.
  clocks_mhz_.push_back(supported_mhz_.front());
  return clocks_mhz;
}

std::vector<TickPower> Stage::ticks() const {
  double unix_offset_s = 0;
  {
    const std::scoped_lock lock(meter::process_locks().state);
    unix_offset_s = meter_.sampler().sampling()->unix_offset_s();
  }
  std::vector<TickPower> all;
  for (const TimelinePoint& point : meter_.energy_timeline(0)) {
    const double end_s = point.unix_s - unix_offset_s;
    all.push_back({.begin_s = end_s - point.span_s, .end_s = end_s, .mean_w = point.value});
  }
  return all;
}

std::optional<PipelineProfile> Stage::costs() {
  const double least_s = measure_s_ + (2 * pause_s_);
  if (const Maybe<> granted_s = setter_.granted_s()) {
    if (auto found = profiler_->costs(ticks(), *granted_s + kSettlingS, least_s)) return found;
  }
  if (steps_at_clock_ < 10 || monotonic_s() - clock_began_s_ < 30 + (5 * least_s))
    return std::nullopt;
  throw Error(fmt::format("stage {} could not be measured at {} MHz in {}", stage_, profiled_mhz_,
                          counted(steps_at_clock_, "step")),
              "Check the GPU's energy with `gputally doctor`, and that the waits for peers lie "
              "within the steps but outside the instructions.");
}

void Stage::begin_step() {
  if (is_in_step_) cancel_step();
  is_in_step_ = true;
  position_ = 0;
  wait_for_gpu();
  turn_to(kWaiting);
  wish_for_next();
}

void Stage::begin_instruction(Instruction instruction, std::optional<int> microbatch,
                              std::optional<int> chunk) {
  if (!is_in_step_) return;
  if (is_in_instruction_) mismatch("began an instruction before it ended the last");
  if (position_ == order_.size())
    mismatch(fmt::format("ran more than the schedule's {} instructions", order_.size()));
  const PipelineStep& due = order_[position_];
  const int due_chunk = due.stage / stages_;
  if (instruction != due.instruction || microbatch.value_or(due.microbatch) != due.microbatch ||
      chunk.value_or(due_chunk) != due_chunk) {
    mismatch(fmt::format(
        "ran {} as instruction {} of a step, where the schedule has {}",
        in_words(instruction, microbatch, chunk), position_ + 1,
        in_words(due.instruction, due.microbatch, chunk ? std::optional(due_chunk) : chunk)));
  }
  is_in_instruction_ = true;
  if (!profiler_) return;
  // A GPU's wait for its input is only queued, and must not count as the instruction.
  wait_for_gpu();
  pause_if_due();
  turn_to(profiler_->activity_of(due));
}

void Stage::end_instruction() {
  if (!is_in_step_) return;
  if (!std::exchange(is_in_instruction_, false))
    mismatch("ended an instruction that had not begun");
  wait_for_gpu();
  turn_to(kWaiting);
  ++position_;
  // Now, so that any wait for the next input hides the time that the change takes.
  wish_for_next();
}

void Stage::end_step() {
  if (!std::exchange(is_in_step_, false)) mismatch("ended a step that had not begun");
  if (position_ < order_.size()) {
    mismatch(fmt::format("ended a step after {} of the schedule's {} instructions", position_,
                         order_.size()));
  }
  if (synchronise_) synchronise_();
  turn_to(kBetweenSteps);
  ++steps_at_clock_;
}

void Stage::cancel_step() {
  is_in_step_ = is_in_instruction_ = false;
  position_ = order_.size();
  turn_to(kBetweenSteps);
  wish_for_next();
}

void Stage::mismatch(std::string_view what) const {
  throw Mismatch(fmt::format("stage {} {}", stage_, what),
                 "Give the schedule, stage, microbatches and chunks that the loop really runs.");
}

void Stage::wait_for_gpu() const {
  if (synchronise_ && (profiler_ || !clocks_mhz_.empty())) synchronise_();
}

void Stage::wish_for_next() {
  if (!clocks_mhz_.empty()) setter_.wish(clocks_mhz_[position_]);
}

void Stage::turn_to(Activity activity) {
  if (profiler_) profiler_->turn_to(activity, monotonic_s());
}

void Stage::pause_if_due() {
  if (pause_s_ == 0 || steps_at_clock_ > 0) return;
  const auto first_backward =
      std::ranges::find(order_, Instruction::kBackward, &PipelineStep::instruction);
  const bool holds_up_later_stages = stage_ == 0 && position_ == 0;
  const bool holds_up_earlier_stages =
      stage_ == stages_ - 1 && std::cmp_equal(position_, first_backward - order_.begin());
  if (!holds_up_later_stages && !holds_up_earlier_stages) return;
  // A lone stage has no peer, and its waits are idle.
  turn_to(stages_ == 1 ? kWaiting : kPausing);
  std::this_thread::sleep_for(std::chrono::duration<double>(pause_s_));
}

}  // namespace gputally::stages
