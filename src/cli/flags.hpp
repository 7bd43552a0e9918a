#pragma once

#include <cmath>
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

/// The kinds of flag that several commands have.
namespace gputally {

using Texts = std::vector<std::string>;

/// A flag with one value that can be given again, so that it never swallows the files after it.
inline CLI::Option* add_repeatable(CLI::App& app, const std::string& names, const std::string& type,
                                   const std::string& help,
                                   const std::function<void(const Texts&)>& take) {
  return app.add_option_function<Texts>(names, take, help)
      ->allow_extra_args(false)
      ->type_name(type);
}

inline void add_list(CLI::App& app, const std::string& names, const std::string& help,
                     Texts& list) {
  add_repeatable(app, names, "LIST", help, [&list](const Texts& values) {
    list = values;
  })->delimiter(',');
}

inline CLI::Option* add_amount(CLI::App& app, const std::string& name, const std::string& help,
                               double least, Maybe<>& amount) {
  const auto take = [&amount, name, least](double value) {
    if (std::isnan(value) || value < least || value >= 1e9)
      throw CLI::ValidationError(name, fmt::format("give a number from {} to a billion", least));
    amount = value;
  };
  return app.add_option_function<double>(name, take, help);
}

template <typename Choice>
void add_choice(CLI::App& app, const std::string& name, const std::string& help,
                const std::map<std::string, Choice>& choices, Choice& chosen) {
  app.add_option_function<std::string>(
         name, [choices, &chosen](const std::string& word) { chosen = choices.at(word); }, help)
      ->check(CLI::IsMember(choices).description(""))
      ->type_name(fmt::to_string(fmt::join(choices | std::views::keys, "|")));
}

inline void add_output_flags(CLI::App& app, OutputRequest& output) {
  app.option_defaults()->group("Output");
  app.add_flag("--json", output.json, "Print JSON in place of the summary");
  app.add_option("--html", output.html_path, "Write a page that needs nothing else")
      ->type_name("FILE");
  app.add_option("--tables", output.tables_folder, "Write each table as CSV")->type_name("DIR");
}

}  // namespace gputally
