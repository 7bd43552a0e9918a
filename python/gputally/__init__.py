"""Shows where GPU time and energy go, in a block of code or a whole cluster.

meter = gputally.Meter()
with meter.window("step") as window:
    ...
print(window.elapsed_s, window.gpu_energy_j)

print(gputally.report("jobs.txt"))
"""

from gputally import _core
from gputally._core import (
    BenchmarkResult,
    BenchmarkTrial,
    Charge,
    ChargePart,
    DeviceEnergy,
    DeviceInfo,
    GpuLease,
    LeasedGpu,
    Measurement,
    Meter,
    PowerEndpoint,
    PowerReading,
    PowerStreams,
    Rates,
    RateStep,
    Stability,
    TimelinePoint,
    Window,
    WindowReplay,
    WorkCounter,
    benchmark,
    simulate_work,
    stability_of,
)
from gputally._errors import ControlError, Error, InputWarning, MeterWarning

# These load their module on first use, since it is slow to import. Each is also imported
# under TYPE_CHECKING below, and listed in `__all__`.
_LAZY: dict[str, str] = {
    "BatchSizeTuner": "gputally._tuning",
    "BatchTrial": "gputally._tuning",
    "BatchTrialRecord": "gputally._tuning",
    "PowerResult": "gputally._power_result",
    "PowerTuner": "gputally._power_tuner",
    "PipelineTuner": "gputally.pipeline",
    "PipelinePlan": "gputally._tuning",
    "plan_pipeline": "gputally._tuning",
    "PredictResult": "gputally._predict.calls",
    "predict": "gputally._predict.calls",
    "Profile": "gputally._profile",
    "read_profile": "gputally._profile",
    "Report": "gputally._report",
    "Table": "gputally._table",
    "read_jobs": "gputally._cluster.calls",
    "report": "gputally._cluster.calls",
}

TYPE_CHECKING = False  # Importing `typing` would take longer than all the rest of the package.
if TYPE_CHECKING:
    from gputally._cluster.calls import read_jobs, report
    from gputally._power_result import PowerResult
    from gputally._power_tuner import PowerTuner
    from gputally._predict.calls import PredictResult, predict
    from gputally._profile import Profile, read_profile
    from gputally._report import Report
    from gputally._table import Table
    from gputally._tuning import (
        BatchSizeTuner,
        BatchTrial,
        BatchTrialRecord,
        PipelinePlan,
        plan_pipeline,
    )
    from gputally.pipeline import PipelineTuner
else:  # A type checker would take any name for an attribute.

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(__import__(_LAZY[name], fromlist=[name]), name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *_LAZY})


__all__ = [
    "BatchSizeTuner",
    "BatchTrial",
    "BatchTrialRecord",
    "BenchmarkResult",
    "BenchmarkTrial",
    "Charge",
    "ChargePart",
    "ControlError",
    "DeviceEnergy",
    "DeviceInfo",
    "Error",
    "GpuLease",
    "InputWarning",
    "LeasedGpu",
    "Measurement",
    "Meter",
    "MeterWarning",
    "PipelinePlan",
    "PipelineTuner",
    "PowerEndpoint",
    "PowerReading",
    "PowerResult",
    "PowerStreams",
    "PowerTuner",
    "PredictResult",
    "Profile",
    "RateStep",
    "Rates",
    "Report",
    "Stability",
    "Table",
    "TimelinePoint",
    "Window",
    "WindowReplay",
    "WorkCounter",
    "benchmark",
    "plan_pipeline",
    "predict",
    "read_jobs",
    "read_profile",
    "report",
    "simulate_work",
    "stability_of",
]
__version__ = _core.version()
