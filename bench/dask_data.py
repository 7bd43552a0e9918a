"""Writes a made-up cluster's jobs and its log, in which every GPU's series crosses every cut.

The GPUs, the jobs and the period are the same at any size: only the samples are denser.
"""

import argparse
from itertools import batched
from pathlib import Path

import numpy as np
import polars as pl

NODES = 8
GPUS_PER_NODE = 8
BEGIN_S = 1_740_787_200
PERIOD_S = 2 * 86_400
JOB_S = 4 * 3_600
ROW_BYTES = 42
BLOCK_TICKS = 10_000


def write_jobs(path: Path) -> None:
    rows = ["JobID|User|State|Submit|Start|End|NodeList|AllocTRES"]
    for node in range(NODES):
        for start_s in range(BEGIN_S + 60 * node, BEGIN_S + PERIOD_S, JOB_S):
            rows.append(
                f"{len(rows)}|user{len(rows) % 7}|COMPLETED|{start_s}|{start_s}"
                f"|{start_s + JOB_S - 600}|gpu{node}|gres/gpu={GPUS_PER_NODE}"
            )
    path.write_text("\n".join(rows) + "\n")


def write_log(path: Path, size_bytes: float) -> None:
    random = np.random.default_rng(1)
    gpus = NODES * GPUS_PER_NODE
    ticks = int(size_bytes / ROW_BYTES / gpus)
    names = pl.Series([f"gpu{node}" for node in range(NODES)])
    with path.open("wb") as file:
        for block in batched(range(ticks), BLOCK_TICKS):
            offset_s = np.repeat(block, gpus) * (PERIOD_S / ticks)
            place = np.tile(np.arange(gpus), len(block))
            is_busy = (offset_s // 900 + place) % 5 > 0
            util = is_busy * random.integers(40, 101, len(place))
            columns = {
                "timestamp": (BEGIN_S + offset_s).round(3),
                "node": names.gather(place // GPUS_PER_NODE),
                "gpu": place % GPUS_PER_NODE,
                "util": util,
                "power_w": (60 + util * random.uniform(2, 3, len(place))).round(2),
                "memory_used_mib": 900 + 500 * place,
                "temperature_gpu": 35 + util // 3,
            }
            pl.DataFrame(columns).write_csv(file, include_header=block[0] == 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gb", type=float, default=1, help="about how much to write")
    arguments = parser.parse_args()

    arguments.folder.mkdir(parents=True, exist_ok=True)
    write_jobs(arguments.folder / "jobs.txt")
    write_log(arguments.folder / "log.csv", arguments.gb * 1e9)


if __name__ == "__main__":
    main()
