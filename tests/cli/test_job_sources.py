"""Where `gputally job` looks, and whose jobs it shows. Slurm and Prometheus are stand-ins here."""

import json
import os
import subprocess
from pathlib import Path
from urllib.parse import unquote

import pytest
from prometheus_servers import Reply, stand_in
from reviewed_jobs import (
    BUSY,
    DAY,
    NOON,
    UNUSED,
    advice,
    earlier,
    export,
    job,
    jobstats,
    readings,
    reason,
    review,
    samples,
)
from standin.slurm_cluster import as_user
from standin.slurm_commands import SlurmCommands

NODES = ["1-12:00:00|32|256000|gpu:A100:4(S:0-1,3),shard:8"]
ONE_OF_FOUR = BUSY, UNUSED, UNUSED, UNUSED


@pytest.fixture
def slurm(open_folder):
    return SlurmCommands(open_folder / "slurm", nodes=NODES)


def recording(job_id, *gpus):
    lines = ["# gputally recording 1"]
    lines += [
        f"# device kind=gpu index={i} uuid=GPU-{job_id}-{i} model=NVIDIA%20A100 basis=measured "
        f"share=1 node=g1 cluster=fox job={job_id} restarts=0 step=0 tag=g{i:07}"
        for i in range(len(gpus))
    ]
    for at, i, util, watts in readings(gpus, NOON, 120):
        lines.append(
            f"{at},{watts * (at - NOON)},{watts},{util},0,512,40960,400,40,210,,,,,g{i:07}"
        )
    return "\n".join([*lines, ""])


def prometheus(*gpus):
    series = [
        (
            {"__name__": "DCGM_FI_DEV_GPU_UTIL", "Hostname": "g1", "gpu": str(gpu)},
            [(at * 1000, util) for at, i, util, _ in readings(gpus, NOON, 120) if i == gpu],
        )
        for gpu in range(len(gpus))
    ]
    return stand_in(lambda request: Reply(body=request.reply_of_version_3(series)))


def figures(result):
    result["gpu"].pop("source")
    return {key: result[key] for key in ("job", "gpu", "host", "energy", "request", "other_runs")}


def test_sacct_a_file_and_a_store_give_the_same_review(gputally, save, slurm, tmp_path):
    jobs = [earlier(2, hours=6), earlier(1, held_gib=20), job(), job(8, User="bob", NodeList="g2")]
    slurm.change(jobs=jobs)
    path, seen = save(export(*jobs)), save(samples(*ONE_OF_FOUR))
    gputally.run("import", "--store", tmp_path / "store", path, seen)
    from_file = review(gputally, 7, path, seen, env=slurm.env)
    assert advice(from_file)["gpus"] == ("lower", "--gres=gpu:a100:1")
    from_store = review(gputally, 7, "--store", tmp_path / "store", env=slurm.env)
    assert slurm.calls() == []
    expected = figures(from_file)
    assert figures(from_store) == expected
    assert figures(review(gputally, 7, seen, env=slurm.env)) == expected
    everything = review(gputally, 7, seen, "--store", tmp_path / "store", "--sacct", env=slurm.env)
    assert figures(everything) == expected


def test_energy_that_a_store_had_to_split_is_called_apportioned(gputally, save, tmp_path):
    files = save(export(job(gpus=1, start=NOON + 120, hours=1))), save(samples(BUSY))
    # The samples are summed up before the job's edges are known.
    for path in reversed(files):
        gputally.run("import", "--store", tmp_path / "store", path)
    result = review(gputally, 7, "--store", tmp_path / "store")
    assert (result["gpu"]["basis"], result["energy"]["basis"]) == ("measured", "apportioned")
    assert result["energy"]["gpu_j"] == pytest.approx(300 * 3600)


