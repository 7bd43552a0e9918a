"""Runs the real gputallyd. Import the fixture `gputallyd` into a test module to use it.

daemon = gputallyd("--enable", "gpu-read", env=driver.env)
daemon.get("/gpu/get_power", gpu_ids=0).json
subprocess.run(job, env=os.environ | driver.unprivileged_env | daemon.env)
"""

import http.client
import json
import os
import re
import signal
import socket
import ssl
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import pytest
from standin.nvml import BINARY as GPUTALLY
from waits import wait_until

BINARY = GPUTALLY.with_name("gputallyd")


def target(path, **query):
    words = {name: str(v).lower() if isinstance(v, bool) else v for name, v in query.items()}
    return f"{path}?{urlencode(words)}" if words else path


class Answer(NamedTuple):
    status: int
    text: str
    headers: dict

    @property
    def json(self):
        return json.loads(self.text)


class Client:
    """The test's own process as a caller. `place` is a socket's path or a port on loopback."""

    def __init__(self, place, token=None, certificate=None):
        self.place, self.token, self.certificate = place, token, certificate

    def connect(self):
        connection = http.client.HTTPConnection("localhost")
        if isinstance(self.place, int):
            connection.sock = socket.create_connection(("127.0.0.1", self.place), timeout=30)
        else:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(str(self.place))
            connection.sock.settimeout(30)
        if self.certificate:
            trust = ssl.create_default_context(cafile=self.certificate)
            connection.sock = trust.wrap_socket(connection.sock, server_hostname="localhost")
        return connection

    def begin(self, method, path, **query):
        connection = self.connect()
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        connection.request(method, target(path, **query), headers=headers)
        return connection

    def call(self, method, path, **query):
        connection = self.begin(method, path, **query)
        response = connection.getresponse()
        answer = Answer(response.status, response.read().decode(), dict(response.headers))
        connection.close()
        return answer

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def post(self, path, **query):
        return self.call("POST", path, **query)

    def write(self, operation, gpu_ids=0, block=True, **query):
        return self.post(f"/gpu/{operation}", gpu_ids=gpu_ids, block=block, **query)

    def set_limit(self, limit_w, **query):
        return self.write("set_power_limit", power_limit_mw=round(limit_w * 1000), **query)

    def open_lease(self, **query):
        return self.post("/lease/open", **query).json["lease"]

    def events(self, path, **query):
        connection = self.begin("GET", path, **query)
        try:
            response = connection.getresponse()
            assert response.headers["Content-Type"].startswith("text/event-stream")
            while line := response.readline():
                if line.startswith(b"data: "):
                    assert response.readline() == b"\n"
                    yield json.loads(line.removeprefix(b"data: "))
        finally:
            connection.close()


class Daemon(Client):
    """With `--mode tcp` or `both` it takes a free `port`. `prefix` is a command to run it under."""

    def __init__(self, folder, *flags, env=None, prefix=()):
        super().__init__(folder / "d.sock")
        self.socket_path = self.place
        self.env = {"GPUTALLYD_SOCKET": str(self.socket_path)}
        self.log_path = folder / "log"
        places = ["--socket-path", self.socket_path, "--tcp-bind-address", "127.0.0.1:0"]
        self.command = [*prefix, BINARY, "serve", *places, *map(str, flags)]
        self.own_env = os.environ | (env or {})

    def launch(self):
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(self.command, env=self.own_env, stderr=log)

    def start(self):
        """Also again, after `stop` or `kill`."""
        self.launch()
        wait_until(lambda: "gputallyd: serving" in self.log() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()
        if port := re.search(r"://127.0.0.1:(\d+)", self.log()):
            self.port = int(port[1])
        return self

    def stop(self, signal_number=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(signal_number)
        return self.process.wait(timeout=60)

    def kill(self):
        self.stop(signal.SIGKILL)

    def log(self):
        return self.log_path.read_text()

    def audit(self, event):
        """Those lines that have been written so far."""
        lines = self.log().splitlines(keepends=True)
        entries = [json.loads(line) for line in lines if line[0] + line[-2:] == "{}\n"]
        return [entry for entry in entries if entry["event"] == event]


def issue_token(key_path, user="alice", scopes="gpu-read,gpu-control,cpu-read", expires="1h"):
    flags = ["--signing-key-path", key_path, "--user", user, "--scope", scopes]
    command = [BINARY, "token", "issue", *flags, "--expires", expires]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture
def gputallyd(open_folder):
    """Starts `gputallyd serve FLAGS...` on a socket that any user can reach."""
    daemons = []

    def start(*flags, **options):
        folder = Path(tempfile.mkdtemp(dir=open_folder))
        folder.chmod(0o755)
        daemons.append(Daemon(folder, *flags, **options))
        return daemons[-1].start()

    yield start
    for daemon in daemons:
        has_crashed = daemon.process.poll() in (-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS)
        daemon.kill()
        assert not has_crashed, daemon.log()
        assert "Sanitizer" not in daemon.log()
