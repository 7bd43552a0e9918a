#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "base/maybe.hpp"
#include "client/work/page.hpp"

namespace gputally::work {

/// Turns the scrapes of a counter into the work done by each time. It has no clock, and times are
/// Unix seconds.
class Tally {
 public:
  struct Setting {
    double begin_s = 0;
    /// Readings further apart than this say little about the time between them.
    double longest_step_s = 0;
    /// The server is on this machine, so a refused connection means that it is not running.
    bool is_local = false;
    std::size_t most_points = 8192;
  };

  explicit Tally(Setting setting) : setting_(setting) {}

  void add_page(double time_s, const Page& page);
  /// Nothing listened.
  void add_refusal(double time_s);
  /// Any other attempt that gave no reading.
  void add_failure();

  [[nodiscard]] Maybe<> total() const;
  [[nodiscard]] Maybe<> between(double begin_s, double end_s) const;

  /// Missing until the server has answered.
  [[nodiscard]] Maybe<> last_answer_s() const;
  [[nodiscard]] const std::string& metric() const { return metric_; }
  [[nodiscard]] int resets() const { return resets_; }
  [[nodiscard]] std::size_t points() const { return points_.size(); }

 private:
  struct Point {
    double time_s = 0;
    double total = 0;
  };
  struct Guess {
    double total = 0;
    /// How far off it can be for lying in a long step.
    double doubt = 0;
  };

  void begin(double time_s, const Page& page);
  void add_point(Point point);
  [[nodiscard]] Guess total_at(double time_s) const;

  Setting setting_;
  std::string metric_;
  std::map<std::string, double> by_series_;
  Maybe<> process_start_s_;
  std::vector<Point> points_;
  bool has_failed_ = false;
  /// Of the latest attempt, if it was refused.
  Maybe<> refused_s_;
  int resets_ = 0;
};

}  // namespace gputally::work
