#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "service/http/message.hpp"
#include "tune/batch/job.hpp"

/// The JSON of Zeus's batch-size server. Each reader throws `HttpError` with status 422 and
/// FastAPI's list of details.
namespace gputally::service::batch_wire {

/// When a run has reached its target.
struct Goal {
  double target = 0;
  bool higher_is_better = true;

  /// A metric that is missing, as a diverged run's is, never does.
  [[nodiscard]] bool is_met_by(Maybe<> metric) const {
    return higher_is_better ? metric >= target : metric <= target;
  }
};

struct Registration {
  /// Without it the server makes one from the prefix.
  std::optional<std::string> job_id;
  std::string prefix;
  batch::Job job;
  /// Every field but the id, with the defaults filled in. Equal jobs have equal texts.
  std::string fields;
};

struct TrialId {
  std::string job_id;
  std::int64_t batch_size = 0;
  std::int64_t number = 0;
};

struct TrainingResult {
  TrialId trial;
  double time_s = 0;
  double energy_j = 0;
  Maybe<> metric;
  std::int64_t epoch = 0;
};

Registration read_registration(std::string_view body, batch::PolicyKind usual_policy);
TrialId read_trial_id(std::string_view body);
TrainingResult read_training_result(std::string_view body);
std::string read_job_id(const Request& request);
/// Takes `Registration::fields`.
Goal goal_in(const std::string& fields);

Response job_reply(const std::string& job_id, const std::string& fields, int status);
Response trial_reply(const TrialId& trial);
Response verdict_reply(bool stops, bool has_converged, const std::string& message);
Response refusal(int status, const std::string& message);

}  // namespace gputally::service::batch_wire
