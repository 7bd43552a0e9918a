"""A site's routine: the prolog records every job, and imports add them up as sreport does.

The fixture `day` lives through it once, on gpu1 and gpu2, and the tests look at what it left.
"""

import json
import os
import re
import shlex
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest
from standin.nvml import ROOT, Gpu, NvmlStandIn
from standin.slurm_cluster import ALICE, BOB, OPERATOR

# No two are alike, so a job's power tells whose GPUs it was given. Below 100 W one is idle.
WATTS = {"gpu1": [310, 290, 200, 60], "gpu2": [260, 140, 70, 80]}
# Its steps are on its first node, and only a signal ends it.
WIDE_SCRIPT = "trap 'srun -N1 true; exit 0' USR1; srun -N1 true; sleep 600 & wait"
UNIX_TIMES = {"TZ": "UTC", "SLURM_TIME_FORMAT": "%s"}
HOUR = 3600


def iso(unix_s):
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(unix_s))


class Day:
    def __init__(self, slurm, gputally, folder):
        self.slurm, self.gputally, self.folder = slurm, gputally, folder
        self.recordings = slurm.folder / "recordings"
        self.store = folder / "history.db"

    def install_tracking(self):
        lines = ['case "$SLURMD_NODENAME" in']
        for node, watts in WATTS.items():
            (self.folder / node).mkdir()
            gpus = [Gpu(power_w=w, uuid=f"GPU-{node}-{w}") for w in watts]
            env = NvmlStandIn(self.folder / node, *gpus).env | {
                "GPUTALLY": self.gputally.binary,
                "GPUTALLY_RECORDINGS": self.recordings,
                "GPUTALLY_DCGM_JOBS": self.slurm.folder / f"dcgm-{node}",
                "GPUTALLY_TRACKED": self.slurm.folder / f"tracked-{node}",
                "GPUTALLY_LOG": f"tee -a {self.slurm.folder}/track.log",
            }
            for name in ("SITE_SETTINGS", "SYSTEM_ROOT", "STATE_DIR"):
                env[f"GPUTALLY_{name}"] = os.environ[f"GPUTALLY_{name}"]
            env["ROCM_PATH"] = os.environ["ROCM_PATH"]
            lines.append(f"{node}) export {shlex.join(f'{k}={v}' for k, v in env.items())} ;;")
        lines += ["*) exit 0 ;;", "esac", f"exec {ROOT}/deploy/slurm/gputally-track.sh"]
        for scripts in ("prolog.d", "epilog.d"):
            self.slurm.install(f"{scripts}/track", lines)

    def ask(self, *words, user=None):
        command = [self.gputally.binary, *words, "--json"]
        return json.loads(self.slurm.run(*command, env=self.gputally.env, user=user).stdout)

    def take_in(self):
        return self.ask("import", "--store", self.store, "--sacct", self.recordings)["import"]

    def table(self, *command):
        lines = self.slurm.run(*command, "-nP", env=os.environ | UNIX_TIMES).stdout.splitlines()
        return [line.split("|") for line in lines]

    def attempts(self, job, fields):
        return self.table("sacct", "-DX", f"-j{job}", f"-o{fields}")

    def wait_for_states(self, job, *states):
        """In the database, which hears of them later than the controller."""
        wanted = [[state] for state in states]
        self.slurm.wait_until(lambda: self.attempts(job, "State") == wanted, patience_s=120)

    def wait_for_recording(self, job, node, since_s):
        """Not by the file's name, since 22.05 may tell a prolog that no job ever restarted."""

        def has_some_seconds():
            files = self.recordings.glob(f"test_{job}_*_{node}.csv")
            times = [t for file in files for t in re.findall(r"\n([\d.]+),", file.read_text())]
            return len({t for t in times if float(t) > since_s}) >= 4

        self.slurm.wait_until(has_some_seconds)

    def let_the_clock_tick(self, seconds):
        until_s = time.time() + seconds
        self.slurm.wait_until(lambda: time.time() > until_s)

    def dcgm_jobs(self):
        files = self.slurm.folder.glob("dcgm-*/[0-9]")
        owners = {f"{file.parent.name[5:]}/{file.name}": file.read_text().split() for file in files}
        return {gpu: jobs for gpu, jobs in owners.items() if jobs}

    def start_jobs(self):
        def submit(user, *flags, script="exec sleep 600", nodes=("gpu1",)):
            job = self.slurm.submit(*flags, script=script, user=user)
            self.slurm.wait_until(lambda: not nodes or self.slurm.states("-j", job) == ["RUNNING"])
            self.started += [(job, node) for node in nodes]
            return job

        self.started = []
        self.wide = submit(ALICE, "-ppair", "-N2", "--gres=gpu:2", script=WIDE_SCRIPT, nodes=WATTS)
        self.requeued = submit(BOB, "-pfirst", "--gres=gpu:1", "--requeue")
        self.idler = submit(ALICE, "-pfirst", "--gres=gpu:1", "--time=5", "-Jidler")
        self.array = submit(BOB, "-pfirst", "--gres=gpu:4", "-a1-2", script="sleep 2", nodes=())
        for job, node in self.started:
            self.wait_for_recording(job, node, since_s=0)
        for job in (self.wide, self.requeued, self.idler):
            self.wait_for_states(job, "RUNNING")
        self.wait_for_states(self.array, "PENDING")

    def end_jobs(self):
        slurm = self.slurm
        slurm.run("scontrol", "hold", self.array)
        slurm.run("scontrol", "requeue", self.requeued)
        slurm.wait_until(lambda: slurm.states("-j", self.requeued) == ["PENDING"])
        # It would wait for two minutes. Within two seconds of any job's end, slurmd may not yet
        # have forgotten its first attempt, and then runs no prolog.
        self.let_the_clock_tick(3)
        slurm.run("scontrol", "update", f"JobId={self.requeued}", "StartTime=now")
        self.wait_for_recording(self.requeued, "gpu1", since_s=time.time())
        # The controller looks for such jobs twice a minute, and refuses a time just past.
        slurm.run("scontrol", "update", f"JobId={self.idler}", "EndTime=now+5seconds")
        slurm.run("scancel", "--batch", "--signal=USR1", self.wide)
        slurm.run("scancel", "--batch", "--signal=KILL", self.requeued)
        slurm.wait_until(lambda: not slurm.states("--nodelist=gpu2"))
        self.take_node_out()
        slurm.run("scontrol", "release", self.array)
        self.wait_for_states(self.idler, "TIMEOUT")
        self.wait_for_states(self.array, "COMPLETED", "COMPLETED")
        slurm.wait_until(lambda: not slurm.states())
        slurm.wait_until(lambda: not self.table("sacct", "-aX", "-sR,PD", "-oJobID"))

    def take_node_out(self):
        def for_a_while(begin, end):
            self.slurm.run("scontrol", *begin.split())
            self.let_the_clock_tick(2)
            self.slurm.run("scontrol", *end.split())

        for_a_while("update NodeName=gpu2 State=DRAIN Reason=fan", "update Node=gpu2 State=RESUME")
        reservation = "ReservationName=course Nodes=gpu2 StartTime=now Duration=5 Users=root"
        for_a_while(f"create {reservation}", "delete ReservationName=course")


