#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/network/axes.hpp"
#include "model/predict/network.hpp"

namespace gputally::predict::reading {

struct GraphTensor {
  enum class Origin : std::uint8_t { kOther, kInput, kParameter, kFrozenParameter };

  Axes axes;
  Origin origin = Origin::kOther;
  double bytes_each = 4;
};

struct GraphCall {
  /// As PyTorch or ONNX names it; `view` for any call that makes no new memory.
  std::string function;
  /// Indices of tensors.
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
  /// Adjacent calls with one number form a block.
  std::optional<std::size_t> block;
  /// What a product sums over, if that is not its first operand's last axis.
  double summed = 0;
  /// Of attention.
  bool is_causal = false;
  bool has_dropout = false;
  bool is_written_out = false;
};

/// One forward pass with all its shapes, in running order: what a trace and ONNX both become.
struct Graph {
  std::vector<GraphTensor> tensors;
  std::vector<GraphCall> calls;
  /// What a loss would take.
  std::optional<std::size_t> output;
  double batch = 1;
  /// The length of its sequence, if it has one.
  double sequence = 0;
  /// It generates text, so it caches its keys and values.
  bool is_decoder = false;
  /// Its calls are the ones that will run, so attention that is written out stays so.
  bool is_literal = false;
};

enum class CallType : std::uint8_t {
  kView,
  kCreate,
  kLinear,
  kProduct,
  kExperts,
  kConvolution,
  kAttention,
  kRecurrent,
  kEmbedding,
  kBatchNorm,
  kNorm,
  kActivation,
  kSoftmax,
  kDropout,
  kMaxPool,
  kAveragePool,
  kReduce,
  kMultiply,
  kKeepsInput,
  kKeepsOutput,
  kElementwise,
  kCopy,
  kLoss,
  kUnknown,
};

CallType call_type_of(std::string_view function);

/// Replaces each product, softmax and product by one call of attention.
void fuse_attention(Graph& graph);

/// `passes` are of one network: one pass, or three at different lengths, from which the growth of
/// each operator with the sequence follows. The first is the one that the user gave.
Network graph_network(std::vector<Graph> passes, const std::string& format);

/// Gives `network` the growth that two shorter passes show, if each size is a parabola in the
/// length.
bool fit_to_sequences(Network& network, double length, Network second, double second_length,
                      Network third, double third_length);

}  // namespace gputally::predict::reading
