"""`gputally query`, against arithmetic by hand and against the report."""

import csv
import io
import json
import re
import signal
import subprocess
from pathlib import Path

import pytest
from exports import export, row, waiting
from standin import slurm_commands

DOCS = (Path(__file__).parents[2] / "docs/query.md").read_text()
COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
TEN_O_CLOCK_S = 1742032800  # date -ud 2025-03-15T10:00 +%s

JOBS = export(
    row("123_4", gpus=2, hours=3, nodelist="gpu[01-02]"),
    row("1234", user="bo", state="FAILED", hours=0.5, nodelist="gpu03"),
    row("200+1", user="bo", gpus=0),
    row("300", state="RUNNING", end="Unknown", start=20, hours=1, nodelist="gpu01"),
    waiting("400_[1-5]", gpus=4),
)


@pytest.fixture(scope="module")
def ask(gputally):
    def rows(sql, *inputs):
        return json.loads(gputally.run("query", sql, *inputs, "--json").stdout)["rows"]

    return rows


@pytest.fixture(scope="module")
def values(ask):
    return lambda *args: [tuple(each.values()) for each in ask(*args)]


@pytest.fixture
def jobs(save):
    return save(JOBS)


@pytest.fixture(params=["files", "store"])
def source(request, gputally, save, tmp_path):
    """Turns texts into the arguments that name them: as files, or in a store."""

    def arguments(*texts):
        paths = [save(text) for text in texts]
        if request.param == "files":
            return paths
        for path in paths:
            gputally.run("import", "--store", tmp_path / "history.db", path)
        return ["--store", tmp_path / "history.db"]

    return arguments


@pytest.fixture(scope="module")
def example(gputally, tmp_path_factory):
    """The arguments for a simulated cluster's files, and for a store of them."""
    folder = tmp_path_factory.mktemp("example")
    gputally.run("example", folder, "--telemetry", "--jobs=600", "--days=10", "--interval=900")
    settings = ["--settings", folder / "gputally.toml"]
    files = [folder / "jobs.txt", folder / "samples", *settings]
    gputally.run("import", "--store", folder / "history.db", *files)
    return files, ["--store", folder / "history.db", *settings]


@pytest.fixture(scope="module")
def views(gputally):
    columns = {}
    for each in json.loads(gputally.run("query", "--views", "--json").stdout)["rows"]:
        columns.setdefault(each["view"], []).append(each["column"])
    return columns


def same_rows(rows):
    return [pytest.approx(each, rel=1e-6, abs=1e-6) for each in rows]


def test_ids_stay_text_and_the_unknown_stays_null(values, source):
    sql = "SELECT job_id, state, gpus, gpu_hours, end_s - start_s, array_tasks, account FROM jobs"
    assert sorted(values(sql, *source(JOBS))) == [
        ("1234", "FAILED", 1, 0.5, 1800, 1, None),
        ("123_4", "COMPLETED", 2, 6, 10800, 1, None),
        ("200+1", "COMPLETED", 0, 0, 7200, 1, None),
        ("300", "RUNNING", 1, 1, None, 1, None),
        ("400_[1-5]", "PENDING", 4, 0, None, 5, None),
    ]


def test_an_id_matches_only_itself(values, source):
    inputs = source(JOBS)
    assert values("SELECT user FROM jobs WHERE job_id = '123_4'", *inputs) == [("ada",)]
    assert values("SELECT user FROM jobs WHERE job_id = 1234", *inputs) == [("bo",)]


def test_gpus_that_a_cluster_may_not_track_are_null_until_it_shows_some(values, source):
    sql = "SELECT gpus, gpu_hours FROM jobs WHERE job_id = '1'"
    assert values(sql, *source(export(row(gpus=0)))) == [(None, None)]
    assert values(sql, *source(export(row(gpus=0)), export(row("2")))) == [(0, 0)]


def test_filters_choose_jobs_and_cut_their_hours(values, source):
    flags = ["--user=ada", "--since=2025-03-15T12:00", "--until=2025-03-15T20:30"]
    sql = "SELECT job_id, gpu_hours, run_s FROM jobs WHERE started ORDER BY 1"
    assert values(sql, *source(JOBS), *flags) == [("123_4", 2, 10800), ("300", 0.5, 3600)]


