#pragma once

#include <string_view>

#include "base/maybe.hpp"
#include "model/site.hpp"

/// What a GPU-hour costs at a site: its model's own price, or else the one for all.
namespace gputally {

/// By a driver's name, of which the site gives only a part: `h100` for `NVIDIA H100 80GB HBM3`.
/// Of several that fit, the one with the most words holds.
Maybe<> price_of_card(const Site& site, std::string_view name);

/// A scheduler's type must be named whole, since a site can have both `a100` and `a100_pcie`. A
/// driver's name is priced as a card.
Maybe<> price_of_model(const Site& site, std::string_view model);

}  // namespace gputally
