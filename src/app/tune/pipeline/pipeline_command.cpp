#include "app/tune/pipeline/pipeline_command.hpp"

#include <cstdio>

#include <fmt/format.h>

#include "base/error.hpp"
#include "formats/pipeline/pipeline_files.hpp"
#include "report/tune/pipeline_report.hpp"
#include "tune/pipeline/planner.hpp"

namespace gputally {

void run_tune_pipeline(const TunePipelineRequest& request) {
  check_outputs(request.output, {request.profile_path, request.priced_path});
  check_outputs({.html_path = request.plan_path}, {request.profile_path, request.priced_path});
  if (request.plan_path == "-")
    throw UsageError("standard output is for the result", "Use --json, which is a plan too.");
  if (!request.plan_path.empty() && request.plan_path == request.output.html_path)
    throw UsageError("--output and --html name the same file", "Give each its own.");

  PipelineOptions options = request.options;
  const PipelineProfile profile = read_pipeline_profile(request.profile_path);
  std::optional<PipelinePlan> given;
  if (!request.priced_path.empty()) {
    given = read_pipeline_plan(request.priced_path);
    options.schedule = given->schedule;
    options.chunks = given->chunks;
    if (options.microbatches == 0) options.microbatches = given->microbatches;
    if (!options.blocking_power_w) options.blocking_power_w = given->blocking_power_w;
  }
  if (options.microbatches == 0)
    throw UsageError("--microbatches is missing", "Give the number in one iteration.");
  if (!options.blocking_power_w && !profile.blocking_power_w) {
    throw UsageError("the profile does not say what a GPU draws while it waits",
                     "Give --blocking-power. Perseus measured 84 W on an A100 and 70 W on an A40.");
  }

  const pipeline::Graph graph = pipeline::graph_of(profile, options);
  const PipelinePlan plan =
      given ? pipeline::priced(graph, *given) : pipeline::plan_of(graph, options);
  Document document = pipeline::document_of(graph, plan, options);
  document.json_members = {{"plan", clock_pairs_json(plan, plan.chosen)},
                           {"alternatives", alternatives_json(plan)}};
  if (!request.plan_path.empty()) {
    write_pipeline_plan(request.plan_path, plan);
    document.hint.clear();
  }
  publish(document, request.output);
  if (!request.plan_path.empty() && !request.output.json)
    static_cast<void>(std::fputs(fmt::format("Wrote {}\n", request.plan_path).c_str(), stderr));
}

}  // namespace gputally
