#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gputally/error.hpp>

namespace gputally {

enum class BatchPolicy : std::uint8_t {
  kDefault,  ///< Shares evidence between sizes, and explores what the remaining runs can repay.
  kZeus,     ///< Zeus's pruning and Thompson sampling, as a baseline.
};

/// A run costs `eta * energy_j + (1 - eta) * max_power_w * time_s`.
struct BatchSizeOptions {
  std::int64_t max_epochs = 100;
  /// The sum of the GPUs' highest power limits. It is needed unless `eta` is 1.
  std::optional<double> max_power_w;
  double eta = 0.5;
  /// How often the job will be trained in all; by default 100, or twice as often as so far.
  std::optional<std::int64_t> expected_runs;
  std::uint64_t seed = 0;
  BatchPolicy policy = BatchPolicy::kDefault;
  /// A run is stopped once it costs this many times the best. Without it none is stopped early.
  std::optional<double> beta = 2.0;
  /// For a job that keeps changing: the trials after which evidence is stale.
  std::optional<std::int64_t> window;

  /// An SQLite file, which any number of processes may share. Without it state is in memory.
  std::string state;
  /// Tells the file's jobs apart.
  std::string job = "default";
};

enum class LearningRateScaling : std::uint8_t {
  kLinear,      ///< For SGD.
  kSquareRoot,  ///< For Adam and its like.
};

/// One try at the target.
struct BatchTrial {
  /// From 1.
  std::int64_t number = 0;
  std::int64_t batch_size = 0;
  std::int64_t default_batch_size = 0;

  /// For this size, given the rate that suits the default one.
  [[nodiscard]] double learning_rate(double at_default, LearningRateScaling scaling) const;
};

/// A trial, as far as it has been reported.
struct BatchTrialRecord {
  std::int64_t number = 0;
  std::int64_t batch_size = 0;
  /// `running`, `reached`, `stopped`, `missed`, `crashed` or `out_of_memory`.
  std::string outcome;
  std::int64_t epochs = 0;
  std::optional<double> time_s;
  std::optional<double> energy_j;
  std::optional<double> cost_j;
};

/// Finds the cheapest batch size of a job that is trained again and again:
///
///     const gputally::BatchTrial trial = tuner.ask();
///     for (int epoch = 1;; ++epoch) {
///       train_one_epoch(trial.batch_size);
///       if (!tuner.report(trial, epoch, time_s, energy_j, accuracy >= target)) break;
///     }
///
/// A trial that ends short of the target is followed by another. Safe to use from any thread, and
/// with a file from a forked child too. Every failure is an `Error`.
class BatchSizeTuner {
 public:
  /// Goes on with the file's job of that name, whose options must be the same but for
  /// `expected_runs` and `seed`.
  BatchSizeTuner(std::vector<std::int64_t> sizes, std::int64_t default_size,
                 const BatchSizeOptions& options);
  BatchSizeTuner(BatchSizeTuner&&) noexcept;
  BatchSizeTuner& operator=(BatchSizeTuner&&) noexcept;
  ~BatchSizeTuner();

  /// Throws if no size is left that could reach the target.
  BatchTrial ask();

  /// After each epoch from 1, with the totals since the trial began. A total may be missing if it
  /// has no weight in the cost. Returns whether to go on, which a trial that has ended never does.
  bool report(const BatchTrial& trial, std::int64_t epoch, std::optional<double> time_s,
              std::optional<double> energy_j, bool reached_target);
  /// The trial says nothing of its size. This does nothing if it has ended.
  void report_crash(const BatchTrial& trial);
  /// Neither its size nor a larger one is offered again. This does nothing if it has ended.
  void report_out_of_memory(const BatchTrial& trial);

  /// Missing until a trial has reached the target.
  [[nodiscard]] std::optional<std::int64_t> best_batch_size() const;
  [[nodiscard]] std::vector<BatchTrialRecord> history() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gputally
