"""Energy per call at a steady temperature, and sweeps for the durations that make it repeatable.

These follow Zeus's procedure, and every rank must call them together. `gputally.benchmark` stops
as soon as its result is stable, and its rule is relative.
"""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from gputally.zeus._devices import MISSING
from gputally.zeus._trials import Trials
from gputally.zeus.monitor.energy import ZeusMonitor
from gputally.zeus.utils.framework import get_rank

logger = logging.getLogger(__name__)

_MEASUREMENT, _COOLDOWN = "measurement_duration", "cooldown_duration"


@dataclass
class TrialResult:
    """Joules over all ranks' GPUs, the slowest rank's seconds, and mean °C."""

    energy_per_iter: float
    time_per_iter: float
    total_energy: float
    total_time: float
    iterations: int
    temperature_before: float
    temperature_after: float


@dataclass
class SweepResult:
    """The trials at one pair of durations. The mean and deviation are of `energy_per_iter`."""

    measurement_duration: float
    cooldown_duration: float
    trials: list[TrialResult]
    energy_mean: float
    energy_std: float
    avg_temperature_before: float
    avg_temperature_after: float
    avg_total_time: float
    avg_total_energy: float
    is_valid: bool

    def __str__(self) -> str:
        return (
            f"{self.measurement_duration:g} s after a cooldown of {self.cooldown_duration:g} s: "
            f"{self.energy_mean:.4g} J a call, deviation {self.energy_std:.2g} J, "
            f"{self.avg_temperature_before:.1f} to {self.avg_temperature_after:.1f} °C "
            f"[{'VALID' if self.is_valid else 'INVALID'}]"
        )


@dataclass
class SweepReport:
    """Each parameter is its name and its seconds."""

    sweep_param: tuple[str, list[float]]
    fixed_param: tuple[str, float]
    entries: list[SweepResult]

    def __str__(self) -> str:
        return "\n  ".join([f"Sweep of {self.sweep_param[0]}:", *map(str, self.entries)])


def measure(
    target_function: Callable[[], Any],
    zeus_monitor: ZeusMonitor,
    measurement_duration: float,
    cooldown_duration: float,
    num_warmup_iterations: int = 10,
    num_calibration_iterations: int = 100,
) -> TrialResult:
    """Times the function, rests, warms up, and then measures it for about the duration."""
    trials = Trials(target_function, zeus_monitor, num_warmup_iterations)
    trials.calibrate(num_calibration_iterations)
    return _trial(trials, measurement_duration, cooldown_duration)


def profile_measurement_duration(
    target_function: Callable[[], Any],
    zeus_monitor: ZeusMonitor,
    measurement_duration_search_range: list[float] | None = None,
    cooldown_duration: float = 10.0,
    num_trials: int = 10,
    num_warmup_trials: int = 2,
    trial_stddev_threshold: float = 0.01,
    num_warmup_iterations: int = 10,
    num_calibration_iterations: int = 100,
    iteration_duration: float | None = None,
) -> SweepReport:
    """Tries each length of trial, by default 1 to 10 s. The threshold is in joules a call."""
    trials = Trials(target_function, zeus_monitor, num_warmup_iterations)
    trials.calibrate(num_calibration_iterations, iteration_duration)
    swept = _MEASUREMENT, _or_default(measurement_duration_search_range)
    fixed = _COOLDOWN, cooldown_duration
    return _sweep(trials, swept, fixed, num_trials, num_warmup_trials, trial_stddev_threshold)


