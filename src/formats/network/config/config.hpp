#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/json/value.hpp"
#include "formats/network/builder.hpp"
#include "formats/network/config/families.hpp"

namespace gputally::predict::reading {

/// A config.json over its family's defaults. Families spell one thing in many ways, so `keys` is a
/// list with spaces between, of which the first that is present counts. `a.b` is nested.
class Config {
 public:
  Config(JsonValue json, ModelFamily family) : json_(json), family_(family) {}

  [[nodiscard]] bool is(Traits trait) const { return (family_.traits & trait) != 0; }
  [[nodiscard]] const ModelFamily& family() const { return family_; }
  /// From the file alone.
  [[nodiscard]] JsonValue operator[](std::string_view keys) const;

  /// True and false are 1 and 0. A list stands for its first element.
  [[nodiscard]] Maybe<> number(std::string_view keys) const;
  [[nodiscard]] bool flag(std::string_view keys, bool otherwise = false) const;
  [[nodiscard]] std::string_view text(std::string_view keys, std::string_view otherwise = "") const;
  /// A whole number from 1. Throws if it is not, or is absent with no `otherwise`.
  [[nodiscard]] double size(std::string_view keys, Maybe<> otherwise = {}) const;
  /// Like `size`, but 0 where it is absent or switched off.
  [[nodiscard]] double size_if_any(std::string_view keys) const;
  /// Like `size`, within the limit on layers.
  [[nodiscard]] int layers(std::string_view keys) const;
  /// One for each stage of a vision model.
  [[nodiscard]] std::vector<double> sizes(std::string_view keys) const;

 private:
  [[nodiscard]] std::string_view default_of(std::string_view keys) const;

  JsonValue json_;
  ModelFamily family_;
};

/// What `architectures` puts on top.
enum class Head : std::uint8_t {
  kNone,
  kWords,
  kPretraining,
  kClasses,
  kTokenClasses,
  kSpans,
  kProjection,
};

/// Each adds a whole model.
void add_text_model(Builder& builder, const Config& config, Head head);
void add_encoder_decoder(Builder& builder, const Config& config, Head head);
void add_clip(Builder& builder, const Config& config);
void add_vit(Builder& builder, const Config& config, Head head);
void add_swin(Builder& builder, const Config& config, Head head);
void add_resnet(Builder& builder, const Config& config, Head head);
void add_convnext(Builder& builder, const Config& config, Head head);

/// A dense layer on the first token, with its activation.
Tensor pool_first_token(Builder& builder, Tensor x, double width);
/// Into the space that CLIP's towers share.
void project_first_token(Builder& builder, const Config& config, Tensor x, double width);
/// A linear layer to the labels, and its loss.
void add_classifier(Builder& builder, const Config& config, Tensor x, double width,
                    bool has_bias = true);

}  // namespace gputally::predict::reading
