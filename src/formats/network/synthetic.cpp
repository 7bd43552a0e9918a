#include "formats/network/synthetic.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/network/axes.hpp"
#include "formats/network/builder.hpp"
#include "formats/network/limits.hpp"
#include "formats/network/listed_layers.hpp"

namespace gputally::predict::reading {
namespace {

/// Any layer that needs nothing but its own entry.
Tensor add_listed(Builder& builder, Tensor x, const ListedLayer& layer) {
  const std::string& type = layer.type;
  if (type == "linear") {
    const double inputs = (layer.parameters / layer.outputs) - 1;
    if (!is_whole_size(inputs)) refuse_row("a linear layer's parameters do not fit its outputs");
    return builder.linear(x.view(per_sample(inputs)), {.inputs = inputs, .outputs = layer.outputs});
  }
  if (type.starts_with("batchnorm")) return builder.norm(x, Norm::kBatch, layer.parameters);
  if (type == "layernorm") return builder.norm(x, Norm::kLayer, layer.parameters);
  if (type.starts_with("dropout")) return builder.dropout(x);
  if (type == "softmax") return builder.softmax(x);
  if (type == "identity") return x;
  if (type.starts_with("adaptiveavgpool")) return builder.reduce(x, per_sample(layer.outputs));
  if (activation_named(layer.spelling)) return builder.activation(x, layer.spelling);
  return builder.unknown(layer.spelling, x, per_sample(layer.outputs), layer.parameters);
}

void add_listed_mlp(Builder& builder, std::span<const ListedLayer> layers) {
  const ListedLayer& first = layers.front();
  if (first.type != "linear") refuse_row("its layers begin with no linear layer or convolution");
  Tensor x = builder.input(per_sample((first.parameters / first.outputs) - 1));
  for (const ListedLayer& layer : layers) x = add_listed(builder, x, layer);
  builder.loss(x);
}

/// Follows the channels through a CNN's list. Its convolutions have biases and square outputs, and
/// are 3 x 3 but for the 1 x 1 of shortcuts and transitions.
class ListedCnn {
 public:
  ListedCnn(Builder& builder, std::string_view filename, std::span<const ListedLayer> layers)
      : builder_(builder), layers_(layers) {
    const std::string_view style = setting(filename, "arch");
    x_.channels = size_setting(filename, "input_channels").value_or(fit(layers[0], 3) ? 3 : 1);
    const auto first = fit(layers[0], x_.channels);
    if (!first) refuse_row("its first convolution does not fit its input");
    const Maybe<> side = size_setting(filename, "input_size");
    x_.positions = (side * side).value_or(first->positions);
    x_.tensor = builder.input(per_sample(x_.channels * x_.positions));
    // Without a name, a residual network shows in its first shortcut, and a dense one in the
    // channels that its second convolution takes.
    const auto second = std::ranges::find(layers.subspan(1), "conv2d", &ListedLayer::type);
    is_residual_ = style.empty() ? first->kernel == 1 : style.starts_with("residual");
    is_dense_ = style.empty()
                    ? !is_residual_ && second != layers.end() && !fit(*second, first->channels)
                    : style.starts_with("dense");
  }

  void build() {
    for (const ListedLayer& layer : layers_) {
      if (layer.type == "conv2d" || layer.type.starts_with("adaptiveavgpool")) join();
      if (layer.type == "conv2d")
        convolve(layer);
      else
        x_.tensor = add_listed(builder_, x_.tensor, layer);
    }
    builder_.loss(x_.tensor);
  }

 private:
  struct Maps {
    Tensor tensor{};
    double channels = 0;
    double positions = 0;
    /// Of the convolution that made them.
    double kernel = 0;
  };

  static std::optional<Maps> fit(const ListedLayer& layer, double input_channels) {
    for (const double kernel : {9, 1}) {
      const double channels = layer.parameters / ((input_channels * kernel) + 1);
      if (is_whole_size(channels) && is_whole_size(std::sqrt(layer.outputs / channels)))
        return Maps{.channels = channels, .positions = layer.outputs / channels, .kernel = kernel};
    }
    return std::nullopt;
  }

  /// Does what comes between one convolution's layers and the next's.
  void join() {
    if (x_.kernel == 0) return;
    if (is_dense_ && x_.kernel == 9) {
      x_.channels += source_.channels;
      const Count elements = per_sample(x_.channels * x_.positions);
      x_.tensor = builder_.copy("concatenate", x_.tensor.view(elements), elements);
    } else if (is_residual_ && x_.kernel == 1) {
      shortcut_ = x_.tensor;
      x_ = source_;
    } else if (is_residual_ && ++convolutions_in_block_ == 2) {
      x_.tensor = builder_.add(x_.tensor, shortcut_.value_or(x_.tensor));
      shortcut_.reset();
      convolutions_in_block_ = 0;
    }
  }

