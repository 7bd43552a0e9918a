# `make stubs` writes this from src/bindings.

import os
from collections.abc import Callable, Sequence
from typing import Any

import gputally._errors

def version() -> str: ...

class DeviceInfo:
    """One physical device, however often the job sees it."""

    def __setstate__(self, state: dict[str, Any], /) -> None: ...
    def to_dict(self) -> dict[str, Any]:
        """Plain values, as JSON takes them."""

    def __repr__(self) -> str: ...
    def __eq__(self, other: object | None) -> bool: ...
    def __hash__(self) -> int: ...
    def __getstate__(self) -> dict[str, Any]: ...
    @property
    def kind(self) -> str:
        """gpu, cpu, dram or board."""

    @property
    def vendor(self) -> str:
        """nvidia, amd, rapl, jetson or simulated."""

    @property
    def uuid(self) -> str:
        """Unique on its machine."""

    @property
    def name(self) -> str: ...
    @property
    def pci_address(self) -> str: ...
    @property
    def index(self) -> int:
        """The driver's number for a GPU, or the package's number."""

    @property
    def ordinals(self) -> list[int]:
        """The job's numbers for a GPU, as in cuda:0."""

    @property
    def share(self) -> float:
        """The part that the job holds, which apportions energy."""

    @property
    def note(self) -> str:
        """What a reader of its figures must know."""

    @property
    def is_simulated(self) -> bool: ...
    @property
    def parts(self) -> list[str]:
        """The slices, dies or partitions that the job holds."""

class DeviceEnergy:
    """What one device used in one window."""

    def __setstate__(self, state: dict[str, Any], /) -> None: ...
    def to_dict(self) -> dict[str, Any]:
        """Plain values, as JSON takes them."""

    def __repr__(self) -> str: ...
    def __eq__(self, other: object | None) -> bool: ...
    def __hash__(self) -> int: ...
    def __getstate__(self) -> dict[str, Any]: ...
    @property
    def kind(self) -> str: ...
    @property
    def basis(self) -> str:
        """measured, apportioned, or modelled if simulated."""

    @property
    def energy_j(self) -> float | None:
        """None unless it was observed throughout."""

    @property
    def uncertainty_j(self) -> float | None:
        """Without the sensor's gain error."""

    @property
    def observed_j(self) -> float:
        """The energy outside unobserved_s."""

    @property
    def unobserved_s(self) -> float: ...
    @property
    def polled_s(self) -> float:
        """How long power stood in for a counter."""

    @property
    def idle_power_w(self) -> float | None:
        """As given, or as seen without work."""

class Measurement:
    """What a window held when it was read."""

    def __setstate__(self, state: dict[str, Any], /) -> None: ...
    def to_dict(self) -> dict[str, Any]:
        """Plain values, as JSON takes them."""

    def __repr__(self) -> str: ...
    def __eq__(self, other: object | None) -> bool: ...
    def __hash__(self) -> int: ...
    def __getstate__(self) -> dict[str, Any]: ...
    @property
    def name(self) -> str: ...
    @property
    def begin_unix_s(self) -> float: ...
    @property
    def elapsed_s(self) -> float: ...
    @property
    def is_open(self) -> bool: ...
    @property
    def overlapped(self) -> bool:
        """Another window holds some of this energy too."""

    @property
    def units(self) -> float | None:
        """The samples, tokens or other work that was counted."""

    @property
    def devices(self) -> list[DeviceEnergy]:
        """In the order of Meter.devices."""

    @property
    def gpu_energy_j(self) -> float | None:
        """Of all the GPUs. None if there are none, or if any went unobserved."""

    @property
    def gpu_uncertainty_j(self) -> float | None:
        """Either way, from the sensors' resolution in time."""

    @property
    def gpu_energy_above_idle_j(self) -> float | None:
        """
        Less what the GPUs would have drawn idle. None until their idle power is known.
        """

    @property
    def gpu_j_per_unit(self) -> float | None:
        """None without units."""

    @property
    def gpu_j_per_unit_above_idle(self) -> float | None:
        """None without units, or until the idle power is known."""

    @property
    def cpu_energy_j(self) -> float | None:
        """Of the whole CPU packages, whoever used them."""

    @property
    def dram_energy_j(self) -> float | None:
        """Of the packages' memory."""

    @property
    def board_energy_j(self) -> float | None:
        """Of a whole module or platform, which holds the others."""

