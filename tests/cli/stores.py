"""A store under test, and a cluster whose exports can be taken at any moment."""

import json
import random
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

DAY = 86_400
# 2025-01-01 in UTC.
ORIGIN = 1_735_689_600
HEADER = "JobID|Cluster|User|State|Submit|Start|End|ElapsedRaw|NodeList|ReqTRES|AllocTRES|JobName"


class Store:
    def __init__(self, gputally, path, env=None):
        self.gputally = gputally
        self.path = path
        self.env = env or {}

    def json(self, *args, env=None, **options):
        words = [*args, "--store", self.path, "--json"]
        return json.loads(self.gputally.run(*words, env=self.env | (env or {}), **options).stdout)

    def error(self, *args, env=None, **options):
        return self.gputally.error(
            *args, "--store", self.path, env=self.env | (env or {}), **options
        )

    def add(self, *inputs, **options):
        """Imports them, and returns how many attempts were added and updated."""
        counts = self.json("import", *inputs, **options)["import"]
        return counts["attempts_added"], counts["attempts_updated"]

    def report(self, *args, **options):
        return self.json("report", *args, **options)

    def start(self, *args, env=None):
        return subprocess.Popen(
            [self.gputally.binary, *map(str, args), "--store", self.path, "--json"],
            env=self.gputally.env | self.env | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def execute(self, sql):
        with closing(sqlite3.connect(self.path)) as connection, connection:
            return connection.execute(sql).fetchall()

    def content(self):
        """Every row, as the next process will find it. A copy is read, so nothing is mended."""
        if not self.path.exists():
            return None
        with tempfile.TemporaryDirectory() as folder:
            for file in self.path.parent.glob(f"{self.path.name}*"):
                if file.is_file():
                    shutil.copy(file, folder)
            with closing(sqlite3.connect(Path(folder) / self.path.name)) as copy:
                assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
                copy.execute("UPDATE inputs SET imported_s = 0")
                tables = copy.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
                return {
                    name: copy.execute(f"SELECT * FROM {name}").fetchall()
                    for (name,) in tables.fetchall()
                }


@pytest.fixture
def store(gputally, tmp_path):
    (tmp_path / "store").mkdir()
    return Store(gputally, tmp_path / "store/history.db")


def differences(a, b, path=""):
    """Where two JSON values differ, but for the rounding of sums taken in another order."""
    if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
        return [each for key in a for each in differences(a[key], b[key], f"{path}.{key}")]
    if isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        pairs = enumerate(zip(a, b, strict=True))
        return [each for i, (x, y) in pairs for each in differences(x, y, f"{path}[{i}]")]
    are_numbers = isinstance(a, int | float) and isinstance(b, int | float)
    is_same = a == b or (are_numbers and abs(a - b) <= 1e-9 * max(1, abs(a)))
    return [] if is_same else [f"{path}: {a!r:.300} != {b!r:.300}"]


def assert_equal(a, b, label=""):
    found = differences(a, b)
    assert not found, "\n".join([f"{label} {len(found)} differences", *found[:30]])


def without(report, *keys):
    return {key: value for key, value in report.items() if key not in keys}


@dataclass(frozen=True)
class Attempt:
    id: str
    cluster: str
    user: str
    submit: int
    start: int
    end: int
    gpus: int
    state: str

    def row_at(self, now):
        """What sacct prints of it at that time."""
        tres = f"cpu=4,gres/gpu={self.gpus},node=1" if self.gpus else "cpu=4,node=1"
        if now < self.start:
            life = f"PENDING|{self.submit}|Unknown|Unknown|0|None assigned|{tres}|"
        elif now < self.end:
            life = f"RUNNING|{self.submit}|{self.start}|Unknown|{now - self.start}|n1|{tres}|{tres}"
        else:
            times = f"{self.submit}|{self.start}|{self.end}|{self.end - self.start}"
            life = f"{self.state}|{times}|n1|{tres}|{tres}"
        return f"{self.id}|{self.cluster}|{self.user}|{life}|{self.user}-train"


def made_up_attempts(days, per_day, seed=1, *, wraps=True):
    """Two clusters with the same ids, which wrap around; with arrays, requeues and long runs."""
    chance = random.Random(seed)
    attempts = []
    for number in range(days * per_day):
        submit = ORIGIN + number * DAY // per_day + chance.randrange(600)
        job = str(1000 + number // 2 % (days * per_day // (3 if wraps else 1)))
        owner = (("north", "south")[number % 2], chance.choice(["ada", "bo", "cy", "dee"]))
        gpus = chance.choice([0, 1, 1, 2, 4, 8])
        for job_id in [f"{job}_{task}" for task in range(3)] if chance.random() < 0.1 else [job]:
            states = ["REQUEUED"] * chance.choice([0, 0, 0, 0, 0, 0, 1, 2])
            queued = submit
            for state in [*states, chance.choice(["COMPLETED", "COMPLETED", "FAILED", "TIMEOUT"])]:
                start = queued + chance.randrange(1, chance.choice([60, 7200, DAY]))
                end = start + chance.randrange(1, chance.choice([600, 7200, 2 * DAY]))
                attempts.append(Attempt(job_id, *owner, queued, start, end, gpus, state))
                queued = end + 1
    return attempts


def export_of(attempts, since, until):
    """What `sacct -D -S since -E now` prints at the time `until`."""
    rows = [each.row_at(until) for each in attempts if each.submit <= until and each.end >= since]
    return "".join(f"{line}\n" for line in (HEADER, *rows))


def totals_at(attempts, now):
    """Attempts and GPU-hours, by arithmetic."""
    known = [each for each in attempts if each.submit <= now]
    gpu_s = sum(each.gpus * max(0, min(each.end, now) - each.start) for each in known)
    return len(known), pytest.approx(gpu_s / 3600)


def totals_of(report):
    return report["jobs"]["attempts"], report["jobs"]["gpu_hours"]
