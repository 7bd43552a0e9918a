"""Reports by Dask's worker processes, all on the loopback interface."""

import ast
import os
import re
import signal
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import pytest
from awkward_samples import (
    a_metric_to_a_file,
    in_time_order,
    save,
    with_broken_lines,
    without_times,
)

import gputally
from gputally._cluster.crew import DaskCrew

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

MANUAL = Path(__file__).resolve().parents[2] / "docs/dask.md"
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def start_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        scheduler_port=0,
        scheduler_kwargs={"dashboard": False},
        silence_logs=50,
        **LOOPBACK,
    )


@pytest.fixture(scope="module")
def client():
    with start_cluster(2) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(autouse=True)
def _in_eight_shares():
    with dask.config.set({"gputally.shares": 8}):
        yield


def report(*inputs, **options):
    """The report, and the text of each warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = gputally.report(*inputs, **options)
    return dict(result), [str(w.message) for w in caught if w.category is gputally.InputWarning]


@pytest.mark.parametrize("layout", [with_broken_lines, a_metric_to_a_file])
def test_the_report_and_its_warnings_are_those_of_one_process(layout, client, tmp_path):
    paths = save(layout, tmp_path)
    expected = report(paths)
    assert any("rejected" in warning for warning in expected[1])
    with distributed.get_task_stream(client) as stream:
        assert report(paths, dask=client) == expected
    assert len({task["worker"] for task in stream.data if "sum_up_share" in task["key"]}) == 2


@pytest.mark.filterwarnings("ignore::gputally.InputWarning")
def test_the_jobs_too_and_from_a_folder_that_the_workers_are_not_in(client, tmp_path, monkeypatch):
    arrow = pytest.importorskip("pyarrow")
    save(in_time_order, tmp_path)
    monkeypatch.chdir(tmp_path)
    assert report("jobs.txt", "samples", dask=client) == report("jobs.txt", "samples")
    shared, alone = (gputally.read_jobs("jobs.txt", "samples", dask=by) for by in (client, None))
    assert arrow.table(shared) == arrow.table(alone)


def test_the_slow_path_warns_once(client, tmp_path):
    _, samples = save(without_times, tmp_path)
    result, warned = report(samples, dask=client)
    assert result == report(samples)[0]
    assert sum("not by Dask's workers, since its samples have no times" in w for w in warned) == 1


def test_a_data_frame_among_the_files_is_read_here(client, tmp_path):
    arrow = pytest.importorskip("pyarrow")
    jobs, samples = save(in_time_order, tmp_path)
    frame = arrow.table({"timestamp": [1761433200, 1761433205], "node": ["n9"] * 2, "util": [5, 9]})
    result, warned = report(jobs, frame, samples, dask=client)
    assert result == report(jobs, frame, samples)[0]
    assert warned[0].startswith("data frame: read by this process")


def test_the_caller_sleeps_while_it_waits(client):
    crew = DaskCrew(client)
    crew._brief = client.submit(bytes, resources={"what no worker has": 1})
    began_s = time.monotonic()
    assert crew.collect(crew.submit(b"")) is None
    assert time.monotonic() - began_s > 0.1
    crew.close()


def test_a_worker_is_killed_in_the_middle(client, tmp_path):
    def die_in_second_task():
        from gputally import _analysis

        work, done = _analysis.sum_up_share, []

        def work_and_die(brief, task):
            done.append(work(brief, task))
            if len(done) == 2:
                os.kill(os.getpid(), signal.SIGKILL)
            return done[-1]

        _analysis.sum_up_share = work_and_die
        return os.getpid()

    paths = save(in_time_order, tmp_path)
    (victim,) = client.run(die_in_second_task, workers=[min(client.nthreads())]).values()
    assert report(paths, dask=client) == report(paths)
    client.wait_for_workers(2, timeout=60)
    assert victim not in client.run(os.getpid).values()


def test_ctrl_c_ends_the_wait_for_workers(tmp_path):
    paths = save(in_time_order, tmp_path, ticks=100)
    with start_cluster(0) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            gputally.report(paths, dask=client)

        threading.Timer(0.5, client.close).start()
        with pytest.raises(gputally.Error, match="Dask"):
            gputally.report(paths, dask=client)
        with pytest.raises(gputally.Error, match="the Dask client is clos"):
            gputally.report(paths, dask=client)


def test_mistakes(client, tmp_path):
    paths = save(in_time_order, tmp_path, ticks=100)
    with pytest.raises(gputally.Error, match=r"Give a dask\.distributed\.Client"):
        gputally.report(paths, dask=client.cluster)
    with dask.config.set({"gputally.shares": 0}), pytest.raises(gputally.Error, match="from 1 to"):
        gputally.report(paths, dask=client)


def test_dask_is_optional(tmp_path):
    script = "import gputally, sys; gputally.report(sys.argv[1:]); print('dask' in sys.modules)"
    paths = save(in_time_order, tmp_path, ticks=100)
    done = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, check=True)
    assert done.stdout == b"False\n"


def test_the_manuals_job_script_starts_a_worker_that_reads(tmp_path):
    """The cluster is never scaled, so none of Slurm's commands runs: bash takes the script."""
    jobqueue = pytest.importorskip("dask_jobqueue")
    call = re.search(r"SLURMCluster\(\n.*?\n\)", MANUAL.read_text(), re.DOTALL)[0]
    given = {
        each.arg: ast.literal_eval(each.value) for each in ast.parse(call).body[0].value.keywords
    }
    given["interface"] = "lo"
    given["scheduler_options"] |= LOOPBACK
    given["worker_extra_args"] += ["--dashboard-address", LOOPBACK["dashboard_address"]]
    paths = save(in_time_order, tmp_path)
    with (
        jobqueue.SLURMCluster(**given, local_directory=str(tmp_path)) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        script = cluster.job_script()
        for line in ["-p cpu", "--cpus-per-task=16", "--mem=16G", "-t 01:00:00"]:
            assert f"#SBATCH {line}\n" in script
        with subprocess.Popen(["bash", "-c", script], start_new_session=True) as job:
            try:
                client.wait_for_workers(1, timeout=120)
                assert list(client.nthreads().values()) == [16]
                assert report(paths, dask=client) == report(paths)
            finally:
                os.killpg(job.pid, signal.SIGKILL)
