"""What Python gets back, as each library takes it."""

import ctypes
import gc
import weakref
from datetime import datetime

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from small_inputs import LIBRARIES, an_hour_of_samples, at, figures, three_jobs, write_trace

import gputally

pytestmark = pytest.mark.filterwarnings("ignore::gputally.InputWarning")


def taken_by_each_library(table):
    """As Arrow, which is checked in full."""
    taken = [pa.table(table), pl.DataFrame(table).to_arrow(), pa.table(duckdb.from_arrow(table))]
    taken.append(pa.table(table.to_pandas()))
    for each in taken:
        each.validate(full=True)
    return taken


def test_three_jobs():
    jobs = gputally.read_jobs(three_jobs(user=["ada", None, "zoë"]))
    expected = {
        "job_id": ["1", "2", "123_4"],
        "user": ["ada", None, "zoë"],
        "started": [True] * 3,
        "start_time": [at(1), at(2), at(3)],
        "submit_time": [None] * 3,
        "array_tasks": [1] * 3,
        "gpu_hours": [4, 4, 0.5],
    }
    assert {name: jobs[name] for name in expected} == expected
    for taken in taken_by_each_library(jobs):
        assert taken.select(list(expected)).to_pydict() == expected
    assert pd.DataFrame.from_arrow(jobs)["gpu_hours"].sum() == 8.5
    pairs = "select count(*) from jobs a join jobs b on a.start_time < b.start_time"
    assert duckdb.sql(pairs).fetchall() == [(3,)]
    with pytest.raises(KeyError, match="none of the columns: job_id"):
        jobs["owner"]


def test_no_jobs_have_the_same_columns():
    none = gputally.read_jobs(three_jobs(), user="eve")
    assert pa.schema(none) == pa.schema(gputally.read_jobs(three_jobs()))
    assert [len(each) for each in taken_by_each_library(none)] == [0] * 4


def test_the_use_of_each_job():
    jobs = gputally.read_jobs(three_jobs()[:2], an_hour_of_samples(), until=at(2))
    first = jobs.to_pandas().iloc[0]
    assert list(first[["gpu_hours", "active_gpu_hours", "idle_gpu_hours"]]) == [2, 1, 1]
    assert first["gpu_energy_j"] == 2 * 100 * 3600


def test_jobs_add_up_to_the_report(command, cluster):
    inputs = [cluster / "jobs.txt", cluster / "samples"]
    report = command.report(*inputs, "--since", "2025-03-31")
    jobs = gputally.read_jobs(inputs, since="2025-03-31").to_polars()
    assert len(jobs) == report["jobs"]["attempts"]
    assert jobs["gpu_hours"].sum() == pytest.approx(report["jobs"]["gpu_hours"])
    active, idle, unobserved = (
        jobs[f"{part}_gpu_hours"].fill_null(0) for part in ("active", "idle", "unobserved")
    )
    assert list(active + idle + unobserved) == pytest.approx(list(jobs["gpu_hours"]))
    ledger, no_ones = report["ledger"]["gpu_hours"], report["join"]["gpu_hours"]["shared"]
    assert unobserved.sum() - no_ones == pytest.approx(ledger["unobserved"], abs=1e-6)


@pytest.mark.parametrize("library", ["pandas", "polars", "duckdb"])
def test_jobs_read_back_to_the_same_table(cluster, library):
    jobs = pa.table(gputally.read_jobs(cluster / "jobs.txt"))
    assert pa.table(gputally.read_jobs(LIBRARIES[library](jobs))) == jobs


def test_jobs_read_back_to_the_same_report(cluster):
    jobs, samples = cluster / "jobs.txt", cluster / "samples"
    again = gputally.report({str(jobs): gputally.read_jobs(jobs)}, samples)
    assert figures(again) == figures(gputally.report(jobs, samples))


@pytest.mark.parametrize("as_published", [False, True])
def test_real_jobs_read_back(shared_data, as_published):
    folders = ["acme", "helios", "sacct-json/sarc", "sacct-slurm2sql", "sacct-meta-gcm"]
    paths = [path for folder in folders for path in (shared_data / "jobs" / folder).iterdir()]
    paths.remove(shared_data / "jobs/sacct-meta-gcm/sample-sacct-output-with-invalid-lines.txt")
    for path in [*paths, shared_data / "jobs/slurm-22.05/sacct_P_all.txt"]:
        jobs = gputally.read_jobs(path, as_published=as_published)
        again = gputally.read_jobs(jobs, as_published=as_published)
        for column in again.columns:
            assert again[column] == jobs[column], (path, column)


def assert_tables_hold_the_json(report):
    for key, table in report.tables.items():
        rows = report
        for part in key.split("."):
            rows = rows[part]
        [taken, *_] = taken_by_each_library(table) if key.count(".") == 0 else [pa.table(table)]
        taken.validate(full=True)
        assert taken.column_names == table.columns
        for got, row in zip(taken.to_pylist(), rows, strict=True):
            for name, value in got.items():
                if isinstance(value, datetime):
                    assert value == datetime.fromisoformat(row[name]), (key, name)
                elif name != "job_ids":
                    assert value == pytest.approx(row[name], rel=1e-9), (key, name)


