"""`gputally run` under real Slurm."""

import json
import shlex

import pytest
from runs import python, wait_until
from standin.nvml import Gpu
from standin.slurm_cluster import slurm  # noqa: F401

# Logs each signal with repeats. After TERM it takes a while to save, as a checkpoint would.
CHECKPOINTS = """
import os, select, signal
reader, writer = os.pipe2(os.O_NONBLOCK)
signal.set_wakeup_fd(writer)
for number in (signal.SIGUSR1, signal.SIGTERM):
    signal.signal(number, lambda *_: None)
log = open(f"rank{os.environ['SLURM_PROCID']}.log", "w", buffering=1)
print("ready", file=log)
patience_s = None
while select.select([reader], [], [], patience_s)[0]:
    name = signal.Signals(os.read(reader, 1)[0]).name
    print(name, file=log)
    patience_s = 0.5 if name == "SIGTERM" else patience_s
print("saved", file=log)
"""


class Site:
    def __init__(self, cluster, gputally, driver, folder):
        self.cluster, self.folder = cluster, folder
        self.options = {"env": gputally.env | driver.env, "cwd": folder}
        self.wrapper = [str(gputally.binary), "run", "--summary", "job.json", "--record", "rec"]

    def run(self, *command, **options):
        return self.cluster.run(*command, **self.options, **options)

    def summary(self):
        wait_until((self.folder / "job.json").exists)
        return json.loads((self.folder / "job.json").read_text())

    def log(self, rank):
        path = self.folder / f"rank{rank}.log"
        return path.read_text().split() if path.exists() else []


@pytest.fixture
def site(slurm, gputally, nvidia, tmp_path):  # noqa: F811
    return Site(slurm, gputally, nvidia(*[Gpu(power_w=200) for _ in range(4)]), tmp_path)


@pytest.mark.parametrize("shape", [["-n4", "--gres=gpu:2"], ["-n2", "--gpus-per-task=1"]])
def test_one_summary_of_the_two_allocated_gpus(site, gputally, shape):
    done = site.run("srun", *shape, *site.wrapper, "sleep", 1)
    summary = site.summary()
    assert done.stderr.count("GPU energy") == 1
    assert (len(summary["gpus"]), summary["complete"]) == (2, True)
    assert summary["gpu_energy_j"] == pytest.approx(400 * summary["elapsed_s"], rel=0.25)
    recorded_j = gputally.report(site.folder / "rec")["telemetry"]["energy_j"]
    assert recorded_j == pytest.approx(summary["gpu_energy_j"], rel=0.05)


def test_a_failed_rank_still_ends_the_others(site):
    script = '[ "$SLURM_PROCID" = 0 ] && sleep 1 && exit 7; exec sleep 600'
    flags = ["-n2", "--gres=gpu:1", "--kill-on-bad-exit"]
    done = site.run("srun", *flags, *site.wrapper, "sh", "-c", script, check=False)
    assert "task 0: Exited with exit code 7" in done.stderr


@pytest.mark.parametrize("in_step", [True, False], ids=["step", "batch"])
def test_scancel_signals_arrive_once_and_leave_time_to_save(site, in_step):
    command = shlex.join([*site.wrapper, *python(CHECKPOINTS)])
    ranks = range(2 if in_step else 1)
    script = f"srun {command}" if in_step else f"exec {command}"
    job = site.run("sbatch", "--parsable", "-n2", "--gres=gpu:1", "--wrap", script).stdout.strip()
    wait_until(lambda: all(site.log(rank) for rank in ranks))
    # The same as sbatch --signal=USR1 and --signal=B:USR1 do near the time limit.
    site.run("scancel", "--signal=USR1", *([] if in_step else ["--batch"]), job)
    wait_until(lambda: all("SIGUSR1" in site.log(rank) for rank in ranks))
    site.run("scancel", job)
    summary = site.summary()
    for rank in ranks:
        assert site.log(rank) == ["ready", "SIGUSR1", "SIGTERM", "saved"]
    assert (summary["job_id"], summary["exit_code"]) == (job, 0)
    assert summary["gpu_energy_j"] > 0
