#include <algorithm>
#include <deque>
#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/network/formats.hpp"
#include "formats/network/graph/graph.hpp"
#include "formats/network/limits.hpp"
#include "formats/network/onnx/restore.hpp"

namespace gputally::predict::reading {
namespace {

constexpr double kAssumedImageSide = 224;

bool has_free_image(const OnnxDeclaration& input) {
  const Axes& axes = input.tensor.axes;
  return axes.size() == 4 && input.tensor.is_floating() && !contains(input.tensor.name, "past") &&
         axes[2] < 0;
}

/// PyTorch names a node after its modules, as in `/encoder/layer.3/output/dense/MatMul`. Returns
/// that up to the first numbered module, if it holds others.
std::string_view block_path(std::string_view name) {
  for (std::string_view rest = name; contains(rest, "/");) {
    const std::string_view part = take_until(rest, '/');
    const std::size_t dot = part.rfind('.');
    if (dot != std::string_view::npos && parse_digits(part.substr(dot + 1)))
      return name.substr(0, name.size() - rest.size());
  }
  return {};
}

/// The size of what an einsum sums over.
double summed_size(const OnnxNode& node, const std::vector<const OnnxTensor*>& inputs) {
  std::string_view result = node.text("equation");
  const std::string_view first = trim(split(take_until(result, '-'), ',').front());
  double size = 1;
  for (std::size_t at = 0; at < std::min(first.size(), inputs[0]->axes.size()); ++at)
    size *= contains(result, first.substr(at, 1)) ? 1 : inputs[0]->axes[at];
  return size;
}

/// Runs the graph's shapes forward, for one batch size and one length of sequence.
class OnnxPass {
 public:
  OnnxPass(const OnnxModel& model, double sequence) : sequence_(sequence) {
    for (const auto* list : {&model.others, &model.outputs}) {
      for (const OnnxDeclaration& each : *list) declared_[each.tensor.name] = &each;
    }
    for (const OnnxNode& node : model.nodes) {
      if (node.type == "Gather" && !node.inputs.empty()) tables_.insert(node.inputs[0]);
    }
    for (const OnnxTensor& each : model.initializers) add_initializer(each);
    for (const OnnxDeclaration& each : model.inputs) {
      if (!indices_.contains(each.tensor.name)) add_input(each);
    }
    for (const OnnxNode& node : model.nodes) add_node(node);
    if (!model.outputs.empty() && indices_.contains(model.outputs[0].tensor.name))
      graph_.output = indices_[model.outputs[0].tensor.name];
    graph_.is_decoder = std::ranges::any_of(model.outputs, [](const OnnxDeclaration& each) {
      return each.tensor.name.starts_with("present");
    });
    drop_unused_weights();
  }

  Graph graph() && { return std::move(graph_); }

 private:
  using Origin = GraphTensor::Origin;

  std::size_t add(const std::string& name, OnnxTensor tensor, Origin origin = Origin::kOther) {
    if (!std::ranges::all_of(tensor.axes,
                             [](double size) { return size >= 0 && size <= kLargestSize; }))
      throw InputError(fmt::format("the shape of {} is impossible", excerpt(name)),
                       "Export it again.");
    graph_.tensors.push_back(
        {.axes = tensor.axes, .origin = origin, .bytes_each = tensor.bytes_each()});
    tensors_.push_back(std::move(tensor));
    return indices_[name] = tensors_.size() - 1;
  }

  void add_initializer(const OnnxTensor& tensor) {
    const bool is_weight = tensor.is_floating() ? !tensor.axes.empty()
                                                : tensor.axes.size() > 1 &&
                                                      tensor.bytes_each() == 1 && tensor.type != 9;
    const std::size_t index =
        add(tensor.name, tensor, is_weight ? Origin::kParameter : Origin::kOther);
    if (!is_weight || tensor.axes.size() != 2 || tensor.checksum == 0 ||
        elements_of(tensor.axes) < 4096)
      return;
    // The exporter stores tied weights twice, once transposed.
    const auto twin = matrices_.find({tensor.axes[1], tensor.axes[0], tensor.checksum});
    if (twin == matrices_.end()) {
      matrices_[{tensor.axes[0], tensor.axes[1], tensor.checksum}] = index;
    } else {
      graph_.tensors[index].origin = Origin::kOther;
      graph_.calls.push_back({.function = "view", .inputs = {twin->second}, .outputs = {index}});
    }
  }

  void add_input(const OnnxDeclaration& input) {
    OnnxTensor tensor = input.tensor;
    for (std::size_t at = 0; at < tensor.axes.size(); ++at) {
      const std::string& symbol = input.symbols[at];
      double& size = tensor.axes[at];
      if (size >= 0) continue;
      if (at == 0) {
        size = 2;
      } else if (has_free_image(input)) {
        size = at == 1 ? 3 : kAssumedImageSide;
      } else if (symbol.starts_with("past") && !contains(symbol, "+")) {
        size = 0;
      } else {
        size = graph_.sequence = sequence_;
      }
      if (!symbol.empty()) symbols_[symbol] = size;
    }
    if (!has_input_ && !tensor.axes.empty()) graph_.batch = std::max(1.0, tensor.axes[0]);
    has_input_ = true;
    add(tensor.name, tensor, Origin::kInput);
  }

