"""Gives the programs or modules of one folder their own copies of the toolchain's shared libraries.

The copies have private file names and private symbols. With names alone, a process that also holds
another libstdc++ or OpenSSL, as PyTorch's does, would still bind some calls to one and some to the
other.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

ENVIRONMENT = (Path(__file__).resolve().parent.parent / "build/env").resolve()
PRIVATE = "gputally"
UNWINDER = "libgcc_s.so.1"
# That of Rocky 8, the oldest system supported.
NEWEST_COMMON_GCC = 7
# No binary names these: src/learn loads them, by their private names, when it needs them.
LOADED_LATER = ["libxgboost.so.3"]
# These count a thread's exceptions in flight, which a program may catch from our library. Two
# counts would each be wrong.
SHARED_WITH_HOST = {"__cxa_get_globals", "__cxa_get_globals_fast"}


def run(tool: str, *arguments: str | Path) -> str:
    if tool != "patchelf":
        tool = f"{os.uname().machine}-conda-linux-gnu-{tool}"
    return subprocess.check_output([ENVIRONMENT / "bin" / tool, *arguments], text=True)


def libraries_of(binary: Path) -> list[str]:
    """Those that it names and that are to be bundled."""
    names = run("patchelf", "--print-needed", binary).split()
    # glibc ends a thread with the system's unwinder, so C++ must use that one. A library that needs
    # newer arithmetic routines from the same file gets a copy for itself.
    versions = re.findall(r"@GCC_(\d+)", run("nm", "--dynamic", "--undefined-only", binary))
    if all(int(version) <= NEWEST_COMMON_GCC for version in versions):
        names = [name for name in names if name != UNWINDER]
    return [name for name in names if (ENVIRONMENT / "lib" / name).exists()]


def symbols_of(library: Path) -> set[str]:
    lines = run("nm", "--dynamic", "--defined-only", library).splitlines()
    # Absolute symbols are the names of versions.
    return {name.partition("@")[0] for _, kind, name in map(str.split, lines) if kind != "A"}


def private_name(library: str) -> str:
    return library.replace(".so", f"-{PRIVATE}.so", 1)


def forget_toolchain(binary: Path) -> None:
    """OpenSSL would look for its settings there, and the path may one day be another user's."""
    binary.write_bytes(
        re.sub(
            re.escape(bytes(ENVIRONMENT)) + rb"[^\0]*",
            lambda path: os.devnull.encode().ljust(len(path[0]), b"\0"),
            binary.read_bytes(),
        )
    )


def copy_library(name: str, copy: Path) -> None:
    run("strip", "--strip-unneeded", "-o", copy, ENVIRONMENT / "lib" / name)
    run("patchelf", "--set-soname", copy.name, copy)


def relink(binary: Path, libraries: list[str], symbols: set[str], folder: Path) -> None:
    with tempfile.NamedTemporaryFile("w") as names:
        names.writelines(f"{symbol} {PRIVATE}_{symbol}\n" for symbol in sorted(symbols))
        names.flush()
        run("patchelf", "--rename-dynamic-symbols", names.name, binary)
    for name in libraries:
        run("patchelf", "--replace-needed", name, private_name(name), binary)
    # A run path, unlike the older kind, does not pass on to the drivers that are loaded later.
    run("patchelf", "--remove-rpath", binary)
    run("patchelf", "--set-rpath", str("$ORIGIN" / folder), binary)


def bundle(binaries: list[Path], destination: Path, seen_from_binary: Path) -> None:
    needs = {binary: libraries_of(binary) for binary in binaries}
    symbols: dict[str, set[str]] = {}
    (destination / "lib").mkdir(parents=True)
    waiting = [name for names in [LOADED_LATER, *needs.values()] for name in names]
    while waiting:
        if (name := waiting.pop()) not in symbols:
            copy = destination / "lib" / private_name(name)
            copy_library(name, copy)
            symbols[name] = symbols_of(copy) - SHARED_WITH_HOST
            needs[copy] = libraries_of(copy)
            waiting += needs[copy]

    for path, libraries in needs.items():
        has_unwinder = UNWINDER in libraries or path.name == private_name(UNWINDER)
        renamed = [each for name, each in symbols.items() if name != UNWINDER or has_unwinder]
        folder = seen_from_binary / "lib" if path in binaries else Path()
        forget_toolchain(path)
        relink(path, libraries, set().union(*renamed), folder)

    # conda-forge's libstdc++ looks for the time zones here, from its own place.
    zones = destination / "share/zoneinfo"
    zones.mkdir(parents=True)
    for name in ("tzdata.zi", "leapseconds"):
        shutil.copy(ENVIRONMENT / "share/zoneinfo" / name, zones)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("destination", type=Path, help="a new folder for the libraries")
    parser.add_argument("relative", type=Path, help="that folder from theirs, once installed")
    parser.add_argument("binaries", type=Path, nargs="+", help="changed in place")
    arguments = parser.parse_args()
    bundle(arguments.binaries, arguments.destination, arguments.relative)


if __name__ == "__main__":
    main()
