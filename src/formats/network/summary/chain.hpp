#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "formats/network/builder.hpp"
#include "formats/network/summary/summary.hpp"

namespace gputally::predict::reading {

/// Walks a summary's rows. They give outputs and no wiring, so a layer's input is taken to be the
/// latest output that its count of parameters fits.
class Chain {
 public:
  explicit Chain(const Summary& summary);
  Network build() &&;

 private:
  struct Value {
    Tensor tensor{};
    Axes axes;
  };
  struct LinearFit {
    double inputs = 0;
    bool has_bias = false;
  };

  [[nodiscard]] Count count_of(const Axes& axes) const;
  [[nodiscard]] const Value& latest() const { return values_.back(); }
  [[nodiscard]] std::optional<Value> find_recent(
      const std::function<bool(const Axes&)>& fits) const;
  void push(Tensor tensor, const Axes& axes) {
    values_.push_back({.tensor = tensor, .axes = axes});
  }
  /// The latest output, after whatever unlisted call gave it this shape.
  Tensor reshaped(const Axes& axes);

  void start();
  /// Returns how many of the rows it took.
  std::size_t add(std::span<const SummaryRow> rows);
  bool add_simple(const SummaryRow& row);
  void close_container(const SummaryRow& row, std::size_t first_operator);
  void finish();

  // In chain_layers.cpp.
  bool add_convolution(const SummaryRow& row, double parameters, bool must_fit = false);
  [[nodiscard]] LinearFit fit_linear(const SummaryRow& row) const;
  void add_linear(const SummaryRow& row, Role role = Role::kOther);
  void add_embedding(const SummaryRow& row);
  void add_recurrent(const SummaryRow& row);
  std::size_t add_listed_attention(std::span<const SummaryRow> rows);
  Tensor attend(Tensor queries, Tensor keys, Tensor values, const Axes& axes, Attention shape);

  // In chain_collapsed.cpp: modules whose children are not shown.
  void add_collapsed(const SummaryRow& row);
  Tensor add_whole_attention(Tensor x, const Axes& axes);
  bool add_collapsed_transformer(const SummaryRow& row);
  [[nodiscard]] double count_hidden_convolutions() const;
  void add_collapsed_convolutions(const SummaryRow& row);
  void fit_guesses_to_footer();

  const Summary& summary_;
  Builder builder_;
  std::vector<Value> values_;
  /// The length of the sequence, in a network that begins with words; otherwise 0.
  double tokens_ = 0;
  /// The weights of its first table of words.
  double word_weights_ = 0;
  bool has_attention_ = false;
  bool is_causal_ = false;
  /// Whether attention stays within windows, as Swin's does.
  bool has_windows_ = false;
  /// The input of the block that is under way, its first operator, and whether a layer in it took
  /// a shortcut.
  Axes block_input_;
  std::size_t block_start_ = 0;
  bool has_shortcut_ = false;
  /// In each collapsed module; counted when the first is met.
  Maybe<> hidden_convolutions_;
  /// The operators that stand for hidden convolutions.
  std::vector<std::size_t> guessed_convolutions_;
};

/// Whether the chain knows the layer without seeing inside it.
bool is_known_layer(const SummaryRow& row);

}  // namespace gputally::predict::reading
