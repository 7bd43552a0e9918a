"""The breakdowns of `profile report`: by hand on small traces, and on real ones against peers."""

import csv
import functools
import json

import pytest
from made_up_traces import Trace
from profile_results import profile_json

US = 1000


@pytest.fixture(scope="module")
def report_on(gputally):
    return functools.cache(lambda *args: profile_json(gputally, *args))


def times_in(row):
    """In microseconds, and without those that are zero."""
    return {key[:-3]: value / US for key, value in row.items() if key.endswith("_ns") and value}


def ids_in(report):
    return [finding["id"] for finding in report["findings"]]


def test_overlap_and_streams(report_on, save):
    trace = Trace(rank=3)
    trace.kernel(100, start=100)
    trace.kernel(100, "ncclKernel_AllGather", start=170, stream=20)
    trace.kernel(50, start=220)
    trace.kernel(50, start=400)
    trace.host(460)
    trace.copy("DtoD (Device -> Device)", 40)
    report = report_on(save(trace.json()))

    (device,) = report["devices"]
    assert (device["rank"], device["id"]) == (3, 0)
    assert times_in(device) == {"span": 450, "busy": 260, "idle": 190}
    overlap = report["overlap"]
    assert {row["classes"]: row["time_ns"] / US for row in overlap["combinations"]} == {
        "compute": 120,
        "communication": 20,
        "compute+communication": 80,
        "memory": 40,
    }
    assert overlap["by_device"][0]["hidden_communication_share"] == 0.8
    waits = {"between_kernels": 20, "other_wait": 130, "awaiting_launch": 60}
    assert times_in(report["streams"][0]) == {"span": 450, "busy": 240, "idle": 210} | waits


def test_one_gap_is_split_among_its_causes(report_on, save):
    trace = Trace()
    trace.kernel(100)
    trace.sync(waking=7)
    trace.host(2000, "MPI_Allreduce")
    trace.host(3000)
    trace.host(5000, "Data loading")
    trace.copy("HtoD (Pinned -> Device)", 20, staging=40)
    trace.host(300)
    trace.kernel(100)
    assert times_in(report_on(save(trace.json()))["time"]["by_device"][0]) == {
        "compute": 200,
        "memory": 20,
        "idle_synchronising": 7,
        "idle_peer": 2000,
        "idle_unknown": 3000,
        "idle_loading": 5000,
        "idle_copying": 40,
        "idle_launching": 290,
    }


def test_a_graph_launch_is_charged_once(report_on, save):
    trace = Trace()
    trace.kernel(1000, start=14)
    trace.graph(*[5] * 50)
    (row,) = report_on(save(trace.json()))["launch_delays"]
    assert (row["count"], row["graph_count"], row["idle_count"]) == (2, 1, 1)
    assert (row["idle_delay_median_ns"], row["delay_max_ns"]) == (4 * US, 994 * US)


def test_the_critical_path_crosses_streams_and_the_host(report_on, save):
    trace = Trace()
    trace.kernel(1000, "first")
    trace.kernel(300, "aside", stream=8)
    trace.kernel(500, "ncclKernel_AllReduce", start=1015, stream=20)
    trace.sync()
    trace.host(2000)
    trace.kernel(100, "last")
    path = report_on(save(trace.json()))["critical_path"]
    parts = {"compute": 1100, "latency": 5, "communication": 500, "host": 2010}
    assert times_in(path["by_device"][0]) == parts
    assert [row["name"] for row in path["work"]] == ["first", "ncclKernel_AllReduce", "last"]


def marked(name):
    """Four steps of 1 ms, each of two launches in a range and one outside it."""
    trace = Trace()
    for number in range(4):
        start = trace.now
        for _ in range(2):
            layer = trace.now
            trace.kernel(100)
            trace.close_range("layer", layer)
        trace.close_range(name.format(number), start)
        trace.kernel(100)
        trace.host(970)
    return trace


