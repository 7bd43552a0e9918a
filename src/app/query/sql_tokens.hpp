#pragma once

#include <string_view>
#include <vector>

namespace gputally::query {

/// The words, quoted texts and signs of `sql`, as views into it. Comments are left out.
std::vector<std::string_view> tokens_of(std::string_view sql);

}  // namespace gputally::query
