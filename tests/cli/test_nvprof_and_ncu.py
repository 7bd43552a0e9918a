"""nvprof's databases and logs, and Nsight Compute's CSV."""

import csv
import json
import shutil
import sqlite3
import struct
from contextlib import closing

import pytest
from profile_results import by_name, notice_ids, profile_json

OLD_SUMMARY = """\
==7== NVPROF is profiling process 7, command: ./add
Time(%) is a word that the program prints
no line end==7== Profiling application: ./add
==7== Profiling result:
Time(%)      Time     Calls       Avg       Min       Max  Name
 75.00%  1.50000s         2  750.00ms  500.00ms  1.00000s  _Z3addiPf
 25.00%  500.00ms         1  500.00ms  500.00ms  500.00ms  [CUDA memcpy HtoD]

==7== Unified Memory profiling result:
Device "Tesla K80 (0)"
   Count  Avg Size  Min Size  Max Size  Total Size  Total Time  Name
       6  1.3333MB  896.00KB  2.0000MB  8.000000MB  1.154720ms  Host To Device
      12         -         -         -           -  2.297760ms  Gpu page fault groups

==7== API calls:
Time(%)      Time     Calls       Avg       Min       Max  Name
100.00%     275ns         1     275ns     275ns     275ns  cudaLaunch
"""

TRACE = """\
==7== Profiling result:
   Start  Duration  Grid Size  Block Size  Regs*  SSMem*  DSMem*  Size  Throughput  Device  Context  Stream  Name
1.0000ms  10.000us  -  -  -  -  -  -  -  -  -  -  cudaLaunchKernel (add(int) [12])
1.1000ms  100.00us  (4 1 1)  (32 1 1)  8  0B  0B  -  -  Tesla K80 (1)  1  7  add(int) [12]
1.3000ms  200.00us  -  -  -  -  -  2.0000KB  9.7656MB/s  Tesla K80 (1)  1  7  [CUDA memcpy DtoH]
1.6000ms  200.00us  -  -  -  -  -  -  -  Tesla K80 (1)  -  -  [Unified Memory GPU page faults]
"""  # noqa: E501


def sums(rows):
    return sorted((row["count"], row["total_ns"], row["min_ns"], row["max_ns"]) for row in rows)


def printed_sums(path, kind, wanted=lambda _: True):
    """From nvprof's own summary, short of its tables for each range."""
    lines = path.read_text().partition("======== NVTX result:")[0].splitlines()
    return {
        row[7]: (int(row[3]), *(round(float(row[at])) for at in (2, 5, 6)))
        for row in csv.reader(lines)
        if row[:1] == [kind] and wanted(row[7])
    }


@pytest.mark.parametrize("name", ["net.sql", "nvprof_summary_ns.csv", "nvprof_gpu_trace.csv"])
def test_one_run_in_each_exact_form_equals_nvprofs_summary(gputally, shared_data, name):
    folder = shared_data / "profiles/profiling-lm"
    expected = json.loads((folder / "expected.json").read_text())["net.sql"]
    summary = folder / "nvprof_summary_ns.csv"
    report = profile_json(gputally, folder / name)

    assert sum(row["count"] for row in report["kernels"]) == expected["kernels"]
    assert sum(row["total_ns"] for row in report["kernels"]) == expected["kernel_sum_ns"]
    assert not [row for row in report["kernels"] if row["name"].startswith(("_Z", "["))]
    kernels = printed_sums(summary, "GPU activities", lambda name: name[0] != "[")
    assert sums(report["kernels"]) == sorted(kernels.values())
    copies = printed_sums(summary, "GPU activities", lambda name: name[0] == "[")
    assert {row["name"]: sums([row])[0] for row in report["copies"]} == copies
    assert sum(count for count, *_ in copies.values()) == expected["memcpy"] + expected["memset"]
    if "trace" not in name:
        calls = {row["name"]: sums([row])[0] for row in report["api_calls"]}
        assert calls == printed_sums(summary, "API calls")
        assert sum(row["count"] for row in report["ranges"]) == expected["nvtx_ranges"]


@pytest.mark.parametrize("name", ["nvprof_summary.txt", "nvprof_gpu_trace.txt"])
def test_the_same_run_as_text_agrees_to_five_digits(gputally, shared_data, name):
    report = profile_json(gputally, shared_data / "profiles/profiling-lm" / name)
    assert sum(row["count"] for row in report["kernels"]) == 160
    assert sum(row["total_ns"] for row in report["kernels"]) == pytest.approx(7296770, rel=5e-5)
    assert sum(row["count"] for row in report["copies"]) == 29
    assert len(report["devices"]) == ("trace" in name)


