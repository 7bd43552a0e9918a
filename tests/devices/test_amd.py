"""AMD GPUs, through the meter and a stand-in for AMD SMI."""

import json
import os
import subprocess
import sys
import time

import pytest
from meter_warnings import warning_ids
from powers import about_mean_w
from standin import amd_smi, nvml
from standin.amd_smi import MI210, Gpu, mi250, partitions, uuid
from standin.sysfs import Rapl

from gputally import Meter

pytestmark = pytest.mark.filterwarnings("ignore::gputally.MeterWarning")


@pytest.fixture
def meter_on(root, monkeypatch):
    def make(*gpus, abi=26, env=None, **options):
        for name, value in (amd_smi.machine(root, *gpus, abi=abi) | (env or {})).items():
            monkeypatch.setenv(name, value)
        return Meter(cpus=[], **options)

    return make


def mean_w(meter, seconds=0.3):
    with meter.window("job") as window:
        time.sleep(seconds)
    return [about_mean_w(d.energy_j, d.uncertainty_j, window.elapsed_s) for d in window.devices]


@pytest.mark.parametrize("abi", amd_smi.RELEASES)
def test_every_abi_gives_identity_sensors_and_energy(meter_on, abi):
    meter = meter_on(Gpu(is_allowed=False), Gpu(power_w=300, bus=0xC1), abi=abi)
    [gpu] = meter.devices
    assert (gpu.vendor, gpu.uuid, gpu.pci_address) == ("amd", uuid(1), "0000:c1:00.0")
    assert (gpu.name, gpu.index, gpu.ordinals) == ("AMD Instinct (stand-in)", 1, [0])
    expected = {
        "power_w": 300,
        "average_power_w": None,
        "power_limit_w": 500,
        "gpu_util_pct": 90,
        "memory_util_pct": 30,
        "memory_used_mib": 10_240,
        "memory_total_mib": 65_536,
        "gpu_temperature_c": 70,
        "memory_temperature_c": 55,
        "sm_clock_mhz": 1700,
        "memory_clock_mhz": 1600,
    }
    assert {key: meter.latest(0, key) for key in expected} == pytest.approx(expected)
    # Without the counter's resolution it would be 15.3 times less, and power would take over.
    assert mean_w(meter) == [300]
    assert warning_ids(meter) == []


def test_sentinels_are_missing_and_other_sensors_stand_in(meter_on):
    old = Gpu(has_average_power=True, tick_s=None, hotspot_c=None, fails_after_power=True)
    meter = meter_on(old, Gpu(power_w=None, tick_s=None, gpu_util_pct=None))
    with meter.window("job") as window:
        time.sleep(0.3)
    exact_j = pytest.approx(200 * window.elapsed_s)
    assert [each.energy_j for each in window.devices] == [exact_j, None]
    assert meter.latest(0, "gpu_temperature_c") == 40
    assert (meter.latest(1, "power_w"), meter.latest(1, "gpu_util_pct")) == (None, None)


def test_a_change_of_power_lands_in_the_right_window(meter_on):
    meter = meter_on(Gpu(power_w=100, step_at_s=1, later_power_w=400, tick_s=0.02))
    time.sleep(1.1)
    assert mean_w(meter) == [400]


@pytest.mark.parametrize(
    ("fault", "warning"),
    [
        ({"freeze_at_s": 0}, "counter-frozen"),
        ({"freeze_at_s": 1}, "counter-frozen"),
        ({"fall_at_s": 1}, "counter-jumped"),
        ({"jump_at_s": 1, "jump_j": 30_000}, "counter-jumped"),
        ({"counter_scale": 5}, "counter-contradicted"),
        ({"counter_scale": 1 / 5}, "counter-contradicted"),
        ({"spike_at_s": 0.8, "spike_w": 9000, "tick_s": None}, None),
    ],
    ids=["dead", "frozen", "backwards", "300 kW", "five times", "a fifth", "9 kW"],
)
def test_a_faulty_sensor_does_not_reach_the_total(meter_on, fault, warning):
    meter = meter_on(Gpu(device_id=MI210, has_average_power=True, **fault))
    with meter.window("job") as window:
        time.sleep(1.3)
    # Not within the uncertainty, which a spike that got in would swell too.
    assert window.gpu_energy_j == pytest.approx(200 * window.elapsed_s, rel=0.1)
    # If the sampler is held up as the counter stops, its last step also falls short of the power.
    also = [[warning, "counter-contradicted"]] if fault.get("freeze_at_s") else []
    assert warning_ids(meter) in [[warning] if warning else [], *also]


def test_a_gpu_that_drops_out_stops_no_other(meter_on):
    meter = meter_on(Gpu(lost_at_s=0.5), Gpu(power_w=300))
    assert mean_w(meter, seconds=1.5) == [None, 300]
    assert "device-lost" in warning_ids(meter)


def test_an_mi250_is_one_gpu(meter_on):
    meter = meter_on(*mi250(500), *mi250(300))
    assert [(gpu.ordinals, gpu.share) for gpu in meter.devices] == [([0, 1], 1), ([2, 3], 1)]
    assert mean_w(meter) == [500, 300]
    sensors = ["gpu_util_pct", "gpu_temperature_c", "memory_used_mib"]
    assert [meter.latest(0, key) for key in sensors] == [50, 80, 20_480]


def test_the_second_die_alone_gets_half_and_not_nothing(meter_on):
    meter = meter_on(*mi250(500), *mi250(300), env={"ROCR_VISIBLE_DEVICES": "3"})
    [gpu] = meter.devices
    assert (gpu.uuid, gpu.ordinals) == (uuid(2), [0])
    assert mean_w(meter) == [150]
    assert meter.window("job").devices[0].basis == "apportioned"
    assert meter.latest(0, "gpu_util_pct") == 10


