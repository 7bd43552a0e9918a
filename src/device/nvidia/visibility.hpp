#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <gputally/devices.hpp>

#include "base/maybe.hpp"

/// Which of a machine's NVIDIA GPUs are the job's. Nothing here asks a driver or the environment.
namespace gputally::device::nvidia {

/// One MIG compute instance.
struct Slice {
  std::string uuid;
  std::optional<unsigned> gpu_instance;
  std::optional<unsigned> compute_instance;
  /// Of the GPU's compute units.
  Maybe<> share;
};

/// One of the GPUs that NVML counts. Of one that did not open, nothing is known.
struct InstalledGpu {
  std::string uuid;
  std::string name;
  std::string pci_address;
  /// On any scale: it only ranks unlike GPUs.
  Maybe<> speed;
  /// Closed to this process, and so left out of CUDA's numbering.
  bool is_forbidden = false;
  /// Those that this process may use.
  std::vector<Slice> slices;
};

struct JobEnvironment {
  std::optional<std::string> cuda_visible_devices;
  std::optional<std::string> cuda_device_order;
  bool is_slurm_job = false;
  /// `SLURM_STEP_GPUS`, or else `SLURM_JOB_GPUS`: the node's own numbers, whatever a cgroup hides.
  std::optional<std::string> slurm_gpus;
  std::optional<std::string> slurm_gpus_on_node;
};

/// What the job knows as `cuda:ordinal`.
struct CudaDevice {
  int ordinal = 0;
  /// A place among the installed GPUs.
  std::size_t gpu = 0;
  /// A place among that GPU's slices, if one was named.
  std::optional<std::size_t> slice;

  friend bool operator==(const CudaDevice&, const CudaDevice&) = default;
};

struct Visibility {
  /// By rising ordinal.
  std::vector<CudaDevice> devices;
  std::vector<Warning> warnings;
};

/// `gpus` is in NVML's order.
Visibility visible_to_job(const std::vector<InstalledGpu>& gpus, const JobEnvironment& environment);

}  // namespace gputally::device::nvidia
