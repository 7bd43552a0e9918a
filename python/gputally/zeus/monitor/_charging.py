"""What the carbon and price monitors share: windows, and a rate for each part of their time."""

from __future__ import annotations

import math
import threading
import time
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import gputally
from gputally._errors import MeterWarning, warn
from gputally.zeus._lazy import Lazy
from gputally.zeus.monitor.energy import ZeusMonitor

_Result = TypeVar("_Result", bound=Lazy)
# Reading many short windows must not wait for a dead provider each time.
_RETRY_S = 60


class Charger:
    """Keeps what a provider has said, and charges a monitor's windows by it.

    `fetch` is given the Unix times for which rates are wanted. A provider that forgets must be
    asked every `keep_up_s`.
    """

    def __init__(
        self,
        monitor: ZeusMonitor,
        provider: object,
        fetch: Callable[[float, float], list[gputally.RateStep]],
        keep_up_s: float | None = None,
    ) -> None:
        self._monitor = monitor
        self._rates = gputally.Rates.from_steps(type(provider).__name__, [])
        self._fetch = fetch
        self._keep_up_s = keep_up_s
        self._keeper: threading.Thread | None = None
        self._ended_s = self._asked_s = self._in_vain_s = -math.inf
        self._failure = ""

    def begin(self, key: str, sync_execution: bool) -> None:
        # A forked child has lost the thread.
        if self._keep_up_s and not (self._keeper and self._keeper.is_alive()):
            arguments = weakref.ref(self), self._keep_up_s
            self._keeper = threading.Thread(target=_keep_up, args=arguments, daemon=True)
            self._keeper.start()
        self._monitor.begin_window(key, sync_execution)

    def end(self, key: str, sync_execution: bool, kind: type[_Result], suffix: str) -> _Result:
        """The result has the fields `gpu_SUFFIX`, `cpu_SUFFIX` and `dram_SUFFIX`."""
        window = self._monitor.measurement_states.get(key)
        time_s = self._monitor.end_window(key, sync_execution).time
        self._ended_s = time.time()
        result = object.__new__(kind)
        vars(result)["time"] = time_s
        result._pending = partial(self._fields, suffix), window
        return result

    def keep_up(self) -> None:
        if self._monitor.measurement_states or self._ended_s > self._asked_s:
            self._ask(time.time(), time.time())

    def _ask(self, begin_s: float, end_s: float) -> None:
        self._asked_s = time.time()
        try:
            self._rates.add(self._fetch(begin_s, end_s))
            self._failure = ""
        except Exception as error:  # Whatever a provider does, the energy is still worth having.
            self._failure = f" {self._rates.source} failed: {error}"

    def _gap_in(self, begin_s: float, end_s: float) -> str:
        return self._rates.charge_energy(begin_s, end_s, 0).reason

    def _fields(self, suffix: str, ended: gputally.Window) -> dict[str, Any]:
        self._monitor._read.note_wait(ended)
        window = ended.read()
        devices, used = self._monitor._devices, window.devices
        begin_s, end_s = window.begin_unix_s, window.begin_unix_s + window.elapsed_s
        gap = self._gap_in(begin_s, end_s)
        if gap and time.time() - self._in_vain_s > _RETRY_S:
            self._ask(begin_s, end_s)
            if gap := self._gap_in(begin_s, end_s):
                self._in_vain_s = time.time()
                warn(MeterWarning("rate-missing", gap + self._failure, "The figure is NaN."))
        is_one_rate = len(self._rates.steps(begin_s, end_s)) < 2

        def amount(place: int) -> float | None:
            power_w = [] if is_one_rate else devices.meter.energy_timeline(place)
            return self._rates.charge_energy(begin_s, end_s, used[place].energy_j, power_w).amount

        return {
            **devices.energies(used),
            f"gpu_{suffix}": devices.by_index("gpu", amount),
            f"cpu_{suffix}": devices.by_index("cpu", amount) or None,
            f"dram_{suffix}": devices.by_index("dram", amount) or None,
        }


def _keep_up(reference: weakref.ref[Charger], period_s: float) -> None:
    while True:
        time.sleep(period_s)
        if (charger := reference()) is None:
            return
        charger.keep_up()
        del charger


def fetched_rates(
    kind: str, source: str, no_answer: type[Exception], useless_answer: type[Exception]
) -> gputally.Rates:
    """Asks a provider that gputally knows. A tariff's hours are then those of UTC."""
    try:
        rates = gputally.Rates(kind, source, timezone="UTC")
    except gputally.Error as error:
        raise no_answer(str(error)) from error
    if not rates.refresh():
        # The first sentence says only that no rate is known.
        fault = rates.charge_energy(time.time(), time.time(), 0).reason.partition(". ")[2]
        has_answered = "'s answer " in fault or " answered with " in fault
        raise (useless_answer if has_answered else no_answer)(fault)
    return rates
