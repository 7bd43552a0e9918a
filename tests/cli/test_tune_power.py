"""`gputally tune power -- COMMAND`, with toy jobs on the stand-in for NVML."""

import contextlib
import fcntl
import http.server
import json
import os
import pty
import random
import signal
import struct
import subprocess
import sys
import termios
import threading
import time
import tty
from pathlib import Path

import pytest
from runs import SIGNAL_PRINTER, python, warnings
from standin.nvml import Gpu
from waits import PATIENCE_S, wait_until

# At 200 W this GPU takes 1.19 times as long as at 400 W, where it draws 300 W. So it saves 20%.
TWO_LIMITS = ["--objective", "energy", "--min-limit", 200, "--limit-step", 200]
SAVING, SLOWDOWN = 0.204, 0.1945

# Steps until the search has saved its profile. It never flushes.
TOY = """
import itertools, os, sys, time
from standin.nvml import work
for step in itertools.count(1):
    work(0.02)
    {report}
    if os.path.exists("profile.json"): break
"""
UNTIL_INPUT = """
import itertools, os, select
for step in itertools.count(1):
    {report}
    if select.select([0], [], [], 0.01)[0]: break
"""
REPORTS = {
    "lines": ("loss=", 'print("loss=0.5")'),
    "bar": (r"(\d+)/\d+", r'step % 3 or os.write(2, b"\r\x1b[32m%d\x1b[0m/9999 [it/s]" % step)'),
}


@pytest.fixture
def driver(nvidia):
    return nvidia(Gpu(power_w=300, tick_s=0))


@pytest.fixture
def tune(gputally, tmp_path, driver):
    """Starts the command in `tmp_path`, in a session of its own."""
    processes = []

    def start(*args, env=driver.env, **options):
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        environment = gputally.env | env | {"PYTHONPATH": str(Path(__file__).parent.parent)}
        environment.pop("PYTHONUNBUFFERED", None)
        process = subprocess.Popen(
            [gputally.binary, "tune", "power", "--summary", "summary.json", *map(str, args)],
            env=environment,
            cwd=tmp_path,
            start_new_session=True,
            **streams | options,
        )
        processes.append(process)
        return process

    yield start
    for process in processes:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError):
            process.__exit__(None, None, None)


@pytest.fixture
def finish(tmp_path):
    """Waits for the status, and gives the output, the errors and the summary."""

    def wait(process, status=0, stdin=None):
        output, errors = process.communicate(stdin, timeout=PATIENCE_S)
        assert process.returncode == status, errors
        summary = tmp_path / "summary.json"
        return output, errors, json.loads(summary.read_text()) if summary.exists() else None

    return wait


def assert_tuned(summary):
    assert summary["state"] == "tuned"
    assert (summary["chosen_limit_w"], summary["baseline_limit_w"]) == (200, 400)
    # A loaded machine adds time to every step, which lessens the slowdown and adds to the saving.
    assert summary["energy_saving"] == pytest.approx(
        SAVING, abs=0.1 + summary["energy_saving_margin"]
    )
    assert summary["slowdown"] == pytest.approx(SLOWDOWN, abs=0.1 + summary["slowdown_margin"])


@pytest.mark.parametrize("kind", REPORTS)
def test_tunes_by_the_output_and_then_reuses_its_profile(tune, finish, driver, kind):
    pattern, report = REPORTS[kind]
    flags = [*TWO_LIMITS, "--profile", "profile.json", "--workload", "toy", "--progress", pattern]
    _, errors, summary = finish(tune(*flags, "--", sys.executable, "-c", TOY.format(report=report)))
    assert_tuned(summary)
    # The cost prices time at the 700 W that the GPU allows.
    found, chosen = (row["energy_j"] + 700 * row["time_s"] for row in summary["limits"])
    assert summary["limits"][1]["relative_cost"] == pytest.approx(chosen / found)
    assert b"200 W gives the least energy" in errors
    assert driver.settings().limit_w == 400

    again = tune(*flags, "--", sys.executable, "-c", UNTIL_INPUT.format(report=report))
    driver.wait_for(limit_w=200)
    assert finish(again)[2]["is_from_profile"]
    assert driver.settings().limit_w == 400


