#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "formats/io/input.hpp"
#include "formats/network/config/stack.hpp"

namespace gputally::predict::reading {
namespace {

/// Feature maps, and the layers that change their shape.
struct FeatureMaps {
  Tensor tensor{};
  double channels = 0;
  double height = 0;
  double width = 0;

  [[nodiscard]] double positions() const { return height * width; }
};

FeatureMaps input_image(Builder& builder, const Config& config) {
  if (!config["image_size img_size"]) {
    builder.notice({.id = "image-size-assumed",
                    .text = "The config gives no image size, so images are taken to be 224 x 224.",
                    .remedy = "Add image_size to it for another size."});
  }
  FeatureMaps image{.channels = config.size("num_channels", 3),
                    .height = config.size("image_size img_size", 224)};
  image.width =
      config["image_size"].elements().size() > 1 ? config.sizes("image_size").back() : image.height;
  image.tensor = builder.input(per_sample(image.channels * image.positions()));
  return image;
}

struct ConvolutionStep {
  double channels = 0;
  double side = 1;
  double stride = 1;
  double groups = 1;
  bool has_bias = true;
};

/// A window as wide as its stride cuts patches; any other is padded.
FeatureMaps convolve_maps(Builder& builder, const FeatureMaps& x, const ConvolutionStep& step) {
  const auto after = [&](double size) {
    return step.side == step.stride ? std::floor(size / step.stride)
                                    : std::ceil(size / step.stride);
  };
  FeatureMaps y{.channels = step.channels, .height = after(x.height), .width = after(x.width)};
  if (y.positions() < 1)
    throw InputError("its image is smaller than its patches", "Check image_size and patch_size.");
  y.tensor = builder.convolution(x.tensor, {.positions = per_sample(y.positions()),
                                            .input_channels = x.channels,
                                            .output_channels = y.channels,
                                            .kernel = step.side * step.side,
                                            .groups = step.groups,
                                            .has_bias = step.has_bias});
  return y;
}

Tensor norm_channels(Builder& builder, Tensor x, double channels) {
  return builder.norm(x, Norm::kLayer, 2 * channels);
}

/// The values of `key`, one for each of the stages in `depths`.
std::vector<double> for_each_stage(const Config& config, std::string_view key) {
  std::vector<double> values = config.sizes(key);
  if (values.size() != config.sizes("depths").size())
    throw InputError(fmt::format("its {} and depths differ in length", key),
                     "Give one for each stage.");
  return values;
}

FeatureMaps residual_block(Builder& builder, const Config& config, const FeatureMaps& x,
                           double channels, double stride) {
  const std::string_view function = config.text("hidden_act", "relu");
  const auto layer = [&](const FeatureMaps& from, ConvolutionStep step, bool is_activated) {
    step.has_bias = false;
    FeatureMaps y = convolve_maps(builder, from, step);
    y.tensor = builder.norm(y.tensor, Norm::kBatch, 2 * y.channels);
    if (is_activated) y.tensor = builder.activation(y.tensor, function);
    return y;
  };
  FeatureMaps y;
  if (config.text("layer_type", "bottleneck") == "bottleneck") {
    const double narrow = std::floor(channels / 4);
    const double first_stride = config.flag("downsample_in_bottleneck") ? stride : 1;
    y = layer(x, {.channels = narrow, .stride = first_stride}, true);
    y = layer(y, {.channels = narrow, .side = 3, .stride = stride / first_stride}, true);
    y = layer(y, {.channels = channels}, false);
  } else {
    y = layer(x, {.channels = channels, .side = 3, .stride = stride}, true);
    y = layer(y, {.channels = channels, .side = 3}, false);
  }
  const bool is_same = x.channels == channels && stride == 1;
  const FeatureMaps shortcut =
      is_same ? x : layer(x, {.channels = channels, .stride = stride}, false);
  y.tensor = builder.activation(builder.add(y.tensor, shortcut.tensor), function);
  return y;
}

Tensor convnext_block(Builder& builder, const Config& config, const FeatureMaps& x) {
  const double width = x.channels;
  Tensor y = convolve_maps(builder, x, {.channels = width, .side = 7, .groups = width}).tensor;
  y = builder.linear(norm_channels(builder, y, width),
                     {.inputs = width, .outputs = 4 * width, .role = Role::kFeedForward});
  y = builder.activation(y, config.text("hidden_act", "gelu"));
  if (config.is(kResponseNorm)) y = builder.scale(norm_channels(builder, y, 2 * width), 4 * width);
  y = builder.linear(y, {.inputs = 4 * width, .outputs = width, .role = Role::kFeedForward});
  if (config.is(kLayerScale) && config.flag("layer_scale_init_value", true))
    y = builder.scale(y, width);
  return builder.add(x.tensor, y);
}

}  // namespace

void add_vit(Builder& builder, const Config& config, Head head) {
  const double width = config.size("embed_dim hidden_size");
  const double patch = config.size("patch_size", 16);
  const FeatureMaps patches = convolve_maps(builder, input_image(builder, config),
                                            {.channels = width,
                                             .side = patch,
                                             .stride = patch,
                                             .has_bias = config.flag("patch_bias", true)});
  const double class_tokens = config.number("class_tokens").value_or(1);
  const double registers = config.size_if_any("num_register_tokens");
  const double tokens = patches.positions() + class_tokens + registers;
  Stack stack(builder, config, {.tokens = per_sample(tokens), .width = width});

  Tensor x = builder.copy("concatenate", patches.tensor, per_sample(tokens * width));
  builder.last().parameters =
      (class_tokens + registers + (config.flag("use_mask_token") ? 1 : 0)) * width;
  x = stack.drop(builder.shift(x, (tokens - registers) * width));
  if (config.is(kEmbeddingNorm)) x = stack.norm(x, width);
  x = stack.final_norm(stack.run(x));

  if (head == Head::kClasses) {
    const double inputs = config.size("classifier_inputs", 1) * width;
    add_classifier(builder, config, x.view(per_sample(inputs)), inputs);
  } else if (head == Head::kProjection) {
    project_first_token(builder, config, x, width);
  } else if (config.is(kPooler)) {
    pool_first_token(builder, x, width);
  }
}

void add_swin(Builder& builder, const Config& config, Head head) {
  const std::vector<double> depths = config.sizes("depths");
  const std::vector<double> heads = for_each_stage(config, "num_heads");
  const double patch = config.size("patch_size", 4);
  FeatureMaps x =
      convolve_maps(builder, input_image(builder, config),
                    {.channels = config.size("embed_dim"), .side = patch, .stride = patch});
  x.tensor = norm_channels(builder, x.tensor, x.channels);
  for (std::size_t stage = 0; stage < depths.size(); ++stage) {
    if (stage > 0) {
      x.height = std::ceil(x.height / 2);
      x.width = std::ceil(x.width / 2);
      const Tensor merged =
          builder.copy("concatenate", x.tensor, per_sample(4 * x.channels * x.positions()));
      x.tensor =
          builder.linear(norm_channels(builder, merged, 4 * x.channels),
                         {.inputs = 4 * x.channels, .outputs = 2 * x.channels, .has_bias = false});
      x.channels *= 2;
    }
    const double window = std::min({config.size("window_size", 7), x.height, x.width});
    x.tensor = Stack(builder, config,
                     {.tokens = per_sample(x.positions()),
                      .width = x.channels,
                      .heads = heads[stage],
                      .layers = depths[stage],
                      .window_tokens = window * window})
                   .run(x.tensor);
  }
  const Tensor pooled =
      builder.reduce(norm_channels(builder, x.tensor, x.channels), per_sample(x.channels));
  if (head == Head::kClasses) add_classifier(builder, config, pooled, x.channels);
}

void add_resnet(Builder& builder, const Config& config, Head head) {
  const std::vector<double> depths = config.sizes("depths");
  const std::vector<double> widths = for_each_stage(config, "hidden_sizes");
  FeatureMaps x = convolve_maps(
      builder, input_image(builder, config),
      {.channels = config.size("embedding_size", 64), .side = 7, .stride = 2, .has_bias = false});
  x.tensor = builder.activation(builder.norm(x.tensor, Norm::kBatch, 2 * x.channels),
                                config.text("hidden_act", "relu"));
  x.height = std::ceil(x.height / 2);
  x.width = std::ceil(x.width / 2);
  x.tensor = builder.max_pool(x.tensor, per_sample(x.channels * x.positions()));
  for (std::size_t stage = 0; stage < depths.size(); ++stage) {
    const bool shrinks = stage > 0 || config.flag("downsample_in_first_stage");
    for (int block = 0; block < depths[stage]; ++block) {
      builder.begin_block();
      x = residual_block(builder, config, x, widths[stage], shrinks && block == 0 ? 2 : 1);
    }
  }
  builder.end_block();
  const Tensor pooled = builder.reduce(x.tensor, per_sample(x.channels));
  if (head == Head::kClasses) add_classifier(builder, config, pooled, x.channels);
}

void add_convnext(Builder& builder, const Config& config, Head head) {
  const std::vector<double> depths = config.sizes("depths");
  const std::vector<double> widths = for_each_stage(config, "hidden_sizes");
  const double patch = config.size("patch_size", 4);
  FeatureMaps x = convolve_maps(builder, input_image(builder, config),
                                {.channels = widths.front(), .side = patch, .stride = patch});
  x.tensor = norm_channels(builder, x.tensor, x.channels);
  for (std::size_t stage = 0; stage < depths.size(); ++stage) {
    if (stage > 0) {
      x.tensor = norm_channels(builder, x.tensor, x.channels);
      x = convolve_maps(builder, x, {.channels = widths[stage], .side = 2, .stride = 2});
    }
    for (int block = 0; block < depths[stage]; ++block) {
      builder.begin_block();
      x.tensor = convnext_block(builder, config, x);
    }
    builder.end_block();
  }
  const Tensor pooled =
      norm_channels(builder, builder.reduce(x.tensor, per_sample(x.channels)), x.channels);
  if (head == Head::kClasses) add_classifier(builder, config, pooled, x.channels);
}

}  // namespace gputally::predict::reading
