"""Times a report by one and by two of Dask's workers, and weighs what they send back."""

import argparse
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import dask
from distributed import Client, LocalCluster
from harness import WORK, Target, judge, machine, print_table, run

import gputally
from gputally._cluster.crew import DaskCrew

DATA_SCRIPT = Path(__file__).with_name("dask_data.py")
SHARES = 8
# The smaller log has this many times fewer samples.
THINNING = 4


@dataclass(frozen=True)
class Timing:
    wall_s: float
    # With the scheduler, which runs in the same process.
    client_cpu_s: float
    workers_cpu_s: float
    bytes_back: int
    report: dict[str, Any]


@contextmanager
def client_of(workers: int) -> Iterator[Client]:
    with (
        LocalCluster(  # type: ignore[no-untyped-call]
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,  # type: ignore[no-untyped-call]
    ):
        yield client


def time_report(folder: Path, client: Client | None) -> Timing:
    sizes = []
    collect = DaskCrew.collect

    def collect_and_weigh(crew: DaskCrew, ticket: int) -> bytes | None:
        message = collect(crew, ticket)
        sizes.append(len(message or b""))
        return message

    def workers_cpu_s() -> float:
        return sum(client.run(time.process_time).values()) if client else 0

    with patch.object(DaskCrew, "collect", collect_and_weigh):
        workers_s = workers_cpu_s()
        wall_s, client_s = time.perf_counter(), time.process_time()
        report = gputally.report(folder, threads=1, dask=client)
        wall_s, client_s = time.perf_counter() - wall_s, time.process_time() - client_s
    return Timing(wall_s, client_s, workers_cpu_s() - workers_s, sum(sizes), dict(report))


def median_of(timings: list[Timing]) -> Timing:
    wall_s = statistics.median_low(each.wall_s for each in timings)
    return next(each for each in timings if each.wall_s == wall_s)


def measure(small: Path, large: Path, repeats: int) -> dict[str, Timing]:
    """They take turns. Only one cluster runs at a time, since even an idle one takes CPU."""
    timings: dict[str, list[Timing]] = defaultdict(list)
    time_report(large, None)  # This warms the page cache.
    for _ in range(repeats):
        timings["No Dask, one thread"].append(time_report(large, None))
        for name, workers in [("One worker", 1), ("Two workers", 2)]:
            with dask.config.set({"gputally.shares": SHARES}), client_of(workers) as client:
                time_report(small, client)  # This warms the workers.
                timings[name].append(time_report(large, client))
                if workers == 2:
                    thinned = time_report(small, client)
                    timings[f"{name}, 1/{THINNING} of the samples"].append(thinned)
    return {name: median_of(each) for name, each in timings.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gb", type=float, default=4, help="the size of the larger log")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each case")
    arguments = parser.parse_args()

    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as work:
        small, large = Path(work, "small"), Path(work, "large")
        for folder, size_gb in [(small, arguments.gb / THINNING), (large, arguments.gb)]:
            run([sys.executable, DATA_SCRIPT, folder, "--gb", str(size_gb)])
        size_gb = (large / "log.csv").stat().st_size / 1e9
        print(
            f"{machine()}. {size_gb:.2f} GB in {SHARES} shares, medians of {arguments.repeats}.\n"
        )
        timings = measure(small, large, arguments.repeats)

    alone, one, two, thinned = timings.values()
    if not alone.report == one.report == two.report:
        raise SystemExit("the reports differ")
    rows = [
        [
            name,
            *(f"{seconds:.2f} s" for seconds in (t.wall_s, t.client_cpu_s, t.workers_cpu_s)),
            f"{t.bytes_back / 1e6:.2f} MB",
        ]
        for name, t in timings.items()
    ]
    print_table(
        [["Read by", "Time", "CPU of the client", "CPU of the workers", "Sent back"], *rows]
    )
    growth = two.bytes_back / thinned.bytes_back
    return judge(
        [
            Target("Two workers: times as fast as one", one.wall_s / two.wall_s, "at least", 1.6),
            # How full a window happens to be at a cut makes a small difference either way.
            Target(f"{THINNING} times the samples: times the bytes", growth, "at most", 1.2),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
