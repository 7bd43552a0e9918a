#include "app/predict/options.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/plain_number.hpp"
#include "base/spelling.hpp"
#include "base/text.hpp"
#include "formats/cells/duration.hpp"
#include "report/values.hpp"

namespace gputally::predict {
namespace {

[[noreturn]] void refuse_word(std::string_view name, std::string_view word, std::string_view wanted,
                              std::string remedy = "See `gputally predict --help`.") {
  throw UsageError(fmt::format("--{}: '{}' is not {}", name, excerpt(word), wanted),
                   std::move(remedy));
}

/// Frameworks' names for our choices, folded.
constexpr auto kOtherNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"float32", "fp32"},
    {"float16", "fp16"},
    {"bfloat16", "bf16"},
    {"16mixed", "fp16"},
    {"bf16mixed", "bf16"},
    {"bf16true", "purebf16"},
    {"8bit", "int8"},
    {"4bit", "int4"},
    {"nf4", "int4"},
    {"flash", "fused"},
    {"sdpa", "fused"},
    {"flashattention2", "fused"},
    {"adamw", "adam"},
    {"adamwtorch", "adam"},
    {"fusedadamw", "fusedadam"},
    {"adamwtorchfused", "fusedadam"},
    {"adam8bit", "8bitadam"},
    {"adamw8bit", "8bitadam"},
    {"ddp", "none"},
    {"fsdp", "zero3"},
    {"fullshard", "zero3"},
    {"shardgradop", "zero2"},
});

}  // namespace

std::string did_you_mean(std::string_view word, std::span<const std::string_view> names) {
  constexpr std::size_t kLongestName = 64;
  constexpr std::size_t kSuggestions = 3;
  const std::string wanted = folded(word.substr(0, kLongestName));
  std::size_t least = std::max<std::size_t>(wanted.size() / 2, 1);
  std::vector<std::string> nearest;
  for (const std::string_view name : names) {
    // People leave out a name's later parts, such as a GPU's memory.
    const std::size_t distance =
        std::min(edit_distance(wanted, folded(name)),
                 edit_distance(wanted, folded(name.substr(0, name.find('-')))));
    if (distance < least) nearest.clear();
    least = std::min(least, distance);
    if (distance == least && nearest.size() < kSuggestions) nearest.emplace_back(name);
  }
  return nearest.empty() ? "" : fmt::format("Did you mean {}? ", in_words(nearest, "or"));
}

Options::Options(OptionWords words) {
  const auto known = predict_options();
  for (auto& [name, value] : words) {
    const auto option = std::ranges::find(known, name, &OptionHelp::name);
    if (option == known.end()) {
      std::vector<std::string_view> names;
      for (const OptionHelp& each : known) names.push_back(each.name);
      throw UsageError(fmt::format("'{}' is not an option", excerpt(name)),
                       did_you_mean(name, names) + "See `gputally predict --help`.");
    }
    if (trim(value).empty()) refuse_word(name, value, "a value");
    if (option->value.empty() && value == "false") continue;
    if (option->value.empty() && value != "true") refuse_word(name, value, "true or false");
    words_[name] = std::move(value);
  }
}

std::string Options::text(std::string_view name) const {
  const auto word = words_.find(name);
  return word == words_.end() ? "" : word->second;
}

std::vector<std::string> Options::texts(std::string_view name) const {
  constexpr std::size_t kLongestList = 256;
  if (!has(name)) return {};
  const std::string list = text(name);
  std::vector<std::string> items;
  for (const std::string_view item : split(list, ',')) items.emplace_back(trim(item));
  if (items.size() > kLongestList)
    refuse_word(name, list, fmt::format("a list of up to {}", kLongestList));
  return items;
}

Maybe<> Options::number(std::string_view name, double least, double most) const {
  const std::vector<double> all = numbers(name, least, most);
  if (all.size() > 1) refuse_word(name, text(name), "one number", "Write it without commas.");
  return all.empty() ? Maybe<>() : all.front();
}

std::vector<double> Options::numbers(std::string_view name, double least, double most) const {
  std::vector<double> all;
  for (const std::string& word : texts(name)) {
    const Maybe<> value = parse_finite(word);
    if (!value || value < least || value > most)
      refuse_word(name, word, fmt::format("a number from {} to {}", least, most));
    all.push_back(*value);
  }
  return all;
}

Maybe<> Options::seconds(std::string_view name, double most_s) const {
  if (!has(name)) return {};
  const std::string word = text(name);
  const auto span = parse_duration(word, 1, DecimalMark::kPoint);
  if (!span || contains(word, ",") || is_short_clock(word) || span.value < 0 || span.value > most_s)
    refuse_word(name, word, fmt::format("a time from 0 to {} s, such as 0.25 or 250ms", most_s));
  return span.value;
}

std::vector<std::int64_t> Options::counts(std::string_view name, std::int64_t most) const {
  std::vector<std::int64_t> all;
  for (const std::string& word : texts(name)) {
    const std::int64_t value = parse_digits(word).value_or(0);
    if (value < 1 || value > most)
      refuse_word(name, word, fmt::format("a whole number from 1 to {}", with_thousands(most)));
    all.push_back(value);
  }
  return all;
}

int Options::count(std::string_view name, int most, int otherwise) const {
  if (contains(text(name), ","))
    refuse_word(name, text(name), "one number", "Write it without commas.");
  return has(name) ? static_cast<int>(counts(name, most).front()) : otherwise;
}

Maybe<> Options::amount(std::string_view name) const {
  constexpr double kMost = 1e17;
  constexpr std::string_view kSuffixes = "kmbt";
  if (!has(name)) return {};
  const std::string word = lower(trim(text(name)));
  const std::size_t suffix = kSuffixes.find(word.back());
  const Maybe<> value = suffix == std::string_view::npos
                            ? parse_finite(word)
                            : parse_finite(word.substr(0, word.size() - 1)) *
                                  std::pow(1000, static_cast<double>(suffix + 1));
  if (!value || value < 1.0 || value > kMost) {
    refuse_word(name, text(name), "a count from 1 to 1e17",
                "Write it as in 5000, 1e9, 300k, 1.2M, 20B or 15T.");
  }
  return std::round(*value);
}

std::size_t Options::position(std::string_view name,
                              std::span<const std::string_view> choices) const {
  std::string word = folded(text(name));
  for (const auto& [theirs, ours] : kOtherNames) {
    if (word == theirs) word = ours;
  }
  const auto choice = std::ranges::find(choices, word, folded);
  if (choice == choices.end()) {
    refuse_word(name, text(name), "one of the choices",
                fmt::format("Choose from {}.", fmt::join(choices, ", ")));
  }
  return choice - choices.begin();
}

}  // namespace gputally::predict
