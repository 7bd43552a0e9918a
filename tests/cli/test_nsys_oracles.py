"""The summaries of real exports, against the tables that nsys itself prints for them."""

import csv
import gzip
import json
import re

import pytest
from profile_results import by_name, notice_ids, profile_json

EXPORTS = [
    "ai-profiler/baseline.sqlite.gz",
    "ai-profiler/baseline.export2026.sqlite.gz",
    "ai-profiler/baseline_nvtx.sqlite.gz",
    "ai-profiler/secondOptimization.sqlite.gz",
    "lighttransport/gemm.sqlite",
    "nsys-ai/h100_2gpu_1s.sqlite.gz",
    "nsys-ai/mock.sqlite",
    "nvfuser/fuser.sqlite",
    "pipit/saxpy_mpi.sqlite",
    "trixicuda/trixi.sqlite",
]
STATISTICS = {"Avg": "mean", "Med": "median", "Min": "min", "Max": "max", "StdDev": "stddev"}
STYLES = {"PushPop": "push-pop", "StartEnd": "start-end"}


def oracle(path, report):
    """No file means no rows."""
    name = f"{path.name.split('.')[0]}_{report}.csv"
    for candidate in (path.parent / "oracle").glob(name + "*"):
        with (gzip.open if candidate.suffix == ".gz" else open)(candidate, "rt") as file:
            return list(csv.DictReader(file))
    return []


def printed(cell, scale=1):
    """Equal to whatever rounds to the cell."""
    if not cell:
        return None
    digits = len(cell.partition(".")[2])
    return pytest.approx(float(cell) * scale, abs=0.5001 * scale / 10**digits, rel=0)


def statistics(row, theirs="", ours="", unit="ns"):
    scale, our_unit = (1e6, "bytes") if unit == "MB" else (1, "ns")
    return {
        f"{ours}{key}_{our_unit}": printed(row[f"{theirs}{word} ({unit})"], scale)
        for word, key in STATISTICS.items()
    }


def timed(row, count):
    return {"count": int(row[count]), "total_ns": int(row["Total Time (ns)"]), **statistics(row)}


def share(row):
    return {"share": printed(row["Time (%)"], 0.01)}


def assert_rows(ours, theirs):
    assert ours.keys() == theirs.keys()
    for key, expected in theirs.items():
        assert {column: ours[key][column] for column in expected} == expected, key


def untagged(call):
    """nsys takes off a version of four digits, but not one of five."""
    return re.sub(r"_v\d{5}$", "", call)


def by_range(rows):
    return {(f"{row['domain']}:{row['name']}", row["style"]): row for row in rows}


def check_kernels(path, report):
    theirs = oracle(path, "cuda_gpu_kern_sum")
    assert_rows(
        by_name(report["kernels"]),
        {row["Name"]: timed(row, "Instances") | share(row) for row in theirs},
    )


def check_calls(path, report):
    theirs = oracle(path, "cuda_api_sum")
    # With backtraces nsys lists a call twice: as its wrapper, and then as itself.
    has_twins = len(by_name(theirs, "Name")) < len(theirs)
    assert has_twins == (path.name == "saxpy_mpi.sqlite")
    assert_rows(
        by_name(report["api_calls"]),
        {
            untagged(row["Name"]): timed(row, "Num Calls") | ({} if has_twins else share(row))
            for row in theirs
        },
    )


def check_copies(path, report):
    if path.name == "saxpy_mpi.sqlite":
        return  # Only the older nsys prints these; see the test below.
    ours = by_name(report["copies"])
    assert_rows(
        ours,
        {
            row["Operation"]: timed(row, "Count") | share(row)
            for row in oracle(path, "cuda_gpu_mem_time_sum")
        },
    )
    assert_rows(
        ours,
        {
            row["Operation"]: {"total_bytes": printed(row["Total (MB)"], 1e6)}
            | statistics(row, unit="MB")
            for row in oracle(path, "cuda_gpu_mem_size_sum")
        },
    )


def check_launches(path, report):
    if path.name == "saxpy_mpi.sqlite":
        return  # nsys counts each kernel twice; see the test below.
    keys = ("process", "thread", "device", "call", "kernel")
    theirs = {}
    for row in oracle(path, "cuda_kern_exec_sum"):
        place = tuple(int(row[key]) for key in ("PID", "TID", "DevId"))
        expected = {"count": int(row["Count"]), "queued": int(row["QCount"])}
        for letter, part in {"T": "whole", "A": "call", "Q": "queue", "K": "kernel"}.items():
            expected |= statistics(row, letter, f"{part}_")
        if not expected["queued"]:
            expected["queue_stddev_ns"] = None
        theirs[*place, untagged(row["API Name"]), row["Kernel Name"]] = expected
    assert_rows({tuple(row[key] for key in keys): row for row in report["launches"]}, theirs)


