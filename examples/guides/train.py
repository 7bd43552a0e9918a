"""Stands in for a training script in the guides. Run it with GPUTALLY_SIMULATE=1.

It learns nothing. Each step waits for a batch, unless there are workers to load it, and then gives
the simulated GPU some work. Under `gputally profile record --profiler torch` it leaves a made-up
trace of such steps, in the place where a real script's callback would leave a real one.
"""

import argparse
import gzip
import json
import os
import time
from pathlib import Path

import gputally

LOADING_US = 10_000
WORK_US = 20_000
LAUNCH_US = 10


def event(category: str, name: str, start_us: int, length_us: int, **args: int) -> object:
    names = {"ph": "X", "cat": category, "name": name, "pid": 1, "tid": args.get("stream", 1)}
    return names | {"ts": start_us, "dur": length_us, "args": args}


def made_up_trace(waiting_us: int, steps: int = 10) -> str:
    step_us = waiting_us + LAUNCH_US + WORK_US
    events = []
    for step in range(1, steps + 1):
        start_us = step * step_us
        launch_us = start_us + waiting_us
        work_us = launch_us + LAUNCH_US
        events += [
            event("user_annotation", f"ProfilerStep#{step}", start_us, step_us),
            event("user_annotation", "data loading", start_us, waiting_us),
            event("cuda_runtime", "cudaLaunchKernel", launch_us, LAUNCH_US, correlation=step),
            event("kernel", "train_step", work_us, WORK_US, correlation=step, device=0, stream=7),
            event(
                "cuda_runtime", "cudaDeviceSynchronize", work_us, WORK_US, correlation=steps + step
            ),
        ]
    gpu = {"id": 0, "name": "Simulated GPU"}
    return json.dumps({"deviceProperties": [gpu], "traceEvents": events})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--workers", type=int, default=0)
    options = parser.parse_args()

    waiting_us = LOADING_US // 100 if options.workers else LOADING_US
    for step in range(1, options.steps + 1):
        time.sleep(waiting_us / 1e6)
        gputally.simulate_work(WORK_US / 1e6)
        print(f"\rstep {step}", end=" ", flush=True)
    print()

    if folder := os.environ.get("GPUTALLY_CAPTURE"):
        with gzip.open(Path(folder, "rank0.pt.trace.json.gz"), "wt") as file:
            file.write(made_up_trace(waiting_us))


if __name__ == "__main__":
    main()
