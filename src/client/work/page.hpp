#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "base/maybe.hpp"
#include "client/work/selector.hpp"

namespace gputally::work {

inline constexpr std::size_t kMostSeries = 10'000;

/// What one scrape says of a counter.
struct Page {
  /// Empty if no series matched.
  std::string metric;
  std::map<std::string, double> by_series;
  Maybe<> process_start_unix_s;
  /// Why the page is no reading, to follow the server's name. Empty if it is one.
  std::string fault;
};

bool is_token_counter(std::string_view metric);

/// A selector without a name takes the first counter of generated tokens that it meets.
Page read_page(std::string_view text, const Selector& selector);

}  // namespace gputally::work
