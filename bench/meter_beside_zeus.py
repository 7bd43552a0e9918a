"""Measures the meter's cost and accuracy beside Zeus 0.16's, on one stand-in for NVML."""

import argparse
import importlib
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import GPUTALLY, ROOT, WORK, Target, judge, machine, print_table, run

sys.path.append(str(ROOT / "tests"))
nvml = importlib.import_module("standin.nvml")

PROBES = Path(__file__).with_name("meter_probes.py")
# It has Zeus, and runs gputally too, so that the interpreter is the same for both.
PYTHON = ROOT / "build/test-env/bin/python"
LIBRARIES = {"native": "gputally", "gputally.zeus": "gputally.zeus", "zeus": "Zeus 0.16"}
OURS = ("native", "gputally.zeus")
STEADY_W = 200
SETTLING_S = 3


def use_gpus(folder: str, *gpus: Any) -> Any:
    """For every process that is started from now on."""
    driver = nvml.NvmlStandIn(folder, *gpus)
    os.environ.update(driver.env)
    return driver


def steady(count: int) -> list[Any]:
    """Real GPUs do not tick together, and that costs the sampler more."""
    return [nvml.Gpu(power_w=STEADY_W, phase_s=0.1 * gpu / count) for gpu in range(count)]


def probe(name: str, library: str) -> Any:
    print(f"Measuring {name} with {LIBRARIES[library]}", file=sys.stderr)
    return json.loads(run([PYTHON, "-W", "ignore", PROBES, name, library]).output)


def cost_of_windows(folder: str, options: argparse.Namespace) -> list[Target]:
    header = ["GPUs", "Library", "Begin + end, µs", "Reading later, µs", "Reading at once, ms"]
    rows, targets = [header], []
    for count in (1, 8):
        use_gpus(folder, *steady(count))
        rounds = [
            {library: probe("window_cost", library) for library in LIBRARIES}
            for _ in range(options.repeats)
        ]
        pair_us = {}
        for library, label in LIBRARIES.items():
            figures = [
                statistics.median(each[library][key] for each in rounds)
                for key in ("pair_us", "later_us", "at_once_ms")
            ]
            pair_us[library] = figures[0]
            rows.append([str(count), label, *(f"{figure:.2f}" for figure in figures)])
        for library in OURS:
            name = f"{LIBRARIES[library]}, {count} GPU: times cheaper a window than Zeus's"
            targets.append(Target(name, pair_us["zeus"] / pair_us[library], "at least", 5))
    print_table(rows)
    return targets


def cost_of_importing(folder: str, options: argparse.Namespace) -> list[Target]:
    use_gpus(folder, *steady(1))
    # The first round compiles the sources and warms the page cache.
    _, *rounds = [
        {library: probe("importing", library) for library in LIBRARIES}
        for _ in range(1 + options.repeats)
    ]
    times_s = {each: statistics.median(times[each] for times in rounds) for each in LIBRARIES}
    rows = [[LIBRARIES[each], f"{1e3 * time_s:.1f}"] for each, time_s in times_s.items()]
    print_table([["Library", "Import, ms"], *rows])
    return [
        Target(f"{LIBRARIES[each]}: times as fast an import", times_s["zeus"] / s, "at least", 10)
        for each, s in times_s.items()
        if each in OURS
    ]


def kib_in(path: str) -> dict[str, int]:
    lines = Path(path).read_text().splitlines()
    return {line.split(":")[0]: int(line.split()[1]) for line in lines if line.endswith(" kB")}


def usage_of(pid: int) -> tuple[float, float, float, float]:
    """The time, and the CPU seconds of run's processes but the job, and their resident MiB.

    The first MiB count once the pages of the program and its libraries, which the processes share.
    The second count them for each, as adding up what `ps` shows would.
    """
    children = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    ours = [each for each in (pid, *children) if Path(f"/proc/{each}/comm").read_text() != "cat\n"]
    # The kernel's id for a process's CPU clock, as clock_getcpuclockid makes it.
    cpu_s = sum(time.clock_gettime((~each << 3) | 2) for each in ours)
    *others, largest = sorted(
        (kib_in(f"/proc/{each}/smaps_rollup") for each in ours), key=lambda kib: kib["Rss"]
    )
    once_kib = largest["Rss"] + sum(kib["Anonymous"] + kib["Private_Clean"] for kib in others)
    summed_kib = largest["Rss"] + sum(kib["Rss"] for kib in others)
    return time.monotonic(), cpu_s, once_kib / 1024, summed_kib / 1024


