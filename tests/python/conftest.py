import inspect
import json
import os
import subprocess
import sys
import textwrap

import pytest

PROGRAM = """
import json, os, sys, threading, time, warnings
import gputally
{source}
if __name__ == "__main__":
    print(json.dumps({name}(*{arguments!r})))
"""


@pytest.fixture
def in_new_process(tmp_path):
    """Runs a function of a test as a script, since a process loads its drivers only once.

    The function sees the modules that PROGRAM imports, and returns JSON. It may print no error.
    """

    def run(function, *arguments, env=None):
        source = textwrap.dedent(inspect.getsource(function))
        script = tmp_path / "script.py"
        script.write_text(
            PROGRAM.format(source=source, name=function.__name__, arguments=arguments)
        )
        done = subprocess.run(
            [sys.executable, script],
            env=os.environ | (env or {}),
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    return run
