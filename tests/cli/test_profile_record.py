"""`profile record`: with the real nsys, which traces NVTX without a GPU, and with stand-ins."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
from runs import SIGNAL_PRINTER, WAITS, ids, python, rank_env, state_of
from standin import profilers
from waits import PATIENCE_S, wait_until


class Recording:
    def __init__(self, gputally, folder, *args, env):
        self.folder = folder
        self.process = subprocess.Popen(
            [gputally.binary, "profile", "record", "--summary", "summary.json", *map(str, args)],
            env=gputally.env | {"PATH": f"{folder}/bin:/usr/bin:/bin"} | env,
            cwd=folder,
            text=True,
            start_new_session=True,
            **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
        )

    def line(self):
        return self.process.stdout.readline().strip()

    def wait(self, status=0, stdin=""):
        self.stdout, stderr = self.process.communicate(stdin, 3 * PATIENCE_S)
        self.words = " ".join(stderr.split())
        assert self.process.returncode == status, stderr
        return self

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())

    def files(self, name="profile"):
        return sorted(path.name for path in (self.folder / name).glob("[!.]*"))


@pytest.fixture
def record(gputally, tmp_path, save):
    # The machine's own would look for a controller.
    for name in ("squeue", "srun"):
        save("#!/bin/sh\nexit 1\n", f"bin/{name}").chmod(0o755)
    started = []

    def start(*args, **env):
        started.append(Recording(gputally, tmp_path, *args, env=env))
        return started[-1]

    yield start
    for each in started:
        if each.process.poll() is None:
            os.killpg(each.process.pid, signal.SIGKILL)
            each.process.communicate()


@pytest.fixture
def install(tmp_path):
    return lambda *names: profilers.install(tmp_path / "bin", *names)


def ranges_in(export):
    """Each one's name, with its start, end, and whether it ended on another thread."""
    query = """SELECT coalesce(text, value), start, end, endGlobalTid IS NOT NULL
               AND endGlobalTid != globalTid
               FROM NVTX_EVENTS LEFT JOIN StringIds ON id = textId WHERE eventType = 60"""
    with contextlib.closing(sqlite3.connect(export)) as database:
        return {name: rest for name, *rest in database.execute(query)}


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[1])


def processes_with(text):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if text.encode() in (process / "environ").read_bytes():
                found.append(int(process.name))
    return found


WINDOWS = """
import os, sys, threading, gputally
meter = gputally.Meter(simulated_gpus=1)
first = meter.window("first")
second = meter.window("second")
first.end()
other = threading.Thread(target=second.end)
other.start()
other.join()
print(input(), os.getsid(0) == os.getppid())
sys.exit(7)
"""


@pytest.mark.usefixtures("nsys")
def test_nsys_sees_the_meters_windows_and_the_job_is_as_without_it(record, cuda_env, tmp_path):
    # Found beside ncu. In a name, % means something to nsys.
    done = record("--output=a%pb", sys.executable, "-c", WINDOWS, CUDA_HOME=str(cuda_env))
    done.wait(7, stdin="typed\n")
    assert done.stdout == "typed True\n"
    assert done.files("a%pb") == ["rank0.nsys-rep", "rank0.sqlite"]
    assert (tmp_path / "a%pb").stat().st_mode & 0o077 == 0

    ranges = ranges_in(tmp_path / "a%pb/rank0.sqlite")
    first, second = ranges["first"], ranges["second"]
    assert first[0] < second[0] < first[1] < second[1]
    assert (first[2], second[2]) == (False, True)

    assert done.summary["recording"] == {
        "profiler": "nsys",
        "folder": "a%pb",
        "exit_code": 7,
        "has_gpu_work": False,
    }
    assert "no-gpu-work-captured" in ids(done.summary["notices"])


STEPS = """
import os, signal, subprocess, gputally
signal.signal(signal.SIGTERM, lambda *_: None)
meter = gputally.Meter(simulated_gpus=1)
meter.window("early").end()
print("ready", flush=True)
os.read(0, 1)
meter.window("late").end()
subprocess.run(["echo", "went on"], check=True)
"""


