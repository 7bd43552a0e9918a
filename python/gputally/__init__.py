"""Measures the time and energy of a block of code.

meter = gputally.Meter()
with meter.window("step") as window:
    ...
print(window.elapsed_s, window.gpu_energy_j)
"""

from gputally import _core
from gputally._core import DeviceEnergy, DeviceInfo, Measurement, Meter, TimelinePoint, Window
from gputally._errors import Error, MeterWarning

__all__ = [
    "DeviceEnergy",
    "DeviceInfo",
    "Error",
    "Measurement",
    "Meter",
    "MeterWarning",
    "TimelinePoint",
    "Window",
]
__version__ = _core.version()
