#include <memory>

#include "app/record/lint_command.hpp"
#include "app/record/record_command.hpp"
#include "app/record/script_command.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/job_line.hpp"

namespace gputally {
namespace {

void add_capture_flags(CLI::App& app, CaptureRequest& capture) {
  app.option_defaults()->group("Capture");
  std::map<std::string, std::optional<launch::Profiler>> profilers{
      {"torch", launch::Profiler::kTorch}};
  for (const launch::ProfilerInfo& info : launch::kProfilerPrograms)
    profilers.emplace(info.name, info.profiler);
  add_choice(app, "--profiler", "By default the best that this machine has", profilers,
             capture.profiler);
  add_duration(app, "--delay", capture.delay_s, "The seconds before the window; by default 0", 0);
  add_duration(app, "--duration", capture.duration_s, "Its length; by default 60. The job runs on",
               0.1);
  add_whole(app, "--skip", capture.skip, "For torch the steps before it, 5; for ncu the kernels, 0",
            0);
  add_whole(app, "--count", capture.count, "For torch its steps, 5; for ncu its kernels, 100");
  add_repeatable(app, "--profiler-option", "WORD", "One of the profiler's own, as --NAME=VALUE",
                 [&capture](const Texts& words) { capture.profiler_options = words; });
}

void add_record(CLI::App& profile, Action& action, std::span<const char* const>& line) {
  CLI::App& app = *profile.add_subcommand("record", "Run a command under a profiler, and report");
  const auto request = std::make_shared<RecordRequest>();
  add_capture_flags(app, request->capture);
  add_job_output_flags(app, request->output, request->summary_path, request->is_quiet);
  app.add_option("-o,--output", request->folder,
                 "For the captures; by default profile, or profile-JOB.STEP")
      ->type_name("DIR");
  app.usage("gputally profile record [OPTIONS] -- COMMAND...");
  app.footer(
      "The command's streams, signals and exit status are as without gputally.\n"
      "  gputally profile record --delay 60 --duration 20 -- python train.py\n"
      "  srun gputally profile record --html profile.html -- python train.py");
  app.callback([request, &action] {
    if (request->command.empty())
      throw UsageError("there is no command to run", "Put it after `--`.");
    action = [request] { run_and_record(*request); };
  });
  JobLine job = take_job(app, line);
  request->flags = std::move(job.flags);
  request->command = std::move(job.command);
}

void add_allocation_flags(CLI::App& app, ScriptRequest& request) {
  app.option_defaults()->group("Allocation");
  constexpr int kMost = 100'000;
  add_whole(app, "--nodes", request.nodes, "By default 1", 1, kMost);
  CLI::Option* in_all = add_whole(app, "--gpus", request.gpus,
                                  "On all nodes together; by default one on each", 1, kMost);
  add_whole(app, "--gpus-per-node", request.gpus, "Or on each node", 1, kMost)->excludes(in_all);
  add_whole(app, "--ntasks-per-node", request.tasks, "By default 1, as torchrun wants", 1, kMost);
  const auto is_time = [](const std::string& time) {
    return time.empty() || time.find_first_not_of("0123456789:-") != std::string::npos
               ? "give Slurm's form, such as 00:30:00"
               : "";
  };
  app.add_option("--time", request.time, "The time limit; by default 00:30:00")
      ->check(is_time)
      ->type_name("[D-]HH:MM:SS");
  app.add_option("--job-name", request.job_name, "By default profile")->type_name("NAME");
  ScriptSettings& site = request.site;
  app.option_defaults()->group("In place of the settings");
  app.add_option("--gpu-model", site.gpu_model, "Slurm's name for it, such as a100")
      ->type_name("NAME");
  app.add_option("--partition", site.partition)->type_name("NAME");
  app.add_option("--account", site.account)->type_name("NAME");
  add_repeatable(app, "--module", "NAME", "One to load",
                 [&site](const Texts& names) { site.modules = names; });
  add_repeatable(app, "--sbatch-option", "WORD", "One more, as --NAME=VALUE",
                 [&site](const Texts& words) { site.sbatch_options = words; });
  add_settings_flag(app, request.settings.file);
}

void spread_gpus_over_nodes(ScriptRequest& request) {
  if (request.gpus % request.nodes != 0) {
    throw UsageError(
        fmt::format("--gpus {} cannot be spread evenly over {} nodes", request.gpus, request.nodes),
        "It is their total, as for sbatch. --gpus-per-node gives each node's.");
  }
  request.gpus /= request.nodes;
}

void add_script(CLI::App& profile, Action& action, std::span<const char* const>& line) {
  CLI::App& app = *profile.add_subcommand("script", "Write a batch script that profiles a command");
  const auto request = std::make_shared<ScriptRequest>();
  app.add_option("-o,--output", request->output_path, "In place of standard output")
      ->type_name("FILE");
  add_allocation_flags(app, *request);
  add_capture_flags(app, request->capture);
  app.usage("gputally profile script [OPTIONS] -- COMMAND...");
  app.footer("  gputally profile script --gpus 2 --delay 60 -- python train.py | sbatch");
  app.callback([request, &app, &action] {
    if (request->command.empty())
      throw UsageError("there is no command to profile", "Put it after `--`.");
    if (app.count("--gpus") > 0) spread_gpus_over_nodes(*request);
    action = [request] { write_batch_script(*request); };
  });
  request->command = take_job(app, line).command;
}

void add_lint(CLI::App& profile, Action& action) {
  CLI::App& app = *profile.add_subcommand(
      "lint", "Find the mistakes that spoil a profile; status 3 if there are any");
  const auto request = std::make_shared<LintRequest>();
  app.add_option("FILE", request->paths, "Batch scripts, Python or CUDA sources, or folders")
      ->required()
      ->type_name("");
  app.add_flag("--json", request->json, "Print JSON in place of the list");
  app.callback([request, &action] { action = [request] { run_lint(*request); }; });
}

}  // namespace

void add_profile_record(CLI::App& profile, Action& action, std::span<const char* const>& line) {
  add_record(profile, action, line);
  add_script(profile, action, line);
  add_lint(profile, action);
}

}  // namespace gputally