class TimelinePoint:
    """A mean over the span_s up to unix_s."""

    def __setstate__(self, state: dict[str, Any], /) -> None: ...
    def to_dict(self) -> dict[str, Any]:
        """Plain values, as JSON takes them."""

    def __repr__(self) -> str: ...
    def __eq__(self, other: object | None) -> bool: ...
    def __hash__(self) -> int: ...
    def __getstate__(self) -> dict[str, Any]: ...
    @property
    def unix_s(self) -> float: ...
    @property
    def span_s(self) -> float:
        """0 for a single reading."""

    @property
    def value(self) -> float: ...

class Window:
    """
    A stretch of time whose energy can be read, while it is open or afterwards.

    Ending it never waits for a counter. Reading its energy may wait for one tick.
    """

    def __enter__(self) -> Window: ...
    def __exit__(self, kind: object, error: object, trace: object, /) -> None: ...
    def __repr__(self) -> str: ...
    def end(self) -> None:
        """A second call does nothing."""

    def cancel(self) -> None:
        """Ends it at once, and keeps it out of the log."""

    def add_units(self, count: float) -> None:
        """Counts samples, tokens or other work, before or after the end."""

    def read(self) -> Measurement:
        """Every figure at one instant: now, if it is open."""

    @property
    def name(self) -> str: ...
    @property
    def is_open(self) -> bool: ...
    @property
    def is_ready(self) -> bool:
        """Whether it has ended and reading it would not wait."""

    @property
    def elapsed_s(self) -> float:
        """So far, if it is open. Never waits."""

    @property
    def units(self) -> float | None: ...
    @property
    def overlapped(self) -> bool:
        """
        Another window holds some of this energy too, so the two do not add up.
        """

    @property
    def devices(self) -> list[DeviceEnergy]:
        """In the order of Meter.devices."""

    @property
    def gpu_energy_j(self) -> float | None:
        """Of all the GPUs. None if there are none, or if any went unobserved."""

    @property
    def gpu_uncertainty_j(self) -> float | None:
        """Either way, from the sensors' resolution in time."""

    @property
    def gpu_energy_above_idle_j(self) -> float | None:
        """
        Less what the GPUs would have drawn idle. None until their idle power is known.
        """

    @property
    def gpu_j_per_unit(self) -> float | None:
        """None without units."""

    @property
    def gpu_j_per_unit_above_idle(self) -> float | None:
        """None without units, or until the idle power is known."""

    @property
    def cpu_energy_j(self) -> float | None:
        """Of the whole CPU packages, whoever used them."""

    @property
    def dram_energy_j(self) -> float | None:
        """Of the packages' memory."""

    @property
    def board_energy_j(self) -> float | None:
        """Of a whole module or platform, which holds the others."""

class Meter:
    """Measures the devices that the process can see, from one native thread."""

    def __init__(
        self,
        *,
        gpus: Sequence[int] | None = None,
        cpus: Sequence[int] | None = None,
        interval_s: float = 0.1,
        timeline_points: int = 1024,
        idle_power_w: float | None = None,
        synchronise: bool = True,
        log: str | os.PathLike[str] | None = None,
        log_format: str = "gputally",
        ignores_visibility: bool = False,
        reads_gpm: bool = False,
        simulated_gpus: int = 0,
    ) -> None:
        """
        With nothing to measure it warns, and its windows have times but no energy.
        """

    @property
    def devices(self) -> list[DeviceInfo]:
        """GPUs first, in the job's order."""

    @property
    def warnings(self) -> list[gputally._errors.MeterWarning]:
        """All that has gone wrong so far."""

    def flush_log(self) -> None:
        """
        Waits until the windows that have ended are in the log, as they are at exit.
        """

    def window(self, name: str, units: float | None = None) -> Window:
        """
        Begins a window, which `with` or its end() ends. These may share a name and overlap.
        """

    def begin(self, name: str, units: float | None = None) -> Window:
        """Begins a window that is known by its name."""

    def end(self, name: str) -> Window:
        """Ends the window that begin() gave this name."""

    def find(self, name: str) -> Window | None:
        """The open window that begin() gave this name."""

    def synchronise(self) -> None:
        """
        Waits for the work that PyTorch, JAX or CuPy has queued, as an edge does by default.
        """

    def timeline(self, device: int, metric: str) -> list[TimelinePoint]:
        """
        The readings of a metric such as power_w, oldest first, for a place in `devices`.
        """

    def energy_timeline(self, device: int) -> list[TimelinePoint]:
        """The mean watts behind the windows: value times span is energy."""

    def latest(self, device: int, metric: str) -> float | None:
        """None without such a sensor, or if its last reading failed."""

