#include "formats/network/summary/chain.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/word_lists.hpp"
#include "formats/io/input.hpp"

namespace gputally::predict::reading {
namespace {

enum class LayerType : std::uint8_t {
  kConvolution,
  kLinear,
  kEmbedding,
  kRecurrent,
  kAttention,
  kBatchNorm,
  kNorm,
  kActivation,
  kSoftmax,
  kDropout,
  kPooling,
  kResampling,
  kView,
  kOther,
};

LayerType layer_type_of(const SummaryRow& row) {
  const std::string_view type = row.type;
  // GPT-2's Conv1D is a linear layer.
  if (row.spelling == "Conv1D" || type.ends_with("linear") || type.starts_with("linear4bit"))
    return LayerType::kLinear;
  if (row.is({"conv1d", "conv2d", "conv3d", "convtranspose"}) && row.parameters > 0 &&
      !row.is({"norm", "act", "basic", "separable", "block"}))
    return LayerType::kConvolution;
  if (type.ends_with("embedding") && row.parameters > 0 && !row.is({"patch"}))
    return LayerType::kEmbedding;
  if (is_one_of(type, {"lstm", "gru", "rnn"})) return LayerType::kRecurrent;
  if (type == "multiheadattention") return LayerType::kAttention;
  if (row.is({"batchnorm"})) return LayerType::kBatchNorm;
  if (row.is({"layernorm", "groupnorm", "rmsnorm", "instancenorm", "responsenorm"}))
    return LayerType::kNorm;
  if (activation_named(type)) return LayerType::kActivation;
  if (row.is({"softmax"})) return LayerType::kSoftmax;
  if (row.is({"dropout"})) return LayerType::kDropout;
  if (row.is({"maxpool", "avgpool"})) return LayerType::kPooling;
  if (row.is({"upsampl", "pad1d", "pad2d", "pad3d", "shuffle", "stochasticdepth", "droppath"}) &&
      row.parameters == 0)
    return LayerType::kResampling;
  if (row.is({"identity", "flatten", "permute", "rearrange", "reshape", "rotary"}))
    return LayerType::kView;
  return LayerType::kOther;
}

bool is_norm_with_activation(const SummaryRow& row) {
  return row.is({"batchnormact", "groupnormact", "layernormact"});
}

/// torchsummary shows a container as it does a layer, so only its name can tell.
bool is_container(const SummaryRow& row) {
  if (row.descendants) return *row.descendants > 0;
  return row.parameters == 0 && layer_type_of(row) == LayerType::kOther &&
         row.is({"block", "layer",      "conv",        "residual",  "bottleneck", "net",
                 "stage", "module",     "unit",        "cell",      "encoder",    "decoder",
                 "mlp",   "attention",  "fire",        "inception", "transition", "stem",
                 "head",  "embed",      "squeeze",     "pool",      "sequential", "down",
                 "up",    "classifier", "feedforward", "transform", "mixed"});
}

}  // namespace

bool is_known_layer(const SummaryRow& row) { return layer_type_of(row) != LayerType::kOther; }

Chain::Chain(const Summary& summary) : summary_(summary), builder_(summary.format) {
  for (const SummaryRow& row : summary.rows) {
    has_attention_ = has_attention_ || row.is({"attention", "attn"});
    has_windows_ = has_windows_ || row.is({"swin", "windowattention"});
    is_causal_ = is_causal_ || row.is({"causal", "gpt", "decoderlayer"});
  }
}

Count Chain::count_of(const Axes& axes) const {
  return axes.size() == 2 && axes[0] == tokens_ ? per_token(axes[1])
                                                : per_sample(elements_of(axes));
}

std::optional<Chain::Value> Chain::find_recent(const std::function<bool(const Axes&)>& fits) const {
  constexpr int kFarthestBack = 48;
  for (const Value& value : values_ | std::views::reverse | std::views::take(kFarthestBack)) {
    if (fits(value.axes)) return value;
  }
  return std::nullopt;
}

Tensor Chain::reshaped(const Axes& axes) {
  const Value x = latest();
  const Count count = count_of(axes);
  if (elements_of(axes) == elements_of(x.axes)) return x.tensor.view(count);
  if (elements_of(axes) > elements_of(x.axes))
    return builder_.copy("concatenate", x.tensor.view(count), count);
  const bool is_pooled = x.axes.size() > 2 && std::fmod(elements_of(axes), x.axes[0]) == 0;
  if (!is_pooled) return x.tensor.view(count);
  return elements_of(axes) == x.axes[0] ? builder_.reduce(x.tensor, count)
                                        : builder_.max_pool(x.tensor, count);
}

/// Makes the input, whose shape at most the first layer's parameters can tell.
void Chain::start() {
  const auto first = std::ranges::find_if(summary_.rows, [](const SummaryRow& row) {
    return !row.output.empty() && !is_container(row);
  });
  if (first == summary_.rows.end())
    throw InputError("it lists no layer with a shape", "Give the whole table, as it was printed.");
  const LayerType type = layer_type_of(*first);
  Axes axes = first->input.empty() ? first->output : first->input;
  if (first->is({"embedding"}) && !first->is({"patch"}) && first->output.size() == 2) {
    tokens_ = first->output[0];
    builder_.network().sequence = tokens_;
    push(builder_.input(per_token(1), 8), {tokens_, 1});
    return;
  }
  if (first->input.empty() && type == LayerType::kLinear) {
    const double each = first->parameters / axes.back();
    const double told = summary_.input_elements.value_or(0) / elements_of(axes) * axes.back();
    axes.back() = std::abs(told - each) < 0.25 ? each : std::max(1.0, each - 1);
  } else if (first->input.empty() && first->parameters > 0 && type != LayerType::kBatchNorm &&
             type != LayerType::kNorm) {
    axes = {summary_.input_elements.value_or(elements_of(axes))};
  }
  push(builder_.input(count_of(axes)), axes);
}

/// Adds a layer whose input is the latest output, if it is one.
bool Chain::add_simple(const SummaryRow& row) {
  const Count output = count_of(row.output);
  Tensor y;
  switch (layer_type_of(row)) {
    case LayerType::kBatchNorm:
      y = builder_.norm(reshaped(row.output), Norm::kBatch, row.parameters);
      break;
    case LayerType::kNorm:
      y = builder_.norm(
          reshaped(row.output),
          row.is({"rmsnorm", "t5"}) && row.type != "rmsnorm" ? Norm::kWrittenOutRms : Norm::kLayer,
          row.parameters);
      break;
    case LayerType::kActivation:
      y = builder_.activation(reshaped(row.output), row.type);
      builder_.last().parameters = row.is_reused ? 0 : row.parameters;
      break;
    case LayerType::kSoftmax:
      y = builder_.softmax(reshaped(row.output));
      break;
    case LayerType::kDropout:
      y = builder_.dropout(reshaped(row.output));
      break;
    case LayerType::kPooling:
      if (row.is({"maxpool"}))
        y = builder_.max_pool(latest().tensor, output);
      else if (elements_of(row.output) == row.output.front())
        y = builder_.reduce(latest().tensor, output);
      else
        y = builder_.average_pool(latest().tensor, output);
      break;
    case LayerType::kResampling:
      y = builder_.copy(row.type, latest().tensor, output);
      break;
    case LayerType::kView:
      if (elements_of(row.output) != elements_of(latest().axes)) return true;
      y = latest().tensor;
      break;
    default:
      return false;
  }
  push(y, row.output);
  return true;
}

std::size_t Chain::add(std::span<const SummaryRow> rows) {
  const SummaryRow& row = rows.front();
  // timm's norm with an activation finishes after its two children, but runs before them.
  if (rows.size() > 2 && is_norm_with_activation(rows[2]) &&
      row.parameters + rows[1].parameters == 0) {
    for (const int index : {2, 0, 1}) add_simple(rows[index].output.empty() ? row : rows[index]);
    return 3;
  }
  if (add_simple(row)) return 1;
  switch (layer_type_of(row)) {
    case LayerType::kConvolution:
      add_convolution(row, row.parameters);
      break;
    case LayerType::kLinear:
      if (const std::size_t taken = add_listed_attention(rows); taken > 0) return taken;
      add_linear(row);
      break;
    case LayerType::kEmbedding:
      add_embedding(row);
      break;
    case LayerType::kRecurrent:
      add_recurrent(row);
      break;
    case LayerType::kAttention:
      push(add_whole_attention(reshaped(row.output), row.output), row.output);
      break;
    default:
      add_collapsed(row);
  }
  return 1;
}

/// Adds what a container does between its children: a gate, a residual sum or a concatenation.
void Chain::close_container(const SummaryRow& row, std::size_t first_operator) {
  if (row.parameters > 0)
    builder_.shift(builder_.constant({.fixed = row.parameters}), row.parameters);
  // The outermost's output may be any of several.
  if (row.output.empty() || row.spelling == summary_.model) return;
  const Value x = latest();
  const bool is_gate = x.axes.size() <= row.output.size() && row.output.size() > 2 &&
                       elements_of(x.axes) == row.output[0] &&
                       elements_of(row.output) > row.output[0];
  const auto gated = find_recent([&](const Axes& axes) { return axes == row.output; });
  if (is_gate && gated) {
    push(builder_.multiply(gated->tensor, x.tensor), row.output);
  } else if (row.output != x.axes &&
             (row.output.size() > 2 || elements_of(row.output) == elements_of(x.axes))) {
    push(reshaped(row.output), row.output);
  }
  const bool is_block = row.is({"block", "bottleneck", "residual", "mbconv", "separableconv"}) ||
                        (has_attention_ && row.type.ends_with("layer"));
  if (!is_block) return;
  if (has_shortcut_ || block_input_ == row.output) {
    // In place, since it really comes before the last activation, whose output is kept.
    for (int sums = has_attention_ ? 2 : 1; sums > 0; --sums)
      builder_.add(latest().tensor, latest().tensor);
  }
  builder_.make_block(first_operator);
  block_input_ = row.output;
  block_start_ = builder_.network().operators.size();
  has_shortcut_ = false;
}

void Chain::finish() {
  fit_guesses_to_footer();
  std::vector<Operator>& operators = builder_.network().operators;
  const auto weighted = std::ranges::find_if(
      operators | std::views::reverse, [](const Operator& each) { return each.matrix.inputs > 0; });
  if (weighted != operators.rend() && !weighted->block) weighted->role = Role::kHead;
  builder_.loss(latest().tensor);

  double listed = 0;
  for (const SummaryRow& row : summary_.rows) listed += row.is_reused ? 0 : row.parameters;
  if (!summary_.total_parameters || std::abs(*summary_.total_parameters - listed) > 0.01 * listed) {
    builder_.notice({.id = "summary-incomplete",
                     .level = Notice::Level::kWarning,
                     .text = "The summary's total of parameters is missing, or is not the sum of "
                             "its rows, so layers may be missing.",
                     .remedy = "Give the whole table, as it was printed."});
  }
  builder_.notice({.id = "calls-not-listed",
                   .text = "A summary lists modules only. Sums, concatenations and pooling between "
                           "them were inferred, and functions such as F.relu are missed.",
                   .remedy = "gputally.predict in Python sees every call."});
  builder_.network().batch = summary_.batch;
}

Network Chain::build() && {
  start();
  const std::span rows(summary_.rows);
  std::vector<std::size_t> first_operators(rows.size());
  for (std::size_t at = 0; at < rows.size();) {
    const SummaryRow& row = rows[at];
    first_operators[at] = builder_.network().operators.size();
    builder_.set_frozen(row.is_frozen);
    builder_.set_tied(row.is_reused);
    std::size_t taken = 1;
    if (is_container(row) && !is_norm_with_activation(row)) {
      close_container(row, row.descendants ? first_operators[at - *row.descendants] : block_start_);
    } else if (!row.output.empty()) {
      taken = add(rows.subspan(at));
    } else if (row.parameters > 0 && row.type == "modulelist") {  // A list has no output itself.
      SummaryRow layers = row;
      layers.type = "sequential";
      layers.output = latest().axes;
      add_collapsed(layers);
    } else if (row.parameters > 0) {  // It never ran, but its weights are there.
      builder_.shift(builder_.constant({.fixed = row.parameters}), row.parameters);
    }
    std::ranges::fill(std::span(first_operators).subspan(at, taken), first_operators[at]);
    at += taken;
  }
  builder_.set_frozen(false);
  builder_.set_tied(false);
  finish();
  return std::move(builder_).finish();
}

Network summary_network(const Summary& summary) { return Chain(summary).build(); }

}  // namespace gputally::predict::reading
