"""Energy and power as Prometheus metrics, sent to a Pushgateway in the background."""

from __future__ import annotations

import abc
import math
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import partial

import gputally
from gputally.zeus._devices import Devices
from gputally.zeus._pushgateway import Family, Sample, group_of
from gputally.zeus.monitor.energy import Measurement, ZeusMonitor

_KINDS = ("gpu", "cpu", "dram")


class Metric(abc.ABC):
    """Each series has the labels `window` and `index`."""

    @abc.abstractmethod
    def begin_window(self, name: str, sync_execution: bool = True) -> None: ...

    @abc.abstractmethod
    def end_window(self, name: str, sync_execution: bool = True) -> None: ...


def _energy_family(kind: str, suffix: str, metric_type: str) -> Family:
    # A gateway complains unless every job, Zeus's included, describes a metric in the same words.
    name = f"energy_monitor_{kind}_energy_joules{suffix}"
    return Family(name, metric_type, f"{kind.upper()} energy consumption")


class EnergyHistogram(Metric):
    """Observes each device's joules once for each window that ends."""

    def __init__(
        self,
        cpu_indices: list[int],
        gpu_indices: list[int],
        pushgateway_url: str,
        job: str,
        gpu_bucket_range: Sequence[float] = [50.0, 100.0, 200.0, 500.0, 1000.0],
        cpu_bucket_range: Sequence[float] = [10.0, 50.0, 100.0, 500.0, 1000.0],
        dram_bucket_range: Sequence[float] = [5.0, 10.0, 20.0, 50.0, 150.0],
    ) -> None:
        self.cpu_indices, self.gpu_indices = cpu_indices, gpu_indices
        self.pushgateway_url, self.job = pushgateway_url, job
        self.gpu_bucket_range = gpu_bucket_range
        self.cpu_bucket_range = cpu_bucket_range
        self.dram_bucket_range = dram_bucket_range
        self._bounds_j = {}
        for kind in _KINDS:
            self._bounds_j[kind] = sorted(set(map(float, getattr(self, f"{kind}_bucket_range"))))
            if not self._bounds_j[kind]:
                raise ValueError(f"{kind}_bucket_range is empty. Give bounds, or leave it out.")
        self.energy_monitor = ZeusMonitor(gpu_indices, cpu_indices)
        self.energy_monitor._read.holds_up_the_job = False
        self._group = group_of(pushgateway_url, job)

    def begin_window(self, name: str, sync_execution: bool = True) -> None:
        self.energy_monitor.begin_window(name, sync_execution)

    def end_window(self, name: str, sync_execution: bool = True) -> None:
        result = self.energy_monitor.end_window(name, sync_execution)
        self._group.submit(partial(self._observe, name, result))

    def _observe(self, name: str, result: Measurement) -> None:
        outside = set()
        for kind, bounds_j in self._bounds_j.items():
            for index, energy_j in (getattr(result, f"{kind}_energy") or {}).items():
                if math.isnan(energy_j):
                    continue
                samples = self._group.samples(_energy_family(kind, "", "histogram"), name, index)
                added = _observation(energy_j, bounds_j)
                samples[:] = [
                    new._replace(value=new.value + (samples[at].value if samples else 0))
                    for at, new in enumerate(added)
                ]
                if not bounds_j[0] <= energy_j <= bounds_j[-1]:
                    outside.add(kind)
        for kind in outside:
            text = f"The window {name!r} used energy outside {kind}_bucket_range."
            warnings.warn(text, stacklevel=1)


def _observation(energy_j: float, bounds_j: list[float]) -> list[Sample]:
    finite = [each for each in bounds_j if math.isfinite(each)]
    buckets = [Sample(int(energy_j <= each), "_bucket", f',le="{each}"') for each in finite]
    last = Sample(1, "_bucket", ',le="+Inf"')
    return [*buckets, last, Sample(1, "_count"), Sample(energy_j, "_sum")]