def test_choosing_one_die_by_number_gets_half_too(meter_on):
    assert mean_w(meter_on(*mi250(500), gpus=[1])) == [250]


def test_partitions_share_their_gpu(meter_on):
    machine = [*partitions(8, 400, bus=5), *partitions(2, 300, bus=9)]
    meter = meter_on(*machine, env={"HIP_VISIBLE_DEVICES": "9,8,2,5"})
    assert [gpu.ordinals for gpu in meter.devices] == [[0, 1], [2, 3]]
    assert mean_w(meter) == [300, 100]
    assert "2 of 8 partitions" in meter.devices[1].note


ROCR, HIP, CUDA = (f"{name}_VISIBLE_DEVICES" for name in ("ROCR", "HIP", "CUDA"))
OPENCL = "GPU_DEVICE_ORDINAL"


@pytest.mark.parametrize(
    ("env", "places", "warning"),
    [
        ({}, [0, 1, 2, 3], None),
        ({ROCR: "3, 1"}, [3, 1], None),
        ({ROCR: f"{uuid(2)},{uuid(1)[:12].upper()}"}, [2, 1], None),
        ({ROCR: "1,GPU-a000,2"}, [1], "amd-visibility"),
        ({ROCR: "1,1,2"}, [1], "amd-visibility"),
        ({HIP: "1,1,2"}, [1, 2], None),
        ({HIP: "0,-1,2"}, [0], None),
        ({HIP: "2,7,1"}, [2], "amd-visibility"),
        ({HIP: uuid(3)}, [3], None),
        ({ROCR: "3,2,1", HIP: "2,0"}, [1, 3], None),
        ({HIP: "1", CUDA: "2", OPENCL: "3"}, [1], None),
        ({CUDA: "2"}, [2], None),
        ({OPENCL: "3"}, [3], None),
        ({ROCR: "2,3", OPENCL: "1"}, [2, 3], None),
        ({ROCR: "2,3", CUDA: "2,3", OPENCL: "2,3"}, [2, 3], "amd-visibility-twice"),
        ({ROCR: ""}, [], None),
        ({HIP: ""}, [], None),
    ],
)
def test_visibility(meter_on, env, places, warning):
    meter = meter_on(*[Gpu()] * 4, env=env)
    assert [(gpu.uuid, gpu.ordinals) for gpu in meter.devices] == [
        (uuid(place), [ordinal]) for ordinal, place in enumerate(places)
    ]
    assert [id for id in warning_ids(meter) if id.startswith("amd-")] == (
        [warning] if warning else []
    )


def test_numbers_follow_the_kernels_order_among_what_slurm_allows(meter_on):
    machine = [Gpu(node=5), Gpu(node=2, is_allowed=False), Gpu(node=4), Gpu(node=3)]
    assert [gpu.index for gpu in meter_on(*machine, env={ROCR: "0,1"}).devices] == [3, 2]
    assert [gpu.index for gpu in meter_on(*machine, ignores_visibility=True).devices] == [
        1,
        3,
        2,
        0,
    ]


@pytest.mark.parametrize(
    ("gpu", "warning"),
    [(Gpu(claimed_abi=27), "amd-abi-unknown"), (Gpu(is_allowed=False), "amd-no-access")],
)
def test_what_cannot_be_measured_is_explained(meter_on, gpu, warning):
    meter = meter_on(gpu)
    assert (meter.devices, warning_ids(meter)) == ([], [warning])


MIXED = """
import json, time, gputally
meter = gputally.Meter()
with meter.window("job") as window:
    time.sleep(1)
print(json.dumps([
    (info.vendor, info.ordinals, used.energy_j / window.elapsed_s)
    for info, used in zip(meter.devices, window.devices)
]))
"""


def test_vendors_mix(root, nvidia):
    env = os.environ | nvidia(nvml.Gpu(power_w=250)).env | amd_smi.machine(root, *mi250(500))
    rapl = Rapl(root)
    rapl.zone("intel-rapl:0", "package-0", power_w=80)
    with rapl:
        output = subprocess.check_output([sys.executable, "-c", MIXED], env=env, timeout=60)
    assert json.loads(output) == [
        ["nvidia", [0], pytest.approx(250, rel=0.1)],
        ["amd", [1, 2], pytest.approx(500, rel=0.1)],
        # Its counter stands still whenever this process is held up.
        ["rapl", [], pytest.approx(80, rel=0.35)],
    ]


@pytest.mark.parametrize("abi", [24, 26])
@pytest.mark.parametrize("fault", ["is_nameless", "is_unlisted"])
def test_a_gpu_that_does_not_open_leaves_the_total_missing(meter_on, fault, abi):
    gpus = Gpu(lost_at_s=0, **{fault: True}), Gpu(power_w=100)
    meter = meter_on(*gpus, abi=abi)
    with meter.window("job") as window:
        time.sleep(0.05)
    assert window.gpu_energy_j is None
    assert [each.energy_j is None for each in window.devices] == [False, True]
    assert "gpu-unopened" in warning_ids(meter)
    # Nor is it the business of a job that was given only the other.
    meter = meter_on(*gpus, abi=abi, env={"ROCR_VISIBLE_DEVICES": "0"})
    assert ([gpu.uuid for gpu in meter.devices], warning_ids(meter)) == ([uuid(1)], [])


def test_a_forbidden_gpu_that_tells_no_name_is_not_taken_for_broken(meter_on):
    meter = meter_on(Gpu(is_nameless=True, is_allowed=False), Gpu())
    assert ([gpu.uuid for gpu in meter.devices], warning_ids(meter)) == ([uuid(1)], [])
