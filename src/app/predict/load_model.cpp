#include "app/predict/load_model.hpp"

#include <algorithm>
#include <filesystem>

#include "base/system.hpp"
#include "formats/fitted/calibrations_file.hpp"
#include "formats/fitted/model_file.hpp"
#include "formats/fitted/stored_json.hpp"

namespace gputally::predict {
namespace {

std::string variable_or_empty(const char* name) { return environment_variable(name).value_or(""); }

std::string usual_calibrations_file() {
  const std::string config = variable_or_empty("XDG_CONFIG_HOME");
  const std::string home = variable_or_empty("HOME");
  if (config.empty() && home.empty()) return std::string(kNoCalibrations);
  return (config.empty() ? home + "/.config" : config) + "/gputally/calibrations.json";
}

}  // namespace

std::string calibrations_file(const std::string& path) {
  return path.empty() ? usual_calibrations_file() : path;
}

FittedModel load_model(const std::string& model_path, const std::string& calibrations_path,
                       std::vector<Notice>& notices) {
  FittedModel model = model_path.empty() ? parse_model(shipped_model_json(), "the shipped model")
                                         : parse_model(read_stored(model_path), model_path);
  const std::string file = calibrations_file(calibrations_path);
  std::error_code ignored;
  if (file == kNoCalibrations) return model;
  if (calibrations_path.empty() && !std::filesystem::exists(file, ignored)) return model;

  model.calibrations = parse_calibrations(read_stored(file), file);
  const auto is_stale = [&](const SiteCorrection& each) { return each.model != model.id; };
  if (std::ranges::any_of(model.calibrations.corrections, is_stale)) {
    notices.push_back(
        {.id = "calibrations-stale",
         .level = Notice::Level::kWarning,
         .text = "Some of the site's corrections were fitted to another model's errors, and are "
                 "left out. Each run still corrects its own network.",
         .remedy = "Give the same runs to `gputally predict calibrate` again."});
  }
  return model;
}

}  // namespace gputally::predict
