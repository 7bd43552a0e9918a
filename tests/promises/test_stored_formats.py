"""What an earlier gputally stored opens whole, and what a later one stores is refused.

gputally wrote each fixture, and none ever changes. The refusals are of the version after the latest
fixture's, so they fail when a format moves on without one. The store's and the recording's fixtures
are in tests/cli, and the batch tuner's in tests/batch.
"""

import gzip
import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from statistics import fmean

import pytest
from labelled_runs import as_csv, labelled_mlps, mlp
from pytorch_traces import SMALL_FIGURES, figures
from sites import send
from standin.nvml import Gpu, NvmlStandIn
from surface_json import FIXTURES, plant_journal
from surface_servers import BATCH_JOB

# Of the pipeline in tests/pipeline/test_tune_pipeline.py, which works these out.
FASTEST_MHZ = [[1400, 700, 700, 1400], [1400] * 4]
SLOWEST_MHZ = [[700] * 4] * 2
BASELINE_J, PLAN_J = 6000, 5700


def text_of(path):
    return (
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    ).decode()


def versions(name):
    """Oldest first."""
    paths = FIXTURES.glob(f"{name}-v[0-9]*")
    return sorted(paths, key=lambda path: int(re.search(r"-v(\d+)", path.name)[1]))


def each_version(*names):
    paths = [path for name in names for path in versions(name)]
    assert len(paths) >= len(names)
    return pytest.mark.parametrize("stored", paths, ids=lambda path: path.name)


def next_version(name, mark=r'(?:(?<="version":)|(?<="schema":)) ?\d+'):
    text, count = re.subn(mark, lambda found: str(int(found[0]) + 1), text_of(versions(name)[-1]))
    assert count
    return text


LAST_CELL = r"(?<=,)\d+(?=\n)"


def from_python(site, program, *arguments):
    """Gives the program's `found`."""
    source = f"import gputally, json, sys\n{program}\nprint(json.dumps(found))"
    words = [sys.executable, "-c", source, *arguments]
    return json.loads(subprocess.check_output(words, env=site.env, cwd=site.folder))


@pytest.fixture
def capped(site):
    """A GPU at the 250 W that the journal's process had set."""
    driver = NvmlStandIn(site.folder, Gpu(limit_w=250, default_limit_w=400))
    site.env |= driver.env
    return driver


@each_version("journal")
def test_a_journal_restores_the_limit(site, capped, stored):
    journal = plant_journal(site, stored.read_text())
    [setting] = site.json("restore")["settings"]
    assert (setting["result"], setting["pid"], setting["slurm_job"]) == ("restored", 12249, "1234")
    assert (capped.settings().limit_w, journal.exists()) == (350, False)


def test_a_later_journal_is_left_alone(site, capped):
    journal = plant_journal(site, next_version("journal"))
    before = journal.read_text()
    done = site.finish("restore")
    assert (done.returncode, "a newer gputally" in " ".join(done.stderr.split())) == (1, True)
    assert (capped.settings().limit_w, journal.read_text()) == (250, before)


@each_version("power-profile")
def test_a_power_profile_gives_its_points(site, stored):
    report = site.json("tune power --objective energy", stored)
    keys = ["limit_w", "time_s", "energy_j", "time_error_s", "energy_error_j"]
    assert [[row[key] for key in keys] for row in report["limits"]] == [
        pytest.approx([350, 0.052716, 15.8117, 0.00070733, 0.214096], rel=1e-4),
        pytest.approx([200, 0.062326, 12.4651, 0.00114749, 0.231555], rel=1e-4),
    ]
    assert (report["gpu_model"], report["gpus"], report["workload"]) == ("Stand-in GPU", 1, "toy")
    assert (report["baseline_limit_w"], report["chosen_limit_w"]) == (350, 200)


