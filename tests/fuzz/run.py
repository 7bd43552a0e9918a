"""Fuzzes each family of readers for some minutes of CPU time. docs/fuzzing.md says more."""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
CORPUS = HERE / "corpus.tar.xz"
FUZZER = HERE.parent.parent / "build/sanitize/bin/fuzz"
WORK = FUZZER.parents[2] / "fuzz"
FAMILIES = [
    "jobs",
    "telemetry",
    "stores",
    "profiles",
    "networks",
    "frames",
    "system",
    "texts",
    "http",
]
OPTIONS = [
    *["-max_len=32768", "-rss_limit_mb=3072", "-malloc_limit_mb=1024", "-detect_leaks=0"],
    # The harness limits CPU time. These are for a deadlock.
    *["-timeout=900", "-report_slow_units=900"],
]
SEARCHING = ["-len_control=0", "-entropic_scale_per_exec_time=1", "-print_final_stats=1"]
SANITIZERS = {
    "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0:quarantine_size_mb=64:handle_abort=1"
    ":allow_addr2line=1:detect_stack_use_after_return=0",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


def children_cpu_s():
    times = os.times()
    return times.children_user + times.children_system


def cpu_s_of(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def start(family, log, *arguments):
    return subprocess.Popen(
        [FUZZER, *OPTIONS, *arguments],
        cwd=WORK / family,
        env=os.environ | SANITIZERS | {"FUZZ_FAMILY": family},
        stdout=subprocess.DEVNULL,
        stderr=log,
    )


def fuzz(family, minutes):
    """Starts again after a crash. Returns the cases that showed faults."""
    folder = WORK / family
    (folder / "found").mkdir(parents=True, exist_ok=True)
    began_s = children_cpu_s()
    with (folder / "log").open("w") as log:
        while (left_s := 60 * minutes - (children_cpu_s() - began_s)) > 1:
            with start(family, log, *SEARCHING, "found", WORK / "kept" / family) as fuzzer:
                try:
                    while fuzzer.poll() is None and cpu_s_of(fuzzer.pid) < left_s:
                        time.sleep(1)
                finally:
                    fuzzer.send_signal(signal.SIGUSR1)
    text = (folder / "log").read_text(errors="replace")
    runs = sum(map(int, re.findall(r"number_of_executed_units: (\d+)", text)))
    edges = max(map(int, re.findall(r" cov: (\d+)", text)), default=0)
    faults = sorted(folder.glob("*-*"))
    print(
        f"{family}: {(children_cpu_s() - began_s) / 60:.1f} CPU-minutes, {runs:,} cases, "
        f"{edges:,} edges, {len(faults)} faults in {folder}",
        flush=True,
    )
    return faults


def thin_out(family):
    """Of the cases that were kept or found, keeps few that reach the same code as all."""
    kept, chosen, found = WORK / "kept" / family, WORK / family / "chosen", WORK / family / "found"
    shutil.rmtree(chosen, ignore_errors=True)
    chosen.mkdir(parents=True)
    found.mkdir(exist_ok=True)
    with (WORK / family / "merge.log").open("w") as log:
        if start(family, log, "-set_cover_merge=1", "-use_counters=0", chosen, kept, found).wait():
            sys.exit(f"The merge failed; see {log.name}")
    shutil.rmtree(kept)
    chosen.rename(kept)


def pack():
    with tarfile.open(CORPUS, "w:xz") as archive:
        for path in sorted(WORK.glob("kept/*/*")):
            entry = tarfile.TarInfo(f"{path.parent.name}/{path.name}")
            entry.size = path.stat().st_size
            with path.open("rb") as file:
                archive.addfile(entry, file)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(FAMILIES))
    parser.add_argument("--minutes", type=float, default=10, help="for each family")
    parser.add_argument("--keep", action="store_true", help=f"then write {CORPUS.name} anew")
    arguments = parser.parse_args()
    if unknown := set(arguments.families) - set(FAMILIES):
        parser.error(f"there is no family {', '.join(unknown)}")
    families = arguments.families or FAMILIES

    with tarfile.open(CORPUS) as archive:
        archive.extractall(WORK / "kept", filter="data")
    faults = [fuzz(family, arguments.minutes) for family in families]
    if any(faults):
        return 1
    if arguments.keep:
        for family in families:
            thin_out(family)
        pack()
    return 0


if __name__ == "__main__":
    sys.exit(main())