class Stability:
    """How far repeated measurements have settled."""

    def __setstate__(self, state: dict[str, Any], /) -> None: ...
    def to_dict(self) -> dict[str, Any]:
        """Plain values, as JSON takes them."""

    def __repr__(self) -> str: ...
    def __eq__(self, other: object | None) -> bool: ...
    def __hash__(self) -> int: ...
    def __getstate__(self) -> dict[str, Any]: ...
    @property
    def trials(self) -> int:
        """How many values the figures are of."""

    @property
    def mean(self) -> float | None: ...
    @property
    def margin(self) -> float | None:
        """The confidence interval is the mean, give or take this."""

    @property
    def is_drifting(self) -> bool: ...
    @property
    def is_stable(self) -> bool: ...

class BenchmarkTrial:
    """One rest, warm-up and window."""

    def __setstate__(self, state: dict[str, Any], /) -> None: ...
    def to_dict(self) -> dict[str, Any]:
        """Plain values, as JSON takes them."""

    def __repr__(self) -> str: ...
    def __eq__(self, other: object | None) -> bool: ...
    def __hash__(self) -> int: ...
    def __getstate__(self) -> dict[str, Any]: ...
    @property
    def window(self) -> Measurement:
        """Its units are the calls."""

    @property
    def temperature_before_c(self) -> float | None:
        """Of the hottest GPU."""

    @property
    def temperature_after_c(self) -> float | None: ...
    @property
    def throttled_by(self) -> list[str] | None:
        """None if no GPU tells."""

class BenchmarkResult:
    """The energy and time of one call."""

    def __setstate__(self, state: dict[str, Any], /) -> None: ...
    def to_dict(self) -> dict[str, Any]:
        """Plain values, as JSON takes them."""

    def __repr__(self) -> str: ...
    def __eq__(self, other: object | None) -> bool: ...
    def __hash__(self) -> int: ...
    def __getstate__(self) -> dict[str, Any]: ...
    @property
    def is_stable(self) -> bool:
        """Both the energy and the time are."""

    @property
    def j_per_call(self) -> Stability: ...
    @property
    def s_per_call(self) -> Stability: ...
    @property
    def trials(self) -> list[BenchmarkTrial]: ...
    @property
    def warnings(self) -> list[gputally._errors.MeterWarning]: ...
    @property
    def statement(self) -> str:
        """The figures in a sentence or two."""

def stability_of(
    values: Sequence[float],
    *,
    tolerance: float = 0.02,
    confidence: float = 0.95,
    min_trials: int = 5,
) -> Stability:
    """Judges values in the order in which they were measured."""

def benchmark(
    meter: Meter,
    work: Callable[[], object],
    *,
    name: str = "benchmark",
    kind: str = "gpu",
    cooldown_s: float = 5.0,
    warmup_s: float = 1.0,
    trial_s: float = 5.0,
    budget_s: float = 180.0,
    tolerance: float = 0.02,
    confidence: float = 0.95,
    min_trials: int = 5,
    expects_power_cap: bool = False,
) -> BenchmarkResult:
    """
    Calls `work` in trials until its energy and time are stable or the budget is spent.
    """

class RateStep:
    """Holds from begin_unix_s up to, but without, end_unix_s."""

    def __init__(self, begin_unix_s: float, end_unix_s: float, per_kwh: float) -> None: ...
    def __setstate__(self, state: dict[str, Any], /) -> None: ...
    def to_dict(self) -> dict[str, Any]:
        """Plain values, as JSON takes them."""

    def __repr__(self) -> str: ...
    def __eq__(self, other: object | None) -> bool: ...
    def __hash__(self) -> int: ...
    def __getstate__(self) -> dict[str, Any]: ...
    @property
    def begin_unix_s(self) -> float: ...
    @property
    def end_unix_s(self) -> float: ...
    @property
    def per_kwh(self) -> float: ...

class ChargePart:
    """The energy that was used at one rate."""

    def __setstate__(self, state: dict[str, Any], /) -> None: ...
    def to_dict(self) -> dict[str, Any]:
        """Plain values, as JSON takes them."""

    def __repr__(self) -> str: ...
    def __eq__(self, other: object | None) -> bool: ...
    def __hash__(self) -> int: ...
    def __getstate__(self) -> dict[str, Any]: ...
    @property
    def step(self) -> RateStep: ...
    @property
    def energy_j(self) -> float: ...

