"""Every version of the store has a fixture, which every later gputally must read and add to.

To change the format, add a migration to src/history/schema.cpp. These tests then write the new
version's fixture. Never write an old one again.
"""

import gzip
from pathlib import Path

import pytest
from exports import at, export, hours_by, row
from standin.slurm_commands import SlurmCommands, job
from stored_samples import T0, log, steady

FIXTURES = Path(__file__).parent / "fixtures"
HOUR = 3600
THE_DAY = ["--since", "2025-03-15", "--until", "2025-03-16"]
COLUMNS = ("time", "node", "gpu", "job_id", "gpu_util_pct", "power_w")
SCHEMA = "SELECT sql FROM sqlite_schema ORDER BY name"


def fill(store, folder):
    """One day on a node of 8 GPUs, from Slurm, from an export and from samples."""
    slurm = SlurmCommands(
        folder,
        nodes=["n1|32|256000|gpu:a100:8"],
        jobs=[
            job(1, T0, T0 + 2 * HOUR, NodeList="n1", TotalCPU="01:00:00", ExitCode="0:0"),
            job(2, T0 + 12 * HOUR, gpus=2, NodeList="n1", User="bo", Elapsed="02:00:00"),
        ],
        event=[
            {"Start": T0 - 99 * HOUR, "End": None, "ClusterNodes": "n1", "TRES": "gres/gpu=8"},
            {"Start": T0 + 10 * HOUR, "End": T0 + 11 * HOUR, "NodeName": "n1"},
        ],
    )
    store.add("--sacct", *THE_DAY, env=slurm.env)
    times = f"COMPLETED|{at(14)}|{at(16)}|n1|cpu=4,gres/gpu=1"
    reported = export(
        f"3|cy|{times}||",
        f"3.0||{times}|1|gres/gpuutil=75",
        header="JobID|User|State|Start|End|NodeList|AllocTRES|NTasks|TRESUsageInAve",
    )
    store.add("-", stdin=reported.encode())
    rows = steady(0, HOUR - 60, 80, 300, job_id=1) + steady(HOUR, 2 * HOUR, 0, 60, job_id=1)
    store.add("-", stdin=log(rows, COLUMNS).encode())


def assert_holds_the_day(store):
    report = store.report(*THE_DAY)
    assert hours_by(report, "user") == {"ada": 2, "bo": 4, "cy": 2}
    expected = {"capacity": 8 * 24, "unallocated": 8 * 24 - 8, "active": 1 + 1.5, "idle": 1 + 0.5}
    assert report["ledger"]["gpu_hours"] == pytest.approx(expected | {"unobserved": 4})
    assert report["ledger"]["unallocated_gpu_hours"]["down"] == 8
    # 59 minutes at 300 W, one on the way down, and an hour at 60 W.
    assert report["telemetry"]["energy_j"] == pytest.approx((295 + 3 + 60) * HOUR)


def test_this_version_has_a_fixture_with_the_same_tables(store, tmp_path):
    fill(store, tmp_path / "bin")
    assert_holds_the_day(store)
    version = store.json("store", "info")["store"]["version"]
    fixture = FIXTURES / f"store-v{version}.db.gz"
    if not fixture.exists():
        fixture.write_bytes(gzip.compress(store.path.read_bytes(), mtime=0))
        pytest.fail(f"{fixture.name} was missing. Commit the one that has now been written.")
    assert len(list(FIXTURES.glob("store-v*.db.gz"))) == version

    tables = store.execute(SCHEMA)
    store.path.write_bytes(gzip.decompress(fixture.read_bytes()))
    assert store.execute(SCHEMA) == tables, "a change to the tables needs a migration"


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("store-v*.db.gz")), ids=lambda f: f.name)
def test_a_fixture_is_read_and_added_to(store, save, fixture):
    store.path.write_bytes(gzip.decompress(fixture.read_bytes()))
    assert_holds_the_day(store)

    ended = row("2", user="bo", gpus=2, submit=at(22), began=at(22), end=at(1, day=16), hours=3)
    samples = log(steady(HOUR, 3 * HOUR, 0, 60), COLUMNS)
    counts = store.json("import", save(export(ended)), save(samples))["import"]
    assert (counts["attempts_added"], counts["attempts_updated"]) == (0, 1)
    assert (counts["samples_added"], counts["samples_skipped"]) == (60, 61)
    report = store.report()
    assert hours_by(report, "user") == {"ada": 2, "bo": 6, "cy": 2}
    assert report["telemetry"]["energy_j"] == pytest.approx((295 + 3 + 120) * HOUR)