def test_a_choice_that_its_own_figures_do_not_bear_out_says_so(tune, finish, driver, tmp_path):
    pattern, report = REPORTS["lines"]
    flags = [*TWO_LIMITS, "--profile", "profile.json", "--workload", "toy", "--progress", pattern]
    _, errors, _ = finish(tune(*flags, "--", sys.executable, "-c", TOY.format(report=report)))
    assert b"show no gain" not in b" ".join(errors.split())

    profile = json.loads((tmp_path / "profile.json").read_text())
    found, chosen = profile["points"]
    chosen["energy_j"] = 1.003 * found["energy_j"]
    (tmp_path / "profile.json").write_text(json.dumps(profile))
    again = tune(*flags, "--", sys.executable, "-c", UNTIL_INPUT.format(report=report))
    driver.wait_for(limit_w=200)
    words = b" ".join(finish(again)[1].split())
    assert b"200 W is expected to give the least energy" in words
    assert b"Its own figures show no gain" in words


def test_a_limit_that_is_being_tried_lapses_while_no_steps_come(tune, finish, driver):
    process = tune(*TWO_LIMITS, "--progress", "step", "--", "cat")

    def step_until_capped():
        while driver.settings().limit_w != 200:
            os.write(process.stdin.fileno(), b"step\n")
            assert process.stdout.readline() == b"step\n"
            time.sleep(0.02)

    step_until_capped()
    driver.wait_for(limit_w=400)
    step_until_capped()
    assert finish(process)[2]["state"] == "searching"


def test_without_permission_the_job_runs_untouched(tune, finish, driver):
    job = python("import time\nfor _ in range(60): print('step', flush=True); time.sleep(0.01)")
    process = tune("--progress", "step", "--", *job, env=driver.unprivileged_env)
    output, errors, summary = finish(process)
    assert (output, summary["state"], summary["energy_saving"]) == (b"step\n" * 60, "off", None)
    assert b"administrator" in errors
    assert b"gputallyd" in errors
    assert driver.history() == []


def test_passes_on_every_byte_and_says_that_nothing_matched(tune, finish):
    data = random.Random(1).randbytes(3_000_000) + b"x" * 500_000 + b"\niter 7"
    job = ["sh", "-c", r"cat; echo; printf 'a\r\0\377' >&2; exit 7"]
    output, errors, summary = finish(tune("--progress", "training step", "--", *job), 7, data)
    assert output == data + b"\n"
    assert errors.startswith(b"a\r\0\377\nTuning the power limit")
    assert "never matched" in warnings(summary)["pattern-unmatched"]["text"]
    assert (summary["exit_code"], summary["chosen_limit_w"]) == (7, None)


def test_merged_streams_keep_their_order_and_json_comes_last(tune, finish):
    job = ["sh", "-c", "for i in $(seq 300); do echo out $i; echo err $i >&2; done"]
    output, _, summary = finish(
        tune("--progress", "out", "--json", "--", *job, stderr=subprocess.STDOUT)
    )
    lines = b"".join(b"out %d\nerr %d\n" % (i, i) for i in range(1, 301))
    assert output.startswith(lines)
    assert json.JSONDecoder().raw_decode(output[len(lines) :].decode())[0] == summary


def test_a_program_that_buffers_is_named_and_cured(tune, finish):
    job = python("import sys\nfor _ in range(100): print('step')\nsys.stdin.read()")
    assert "output-buffered" in warnings(finish(tune("--progress", "step", "--", *job))[2])
    cured = tune("--progress", "step", "--terminal", "--", *job)
    assert cured.stdout.read(500) == b"step\n" * 100


def test_a_terminal_stays_one(tune, finish):
    near, far = pty.openpty()
    tty.setraw(far)
    fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", 31, 117, 0, 0))
    job = python("import os; print(os.isatty(1), os.isatty(2), *os.get_terminal_size())")
    finish(tune("--progress", "True", "--", *job, stdout=far))
    assert os.read(near, 100) == b"True False 117 31\n"
    os.close(near)
    os.close(far)


