"""What `make dist` leaves in dist/."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def built(pattern):
    """Older than the program, it would test something else."""
    path = next(ROOT.glob(f"dist/gputally-{pattern}"), None)
    if not path or path.stat().st_mtime < (ROOT / "build/release/bin/gputally").stat().st_mtime:
        pytest.skip("dist/ is out of date; run make dist")
    return path


def output_of(*command, **env):
    return subprocess.check_output(command, env=os.environ | env, cwd="/", text=True, timeout=600)


def unpack_tarball(folder):
    """Nothing in it may rest on its name or place."""
    output_of("tar", "--extract", "--file", built("*.tar.gz"), "--directory", folder)
    [root] = folder.iterdir()
    return root.rename(folder / "moved")


def check_reports(command, folder):
    jobs = folder / "jobs.txt"
    # Oslo's clocks went forward that night, so the job ran for two hours.
    jobs.write_text(
        "JobID|User|State|AllocTRES|Submit|Start|End\n1|a|COMPLETED|gres/gpu=4|"
        "2024-03-31T01:00:00|2024-03-31T01:00:00|2024-03-31T04:00:00\n"
    )
    report = output_of(*command, jobs, "--timezone", "Europe/Oslo", PATH=os.defpath)
    assert json.loads(report)["jobs"]["gpu_hours"] == 8


def check_help_files(share):
    assert "gputally" in (share / "man/man1/gputally.1").read_text()
    assert "gputallyd" in (share / "man/man8/gputallyd.8").read_text()
    for name in ("gputally", "gputallyd"):
        assert (share / "bash-completion/completions" / name).stat().st_size > 0
        assert (share / f"fish/vendor_completions.d/{name}.fish").stat().st_size > 0
        assert (share / f"zsh/site-functions/_{name}").read_text().startswith("#compdef")
