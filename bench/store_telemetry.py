"""Measures what telemetry takes in a store, and how long it takes to get in and out.

The samples are those of `gputally example`, whose readings are noisy, and so pack badly.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

from harness import GPUTALLY, WORK, Target, judge, machine, print_table, run

HEADER = [
    *["Interval", "GPU-days", "CSV a GPU-day", "Store a GPU-day"],
    *["Import", "Its memory", "Report on files", "On the store", "On one day of it"],
]


def measure_store(folder: Path, interval_s: int, days: int, jobs: int) -> tuple[list[str], float]:
    """A row of the table, and by how many hours the two ledgers differ."""
    shape = ["--interval", str(interval_s), "--days", str(days), "--jobs", str(jobs)]
    run([GPUTALLY, "example", "--telemetry", "--output", folder, *shape])
    store, export, samples = folder / "history.db", folder / "jobs.txt", folder / "samples"
    run([GPUTALLY, "import", "--store", store, export])
    bytes_of_jobs = store.stat().st_size
    imported = run([GPUTALLY, "import", "--store", store, samples, "--json"])
    gpu_days = json.loads(imported.output)["import"]["samples_added"] * interval_s / 86_400
    one_day = ["--since", "2025-03-30", "--until", "2025-03-31"]
    reports = [
        run([GPUTALLY, "report", *inputs, "--json"])
        for inputs in ([export, samples], ["--store", store], ["--store", store, *one_day])
    ]
    of_files, of_store, _ = (json.loads(each.output)["ledger"]["gpu_hours"] for each in reports)
    csv_bytes = sum(path.stat().st_size for path in samples.iterdir())
    row = [
        f"{interval_s} s",
        f"{gpu_days:,.0f}",
        f"{csv_bytes / gpu_days / 1000:,.0f} kB",
        f"{(store.stat().st_size - bytes_of_jobs) / gpu_days / 1000:.1f} kB",
        f"{imported.wall_s:.2f} s",
        f"{imported.peak_mib:.0f} MiB",
        *(f"{each.wall_s:.2f} s" for each in reports),
    ]
    shutil.rmtree(folder)
    return row, sum(abs(of_files[part] - of_store[part]) for part in ("active", "idle"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--intervals", type=int, nargs="+", default=[60, 15, 5], metavar="S")
    parser.add_argument("--days", type=int, default=7)
    parser.add_argument("--jobs", type=int, default=1600)
    options = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        results = [
            measure_store(Path(folder) / "cluster", interval_s, options.days, options.jobs)
            for interval_s in options.intervals
        ]
    print(machine(), end="\n\n")
    print_table([HEADER, *(row for row, _ in results)])
    worst_hours = max(hours for _, hours in results)
    return judge([Target("GPU-hours by which the ledgers differ", worst_hours, "at most", 1e-6)])


if __name__ == "__main__":
    sys.exit(main())
