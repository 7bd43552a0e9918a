"""Measures an epoch and its steps. Without a GPU, run it with GPUTALLY_SIMULATE=1."""

import time

import gputally

meter = gputally.Meter()

with meter.window("epoch") as epoch:
    for _ in range(10):
        with meter.window("step", units=32) as step:
            time.sleep(0.03)  # The work.
    print(f"so far: {epoch.gpu_energy_j} J")

# A figure that could not be measured is None.
print(f"epoch: {epoch.elapsed_s} s, {epoch.gpu_energy_j} J")
print(f"step: {step.gpu_j_per_unit} J for each sample")
for place, device in enumerate(meter.devices):
    if (power_w := meter.latest(place, "power_w")) is not None:
        print(f"{device.name}: {power_w} W")
