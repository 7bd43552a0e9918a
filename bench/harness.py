"""What the benchmarks share: installing peers, timing commands, and judging figures.

This must not import anything large: a child's peak memory is never reported as less than its
parent's.
"""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build/bench"
GPUTALLY = Path(os.environ.get("GPUTALLY_BINARY", ROOT / "build/bin/gputally"))

type Command = Sequence[str | Path]


@dataclass(frozen=True)
class Run:
    wall_s: float
    peak_mib: float
    output: str
    cpu_s: float


def cost(of: Run | None, decimals: int = 3) -> str:
    """For a table's cell, which is empty if there was no run."""
    return f"{of.wall_s:.{decimals}f} s, {of.peak_mib:,.0f} MiB" if of else ""


def install_once(folder: Path, *steps: Sequence[str]) -> None:
    """Makes a virtual environment there. Each step is the arguments of one `pip install`."""
    if (folder / "installed").exists():
        return
    subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
    for wanted in steps:
        subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", *wanted], check=True)
    (folder / "installed").touch()


def run(command: Command) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began_s = time.perf_counter()
        with subprocess.Popen(command, stdout=output, stderr=errors) as child:
            _, status, usage = os.wait4(child.pid, 0)
        wall_s = time.perf_counter() - began_s
        output.seek(0)
        errors.seek(0)
        if code := os.waitstatus_to_exitcode(status):
            raise SystemExit(f"{' '.join(map(str, command))}: status {code}\n{errors.read()}")
        return Run(wall_s, usage.ru_maxrss / 1024, output.read(), usage.ru_utime + usage.ru_stime)


def measure(commands: Sequence[Command], repeats: int) -> list[Run]:
    """Each command's median time and highest peak, after a round that warms the page cache.

    The commands take turns, so that a busy spell on the machine slows them all.
    """
    _, *rounds = [[run(command) for command in commands] for _ in range(1 + repeats)]
    return [
        Run(
            wall_s=statistics.median(each.wall_s for each in runs),
            peak_mib=max(each.peak_mib for each in runs),
            output=runs[0].output,
            cpu_s=statistics.median(each.cpu_s for each in runs),
        )
        for runs in zip(*rounds, strict=True)
    ]


@dataclass(frozen=True)
class Target:
    name: str
    value: float
    relation: Literal["at least", "at most"]
    limit: float

    @property
    def met(self) -> bool:
        return self.value >= self.limit if self.relation == "at least" else self.value <= self.limit


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Prints Markdown, ready for the docs. The first row is the header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")
    print()


def judge(targets: Sequence[Target]) -> int:
    """Prints the targets, and returns the exit status: 1 if any is missed."""
    rows = [
        [t.name, f"{t.value:.2f}", f"{t.relation} {t.limit:g}", "met" if t.met else "MISSED"]
        for t in targets
    ]
    print_table([["Figure", "Measured", "Target", "Result"], *rows])
    return 0 if all(target.met for target in targets) else 1


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{next(models, platform.machine())}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory_gib:.0f} GiB, load {os.getloadavg()[0]:.1f}"
    )
