"""What the power and temperature monitors share."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable

import gputally
from gputally.zeus._devices import Devices

ENERGY = "energy"
# At 10 Hz, 27 minutes. What is older is merged into as many means.
_WHOLE_POINTS = 16_384
_SHORTEST_INTERVAL_S = 0.001


class Timelines:
    """Some GPUs' readings, by the key of a metric or `ENERGY`, from its making until `stop`."""

    def __init__(
        self, gpu_indices: list[int] | None, interval_s: float, most_samples: int | None
    ) -> None:
        if gpu_indices is not None and not gpu_indices:
            raise ValueError("`gpu_indices` must be either `None` or non-empty")
        # Meters share their readings, so a timeline can go back further than this.
        self._asked_unix_s = time.time()
        self._most_samples = most_samples
        devices = Devices(
            gpu_indices,
            [],
            interval_s=max(interval_s, _SHORTEST_INTERVAL_S),
            timeline_points=max(most_samples or 0, _WHOLE_POINTS),
        )
        if not devices.gpus:
            from gputally.zeus.device.gpu import ZeusGPUInitError

            raise ZeusGPUInitError("No GPU can be measured. Run `gputally doctor` to see why.")
        self.began_unix_s = time.time()
        self.stopped_unix_s = math.inf
        self.gpu_indices = list(devices.gpus)
        self.power_shares = {gpu: devices.power_share(gpu) for gpu in devices.gpus}
        self.parts = devices.gpus
        self._meter: gputally.Meter | None = devices.meter
        self._kept: dict[tuple[int, str], list[gputally.TimelinePoint]] = {}

    def stop(self, keys: Iterable[str]) -> None:
        """Keeps these timelines, and lets the meter go."""
        if self._meter is None:
            return
        self.stopped_unix_s = time.time()
        if ENERGY in (keys := list(keys)):
            self.wait_for_tick()
        self._kept = {(gpu, key): self.points(gpu, key) for gpu in self.parts for key in keys}
        self._meter = None

    def wait_for_tick(self) -> None:
        """Until `ENERGY` reaches the present."""
        if meter := self._meter:
            meter.window("").read()

    def points(self, gpu: int, key: str) -> list[gputally.TimelinePoint]:
        if (meter := self._meter) is None:
            return self._kept[gpu, key]
        place = self.parts[gpu].place
        return meter.energy_timeline(place) if key == ENERGY else meter.timeline(place, key)

    def between(
        self, key: str, gpu_index: int | None, start_time: float | None, end_time: float | None
    ) -> dict[int, list[tuple[float, float]]]:
        first_s = -math.inf if start_time is None else start_time
        last_s = math.inf if end_time is None else end_time
        return {
            gpu: [each for each in self._readings(gpu, key) if first_s <= each[0] <= last_s]
            for gpu in self.gpu_indices
            if gpu_index in (None, gpu)
        }

    def nearest(self, key: str, unix_s: float | None) -> dict[int, float] | None:
        """The latest if no time is given. None unless every GPU has a reading."""
        values = {}
        for gpu in self.gpu_indices:
            if (value := self.value_at(gpu, key, unix_s)) is None:
                return None
            values[gpu] = value
        return values

    def value_at(self, gpu: int, key: str, unix_s: float | None) -> float | None:
        if unix_s is None and (meter := self._meter):
            return meter.latest(self.parts[gpu].place, key)
        at_s = min(math.inf if unix_s is None else unix_s, self.stopped_unix_s, time.time())
        readings = self._readings(gpu, key)
        return min(readings, key=lambda each: abs(each[0] - at_s))[1] if readings else None

    def _readings(self, gpu: int, key: str) -> list[tuple[float, float]]:
        """A mean of older readings stands in the middle of its span."""
        readings = [
            (point.unix_s - point.span_s / 2, point.value)
            for point in self.points(gpu, key)
            if point.unix_s >= self._asked_unix_s
        ]
        if self._most_samples is None:
            return readings
        return readings[max(len(readings) - self._most_samples, 0) :]
