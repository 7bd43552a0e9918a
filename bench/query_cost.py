"""Times `gputally query` on a large store, for each way in which it can come by its rows."""

import argparse
import os
import tempfile
from pathlib import Path

from harness import GPUTALLY, WORK, machine, measure, print_table
from store_scale import DAY_S, fill, id_of, time_of

BY_USER = "SELECT user, sum(gpu_hours) FROM jobs GROUP BY user"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    os.environ |= {"GPUTALLY_SITE_SETTINGS": os.devnull, "XDG_CONFIG_HOME": str(WORK)}
    WORK.mkdir(parents=True, exist_ok=True)
    print(machine(), end="\n\n")

    last_month = f"--since={time_of(args.jobs) - 30 * DAY_S}"
    queries = {
        "One job by its id": [f"SELECT * FROM jobs WHERE job_id = '{id_of(args.jobs // 2)}'"],
        "One sum over `jobs`": ["SELECT sum(gpu_hours) FROM jobs"],
        "Hours by user": [BY_USER],
        "Hours by user, `--since` a month ago": [BY_USER, last_month],
        "`waste_months`": ["SELECT * FROM waste_months"],
    }
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        store = Path(folder) / "history.db"
        fill(store, range(args.jobs), Path(folder) / "export.txt")
        runs = measure(
            [[GPUTALLY, "query", *words, "--store", store] for words in queries.values()],
            args.repeats,
        )
    rows = [
        [name, f"{run.wall_s:.2f} s", f"{run.peak_mib:,.0f} MiB"]
        for name, run in zip(queries, runs, strict=True)
    ]
    print_table([[f"On {args.jobs:,} jobs", "Time", "Peak memory"], *rows])


if __name__ == "__main__":
    main()