def cost_of_run(folder: str, options: argparse.Namespace) -> list[Target]:
    print(f"Measuring gputally run for {options.run_s:g} s", file=sys.stderr)
    use_gpus(folder, *steady(8))
    summary = Path(folder) / "summary.json"
    command: list[str | Path] = [GPUTALLY, "run", "--interval", "0.1", "--summary", summary]
    with subprocess.Popen(
        [*command, "--", "cat"], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        time.sleep(SETTLING_S)
        marks = [usage_of(child.pid)]
        for _ in range(3):
            time.sleep(options.run_s / 3)
            marks.append(usage_of(child.pid))
    result = json.loads(summary.read_text())
    energies_j = [gpu["energy_j"] or 0 for gpu in result["gpus"]]
    if abs(sum(energies_j) / (8 * STEADY_W * result["elapsed_s"]) - 1) > 0.01:
        raise SystemExit(f"gputally run measured {energies_j} J in {result['elapsed_s']} s")

    times_s, cpus_s, resident_mib, summed_mib = zip(*marks, strict=True)

    def percent(first: int, last: int) -> float:
        return float(100 * (cpus_s[last] - cpus_s[first]) / (times_s[last] - times_s[first]))

    rows = [[f"0 to {SETTLING_S}", f"{100 * cpus_s[0] / SETTLING_S:.2f}", f"{resident_mib[0]:.1f}"]]
    for at in (1, 2, 3):
        until_s = SETTLING_S + times_s[at] - times_s[0]
        rows.append([f"to {until_s:.0f}", f"{percent(at - 1, at):.2f}", f"{resident_mib[at]:.1f}"])
    print_table([["gputally run on 8 GPUs, s", "% of a core", "Resident MiB"], *rows])
    print(f"With shared pages counted for each process: {max(summed_mib):.1f} MiB\n")
    growth_mib = resident_mib[3] - resident_mib[2]
    return [
        Target("run: % of a core once started", percent(0, 3), "at most", 0.5),
        Target("run: % of a core in the last third", percent(2, 3), "at most", 0.5),
        Target("run: resident MiB", max(resident_mib), "at most", 20),
        Target("run: MiB of growth in the last third", growth_mib, "at most", 0.5),
    ]


def accuracy_of_short_windows(folder: str, _: argparse.Namespace) -> list[Target]:
    use_gpus(folder, *steady(1))
    rows = [["10 ms windows", "Within 10%", "Reading 0 J", "Largest, as a multiple of the truth"]]
    targets = []
    for library in ("gputally.zeus", "zeus"):
        ratios = [j / (STEADY_W * time_s) for time_s, j in probe("short_windows", library)]
        close = sum(abs(ratio - 1) <= 0.1 for ratio in ratios)
        counts = [f"{count} of {len(ratios)}" for count in (close, ratios.count(0))]
        rows.append([LIBRARIES[library], *counts, f"{max(ratios):.2f}"])
        if library in OURS:
            share = 100 * close / len(ratios)
            targets.append(Target("% of 10 ms windows within 10%", share, "at least", 95))
    print_table(rows)
    return targets


def coverage_of_uncertainty(folder: str, _: argparse.Namespace) -> list[Target]:
    steps = random.Random(1)
    loads = {
        "100 and 300 W, period 37 ms": nvml.square(300, 100, 0.037),
        "100 and 300 W, period 730 ms": nvml.square(300, 100, 0.73),
        "60 W, with 350 W for 20 ms in 310": [(0.29, 60), (0.02, 350)],
        "random steps of 5 to 300 ms": [
            (steps.uniform(0.005, 0.3), steps.uniform(60, 350)) for _ in range(200)
        ],
    }
    driver = use_gpus(folder, *(nvml.Gpu(power_w=each, repeats=True) for each in loads.values()))
    windows = probe("varied_windows", "native")
    rows = [["Power", "Covered, %", "Median error, %", "Median stated uncertainty, %"]]
    targets = []
    for gpu, load in enumerate(loads):
        errors, bounds = [], []
        for each in windows:
            truth_j = driver.energy_j(gpu, each["begin_s"], each["begin_s"] + each["elapsed_s"])
            energy_j, uncertainty_j = each["gpus"][gpu]
            # A missing energy covers nothing.
            errors.append(100 * abs((energy_j or 0) - truth_j) / truth_j)
            bounds.append(100 * (uncertainty_j or 0) / truth_j)
        covered = 100 * statistics.mean(map(float.__le__, errors, bounds))
        figures = covered, statistics.median(errors), statistics.median(bounds)
        rows.append([load, *(f"{figure:.1f}" for figure in figures)])
        targets.append(Target(f"{load}: % covered by the uncertainty", covered, "at least", 90))
    print_table(rows)
    return targets


PARTS = {
    "windows": cost_of_windows,
    "import": cost_of_importing,
    "run": cost_of_run,
    "short": accuracy_of_short_windows,
    "uncertainty": coverage_of_uncertainty,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="these parts")
    parser.add_argument("--repeats", type=int, default=3, help="timed rounds (default 3)")
    parser.add_argument("--run-s", type=float, default=120, help="length of `run` (default 120)")
    options = parser.parse_args()
    if not PYTHON.exists():
        raise SystemExit("Zeus is not installed: run `make test-environment`")

    for name in list(os.environ):
        if name.startswith(("GPUTALLY", "SLURM", "ZEUS")) or name.endswith("_VISIBLE_DEVICES"):
            del os.environ[name]
    os.environ["PYTHONPATH"] = str(ROOT / "build/release/python")
    # Without bytecode, the larger library would be charged for compiling itself each time.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(WORK / "bytecode")
    print(f"{machine()}. The GPUs are simulated, and their driver answers at once.\n")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GPUTALLY_SYSTEM_ROOT"] = folder
        return judge([each for part in options.only for each in PARTS[part](folder, options)])


if __name__ == "__main__":
    sys.exit(main())
