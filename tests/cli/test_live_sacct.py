"""`--sacct`, on stand-ins for Slurm's commands. tests/slurm has the real ones."""

import itertools
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import time
from datetime import UTC, datetime

import pytest
from exports import notices
from standin.nvml import ROOT
from standin.slurm_commands import SlurmCommands, job

HOUR, DAY = 3600, 86400
# Oslo's clocks go back at 01:00 UTC on the second day.
T0 = int(datetime(2025, 10, 25, tzinfo=UTC).timestamp())
THREE_DAYS = ["--since", "2025-10-25", "--until", "2025-10-28"]


@pytest.fixture
def cluster(tmp_path):
    return lambda **description: SlurmCommands(tmp_path / "bin", **description)


def era(start, end, nodes, gpus):
    return {"Start": start, "End": end, "ClusterNodes": nodes, "TRES": f"cpu=64,gres/gpu={gpus}"}


@pytest.mark.parametrize("version", ["17.11", "18.08", "20.02", "20.11", "22.05", "25.05"])
def test_each_version_is_asked_for_what_it_has(gputally, cluster, version):
    untracked = {"AllocTRES": "cpu=4,node=1", "ReqTRES": "cpu=4,node=1", "AllocGRES": "gpu:2"}
    cells = untracked if version < "20.11" else {}
    slurm = cluster(version=version, jobs=[job(1, T0, T0 + 3 * HOUR, gpus=2, **cells)])
    report = gputally.report("--sacct", "-S2025-10-25", "-E2025-10-25T12:00", env=slurm.env)
    assert report["jobs"]["gpu_hours"] == 6
    assert ("SubmitLine" in slurm.calls()[0]["format"]) == (version >= "21.08")


@pytest.mark.parametrize(
    "limits",
    [
        {},
        {"longest_s": 20 * HOUR},
        {"longest_s": 20 * HOUR, "tells_range": False},
        {"most_jobs": 3},
    ],
    ids=["days", "range", "untold range", "size"],
)
def test_slices_count_each_attempt_once(gputally, cluster, limits):
    step = {"JobID": "1.batch", "JobIDRaw": "1.batch", "User": "", "Partition": ""}
    late_step = step | {"JobID": "1.0", "JobIDRaw": "1.0", "Start": T0 + 59 * HOUR}
    jobs = [
        job(1, T0 - DAY, T0 + 60 * HOUR, steps=[step, late_step]),
        # It ends as a slice does, and its second attempt begins then.
        job(2, T0 + 20 * HOUR, T0 + DAY, gpus=2, State="REQUEUED"),
        job(2, T0 + DAY, T0 + 26 * HOUR, gpus=2),
        job(3, T0 + 40 * HOUR, T0 + 41 * HOUR),
        job(4, T0 + 70 * HOUR),
        job(5, T0 + 50 * HOUR, T0 + 51 * HOUR, State="REVOKED"),
    ]
    slurm = cluster(jobs=jobs, **limits)
    report = gputally.report("--sacct", *THREE_DAYS, env=slurm.env)
    assert (report["jobs"]["attempts"], report["jobs"]["gpu_hours"]) == (5, 60 + 8 + 4 + 1 + 2)
    assert [(each["path"], each["rows"], each["rejected"]) for each in report["inputs"]] == [
        ("sacct", 7, 0)
    ]
    assert report["ledger"]["gpu_hours"]["unallocated"] == 8 * 72 - 75
    assert len(slurm.calls()) >= 3


def test_the_callers_zone_and_formats_change_nothing(gputally, cluster):
    # From 02:30 to 02:30 in Oslo, and then for the last hour of that day.
    jobs = [job(1, T0 + DAY + 1800, T0 + DAY + 5400), job(2, T0 + 46 * HOUR, T0 + 50 * HOUR)]
    slurm = cluster(jobs=jobs)
    habits = {"TZ": "Europe/Oslo", "SLURM_TIME_FORMAT": "relative", "SACCT_FORMAT": "JobID"}
    habits |= {"SINFO_PARTITION": "debug", "SLURM_CLUSTERS": "other"}
    flags = ["--timezone=Europe/Oslo", "-S2025-10-26", "-E2025-10-27"]
    report = gputally.report("--sacct", *flags, env=slurm.env | habits)
    assert report["jobs"]["gpu_hours"] == 2
    assert report["ledger"]["gpu_hours"]["capacity"] == 8 * 25


