#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/io/input.hpp"
#include "formats/network/builder.hpp"
#include "formats/network/graph/graph.hpp"

namespace gputally::predict::reading {
namespace {

using Origin = GraphTensor::Origin;

/// Turns each call into the builder's, and gives each parameter to the first operator that reads
/// it.
class GraphWalk {
 public:
  GraphWalk(const Graph& graph, const std::string& format)
      : graph_(graph),
        builder_(format),
        states_(graph.tensors.size()),
        is_owned_(graph.tensors.size()) {
    for (std::size_t index = 0; index < states_.size(); ++index) {
      const GraphTensor& tensor = graph.tensors[index];
      State& state = states_[index];
      state.is_per_sample = tensor.origin == Origin::kInput;
      state.tensor = state.is_per_sample ? builder_.input(count(index), tensor.bytes_each)
                                         : builder_.constant(count(index));
      state.tensor.needs_gradient = tensor.origin == Origin::kParameter;
      if (tensor.origin >= Origin::kParameter) state.parameter = index;
    }
  }

  Network build() && {
    for (const GraphCall& call : graph_.calls) {
      if (!call.outputs.empty() && !call.inputs.empty()) visit(call);
    }
    builder_.end_block();
    builder_.set_frozen(false);
    std::vector<std::size_t> unread;
    for (std::size_t index = 0; index < states_.size(); ++index) {
      if (states_[index].parameter == index && !is_owned_[index]) unread.push_back(index);
    }
    if (!unread.empty()) {
      builder_.elementwise("unused_parameters", builder_.constant({}), {});
      own_parameters(unread);
    }
    if (graph_.output && !has_loss_ && elements_of(axes(*graph_.output)) > 1) {
      set_role(*graph_.output, Role::kHead);
      builder_.loss(states_[*graph_.output].tensor);
    }
    return std::move(builder_).finish();
  }

 private:
  struct State {
    Tensor tensor{};
    /// Whether it comes from the input, and so grows with the batch.
    bool is_per_sample = false;
    /// The parameter that it is, or is a view of.
    std::optional<std::size_t> parameter;
    /// The last linear layer or attention on its way.
    std::optional<std::size_t> source;
  };

  [[nodiscard]] const Axes& axes(std::size_t tensor) const { return graph_.tensors[tensor].axes; }
  /// Counted from the last; 1 beyond the first.
  [[nodiscard]] double axis(std::size_t tensor, std::size_t from_end) const {
    return from_end < axes(tensor).size()
               ? axes(tensor).rbegin()[static_cast<std::ptrdiff_t>(from_end)]
               : 1;
  }
  [[nodiscard]] Count count(std::size_t tensor) const {
    const double elements = elements_of(axes(tensor));
    return states_[tensor].is_per_sample ? per_sample(elements / graph_.batch)
                                         : Count{.fixed = elements};
  }
  [[nodiscard]] Tensor tensor(std::size_t index) const { return states_[index].tensor; }

  static void require(bool holds, const GraphCall& call) {
    if (!holds) {
      throw InputError(fmt::format("the tensors of one {} do not fit it", excerpt(call.function)),
                       "Export or trace the network again.");
    }
  }