LATE_STARTER = """
import os, subprocess
print("ready", flush=True)
os.read(0, 1)
# A loader's worker, and then a program.
if os.fork() == 0:
    os._exit(5)
assert os.waitstatus_to_exitcode(os.wait()[1]) == 5
subprocess.run(["echo", "went on"], check=True)
"""


def test_the_window_ends_before_the_time_limit_and_the_job_runs_on(record, nsys, save, tmp_path):
    save("#!/bin/sh\necho 0:02\n", "bin/squeue").chmod(0o755)
    env = {"GPUTALLY_NSYS": str(nsys), "SLURM_JOB_ID": "77"}
    run = record("--duration=600", *python(LATE_STARTER), **env)
    assert run.line() == "ready"
    wait_until(lambda: "Generated" in (tmp_path / "profile-77/.rank0-of-1.log").read_text())
    assert run.wait().stdout == "went on\n"
    assert "before Slurm's time limit" in run.words
    assert run.files("profile-77") == ["rank0.nsys-rep", "rank0.sqlite"]


def test_the_profiler_outlasts_the_job_though_its_keeper_is_killed(record, install, tmp_path):
    # Under an nsys that has gone, each program that a shell script starts would die at once.
    install("nvprof")
    run = record(*WAITS)
    assert run.line() == "ready"
    shell = int((tmp_path / "profile/.rank0-of-1.log").read_text().split()[-1])
    keeper = parent_of(parent_of(shell))
    assert parent_of(keeper) == run.process.pid
    os.kill(keeper, signal.SIGKILL)
    wait_until(lambda: state_of(keeper) in (None, "Z"))
    # The end of its input would have woken it by now.
    assert wait_until(lambda: state_of(shell) not in ("R", "D") and [state_of(shell)]) == ["S"]
    run.wait(4, stdin="4\n")
    wait_until(lambda: state_of(shell) in (None, "Z"))


def test_term_to_every_process_saves_the_capture_and_lets_the_job_finish(record, nsys, tmp_path):
    run = record(sys.executable, "-c", STEPS, GPUTALLY_NSYS=str(nsys), OURS=str(tmp_path))
    assert run.line() == "ready"
    # As Slurm does, which reaches nsys's daemon too.
    for pid in processes_with(f"OURS={tmp_path}"):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
    wait_until(lambda: "Generated" in (tmp_path / "profile/.rank0-of-1.log").read_text())
    assert run.wait().stdout == "went on\n"
    ranges = ranges_in(tmp_path / "profile/rank0.sqlite")
    assert ("early" in ranges, "late" in ranges) == (True, False)
    wait_until(lambda: not processes_with(f"OURS={tmp_path}"))


def test_a_job_that_ends_before_the_window_is_told_so(record, nsys):
    done = record("--delay", 500, "true", GPUTALLY_NSYS=str(nsys)).wait()
    assert done.files() == []
    assert "The job ended before the window began" in done.words


@pytest.mark.parametrize("name", ["nvprof", "ncu"])
def test_the_real_nvprof_and_ncu_take_our_options(record, cuda_env, tmp_path, name):
    done = record("--profiler", name, "sh", "-c", "echo ran; exit 7", CUDA_HOME=str(cuda_env))
    assert done.wait(7).stdout == "ran\n"
    said = done.words + (tmp_path / "profile/.rank0-of-1.log").read_text()
    # Each checks its options first. Then nvprof goes on without a driver, and ncu does not.
    assert {"nvprof": "gputally's shell is process", "ncu": "CUDA driver"}[name] in said
    assert ids(done.summary["notices"]) == ["no-capture"]


