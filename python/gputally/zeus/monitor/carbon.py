"""The carbon that windows' energy emitted."""

from __future__ import annotations

import abc
import math
import time
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import partial
from itertools import pairwise
from typing import Literal

import gputally
from gputally.zeus._lazy import Lazy, without_class_defaults
from gputally.zeus.exception import ZeusBaseError
from gputally.zeus.monitor._charging import Charger, fetched_rates
from gputally.zeus.monitor.energy import ZeusMonitor

_HOUR_S = 3600


class ZeusCarbonIntensityHTTPError(ZeusBaseError):
    """The provider could not be asked, or did not answer."""


class ZeusCarbonIntensityNotFoundError(ZeusBaseError):
    """The provider refused, or has no intensity for the place and time."""


class CarbonIntensityProvider(abc.ABC):
    """Gives grams of CO2-equivalent for each kWh. It may be called from another thread."""

    @abc.abstractmethod
    def get_current_carbon_intensity(self) -> float: ...

    @abc.abstractmethod
    def get_recent_carbon_intensity(self) -> dict[datetime, float]:
        """By the time from which each holds."""

    @property
    @abc.abstractmethod
    def update_period(self) -> timedelta:
        """How long each holds."""

    @property
    @abc.abstractmethod
    def history_length(self) -> int:
        """How many it remembers."""


class ElectrictyMapsClient(CarbonIntensityProvider):
    """Electricity Maps, as Zeus spells it. The token is `GPUTALLY_ELECTRICITY_MAPS_TOKEN`."""

    def __init__(
        self,
        location: tuple[float, float],
        estimate: bool = False,
        emission_factor_type: Literal["direct", "lifecycle"] = "direct",
    ) -> None:
        self.lat, self.long = location
        self.estimate = estimate
        self.emission_factor_type = emission_factor_type

    def get_current_carbon_intensity(self) -> float:
        history = self.get_recent_carbon_intensity()
        latest = max(history)
        if latest.timestamp() < time.time() - 2 * _HOUR_S:
            raise ZeusCarbonIntensityNotFoundError(f"The latest intensity is that of {latest}.")
        return history[latest]

    def get_recent_carbon_intensity(self) -> dict[datetime, float]:
        source = f"electricity-maps:{self.lat:f},{self.long:f}"
        source += ":direct" if self.emission_factor_type == "direct" else ""
        source += "" if self.estimate else ":no-estimates"
        rates = fetched_rates(
            "carbon", source, ZeusCarbonIntensityHTTPError, ZeusCarbonIntensityNotFoundError
        )
        history = {
            datetime.fromtimestamp(hour_s, timezone.utc): step.per_kwh
            for step in rates.steps(0, time.time() + 1)
            for hour_s in range(int(step.begin_unix_s), math.ceil(step.end_unix_s), _HOUR_S)
        }
        if not history:
            raise ZeusCarbonIntensityNotFoundError(f"{source} has no intensity. Try estimate=True.")
        return history

    @property
    def update_period(self) -> timedelta:
        return timedelta(hours=1)

    @property
    def history_length(self) -> int:
        return 24


@without_class_defaults
@dataclass
class CarbonEmissionMeasurement(Lazy):
    """Seconds, and joules and grams by device index, with NaN for what is not known.

    The first look at more than the time may wait for a tick and for the provider.
    """

    time: float
    gpu_energy: dict[int, float]
    gpu_carbon_emission: dict[int, float]
    cpu_energy: dict[int, float] | None = None
    cpu_carbon_emission: dict[int, float] | None = None
    dram_energy: dict[int, float] | None = None
    dram_carbon_emission: dict[int, float] | None = None


class CarbonEmissionMonitor:
    """A `ZeusMonitor` whose windows are charged at the intensity of each part of their time."""

    def __init__(
        self,
        carbon_intensity_provider: CarbonIntensityProvider,
        gpu_indices: list[int] | None = None,
        cpu_indices: list[int] | None = None,
        sync_execution_with: Literal["torch", "jax", "cupy"] = "torch",
    ) -> None:
        provider = self.carbon_intensity_provider = carbon_intensity_provider
        self.zeus_monitor = ZeusMonitor(
            gpu_indices, cpu_indices, sync_execution_with=sync_execution_with
        )
        # Several times in the provider's memory, so that one failure loses nothing.
        keep_up_s = provider.update_period.total_seconds() * provider.history_length / 4
        self._charger = Charger(self.zeus_monitor, provider, partial(_steps, provider), keep_up_s)

    def begin_window(self, key: str, sync_execution: bool = True) -> None:
        self._charger.begin(key, sync_execution)

    def end_window(self, key: str, sync_execution: bool = True) -> CarbonEmissionMeasurement:
        """Waits for neither a counter nor the provider."""
        return self._charger.end(key, sync_execution, CarbonEmissionMeasurement, "carbon_emission")


def _steps(
    provider: CarbonIntensityProvider, _begin_s: float, _end_s: float
) -> list[gputally.RateStep]:
    period_s = provider.update_period.total_seconds()
    history = {at.timestamp(): g for at, g in provider.get_recent_carbon_intensity().items()}
    times_s = [*sorted(history), math.inf]
    return [
        gputally.RateStep(begin_s, min(begin_s + period_s, next_s), history[begin_s])
        for begin_s, next_s in pairwise(times_s)
        if history[begin_s] is not None and math.isfinite(history[begin_s])
    ]
