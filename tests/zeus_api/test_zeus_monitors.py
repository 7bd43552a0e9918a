"""Where gputally.zeus differs from Zeus on purpose, and the lazy result."""

import copy
import dataclasses
import json
import math
import pickle
import threading
import time
import warnings
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from standin.nvml import Gpu, Status
from standin.sysfs import Rapl, jetson

import gputally
from gputally.zeus import Measurement, PowerMonitor, ZeusMonitor
from gputally.zeus.device.cpu import get_current_cpu_index
from gputally.zeus.device.cpu.common import CpuDramMeasurement
from gputally.zeus.device.gpu import ZeusGPUInitError, get_gpus
from gputally.zeus.profile import profile_measurement_duration
from gputally.zeus.utils import lat_lon

pytestmark = pytest.mark.filterwarnings("ignore::gputally.MeterWarning")

ONE_WINDOW = """
import json, time
from zeus import ZeusMonitor
monitor = ZeusMonitor()
monitor.begin_window("a")
time.sleep(0.3)
result = monitor.end_window("a")
print(json.dumps(vars(result) | {"total": result.total_energy}, default=vars))
"""


@pytest.fixture
def simulated(monkeypatch):
    monkeypatch.setenv("GPUTALLY_SIMULATE", "2")


def one_window():
    monitor = ZeusMonitor()
    monitor.begin_window("a")
    return monitor.end_window("a")


@pytest.mark.usefixtures("simulated")
@pytest.mark.parametrize(
    "first_use",
    [
        vars,
        dataclasses.asdict,
        lambda result: vars(copy.copy(result)),
        lambda result: vars(copy.deepcopy(result)),
        lambda result: vars(pickle.loads(pickle.dumps(result))),
        lambda result: vars(dataclasses.replace(result)),
        lambda result: vars(eval(repr(result))),
    ],
)
def test_the_lazy_result_is_whole_however_it_is_first_used(first_use):
    result = one_window()
    fields = first_use(result)
    assert list(fields) == ["time", "gpu_energy", "cpu_energy", "dram_energy", "soc_energy"]
    assert list(fields["gpu_energy"]) == [0, 1]
    assert result == Measurement(**fields)


@pytest.mark.usefixtures("simulated")
def test_the_lazy_result_keeps_what_is_assigned_to_it():
    result = one_window()
    result.gpu_energy = {0: 1.5}
    assert (result.cpu_energy, result.total_energy) == (None, 1.5)
    assert not hasattr(result, "energy")


@pytest.mark.usefixtures("simulated")
def test_a_loop_that_reads_each_result_at_once_is_warned():
    monitor = ZeusMonitor()

    def step():
        monitor.begin_window("step")
        return monitor.end_window("step")

    with warnings.catch_warnings(record=True) as raised:
        # The collector may come upon a file or a socket that an earlier test left open.
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)
        kept = [step() for _ in range(100)]
        assert all(result.total_energy > 0 for result in kept)
        assert not raised
        assert any(step().total_energy and raised for _ in range(100))
    assert [each.message.id for each in raised] == ["read-too-soon"]


def test_ending_a_window_and_reading_its_time_wait_for_no_tick(ours, nvidia):
    program = """
from zeus import ZeusMonitor
monitor = ZeusMonitor(log_file="log.csv")
monitor.begin_window("all")
for _ in range(1000):
    monitor.begin_window("a")
    monitor.end_window("a").time
print(monitor.end_window("all").time)
"""
    # A thousand ticks would take 100 s. The log is not flushed, and still has every window.
    assert ours.run(program, env=nvidia(Gpu()).env) < 20
    assert (ours.folder / "log.csv").read_text().count(",a,") == 1000


def test_a_child_of_multiprocessing_loses_no_row(ours, nvidia):
    program = """
import multiprocessing
from zeus import ZeusMonitor
monitor = ZeusMonitor(log_file="log.csv")
def step(name):
    monitor.begin_window(name)
    monitor.end_window(name)
step("parent")
child = multiprocessing.get_context("fork").Process(target=step, args=["child"])
child.start()
child.join()
print(child.exitcode)
"""
    assert ours.run(program, env=nvidia(Gpu()).env) == 0
    rows = [row.split(",") for row in (ours.folder / "log.csv").read_text().splitlines()[1:]]
    assert sorted(name for _, name, _, _ in rows) == ["child", "parent"]
    assert all(float(energy_j) > 0 for *_, energy_j in rows)


