"""Windows, callbacks, devices, the log and its replay, as a training script uses them."""

import dataclasses
import json
import time
import warnings

import pretend_torch
from zeus.callback import Callback, CallbackSet
from zeus.device import get_gpus
from zeus.monitor import Measurement, ZeusMonitor
from zeus.profile import measure, profile_cooldown_duration
from zeus.utils.env import get_env
from zeus.utils.framework import all_reduce, get_rank, get_world_size, is_distributed
from zeus.utils.lr_scaler import LinearScaler, SquareRootScaler
from zeus.utils.metric import zeus_cost
from zeus.utils.testing import ReplayZeusMonitor


def raised_by(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except Exception as error:
        return type(error).__name__
    return None


class Steps(Callback):
    def __init__(self, monitor):
        self.monitor = monitor
        self.results = []

    def on_step_begin(self):
        self.monitor.begin_window("step")

    def on_step_end(self):
        self.results.append(self.monitor.end_window("step"))


def train(monitor, step_s):
    steps = Steps(monitor)
    callbacks = CallbackSet([Callback(), steps])
    monitor.begin_window("epoch")
    for _ in range(2):
        callbacks.on_step_begin()
        time.sleep(step_s)
        callbacks.on_step_end()
    callbacks.on_evaluate(0.5)
    return [*steps.results, monitor.end_window("epoch")]


warnings.simplefilter("ignore")
waits = pretend_torch.install()
monitor = ZeusMonitor(cpu_indices=[], log_file="logs/windows.csv")
results = train(monitor, step_s=0.5)
same = {"waits": list(waits), "indices": [monitor.gpu_indices, monitor.cpu_indices]}
same["result"] = [type(results[0]) is Measurement, results[0].cpu_energy, sorted(vars(results[0]))]

monitor.begin_window("open", sync_execution=False)
same["errors"] = [
    raised_by(monitor.begin_window, "open"),
    raised_by(monitor.begin_window, "open", restart=True),
    raised_by(monitor.end_window, "unknown"),
    raised_by(ZeusMonitor, gpu_indices=[7]),
    raised_by(ZeusMonitor, log_file="logs"),
    raised_by(get_env, "NOT_SET_ANYWHERE", int),
    raised_by(ReplayZeusMonitor),
    raised_by(ReplayZeusMonitor, log_file="absent.csv"),
]
same["cancelled"] = repr(monitor.end_window("open", cancel=True))
monitor.begin_window("forgotten")
monitor.reset_windows()
same["after reset"] = raised_by(monitor.end_window, "forgotten")

monitor.log_file.flush()
replay = ReplayZeusMonitor(log_file="logs/windows.csv")
same["replays"] = [replay.gpu_indices, train(replay, step_s=0) == results]
replay.begin_window("one more")
same["replay errors"] = [raised_by(replay.end_window, name) for name in ("one more", "unknown")]

gpus = get_gpus()
same["gpus"] = [len(gpus), gpus.get_name(1), gpus.gpus[1].get_gpu_temperature()]
same["milliwatts"] = [gpus.get_instant_power_usage(0), gpus.getAveragePowerUsage(1)]
same["limit"] = monitor.gpus.get_power_management_limit(0)
same["no sensor"] = raised_by(gpus.get_average_memory_power_usage, 0)
same["ranks"] = [get_rank(), get_world_size(), is_distributed(), all_reduce([1.5, 2], "sum")]
same["rates"] = [LinearScaler(32, 0.5).compute_lr(128), SquareRootScaler(32, 0.5).compute_lr(128)]
same["cost"] = zeus_cost(1000, 10, 0.25, 300)

one = ZeusMonitor(gpu_indices=[1], cpu_indices=[])
trial = measure(lambda: time.sleep(0.01), one, 0.5, 0, 1, 5)
sweep = profile_cooldown_duration(
    lambda: time.sleep(0.01), one, [0, 0.01], 0.2, 2, 0, 1e9, 0, iteration_duration=0.0125
)
same["sweep"] = [sweep.sweep_param, sweep.fixed_param]
for entry in sweep.entries:
    same["sweep"] += [[each.iterations for each in entry.trials], entry.avg_temperature_after]
    same["sweep"] += [entry.cooldown_duration, entry.is_valid, "[VALID]" in str(entry)]

windows = [dataclasses.asdict(each) | {"total": each.total_energy} for each in results]
print(json.dumps({"same": same, "windows": windows, "trial": dataclasses.asdict(trial)}))
