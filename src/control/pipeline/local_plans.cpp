#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "control/pipeline/plan_source.hpp"

namespace gputally::stages {
namespace {

class LocalPlans final : public PlanSource {
 public:
  explicit LocalPlans(PlanRequest request) : request_(std::move(request)) {
    if (request_.plan.empty()) return;
    plan_ = read_pipeline_plan(request_.plan);
    check_fit(*plan_, request_.shape);
  }

  void take_profile(const PipelineProfile& profile) override {
    if (const int stages = check_profile(profile); stages != request_.shape.stages()) {
      throw Error(fmt::format("the profile has {}, but the pipeline has {}",
                              counted(stages, "stage"), request_.shape.stages()),
                  "Give this pipeline's profile, or give none and let it profile.");
    }
    profile_ = profile;
    if (plan_) return;
    PipelineOptions options = planning_options();
    // Only a saved plan needs a frontier: while the profile is at hand, a straggler gets its own.
    if (request_.save_to.empty()) options.frontier_points = 0;
    plan_ = plan_pipeline(profile, options);
    if (!request_.save_to.empty()) write_pipeline_plan(request_.save_to + "/plan.json", *plan_);
  }

  void take_notice(const Straggler& straggler) override {
    straggler_ = straggler;
    has_told_ = false;
  }

  PlanNews news() override {
    if (!plan_) return {.wants_profile = true};
    if (std::exchange(has_told_, true)) return {};
    Directive directive = directive_from(*plan_);
    if (straggler_.slowdown > 1 && !profile_ && plan_->frontier.empty())
      return {.directive = std::move(directive), .remark = no_straggler_plan()};
    if (straggler_.slowdown > 1) {
      directive.straggler = straggler_;
      if (straggler_.replica) directive.stragglers_clocks_mhz = directive.clocks_mhz;
      directive.clocks_mhz = clocks_for(straggler_.slowdown).clocks_mhz;
    }
    return {.directive = std::move(directive)};
  }

 private:
  [[nodiscard]] PipelineOptions planning_options() const {
    PipelineOptions options{.microbatches = request_.shape.microbatches,
                            .schedule = request_.shape.schedule,
                            .chunks = request_.shape.chunks};
    if (plan_) options.blocking_power_w = plan_->blocking_power_w;
    return options;
  }

  [[nodiscard]] ClockPlan clocks_for(double slowdown) const {
    if (!profile_) return plan_->for_straggler(slowdown);
    PipelineOptions options = planning_options();
    options.straggler = slowdown;
    options.frontier_points = 0;
    return plan_pipeline(*profile_, options).chosen;
  }

  PlanRequest request_;
  std::optional<PipelineProfile> profile_;
  std::optional<PipelinePlan> plan_;
  Straggler straggler_;
  bool has_told_ = false;
};

}  // namespace

std::unique_ptr<PlanSource> local_plans(const PlanRequest& request) {
  return std::make_unique<LocalPlans>(request);
}

}  // namespace gputally::stages
