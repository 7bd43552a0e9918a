#include "service/tuning/batch_routes.hpp"

#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "control/batch/session.hpp"
#include "service/tuning/batch_wire.hpp"

namespace gputally::service {
namespace {

/// Others are read from the file again when they are next used.
constexpr std::size_t kBatchJobsInMemory = 64;

[[noreturn]] void refuse_batch_request(int status, const std::string& message) {
  throw HttpError(batch_wire::refusal(status, message), message);
}

std::string verdict_on(const batch::Run& run) {
  switch (run.outcome) {
    case batch::Outcome::kRunning:
      return "Keep training.";
    case batch::Outcome::kReached:
      return "The target was reached.";
    case batch::Outcome::kStopped:
      return fmt::format("Batch size {} was stopped early, since starting again should cost less.",
                         run.size);
    case batch::Outcome::kMissed:
      return fmt::format("Batch size {} did not reach the target in {}.", run.size,
                         counted(run.epochs, "epoch"));
    default:
      return fmt::format("Trial {} has already been reported as failed.", run.number);
  }
}

class BatchServer {
 public:
  using Handler = Response (BatchServer::*)(const Request&);

  BatchServer(const std::string& state_path, batch::PolicyKind policy)
      : file_(state_path, {.is_server = true}), policy_(policy) {}

  Response answer(Handler handler, const Request& request) {
    const std::scoped_lock lock(mutex_);
    try {
      return (this->*handler)(request);
    } catch (const batch::BadReport& error) {
      return batch_wire::refusal(400, with_remedy(error));
    } catch (const Error& error) {
      return batch_wire::refusal(500, with_remedy(error));
    }
  }

  Response register_job(const Request& request) {
    const batch_wire::Registration given = batch_wire::read_registration(request.body, policy_);
    batch::StoredJob job{.job = given.job, .registration = given.fields};
    int status = 201;
    file_.write([&] {
      job.name = given.job_id ? *given.job_id : new_job_id(given.prefix);
      if (job.name.empty() || job.name.size() > batch::kMostNameBytes)
        refuse_batch_request(400,
                             fmt::format("Give a job_id of 1 to {} bytes.", batch::kMostNameBytes));
      const auto stored = file_.find_job(job.name);
      if (!stored) {
        file_.add_job(job);
      } else if (stored->registration == given.fields) {
        status = 200;
      } else {
        refuse_batch_request(409, "That job_id is registered with other settings. Use a new one.");
      }
    });
    return batch_wire::job_reply(job.name, given.fields, status);
  }

  Response delete_job(const Request& request) {
    const std::string job_id = batch_wire::read_job_id(request);
    file_.write([&] {
      const auto stored = registered_job(job_id, 404);
      file_.remove_job(stored.name);
      sessions_.erase(stored.id);
    });
    return json_response("null");
  }

  Response next_trial(const Request& request) {
    const batch::StoredJob job = registered_job(batch_wire::read_job_id(request), 400);
    // Only the headers are wanted, and nobody would ever run the trial.
    if (request.method == "HEAD") return json_response("null");
    const batch::Run run = session_of(job).ask();
    return batch_wire::trial_reply(
        {.job_id = job.name, .batch_size = run.size, .number = run.number});
  }

  Response report(const Request& request) {
    const batch_wire::TrainingResult result = batch_wire::read_training_result(request.body);
    const batch::StoredJob job = job_with_trial(result.trial, 400);
    const bool has_reached = batch_wire::goal_in(job.registration).is_met_by(result.metric);
    const batch::Run run =
        session_of(job).report(result.trial.number, {.epochs = result.epoch,
                                                     .time_s = result.time_s,
                                                     .energy_j = result.energy_j,
                                                     .has_reached = has_reached});
    return batch_wire::verdict_reply(run.outcome != batch::Outcome::kRunning,
                                     run.outcome == batch::Outcome::kReached, verdict_on(run));
  }

  Response end_trial(const Request& request) {
    const batch_wire::TrialId trial = batch_wire::read_trial_id(request.body);
    session_of(job_with_trial(trial, 404)).report_failure(trial.number, batch::Outcome::kCrashed);
    return json_response("null");
  }

 private:
  std::string new_job_id(const std::string& prefix) {
    for (std::random_device random;;) {
      std::string job_id = fmt::format("{}-{:08x}", prefix, random());
      if (!file_.find_job(job_id)) return job_id;
    }
  }

  /// A job that the library or the command began in the same file has no target to judge by.
  batch::StoredJob registered_job(const std::string& job_id, int status_if_unknown) {
    std::optional<batch::StoredJob> job;
    file_.read([&] { job = file_.find_job(job_id); });
    if (!job || job->registration.empty())
      refuse_batch_request(status_if_unknown,
                           fmt::format("Unknown job '{}'. Register it first.", excerpt(job_id)));
    return *job;
  }

  batch::StoredJob job_with_trial(const batch_wire::TrialId& trial, int status_if_unknown) {
    batch::StoredJob job = registered_job(trial.job_id, status_if_unknown);
    file_.read([&] {
      const auto stored = file_.find_run(job.id, trial.number);
      if (stored && stored->run.size == trial.batch_size) return;
      refuse_batch_request(status_if_unknown, fmt::format("Unknown trial {} at batch size {}.",
                                                          trial.number, trial.batch_size));
    });
    return job;
  }

  batch::Session& session_of(const batch::StoredJob& job) {
    if (!sessions_.contains(job.id) && sessions_.size() >= kBatchJobsInMemory)
      sessions_.erase(sessions_.begin());
    return sessions_.try_emplace(job.id, file_, job, batch::Caller::kServer).first->second;
  }

  std::mutex mutex_;
  batch::StateFile file_;
  batch::PolicyKind policy_;
  std::map<std::int64_t, batch::Session> sessions_;
};

}  // namespace

std::vector<Route> batch_routes(const std::string& state_path, batch::PolicyKind policy) {
  const auto server = std::make_shared<BatchServer>(state_path, policy);
  const auto route = [&server](const char* method, const char* path, BatchServer::Handler handler) {
    return Route{
        .method = method, .path = path, .answer = [server, handler](const Request& request) {
          return server->answer(handler, request);
        }};
  };
  return {route("POST", "/jobs", &BatchServer::register_job),
          route("DELETE", "/jobs", &BatchServer::delete_job),
          route("GET", "/jobs/batch_size", &BatchServer::next_trial),
          route("POST", "/report", &BatchServer::report),
          route("PATCH", "/trials", &BatchServer::end_trial)};
}

}  // namespace gputally::service
