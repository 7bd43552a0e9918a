"""A monitor that needs no GPU, because it replays a log."""

from __future__ import annotations

import os
from pathlib import Path

import gputally
from gputally.zeus._devices import MISSING
from gputally.zeus.monitor.energy import Measurement, ZeusMonitor
from gputally.zeus.utils import framework


class ReplayZeusMonitor(ZeusMonitor):
    """Gives each window that ends the next row of a log, Zeus's or gputally's."""

    def __init__(
        self,
        gpu_indices: list[int] | None = None,
        approx_instant_energy: bool = False,
        log_file: str | Path | None = None,
        ignore_sync_execution: bool = False,
        match_window_name: bool = True,
    ) -> None:
        if log_file is None:
            raise ValueError("Give log_file, the log to replay.")
        Path(log_file).stat()  # For Zeus's `FileNotFoundError`.
        try:
            self._replay = gputally.WindowReplay(os.fspath(log_file))
        except gputally.Error as error:
            raise RuntimeError(str(error)) from error
        self._places: dict[str, dict[int, int]] = {"gpu": {}, "cpu": {}, "dram": {}, "board": {}}
        for place, device in enumerate(self._replay.devices):
            self._places[device.kind][device.index] = place
        if gpu_indices is not None:
            self._places["gpu"] = _chosen(self._places["gpu"], gpu_indices)
        self.gpu_indices = self.nvml_gpu_indices = list(self._places["gpu"])
        self.cpu_indices = list(self._places["cpu"])
        self.approx_instant_energy = approx_instant_energy
        self.ignore_sync_execution = ignore_sync_execution
        self.match_window_name = match_window_name
        self.ongoing_windows: list[str] = []

    def begin_window(self, key: str, sync_execution: bool = True, restart: bool = False) -> None:
        if key not in self.ongoing_windows:
            self.ongoing_windows.append(key)
        elif not restart:
            raise RuntimeError(f"The window {key!r} is already open.")
        self._wait(sync_execution)

    def end_window(
        self, key: str, sync_execution: bool = True, cancel: bool = False
    ) -> Measurement:
        """A cancelled window takes no row. Raises `RuntimeError` if the log has another or none."""
        if key not in self.ongoing_windows:
            raise RuntimeError(f"The window {key!r} is not open.")
        self.ongoing_windows.remove(key)
        self._wait(sync_execution)
        if cancel:
            return Measurement(0.0, dict.fromkeys(self.gpu_indices, 0.0))
        try:
            window = self._replay.next(f"{key}" if self.match_window_name else None)
        except gputally.Error as error:
            raise RuntimeError(str(error)) from error
        energies_j = [MISSING if (j := each.energy_j) is None else j for each in window.devices]
        gpu, cpu, dram = (
            {index: energies_j[place] for index, place in self._places[kind].items()}
            for kind in ("gpu", "cpu", "dram")
        )
        return Measurement(window.elapsed_s, gpu, cpu or None, dram or None)

    def reset_windows(self) -> None:
        self.ongoing_windows.clear()

    def _wait(self, is_wanted: bool) -> None:
        if is_wanted and not self.ignore_sync_execution:
            framework.sync_execution(self.gpu_indices)


def _chosen(logged: dict[int, int], wanted: list[int]) -> dict[int, int]:
    """By the log's own numbers if it has them all; Zeus always goes by the columns' order."""
    if logged.keys() >= set(wanted):
        return {index: logged[index] for index in wanted}
    if len(wanted) != len(logged):
        raise RuntimeError(f"The log has the GPUs {list(logged)}, not {wanted}.")
    return dict(zip(wanted, logged.values(), strict=True))
