"""GPU temperature over time."""

from __future__ import annotations

from gputally.zeus.monitor._timelines import Timelines

_METRIC = "gpu_temperature_c"


class TemperatureMonitor:
    """Reads whole °C from its making until `stop`, about once a second at most."""

    def __init__(
        self,
        gpu_indices: list[int] | None = None,
        update_period: float = 1.0,
        max_samples_per_gpu: int | None = None,
    ) -> None:
        self.update_period = update_period
        self._timelines = Timelines(gpu_indices, update_period, max_samples_per_gpu)
        self.gpu_indices = self._timelines.gpu_indices

    def stop(self) -> None:
        """What was read stays readable."""
        self._timelines.stop([_METRIC])

    def get_temperature_timeline(
        self,
        gpu_index: int | None = None,
        start_time: float | None = None,
        end_time: float | None = None,
    ) -> dict[int, list[tuple[float, int]]]:
        """Each GPU's `(Unix time, °C)`, oldest first."""
        found = self._timelines.between(_METRIC, gpu_index, start_time, end_time)
        return {gpu: [(at_s, round(c)) for at_s, c in found[gpu]] for gpu in found}

    def get_temperature(self, time: float | None = None) -> dict[int, int] | None:
        """The reading nearest the time, or the latest. None if a GPU has no reading."""
        found = self._timelines.nearest(_METRIC, time)
        return None if found is None else {gpu: round(c) for gpu, c in found.items()}
