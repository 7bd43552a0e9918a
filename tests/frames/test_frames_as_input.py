"""Data frames and Parquet give the figures that the same rows give as a file."""

import csv
import io
import random
import sys
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pytest
from small_inputs import LIBRARIES, an_hour_of_samples, at, figures, hours_by_user, three_jobs

import gputally

HOURS = {"ada": 4.5, "bob": 4}
USERS = pa.array(["ada", "bob", "ada"])
RUNS = pa.array([timedelta(hours=hours) for hours in (2, 1, 0.5)])


@pytest.mark.filterwarnings("ignore::gputally.InputWarning")
@pytest.mark.parametrize("library", LIBRARIES)
def test_the_example_cluster(command, cluster, library):
    paths = [cluster / "jobs.txt", cluster / "samples/simulated_gpus.csv"]
    jobs = pyarrow.csv.read_csv(paths[0], parse_options=pyarrow.csv.ParseOptions(delimiter="|"))
    frames = map(LIBRARIES[library], [jobs, pyarrow.csv.read_csv(paths[1])])
    named = dict(zip(paths, frames, strict=True))
    settings = cluster / "gputally.toml"
    expected = command.report(*paths, "--settings", settings)
    assert expected["ledger"]["gpu_hours"]["idle"] > 0
    assert figures(gputally.report(named, settings=settings)) == figures(expected)


COLUMNS = {
    **{
        f"users as {kind}": {"user": USERS.cast(kind)}
        for kind in (pa.large_string(), pa.string_view(), pa.binary(), pa.binary_view())
    },
    "categories": {"user": pa.DictionaryArray.from_arrays(pa.array([1, 0, 1], "u1"), USERS[1:])},
    "runs": {"user": pc.run_end_encode(pa.array(["x", "x", "ada", "bob", "ada"]))[2:]},
    "a slice": {"user": pa.array([None] * 9 + ["ada", "bob", "ada"])[9:]},
    **{
        f"gpus as {kind}": {"gpus": pa.array([2, 4, 1]).cast(kind)}
        for kind in ("int8", "uint16", "uint64", "float16", "float32", "string")
    },
    **{
        f"gpus as {kind}": {"gpus": pa.array(map(Decimal, (2, 4, 1)), kind)}
        for kind in (pa.decimal32(5, 2), pa.decimal64(9, 3), pa.decimal128(9), pa.decimal256(50, 9))
    },
    **{
        f"gpu ids as {kind}": {"gpus": None, "gpu_ids": pa.array([[0, 1], [0, 1, 2, 3], [5]], kind)}
        for kind in (pa.list_(pa.int8()), pa.large_list(pa.int64()))
    },
    **{
        f"starts in {unit}, {zone}": {"start": three_jobs()["start"].cast(pa.timestamp(unit, zone))}
        for unit, zone in [("s", "Asia/Tokyo"), ("ms", None), ("ns", "-03:30")]
    },
    **{
        f"{name} in {unit}": {"end": None, name: RUNS.cast(pa.duration(unit))}
        for name, unit in [("elapsed", "s"), ("elapsed", "ns"), ("runtime_min", "us")]
    },
    "a date beside a time": {
        "start_date": [at(0).date()] * 3,
        "start": [at(hour).time() for hour in (1, 2, 3)],
    },
    "nothing but nulls": {"account": pa.nulls(3), "wait": [float("nan")] * 3},
    "a struct": {"details": [{"gpus": 9}] * 3},
}


@pytest.mark.parametrize("case", COLUMNS)
def test_each_type(case):
    assert hours_by_user(gputally.report(three_jobs(**COLUMNS[case]))) == HOURS


def test_types_of_the_libraries_own():
    jobs = three_jobs()
    of_polars = pl.DataFrame(jobs).with_columns(
        pl.col("user").cast(pl.Categorical),
        pl.col("node").cast(pl.Enum(["n2", "n1"])),
        pl.col("gpus").cast(pl.Int128),
        pl.col("end").dt.convert_time_zone("America/New_York"),
    )
    of_duckdb = duckdb.sql(
        """select uuid() as id, "user"::enum('bob', 'ada') as "user", gpus::hugeint as gpus,
           start, "end" - start as elapsed from jobs"""
    )
    of_pandas = jobs.to_pandas().astype({"user": "category", "gpus": "Int8"})
    of_pandas = of_pandas.assign(job_id=[1, 2, "123_4"]).set_index(["user", "job_id"])
    for frame in (of_polars, of_duckdb, of_pandas):
        assert hours_by_user(gputally.report(frame)) == HOURS
    assert gputally.read_jobs(of_pandas)["job_id"] == ["1", "2", "123_4"]