def test_slurm_can_be_asked_beside_a_store(gputally, jobs, tmp_path):
    latest = slurm_commands.job(9, TEN_O_CLOCK_S, TEN_O_CLOCK_S + 3600, gpus=3)
    slurm = slurm_commands.SlurmCommands(tmp_path / "bin", jobs=[latest])
    gputally.run("import", "--store", tmp_path / "history.db", jobs)
    words = [
        "SELECT sum(gpu_hours) h FROM jobs",
        "--csv",
        "--sacct",
        "-S2025-03-15",
        "-E2025-03-16",
    ]
    for more, hours in [([], "3.0"), (["--store", tmp_path / "history.db"], "10.5")]:
        assert gputally.run("query", *words, *more, env=slurm.env).stdout.split() == ["h", hours]


def test_functions(values, source):
    inputs = source(JOBS)
    sql = """SELECT start_s, time_s('2025-03-16'), local_month(start_s), local_day(end_s),
        local_time(start_s), local_day(NULL), has_node(nodes, 'gpu02'), has_node(nodes, 'gpu0')
        FROM jobs WHERE job_id = '123_4'"""
    midnight_s = TEN_O_CLOCK_S + 14 * 3600
    assert values(sql, *inputs) == [
        (TEN_O_CLOCK_S, midnight_s, "2025-03", "2025-03-15", "2025-03-15 10:00:00", None, 1, 0)
    ]
    sql = f"SELECT local_time({midnight_s}), time_s('2025-03-16')"
    assert values(sql, *inputs, "--timezone=America/New_York") == [
        ("2025-03-15 20:00:00", midnight_s + 4 * 3600)
    ]
    assert values("SELECT median(run_s) FROM jobs", *inputs) == [(5400,)]


def test_a_clock_without_dates_has_no_days(values, source):
    inputs = source("job_id,start,end,gpus\n1,0,90000,1\n")
    assert values("SELECT local_day(end_s), end_s > time_s('1d') FROM jobs", *inputs) == [(None, 1)]


def test_use_by_job_and_by_day(ask, values, source):
    """The job works from 22:00, and idles from 01:00 to its end at 02:00."""
    job = row(began="2025-03-15T22:00:00", end="2025-03-16T02:00:00", elapsed="04:00:00")
    readings = "timestamp,node,gpu,gpu_util_pct,power_w\n" + "".join(
        f"2025-03-{15 + step // 288}T{step // 12 % 24:02}:{step % 12 * 5:02}:00,n1,0,"
        f"{80 if step < 25 * 12 else 0},200\n"
        for step in range(22 * 12, 26 * 12 + 1)
    )
    inputs = source(export(job), readings)

    sql = (
        "SELECT active_gpu_hours, idle_gpu_hours, tail_gpu_hours, gpu_energy_j, gpu_memory_max_mib"
    )
    assert values(f"{sql} FROM job_use", *inputs) == same_rows([(3, 1, 1, 200 * 4 * 3600, None)])
    sql = "SELECT day, active_gpu_hours, idle_gpu_hours, gpu_energy_j FROM gpu_days ORDER BY day"
    assert values(sql, *inputs) == same_rows(
        [("2025-03-15", 2, 0, 200 * 7200), ("2025-03-16", 1, 1, 200 * 7200)]
    )


def test_days_in_a_gap_have_no_row(values, save):
    times = [f"2025-03-{day}T10:0{minute}:00" for day in (10, 14) for minute in range(9)]
    path = save("timestamp,node,gpu,gpu_util_pct\n" + "".join(f"{t},n1,0,50\n" for t in times))
    assert values("SELECT day, samples FROM gpu_days", path) == [
        ("2025-03-10", 9),
        ("2025-03-14", 9),
    ]