@pytest.fixture(scope="module")
def day(slurm, gputally):
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o1777)
        day = Day(slurm, gputally, Path(name))
        day.install_tracking()
        day.start_jobs()
        day.dcgm_jobs_at_noon = day.dcgm_jobs()
        day.take_in()
        day.end_jobs()
        day.second_import = day.take_in()
        day.stored = day.ask("report", "--store", day.store)
        day.live = day.ask("report", "--sacct", day.recordings)
        day.gpu_s_by_user = usage_by_sreport(day)
        yield day


def usage_by_sreport(day):
    """It reads hourly sums, which slurmdbd is told to make before the hour is out."""
    gpu_s_by_user = Counter()
    this_hour_s = time.time() // HOUR * HOUR
    # It says nothing about a time that begins an hour before the cluster did.
    for hour_s in (this_hour_s - HOUR, this_hour_s):
        start, end = iso(hour_s), iso(hour_s + HOUR)
        day.slurm.run("sacctmgr", "-i", "rollup", start, end, env=os.environ | UNIX_TIMES)
        report = ["cluster", "UserUtilizationByAccount", f"Start={start}", f"End={end}"]
        for user, gpu_s in day.table(
            "sreport", "-tseconds", "-Tgres/gpu", *report, "format=Login,Used"
        ):
            gpu_s_by_user[user] += int(gpu_s)
    return +gpu_s_by_user


def notices(report):
    return {notice["id"] for notice in report["notices"]}


def test_gpu_hours_match_sreport(day):
    expected = {user: pytest.approx(gpu_s / HOUR) for user, gpu_s in day.gpu_s_by_user.items()}
    assert {ALICE, BOB} <= expected.keys()
    for report in (day.live, day.stored):
        users = report["usage"]["by_user"]
        assert {row["user"]: row["gpu_hours"] for row in users if row["gpu_hours"]} == expected
        hours = report["ledger"]["gpu_hours"]
        allocated = hours["active"] + hours["idle"] + hours["unobserved"]
        assert allocated == pytest.approx(sum(day.gpu_s_by_user.values()) / HOUR)


def test_the_second_import_ends_what_the_first_began(day):
    assert day.second_import["attempts_updated"] >= 3
    attempts = len(day.table("sacct", "-aDX", "-Snow-1hour", "-oJobID"))
    (cluster,) = day.ask("store", "info", "--store", day.store)["store"]["clusters"]
    assert (cluster["attempts"], cluster["unfinished"]) == (attempts, 0)
    again = day.take_in()
    assert (again["attempts_added"], again["attempts_updated"]) == (0, 0)


