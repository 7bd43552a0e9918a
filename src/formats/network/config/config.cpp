#include "formats/network/config/config.hpp"

#include <cmath>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/cells/number.hpp"
#include "formats/io/input.hpp"
#include "formats/network/limits.hpp"

namespace gputally::predict::reading {
namespace {

constexpr const char* kWholeConfig =
    "Give the config.json that `save_pretrained` writes, or trace the model with gputally.predict "
    "in Python.";

double checked_size(Maybe<> value, std::string_view keys, double most) {
  if (value >= 1 && value <= most && *value == std::floor(*value)) return *value;
  throw InputError(fmt::format("its {} is not a whole number from 1 to {}", take_until(keys, ' '),
                               with_thousands(static_cast<std::int64_t>(most))),
                   kWholeConfig);
}

}  // namespace

JsonValue Config::operator[](std::string_view keys) const {
  while (!keys.empty()) {
    JsonValue value = json_;
    for (std::string_view path = take_until(keys, ' '); !path.empty();)
      value = value[take_until(path, '.')];
    if (value) return value;
  }
  return {};
}

std::string_view Config::default_of(std::string_view keys) const {
  while (!keys.empty()) {
    const std::string_view key = take_until(keys, ' ');
    for (std::string_view defaults = family_.defaults; !defaults.empty();) {
      std::string_view entry = take_until(defaults, ' ');
      if (take_until(entry, '=') == key) return entry;
    }
  }
  return {};
}

Maybe<> Config::number(std::string_view keys) const {
  if (const std::vector<JsonValue> given = (*this)[keys].elements(); !given.empty()) {
    if (given.front().is_true()) return 1;
    return given.front().as_cell() == "false" ? 0 : given.front().number();
  }
  const auto parsed = parse_number(default_of(keys), DecimalMark::kPoint);
  return parsed ? Maybe<>(parsed.value) : std::nullopt;
}

bool Config::flag(std::string_view keys, bool otherwise) const {
  const Maybe<> value = number(keys);
  return value ? *value > 0 : otherwise;
}

std::string_view Config::text(std::string_view keys, std::string_view otherwise) const {
  const std::string_view given = (*this)[keys].text();
  if (!given.empty()) return given;
  return default_of(keys).empty() ? otherwise : default_of(keys);
}

double Config::size(std::string_view keys, Maybe<> otherwise) const {
  if ((*this)[keys] || number(keys)) return checked_size(number(keys), keys, kLargestSize);
  if (otherwise) return *otherwise;
  throw InputError(fmt::format("it does not give {}", take_until(keys, ' ')), kWholeConfig);
}

double Config::size_if_any(std::string_view keys) const { return flag(keys) ? size(keys) : 0; }

int Config::layers(std::string_view keys) const {
  return static_cast<int>(checked_size(size(keys), keys, kMostLayers));
}

std::vector<double> Config::sizes(std::string_view keys) const {
  std::vector<double> values;
  for (const JsonValue each : (*this)[keys].elements())
    values.push_back(checked_size(each.number(), keys, 1e6));
  if (values.empty()) throw InputError(fmt::format("it does not give {}", keys), kWholeConfig);
  return values;
}

Tensor pool_first_token(Builder& builder, Tensor x, double width) {
  return builder.activation(
      builder.linear(x.view(per_sample(width)), {.inputs = width, .outputs = width}), "tanh");
}

void project_first_token(Builder& builder, const Config& config, Tensor x, double width) {
  builder.linear(
      x.view(per_sample(width)),
      {.inputs = width, .outputs = config.size("projection_dim", 512), .has_bias = false});
}

void add_classifier(Builder& builder, const Config& config, Tensor x, double width, bool has_bias) {
  double named = 0;
  config["id2label"].for_each_member([&](std::string_view, JsonValue) { ++named; });
  const double labels = named > 0 ? named : config.size("num_labels num_classes", 2);
  builder.loss(builder.linear(
      x, {.inputs = width, .outputs = labels, .has_bias = has_bias, .role = Role::kHead}));
}

}  // namespace gputally::predict::reading