def profile_cooldown_duration(
    target_function: Callable[[], Any],
    zeus_monitor: ZeusMonitor,
    cooldown_duration_search_range: list[float] | None = None,
    measurement_duration: float = 10.0,
    num_trials: int = 10,
    num_warmup_trials: int = 2,
    trial_stddev_threshold: float = 0.01,
    num_warmup_iterations: int = 10,
    num_calibration_iterations: int = 100,
    iteration_duration: float | None = None,
) -> SweepReport:
    """Tries each cooldown, by default 1 to 10 s. The threshold is in joules a call."""
    trials = Trials(target_function, zeus_monitor, num_warmup_iterations)
    trials.calibrate(num_calibration_iterations, iteration_duration)
    swept = _COOLDOWN, _or_default(cooldown_duration_search_range)
    fixed = _MEASUREMENT, measurement_duration
    return _sweep(trials, swept, fixed, num_trials, num_warmup_trials, trial_stddev_threshold)


def profile_parameters(
    target_function: Callable[[], Any],
    zeus_monitor: ZeusMonitor,
    measurement_duration_search_range: list[float] | None = None,
    cooldown_duration_search_range: list[float] | None = None,
    num_trials: int = 10,
    num_warmup_trials: int = 2,
    trial_stddev_threshold: float = 0.01,
    num_warmup_iterations: int = 10,
    num_calibration_iterations: int = 100,
) -> tuple[SweepReport, SweepReport]:
    """Sweeps the trials' length and then the cooldown, each with the other at its longest."""
    trials = Trials(target_function, zeus_monitor, num_warmup_iterations)
    trials.calibrate(num_calibration_iterations)
    lengths_s = _or_default(measurement_duration_search_range)
    cooldowns_s = _or_default(cooldown_duration_search_range)
    lengths, longest = (_MEASUREMENT, lengths_s), (_MEASUREMENT, max(lengths_s))
    cooldowns, coolest = (_COOLDOWN, cooldowns_s), (_COOLDOWN, max(cooldowns_s))
    return (
        _sweep(trials, lengths, coolest, num_trials, num_warmup_trials, trial_stddev_threshold),
        _sweep(trials, cooldowns, longest, num_trials, 0, trial_stddev_threshold),
    )


def _or_default(durations_s: list[float] | None) -> list[float]:
    return durations_s or [float(each) for each in range(1, 11)]


def _trial(trials: Trials, measurement_duration: float, cooldown_duration: float) -> TrialResult:
    time.sleep(max(cooldown_duration, 0))
    calls, energy_j, time_s, before_c, after_c = trials.run(measurement_duration)
    return TrialResult(energy_j / calls, time_s / calls, energy_j, time_s, calls, before_c, after_c)


def _sweep(
    trials: Trials,
    swept: tuple[str, list[float]],
    fixed: tuple[str, float],
    count: int,
    discarded: int,
    threshold_j: float,
) -> SweepReport:
    settings = [dict([(swept[0], value), fixed]) for value in swept[1]]
    for _ in range(discarded):
        trials.run(max(each[_MEASUREMENT] for each in settings))
    report = SweepReport(swept, fixed, [])
    for each in settings:
        results = [_trial(trials, **each) for _ in range(count)]
        report.entries.append(_summary(results, threshold_j, **each))
        if get_rank() == 0:
            logger.info("%s", report.entries[-1])
    return report


def _summary(
    results: list[TrialResult],
    threshold_j: float,
    measurement_duration: float,
    cooldown_duration: float,
) -> SweepResult:
    mean_j = fmean(each.energy_per_iter for each in results)
    squares = sum((each.energy_per_iter - mean_j) ** 2 for each in results)
    # One trial has no deviation, rather than one of 0.
    deviation_j = math.sqrt(squares / (len(results) - 1)) if len(results) > 1 else MISSING
    return SweepResult(
        measurement_duration=measurement_duration,
        cooldown_duration=cooldown_duration,
        trials=results,
        energy_mean=mean_j,
        energy_std=deviation_j,
        avg_temperature_before=fmean(each.temperature_before for each in results),
        avg_temperature_after=fmean(each.temperature_after for each in results),
        avg_total_time=fmean(each.total_time for each in results),
        avg_total_energy=fmean(each.total_energy for each in results),
        is_valid=deviation_j < threshold_j,
    )
