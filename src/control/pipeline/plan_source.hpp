#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <gputally/pipeline.hpp>

#include "control/pipeline/message.hpp"
#include "model/pipeline.hpp"

namespace gputally {
struct DaemonRequest;
struct HttpReply;
}  // namespace gputally

namespace gputally::stages {

/// What the first rank knows of the job when it looks for a plan.
struct PlanRequest {
  PipelineShape shape;
  int ranks = 0;
  int replicas = 0;
  std::string profile;
  std::string plan;
  std::string server;
  std::string save_to;
};

struct PlanNews {
  bool wants_profile = false;
  /// Only if it differs from the last.
  std::optional<Directive> directive;
  std::string server_job;
  /// Worth telling the user, but no reason to stop.
  std::optional<Warning> remark;
};

/// Where plans come from. Its calls may take long, and throw `Error`.
class PlanSource {
 public:
  PlanSource() = default;
  PlanSource(const PlanSource&) = delete;
  PlanSource& operator=(const PlanSource&) = delete;
  virtual ~PlanSource() = default;

  virtual void take_profile(const PipelineProfile& profile) = 0;
  virtual void take_notice(const Straggler& straggler) = 0;
  virtual PlanNews news() = 0;
};

/// Plans in this process, or reads a saved plan.
std::unique_ptr<PlanSource> local_plans(const PlanRequest& request);
/// Registers the job with `gputally serve`. `answer`, if given, takes the place of the connection.
std::unique_ptr<PlanSource> served_plans(
    const PlanRequest& request, std::function<HttpReply(const DaemonRequest&)> answer = nullptr);

/// Throws unless the plan has the instructions that a pipeline of this shape runs.
void check_fit(const PipelinePlan& plan, const PipelineShape& shape);
Warning no_straggler_plan();
/// For no straggler, with the plan's chosen clocks.
Directive directive_from(const PipelinePlan& plan);

}  // namespace gputally::stages
