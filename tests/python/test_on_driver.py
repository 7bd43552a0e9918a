"""What users of other tools have met, on the stand-in for NVML."""

import os
import pickle
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import pytest
from standin.nvml import Gpu, Status

import gputally


def one_window(seconds):
    meter = gputally.Meter()
    with meter.window("step") as window:
        time.sleep(seconds)
    return window.read().to_dict()


def assert_draws(result, watts, tolerance=0.1, place=None):
    """Of all GPUs, or of one. A stall blurs a new meter's first ticks, and it says by how much."""
    figures, prefix = (result, "gpu_") if place is None else (result["devices"][place], "")
    assert figures[f"{prefix}energy_j"] == pytest.approx(
        watts * result["elapsed_s"], rel=tolerance, abs=figures[f"{prefix}uncertainty_j"]
    )


def test_windows_far_shorter_than_a_tick(in_new_process, nvidia):
    def job():
        meter, windows = gputally.Meter(), []
        # A stall would blur the first ticks, each of which holds ten windows.
        with meter.window("finding the ticks"):
            time.sleep(1)
        for _ in range(300):
            with meter.window("step") as window:
                time.sleep(0.01)
            windows.append(window)
        return [window.gpu_energy_j / window.elapsed_s for window in windows]

    watts = in_new_process(job, env=nvidia(Gpu(power_w=200, tick_s=0.1)).env)
    assert sum(180 <= each <= 220 for each in watts) >= 0.95 * 300
    assert min(watts) > 0


def test_constant_power_without_a_counter(in_new_process, nvidia):
    gpu = Gpu(power_w=200, errors={"GetTotalEnergyConsumption": Status.NOT_SUPPORTED})
    result = in_new_process(one_window, 0.5, env=nvidia(gpu).env)
    assert result["gpu_energy_j"] == pytest.approx(200 * result["elapsed_s"])
    assert result["devices"][0]["polled_s"] == pytest.approx(result["elapsed_s"])


@pytest.mark.parametrize(
    ("visible", "watts"),
    [("{uuid}", 300), ("0,-1,1", 100), ("1,0", 400), ("{slice}", 140 * 3 / 7)],
)
def test_only_visible_gpus_count(in_new_process, nvidia, visible, watts):
    def job():
        warnings.filterwarnings("ignore", ".*CUDA_VISIBLE_DEVICES")
        with gputally.Meter().window("step") as window:
            time.sleep(0.5)
        return window.read().to_dict()

    driver = nvidia(Gpu(power_w=100), Gpu(power_w=300), Gpu(power_w=140, slices=[3, 4]))
    visible = visible.format(uuid=driver.uuid(1), slice=driver.slice_uuid(2, 0))
    assert_draws(in_new_process(job, env=driver.env | {"CUDA_VISIBLE_DEVICES": visible}), watts)


def test_needs_no_framework_no_child_and_one_thread(in_new_process, nvidia):
    def job():
        from glob import glob
        from pathlib import Path

        meters = [gputally.Meter(), gputally.Meter()]
        with meters[0].window("step") as window:
            pass
        window.read()
        tasks = glob("/proc/self/task/*")  # noqa: PTH207
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return [Path(task, "comm").read_text() for task in tasks], threading.active_count()
        return "has a child"

    threads, python_threads = in_new_process(job, env=nvidia(Gpu(), Gpu()).env)
    assert (len(threads), threads.count("gputally\n"), python_threads) == (2, 1, 1)


def test_the_import_is_light_and_starts_nothing(nvidia):
    code = "import sys; had = set(sys.modules); import gputally; print(*set(sys.modules) - had)"
    driver = nvidia(Gpu())
    names = subprocess.check_output([sys.executable, "-c", code], env=os.environ | driver.env)
    assert {name.partition(".")[0] for name in names.decode().split()} <= {
        *["gputally", "warnings", "__future__"]
    }
    assert not driver.calls()


def test_starts_under_load_on_a_slow_driver(in_new_process, nvidia):
    def job():
        def spin():
            while True:
                pass

        for _ in range(4):
            threading.Thread(target=spin, daemon=True).start()
        with gputally.Meter().window("step") as window:
            time.sleep(1)
        return window.read().to_dict()

    driver = nvidia(*[Gpu(power_w=200, latency_s=0.002)] * 4)
    assert_draws(in_new_process(job, env=driver.env), 800, tolerance=0.2)


def test_an_open_window_can_be_read(in_new_process, nvidia):
    def job():
        with gputally.Meter().window("run") as window:
            time.sleep(0.5)
            peek = window.read()
            time.sleep(0.3)
        return peek.to_dict(), window.read().to_dict()

    peek, whole = in_new_process(job, env=nvidia(Gpu(power_w=250)).env)
    assert (peek["is_open"], whole["is_open"]) == (True, False)
    assert whole["elapsed_s"] >= peek["elapsed_s"] + 0.3
    assert_draws(peek, 250)
    assert_draws(whole, 250)