def test_a_lost_gpu_is_nan_and_spares_the_other(ours, nvidia):
    dead = dict.fromkeys(
        ["GetTotalEnergyConsumption", "GetFieldValues", "GetPowerUsage"], Status.GPU_IS_LOST
    )
    found = ours.run(ONE_WINDOW, env=nvidia(Gpu(), Gpu(errors=dead)).env)
    assert found["gpu_energy"]["0"] == pytest.approx(200 * found["time"], abs=20)
    assert math.isnan(found["gpu_energy"]["1"])
    assert math.isnan(found["total"])
    assert "MeterWarning" in ours.stderr


def test_indices_follow_uuids_in_cuda_visible_devices(ours, nvidia):
    driver = nvidia(Gpu(power_w=100), Gpu(power_w=300))
    found = ours.run(ONE_WINDOW, env=driver.env | {"CUDA_VISIBLE_DEVICES": driver.uuid(1)})
    assert found["gpu_energy"] == {"0": pytest.approx(300 * found["time"], abs=30)}


def test_without_a_gpu_the_total_is_not_zero():
    assert math.isnan(one_window().total_energy)
    assert len(ZeusMonitor().gpus) == 0
    with pytest.raises(ValueError, match="No GPUs available"):
        ZeusMonitor(gpu_indices=[0])
    with pytest.raises(ValueError, match="No CPUs available"):
        ZeusMonitor(cpu_indices=[0])
    for needs_one in (get_gpus, PowerMonitor):
        with pytest.raises(ZeusGPUInitError):
            needs_one()


def test_importing_it_loads_nothing_heavy(ours):
    program = "import json, sys\nfrom zeus import ZeusMonitor\nprint(json.dumps(list(sys.modules)))"
    assert not {"numpy", "torch", "logging", "multiprocessing", "urllib"} & set(ours.run(program))


def test_the_devices_energy_grows_and_a_setter_explains_itself(ours, nvidia):
    program = """
import json, time
from zeus.device import get_gpus
gpus = get_gpus()
began_s, before_mj = time.monotonic(), gpus.get_total_energy_consumption(0)
time.sleep(0.3)
elapsed_s, after_mj = time.monotonic() - began_s, gpus.get_total_energy_consumption(0)
try:
    gpus.get_fan_speed(0)
except AttributeError as error:
    print(json.dumps([(after_mj - before_mj) / elapsed_s, str(error)]))
"""
    power_mw, message = ours.run(program, env=nvidia(Gpu(power_w=200)).env)
    assert power_mw == pytest.approx(200_000, rel=0.25)
    assert "docs/zeus.md lists the device calls" in message


@pytest.mark.usefixtures("simulated")
def test_energy_outside_the_power_monitors_life_is_not_zero():
    monitor = PowerMonitor(max_samples_per_gpu=2, update_period=0.01)
    began_s = time.time()
    assert monitor.get_energy(began_s - 20, began_s - 10) is None
    time.sleep(0.2)
    with pytest.warns(gputally.MeterWarning, match="ran for only"):
        assert monitor.get_energy(0, time.time())[0] >= 0.2 * 50
    assert len(monitor.get_power_timeline("device_instant")[0]) == 2
    with pytest.raises(ValueError, match="no memory_average"):
        PowerMonitor(power_domains=["memory_average"])


@pytest.mark.usefixtures("simulated")
def test_one_trial_is_not_valid():
    report = profile_measurement_duration(
        lambda: None, ZeusMonitor(), [0.01], 0, num_trials=1, num_warmup_trials=0
    )
    assert math.isnan(report.entries[0].energy_std)
    assert not report.entries[0].is_valid


