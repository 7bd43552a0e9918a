#include "model/gpu_prices.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "model/gpu_cards.hpp"
#include "model/gpu_names.hpp"

namespace gputally {
namespace {

/// `a100` for `a100-80gb`. An L40S is no L40, nor a 3090 Ti a 3090, though their names hold those.
std::string_view family_of(const GpuCard& card) {
  const std::string_view name = card.spec.name;
  return name.ends_with("gb") ? name.substr(0, name.rfind('-')) : name;
}

/// The name, and what else is known of its card: an `H100 80GB HBM3` is an SXM one.
std::string all_names_of(std::string_view name, const GpuCard* card) {
  std::string names = spaced_gpu_name(name);
  if (card == nullptr) return names;
  names += spaced_gpu_name(card->spec.name) + spaced_gpu_name(card->form);
  for (const GpuCard& row : gpu_cards()) {
    if (row.spec.name == card->spec.name && row.form == card->form)
      names += spaced_gpu_name(row.phrases);
  }
  return names;
}

/// Those that tell cards apart, each spaced: ` a 100 ` and ` 80 gb ` for `nvidia_a100_80gb`.
std::vector<std::string> telling_words_of(std::string model) {
  std::ranges::replace_if(model, [](char c) { return !is_alphanumeric(c); }, ' ');
  std::vector<std::string> words;
  for (std::string_view rest = model; !rest.empty();) {
    const std::string_view word = take_until(rest, ' ');
    if (!word.empty() && word != "nvidia" && word != "tesla" && word != "amd")
      words.push_back(spaced_gpu_name(word));
  }
  return words;
}

/// A scheduler's type has no spaces. Nor has an old driver's `A100-SXM4-40GB`, or a name in which
/// Kubernetes has turned them to hyphens.
bool is_drivers_name(std::string_view model) {
  const std::string name = lower(model);
  return contains(name, " ") || name.starts_with("nvidia-") || name.starts_with("tesla-") ||
         (name.ends_with("gb") && (contains(name, "-sxm") || contains(name, "-pcie-")));
}

}  // namespace

Maybe<> price_of_card(const Site& site, std::string_view name) {
  const auto& prices = site.price_per_gpu_hour_by_model;
  if (prices.empty()) return site.price_per_gpu_hour;
  if (const auto own = prices.find(lower(name)); own != prices.end()) return own->second;

  const GpuCard* card = find_gpu_card(name);
  const std::string names = all_names_of(name, card);
  const auto is_held = [&](const std::string& word) { return contains(names, word); };
  Maybe<> price = site.price_per_gpu_hour;
  std::size_t most_words = 0;
  for (const auto& [model, own] : prices) {
    const std::vector<std::string> words = telling_words_of(model);
    if (words.size() <= most_words || !std::ranges::all_of(words, is_held)) continue;
    const GpuCard* priced = find_gpu_card(model);
    if (card != nullptr && priced != nullptr && family_of(*card) != family_of(*priced)) continue;
    price = own;
    most_words = words.size();
  }
  return price;
}

Maybe<> price_of_model(const Site& site, std::string_view model) {
  if (is_drivers_name(model)) return price_of_card(site, model);
  const auto own = site.price_per_gpu_hour_by_model.find(lower(model));
  return own == site.price_per_gpu_hour_by_model.end() ? site.price_per_gpu_hour : own->second;
}

}  // namespace gputally
