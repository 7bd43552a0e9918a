"""One line that works for each command of both programs, and the means to run it in adversity."""

import contextlib
import fcntl
import json
import os
import pty
import shlex
import shutil
import signal
import struct
import subprocess
import termios
from dataclasses import dataclass

import pytest
from labelled_runs import as_csv, labelled_mlps, mlp
from made_up_traces import Trace
from standin import profilers
from waits import PATIENCE_S


@dataclass(frozen=True)
class Command:
    name: str
    words: str = ""
    # Whether its result goes to standard output, and the files that it reads and writes.
    prints: bool = True
    reads: str = ""
    writes: str = ""
    # Further words that make it write files. Every file written has more than SMALL_BYTES.
    saving: str = ""
    # What it says once it is up, if it runs until it is told to end.
    greeting: str = ""
    has_job: bool = False
    # Its figures differ from run to run.
    measures: bool = False
    # What it prints is for another program.
    prints_data: bool = False

    def line(self, *, saves=False):
        flags, dashes, job = self.words.partition("-- ")
        return shlex.split(f"{self.name} {flags} {self.saving if saves else ''} {dashes}{job}")

    def __str__(self):
        return self.name.removeprefix("gputally ").replace(" ", "-") + "-job" * self.has_job


SMALL_BYTES = 16
PAGE = {"saving": "--html out.html", "writes": "out.html"}
SUMMARY = {"saving": "--summary out.json", "writes": "out.json", "has_job": True, "measures": True}
JOB = "-- /bin/sh job.sh"
JOB_STATUS = 7
SIZES = "--sizes 32,64 --default 32 --max-power 200"
NETWORK = "--gpu a100-40gb --calibrations calibrations.json"

