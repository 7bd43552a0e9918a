#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/maybe.hpp"
#include "base/text.hpp"
#include "base/word_lists.hpp"
#include "formats/network/graph/graph.hpp"
#include "formats/network/limits.hpp"
#include "formats/network/onnx/node_view.hpp"

namespace gputally::predict::reading {
namespace {

/// One element of a node that computes with shapes. Missing for any other node.
Maybe<> evaluate_element(std::string_view type, const Axes& x, bool is_whole) {
  const auto truth = [](bool holds) { return holds ? 1.0 : 0.0; };
  const double a = x.front();
  const double b = x.back();
  const std::initializer_list<std::pair<std::string_view, double>> results = {
      {"Add", a + b},
      {"Sub", a - b},
      {"Mul", a * b},
      {"Div", is_whole ? std::trunc(a / b) : a / b},
      {"Mod", a - (b * std::floor(a / b))},
      {"Pow", std::pow(a, b)},
      {"Min", std::min(a, b)},
      {"Max", std::max(a, b)},
      {"Neg", -a},
      {"Abs", std::abs(a)},
      {"Floor", std::floor(a)},
      {"Ceil", std::ceil(a)},
      {"Sqrt", std::sqrt(a)},
      {"Not", truth(a == 0)},
      {"Equal", truth(a == b)},
      {"Less", truth(a < b)},
      {"Greater", truth(a > b)},
      {"Where", a != 0 ? x[x.size() / 2] : b}};
  for (const auto& [name, result] : results) {
    if (name == type && std::isfinite(result)) return result;
  }
  return std::nullopt;
}

std::vector<OnnxTensor> infer_elementwise(const NodeView& view) {
  OnnxTensor output{.type = view.input(view.node.type == "Where" ? 1 : 0).type};
  for (std::size_t at = 0; at < view.inputs.size(); ++at)
    output.axes = broadcast(output.axes, view.axes(at));
  const double count = elements_of(output.axes);
  const auto is_known = [&](const OnnxTensor* each) {
    return each->values &&
           (each->values->size() == 1 || static_cast<double>(each->values->size()) == count);
  };
  if (!std::ranges::all_of(view.inputs, is_known)) return {output};
  std::vector<double> values;
  for (std::size_t at = 0; static_cast<double>(at) < count; ++at) {
    Axes operands;
    for (const OnnxTensor* each : view.inputs)
      operands.push_back((*each->values)[at % each->values->size()]);
    const Maybe<> value = evaluate_element(view.node.type, operands, !output.is_floating());
    if (!value) return {output};
    values.push_back(*value);
  }
  output.values = values;
  return {output};
}

/// Convolutions and pooling.
std::vector<OnnxTensor> infer_window(const NodeView& view) {
  const OnnxNode& node = view.node;
  Axes axes = view.axes();
  Axes window = node.list("kernel_shape");
  const bool is_transposed = node.type == "ConvTranspose";
  if (node.type.starts_with("Conv")) {
    const Axes& weights = view.axes(1);
    expect_shape(weights.size() > 2 && weights.size() == axes.size());
    window.assign(weights.begin() + 2, weights.end());
    axes[1] = is_transposed ? weights[1] * node.number("group", 1) : weights[0];
  }
  expect_shape(axes.size() == window.size() + 2);
  const auto setting = [&](std::string_view name, std::size_t at, double otherwise) {
    const Axes values = node.list(name);
    return at < values.size() ? values[at] : otherwise;
  };
  for (std::size_t at = 0; at < window.size(); ++at) {
    double& size = axes[at + 2];
    const double stride = setting("strides", at, 1);
    const double reach = (setting("dilations", at, 1) * (window[at] - 1)) + 1;
    const double padding = setting("pads", at, 0) + setting("pads", at + window.size(), 0);
    const double steps = (size + padding - reach) / stride;
    if (node.text("auto_pad").starts_with("SAME"))
      size = is_transposed ? size * stride : std::ceil(size / stride);
    else if (is_transposed)
      size = setting("output_shape", at,
                     (stride * (size - 1)) + reach - padding + setting("output_padding", at, 0));
    else
      size = (node.number("ceil_mode", 0) == 0 ? std::floor(steps) : std::ceil(steps)) + 1;
  }
  return view.shaped(axes);
}

std::vector<OnnxTensor> infer_global_pool(const NodeView& view) {
  Axes axes = view.axes();
  expect_shape(axes.size() > 2);
  std::fill(axes.begin() + 2, axes.end(), 1);
  return view.shaped(axes);
}

std::vector<OnnxTensor> infer_reduction(const NodeView& view) {
  Axes axes = view.axes();
  const Axes chosen = view.node.type.starts_with("Arg") ? Axes{view.node.number("axis", 0)}
                                                        : view.setting(1, "axes");
  const double mark = view.node.number("keepdims", 1) == 0 ? -1 : 1;
  if (chosen.empty()) std::ranges::fill(axes, mark);
  for (const double axis : chosen) axes[axis_index(axis, axes.size())] = mark;
  std::erase(axes, -1);
  std::vector<OnnxTensor> outputs = view.shaped(axes);
  if (view.node.type == "ReduceProd" && view.input(0).values && elements_of(axes) == 1)
    outputs[0].values = Axes{elements_of(view.values(0))};
  return outputs;
}

std::vector<OnnxTensor> infer_matmul(const NodeView& view) {
  Axes a = view.axes(0);
  Axes b = view.axes(1);
  expect_shape(!a.empty() && !b.empty());
  if (view.node.number("transA", 0) != 0) std::ranges::reverse(a);
  if (view.node.number("transB", 0) != 0) std::ranges::reverse(b);
  expect_shape(a.back() == b[std::max<std::size_t>(b.size(), 2) - 2]);
  const auto stack_of = [](const Axes& axes) {
    return Axes(axes.begin(), axes.end() - (axes.size() > 1 ? 2 : 1));
  };
  Axes axes = broadcast(stack_of(a), stack_of(b));
  if (a.size() > 1) axes.push_back(a[a.size() - 2]);
  if (b.size() > 1) axes.push_back(b.back());
  return view.shaped(axes);
}

std::vector<OnnxTensor> infer_einsum(const NodeView& view) {
  std::string equation(view.node.text("equation"));
  std::erase(equation, ' ');
  expect_shape(contains(equation, "->") && !contains(equation, "."));
  std::string_view result = equation;
  std::string_view terms = take_until(result, '-');
  std::map<char, double> sizes;
  for (std::size_t input = 0; !terms.empty(); ++input) {
    const std::string_view term = take_until(terms, ',');
    expect_shape(term.size() == view.axes(input).size());
    for (std::size_t at = 0; at < term.size(); ++at)
      sizes[term[at]] = std::max(sizes[term[at]], view.axes(input)[at]);
  }
  Axes axes;
  for (const char letter : result.substr(1)) axes.push_back(sizes[letter]);
  return view.shaped(axes);
}

std::vector<OnnxTensor> infer_recurrent(const NodeView& view) {
  const Axes& x = view.axes();
  const Axes& state = view.axes(2);
  expect_shape(x.size() == 3 && state.size() == 3 && view.node.number("layout", 0) == 0);
  const OnnxTensor last{.axes = {state[0], x[1], state[2]}};
  return {{.axes = {x[0], state[0], x[1], state[2]}}, last, last};
}

std::vector<OnnxTensor> infer_top_k(const NodeView& view) {
  Axes axes = view.axes();
  const Axes count = view.setting(1, "k");
  expect_shape(count.size() == 1);
  axes[axis_index(view.node.number("axis", -1), axes.size())] = count[0];
  return {view.shaped(axes)[0], {.axes = axes, .type = 7}};
}

std::vector<OnnxTensor> infer_attention(const NodeView& view) {
  Axes axes = view.axes();
  expect_shape(axes.size() == 4 && view.axes(2).size() == 4);
  axes.back() = view.axes(2).back();
  return view.shaped(axes);
}

constexpr auto kComputingRules = std::to_array<ShapeRule>({
    {.types =
         "Add Sub Mul Div Mod Pow Min Max Sum Neg Abs Floor Ceil Sqrt Not And Or Xor Equal Less "
         "Greater LessOrEqual GreaterOrEqual Where",
     .apply = infer_elementwise},
    {.types = "Conv ConvTranspose MaxPool AveragePool LpPool", .apply = infer_window},
    {.types = "GlobalAveragePool GlobalMaxPool", .apply = infer_global_pool},
    {.types = "ReduceMean ReduceSum ReduceMax ReduceMin ReduceProd ReduceL2 ArgMax ArgMin",
     .apply = infer_reduction},
    {.types = "MatMul Gemm", .apply = infer_matmul},
    {.types = "Einsum", .apply = infer_einsum},
    {.types = "LSTM GRU RNN", .apply = infer_recurrent},
    {.types = "TopK", .apply = infer_top_k},
    {.types = "Attention", .apply = infer_attention},
});

const ShapeRule* shape_rule_for(std::string_view type) {
  for (const std::span<const ShapeRule> rules :
       {moving_rules(), std::span<const ShapeRule>(kComputingRules)}) {
    for (const ShapeRule& rule : rules) {
      if (is_in_spaced_list(type, rule.types)) return &rule;
    }
  }
  return nullptr;
}

}  // namespace

Axes broadcast(Axes a, Axes b) {
  if (a.size() < b.size()) std::swap(a, b);
  std::ranges::transform(b.rbegin(), b.rend(), a.rbegin(), a.rend(), a.rbegin(),
                         [](double x, double y) {
                           expect_shape(x == y || x == 1 || y == 1);
                           return x == 1 ? y : x;
                         });
  return a;
}

std::vector<OnnxTensor> infer_outputs(const OnnxNode& node,
                                      const std::vector<const OnnxTensor*>& inputs) {
  try {
    const NodeView view{.node = node, .inputs = inputs};
    const ShapeRule* rule = shape_rule_for(node.type);
    expect_shape(rule != nullptr || (call_type_of(node.type) != CallType::kUnknown &&
                                     node.type != "OneHot" && node.type != "GridSample"));
    // Every other node that is known keeps its input's shape.
    std::vector<OnnxTensor> outputs =
        rule != nullptr ? rule->apply(view) : view.shaped(view.axes());
    for (OnnxTensor& output : outputs) {
      expect_shape(output.axes.size() <= kMostAxes &&
                   std::ranges::all_of(output.axes, [](double size) {
                     return size >= 0 && size <= kLargestSize && size == std::floor(size);
                   }));
      const auto is_finite = [](double value) { return std::isfinite(value); };
      if (output.values && (output.values->size() > kMostKnownValues ||
                            !std::ranges::all_of(*output.values, is_finite) ||
                            static_cast<double>(output.values->size()) != elements_of(output.axes)))
        output.values.reset();
    }
    return outputs;
  } catch (const UnknownShape&) {
    return {};
  }
}

}  // namespace gputally::predict::reading
