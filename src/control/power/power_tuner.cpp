#include <tuple>
#include <utility>

#include <gputally/power_tuner.hpp>

#include "base/within.hpp"
#include "control/power/session.hpp"
#include "tune/power/choice.hpp"

namespace gputally {
namespace {

void check_options(const PowerTunerOptions& options) {
  constexpr double kMany = 1e9;
  tune::power::check(options.objective);
  check_within("limit_step_w", options.limit_step_w, 1, kMany);
  check_within("min_limit_w", options.min_limit_w.value_or(0), 0, kMany);
  check_within("max_limit_w", options.max_limit_w.value_or(kMany), options.min_limit_w.value_or(1),
               kMany);
  check_within("wait_steps", options.wait_steps, 0, kMany);
  check_within("settle_steps", options.settle_steps, 0, kMany);
  check_within("settle_s", options.settle_s, 0, 3600);
  check_within("search_steps", options.search_steps.value_or(1), 1, kMany);
  check_within("the number of ranks", options.ranks.size, 1, 1e6);
  check_within("the rank", options.ranks.rank, 0, options.ranks.size - 1);
  if (options.ranks.size > 1 && !options.ranks.sum)
    throw Error("the ranks have no way to agree", "Give them a function that sums over all.");
  if (!options.chase) return;
  check_within("replay_from_unix_s", options.chase->replay_from_unix_s.value_or(0), 0, 1e10);
  check_within("replay_speed", options.chase->replay_speed, 1e-3, 1e6);
  if (options.chase->replay_speed != 1 && !options.chase->replay_from_unix_s)
    throw Error("live rates cannot be sped up", "Give the time from which to replay them.");
}

}  // namespace

std::string_view name_of(PowerTunerState state) {
  switch (state) {
    case PowerTunerState::kSearching:
      return "searching";
    case PowerTunerState::kTuned:
      return "tuned";
    case PowerTunerState::kOff:
      return "off";
  }
  return {};
}

PowerTuner::PowerTuner(PowerTunerOptions options) {
  check_options(options);
  auto machine = control::power::this_machine(options.meter);
  session_ = std::make_unique<control::power::Session>(std::move(options), std::move(machine));
}

PowerTuner::~PowerTuner() {
  if (session_->is_inherited()) {
    // Its locks may be held by threads that the child does not have.
    std::ignore = session_.release();
    return;
  }
  try {
    session_->finish();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the lease restores by itself
  }
}

void PowerTuner::step(double units) noexcept { session_->step(units); }
void PowerTuner::progress(double total_units) noexcept { session_->progress(total_units); }
void PowerTuner::pause() noexcept { session_->pause(); }
void PowerTuner::resume() noexcept { session_->resume(); }
void PowerTuner::skip() noexcept { session_->skip(); }
PowerResult PowerTuner::result() const { return session_->result(); }
PowerResult PowerTuner::finish() { return session_->finish(); }

}  // namespace gputally
