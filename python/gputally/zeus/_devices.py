"""A native meter whose devices go by Zeus's indices."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import gputally

# What stands for a missing figure wherever Zeus promises a float.
MISSING = math.nan


class Part(NamedTuple):
    """What an index stands for. Slices or dies of one GPU share its figures equally."""

    place: int
    sharers: int = 1


class Devices:
    def __init__(
        self, gpu_indices: Iterable[int] | None, cpu_indices: Iterable[int] | None, **options: Any
    ) -> None:
        gpus, cpus = _distinct(gpu_indices), _distinct(cpu_indices)
        try:
            self.meter = gputally.Meter(gpus=gpus, cpus=cpus, synchronise=False, **options)
        except gputally.Error as error:
            if gpus or cpus:
                Devices(None, None)._choose(gpus, cpus)
            raise ValueError(str(error)) from error
        self.infos = self.meter.devices
        self.parts: dict[str, dict[int, Part]] = {"gpu": {}, "cpu": {}, "dram": {}}
        self.jetson_rails: dict[str, int] = {}
        for place, device in enumerate(self.infos):
            if device.vendor == "jetson":
                self.jetson_rails[device.kind] = place
            elif device.kind in ("cpu", "dram"):
                self.parts[device.kind][device.index] = Part(place)
            for ordinal in device.ordinals:
                self.parts["gpu"][ordinal] = Part(place, len(device.ordinals))
        self._choose(gpus, cpus)
        self.gpus, self.cpus = self.parts["gpu"], self.parts["cpu"]

    def _choose(self, gpus: list[int] | None, cpus: list[int] | None) -> None:
        """Puts the indices in the caller's order, and refuses a wrong one as Zeus would."""
        if cpus and not self.parts["cpu"] and (denial := self.cpu_denial()):
            raise RuntimeError(f"{denial} Or pass cpu_indices=[] to do without the CPUs.")
        for kind, wanted in (("gpu", gpus), ("cpu", cpus)):
            found = self.parts[kind]
            if wanted and not found:
                raise ValueError(f"No {kind.upper()}s available. Run `gputally doctor` to see why.")
            if absent := set(wanted or ()) - found.keys():
                raise IndexError(f"There is no {kind.upper()} {min(absent)}, only {sorted(found)}.")
            self.parts[kind] = {i: found[i] for i in (sorted(found) if wanted is None else wanted)}

    def cpu_denial(self) -> gputally.MeterWarning | None:
        return next((each for each in self.meter.warnings if each.id == "rapl-permission"), None)

    def by_index(self, kind: str, figure: Callable[[int], float | None]) -> dict[int, float]:
        """Takes the figure of the device at each place."""
        return {
            index: MISSING if (whole := figure(place)) is None else whole / sharers
            for index, (place, sharers) in self.parts[kind].items()
        }

    def energies(self, used: Sequence[gputally.DeviceEnergy]) -> dict[str, Any]:
        """The fields that every kind of result has."""

        def energy_j(place: int) -> float | None:
            return used[place].energy_j

        return {
            "gpu_energy": self.by_index("gpu", energy_j),
            "cpu_energy": self.by_index("cpu", energy_j) or None,
            "dram_energy": self.by_index("dram", energy_j) or None,
        }

    def power_share(self, gpu_index: int) -> float:
        """Readings are of the whole GPU, and this apportions them as energy is."""
        place, sharers = self.gpus[gpu_index]
        return self.infos[place].share / sharers


def _distinct(indices: Iterable[int] | None) -> list[int] | None:
    return None if indices is None else list(dict.fromkeys(map(int, indices)))