COMMANDS = [
    Command("gputally", "--help"),
    Command("gputally completion", "bash", prints_data=True),
    Command("gputally doctor", "--simulate 1", measures=True, **PAGE),
    Command("gputally example", "--jobs 20", saving="out", writes="out/jobs.txt", prints_data=True),
    Command(
        "gputally import",
        "jobs.txt --store new.db --settings site.toml",
        reads="jobs.txt site.toml",
        writes="new.db",
    ),
    Command("gputally job", "100001 jobs.txt --no-sacct", reads="jobs.txt", **PAGE),
    Command("gputally manual", "out", prints=False, writes="out/gputally.1"),
    Command(
        "gputally predict",
        f"network.csv {NETWORK}",
        reads="network.csv calibrations.json",
        **PAGE,
    ),
    Command(
        "gputally predict calibrate",
        f"network.csv dcgmi.txt {NETWORK}",
        reads="network.csv dcgmi.txt",
        writes="calibrations.json",
    ),
    Command(
        "gputally predict evaluate", "runs.csv --folds 2 --method formula", reads="runs.csv", **PAGE
    ),
    Command(
        "gputally predict fit",
        "runs.csv --method formula -o out.json",
        reads="runs.csv",
        writes="out.json",
    ),
    Command("gputally profile diff", "trace.json other.json", reads="other.json", **PAGE),
    Command(
        "gputally profile export",
        "trace.json -o out.json",
        prints=False,
        reads="trace.json",
        writes="out.json",
    ),
    Command("gputally profile lint", "job.sbatch --json", prints_data=True, reads="job.sbatch"),
    Command("gputally profile record", f"--profiler rocprof {JOB}", prints=False, **SUMMARY),
    Command("gputally profile report", "trace.json", reads="trace.json", **PAGE),
    Command("gputally profile script", "-- python train.py", prints_data=True),
    Command(
        "gputally profile scrub",
        "trace.json -o out.json",
        prints=False,
        reads="trace.json",
        writes="out.json",
    ),
    Command("gputally query", "'SELECT * FROM jobs' --store history.db", reads="history.db"),
    Command(
        "gputally report",
        "jobs.txt samples.csv --settings site.toml",
        reads="jobs.txt site.toml",
        **PAGE,
    ),
    Command("gputally restore"),
    Command("gputally run", f"--simulate 1 {JOB}", prints=False, **SUMMARY),
    Command(
        "gputally serve",
        "--listen 127.0.0.1:0 --state-file new.db --signing-key-path key",
        prints=False,
        reads="key",
        writes="new.db",
        greeting="serving",
        measures=True,
    ),
    Command(
        "gputally store forget",
        "--user user001 --store history.db",
        reads="history.db",
        writes="history.db",
    ),
    Command("gputally store info", "--store history.db", reads="history.db"),
    Command(
        "gputally store prune",
        "--before 2025-04-01 --store history.db",
        reads="history.db",
        writes="history.db",
    ),
    Command("gputally tune batch ask", f"--state-file new.db {SIZES}", writes="new.db"),
    Command("gputally tune batch history", "--state-file trials.db", reads="trials.db", **PAGE),
    Command(
        "gputally tune batch replay",
        "training.csv power.csv --target 0.9 --default 32 --seeds 1",
        reads="training.csv power.csv",
        **PAGE,
    ),
    Command(
        "gputally tune batch report",
        "--state-file trials.db --trial 1 --epoch 1 --elapsed 2 --energy 200 --reached",
        reads="trials.db",
        writes="trials.db",
    ),
    Command(
        "gputally tune pipeline",
        "stages.csv --microbatches 2 --blocking-power 50",
        reads="stages.csv",
        saving="-o out.json",
        writes="out.json",
    ),
    Command("gputally tune power", "limits.json", reads="limits.json", **PAGE),
    Command("gputally tune power", f"--simulate 1 --progress step {JOB}", prints=False, **SUMMARY),
    Command(
        "gputally watch",
        "--simulate 1 --count 1 --interval 0.1",
        saving="--record out",
        writes="out",
        measures=True,
    ),
    Command("gputallyd", "--help"),
    Command("gputallyd completion", "bash", prints_data=True),
    Command("gputallyd manual", "out", prints=False, writes="out/gputallyd.8"),
    Command(
        "gputallyd serve",
        "--mode uds --socket-path d.sock --enable gpu-read --signing-key-path key",
        prints=False,
        reads="key",
        greeting="serving",
    ),
    Command(
        "gputallyd token issue",
        "--signing-key-path key --user ada --scope gpu-read --expires never",
        reads="key",
        prints_data=True,
    ),
]


def trace(kernel_us):
    made = Trace()
    for step in range(3):
        start = made.now
        made.kernel(kernel_us, "gemm")
        made.sync()
        made.close_range(f"ProfilerStep#{step}", start)
    return made.json()