@pytest.mark.parametrize("flags", [[], ["--since=2025-03-26T07:00"], ["--account=language"]])
def test_sums_are_those_of_the_report(gputally, values, example, flags):
    inputs = [*example[0], *flags]
    report = gputally.report(*inputs)
    ledger = report["ledger"]["gpu_hours"]
    expected = {
        "SELECT count(*) FROM jobs": report["jobs"]["attempts"],
        "SELECT count(*) FROM jobs WHERE gpus > 0": report["jobs"]["gpu_attempts"],
        "SELECT count(DISTINCT user) FROM jobs": report["jobs"]["users"],
        "SELECT sum(gpu_hours) FROM jobs": report["jobs"]["gpu_hours"],
        "SELECT sum(gpu_energy_j) FROM gpu_days": report["telemetry"]["energy_j"],
        "SELECT sum(idle_gpu_hours) FROM ledger_months": ledger["idle"],
        "SELECT sum(gpu_hours) FROM waste_months WHERE id = 'idle'": ledger["idle"],
        "SELECT total(gpu_hours) FROM findings": sum(f["gpu_hours"] for f in report["findings"]),
        "SELECT sum(rows) FROM inputs": sum(each["rows"] for each in report["inputs"]),
    }
    for part in ("active", "idle"):
        shared = f"SELECT sum(shared_{part}_gpu_hours) FROM node_use"
        expected[f"SELECT sum({part}_gpu_hours) + ({shared}) FROM job_use"] = ledger[part]

    [found] = values("SELECT " + ", ".join(f"({sql})" for sql in expected), *inputs)
    assert dict(zip(expected, found, strict=True)) == pytest.approx(expected)


@pytest.mark.parametrize("flags", [[], ["--since=2025-03-26"]])
def test_a_store_has_the_rows_of_its_files(ask, example, views, flags):
    for view in views.keys() - {"inputs"}:
        sql = f"SELECT * FROM {view} ORDER BY 1, 2, 3, 4, 5"
        from_files, from_store = (ask(sql, *inputs, *flags) for inputs in example)
        assert from_files, view
        assert from_store == same_rows(from_files), view


def test_a_store_apportions_energy_and_says_so(gputally, example, tmp_path):
    jobs, samples, *settings = files = example[0]
    store = ["--store", tmp_path / "history.db", *settings]
    # The samples are summed up before the jobs' edges are known.
    for path in (samples, jobs):
        gputally.run("import", path, *store)
    no_ones = "SELECT total(shared_gpu_energy_j) + total(unheld_gpu_energy_j) FROM node_use"
    sql = f"SELECT sum(gpu_energy_j) + ({no_ones}) AS j FROM job_use"
    runs = [gputally.run("query", sql, *inputs, "--csv") for inputs in (files, store)]
    assert ["apportioned" in each.stderr for each in runs] == [False, True]
    from_files, from_store = (float(each.stdout.split()[1]) for each in runs)
    # Only the two edges of the ledger's period can move the total.
    assert from_store == pytest.approx(from_files, rel=1e-4)


def test_hours_that_cannot_be_told_do_not_add_up_to_zero(values, source):
    inputs = source(export(row(gpus=0), waiting("2", gpus=0)))
    assert values("SELECT count(*), sum(gpu_hours) FROM jobs", *inputs) == [(2, None)]


@pytest.mark.parametrize(
    "name",
    ["slurm-22.05/sacct_P.txt", "slurm-22.05/sacct_fixed.txt", "helios/helios_venus_2vc_sept.csv"],
)
def test_real_exports_have_the_sums_of_the_report(gputally, values, source, shared_data, name):
    inputs = source((shared_data / "jobs" / name).read_bytes())
    jobs = gputally.report(*inputs)["jobs"]
    assert values("SELECT count(*), sum(gpu_hours) FROM jobs", *inputs) == same_rows(
        [(jobs["attempts"], jobs["gpu_hours"])]
    )


def test_every_way_to_read_a_column_finds_it_filled(ask, values, jobs):
    whole = ask("SELECT * FROM jobs", jobs)
    for sql in ["SELECT j.* FROM jobs j", "WITH j AS (SELECT * FROM jobs) SELECT * FROM j"]:
        assert ask(sql, jobs) == whole
    assert ask("SELECT USER FROM jobs", jobs) == [{"user": each["user"]} for each in whole]
    # Three of ada's and two of bo's.
    assert values("SELECT count(*) FROM jobs a JOIN jobs b USING (user)", jobs) == [(9 + 4,)]
    assert values("SELECT count(*) FROM inputs a NATURAL JOIN inputs b", jobs) == [(1,)]
    assert values(f"SELECT ('{jobs}', 'sacct', 5, 0, 0) IN inputs", jobs) == [(1,)]