  void convolve(const ListedLayer& layer) {
    auto output = fit(layer, x_.channels);
    if (!output) refuse_row("a convolution's parameters do not fit the channels before it");
    if (!is_residual_ && output->positions < x_.positions) {
      x_.positions = output->positions;
      const Count pooled = per_sample(x_.channels * x_.positions);
      x_.tensor = is_dense_ ? builder_.average_pool(x_.tensor, pooled)
                            : builder_.max_pool(x_.tensor, pooled);
    }
    output->tensor = builder_.convolution(x_.tensor, {.positions = per_sample(output->positions),
                                                      .input_channels = x_.channels,
                                                      .output_channels = output->channels,
                                                      .kernel = output->kernel});
    source_ = x_;
    x_ = *output;
  }

  Builder& builder_;
  std::span<const ListedLayer> layers_;
  bool is_residual_ = false;
  bool is_dense_ = false;
  Maps x_;
  /// The input of the last convolution.
  Maps source_;
  std::optional<Tensor> shortcut_;
  int convolutions_in_block_ = 0;
};

/// `torch.nn.TransformerEncoder` under a classifier. The list's totals leave out attention and the
/// sequence, so it serves only where the name is missing.
void add_listed_encoder(Builder& builder, const SyntheticRow& row,
                        std::span<const ListedLayer> layers) {
  const auto size = [&](std::string_view key, Maybe<> elsewhere) {
    const Maybe<> value = size_setting(row.filename, key).or_else(elsewhere);
    if (!is_whole_size(value.value_or(0))) refuse_row(fmt::format("it does not give its {}", key));
    return *value;
  };
  const auto first = [&](std::string_view type, double ListedLayer::* field) {
    const auto found = std::ranges::find(layers, type, &ListedLayer::type);
    return found == layers.end() ? Maybe<>() : Maybe<>((*found).*field);
  };
  const double width = size("embedding_size", row.width);
  const double heads = size("num_heads", row.heads);
  const double sequence = size("seq_length", row.sequence);
  const double blocks = size("num_layers", row.blocks);
  const double inner = size("ff_hidden_size", first("dropout", &ListedLayer::outputs));
  const double words = size("input_size", first("embedding", &ListedLayer::parameters) / width);
  const double classes =
      size("num_classes", layers.empty() ? Maybe<>() : layers.back().parameters / (width + 1));
  if (blocks > kMostLayers) refuse_row(fmt::format("it has more than {} layers", kMostLayers));

  builder.network().sequence = sequence;
  const Count tokens = builder.input(per_token(1), 8).elements;
  Tensor x = builder.shift(builder.embedding(tokens, width, words), sequence * width);
  for (int block = 0; block < blocks; ++block) {
    builder.begin_block();
    Tensor y =
        builder.linear(builder.copy("transpose", x, x.elements),
                       {.inputs = width, .outputs = 3 * width, .role = Role::kQueryKeyValue});
    y = builder.copy("transpose", y, y.elements).view(x.elements);
    y = builder.attention(y, y, y,
                          {.heads = heads,
                           .key_value_heads = heads,
                           .head_size = width / heads,
                           .value_size = width / heads,
                           .queries = tokens,
                           .keys = tokens,
                           .has_dropout = true});
    y = builder.linear(builder.copy("transpose", y, y.elements),
                       {.inputs = width, .outputs = width, .role = Role::kAttentionOutput});
    x = builder.norm(builder.add(x, builder.dropout(y)), Norm::kLayer, 2 * width);
    y = builder.linear(x, {.inputs = width, .outputs = inner, .role = Role::kFeedForward});
    y = builder.linear(builder.dropout(builder.activation(y, "relu")),
                       {.inputs = inner, .outputs = width, .role = Role::kFeedForward});
    x = builder.norm(builder.add(x, builder.dropout(y)), Norm::kLayer, 2 * width);
  }
  builder.end_block();
  builder.loss(builder.linear(builder.reduce(x, per_sample(width)),
                              {.inputs = width, .outputs = classes, .role = Role::kHead}));
}

}  // namespace

Network synthetic_network(const SyntheticRow& row) {
  std::vector<ListedLayer> layers = parse_layer_list(row.layers);
  Builder builder("table");
  if (layers.empty() && size_setting(row.filename, "base_filters")) {
    layers = cnn_layers_named(row.filename);
    builder.notice({.id = "layers-from-name",
                    .level = Notice::Level::kWarning,
                    .text = "Some rows list no layers, as those of failed runs do. Their networks "
                            "were rebuilt from their names, with wider intervals.",
                    .remedy = "Their labels measure no training, so leave them out of any score."});
  }
  if (row.width || size_setting(row.filename, "embedding_size"))
    add_listed_encoder(builder, row, layers);
  else if (layers.empty())
    refuse_row("it lists no layers, as the row of a failed run does");
  else if (layers.front().type == "conv2d")
    ListedCnn(builder, row.filename, layers).build();
  else
    add_listed_mlp(builder, layers);
  const Maybe<> batch = row.batch.or_else(size_setting(row.filename, "batch"))
                            .or_else(size_setting(row.filename, "batch_size"));
  if (batch && (!is_whole_size(*batch) || *batch > kLargestSize))
    refuse_row("its batch size is not a whole number from 1");
  builder.network().batch = batch;
  return std::move(builder).finish();
}

}  // namespace gputally::predict::reading