def test_a_range_that_recurs_marks_steps_from_start_to_start(report_on, save):
    steps = report_on(save(marked("forward {}").json()))["steps"]
    assert (steps["marker"], steps["count"], steps["median_ns"]) == ("forward", 3, 1000 * US)
    assert times_in(steps["each"][1]) == {
        "start": 990,
        "duration": 1000,
        "compute": 300,
        "idle_launching": 700,
    }


def test_a_step_can_be_named_and_need_not_exist(report_on, save):
    file = save(marked("{0}{0}a{0}b").json())
    assert report_on(file)["steps"]["count"] is None
    assert report_on(file, "--step", "layer")["steps"]["marker"] == "layer"


def test_a_step_lasts_until_its_work_is_done(report_on, save):
    trace = Trace()
    for number in range(3):
        start = trace.now
        trace.kernel(1000)
        trace.close_range(f"ProfilerStep#{number}", start)
    steps = report_on(save(trace.json()))["steps"]["each"]
    assert [step["duration_ns"] / US for step in steps] == [1010, 1000, 1000]


def test_collectives_are_matched_by_time_where_a_rank_has_fewer(report_on, save):
    trace = Trace()
    for number in range(4):
        trace.kernel(900, "ncclKernel_AllReduce", start=1000 * number + 100)
        if number > 0:
            trace.kernel(200, "ncclKernel_AllReduce", start=1000 * number + 800, device=1)
    stragglers = report_on(save(trace.json()))["stragglers"]
    assert (stragglers["slowest"], stragglers["matched_collectives"]) == ("GPU 1", 3)
    assert [row["collective_wait_ns"] / US for row in stragglers["by_device"]] == [3 * 700, 0]


