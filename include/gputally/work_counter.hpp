#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gputally/devices.hpp>
#include <gputally/error.hpp>
#include <gputally/measurement.hpp>

namespace gputally {

struct WorkCounterOptions {
  /// `[http[s]://][USER:PASSWORD@]HOST[:PORT][/PATH]`. Without a path, `/metrics`.
  std::string url;
  /// A counter's name, with any matchers: `requests_total{model="a",code!="500"}`. Without a name,
  /// the tokens that vLLM, SGLang or TGI has generated. All series that match are summed.
  std::string metric;
  double interval_s = 0.5;
  /// For each request.
  double timeout_s = 2;
};

/// Follows a Prometheus counter of tokens or other work, on a thread of its own:
///
///     const WorkCounter tokens({.url = "localhost:8000"});
///     ...
///     tokens.with_units(window.read()).gpu_j_per_unit();
///
/// The server may start later, restart or go away. Safe to use from any thread. In a forked child
/// every count is missing.
class WorkCounter {
 public:
  /// Does not wait for the server. Throws `Error` for an impossible option.
  explicit WorkCounter(const WorkCounterOptions& options);
  WorkCounter(const WorkCounter&) = delete;
  WorkCounter& operator=(const WorkCounter&) = delete;
  /// Waits for a request that is under way.
  ~WorkCounter();

  /// Up to the server's last answer, and missing until it has shown the counter. Never waits.
  [[nodiscard]] std::optional<double> total() const;
  /// Spreads the work between two readings evenly, so adjacent stretches add up. Asks the server
  /// and waits if no reading has passed the end. If the server has gone, the count ends at its last
  /// answer. Where the readings cannot tell, it is missing and `warnings` says why.
  [[nodiscard]] std::optional<double> between(double begin_unix_s, double end_unix_s) const;
  /// The window with the work of its time as its `units`, in place of any that it had.
  [[nodiscard]] Measurement with_units(Measurement window) const;
  /// Has a reading taken now, which makes a window's edge sharp. Never waits.
  void refresh() const;

  /// The name that is being counted; empty until a server has shown which it has.
  [[nodiscard]] std::string metric() const;
  /// `token` for the counters that gputally knows, and otherwise `unit`.
  [[nodiscard]] std::string unit() const;
  [[nodiscard]] std::vector<Warning> warnings() const;

 private:
  class Poller;
  std::unique_ptr<Poller> poller_;
};

}  // namespace gputally
