"""Whose GPUs gputallyd takes them for, and the epilog that has it restore them."""

import os
import shlex
import subprocess

import pytest
from callers import allowed_gpus, caller_command
from standin import amd_smi
from standin.nvml import ROOT, Gpu
from standin.slurm_cluster import HOST
from users import NOBODY, OTHER

# As Zeus's, the request names no lease, so the job's process takes nothing with it.
REQUEST = "POST /gpu/set_power_limit?gpu_ids=0&power_limit_mw=200000&block=true"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


@pytest.fixture
def driver(nvidia):
    """Its limit is not the default, so that a reset cannot pass for restoring."""
    return nvidia(Gpu(limit_w=350), Gpu(limit_w=375))


@pytest.fixture
def submit(slurm):
    """Starts a user's job, and returns its id once it runs."""

    def start(uid, gpus, *flags):
        flags = [f"--uid={uid}", f"--gid={uid}", f"--gres=gpu:{gpus}", *flags]
        job = slurm.submit(*flags, script="exec sleep 600")
        slurm.wait_until(lambda: slurm.states("-j", job) == ["RUNNING"])
        return job

    yield start
    slurm.run("scancel", "--partition=all")
    slurm.wait_until(lambda: not slurm.states("--partition=all"))


def test_slurm_decides(gputallyd, nvidia, caller, private_file, slurm, submit, tmp_path):
    def start_daemon(env, policy=""):
        policy = private_file(f"[slurm]\npoll_s = 0.3\n{policy}")
        flags = ["--policy", policy, "--lease-time-s", 0.01]
        return gputallyd(*flags, env=env | slurm.env, prefix=slurm.inside)

    driver = nvidia(*[Gpu(limit_w=350)] * 4)
    daemon = start_daemon(driver.env)
    alice, bob = caller(daemon, NOBODY), caller(daemon, OTHER)
    assert allowed_gpus(alice) == []
    alices_job, bobs_job = submit(NOBODY, 2), submit(OTHER, 1)
    assert (allowed_gpus(alice), allowed_gpus(bob)) == ([0, 1], [2])
    assert "Slurm gave you GPU 2" in bob.set_limit(100, gpu_ids=0).json["errors"]["0"]

    # scontrol prints a job's name as it is.
    lines = ["x", "Socks/Node=*", f"  Nodes={HOST} GRES=gpu:4(IDX:0-3)", "MinCPUsNode=1"]
    submit(OTHER, 1, "--job-name=" + "\n   ".join(lines))
    assert allowed_gpus(bob) == [2]
    assert "look like scontrol's own words" in bob.set_limit(100, gpu_ids=0).text

    # Where GRES indices are not the driver's numbers, or are not of whole GPUs.
    daemon.stop()
    shuffled = [amd_smi.Gpu(node=node) for node in (2, 4, 3, 5)]
    for machine, policy, expected in [
        (driver.env, "gpus = [3, 2, 1, 0]", [2, 3]),
        (driver.env, "gpus = [0, 1, 1, 2]", [0]),
        (nvidia(*[Gpu()] * 5).env, "", []),
        (nvidia(Gpu(slices=[3, 4]), *[Gpu()] * 3).env, "", []),
        (amd_smi.machine(tmp_path / "shuffled", *shuffled), "", [0]),
        (amd_smi.machine(tmp_path / "dies", *amd_smi.mi250(500) * 2), "", [0]),
    ]:
        other = start_daemon(machine, policy)
        assert allowed_gpus(caller(other, NOBODY)) == expected
        other.stop()
    daemon.start()

    # The set time has long passed, and both processes live on: only their jobs' ends count.
    assert alice.set_limit(200, gpu_ids="0,1").status == 200
    assert bob.set_limit(250, gpu_ids=2, lease=bob.open_lease()).status == 200
    slurm.run("scancel", bobs_job)
    driver.wait_for(2, limit_w=350)
    assert bob.set_limit(250, gpu_ids=2).status == 403
    assert driver.settings(0).limit_w == 200
    assert daemon.post("/lease/end_job", job_id=alices_job).json == {"ended": 2}
    assert [driver.settings(gpu).limit_w for gpu in range(4)] == [350] * 4


def test_roots_change_in_a_job_ends_with_the_job(gputallyd, driver, private_file, slurm):
    policy = private_file("[slurm]\npoll_s = 0.2")
    daemon = gputallyd("--policy", policy, env=driver.env | slurm.env, prefix=slurm.inside)
    with slurm.start("srun", "--unbuffered", *caller_command(daemon), **PIPES) as job:
        print(REQUEST, file=job.stdin, flush=True)
        assert job.stdout.readline().startswith("200")
        (lease,) = daemon.get("/lease/list").json["leases"]
        assert (lease["owner"], len(lease["slurm_jobs"])) == (f"uid {os.geteuid()}", 1)
        assert driver.settings().limit_w == 200
        slurm.run("scancel", *lease["slurm_jobs"])
    driver.wait_for(limit_w=350)


def test_the_epilog_restores_or_drains_the_node(gputally, gputallyd, driver, private_file, slurm):
    # So that only the epilog tells the daemon.
    policy = private_file("slurm.poll_s = 3600")
    daemon = gputallyd("--policy", policy, env=driver.env | slurm.env, prefix=slurm.inside)
    env = driver.env | daemon.env | {"GPUTALLY": gputally.binary}
    for name in ("GPUTALLY_STATE_DIR", "GPUTALLY_SYSTEM_ROOT", "ROCM_PATH"):
        env[name] = os.environ[name]
    lines = [
        f'[ "$SLURMD_NODENAME" = {HOST} ] || exit 0',
        "export " + shlex.join(f"{name}={value}" for name, value in env.items()),
        "logger() { cat >/dev/null; }",
        f". {ROOT}/deploy/slurm/gputally-epilog.sh",
    ]

    def node_after_job(before_its_end):
        command = ["srun", "--unbuffered", "--gres=gpu:1", *caller_command(daemon)]
        with slurm.start(*command, **PIPES) as job:
            print(REQUEST, file=job.stdin, flush=True)
            assert job.stdout.readline().startswith("200")
            before_its_end()
            job.stdin.close()
            job.wait(timeout=60)
        slurm.wait_until(lambda: not slurm.states("--partition=all"))
        return slurm.run("sinfo", "-h", "-pall", "-o%t").stdout.strip(), driver.settings().limit_w

    slurm.wait_until(lambda: not slurm.states("--partition=all"))
    epilog = slurm.install("epilog.d/restore", lines)
    try:
        assert node_after_job(lambda: None) == ("idle", 350)
        assert node_after_job(lambda: driver.trigger(0, "break_setters")) == ("drain", 200)
    finally:
        slurm.install(epilog, [])
        slurm.run("scontrol", "update", f"NodeName={HOST}", "State=RESUME", check=False)
