"""What the library reads through the daemon, because it may not itself."""

import ctypes
import json
import os
import signal
import sys
import time

import pytest
from standin.nvml import Gpu, Status
from standin.sysfs import Rapl
from users import NOBODY
from waits import wait_until

from gputally import Error, Meter

pytestmark = pytest.mark.filterwarnings("ignore::gputally.MeterWarning")


@pytest.fixture
def daemon(node, monkeypatch):
    started = node()
    monkeypatch.setenv("GPUTALLYD_SOCKET", str(started.socket_path))
    return started


@pytest.fixture
def unprivileged_meter(open_folder, monkeypatch):
    """Makes a meter as a user to whom RAPL is closed."""
    root = open_folder / "closed"
    (Rapl(root).zone("intel-rapl:0", "package-0").folder / "energy_uj").chmod(0)
    monkeypatch.setenv("GPUTALLY_SYSTEM_ROOT", str(root))
    set_file_user = ctypes.CDLL(None).setfsuid

    def make(**options):
        set_file_user(NOBODY)
        try:
            return Meter(gpus=[], **options)
        finally:
            set_file_user(os.geteuid())

    return make


def energies_j(meter, rapl):
    """Of a window in which the package uses 20 J and its DRAM 5 J."""
    with meter.window("step") as window:
        time.sleep(0.3)
        for zone, energy_j in zip(rapl.zones, [20, 5], strict=True):
            zone.add(energy_j)
        time.sleep(0.3)
    return window.cpu_energy_j, window.dram_energy_j


def test_closed_rapl_is_read_through_the_daemon(daemon, unprivileged_meter, rapl):
    meter = unprivileged_meter()
    assert [each.uuid for each in meter.devices] == ["rapl-package-0", "rapl-dram-0"]
    assert "rapl-permission" not in [each.id for each in meter.warnings]
    wait_until(lambda: energies_j(meter, rapl) == pytest.approx((20, 5), abs=0.1))
    assert len(unprivileged_meter(cpus=[0]).devices) == 2
    with pytest.raises(Error, match="cannot measure CPU 1"):
        unprivileged_meter(cpus=[1])

    daemon.kill()
    assert [each.id for each in unprivileged_meter().warnings] == [
        "rapl-permission",
        "daemon-unavailable",
    ]


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_an_outage_is_missing_and_later_windows_are_right(daemon, unprivileged_meter, rapl, fault):
    meter = unprivileged_meter()
    with meter.window("across") as across:
        daemon.process.send_signal(fault)
        wait_until(lambda: "energy-unobserved" in [each.id for each in meter.warnings])
        assert energies_j(meter, rapl) == (None, None)
        daemon.kill()
        daemon.start()
        wait_until(lambda: energies_j(meter, rapl) == pytest.approx((20, 5), abs=0.1))
    assert across.cpu_energy_j is None


def test_a_forbidden_gpu_sensor_and_hidden_rapl(gputally, daemon, nvidia, tmp_path):
    """The job's own driver would tell 50 W, so 200 W can only be the daemon's word."""
    closed = ["GetTotalEnergyConsumption", "GetPowerUsage", "GetFieldValues"]
    errors = dict.fromkeys(closed, Status.NO_PERMISSION)
    env = nvidia(Gpu(power_w=50, uuid="GPU-first", errors=errors)).env | daemon.env
    done = gputally.run("watch", "--json", "--count", 1, env=env)
    frame = json.loads(done.stdout)
    assert frame["gpus"][0]["power_w"] == pytest.approx(200, rel=0.3)
    assert [each["kind"] for each in frame["host_devices"]] == ["cpu", "dram"]

    summary = tmp_path / "summary.json"
    gputally.run("run", "--summary", summary, "--", sys.executable, "-c", "pass", env=env)
    assert "rapl-package-0" in summary.read_text()