  void visit(const GraphCall& call) {
    const CallType type = call_type_of(call.function);
    if (type == CallType::kCreate) return;
    const auto any_input = [&](auto holds) {
      return std::ranges::any_of(call.inputs,
                                 [&](std::size_t input) { return holds(states_[input]); });
    };
    const bool is_per_sample = any_input([](const State& each) { return each.is_per_sample; });
    for (const std::size_t output : call.outputs) states_[output].is_per_sample = is_per_sample;
    if (type == CallType::kView) {
      pass_view(call);
      return;
    }
    // Arithmetic on shapes, masks and positions is too small to count.
    if (!is_per_sample &&
        !any_input([](const State& each) { return each.parameter || each.tensor.needs_gradient; }))
      return;

    if (call.block != block_) call.block ? builder_.begin_block() : builder_.end_block();
    block_ = call.block;
    const auto is_frozen = [&](const State& each) {
      return each.parameter && !each.tensor.needs_gradient;
    };
    builder_.set_frozen(any_input(is_frozen) && !any_input([](const State& each) {
                          return each.parameter && each.tensor.needs_gradient;
                        }));
    const std::size_t first = builder_.network().operators.size();
    const Tensor result = add(type, call);
    for (Operator& each : std::span(builder_.network().operators).subspan(first))
      each.parameters = each.frozen_parameters = 0;
    own_parameters(call.inputs);
    const Operator& step = builder_.last();
    const bool is_source =
        step.kind == OperatorKind::kLinear || step.kind == OperatorKind::kAttention;
    for (const std::size_t output : call.outputs) {
      states_[output].tensor = result.view(count(output));
      states_[output].source = is_source ? first : states_[call.inputs.front()].source;
    }
  }

  void pass_view(const GraphCall& call) {
    const State source = states_[call.inputs.front()];
    for (const std::size_t output : call.outputs) {
      const bool is_spread =
          graph_.batch > 1 && !source.parameter &&
          std::ranges::find(axes(output), graph_.batch) != axes(output).end() &&
          elements_of(axes(output)) == graph_.batch * elements_of(axes(call.inputs.front()));
      states_[output] = source;
      states_[output].is_per_sample = source.is_per_sample || is_spread;
      states_[output].tensor = source.tensor.view(count(output));
      if (call.function == "detach") states_[output].tensor.needs_gradient = false;
    }
  }

  void own_parameters(const std::vector<std::size_t>& inputs) {
    Operator& step = builder_.last();
    for (const std::size_t input : inputs) {
      const auto parameter = states_[input].parameter;
      if (!parameter) continue;
      step.is_tied = step.is_tied || is_owned_[*parameter];
      if (is_owned_[*parameter]) continue;
      is_owned_[*parameter] = true;
      step.parameters += elements_of(axes(*parameter));
      if (graph_.tensors[*parameter].origin == Origin::kFrozenParameter)
        step.frozen_parameters += elements_of(axes(*parameter));
    }
  }

  void set_role(std::size_t tensor, Role role) {
    if (!states_[tensor].source) return;
    Operator& step = builder_.network().operators[*states_[tensor].source];
    if (step.kind != OperatorKind::kLinear) return;
    step.role = step.role == Role::kQuery || step.role == Role::kQueryKeyValue
                    ? Role::kQueryKeyValue
                    : role;
  }

  Tensor add(CallType type, const GraphCall& call) {
    const Tensor x = tensor(call.inputs.front());
    const Count output = count(call.outputs.front());
    switch (type) {
      case CallType::kLinear:
        return add_linear(call, call.inputs.front());
      case CallType::kProduct:
      case CallType::kExperts:
        return add_product(call, type);
      case CallType::kConvolution:
        return add_convolution(call);
      case CallType::kAttention:
        return add_attention(call);
      case CallType::kRecurrent:
        return add_recurrent(call);
      case CallType::kEmbedding: {
        const double width = axis(call.inputs.front(), 0);
        return builder_.embedding(output * (1 / width), width, axis(call.inputs.front(), 1));
      }
      case CallType::kBatchNorm:
      case CallType::kNorm:
        return builder_.norm(x, type == CallType::kNorm ? Norm::kLayer : Norm::kBatch,
                             call.inputs.size() > 1 && states_[call.inputs[1]].parameter ? 1 : 0);
      case CallType::kActivation:
        return builder_.activation(x, call.function);
      case CallType::kSoftmax:
        return builder_.softmax(x);
      case CallType::kDropout:
        return builder_.dropout(x);
      case CallType::kMaxPool:
        return builder_.max_pool(x, output);
      case CallType::kAveragePool:
        return builder_.average_pool(x, output);
      case CallType::kReduce:
        return builder_.reduce(x, output);
      case CallType::kLoss:
        has_loss_ = true;
        set_role(call.inputs.front(), Role::kHead);
        builder_.loss(x);
        return builder_.constant(output);
      default:
        return add_pass(type, call);
    }
  }