def check_ranges(path, report):
    assert_rows(
        by_range(report["ranges"]),
        {
            (row["Range"], STYLES[row["Style"]]): timed(row, "Instances") | share(row)
            for row in oracle(path, "nvtx_sum")
        },
    )
    assert_rows(
        by_range(report["projected_ranges"]),
        {
            (row["Range"], STYLES[row["Style"]]): {
                "count": int(row["Range Instances"]),
                "total_ns": int(row["Total Proj Time (ns)"]),
                "host_ns": int(row["Total Range Time (ns)"]),
                "work_count": int(row["Total GPU Ops"]),
                "mean_depth": printed(row["Avg Range Lvl"]),
                "mean_children": printed(row["Avg Num Child"]),
                **statistics(row, "Proj "),
            }
            for row in oracle(path, "nvtx_gpu_proj_sum")
        },
    )


def check_direct_figures(path, report):
    files = json.loads((path.parent / "expected.json").read_text())["files"]
    expected = files[path.name.removesuffix(".gz")]
    rows = {
        "kernel": report["kernels"],
        "memcpy": [row for row in report["copies"] if "memcpy" in row["name"]],
        "memset": [row for row in report["copies"] if "memset" in row["name"]],
    }
    for kind, ours in rows.items():
        assert expected.get(kind, {"count": 0, "sum_ns": 0}) == {
            "count": sum(row["count"] for row in ours),
            "sum_ns": sum(row["total_ns"] for row in ours),
        }
    assert {str(each["id"]): (each["span_ns"], each["idle_ns"]) for each in report["devices"]} == {
        number: (each["span_ns"], each["span_ns"] - each["busy_ns"])
        for number, each in expected["devices"].items()
    }
    for source, count, total_ns in expected.get("h2d_by_srcKind", []):
        uploads = by_name(report["copies"])["[CUDA memcpy Host-to-Device]"]
        assert (uploads["count"], uploads["total_ns"]) == (count, total_ns)
        assert uploads["pageable_count"] == (count if source == 0 else 0)


@pytest.mark.parametrize("name", EXPORTS)
def test_summaries_equal_those_of_nsys(gputally, shared_data, name):
    path = shared_data / "profiles" / name
    report = profile_json(gputally, path)
    assert report["inputs"][0]["format"] == "nsight-systems"
    check_kernels(path, report)
    check_calls(path, report)
    check_copies(path, report)
    check_launches(path, report)
    check_ranges(path, report)
    check_direct_figures(path, report)


def test_the_oldest_schema(gputally, shared_data):
    path = shared_data / "profiles/pipit/saxpy_mpi.sqlite"
    report = profile_json(gputally, path)
    lines = (path.parent / "oracle/saxpy_mpi.stats2023.txt").read_text().splitlines()
    for short, long in (("HtoD", "Host-to-Device"), ("DtoH", "Device-to-Host")):
        time, size = [line.split() for line in lines if line.rstrip().endswith(f"{short}]")]
        ours = by_name(report["copies"])[f"[CUDA memcpy {long}]"]
        assert [ours[key] for key in ("total_ns", "count")] == list(map(int, time[1:3]))
        assert [ours[f"{key}_ns"] for key in STATISTICS.values()] == list(map(printed, time[3:8]))
        assert [ours[f"{key}_bytes"] for key in ("total", *STATISTICS.values())] == [
            printed(cell, 1e6) for cell in (size[0], *size[2:7])
        ]

    [ours], [theirs] = report["launches"], oracle(path, "cuda_kern_exec_sum")
    assert 2 * ours["count"] == int(theirs["Count"])
    assert ours["kernel_mean_ns"] == printed(theirs["KAvg (ns)"])
    assert ours["call_min_ns"] == printed(theirs["AMin (ns)"])
    assert report["devices"][0]["rank"] == 0


def test_a_failed_capture_is_explained_and_not_called_idle(gputally, shared_data):
    path = shared_data / "profiles/lighttransport/gemm.sqlite"
    report = profile_json(gputally, path)
    assert (report["devices"], report["kernels"]) == ([], [])
    assert "profiler-driver-mismatch" in notice_ids(report)
    done = gputally.run("profile", "report", path)
    assert "at least as new" in " ".join(done.stdout.split())


def test_sampled_counters_give_the_tensor_cores_activity(gputally, shared_data):
    report = profile_json(
        gputally, shared_data / "profiles/ai-profiler/secondOptimization.sqlite.gz"
    )
    # SELECT count(*), avg(value) FROM GPU_METRICS WHERE metricId = 16
    assert by_name(report["counters"]["sampled"])["Tensor Active"]["samples"] == 76502
    assert report["tensor_cores"]["activity"] == pytest.approx(0.005462340853833887)
