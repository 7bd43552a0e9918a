import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ENVIRONMENT = {
    # Zeus's dependencies take seconds to compile, in each of its processes.
    "PYTHONDONTWRITEBYTECODE": "",
    "PYTHONPYCACHEPREFIX": str(HERE.parent.parent / "build/bytecode"),
}


class Library:
    """Runs programs written for Zeus, on Zeus itself or with only their imports changed."""

    def __init__(self, package, python, folder):
        self.package, self.python, self.folder = package, python, folder
        folder.mkdir()
        shutil.copy(HERE / "programs/pretend_torch.py", folder)
        # Zeus's optimiser would spend seconds on importing it.
        (folder / "transformers.py").write_text("raise ModuleNotFoundError")

    def run(self, source, *arguments, env=None):
        """Gives what the program prints as JSON. `source` is its text, or a name in programs/."""
        if source.endswith(".py"):
            source = (HERE / "programs" / source).read_text()
        program = self.folder / "program.py"
        program.write_text(re.sub(r"(?m)^(\s*from) zeus\b", rf"\1 {self.package}", source))
        # On a busy machine, Zeus's power monitor may not start in the time that it allows.
        for _attempt in range(4):
            done = subprocess.run(
                [self.python, program, *map(str, arguments)],
                env=os.environ | ENVIRONMENT | (env or {}),
                cwd=self.folder,
                capture_output=True,
                text=True,
                timeout=300,
                check=False,
            )
            if self.package != "zeus" or "failed to start within 10 seconds" not in done.stderr:
                break
        else:
            pytest.skip("Zeus's power monitor does not start on so busy a machine")
        assert done.returncode == 0, done.stderr
        self.stderr = done.stderr
        return json.loads(done.stdout)


@pytest.fixture
def ours(tmp_path):
    return Library("gputally.zeus", sys.executable, tmp_path / "ours")


@pytest.fixture
def theirs(frameworks_python, tmp_path):
    return Library("zeus", frameworks_python, tmp_path / "theirs")


@pytest.fixture(params=["ours", "theirs"])
def either(request):
    return request.getfixturevalue(request.param)
