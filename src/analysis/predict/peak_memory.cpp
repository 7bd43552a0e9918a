#include "analysis/predict/peak_memory.hpp"

#include <algorithm>
#include <utility>

#include "analysis/predict/gpu_layout.hpp"
#include "base/units.hpp"

namespace gputally::predict {
namespace {

constexpr double kMibPerByte = 1 / kBytesInMib;
constexpr double kFloatBytes = 4;
/// NCCL's kernels and channels, by rule of thumb.
constexpr double kCollectivesMib = 400;

/// What one GPU holds of the parameters, in bytes.
struct ParameterBytes {
  double weights = 0;
  /// Once the backward pass has made them all.
  double gradients = 0;
  double states = 0;
  double temporaries = 0;
  /// DDP's buckets, or the whole gradient of a unit on its way to being scattered.
  double buffers = 0;
  /// The gradient and the temporaries of the largest tensor.
  double largest = 0;
};

/// Counts of parameters, and the bytes of the frozen ones, before any sharding.
struct ParameterCounts {
  double trained = 0;
  double frozen_bytes = 0;
  double largest_trained = 0;
  /// Those that autocast copies.
  double multiplied = 0;
  /// What sharding gathers at once: a block, and all that is outside the blocks.
  double largest_unit = 0;
  double outside_units = 0;
};

ParameterCounts count_parameters(const GpuLayout& at) {
  ParameterCounts counts;
  std::optional<std::uint32_t> block;
  double unit = 0;
  for (const Operator& op : at.network.operators) {
    const double share = at.tensor_share() * at.stage_share(op);
    const double trained = at.trained_parameters(op) * share;
    counts.trained += trained;
    counts.largest_trained = std::max(counts.largest_trained, trained / op.matrix.groups);
    counts.frozen_bytes += at.frozen_parameters(op) * at.frozen_bytes(op) * share;
    if (has_weight_matrix(op)) counts.multiplied += op.matrix.weights() * share;

    if (!op.block || op.block != block) unit = 0;
    block = op.block;
    const double own = op.parameters * at.tensor_share();
    (at.has_blocks && !op.block ? counts.outside_units : unit) += own;
    counts.largest_unit = std::max(counts.largest_unit, unit);
  }
  return counts;
}

ParameterBytes parameter_bytes(const GpuLayout& at, const ParameterCounts& counts) {
  const OptimizerCost optimizer = cost_of(at.setup.optimizer);
  const double peers = at.setup.data_parallel();
  const double whole = counts.trained * at.master_bytes;
  const double working = counts.trained * at.element_bytes;
  const double own = at.sharding == Sharding::kNone ? whole : whole / peers;
  const double own_masters = at.element_bytes < at.master_bytes ? own : 0;
  const double trained_share = std::min(1.0, counts.trained / (counts.largest_unit + 1));
  const double unit_gradient = std::max(counts.largest_unit, counts.outside_units) * trained_share *
                               (at.element_bytes + at.master_bytes);
  // Eight bits are a quarter of FP32, but half of pure BF16.
  const double state =
      at.setup.optimizer == Optimizer::kAdam8Bit ? kFloatBytes / at.master_bytes : 1;

  ParameterBytes bytes{.gradients = own,
                       .states = own * optimizer.states * state,
                       .temporaries = own * optimizer.temporaries};
  switch (at.sharding) {
    case Sharding::kNone:
      bytes.weights =
          whole + counts.frozen_bytes + (at.is_autocast ? counts.multiplied * at.element_bytes : 0);
      bytes.buffers = peers > 1 ? whole : 0;
      bytes.largest = counts.largest_trained * at.master_bytes * (1 + optimizer.temporaries);
      break;
    case Sharding::kOptimizer:
      bytes.weights = working + counts.frozen_bytes + own_masters;
      bytes.gradients = working + own_masters;
      break;
    case Sharding::kGradients:
      bytes.weights = working + counts.frozen_bytes + own_masters;
      bytes.buffers = unit_gradient;
      break;
    case Sharding::kFull:  // The next block is gathered while one works.
      bytes.weights = own + (counts.frozen_bytes / peers) +
                      (((2 * counts.largest_unit) + counts.outside_units) * at.element_bytes);
      bytes.buffers = unit_gradient;
      break;
  }
  return bytes;
}

/// Of eager attention's softmax.
double softmax_bytes(const GpuLayout& at) {
  return at.is_autocast ? kFloatBytes : at.element_bytes;
}

/// What autograd keeps for an operator until its backward pass.
double saved_bytes(const GpuLayout& at, const Operator& op) {
  double each = at.element_bytes;
  double more = op.saved_bytes.at(at.extent);
  if (op.kind == OperatorKind::kLoss) {
    // The logits stay in the caller's hands, beside an FP32 log-softmax.
    if (!at.has_fused_loss()) each += kFloatBytes;
  } else if (op.kind == OperatorKind::kAttention && at.is_eager(op)) {
    const Attention& shape = op.attention;
    const bool has_copy = shape.has_dropout || at.is_autocast;
    more += shape.scores(at.extent) *
            (softmax_bytes(at) + (has_copy ? at.element_bytes : 0) + (shape.has_dropout ? 1 : 0));
  } else if (at.is_autocast) {
    if (op.kind == OperatorKind::kLayerNorm || op.kind == OperatorKind::kSoftmax)
      each = kFloatBytes;
    // Each projection casts the input that they share anew.
    if (op.role == Role::kKey || op.role == Role::kValue) more += op.input.at(at.extent) * each;
  }
  return (op.saved.at(at.extent) * each) + more;
}

/// What an operator needs only while it runs: going backward, the gradients of its input and its
/// output, and otherwise those two themselves.
double passing_bytes(const GpuLayout& at, const Operator& op, const Constants& constants) {
  const Extent extent = at.extent_of(op);
  const double input = op.input.at(extent);
  const double both = (input + op.output.at(extent)) * at.element_bytes;
  switch (op.kind) {
    case OperatorKind::kConvolution:
      return both +
             (constants.convolution_workspace * (both + (op.matrix.weights() * at.element_bytes)));
    case OperatorKind::kLinear:
      if (at.is_quantised(op))
        return both + (op.matrix.inputs * op.matrix.outputs * at.element_bytes);
      return both;
    case OperatorKind::kAttention:
      return both + (at.is_eager(op) ? 2 * op.attention.scores(extent) * softmax_bytes(at) : 0);
    case OperatorKind::kLoss:
      return at.has_fused_loss() || !at.is_training ? 0 : 2 * input * kFloatBytes;
    default:
      return both;
  }
}

/// One moment of a pass, in bytes.
struct Moment {
  double activations = 0;
  double gradients = 0;
  double passing = 0;

