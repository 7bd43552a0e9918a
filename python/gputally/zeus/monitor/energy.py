"""The time and energy of named windows."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from gputally._errors import MeterWarning, warn
from gputally.zeus._devices import MISSING, Devices
from gputally.zeus._lazy import Lazy, without_class_defaults

if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path

    import gputally
    from gputally.zeus.device.cpu import CPUs
    from gputally.zeus.device.gpu import GPUs
    from gputally.zeus.device.soc import SoCMeasurement

_new = object.__new__
# Waiting for a tick after so many windows shorter than this is a loop that is being held up.
_SHORT_WINDOW_S = 1
_TOLERATED_WAITS = 20


@without_class_defaults
@dataclass
class Measurement(Lazy):
    """Seconds, and joules by device index. An energy that could not be measured is NaN.

    The first look at an energy may wait for the counter's next tick.
    """

    time: float
    gpu_energy: dict[int, float]
    cpu_energy: dict[int, float] | None = None
    dram_energy: dict[int, float] | None = None
    soc_energy: SoCMeasurement | None = None

    @property
    def total_energy(self) -> float:
        """Of the GPUs only, and NaN if there are none."""
        return sum(self.gpu_energy.values()) if self.gpu_energy else MISSING


class ZeusMonitor:
    """Measures windows, which may nest and overlap, on all devices or those with these indices.

    `approx_instant_energy` changes nothing, since a short window always gets an estimate. Nor does
    `sync_execution_with`, since an edge waits for each framework that is using a GPU.
    """

    def __init__(
        self,
        gpu_indices: list[int] | None = None,
        cpu_indices: list[int] | None = None,
        approx_instant_energy: bool = False,
        log_file: str | Path | None = None,
        sync_execution_with: Literal["torch", "jax", "cupy"] = "torch",
    ) -> None:
        path = None if log_file is None else _writable(os.fspath(log_file))
        self._devices = Devices(gpu_indices, cpu_indices, log=path, log_format="zeus")
        meter = self._devices.meter
        self.gpu_indices = list(self._devices.gpus)
        self.cpu_indices = list(self._devices.cpus)
        self.soc_is_present = bool(self._devices.jetson_rails)
        self.approx_instant_energy = approx_instant_energy
        self.sync_with = sync_execution_with
        self.log_file = None if path is None else _LogFile(path, meter)
        self.measurement_states: dict[str, gputally.Window] = {}
        # Looked up once, since an edge takes well under a microsecond.
        self._begin = meter.window
        self._synchronise = meter.synchronise
        self._read = _Reader(self._devices)

    @property
    def gpus(self) -> GPUs:
        from gputally.zeus.device.gpu import EmptyGPUs, ZeusGPUInitError, get_gpus

        try:
            return get_gpus()
        except ZeusGPUInitError:
            return EmptyGPUs()

    @property
    def cpus(self) -> CPUs:
        from gputally.zeus.device.cpu import EmptyCPUs, get_cpus
        from gputally.zeus.device.exception import ZeusBaseCPUError

        try:
            return get_cpus()
        except ZeusBaseCPUError:
            return EmptyCPUs()

    def begin_window(self, key: str, sync_execution: bool = True, restart: bool = False) -> None:
        """Raises `ValueError` if the window is open, unless `restart` is to cancel it."""
        if key in self.measurement_states:
            if not restart:
                raise ValueError(f"Measurement window '{key}' already exists")
            self.measurement_states.pop(key).cancel()
        if sync_execution:
            self._synchronise()
        self.measurement_states[key] = self._begin(f"{key}")

    def end_window(
        self, key: str, sync_execution: bool = True, cancel: bool = False
    ) -> Measurement:
        """Never waits for a counter. A cancelled window is not logged, and is all zeros."""
        window = self.measurement_states.pop(key, None)
        if window is None:
            raise ValueError(f"Measurement window '{key}' does not exist")
        if sync_execution:
            self._synchronise()
        if cancel:
            window.cancel()
            return Measurement(
                time=0.0,
                gpu_energy=dict.fromkeys(self.gpu_indices, 0.0),
                cpu_energy=dict.fromkeys(self.cpu_indices, 0.0),
                soc_energy=_soc_energy(self._devices, None),
            )
        window.end()
        result = _new(Measurement)
        result.time = window.elapsed_s
        result._pending = self._read, window
        return result

    def reset_windows(self) -> None:
        """Cancels every open window."""
        while self.measurement_states:
            self.measurement_states.popitem()[1].cancel()


class _LogFile:
    """Stands where Zeus has an open file. Rows reach it a moment after their windows end."""

    def __init__(self, name: str, meter: gputally.Meter) -> None:
        self.name = name
        self.flush = self.close = meter.flush_log


def _writable(path: str) -> str:
    """Zeus raises `OSError` here, before any work is lost. Later failures are only warnings."""
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)  # noqa: PTH103, PTH120 (slow to import)
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666))
    return path


class _Reader:
    """Gives a result its energies."""

    def __init__(self, devices: Devices) -> None:
        self.holds_up_the_job = True
        self._devices = devices
        self._waits = 0

    def __call__(self, window: gputally.Window) -> dict[str, Any]:
        self.note_wait(window)
        used = window.devices
        return {**self._devices.energies(used), "soc_energy": _soc_energy(self._devices, used)}

    def note_wait(self, window: gputally.Window) -> None:
        if window.is_ready or window.elapsed_s >= _SHORT_WINDOW_S or not self.holds_up_the_job:
            return
        self._waits += 1
        if self._waits == _TOLERATED_WAITS:
            text = (
                "Reading each short window at once waits for the GPU's counter, which slows the "
                "loop and lets idle time into the estimates."
            )
            warn(MeterWarning("read-too-soon", text, "Keep the results, and read them later."))


def _soc_energy(
    devices: Devices, used: Sequence[gputally.DeviceEnergy] | None
) -> SoCMeasurement | None:
    if not devices.jetson_rails:
        return None
    from gputally.zeus.device.soc.jetson import JetsonMeasurement

    def energy_mj(kind: str) -> float | None:
        if (place := devices.jetson_rails.get(kind)) is None:
            return None
        energy_j = 0.0 if used is None else used[place].energy_j
        return None if energy_j is None else 1000 * energy_j

    return JetsonMeasurement(energy_mj("cpu"), energy_mj("gpu"), energy_mj("board"))