def test_the_docs_list_every_column(views):
    table = re.findall(r"^\| `(\w+)` \|.*\| (.*`) \|$", DOCS, re.MULTILINE)
    listed = {view: re.findall(r"`(\w+)`", columns) for view, columns in table}
    assert listed | {"job_use": listed["jobs"] + listed["job_use"]} == views


@pytest.mark.parametrize("sql", re.findall(r"```sql\n(.*?)```", DOCS, re.DOTALL), ids=lambda _: "")
def test_the_examples_of_the_docs_find_something(ask, example, sql):
    from_files, from_store = (ask(sql, *inputs) for inputs in example)
    assert from_files
    assert from_store == same_rows(from_files)


def test_nothing_but_reading_is_possible(gputally, source, tmp_path):
    inputs = source(JOBS)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for sql in [
        "DELETE FROM jobs",
        "DELETE FROM jobs_rows",
        "DROP VIEW jobs",
        "UPDATE inputs SET rows = 0 RETURNING path",
        "WITH x AS (SELECT 1) INSERT INTO jobs (gpus) SELECT * FROM x",
        "CREATE TEMP TABLE t AS SELECT 1",
        f"ATTACH '{tmp_path}/other.db' AS other",
        f"VACUUM INTO '{tmp_path}/copy.db'",
        "PRAGMA journal_mode = WAL",
        "PRAGMA user_version",
        "SELECT * FROM pragma_optimize",
        "ANALYZE",
        "REINDEX",
        "BEGIN",
        f"SELECT load_extension('{tmp_path}/none.so')",
    ]:
        assert "can only read" in gputally.error("query", sql, *inputs, status=2), sql
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_what_sqlite_can_read_is_allowed(values, source):
    inputs = source(JOBS)
    assert values("SELECT sum(value) FROM json_each('[1, 2]')", *inputs) == [(3,)]
    assert values(f"-- it's; 1_2\n{COUNTING} LIMIT 2;; /* done */", *inputs) == [(1,), (2,)]
    sql = "SELECT rank() OVER (ORDER BY gpus DESC), date(start_s, 'unixepoch') FROM jobs"
    assert values(f"{sql} WHERE job_id = '123_4' AND name <> 'a;b'", *inputs) == [(1, "2025-03-15")]


@pytest.mark.parametrize(
    ("written", "remedy"), re.findall(r"^\| `(.* [=>] .*)` \| .* \| `(.*)` \|$", DOCS, re.MULTILINE)
)
def test_the_pitfalls_of_the_docs_are_refused(gputally, jobs, written, remedy):
    assert "^" in gputally.error("query", f"SELECT 1 FROM jobs WHERE {written}", jobs, status=2)
    gputally.run("query", f"SELECT 1 FROM jobs WHERE {remedy}", jobs)


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("SELECT usr FROM jobs", "Did you mean user?"),
        ("SELECT start_time FROM jobs", "start_s"),
        ("SELECT idle_gpu_hours FROM jobs", "It is a column of job_use"),
        ("SELECT * FROM job", "Did you mean jobs"),
        ("SELECT * FROM attempts", "The views are jobs, "),
        ("SELECT localday(start_s) FROM jobs", "Did you mean local_day"),
        ("SELECT 1,\n  FROM jobs", "line 2"),
        ("SELECT 1; DELETE FROM jobs", "more than one statement"),
        ("SELECT * FROM jobs WHERE user = ?", "parameter"),
        ("SELECT * FROM jobs WHERE state NOT IN ('FAILED', 'oom')", "Write 'OUT_OF_MEMORY'"),
        ("SELECT * FROM jobs WHERE end_s BETWEEN time_s('2025') AND '2026'", "time_s('2026')"),
        ("SELECT * FROM jobs WHERE job_id > 1000", "CAST(job_id AS INTEGER)"),
        ("SELECT strftime('%Y', j.start_s) FROM jobs j", "local_time(start_s)"),
        ("SELECT 'open", "unrecognized token"),
        (" ", "empty"),
    ],
)
def test_a_mistake_is_explained_before_any_input_is_read(gputally, sql, hint):
    assert hint in gputally.error("query", sql, "no-such-file", status=2)


