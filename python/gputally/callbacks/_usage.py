"""What some steps used: added up over time, and then over ranks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gputally import Measurement

KINDS = ("gpu", "cpu", "dram", "board")


class Device(NamedTuple):
    """A device as one rank sees it."""

    kind: str
    # The same for every rank that sees this physical device.
    identity: str
    share: float = 1
    # The slices, dies or partitions that it holds, by names that all ranks agree on.
    parts: tuple[str, ...] = ()
    is_simulated: bool = False


class Rank(NamedTuple):
    machine: str
    devices: list[Device]


@dataclass(frozen=True)
class Usage:
    """Of one rank over some steps. None is unknown, and so is any sum that holds it."""

    steps: int = 0
    elapsed_s: float = 0
    units: float | None = 0
    # These follow the rank's devices, and are empty until something is added.
    energy_j: list[float | None] = field(default_factory=list)
    idle_power_w: list[float | None] = field(default_factory=list)

    def plus(self, window: Measurement) -> "Usage":
        before_j = self.energy_j or [0] * len(window.devices)
        return Usage(
            steps=self.steps + 1,
            elapsed_s=self.elapsed_s + window.elapsed_s,
            units=_sum([self.units, window.units]),
            energy_j=[_sum([j, d.energy_j]) for j, d in zip(before_j, window.devices, strict=True)],
            idle_power_w=[device.idle_power_w for device in window.devices],
        )


@dataclass(frozen=True)
class JobUsage:
    """Of all the ranks together."""

    steps: int = 0
    elapsed_s: float = 0
    units: float | None = 0
    energy_j: dict[str, float | None] = field(default_factory=lambda: dict.fromkeys(KINDS, 0))
    gpu_idle_power_w: float | None = None

    def plus(self, later: "JobUsage") -> "JobUsage":
        return replace(
            later,
            steps=self.steps + later.steps,
            elapsed_s=self.elapsed_s + later.elapsed_s,
            units=_sum([self.units, later.units]),
            energy_j={kind: _sum([self.energy_j[kind], later.energy_j[kind]]) for kind in KINDS},
        )

    def energies(self) -> dict[str, float]:
        return {f"{kind}_energy_j": j for kind, j in self.energy_j.items() if j is not None}

    def means(self, unit: str) -> dict[str, float]:
        if (gpu_j := self.energy_j["gpu"]) is None:
            return {}
        divisors = {
            "gpu_power_w": self.elapsed_s,
            "gpu_j_per_step": self.steps,
            f"gpu_j_per_{unit}": self.units,
        }
        means = {key: gpu_j / divisor for key, divisor in divisors.items() if divisor}
        if self.units and self.gpu_idle_power_w is not None:
            above_idle_j = max(0, gpu_j - self.gpu_idle_power_w * self.elapsed_s)
            means[f"gpu_j_per_{unit}_above_idle"] = above_idle_j / self.units
        return means


class _Reading(NamedTuple):
    rank: int
    place: int
    scale: float


class Job:
    """Knows whose reading stands for each physical device, so that it counts once."""

    def __init__(self, ranks: Sequence[Rank]) -> None:
        sightings: dict[tuple[str, str], list[tuple[int, int, Device]]] = {}
        for number, rank in enumerate(ranks):
            for place, device in enumerate(rank.devices):
                key = (device.kind, device.identity)
                sightings.setdefault(key, []).append((number, place, device))

        self._readings: dict[str, list[_Reading]] = {kind: [] for kind in KINDS}
        for (kind, _), seen in sightings.items():
            number, place, first = seen[0]
            held = _share_held_by([device for _, _, device in seen])
            self._readings[kind].append(_Reading(number, place, held / first.share))

        self.is_simulated = any(device.is_simulated for rank in ranks for device in rank.devices)
        # What only some machines can measure has no total.
        self.partial_kinds = []
        machines = {rank.machine for rank in ranks}
        for kind in KINDS:
            covered = {r.machine for r in ranks if any(d.kind == kind for d in r.devices)}
            if covered and covered != machines:
                self.partial_kinds.append(kind)
                self._readings[kind] = []

    def sum_over_ranks(self, usages: Sequence[Usage]) -> JobUsage:
        energy_j = [usage.energy_j for usage in usages]
        return JobUsage(
            steps=usages[0].steps,
            elapsed_s=usages[0].elapsed_s,
            units=_sum([usage.units for usage in usages]),
            energy_j={kind: self._sum_of(kind, energy_j) for kind in KINDS},
            gpu_idle_power_w=self._sum_of("gpu", [usage.idle_power_w for usage in usages]),
        )

    def _sum_of(self, kind: str, by_rank: list[list[float | None]]) -> float | None:
        values = [(by_rank[each.rank][each.place], each.scale) for each in self._readings[kind]]
        return _sum([None if value is None else value * scale for value, scale in values])


def _share_held_by(sightings: list[Device]) -> float:
    """Slices differ in size, so those that were seen together are counted together first."""
    counted: set[str] = set()
    share = 0.0
    for device in sorted(sightings, key=lambda each: len(each.parts), reverse=True):
        parts = set(device.parts or [device.identity])
        share += device.share * len(parts - counted) / len(parts)
        counted |= parts
    return min(1, share)


def _sum(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known and len(known) == len(values) else None
