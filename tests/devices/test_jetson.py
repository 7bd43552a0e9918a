"""A Jetson's rails, through the meter."""

import time

import pytest
from meter_warnings import warning_ids
from standin.sysfs import jetson, write

from gputally import Meter

pytestmark = pytest.mark.filterwarnings("ignore::gputally.MeterWarning")

AGX_ORIN = {"VDD_GPU_SOC": 20, "VDD_CPU_CV": 3, "VIN_SYS_5V0": 7, "VDDQ_VDD2_1V8AO": 2}
ORIN_NANO = {"VDD_IN": 9, "VDD_CPU_GPU_CV": 4, "VDD_SOC": 2}
TX2 = {"VDD_SYS_GPU": 0, "VDD_SYS_SOC": 1, "VDD_IN": 5, "VDD_SYS_CPU": 2, "VDD_SYS_DDR": 0.5}


@pytest.mark.parametrize(
    ("rails_w", "old_driver", "expected_w", "note"),
    [
        (AGX_ORIN, False, {"gpu": 20, "cpu": 3, "dram": 2, "board": 30}, "rest of the chip"),
        (ORIN_NANO, False, {"gpu": 4, "board": 9}, "also feeds the CPU"),
        (TX2, True, {"gpu": 0, "cpu": 2, "dram": 0.5, "board": 5}, ""),
    ],
)
def test_each_rail_counts_once(root, rails_w, old_driver, expected_w, note):
    jetson(root, rails_w, old_driver=old_driver)
    write(root / "sys/devices/gpu.0/load", 425)
    meter = Meter()
    with meter.window("job") as window:
        time.sleep(0.05)
    mean_w = {device.kind: device.energy_j / window.elapsed_s for device in window.devices}
    assert mean_w == pytest.approx(expected_w, abs=0.002)
    assert note in meter.devices[0].note
    assert meter.latest(0, "gpu_util_pct") == 42.5
    assert meter.warnings == []


def test_a_jetson_without_rails_says_so(root):
    jetson(root, {})
    assert "jetson-rails-unreadable" in warning_ids(Meter())