def test_the_timeline_is_bounded_and_loses_no_time(gputally, save, tmp_path):
    trace = Trace()
    for number in range(3000):
        trace.kernel(5)
        trace.host(20_000 if number == 1000 else 30)
    gputally.run("profile", "report", save(trace.json()), "--tables", tmp_path / "tables")
    with (tmp_path / "tables/timeline.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert 100 <= len(rows) <= 400
    assert sum(int(row["compute_ns"]) for row in rows) == 3000 * 5 * US
    assert max(int(row["idle_unknown_ns"]) for row in rows) == 19_995 * US


def expectations(shared_data, folder):
    return json.loads((shared_data / "profiles" / folder / "expected.json").read_text())


def equal_to_hta(report, hta):
    """HTA is right where times are whole microseconds, and it keeps every step and kernel."""
    temporal = hta.get("with_last_step.temporal", hta["default.temporal"])
    (row,) = report["time"]["by_device"]
    assert report["devices"][0]["idle_ns"] == temporal["idle_time(us)"] * US
    assert row["compute_ns"] == temporal["compute_time(us)"] * US
    assert row["communication_ns"] + row["memory_ns"] == temporal["non_compute_time(us)"] * US


@pytest.mark.parametrize(("folder", "right_in_hta"), [("kineto", 2), ("hta", 4), ("tracelens", 0)])
def test_pytorch_traces_give_the_exact_figures(report_on, shared_data, folder, right_in_hta):
    compared = 0
    for name, expected in expectations(shared_data, folder)["files"].items():
        if "exact" not in expected:
            continue
        report = report_on(shared_data / "profiles" / folder / name)
        (device,), exact = report["devices"], expected["exact"]
        assert device["is_complete"], name
        assert (device["work_count"], device["span_ns"], device["busy_ns"]) == (
            exact["gpu_events"],
            exact["span_ns"],
            exact["busy_ns"],
        ), name
        assert round(100 * device["idle_share"], 2) == exact["idle_pct"], name
        causes = report["time"]["by_device"][0]
        assert sum(ns for key, ns in causes.items() if "idle" in key) == device["idle_ns"], name
        if name.startswith(("resnet", "df_index", "trace_filter", "trace_diff/control")):
            equal_to_hta(report, expected["hta"])
            compared += 1
    assert compared == right_in_hta


@pytest.mark.parametrize(
    "folder", ["ai-profiler", "lighttransport", "nsys-ai", "nvfuser", "pipit", "trixicuda"]
)
def test_nsight_exports_give_the_exact_figures(report_on, shared_data, folder):
    for name, expected in expectations(shared_data, folder)["files"].items():
        (file,) = (shared_data / "profiles" / folder).glob(name + "*")
        report = report_on(file)
        assert {
            str(device["id"]): {
                **{key: device[key] for key in ["span_ns", "busy_ns"]},
                "idle_pct": round(100 * device["idle_share"], 2),
            }
            for device in report["devices"]
        } == expected["devices"], name
        in_ranges = {row["name"]: row["idle_ns"] for row in report["idle"]["by_range"]}
        assert in_ranges.get("Data loading") == expected.get("idle_inside_Data_loading_range_ns")


def test_stream_waits_equal_htas(report_on, shared_data):
    name = "critical_path/cuda_event_sync_multi_stream/event_sync_trace.json.gz"
    hta = expectations(shared_data, "hta")["files"][name]["hta"]
    keys = {"host_wait": "awaiting_launch", "kernel_wait": "between_kernels", "other": "other_wait"}
    streams = {row["id"]: row for row in report_on(shared_data / "profiles/hta" / name)["streams"]}
    for row in hta["default.idle"]:
        assert streams[row["stream"]][keys[row["idle_category"]] + "_ns"] == row["idle_time"] * US


def test_resnet_waits_for_its_loader_only_without_workers(report_on, shared_data):
    plugin = expectations(shared_data, "kineto")["asserted_by_tb_plugin_tests"]
    without, with_four = (report_on(shared_data / "profiles/kineto" / name) for name in plugin)
    assert ids_in(without)[0] == "data-loading"
    assert "data-loading" not in ids_in(with_four)
    for report, expected in zip([without, with_four], plugin.values(), strict=True):
        assert round(report["steps"]["mean_ns"] / US) == expected["avg_step_us"]
        names = [step["name"] for step in report["steps"]["each"]]
        assert names == [f"ProfilerStep#{number}" for number in expected["steps"]]


@pytest.mark.parametrize(
    ("stage", "ids", "pageable", "evidence"),
    [
        ("baseline", ["data-loading", "pageable-copies"], 159, "not marked as loading"),
        ("baseline_nvtx", ["data-loading", "pageable-copies"], 159, "70% lies inside the loader"),
        ("secondOptimization", ["data-loading"], 21, "86% lies inside the loader"),
    ],
)
def test_the_tutorials_stages(report_on, shared_data, stage, ids, pageable, evidence):
    report = report_on(shared_data / f"profiles/ai-profiler/{stage}.sqlite.gz")
    assert ids_in(report) == ids
    assert evidence in report["findings"][0]["evidence"]
    assert report["overlap"]["transfers"][0]["pageable_count"] == pageable


def test_two_real_ranks_are_compared(report_on, shared_data):
    report = report_on(shared_data / "profiles/hta/trace_filter")
    assert [device["rank"] for device in report["devices"]] == [0, 1]
    # Each has ten NCCL kernels, and by HTA rank 1 computes for longer.
    assert report["stragglers"]["matched_collectives"] == 10
    assert report["stragglers"]["slowest"] == "rank 1"


@pytest.mark.parametrize(
    ("name", "finding"),
    [
        ("lighttransport/gemm.sqlite", "no-gpu-work"),
        ("ibex/nvprof_10.1.105.txt", "no-gpu-work"),
        ("ibex/matrix_multiplication.nvvp", "incomplete-capture"),
        ("indexspaces-ncu/raw.csv", "no-timeline"),
    ],
)
def test_a_capture_that_cannot_tell_is_not_called_idle(report_on, shared_data, name, finding):
    report = report_on(shared_data / "profiles" / name)
    assert ids_in(report) == [finding]
    assert report["time"]["busy_share"] is None
    assert "idle for" not in " ".join(report["answer"])
