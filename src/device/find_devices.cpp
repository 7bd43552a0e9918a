#include "device/find_devices.hpp"

#include "device/simulated.hpp"

namespace gputally::device {

Found find_devices(const DeviceSelection& selection) {
  return simulated_gpus(simulated_gpu_count(selection));
}

}  // namespace gputally::device
