#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "formats/network/summary/chain.hpp"

namespace gputally::predict::reading {

Tensor Chain::add_whole_attention(Tensor x, const Axes& axes) {
  const double width = axes.back();
  const Tensor part =
      builder_.linear(x, {.inputs = width, .outputs = 3 * width, .role = Role::kQueryKeyValue})
          .view(x.elements);
  return builder_.linear(attend(part, part, part, axes, {}),
                         {.inputs = width, .outputs = width, .role = Role::kAttentionOutput});
}

/// As ordinary blocks, or half of one, with the inner width that the parameters leave room for.
bool Chain::add_collapsed_transformer(const SummaryRow& row) {
  const double width = row.output.back();
  const bool attends = !row.is({"mlp", "feedforward", "intermediate"});
  const bool feeds = !row.is({"attention", "attn"});
  const bool is_one = !attends || !feeds || row.is({"layer", "block"});
  if (!is_one && !row.is({"encoder", "decoder", "transformer", "sequential", "model"}))
    return false;
  const double blocks =
      is_one ? 1 : std::clamp(std::round(row.parameters / (12 * width * width)), 1.0, 256.0);
  const double attention_parameters = attends ? 4 * width * (width + (feeds ? 2 : 1)) : 0;
  const double inner =
      std::round(((row.parameters / blocks) - attention_parameters - width) / ((2 * width) + 1));
  if (feeds ? inner < width / 2 : row.parameters < 2 * width * width) return false;

  const double parameters_before = builder_.network().parameters();
  Tensor x = reshaped(row.output);
  const auto norm = [&] {
    return attends && feeds ? builder_.norm(x, Norm::kLayer, 2 * width) : x;
  };
  for (int block = 0; block < blocks; ++block) {
    const std::size_t first = builder_.network().operators.size();
    if (attends) x = builder_.add(x, add_whole_attention(norm(), row.output));
    if (!feeds) continue;
    const Tensor y =
        builder_.linear(norm(), {.inputs = width, .outputs = inner, .role = Role::kFeedForward});
    x = builder_.add(
        x, builder_.linear(builder_.activation(
                               y, contains(lower(summary_.model), "gpt2") ? "gelu_new" : "gelu"),
                           {.inputs = inner, .outputs = width, .role = Role::kFeedForward}));
    if (attends) builder_.make_block(first);
  }
  // The row's count is exact, so the last product takes up the difference.
  std::vector<Operator>& operators = builder_.network().operators;
  const double difference =
      row.is_reused ? 0 : row.parameters - (builder_.network().parameters() - parameters_before);
  Operator& widest = operators[operators.size() - (feeds ? 2 : 4)];
  widest.parameters += difference;
  if (row.is_frozen) widest.frozen_parameters = widest.parameters;
  push(x, row.output);
  return true;
}

/// How many convolutions each collapsed module needs to make up the footer's size of activations.
double Chain::count_hidden_convolutions() const {
  double shown = 0;
  double collapsed = 0;
  for (const SummaryRow& each : summary_.rows) {
    if (each.parameters == 0 || each.descendants > 0U || each.output.empty()) continue;
    (is_known_layer(each) ? shown : collapsed) += elements_of(each.output);
  }
  const double outputs = ((summary_.weighted_outputs - shown) / collapsed).value_or(2);
  return std::clamp(std::round(outputs / 2), 1.0, 64.0);
}

/// Each with its norm and activation.
void Chain::add_collapsed_convolutions(const SummaryRow& row) {
  if (!hidden_convolutions_) hidden_convolutions_ = count_hidden_convolutions();
  const double layers = *hidden_convolutions_;
  const double channels = row.output.front();
  const double norm_parameters = std::min(2 * channels, row.parameters / layers / 2);
  const std::size_t first = builder_.network().operators.size();
  Tensor x = latest().tensor;
  for (int layer = 0; layer < layers; ++layer) {
    guessed_convolutions_.push_back(builder_.network().operators.size());
    x = builder_.convolution(
        x, {.positions = count_of(row.output) * (1 / channels),
            .input_channels = ((row.parameters / layers) - norm_parameters) / channels,
            .output_channels = channels,
            .has_bias = false});
    x = builder_.activation(builder_.norm(x, Norm::kBatch, norm_parameters), "relu");
  }
  builder_.make_block(first);
  push(x, row.output);
}

/// A module's parameters do not show how many positions each of its layers has. The footer's total
/// does, unless linear layers work on the positions, as they do beside layer norms.
void Chain::fit_guesses_to_footer() {
  const auto is_layer_norm = [](const SummaryRow& row) { return row.is({"layernorm"}); };
  if (has_attention_ || std::ranges::any_of(summary_.rows, is_layer_norm)) return;
  Network& network = builder_.network();
  double guessed = 0;
  for (const std::size_t at : guessed_convolutions_) guessed += network.operators[at].flops.each(0);
  const Maybe<> hidden = (summary_.multiply_adds * 2) - (network.forward_flops().each(0) - guessed);
  if (guessed <= 0 || hidden.value_or(0) <= 0) return;
  for (const std::size_t at : guessed_convolutions_) {
    Operator& each = network.operators[at];
    each.flops = each.flops * (*hidden / guessed);
    each.matrix.rows = each.matrix.rows * (*hidden / guessed);
  }
}

void Chain::add_collapsed(const SummaryRow& row) {
  const bool has_maps = row.output.size() > 2 && !row.is({"attention", "swin"});
  const bool may_hide_layers = row.parameters > 0 && row.descendants;
  // A convolution and its norm, as on a shortcut, can be told exactly.
  if (may_hide_layers && has_maps && !row.is({"block", "bottleneck", "residual", "mbconv"}) &&
      add_convolution(row, row.parameters - (2 * row.output.front()), true)) {
    Tensor y = builder_.norm(latest().tensor, Norm::kBatch, 2 * row.output.front());
    if (row.is({"act", "relu", "basic"})) y = builder_.activation(y, "relu");
    push(y, row.output);
    return;
  }
  if (may_hide_layers && row.is({"patchembed"}) && row.output.size() == 2) {
    const double width = row.output.back();
    push(builder_.convolution(latest().tensor, {.positions = per_sample(row.output.front()),
                                                .input_channels = row.parameters / width,
                                                .output_channels = width,
                                                .has_bias = false}),
         row.output);
    return;
  }
  if (may_hide_layers && row.is({"embedding"}) && tokens_ > 0) {
    add_embedding(row);
    return;
  }
  // Swin keeps its tokens in a grid.
  const bool has_tokens = row.output.size() == 2 || (has_windows_ && row.output.size() == 3);
  // torchvision's calls its layers as functions, so no depth would show them.
  if (has_tokens && row.type.starts_with("shiftedwindow") && add_collapsed_transformer(row)) return;
  if (may_hide_layers && has_maps) {
    add_collapsed_convolutions(row);
  } else if (!may_hide_layers || !has_tokens || !add_collapsed_transformer(row)) {
    push(builder_.unknown(row.spelling, latest().tensor, count_of(row.output), row.parameters),
         row.output);
    if (!may_hide_layers) return;
  }
  builder_.notice({.id = "summary-too-shallow",
                   .level = Notice::Level::kWarning,
                   .text = "The summary does not show what some modules hold, so their layers were "
                           "guessed from their shapes and parameters.",
                   .remedy = "Print it with torchinfo.summary(..., depth=10).",
                   .example = excerpt(row.spelling)});
}

}  // namespace gputally::predict::reading
