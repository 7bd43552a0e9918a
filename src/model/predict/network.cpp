#include "model/predict/network.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace gputally::predict {
namespace {

constexpr auto kOperatorKindNames = std::to_array<std::string_view>(
    {"linear", "convolution", "product", "attention", "recurrent", "embedding", "batch_norm",
     "layer_norm", "activation", "softmax", "dropout", "pooling", "elementwise", "copy", "loss",
     "unknown"});
static_assert(kOperatorKindNames.size() == static_cast<std::size_t>(OperatorKind::kUnknown) + 1);

}  // namespace

std::string_view name_of(OperatorKind kind) {
  return kOperatorKindNames[static_cast<std::size_t>(kind)];
}

std::string_view name_of(Family family) {
  constexpr auto kNames = std::to_array<std::string_view>({"mlp", "cnn", "transformer", "other"});
  return kNames[static_cast<std::size_t>(family)];
}

Family Network::family() const {
  const auto has = [&](OperatorKind kind) {
    return std::ranges::find(operators, kind, &Operator::kind) != operators.end();
  };
  if (has(OperatorKind::kAttention)) return Family::kTransformer;
  if (has(OperatorKind::kRecurrent)) return Family::kOther;
  if (has(OperatorKind::kConvolution)) return Family::kCnn;
  return has(OperatorKind::kLinear) ? Family::kMlp : Family::kOther;
}

double Network::parameters() const {
  double total = 0;
  for (const Operator& each : operators) total += each.parameters;
  return total;
}

double Network::active_parameters() const {
  double total = 0;
  for (const Operator& each : operators)
    total += each.parameters * each.matrix.active_groups / each.matrix.groups;
  return total;
}

Count Network::forward_flops() const {
  Count total;
  for (const Operator& each : operators) total += each.flops;
  return total;
}

Count Network::training_flops() const {
  Count total;
  for (const Operator& each : operators) total += each.flops * (1 + each.backward_factor);
  return total;
}

std::uint32_t Network::blocks() const {
  std::uint32_t count = 0;
  for (const Operator& each : operators) {
    if (each.block) count = std::max(count, *each.block + 1);
  }
  return count;
}

bool Network::has_kv_cache() const {
  return std::ranges::any_of(
      operators, [](const Operator& each) { return each.attention.cached_per_token > 0; });
}

std::vector<std::string> Network::unknown_operators() const {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const Operator& each : operators) {
    if (each.kind == OperatorKind::kUnknown && seen.insert(each.name).second)
      names.push_back(each.name);
  }
  return names;
}

}  // namespace gputally::predict
