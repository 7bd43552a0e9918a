#pragma once

#include <CLI/CLI.hpp>
#include <gputally/work_counter.hpp>

#include "app/measuring/measuring_request.hpp"

namespace gputally {

/// `--devices`, `--all-gpus`, `--gpm` and `--simulate`.
void add_device_flags(CLI::App& app, DeviceSelection& devices);

void add_idle_power_flag(CLI::App& app, MeterOptions& meter);

/// All those, and `--interval` and `--settings`.
void add_measuring_flags(CLI::App& app, MeasuringRequest& request);

/// `--units-url`, which it returns, and `--units-metric`.
CLI::Option* add_counter_flags(CLI::App& app, WorkCounterOptions& counter);

}  // namespace gputally