@each_version("zeus-power-profile")
def test_a_profile_in_zeuss_form_opens_in_the_command_and_the_optimiser(site, stored):
    report = site.json("tune power", stored)
    points = [[300, 10, 3000], [200, 11.4, 2400]]
    assert [[row["limit_w"], row["time_s"], row["energy_j"]] for row in report["limits"]] == points
    assert (report["gpu_model"], report["gpus"]) == ("Stand-in GPU", 1)

    site.env |= NvmlStandIn(site.folder, Gpu()).env
    program = """
from gputally.zeus.monitor import ZeusMonitor
from gputally.zeus.optimizer.power_limit import Energy, GlobalPowerLimitOptimizer
tuner = GlobalPowerLimitOptimizer(ZeusMonitor(), Energy(), profile_path=sys.argv[1])
found = [[each.power_limit, each.time, each.energy] for each in tuner.measurements]"""
    assert from_python(site, program, site.save("profile.json", stored.read_text())) == points


def clocks_of(plan):
    return [[clock_mhz for _, clock_mhz in stage] for stage in plan["plan"]]


@each_version("pipeline-profile")
def test_a_pipeline_profile_gives_its_plan(site, stored):
    plan = site.json("tune pipeline --microbatches 2", stored)
    assert (plan["blocking_power_w"], plan["baseline_energy_j"]) == (50, BASELINE_J)
    assert (plan["energy_j"], clocks_of(plan)) == (PLAN_J, FASTEST_MHZ)


@each_version("pipeline-plan")
def test_a_plan_is_served_with_its_alternatives(site, stored):
    with site.serving(f"serve --plan {stored}") as server:
        degrees = {"pp_degree": 2, "dp_degree": 1, "tp_degree": 1, "world_size": 2}
        job = send(server, "POST", "/register_job", degrees)
        plan = send(server, "GET", f"/plan/{job}")
        assert (plan["schedule"], plan["microbatches"], plan["time_s"]) == ("1f1b", 2, 15)
        assert (plan["baseline_energy_j"], plan["energy_j"]) == (BASELINE_J, PLAN_J)
        assert clocks_of(plan) == FASTEST_MHZ
        send(server, "POST", f"/straggler/{job}", {"slowdown": 2.5})
        assert clocks_of(send(server, "GET", f"/plan/{job}")) == SLOWEST_MHZ


def execute(site, script):
    with closing(sqlite3.connect(site.folder / "state.db")) as database:
        # A dump leaves this out.
        database.execute("PRAGMA journal_mode = WAL")
        database.executescript(script)


@each_version("server-state")
def test_the_servers_state_has_its_jobs_of_both_kinds(site, stored):
    # The pipeline's job would otherwise have been forgotten as idle.
    execute(site, stored.read_text() + "UPDATE pipeline_jobs SET active_unix_s = strftime('%s');")
    job = "2026-12-31-05-20-42+dp1+pp2+tp1+gputallydafc1b14"
    with site.serving("serve --state-file state.db") as server:
        status = send(server, "GET", f"/status/{job}")
        assert (status["state"], status["revision"], status["straggler"]) == ("ready", 3, 2.5)
        for rank, expected in enumerate(SLOWEST_MHZ):
            schedule = send(server, "GET", f"/schedule/{job}?rank={rank}")
            assert [clock_mhz for _, clock_mhz in schedule["frequencies"]] == expected
        [result] = send(server, "GET", f"/result/{job}")["results"]
        assert (result["rank"], result["iter_time"], result["iter_energy"]) == (1, [1.5], [7.25])

        # A client registers at each start, and would be refused if the stored job seemed to differ.
        send(server, "POST", "/jobs", BATCH_JOB)
        assert send(server, "GET", "/jobs/batch_size?job_id=job-1")["trial_number"] == 2
    first = site.json("tune batch history --state-file state.db")["trials"][0]
    assert (first["batch_size"], first["outcome"], first["cost_j"]) == (64, "reached", 300)


@pytest.mark.parametrize("part", ["batch", "pipeline"])
def test_a_later_state_of_the_server_is_left_alone(site, part):
    later = f"UPDATE schemas SET version = version + 1 WHERE name = '{part}';"
    execute(site, versions("server-state")[-1].read_text() + later)
    before = (site.folder / "state.db").read_bytes()
    done = site.finish("serve --state-file state.db --listen 127.0.0.1:0")
    assert (done.returncode, "newer gputally" in done.stderr) == (1, True)
    assert (site.folder / "state.db").read_bytes() == before


