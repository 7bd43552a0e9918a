"""`gputally job` beside real sacct, and its advice before real sbatch."""

import json
import re
import sys
import time

import pytest
from cli import reviewed_jobs as made_up
from standin.slurm_cluster import ALICE, BOB, OPERATOR

# Holds 200 MiB over two of accounting's samples, and computes for a second of that.
HOG = "import time; kept = b'x' * 200 * 2**20; sum(range(3 * 10**7)); time.sleep(5)"


def review_on(slurm, gputally, *words, user=None):
    done = slurm.run(gputally.binary, "job", *words, "--json", env=gputally.env, user=user)
    return json.loads(done.stdout)


def accounted(slurm, job_id, *fields):
    """A row for each job and step, once all have ended."""

    def rows():
        flags = [
            "-nP",
            "--noconvert",
            "-j",
            job_id,
            "-o",
            ",".join(["State", "Timelimit", *fields]),
        ]
        return [line.split("|") for line in slurm.run("sacct", *flags).stdout.splitlines()]

    def have_ended():
        found = rows()
        # A short job's end can reach the database before its start, which brings the limit.
        return len(found) > 1 and found[0][1] and not {"PENDING", "RUNNING"} & {r[0] for r in found}

    slurm.wait_until(have_ended)
    return [row[2:] for row in rows()]


def test_a_review_has_saccts_figures_and_keeps_to_private_data(slurm, gputally):
    flags = ["--job-name=hog", "--gres=gpu:2", "-c2", "--mem=1G", "--time=10"]
    job_id = slurm.submit(*flags, script=f'{sys.executable} -IS -c "{HOG}"; exit 3', user=ALICE)
    allocation, *steps = accounted(slurm, job_id, "ElapsedRaw", "TotalCPU", "MaxRSS")
    minutes, seconds = allocation[1].split(":")

    result = review_on(slurm, gputally, job_id, user=ALICE)
    assert (result["job"]["state"], result["job"]["exit_code"]) == ("FAILED", 3)
    assert result["time"] == {"limit_s": 600, "longest_run_s": int(allocation[0])}
    assert result["gpu"]["hours"]["allocated"] == pytest.approx(2 * int(allocation[0]) / 3600)
    assert result["host"]["cpu_s"] == pytest.approx(60 * int(minutes) + float(seconds), abs=0.01)
    held_mib = sum(int(step[2]) for step in steps) / 2**20
    assert result["host"]["peak_memory_mib"] == pytest.approx(held_mib)
    assert 200 < held_mib < 300
    assert [row["line"] for row in result["advice"]] == [
        *["#SBATCH --time=00:10:00", "#SBATCH --gres=gpu:a100:2", "#SBATCH --mem=1G", ""]
    ]

    store = slurm.folder / "reviews.db"
    slurm.run(gputally.binary, "import", "--sacct", "--store", store, env=gputally.env)
    store.chmod(0o644)
    for source in ([], ["--store", store]):
        for user in (ALICE, OPERATOR):
            assert review_on(slurm, gputally, job_id, *source, user=user)["host"] == result["host"]
        words = [gputally.binary, "job", job_id, *source]
        refused = slurm.run(*words, env=gputally.env, user=BOB, check=False)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert f"no job {job_id} that you may see" in refused.stderr


def test_a_real_array_is_reviewed_whole_and_by_a_tasks_raw_id(slurm, gputally):
    array = slurm.submit("--array=0-2", "--gres=gpu:1", script="exit $SLURM_ARRAY_TASK_ID")
    slurm.wait_until(lambda: len(accounted(slurm, array)) >= 6)
    raw_ids = dict(accounted(slurm, array, "JobID", "JobIDRaw"))
    assert review_on(slurm, gputally, array)["answer"][0] == "3 tasks: 2 failed and 1 completed."
    task = review_on(slurm, gputally, raw_ids[f"{array}_1"])
    assert (task["job"]["id"], task["job"]["exit_code"]) == (f"{array}_1", 1)
    assert {f"{array}_0", f"{array}_2"} <= {run["id"] for run in task["other_runs"]}


def test_a_job_that_gave_a_node_back_counts_at_each_size(slurm, gputally, tmp_path):
    job_id = slurm.submit("--partition=pair", "--nodes=2", "--gres=gpu:1", script="sleep 60")
    slurm.wait_until(lambda: slurm.states("-j", job_id) == ["RUNNING"])
    time.sleep(4)
    slurm.run("scontrol", "update", "job", job_id, "NumNodes=1", cwd=tmp_path)
    time.sleep(1)
    slurm.run("scancel", job_id)

    def records():
        flags = ["-nDXP", "-j", job_id, "-o", "Start,End"]
        return slurm.run("sacct", *flags, env={"SLURM_TIME_FORMAT": "%s"}).stdout

    slurm.wait_until(lambda: len(re.findall(r"\d+", records())) == 4)
    start, resized, _, end = map(int, re.findall(r"\d+", records()))
    hours = review_on(slurm, gputally, job_id)["gpu"]["hours"]["allocated"]
    assert hours * 3600 == pytest.approx(2 * (resized - start) + (end - resized))


WASTEFUL = {"gib": 7, "held_gib": 2, "cpus": 16, "busy": 1.5}


@pytest.mark.parametrize(
    ("run", "limit", "granted"),
    [
        (
            WASTEFUL | {"AdminComment": made_up.jobstats(90, 0, 0, 0)},
            "06:00:00",
            "cpu=3,mem=3072M,gres/gpu:a100=1",
        ),
        ({"State": "OUT_OF_MEMORY", "gib": 2, "held_gib": 1}, "1-00:00:00", "mem=4096M,gres/gpu=4"),
        ({"State": "TIMEOUT", "limit": 2, "gib": 1, "gpus": 1}, "04:00:00", "mem=1024M,gres/gpu=1"),
    ],
    ids=["lower", "out-of-memory", "time-out"],
)
def test_sbatch_grants_the_lines_as_they_are_printed(
    slurm, gputally, tmp_path, run, limit, granted
):
    """The runs are made up, since real ones of this length would take hours."""
    (tmp_path / "jobs.txt").write_text(made_up.export(made_up.job(**run)))
    screen = slurm.run(gputally.binary, "job", 7, tmp_path / "jobs.txt", env=gputally.env).stdout
    pasted = re.split("Next time.*\n", screen)[1]
    (tmp_path / "job.sh").write_text(f"#!/bin/sh\n{pasted}true\n")
    flags = ["--parsable", "--chdir=/", "--output=/dev/null"]
    job_id = slurm.run("sbatch", *flags, tmp_path / "job.sh").stdout.strip()
    given, tres = accounted(slurm, job_id, "Timelimit", "AllocTRES")[0]
    assert given == limit
    assert set(granted.split(",")) <= set(tres.split(","))
