#pragma once

#include <optional>
#include <string_view>

#include "base/maybe.hpp"

/// The ways other than a plain number in which tables give GPUs.
namespace gputally {

struct CountAndModel {
  double count = 0;
  std::string_view model;
};

/// Reads `2x A100`, `2 × 4090` and `2 A100`.
std::optional<CountAndModel> split_count_and_model(std::string_view cell);

/// Whether it is like `0,1` or `4,5,6,7`.
bool is_short_list(std::string_view cell);

/// Whether such a list is no likely number with a decimal comma, as `0,5` is.
bool is_likelier_list_than_number(std::string_view cell);

/// The GPUs in `0,1`, `[0, 1]` or `0-3,6`; missing for `all`, `unknown` or a range that falls.
Maybe<> count_listed_gpus(std::string_view list);

/// The nodes in a host list, or in names parted by spaces, `;` or `+`; missing if it has none.
Maybe<> count_nodes(std::string_view list);

}  // namespace gputally
