#pragma once

#include <functional>
#include <span>

#include <CLI/CLI.hpp>

/// Each adds its subcommand, which sets `action` if it is the one chosen.
namespace gputally {

using Action = std::function<void()>;

void add_report(CLI::App& parent, Action& action);
void add_job_command(CLI::App& parent, Action& action);
void add_import(CLI::App& parent, Action& action);
void add_query(CLI::App& parent, Action& action);
void add_example(CLI::App& parent, Action& action);
/// Takes the job's own words off the end of `line`, since CLI11 would interpret some of them.
void add_run(CLI::App& parent, Action& action, std::span<const char* const>& line);
/// `line` is as for `add_run`.
void add_profile(CLI::App& parent, Action& action, std::span<const char* const>& line);
void add_predict(CLI::App& parent, Action& action);
void add_watch(CLI::App& parent, Action& action);
void add_doctor(CLI::App& parent, Action& action);
void add_restore(CLI::App& parent, Action& action);
void add_serve(CLI::App& parent, Action& action);

/// This goes under `profile`, and adds `record`, `script` and `lint`.
void add_profile_record(CLI::App& profile, Action& action, std::span<const char* const>& line);

/// This goes under `predict`, and adds `fit`, `evaluate` and `calibrate`.
void add_predict_learning(CLI::App& predict, Action& action);

/// These go under `tune`. `line` is as for `add_run`.
void add_tune_power(CLI::App& tune, Action& action, std::span<const char* const>& line);
void add_tune_batch(CLI::App& tune, Action& action);
void add_tune_pipeline(CLI::App& tune, Action& action);

}  // namespace gputally
