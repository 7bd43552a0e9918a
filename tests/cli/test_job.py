"""What `gputally job` shows of a job in files."""

import csv
import re

import pytest
from reviewed_jobs import (
    BUSY,
    DAY,
    HOUR,
    NO_SLURM,
    NOON,
    UNUSED,
    earlier,
    export,
    job,
    jobstats,
    reason,
    review,
    samples,
    task,
    waiting,
)


def phased(minute):
    """Starts after 30 min, pauses for 10, and stops 40 before the end."""
    return 80 if 30 <= minute < 50 or 60 <= minute < 80 else 0


def test_phases_energy_and_cost_follow_from_the_samples(gputally, save):
    files = save(export(job(gpus=2, ConsumedEnergyRaw="9000000"))), save(samples(phased, UNUSED))
    settings = save("price_per_kwh = 0.3\npue = 1.5\n")
    result = review(gputally, 7, *files, "--price", 2.5, "--settings", settings)
    first, second = result["gpus"]
    phases = ["idle_start_s", "working_s", "idle_pauses_s", "idle_tail_s", "never_worked_s"]
    assert [first[key] / 60 for key in phases] == [30, 40, 10, 40, 0]
    assert [second[key] / 60 for key in phases] == [0, 0, 0, 0, 120]
    assert (first["peak_memory_mib"], first["memory_total_mib"]) == (30720, 40960)
    assert (result["gpu"]["basis"], result["gpu"]["hours"]["allocated"]) == ("measured", 4)

    energy_j = (40 * 300 + 200 * 60) * 60
    assert result["energy"] == {
        "gpu_j": energy_j,
        "basis": "measured",
        "metered_share": 1,
        "node_j": 9e6,
    }
    assert result["cost"] == pytest.approx(
        {"gpu_time": 10, "idle_gpu_time": 2.5 * 200 / 60, "electricity": 0.4 * 1.5 * 0.3}
    )
    assert result["host"] == {
        "memory_mib": 65536,
        "peak_memory_mib": 10240,
        "cpus": 8,
        "cpu_s": 12 * HOUR,
        "cpu_share": 0.75,
    }
    findings = {finding["id"]: finding["gpu_hours"] for finding in result["findings"]}
    assert findings == pytest.approx({"unused-gpus": 2, "idle-tails": 4 / 6, "idle-start": 0.5})
    ledger = gputally.report(*files)["ledger"]["gpu_hours"]
    assert result["gpu"]["hours"]["idle"] == pytest.approx(ledger["idle"])


def test_what_is_unknown_is_null_with_a_reason(gputally, save):
    result = review(gputally, 7, save(export(job(held_gib=None))))
    for key in ["gpu.util_share", "energy.gpu_j", "host.peak_memory_mib", "cost.gpu_time"]:
        group, name = key.split(".")
        assert result[group][name] is None
        assert result["unknown_reasons"][key]
    assert (result["gpu"]["hours"]["idle"], result["gpu"]["hours"]["unobserved"]) == (None, 8)


def test_the_energy_of_half_a_run_does_not_pass_for_the_whole(gputally, save):
    files = save(export(job(gpus=1))), save(samples(BUSY, minutes=60))
    result = review(gputally, 7, *files)
    assert (result["energy"]["gpu_j"], result["energy"]["metered_share"]) == (300 * HOUR, 0.5)
    text = " ".join(gputally.run("job", 7, *files, env=NO_SLURM).stdout.split())
    assert "GPU energy, at least" in text
    assert "the 50% that was observed" in text


def test_jobstats_gives_each_gpu_but_no_phases(gputally, save):
    result = review(gputally, 7, save(export(job(AdminComment=jobstats(80, 40, 0, 0)))))
    assert [gpu["util_share"] for gpu in result["gpus"]] == [0.8, 0.4, 0, 0]
    gpu = result["gpu"]
    assert (gpu["basis"], gpu["source"], gpu["util_share"]) == ("modelled", "Jobstats", 0.3)
    assert (gpu["hours"]["idle_tail"], gpu["hours"]["never_worked"]) == (None, 4)