def test_sacct_is_asked_for_the_job_and_for_a_month_of_its_name(gputally, slurm):
    slurm.change(jobs=[earlier(40), earlier(20), job()])
    assert [run["id"] for run in review(gputally, 7, env=slurm.env)["other_runs"]] == ["1020"]
    assert all(
        call.get("jobs") or call["user"] + call["name"] == "adatrain" for call in slurm.calls()
    )
    slurm.change()
    review(gputally, 7, "--earlier", 0, env=slurm.env)
    assert [call["jobs"] for call in slurm.calls()] == ["7"]


def test_the_lines_keep_to_the_partitions_limit_and_spelling(gputally, slurm):
    slurm.change(jobs=[job(State="TIMEOUT", hours=24), job(8, State="TIMEOUT", hours=36, limit=36)])
    result = advice(review(gputally, 7, env=slurm.env))
    assert (result["time"][1], result["gpus"][1]) == ("--time=1-12:00:00", "--gres=gpu:A100:4")
    at_the_most = review(gputally, 8, env=slurm.env)
    assert advice(at_the_most)["time"] == ("keep", "--time=1-12:00:00")
    assert "checkpoints" in reason(at_the_most, "time")


@pytest.mark.parametrize(("max_wall", "limit"), [("1-06:00:00", "1-06:00:00"), ("", "1-12:00:00")])
def test_the_time_keeps_to_the_limit_of_its_qos(gputally, slurm, max_wall, limit):
    qos = [{"Name": "short", "MaxWall": "01:00:00"}, {"Name": "long", "MaxWall": max_wall}]
    slurm.change(jobs=[job(State="TIMEOUT", hours=24, QOS="long")], qos=qos)
    assert advice(review(gputally, 7, env=slurm.env))["time"] == ("raise", f"--time={limit}")


@pytest.mark.parametrize(("small", "chosen"), [("8|65536", "a4000"), ("8|32000", "A100")])
def test_a_smaller_model_is_sized_by_sinfo(gputally, slurm, small, chosen):
    light = job(gpus=1, held_gib=50, AdminComment=jobstats(8, used_gib=6))
    slurm.change(jobs=[light], nodes=[*NODES, f"1-12:00:00|{small}|gpu:a4000:1"])
    assert advice(review(gputally, 7, env=slurm.env))["gpus"][1] == f"--gres=gpu:{chosen}:1"


def test_the_store_brings_older_runs_and_stands_in_for_sacct(gputally, save, slurm, tmp_path):
    stale = job(State="RUNNING", End=None, hours=1, held_gib=None)
    gputally.run(
        "import", "--store", tmp_path / "store", save(export(earlier(300, hours=5), stale))
    )
    settings = ["--settings", save('[sources]\nstore = "store"\n')]
    slurm.change(jobs=[job()])
    result = review(gputally, 7, *settings, env=slurm.env)
    assert (result["job"]["state"], advice(result)["time"][1]) == ("COMPLETED", "--time=10:00:00")

    slurm.change(faults={"sacct": "sys.exit('sacct: error: Problem talking to the database')"})
    result = review(gputally, 7, *settings, env=slurm.env)
    assert (result["job"]["state"], result["notices"][0]["id"]) == ("RUNNING", "sacct-failed")
    assert "talking to the database" in gputally.error("job", 8, *settings, env=slurm.env)


def test_recordings_are_found_by_name_with_or_without_a_record(gputally, save, tmp_path):
    save(recording(7, BUSY, UNUSED), "recordings/fox_7_1742040000_r0_s0_g1.csv")
    save("not even a table", "recordings/fox_77_1742040000_r0_s0_g1.csv")
    folder = ["--recordings", tmp_path / "recordings"]
    path = save(export(job(gpus=2), job(8, gpus=2, User="bob")))
    result = review(gputally, 7, path, *folder)
    assert (result["gpu"]["basis"], result["gpu"]["source"]) == ("measured", "recordings")
    assert advice(result)["gpus"] == ("lower", "--gres=gpu:a100:1")
    assert len(result["inputs"]) == 2

    alone = review(gputally, 7, *folder)
    assert (alone["job"]["state"], alone["gpu"]["hours"]["allocated"]) == (None, 4)
    assert alone["energy"]["gpu_j"] == result["energy"]["gpu_j"] == 360 * 7200
    assert {verdict for verdict, _ in advice(alone).values()} == {"cannot tell"}


