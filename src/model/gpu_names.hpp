#pragma once

#include <string>
#include <string_view>

/// Drivers, schedulers and people each spell a GPU's name in their own way.
namespace gputally {

/// In lower case, with a space around each run of letters or digits: ` a 100 sxm 4 `.
std::string spaced_gpu_name(std::string_view model);

}  // namespace gputally
