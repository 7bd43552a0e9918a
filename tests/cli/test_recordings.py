"""What `--record` writes, and what `report` makes of it."""

import gzip
import os
import resource
import signal
from pathlib import Path

import pytest
from runs import WAITS, has_ended, ids, rank_env, warnings
from standin.nvml import Gpu, square
from waits import wait_until

# Never rewritten: every later gputally must read it. The GPU draws 100 W for a second and then
# 300 W for three.
VERSION_1 = (Path(__file__).parent / "fixtures/recording-v1.csv").read_text()


def rows_in(folder):
    lines = [line for path in folder.glob("*.csv") for line in path.read_text().splitlines()]
    return [line for line in lines if line[:1].isdigit()]


def test_version_1(gputally, save):
    report = gputally.report(save(gzip.compress(VERSION_1.encode())))
    [source] = report["inputs"]
    assert (source["format"], source["rows"], source["rejected"]) == ("gputally-recording", 7, 0)
    assert (report["telemetry"]["samples"], report["telemetry"]["energy_j"]) == (5, 1000)
    assert (report["jobs"]["attempts"], report["simulated"]) == (1, False)


@pytest.mark.parametrize("layout", ["one file", "many files", "backwards"])
@pytest.mark.parametrize(("run_s", "pause_s"), [(10, 3), (2, 600)])
def test_the_time_between_runs_is_in_no_figure(gputally, save, run_s, pause_s, layout):
    head = "".join(VERSION_1.splitlines(keepends=True)[:2])
    runs = []
    for run in range(100):
        begin_s, tag = 1750000000 + run * (run_s + pause_s), f"g{run:07}"
        rows = [f"{begin_s + s},{200 * s},200,90,,,,,,,,,,,{tag}\n" for s in range(run_s + 1)]
        runs.append(f"{head}# device kind=gpu uuid=GPU-1 node=n job=7 tag={tag}\n{''.join(rows)}")
    if layout != "many files":
        runs = ["".join(reversed(runs) if layout == "backwards" else runs)]
    report = gputally.report(*map(save, runs))
    assert report["telemetry"]["energy_j"] == 100 * run_s * 200
    assert report["ledger"]["gpu_hours"]["active"] == pytest.approx(100 * run_s / 3600)


def test_it_joins_an_export_by_job_id(gputally, save):
    jobs = save(
        "JobID|JobIDRaw|User|State|Start|End|NodeList|AllocTRES\n"
        "4700_3|4711|ada|COMPLETED|1750000000|1750000004|gpu-07|gres/gpu=1\n"
        "4712|4712|bob|COMPLETED|1750000000|1750000008|gpu-07|gres/gpu=1\n"
    )
    hours = gputally.report(jobs, save(VERSION_1))["ledger"]["gpu_hours"]
    seconds = [hours[part] * 3600 for part in ("active", "idle", "unobserved")]
    assert seconds == pytest.approx([3, 1, 8])


def test_a_last_row_that_is_torn_anywhere_is_rejected(gputally, save):
    last = VERSION_1.splitlines()[-1]
    for kept in [*range(1, len(last), 7), len(last) - 1]:
        report = gputally.report(save(VERSION_1.removesuffix(last + "\n") + last[:kept]))
        assert (report["inputs"][0]["rejected"], report["telemetry"]["energy_j"]) == (1, 700)


def test_a_period_of_seconds_is_not_refused_for_its_rounding(gputally, save):
    # In doubles, 1750000004.1 - 1750000000 is a little under 4.1.
    report = gputally.report(save(VERSION_1.replace("1750000004,", "1750000004.1,")))
    assert report["ledger"]["gpu_hours"]["active"] * 3600 == pytest.approx(3.1)


def test_a_later_version_is_refused(gputally, save):
    message = gputally.error("report", save(VERSION_1.replace("recording 1", "recording 2")))
    assert "version 2" in message