def test_lists_of_one_length_and_long_views():
    nodes = pa.array([["x", "y"], ["n1", "n2"], None, ["n3", "n4"]], pa.list_(pa.string(), 2))
    names = ["twelve bytes", "thirteen bytes", None]
    jobs = gputally.read_jobs(three_jobs(node=nodes[1:], name=pa.array(names, pa.string_view())))
    assert (jobs["nodes"], jobs["name"]) == (["n1,n2", None, "n3,n4"], names)


def test_a_null_is_not_zero():
    with pytest.warns(gputally.InputWarning, match="lower bound"):
        jobs = gputally.read_jobs(three_jobs(gpus=[2, None, 1]).to_pandas())
    assert jobs["gpu_hours"] == [4, None, 0.5]


def test_only_times_without_a_zone_take_the_option():
    starts = three_jobs()["start"].cast(pa.timestamp("s"))
    jobs = gputally.read_jobs(three_jobs(start=starts), timezone="Europe/Oslo")
    assert (jobs["start_time"][0], jobs["end_time"][0]) == (at(0), at(3))


@pytest.mark.parametrize("gpus", [1.125, Decimal("1.125")])
def test_a_number_is_itself_whatever_the_files_decimal_mark(gpus):
    runs = [timedelta(seconds=1.125)] * 3
    jobs = gputally.read_jobs(three_jobs(gpus=[gpus] * 3, end=None, elapsed=runs), decimal="comma")
    assert jobs["gpus"] == jobs["run_s"] == [1.125] * 3


