#include "model/gpu_specs.hpp"

#include <algorithm>
#include <map>
#include <string>

#include "base/text.hpp"
#include "model/gpu_cards.hpp"
#include "model/gpu_models.hpp"
#include "model/gpu_names.hpp"

namespace gputally {
namespace {

bool holds_all(std::string_view words, std::string_view phrases) {
  while (!phrases.empty()) {
    if (!contains(words, ' ' + std::string(take_until(phrases, ',')) + ' ')) return false;
  }
  return true;
}

}  // namespace

const GpuCard* find_gpu_card(std::string_view model) {
  const std::string words = spaced_gpu_name(model);
  // Slices and laptop chips bear the name of a card without having its memory or its power.
  if (is_mig_slice(model) || contains(words, " laptop ")) return nullptr;
  const auto found = std::ranges::find_if(
      gpu_cards(), [&](const GpuCard& card) { return holds_all(words, card.phrases); });
  return found == gpu_cards().end() ? nullptr : &*found;
}

const GpuSpec* find_gpu_spec(std::string_view model) {
  // Analyses ask for every GPU of every job, and a cluster has only a few models.
  thread_local std::map<std::string, const GpuSpec*, std::less<>> known;
  const auto found = known.find(model);
  if (found != known.end()) return found->second;
  const GpuCard* card = find_gpu_card(model);
  return known.emplace(model, card == nullptr ? nullptr : &card->spec).first->second;
}

}  // namespace gputally
