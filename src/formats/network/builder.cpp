#include "formats/network/builder.hpp"

#include <algorithm>
#include <array>
#include <span>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/word_lists.hpp"
#include "formats/io/input.hpp"
#include "formats/network/limits.hpp"

namespace gputally::predict::reading {
namespace {

struct ActivationCost {
  std::string_view name;
  /// Others, folded, with spaces between.
  std::string_view spellings;
  /// Its gradient follows from its output, which the next layer usually keeps anyway.
  bool keeps_output = false;
  /// The rest is for functions that are written out in Python, in tensors of the input's size.
  double kernels = 1;
  double passes = 2;
  double kept_intermediates = 0;
};

constexpr auto kActivationCosts = std::to_array<ActivationCost>({
    {.name = "relu", .keeps_output = true},
    {.name = "sigmoid", .keeps_output = true},
    {.name = "tanh", .keeps_output = true},
    {.name = "gelu", .spellings = "geluactivation gelupytorchtanh pytorchgelutanh gelutanh"},
    {.name = "silu", .spellings = "swish siluactivation"},
    {.name = "relu6", .spellings = "hardtanh"},
    {.name = "leaky_relu"},
    {.name = "prelu", .spellings = "rrelu"},
    {.name = "elu", .spellings = "celu"},
    {.name = "selu"},
    {.name = "mish", .spellings = "mishactivation"},
    {.name = "softplus", .spellings = "logsigmoid softsign"},
    {.name = "hardswish"},
    {.name = "hardsigmoid"},
    {.name = "threshold", .spellings = "thresholdedrelu hardshrink softshrink tanhshrink"},
    {.name = "relu2",
     .spellings = "relusquaredactivation",
     .keeps_output = true,
     .kernels = 2,
     .passes = 4,
     .kept_intermediates = 1},
    {.name = "quick_gelu",
     .spellings = "quickgeluactivation",
     .kernels = 3,
     .passes = 7,
     .kept_intermediates = 1},
    {.name = "gelu_new",
     .spellings = "newgeluactivation newgelu gelufast fastgeluactivation geluaccurate",
     .kernels = 8,
     .passes = 18,
     .kept_intermediates = 3},
    {.name = "bloom_gelu", .kernels = 9, .passes = 21},
});

const ActivationCost* activation_cost(std::string_view spelling) {
  // Tables name thousands of them, mostly as written here.
  for (const ActivationCost& cost : kActivationCosts) {
    if (equals_ignoring_case(cost.name, spelling)) return &cost;
  }
  const std::string wanted = folded(spelling);
  for (const ActivationCost& cost : kActivationCosts) {
    if (folded(cost.name) == wanted || is_in_spaced_list(wanted, cost.spellings)) return &cost;
  }
  return nullptr;
}

Count larger(Count a, Count b) {
  constexpr Extent kAnyUsual{.batch = 8, .sequence = 512};
  return a.at(kAnyUsual) >= b.at(kAnyUsual) ? a : b;
}

/// Of two numbers of tokens in a sample.
Count pairs_of(Count a, Count b) {
  return {.per_sample = a.per_sample * b.per_sample,
          .per_token = (a.per_sample * b.per_token) + (a.per_token * b.per_sample),
          .per_pair = a.per_token * b.per_token};
}

}  // namespace

std::optional<std::string_view> activation_named(std::string_view spelling) {
  const ActivationCost* cost = activation_cost(spelling);
  return cost != nullptr ? std::optional(cost->name) : std::nullopt;
}

Tensor Builder::input(Count elements, double bytes_each) {
  network_.input_bytes += elements * bytes_each;
  return constant(elements);
}

Tensor Builder::constant(Count elements) {
  storages_.push_back({.elements = elements, .is_kept = true});
  return {.elements = elements, .storage = storages_.size() - 1};
}

Tensor Builder::append(Operator step, std::initializer_list<Tensor> inputs) {
  if (network_.operators.size() >= kMostOperators) {
    throw InputError(fmt::format("it has more than {}", counted(kMostOperators, "operator")),
                     "Describe a part of the network.");
  }
  is_last_trained_ = step.parameters > 0 && !is_frozen_;
  for (const Tensor& each : inputs) {
    step.input += each.elements;
    is_last_trained_ = is_last_trained_ || each.needs_gradient;
  }
  step.traffic += step.input + step.output;
  step.block = block_;
  step.is_tied = is_tied_ && step.parameters > 0;
  if (is_tied_) step.parameters = 0;
  if (is_frozen_) step.frozen_parameters = step.parameters;
  storages_.push_back({.elements = step.output});
  const Tensor output{
      .elements = step.output, .storage = storages_.size() - 1, .needs_gradient = is_last_trained_};
  network_.operators.push_back(std::move(step));
  return output;
}

void Builder::keep(Tensor x) {
  Storage& storage = storages_[x.storage];
  if (!is_last_trained_ || storage.is_kept) return;
  storage.is_kept = true;
  last().saved += storage.elements;
}

void Builder::keep_bytes(Count bytes) {
  if (is_last_trained_) last().saved_bytes += bytes;
}

Tensor Builder::weighted(Operator step, Tensor x, bool has_bias) {
  const Matrix& matrix = step.matrix;
  step.output = matrix.rows * (matrix.groups * matrix.outputs);
  step.flops = matrix.rows * (2 * matrix.weights());
  step.backward_factor = (x.needs_gradient ? 1 : 0) + (is_frozen_ ? 0 : 1);
  step.parameters = matrix.weights() + (has_bias ? matrix.groups * matrix.outputs : 0);
  const Tensor output = append(std::move(step), {x});
  if (!is_frozen_) keep(x);
  return output;
}

Tensor Builder::linear(Tensor x, const Linear& layer) { return experts(x, layer, 1, 1); }

Tensor Builder::experts(Tensor x, const Linear& layer, double stored, double active) {
  return weighted({.kind = OperatorKind::kLinear,
                   .name = stored > 1 ? "experts" : "linear",
                   .role = layer.role,
                   .kernels = stored,
                   .matrix = {.rows = x.elements * (1 / (layer.inputs * stored)),
                              .inputs = layer.inputs,
                              .outputs = layer.outputs,
                              .groups = stored,
                              .active_groups = active}},
                  x, layer.has_bias);
}

Tensor Builder::convolution(Tensor x, const Convolution& layer) {
  const Tensor output =
      weighted({.kind = OperatorKind::kConvolution,
                .name = "convolution",
                .matrix = {.rows = layer.positions,
                           .inputs = layer.input_channels / layer.groups * layer.kernel,
                           .outputs = layer.output_channels / layer.groups,
                           .groups = layer.groups,
                           .active_groups = layer.groups,
                           .kernel = layer.kernel}},
               x, layer.has_bias);
  last().flops = last().flops * layer.density;
  last().matrix.rows = last().matrix.rows * layer.density;
  if (layer.has_bias) {  // cuDNN leaves it to a pass of its own.
    last().kernels += 1;
    last().traffic += output.elements * 2;
  }
  return output;
}

Tensor Builder::product(Tensor a, Tensor b, const Matrix& matrix) {
  const Tensor output =
      append({.kind = OperatorKind::kProduct,
              .name = "matmul",
              .output = matrix.rows * (matrix.groups * matrix.outputs),
              .flops = matrix.rows * (2 * matrix.weights()),
              .backward_factor = (a.needs_gradient ? 1.0 : 0.0) + (b.needs_gradient ? 1.0 : 0.0),
              .matrix = matrix},
             {a, b});
  if (b.needs_gradient) keep(a);
  if (a.needs_gradient) keep(b);
  return output;
}

Tensor Builder::attention(Tensor queries, Tensor keys, Tensor values, const Attention& shape) {
  const Tensor output = append({.kind = OperatorKind::kAttention,
                                .name = "attention",
                                .output = shape.queries * (shape.heads * shape.value_size),
                                .flops = pairs_of(shape.queries, shape.keys) *
                                         (2 * shape.heads * (shape.head_size + shape.value_size)),
                                .attention = shape},
                               {queries, keys, values});
  if (!output.needs_gradient) last().backward_factor = 0;
  for (const Tensor& each : {queries, keys, values, output}) keep(each);
  return output;
}

Tensor Builder::recurrent(std::string_view name, Tensor x, const Matrix& gates, double width) {
  const Tensor output = append({.kind = OperatorKind::kRecurrent,
                                .name = std::string(name),
                                .output = gates.rows * width,
                                .traffic = gates.rows * (2 * gates.outputs),
                                .kernels = 1 + (2 * gates.rows.per_sample),
                                .flops = gates.rows * (2 * gates.weights()),
                                .parameters = gates.weights() + (2 * gates.outputs),
                                .matrix = gates},
                               {x});
  keep(x);
  keep(output);
  if (output.needs_gradient) last().saved += gates.rows * (gates.outputs + width);
  return output;
}

Tensor Builder::embedding(Count tokens, double width, double entries) {
  return append({.kind = OperatorKind::kEmbedding,
                 .name = "embedding",
                 .output = tokens * width,
                 .traffic = tokens * width,
                 .parameters = entries * width},
                {constant(tokens)});
}

Tensor Builder::norm(Tensor x, Norm kind, double parameters) {
  Operator step{.kind = OperatorKind::kLayerNorm,
                .name = "layer_norm",
                .output = x.elements,
                .parameters = parameters};
  if (kind == Norm::kBatch) {
    step.kind = OperatorKind::kBatchNorm;
    step.name = "batch_norm";
    step.traffic = x.elements;  // The statistics take a pass.
    step.kernels = 2;
  } else if (kind == Norm::kWrittenOutRms) {
    step.name = "rms_norm";
    step.traffic = x.elements * 5;
    step.kernels = 6;
  }
  const Tensor output = append(std::move(step), {x});
  if (kind == Norm::kWrittenOutRms) {
    keep_bytes(x.elements * 4);
    if (output.needs_gradient) last().saved += x.elements;
  } else {
    keep(x);
  }
  return output;
}

Tensor Builder::activation(Tensor x, std::string_view function) {
  const ActivationCost* cost = activation_cost(function);
  if (cost == nullptr) return unknown(function, x, x.elements);
  const Tensor output = append({.kind = OperatorKind::kActivation,
                                .name = std::string(cost->name),
                                .output = x.elements,
                                .traffic = x.elements * (cost->passes - 2),
                                .kernels = cost->kernels},
                               {x});
  keep(cost->keeps_output ? output : x);
  if (output.needs_gradient) last().saved += x.elements * cost->kept_intermediates;
  return output;
}

Tensor Builder::softmax(Tensor x) {
  const Tensor output =
      append({.kind = OperatorKind::kSoftmax, .name = "softmax", .output = x.elements}, {x});
  keep(output);
  return output;
}

Tensor Builder::dropout(Tensor x) {
  const Tensor output =
      append({.kind = OperatorKind::kDropout, .name = "dropout", .output = x.elements}, {x});
  keep_bytes(x.elements);
  return output;
}

Tensor Builder::max_pool(Tensor x, Count output) {
  const Tensor pooled = average_pool(x, output);
  last().name = "max_pool";
  last().traffic += output * 2;
  keep_bytes(output * 8);  // Where each maximum was.
  return pooled;
}

Tensor Builder::average_pool(Tensor x, Count output) {
  const Tensor pooled =
      append({.kind = OperatorKind::kPooling, .name = "average_pool", .output = output}, {x});
  keep(x);
  return pooled;
}

Tensor Builder::reduce(Tensor x, Count output) {
  return append({.kind = OperatorKind::kPooling, .name = "mean", .output = output}, {x});
}

Tensor Builder::add(Tensor a, Tensor b) {
  return append(
      {.kind = OperatorKind::kElementwise, .name = "add", .output = larger(a.elements, b.elements)},
      {a, b});
}

Tensor Builder::multiply(Tensor a, Tensor b) {
  const Tensor output = add(a, b);
  last().name = "multiply";
  if (b.needs_gradient) keep(a);
  if (a.needs_gradient) keep(b);
  return output;
}

Tensor Builder::scale(Tensor x, double parameters) {
  const Tensor output = shift(x, parameters);
  last().name = "multiply";
  if (!is_frozen_) keep(x);
  return output;
}

Tensor Builder::shift(Tensor x, double parameters) {
  return append({.kind = OperatorKind::kElementwise,
                 .name = "add",
                 .output = x.elements,
                 .parameters = parameters},
                {x});
}

Tensor Builder::rotate(Tensor x) {
  // Two products, a negation, a concatenation and a sum.
  return append({.kind = OperatorKind::kElementwise,
                 .name = "rotary",
                 .output = x.elements,
                 .traffic = x.elements * 8,
                 .kernels = 5},
                {x});
}

Tensor Builder::elementwise(std::string_view name, Tensor x, Count output) {
  return append({.kind = OperatorKind::kElementwise, .name = std::string(name), .output = output},
                {x});
}

Tensor Builder::copy(std::string_view name, Tensor x, Count output) {
  return append({.kind = OperatorKind::kCopy, .name = std::string(name), .output = output}, {x});
}

Tensor Builder::unknown(std::string_view name, Tensor x, Count output, double parameters) {
  const Tensor result = append({.kind = OperatorKind::kUnknown,
                                .name = excerpt(name),
                                .output = output,
                                .parameters = parameters},
                               {x});
  keep(x);
  return result;
}

void Builder::loss(Tensor logits) {
  append({.kind = OperatorKind::kLoss,
          .name = "cross_entropy",
          .output = {.fixed = 1},
          .traffic = logits.elements,
          .kernels = 2,
          .saved = logits.elements},
         {logits});
}

void Builder::make_block(std::size_t first) {
  const auto members = std::span(network_.operators).subspan(first);
  if (members.empty() ||
      std::ranges::any_of(members, [](const Operator& each) { return each.block.has_value(); }))
    return;
  for (Operator& each : members) each.block = blocks_;
  ++blocks_;
}

void Builder::notice(Notice notice) {
  if (std::ranges::find(network_.notices, notice.id, &Notice::id) == network_.notices.end())
    network_.notices.push_back(std::move(notice));
}

Network Builder::finish() && {
  if (network_.operators.empty())
    throw InputError("it describes no layers", "Check that it is whole.");
  const auto is_sound = [](double size) { return size >= 0 && size < 1e30; };
  const Extent extent{.batch = 1, .sequence = network_.sequence.value_or(1)};
  for (const Operator& step : network_.operators) {
    if (!is_sound(step.traffic.at(extent)) || !is_sound(step.flops.at(extent)) ||
        !is_sound(step.parameters) || !(step.matrix.groups > 0)) {
      throw InputError(fmt::format("the sizes of one {} are impossible", step.name),
                       "Check them against the network.");
    }
  }
  network_.operators.shrink_to_fit();
  return std::move(network_);
}

}  // namespace gputally::predict::reading