def test_a_jobs_name_stays_one_cell(gputally, cluster):
    name = "a|b\x1fc\n2|2|fox|1|COMPLETED"
    slurm = cluster(jobs=[job(1, T0, T0 + HOUR, JobName=name, SubmitLine=f"sbatch -J {name}")])
    report = gputally.report("--sacct", *THREE_DAYS, env=slurm.env)
    assert (report["inputs"][0]["rows"], report["jobs"]["gpu_hours"]) == (1, 1)


def test_a_node_counts_once_and_each_gpu_once(gputally, cluster):
    nodes = [
        *["g1|32|256000|gpu:a100:4(S:0,1),shard:a100:32(S:0-1)"] * 2,
        "g2|32|256000|gpu:2,gpu:v100:2,mps:200",
        "g3|32|256000|gpu:a100:1(S:0),gpu:1g.10gb:7(S:1)",
        "c1|64|256000|(null)",
    ]
    down = {"Start": T0, "End": T0 + HOUR, "NodeName": "g3"}
    events = [era(T0 - DAY, None, "c1,g[1-3]", 14), down]
    slurm = cluster(nodes=nodes, event=events, jobs=[job(1, T0, T0 + HOUR)])
    ledger = gputally.report("--sacct", *THREE_DAYS, env=slurm.env)["ledger"]
    by_model = {row["gpu_model"]: row["capacity_gpu_hours"] for row in ledger["by_gpu_model"]}
    assert by_model == {"a100": 5 * 72, "v100": 2 * 72, "1g.10gb": 7 * 72}


@pytest.fixture
def changing(cluster):
    """g2 came after a day, and a node of 2 GPUs that has since gone stayed for two."""
    events = [
        era(T0 - 9 * DAY, T0 + DAY, "g1,old", 10),
        era(T0 + DAY, T0 + 2 * DAY, "g[1-2],old", 14),
        era(T0 + 2 * DAY, None, "g[1-2]", 12),
        {"Start": T0 + 30 * HOUR, "End": T0 + 32 * HOUR, "NodeName": "g2"},
        {"Start": T0 + 71 * HOUR, "End": None, "NodeName": "g2"},
    ]
    reservations = [
        {"Start": T0 + 31 * HOUR, "End": T0 + 33 * HOUR, "NodeNames": "g[1-2]", "TRES": "cpu=64"},
        {"Start": T0, "End": T0 + DAY, "NodeNames": "g1", "TRES": "cpu=2"},
    ]
    nodes = ["g1|32|256000|gpu:a100:8", "g2|32|256000|gpu:h100:4"]
    jobs = [job(1, T0, T0 + 32 * HOUR, gpus=3)]
    return cluster(nodes=nodes, event=events, reservation=reservations, jobs=jobs)


# g2 is out from hour 30 to 33 and from 71, and g1 from 31 to 33, with a job on it until 32.
CAPACITY, DOWN = (10 + 14 + 12) * 24, 4 * 4 + 5 + 8


def down_hours(report):
    return report["ledger"]["unallocated_gpu_hours"]["down"]


def test_capacity_and_outages_follow_slurms_events(gputally, changing):
    report = gputally.report("--sacct", *THREE_DAYS, env=changing.env)
    assert (report["ledger"]["gpu_hours"]["capacity"], down_hours(report)) == (CAPACITY, DOWN)


def test_the_settings_win(gputally, changing, save):
    pool = '[[pool]]\nnodes = "g1"\ngpus_per_node = 5\n'
    outage = '[[outage]]\nnodes = "g1"\nfrom = 2025-10-27\nuntil = 2025-10-28\n'
    flags = ["--sacct", *THREE_DAYS]
    report = gputally.report(*flags, "--settings", save(pool + outage), env=changing.env)
    assert (report["ledger"]["gpu_hours"]["capacity"], down_hours(report)) == (5 * 72, 5 * 24)
    report = gputally.report(*flags, "--gpus=20", env=changing.env)
    assert report["ledger"]["gpu_hours"]["capacity"] == 20 * 72


