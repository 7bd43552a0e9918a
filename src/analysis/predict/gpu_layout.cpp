#include "analysis/predict/gpu_layout.hpp"

#include <algorithm>
#include <cmath>

namespace gputally::predict {
namespace {

bool is_inner_matrix(const Operator& op) {
  return op.role != Role::kHead && op.role != Role::kRouter && !op.is_tied;
}

bool is_sixteen_bit(Precision precision) {
  return precision != Precision::kFp32 && precision != Precision::kTf32;
}

}  // namespace

OptimizerCost cost_of(Optimizer optimizer) {
  switch (optimizer) {
    case Optimizer::kAdam:
      return {.states = 2, .temporaries = 1, .passes = 18, .kernels = 7};
    case Optimizer::kFusedAdam:
      return {.states = 2, .passes = 7, .kernels = 1};
    case Optimizer::kAdam8Bit:
      return {.states = 0.51, .passes = 4, .kernels = 1};
    case Optimizer::kAdafactor:  // It keeps a row and a column of each matrix.
      return {.states = 0.01, .passes = 14, .kernels = 10};
    case Optimizer::kLion:
      return {.states = 1, .passes = 14, .kernels = 6};
    case Optimizer::kSgdMomentum:
      return {.states = 1, .passes = 8, .kernels = 3};
    case Optimizer::kSgd:
      return {.passes = 3, .kernels = 1};
    case Optimizer::kNone:
      break;
  }
  return {};
}

bool has_weight_matrix(const Operator& op) {
  return op.kind == OperatorKind::kLinear || op.kind == OperatorKind::kConvolution ||
         op.kind == OperatorKind::kRecurrent;
}

GpuLayout::GpuLayout(const Network& placed, const Setup& asked)
    : network(placed),
      setup(asked),
      extent{.batch = static_cast<double>(setup.batch_size),
             .sequence = setup.sequence_length.or_else(network.sequence).value_or(1)},
      is_training(setup.mode == Mode::kTraining),
      has_blocks(std::ranges::any_of(network.operators,
                                     [](const Operator& op) { return op.block.has_value(); })),
      sharding(setup.data_parallel() > 1 && (is_training || setup.sharding == Sharding::kFull)
                   ? setup.sharding
                   : Sharding::kNone),
      element_bytes(is_sixteen_bit(setup.precision) ? 2 : 4),
      master_bytes(setup.precision == Precision::kPureBf16 ? 2 : 4),
      is_autocast(is_training && element_bytes < master_bytes && sharding == Sharding::kNone &&
                  setup.lora_rank <= 0),
      generates_(!is_training && setup.generated_tokens > 0 && network.has_kv_cache()),
      run_length_(static_cast<std::size_t>(std::sqrt(network.operators.size())) + 1) {}

double GpuLayout::adapter_parameters(const Operator& op) const {
  if (setup.lora_rank <= 0 || !has_weight_matrix(op) || !is_inner_matrix(op) ||
      (has_blocks && !op.block))
    return 0;
  return setup.lora_rank * op.matrix.groups * (op.matrix.inputs + op.matrix.outputs);
}

double GpuLayout::trained_parameters(const Operator& op) const {
  if (!is_training) return 0;
  return setup.lora_rank > 0 ? adapter_parameters(op) : op.parameters - op.frozen_parameters;
}

double GpuLayout::frozen_parameters(const Operator& op) const {
  return op.parameters + adapter_parameters(op) - trained_parameters(op);
}

bool GpuLayout::is_quantised(const Operator& op) const {
  return setup.quantisation != Quantisation::kNone && op.kind == OperatorKind::kLinear &&
         is_inner_matrix(op);
}

double GpuLayout::frozen_bytes(const Operator& op) const {
  // Four-bit formats add a 16-bit scale to every 64 weights or so.
  if (is_quantised(op)) return setup.quantisation == Quantisation::kInt8 ? 1 : 4.25 / 8;
  const bool is_fp8 = setup.precision == Precision::kFp8 && !is_training &&
                      op.kind == OperatorKind::kLinear && is_inner_matrix(op);
  if (is_fp8) return 1;
  return is_autocast ? master_bytes : element_bytes;
}

double GpuLayout::stage_share(const Operator& op) const {
  return op.block || !has_blocks ? 1.0 / setup.pipeline_parallel : 1;
}

bool GpuLayout::is_eager(const Operator& attention) const {
  return attention.attention.is_always_eager || setup.attention == AttentionKind::kEager;
}

std::optional<std::size_t> GpuLayout::checkpointed_unit(std::size_t index) const {
  if (!setup.checkpointing || !is_training) return std::nullopt;
  const Operator& op = network.operators[index];
  if (has_blocks) return op.block;
  return op.kind == OperatorKind::kLoss ? std::nullopt : std::optional(index / run_length_);
}

Extent GpuLayout::extent_of(const Operator& op) const {
  return generates_ && op.role == Role::kHead ? Extent{.batch = extent.batch, .sequence = 1}
                                              : extent;
}

}  // namespace gputally::predict