class Charge:
    """What some energy cost, in grams or money. No PUE is applied."""

    def __setstate__(self, state: dict[str, Any], /) -> None: ...
    def to_dict(self) -> dict[str, Any]:
        """Plain values, as JSON takes them."""

    def __repr__(self) -> str: ...
    def __eq__(self, other: object | None) -> bool: ...
    def __hash__(self) -> int: ...
    def __getstate__(self) -> dict[str, Any]: ...
    @property
    def amount(self) -> float | None:
        """None unless the energy and every rate are known."""

    @property
    def reason(self) -> str:
        """Why the amount is None."""

    @property
    def source(self) -> str:
        """Where the rates came from."""

    @property
    def note(self) -> str:
        """What the rates assume or leave out."""

    @property
    def parts(self) -> list[ChargePart]:
        """In order of time. They add up to the energy."""

class Rates:
    """
    The carbon intensity or price of electricity. Only refresh() uses the network.
    """

    def __init__(
        self,
        kind: str,
        source: float | str | os.PathLike[str],
        *,
        timezone: str = "",
        token: str = "",
        url: str = "",
        timeout_s: float = 10.0,
    ) -> None:
        """
        `kind` is carbon or price.

        `source` is a number, a CSV file, electricity-maps:ZONE or openei:LABEL.
        """

    @staticmethod
    def from_steps(source: str, steps: Sequence[RateStep]) -> Rates:
        """From a provider of your own, which `source` names."""

    def add(self, steps: Sequence[RateStep]) -> None:
        """They replace what was known for their time."""

    @property
    def is_stale(self) -> bool:
        """Whether it is time to refresh()."""

    def refresh(self) -> bool:
        """Asks the provider, if any. A failure gives False and loses nothing."""

    @property
    def source(self) -> str: ...
    @property
    def currency(self) -> str:
        """Empty where the source does not say."""

    def steps(self, begin_unix_s: float, end_unix_s: float) -> list[RateStep]:
        """Cut to this time, with gaps where no rate is known."""

    def charge(self, window: Window, kind: str = "gpu") -> Charge:
        """For the devices of one kind."""

    def charge_energy(
        self,
        begin_unix_s: float,
        end_unix_s: float,
        energy_j: float | None,
        power_w: Sequence[TimelinePoint] = (),
    ) -> Charge:
        """
        `power_w`, as from Meter.energy_timeline, says how the energy was spread.
        """

class WindowReplay:
    """The windows of a log, to be read whole or handed out as they ended."""

    def __init__(self, path: str | os.PathLike[str]) -> None: ...
    @property
    def devices(self) -> list[DeviceInfo]: ...
    @property
    def windows(self) -> list[Measurement]: ...
    @property
    def warnings(self) -> list[gputally._errors.MeterWarning]: ...
    @property
    def remaining(self) -> int: ...
    def next(self, name: str | None = None) -> Measurement:
        """
        Raises Error if none is left, or if `name` is given and is not the next one's.
        """

class WorkCounter:
    """Follows a server's Prometheus counter of tokens or other work."""

    def __init__(
        self, url: str, *, metric: str = "", interval_s: float = 0.5, timeout_s: float = 2.0
    ) -> None:
        """
        Without a metric, counts the tokens that vLLM, SGLang or TGI has generated.
        """

    def with_units(self, window: Window) -> Measurement:
        """
        Reads the window, with the work of its time as its units. May wait for the server.
        """

    def between(self, begin_unix_s: float, end_unix_s: float) -> float | None:
        """None where the readings cannot tell. May wait for the server."""

    def refresh(self) -> None:
        """
        Has a reading taken now, which makes a window's edge sharp. Never waits.
        """

    @property
    def total(self) -> float | None:
        """
        Up to the server's last answer, and None until it has shown the counter.
        """

    @property
    def metric(self) -> str: ...
    @property
    def unit(self) -> str: ...
    @property
    def warnings(self) -> list[gputally._errors.MeterWarning]: ...

