"""deploy/slurm/gputally-track.sh when things go wrong. tests/slurm runs it under real Slurm."""

import os
import subprocess

import pytest
from standin.nvml import ROOT, Gpu
from waits import wait_until

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="a prolog runs as root")


@pytest.fixture
def track(gputally, nvidia, tmp_path):
    usual = gputally.env | nvidia(Gpu(power_w=300), Gpu(power_w=150)).env
    usual |= {"GPUTALLY": str(gputally.binary), "GPUTALLY_LOG": f"tee -a {tmp_path}/log"}
    usual |= {f"GPUTALLY_{n}": f"{tmp_path}/{n}" for n in ("RECORDINGS", "DCGM_JOBS", "TRACKED")}
    usual |= {"SLURMD_NODENAME": "g1", "SLURM_JOB_GPUS": "1"}
    (tmp_path / "log").touch()

    def run(context, job="7", **changes):
        env = usual | {"SLURM_SCRIPT_CONTEXT": f"{context}_slurmd", "SLURM_JOB_ID": job} | changes
        script = ROOT / "deploy/slurm/gputally-track.sh"
        # Slurm drains the node on any other status, and waits for the output to close.
        done = subprocess.run(script, env=env, capture_output=True, timeout=60, check=True)
        assert done.stdout + done.stderr == b""

    yield run
    for job in tmp_path.glob("TRACKED/[0-9]*"):
        run("epilog", job.name)


def test_only_the_jobs_gpus_are_recorded_if_slurm_hides_none(gputally, track, tmp_path):
    track("prolog")
    wait_until(lambda: any(f.read_text().count("\n") > 5 for f in tmp_path.glob("RECORDINGS/*")))
    track("epilog")
    power_w = gputally.report(tmp_path / "RECORDINGS")["telemetry"]["metrics"]["power_w"]
    assert power_w["mean"] == pytest.approx(150, rel=0.1)


def test_jobs_that_share_a_gpu_share_its_file(track, tmp_path):
    for context, job, owners in [
        ("prolog", "7", "7\n"),
        ("prolog", "77", "7\n77\n"),
        ("prolog", "77", "7\n77\n"),
        ("epilog", "7", "77\n"),
        ("epilog", "77", ""),
    ]:
        track(context, job, GPUTALLY_RECORDINGS="")
        assert {f.name: f.read_text() for f in tmp_path.glob("DCGM_JOBS/*")} == {"1": owners}


def test_a_job_without_gpus_leaves_no_trace(track, tmp_path):
    track("prolog", SLURM_JOB_GPUS="")
    assert list(tmp_path.glob("*/[0-9]*")) == []


@pytest.mark.parametrize("folder", ["RECORDINGS", "DCGM_JOBS", "TRACKED"])
def test_a_folder_that_users_can_write_to_is_not_used(track, tmp_path, folder):
    (tmp_path / folder).mkdir()
    (tmp_path / folder).chmod(0o1777)
    track("prolog")
    wait_until(lambda: "only root can write to" in (tmp_path / "log").read_text())
    track("epilog")
    assert list((tmp_path / folder).iterdir()) == []


def test_a_missing_program_is_only_logged(track, tmp_path):
    track("prolog", GPUTALLY="/no/gputally")
    wait_until(lambda: "/no/gputally" in (tmp_path / "log").read_text())


def test_a_recorder_that_hangs_is_killed(track, tmp_path):
    stuck = tmp_path / "stuck"
    stuck.write_text("#!/bin/sh\ntrap '' TERM\necho stuck\n: >$0.ready\nexec sleep 60\n")
    stuck.chmod(0o755)
    track("prolog", GPUTALLY=str(stuck))
    wait_until((tmp_path / "stuck.ready").exists)
    pid = (tmp_path / "TRACKED/7").read_text().strip()
    track("epilog")
    wait_until(lambda: not os.path.exists(f"/proc/{pid}"))  # noqa: PTH110
