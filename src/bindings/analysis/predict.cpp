#include <filesystem>
#include <iterator>
#include <variant>

#include <fmt/format.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "app/predict/calibrate_command.hpp"
#include "app/predict/learning_commands.hpp"
#include "app/predict/predict_command.hpp"
#include "base/error.hpp"
#include "base/output_file.hpp"
#include "bindings/analysis/analysis.hpp"
#include "formats/network/read_networks.hpp"

// python/gputally/_predict/calls.py gives these their public form.
namespace gputally::bindings {
namespace {

using namespace nb::literals;
using Path = std::filesystem::path;
using Paths = std::vector<Path>;
using Words = std::map<std::string, std::string>;
/// A file, or a name with the text that a file would hold.
using NetworkSource = std::variant<std::pair<std::string, std::string>, Path>;

std::vector<std::string> path_texts(const Paths& paths) { return {paths.begin(), paths.end()}; }

std::vector<predict::Network> networks_in(const NetworkSource& source) {
  const auto* path = std::get_if<Path>(&source);
  std::vector<predict::Network> networks;
  for (predict::LabelledRun& run :
       path != nullptr
           ? predict::read_networks({*path})
           : predict::parse_networks(std::get<0>(source).second, std::get<0>(source).first)) {
    if (!run.problem.empty()) {
      throw Error(fmt::format("{}:{}: {}", run.path, run.line, run.problem),
                  "Predict the table on its own, and such a row keeps its place.");
    }
    networks.push_back(std::move(run.network));
  }
  return networks;
}

Document predict_sources(const std::vector<NetworkSource>& sources, const Words& options) {
  predict::PredictRequest request{.options = {options.begin(), options.end()}};
  for (const NetworkSource& source : sources) {
    // A request puts its files first, so one that follows a module must be read here.
    if (std::holds_alternative<Path>(source) && request.networks.empty())
      request.paths.push_back(std::get<Path>(source));
    else
      std::ranges::move(networks_in(source), std::back_inserter(request.networks));
  }
  return predict::predict_document(request);
}

Document calibrate_source(const NetworkSource& source, predict::CalibrateRequest request) {
  if (const auto* path = std::get_if<Path>(&source))
    request.network_path = *path;
  else
    request.network = std::move(networks_in(source).front());
  return predict::calibrate_document(request);
}

void bind_predictions(nb::module_& module) {
  module.def(
      "predict",
      [](const std::vector<NetworkSource>& sources, const Words& options) {
        return without_gil([&] { return predict_sources(sources, options); });
      },
      "sources"_a, "options"_a);
  module.def(
      "gpus",
      [](const Words& options) { return predict::gpus_document({options.begin(), options.end()}); },
      "options"_a);
  module.def("option_names", [] {
    std::vector<std::string> names;
    for (const predict::OptionHelp& option : predict::predict_options())
      names.emplace_back(option.name);
    return names;
  });
  module.def(
      "write_file", [](const Path& path, const std::string& text) { write_file(path, text); },
      "path"_a, "text"_a);
}

void bind_learning(nb::module_& module) {
  module.def(
      "fit",
      [](const Paths& data, const std::string& method, std::uint64_t seed, unsigned threads,
         const Path& output) {
        const predict::FitRequest request{.learning = {.paths = path_texts(data),
                                                       .method = method,
                                                       .seed = seed,
                                                       .threads = threads},
                                          .output_path = output};
        return without_gil([&] { return predict::fit_document(request); });
      },
      "data"_a, "method"_a, "seed"_a, "threads"_a, "output"_a);
  module.def(
      "evaluate",
      [](const Paths& data, const std::string& method, std::uint64_t seed, unsigned threads,
         const std::optional<std::vector<std::string>>& baselines, int folds) {
        predict::EvaluateRequest request{.learning = {.paths = path_texts(data),
                                                      .method = method,
                                                      .seed = seed,
                                                      .threads = threads},
                                         .folds = folds};
        if (baselines) request.baselines = *baselines;
        return without_gil([&] { return predict::evaluate_document(request); });
      },
      "data"_a, "method"_a, "seed"_a, "threads"_a, "baselines"_a.none(), "folds"_a);
  module.def(
      "calibrate",
      [](const NetworkSource& source, const Paths& samples, std::optional<double> step_time,
         const std::string& job, const std::string& node, const std::vector<std::string>& devices,
         const std::string& since, const std::string& until, const Words& options) {
        const predict::CalibrateRequest request{
            .samples = {.paths = path_texts(samples),
                        .job = job,
                        .node = node,
                        .devices = devices,
                        .since = since,
                        .until = until},
            .step_s = step_time ? Maybe<>(*step_time) : std::nullopt,
            .options = {options.begin(), options.end()}};
        return without_gil([&] { return calibrate_source(source, request); });
      },
      "source"_a, "samples"_a, "step_time"_a.none(), "job"_a, "node"_a, "devices"_a, "since"_a,
      "until"_a, "options"_a);
}

}  // namespace

void bind_predict(nb::module_& module) {
  bind_predictions(module);
  bind_learning(module);
}

}  // namespace gputally::bindings
