#include "service/daemon/overrides.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "service/daemon/command.hpp"
#include "service/daemon/shell_words.hpp"

namespace gputally::service::daemon {
namespace {

using device::Knob;
using device::Outcome;
using device::Setting;
using Placeholders = std::map<std::string_view, std::int64_t>;

bool unlocks(const Setting& setting) {
  return setting.is_of_clocks() && setting == Setting::unlocked(setting.knob);
}

Placeholders placeholders_of(int gpu, const Setting& setting) {
  Placeholders values{{"gpu_id", gpu}};
  if (setting.knob == Knob::kPowerLimit) {
    values.insert({{"power_limit_mw", setting.value}, {"power_limit_w", setting.value / 1000}});
  } else if (setting.knob == Knob::kPersistence) {
    values.emplace("enabled", setting.value);
  } else if (!unlocks(setting)) {
    values.insert({{"min_clock_mhz", setting.value}, {"max_clock_mhz", setting.upper}});
  }
  return values;
}

/// Nothing if a brace is not that of one of `values`.
std::optional<std::string> filled_in(std::string_view word, const Placeholders& values) {
  std::string text;
  while (contains(word, "{")) {
    text += take_until(word, '{');
    if (!contains(word, "}")) return std::nullopt;
    const auto value = values.find(take_until(word, '}'));
    if (value == values.end()) return std::nullopt;
    text += std::to_string(value->second);
  }
  text += word;
  return contains(text, "}") ? std::nullopt : std::optional(text);
}

std::string_view operation_of(const Setting& setting) {
  return std::ranges::find_if(kOperations,
                              [&](const Operation& each) {
                                return each.knob == setting.knob &&
                                       each.is_reset == unlocks(setting);
                              })
      ->name;
}

}  // namespace

std::vector<std::string> parse_command(std::string_view line, const Operation& operation) {
  auto words = split_words(line);
  if (!words || words->empty())
    throw Error("has a command that is empty or leaves a quote open", "Write it as for a shell.");
  const Placeholders known = placeholders_of(
      0, {.knob = operation.knob.value_or(Knob::kCoreClocks), .value = operation.is_reset ? 0 : 1});
  for (const std::string& word : *words) {
    if (filled_in(word, known)) continue;
    throw Error(fmt::format("has a wrong placeholder in '{}'", excerpt(word)),
                fmt::format("Those of {} are {{{}}}.", operation.name,
                            fmt::join(known | std::views::keys, "}, {")));
  }
  return *std::move(words);
}

OverriddenControl::OverriddenControl(std::unique_ptr<device::Control> driver, Overrides overrides,
                                     std::filesystem::path witness)
    : Control(driver->info),
      driver_(std::move(driver)),
      overrides_(std::move(overrides)),
      witness_(std::move(witness)) {}

Outcome OverriddenControl::set(const Setting& setting) {
  if (unlocks(setting) && overrides_.contains(kResetAllClocks.name) &&
      (is_in_one_reset_ || !overrides_.contains(operation_of(setting))))
    return unlock_by_resetting_all(setting.knob);
  const Outcome outcome = run(operation_of(setting), setting);
  if (outcome && setting.is_of_clocks()) locked_clocks_[setting.knob] = setting;
  if (outcome && unlocks(setting)) locked_clocks_.erase(setting.knob);
  return outcome;
}

Outcome OverriddenControl::unlock_by_resetting_all(Knob clocks) {
  if (!has_reset_all_) {
    if (Outcome outcome = run(kResetAllClocks.name, Setting::unlocked(clocks)); !outcome)
      return outcome;
  }
  has_reset_all_ = is_in_one_reset_;
  std::erase_if(locked_clocks_,
                [&](const auto& each) { return is_in_one_reset_ || each.first == clocks; });
  if (locked_clocks_.empty()) return {};
  const Setting& other = locked_clocks_.begin()->second;
  return run(operation_of(other), other);
}

Outcome OverriddenControl::as_one_reset(const std::function<Outcome()>& unlock_both) {
  is_in_one_reset_ = true;
  Outcome outcome = unlock_both();
  is_in_one_reset_ = has_reset_all_ = false;
  return outcome;
}

Outcome OverriddenControl::run(std::string_view operation, const Setting& setting) {
  const auto found = overrides_.find(operation);
  if (found == overrides_.end()) return driver_->set(setting);
  const Override& replacement = found->second;
  const Placeholders values = placeholders_of(info.index, setting);
  for (std::vector<std::string> words : replacement.commands) {
    for (std::string& word : words) word = filled_in(word, values).value_or(word);
    auto [output, fault] = run_command(words, replacement.timeout_s, witness_);
    if (fault.empty() && replacement.shows_error && replacement.shows_error(output))
      fault = "printed what error_pattern matches";
    if (fault.empty()) continue;
    if (!trim(output).empty()) fault += ": " + excerpt(trim(output), 300);
    return {.refusal = device::Refusal::kFailed,
            .cause = fmt::format("`{}` {}", fmt::join(words, " "), fault)};
  }
  return {};
}

double OverriddenControl::longest_s() const {
  double longest_s = 0;
  for (const auto& [name, each] : overrides_)
    longest_s = std::max(longest_s, each.timeout_s * static_cast<double>(each.commands.size()));
  return longest_s;
}

}  // namespace gputally::service::daemon
