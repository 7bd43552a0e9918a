"""Streams, signals, the terminal and the exit status are as without `gputally run`."""

import contextlib
import os
import pty
import re
import select
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from runs import SIGNAL_PRINTER, WAITS, has_ended, python, state_of
from waits import PATIENCE_S, wait_until

NAMES = ["HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "CONT", "WINCH"]
SIGNALS = [signal.Signals[f"SIG{name}"] for name in NAMES]


def test_words_and_bytes_pass_untouched(gputally):
    words = ["[a,b]", "{}", "", "--help", "--", "report", "-q", "a b", "--summary=x"]
    done = gputally.run("run", "printf", "%s|", *words)
    assert done.stdout == "".join(f"{word}|" for word in words)
    assert gputally.run("run", "--", "cat", stdin=b"a\0b\r\n").stdout == "a\0b\r\n"


@pytest.mark.parametrize("status", [0, 1, 125, 127, 255])
def test_the_status_is_the_jobs(start, status):
    run = start(*WAITS).end(status).wait(status)
    assert run.summary["exit_code"] == status


@pytest.mark.parametrize("fatal", [signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV, signal.SIGPIPE])
def test_a_fatal_signal_is_raised_again(start, fatal):
    run = start("sh", "-c", f"ulimit -c 0; kill -{fatal.value} $$").wait(-fatal)
    assert run.summary["exit_code"] == 128 + fatal


def test_a_command_that_cannot_start_has_the_shells_status(start, save):
    run = start("no-such-command").wait(127)
    assert run.stderr == "gputally: no-such-command: command not found\n"
    assert run.summary["exit_code"] == 127
    script = save("exit 9\n")
    assert "Permission denied" in start(script).wait(126).stderr
    script.chmod(0o700)
    start(script).wait(9)


def test_the_job_inherits_exactly_what_gputally_did(gputally):
    def prepare():
        signal.pthread_sigmask(signal.SIG_SETMASK, {signal.SIGUSR1})
        for each in (signal.SIGHUP, signal.SIGCHLD):
            signal.signal(each, signal.SIG_IGN)
        os.dup2(1, 7)
        os.close(0)

    def output(*command):
        options = {"env": gputally.env, "close_fds": False, "preexec_fn": prepare}
        return subprocess.run(command, capture_output=True, check=True, **options).stdout

    for command in (
        ["grep", "^Sig[BI]", "/proc/self/status"],
        ["ls", "/proc/self/fd"],
        ["env"],
        ["cat", "/proc/self/limits"],
    ):
        assert output(gputally.binary, "run", "--simulate", "1", *command) == output(*command)


def test_a_stream_that_the_job_closes_is_closed(start):
    run = start("--simulate", 1, "sh", "-c", "exec >&-; read status")
    assert run.process.stdout.read() == ""
    assert run.process.poll() is None
    run.end().wait()


def test_a_process_that_the_job_leaves_is_not_waited_for(start):
    start("sh", "-c", "exec 3<&0; cat <&3 >/dev/null 2>&1 &").wait()


def one_by_one(run, number):
    """As Slurm signals a step."""
    for pid in [run.pid, *run.children()]:
        os.kill(pid, number)


@pytest.mark.parametrize(
    "send",
    [lambda run, n: os.kill(run.pid, n), lambda run, n: os.killpg(run.pid, n), one_by_one],
    ids=["gputally", "group", "each"],
)
def test_each_signal_arrives_once_and_ends_nothing(start, send):
    run = start("--simulate", 1, *python(SIGNAL_PRINTER)).ready()
    for number in SIGNALS:
        send(run, number)
        assert run.line() == f"got {number.name}"
    # Signals are passed on in order, so any repeat would come before this one.
    os.kill(run.pid, signal.SIGRTMIN)
    assert run.line() == "got SIGRTMIN"
    assert run.end().wait().stdout == ""
    assert run.summary["gpus"][0]["energy_j"] > 0


def is_pending(pid, number):
    mask = re.search(r"ShdPnd:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1]
    return bool(int(mask, 16) >> (number - 1) & 1)


def test_a_cont_that_a_stop_has_overtaken_is_not_passed_on(start):
    run = start(*python(SIGNAL_PRINTER)).ready()
    witness = run.children()[2]
    # This holds gputally between taking CONT and passing it on.
    os.kill(witness, signal.SIGSTOP)
    wait_until(lambda: state_of(witness) == "T")
    os.kill(run.pid, signal.SIGCONT)
    wait_until(lambda: not is_pending(run.pid, signal.SIGCONT))
    os.kill(run.pid, signal.SIGTSTP)
    # From another sender, or it would pass for the first CONT.
    subprocess.run(["sh", "-c", f"kill -CONT {witness}"], check=True)
    os.kill(run.pid, signal.SIGRTMIN)
    assert run.line() == "got SIGRTMIN"
    run.end().wait()


def test_the_witness_goes_by_the_jobs_name_for_pkill(start):
    run = start(*WAITS).ready()
    witness = Path(f"/proc/{run.children()[2]}")
    line = "witness: " + " ".join(WAITS)
    wait_until(lambda: (witness / "cmdline").read_text().rstrip("\0") == line)
    assert (witness / "comm").read_text() == "witness\n"
    run.end().wait()


def test_kill_takes_the_job_and_leaves_a_summary(start):
    run = start("--simulate", 1, *WAITS).ready()
    children = run.children()
    run.process.kill()
    wait_until(lambda: all(map(has_ended, children)))
    assert run.summary["exit_code"] is None
    assert run.summary["gpus"][0]["energy_j"] > 0


def test_a_job_that_is_stopped_and_continued_by_its_own_pid_still_ends(start):
    run = start(*WAITS).ready()
    job = run.children()[1]
    os.kill(job, signal.SIGSTOP)
    wait_until(lambda: state_of(job) == "T")
    os.kill(job, signal.SIGCONT)
    run.end(4).wait(4)


class Shell:
    """An interactive bash on a terminal."""

    def __init__(self, gputally):
        env = gputally.env | {"PS1": "prompt> ", "TERM": "xterm", "HISTFILE": ""}
        env.pop("NO_COLOR", None)
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"], env)
        self.binary = str(gputally.binary)
        self.unread = ""
        self.expect("prompt> ")

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def run(self, *command, then=""):
        line = shlex.join([self.binary, "run", "--simulate", "1", "--", *map(str, command)])
        self.type(f"{line} {then}\n")

    def expect(self, text):
        """Returns what came before it."""
        deadline = time.monotonic() + PATIENCE_S
        while text not in self.unread:
            left_s = max(0, deadline - time.monotonic())
            assert select.select([self.terminal], [], [], left_s)[0], self.unread
            self.unread += os.read(self.terminal, 65536).decode(errors="replace")
        before, _, self.unread = self.unread.partition(text)
        return before

    def status(self):
        self.expect("prompt> ")
        self.type("echo status $?.\n")
        self.expect("$?.")
        self.expect("status ")
        return int(self.expect("."))


@pytest.fixture
def shell(gputally):
    shell = Shell(gputally)
    yield shell
    os.close(shell.terminal)
    with contextlib.suppress(ChildProcessError):
        os.waitpid(shell.pid, 0)


def test_ctrl_c_reaches_the_job_once(shell, save):
    shell.run(sys.executable, "-I", save(SIGNAL_PRINTER))
    shell.expect("ready\r\n")
    shell.type("\x03")
    shell.expect("got SIGINT")
    os.kill(os.tcgetpgrp(shell.terminal), signal.SIGRTMIN)
    assert "got" not in shell.expect("got SIGRTMIN")
    shell.type("\n")
    assert "\x1b[" in shell.expect("GPU energy")
    assert shell.status() == 0


def test_ctrl_c_ends_a_plain_job_with_a_summary(shell):
    shell.run(*WAITS)
    shell.expect("ready\r\n")
    shell.type("\x03")
    shell.expect("ended by signal 2")
    assert shell.status() == 130


def test_ctrl_z_stops_it_and_fg_goes_on(shell):
    shell.run(*WAITS)
    shell.expect("ready\r\n")
    gputally = os.tcgetpgrp(shell.terminal)
    for _ in range(2):
        shell.type("\x1a")
        shell.expect("Stopped")
        assert shell.status() == 128 + signal.SIGTSTP
        shell.expect("prompt> ")
        shell.type("fg\n")
        wait_until(lambda: state_of(gputally) == "S")
    shell.type("6\n")
    assert shell.status() == 6


def test_a_background_job_stops_for_input(shell):
    shell.type("set -b\n")
    shell.expect("prompt> ")
    shell.run(*WAITS, then="&")
    shell.expect("Stopped")
    shell.type("fg\n")
    wait_until(lambda: os.tcgetpgrp(shell.terminal) != shell.pid)
    shell.type("5\n")
    shell.expect("exit status 5")


def test_a_job_that_ignores_ctrl_z_keeps_the_terminal(shell):
    shell.run("sh", "-c", "trap '' TSTP; " + WAITS[-1])
    shell.expect("ready\r\n")
    shell.type("\x1a")
    shell.expect("^Z")
    shell.type("7\n")
    assert "Stopped" not in shell.expect("exit status 7")
