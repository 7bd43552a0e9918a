#include <algorithm>
#include <cmath>

#include "formats/network/config/stack.hpp"

namespace gputally::predict::reading {
namespace {

constexpr std::string_view kPositionKeys =
    "max_target_positions max_position_embeddings n_positions max_seq_len seq_length n_ctx";

/// Long-context models are seldom trained at their limit.
void set_sequence(Network& network, const Config& config, double otherwise) {
  constexpr double kLongestByDefault = 2048;
  const double positions = config.size_if_any(kPositionKeys);
  network.sequence = otherwise;
  if (positions == 0) return;
  // RoBERTa's 514 positions hold 512 tokens.
  const bool is_offset = config.is(kPostNorm) && std::fmod(positions, 8) == 2;
  network.max_sequence = is_offset ? positions - 2 : positions;
  network.sequence = std::min(*network.max_sequence, kLongestByDefault);
}

double word_width(const Config& config) {
  return config.size("word_embed_proj_dim embedding_size", config.size(kWidthKeys));
}

bool has_learned_positions(const Config& config) {
  return config.is(kLearnedPositions) && !config.flag("attn_config.alibi") &&
         !config.flag("attn_config.rope") &&
         config.flag("learned_pos_emb position_biased_input", true);
}

/// From tokens to the first block's input. An encoder-decoder's two sides share their words.
Tensor embed(Builder& builder, const Config& config, Stack& stack, bool shares_words = false) {
  const Count tokens = builder.input(per_token(1), 8).elements;
  double width = word_width(config);
  builder.set_tied(shares_words);
  Tensor x = builder.embedding(tokens, width, config.size("vocab_size padded_vocab_size"));
  builder.set_tied(false);
  const auto widen = [&](bool has_bias) {
    if (width == stack.width()) return;
    x = builder.linear(x, {.inputs = width, .outputs = stack.width(), .has_bias = has_bias});
    width = stack.width();
  };
  if (config.is(kCausal)) widen(false);
  if (const double types = config.size_if_any("type_vocab_size"); types > 0)
    x = builder.add(x, builder.embedding(tokens, width, types));
  if (has_learned_positions(config))
    x = builder.shift(
        x, (config.size(kPositionKeys) + (config.is(kTwoSparePositions) ? 2 : 0)) * width);
  if (config.is(kEmbeddingNorm)) x = stack.norm(x, width);
  if (config.is(kRelativeKeys)) builder.last().parameters += width;  // XLNet's mask token.
  if (config.flag("embd_pdrop emb_pdrop embed_dropout hidden_dropout_prob dropout_rate dropout"))
    x = builder.dropout(x);
  widen(true);

  double relative = config.size_if_any("relative_attention_num_buckets") * stack.heads();
  if (config.is(kDisentangled) && config.flag("relative_attention"))
    relative =
        (relative_span(config) + (config.text("norm_rel_ebd") == "layer_norm" ? 2 : 0)) * width;
  if (relative > 0) builder.shift(builder.constant({.fixed = relative}), relative);
  return x;
}

void add_word_head(Builder& builder, const Config& config, Stack& stack, Tensor x) {
  const double width = word_width(config);
  const double words = config.size("vocab_size padded_vocab_size");
  if (config.is(kHeadTransform)) {
    x = builder.linear(x, {.inputs = stack.width(),
                           .outputs = width,
                           .has_bias = config.flag("classifier_bias", true)});
    x = stack.norm(stack.activate(x), width);
  } else if (width != stack.width()) {
    x = builder.linear(x, {.inputs = stack.width(), .outputs = width, .has_bias = false});
  }
  builder.set_tied(config.flag("tie_word_embeddings", true));
  Tensor logits = builder.linear(
      x, {.inputs = width, .outputs = words, .has_bias = false, .role = Role::kHead});
  builder.set_tied(false);
  if (config.is(kHeadBias)) builder.last().parameters += words;
  if (config.flag("final_logit_softcapping")) {
    logits = builder.activation(builder.elementwise("multiply", logits, logits.elements), "tanh");
    logits = builder.elementwise("multiply", logits, logits.elements);
  }
  builder.loss(logits);
}

void add_text_head(Builder& builder, const Config& config, Stack& stack, Tensor x, Head head) {
  const double width = stack.width();
  switch (head) {
    case Head::kNone:
      if (config.is(kPooler)) pool_first_token(builder, x, width);
      return;
    case Head::kPretraining:
      if (config.is(kPooler))
        builder.linear(pool_first_token(builder, x, width), {.inputs = width, .outputs = 2});
      [[fallthrough]];
    case Head::kWords:
      add_word_head(builder, config, stack, x);
      return;
    case Head::kClasses:
      if (!config.is(kCausal)) x = pool_first_token(builder, x, width);
      add_classifier(builder, config, x, width, !config.is(kCausal));
      return;
    case Head::kTokenClasses:
      add_classifier(builder, config, stack.drop(x), width);
      return;
    case Head::kSpans:
      builder.loss(builder.linear(x, {.inputs = width, .outputs = 2, .role = Role::kHead}));
      return;
    case Head::kProjection:
      project_first_token(builder, config, x, width);
      return;
  }
}

/// Whisper's two convolutions over a spectrogram, which give `positions` tokens.
Tensor embed_audio(Builder& builder, const Config& config, double width, double positions) {
  const double bins = config.size("num_mel_bins");
  Tensor x = builder.input(per_sample(bins * 2 * positions));
  x = builder.convolution(x, {.positions = per_sample(2 * positions),
                              .input_channels = bins,
                              .output_channels = width,
                              .kernel = 3});
  x = builder.convolution(builder.activation(x, "gelu"), {.positions = per_sample(positions),
                                                          .input_channels = width,
                                                          .output_channels = width,
                                                          .kernel = 3});
  x = builder.activation(x, "gelu");
  builder.set_frozen(true);
  x = builder.shift(x, positions * width);
  builder.set_frozen(false);
  return x;
}

}  // namespace

void add_text_model(Builder& builder, const Config& config, Head head) {
  const bool is_causal = config.is(kCausal) || config.flag("is_decoder");
  set_sequence(builder.network(), config, is_causal ? 2048 : 512);
  Stack stack(builder, config, {.tokens = per_token(1), .is_causal = is_causal});
  add_text_head(builder, config, stack, stack.final_norm(stack.run(embed(builder, config, stack))),
                head);
}

void add_encoder_decoder(Builder& builder, const Config& config, Head head) {
  set_sequence(builder.network(), config, 512);
  const bool is_audio = config.flag("num_mel_bins");
  const Count source = is_audio ? per_sample(config.size("max_source_positions")) : per_token(1);
  Stack encoder(builder, config, {.tokens = source, .side = "encoder"});
  const Tensor memory = encoder.final_norm(
      encoder.run(is_audio ? embed_audio(builder, config, encoder.width(), source.per_sample)
                           : embed(builder, config, encoder)));
  const std::vector<JsonValue> classes = config["architectures"].elements();
  if (!classes.empty() && classes.front().text().ends_with("EncoderModel")) return;

  if (!is_audio) {
    builder.notice(
        {.id = "equal-sequences",
         .text = "The decoder's sequence is taken to be as long as the encoder's.",
         .remedy = "For other lengths, trace the model with gputally.predict in Python."});
  }
  Stack decoder(builder, config, {.tokens = per_token(1), .side = "decoder", .is_causal = true});
  const Tensor x = decoder.run(embed(builder, config, decoder, !is_audio), memory);
  add_text_head(builder, config, decoder, decoder.final_norm(x), head);
}

void add_clip(Builder& builder, const Config& config) {
  const double joint = config.size("projection_dim");
  const auto project = [&](const Config& tower) {
    const double width = tower.size(kWidthKeys);
    Tensor pooled = builder.constant(per_sample(width));
    pooled.needs_gradient = true;
    return builder.linear(pooled, {.inputs = width, .outputs = joint, .has_bias = false});
  };
  const Config vision(config["vision_config"], *family_named("clip_vision_model"));
  add_vit(builder, vision, Head::kNone);
  project(vision);
  const Config text(config["text_config"], *family_named("clip_text_model"));
  add_text_model(builder, text, Head::kNone);
  builder.loss(builder.scale(project(text), 1));
}

}  // namespace gputally::predict::reading
