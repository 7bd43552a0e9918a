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
  add_amount(app, "--delay", "The seconds before the window; by default 0", 0, capture.delay_s)
      ->type_name("S");
  add_amount(app, "--duration", "Its length; by default 60. The job runs on", 0.1,
             capture.duration_s)
      ->type_name("S");
  app.add_option("--skip", capture.skip, "For torch the steps before it, 5; for ncu the kernels, 0")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("N");
  app.add_option("--count", capture.count, "For torch its steps, 5; for ncu its kernels, 100")
      ->check(CLI::PositiveNumber.description(""))
      ->type_name("N");
  add_repeatable(app, "--profiler-option", "WORD", "One of the profiler's own, as --NAME=VALUE",
                 [&capture](const Texts& words) { capture.profiler_options = words; });
}

void add_record(CLI::App& profile, Action& action, std::span<const char* const>& line) {
  CLI::App& app = *profile.add_subcommand("record", "Run a command under a profiler, and report");
  const auto request = std::make_shared<RecordRequest>();
  add_capture_flags(app, request->capture);
  app.option_defaults()->group("Output");
  app.add_option("-o,--output", request->folder,
                 "For the captures; by default profile, or profile-JOB.STEP")
      ->type_name("DIR");
  app.add_option("--summary", request->summary_path, "Write the report as JSON")->type_name("FILE");
  app.add_option("--html", request->html_path, "Write a page that needs nothing else")
      ->type_name("FILE");
  app.add_flag("-q,--quiet", request->is_quiet, "Print only warnings");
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
  const auto add_count = [&](const char* name, int& count, const char* help) {
    app.add_option(name, count, help)
        ->check(CLI::Range(1, 100'000).description(""))
        ->type_name("N");
  };
  add_count("--gpus", request.gpus, "On each node; by default 1");
  add_count("--nodes", request.nodes, "By default 1");
  add_count("--tasks", request.tasks, "On each node; by default 1, as torchrun wants");
  const auto is_time = [](const std::string& time) {
    return time.empty() || time.find_first_not_of("0123456789:-") != std::string::npos
               ? "give Slurm's form, such as 00:30:00"
               : "";
  };
  app.add_option("--time", request.time, "The time limit; by default 00:30:00")
      ->check(is_time)
      ->type_name("TIME");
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
  app.add_option("--settings", request.settings.file, "A gputally.toml to use in place of your own")
      ->type_name("FILE");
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
  app.callback([request, &action] {
    if (request->command.empty())
      throw UsageError("there is no command to profile", "Put it after `--`.");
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
