"""The measurements of meter_beside_zeus.py. Each runs in a process of its own, and prints JSON.

meter_probes.py PROBE native|gputally.zeus|zeus
"""

import importlib
import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

SHORT_WINDOWS = 300
SHORT_WINDOW_S = 0.01
# A batch is short, so that most are not interrupted, however slow the library.
BATCHES = 500
PAIRS_IN_BATCH = 20
READS_AT_ONCE = 20


def monitor_of(library: str) -> Any:
    if library == "native":
        return importlib.import_module("gputally").Meter(cpus=[], synchronise=False)
    return importlib.import_module(f"{library}.monitor").ZeusMonitor(cpu_indices=[])


def median_us(batch: Callable[[], None]) -> float:
    times_s = []
    for _ in range(BATCHES):
        began_s = time.perf_counter()
        batch()
        times_s.append(time.perf_counter() - began_s)
    return 1e6 * statistics.median(times_s) / PAIRS_IN_BATCH


def importing(library: str) -> float:
    began_s = time.perf_counter()
    importlib.import_module("gputally" if library == "native" else f"{library}.monitor")
    return time.perf_counter() - began_s


def window_cost(library: str) -> dict[str, float]:
    """Nothing waits for a framework, since Zeus cannot without a real GPU."""
    monitor = monitor_of(library)

    def native(kept: list[Any]) -> None:
        for _ in range(PAIRS_IN_BATCH):
            with monitor.window("step") as window:
                pass
            kept.append(window)

    def like_zeus(kept: list[Any]) -> None:
        for _ in range(PAIRS_IN_BATCH):
            monitor.begin_window("step", sync_execution=False)
            kept.append(monitor.end_window("step", sync_execution=False))

    pairs = native if library == "native" else like_zeus
    total = "gpu_energy_j" if library == "native" else "total_energy"
    pair_us = median_us(lambda: pairs([]))

    unread: list[Any] = []
    for _ in range(BATCHES):
        pairs(unread)
    time.sleep(0.5)

    def read() -> None:
        for _ in range(PAIRS_IN_BATCH):
            getattr(unread.pop(), total)

    later_us = median_us(read)
    waits_s = []
    for _ in range(READS_AT_ONCE):
        time.sleep(random.uniform(0, 0.1))
        pairs(unread)
        began_s = time.perf_counter()
        getattr(unread[-1], total)
        waits_s.append(time.perf_counter() - began_s)
    return {"pair_us": pair_us, "later_us": later_us, "at_once_ms": 1e3 * statistics.mean(waits_s)}


def short_windows(library: str) -> list[tuple[float, float]]:
    """Each one's seconds and joules, from the moment that the monitor is made."""
    monitor = monitor_of(library)
    results = []
    for _ in range(SHORT_WINDOWS):
        monitor.begin_window("step", sync_execution=False)
        time.sleep(SHORT_WINDOW_S)
        results.append(monitor.end_window("step", sync_execution=False))
    return [(each.time, each.total_energy) for each in results]


def varied_windows(library: str) -> list[dict[str, Any]]:
    """Windows from 2 to 500 ms, even on a logarithmic scale, with times on the monotonic clock."""
    meter = monitor_of(library)
    lengths = random.Random(1)
    windows = []
    for _ in range(SHORT_WINDOWS):
        with meter.window("step") as window:
            time.sleep(0.002 * 250 ** lengths.random())
        windows.append(window)
    # A stall between the two clocks only ever lowers this.
    offset_s = max(time.time() - time.monotonic() for _ in range(100))
    return [
        {
            "begin_s": each.begin_unix_s - offset_s,
            "elapsed_s": each.elapsed_s,
            "gpus": [(gpu.energy_j, gpu.uncertainty_j) for gpu in each.devices],
        }
        for each in (window.read() for window in windows)
    ]


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](sys.argv[2])))
