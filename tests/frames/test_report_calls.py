"""The keywords, warnings and errors of `report` and `read_jobs`, and their life in a process."""

import json
import pickle
import re
import subprocess
import sys
import textwrap
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest
from small_inputs import at, hours_by_user, three_jobs
from standin.slurm_commands import SlurmCommands, job

import gputally
from gputally._cluster.options import ReportOptions


def run_script(code):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


@pytest.mark.filterwarnings("ignore::gputally.InputWarning")
@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({"compare": False, "user": None}, ""),
        ({"price_per_kwh": 0.2, "carbon": 300}, "--price-per-kwh 0.2 --carbon 300"),
        ({"gpus": 5000, "price": 2.5, "compare": True}, "--gpus 5000 --price 2.5 --compare"),
        (
            {"since": date(2025, 3, 31), "timezone": ZoneInfo("Europe/Oslo")},
            "--since 2025-03-31 --timezone Europe/Oslo",
        ),
        ({"timezone": timezone(timedelta(hours=1), "CET")}, "--timezone +01:00"),
        ({"until": pd.Timestamp("2025-03-31 09:00+09:00")}, "--until 2025-03-31"),
        ({"state": pd.Series(["FAILED", "TO"]), "as_published": True}, "-s F,TO --as-published"),
    ],
)
def test_a_report_is_the_commands(command, cluster, options, flags):
    inputs = [cluster / "jobs.txt", cluster / "samples"]
    assert gputally.report(inputs, **options) == command.report(*inputs, *flags.split())


def test_each_flag_is_a_keyword(command):
    lines = re.findall(r"^ +(?:-\w, +)?--([a-z-]+)", command.run("report", "--help").stdout, re.M)
    keywords = {flag.replace("-", "_") for flag in lines} - {"help", "json", "allusers"}
    assert "timezone" in keywords
    # These two are singular in Python, as their other spellings are.
    assert keywords - ReportOptions.__annotations__.keys() == {"accounts", "clusters"}


def test_its_text_and_files_are_the_commands(command, cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    jobs = cluster / "jobs.txt"
    done = command.run("report", jobs, "--html", tmp_path / "theirs.html")
    report = gputally.report(jobs, html="~/one.html", tables="tables")
    report.write_html("two.html")
    assert str(report) == done.stdout
    assert len({Path(f"{name}.html").read_text() for name in ("theirs", "one", "two")}) == 1
    assert list(Path("tables").glob("*by_user.csv"))
    assert pickle.loads(pickle.dumps(report)) == json.loads(json.dumps(report)) == report


@pytest.mark.filterwarnings("ignore::gputally.InputWarning")
def test_a_store(command, cluster, tmp_path):
    jobs, store = cluster / "jobs.txt", tmp_path / "history.db"
    command.run("import", "--store", store, jobs, cluster / "samples")
    assert gputally.report(store=store) == command.report("--store", store)
    kept, read = (
        table.to_pandas().sort_values(["job_id", "submit_time"], ignore_index=True)
        for table in (
            gputally.read_jobs(store=store),
            gputally.read_jobs(jobs, cluster / "samples"),
        )
    )
    pd.testing.assert_frame_equal(*(each.loc[:, :"gpu_hours"] for each in (kept, read)))
    assert kept["idle_gpu_hours"].sum() == pytest.approx(read["idle_gpu_hours"].sum())


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """Stand-ins for Slurm's commands, and nothing else on the PATH."""
    begin_s = int(at(1).timestamp())
    commands = SlurmCommands(tmp_path / "bin", jobs=[job(7, begin_s, begin_s + 3 * 3600, gpus=2)])
    for name, value in commands.env.items():
        monkeypatch.setenv(name, value)
    return commands


def test_sacct(command, slurm):
    day = {"sacct": True, "since": at(0), "until": at(24)}
    expected = command.report("--sacct", "-S2025-03-15", "-E2025-03-16", env=slurm.env)
    assert gputally.report(**day) == expected
    jobs = gputally.read_jobs(**day)
    assert (jobs["job_id"], jobs["gpu_hours"]) == (["7"], [6])


def test_ctrl_c_ends_a_silent_sacct(slurm):
    hang = "import os, time; print(os.getpid(), file=open('pid', 'w'), flush=True)"
    slurm.change(faults={"sacct": f"{hang}; os.kill(os.getppid(), 2); time.sleep(300)"})
    code = """
    import gputally, os, signal
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        gputally.report(sacct=True)
    except KeyboardInterrupt:
        print(os.path.exists(f"/proc/{int(open('pid').read())}"))
    """
    assert run_script(code) == "False"


def test_a_threshold_raises_nothing(cluster):
    inputs = [cluster / "jobs.txt", cluster / "samples"]
    [line] = gputally.report(inputs, fail_on={"idle-share": "1%"}).failed_thresholds
    assert "idle-share" in line
    assert gputally.report(inputs, fail_on="idle-share=99%").failed_thresholds == []


def test_ids_from_a_column_with_a_gap():
    ids = pd.Series([2, None]).dropna()
    assert hours_by_user(gputally.report(three_jobs(), job=ids)) == {"bob": 4}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_zone": "UTC"}, "no option 'time_zone'. Did you mean timezone?"),
        ({"help": True}, "It has: store, "),
        ({"user": []}, "user is empty"),
        ({"user": True}, "user is True"),
        ({"compare": "no"}, "True or False"),
        ({"gpus": 0}, "give a number from 1"),
        ({"gpus": 2}, "GPUs"),
        ({"since": "soon"}, "not a time"),
        ({"timezone": "Mars/Olympus"}, "Mars/Olympus"),
        ({"columns": ["a", "b"]}, "Rename"),
    ],
)
def test_a_wrong_option(options, message):
    with pytest.raises(gputally.Error, match=re.escape(message)):
        gputally.report(three_jobs(), **options)


