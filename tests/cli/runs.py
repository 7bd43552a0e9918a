"""Starts `gputally run`, for the tests of it."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from waits import PATIENCE_S

# Says "ready", and then waits for a line of input, whose number is its status.
WAITS = ["sh", "-c", "echo ready; read status; exit $status"]

# Prints each signal as it comes, with repeats, and ends at a line of input.
SIGNAL_PRINTER = """
import os, select, signal
names = "HUP INT QUIT TERM USR1 USR2 CONT WINCH RTMIN"
reader, writer = os.pipe2(os.O_NONBLOCK)
signal.set_wakeup_fd(writer)
for name in names.split():
    signal.signal(signal.Signals["SIG" + name], lambda *_: None)
os.write(1, b"ready\\n")
# It looks twice, in case a terminal only seems readable while Ctrl-C empties it.
while any(reader in select.select([0, reader], [], [])[0] for _ in range(2)):
    os.write(1, f"got {signal.Signals(os.read(reader, 1)[0]).name}\\n".encode())
os.read(0, 100)
"""


def python(code):
    return [sys.executable, "-I", "-S", "-c", code]


def ids(entries):
    return [entry["id"] for entry in entries]


def warnings(summary):
    return {each["id"]: each for each in summary["notices"] if each["level"] == "warning"}


def state_of(pid):
    """As ps shows it, or None if there is no such process."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def has_ended(pid):
    return state_of(pid) in (None, "Z")


class Run:
    """One `gputally run` in a session of its own, with summary.json as its summary."""

    def __init__(self, gputally, folder, *args, env=None, **options):
        self.summary_path = folder / "summary.json"
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen(
            [gputally.binary, "run", "--summary", self.summary_path.name, *map(str, args)],
            env=gputally.env | (env or {}),
            cwd=folder,
            text=True,
            start_new_session=True,
            **streams | options,
        )
        self.pid = self.process.pid

    def line(self):
        return self.process.stdout.readline().strip()

    def ready(self):
        assert self.line() == "ready"
        return self

    def children(self):
        """The measuring process, the job and the witness, in that order while all live."""
        listing = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text()
        return [int(pid) for pid in listing.split()]

    def end(self, status=0):
        self.process.stdin.write(f"{status}\n")
        self.process.stdin.flush()
        return self

    def wait(self, status=0):
        self.process.wait(PATIENCE_S)
        self.stdout = self.process.stdout.read() if self.process.stdout else ""
        self.stderr = self.process.stderr.read() if self.process.stderr else ""
        # Sentences are wrapped to the terminal.
        self.words = " ".join(self.stderr.split())
        assert self.process.returncode == status, self.stderr
        return self

    @property
    def summary(self):
        return json.loads(self.summary_path.read_text())


@pytest.fixture
def start(gputally, tmp_path):
    """Starts runs in `tmp_path`, and kills any that a failed test leaves."""
    runs = []

    def launch(*args, **options):
        runs.append(Run(gputally, tmp_path, *args, **options))
        return runs[-1]

    yield launch
    for run in runs:
        if run.process.poll() is None:
            os.killpg(run.pid, signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError):
            run.process.__exit__(None, None, None)


def rank_env(rank, ranks, nodes=1, **more):
    """What srun gives a rank of job 77, with ranks in blocks over the nodes n0, n1 and so on."""
    each = ranks // nodes
    values = {
        "SLURM_CLUSTER_NAME": "fox",
        "SLURM_JOB_ID": 77,
        # Tests that run side by side must not meet.
        "SLURM_JOB_START_TIME": os.getpid(),
        "SLURM_JOB_NUM_NODES": nodes,
        "SLURM_STEP_ID": 0,
        "SLURM_STEP_NUM_NODES": nodes,
        "SLURM_STEP_NUM_TASKS": ranks,
        "SLURM_STEP_TASKS_PER_NODE": f"{each}(x{nodes})",
        "SLURM_STEP_NODELIST": f"n[0-{nodes - 1}]",
        "SLURM_PROCID": rank,
        "SLURM_LOCALID": rank % each,
        "SLURM_NODEID": rank // each,
        "SLURMD_NODENAME": f"n{rank // each}",
    }
    return {name: str(value) for name, value in (values | more).items()}
