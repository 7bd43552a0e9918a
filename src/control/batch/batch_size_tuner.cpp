#include <cmath>
#include <mutex>
#include <utility>

#include <gputally/batch_size_tuner.hpp>

#include "control/batch/session.hpp"

namespace gputally {
namespace {

batch::Job job_of(std::vector<std::int64_t> sizes, std::int64_t default_size,
                  const BatchSizeOptions& options) {
  const bool is_zeus = options.policy == BatchPolicy::kZeus;
  return batch::checked({.sizes = std::move(sizes),
                         .default_size = default_size,
                         .max_epochs = options.max_epochs,
                         .eta = options.eta,
                         .max_power_w = Maybe<>::from(options.max_power_w),
                         .beta = Maybe<>::from(options.beta),
                         .policy = is_zeus ? batch::PolicyKind::kZeus : batch::PolicyKind::kDefault,
                         .window = options.window.value_or(0),
                         .expected_runs = options.expected_runs.value_or(0),
                         .seed = options.seed});
}

}  // namespace

double BatchTrial::learning_rate(double at_default, LearningRateScaling scaling) const {
  const double ratio = static_cast<double>(batch_size) / static_cast<double>(default_batch_size);
  return at_default * (scaling == LearningRateScaling::kLinear ? ratio : std::sqrt(ratio));
}

struct BatchSizeTuner::State {
  State(batch::Job job, const BatchSizeOptions& options)
      : file(options.state),
        session(file, batch::open_job(file, options.job, std::move(job)), batch::Caller::kTrainer) {
  }

  std::mutex mutex;
  batch::StateFile file;
  batch::Session session;
};

BatchSizeTuner::BatchSizeTuner(std::vector<std::int64_t> sizes, std::int64_t default_size,
                               const BatchSizeOptions& options)
    : state_(std::make_unique<State>(job_of(std::move(sizes), default_size, options), options)) {}

BatchSizeTuner::BatchSizeTuner(BatchSizeTuner&&) noexcept = default;
BatchSizeTuner& BatchSizeTuner::operator=(BatchSizeTuner&&) noexcept = default;
BatchSizeTuner::~BatchSizeTuner() = default;

BatchTrial BatchSizeTuner::ask() {
  const std::scoped_lock lock(state_->mutex);
  const batch::Run run = state_->session.ask();
  return {.number = run.number,
          .batch_size = run.size,
          .default_batch_size = state_->session.job().default_size};
}

bool BatchSizeTuner::report(const BatchTrial& trial, std::int64_t epoch,
                            std::optional<double> time_s, std::optional<double> energy_j,
                            bool reached_target) {
  const batch::Progress progress{.epochs = epoch,
                                 .time_s = Maybe<>::from(time_s),
                                 .energy_j = Maybe<>::from(energy_j),
                                 .has_reached = reached_target};
  const std::scoped_lock lock(state_->mutex);
  return state_->session.report(trial.number, progress).outcome == batch::Outcome::kRunning;
}

void BatchSizeTuner::report_crash(const BatchTrial& trial) {
  const std::scoped_lock lock(state_->mutex);
  state_->session.report_failure(trial.number, batch::Outcome::kCrashed);
}

void BatchSizeTuner::report_out_of_memory(const BatchTrial& trial) {
  const std::scoped_lock lock(state_->mutex);
  state_->session.report_failure(trial.number, batch::Outcome::kOutOfMemory);
}

std::optional<std::int64_t> BatchSizeTuner::best_batch_size() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->session.best_size();
}

std::vector<BatchTrialRecord> BatchSizeTuner::history() const {
  const std::scoped_lock lock(state_->mutex);
  std::vector<BatchTrialRecord> records;
  for (const batch::Run& run : state_->session.runs()) {
    records.push_back({.number = run.number,
                       .batch_size = run.size,
                       .outcome = std::string(name_of(run.outcome)),
                       .epochs = run.epochs,
                       .time_s = run.time_s.to_optional(),
                       .energy_j = run.energy_j.to_optional(),
                       .cost_j = run.cost_j.to_optional()});
  }
  return records;
}

}  // namespace gputally