@pytest.mark.parametrize(
    "name",
    ["matrix_multiplication.nvvp", "generated_nvprof_import.csv", "generated_nvprof_import.txt"],
)
def test_a_metric_run(gputally, shared_data, name):
    folder = shared_data / "profiles/ibex"
    expected = json.loads((folder / "expected.json").read_text())["matrix_multiplication.nvvp"]
    report = profile_json(gputally, folder / name)
    [kernel], [point] = report["kernels"], report["roofline"]["kernels"]
    assert (kernel["name"], kernel["count"]) == (expected["kernel"], expected["launches"])
    assert (kernel["total_ns"] is None) == name.startswith("generated")
    assert (point["gpu"], point["precision"]) == (expected["device"], "fp64")
    assert (point["flops"], point["flops_per_byte"]) == (expected["flop_count_dp_each"], None)


def test_a_roofline_from_a_database(gputally, shared_data, tmp_path):
    path = tmp_path / "more.nvvp"
    shutil.copyfile(shared_data / "profiles/ibex/matrix_multiplication.nvvp", path)
    with closing(sqlite3.connect(path)) as database, database:
        # What nvprof calls dram_read_transactions and dram_write_transactions.
        for metric, count in ((0x1400016, 2400), (0x1400017, 100)):
            database.execute(
                "INSERT INTO CUPTI_ACTIVITY_KIND_METRIC (id, value, correlationId, flags) "
                "SELECT ?, ?, correlationId, 0 FROM CUPTI_ACTIVITY_KIND_KERNEL",
                (metric, struct.pack("<Q", count)),
            )
    [point] = profile_json(gputally, path)["roofline"]["kernels"]
    assert point["flops_per_byte"] == pytest.approx(20_000 / (2500 * 32))
    # The V100's data sheet gives 7.8 TFLOP/s and 900 GB/s.
    assert point["peak_flops_per_s"] == pytest.approx(7.8e12, rel=0.01)
    assert point["roof_flops_per_s"] == pytest.approx(0.25 * 900e9, rel=0.01)


def test_the_failed_logs_get_the_permission_remedy_and_the_others_do_not(gputally, shared_data):
    folder = shared_data / "profiles/ibex"
    failed = json.loads((folder / "expected.json").read_text())["logs_with_permission_failure"]
    logs = list(folder.glob("nvprof_*.txt"))
    assert (len(logs), len(failed)) == (13, 10)
    for log in logs:
        has_failed = log.stem.replace("nvprof_", "cuda/") in failed
        report = profile_json(gputally, log)
        assert notice_ids(report) == {"counter-permission" if has_failed else "results-elsewhere"}
        assert ("NVreg_RestrictProfilingToAdminUsers=0" in json.dumps(report)) == has_failed
        assert report["devices"] == []


def test_metrics_among_the_programs_output(gputally, shared_data):
    report = profile_json(gputally, shared_data / "profiles/nbody-openacc/step1_profile.out")
    name = "calculate_collision_velocity_74_gpu(Particles const &, Velocities&, int, float)"
    assert [(row["count"], row["total_ns"]) for row in report["kernels"]] == [(1, None)] * 3
    point = by_name(report["roofline"]["kernels"])[name]
    assert (point["flops"], point["occupancy"]) == (1.4156e10, 0.683797)
    assert point["compute_share"] == pytest.approx(0.0872)
    counters = by_name(row for row in report["counters"]["kernels"] if row["kernel"] == name)
    assert len(counters) == 20
    assert counters["alu_fu_utilization"]["value"] == 6
    assert counters["gld_throughput"]["value"] == pytest.approx(57.444 * 2**30)


def test_a_summary_from_before_cuda_9(gputally, save):
    report = profile_json(gputally, save(OLD_SUMMARY))
    totals = {
        key: [(row["name"], row["count"], row["total_ns"]) for row in report[key]]
        for key in ("kernels", "copies", "api_calls")
    }
    assert totals == {
        "kernels": [("add(int, float*)", 2, 1_500_000_000)],
        "copies": [
            ("[CUDA memcpy HtoD]", 1, 500_000_000),
            ("[Unified Memory Host To Device]", 6, 1_154_720),
        ],
        "api_calls": [("cudaLaunch", 1, 275)],
    }
    assert report["kernels"][0]["median_ns"] is None


def test_two_printings_of_one_run_get_a_warning(gputally, save):
    report = profile_json(gputally, save(OLD_SUMMARY), save(OLD_SUMMARY))
    assert (report["kernels"][0]["count"], notice_ids(report)) == (4, {"perhaps-same-run"})


