#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <gputally/devices.hpp>

#include "device/amd/abi.hpp"

namespace gputally::device::amd {

/// AMD SMI, loaded and started. It is never shut down or unloaded, since the job may use it too.
struct Library {
  Functions functions{};
  std::uint32_t abi = 0;

  /// A function that the library lacks is unsupported.
  template <typename Function, typename... Arguments>
  // NOLINTNEXTLINE(modernize-use-nodiscard): a failure also leaves the result at zero
  Status call(Function Functions::* function, Arguments... arguments) const {
    return functions.*function ? (functions.*function)(arguments...) : Status::kNotSupported;
  }
};

/// Looks in `ROCM_PATH`, on the loader's path, and in /opt/rocm. Where that fails on a machine that
/// has AMD's driver, it adds a warning.
std::optional<Library> load_library(std::vector<Warning>& warnings);

/// Whether the kernel offers AMD GPUs for computing.
bool has_compute_driver();

}  // namespace gputally::device::amd
