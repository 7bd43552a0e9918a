"""Monitors of energy, power and temperature. `carbon` and `price` build on the first."""

from gputally.zeus.monitor.energy import Measurement, ZeusMonitor
from gputally.zeus.monitor.power import PowerMonitor
from gputally.zeus.monitor.temperature import TemperatureMonitor

__all__ = ["Measurement", "PowerMonitor", "TemperatureMonitor", "ZeusMonitor"]
