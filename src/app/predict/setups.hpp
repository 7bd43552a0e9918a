#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/predict/advice.hpp"
#include "app/predict/options.hpp"
#include "model/predict/predict_settings.hpp"

namespace gputally::predict {

/// What the options and the settings ask for. Everything here throws `UsageError` at what is wrong
/// or impossible.
class Asked {
 public:
  /// Checks all that it can before a network is read.
  explicit Asked(OptionWords words);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const PredictSettings& settings() const { return settings_; }
  [[nodiscard]] const Question& question() const { return question_; }
  /// The option's, or else the settings'. Empty if neither names one.
  [[nodiscard]] std::string model_path() const;
  [[nodiscard]] std::string calibrations_path() const;
  [[nodiscard]] bool wants_sweep() const;

  /// Refuses options that none of the networks could use, or that do not match their number.
  void check_against(const std::vector<const Network*>& networks) const;
  /// What the options leave open comes from the network, which is the `position`th from 0.
  [[nodiscard]] Setup setup_for(const Network& network, std::size_t position = 0) const;
  /// The choices in `setup` that matter and that no option made.
  [[nodiscard]] OptionWords defaults_in(const Setup& setup) const;

 private:
  Options options_;
  PredictSettings settings_;
  Question question_;
  std::vector<std::int64_t> batch_sizes_;
  Setup common_;
};

Setup setup_for(const OptionWords& words, const Network& network);

}  // namespace gputally::predict