class _Periodic(Metric):
    """Updates its series every period while a window is open, and once more at its end."""

    def __init__(self, devices: Devices, update_period: float, url: str, job: str) -> None:
        if not update_period > 0:
            raise ValueError(f"update_period must be some seconds, not {update_period}.")
        self.update_period, self.pushgateway_url, self.job = update_period, url, job
        self._devices = devices
        self._group = group_of(url, job)
        self._open: dict[str, tuple[gputally.Window, Callable[[], None], threading.Event]] = {}

    @abc.abstractmethod
    def _updater(self, name: str, window: gputally.Window) -> Callable[[], None]: ...

    def begin_window(self, name: str, sync_execution: bool = False) -> None:
        if name in self._open:
            raise ValueError(f"Measurement window '{name}' already exists")
        if sync_execution:
            self._devices.meter.synchronise()
        window, ended = self._devices.meter.window(f"{name}"), threading.Event()
        update = self._updater(name, window)
        self._open[name] = window, update, ended
        threading.Thread(target=self._repeat, args=(update, ended), daemon=True).start()

    def end_window(self, name: str, sync_execution: bool = False) -> None:
        if name not in self._open:
            raise ValueError(f"Measurement window '{name}' does not exist")
        if sync_execution:
            self._devices.meter.synchronise()
        window, update, ended = self._open.pop(name)
        window.end()
        ended.set()
        self._group.submit(update)

    def _repeat(self, update: Callable[[], None], ended: threading.Event) -> None:
        self._group.submit(update)
        # The main thread is done once Python begins to exit, and pushes must not hold that up.
        while not ended.wait(self.update_period) and threading.main_thread().is_alive():
            self._group.submit(update)


class EnergyCumulativeCounter(_Periodic):
    """Counts the joules of all the windows of each name."""

    def __init__(
        self,
        cpu_indices: list[int],
        gpu_indices: list[int],
        update_period: float,
        pushgateway_url: str,
        job: str,
    ) -> None:
        self.cpu_indices, self.gpu_indices = cpu_indices, gpu_indices
        super().__init__(Devices(gpu_indices, cpu_indices), update_period, pushgateway_url, job)

    def _updater(self, name: str, window: gputally.Window) -> Callable[[], None]:
        counted_j: dict[tuple[str, int], float] = {}

        def update() -> None:
            used = window.devices
            for kind in _KINDS:
                family = _energy_family(kind, "_total", "counter")
                so_far = self._devices.by_index(kind, lambda place: used[place].observed_j)
                for index, energy_j in so_far.items():
                    # A device that was never observed gets no series, rather than one of zeros.
                    if (new_j := energy_j - counted_j.get((kind, index), 0)) > 0:
                        counted_j[kind, index] = energy_j
                        samples = self._group.samples(family, name, index)
                        samples[:] = [Sample(new_j + sum(each.value for each in samples))]

        return update


class PowerGauge(_Periodic):
    """Shows each GPU's latest watts."""

    _FAMILY = Family(
        "power_monitor_gpu_power_watts", "gauge", "Records power consumption for GPU over time"
    )

    def __init__(
        self, gpu_indices: list[int], update_period: float, pushgateway_url: str, job: str
    ) -> None:
        self.gpu_indices = gpu_indices
        super().__init__(Devices(gpu_indices, []), update_period, pushgateway_url, job)

    def end_window(self, name: str, sync_execution: bool = False) -> None:
        if name not in self._open:
            raise KeyError(name)  # Zeus's gauge differs from its other metrics in this.
        super().end_window(name, sync_execution)

    def _updater(self, name: str, window: gputally.Window) -> Callable[[], None]:
        def update() -> None:
            for index, part in self._devices.gpus.items():
                power_w = self._devices.meter.latest(part.place, "power_w")
                self._group.samples(self._FAMILY, name, index)[:] = (
                    [] if power_w is None else [Sample(power_w * self._devices.power_share(index))]
                )

        return update
