"""Times the whole report on simulated sacct exports against pandas' headline tables."""

import argparse
import json
import math
import shutil
import sys
from dataclasses import dataclass
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path

from harness import (
    GPUTALLY,
    WORK,
    Command,
    Run,
    Target,
    cost,
    judge,
    machine,
    measure,
    print_table,
    run,
)

PANDAS_SCRIPT = Path(__file__).with_name("jobs_pandas.py")


@dataclass(frozen=True)
class Case:
    name: str
    export_mb: float
    page_mb: float
    ours: Run
    pandas: Run | None


def check_agreement(ours: Run, pandas: Run) -> None:
    our_totals = json.loads(ours.output)["jobs"]
    for key, theirs in json.loads(pandas.output)["jobs"].items():
        if not math.isclose(our_totals[key], theirs, rel_tol=1e-9):
            raise SystemExit(f"jobs.{key}: gputally says {our_totals[key]}, pandas {theirs}")


def run_case(jobs: int, *, steps: bool, with_pandas: bool, repeats: int) -> Case:
    name = f"{jobs:,} jobs, {'with' if steps else 'no'} steps"
    print(f"Measuring {name}", file=sys.stderr)
    folder = WORK / f"jobs-{jobs}"
    export, page = folder / "jobs.txt", folder / "report.html"
    options = ["--jobs", str(jobs)] + ([] if steps else ["--no-steps"])
    run([GPUTALLY, "example", "--output", folder, *options])

    report: Command = [GPUTALLY, "report", export, "--settings", folder / "gputally.toml"]
    whole_report: Command = [*report, "--compare", "--html", page]
    if with_pandas:
        ours, pandas = measure([whole_report, [sys.executable, PANDAS_SCRIPT, export]], repeats)
        check_agreement(run([*report, "--json"]), pandas)
    else:
        [ours], pandas = measure([whole_report], repeats), None
    case = Case(name, export.stat().st_size / 1e6, page.stat().st_size / 1e6, ours, pandas)
    shutil.rmtree(folder)  # The exports run to gigabytes.
    return case


def targets_for(cases: list[Case]) -> list[Target]:
    """Each case has ten times the jobs of the one before."""
    targets = []
    for case in cases:
        if case.pandas:
            speed = case.pandas.wall_s / case.ours.wall_s
            targets += [
                Target(f"{case.name}: times as fast as pandas", speed, "at least", 10),
                Target(f"{case.name}: peak MiB", case.ours.peak_mib, "at most", 400),
                Target(f"{case.name}: page MB", case.page_mb, "at most", 5),
            ]
    for small, large in pairwise(cases):
        time = large.ours.wall_s / small.ours.wall_s
        memory = large.ours.peak_mib / small.ours.peak_mib
        targets += [
            Target(f"{large.name}: times the time of a tenth", time, "at most", 12),
            Target(f"{large.name}: times the memory of a tenth", memory, "at most", 12),
        ]
    return targets


def print_cases(cases: list[Case]) -> None:
    rows = [[c.name, f"{c.export_mb:,.0f} MB", cost(c.ours), cost(c.pandas)] for c in cases]
    print_table([["Export", "Size", "gputally", f"pandas {version('pandas')}"], *rows])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000, help="the size to compare at")
    parser.add_argument("--tenfold", action="store_true", help="also run ten times that size")
    parser.add_argument("--repeats", type=int, default=5, help="timed runs of each command")
    arguments = parser.parse_args()

    jobs, repeats = arguments.jobs, arguments.repeats
    sizes = [jobs // 10, jobs] + ([jobs * 10] if arguments.tenfold else [])
    print(f"{machine()}. Medians of {repeats} runs with a warm page cache.\n", flush=True)
    without_steps, with_steps = (
        [run_case(size, steps=steps, with_pandas=size == jobs, repeats=repeats) for size in sizes]
        for steps in (False, True)
    )
    print_cases(without_steps + with_steps)
    return judge(targets_for(without_steps) + targets_for(with_steps))


if __name__ == "__main__":
    sys.exit(main())