def test_the_reports_energy_is_the_runs(start, gputally, nvidia, tmp_path):
    driver = nvidia(Gpu(power_w=square(350, 60, 1.7), repeats=True), Gpu(power_w=120))
    env = driver.env | {"A_SECRET": "hunter2"}
    run = start("--record", "new/rec", "sh", "-c", "sleep 2.7 # hunter2", env=env).wait()
    [path] = (tmp_path / "new/rec").iterdir()
    assert path.stat().st_mode & 0o777 == 0o600
    assert "hunter2" not in path.read_text()
    report = gputally.report(path.parent)
    assert report["telemetry"]["energy_j"] == pytest.approx(run.summary["gpu_energy_j"], rel=0.02)
    assert report["jobs"]["gpu_hours"] == pytest.approx(run.summary["gpu_hours"], rel=0.02)
    assert (report["jobs"]["attempts"], report["inputs"][0]["rejected"]) == (1, 0)


def test_simulated_gpus_stay_labelled(start, gputally, tmp_path):
    start("--simulate", 1, "--record", "rec", "sleep", 0.2).wait()
    report = gputally.report(tmp_path / "rec")
    assert (report["simulated"], "simulated-devices" in warnings(report)) == (True, True)


def test_slices_stay_labelled_and_apportioned(start, gputally, nvidia, tmp_path):
    driver = nvidia(Gpu(power_w=280, slices=[3, 4]))
    env = driver.env | {"CUDA_VISIBLE_DEVICES": driver.slice_uuid(0, 0)}
    start("--record", "rec", "sleep", 1, env=env).wait()
    report = gputally.report(tmp_path / "rec")
    assert report["telemetry"]["metrics"]["power_w"]["mean"] == pytest.approx(120, rel=0.1)
    assert "recorded-slices" in ids(report["notices"])


def test_attempts_are_summed_and_never_overwritten(start, gputally, nvidia, tmp_path):
    env = nvidia(Gpu()).env | rank_env(0, 1, CUDA_VISIBLE_DEVICES=0, SLURM_JOB_START_TIME=99)
    for restarts in "001":
        start("--record", "rec", "sleep", 0.2, env=env | {"SLURM_RESTART_COUNT": restarts}).wait()
    names = sorted(path.name for path in (tmp_path / "rec").iterdir())
    assert names == ["fox_77_99_r0_s0_n0.csv", "fox_77_99_r1_s0_n0.csv"]
    assert len({row.rpartition(",")[2] for row in rows_in(tmp_path / "rec")}) == 3
    report = gputally.report(tmp_path / "rec")
    assert sum(each["rejected"] for each in report["inputs"]) == 0


def test_it_survives_kill_of_every_process(start, gputally, nvidia, tmp_path):
    run = start("--record", "rec", *WAITS, env=nvidia(Gpu(power_w=200)).env).ready()
    wait_until(lambda: len(rows_in(tmp_path / "rec")) >= 2)
    processes = [*run.children(), run.pid]
    os.kill(processes[0], signal.SIGKILL)
    os.killpg(run.pid, signal.SIGKILL)
    wait_until(lambda: all(map(has_ended, processes)))
    telemetry = gputally.report(tmp_path / "rec")["telemetry"]
    assert telemetry["energy_j"] == pytest.approx(200 * (telemetry["samples"] - 1), rel=0.1)


def test_nothing_is_lost_to_a_disk_that_is_full_for_a_while(start, gputally, nvidia, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, resource.RLIM_INFINITY))

    driver = nvidia(Gpu())
    run = start("--record", "rec", *WAITS, env=driver.env, preexec_fn=limit).ready()
    wait_until(lambda: [path.stat().st_size for path in tmp_path.glob("rec/*")] == [50])
    resource.prlimit(run.children()[0], resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    # A job of under 2 ms would have no rows, and the recording begins a moment after the window.
    driver.wait_for_calls("GetUtilizationRates", 4)
    summary = run.end().wait().summary
    report = gputally.report(tmp_path / "rec")
    assert (warnings(summary), report["inputs"][0]["rejected"]) == ({}, 0)
    assert report["telemetry"]["energy_j"] == pytest.approx(summary["gpu_energy_j"], rel=0.2)


def test_a_recording_that_hangs_holds_up_nothing(start, nvidia, tmp_path):
    (tmp_path / "rec").mkdir()
    os.mkfifo(tmp_path / "rec/fox_77_99_r0_s0_n0.csv")
    env = nvidia(Gpu()).env | rank_env(0, 1, CUDA_VISIBLE_DEVICES=0, SLURM_JOB_START_TIME=99)
    summary = start("--record", "rec", *WAITS, env=env).end(3).wait(3).summary
    assert "does not answer" in warnings(summary)["recording-incomplete"]["text"]