def test_a_reader_that_leaves_breaks_the_jobs_pipe(tune):
    process = tune("--progress", "y", "--", "yes")
    process.stdout.close()
    assert process.wait(PATIENCE_S) == -signal.SIGPIPE


def test_says_when_a_full_disk_loses_the_output(tune, finish):
    with Path("/dev/full").open("wb") as full:
        errors = finish(tune("--progress", "1", "--", "seq", 100_000, stdout=full))[1]
    assert errors.count(b"output is being lost: No space left on device") == 1


def test_signals_reach_the_job_once(tune, finish):
    process = tune("--progress", "got", "--", *python(SIGNAL_PRINTER))
    assert process.stdout.readline() == b"ready\n"
    for send, number in [
        (os.kill, signal.SIGTERM),
        (os.killpg, signal.SIGINT),
        (os.kill, signal.SIGHUP),
    ]:
        send(process.pid, number)
        assert process.stdout.readline() == f"got {number.name}\n".encode()
    assert finish(process, stdin=b"\n")[0] == b""


def test_the_job_outlives_its_tuner(tune, finish):
    process = tune("--progress", "step", "--", "sh", "-c", "echo ready; read _; seq 100000")
    assert process.stdout.readline() == b"ready\n"
    tuner = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()[0]
    os.kill(int(tuner), signal.SIGKILL)
    output, errors, _ = finish(process, stdin=b"\n")
    assert (len(output.split()), b"the tuner died" in errors) == (100_000, True)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--progress", "(", "--", "touch", "ran"], 125, b"no regular expression"),
        (["--", "touch", "ran"], 125, b"--progress"),
        (["--progress", "a", "--carbon", "absent.csv", "--", "touch", "ran"], 125, b"absent.csv"),
        (
            ["--progress", "a", "--eta", 1, "--max-slowdown", 0.1, "--", "touch", "ran"],
            125,
            b"bounds",
        ),
        (["--progress", "a", "--", "no-such-program"], 127, b"command not found"),
    ],
)
def test_a_mistake_starts_no_job(tune, finish, tmp_path, flags, status, message):
    assert message in finish(tune(*flags), status)[1]
    assert not (tmp_path / "ran").exists()


@contextlib.contextmanager
def inference_server(driver, waiting):
    """With requests waiting it works at its GPU's pace, and otherwise at its clients'."""
    lock = threading.Lock()

    class Page(http.server.BaseHTTPRequestHandler):
        tokens, read_s, scrapes = 0, time.monotonic(), 0

        def do_GET(self):
            with lock:
                before_s, Page.read_s = Page.read_s, time.monotonic()
                Page.tokens += (
                    1000 * (Page.read_s - before_s) / (driver.slowdown() if waiting else 2)
                )
                Page.scrapes += 1
            self.send_response(200)
            self.end_headers()
            page = f"vllm:generation_tokens_total {Page.tokens:.0f}\n"
            self.wfile.write(f'{page}vllm:num_requests_waiting{{engine="0"}} {waiting}\n'.encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"127.0.0.1:{server.server_port}", Page
        finally:
            server.shutdown()


def test_tunes_a_saturated_server_by_its_tokens(tune, finish, driver, tmp_path):
    with inference_server(driver, waiting=3) as (url, _):
        process = tune(*TWO_LIMITS, "--profile", "profile.json", "--units-url", url, "--", "cat")
        wait_until((tmp_path / "profile.json").exists)
        summary = finish(process)[2]
    assert_tuned(summary)
    assert (summary["unit"], warnings(summary)) == ("token", {})


def test_claims_no_saving_of_a_server_that_keeps_up(tune, finish, driver):
    with inference_server(driver, waiting=0) as (url, page):
        process = tune(*TWO_LIMITS, "--units-url", url, "--", "cat")
        wait_until(lambda: page.scrapes > 12)
        summary = finish(process)[2]
    assert (summary["energy_saving"], list(warnings(summary))) == (None, ["server-unsaturated"])
    assert {change.value for change in driver.history()} <= {400}
