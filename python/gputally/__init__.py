"""Measures the time and energy of a block of code.

meter = gputally.Meter()
with meter.window("step") as window:
    ...
print(window.elapsed_s, window.gpu_energy_j)
"""

from gputally import _core
from gputally._core import (
    BenchmarkResult,
    BenchmarkTrial,
    Charge,
    ChargePart,
    DeviceEnergy,
    DeviceInfo,
    Measurement,
    Meter,
    Rates,
    RateStep,
    Stability,
    TimelinePoint,
    Window,
    WindowReplay,
    WorkCounter,
    benchmark,
    stability_of,
)
from gputally._errors import Error, MeterWarning

__all__ = [
    "BenchmarkResult",
    "BenchmarkTrial",
    "Charge",
    "ChargePart",
    "DeviceEnergy",
    "DeviceInfo",
    "Error",
    "Measurement",
    "Meter",
    "MeterWarning",
    "RateStep",
    "Rates",
    "Stability",
    "TimelinePoint",
    "Window",
    "WindowReplay",
    "WorkCounter",
    "benchmark",
    "stability_of",
]
__version__ = _core.version()
