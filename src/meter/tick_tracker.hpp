#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "base/maybe.hpp"

namespace gputally::meter {

inline constexpr double kNever = std::numeric_limits<double>::infinity();

/// The instant at which a counter took its value.
struct Tick {
  double time_s = 0;
  /// Either way.
  double error_s = 0;
};

/// One call to the driver, on the monotonic clock.
struct Call {
  double begin_s = 0;
  double end_s = 0;
};

/// Finds when a counter ticks, from nothing but whether its value has changed between reads.
///
/// It searches with reads in quick succession until it has seen two ticks. From then on it predicts
/// each tick, so that one read at any time will do, and probes around a tick now and then to keep
/// in step. A counter that is too fast or too irregular for that is left untracked, and a value is
/// then only known to be younger than one period.
class TickTracker {
 public:
  explicit TickTracker(Call first_read);

  /// Gives the tick that the value just read belongs to, if that is certain and has not been given.
  /// `was_on_time` is false if the read came later than `next_read_s` asked, for want of time.
  std::optional<Tick> observe(Call read, bool has_changed, bool was_on_time = true);

  /// When it should be read next; `kNever` if any time will do. If eager, it wants every tick.
  [[nodiscard]] double next_read_s(bool is_eager) const;

  /// False while the next tick is not due.
  [[nodiscard]] bool may_have_ticked(double now_s) const {
    return mode_ != Mode::kLocked || now_s >= next_.low_s;
  }
  [[nodiscard]] bool is_searching() const { return mode_ == Mode::kSearching; }
  [[nodiscard]] double call_s() const { return call_s_; }
  /// For an untracked counter, the most that it can be.
  [[nodiscard]] Maybe<> period_s() const { return period_s_; }

 private:
  static constexpr double kLeastSlack = 0.001;

  enum class Mode : std::uint8_t { kSearching, kLocked, kUntracked };

  /// Holds an instant or a period for certain.
  struct Bracket {
    double low_s = 0;
    double high_s = 0;

    [[nodiscard]] double width_s() const { return high_s - low_s; }
    [[nodiscard]] double middle_s() const { return (low_s + high_s) / 2; }
    [[nodiscard]] Tick tick() const { return {.time_s = middle_s(), .error_s = width_s() / 2}; }
  };

  std::optional<Tick> observe_locked(Call read);
  std::optional<Tick> observe_unlocked(Call read, bool was_on_time);
  void try_to_lock(Bracket tick);
  /// Takes `next_` as known, and predicts the tick after it.
  void pass_tick();
  void lose_lock();
  void give_up(double now_s);
  [[nodiscard]] Bracket following() const;
  [[nodiscard]] double tolerance_s() const;

  Mode mode_ = Mode::kSearching;
  Call last_read_;
  double last_change_s_;
  /// The quickest call yet.
  double call_s_;
  bool has_new_value_ = false;
  /// A read before which the new value had not appeared.
  double old_value_s_;
  Maybe<> period_s_;

  // While searching.
  std::optional<Bracket> last_seen_;
  std::vector<double> steps_without_lock_s_;

  // While locked.
  Bracket anchor_;
  Bracket period_;
  Bracket next_;
  /// From `anchor_` to `next_`.
  double ticks_ = 0;
  int ticks_unconfirmed_ = 0;
  /// A tick before `next_` went unread, so a new value does not show that `next_` has come.
  bool has_missed_tick_ = false;
  /// How far a tick may stray from its prediction, in periods.
  double slack_ = kLeastSlack;

  // While untracked.
  double search_again_s_ = kNever;
  double patience_s_ = 2;
};

}  // namespace gputally::meter
