"""Checks that CPU time and memory grow in step with the input, up to ten times its usual size."""

import argparse
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import scaling_inputs as inputs
from harness import GPUTALLY, WORK, Run, machine, measure, print_table

# Sorting and cache misses take a little more than their share. What is quadratic takes 100 times.
MOST_TIME_GROWTH = 20
MOST_MEMORY_GROWTH = 12
REPORT = "report --threads 1"
PROFILE = "profile report"
PREDICT = "predict --gpu a100-40gb --batch-size 1"

type Maker = Callable[[int], inputs.Lines]


@dataclass(frozen=True)
class Shape:
    name: str
    usual: int
    unit: str
    command: str
    makers: list[Maker]
    suffix: str = ".txt"


def of_jobs(name: str, maker: Maker, usual: int = 20_000, unit: str = "jobs") -> Shape:
    return Shape(f"jobs: {name}", usual, unit, REPORT, [maker])


def of_samples(name: str, *makers: Maker, usual: int = 100_000, unit: str = "samples") -> Shape:
    return Shape(f"telemetry: {name}", usual, unit, REPORT, list(makers))


def of_trace(name: str, maker: Maker) -> Shape:
    return Shape(f"profiles: {name}", 5000, "kernels", PROFILE, [maker])


SHAPES = [
    of_jobs("usual", inputs.jobs),
    of_jobs("a user and an account each", partial(inputs.jobs, user="u{i}", account="a{i}")),
    of_jobs("a name each", partial(inputs.jobs, name="run{i}x")),
    of_jobs("other nodes each", partial(inputs.jobs, nodes="n[{i}-{j}]")),
    of_jobs("a GPU model each", partial(inputs.jobs, tres="gres/gpu:m{i}=1"), 2000),
    of_jobs("one id, requeued", partial(inputs.jobs, id="7")),
    of_jobs("one failing name", partial(inputs.jobs, user="ada", name="a", state="FAILED")),
    of_jobs("all at once on a node", inputs.jobs_at_once),
    of_jobs("an array's pending rests", inputs.pending_arrays, 5000),
    of_jobs("long lines", inputs.long_lines, 100_000, "bytes"),
    of_jobs("many columns", inputs.wide_jobs, 1500, "columns"),
    of_jobs("many keys in JSON", inputs.wide_json_jobs, 500, "keys"),
    Shape(
        "jobs: a pool each",
        500,
        "nodes",
        f"{REPORT} --settings",
        [inputs.pools, lambda n: inputs.jobs(10 * n, nodes="n{i}")],
    ),
    of_samples("usual", inputs.samples),
    of_samples("with jobs", inputs.samples, lambda n: inputs.jobs(n // 256)),
    of_samples(
        "jobs that share a node",
        partial(inputs.samples, gpus=8),
        lambda n: inputs.jobs_at_once(n // 20),
        usual=20_000,
    ),
    of_samples("in reverse", partial(inputs.samples, step=-1)),
    of_samples("many GPUs", lambda n: inputs.samples(10 * n, gpus=n), usual=2000, unit="GPUs"),
    of_samples("a job each", partial(inputs.samples, label="{i}"), usual=5000),
    Shape(
        "telemetry: a column for each GPU",
        1000,
        "GPUs",
        REPORT,
        [inputs.samples_by_column],
        "/GPU_UTIL.csv",
    ),
    of_samples("scrapes", inputs.scrapes, usual=30_000),
    of_samples("large scrapes", lambda n: inputs.scrapes(10 * n, gpus=n), usual=2000, unit="GPUs"),
    of_trace("usual", inputs.trace),
    of_trace("a name each", lambda n: inputs.trace(n, names=n)),
    of_trace("a stream each", lambda n: inputs.trace(n, streams=n)),
    of_trace("a thread each", lambda n: inputs.trace(n, threads=n)),
    of_trace("nested ranges", lambda n: inputs.trace(n, deep=n)),
    of_trace("a step each", inputs.steps),
    Shape("networks: a config", 100, "layers", PREDICT, [inputs.config]),
    Shape("networks: a summary", 500, "layers", PREDICT, [inputs.torchsummary]),
    Shape("texts: a batch script", 2000, "lines", "profile lint", [inputs.script], ".sh"),
    Shape("texts: a program", 3000, "lines", "profile lint", [inputs.program], ".py"),
    Shape("texts: a window log", 20_000, "windows", "tune power", [inputs.window_log]),
]


def command_for(shape: Shape, size: int) -> list[str | Path]:
    paths = [WORK / f"scaling/{size}-{i}{shape.suffix}" for i in range(len(shape.makers))]
    for path, maker in zip(paths, shape.makers, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w") as file:
            file.writelines(f"{line}\n" for line in maker(size))
    return [GPUTALLY, *shape.command.split(), *paths, "--json"]


def runs_of(shape: Shape, repeats: int) -> list[Run]:
    # The shell drops the output, which would swell this process and so every child's peak.
    # Status 3 is for a script with mistakes.
    quiet = ["sh", "-c", '"$@" >/dev/null || [ $? = 3 ]', "sh"]
    commands = [command_for(shape, size) for size in (shape.usual, 10 * shape.usual)]
    runs = measure([[*quiet, *command] for command in commands], repeats)
    shutil.rmtree(WORK / "scaling")
    return runs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="TEXT", help="shapes whose name holds it")
    parser.add_argument(
        "--repeats", type=int, default=7, help="the smaller runs are short, and noisy"
    )
    arguments = parser.parse_args()

    rows = [["Shape", "Usual", "CPU s", "MiB", "Time ×", "Memory ×", "Result"]]
    for shape in SHAPES:
        if arguments.only not in shape.name:
            continue
        usual, large = runs_of(shape, arguments.repeats)
        time, memory = large.cpu_s / usual.cpu_s, large.peak_mib / usual.peak_mib
        is_met = time <= MOST_TIME_GROWTH and memory <= MOST_MEMORY_GROWTH
        figures = [f"{usual.cpu_s:.2f}", f"{usual.peak_mib:.0f}", f"{time:.1f}", f"{memory:.1f}"]
        size = f"{shape.usual:,} {shape.unit}"
        rows.append([shape.name, size, *figures, "met" if is_met else "MISSED"])
    print(machine(), end="\n\n")
    print_table(rows)
    print(f"Ten times the input may take {MOST_TIME_GROWTH} times the CPU time, and", end=" ")
    print(f"{MOST_MEMORY_GROWTH} times the memory.")
    return 1 if any(row[-1] == "MISSED" for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
