"""The wheel, in a new virtual environment. Set WHEEL_PYTHON as `make dist` had it."""

import os
import sys

import pytest
from installed import ROOT, built, check_help_files, check_reports, output_of
from powers import about_mean_w
from standin.nvml import Gpu

MEASURE = """
import time, gputally
with gputally.Meter().window("step") as window:
    time.sleep(0.5)
try:
    gputally.Rates("price", "/no/such/file.csv")
except gputally.Error:
    print(window.gpu_energy_j, window.devices[0].uncertainty_j, window.elapsed_s)
"""


def mean_w(output):
    return about_mean_w(*map(float, output.split()))


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """It is moved once it is installed, so that nothing in it can rest on its place."""
    folder = tmp_path_factory.mktemp("install")
    python = os.environ.get("WHEEL_PYTHON", ROOT / "build/env/bin/python")
    output_of(python, "-m", "venv", "--without-pip", folder / "first")
    pip = [sys.executable, "-m", "pip", "--python", folder / "first/bin/python"]
    output_of(*pip, "install", "--no-index", built("*.whl"), PATH=os.defpath)
    return (folder / "first").rename(folder / "moved")


def test_the_package_measures(venv, nvidia):
    output = output_of(venv / "bin/python", "-c", MEASURE, **nvidia(Gpu(power_w=200)).env)
    assert mean_w(output) == 200
    [package] = venv.glob("lib/python*/site-packages/gputally")
    assert all((package / name).exists() for name in ("py.typed", "_core.pyi", "callbacks"))


def test_the_tuners_and_the_daemon_come_too(venv, tmp_path):
    code = f"""
import gputally
state = {str(tmp_path / "state")!r}
tuner = gputally.BatchSizeTuner([32], 32, max_epochs=1, max_power_w=250, state=state)
print(tuner.ask().batch_size)
with gputally.GpuLease(simulated_gpus=1) as lease:
    lease.set_power_limit_w(250)
    print(lease.route)
"""
    assert output_of(venv / "bin/python", "-c", code).split() == ["32", "direct"]
    assert "--socket-path" in output_of(venv / "bin/gputallyd", "serve", "--help")


def test_the_command_reports(venv, tmp_path):
    check_reports([venv / "bin/gputally", "report", "--json"], tmp_path)


def test_the_package_reports(venv, tmp_path):
    code = """
import json, sys, gputally
print(json.dumps(gputally.report(sys.argv[1], timezone=sys.argv[3])))
"""
    check_reports([venv / "bin/python", "-c", code], tmp_path)


def test_completions_and_man_pages_come_too(venv):
    check_help_files(venv / "share")


@pytest.mark.parametrize("order", ["torch, gputally", "gputally, torch"])
def test_beside_pytorch(venv, frameworks_python, nvidia, order):
    packages = venv / "lib/python{}.{}/site-packages".format(*sys.version_info)
    if not packages.exists():
        pytest.skip("PyTorch is installed for another version of Python")
    code = f"""
import os, sys
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
import {order}
{MEASURE}
try:
    torch.ones(2) @ torch.ones(3)
except RuntimeError as error:
    assert "[2]" in str(error)
assert "libstdc++-gputally" in open("/proc/self/maps").read()
"""
    env = nvidia(Gpu(power_w=200)).env | {"PYTHONPATH": str(packages)}
    assert mean_w(output_of(frameworks_python, "-c", code, **env)) == 200