@pytest.mark.parametrize(
    ("description", "notice"),
    [
        ({"nodes": ["g1|32|256000|gpu:1"]}, "gpu-count-not-comparable"),
        ({"faults": {"sinfo": "sys.exit('no slurm controller')"}}, "slurm-nodes-unknown"),
        ({"nodes": []}, "slurm-nodes-unknown"),
    ],
)
def test_a_count_that_slurm_cannot_give_is_unknown(gputally, cluster, description, notice):
    slurm = cluster(jobs=[job(1, T0, T0 + HOUR, gpus=2)], **description)
    report = gputally.report("--sacct", *THREE_DAYS, env=slurm.env)
    assert (report["jobs"]["gpu_hours"], report["ledger"]["gpu_hours"]["capacity"]) == (2, None)
    assert notice in notices(report)


def test_a_filter_is_passed_on_but_the_rest_is_not_taken_for_free(gputally, cluster, save):
    slurm = cluster(jobs=[job(1, T0, T0 + HOUR), job(2, T0, T0 + HOUR, gpus=4, User="bo")])
    report = gputally.report("--sacct", "-uada", *THREE_DAYS, env=slurm.env)
    assert (report["jobs"]["gpu_hours"], report["ledger"]["gpu_hours"]["unallocated"]) == (1, None)
    assert {call["user"] for call in slurm.calls()} == {"ada"}
    assert gputally.report("--sacct", "-j2", env=slurm.env)["jobs"]["gpu_hours"] == 4

    slurm.change()
    samples = save(f"timestamp,node,gpu,gpu_util_pct\n{T0},g1,0,50\n{T0 + 60},g1,0,50\n")
    gputally.report("--sacct", "-uada", *THREE_DAYS, samples, env=slurm.env)
    assert all("allusers" in call for call in slurm.calls())


def test_a_cluster_with_no_jobs_and_one_that_does_not_exist(gputally, cluster):
    slurm = cluster(clusters=["fox", "hare"], jobs=[job(1, T0, T0 + HOUR)])
    assert gputally.report("--sacct", "-Mhare", *THREE_DAYS, env=slurm.env)["jobs"]["attempts"] == 0
    said = gputally.error("report", "--sacct", "-Mfix", env=slurm.env, status=2)
    assert "no cluster 'fix'" in said


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("sys.exit('error: Problem talking to the database')", "slurmdbd does not answer"),
        ("print('error: Problem talking to the database', file=sys.stderr)", "slurmdbd does not"),
        ("sys.exit('Slurm accounting storage is disabled')", "needs slurmdbd"),
        ("print('1|1|fox')", "not what it was asked for"),
        ("os.kill(os.getpid(), 9)", "sacct failed"),
        ("time.sleep(600)", "gave no answer in 3 s"),
    ],
)
def test_a_failure_is_never_an_idle_cluster(gputally, cluster, fault, message):
    env = cluster(faults={"sacct": fault}).env
    env |= {"GPUTALLY_SLURM_TIMEOUT_S": "3"} if "sleep" in fault else {}
    assert message in gputally.error("report", "--sacct", env=env)


def test_without_slurm(gputally):
    assert "on a login node" in gputally.error("report", "--sacct", env={"PATH": "/nonexistent"})


def test_a_run_that_its_id_does_not_bring_is_kept(gputally, cluster):
    fault = "'jobs' in flags or sacct(cluster, flags)"
    slurm = cluster(jobs=[job(1, T0 + HOUR, T0 + 31 * HOUR)], faults={"sacct": fault})
    assert gputally.report("--sacct", *THREE_DAYS, env=slurm.env)["jobs"]["gpu_hours"] == 30


def test_purged_time_is_not_idle_time(gputally, cluster):
    now = int(time.time())
    slurm = cluster(
        jobs=[job(1, now - 20 * DAY, now - DAY)],
        event=[era(now - 99 * DAY, None, "g1", 8)],
        settings={"PurgeJobAfter": "2 days*", "PurgeEventAfter": "12 hours"},
    )
    report = gputally.report("--sacct", env=slurm.env)
    assert report["ledger"]["gpu_hours"]["capacity"] == 8 * 48
    assert (down_hours(report), "slurm-purged" in notices(report)) == (None, True)


def test_gpus_that_were_not_yet_accounted_for(gputally, cluster):
    events = [era(T0, T0 + DAY, "g1", 8) | {"TRES": "cpu=32"}, era(T0 + DAY, None, "g1", 8)]
    slurm = cluster(event=events, jobs=[job(1, T0 + DAY, T0 + 2 * DAY)])
    assert "gpus-tracked-in-part" in notices(gputally.report("--sacct", *THREE_DAYS, env=slurm.env))


