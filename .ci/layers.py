"""Checks that each folder under src/ includes only what its layer may."""

import argparse
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

COMMON = {"base", "model"}

# What each folder may include besides its own headers.
MAY_INCLUDE: dict[str, set[str]] = {
    "base": set(),
    "model": {"base"},
    "settings": COMMON,
    "formats": COMMON | {"store"},
    "analysis": COMMON,
    "tune": COMMON,
    "device": COMMON,
    "store": COMMON,
    "launch": COMMON,
    "learn": COMMON | {"analysis"},
    "ingest": COMMON | {"formats", "analysis"},
    "history": COMMON | {"formats", "analysis", "ingest", "store"},
    "client": COMMON | {"formats", "device"},
    "meter": COMMON | {"device", "formats", "client"},
    "control": COMMON | {"meter", "device", "client", "formats", "tune", "store", "launch"},
    "simulate": COMMON,
    "report": COMMON | {"analysis", "tune"},
}
# These may include every folder listed before them.
MAY_INCLUDE["service"] = set(MAY_INCLUDE)
MAY_INCLUDE["app"] = set(MAY_INCLUDE)
MAY_INCLUDE |= {program: set(MAY_INCLUDE) for program in ("cli", "daemon", "bindings")}
# Python's keywords are the command's flags.
MAY_INCLUDE["bindings"].add("cli")

PURE_FOLDERS = {"model", "analysis", "tune"}
IMPURE_HEADERS = {
    "files": [
        *["cstdio", "filesystem", "fstream", "iostream", "print"],
        *["dirent.h", "fcntl.h", "stdio.h", "unistd.h", "sys/*", "linux/*", "sqlite3.h"],
        *["fmt/os.h", "base/*_file.hpp", "base/progress.hpp"],
    ],
    "the clock": ["chrono", "ctime", "time.h", "fmt/chrono.h"],
    "drivers": ["dlfcn.h", "nvml.h", "cuda*", "amd_smi/*"],
}

INCLUDE = re.compile(r'\s*#\s*include\s*(?P<quote>["<])(?P<header>[^">]+)')


def objection(folder: str, header: str, *, quoted: bool) -> str | None:
    """Why `folder` may not include `header`, if it may not."""
    owner, *rest = header.split("/")
    if ".." in rest or (quoted and owner not in MAY_INCLUDE):
        return "name a project header by its path from src/, and any other in <>"
    if owner in MAY_INCLUDE and owner != folder and owner not in MAY_INCLUDE[folder]:
        return f"{folder} may not include {owner}"
    if folder in PURE_FOLDERS:
        for subject, patterns in IMPURE_HEADERS.items():
            if any(fnmatchcase(header, pattern) for pattern in patterns):
                return f"{folder} is pure and may not touch {subject}"
    return None


def violations(source: Path) -> Iterator[str]:
    for path in sorted(source.rglob("*")):
        if not path.is_file() or path.suffix not in {".cpp", ".hpp", ".c", ".h", ".inc"}:
            continue
        folder = path.relative_to(source).parts[0]
        if folder not in MAY_INCLUDE:
            yield f"{path}: {folder} has no entry in .ci/layers.py"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), start=1):
            if include := INCLUDE.match(line):
                header = include["header"]
                if reason := objection(folder, header, quoted=include["quote"] == '"'):
                    yield f"{path}:{number}: {header}: {reason}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the src/ folder")
    source = parser.parse_args().source
    if not source.is_dir():
        parser.error(f"{source} is not a folder")
    found = list(violations(source))
    print("\n".join(found) or "The layers hold.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
