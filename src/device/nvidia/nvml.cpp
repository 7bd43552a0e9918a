#include "device/nvidia/nvml.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>
#include <utility>

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/text.hpp"

namespace gputally::device::nvidia {
namespace {

/// The name without a version comes only with the development files.
constexpr const char* kLibrary = "libnvidia-ml.so.1";

struct Explanation {
  nvmlReturn_t status;
  std::string_view cause;
  std::string_view remedy;
};

constexpr std::string_view kAskForAccess =
    "Ask the scheduler for a GPU, give the container one (`--gpus all`, `--nv`), or see who may "
    "open /dev/nvidia*.";
constexpr std::string_view kTellAdministrator =
    "Look for Xid errors in `dmesg`, and tell the machine's administrator.";

// NOLINTBEGIN(modernize-use-designated-initializers): a table reads better without them
constexpr std::array<Explanation, 8> kExplanations{{
    {NVML_ERROR_DRIVER_NOT_LOADED, "the kernel's driver is not loaded",
     "On a login node that is usual: use a node with GPUs. Otherwise see what nvidia-smi says."},
    {NVML_ERROR_LIB_RM_VERSION_MISMATCH, "the library and the kernel's driver differ in version",
     "Restart the machine if the driver was upgraded, and keep other copies of libnvidia-ml out of "
     "LD_LIBRARY_PATH."},
    {NVML_ERROR_NO_PERMISSION, "permission was denied", kAskForAccess},
    {NVML_ERROR_OPERATING_SYSTEM, "a cgroup or the system blocks access", kAskForAccess},
    {NVML_ERROR_GPU_IS_LOST, "it has fallen off the bus", kTellAdministrator},
    {NVML_ERROR_RESET_REQUIRED, "it needs a reset", kTellAdministrator},
    {NVML_ERROR_INSUFFICIENT_POWER, "a power cable is not attached", kTellAdministrator},
    {NVML_ERROR_FUNCTION_NOT_FOUND, "the library lacks a function that every driver has",
     "See that LD_LIBRARY_PATH leads to the driver's own libnvidia-ml.so.1."},
}};
// NOLINTEND(modernize-use-designated-initializers)

const Nvml* load(std::vector<Warning>& warnings) {
  if (void* library = dlopen(kLibrary, RTLD_LAZY | RTLD_LOCAL)) return new Nvml{.library = library};
  const std::string_view why = dlerror();
  // A file that was found is named by its path, and a dependency that was not by its own name.
  if (!why.starts_with(kLibrary)) {
    warnings.push_back({
        .id = "driver-unusable",
        .text = fmt::format("NVIDIA's library cannot be loaded: {}.", excerpt(why, 300)),
        .remedy = "Take its folder out of LD_LIBRARY_PATH, or have the driver installed again.",
    });
  }
  return nullptr;
}

}  // namespace

void* find_symbol(void* library, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (void* address = dlsym(library, name)) return address;
  }
  return nullptr;
}

const Nvml* start_nvml(std::vector<Warning>& warnings) {
  // A meter and a lease may start at once. A lock could be left held by `fork`, whereas loading
  // and starting twice does no harm.
  static std::atomic<const Nvml*> loaded = nullptr;
  static std::atomic<bool> was_started = false;
  const Nvml* nvml = loaded;
  if (nvml == nullptr) {
    nvml = load(warnings);
    if (nvml == nullptr) return nullptr;
    loaded = nvml;
  }

  // Starts are counted, so the job's own use of NVML ends ours only if it shuts down too often.
  unsigned count = 0;
  if (was_started && nvml->count(&count) != NVML_ERROR_UNINITIALIZED) return nvml;
  nvmlReturn_t status = nvml->init();
  if (status == NVML_ERROR_FUNCTION_NOT_FOUND) status = nvml->init_with_flags(0);
  const bool has_started = status == NVML_SUCCESS || status == NVML_ERROR_ALREADY_INITIALIZED;
  was_started = has_started;
  if (has_started) return nvml;
  warnings.push_back(explain("driver-unusable", "NVIDIA's driver cannot be used", status));
  return nullptr;
}

Fault fault_of(nvmlReturn_t status) {
  switch (status) {
    case NVML_SUCCESS:
      return Fault::kNone;
    case NVML_ERROR_NOT_SUPPORTED:
    case NVML_ERROR_FUNCTION_NOT_FOUND:
    case NVML_ERROR_DEPRECATED:
    // These are how a driver answers a field, a scope or a structure that is newer than itself.
    case NVML_ERROR_INVALID_ARGUMENT:
    case NVML_ERROR_ARGUMENT_VERSION_MISMATCH:
      return Fault::kUnsupported;
    case NVML_ERROR_NO_PERMISSION:
    case NVML_ERROR_OPERATING_SYSTEM:
      return Fault::kNoPermission;
    case NVML_ERROR_GPU_IS_LOST:
    case NVML_ERROR_RESET_REQUIRED:
      return Fault::kLost;
    default:
      return Fault::kFailed;
  }
}

Warning explain(std::string id, const std::string& what, nvmlReturn_t status) {
  const auto* known = std::ranges::find(kExplanations, status, &Explanation::status);
  if (known == kExplanations.end()) {
    return {.id = std::move(id),
            .text = fmt::format("{}: NVML gave error {}.", what, static_cast<int>(status)),
            .remedy = "See what nvidia-smi says, and look for driver errors in `dmesg`."};
  }
  return {.id = std::move(id),
          .text = fmt::format("{}: {}.", what, known->cause),
          .remedy = std::string(known->remedy)};
}

}  // namespace gputally::device::nvidia