  [[nodiscard]] std::optional<OnnxTensor> as_declared(const std::string& name) const {
    const auto found = declared_.find(name);
    if (found == declared_.end() || !found->second->has_shape) return std::nullopt;
    OnnxTensor tensor = found->second->tensor;
    for (std::size_t at = 0; at < tensor.axes.size(); ++at) {
      const auto symbol = symbols_.find(found->second->symbols[at]);
      if (tensor.axes[at] < 0 && symbol == symbols_.end()) return std::nullopt;
      if (tensor.axes[at] < 0) tensor.axes[at] = symbol->second;
    }
    return tensor;
  }

  void add_node(const OnnxNode& node) {
    GraphCall call{.function = node.type, .is_causal = node.number("is_causal", 0) != 0};
    std::vector<const OnnxTensor*> inputs;
    for (const std::string& name : node.inputs) {
      const auto found = indices_.find(name);
      if (!name.empty() && found == indices_.end())
        throw InputError(fmt::format("nothing gives the tensor {}", excerpt(name)),
                         "Check the file with onnx.checker.");
      inputs.push_back(name.empty() ? nullptr : &tensors_[found->second]);
      if (!name.empty() && call.inputs.size() < data_inputs(node))
        call.inputs.push_back(found->second);
    }
    const std::vector<OnnxTensor> inferred = infer_outputs(node, inputs);
    // The exporter stores equal parameters once, as it does the cloned layers of a new model. Only
    // tables of words are likelier to be tied.
    const bool is_parameter = node.type == "Identity" && inputs.size() == 1 &&
                              call.inputs.size() == 1 &&
                              graph_.tensors[call.inputs[0]].origin == Origin::kParameter &&
                              !tables_.contains(node.inputs[0]) && !node.outputs.empty() &&
                              !tables_.contains(node.outputs[0]);
    for (std::size_t at = 0; at < node.outputs.size(); ++at) {
      const OnnxTensor output =
          at < inferred.size() ? inferred[at] : fallback(node, at, inputs, inferred);
      call.outputs.push_back(
          add(node.outputs[at], output, is_parameter ? Origin::kParameter : Origin::kOther));
    }
    if (!is_parameter && !call.outputs.empty())
      add_call(node, inputs, !inferred.empty(), std::move(call));
  }

  void add_call(const OnnxNode& node, const std::vector<const OnnxTensor*>& inputs,
                bool is_inferred, GraphCall call) {
    if (!is_inferred) {
      if (call_type_of(node.type) == CallType::kAttention) call.function = "FusedAttention";
    } else if (node.type == "Einsum") {
      call.summed = summed_size(node, inputs);
    } else if (node.type == "Gather") {
      call.function = gather_function(node, call);
    }
    if (const std::string_view path = block_path(node.name); !path.empty())
      call.block = blocks_.try_emplace(path, blocks_.size()).first->second;
    if (node.type == "Add" && absorb_bias(call)) return;
    graph_.calls.push_back(std::move(call));
  }

  /// The rest are statistics, scales and limits, which are no parameters.
  static std::size_t data_inputs(const OnnxNode& node) {
    if (node.type == "BatchNormalization") return 3;
    const bool has_settings = node.type == "Resize" || node.type == "Upsample" ||
                              node.type == "Pad" || node.type == "Clip" ||
                              node.type.ends_with("uantizeLinear");
    return has_settings ? 1 : node.inputs.size();
  }

  [[nodiscard]] std::string gather_function(const OnnxNode& node, const GraphCall& call) const {
    if (graph_.tensors[call.inputs[1]].axes.empty()) return "view";
    const GraphTensor& table = graph_.tensors[call.inputs[0]];
    return table.axes.size() == 2 && node.number("axis", 0) == 0 &&
                   table.origin == Origin::kParameter
               ? "embedding"
               : "Gather";
  }

  /// PyTorch runs a product with weights and the sum with its bias as one linear layer.
  bool absorb_bias(const GraphCall& sum) {
    if (graph_.calls.empty() || graph_.calls.back().function != "MatMul" || sum.inputs.size() != 2)
      return false;
    GraphCall& product = graph_.calls.back();
    const std::size_t bias = sum.inputs[sum.inputs[0] == product.outputs[0] ? 1 : 0];
    if (std::ranges::count(sum.inputs, product.outputs[0]) != 1 ||
        graph_.tensors[bias].origin != Origin::kParameter ||
        graph_.tensors[bias].axes.size() != 1 ||
        graph_.tensors[product.inputs.back()].axes.size() != 2)
      return false;
    product.function = "linear";
    product.inputs.push_back(bias);
    const GraphCall alias{.function = "view", .inputs = product.outputs, .outputs = sum.outputs};
    graph_.calls.push_back(alias);
    return true;
  }

