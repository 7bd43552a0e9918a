"""CI's rule that nothing skips, on suites of one test."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("source", "is_set", "passes"),
    [
        ("def test_it(): pytest.skip('no browser')", "", True),
        ("def test_it(): pytest.skip('no browser')", "1", False),
        ("@pytest.mark.skip\ndef test_it(): pass", "1", False),
        ("pytest.importorskip('no_such_module')", "1", False),
        ("def test_it(): pytest.skip('../shared/data is not here')", "1", True),
    ],
)
def test_a_skip_fails_only_in_ci(tmp_path, source, is_set, passes):
    (tmp_path / "test_one.py").write_text(f"import pytest\n{source}\n")
    env = {"NOTHING_SKIPS": is_set, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no_skips"],
        cwd=tmp_path,
        env=os.environ | env | {"PYTHONPATH": str(Path(__file__).parents[1])},
        capture_output=True,
        text=True,
    )
    assert (done.returncode == 0, "NOTHING_SKIPS is set" in done.stdout) == (passes, not passes)
