#include <memory>

#include "app/predict/calibrate_command.hpp"
#include "app/predict/learning_commands.hpp"
#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/predict_flags.hpp"

namespace gputally {
namespace {

void add_learning_flags(CLI::App& app, predict::LearningRequest& request) {
  app.add_option("DATA", request.paths, "Tables of labelled runs, or a folder of them")
      ->type_name("")
      ->required();
  app.add_option("--method", request.method,
                 "trees (the default), formula, mlp-regressor or mlp-classifier")
      ->type_name("NAME");
  add_whole(app, "--seed", request.seed, "For what is drawn at random; by default 1", 0,
            kLargestSeed);
  add_whole(app, "--threads", request.threads, "By default the cores that you may use", 1, 1024);
}

/// Adds the output's flags, and publishes what `make` gives for the request.
template <typename Request>
void publish_on_call(CLI::App& app, Action& action, const std::shared_ptr<Request>& request,
                     const Texts& inputs, Document (*make)(const Request&)) {
  const auto output = std::make_shared<OutputRequest>();
  add_output_flags(app, *output);
  app.callback([=, &action, &inputs] {
    action = [=, &inputs] {
      check_outputs(*output, inputs);
      publish(make(*request), *output);
    };
  });
}

void add_predict_fit(CLI::App& parent, Action& action) {
  CLI::App& app = *parent.add_subcommand("fit", "Make a model from labelled runs");
  const auto request = std::make_shared<predict::FitRequest>();
  add_learning_flags(app, request->learning);
  app.add_option("-o,--output", request->output_path, "Where to write it, for `predict --model`")
      ->type_name("FILE")
      ->required();
  publish_on_call(app, action, request, request->learning.paths, predict::fit_document);
}

void add_predict_evaluate(CLI::App& parent, Action& action) {
  CLI::App& app = *parent.add_subcommand(
      "evaluate", "Score a method and its baselines on runs that they were not fitted to");
  const auto request = std::make_shared<predict::EvaluateRequest>();
  add_learning_flags(app, request->learning);
  add_list(app, "--baselines", "NAME", "Methods to score beside it, or none; by default all",
           request->baselines);
  add_whole(app, "--folds", request->folds, "By default 5", 0);
  publish_on_call(app, action, request, request->learning.paths, predict::evaluate_document);
}

void add_predict_calibrate(CLI::App& parent, Action& action) {
  CLI::App& app =
      *parent.add_subcommand("calibrate", "Correct predictions by one of your own runs");
  const auto request = std::make_shared<predict::CalibrateRequest>();
  predict::RunSamples& samples = request->samples;
  app.add_option("NETWORK", request->network_path, "Its description, as for a prediction")
      ->type_name("")
      ->required();
  app.add_option("SAMPLES", samples.paths, "A folder from `run --record`, or DCGM's history")
      ->type_name("")
      ->required();
  add_duration(app, "--step-time", request->step_s,
               "The seconds that a step took, to correct time and energy too", 1e-6);
  const auto add_file = [&](const std::string& name, const std::string& help) {
    app.add_option_function<std::string>(
           "--" + name, [request, name](const std::string& path) { request->options[name] = path; },
           help)
        ->type_name("FILE");
  };
  add_file("calibrations", "The file to add it to; by default your own");
  add_file("model", "From `predict fit`, in place of the shipped one");
  add_predict_flags(app, request->options, {"Hardware", "Job", "Training"});
  app.option_defaults()->group("Which samples are the run's");
  app.add_option("--job", samples.job, "The job or pod that they are labelled with")
      ->type_name("ID");
  app.add_option("--node", samples.node, "Their node")->type_name("NAME");
  add_list(app, "--devices", "ID", "Their GPUs, by index or UUID", samples.devices);
  app.add_option("--since", samples.since, "When it began")->type_name("TIME");
  app.add_option("--until", samples.until, "When it ended")->type_name("TIME");
  publish_on_call(app, action, request, samples.paths, predict::calibrate_document);
}

}  // namespace

void add_predict_learning(CLI::App& predict, Action& action) {
  add_predict_fit(predict, action);
  add_predict_evaluate(predict, action);
  add_predict_calibrate(predict, action);
}

}  // namespace gputally
