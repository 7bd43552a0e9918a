#pragma once

#include <CLI/CLI.hpp>

#include "app/measuring/measuring_request.hpp"

namespace gputally {

/// `--gpus`, `--all-gpus`, `--gpm` and `--simulate`.
void add_device_flags(CLI::App& app, DeviceSelection& devices);

/// Those, and `--interval`, `--idle-power` and `--settings`.
void add_measuring_flags(CLI::App& app, MeasuringRequest& request);

}  // namespace gputally
