#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/profile/timeline.hpp"

namespace gputally::profile {

/// A kernel's name without its result, namespaces, template arguments and parameters.
std::string bare_kernel_name(std::string_view name);

/// `rank0.sqlite and 3 other files`.
std::string name_of_captures(std::span<const Timeline> timelines);

}  // namespace gputally::profile
