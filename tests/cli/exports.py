"""Small sacct exports, written out by hand, and what to look at in their reports."""

import pytest

HEADER = "JobID|User|State|Submit|Start|End|Elapsed|NodeList|ReqTRES|AllocTRES|JobName"


def at(hour, day=15):
    return f"2025-03-{day:02}T{int(hour):02}:{int(hour % 1 * 60):02}:00"


def row(job_id="1", *, start=10, hours=2, gpus=1, day=15, **cells):
    """A job that waited an hour. Any cell can be given by its name in lower case."""
    tres = f"cpu=4,gres/gpu={gpus},mem=8G,node=1" if gpus else "cpu=4,mem=8G,node=1"
    usual = {
        "jobid": job_id,
        "user": "ada",
        "state": "COMPLETED",
        "submit": at(start - 1, day),
        "start": at(start, day),
        "end": at(start + hours, day),
        "elapsed": f"{int(hours):02}:{int(hours % 1 * 60):02}:00",
        "nodelist": "n1",
        "reqtres": tres,
        "alloctres": tres,
        "jobname": "train",
    }
    if "began" in cells:
        cells["start"] = cells.pop("began")
    assert cells.keys() <= usual.keys()
    return "|".join((usual | cells).values())


def running(job_id, hours, **cells):
    return row(job_id, hours=hours, state="RUNNING", end="Unknown", **cells)


def waiting(job_id, **cells):
    unset = {"state": "PENDING", "began": "Unknown", "end": "Unknown", "elapsed": "00:00:00"}
    return row(job_id, **unset | {"nodelist": "None assigned", "alloctres": ""} | cells)


def export(*rows, header=HEADER):
    return "".join(f"{line}\n" for line in (header, *rows))


def totals(report):
    jobs = report["jobs"]
    hours = None if jobs["gpu_hours"] is None else pytest.approx(jobs["gpu_hours"])
    return jobs["attempts"], jobs["gpu_attempts"], hours, jobs["users"]


def notices(report):
    return {notice["id"]: notice for notice in report["notices"]}


def hours_by(report, key):
    return {each[key]: each["gpu_hours"] for each in report["usage"][f"by_{key}"]}


def states(report):
    return {each["state"]: each["gpu_attempts"] for each in report["states"]["by_state"]}
