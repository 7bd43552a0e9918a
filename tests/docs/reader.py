"""The folder and the shell of someone who tries what a page shows."""

import contextlib
import os
import shutil
import signal
import subprocess
import time

from markdown_pages import ROOT
from standin.slurm_commands import SlurmCommands, job

TOOLS = ["basename", "cat", "cp", "head", "ln", "mktemp", "sed", "sleep"]


class Reader:
    """Has the examples, and a made-up Slurm that has job 1234.

    Nothing else is on its PATH, so that no page can reach the machine's own Slurm or profilers.
    """

    def __init__(self, gputally, folder, request):
        self.folder = folder
        self.fixture = request.getfixturevalue
        self._request = request
        # What the page's text must give way to, such as a host's name to a server of the test's.
        self.changes = {}
        # Lines that come before the page's own, and define what it leaves to the reader.
        self.before = {"sh": "", "python": ""}

        now = int(time.time())
        self.bin = folder / ".local/bin"
        self.bin.parent.mkdir()
        self.slurm = SlurmCommands(self.bin, jobs=[job(1234, now - 9000, now - 1800)])
        self.env = gputally.env | self.slurm.env
        self.env |= dict.fromkeys(["HOME", "TMPDIR", "XDG_CONFIG_HOME"], str(folder))
        for name in ("gputally", "gputallyd"):
            (self.bin / name).symlink_to(gputally.binary.with_name(name))
        self.allow(*TOOLS)
        # A link to it would leave its virtual environment.
        self.program("python", f'exec "{ROOT}/build/bin/python" "$@"')
        (folder / "examples").symlink_to(ROOT / "examples")

    def allow(self, *tools):
        for tool in tools:
            (self.bin / tool).symlink_to(shutil.which(tool))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def program(self, name, script):
        """On the PATH, unless its name begins with `./`."""
        place = name if name.startswith("./") else self.bin / name
        self.write(place, f"#!{shutil.which('bash')} -eu\n{script}\n").chmod(0o755)

    def keep(self, context):
        """Enters it until the test ends."""
        stack = contextlib.ExitStack()
        self._request.addfinalizer(stack.close)
        return stack.enter_context(context)

    def run(self, script):
        """Returns the status and the output. What the script leaves running is killed."""
        log = self.folder / ".output"
        with log.open("w") as output:
            shell = subprocess.Popen(
                [shutil.which("bash"), "-euo", "pipefail", "-c", script],
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            return shell.wait(600), log.read_text()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()

    def prepare(self, script):
        status, output = self.run(script)
        assert status == 0, output