def test_any_name_stays_in_its_cell(command):
    pieces = [*',"|;\t\n=\\é', "# ", "$ ", "// ", "```", "ada@login$ ", "name", "sacct ", "7"]
    draw = random.Random(1)
    names = ["".join(draw.choices(pieces, k=draw.randint(1, 4))) + "x" for _ in range(500)]
    rows = [
        {"name": name, "id": number, "user": "ada", "node": "n1,n2", "gpus": 1, "elapsed": 3600}
        for number, name in enumerate(names)
    ]
    assert gputally.read_jobs(pa.Table.from_pylist(rows))["name"] == [*map(str.strip, names)]
    with Path("jobs.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *map(dict.values, rows)])
    assert command.report(Path("jobs.csv").absolute())["jobs"]["gpu_hours"] == 500


@pytest.mark.parametrize("library", LIBRARIES)
def test_samples_beside_jobs(library):
    frames = map(LIBRARIES[library], [an_hour_of_samples(), three_jobs()[:1]])
    report = gputally.report(*frames, until=at(2))
    hours = report["ledger"]["gpu_hours"]
    assert (hours["active"], hours["idle"]) == (1, 1)
    assert report["telemetry"]["energy_j"] == 2 * 100 * 3600


def test_an_index_holds_the_times():
    samples = an_hour_of_samples().to_pandas().set_index("time").rename_axis(None)
    periods = samples.tz_localize(None).to_period("min")
    spans = samples.set_axis(samples.index - at(0))
    for frame in (samples, pa.table(samples), periods, spans):
        assert gputally.report(frame)["telemetry"]["energy_j"] == 2 * 100 * 3600


def test_a_name_tells_the_metric_of_a_wide_frame():
    times = pd.date_range(at(0), periods=61, freq="min", name="Time")
    power = pd.DataFrame({"10.0.0.1-0": 100, "10.0.0.1-1": 200}, times)
    pl.DataFrame(pa.table(power)).write_parquet("POWER_USAGE.parquet")
    for given in ({"POWER_USAGE": power}, "POWER_USAGE.parquet"):
        assert gputally.report(given)["telemetry"]["energy_j"] == 300 * 3600


def test_two_relations_of_one_connection():
    connection = duckdb.connect()
    halves = [connection.from_arrow(half) for half in (three_jobs()[:1], three_jobs()[1:])]
    report = gputally.report(halves)
    assert hours_by_user(report) == HOURS
    assert [each["path"] for each in report["inputs"]] == ["data frame", "data frame 2"]


def test_a_frame_to_compare_with():
    report = gputally.report(three_jobs(), against={"before": three_jobs()[:2]})
    counts = {each["cluster"]: each["gpu_attempts"] for each in report["compare"]["clusters"]}
    assert (counts["This cluster"], counts["before"]) == (3, 2)


def test_a_peer_is_never_dropped():
    pl.DataFrame(three_jobs()).write_parquet("jobs.parquet")
    report = gputally.report("jobs.parquet", user="ada", against={"all": "jobs.parquet"})
    assert "all" in report.tables["compare.clusters"]["cluster"]
    for peers, message in [({"before": []}, "no input for 'before'"), ({"a=b": "x"}, "has a '='")]:
        with pytest.raises(gputally.Error, match=message):
            gputally.report(three_jobs(), against=peers)


@pytest.mark.parametrize("order", [1, -1])
def test_a_frame_named_like_a_file_does_not_hide_it(order):
    pyarrow.csv.write_csv(three_jobs()[:1], "jobs.csv")
    inputs = ["jobs.csv", {"jobs.csv": three_jobs()[1:]}][::order]
    assert hours_by_user(gputally.report(inputs)) == HOURS


def test_periods_are_not_taken_for_seconds():
    minutes = pd.period_range("2025-03-01", periods=61, freq="min")
    frame = pd.DataFrame({"timestamp": minutes, "gpu": 0, "gpu_util": 5, "power_w": 100})
    assert gputally.report(frame, timezone="UTC")["telemetry"]["energy_j"] == 100 * 3600
    assert gputally.report(pa.table(frame), interval=30)["telemetry"]["energy_j"] == 100 * 1800


@pytest.mark.parametrize("every", [1, 7])
def test_a_cell_whose_lines_look_like_rows_is_never_torn(every):
    script = "#!/bin/bash\n" + '7,2,3600,""\n' * 100 + "done"
    names = [script if job % every == 0 else "x" for job in range(3000 * every)]
    frame = pd.DataFrame({"job_id": range(1, len(names) + 1), "gpus": 1, "elapsed": 3600})
    jobs = gputally.read_jobs(frame.assign(name=names))
    assert jobs["gpu_hours"] == [1] * len(names)
    assert len(set(jobs["name"])) == min(every, 2)


def test_linked_folders_of_parquet_count_once_and_delta_is_refused():
    for folder, rows in [("new", three_jobs()[:1]), ("old", three_jobs()[1:])]:
        Path(folder).mkdir()
        pl.DataFrame(rows).write_parquet(f"{folder}/part.parquet")
    Path("new/archive").symlink_to("../old")
    Path("old/loop").symlink_to("../new")
    assert hours_by_user(gputally.report("new")) == HOURS
    Path("old/_delta_log").mkdir()
    with pytest.raises(gputally.Error, match="Delta table"):
        gputally.report("old")


PARQUET_LIBRARIES = ["pyarrow.parquet", "duckdb", "polars"]


def write_partitions(rows, folder, columns):
    duckdb.from_arrow(rows).write_parquet(folder, partition_by=columns)


@pytest.mark.parametrize("library", PARQUET_LIBRARIES)
def test_parquet(library, monkeypatch):
    pytest.importorskip(library, exc_type=ImportError)
    pl.DataFrame(three_jobs()).write_parquet("jobs[1].parquet")
    write_partitions(three_jobs(account=["a/b", None, "c"]), "parts", ["job_id", "account"])
    samples = an_hour_of_samples().append_column("date", [["2025-03-15"] * 122])
    write_partitions(samples, "samples", ["date", "gpu"])
    for other in PARQUET_LIBRARIES[: PARQUET_LIBRARIES.index(library)]:
        monkeypatch.setitem(sys.modules, other, None)

    assert hours_by_user(gputally.report("jobs[1].parquet", Path("jobs[1].parquet"))) == HOURS

    Path("parts/_SUCCESS").touch()
    jobs = gputally.read_jobs("parts")
    assert sorted(zip(jobs["job_id"], jobs["account"], jobs["gpu_hours"], strict=True)) == [
        ("1", "a/b", 4),
        ("123_4", "c", 0.5),
        ("2", None, 4),
    ]

    assert gputally.report("samples")["telemetry"]["energy_j"] == 2 * 100 * 3600

    Path("cut.parquet").write_bytes(Path("jobs[1].parquet").read_bytes()[:-20])
    for path in ("cut.parquet", "absent.parquet"):
        with pytest.raises(gputally.Error, match=path):
            gputally.report(path)


def test_a_stream_that_fails_gives_no_report():
    def batches():
        yield from three_jobs().to_batches()
        raise OSError("the disk went away")

    reader = pa.RecordBatchReader.from_batches(three_jobs().schema, batches())
    with pytest.raises(gputally.Error, match=r"data frame: its rows could not .* disk went away"):
        gputally.report(reader)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (7, "int holds no jobs"),
        ({"gpus": [1]}, "dict holds no jobs"),
        (pl.Series([1]), "one column, and no table"),
        (pd.DataFrame(), "no column"),
        (pa.table({"colour": ["red"], "size": [1]}), "^data frame"),
        (pl.LazyFrame({"a": [1]}).select("absent"), "ColumnNotFoundError"),
        (io.StringIO("job_id,gpus"), "an open file"),
        ([], "nothing to report on"),
        ("absent.csv", "absent.csv"),
    ],
)
def test_what_is_no_input(given, message):
    with pytest.raises(gputally.Error, match=message):
        gputally.report(given)
