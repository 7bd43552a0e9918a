#include "formats/fitted/model_file.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/json_string.hpp"
#include "formats/fitted/regressor_json.hpp"
#include "formats/fitted/stored_json.hpp"
#include "model/predict/fingerprint.hpp"

namespace gputally::predict {
namespace {

constexpr StoredFormat kModelFormat{
    .name = "gputally-model", .version = 1, .remedy = "Make it again with `gputally predict fit`."};

constexpr std::array kStoredFamilies{Family::kMlp, Family::kCnn, Family::kTransformer,
                                     Family::kOther};
/// A factor of 20,000, or far beyond any activity.
constexpr double kWidestResidual = 10;

constexpr std::string_view mode_word(Mode mode) {
  return mode == Mode::kTraining ? "training" : "inference";
}

std::string band_members(const ErrorBand& band) {
  return fmt::format(R"("rows": {}, "half_width": {}, "coverage": {})", band.rows,
                     json_number(band.half_width), json_number(band.coverage));
}

ErrorBand band_in(const StoredValue& stored) {
  return {.half_width = stored["half_width"].number(0, 10 * kWidestResidual),
          .rows = stored["rows"].whole(1, 1'000'000'000),
          .coverage = stored["coverage"].number_or_null(0, 1)};
}

Family family_in(const StoredValue& stored) {
  return stored["family"].one_of(kStoredFamilies, [](Family each) { return name_of(each); });
}

std::string real_errors_json(const RealErrors& real) {
  std::vector<std::string> platforms;
  std::ranges::transform(real.platforms, std::back_inserter(platforms), json_string);
  return fmt::format(R"({{"family": "{}", "mode": "{}", "quantity": "{}", {}, "platforms": [{}]}})",
                     name_of(real.family), mode_word(real.mode), key_of(real.quantity),
                     band_members(real.band), fmt::join(platforms, ", "));
}

RealErrors real_errors_in(const StoredValue& stored) {
  RealErrors real{
      .family = family_in(stored),
      .mode = stored["mode"].one_of(std::array{Mode::kTraining, Mode::kInference}, mode_word),
      .quantity = stored["quantity"].quantity(),
      .band = band_in(stored)};
  for (const StoredValue& platform : stored["platforms"].list())
    real.platforms.push_back(platform.text());
  return real;
}

std::string lesson_json(const Lesson& lesson) {
  return fmt::format(
      "{{\"family\": \"{}\", \"quantity\": \"{}\", {}, \"fitted_error\": {}, \"bound\": {},\n"
      "\"domain\": {},\n\"baseline\": {},\n\"trees\": {}}}",
      name_of(lesson.family), key_of(lesson.quantity), band_members(lesson.band),
      json_number(lesson.fitted_error), json_number(lesson.bound), domain_json(lesson.domain),
      lesson.baseline ? ensemble_json(*lesson.baseline) : "null", forest_json(lesson.trees));
}

Lesson lesson_in(const StoredValue& stored) {
  Lesson lesson{.family = family_in(stored),
                .quantity = stored["quantity"].one_of(kLabelledQuantities, key_of),
                .domain = domain_in(stored["domain"]),
                .trees = forest_in(stored["trees"]),
                .bound = stored["bound"].number(0, kWidestResidual),
                .band = band_in(stored),
                .fitted_error = stored["fitted_error"].number(0, 1e30)};
  if (stored["baseline"]) lesson.baseline = ensemble_in(stored["baseline"]);
  return lesson;
}

}  // namespace

std::string model_json(const FittedModel& model) {
  std::vector<std::string> constants;
  for (const ConstantField& field : constant_fields())
    constants.push_back(fmt::format("\"{}\": {}", field.name, model.constants.*field.member));
  std::vector<std::string> real_errors;
  std::ranges::transform(model.real_errors, std::back_inserter(real_errors), real_errors_json);
  std::vector<std::string> lessons;
  std::ranges::transform(model.lessons, std::back_inserter(lessons), lesson_json);
  return fmt::format(
      "{}\"method\": \"{}\",\n\"seed\": {},\n\"constants\": {{\n{}\n}},\n"
      "\"real_errors\": [\n{}\n],\n\"lessons\": [\n{}\n]\n}}\n",
      opening_of(kModelFormat), name_of(model.method), model.seed, fmt::join(constants, ",\n"),
      fmt::join(real_errors, ",\n"), fmt::join(lessons, ",\n"));
}

FittedModel parse_model(std::string_view json, const std::string& name) {
  FittedModel model{.id = Fingerprint().add(json).text()};
  parse_stored(json, name, kModelFormat, [&](const StoredValue& stored) {
    model.method = stored["method"].one_of(kMethods, [](Method each) { return name_of(each); });
    model.seed = stored["seed"].whole(0, std::int64_t{1} << 53);
    for (const ConstantField& field : constant_fields()) {
      // One that is absent keeps its rule of thumb. A fit can end a rounding beyond its bounds.
      if (const StoredValue constant = stored["constants"][field.name])
        model.constants.*field.member = constant.number(field.low / 2, field.high * 2);
    }
    for (const StoredValue& real : stored["real_errors"].list())
      model.real_errors.push_back(real_errors_in(real));
    for (const StoredValue& lesson : stored["lessons"].list())
      model.lessons.push_back(lesson_in(lesson));
  });
  return model;
}

}  // namespace gputally::predict