@pytest.fixture
def store(tmp_path):
    return tmp_path / "history.db"


@pytest.fixture
def take_in(gputally, store):
    """Imports, and returns the first time that sacct was asked about."""

    def run(slurm, *flags):
        slurm.change()
        done = gputally.run("import", "--store", store, "--sacct", *flags, "--json", env=slurm.env)
        first = slurm.calls()[0]["starttime"]
        assert json.loads(done.stdout)["import"]["sacct_from"] == first + "Z"
        return first

    return run


def test_an_import_resumes_and_finishes_what_was_unfinished(gputally, cluster, store, take_in):
    waiting = job(3, None, Submit=T0 + HOUR, Eligible=T0 + HOUR, State="PENDING", AllocTRES="")
    held = waiting | {"JobID": "4", "JobIDRaw": "4"}
    running = job(2, T0 + 2 * HOUR, gpus=2, Elapsed="1-22:00:00")
    slurm = cluster(jobs=[job(1, T0, T0 + HOUR), running, waiting, held])
    take_in(slurm, "-S2025-10-25", "-E2025-10-27")

    # No window shows one that was held and then cancelled. Job 5 reached slurmdbd late.
    jobs = [job(2, T0 + 2 * HOUR, T0 + 52 * HOUR, gpus=2), job(5, T0 + 46 * HOUR, T0 + 47 * HOUR)]
    jobs.append(job(3, T0 + 52 * HOUR, T0 + 55 * HOUR, Submit=T0 + HOUR, Eligible=T0 + HOUR))
    jobs.append(held | {"Eligible": None, "End": T0 + 50 * HOUR, "State": "CANCELLED"})
    slurm.change(jobs=jobs)
    assert take_in(slurm, "-E2025-10-28") == "2025-10-26T00:00:00"
    assert take_in(slurm, "-E2025-10-28") == "2025-10-27T00:00:00"
    report = gputally.report("--store", store)
    assert (report["jobs"]["attempts"], report["jobs"]["gpu_hours"]) == (5, 1 + 100 + 3 + 1)
    assert report["ledger"]["gpu_hours"]["unallocated"] == 8 * 72 - 105
    info = json.loads(gputally.run("store", "info", "--store", store, "--json").stdout)
    assert [each["unfinished"] for each in info["store"]["clusters"]] == [0]


def test_an_import_follows_on_from_exports(gputally, cluster, store, take_in, save):
    export = (
        f"JobID|State|Submit|Start|End|AllocTRES\n1|COMPLETED|{T0}|{T0}|{T0 + HOUR}|gres/gpu=1\n"
    )
    gputally.run("import", "--store", store, save(export))
    slurm = cluster(jobs=[job(1, T0, T0 + HOUR), job(2, T0 + DAY, T0 + 26 * HOUR)])
    assert take_in(slurm, "-E2025-11-26") == "2025-10-24T00:00:00"
    assert gputally.report("--store", store)["jobs"]["gpu_hours"] == 3


@pytest.mark.parametrize("seed", range(3))
def test_a_store_has_slurms_site_however_it_was_asked(gputally, changing, store, take_in, seed):
    chance = random.Random(seed)
    edges = [0, *sorted(chance.sample(range(1, 72), 3)), 72]
    windows = [(max(0, a - chance.choice([0, 5])), b) for a, b in itertools.pairwise(edges)]
    chance.shuffle(windows)
    for window in windows:
        since, until = (datetime.fromtimestamp(T0 + h * HOUR, UTC).isoformat() for h in window)
        take_in(changing, "-S", since, "-E", until)
    report = gputally.report("--store", store, *THREE_DAYS)
    assert (report["ledger"]["gpu_hours"]["capacity"], down_hours(report)) == (CAPACITY, DOWN)
    assert report["jobs"]["gpu_hours"] == 3 * 32


