#include "app/predict/predict_command.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "app/predict/load_model.hpp"
#include "app/predict/offers.hpp"
#include "app/predict/setups.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/network/read_networks.hpp"
#include "report/predict/predict_report.hpp"

namespace gputally::predict {
namespace {

InputSummary summary_of_runs(const std::string& path, const std::vector<LabelledRun>& runs) {
  constexpr std::size_t kRejectedShown = 5;
  InputSummary input{.name = to_clean_utf8(path), .rows = std::ssize(runs)};
  for (const LabelledRun& run : runs) {
    if (input.format.empty()) input.format = run.network.format;
    if (run.problem.empty()) continue;
    ++input.rejected;
    if (input.first_rejected.size() < kRejectedShown)
      input.first_rejected.push_back({.line = run.line, .reason = run.problem});
  }
  return input;
}

PredictResults networks_of(const PredictRequest& request) {
  PredictResults results;
  for (const std::string& path : request.paths) {
    std::vector<LabelledRun> runs = read_networks({path});
    results.inputs.push_back(summary_of_runs(path, runs));
    for (LabelledRun& run : runs) {
      results.entries.push_back({.run = std::move(run),
                                 .input = results.inputs.size() - 1,
                                 .own_path = runs.size() == 1 && path != "-" ? path : ""});
    }
  }
  for (const Network& network : request.networks)
    results.entries.push_back({.run = {.network = network}});
  if (results.entries.empty()) {
    throw Error("the inputs describe no network",
                "Give a config.json, a torchinfo or torchsummary table, or an ONNX file.");
  }
  return results;
}

FittedModel model_for(const Asked& asked, std::vector<Notice>& notices) {
  const PredictSettings& settings = asked.settings();
  FittedModel model = load_model(asked.model_path(), asked.calibrations_path(), notices);
  if (settings.context_mib) {
    notices.push_back({.id = "context-from-settings",
                       .text = fmt::format("The settings give a process a context of {:.0f} MiB, "
                                           "in place of the {:.0f} MiB that was fitted.",
                                           *settings.context_mib, model.constants.context_mib)});
    model.constants.context_mib = *settings.context_mib;
    // It was measured with the model's own context.
    for (Lesson& lesson : model.lessons) lesson.band.coverage = {};
  }
  return model;
}

/// Leaves out the sweep where it would be neither read nor quick.
Question question_for(const Asked& asked, std::size_t networks) {
  if (asked.wants_sweep() && networks > kMostCompared) {
    throw UsageError(fmt::format("a sweep is for up to {} networks", kMostCompared),
                     "Give fewer, or drop the sweep.");
  }
  Question question = asked.question();
  if (networks > 1 && !asked.wants_sweep()) question.swept_offers.clear();
  return question;
}

/// A sweep passes over the GPUs that cannot run the job, which will not do for one that was named.
void check_swept_gpus(const Asked& asked, const Setup& setup) {
  if (!asked.options().has("sweep-gpus")) return;
  for (const Offer& offer : asked.question().swept_offers) check_setup(moved_to(offer, setup));
}

}  // namespace

Document predict_document(const PredictRequest& request) {
  const Asked asked(request.options);
  PredictResults results = networks_of(request);
  std::vector<const Network*> networks;
  networks.reserve(results.entries.size());
  for (const PredictEntry& entry : results.entries) networks.push_back(&entry.run.network);
  asked.check_against(networks);
  const Question question = question_for(asked, networks.size());
  const FittedModel model = model_for(asked, results.notices);

  for (std::size_t i = 0; i < networks.size(); ++i) {
    PredictEntry& entry = results.entries[i];
    if (!entry.run.problem.empty()) continue;
    const Predictor predictor{.model = &model, .network = networks[i], .edges = question.edges};
    const Setup setup = asked.setup_for(*networks[i], i);
    check_swept_gpus(asked, setup);
    entry.defaults = asked.defaults_in(setup);
    entry.job = placed(question.offer, predictor(setup), question.length);
    if (networks.size() <= kMostAdvised)
      entry.alternatives = alternatives_to(predictor, *entry.job, question);
  }
  results.options = asked.options().words();
  results.has_site_gpus = !asked.settings().offers.empty();
  results.shows_sweep = asked.wants_sweep();
  results.requires_fit = request.requires_fit;
  return predictions_report(results);
}

Document gpus_document(const OptionWords& options) {
  return gpus_report(load_predict_settings(Options(options).text("settings")).offers);
}

void run_predict(const PredictRequest& request, const OutputRequest& output) {
  std::vector<std::string> inputs = request.paths;
  for (const char* name : {"settings", "model", "calibrations"}) {
    if (request.options.contains(name)) inputs.push_back(request.options.at(name));
  }
  check_outputs(output, inputs);
  publish(predict_document(request), output);
}

}  // namespace gputally::predict
