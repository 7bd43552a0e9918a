"""Inputs whose figures can be worked out by hand, and the libraries' ways to hold them."""

import json
from datetime import UTC, datetime, timedelta

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa

MIDNIGHT = datetime(2025, 3, 15, tzinfo=UTC)

# From an Arrow table.
LIBRARIES = {
    "pyarrow": lambda table: table,
    "pyarrow in batches": lambda table: table.to_reader(max_chunksize=7),
    "pandas": lambda table: table.to_pandas(),
    "pandas on arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "polars lazily": lambda table: pl.DataFrame(table).lazy(),
    "duckdb": lambda table: duckdb.connect().from_arrow(table),
}


def at(hours):
    return MIDNIGHT + timedelta(hours=hours)


def three_jobs(**columns):
    """ada has 2 GPUs for 2 h and 1 for half an hour, and bob 4 for 1 h. None drops a column."""
    usual = {
        "job_id": ["1", "2", "123_4"],
        "user": ["ada", "bob", "ada"],
        "gpus": [2, 4, 1],
        "start": [at(1), at(2), at(3)],
        "end": [at(3), at(3), at(3.5)],
        "node": ["n1", "n2", "n1"],
    }
    return pa.table({name: each for name, each in (usual | columns).items() if each is not None})


def an_hour_of_samples():
    """Job 1's first hour, at 100 W on each GPU. Only GPU 0 works."""
    minutes = [minute for minute in range(61) for _ in range(2)]
    return pa.table(
        {
            "time": [at(1) + timedelta(minutes=minute) for minute in minutes],
            "node": ["n1"] * 122,
            "gpu": [0, 1] * 61,
            "gpu_util": [80.0, 0.0] * 61,
            "power_w": [100.0] * 122,
        }
    )


def hours_by_user(report):
    return {each["user"]: each["gpu_hours"] for each in report["usage"]["by_user"]}


def figures(report):
    """All but what tells how the inputs were read."""
    return {key: each for key, each in report.items() if key not in ("inputs", "notices")}


def write_trace(path):
    """A PyTorch trace: a copy of 10 us, and kernels of 30, 5 and 5 us."""

    def event(cat, name, ts, dur, pid=10, tid=10, **args):
        place = {"pid": pid, "tid": tid, "ts": ts, "dur": dur}
        return {"ph": "X", "cat": cat, "name": name, "args": args, **place}

    def work(cat, name, ts, dur, correlation, **args):
        return event(cat, name, ts, dur, 0, 7, device=0, stream=7, correlation=correlation, **args)

    events = [
        event("user_annotation", "ProfilerStep#1", 100, 110),
        event("cpu_op", "aten::mm", 101, 20),
        event("cuda_runtime", "cudaMemcpyAsync", 102, 3, correlation=1),
        event("cuda_runtime", "cudaLaunchKernel", 106, 4, correlation=2),
        work("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 110, 10, 1, bytes=4096),
        work("kernel", "gemm", 130, 30, 2, grid=[4, 2, 1], block=[128, 1, 1]),
        work("kernel", "relu", 170, 5, 8),
        work("kernel", "relu", 195, 5, 9),
    ]
    path.write_text(json.dumps({"traceEvents": events}))
    return path
