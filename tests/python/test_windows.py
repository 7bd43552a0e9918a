"""The Python side of windows, on simulated GPUs, which draw 60 W or 300 W."""

import json
import pickle
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest

import gputally

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def meter():
    return gputally.Meter(simulated_gpus=2, idle_power_w=20)


def test_a_window_outlives_its_meter():
    with gputally.Meter(simulated_gpus=2).window("step") as window:
        time.sleep(0.3)
    assert window.elapsed_s >= 0.3
    doubt_w = window.gpu_uncertainty_j / window.elapsed_s
    assert 0.8 * 120 - doubt_w < window.gpu_energy_j / window.elapsed_s < 1.2 * 600 + doubt_w
    assert [device.basis for device in window.devices] == ["modelled", "modelled"]
    assert window.gpu_energy_j == pytest.approx(sum(device.energy_j for device in window.devices))
    assert (window.cpu_energy_j, window.units, window.gpu_j_per_unit) == (None, None, None)


def test_energy_per_unit_with_and_without_idle(meter):
    with meter.window("batch", units=3) as window:
        time.sleep(0.3)
        window.add_units(4)
    window.add_units(1)
    above_idle_j = window.gpu_energy_j - 2 * 20 * window.elapsed_s
    assert window.units == 8
    assert window.gpu_j_per_unit == pytest.approx(window.gpu_energy_j / 8)
    assert window.gpu_energy_above_idle_j == pytest.approx(above_idle_j)
    assert window.gpu_j_per_unit_above_idle == pytest.approx(above_idle_j / 8)


def test_an_exception_ends_the_window_and_passes_on(meter):
    with pytest.raises(KeyError), meter.window("step") as window:
        raise KeyError
    assert not window.is_open


def test_only_overlapping_windows_say_so(meter):
    with meter.window("outer") as outer, meter.window("inner") as inner:
        pass
    with meter.window("after") as after:
        pass
    assert [each.overlapped for each in (outer, inner, after)] == [True, True, False]


def test_windows_by_name(meter):
    begun = meter.begin("epoch", units=2)
    assert meter.find("epoch").is_open
    ended = meter.end("epoch")
    assert meter.find("epoch") is None
    assert begun.read() == ended.read()
    assert ended.units == 2


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda meter: meter.end("a"), "no window 'a' is open"),
        (lambda meter: [meter.begin("a"), meter.begin("a")], "the window 'a' is already open"),
        (lambda meter: meter.window("a", units=-1), "-1 is no count of work"),
        (lambda meter: meter.window("a").add_units(float("nan")), "nan is no count of work"),
        (lambda meter: [meter.begin("a"), meter.end("a").__enter__()], "this window has ended"),
        (lambda meter: meter.timeline(2, "power_w"), "there is no device 2: the meter has 2"),
        (lambda meter: meter.latest(0, "watts"), "there is no metric 'watts'"),
        (lambda _: gputally.Meter(interval_s=0), "cannot sample every 0 s"),
        (lambda _: gputally.Meter(log_format="xml"), "there is no log format 'xml'"),
        (lambda _: gputally.Rates("tax", 1), "there is no kind of rate 'tax'"),
    ],
)
def test_a_mistake_has_a_cause_and_a_remedy(meter, mistake, cause):
    with pytest.raises(gputally.Error) as caught:
        mistake(meter)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.cause == cause
    assert error.remedy.endswith(".")
    assert str(error) == f"{cause}. {error.remedy}"


def test_a_refused_count_leaves_the_name_free(meter):
    with pytest.raises(gputally.Error):
        meter.begin("a", units=-1)
    assert meter.begin("a").is_open


def test_results_are_plain_values(meter):
    with meter.window("über, \n", units=2) as window:
        pass
    result = window.read()
    for value in (result, meter.devices[1], meter.timeline(0, "power_w")[0]):
        copy = pickle.loads(pickle.dumps(value))
        assert (copy, hash(copy)) == (value, hash(value))
    assert meter.devices[0] != meter.devices[1]
    saved = json.loads(json.dumps(result.to_dict()))
    assert (saved["name"], saved["cpu_energy_j"]) == ("über, \n", None)
    assert saved["gpu_j_per_unit"] == result.gpu_energy_j / 2
    assert saved["devices"][1]["kind"] == "gpu"


@pytest.mark.parametrize("module", ["_analysis", "_core", "_tuning"])
def test_the_stubs_are_those_of_the_module(module):
    made = subprocess.check_output([sys.executable, ROOT / "scripts/stubs.py", module], text=True)
    assert (ROOT / f"python/gputally/{module}.pyi").read_text() == made, "run make stubs"


def test_the_package_has_each_public_name_and_lists_it():
    names = {name for name in dir(gputally) if not name.startswith("_")} - {"TYPE_CHECKING"}
    values = {name: getattr(gputally, name) for name in names}
    modules = {name for name, value in values.items() if isinstance(value, type(sys))}
    assert names - modules == set(gputally.__all__)


def test_the_package_and_the_module_have_one_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert gputally.__version__ == project["version"]