  /// Any call that makes one pass over its inputs.
  Tensor add_pass(CallType type, const GraphCall& call) {
    Tensor all = tensor(call.inputs.front()).view({});
    for (const std::size_t input : call.inputs) {
      all.elements += tensor(input).elements;
      all.needs_gradient = all.needs_gradient || tensor(input).needs_gradient;
    }
    const Count output = count(call.outputs.front());
    if (type == CallType::kUnknown) return builder_.unknown(call.function, all, output);
    if (type == CallType::kCopy) return builder_.copy(lower(call.function), all, output);
    if (folded(call.function) == "topk") chosen_experts_ = axis(call.outputs.front(), 0);
    const Tensor result = builder_.elementwise(lower(call.function), all, output);
    if (type == CallType::kKeepsOutput) builder_.keep(result);
    if (type == CallType::kKeepsInput) builder_.keep(all);
    if (type == CallType::kMultiply && call.inputs.size() > 1) {
      const Tensor a = tensor(call.inputs.end()[-2]);
      const Tensor b = tensor(call.inputs.back());
      if (b.needs_gradient) builder_.keep(a);
      if (a.needs_gradient) builder_.keep(b);
    }
    return result;
  }

  Tensor add_linear(const GraphCall& call, std::size_t x) {
    const auto source = states_[x].source;
    Role role = call.block ? Role::kFeedForward : Role::kOther;
    if (source && builder_.network().operators[*source].kind == OperatorKind::kAttention)
      role = Role::kAttentionOutput;
    return builder_.linear(
        tensor(x), {.inputs = axis(x, 0), .outputs = axis(call.outputs.front(), 0), .role = role});
  }

  Tensor add_product(const GraphCall& call, CallType type) {
    require(call.inputs.size() > 1, call);
    // A bias comes first, and the offsets of experts last.
    const std::size_t first = type == CallType::kExperts ? 0 : call.inputs.size() - 2;
    const std::size_t a = call.inputs[first];
    const std::size_t b = call.inputs[first + 1];
    const std::size_t output = call.outputs.front();
    if (type == CallType::kExperts) {
      return builder_.experts(
          tensor(a), {.inputs = axis(a, 0), .outputs = axis(output, 0), .role = Role::kFeedForward},
          axis(b, 2), std::min(chosen_experts_, axis(b, 2)));
    }
    if (states_[b].parameter && elements_of(axes(b)) == axis(a, 0) * axis(output, 0))
      return add_linear(call, a);
    const double columns = axes(b).size() > 1 ? axis(output, 0) : 1;
    return builder_.product(tensor(a), tensor(b),
                            {.rows = count(output) * (1 / columns),
                             .inputs = call.summed > 0 ? call.summed : axis(a, 0),
                             .outputs = columns});
  }

  Tensor add_convolution(const GraphCall& call) {
    require(call.inputs.size() > 1, call);
    const Axes& x = axes(call.inputs[0]);
    const Axes& weights = axes(call.inputs[1]);
    const Axes& y = axes(call.outputs.front());
    require(weights.size() > 2 && x.size() == weights.size() && y.size() == weights.size(), call);
    const bool is_transposed = contains(lower(call.function), "transpose");
    return builder_.convolution(
        tensor(call.inputs[0]),
        {.positions = count(call.outputs.front()) * (1 / y[1]),
         .input_channels = x[1],
         .output_channels = y[1],
         .kernel = elements_of(std::span(weights).subspan(2)),
         .groups = (is_transposed ? y[1] : x[1]) / weights[1],
         .has_bias = call.inputs.size() > 2,
         .density = is_transposed ? (elements_of(x) / x[1]) / (elements_of(y) / y[1]) : 1});
  }