def test_a_trace_of_calls_and_work(gputally, save):
    report = profile_json(gputally, save(TRACE))
    assert [(d["id"], d["span_ns"], d["idle_ns"]) for d in report["devices"]] == [
        (1, 400_000, 100_000)
    ]
    [launch] = report["launches"]
    assert (launch["kernel"], launch["queue_mean_ns"]) == ("add(int)", 90_000)
    assert [row["total_bytes"] for row in report["copies"]] == [2048]


@pytest.mark.parametrize("page", ["details", "raw"])
def test_both_pages_of_ncu(gputally, shared_data, page):
    report = profile_json(gputally, shared_data / f"profiles/indexspaces-ncu/{page}.csv")
    assert report["devices"] == []
    assert [row["name"].partition("(")[0] for row in report["kernels"]] == [
        "julia_bb_4477",
        "julia__5_6739",
    ]
    assert [row["total_ns"] for row in report["kernels"]] == pytest.approx(
        [8974464, 459456], rel=1e-3 if page == "details" else 0
    )
    large, small = report["roofline"]["kernels"]
    assert (large["bound"], small["bound"]) == ("compute", "memory")
    assert small["dram_share"] == pytest.approx(0.957, abs=1e-4)
    # dram__sectors_read.sum and dram__sectors_write.sum, of 32 bytes each.
    assert small["dram_bytes"] == pytest.approx((600 + 9490772) * 32, rel=1e-4)
    if page == "raw":
        assert report["tensor_cores"] == {
            "basis": "counters",
            "kernel_share": pytest.approx(8974464 / 9433920),
            "activity": pytest.approx(0.53799883 * 8974464 / 9433920),
        }


def ncu_details(*launches):
    lines = [
        "==PROF== Connected to process 9 (/bin/app)",
        '"ID","Process ID","Kernel Name","Section Name","Metric Name","Metric Unit","Metric Value"',
    ]
    for number, metrics in enumerate(launches):
        lines += [f'"{number}","9","axpy","S","{n}","{u}","{v}"' for n, u, v in metrics]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("marks", [",.", ".,"])
def test_a_roofline_from_ncu_in_either_locale(gputally, save, marks):
    def launch(duration_us):
        instructions = "smsp__sass_thread_inst_executed_op_f{}_pred_on.sum"
        peak = "sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained"
        metrics = [
            ("gpu__time_duration.sum", "usecond", duration_us),
            (instructions.format("add"), "inst", "1,000,000"),
            (instructions.format("mul"), "inst", "3,000,000"),
            (instructions.format("fma"), "inst", "8,000,000"),
            ("dram__bytes.sum", "Mbyte", "80.00"),
            (peak, "inst/cycle", "5,000"),
            ("sm__cycles_elapsed.avg.per_second", "cycle/nsecond", "1.50"),
            ("dram__bytes.sum.peak_sustained", "Kbyte/cycle", "0.10"),
            ("dram__cycles_elapsed.avg.per_second", "cycle/usecond", "500.00"),
        ]
        return [(n, u, v.translate(str.maketrans(",.", marks))) for n, u, v in metrics]

    report = profile_json(gputally, save(ncu_details(launch("1,000"), launch("3,000"))))
    assert sums(report["kernels"]) == [(2, 4_000_000, 1_000_000, 3_000_000)]
    [point] = report["roofline"]["kernels"]
    expected = {
        "flops": 20e6,
        "flops_per_byte": 0.25,
        "flops_per_s": 10e9,
        "peak_flops_per_s": 15e12,
        "roof_flops_per_s": 12.5e9,
        "dram_share": 0.8,
    }
    assert {key: point[key] for key in expected} == pytest.approx(expected)
    assert (point["bound"], point["precision"]) == ("memory", "fp32")


def test_tables_that_a_spreadsheet_saved_again(gputally, save):
    ncu = ncu_details([("Duration", "us", "2.5")]).replace('"', "").replace(",", ";")
    nvprof = "Type,Time(%),Time,Calls,Avg,Min,Max,Name\n,%,us,,us,us,us,\n"
    nvprof += "GPU activities,100,2.5,1,2.5,2.5,2.5,axpy\n"
    for text in (ncu, nvprof):
        assert sums(profile_json(gputally, save(text))["kernels"]) == [(1, 2500, 2500, 2500)]


def test_what_ncu_could_not_do_is_explained(gputally, save):
    log = "==ERROR== ERR_NVGPUCTRPERM - The user does not have permission to access counters.\n"
    assert notice_ids(profile_json(gputally, save(log))) == {"counter-permission"}
    assert "--csv --page raw" in gputally.error("profile", "report", save(b"NVR\0\1\2\3"))
    whole = ncu_details([("Duration", "us", "5")], [("Duration", "us", "125")])
    report = profile_json(gputally, save(whole[:-3]))
    assert (sums(report["kernels"]), notice_ids(report)) == ([(1, 5000, 5000, 5000)], {"torn-rows"})
