#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/maybe.hpp"
#include "model/notice.hpp"

/// The one operator list that every description of a network becomes.
namespace gputally::predict {

/// What one forward pass is given.
struct Extent {
  double batch = 1;
  /// Tokens in each sample. A network without a sequence ignores it.
  double sequence = 0;
};

/// A number that grows with the batch and the sequence, so that one reading serves a whole sweep.
struct Count {
  double fixed = 0;
  double per_sample = 0;
  double per_token = 0;
  /// For each pair of tokens within a sample, as attention's scores are.
  double per_pair = 0;

  [[nodiscard]] constexpr double at(Extent extent) const {
    const double tokens = extent.sequence;
    return fixed + (extent.batch * (per_sample + (tokens * (per_token + (tokens * per_pair)))));
  }
  /// Within one sample.
  [[nodiscard]] constexpr double each(double sequence) const {
    return at({.batch = 1, .sequence = sequence});
  }

  friend constexpr bool operator==(Count, Count) = default;
  friend constexpr Count operator+(Count a, Count b) {
    return {.fixed = a.fixed + b.fixed,
            .per_sample = a.per_sample + b.per_sample,
            .per_token = a.per_token + b.per_token,
            .per_pair = a.per_pair + b.per_pair};
  }
  friend constexpr Count operator*(Count a, double factor) {
    return {.fixed = a.fixed * factor,
            .per_sample = a.per_sample * factor,
            .per_token = a.per_token * factor,
            .per_pair = a.per_pair * factor};
  }
  constexpr Count& operator+=(Count other) { return *this = *this + other; }
};

enum class OperatorKind : std::uint8_t {
  kLinear,       ///< A product with weights, experts included; see `Matrix`.
  kConvolution,  ///< Described as the product that it amounts to; see `Matrix`.
  kProduct,      ///< Of two activations, outside attention; see `Matrix`.
  kAttention,    ///< From queries, keys and values to the mixed values; see `Attention`.
  kRecurrent,    ///< An LSTM, GRU or RNN layer; `matrix` holds its gates' weights side by side.
  kEmbedding,
  kBatchNorm,
  kLayerNorm,  ///< Also RMS, group and instance norms.
  kActivation,
  kSoftmax,
  kDropout,  ///< Does nothing in inference.
  kPooling,
  kElementwise,  ///< Residual sums, gates, rotary positions, reductions.
  kCopy,         ///< Concatenating, padding, resampling, routing tokens.
  kLoss,         ///< Training only. Its input is the logits.
  kUnknown,      ///< Not understood, and counted as one pass over its input and output.
};

/// `linear`, `batch_norm`.
std::string_view name_of(OperatorKind kind);

/// Where an operator stands. LoRA and quantisation leave the head and the router alone.
enum class Role : std::uint8_t {
  kOther,
  kQuery,
  kKey,
  kValue,
  kQueryKeyValue,  ///< All three in one matrix.
  kAttentionOutput,
  kFeedForward,
  kRouter,
  kHead,  ///< Gives the logits.
};

/// `groups` products of a `rows` x `inputs` matrix with an `inputs` x `outputs` one.
struct Matrix {
  /// Tokens, or a convolution's output positions. For experts, the mean that one of them gets.
  Count rows{};
  /// For a convolution, one group's input channels times `kernel`.
  double inputs = 0;
  double outputs = 0;
  /// A convolution's groups, or the stored experts.
  double groups = 1;
  /// The groups that one token passes through: fewer than all only among experts.
  double active_groups = 1;
  /// The positions in a convolution's window: 9 for 3 x 3.
  double kernel = 1;