def test_the_energy_of_a_slice_is_never_called_measured(gputally, save):
    whole = recording(7, BUSY)
    sliced = whole.replace("basis=measured share=1", "basis=apportioned share=0.428571")
    for text, basis in [(whole, "measured"), (sliced, "apportioned")]:
        result = review(gputally, 7, save(text, "recorded.csv"))
        assert (result["gpu"]["basis"], result["energy"]["basis"]) == ("measured", basis)


def test_prometheus_is_asked_only_for_its_nodes_and_its_time(gputally, save):
    path = save(export(job(), job(9, start=NOON + 9 * DAY)))
    with prometheus(*ONE_OF_FOUR) as (url, requests):
        result = review(gputally, 7, path, "--prometheus", url)
        assert (result["gpu"]["source"], result["gpu"]["util_share"]) == ("Prometheus", 0.225)
        assert all("(g1)" in unquote(request.path) for request in requests)
        assert max(float(each.path.rpartition("=")[2]) for each in requests) <= NOON + 7200 + 300

        forgotten = review(gputally, 9, path, "--prometheus", url)
        assert (forgotten["gpu"]["util_share"], forgotten["gpu"]["hours"]["allocated"]) == (None, 8)
        assert "prometheus-failed" in [notice["id"] for notice in forgotten["notices"]]


def test_jobs_beside_it_are_asked_for_before_a_nodes_samples_count(gputally, slurm):
    with prometheus(*ONE_OF_FOUR) as (url, _):
        slurm.change(jobs=[job(gpus=1)])
        alone = review(gputally, 7, "--prometheus", url, env=slurm.env)
        slurm.change(jobs=[job(gpus=1), job(8, gpus=1, User="bob")])
        shared = review(gputally, 7, "--prometheus", url, env=slurm.env)
    assert (alone["gpu"]["util_share"], shared["gpu"]["util_share"]) == (0.9, None)


@pytest.fixture
def as_nobody(gputally, slurm):
    if os.geteuid() != 0:
        pytest.skip("only root can be somebody else")

    def run(*words, command="job"):
        (slurm.folder / "calls").chmod(0o666)
        return subprocess.run(
            [
                *as_user("nobody"),
                "env",
                f"PATH={slurm.folder}",
                gputally.binary,
                command,
                *list(map(str, words)),
            ],
            env=gputally.env | {"SLURM_STANDIN": str(slurm.folder)},
            capture_output=True,
            text=True,
            check=False,
        )

    return run


def test_private_jobs_are_hidden_in_every_source(gputally, save, slurm, as_nobody, open_folder):
    jobs = [job(User="nobody"), job(8, User="bob", JobName="secret", NodeList="g2")]
    path = save(export(*jobs) + "9|9|fox|bob|secret row that is cut short\n")
    gputally.run("import", "--store", open_folder / "store", path)
    (open_folder / "store").chmod(0o644)
    for source in ([], [path], ["--store", open_folder / "store"]):
        slurm.change(jobs=jobs, private="none")
        assert "secret" in as_nobody(8, *source).stdout
        slurm.change(private="jobs")
        hidden, absent, own = (as_nobody(each, *source, "--json") for each in (8, 80, 7))
        assert (hidden.returncode, hidden.stdout) == (1, "")
        assert hidden.stderr == absent.stderr.replace("job 80", "job 8")
        assert json.loads(own.stdout)["job"]["user"] == "nobody"
        assert "secret" not in own.stdout + own.stderr


