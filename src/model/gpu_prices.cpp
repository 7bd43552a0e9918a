#include "model/gpu_prices.hpp"

#include <string>

#include "base/text.hpp"
#include "model/gpu_specs.hpp"

namespace gputally {

Maybe<> price_of_card(const Site& site, std::string_view name) {
  const std::string lower_name = lower(name);
  const std::string words = ' ' + lower_name + ' ';
  const GpuSpec* spec = find_gpu_spec(name);
  Maybe<> price = site.price_per_gpu_hour;
  for (const auto& [model, own] : site.price_per_gpu_hour_by_model) {
    if (model == lower_name) return own;
    if (contains(words, ' ' + model + ' ') || (spec != nullptr && spec == find_gpu_spec(model)))
      price = own;
  }
  return price;
}

Maybe<> price_of_model(const Site& site, std::string_view model) {
  if (contains(model, " ")) return price_of_card(site, model);
  const auto own = site.price_per_gpu_hour_by_model.find(lower(model));
  return own == site.price_per_gpu_hour_by_model.end() ? site.price_per_gpu_hour : own->second;
}

}  // namespace gputally