def test_a_store_remembers_the_models_that_slurm_forgets(gputally, cluster, store, take_in):
    jobs = [job(1, T0, T0 + HOUR)]
    slurm = cluster(jobs=jobs, event=[era(T0, None, "g1", 8)])
    take_in(slurm, "-S2025-10-25", "-E2025-10-27")
    slurm.change(nodes=["g1|32|256000|gpu:h100:8"])
    # A report can go on from the store too, and leaves it as it is.
    before = store.read_bytes()
    ahead = gputally.report("--store", store, "--sacct", "-E2025-10-28", env=slurm.env)
    assert store.read_bytes() == before
    take_in(slurm, "-E2025-10-28")
    for report in (ahead, gputally.report("--store", store)):
        rows = report["ledger"]["by_gpu_model"]
        hours = {row["gpu_model"]: row["capacity_gpu_hours"] for row in rows}
        assert hours == {"a100": 8 * 48, "h100": 8 * 24}


def test_a_quiet_night_is_covered_and_no_mistake(gputally, cluster, store, take_in):
    slurm = cluster(jobs=[job(1, T0, T0 + HOUR)], event=[era(T0, None, "g1", 8)])
    take_in(slurm, *THREE_DAYS)
    take_in(slurm, "-E2025-10-29")
    report = gputally.report("--store", store)
    assert report["ledger"]["gpu_hours"]["unallocated"] == 8 * 96 - 1
    assert notices(report).keys() == {"capacity-from-slurm"}


def test_each_cluster_resumes_by_itself(gputally, cluster, store, take_in):
    jobs = [job(1, T0, T0 + HOUR), job(1, T0, T0 + 50 * HOUR, gpus=2, Cluster="hare")]
    slurm = cluster(clusters=["fox", "hare"], jobs=jobs)
    take_in(slurm, *THREE_DAYS)
    take_in(slurm, "-Mhare", "-S2025-10-25", "-E2025-10-26")
    assert take_in(slurm, "-Mfox,hare", "-E2025-10-28") == "2025-10-25T00:00:00"
    for flags, gpus, gpu_hours in [([], 16, 101), (["-Mhare"], 8, 100)]:
        hours = gputally.report("--store", store, *flags)["ledger"]["gpu_hours"]
        assert (hours["capacity"], hours["unobserved"]) == (gpus * 72, gpu_hours)


def test_a_failed_slice_imports_nothing(gputally, changing, store, take_in):
    take_in(changing, "-S2025-10-25", "-E2025-10-26")
    before = store.read_bytes()
    fault = "sys.exit(1) if '10-27' in flags.get('starttime', '') else sacct(cluster, flags)"
    changing.change(faults={"sacct": fault})
    said = gputally.error("import", "--store", store, "--sacct", "-E2025-10-28", env=changing.env)
    assert ("sacct failed" in said, store.read_bytes()) == (True, before)


def test_the_nightly_units_commands_work_from_the_first_night(gputally, cluster, tmp_path):
    unit = (ROOT / "deploy/systemd/gputally-import.service").read_text()
    unit = unit.replace("/usr/local/bin/gputally", str(gputally.binary))
    unit = unit.replace("/var/lib/gputally", str(tmp_path))
    recordings = tmp_path / "recordings"
    recordings.mkdir()
    now = int(time.time())
    env = gputally.env | cluster(jobs=[job(1, now - 2 * HOUR, now - HOUR)]).env

    def night():
        for command in re.findall(r"^ExecStart\w*=(.*)", unit, re.MULTILINE):
            subprocess.run(shlex.split(command), env=env, check=True)
        return gputally.report("--store", tmp_path / "history.db")

    assert night()["jobs"]["gpu_hours"] == 1
    gputally.run("watch", "--simulate=1", "--count=2", "--quiet", "--record", recordings)
    (recording,) = recordings.iterdir()
    os.utime(recording, (now - 4 * DAY,) * 2)
    (recordings / "crashed.csv").write_bytes(bytes(4096))
    (tmp_path / "history.db").chmod(0o644)
    assert night()["telemetry"]["samples"] >= 2
    assert (tmp_path / "history.db").stat().st_mode & 0o777 == 0o644
    assert not recording.exists()

    if not shutil.which("systemd-analyze"):
        pytest.skip("checking the units needs systemd-analyze")
    (tmp_path / "gputally-import.service").write_text(unit)
    timer = shutil.copy(ROOT / "deploy/systemd/gputally-import.timer", tmp_path)
    done = subprocess.run(["systemd-analyze", "verify", timer], capture_output=True, check=True)
    assert b"gputally-import" not in done.stdout + done.stderr