@pytest.mark.parametrize(
    ("name", "flags", "option", "file"),
    [
        ("nvprof", ["--profiler-option=--metrics=ipc"], "--metrics=ipc", "rank0-*.nvprof"),
        ("ncu", ["--skip=3", "--profiler-option=--set=full"], "--launch-skip=3", "rank0.ncu.csv"),
        ("rocprofv3", ["--delay=4"], "--collection-period=4:60:1", "rank0-*_results.json"),
        ("rocprof", [], "--timestamp=on", "rank0.csv"),
    ],
)
def test_each_stand_in_is_found_and_run(record, install, name, flags, option, file):
    program = install(name) / name
    done = record(*flags, "sh", "-c", profilers.JOB + "; echo out; exit 7").wait(7)
    assert done.stdout == "out\n"
    assert "chatter" not in done.words
    assert option in profilers.options_of(program)
    assert "--set=detailed" not in profilers.options_of(program)
    assert [Path(each).match(file) for each in done.files()] == [True]
    assert done.summary["recording"]["has_gpu_work"]
    assert [device["span_ns"] for device in done.summary["devices"]] == [40_000]


@pytest.mark.parametrize(
    ("device", "capability", "admin_only", "expected"),
    [
        ("nvidiactl", "7.0", 1, "nvprof"),
        ("nvidiactl", "8.0", 0, "ncu"),
        ("nvidiactl", "8.0", 1, "torch"),
        ("kfd", "7.0", 0, "rocprofv3"),
    ],
)
def test_the_profiler_suits_the_machine(
    record, install, save, tmp_path, device, capability, admin_only, expected
):
    install(*profilers.PROFILERS)
    save(f"#!/bin/sh\necho {capability}\n", "bin/nvidia-smi").chmod(0o755)
    save("", f"root/dev/{device}")
    save(f"RmProfilingAdminOnly: {admin_only}\n", "root/proc/driver/nvidia/params")
    save("CapEff:\t0000000000000000\n", "root/proc/self/status")
    done = record("true", GPUTALLY_SYSTEM_ROOT=str(tmp_path / "root")).wait()
    assert done.summary["recording"]["profiler"] == expected


@pytest.mark.parametrize(
    ("left", "flags", "period"),
    [
        ("1-00:00:00", ["--delay=100"], "100:60:1"),
        ("UNLIMITED", ["--delay=100"], "100:60:1"),
        # Two minutes are kept for saving, or else half of what is left.
        ("10:00", ["--delay=450"], "450:30:1"),
        ("10:00", ["--delay=900"], "420:60:1"),
        ("1:00", [], "0:30:1"),
    ],
)
def test_the_window_fits_what_squeue_says_is_left(record, install, save, left, flags, period):
    program = install("rocprofv3") / "rocprofv3"
    save(f"#!/bin/sh\necho {left}\n", "bin/squeue").chmod(0o755)
    record(*flags, "true", SLURM_JOB_ID="77").wait()
    assert f"--collection-period={period}" in profilers.options_of(program)


def test_slurms_own_variable_gives_the_limit(record, install):
    program = install("rocprofv3") / "rocprofv3"
    end_s = int(time.time()) + 1000
    record("--duration=9999", "true", SLURM_JOB_ID="77", SLURM_JOB_END_TIME=str(end_s)).wait()
    period = profilers.options_of(program)[-1]
    assert end_s - time.time() - 120 <= int(period.split(":")[1]) <= 880


def test_a_process_that_used_no_gpu_does_not_count_against_its_rank(record, install):
    install("rocprofv3")
    idle = profilers.JOB.replace('"kernel"', '"cpu_op"')
    done = record("sh", "-c", 'sh -c "$0"; sh -c "$1"', profilers.JOB, idle).wait()
    assert len(done.files()) == 2
    assert done.summary["recording"]["has_gpu_work"]
    assert not record("sh", "-c", idle).wait().summary["recording"]["has_gpu_work"]


