#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <ranges>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/common/output.hpp"
#include "base/maybe.hpp"

/// The kinds of flag that several commands have. A name takes one kind of value in all of them.
namespace gputally {

using Texts = std::vector<std::string>;

/// The bound of a value that has none of its own.
inline constexpr std::int64_t kBillion = 1'000'000'000;
/// JSON's readers keep no larger number exactly.
inline constexpr std::int64_t kLargestSeed = std::int64_t{1} << 53;

/// Each refuses what is not between its bounds, and spells the rest as CLI11 reads it rightly. Left
/// to itself, that takes `010` for eight and lets NaN through a range.
CLI::Validator whole_between(std::int64_t least, std::int64_t most);
CLI::Validator number_between(double least, double most);
/// Seconds, `15m` or `01:30:00`.
CLI::Validator duration_between(double least_s, double most_s);

CLI::Option* add_whole(CLI::App& app, const std::string& names, auto& number,
                       const std::string& help, std::int64_t least = 1,
                       std::int64_t most = kBillion) {
  return app.add_option(names, number, help)->transform(whole_between(least, most))->type_name("N");
}

/// Unlike `add_option`, this can fill a `Maybe`.
CLI::Option* add_real(CLI::App& app, const std::string& names, auto& number,
                      const std::string& help) {
  return app.add_option_function<double>(names, [&number](double value) { number = value; }, help);
}

CLI::Option* add_number(CLI::App& app, const std::string& names, auto& number,
                        const std::string& help, double least, double most = kBillion) {
  return add_real(app, names, number, help)->transform(number_between(least, most));
}

CLI::Option* add_duration(CLI::App& app, const std::string& names, auto& seconds,
                          const std::string& help, double least_s, double most_s = kBillion) {
  return add_real(app, names, seconds, help)
      ->transform(duration_between(least_s, most_s))
      ->type_name("S");
}

/// A flag with one value that can be given again, so that it never swallows the files after it.
CLI::Option* add_repeatable(CLI::App& app, const std::string& names, const std::string& type,
                            const std::string& help, const std::function<void(const Texts&)>& take);

/// The same, and commas may join its values. `type` is that of one of them.
CLI::Option* add_list(CLI::App& app, const std::string& names, const std::string& type,
                      const std::string& help, Texts& list);

template <typename Choice>
void add_choice(CLI::App& app, const std::string& name, const std::string& help,
                const std::map<std::string, Choice>& choices, Choice& chosen) {
  app.add_option_function<std::string>(
         name, [choices, &chosen](const std::string& word) { chosen = choices.at(word); }, help)
      ->check(CLI::IsMember(choices).description(""))
      ->type_name(fmt::to_string(fmt::join(choices | std::views::keys, "|")));
}

/// Takes `name` for `option` too, but shows it nowhere, since another command gives it another
/// meaning.
void add_unlisted_spelling(CLI::App& app, const std::string& name, CLI::Option* option);

void add_settings_flag(CLI::App& app, std::string& path);
void add_json_flag(CLI::App& app, bool& wants_json);
/// `--json`, `--html` and `--tables`.
void add_output_flags(CLI::App& app, OutputRequest& output);
/// Those, `--summary` and `--quiet`, for a command that wraps a job.
void add_job_output_flags(CLI::App& app, OutputRequest& output, std::string& summary_path,
                          bool& is_quiet);

}  // namespace gputally
