"""Prints the type stubs of the native module, from the module itself."""

import subprocess
import sys
from pathlib import Path

from nanobind.stubgen import StubGen

from gputally import _core

STUBS = Path(__file__).resolve().parent.parent / "python/gputally/_core.pyi"


def main() -> None:
    generator = StubGen(_core)
    generator.put(_core)
    text = "# `make stubs` writes this from src/bindings.\n\n" + generator.get()
    text = text.replace("os.PathLike", "os.PathLike[str]")
    for action in (["check", "--quiet", "--fix-only"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *action, "--stdin-filename", str(STUBS)]
        text = subprocess.run(
            ruff, input=text, stdout=subprocess.PIPE, text=True, check=True
        ).stdout
    print(text, end="")


if __name__ == "__main__":
    main()