def test_another_jobs_gpus_are_not_shown_as_its_own(gputally, save):
    node = save(samples(BUSY, UNUSED, UNUSED, UNUSED))
    alone = review(gputally, 7, save(export(job(gpus=1))), node)
    assert (alone["gpu"]["basis"], alone["gpu"]["util_share"]) == ("apportioned", 0.9)
    shared = review(gputally, 7, save(export(job(gpus=1), job(8, gpus=1, User="bob"))), node)
    assert (shared["gpus"], shared["gpu"]["util_share"]) == ([], None)
    assert "other jobs" in shared["unknown_reasons"]["gpu.util_share"]
    assert "bob" not in str(shared)


@pytest.mark.parametrize(
    ("asked", "shown", "tasks", "hours", "answer"),
    [
        ("7", "7", 7, 20, "7 tasks: 4 waiting, 2 completed and 1 failed."),
        ("7_1", "7_1", 1, 8, "Completed after 2 h 0 min."),
        ("102", "7_2", 1, 4, "Failed with exit code 3 after 1 h 0 min."),
        ("7_1.batch", "7_1", 1, 8, "Completed after 2 h 0 min."),
        ("7_5", "7_5", 1, 0, "Waiting since 2025-03-15 11:50."),
    ],
)
def test_an_array_and_its_tasks_by_any_id(gputally, save, asked, shown, tasks, hours, answer):
    failed = task(2, hours=1, State="FAILED", ExitCode="3:0")
    path = save(export(task(0), task(1), failed, waiting("7_[3-9:2%2]", raw="8"), job(70)))
    result = review(gputally, asked, path)
    assert (result["job"]["id"], result["job"]["tasks"]) == (shown, tasks)
    assert (result["gpu"]["hours"]["allocated"], result["answer"][0]) == (hours, answer)
    assert "no job 7_4 in the files" in gputally.error("job", "7_4", path, env=NO_SLURM)


def test_a_heterogeneous_job_has_a_request_for_each_component(gputally, save):
    parts = job("7+0", raw="7", gpus=2), job("7+1", raw="8", gpus=0, held_gib=30, NodeList="c1")
    path = save(export(*parts))
    text = gputally.run("job", 7, path, env=NO_SLURM).stdout
    assert [line.split()[1] for line in text.splitlines() if line.startswith("#SBATCH")] == [
        *["--time=04:00:00", "--gres=gpu:a100:2", "--mem=15G"],
        *["hetjob", "--time=04:00:00", "--mem=45G"],
    ]
    assert review(gputally, 8, path)["job"]["id"] == "7+1"


def test_the_attempts_of_a_requeued_job_are_one_job(gputally, save):
    first = job(State="REQUEUED", hours=1, start=NOON - 2 * HOUR, gpus=1, NodeList="g2")
    seen = samples(BUSY), samples(BUSY, start=NOON - 2 * HOUR, minutes=60, node="g2")
    result = review(gputally, 7, save(export(job(gpus=1), first)), *map(save, seen))
    assert [run["state"] for run in result["runs"]] == ["REQUEUED", "COMPLETED"]
    assert (result["job"]["state"], result["job"]["attempts"]) == ("COMPLETED", 2)
    assert (result["gpu"]["hours"]["active"], result["energy"]["gpu_j"]) == (3, 3 * 300 * HOUR)


def test_an_id_that_comes_again_is_not_added_up(gputally, save):
    result = review(gputally, 7, save(export(job(start=NOON - 400 * DAY, JobName="old"), job())))
    assert (result["job"]["name"], result["gpu"]["hours"]["allocated"]) == ("train", 8)
    assert "job-id-reused" in [notice["id"] for notice in result["notices"]]

    both = save(export(job(), job(Cluster="hare", gpus=1)))
    assert "fox, hare" in gputally.error("job", 7, both, status=2, env=NO_SLURM)
    assert review(gputally, 7, both, "-M", "hare")["gpu"]["count"] == 1


