#include <memory>

#include "app/tune/pipeline/pipeline_command.hpp"
#include "cli/commands.hpp"
#include "cli/pipeline_flags.hpp"

namespace gputally {

void add_tune_pipeline(CLI::App& tune, Action& action) {
  CLI::App& app = *tune.add_subcommand(
      "pipeline", "Plan lower clocks for the stages of a pipeline that would only wait");
  const auto request = std::make_shared<TunePipelineRequest>();
  PipelineOptions& options = request->options;
  app.add_option("PROFILE", request->profile_path,
                 "A table of stage, instruction, frequency, time and energy")
      ->type_name("")
      ->required();

  app.option_defaults()->group("Pipeline");
  const PipelineFlags flags(app, options);

  app.option_defaults()->group("Goal, by default no slowdown");
  CLI::Option* deadline = add_duration(app, "--deadline", options.deadline_s,
                                       "The seconds that an iteration may take", 0);
  app.add_option("--straggler", options.straggler,
                 "Keep up with a pipeline that takes this many times as long, such as 1.2")
      ->type_name("FACTOR")
      ->excludes(deadline);
  CLI::Option* points = add_whole(app, "--frontier-points", options.frontier_points,
                                  "How many other iteration times to plan for; by default 16", 0,
                                  kMostFrontierPoints);
  app.add_option("--plan", request->priced_path,
                 "Price this plan, ours or Perseus's, instead of making one")
      ->type_name("FILE")
      ->excludes(deadline, points, flags.schedule, flags.chunks);

  add_output_flags(app, request->output);
  app.add_option("-o,--output", request->plan_path, "Write the plan")->type_name("FILE");
  app.callback([request, &action] { action = [request] { run_tune_pipeline(*request); }; });
}

}  // namespace gputally
