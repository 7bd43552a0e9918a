#include <charconv>
#include <memory>

#include "app/tune/power/power_request.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/job_line.hpp"
#include "cli/measuring_flags.hpp"

namespace gputally {
namespace {

/// `5%` or `0.05`. A bare 1.05 or 5 is refused, since it could mean either of two things.
double slowdown_from(const std::string& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_number = error == std::errc() && number >= 0;
  if (is_number && std::string_view(end) == "%" && number <= 1000) return number / 100;
  if (is_number && *end == '\0' && number < 1) return number;
  throw CLI::ValidationError("--max-slowdown", "give it as 5% or as 0.05");
}

void add_objective_flags(CLI::App& app, TunePowerRequest& request) {
  using enum PowerGoal;
  PowerObjective& objective = request.objective;
  app.option_defaults()->group("Objective");
  add_choice<PowerGoal>(
      app, "--objective", "By default cost, or slowdown with --max-slowdown or a rate",
      {{"cost", kCost}, {"energy", kEnergy}, {"time", kTime}, {"slowdown", kSlowdown}},
      objective.goal);
  add_number(app, "--eta", objective.eta,
             "The weight of energy against time in the cost; by default 0.5", 0, 1)
      ->type_name("X");
  app.add_option_function<std::string>(
         "--max-slowdown",
         [&objective](const std::string& text) { objective.max_slowdown = slowdown_from(text); },
         "How much longer the work may take; by default 5%")
      ->type_name("PART");
}

void add_step_flags(CLI::App& app, TunePowerRequest& request) {
  app.option_defaults()->group("Steps of the command");
  CLI::Option* progress =
      app.add_option("--progress", request.progress_pattern,
                     "Matches a line for each step, or captures a count of them")
          ->type_name("REGEX");
  CLI::Option* skip = app.add_option("--skip-pattern", request.skip_pattern,
                                     "Matches the lines of an evaluation or checkpoint")
                          ->type_name("REGEX")
                          ->needs(progress);
  add_unlisted_spelling(app, "--skip", skip);
  app.add_flag("--terminal", request.fakes_terminal,
               "Make its output seem a terminal, so that it holds no line back")
      ->needs(progress);
  CLI::Option* url = add_counter_flags(app, request.counter)->excludes(progress);
  app.add_flag("--saturated", request.is_saturated,
               "Its clients ask again as soon as they are answered")
      ->needs(url);
}

void add_search_flags(CLI::App& app, TunePowerRequest& request) {
  app.option_defaults()->group("Search");
  app.add_option("--profile,FILE", request.profile_path,
                 "Measurements to use, or with a command to save")
      ->type_name("FILE");
  app.add_option("--workload", request.workload, "What the profile is of; by default the command")
      ->type_name("NAME");
  add_whole(app, "--gpus,--gpu-count", request.profile_gpus,
            "How many GPUs a profile of Zeus's is of", 1, 1'000'000);
  add_number(app, "--min-limit", request.min_limit_w, "The lowest limit to try", 1)->type_name("W");
  add_number(app, "--max-limit", request.max_limit_w,
             "The highest limit to try; by default the one that is found", 1)
      ->type_name("W");
  add_number(app, "--limit-step", request.limit_step_w, "Between limits; by default 25", 1)
      ->type_name("W");
}

void add_rate_flags(CLI::App& app, TunePowerRequest& request) {
  app.option_defaults()->group("Following a rate");
  const auto add_rate = [&](const char* name, const char* help, RateKind kind) {
    const auto take = [&request, kind](const std::string& source) {
      request.rate_source = source;
      request.rate_kind = kind;
    };
    return app.add_option_function<std::string>(name, take, help)->type_name("RATE");
  };
  add_rate("--carbon", "A CSV file or electricity-maps:ZONE", RateKind::kCarbon)
      ->excludes(add_rate("--price-per-kwh", "A CSV file or openei:LABEL", RateKind::kPrice));
  CLI::Option* from = app.add_option("--replay-from", request.replay_from,
                                     "Replay the file from this time, or from its `start`")
                          ->type_name("TIME");
  add_number(app, "--replay-speed", request.replay_speed, "Seconds of it in each real one", 0.001)
      ->type_name("X")
      ->needs(from);
}

/// A flag that would have no effect is refused, since its user relies on it.
void settle_objective(const CLI::App& app, TunePowerRequest& request) {
  PowerGoal& goal = request.objective.goal;
  const bool has_rate = !request.rate_source.empty();
  const bool is_bounded = has_rate || app.count("--max-slowdown") > 0;
  const bool has_eta = app.count("--eta") > 0;
  if (app.count("--objective") == 0 && is_bounded && (has_rate || !has_eta))
    goal = PowerGoal::kSlowdown;
  if (!has_rate && !request.replay_from.empty())
    throw UsageError("there is no rate to replay", "Give --carbon or --price-per-kwh a CSV file.");
  // A recommendation shows every objective's choice, and so uses both.
  if (request.command.empty() && !has_rate) return;
  if (is_bounded && goal != PowerGoal::kSlowdown) {
    throw UsageError(
        fmt::format("the objective `{}` neither bounds the slowdown nor follows a rate",
                    name_of(goal)),
        "Leave out --objective and --eta.");
  }
  if (has_eta && goal != PowerGoal::kCost)
    throw UsageError("--eta belongs to the objective `cost`", "Leave it out.");
}

Action power_action(const CLI::App& app, const std::shared_ptr<TunePowerRequest>& request) {
  settle_objective(app, *request);
  const bool has_steps = !request->progress_pattern.empty() || !request->counter.url.empty();
  if (request->command.empty() && (has_steps || request->profile_path.empty())) {
    throw UsageError("there is no command to tune", "Put it after `--`, or give only a profile.");
  }
  if (!request->command.empty()) {
    if (request->profile_gpus) {
      throw UsageError("--gpus says how many GPUs a profile is of, and a command's are counted",
                       "Leave it out, or choose some by their numbers, as in --devices 0,1.");
    }
    if (has_steps) return [request] { tune_power_of_command(*request); };
    throw UsageError(
        "nothing tells of the command's steps",
        R"(Give a pattern, as in --progress 'step (\d+)', or a server's --units-url.)");
  }
  if (request->max_limit_w)
    throw UsageError("--max-limit belongs to the tuning of a command", "Leave it out.");
  return [request] { recommend_power_limit(*request); };
}

}  // namespace

void add_tune_power(CLI::App& tune, Action& action, std::span<const char* const>& line) {
  CLI::App& app =
      *tune.add_subcommand("power", "Find the GPU power limit that best trades energy for time");
  const auto request = std::make_shared<TunePowerRequest>();
  add_step_flags(app, *request);
  add_objective_flags(app, *request);
  add_search_flags(app, *request);
  add_rate_flags(app, *request);
  add_job_output_flags(app, request->output, request->summary_path, request->is_quiet);
  add_measuring_flags(app, request->measuring);
  app.usage("gputally tune power [OPTIONS] -- COMMAND...\ngputally tune power [OPTIONS] FILE");
  app.footer(
      "The previous limit returns however the command ends. Without a command, it recommends a\n"
      "limit from a profile, gputally's or Zeus's, or from a window log.\n"
      "  gputally tune power --progress 'step (\\d+)' --max-slowdown 5% -- python train.py\n"
      "  gputally tune power --units-url localhost:8000 -- vllm serve MODEL\n"
      "  gputally tune power profile.json --carbon grid.csv");
  app.callback([request, &app, &action] { action = power_action(app, request); });
  request->command = take_job(app, line).command;
}

}  // namespace gputally