def test_ranks_that_watch_the_same_gpus_count_them_once(ours, theirs, nvidia):
    program = """
import json, sys, time
import torch.distributed as dist
import torch.multiprocessing
from zeus import ZeusMonitor
from zeus.profile import measure
from zeus.utils.framework import all_reduce, get_world_size

def main(rank):
    dist.init_process_group("gloo", sys.argv[1], rank=rank, world_size=2)
    monitors = ZeusMonitor([rank]), ZeusMonitor()
    trials = [measure(lambda: time.sleep(0.05), each, 1, 0, 1, 2) for each in monitors]
    reduced = all_reduce([2**24 + 1, rank], "sum") + all_reduce([rank], "max")
    if rank == 0:
        watts = [each.total_energy / each.total_time for each in trials]
        print(json.dumps([get_world_size(), reduced, watts]), flush=True)
    dist.destroy_process_group()

torch.multiprocessing.start_processes(main, nprocs=2, start_method="fork")
"""
    ours.python = theirs.python  # The one with PyTorch.
    env = {"PYTHONPATH": gputally.__path__[0] + "/..", "GLOO_SOCKET_IFNAME": "lo"}
    env |= nvidia(Gpu(power_w=250), Gpu(power_w=100)).env
    ranks, reduced, watts = ours.run(program, (ours.folder / "ranks").as_uri(), env=env)
    assert (ranks, reduced) == (2, [2**25 + 2, 1, 1])
    assert watts == [pytest.approx(350, rel=0.25)] * 2


def test_a_difference_with_unknown_dram_is_unknown():
    assert (CpuDramMeasurement(5, 3) - CpuDramMeasurement(1, 1)) / 2 == CpuDramMeasurement(2, 1)
    assert CpuDramMeasurement(5, 3) - CpuDramMeasurement(1) == CpuDramMeasurement(4, None)


def test_finds_the_package_of_a_process_with_spaces_in_its_name(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUTALLY_SYSTEM_ROOT", str(tmp_path))
    for path, text in {
        "proc/7/stat": "7 (a b) c) " + " ".join(map(str, range(3, 53))),
        "sys/devices/system/cpu/cpu39/topology/physical_package_id": "1\n",
    }.items():
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(text)
    assert get_current_cpu_index(7) == 1


def test_reads_the_location_from_a_mock_of_ipinfo(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"loc": "42.2776,-83.7409"}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setattr(lat_lon, "_URL", f"http://127.0.0.1:{server.server_port}/json")
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert lat_lon.get_ip_lat_long() == (42.2776, -83.7409)


def test_packages_and_their_memory_go_by_the_packages_number(tmp_path, monkeypatch):
    """In the process that moves the counters, so that a stall stops them and the meter alike."""
    monkeypatch.setenv("GPUTALLY_SYSTEM_ROOT", str(tmp_path))
    with Rapl(tmp_path) as rapl:
        rapl.zone("intel-rapl:0", "package-0", power_w=100)
        rapl.zone("intel-rapl:1", "psys", power_w=400)
        rapl.zone("intel-rapl:2", "package-1", power_w=10)
        rapl.zone("intel-rapl:2:0", "dram", power_w=1)
        monitor = ZeusMonitor()
        # Reading the first waits until the counters have caught up.
        for window_s in (0, 0.3):
            monitor.begin_window("a")
            time.sleep(window_s)
            found = vars(monitor.end_window("a"))
    # Zeus would take psys, which holds the packages, for another.
    truth_j = {0: 100 * found["time"], 1: 10 * found["time"]}
    assert found["cpu_energy"] == pytest.approx(truth_j, rel=0.7)
    assert found["dram_energy"] == pytest.approx({1: found["time"]}, rel=0.7)


def test_a_jetsons_rails_are_the_soc(ours, tmp_path):
    jetson(tmp_path, {"VDD_IN": 15, "VDD_CPU": 3, "VDD_GPU": 8})
    found = ours.run(ONE_WINDOW, env={"GPUTALLY_SYSTEM_ROOT": str(tmp_path)})
    truth_w = {"cpu_energy_mj": 3, "gpu_energy_mj": 8, "total_energy_mj": 15}
    assert found["soc_energy"] == pytest.approx(
        {rail: 1000 * watts * found["time"] for rail, watts in truth_w.items()}, rel=0.01
    )
    assert found["cpu_energy"] is None


def test_slices_of_one_gpu_add_up_to_their_share(ours, nvidia):
    driver = nvidia(Gpu(power_w=210, slices=[2, 2, 3]))
    visible = f"{driver.slice_uuid(0, 0)},{driver.slice_uuid(0, 1)}"
    found = ours.run(ONE_WINDOW, env=driver.env | {"CUDA_VISIBLE_DEVICES": visible})
    assert found["total"] == pytest.approx(120 * found["time"], abs=12)