@pytest.mark.parametrize("shape", ["one", "array", "requeued"])
def test_it_fits_one_screen_and_ends_with_lines_to_paste(gputally, save, shape):
    jobs = {
        "one": [job(gpus=8, cpus=64, busy=2), earlier(1, gpus=8)],
        "array": [task(i, gpus=8, NodeList=f"g{i + 1}") for i in range(50)],
        "requeued": [job(gpus=8), job(gpus=8, State="REQUEUED", start=NOON - 3 * HOUR)],
    }[shape]
    files = save(export(*jobs)), save(samples(*[phased] * 4, *[UNUSED] * 4))
    lines = gputally.run("job", 7, *files, "--price", 2, env=NO_SLURM).stdout.splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100
    request = lines[next(i for i, line in enumerate(lines) if line.startswith("Next time")) + 1 :]
    assert len(request) >= 4
    assert all(line.lstrip().startswith("#") for line in request)


def test_the_screen_names_the_flags_that_sbatch_refuses_beside_its_lines(gputally, save):
    def heading(**options):
        screen = gputally.run("job", 7, save(export(job(**options))), env=NO_SLURM).stdout
        return next(line for line in screen.splitlines() if line.startswith("Next time"))

    assert heading(cpus=64, busy=1).endswith("any --gpus*, --mem-per-* or --cpus-per-task")
    assert heading(gpus=0).endswith("of any --mem-per-*")


def test_a_job_that_was_cancelled_while_requeued_is_judged_by_what_ran(gputally, save):
    again = waiting(start=NOON + 3 * HOUR, End=NOON + 4 * HOUR) | {"State": "CANCELLED"}
    result = review(gputally, 7, save(export(job(State="REQUEUED"), again)))
    assert {row["verdict"] for row in result["advice"]} == {"cannot tell"}
    assert "held 10 GiB of 64 GiB" in reason(result, "memory")


def test_the_short_form_has_a_request_only_if_it_should_change(gputally, save):
    def short(**options):
        path = save(export(job(gpus=1, AdminComment=jobstats(90), held_gib=40, **options)))
        return gputally.run("job", 7, path, "--short", env=NO_SLURM).stdout

    assert short(limit=3) == (
        "Job 7: train. Completed after 2 h 0 min. It held 2 GPU-hours at 90% utilisation.\n"
    )
    assert "\n#SBATCH --time=04:00:00 " in short(limit=24)


def test_names_stay_text_in_every_output(gputally, save, tmp_path):
    path = save(export(job(JobName="<script>\x1b[2J", model="a100;rm")))
    outputs = ["--html", tmp_path / "job.html", "--tables", tmp_path / "tables"]
    text = gputally.run("job", 7, path, *outputs, env=NO_SLURM).stdout
    assert "\x1b" not in text
    assert ";rm" not in text
    assert "Job 7: &#60;script&#62;" in (tmp_path / "job.html").read_text()
    with (tmp_path / "tables/advice.csv").open() as table:
        assert next(csv.DictReader(table))["line"] == "#SBATCH --time=04:00:00"


def test_standard_input_and_a_table_that_is_not_slurms(gputally):
    table = b"job_id,user,gpus,duration,state\nrun-a,ada,2,5400,completed\nrun-b,bob,1,60,failed\n"
    result = review(gputally, "run-a", "-", stdin=table)
    assert (result["gpu"]["hours"]["allocated"], result["advice"][0]["verdict"]) == (3, "set")


def test_with_nowhere_to_look_it_says_what_to_give(gputally):
    assert "--store" in gputally.error("job", 7, env=NO_SLURM)


def test_every_job_of_a_real_export_has_the_reports_hours(gputally, shared_data):
    path = shared_data / "jobs/slurm-22.05/sacct_P_all.txt"
    whole = gputally.report(path)["jobs"]["gpu_hours"]
    ids = set(re.findall(r"\|(\d+)(?:_\d+)?\.batch\|", path.read_text()))
    hours = [review(gputally, each, path)["gpu"]["hours"]["allocated"] for each in ids]
    assert sum(hours) == pytest.approx(whole)
