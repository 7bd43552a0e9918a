"""The figures in docs/limits.md, and the means to run the command under caps."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MIB = 1 << 20
UNITS = {"KiB": 1024, "MiB": MIB}
TABLE = (ROOT / "docs/limits.md").read_text()
FIGURES = {
    what: int(number.replace(",", "")) * UNITS.get(unit, 1)
    for what, number, unit in re.findall(r"^\|[^|]*\| ([^|]+) \| ([\d,]+) ?(\w*) \|", TABLE, re.M)
}


def caps(memory_mib=1536):
    return [shutil.which("prlimit"), f"--as={memory_mib * MIB}", "--cpu=20"]


@pytest.fixture
def capped(gputally, tmp_path):
    """Runs the command with little memory and time. Gives its status, and all that it printed."""

    def run(*words, env=None, **memory):
        done = subprocess.run(
            [*caps(**memory), gputally.binary, *words],
            capture_output=True,
            text=True,
            env=gputally.env | (env or {}),
            cwd=tmp_path,
            timeout=300,
            check=False,
        )
        assert done.returncode in (0, 1, 2, 3, 125), done.stderr
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    return run
