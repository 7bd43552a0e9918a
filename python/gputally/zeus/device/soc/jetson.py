"""A Jetson's result."""

from __future__ import annotations

from dataclasses import astuple, dataclass

from gputally.zeus.device.soc.common import SoCMeasurement


@dataclass
class JetsonMeasurement(SoCMeasurement):
    cpu_energy_mj: float | None = None
    gpu_energy_mj: float | None = None
    total_energy_mj: float | None = None

    def __sub__(self, other: JetsonMeasurement) -> JetsonMeasurement:
        pairs = zip(astuple(self), astuple(other), strict=True)
        return JetsonMeasurement(*(None if None in (a, b) else a - b for a, b in pairs))