@pytest.mark.parametrize(
    ("env_of", "folder"),
    [
        (lambda rank: rank_env(rank, 3), "profile-77.0"),
        (lambda rank: {"OMPI_COMM_WORLD_RANK": str(rank), "OMPI_COMM_WORLD_SIZE": "3"}, "profile"),
        (lambda rank: rank_env(0, 1, RANK=rank, WORLD_SIZE=3), "profile-77.0"),
    ],
    ids=["slurm", "mpi", "torchrun"],
)
def test_each_rank_has_a_file_and_the_last_reports(record, install, env_of, folder):
    install("rocprof")
    jobs = [profilers.JOB, "true", profilers.JOB.replace("gemm", "other")]
    runs = [record("sh", "-c", job, **env_of(rank)) for rank, job in enumerate(jobs)]
    assert sum("no capture of 1 rank: 1." in run.wait().words for run in runs) == 1
    assert runs[0].files(folder) == ["rank0.csv", "rank2.csv"]
    assert [device["rank"] for device in runs[0].summary["devices"]] == [0, 2]
    assert not runs[0].summary["recording"]["has_gpu_work"]


def test_no_run_replaces_or_joins_an_earlier_one(record, install):
    install("rocprof")
    for _ in range(2):
        record("sh", "-c", profilers.JOB).wait()
    for rank in "10":
        done = record("sh", "-c", profilers.JOB, RANK=rank, WORLD_SIZE="2").wait()
    assert done.files() == done.files("profile-2") == ["rank0.csv"]
    assert done.files("profile-3") == ["rank0.csv", "rank1.csv"]


def test_a_file_from_nvprof_is_no_proof_of_success(record, install):
    install("nvprof")
    refusal = "==7== Warning: ERR_NVGPUCTRPERM - The user does not have permission to profile"
    log = f"==7== NVPROF is profiling process 7, command: a.out\n{refusal} on the target device."
    done = record("sh", "-c", f"echo '{log}' >profile/rank0-7.log").wait()
    assert "NVreg_RestrictProfilingToAdminUsers" in done.words
    assert not done.summary["recording"]["has_gpu_work"]


def test_a_raw_stream_from_nsys_is_explained(record, save):
    save(profilers.NSYS_WITHOUT_LIBDW, "bin/nsys").chmod(0o755)
    done = record("--profiler=nsys", "sh", "-c", "exit 7").wait(7)
    assert done.files() == ["rank0.qdstrm"]
    assert ids(done.summary["notices"]) == ["capture-unconverted"]
    assert not done.summary["recording"]["has_gpu_work"]
    for part in ("libdw.so.1", "Install elfutils", "--input-file profile/rank0.qdstrm"):
        assert part in done.words


def test_each_signal_reaches_the_job_once(record, install):
    install("nvprof")
    run = record(*python(SIGNAL_PRINTER))
    assert run.line() == "ready"
    for send, number in [(os.kill, signal.SIGUSR1), (os.killpg, signal.SIGINT)]:
        send(run.process.pid, number)
        assert run.line() == f"got {number.name}"
    assert run.wait(stdin="\n").stdout == ""


@pytest.mark.parametrize("name", ["nvprof", "ncu"])
def test_statuses_are_as_under_run(record, install, name):
    install(name)
    assert "command not found" in record("no-such-program").wait(127).words
    assert "no command" in record().wait(125).words
    assert "there is no nsys here" in record("--profiler", "nsys", "true").wait(125).words
    if name != "ncu":
        record("sh", "-c", "kill -USR2 $$").wait(-signal.SIGUSR2)


@pytest.mark.parametrize(
    ("flag", "reason"),
    [("--profiler-option=--wrong", "invalid option"), ("--output=/dev/null/x", "cannot create")],
)
def test_the_job_runs_though_the_profiler_cannot(record, install, flag, reason):
    install("nvprof")
    done = record(flag, "sh", "-c", "echo ran; exit 3").wait(3)
    assert done.stdout == "ran\n"
    assert reason in done.words
    assert "the job runs without a profiler" in done.words


def test_around_srun_it_gives_the_line_to_use(record):
    done = record("--delay=5", "srun", "-n", 4, "python", "a b.py").wait(125)
    assert (
        "srun -n 4 gputally profile record --summary summary.json --delay=5 -- python 'a b.py'"
        in done.words
    )
