#include "formats/jobs/tres.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/cells/number.hpp"

namespace gputally {
namespace {

constexpr std::string_view kGpu = "gres/gpu";
/// Old Slurm sometimes prints this hash in place of the name `gpu`.
constexpr std::string_view kHashOfGpu = "7696487";

/// Removes any `PER_NODE:` or the like, and returns how many times the entry counts.
Maybe<> take_scope(std::string_view& entry, Maybe<> node_count, bool is_per_node) {
  if (!entry.starts_with("PER_")) return is_per_node ? node_count : 1.0;
  const std::string_view scope = take_until(entry, ':');
  if (scope == "PER_NODE") return node_count;
  return scope == "PER_JOB" ? 1.0 : Maybe<>{};
}

}  // namespace

Maybe<> parse_tres_count(std::string_view text) {
  if (const auto whole = parse_digits(text)) return static_cast<double>(*whole);
  const std::size_t power =
      text.empty() ? std::string_view::npos : std::string_view("km").find(to_lower(text.back()));
  if (power != std::string_view::npos) text.remove_suffix(1);
  const auto number = parse_number(text, DecimalMark::kPoint);
  if (!number) return {};
  return power == std::string_view::npos
             ? number.value
             : std::round(std::ldexp(number.value, 10 * static_cast<int>(power + 1)));
}

Maybe<> parse_tres_mib(std::string_view text, double plain_mib) {
  const std::size_t power =
      text.empty() ? std::string_view::npos : std::string_view("kmgtp").find(to_lower(text.back()));
  if (power != std::string_view::npos) text.remove_suffix(1);
  const auto number = parse_number(text, DecimalMark::kPoint);
  if (!number) return {};
  return power == std::string_view::npos
             ? number.value * plain_mib
             : std::ldexp(number.value, 10 * (static_cast<int>(power) - 1));
}

void Resources::clear() {
  cpus_ = node_count_ = memory_mib_ = untyped_gpus_ = {};
  typed_gpus_ = 0;
  typed_entries_ = 0;
  models_.clear();
  shares_gpus_ = false;
}

void Resources::add(std::string_view name, double count) {
  if (name == "cpu") {
    cpus_ = count;
  } else if (name == "node") {
    node_count_ = count;
  } else if (name == "mem") {
    memory_mib_ = count;
  } else if (!starts_ignoring_case(name, kGpu)) {
    shares_gpus_ |= count > 0 && (name.starts_with("gres/shard") || name.starts_with("gres/mps"));
  } else if (name.size() == kGpu.size()) {
    untyped_gpus_ = untyped_gpus_.value_or(0) + count;
  } else if (name[kGpu.size()] == ':') {  // Not gres/gpumem or gres/gpuutil, which are usage.
    if (typed_entries_++ > 0) models_ += ',';
    for (const char c : name.substr(kGpu.size() + 1)) models_ += to_lower(c);
    if (typed_entries_ == 1) first_model_bytes_ = models_.size();
    const fmt::format_int digits(static_cast<int>(std::clamp(count, 0.0, limits::kGpusInJob)));
    models_.append("=").append(digits.data(), digits.size());
    typed_gpus_ += count;
  }
}

bool Resources::add_tres(std::string_view list) {
  while (!list.empty()) {
    std::string_view entry = trim(take_until(list, ','));
    const std::string_view name = take_until(entry, '=');
    if (entry.empty()) return false;
    if (name == "mem") memory_mib_ = parse_tres_mib(entry, 1);
    // Billing and energy are much of the list, and not needed.
    if (name.empty() || !contains("cngG", name.substr(0, 1))) continue;
    if (const Maybe<> count = parse_tres_count(entry)) {
      add(name, *count);
    } else if (equals_ignoring_case(name.substr(0, name.find(':')), kGpu)) {
      return false;
    }
  }
  return true;
}

bool Resources::add_gres(std::string_view list, Maybe<> node_count, bool is_per_node) {
  while (!list.empty()) {
    std::string_view entry = trim(take_until(list, ','));
    const Maybe<> times = take_scope(entry, node_count, is_per_node);
    if (entry.starts_with("gres:") || entry.starts_with("gres/")) entry.remove_prefix(5);
    entry = take_until(entry, '(');
    const std::string_view name = take_until(entry, ':');
    if (!equals_ignoring_case(name, "gpu") && name != kHashOfGpu) continue;

    const std::string_view model = parse_tres_count(entry) ? "" : take_until(entry, ':');
    const Maybe<> count = (entry.empty() ? 1.0 : parse_tres_count(entry)) * times;
    if (!count) return false;
    add(model.empty() ? std::string(kGpu) : fmt::format("{}:{}", kGpu, model), *count);
  }
  return true;
}

Parsed<Resources> parse_tres(std::string_view cell) {
  Parsed<Resources> parsed;
  if (!means_nothing(cell))
    parsed.status = parsed.value.add_tres(cell) ? CellStatus::kOk : CellStatus::kBad;
  return parsed;
}

}  // namespace gputally