def test_privacy_holds_when_slurm_does_not_tell_or_the_settings_ask(save, slurm, as_nobody):
    path = save(export(job(User="nobody"), job(8, User="bob")))
    assert as_nobody(8, path, "--settings", save("[sources]\nprivate_jobs = true")).returncode == 1
    slurm.change(faults={"sacctmgr": "sys.exit('sacctmgr: error: down')"})
    assert "cannot tell whether you may see" in as_nobody(8, path).stderr
    assert as_nobody(7, path).returncode == 0
    assert as_nobody(8, path, "--settings", save("[sources]\nprivate_jobs = false")).returncode == 0


def test_the_sites_store_may_be_closed_to_users(gputally, save, slurm, as_nobody, tmp_path):
    slurm.change(jobs=[job(User="nobody")])
    gputally.run("import", "--store", tmp_path / "store", save(export(job(User="nobody"))))
    done = as_nobody(7, "--settings", save('[sources]\nstore = "store"\n'))
    assert (done.returncode, done.stderr) == (0, "")
    assert "may not read" in as_nobody(7, "--store", tmp_path / "store").stderr


def test_hidden_neighbours_leave_a_part_of_a_node_unobserved(slurm, as_nobody):
    with prometheus(*ONE_OF_FOUR) as (url, _):
        for gpus, private, util_share in [(1, "none", 0.9), (1, "jobs", None), (4, "jobs", 0.225)]:
            slurm.change(jobs=[job(gpus=gpus, User="nobody")], private=private)
            result = json.loads(as_nobody(7, "--prometheus", url, "--json").stdout)
            assert result["gpu"]["util_share"] == util_share


def test_a_store_of_ones_own_jobs_does_not_show_who_shared_a_node(
    save, slurm, as_nobody, open_folder
):
    seen = save(samples(*ONE_OF_FOUR))
    for private, util_share in [("none", 0.9), ("jobs", None)]:
        slurm.change(jobs=[job(gpus=1, User="nobody")], private=private)
        store = ["--store", open_folder / private]
        as_nobody(*store, "--sacct", "-S", NOON - DAY, "-E", NOON + DAY, command="import")
        assert (
            json.loads(as_nobody(7, seen, *store, "--json").stdout)["gpu"]["util_share"]
            == util_share
        )


@pytest.mark.parametrize(
    ("kind", "binary", "has_review"),
    [("Ended", None, True), ("Began", None, False), ("Failed", "/bin/false", False)],
)
def test_the_mail_goes_out_with_or_without_a_review(
    gputally, save, slurm, kind, binary, has_review
):
    slurm.change(jobs=[job()])
    mailer = save('#!/bin/sh\nprintf "%s\\n" "$@"\ncat\n', "mailer")
    mailer.chmod(0o755)
    script = Path(__file__).parents[2] / "deploy/slurm/gputally-mail.sh"
    env = {"GPUTALLY": binary or str(gputally.binary), "GPUTALLY_MAIL": str(mailer)}
    env |= {"GPUTALLY_MAIL_DELAY_S": "0", "SLURM_JOB_ID": "7", "SLURM_JOB_MAIL_TYPE": kind}
    words = ["-s", "Slurm Job_id=7 Name=$(a b)", "ada"]
    mail = subprocess.check_output([script, *words], env=gputally.env | slurm.env | env, text=True)
    assert mail.splitlines()[:3] == words
    assert ("#SBATCH --time=04:00:00" in mail) == has_review


def test_no_line_of_the_mail_is_a_command_to_the_mail_program(save):
    programs = {"GPUTALLY": "echo '~s text'", "GPUTALLY_MAIL": "cat"}
    env = {"GPUTALLY_MAIL_DELAY_S": "0", "SLURM_JOB_ID": "7", "SLURM_JOB_MAIL_TYPE": "Ended"}
    for name, line in programs.items():
        env[name] = save(f"#!/bin/sh\n{line}\n", name)
        env[name].chmod(0o755)
    script = Path(__file__).parents[2] / "deploy/slurm/gputally-mail.sh"
    assert subprocess.check_output([script], env=env, text=True).startswith(" ~s text\n")