def test_timelines(in_new_process, nvidia):
    def job():
        meter = gputally.Meter(interval_s=0.01)
        while len(meter.timeline(0, "power_w")) < 5 or not meter.energy_timeline(0):
            time.sleep(0.01)
        return {
            "power_w": [point.value for point in meter.timeline(0, "power_w")],
            "temperature_c": meter.latest(0, "gpu_temperature_c"),
            "memory_c": meter.latest(0, "memory_temperature_c"),
        }

    sensors = {"gpu_temperature_c": 71, "memory_temperature_c": None}
    result = in_new_process(job, env=nvidia(Gpu(power_w=250, sensors=sensors)).env)
    assert set(result.pop("power_w")) == {250}
    assert result == {"temperature_c": 71, "memory_c": None}


def test_without_a_gpu_there_is_a_warning_and_no_zero():
    with pytest.warns(gputally.MeterWarning) as caught:
        meter = gputally.Meter(cpus=[])
    with warnings.catch_warnings(action="error"), meter.window("step") as window:
        assert window.gpu_energy_j is None
    assert window.elapsed_s > 0
    assert [(each.message.id, Path(each.filename)) for each in caught] == [
        ("no-gpu", Path(__file__))
    ]
    assert [warning.id for warning in meter.warnings] == ["no-gpu"]


def test_each_gpu_that_drops_out_is_told_once(in_new_process, nvidia):
    def job(pickled_driver):
        import pickle

        with warnings.catch_warnings(record=True, action="always") as caught:
            meter = gputally.Meter()
            window = meter.window("run")
            for lost, gpu in enumerate([2, 0], start=1):
                window.read()
                pickle.loads(pickled_driver).trigger(gpu, "lost")
                while sum(warning.id == "device-lost" for warning in meter.warnings) < lost:
                    time.sleep(0.01)
            time.sleep(0.3)
            window.end()
            result = [window.read() for _ in range(3)][-1]
        return result.to_dict(), [str(each.message)[:18] for each in caught]

    driver = nvidia(Gpu(), Gpu(power_w=100), Gpu())
    env = driver.env | {"PYTHONPATH": str(Path(__file__).parents[1])}
    result, told = in_new_process(job, pickle.dumps(driver), env=env)
    assert result["gpu_energy_j"] is None
    assert_draws(result, 100, place=1)
    assert len(told) == len(set(told))
    assert {"GPU 0 dropped out.", "GPU 2 dropped out."} <= set(told)


def test_a_gpu_that_does_not_open_leaves_the_total_missing(in_new_process, nvidia):
    env = nvidia(Gpu(power_w=100), Gpu(lost_at_s=0)).env | {"PYTHONWARNINGS": "ignore"}
    result = in_new_process(one_window, 0.3, env=env)
    assert result["gpu_energy_j"] is None
    assert_draws(result, 100, place=0)
    assert result["devices"][1]["energy_j"] is None


def test_threads_share_a_meter(in_new_process, nvidia):
    def job():
        meter, results = gputally.Meter(), []
        everything = meter.window("all")

        def work(name):
            for _ in range(3):
                meter.begin(name)
                time.sleep(0.2)
                everything.add_units(1)
                results.append(meter.end(name).read().to_dict())

        threads = [threading.Thread(target=work, args=(str(n),)) for n in range(8)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        return results, everything.units

    results, units = in_new_process(job, env=nvidia(Gpu(power_w=200)).env)
    assert units == len(results) == 24
    for result in results:
        assert_draws(result, 200, tolerance=0.2)


def test_other_threads_run_while_a_read_waits(in_new_process, nvidia):
    def job():
        meter, has_read = gputally.Meter(), []
        # From here on, this thread keeps the GIL until it lets go of it.
        sys.setswitchinterval(100)
        seen, go = [], threading.Event()
        thread = threading.Thread(target=lambda: (go.wait(), seen.append(bool(has_read))))
        thread.start()
        go.set()
        for _ in range(5):
            meter.window("step").read()
        has_read.append(True)
        thread.join()
        return seen

    assert in_new_process(job, env=nvidia(Gpu()).env) == [False]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_children_measure_too(in_new_process, nvidia, method):
    def job(method):
        import multiprocessing

        warnings.filterwarnings("ignore", ".*use of fork")
        meter = gputally.Meter()
        code = (
            "import gputally, time; window = window or gputally.Meter().window('own');"
            "time.sleep(0.5); results.put(window.read())"
        )
        context = multiprocessing.get_context(method)
        results = context.Queue()
        with meter.window("parent") as window:
            names = {"results": results, "window": window if method == "fork" else None}
            context.Process(target=exec, args=(code, names)).start()
            of_child = results.get(timeout=60)
        return of_child.to_dict(), window.read().to_dict()

    for result in in_new_process(job, method, env=nvidia(Gpu(power_w=200)).env):
        assert_draws(result, 200, tolerance=0.15)


def test_daemon_threads_do_not_spoil_the_exit(in_new_process, nvidia):
    def job():
        import types

        def wait_in_framework():
            time.sleep(0.001)
            return False

        cuda = types.SimpleNamespace(is_initialized=wait_in_framework)
        sys.modules["torch"] = types.SimpleNamespace(cuda=cuda)
        meter = gputally.Meter()

        def keep(action):
            while True:
                action()

        for action in (lambda: meter.window("a").end(), lambda: meter.window("b").read()) * 3:
            threading.Thread(target=keep, args=(action,), daemon=True).start()

        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)

        sys.slow_exit = SlowExit()
        time.sleep(0.15)
        return "done"

    assert in_new_process(job, env=nvidia(Gpu()).env) == "done"