  [[nodiscard]] double total() const { return activations + gradients + passing; }
};

struct PassBytes {
  Moment peak;
  /// All that is saved when the forward pass ends.
  double saved = 0;
  double largest_passing = 0;
  double largest_tensor = 0;
  /// The tensors that were each the largest so far, until a later one was larger.
  double outgrown = 0;

  void note(Moment now, double tensor) {
    if (now.total() > peak.total()) peak = now;
    largest_passing = std::max(largest_passing, now.passing);
    if (tensor > largest_tensor) outgrown += std::exchange(largest_tensor, tensor);
  }
};

double tensor_bytes(const GpuLayout& at, const Operator& op) {
  return op.output.at(at.extent_of(op)) * at.element_bytes * at.tensor_share();
}

/// When the backward pass reaches an operator, what was saved up to there is still held, and the
/// gradients from there on have been made. So one walk forward finds the fullest moment.
PassBytes backward_pass(const GpuLayout& at, double trained, double gradients,
                        const Constants& constants) {
  const auto& operators = at.network.operators;
  // Gradients are freed at each step, but not between its passes.
  const double freed_each = at.setup.accumulation > 1 || trained == 0 ? 0 : gradients / trained;

  PassBytes pass{.saved = at.network.input_bytes.at(at.extent)};
  std::optional<std::size_t> last_unit;
  double recomputed = 0;
  for (std::size_t index = 0; index < operators.size(); ++index) {
    const Operator& op = operators[index];
    const double share = at.tensor_share() * at.stage_share(op);
    const double copies = at.stage_share(op) < 1 ? at.batches_under_way() : 1;
    const auto unit = at.checkpointed_unit(index);
    if (unit != last_unit) {
      recomputed = 0;
      const double each = at.is_autocast && at.has_blocks ? kFloatBytes : at.element_bytes;
      if (unit) pass.saved += op.input.at(at.extent) * each * share * copies;
    }
    last_unit = unit;
    if (unit) {
      recomputed += saved_bytes(at, op) * at.tensor_share();
    } else {
      pass.saved += saved_bytes(at, op) * share * copies;
    }
    const Moment now{.activations = pass.saved + recomputed,
                     .gradients = gradients,
                     .passing = passing_bytes(at, op, constants) * at.tensor_share()};
    pass.note(now, tensor_bytes(at, op));
    gradients = std::max(0.0, gradients - (at.trained_parameters(op) * share * freed_each));
  }
  return pass;
}

/// Without autograd, only the batch and a block's input outlive an operator.
PassBytes forward_pass(const GpuLayout& at, const Constants& constants) {
  PassBytes pass;
  std::optional<std::uint32_t> block;
  double residual = 0;
  for (const Operator& op : at.network.operators) {
    if (op.kind == OperatorKind::kLoss || op.kind == OperatorKind::kDropout) continue;
    if (op.block != block) residual = op.block ? op.input.at(at.extent) * at.element_bytes : 0;
    block = op.block;
    const Moment now{.activations = at.network.input_bytes.at(at.extent) + residual,
                     .passing = passing_bytes(at, op, constants) * at.tensor_share()};
    pass.note(now, tensor_bytes(at, op));
  }
  return pass;
}

double kv_cache_bytes(const GpuLayout& at) {
  double bytes = 0;
  for (const Operator& op : at.network.operators) {
    const Attention& shape = op.attention;
    if (shape.cached_per_token == 0) continue;
    double tokens = shape.keys.each(at.extent.sequence);
    if (shape.is_causal) tokens += static_cast<double>(at.setup.generated_tokens);
    if (shape.window > 0) tokens = std::min(tokens, shape.window);
    // GPUs beyond the heads of keys and values hold copies.
    const double share = std::max(at.tensor_share(), 1 / std::max(1.0, shape.key_value_heads));
    bytes += tokens * shape.cached_per_token * share * at.stage_share(op);
  }
  return bytes * at.extent.batch * at.element_bytes * at.batches_under_way();
}

/// The allocator keeps every block that it has asked for, and cannot join those of two requests.
double cached_bytes(const Network& network, const ParameterBytes& held, const PassBytes& pass,
                    const Constants& c) {
  const double in_step = held.gradients + held.temporaries;
  // So what the backward pass has freed is no use to the operator with the largest needs,
  const double unused =
      std::max(0.0, pass.saved + pass.largest_passing - std::max(pass.peak.total(), in_step));
  // and the optimiser and the activations can share only some of their blocks.
  const double stranded = held.largest + (c.stranded_share * (in_step - held.largest));
  const double fragmentation =
      network.family() == Family::kCnn ? c.convolution_fragmentation : c.fragmentation;
  return unused + std::min(pass.saved, stranded) + (fragmentation * pass.saved) +
         (c.spare_tensors * pass.largest_tensor) + (c.outgrown_share * pass.outgrown);
}

bool is_convolution(const Operator& op) { return op.kind == OperatorKind::kConvolution; }

}  // namespace

MemoryEstimate peak_memory(const Network& network, const Setup& setup, const Constants& constants) {
  const GpuLayout at(network, setup);
  const ParameterCounts counts = count_parameters(at);
  const ParameterBytes held = parameter_bytes(at, counts);
  const PassBytes pass = at.is_training
                             ? backward_pass(at, counts.trained, held.gradients, constants)
                             : forward_pass(at, constants);
  const bool convolves = std::ranges::any_of(network.operators, is_convolution);

  // The peak is either in the pass or in the optimiser's step.
  const double in_step = held.gradients + held.temporaries;
  const bool is_in_step = in_step > pass.peak.total();
  const Moment peak = is_in_step ? Moment{.gradients = held.gradients} : pass.peak;
  MemoryEstimate memory{
      .context_mib = constants.context_mib + (convolves ? constants.convolution_library_mib : 0) +
                     (setup.gpus > 1 ? kCollectivesMib : 0),
      .weights_mib = held.weights * kMibPerByte,
      .gradients_mib = peak.gradients * kMibPerByte,
      .optimizer_mib = (held.states + (is_in_step ? held.temporaries : 0)) * kMibPerByte,
      .activations_mib = peak.activations * kMibPerByte,
      .kv_cache_mib = at.is_training ? 0 : kv_cache_bytes(at) * kMibPerByte,
      .workspace_mib = (peak.passing + (at.is_training ? held.buffers : 0)) * kMibPerByte};

  const double cache = cached_bytes(network, held, pass, constants);
  const double room_mib = std::max(0.0, setup.gpu.memory_mib - memory.needed_mib());
  memory.cache_mib = std::min(cache * kMibPerByte, room_mib);
  return memory;
}

}  // namespace gputally::predict
