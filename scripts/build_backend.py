"""Lets `pip install .` work with nothing activated: it sets up build/env, as `make` does, and hands
over to the scikit-build-core there, under the Python that pip runs on.
"""

import importlib
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
HOOKS = ("build_wheel", "build_sdist", "prepare_metadata_for_build_wheel")


def __getattr__(name: str) -> Any:
    if name not in HOOKS:
        raise AttributeError(name)
    check_prerequisites()
    enter_toolchain()
    return getattr(importlib.import_module("scikit_build_core.build"), name)


def check_prerequisites() -> None:
    if not shutil.which("make"):
        sys.exit("Building gputally needs `make`. Install it and try again.")
    if not Path(sysconfig.get_config_var("INCLUDEPY"), "Python.h").exists():
        sys.exit(
            f"{sys.executable} has no C headers. Install them (python3-dev or python3-devel), "
            "or use a Python from conda or uv."
        )


def enter_toolchain() -> None:
    make = ["make", "--silent", "--no-print-directory", "-C", str(ROOT)]
    if subprocess.run([*make, "environment"], check=False).returncode != 0:
        sys.exit("The toolchain could not be set up; the reason is above.")
    variables = subprocess.check_output([*make, "variables"]).split(b"\0")
    os.environ.clear()
    for name, _, value in (variable.partition(b"=") for variable in variables if variable):
        os.environb[name] = value

    # The preset names the compiler for x86_64.
    compiler = ROOT / f"build/env/bin/{os.uname().machine}-conda-linux-gnu-g++"
    os.environ["CMAKE_ARGS"] = f"-DCMAKE_CXX_COMPILER={compiler}"

    # scikit-build-core and what it imports are pure Python, and so run under any version.
    package = next(ROOT.glob("build/env/lib/python3.*/site-packages/scikit_build_core"))
    sys.path.insert(1, str(package.parent))