@pytest.mark.parametrize("source", ["live", "stored"])
def test_each_gpu_of_a_shared_node_has_its_owner(day, source):
    report = getattr(day, source)
    for job, attempts, mean_w in [(day.wide, 1, 250), (day.requeued, 2, 200), (day.idler, 1, 60)]:
        rows = [row for row in report["ledger"]["by_job"] if row["job_id"] == job]
        assert len(rows) == attempts
        for row in rows:
            observed_hours = row["active_gpu_hours"] + row["idle_gpu_hours"]
            assert row["gpu_kwh"] * 1000 / observed_hours == pytest.approx(mean_w, rel=0.15)
            assert row["active_gpu_hours" if job == day.idler else "idle_gpu_hours"] == 0
    assert report["join"]["gpu_hours"]["shared"] == 0
    assert report["join"]["unmatched_job_ids"] == []


def test_a_review_adds_up_nodes_and_attempts(day):
    for job, gpus, watts in [(day.wide, 4, 310 + 290 + 260 + 140), (day.requeued, 1, 200)]:
        run_s = sum(int(seconds) for (seconds,) in day.attempts(job, "ElapsedRaw"))
        for source in (["--store", day.store], [day.recordings]):
            review = day.ask("job", job, *source)
            hours = review["gpu"]["hours"]
            assert hours["allocated"] == pytest.approx(gpus * run_s / HOUR)
            observed_s = hours["active"] * HOUR / gpus
            assert review["energy"]["gpu_j"] == pytest.approx(watts * observed_s, rel=0.15)

    idler = day.ask("job", day.idler, "--store", day.store)
    assert (idler["job"]["state"], idler["gpu"]["hours"]["active"]) == ("TIMEOUT", 0)


def test_the_epilog_leaves_nothing_behind(day):
    wide = {f"{node}/{gpu}": [day.wide] for node in WATTS for gpu in (0, 1)}
    assert day.dcgm_jobs_at_noon == wide | {"gpu1/2": [day.requeued], "gpu1/3": [day.idler]}
    assert day.dcgm_jobs() == {}
    assert list(day.slurm.folder.glob("tracked-*/[0-9]*")) == []
    assert day.slurm.run("sinfo", "-h", "--list-reasons").stdout == ""
    assert day.attempts(day.wide, "State") == [["COMPLETED"]]


@pytest.mark.parametrize("source", ["live", "stored"])
def test_the_site_is_slurms(day, source):
    ledger = getattr(day, source)["ledger"]
    capacity = ledger["gpu_hours"]["capacity"]
    by_model = {row["gpu_model"]: row["capacity_gpu_hours"] for row in ledger["by_gpu_model"]}
    assert [by_model["a100"], by_model["v100"]] == pytest.approx([capacity * 2 / 3, capacity / 3])
    assert capacity == pytest.approx(12 * ledger["length_s"] / HOUR)

    since = f"Start={iso(time.time() - HOUR)}"
    outages = day.table("sacctmgr", "show", "event", "Event=Node", since, "format=Start,End")
    outages += day.table("sacctmgr", "show", "reservation", since, "format=Start,End")
    down_s = sum(int(end) - int(start) for start, end in outages)
    assert down_s >= 4
    assert ledger["unallocated_gpu_hours"]["down"] == pytest.approx(4 * down_s / HOUR)


def test_steps_outside_the_window_are_fetched(day):
    # It began after the wide job, by however long the scheduler took.
    ((start_s,),) = day.attempts(day.idler, "Start")
    window = ["-S", iso(int(start_s) + 3) + "Z", "-E", iso(int(start_s) + 4) + "Z"]
    jobs = ",".join([day.wide, day.idler])
    every_row = day.table("sacct", "-D", f"-j{jobs}", "-oJobID")
    assert day.ask("report", "--sacct", *window, user=ALICE)["inputs"][0]["rows"] == len(every_row)


def test_private_data_gives_no_report_on_the_cluster(day):
    store = day.folder / "bob.db"
    # slurmdbd refuses a user more than 7 days in one call.
    sacct = ["--sacct", "--since=now-8days"]
    day.ask("import", "--store", store, *sacct, user=BOB)
    for source in (sacct, ["--store", store]):
        report = day.ask("report", *source, user=BOB)
        assert (report["jobs"]["users"], report["ledger"]["gpu_hours"]["unallocated"]) == (1, None)
        assert "partial-view" in notices(report)

    day.ask("import", "--store", store, "--sacct")
    by_operator = day.ask("report", "--sacct", "--since=now-1hour", user=OPERATOR)
    for report in (day.ask("report", "--store", store), by_operator):
        assert "partial-view" not in notices(report)
        assert report["ledger"]["unallocated_gpu_hours"]["down"] > 0
        assert report["jobs"]["gpu_hours"] >= day.live["jobs"]["gpu_hours"]
