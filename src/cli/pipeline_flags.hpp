#pragma once

#include <map>
#include <string>

#include <gputally/pipeline_plan.hpp>

#include "cli/flags.hpp"
#include "model/pipeline.hpp"

namespace gputally {

/// What `tune pipeline` and `serve` need to know of a pipeline, besides its profile.
struct PipelineFlags {
  PipelineFlags(CLI::App& app, PipelineOptions& options) {
    microbatches =
        add_whole(app, "--microbatches", options.microbatches, "In one iteration", 1, 1'000'000);
    blocking_power = app.add_option("--blocking-power", options.blocking_power_w,
                                    "What a GPU draws while it waits; by default the profile's")
                         ->type_name("W");
    std::map<std::string, PipelineSchedule> schedules;
    using enum PipelineSchedule;
    for (const PipelineSchedule each : {k1f1b, kGpipe, kInterleaved, kEarlyRecomputation})
      schedules.emplace(name_of(each), each);
    add_choice(app, "--schedule", "By default 1f1b", schedules, options.schedule);
    schedule = app.get_option("--schedule");
    chunks =
        add_whole(app, "--chunks", options.chunks,
                  "The stages on each GPU, if interleaved; by default 2", 1, kMostPipelineStages);
  }

  CLI::Option* microbatches;
  CLI::Option* blocking_power;
  CLI::Option* schedule;
  CLI::Option* chunks;
};

}  // namespace gputally
