// Profiles and networks, each through its analysis and the renderers.

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <utility>

#include <sqlite3.h>

#include "analysis/profile/comparison.hpp"
#include "app/predict/load_model.hpp"
#include "app/predict/setups.hpp"
#include "app/profile/report_command.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/cells/number.hpp"
#include "formats/fitted/calibrations_file.hpp"
#include "formats/fitted/model_file.hpp"
#include "formats/network/measured_tables.hpp"
#include "formats/network/read_networks.hpp"
#include "formats/profile/sharing/perfetto_export.hpp"
#include "formats/profile/sharing/scrub.hpp"
#include "harness.hpp"
#include "report/predict/predict_report.hpp"
#include "report/profile/diff_report.hpp"

namespace gputally::fuzz {
namespace {

/// Changing a database's bytes would mostly test SQLite, so a case may hold the SQL that makes one.
void make_database(const std::string& path, std::string_view sql) {
  std::filesystem::remove(path);
  sqlite3* opened = nullptr;
  sqlite3_open(path.c_str(), &opened);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database(opened, sqlite3_close);
  sqlite3_exec(opened, "PRAGMA journal_mode = OFF; PRAGMA page_size = 512; BEGIN", nullptr, nullptr,
               nullptr);
  const auto only_filling = [](void* /*unused*/, int action, auto... /*names*/) -> int {
    const bool fills = action == SQLITE_CREATE_TABLE || action == SQLITE_CREATE_INDEX ||
                       action == SQLITE_INSERT || action == SQLITE_UPDATE ||
                       action == SQLITE_READ || action == SQLITE_SELECT ||
                       action == SQLITE_TRANSACTION;
    return fills ? SQLITE_OK : SQLITE_DENY;
  };
  sqlite3_set_authorizer(opened, only_filling, nullptr);
  for (const std::string_view line : split(sql, '\n'))
    sqlite3_exec(opened, std::string(line).c_str(), nullptr, nullptr, nullptr);
  sqlite3_exec(opened, "COMMIT", nullptr, nullptr, nullptr);
}

void read_profile(const Case& input) {
  using namespace profile;
  const ProfileOptions options{.threads = 1};
  std::vector<std::string> paths = input.saved();
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (input.files[i].starts_with("CREATE TABLE")) make_database(paths[i], input.files[i]);
  }
  ProfileRequest request{.output = {.html_path = input.has("page") ? "-" : ""}};
  if (input.has("recording") && paths.size() > 1) {
    request.recordings = {paths.back()};
    paths.pop_back();
  }
  if (input.has("scrub")) {
    scrub_profile(paths.front(), scratch_path("scrubbed"), options);
    return;
  }
  const Profiles profiles = read_profiles(paths, options);
  if (input.has("export")) {
    export_to_perfetto(profiles.timelines, scratch_path("exported.json"));
  } else if (input.has("diff")) {
    const std::span timelines(profiles.timelines);
    const Diagnosis before = diagnose(timelines.first(1), {});
    const Diagnosis after = diagnose(timelines.last(1), {});
    const ProfileComparison comparison = compare_profiles(before, after, {});
    if (comparison.time_ns.difference()) render(diff_report(before, after, comparison, {}), input);
  } else {
    render(profile_document(profiles, request), input);
  }
}

const predict::FittedModel& shipped_model() {
  static const auto model = predict::parse_model(predict::shipped_model_json(), "shipped");
  return model;
}

/// As `predict_document` does, which would read the model anew for each case.
void predict_from(std::string_view description, const predict::FittedModel& model,
                  const Case& input) {
  using namespace predict;
  OptionWords words(input.options.begin(), input.options.end());
  for (const char* name : {"page", "advise", "settings", "model", "calibrations"})
    words.erase(name);
  if (input.has("settings")) words["settings"] = save("settings.toml", input.files.back());
  const Asked asked(std::move(words));

  PredictResults results;
  std::vector<const Network*> networks;
  for (LabelledRun& run : parse_networks(description, "network"))
    results.entries.push_back({.run = std::move(run)});
  networks.reserve(results.entries.size());
  for (const PredictEntry& entry : results.entries) networks.push_back(&entry.run.network);
  if (networks.empty()) return;
  asked.check_against(networks);
  const Question& question = asked.question();
  // Advice takes a hundred predictions, and the report needs it.
  const bool advises = input.has("advise");
  for (std::size_t i = 0; i < networks.size(); ++i) {
    PredictEntry& entry = results.entries[i];
    if (!entry.run.problem.empty()) continue;
    const Predictor predictor{.model = &model, .network = networks[i], .edges = question.edges};
    entry.job =
        placed(question.offer, predictor(asked.setup_for(*networks[i], i)), question.length);
    if (advises) entry.alternatives = alternatives_to(predictor, *entry.job, question);
  }
  if (advises) render(predictions_report(results), input);
}

void read_network(const Case& input) { predict_from(input.text(), shipped_model(), input); }

void read_model(const Case& input) {
  predict_from(input.files.back(), predict::parse_model(input.text(), "model"), input);
}

void read_calibrations(const Case& input) {
  static predict::FittedModel model = shipped_model();
  model.calibrations = predict::parse_calibrations(input.text(), "calibrations");
  expect_json(predict::calibrations_json(model.calibrations));
  predict_from(input.files.back(), model, input);
}

/// The one table stands for each of those that `predict evaluate` looks for, in turn.
void read_measured_table(const Case& input) {
  constexpr std::array kTables{"real_models/cnn_memory.csv", "real_models/memory_vs_estimators.csv",
                               "real_models/timm_memory_faketensor.csv", "neusight/e2e_latency.csv",
                               "llm_foundry/mpt_training_throughput.csv"};
  const std::string folder = scratch_path("measured");
  std::filesystem::remove_all(folder);
  const auto table = static_cast<std::size_t>(parse_digits(input.option("table")).value_or(0));
  save(std::string("measured/") + kTables.at(table % kTables.size()), input.text());
  save("measured/neusight/DLmodel_configs/network.json", input.files.back());
  save("measured/real_models/summaries/network_8.model", input.files.back());
  save("measured/real_models/summaries/text_bs8_sl32.model", input.files.back());
  save("measured/real_models/timm/network.json", input.files.back());
  predict::read_measured_tables(folder);
}

constexpr auto kFileReaders = std::to_array<Reader>({
    {.family = "profiles", .name = "profile", .read = read_profile},
    {.family = "networks", .name = "network", .read = read_network},
    {.family = "networks", .name = "model", .read = read_model},
    {.family = "networks", .name = "calibrations", .read = read_calibrations},
    {.family = "networks", .name = "measured", .read = read_measured_table},
});

}  // namespace

std::span<const Reader> file_readers() { return kFileReaders; }

}  // namespace gputally::fuzz
