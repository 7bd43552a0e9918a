"""`gputally run` and the scripts of `profile script`."""

import json
import shlex
import sys

import pytest
from standin.nvml import Gpu
from waits import wait_until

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


def python(code):
    return [sys.executable, "-I", "-S", "-c", code]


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
def site(slurm, gputally, nvidia, tmp_path):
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


NOTES_ITS_WORDS = """
import json, os, sys
with open(f"saw{os.environ['SLURM_PROCID']}.json", "w") as file:
    json.dump([os.environ["SLURM_JOB_NAME"], *sys.argv[1:]], file)
"""


def test_profile_script_captures_each_rank_and_text_stays_text(slurm, gputally, nsys, tmp_path):
    name, words = "a \"b\" 'c' #d \\ $e", ["$(touch x)", "a'b\nc", ""]
    flags = ["--job-name", name, "--ntasks-per-node=2", "--gpus=2", "--gpu-model=a100", "--time=5"]
    command = [*python(NOTES_ITS_WORDS), *words]
    flags += ["--duration=600", "--output", tmp_path / "job.sbatch"]
    gputally.run("profile", "script", *flags, "--", *command)
    env = gputally.env | {"GPUTALLY_NSYS": str(nsys)}
    job = slurm.run("sbatch", "--parsable", "job.sbatch", env=env, cwd=tmp_path).stdout.strip()
    slurm.wait_until(lambda: not slurm.states(f"--jobs={job}"))

    said = " ".join((tmp_path / f"slurm-{job}.out").read_text().split())
    assert "before Slurm's time limit" in said
    assert said.count("No GPU work is in 2 of 2 captures") == 1
    assert (tmp_path / f"profile-{job}.html").exists()
    for rank in range(2):
        assert json.loads((tmp_path / f"saw{rank}.json").read_text()) == [name, *words]
        assert (tmp_path / f"profile-{job}/rank{rank}.sqlite").exists()
