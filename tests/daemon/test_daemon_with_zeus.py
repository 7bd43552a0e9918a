import json
import os
import subprocess
from pathlib import Path

from daemons import issue_token
from standin.nvml import ROOT, Gpu
from standin.sysfs import Rapl


def test_unmodified_zeus(frameworks_python, gputallyd, nvidia, private_file, tmp_path):
    driver = nvidia(Gpu(power_w=200), Gpu(power_w=150, limit_w=350, tick_s=0))
    rapl, key = Rapl(tmp_path), private_file("k" * 32)
    rapl.zone("intel-rapl:0", "package-0", power_w=80)
    env = driver.env | {"GPUTALLY_SYSTEM_ROOT": str(tmp_path)}
    daemon = gputallyd("--mode", "both", "--signing-key-path", key, env=env)

    env = driver.unprivileged_env | {
        "ZEUSD_SOCK_PATH": str(daemon.socket_path),
        "ZEUSD_TOKEN": issue_token(key),
        "PYTHONPATH": str(ROOT / "tests"),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(ROOT / "build/bytecode"),
    }
    job = [Path(__file__).with_name("zeus_job.py"), str(daemon.port), rapl.folder("intel-rapl")]
    with rapl:
        done = subprocess.run(
            [frameworks_python, *job],
            env=os.environ | env,
            capture_output=True,
            text=True,
            timeout=900,
            check=False,
        )
    assert done.returncode == 0, done.stderr

    figures = json.loads(done.stdout)
    # At least 0.15 s, at 100 W or more.
    assert figures["gpu_energy_j"] >= 15
    assert figures["cpu_energy_j"] > 0
    assert figures["streamed_w"] == {"0": 200, "1": 100}
    assert -1 < figures["stream_age_s"] < 30
    assert daemon.stop() == 0
    limits = [change for change in driver.history() if change.name == "limit_w"]
    assert [change.value for change in limits] == [700, 400, 100, 350]
    assert {(change.gpu, change.pid) for change in limits} == {(1, daemon.process.pid)}