class LeasedGpu:
    """What the driver does not tell is None."""

    def __setstate__(self, state: dict[str, Any], /) -> None: ...
    def to_dict(self) -> dict[str, Any]:
        """Plain values, as JSON takes them."""

    def __repr__(self) -> str: ...
    def __eq__(self, other: object | None) -> bool: ...
    def __hash__(self) -> int: ...
    def __getstate__(self) -> dict[str, Any]: ...
    @property
    def device(self) -> DeviceInfo: ...
    @property
    def limit_w(self) -> float | None:
        """As it is now."""

    @property
    def found_limit_w(self) -> float | None:
        """The limit that returns."""

    @property
    def default_limit_w(self) -> float | None: ...
    @property
    def min_limit_w(self) -> float | None: ...
    @property
    def max_limit_w(self) -> float | None: ...
    @property
    def is_persistent(self) -> bool | None: ...

class GpuLease:
    """
    Changes the job's GPUs, all or none, and sets them back when it ends, however the process ends.
    """

    def __init__(self, *, gpus: Sequence[int] | None = None, simulated_gpus: int = 0) -> None:
        """Whether it has permission shows at the first change."""

    @property
    def gpus(self) -> list[LeasedGpu]:
        """In the order of a Meter's."""

    @property
    def route(self) -> str | None:
        """'direct' or 'daemon', and None before the first change."""

    def set_power_limit_w(self, limit_w: float) -> None: ...
    def set_power_limits_w(self, limits_w: Sequence[float]) -> None:
        """One for each GPU."""

    def set_persistence(self, is_on: bool) -> None: ...
    def core_clocks_mhz(self, gpu: int = 0, memory_mhz: int | None = None) -> list[int]:
        """Falling, and empty if the driver does not tell."""

    def memory_clocks_mhz(self, gpu: int = 0) -> list[int]: ...
    def lock_core_clocks_mhz(self, min_mhz: int, max_mhz: int) -> None: ...
    def lock_memory_clocks_mhz(self, min_mhz: int, max_mhz: int) -> None: ...
    def unlock_core_clocks(self) -> None: ...
    def unlock_memory_clocks(self) -> None: ...
    def restore(self) -> None:
        """Sets everything back now. The lease can then be used again."""

    def __enter__(self) -> GpuLease: ...
    def __exit__(self, *raised: object) -> None: ...

def simulate_work(full_speed_s: float, gpu: int = 0) -> float:
    """
    Works on a simulated GPU, and returns how long that took at its present limit and clock.
    """

class NativePowerTuner:
    """What gputally.PowerTuner is built on."""

    def __init__(
        self,
        *,
        objective: str,
        eta: float,
        max_slowdown: float,
        gpus: Sequence[int] | None,
        simulated_gpus: int,
        profile: str,
        workload: str,
        min_limit_w: float | None,
        max_limit_w: float | None,
        limit_step_w: float,
        rates: Rates | None,
        replay_from_unix_s: float | None,
        replay_speed: float,
        rank: int,
        ranks: int,
        sum: object,
        synchronise: object,
    ) -> None: ...
    def step(self, units: float) -> None: ...
    def pause(self) -> None: ...
    def resume(self) -> None: ...
    def skip(self) -> None: ...
    def finish(self) -> None: ...
    def result(self) -> dict[str, Any]: ...

class PowerEndpoint:
    """A daemon, and what to stream from it."""

    def __init__(
        self,
        address: str,
        *,
        token: str = "",
        ca_file: str = "",
        gpus: Sequence[int] | None = None,
        cpus: Sequence[int] | None = None,
    ) -> None:
        """
        The address is HOST[:PORT], https://HOST[:PORT] or a socket's path. None means all.
        """

    @property
    def address(self) -> str: ...
    @property
    def gpus(self) -> list[int] | None: ...
    @property
    def cpus(self) -> list[int] | None: ...

class PowerReading:
    """What one device of one node drew."""

    def __setstate__(self, state: dict[str, Any], /) -> None: ...
    def to_dict(self) -> dict[str, Any]:
        """Plain values, as JSON takes them."""

    def __repr__(self) -> str: ...
    def __eq__(self, other: object | None) -> bool: ...
    def __hash__(self) -> int: ...
    def __getstate__(self) -> dict[str, Any]: ...
    @property
    def endpoint(self) -> str: ...
    @property
    def device(self) -> DeviceInfo: ...
    @property
    def unix_s(self) -> float:
        """On this machine's clock."""

    @property
    def power_w(self) -> float | None:
        """None while the node or the sensor is silent."""

