"""Times the whole report on telemetry against DuckDB's and Polars' means and maxima."""

import argparse
import json
import math
import os
import sys
import tempfile
from dataclasses import dataclass
from importlib.metadata import version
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

DATA_SCRIPT = Path(__file__).with_name("telemetry_data.py")
PEERS_SCRIPT = Path(__file__).with_name("telemetry_peers.py")
PEERS_BY_LAYOUT = {"SuperCloud": ["DuckDB"], "Acme": ["DuckDB", "Polars"]}
PEERS = ["DuckDB", "Polars"]


@dataclass(frozen=True)
class Case:
    name: str
    ours: Run
    line_count: Run
    peers: dict[str, Run]


def check_agreement(ours: Run, peer: str, theirs: Run) -> None:
    metrics = json.loads(ours.output)["telemetry"]["metrics"]
    for key, mean in json.loads(theirs.output).items():
        # Polars reads single precision, which is faster.
        if not math.isclose(metrics[key]["mean"], mean, rel_tol=1e-6):
            raise SystemExit(f"{key}: gputally says {metrics[key]['mean']}, {peer} {mean}")


def measure_folder(layout: str, folder: Path, threads: int, repeats: int) -> Case:
    files = sorted(folder.glob("*.csv"))
    with_threads = ["--threads", str(threads)]
    report: Command = [GPUTALLY, "report", *files, *with_threads]
    peers: dict[str, Command] = {
        peer: [sys.executable, PEERS_SCRIPT, f"{layout}-{peer}".lower(), folder, *with_threads]
        for peer in PEERS_BY_LAYOUT[layout]
    }
    our_figures = run([*report, "--json"])
    for peer, command in peers.items():
        check_agreement(our_figures, peer, run([*command, "--pooled"]))

    whole_report: Command = [*report, "--compare", "--html", folder / "report.html"]
    ours, lines, *theirs = measure([whole_report, ["wc", "-l", *files], *peers.values()], repeats)
    size_gb = sum(file.stat().st_size for file in files) / 1e9
    return Case(f"{layout}, {size_gb:.2f} GB", ours, lines, dict(zip(peers, theirs, strict=True)))


def run_case(layout: str, size_gb: float, threads: int, repeats: int) -> Case:
    print(f"Measuring {size_gb:g} GB in {layout}'s layout", file=sys.stderr)
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        run([sys.executable, DATA_SCRIPT, layout.lower(), folder, "--gb", str(size_gb)])
        return measure_folder(layout, Path(folder), threads, repeats)


def targets_for(case: Case) -> list[Target]:
    fastest = min(case.peers, key=lambda peer: case.peers[peer].wall_s)
    speed = case.peers[fastest].wall_s / case.ours.wall_s
    return [
        Target(f"{case.name}: times as fast as {fastest}", speed, "at least", 4),
        Target(f"{case.name}: peak MiB", case.ours.peak_mib, "at most", 256),
    ]


def print_cases(cases: list[Case]) -> None:
    header = ["Input", "`wc -l`", "gputally", *(f"{p} {version(p.lower())}" for p in PEERS)]
    rows = [
        [c.name, f"{c.line_count.wall_s:.2f} s", cost(c.ours, decimals=2)]
        + [cost(c.peers.get(peer), decimals=2) for peer in PEERS]
        for c in cases
    ]
    print_table([header, *rows])


def main() -> int:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--gb", type=float, default=1, help="SuperCloud's size; Acme's is 0.8 of it"
    )
    parser.add_argument("--tenfold", action="store_true", help="also ten times that, of SuperCloud")
    parser.add_argument("--threads", type=int, default=min(cores, 8), help="for every program")
    parser.add_argument("--repeats", type=int, default=5, help="timed runs of each command")
    arguments = parser.parse_args()

    size_gb, threads, repeats = arguments.gb, arguments.threads, arguments.repeats
    sizes = [("SuperCloud", size_gb), ("Acme", size_gb * 0.8)]
    if arguments.tenfold:
        sizes.append(("SuperCloud", size_gb * 10))
    print(f"{machine()}. Medians of {repeats} runs on {threads} threads.\n", flush=True)
    cases = [run_case(layout, size, threads, repeats) for layout, size in sizes]
    print_cases(cases)
    return judge([target for case in cases for target in targets_for(case)])


if __name__ == "__main__":
    sys.exit(main())