def test_mistakes_in_the_arguments(gputally, jobs):
    assert "no SQL" in gputally.error("query", jobs, status=2)
    assert "nothing to query" in gputally.error("query", "SELECT 1", status=2)
    assert "none.db" in gputally.error("query", "SELECT 1", "--store=none.db")
    assert "someday" in gputally.error("query", "SELECT time_s('someday')", jobs)


def test_the_statement_may_follow_a_stream(gputally):
    done = gputally.run("query", "-", "SELECT count(*) n FROM jobs", "--csv", stdin=JOBS.encode())
    assert done.stdout == "n\r\n5\r\n"


def test_the_table_lines_numbers_up_at_their_points(gputally, jobs):
    sql = "SELECT job_id, gpu_hours * 2.5 AS hours, end_s FROM jobs WHERE gpu_hours > 0 ORDER BY 2"
    assert gputally.run("query", sql, jobs).stdout.splitlines() == [
        "job_id  hours       end_s",
        "1234     1.25  1742034600",
        "300      2.5         NULL",
        "123_4   15     1742043600",
    ]


def test_users_text_stays_text(gputally, values, source):
    names = ['=HYPERLINK("x")', "a\x1b[2J,b", "'); DROP TABLE jobs; --", "模型\u202e"]
    inputs = source(export(*(row(str(i), jobname=name) for i, name in enumerate(names, 1))))
    sql = "SELECT name FROM jobs ORDER BY job_id"

    assert values(sql, *inputs) == [(name,) for name in names]
    cells = csv.reader(io.StringIO(gputally.run("query", sql, *inputs, "--csv").stdout))
    assert [each for [each] in cells] == ["name", "'" + names[0], *names[1:]]
    assert not set(gputally.run("query", sql, *inputs).stdout) & {"\x1b", "\u202e"}


def test_odd_results_keep_their_shape(gputally, ask, jobs):
    sql = "SELECT 1 AS a, 0.1 + 0.2 AS a, -9e999 AS b, x'00ff' AS c, 9007199254740993 AS d"
    assert ask(sql, jobs) == [
        {"a": 1, "a_2": 0.1 + 0.2, "b": "-Infinity", "c": "x'00ff'", "d": 2**53 + 1}
    ]
    assert gputally.run("query", "SELECT NULL AS n", jobs, "--csv").stdout == 'n\r\n""\r\n'
    assert json.loads(gputally.run("query", "SELECT 1 n WHERE 0", jobs, "--json").stdout) == {
        "schema": 1,
        "simulated": False,
        "columns": ["n"],
        "rows": [],
    }


def test_warnings_and_simulation_are_not_hidden(gputally, save, example):
    done = gputally.run("query", "SELECT 1", save(JOBS + "9|cut short\n"))
    assert "cut short" in done.stderr
    assert "no telemetry" in gputally.run("query", "SELECT * FROM job_use", save(JOBS)).stderr
    strays = "".join(f"2025-03-15T10:0{minute}:00,elsewhere,0,50\n" for minute in range(9))
    inputs = save(JOBS), save("timestamp,node,gpu,gpu_util_pct\n" + strays)
    warnings = gputally.run("report", *inputs).stderr
    assert "elsewhere" in warnings
    assert gputally.run("query", "SELECT * FROM job_use", *inputs).stderr == warnings
    assert "SIMULATED" in gputally.run("query", "SELECT 1 FROM jobs LIMIT 1", *example[1]).stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGPIPE])
def test_an_endless_query_streams_and_can_be_stopped(gputally, source, ending):
    with subprocess.Popen(
        [gputally.binary, "query", COUNTING, *source(JOBS)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=gputally.env,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as query:
        assert [query.stdout.readline().strip() for _ in range(3)] == [b"i", b"1", b"2"]
        if ending == signal.SIGINT:
            query.send_signal(ending)
        else:
            query.stdout.close()
        assert (query.wait(30), query.stderr.read()) == (-ending, b"")