  Tensor add_attention(const GraphCall& call) {
    require(call.inputs.size() > 2, call);
    const std::size_t queries = call.inputs[0];
    const std::size_t values = call.inputs[2];
    const auto heads_of = [&](std::size_t each) {
      return elements_of(axes(each)) / (graph_.batch * axis(each, 0) * axis(each, 1));
    };
    // Keys that were repeated for grouped heads are cached as their linear layer gave them.
    double cached = heads_of(values) * (axis(queries, 0) + axis(values, 0));
    if (const auto source = states_[values].source) {
      const Matrix& projection = builder_.network().operators[*source].matrix;
      if (projection.outputs > 0) cached = std::min(cached, 2 * projection.outputs);
    }
    set_role(queries, Role::kQuery);
    set_role(call.inputs[1], Role::kKey);
    set_role(values, Role::kValue);
    const bool is_causal = call.is_causal || graph_.is_decoder;
    return builder_.attention(tensor(queries), tensor(call.inputs[1]), tensor(values),
                              {.heads = heads_of(call.outputs.front()),
                               .key_value_heads = heads_of(values),
                               .head_size = axis(queries, 0),
                               .value_size = axis(values, 0),
                               .queries = per_sample(axis(queries, 1)),
                               .keys = per_sample(axis(values, 1)),
                               .cached_per_token = is_causal ? cached : 0,
                               .is_causal = is_causal,
                               .has_dropout = call.has_dropout,
                               .is_always_eager = call.is_written_out});
  }

  /// Each layer and direction has two matrices, of which the second is from the state.
  Tensor add_recurrent(const GraphCall& call) {
    const std::size_t rank =
        call.function == lower(call.function) ? 2 : 3;  // ONNX stacks directions.
    std::vector<std::size_t> matrices;
    for (const std::size_t input : call.inputs) {
      if (states_[input].parameter && axes(input).size() == rank) matrices.push_back(input);
    }
    require(matrices.size() > 1 && axis(matrices[0], 2) <= 2, call);
    Tensor x = tensor(call.inputs.front());
    const Count steps = x.elements * (1 / axis(call.inputs.front(), 0));
    for (std::size_t at = 0; at + 1 < matrices.size(); at += 2) {
      const double width = axis(matrices[at + 1], 0);
      const Matrix gates{
          .rows = steps, .inputs = axis(matrices[at], 0) + width, .outputs = axis(matrices[at], 1)};
      for (int direction = 0; direction < axis(matrices[at], 2); ++direction)
        x = builder_.recurrent(lower(call.function), x, gates, width);
    }
    return x;
  }

  const Graph& graph_;
  Builder builder_;
  std::vector<State> states_;
  std::vector<bool> is_owned_;
  std::optional<std::size_t> block_;
  double chosen_experts_ = 1;
  bool has_loss_ = false;
};

}  // namespace

Network graph_network(std::vector<Graph> passes, const std::string& format) {
  std::vector<Network> networks;
  for (Graph& graph : passes) {
    fuse_attention(graph);
    networks.push_back(GraphWalk(graph, format).build());
  }
  const bool grows =
      networks.size() == 3 &&
      fit_to_sequences(networks[0], passes[0].sequence, std::move(networks[1]), passes[1].sequence,
                       std::move(networks[2]), passes[2].sequence);
  if (!grows && passes[0].sequence > 0) {
    networks[0].notices.push_back(
        {.id = "fixed-sequence",
         .text = fmt::format(
             "Its sizes are those for a sequence of {}, and no other length can be derived.",
             passes[0].sequence),
         .remedy = "Trace or export it at the length that you will use."});
  }
  return std::move(networks[0]);
}

}  // namespace gputally::predict::reading
