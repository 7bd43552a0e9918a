#include <memory>

#include "app/predict/predict_command.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/predict_flags.hpp"

namespace gputally {
namespace {

struct PredictLine {
  predict::PredictRequest request;
  OutputRequest output;
  bool lists_gpus = false;
};

void act_on(const PredictLine& line) {
  if (line.lists_gpus) {
    if (!line.request.paths.empty())
      throw UsageError("--list-gpus takes no file", "Drop one or the other.");
    check_outputs(line.output, {});
    publish(predict::gpus_document(line.request.options), line.output);
  } else if (line.request.paths.empty()) {
    throw UsageError("there is no network to predict for",
                     "Name its description, as in `gputally predict config.json --gpu a100-40gb`.");
  } else {
    predict::run_predict(line.request, line.output);
  }
}

}  // namespace

void add_predict(CLI::App& parent, Action& action) {
  CLI::App& app = *parent.add_subcommand(
      "predict", "Whether a network will fit, how busy the GPU will be and what to request");
  // First, so that they inherit neither a group nor the footer.
  add_predict_learning(app, action);
  app.require_subcommand(0, 1);

  const auto line = std::make_shared<PredictLine>();
  app.add_option("FILE", line->request.paths,
                 "A Hugging Face config.json, a torchinfo or torchsummary table, ONNX or rows "
                 "of CSV; a folder; or - for standard input")
      ->type_name("");
  app.add_flag("--list-gpus", line->lists_gpus, "List the GPUs and slices that --gpu may name");
  add_predict_flags(app, line->request.options,
                    {"Hardware", "Job", "Training", "Whole run", "Sweep", "Method"});
  add_output_flags(app, line->output);
  app.add_flag("--require-fit", line->request.requires_fit,
               "Exit with status 3 unless every network fits for sure");
  app.footer(
      "Several networks are also graded for sharing one GPU. For example:\n"
      "gputally predict config.json --gpu h100 --batch-size 4 --lora-rank 16 --tokens 50M");
  app.callback([line, &app, &action] {
    if (app.get_subcommands().empty()) {
      action = [line] { act_on(*line); };
    } else if (!app.parse_order().empty()) {
      throw UsageError("files and flags stand before the command's last word",
                       "Put them after it, as in `gputally predict evaluate FILE --json`.");
    }
  });
}

}  // namespace gputally