@each_version("window-log")
def test_a_window_log_is_replayed(site, stored):
    program = "found = [each.to_dict() for each in gputally.WindowReplay(sys.argv[1]).windows]"
    windows = from_python(site, program, stored)
    assert [(each["name"], each["units"]) for each in windows] == [("step", 32), ("=eval, é", None)]
    for window, elapsed_s in zip(windows, (0.50025, 0.25017), strict=True):
        [gpu] = window["devices"]
        assert (gpu["basis"], gpu["idle_power_w"]) == ("measured", 50)
        assert gpu["uncertainty_j"] == pytest.approx(0.358, abs=0.002)
        assert (window["elapsed_s"], gpu["energy_j"]) == pytest.approx(
            (elapsed_s, 300 * elapsed_s), rel=1e-4
        )


def test_the_table_of_watch_is_reported_on(site):
    report = site.json("report", FIXTURES / "watch.csv")
    assert (report["telemetry"]["samples"], report["inputs"][0]["rejected"]) == (3, 0)
    assert report["telemetry"]["energy_j"] == pytest.approx(2 * 300, rel=1e-4)
    assert report["ledger"]["gpu_hours"]["active"] == pytest.approx(2 / 3600)


def activity_by(site, model):
    """For networks that it has not seen: the true SM activity, and the prediction."""
    rows = labelled_mlps(40, seed=2)
    site.save("model.json", text_of(model))
    site.save("new.csv", as_csv(rows))
    found = site.json("predict new.csv --model model.json")["predictions"]
    return [(row["Avg SMACT"], each["smact"]) for row, each in zip(rows, found, strict=True)]


@each_version("model-trees", "model-mlp-regressor")
def test_a_model_knows_the_law_that_it_learnt(site, stored):
    # Any constant would miss by over 0.14.
    assert fmean(abs(said["value"] - true) for true, said in activity_by(site, stored)) < 0.03


@each_version("model-mlp-classifier")
def test_a_classifier_knows_the_busiest_networks(site, stored):
    judged = {(true > 0.7, said["class"] == "high") for true, said in activity_by(site, stored)}
    assert judged == {(True, True), (False, False)}


@each_version("calibrations")
def test_a_calibration_still_finds_its_network(site, stored):
    site.save("net.csv", as_csv([mlp([900] * 5, 256)]))
    [found] = site.json("predict net.csv --gpu a100-40gb --calibrations", stored)["predictions"]
    measured = {"smact": 0.5, "smocc": 0.2, "drama": 0.3, "memory_mib": 3000, "step_s": 0.25}
    assert {key: found[key]["value"] for key in measured} == pytest.approx(measured)


@each_version("network")
def test_a_traced_network_has_its_layers(site, stored):
    """Linear(100, 50), ReLU and Linear(50, 10), on a batch of 8."""
    [found] = site.json("predict", stored)["predictions"]
    assert (found["parameters"], found["setup"]["batch_size"]) == (101 * 50 + 51 * 10, 8)
    assert found["forward_flops"] == 8 * 2 * (100 * 50 + 50 * 10)
    assert found["unknown_operators"] == []


@each_version("profile-export")
def test_an_export_gives_the_figures_of_its_trace(site, stored):
    report = site.json("profile report", stored)
    assert figures(report) == SMALL_FIGURES
    assert [(each["rank"], each["name"]) for each in report["devices"]] == [(3, "NVIDIA A100")]
    assert [copy["total_bytes"] for copy in report["copies"]] == [4096]
    assert [each["total_ns"] for each in report["ranges"]] == [110_000]


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("power-profile", "tune power"),
        ("zeus-power-profile", "tune power"),
        ("pipeline-profile", "tune pipeline --microbatches 2"),
        ("pipeline-plan", "serve --listen 127.0.0.1:0 --plan"),
        ("window-log", "tune power"),
        ("model-trees", "predict net.csv --model"),
        ("calibrations", "predict net.csv --calibrations"),
        ("network", "predict"),
        ("profile-export", "profile report"),
    ],
)
def test_the_next_version_is_refused(site, name, command):
    site.save("net.csv", as_csv([mlp([900] * 5, 256)]))
    is_table = versions(name)[-1].suffix == ".csv"
    later = site.save("later", next_version(name, LAST_CELL) if is_table else next_version(name))
    done = site.finish(command, later)
    assert (done.returncode, done.stdout) == (1, "")
    assert "newer" in done.stderr
