"""Runs `gputally serve` or `gputally watch` on a port of loopback that it chooses itself."""

import re
import subprocess


class Server:
    """`command` lacks only `--listen`, and `options` are Popen's. As a context, it ends by KILL."""

    def __init__(self, *command, **options):
        self.process = subprocess.Popen(
            [*map(str, command), "--listen", "0"], stderr=subprocess.PIPE, text=True, **options
        )
        said = self.process.stderr.readline()
        found = re.search(r"http://127\.0\.0\.1:(\d+)", said)
        assert found, said + self.kill()
        self.url, self.port = found[0], int(found[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        """Returns the rest of its messages."""
        self.process.kill()
        return self.process.communicate(timeout=60)[1]
