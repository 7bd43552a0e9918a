"""Real processes that hold leases, and do what a test tells them."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from waits import wait_until

PROGRAM = """
import json, os, sys, time
import gputally
from gputally import GpuLease
for line in sys.stdin:
    answer = None
    try:
        exec(json.loads(line))
    except gputally.ControlError as error:
        answer = {"reason": error.reason, "text": str(error)}
    print(json.dumps(answer), flush=True)
"""


def journals():
    return sorted(Path(os.environ["GPUTALLY_STATE_DIR"]).glob("gputally-*/*.json"))


def guards():
    """Those of this test's journals, and no other's."""
    mark = f"GPUTALLY_GUARD_OF={os.environ['GPUTALLY_STATE_DIR']}/".encode()
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "comm").read_text() == "gputally-guard\n" and mark in (
                process / "environ"
            ).read_bytes():
                found.append(int(process.name))
        except OSError:
            continue
    return found


def has_ended(pid):
    """A dying process loses its environment, and so leaves `guards`, before it closes its pipes."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True
    return "State:\tZ" in status and "Threads:\t1\n" in status


def kill_guards():
    doomed = guards()
    for guard in doomed:
        # One whose job has ended goes by itself.
        with contextlib.suppress(ProcessLookupError):
            os.kill(guard, signal.SIGKILL)
    wait_until(lambda: all(map(has_ended, doomed)))


class Job(subprocess.Popen):
    """In a process group of its own, and with no gputally command within reach."""

    def __init__(self, env):
        super().__init__(
            [sys.executable, "-c", PROGRAM],
            env=os.environ | {"PATH": "/nonexistent"} | env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )

    def tell(self, code):
        print(json.dumps(code), file=self.stdin, flush=True)

    def ask(self, code):
        """What it leaves in `answer`, or else its ControlError."""
        self.tell(code)
        return json.loads(self.stdout.readline())

    def do(self, code):
        assert self.ask(code) is None
        return self

    def value(self, expression):
        return self.ask(f"answer = {expression}")

    def cap(self, limit_w=200):
        return self.do(f"lease = GpuLease(); lease.set_power_limit_w({limit_w})")

    def kill_with_guard(self):
        kill_guards()
        self.kill()
        self.wait()


ENDINGS = {
    "return": lambda job: job.stdin.close(),
    "exception": lambda job: job.tell("raise RuntimeError"),
    "C exit": lambda job: job.tell("import ctypes; ctypes.CDLL(None).exit(0)"),
    "_exit": lambda job: job.tell("os._exit(0)"),
    "TERM": lambda job: job.terminate(),
    "KILL": lambda job: job.kill(),
    "KILL of the group": lambda job: os.killpg(job.pid, signal.SIGKILL),
}
