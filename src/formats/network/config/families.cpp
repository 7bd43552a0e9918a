#include "formats/network/config/families.hpp"

#include <array>

#include "base/text.hpp"
#include "base/word_lists.hpp"

namespace gputally::predict::reading {
namespace {

constexpr Traits kLikeBert =
    kPostNorm | kEmbeddingNorm | kLearnedPositions | kHeadTransform | kHeadBias;
constexpr Traits kLikeGpt2 = kCausal | kLearnedPositions | kFusedQkv;
constexpr Traits kLikeLlama = kCausal | kRmsNorm | kGated | kRotary;

constexpr auto kModelFamilies = std::to_array<ModelFamily>({
    // Encoders
    {.types = "bert roberta xlm-roberta camembert ernie",
     .traits = kLikeBert | kPooler,
     .defaults = "type_vocab_size=2 max_position_embeddings=512 hidden_dropout_prob=0.1 "
                 "attention_probs_dropout_prob=0.1"},
    {.types = "distilbert", .traits = kLikeBert},
    {.types = "albert", .traits = kLikeBert | kPooler | kSharedLayers},
    {.types = "electra", .traits = kLikeBert},
    {.types = "mpnet", .traits = kLikeBert | kPooler | kEagerOnly},
    {.types = "deberta-v2", .traits = kLikeBert | kDisentangled | kEagerOnly},
    {.types = "modernbert",
     .traits = kEmbeddingNorm | kNoFirstNorm | kNormWithoutBias | kGated | kRotary | kFusedQkv |
               kHeadTransform | kHeadBias},
    {.types = "xlnet",
     .traits = kPostNorm | kRelativeKeys | kEagerOnly | kHeadBias,
     .defaults = "attention_bias=0 attention_dropout=0.1 activation_dropout=0.1"},

    // Decoders
    {.types = "gpt2 gpt_bigcode",
     .traits = kLikeGpt2,
     .defaults = "activation_function=gelu_new n_positions=1024 attn_pdrop=0.1 resid_pdrop=0.1 "
                 "embd_pdrop=0.1"},
    {.types = "gpt_neo",
     .traits = kCausal | kLearnedPositions | kEagerOnly,
     .defaults = "qkv_bias=0 activation_function=gelu_new"},
    {.types = "gptj codegen",
     .traits = kCausal | kRotary | kHeadBias | kEagerOnly,
     .defaults =
         "parallel_attn=1 attention_bias=0 tie_word_embeddings=0 activation_function=gelu_new"},
    {.types = "gpt_neox",
     .traits = kCausal | kRotary | kFusedQkv,
     .defaults = "tie_word_embeddings=0 rotary_pct=0.25"},
    {.types = "opt",
     .traits = kCausal | kLearnedPositions | kTwoSparePositions,
     .defaults = "activation_function=relu"},
    {.types = "bloom",
     .traits = kCausal | kEmbeddingNorm | kFusedQkv | kEagerOnly,
     .defaults = "activation_function=bloom_gelu"},
    {.types = "falcon RefinedWeb RefinedWebModel",
     .traits = kCausal | kRotary | kFusedQkv,
     .defaults = "parallel_attn=1 multi_query=1 bias=0"},
    {.types = "mpt mosaic_gpt", .traits = kLikeGpt2, .defaults = "no_bias=1"},
    {.types = "phi",
     .traits = kCausal | kRotary | kHeadBias,
     .defaults = "parallel_attn=1 tie_word_embeddings=0 activation_function=gelu_new"},
    {.types = "starcoder2", .traits = kCausal | kRotary},
    {.types = "stablelm",
     .traits = kCausal | kRotary | kGated,
     .defaults = "bias=0 tie_word_embeddings=0"},
    {.types = "cohere cohere2",
     .traits = kCausal | kRotary | kGated | kNormWithoutBias,
     .defaults = "bias=0 parallel_attn=1"},
    {.types = "olmo",
     .traits = kCausal | kRotary | kGated | kNormWithoutWeights,
     .defaults = "bias=0 tie_word_embeddings=0"},
    // A nested text_config leaves out whatever has its class's default.
    {.types = "llama",
     .traits = kLikeLlama,
     .defaults = "tie_word_embeddings=0 hidden_size=4096 intermediate_size=11008 "
                 "num_hidden_layers=32 num_attention_heads=32 vocab_size=32000"},
    {.types = "mistral",
     .traits = kLikeLlama,
     .defaults = "tie_word_embeddings=0 hidden_size=4096 intermediate_size=14336 "
                 "num_hidden_layers=32 num_attention_heads=32 num_key_value_heads=8 "
                 "vocab_size=32000"},
    {.types = "mixtral ministral granite granitemoe deepseek deepseek_v2 deepseek_v3 kimi_k2",
     .traits = kLikeLlama,
     .defaults = "tie_word_embeddings=0"},
    {.types = "smollm3", .traits = kLikeLlama},
    {.types = "phi3", .traits = kLikeLlama | kFusedQkv, .defaults = "tie_word_embeddings=0"},
    {.types = "qwen2 qwen2_moe qwen2_vl qwen2_vl_text qwen2_5_vl qwen2_5_vl_text",
     .traits = kLikeLlama,
     .defaults = "tie_word_embeddings=0 qkv_bias=1 use_sliding_window=0"},
    {.types = "qwen3 qwen3_moe qwen3_vl_text qwen3_vl_moe_text",
     .traits = kLikeLlama | kHeadNorm,
     .defaults = "tie_word_embeddings=0 use_sliding_window=0"},
    {.types = "olmo2 olmo3 olmoe",
     .traits = kLikeLlama | kQueryKeyNorm,
     .defaults = "tie_word_embeddings=0"},
    {.types = "gemma", .traits = kLikeLlama, .defaults = "head_dim=256 hidden_act=gelu"},
    {.types = "gemma2",
     .traits = kLikeLlama | kSandwichNorm,
     .defaults = "head_dim=256 hidden_act=gelu sliding_window_pattern=2"},
    {.types = "gemma3_text gemma3",
     .traits = kLikeLlama | kSandwichNorm | kHeadNorm,
     .defaults = "head_dim=256 hidden_act=gelu sliding_window_pattern=6 num_attention_heads=8 "
                 "num_key_value_heads=4 vocab_size=262208 max_position_embeddings=131072"},
    {.types = "gpt_oss",
     .traits = kLikeLlama | kAttentionSinks,
     .defaults = "tie_word_embeddings=0 bias=1 router_bias=1"},

    // Encoder-decoders
    {.types = "t5 switch_transformers",
     .layout = Layout::kEncoderDecoder,
     .traits = kRmsNorm,
     .defaults = "feed_forward_proj=relu relative_attention_num_buckets=32 dropout_rate=0.1"},
    {.types = "mt5",
     .layout = Layout::kEncoderDecoder,
     .traits = kRmsNorm,
     .defaults = "feed_forward_proj=gated-gelu relative_attention_num_buckets=32 dropout_rate=0.1"},
    {.types = "bart",
     .layout = Layout::kEncoderDecoder,
     .traits = kPostNorm | kEmbeddingNorm | kLearnedPositions | kTwoSparePositions},
    {.types = "mbart",
     .layout = Layout::kEncoderDecoder,
     .traits = kEmbeddingNorm | kLearnedPositions | kTwoSparePositions},
    {.types = "whisper",
     .layout = Layout::kEncoderDecoder,
     .traits = kLearnedPositions | kNoKeyBias},

    // Vision
    {.types = "vit", .layout = Layout::kVit, .traits = kPooler},
    {.types = "deit", .layout = Layout::kVit, .traits = kPooler, .defaults = "class_tokens=2"},
    {.types = "dinov2 dinov2_with_registers",
     .layout = Layout::kVit,
     .traits = kLayerScale,
     .defaults = "use_mask_token=1 classifier_inputs=2"},
    {.types = "clip_vision_model",
     .layout = Layout::kVit,
     .traits = kEmbeddingNorm,
     .defaults = "patch_bias=0 hidden_size=768 intermediate_size=3072 num_hidden_layers=12 "
                 "num_attention_heads=12 patch_size=32 hidden_act=quick_gelu"},
    {.types = "siglip_vision_model",
     .layout = Layout::kVit,
     .defaults = "class_tokens=0 hidden_size=768 intermediate_size=3072 num_hidden_layers=12 "
                 "num_attention_heads=12"},
    {.types = "clip_text_model",
     .traits = kLearnedPositions,
     .defaults =
         "hidden_size=512 intermediate_size=2048 num_hidden_layers=12 num_attention_heads=8 "
         "vocab_size=49408 max_position_embeddings=77 hidden_act=quick_gelu"},
    {.types = "clip", .layout = Layout::kClip, .defaults = "projection_dim=512"},
    {.types = "swin", .layout = Layout::kSwin},
    {.types = "resnet", .layout = Layout::kResNet},
    {.types = "convnext", .layout = Layout::kConvNext, .traits = kLayerScale},
    {.types = "convnextv2", .layout = Layout::kConvNext, .traits = kResponseNorm},
});

}  // namespace

const ModelFamily* family_named(std::string_view model_type) {
  for (const ModelFamily& family : kModelFamilies) {
    if (is_in_spaced_list(model_type, family.types)) return &family;
  }
  return nullptr;
}

std::string_view model_type_of_class(std::string_view name) {
  for (const std::string_view suffix : {"For", "LMHead", "Model"})
    name = name.substr(0, name.find(suffix));
  const std::string wanted = folded(name);
  for (const ModelFamily& family : kModelFamilies) {
    for (std::string_view types = family.types; !types.empty();) {
      if (const std::string_view type = take_until(types, ' '); folded(type) == wanted) return type;
    }
  }
  return {};
}

ModelFamily family_by_keys(JsonValue config) {
  const bool is_rotary =
      config["rope_theta"] || config["rope_parameters"] || config["rope_scaling"];
  if (config["is_encoder_decoder"].is_true()) return *family_named(config["d_kv"] ? "t5" : "mbart");
  // BEiT has a vocabulary too, of visual tokens.
  if (config["patch_size"] && (!config["vocab_size"] || config["image_size"]))
    return {.layout = config["window_size"] && config["depths"] ? Layout::kSwin : Layout::kVit};
  if (config["type_vocab_size"]) return {.traits = kLikeBert | kPooler};
  if (config["rms_norm_eps"] || (is_rotary && config["hidden_act"].text() == "silu"))
    return {.traits = kLikeLlama};
  return {.traits = is_rotary ? kCausal | kRotary : kLikeGpt2};
}

}  // namespace gputally::predict::reading