  [[nodiscard]] OnnxTensor fallback(const OnnxNode& node, std::size_t output,
                                    const std::vector<const OnnxTensor*>& inputs,
                                    const std::vector<OnnxTensor>& inferred) const {
    if (auto declared = as_declared(node.outputs[output])) return *declared;
    if (!inferred.empty()) return {.axes = inferred[0].axes};
    const CallType type = call_type_of(node.type);
    if ((type == CallType::kUnknown || type == CallType::kAttention) && !inputs.empty() &&
        inputs[0] != nullptr)
      return {.axes = inputs[0]->axes, .type = inputs[0]->type};
    throw InputError(fmt::format("the shape after its {} node {} cannot be worked out",
                                 excerpt(node.type), excerpt(node.name)),
                     "Export it with fixed axes, and run onnx.shape_inference on it.");
  }

  void drop_unused_weights() {
    std::vector<bool> is_used(graph_.tensors.size());
    for (const GraphCall& call : graph_.calls) {
      for (const std::size_t input : call.inputs) is_used[input] = true;
    }
    for (std::size_t at = 0; at < is_used.size(); ++at) {
      if (!is_used[at] && graph_.tensors[at].origin == Origin::kParameter)
        graph_.tensors[at].origin = Origin::kOther;
    }
  }

  double sequence_;
  Graph graph_;
  /// In step with the graph's.
  std::deque<OnnxTensor> tensors_;
  std::unordered_map<std::string, std::size_t> indices_;
  std::unordered_map<std::string, const OnnxDeclaration*> declared_;
  std::map<std::string, double> symbols_;
  std::set<std::string_view> tables_;
  std::map<std::string_view, std::size_t> blocks_;
  std::map<std::tuple<double, double, std::uint64_t>, std::size_t> matrices_;
  bool has_input_ = false;
};

std::vector<Graph> onnx_passes(const OnnxModel& model, double sequence) {
  std::vector<Graph> passes;
  passes.push_back(OnnxPass(model, sequence).graph());
  if (passes[0].sequence == 0) return passes;
  try {
    for (const double part : {2, 4}) passes.push_back(OnnxPass(model, sequence / part).graph());
  } catch (const InputError&) {
    passes.resize(1);  // The exporter wrote the length into the graph.
  }
  return passes;
}

void add_onnx_notices(Network& network, const OnnxModel& model, std::size_t unfolded) {
  const auto has = [&](OperatorKind kind) {
    return std::ranges::count(network.operators, kind, &Operator::kind) > 0;
  };
  network.notices.push_back(
      {.id = "inference-graph",
       .text = "ONNX holds the forward pass of inference. The backward pass was derived "
               "from it, and dropout is missing.",
       .remedy = "gputally.predict in Python sees the training pass."});
  if (unfolded > 0) {
    network.notices.push_back(
        {.id = "folded-batch-norm",
         .text = fmt::format("The exporter folded {} into convolutions, and they were put back.",
                             counted(static_cast<std::int64_t>(unfolded), "batch norm"))});
  } else if (has(OperatorKind::kConvolution) && !has(OperatorKind::kBatchNorm) &&
             !has(OperatorKind::kLayerNorm)) {
    network.notices.push_back(
        {.id = "folded-batch-norm",
         .level = Notice::Level::kWarning,
         .text = "Its convolutions have no batch norm. If the exporter folded it away, "
                 "training needs up to twice the activations.",
         .remedy = "Export with do_constant_folding=False, or with optimize=False."});
  }
  if (std::ranges::any_of(model.inputs, has_free_image)) {
    network.notices.push_back(
        {.id = "image-size-assumed",
         .level = Notice::Level::kWarning,
         .text = "The size of its images is free, so they are taken to be 224 x 224.",
         .remedy = "Export it at the size that you will use."});
  }
}

}  // namespace

bool is_onnx(std::string_view head) {
  // The version of the format, and then another field of a model.
  return head.size() > 3 && head[0] == '\x08' && head[1] >= 1 && head[1] < 32 &&
         contains("\x12\x1a\x22\x28\x32\x3a\x42", head.substr(2, 1));
}

Network read_onnx(Input& input) {
  OnnxModel model = parse_onnx(input);
  rejoin_functions(model);
  const std::size_t unfolded = unfold_batch_norms(model);
  std::vector<Graph> passes;
  try {
    passes = onnx_passes(model, 512);
  } catch (const InputError&) {
    passes = onnx_passes(model, 64);  // Its table of positions may be shorter.
  }
  const double batch = passes[0].batch;
  Network network = graph_network(std::move(passes), "onnx");
  // A batch of 1 is only the exporter's example.
  if (batch > 1 && !model.inputs.empty() && !model.inputs[0].tensor.axes.empty() &&
      model.inputs[0].tensor.axes[0] == batch)
    network.batch = batch;
  add_onnx_notices(network, model, unfolded);
  return network;
}

}  // namespace gputally::predict::reading