  [[nodiscard]] constexpr double weights() const { return groups * inputs * outputs; }
};

/// Whether the scores reach memory is an option of the run, so an attention operator's `saved` and
/// `traffic` hold only its queries, keys, values and output. Its `flops` count every pair of
/// tokens, masked or not, as PyTorch's counter does.
struct Attention {
  double heads = 0;
  /// Fewer than `heads` in grouped attention.
  double key_value_heads = 0;
  double head_size = 0;
  double value_size = 0;
  /// Tokens; use `Count::each`.
  Count queries{};
  Count keys{};
  /// The most keys that one query sees, or 0 for all.
  double window = 0;
  /// Elements for each key in a KV cache; 0 where nothing is cached, as in an encoder.
  double cached_per_token = 0;
  bool is_causal = false;
  bool has_dropout = false;
  /// The architecture has no fused kernel, so its scores reach memory whatever the run asks.
  bool is_always_eager = false;

  /// The elements of the score matrices.
  [[nodiscard]] constexpr double scores(Extent extent) const {
    return extent.batch * heads * queries.each(extent.sequence) * keys.each(extent.sequence);
  }
};

/// One step of the forward pass, as eager PyTorch runs it. Sizes are in elements unless named.
struct Operator {
  OperatorKind kind = OperatorKind::kUnknown;
  /// The function or layer, in lower case if it is understood: `conv2d`, `gelu`, `rms_norm`.
  std::string name;
  Role role = Role::kOther;
  /// Which repeated block holds it, from 0: the unit of checkpointing and sharding. A block's
  /// operators are adjacent, and its input is that of its first.
  std::optional<std::uint32_t> block;

  Count input{};
  Count output{};
  /// Read and written going forward, intermediate results included and weights left out.
  Count traffic{};
  /// Launched going forward.
  double kernels = 1;
  /// Of matrix products going forward, two for each multiply-add. Other operators have none, as in
  /// PyTorch's counter; their cost is their `traffic`.
  Count flops{};
  /// The backward pass's FLOPs over the forward's: 1 where the input needs no gradient.
  double backward_factor = 2;

  /// Activations that autograd keeps for it. A tensor that several keep counts at the first only,
  /// and the network's input at none.
  Count saved{};
  /// What it keeps besides, whatever the precision: masks, indices and FP32 intermediates.
  Count saved_bytes{};

  /// Those that it owns, biases and idle experts included; 0 if its weights are another's.
  double parameters = 0;
  /// Those among them that are not trained.
  double frozen_parameters = 0;
  /// Whether it reads weights that an earlier operator owns.
  bool is_tied = false;

  Matrix matrix{};
  Attention attention{};
};

enum class Family : std::uint8_t { kMlp, kCnn, kTransformer, kOther };

/// `mlp`, `cnn`, `transformer` or `other`.
std::string_view name_of(Family family);

struct Network {
  /// The file's name, a row's `Filename`, or a module's class.
  std::string name;
  /// `config`, `torchsummary`, `torchinfo`, `module-tree`, `onnx`, `trace` or `table`.
  std::string format;
  std::vector<Operator> operators;
  /// The batch size that the description names, if any.
  Maybe<> batch;
  /// The length to take unless told another; missing if nothing grows with a sequence.
  Maybe<> sequence;
  /// The longest sequence that its positions allow.
  Maybe<> max_sequence;
  /// What the loader hands over for one step.
  Count input_bytes{};
  /// The type that the description stores weights in, such as `bfloat16`; may be empty.
  std::string weight_type;
  /// Bits for each weight, if the description says that they are quantised.
  Maybe<> quantised_bits;
  /// What the reader had to assume. A warning should widen the intervals.
  std::vector<Notice> notices;

  /// By what does the work: attention, else convolutions, else linear layers.
  [[nodiscard]] Family family() const;
  /// Stored, with tied weights counted once.
  [[nodiscard]] double parameters() const;
  /// Without the experts that a token does not pass through.
  [[nodiscard]] double active_parameters() const;
  [[nodiscard]] Count forward_flops() const;
  /// Forward and backward.
  [[nodiscard]] Count training_flops() const;
  [[nodiscard]] std::uint32_t blocks() const;
  /// Whether it can generate tokens one at a time.
  [[nodiscard]] bool has_kv_cache() const;
  /// The names of the operators that are not understood, each once, in order.
  [[nodiscard]] std::vector<std::string> unknown_operators() const;
};

}  // namespace gputally::predict
