"""Times `gputally job ID` and the import of one more day, on a small store and on a large one.

Both stores are of the same made-up cluster and end on the same day, so each command has the same
work to do in both. Only the length of the history differs.
"""

import argparse
import json
import os
import random
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from harness import GPUTALLY, WORK, Command, Target, judge, machine, measure, print_table, run

DAY_S = 86_400
# Ten million jobs are then ten years.
JOBS_PER_DAY = 2_740
JOBS_PER_EXPORT = 500_000
# 2015-01-01 in UTC.
ORIGIN_S = 1_420_070_400
FIRST_ID = 1_000
ARRAY_TASKS = 20
HEADER = (
    "JobID|JobIDRaw|Submit|Start|End|ElapsedRaw|State|"
    "Cluster|User|Account|Partition|TimelimitRaw|NodeList|AllocTRES|TotalCPU|JobName\n"
)


@dataclass(frozen=True)
class Habit:
    """A job that is submitted at the same time every day."""

    submit_s: int
    wait_s: int
    run_s: int
    state: str
    other_cells: str


def made_up_habits() -> list[Habit]:
    chance = random.Random(1)
    habits = []
    for number in range(JOBS_PER_DAY):
        user = chance.randrange(300)
        tres = f"cpu=8,gres/gpu={chance.choice([1, 1, 1, 2, 4])},mem=64G,node=1"
        habits.append(
            Habit(
                submit_s=number * DAY_S // JOBS_PER_DAY,
                wait_s=chance.randrange(3600),
                run_s=int(2 ** chance.uniform(4, 16)),
                state=chance.choice(["COMPLETED"] * 4 + ["FAILED"]),
                other_cells=f"simulated|user{user}|group{user % 20}|gpu|1440|"
                f"node{chance.randrange(200)}|{tres}|00:10:00|train{chance.randrange(5)}\n",
            )
        )
    return habits


HABITS = made_up_habits()


def time_of(number: int) -> int:
    """When that job is submitted."""
    day, habit = divmod(number, JOBS_PER_DAY)
    return ORIGIN_S + day * DAY_S + HABITS[habit].submit_s


def id_of(number: int) -> str:
    """A tenth of the jobs are an array's tasks."""
    task = number % (10 * ARRAY_TASKS)
    return f"{FIRST_ID + number - task}_{task}" if task < ARRAY_TASKS else str(FIRST_ID + number)


def rows(numbers: range, now_s: int) -> Iterator[str]:
    for number in numbers:
        habit = HABITS[number % JOBS_PER_DAY]
        submit_s = time_of(number)
        start_s = submit_s + habit.wait_s
        if now_s >= start_s + habit.run_s:
            life = f"{start_s}|{start_s + habit.run_s}|{habit.run_s}|{habit.state}"
        elif now_s >= start_s:
            life = f"{start_s}|Unknown|{now_s - start_s}|RUNNING"
        else:
            life = "Unknown|Unknown|0|PENDING"
        yield f"{id_of(number)}|{FIRST_ID + number}|{submit_s}|{life}|{habit.other_cells}"


def write_export(path: Path, numbers: range, now_s: int) -> None:
    with path.open("w") as file:
        file.write(HEADER)
        file.writelines(rows(numbers, now_s))


def fill(store: Path, numbers: range, export: Path) -> float:
    """Returns the seconds that the imports took."""
    total_s = 0.0
    for first in range(0, len(numbers), JOBS_PER_EXPORT):
        write_export(export, numbers[first : first + JOBS_PER_EXPORT], time_of(numbers.stop))
        total_s += run([GPUTALLY, "import", "--store", store, export]).wall_s
    return total_s


def time_next_days(stores: Sequence[Path], jobs: int, export: Path, repeats: int) -> list[float]:
    """Each export overlaps the last by a day, whose unfinished jobs it brings to their end."""
    rounds = []
    for end in range(jobs + JOBS_PER_DAY, jobs + (repeats + 2) * JOBS_PER_DAY, JOBS_PER_DAY):
        write_export(export, range(end - 2 * JOBS_PER_DAY, end), time_of(end))
        runs = [run([GPUTALLY, "import", "--store", each, export, "--json"]) for each in stores]
        for each in runs:
            counts = json.loads(each.output)["import"]
            if counts["attempts_added"] != JOBS_PER_DAY or counts["attempts_updated"] == 0:
                raise SystemExit(f"a day's import counted {counts}")
        rounds.append([each.wall_s for each in runs])
    return [statistics.median(times_s) for times_s in zip(*rounds[1:], strict=True)]


def time_reading(stores: Sequence[Path], words: Command, repeats: int) -> list[float]:
    commands = [[GPUTALLY, *words, "--store", store, "--json"] for store in stores]
    return [each.wall_s for each in measure(commands, repeats)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=100_000, help="jobs in the small store")
    parser.add_argument("--large", type=int, default=10_000_000, help="jobs in the large store")
    parser.add_argument("--repeats", type=int, default=15)
    args = parser.parse_args()
    # Neither Slurm nor a site's settings may answer in the store's place.
    os.environ |= {"PATH": os.devnull, "GPUTALLY_SITE_SETTINGS": os.devnull}
    os.environ["XDG_CONFIG_HOME"] = str(WORK)
    WORK.mkdir(parents=True, exist_ok=True)
    print(machine(), end="\n\n")

    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        export = Path(folder) / "export.txt"
        sizes = {Path(folder) / "small.db": args.small, Path(folder) / "large.db": args.large}
        stores = list(sizes)
        filling_s = [
            fill(store, range(args.large - jobs, args.large), export)
            for store, jobs in sizes.items()
        ]
        recent = (args.large - 2 * JOBS_PER_DAY) // (10 * ARRAY_TASKS) * (10 * ARRAY_TASKS)
        judged_s = {
            "`job ID`": time_reading(stores, ["job", id_of(recent + ARRAY_TASKS)], args.repeats),
            "`job ID`, an array": time_reading(
                stores, ["job", str(FIRST_ID + recent)], args.repeats
            ),
            "`import` of one more day": time_next_days(stores, args.large, export, args.repeats),
        }
        since = datetime.fromtimestamp(time_of(args.large) - 7 * DAY_S, UTC).date().isoformat()
        other_s = {
            "`report`, a week and the 90 days before": time_reading(
                stores, ["report", "--since", since], 1
            ),
            "Filling the store": filling_s,
        }
        print_table(
            [
                ["", *(f"{jobs:,} jobs" for jobs in sizes.values())],
                *(
                    [name, *(f"{time_s:.3f} s" for time_s in times_s)]
                    for name, times_s in (judged_s | other_s).items()
                ),
                ["Size", *(f"{store.stat().st_size / 1e6:,.0f} MB" for store in stores)],
            ]
        )
    return judge(
        [
            Target(f"{name}: large over small", large_s / small_s, "at most", 2)
            for name, (small_s, large_s) in judged_s.items()
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
