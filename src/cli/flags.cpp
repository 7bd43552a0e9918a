#include "cli/flags.hpp"

#include "base/plain_number.hpp"
#include "base/text.hpp"
#include "formats/cells/duration.hpp"

namespace gputally {

CLI::Validator whole_between(std::int64_t least, std::int64_t most) {
  const auto check = [least, most](std::string& text) -> std::string {
    const auto number = parse_digits(trim(text));
    if (!number || *number < least || *number > most)
      return fmt::format("give a whole number from {} to {}", least, with_thousands(most));
    text = std::to_string(*number);
    return "";
  };
  return {check, ""};
}

CLI::Validator number_between(double least, double most) {
  const auto check = [least, most](std::string& text) -> std::string {
    const Maybe<> number = parse_finite(trim(text));
    if (!number || number < least || number > most) {
      return fmt::format("give a number from {} to {}", least,
                         with_thousands(static_cast<std::int64_t>(most)));
    }
    text = fmt::to_string(*number);
    return "";
  };
  return {check, ""};
}

CLI::Validator duration_between(double least_s, double most_s) {
  const auto check = [least_s, most_s](std::string& text) -> std::string {
    const auto seconds = parse_duration(trim(text), 1, DecimalMark::kPoint);
    if (!seconds || is_short_clock(trim(text)) || seconds.value < least_s)
      return fmt::format("give {} s or more, as in 30, 15m or 01:30:00", least_s);
    if (seconds.value > most_s) return fmt::format("give {} s or less", most_s);
    text = fmt::to_string(seconds.value);
    return "";
  };
  return {check, ""};
}

CLI::Option* add_repeatable(CLI::App& app, const std::string& names, const std::string& type,
                            const std::string& help,
                            const std::function<void(const Texts&)>& take) {
  return app.add_option_function<Texts>(names, take, help)
      ->allow_extra_args(false)
      ->type_name(type);
}

CLI::Option* add_list(CLI::App& app, const std::string& names, const std::string& type,
                      const std::string& help, Texts& list) {
  const auto take = [&list](const Texts& values) { list = values; };
  return add_repeatable(app, names, type + "," + type, help, take)->delimiter(',');
}

void add_unlisted_spelling(CLI::App& app, const std::string& name, CLI::Option* option) {
  const auto pass_on = [option](const std::string& value) { option->add_result(value); };
  app.add_option_function<std::string>(name, pass_on)->trigger_on_parse()->group("");
}

void add_settings_flag(CLI::App& app, std::string& path) {
  app.add_option("--settings", path, "A gputally.toml to use in place of your own")
      ->type_name("FILE");
}

void add_json_flag(CLI::App& app, bool& wants_json) {
  app.add_flag("--json", wants_json, "Print JSON in place of the summary");
}

void add_output_flags(CLI::App& app, OutputRequest& output) {
  app.option_defaults()->group("Output");
  add_json_flag(app, output.json);
  app.add_option("--html", output.html_path, "Write a page that needs nothing else")
      ->type_name("FILE");
  app.add_option("--tables", output.tables_folder, "Write each table as CSV")->type_name("DIR");
}

void add_job_output_flags(CLI::App& app, OutputRequest& output, std::string& summary_path,
                          bool& is_quiet) {
  add_output_flags(app, output);
  app.get_option("--json")->description(
      "Print JSON in place of the summary, after any output of the command");
  app.add_option("--summary", summary_path, "Write the JSON to a file")->type_name("FILE");
  app.add_flag("-q,--quiet", is_quiet, "Beside the command's own output, print only warnings");
}

}  // namespace gputally
