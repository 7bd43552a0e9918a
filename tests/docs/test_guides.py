"""Runs what the README and each guide show, from top to bottom, in one shell.

Each `sh` and `python` block must succeed, and each line of a `text` block must be in what the block
before it printed. A block is left out only under a comment `<!-- Not run: REASON -->`.
"""

import shutil
import subprocess
import time

import pytest
from markdown_pages import GUIDES, README, ROOT, blocks, name_of
from standin.slurm_commands import SlurmCommands, job

TOOLS = ["cat", "cp", "sed", "sleep"]
END_OF_BLOCK = "=== end of block ==="


@pytest.fixture
def shell(gputally, tmp_path):
    """A reader's: with the examples, and a made-up Slurm that has job 1234.

    Nothing else is on its PATH, so that no page can reach the machine's own Slurm or profilers.
    """
    now = int(time.time())
    slurm = SlurmCommands(tmp_path / "bin", jobs=[job(1234, now - 9000, now - 1800)])
    (slurm.folder / "gputally").symlink_to(gputally.binary)
    for tool in TOOLS:
        (slurm.folder / tool).symlink_to(shutil.which(tool))
    # A link to it would leave its virtual environment.
    (slurm.folder / "python").write_text(f'#!/bin/sh\nexec "{ROOT}/build/bin/python" "$@"\n')
    (slurm.folder / "python").chmod(0o755)
    (tmp_path / "examples").symlink_to(ROOT / "examples")

    def run(script):
        return subprocess.run(
            [shutil.which("bash"), "-euo", "pipefail", "-c", script],
            cwd=tmp_path,
            env=gputally.env | slurm.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
            check=False,
        )

    return run


def as_script(block):
    lines = (
        f"python - <<'PYTHON'\n{block.text}PYTHON\n" if block.language == "python" else block.text
    )
    return f"{lines}echo '{END_OF_BLOCK}'\n"


def on_one_line(text):
    return " ".join(text.split())


@pytest.mark.parametrize("page", [README, *GUIDES], ids=name_of)
def test_the_commands_work_and_print_what_is_shown(page, shell):
    shown = [block for block in blocks(page.read_text()) if not block.why_not_run]
    assert {block.language for block in shown} <= {"sh", "python", "text"}
    programs = [block for block in shown if block.language != "text"]
    assert len(programs) >= 3

    done = shell("".join(map(as_script, programs)))

    outputs = done.stdout.split(END_OF_BLOCK)
    assert done.returncode == 0, programs[len(outputs) - 1].text + outputs[-1]
    printed = ""
    for block in shown:
        if block.language != "text":
            printed = on_one_line(outputs.pop(0))
            continue
        for line in block.text.splitlines():
            assert on_one_line(line) in printed
