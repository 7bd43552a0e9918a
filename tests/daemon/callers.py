import contextlib
import itertools
import os
import subprocess
import sys
from pathlib import Path

import pytest
from daemons import Answer, Client, target


def caller_command(daemon, uid=None):
    program = Path(__file__).with_name("caller.py")
    return [sys.executable, "-IS", program, daemon.socket_path, str(uid or os.getuid())]


class Caller(Client):
    """Another process, which may be another user's, as a caller."""

    def __init__(self, daemon, uid=None):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            caller_command(daemon, uid), stdin=pipe, stdout=pipe, text=True
        )

    def call(self, method, path, **query):
        print(method, target(path, **query), file=self.process.stdin, flush=True)
        status, _, text = self.process.stdout.readline().partition(" ")
        return Answer(int(status), text.strip(), {})


def allowed_gpus(client):
    return [int(id) for id, gpu in client.get("/gpu/get_controls").json.items() if gpu["allowed"]]


@pytest.fixture
def caller():
    """Starts a `Caller`."""
    with contextlib.ExitStack() as stack:

        def start(daemon, uid=None):
            if uid and os.geteuid() != 0:
                pytest.skip("acting as a second user needs root")
            started = Caller(daemon, uid)
            stack.enter_context(started.process)
            return started

        yield start


@pytest.fixture
def private_file(tmp_path):
    """Writes a file as an administrator would, and returns its path."""
    numbers = itertools.count()

    def write(text, mode=0o600):
        path = tmp_path / f"file{next(numbers)}"
        path.write_text(text)
        path.chmod(mode)
        return path

    return write