@pytest.fixture(scope="session")
def inputs_of_commands(gputally, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    texts = {
        "network.csv": as_csv([mlp([900] * 5, 256)]),
        "runs.csv": as_csv(labelled_mlps(80, seed=1)),
        "dcgmi.txt": "#Entity  SMACT  SMOCC  DRAMA  FBUSD\nID\nGPU 0  0.5  0.2  0.3  3000\n",
        "trace.json": trace(1500),
        "other.json": trace(2500),
        "job.sbatch": "#!/bin/bash\n#SBATCH --gpus=1\npython train.py\n",
        "job.sh": f"echo step >stepped\nexit {JOB_STATUS}\n",
        "key": "0123456789abcdef" * 4,
        "training.csv": "dataset,network,batch_size,optimizer,learning_rate,run,target_metric,"
        "target_epoch\ntoy,net,16,sgd,0.1,1,0.9,4\ntoy,net,32,sgd,0.1,1,0.9,4\n",
        "power.csv": "dataset,network,batch_size,optimizer,power_limit,time_per_epoch,"
        "average_power\ntoy,net,16,sgd,200,1.5,200\ntoy,net,32,sgd,200,1,200\n",
        "stages.csv": "stage,instruction,frequency,time,energy\n"
        + "".join(
            f"{stage},{way},1400,{1.5 + stage},300\n{stage},{way},700,{2.5 + stage},250\n"
            for stage in (0, 1)
            for way in ("forward", "backward")
        ),
        "limits.json": json.dumps(
            {
                "measurements": [
                    {"power_limit": 300, "energy": 30.5, "time": 0.1},
                    {"power_limit": 200, "energy": 21.5, "time": 0.104},
                ]
            }
        ),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    (folder / "key").chmod(0o600)
    profilers.install(folder / "bin", "rocprof")

    example = folder / "example"
    gputally.run("example", example, "--jobs=40", "--days=2", "--telemetry", "--interval=900")
    (example / "jobs.txt").rename(folder / "jobs.txt")
    (example / "gputally.toml").rename(folder / "site.toml")
    (example / "samples/simulated_gpus.csv").rename(folder / "samples.csv")
    shutil.rmtree(example)
    gputally.run("import", folder / "jobs.txt", "--store", folder / "history.db")
    gputally.run("tune", "batch", "ask", "--state-file", folder / "trials.db", *SIZES.split())
    gputally.run(
        *["predict", "calibrate", folder / "network.csv", folder / "dcgmi.txt"],
        *["--gpu", "a100-40gb", "--calibrations", folder / "calibrations.json"],
    )
    return folder


class Desk:
    """A copy of the inputs, which is also the working, home and temporary folder of a command."""

    def __init__(self, gputally, inputs, folder):
        self.inputs = inputs
        self.folder = shutil.copytree(inputs, folder)
        self.programs = gputally.binary.parent
        # This PATH has none of Slurm's commands.
        self.env = gputally.env | {"PATH": str(folder / "bin"), "TERM": "xterm", "NO_COLOR": "1"}
        self.env |= dict.fromkeys(["HOME", "TMPDIR", "XDG_CONFIG_HOME"], str(folder))

    def fresh(self):
        shutil.rmtree(self.folder)
        shutil.copytree(self.inputs, self.folder)
        return self

    def files(self):
        return {
            str(path.relative_to(self.folder)): path.is_file() and path.read_bytes()
            for path in self.folder.rglob("*")
        }

    def start(self, line, *, prefix=(), env=None, **options):
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        return subprocess.Popen(
            [*prefix, self.programs / line[0], *line[1:]],
            env={name: text for name, text in (self.env | (env or {})).items() if text is not None},
            cwd=self.folder,
            text=True,
            start_new_session=True,
            **streams | options,
        )

    def run(self, command, line=None, **options):
        """A server is told to end as soon as it is up."""
        with self.start(line or command.line(), **options) as process:
            try:
                said = ""
                while command.greeting and (text := process.stderr.readline()):
                    said += text
                    if command.greeting in text:
                        process.terminate()
                stdout, stderr = process.communicate(timeout=3 * PATIENCE_S)
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        return subprocess.CompletedProcess(line, process.returncode, stdout, said + (stderr or ""))

    def run_on_terminal(self, command, columns, line=None):
        """Returns the status, what was shown, and whether the terminal's modes are as they were."""
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 50, columns, 0, 0))
        modes = termios.tcgetattr(ours)
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        with self.start(line or command.line(), **streams) as process:
            os.close(theirs)
            shown = b""
            with contextlib.suppress(OSError):  # That is how a terminal tells that it was closed.
                while piece := os.read(ours, 65536):
                    shown += piece
                    if command.greeting and command.greeting.encode() in piece:
                        process.terminate()
        is_restored = termios.tcgetattr(ours) == modes
        os.close(ours)
        return process.returncode, shown.decode().replace("\r\n", "\n"), is_restored


@pytest.fixture
def desk(gputally, inputs_of_commands, open_folder):
    """Not under `tmp_path`, whose name can be too long for a socket."""
    return Desk(gputally, inputs_of_commands, open_folder / "desk")
