#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gputally/pipeline.hpp>

#include "control/pipeline/courier.hpp"
#include "control/pipeline/message.hpp"
#include "control/pipeline/profile_merger.hpp"
#include "control/pipeline/roster.hpp"
#include "control/pipeline/stage.hpp"
#include "control/pipeline/step_gauge.hpp"

namespace gputally::stages {

/// One rank's part in tuning a job. After each step it `speak`s, and then `hear`s all the ranks.
/// Only hearing moves it from one phase to the next, which is why all move together.
class Rank {
 public:
  /// Throws `Error` if no pipeline can have the options' shape.
  explicit Rank(const PipelineTunerOptions& options);

  /// Runs `use` on the stage unless there is trouble, and takes an `Error` of it as trouble.
  template <typename Use>
  void with_stage(const Use& use) {
    if (trouble_ || phase_ == Phase::kOff) return;
    try {
      use(*stage_);
    } catch (const Error& error) {
      stumble(error);
    }
  }

  /// Counts a step, and says whether the ranks gather after it.
  bool count_step();
  Message speak(std::optional<Straggler> notice);
  void hear(const std::vector<std::string>& messages);

  /// Stops at once, whatever the others do. Waiting for the GPU is left to `close`.
  void leave();
  void close();

  [[nodiscard]] PipelineReport report() const;
  /// What this rank is to tell the user, once.
  std::optional<Warning> take_warning();

 private:
  enum class Phase : std::uint8_t {
    kWarmingUp,
    kBaseline,
    kAwaitingPlan,
    kLocking,
    kProfiling,
    kTuned,
    kOff,
  };

  /// Gives the GPU its clocks back now. The others hear of it when they next gather.
  void stumble(const Error& error);
  void add_findings(Message& message);
  void act_on(const std::vector<Message>& messages);
  void meet(const std::vector<Message>& messages);
  void take_step_costs(const std::vector<Message>& messages);
  void take_instruction_costs(const std::vector<Message>& messages);
  void profile_next_clock();
  void obey(const Directive& directive);

  PipelineTunerOptions options_;
  PipelineShape shape_;
  Introduction self_;
  /// Missing if there was trouble from the start.
  std::optional<Stage> stage_;
  std::optional<Roster> roster_;
  /// Unknown until the ranks have gathered.
  std::optional<bool> is_first_;
  /// The first rank's.
  std::optional<Courier> courier_;

  Phase phase_ = Phase::kWarmingUp;
  std::int64_t steps_ = 0;
  std::optional<StepGauge> gauge_;
  ProfileMerger merger_;
  std::size_t clocks_to_profile_ = 0;
  Straggler last_notice_;

  /// This rank's own.
  std::optional<Warning> trouble_;
  std::optional<Warning> untold_;
  PipelineReport report_;
};

}  // namespace gputally::stages
