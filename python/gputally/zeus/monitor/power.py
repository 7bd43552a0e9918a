"""GPU power over time."""

from __future__ import annotations

from enum import Enum
from time import time as unix_now_s
from typing import Literal

from gputally._errors import MeterWarning, warn
from gputally.zeus._devices import MISSING
from gputally.zeus.monitor._timelines import ENERGY, Timelines

_DomainName = Literal["device_instant", "device_average", "memory_average"]
_USUAL_PERIOD_S = 0.1
# Rounding, and the wall clock's slewing, leave this much of an interval uncovered.
_NO_TIME_S = 0.001


class PowerDomain(Enum):
    DEVICE_INSTANT = "device_instant"
    DEVICE_AVERAGE = "device_average"
    MEMORY_AVERAGE = "memory_average"


_METRICS = {
    PowerDomain.DEVICE_INSTANT: "power_w",
    PowerDomain.DEVICE_AVERAGE: "average_power_w",
    PowerDomain.MEMORY_AVERAGE: "gpu_memory_power_w",
}


class PowerMonitor:
    """Reads power from its making until `stop`. Times are Unix times, as from `time.time()`."""

    def __init__(
        self,
        gpu_indices: list[int] | None = None,
        update_period: float | None = None,
        max_samples_per_gpu: int | None = None,
        power_domains: list[PowerDomain | _DomainName] | None = None,
    ) -> None:
        if power_domains is not None and not power_domains:
            raise ValueError("`power_domains` must be either `None` or non-empty")
        self.update_period = _USUAL_PERIOD_S if update_period is None else update_period
        self._timelines = Timelines(gpu_indices, self.update_period, max_samples_per_gpu)
        self.gpu_indices = self._timelines.gpu_indices
        supported = [
            domain
            for domain, key in _METRICS.items()
            if any(self._timelines.points(gpu, key) for gpu in self.gpu_indices)
        ]
        self.measurement_domains = list(dict.fromkeys(map(PowerDomain, power_domains or supported)))
        for domain in self.measurement_domains:
            if domain not in supported:
                raise ValueError(f"These GPUs have no {domain.value}, only {_names(supported)}.")

    def stop(self) -> None:
        """What was read stays readable."""
        self._timelines.stop([ENERGY, *_METRICS.values()])

    def get_power_timeline(
        self,
        power_domain: PowerDomain | _DomainName,
        gpu_index: int | None = None,
        start_time: float | None = None,
        end_time: float | None = None,
    ) -> dict[int, list[tuple[float, float]]]:
        """Each GPU's `(time, watts)`, oldest first."""
        found = self._timelines.between(self._metric(power_domain), gpu_index, start_time, end_time)
        shares = self._timelines.power_shares
        return {gpu: [(at_s, w * shares[gpu]) for at_s, w in found[gpu]] for gpu in found}

    def get_all_power_timelines(
        self,
        gpu_index: int | None = None,
        start_time: float | None = None,
        end_time: float | None = None,
    ) -> dict[str, dict[int, list[tuple[float, float]]]]:
        return {
            domain.value: self.get_power_timeline(domain, gpu_index, start_time, end_time)
            for domain in self.measurement_domains
        }

    def get_power(self, time: float | None = None) -> dict[int, float] | None:
        """The instant watts nearest the time, or the latest. None if a GPU has no reading."""
        found = self._timelines.nearest(self._metric(PowerDomain.DEVICE_INSTANT), time)
        return found and {gpu: w * self._timelines.power_shares[gpu] for gpu, w in found.items()}

    def get_energy(self, start_time: float, end_time: float) -> dict[int, float] | None:
        """Joules by GPU, which may wait for a tick. None if it ran for none of the time."""
        timelines = self._timelines
        begin_s = max(start_time, timelines.began_unix_s)
        end_s = min(end_time, timelines.stopped_unix_s, unix_now_s())
        if end_s < begin_s:
            return None
        if (end_time - start_time) - (end_s - begin_s) > _USUAL_PERIOD_S:
            text = f"The monitor ran for only {end_s - begin_s:.3g} s of the time asked for."
            warn(MeterWarning("interval-not-covered", text, "The energy is of that part."))
        return {gpu: self._energy_j(gpu, begin_s, end_s) for gpu in self.gpu_indices}

    def _energy_j(self, gpu: int, begin_s: float, end_s: float) -> float:
        points = self._timelines.points(gpu, ENERGY)
        if not points or points[-1].unix_s < end_s:
            self._timelines.wait_for_tick()
            points = self._timelines.points(gpu, ENERGY)
        energy_j = covered_s = 0.0
        for point in points:
            overlap_s = min(point.unix_s, end_s) - max(point.unix_s - point.span_s, begin_s)
            if overlap_s > 0:
                covered_s += overlap_s
                energy_j += point.value * overlap_s
        if covered_s < end_s - begin_s - _NO_TIME_S or (covered_s == 0 and end_s > begin_s):
            return MISSING
        return energy_j / self._timelines.parts[gpu].sharers

    def _metric(self, name: PowerDomain | str) -> str:
        if (domain := PowerDomain(name)) not in self.measurement_domains:
            monitored = _names(self.measurement_domains)
            raise ValueError(f"{domain.value} is not being monitored, only {monitored}.")
        return _METRICS[domain]


def _names(domains: list[PowerDomain]) -> list[str]:
    return [domain.value for domain in domains]
