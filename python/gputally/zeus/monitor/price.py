"""What windows' energy cost."""

from __future__ import annotations

import abc
import math
import os
import time
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Any, Literal
from zoneinfo import ZoneInfo

import gputally
from gputally._errors import MeterWarning, warn
from gputally.zeus._lazy import Lazy, without_class_defaults
from gputally.zeus.exception import ZeusBaseError
from gputally.zeus.monitor._charging import Charger, fetched_rates
from gputally.zeus.monitor.energy import ZeusMonitor

# Every time zone's hours begin on a quarter of an hour of UTC.
_QUARTER_S = 900
_SATURDAY = 5


class ZeusElectricityPriceHTTPError(ZeusBaseError):
    """The provider could not be asked, or did not answer."""


class ZeusElectricityPriceNotFoundError(ZeusBaseError):
    """The provider refused, or has no such tariff in force."""


class ElectricityPriceProvider(abc.ABC):
    @abc.abstractmethod
    def get_current_electricity_prices(self) -> dict[str, list[Any]]:
        """A tariff as OpenEI lays one out.

        `energy_weekday_schedule` and `energy_weekend_schedule` give a period for each month and
        local hour. `energy_rate_structure` gives each period's tiers, of which the first counts:
        its `rate` and any `adj`, for each kWh.
        """


class OpenEIClient(ElectricityPriceProvider):
    """The tariff with this label, which alone names it. The key is `GPUTALLY_OPENEI_KEY`."""

    def __init__(
        self,
        location: tuple[float, float],
        label: str,
        sector: Literal["Residential", "Commercial", "Industrial", "Lighting"] = "Residential",
        radius: int = 0,
    ) -> None:
        self.lat, self.long = location
        self.label = label
        self.sector = sector
        self.radius = radius

    def get_current_electricity_prices(self) -> dict[str, list[Any]]:
        """Each period has one tier, whose `rate` includes the surcharge."""
        rates = fetched_rates(
            "price",
            f"openei:{self.label}",
            ZeusElectricityPriceHTTPError,
            ZeusElectricityPriceNotFoundError,
        )
        now = rates.charge_energy(time.time(), time.time(), 0)
        if now.amount is None:
            raise ZeusElectricityPriceNotFoundError(now.reason)
        if " Tier " in now.note or " left out" in now.note:
            warn(MeterWarning("tariff-simplified", now.note, ""))
        periods: dict[float, int] = {}

        def schedule(is_weekend: bool) -> list[list[int]]:
            days = (_hourly_rates(rates, month, is_weekend) for month in range(1, 13))
            return [[periods.setdefault(rate, len(periods)) for rate in day] for day in days]

        weekdays, weekends = schedule(is_weekend=False), schedule(is_weekend=True)
        return {
            "energy_rate_structure": [[{"rate": rate}] for rate in periods],
            "energy_weekday_schedule": weekdays,
            "energy_weekend_schedule": weekends,
        }


def _hourly_rates(rates: gputally.Rates, month: int, is_weekend: bool) -> list[float]:
    """Of a day of this kind within a year of now, or NaN if the tariff is in force on none."""
    today = datetime.now(timezone.utc).replace(hour=0, minute=0, second=0, microsecond=0)
    for day in (today + timedelta(days) for days in sorted(range(-366, 366), key=abs)):
        if day.month == month and (day.weekday() >= _SATURDAY) == is_weekend:
            hours_s = ((day + timedelta(hours=hour)).timestamp() for hour in range(24))
            found = [rates.steps(hour_s, hour_s + 1) for hour_s in hours_s]
            if all(found):
                return [steps[0].per_kwh for steps in found]
    return [math.nan] * 24


@without_class_defaults
@dataclass
class EnergyCostMeasurement(Lazy):
    """Seconds, and joules and dollars by device index, with NaN for what is not known.

    The first look at more than the time may wait for a tick and for the provider.
    """

    time: float
    gpu_energy: dict[int, float]
    gpu_energy_cost: dict[int, float]
    cpu_energy: dict[int, float] | None = None
    cpu_energy_cost: dict[int, float] | None = None
    dram_energy: dict[int, float] | None = None
    dram_energy_cost: dict[int, float] | None = None


class EnergyCostMonitor:
    """A `ZeusMonitor` whose windows are charged by a tariff.

    The tariff's hours are those of `GPUTALLY_TIMEZONE`, or else of the machine.
    """

    def __init__(
        self,
        electricity_price_provider: ElectricityPriceProvider,
        gpu_indices: list[int] | None = None,
        cpu_indices: list[int] | None = None,
        sync_execution_with: Literal["torch", "jax", "cupy"] = "torch",
    ) -> None:
        provider = self.electricity_price_provider = electricity_price_provider
        self.zeus_monitor = ZeusMonitor(
            gpu_indices, cpu_indices, sync_execution_with=sync_execution_with
        )
        self._charger = Charger(self.zeus_monitor, provider, _Tariff(provider).steps)

    def begin_window(self, key: str, sync_execution: bool = True) -> None:
        self._charger.begin(key, sync_execution)

    def end_window(self, key: str, sync_execution: bool = True) -> EnergyCostMeasurement:
        """Waits for neither a counter nor the provider."""
        return self._charger.end(key, sync_execution, EnergyCostMeasurement, "energy_cost")


class _Tariff:
    def __init__(self, provider: ElectricityPriceProvider) -> None:
        self._provider = provider
        self._zone = _local_zone()
        self._tables: dict[str, list[Any]] | None = None

    def steps(self, begin_s: float, end_s: float) -> list[gputally.RateStep]:
        tables = self._tables = self._tables or self._provider.get_current_electricity_prices()
        steps = []
        for at_s in range(int(begin_s // _QUARTER_S * _QUARTER_S), int(end_s) + 1, _QUARTER_S):
            local = datetime.fromtimestamp(at_s, self._zone)
            days = "weekend" if local.weekday() >= _SATURDAY else "weekday"
            period = tables[f"energy_{days}_schedule"][local.month - 1][local.hour]
            tier = tables["energy_rate_structure"][period][0]
            if math.isfinite(rate := tier["rate"] + tier.get("adj", 0)):
                steps.append(gputally.RateStep(at_s, at_s + _QUARTER_S, rate))
        return steps


def _local_zone() -> tzinfo | None:
    if name := os.environ.get("GPUTALLY_TIMEZONE"):
        return ZoneInfo(name)
    if time.tzname == ("UTC", "UTC"):
        text = "This machine keeps UTC, and so the tariff's hours are taken to be UTC's."
        remedy = "Set GPUTALLY_TIMEZONE to the utility's zone, such as America/Detroit."
        warn(MeterWarning("tariff-zone-assumed", text, remedy))
    return None
