"""A folder in which to run the programs, with no Slurm, no daemon and no profiler but our own."""

import json
import shlex
import shutil
import subprocess
from contextlib import contextmanager

from daemons import Client
from servers import Server


class Site:
    def __init__(self, gputally, folder):
        self.binary, self.folder = gputally.binary, folder
        (folder / "bin").mkdir()
        for tool in ("sed", "sh", "sleep"):
            (folder / "bin" / tool).symlink_to(shutil.which(tool))
        self.env = gputally.env | {
            "PATH": str(folder / "bin"),
            "GPUTALLYD_SOCKET": str(folder / "no-daemon.sock"),
        }

    def save(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def finish(self, line, *more):
        words = [self.binary, *shlex.split(line), *map(str, more)]
        return subprocess.run(
            words, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=60
        )

    def run(self, line, *more):
        """3 is the status of a check that has found something."""
        done = self.finish(line, *more)
        assert done.returncode in (0, 3), f"gputally {line}\n{done.stderr}"
        return done.stdout

    def json(self, line, *more):
        return json.loads(self.run(line, *more, "--json"))

    @contextmanager
    def serving(self, line):
        """A client of that command, which listens on a free port of loopback."""
        with Server(self.binary, *shlex.split(line), env=self.env, cwd=self.folder) as server:
            yield Client(server.port)


def send(client, method, path, body=None):
    """The answer to a request that must succeed."""
    connection = client.connect()
    headers = {"Authorization": f"Bearer {client.token}"} if client.token else {}
    text = body if body is None or isinstance(body, str) else json.dumps(body)
    connection.request(method, path, text, headers)
    response = connection.getresponse()
    answer = response.read()
    connection.close()
    assert response.status < 300, (method, path, answer)
    return json.loads(answer or "null")
