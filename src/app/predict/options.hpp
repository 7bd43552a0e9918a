#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/maybe.hpp"
#include "model/predict/setup_words.hpp"

/// The options of a prediction as words, so that the command and Python share one parser.
namespace gputally::predict {

struct OptionHelp {
  std::string_view name;
  /// What the value looks like, such as `N`. Empty for a switch.
  std::string_view value;
  /// `Hardware`, `Job`, `Training`, `Whole run`, `Sweep` or `Method`.
  std::string_view group;
  std::string_view help;
};

std::span<const OptionHelp> predict_options();

/// Up to three of `names` that are spelt nearly as `word` is, as a question. Empty if none is.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> names);

/// Reads the words. Everything here throws `UsageError` at a wrong one.
class Options {
 public:
  explicit Options(OptionWords words);

  [[nodiscard]] const OptionWords& words() const { return words_; }
  /// A switch that is off was not given.
  [[nodiscard]] bool has(std::string_view name) const { return words_.contains(name); }
  /// Empty if not given.
  [[nodiscard]] std::string text(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  [[nodiscard]] Maybe<> number(std::string_view name, double least, double most) const;
  [[nodiscard]] std::vector<double> numbers(std::string_view name, double least, double most) const;
  /// Plain, or with a unit: `0.25`, `250ms`.
  [[nodiscard]] Maybe<> seconds(std::string_view name, double most_s) const;
  [[nodiscard]] std::vector<std::int64_t> counts(std::string_view name, std::int64_t most) const;
  /// From 1 to `most`, or `otherwise` if not given.
  [[nodiscard]] int count(std::string_view name, int most, int otherwise) const;
  /// A large count, which may be written `1e9`, `300k` or `1.5T`.
  [[nodiscard]] Maybe<> amount(std::string_view name) const;

  template <typename Choice>
  [[nodiscard]] Choice choice(std::string_view name, Choice otherwise) const {
    return has(name) ? static_cast<Choice>(position(name, vocabulary(otherwise))) : otherwise;
  }

 private:
  [[nodiscard]] std::size_t position(std::string_view name,
                                     std::span<const std::string_view> choices) const;

  OptionWords words_;
};

}  // namespace gputally::predict
