#include <cmath>
#include <memory>

#include "app/tune/batch/batch_commands.hpp"
#include "cli/commands.hpp"
#include "cli/flags.hpp"

namespace gputally {
namespace {

/// The tuner checks its range.
CLI::Option* add_figure(CLI::App& app, const std::string& flag, const std::string& help,
                        Maybe<>& figure) {
  const auto take = [&figure, flag](double value) {
    if (!std::isfinite(value)) throw CLI::ValidationError(flag, "give a finite number");
    figure = value;
  };
  return app.add_option_function<double>(flag, take, help)->type_name("X");
}

void add_job_place(CLI::App& app, BatchJobPlace& place) {
  const auto is_named = [](const std::string& path) { return path.empty() ? "name a file" : ""; };
  CLI::Option* state =
      app.add_option("--state-file", place.state_path, "The file that keeps the job's trials")
          ->type_name("FILE")
          ->check(is_named)
          ->required();
  add_unlisted_spelling(app, "--state", state);
  add_unlisted_spelling(
      app, "--job",
      app.add_option("--job-name", place.name, "Which of the file's jobs")->type_name("NAME"));
}

void add_job_settings(CLI::App& app, batch::Job& job) {
  add_whole(app, "--default", job.default_size, "The batch size to begin with");
  add_whole(app, "--max-epochs", job.max_epochs, "The most epochs of a trial; by default 100", 1,
            batch::kMostEpochs);
  add_figure(app, "--max-power", "The sum of the GPUs' highest power limits", job.max_power_w)
      ->type_name("W");
  app.add_option("--eta", job.eta, "The weight of energy against time, from 0 to 1; by default 0.5")
      ->type_name("X");
  CLI::Option* beta = add_figure(
      app, "--beta", "Stop a trial at this many times the best cost; by default 2", job.beta);
  app.add_flag_callback(
         "--no-early-stop", [&job] { job.beta = {}; }, "Let every trial run to its end")
      ->excludes(beta);
  add_choice(app, "--policy", "How to choose",
             {{"default", batch::PolicyKind::kDefault}, {"zeus", batch::PolicyKind::kZeus}},
             job.policy);
  add_whole(app, "--window", job.window,
            "For a job that keeps changing: trials until evidence is stale");
  add_whole(app, "--seed", job.seed, "For what is drawn at random", 0, kLargestSeed);
}

void add_batch_ask(CLI::App& parent, Action& action) {
  CLI::App& app =
      *parent.add_subcommand("ask", "Begin a trial, and print its number and batch size");
  const auto request = std::make_shared<BatchAskRequest>();
  add_job_place(app, request->place);
  CLI::Option* rate =
      add_figure(app, "--learning-rate", "That of the default size; the trial's is printed too",
                 request->learning_rate);
  add_choice(app, "--scaling", "Of the learning rate: linear for SGD, sqrt for Adam",
             {{"linear", LearningRateScaling::kLinear}, {"sqrt", LearningRateScaling::kSquareRoot}},
             request->scaling);
  rate->needs("--scaling");
  app.get_option("--scaling")->needs(rate);
  app.add_flag("--json", request->json, "Print JSON");

  const std::string group = "The job, which is needed only the first time";
  app.option_defaults()->group(group);
  CLI::Option* sizes =
      add_whole(app, "--sizes", request->job.sizes, "The batch sizes to choose from")
          ->allow_extra_args(false)
          ->delimiter(',')
          ->type_name("N,N");
  add_job_settings(app, request->job);
  add_whole(app, "--expected-runs", request->job.expected_runs,
            "How often the job will be trained in all");
  for (CLI::Option* option : app.get_options())
    if (option->get_group() == group && option != sizes) option->needs(sizes);
  sizes->needs("--default");
  app.callback([request, &action] { action = [request] { run_batch_ask(*request); }; });
}

void add_batch_report(CLI::App& parent, Action& action) {
  CLI::App& app = *parent.add_subcommand(
      "report", "Tell how a trial is going; it should go on only if this prints `running`");
  const auto request = std::make_shared<BatchReportRequest>();
  batch::Progress& progress = request->progress;
  add_job_place(app, request->place);
  add_whole(app, "--trial", request->trial, "The number that `ask` printed")->required();
  app.add_flag("--json", request->json, "Print JSON");

  app.option_defaults()->group("After an epoch, or only after the last");
  CLI::Option* epoch = add_whole(app, "--epoch", progress.epochs, "The epochs done so far");
  add_unlisted_spelling(
      app, "--time",
      add_duration(app, "--elapsed", progress.time_s, "Since the trial began", 0)->needs(epoch));
  add_figure(app, "--energy", "Since the trial began", progress.energy_j)
      ->type_name("J")
      ->needs(epoch);
  app.add_flag("--reached", progress.has_reached, "It has reached the target")->needs(epoch);
  app.add_flag("--missed", progress.is_last, "It has ended by itself, short of the target")
      ->needs(epoch)
      ->excludes("--reached");

  app.option_defaults()->group("After a failure");
  app.add_flag_callback(
         "--crashed", [request] { request->failure = batch::Outcome::kCrashed; },
         "It says nothing of its batch size")
      ->excludes(epoch);
  app.add_flag_callback(
         "--out-of-memory", [request] { request->failure = batch::Outcome::kOutOfMemory; },
         "Neither its batch size nor a larger one is offered again")
      ->excludes(epoch)
      ->excludes("--crashed");
  app.callback([request, &action] {
    if (request->progress.epochs == 0 && !request->failure)
      throw CLI::RequiredError("--epoch, --crashed or --out-of-memory");
    action = [request] { run_batch_report(*request); };
  });
}

void add_batch_history(CLI::App& parent, Action& action) {
  CLI::App& app =
      *parent.add_subcommand("history", "Show the cost by batch size, and the saving so far");
  const auto place = std::make_shared<BatchJobPlace>();
  const auto output = std::make_shared<OutputRequest>();
  add_job_place(app, *place);
  add_output_flags(app, *output);
  app.callback([place, output, &action] { action = [=] { run_batch_history(*place, *output); }; });
}

void add_batch_replay(CLI::App& parent, Action& action) {
  CLI::App& app = *parent.add_subcommand("replay", "Run a policy on recorded traces");
  const auto request = std::make_shared<BatchReplayRequest>();
  batch::TraceChoice& traces = request->traces;
  batch::ReplayPlan& plan = request->plan;
  app.add_option("TRAINING", traces.training_path,
                 "Epochs to each target, as Zeus's summary_train.csv")
      ->type_name("")
      ->required();
  app.add_option("POWER", traces.power_path, "Time and power by limit, as its summary_power_*.csv")
      ->type_name("")
      ->required();
  app.add_option("--workload", traces.workload, "Its dataset, or dataset/network/optimizer")
      ->type_name("NAME");
  add_figure(app, "--target", "One of the table's target metrics", traces.target);
  add_whole(app, "--recurrences", plan.recurrences,
            "By default twice the sizes times the power limits", 1, 100'000);
  add_whole(app, "--seeds", plan.seeds, "How many to average over; by default 200", 1, 1'000'000);
  add_choice(app, "--profiling",
             "A size's first epoch tries every power limit; by default reported",
             {{"reported", batch::Profiling::kReported},
              {"unreported", batch::Profiling::kUnreported},
              {"none", batch::Profiling::kNone}},
             plan.profiling);
  app.option_defaults()->group("The job");
  add_job_settings(app, plan.job);
  app.get_option("--default")->required();
  add_output_flags(app, request->output);
  app.callback([request, &action] { action = [request] { run_batch_replay(*request); }; });
}

}  // namespace

void add_tune_batch(CLI::App& tune, Action& action) {
  CLI::App& app =
      *tune.add_subcommand("batch", "Find the cheapest batch size of a job that recurs");
  app.require_subcommand(1);
  add_batch_ask(app, action);
  add_batch_report(app, action);
  add_batch_history(app, action);
  add_batch_replay(app, action);
}

}  // namespace gputally