def test_a_reports_tables(cluster):
    inputs = [cluster / "jobs.txt", cluster / "samples"]
    report = gputally.report(inputs, compare=True, timezone="Asia/Tokyo")
    assert {"findings", "usage.by_user", "telemetry.by_gpu"} < report.tables.keys()
    assert_tables_hold_the_json(report)


def test_a_profile(command, tmp_path):
    trace = write_trace(tmp_path / "trace.json")
    profile = gputally.read_profile(trace)
    for taken in taken_by_each_library(profile):
        assert taken["kind"].to_pylist() == ["copy", "kernel", "kernel", "kernel"]
        assert taken["duration_ns"].to_pylist() == [10_000, 30_000, 5000, 5000]
        assert taken["bytes"].to_pylist() == [4096, None, None, None]
        assert taken["grid_x"].to_pylist() == [None, 4, None, None]
    assert profile["direction"][0] == "host-to-device"

    calls = profile.tables["calls"]  # noqa: F841
    delays = """select p.name, p.start_ns - c.start_ns from profile p join calls c
                using (capture, correlation) where p.kind = 'kernel'"""
    assert duckdb.sql(delays).fetchall() == [("gemm", 24_000)]
    sizes = {name: len(taken_by_each_library(each)[1]) for name, each in profile.tables.items()}
    assert (sizes["ranges"], sizes["operators"], sizes["os_calls"]) == (1, 1, 0)

    page = tmp_path / "theirs.html"
    command.run("profile", "report", trace, "--html", page)
    profile.report.write_html("ours.html")
    assert (tmp_path / "ours.html").read_text() == page.read_text()
    assert_tables_hold_the_json(profile.report)


def test_a_summary_has_no_rows_and_says_so(tmp_path):
    (tmp_path / "summary.txt").write_text(
        "==7== Profiling application: ./a.out\n==7== Profiling result:\n"
        "            Type  Time(%)      Time     Calls       Avg       Min       Max  Name\n"
        " GPU activities:  100.00%  4.0000ms         2  2.0000ms  1.0000ms  3.0000ms  add(int)\n"
    )
    with pytest.warns(gputally.InputWarning) as caught:
        profile = gputally.read_profile("summary.txt")
    assert "no-timeline" in [each.message.id for each in caught]
    assert (len(profile), profile.report.tables["kernels"]["total_ns"]) == (0, [4_000_000])


def test_a_real_profile(shared_data):
    """nvprof's own table of it has 160 kernels, of 7,296,770 ns."""
    [path] = (shared_data / "profiles/profiling-lm").glob("*.sql*")
    kernels = gputally.read_profile(path).to_polars().filter(kind="kernel")
    assert (len(kernels), kernels["duration_ns"].sum()) == (160, 7_296_770)


@pytest.mark.parametrize(
    ("given", "message"), [([], "no profile"), (7, "no path"), ("absent", "absent")]
)
def test_what_is_no_profile(given, message):
    with pytest.raises(gputally.Error, match=message):
        gputally.read_profile(given)


def test_a_column_outlives_its_table(tmp_path):
    names = pa.table(gputally.read_profile(write_trace(tmp_path / "trace.json")))["name"]
    unread = pa.RecordBatchReader.from_stream(gputally.read_jobs(three_jobs()))
    gc.collect()
    gputally.report(three_jobs(user=["x" * 99] * 3))  # To reuse whatever was freed.
    assert names.to_pylist()[1:] == ["gemm", "relu", "relu"]
    assert unread.read_all()["user"].to_pylist() == ["ada", "bob", "ada"]


def test_no_input_is_kept():
    gc.collect()
    before = pa.total_allocated_bytes()
    frames = [three_jobs().to_pandas(), an_hour_of_samples().to_pandas()]
    results = [gputally.report(frames), gputally.read_jobs(frames)]
    with pytest.raises(gputally.Error):
        gputally.report(frames, pa.table({"colour": ["red"]}))
    seen = weakref.ref(frames[0])
    del frames
    gc.collect()
    assert (seen(), pa.total_allocated_bytes(), len(results)) == (None, before, 2)


def test_nothing_leaks(tmp_path):
    class Heap(ctypes.Structure):
        _fields_ = [(f"_{at}", ctypes.c_int) for at in range(7)]
        _fields_ += [("used", ctypes.c_int), ("_rest", ctypes.c_int * 2)]

    mallinfo = ctypes.CDLL(None).mallinfo
    mallinfo.restype = Heap
    jobs, trace = three_jobs(), write_trace(tmp_path / "trace.json")

    def bytes_after(rounds):
        for _ in range(rounds):
            for table in (gputally.read_jobs(jobs), gputally.read_profile(trace)):
                pa.table(table), table.__arrow_c_stream__(), table.__arrow_c_schema__()
        gc.collect()
        return mallinfo().used

    before = bytes_after(30)
    # One schema of one table is over 3,000 bytes.
    assert bytes_after(100) - before < 100 * 1000


def test_a_table_shows_its_first_rows(cluster):
    text = repr(gputally.read_jobs(cluster / "jobs.txt")).splitlines()
    assert text[0] == "gputally.Table: 400 × 27, the first 10 shown"
    assert max(map(len, text)) <= 100
    jobs = gputally.read_jobs(three_jobs(user=["<b>", "\x1b[2J", "ada"]))
    assert ">&lt;b&gt;</td>" in jobs._repr_html_()
    assert "\x1b" not in repr(jobs)