class PowerStreams:
    """Follows the power of several nodes, through their daemons."""

    def __init__(
        self,
        endpoints: Sequence[str | PowerEndpoint],
        *,
        reconnect_s: float = 1.0,
        stale_s: float = 3.0,
        merge_s: float = 0.25,
        capacity: int = 65536,
        warn: bool = True,
    ) -> None:
        """A daemon that does not answer is a warning, and is tried again."""

    def latest(self) -> list[PowerReading]:
        """The latest reading of each device."""

    def wait(self, timeout_s: float | None = None) -> bool:
        """Waits for `latest` to change, and tells whether it did."""

    def next(self, timeout_s: float | None = None) -> PowerReading | None:
        """
        Takes the earliest reading of all nodes. None if the time ran out, or at the end.
        """

    def clock_offset_s(self, endpoint: str) -> float | None:
        """What is added to that daemon's times."""

    def stop(self) -> None:
        """Closes the connections, and ends every iteration."""

    @property
    def is_stopped(self) -> bool: ...
    @property
    def dropped(self) -> int: ...
    @property
    def warnings(self) -> list[gputally._errors.MeterWarning]: ...
    def __iter__(self) -> PowerStreams: ...
    def __next__(self) -> PowerReading: ...
    def __enter__(self) -> PowerStreams: ...
    def __exit__(self, *exception: object) -> None: ...

class StepCost:
    """The mean of some steps, each from the end of the last."""

    def __setstate__(self, state: dict[str, Any], /) -> None: ...
    def to_dict(self) -> dict[str, Any]:
        """Plain values, as JSON takes them."""

    def __repr__(self) -> str: ...
    def __eq__(self, other: object | None) -> bool: ...
    def __hash__(self) -> int: ...
    def __getstate__(self) -> dict[str, Any]: ...
    @property
    def time_s(self) -> float:
        """Of the slowest rank."""

    @property
    def energy_j(self) -> float | None:
        """Of all ranks' GPUs."""

    @property
    def steps(self) -> int: ...

class PipelineReport:
    """What a pipeline's tuner has measured so far."""

    def __setstate__(self, state: dict[str, Any], /) -> None: ...
    def to_dict(self) -> dict[str, Any]:
        """Plain values, as JSON takes them."""

    def __repr__(self) -> str: ...
    def __eq__(self, other: object | None) -> bool: ...
    def __hash__(self) -> int: ...
    def __getstate__(self) -> dict[str, Any]: ...
    @property
    def state(self) -> str:
        """measuring, profiling, planning, tuned or off."""

    @property
    def gpus(self) -> int: ...
    @property
    def is_simulated(self) -> bool: ...
    @property
    def before(self) -> StepCost | None: ...
    @property
    def after(self) -> StepCost | None: ...
    @property
    def with_straggler(self) -> StepCost | None: ...
    @property
    def straggler(self) -> float:
        """What the plan in force allows for; 1 for none."""

    @property
    def clocks_mhz(self) -> list[int]:
        """This rank's, for each instruction of a step."""

    @property
    def planned_saving_fraction(self) -> float | None: ...
    @property
    def profiled_clocks(self) -> int: ...
    @property
    def profiled_steps(self) -> int: ...
    @property
    def server_job(self) -> str: ...
    @property
    def warning(self) -> gputally._errors.MeterWarning | None:
        """Why tuning stopped."""

    @property
    def saving_fraction(self) -> float | None: ...
    @property
    def slowdown_fraction(self) -> float | None: ...
    @property
    def statement(self) -> str: ...

class ClockSetter:
    def __init__(self, gpu: int) -> None: ...
    @property
    def supported_mhz(self) -> list[int]: ...
    def wish(self, clock_mhz: int) -> None: ...
    def check(self) -> None:
        """Raises the fault that has stopped it, if any."""

    def close(self) -> None: ...

class PipelineHooks:
    def __init__(
        self,
        schedule: str,
        stages: int,
        stage: int,
        microbatches: int,
        chunks: int,
        replica: int,
        gpu: int,
        all_gather: object,
        synchronise: object,
        profile: bytes,
        plan: bytes,
        server: str,
        save_to: bytes,
        warmup_steps: int,
        measure_s: float,
        profile_clocks: int,
        gather_every_steps: int,
    ) -> None: ...
    def begin_step(self) -> None: ...
    def end_step(self) -> None: ...
    def cancel_step(self) -> None: ...
    def begin_instruction(self, name: str, microbatch: int | None, chunk: int | None) -> None: ...
    def end_instruction(self) -> None: ...
    def close(self) -> None: ...
    def notify_straggler(self, slowdown: float, replica: int | None) -> None: ...
    def report(self) -> PipelineReport: ...
