#pragma once

#include <cstdint>
#include <string>

#include <fmt/format.h>

namespace gputally {

/// The option of sbatch or salloc that asks for `gpus` in all. `--gres` is for each node, so only
/// `--gpus` can give a total over several.
inline std::string gpu_request(std::int64_t gpus, bool has_several_nodes) {
  return fmt::format("{}{}", has_several_nodes && gpus > 0 ? "--gpus=" : "--gres=gpu:", gpus);
}

}  // namespace gputally