@pytest.mark.parametrize("call", [gputally.report, gputally.read_jobs])
def test_warnings_point_at_the_caller(call):
    with pytest.warns(gputally.InputWarning) as caught:
        call({"march": three_jobs(end=[at(3), at(1), at(4)])}, user="eve")
    found = {each.message.id: str(each.message) for each in caught}
    assert found.keys() == {"rows-rejected", "filters-match-nothing"}
    assert (
        found["rows-rejected"] == "march: rejected 1 of 3 rows. Line 3: it ends before it starts."
    )
    assert {each.filename for each in caught} == {__file__}


def test_jobs_warn_of_samples_that_do_not_fit(cluster):
    samples = pd.read_csv(cluster / "samples/simulated_gpus.csv")
    samples = samples.assign(node="other-" + samples["node"]).drop(columns="job_id")
    ids = []
    for call in (gputally.report, gputally.read_jobs):
        with pytest.warns(gputally.InputWarning) as caught:
            call(cluster / "jobs.txt", samples)
        ids.append({each.message.id for each in caught})
    assert ids[0] == ids[1]


def test_sound_input_warns_of_nothing():
    with warnings.catch_warnings(action="error"):
        gputally.report(three_jobs())


def test_a_file_whose_name_is_no_text_or_like_a_flag():
    for name in ("--gpus", "caf\udce9.csv"):
        with Path(name).open("wb") as file:
            pyarrow.csv.write_csv(three_jobs(), file)
        assert gputally.report(name)["jobs"]["gpu_hours"] == 8.5


def test_other_threads_run_meanwhile():
    """Each reader waits for the other, and this thread feeds a pipe to a third."""
    both_read = threading.Barrier(2, timeout=60)

    def hours(gpus):
        def batches():
            both_read.wait()
            yield from three_jobs(gpus=[gpus] * 3).to_batches()

        reader = pa.RecordBatchReader.from_batches(three_jobs().schema, batches())
        return gputally.report(reader)["jobs"]["gpu_hours"]

    subprocess.run(["mkfifo", "pipe"], check=True)
    with ThreadPoolExecutor(3) as pool:
        piped = pool.submit(gputally.read_jobs, "pipe")
        assert list(pool.map(hours, [1, 2])) == [3.5, 7]
        Path("pipe").write_text("id,gpus,elapsed\n1,2,3600\n")
        assert piped.result()["gpu_hours"] == [2]


ENDLESS = """
    import os, signal, threading, gputally, pyarrow as pa
    batch = pa.record_batch({{name: [1] * 1000 for name in {columns}}})
    is_reading = threading.Event()
    def batches():
        for count in range(10**9):
            if count == 50:
                {at_the_fiftieth}
            yield batch
    endless = pa.RecordBatchReader.from_batches(batch.schema, batches())
"""


@pytest.mark.parametrize("columns", [["id", "gpus", "elapsed"], ["time", "gpu", "gpu_util"]])
def test_ctrl_c_ends_an_endless_read(columns):
    code = ENDLESS.format(columns=columns, at_the_fiftieth="os.kill(os.getpid(), signal.SIGINT)")
    code += """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        gputally.report(endless)
    except KeyboardInterrupt:
        print(len(gputally.read_jobs(pa.table({"id": [1], "gpus": [1], "elapsed": [1]}))))
    """
    assert run_script(code) == "1"


def test_python_may_exit_during_a_read():
    code = ENDLESS.format(columns=["id", "gpus", "elapsed"], at_the_fiftieth="is_reading.set()")
    code += """
    threading.Thread(target=gputally.report, args=[endless], daemon=True).start()
    print(is_reading.wait(60))
    """
    assert run_script(code) == "True"


def test_files_need_no_library(cluster):
    code = f"""
    import sys
    sys.modules.update(dict.fromkeys(["pandas", "polars", "duckdb", "pyarrow", "numpy"]))
    import gputally
    jobs = gputally.read_jobs({str(cluster / "jobs.txt")!r})
    print(len(jobs["user"]), len(gputally.report(jobs).tables["findings"].columns))
    open("jobs.parquet", "w").close()
    for call in (jobs.to_polars, lambda: gputally.report("jobs.parquet")):
        try:
            call()
        except gputally.Error as error:
            print(error.remedy)
    """
    assert run_script(code).splitlines() == [
        "400 11",
        "Install it: pip install polars",
        "Install one: pip install pyarrow",
    ]
