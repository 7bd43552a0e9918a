#include <utility>

#include "app/tune/power/progress_reader.hpp"
#include "app/tune/power/step_source.hpp"
#include "base/system.hpp"

namespace gputally::power_command {
namespace {

/// A job that prints without a pause still has its steps passed on this often.
constexpr double kLongestReadingS = 0.1;

std::optional<LinePattern> skip_pattern_of(const TunePowerRequest& request) {
  if (request.skip_pattern.empty()) return std::nullopt;
  return LinePattern("--skip-pattern", request.skip_pattern);
}

class OutputSteps final : public StepSource {
 public:
  OutputSteps(const TunePowerRequest& request, launch::OutputTap tap)
      : reader_(LinePattern("--progress", request.progress_pattern), skip_pattern_of(request)),
        tap_(std::move(tap)) {}

  void feed(PowerTuner& tuner, int until) override {
    launch::wait_for_input({tap_.descriptor(), until}, 1);
    // All that is waiting makes one step, since only the time of the last line is known.
    for (const double until_s = monotonic_s() + kLongestReadingS; monotonic_s() < until_s;) {
      const auto piece = tap_.take();
      if (!piece) break;
      if (piece->follows_gap) reader_.note_gap();
      reader_.read(piece->stream, piece->bytes);
    }
    // An interruption may lie on either side of the step's end.
    const Progress progress = reader_.take();
    if (progress.is_interrupted) tuner.skip();
    if (progress.units > 0) tuner.step(progress.units);
    if (progress.is_interrupted) tuner.skip();
  }

  [[nodiscard]] std::string unit_name() const override { return "step"; }
  [[nodiscard]] std::vector<Warning> warnings() const override { return reader_.warnings(); }

 private:
  ProgressReader reader_;
  launch::OutputTap tap_;
};

}  // namespace

std::unique_ptr<StepSource> steps_in_output(const TunePowerRequest& request,
                                            launch::OutputTap tap) {
  return std::make_unique<OutputSteps>(request, std::move(tap));
}

}  // namespace gputally::power_command
