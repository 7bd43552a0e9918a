"""Tables that could be misread without a sign. Expected hours are worked out by hand."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from exports import at, export, hours_by, notices, row, states, totals, waiting

Save = Callable[[str], Path]

HOUR = f"{at(10)},{at(11)}"
TRES = "gres/gpu=2"


def outcome(report: dict[str, Any]) -> tuple[int, Any, list[str]]:
    """The attempts, the GPU-hours and the warnings."""
    assert not any(each["rejected"] for each in report["inputs"])
    attempts, _, hours, _ = totals(report)
    return attempts, hours, [each["id"] for each in report["notices"] if each["level"] == "warning"]


def only(names: str, *rows: str) -> str:
    """An export with just these columns."""
    lines = [line.split("|") for line in export(*rows).splitlines()]
    columns = [lines[0].index(name) for name in names.split()]
    return "".join("|".join(cells[i] for i in columns) + "\n" for cells in lines)


# Each has its text, attempts and GPU-hours, and then any warning.
TABLES = {
    "one id, two users": ("job,user,gpus,duration\nx,a,1,3600\nx,b,1,3600", 2, 2),
    "one id, two sizes": (f"job,gpus,start,end\nx,1,{HOUR}\nx,2,{HOUR}", 2, 3),
    "one id, two ends": (f"job,gpus,start,end\nx,1,{HOUR}\nx,1,{at(10)},{at(13)}", 2, 4),
    "one id, equal rows": (f"job,gpus,start,end\nx,1,{HOUR}\nx,1,{HOUR}", 1, 1, "ids-repeated"),
    "rounded ids": ("JobID,User,Start,End,AllocTRES\n" + f"1.2E+13,a,{HOUR},{TRES}\n" * 2, 2, 4),
    "step without its .0": (f"JobID,User,Elapsed,AllocTRES\n7,a,3600,{TRES}\n7,,60,{TRES}", 1, 2),
    "the same, sorted": (f"JobID,User,Elapsed,AllocTRES\n7,,60,{TRES}\n7,a,3600,{TRES}", 1, 2),
    "the same, known by its times": (
        f"JobID,Start,End,AllocTRES\n7,{HOUR},{TRES}\n7,{at(10.5)},{at(11)},{TRES}",
        1,
        2,
    ),
    "job without a user": (
        f"JobID,User,Partition,Start,End,AllocTRES\n1,a,p,{HOUR},{TRES}\n2,,,{HOUR},{TRES}",
        2,
        4,
    ),
    "numbered steps": (f"JobID,Start,End,GPUs\n7,{HOUR},2\n7.0,{HOUR},2\n7.1,{HOUR},2", 1, 2),
    "float ids": (
        f"JobID,User,Elapsed,AllocTRES\n7.0,a,3600,{TRES}\n7.0,,9,{TRES}\n7.1,,9,{TRES}\n"
        f"8.0,b,3600,{TRES}",
        2,
        4,
    ),
    "request beside TRES": (f"JobID,Start,End,ReqGPUS,AllocTRES\n1,{HOUR},1,{TRES}", 1, 2),
    "request beside count": (f"id,start,end,gpus_requested,gpus_alloc\n1,{HOUR},1,4", 1, 4),
    "request alone": (f"id,start,end,gpus_requested\n1,{HOUR},3", 1, 3),
    "per node, listed": (f"id,gpus_per_node,nodelist,start,end\n1,4,n[1-3],{HOUR}", 1, 12),
    "GRES, listed": (f"id,NodeList,ReqGRES,start,end\n1,n[1-2],PER_NODE:gpu:8,{HOUR}", 1, 16),
    "GRES, no nodes": (f"id,gres,start,end\n1,gpu:a100:4,{HOUR}", 1, 4, "one-node-assumed"),
    "relative seconds": ("id,gpus,start,end\n1,1,32000.5,35600.5", 1, 1),
    "whole days": (
        "id,gpus,start,end\n1,2,45716,45718",
        1,
        96,
        "time-unit-assumed",
        "dates-without-times",
    ),
    "compact dates": ("id,gpus,start,end\n1,2,20250228,20250302", 1, 96, "dates-without-times"),
    "compact times": ("id,gpus,start,end\n1,2,20250301230000,20250302010000", 1, 4),
    "compact minutes": ("id,gpus,start,end\n1,2,202503012330,202503020100", 1, 3),
    "walltime used": ("id,gpus,walltime,used_walltime\n1,2,24:00:00,01:00:00", 1, 2),
    "short clock among long": ("id,gpus,duration\n1,2,30:00\n2,1,1:00:00", 2, 2),
    "short clock with a unit": ("id,gpus,hours\n1,2,1:30", 1, 3),
    "short clock not needed": (
        f"id,gpus,start,end,wait\n1,2,{HOUR},1:30",
        1,
        2,
        "ambiguous-durations",
    ),
    "grouped seconds": (f"JobID|ElapsedRaw|AllocTRES\n1|18.000|{TRES}\n2|900|{TRES}", 2, 10.5),
    "float seconds": (f"JobID|ElapsedRaw|AllocTRES\n1|900.000|{TRES}", 1, 0.5),
    "dates beside elapsed": (
        "id,gpus,start_date,end_date,elapsed\n1,2,2025-03-01,2025-03-01,03:00:00\n"
        "2,4,2025-03-01,2025-03-02,02:00:00",
        2,
        14,
    ),
    "elapsed far off": (f"id,gpus,start,end,elapsed\n1,2,{HOUR},60", 1, 2, "elapsed-differs"),
    "elapsed a little off": (
        f"id,gpus,start,end,elapsed\n1,1,{HOUR},60\n2,200,{HOUR},3600",
        2,
        201,
    ),
    "listed GPUs": (f'id,gpu_ids,start,end\n1,"0,1",{HOUR}\n2,3,{HOUR}\n3,4-7,{HOUR}', 3, 7),
    "lists that tell no count": (
        f"id,gpu_ids,start,end\n1,0-1,{HOUR}\n2,ALL,{HOUR}\n3,Unknown,{HOUR}\n4,1-0,{HOUR}",
        4,
        2,
        "gpu-hours-lower-bound",
    ),
    "a model in gpu": (f"id,gpu,start,end\n1,4090,{HOUR}", 1, None, "no-gpu-column"),
    "dates apart": (
        "id,gpus,start_date,start_time,end_date,end_time\n1,2,2025-03-01,23:00,2025-03-03,01:00",
        1,
        52,
    ),
    "one date": ("id,gpus,date,start,end\n1,2,25/03/2025,23:00,1:00", 1, 4, "end-dates-assumed"),
    "one date and a duration": (
        "id,gpus,date,start,end,hours\n1,2,2025-03-01,23:00,1:00,26",
        1,
        52,
    ),
    "unit joined to the name": ("jobId,numGpus,durationMinutes\n1,2,90", 1, 3),
    "elapsed as a time of day": (
        f"JobID,Elapsed,AllocTRES\n1,12:30:00 AM,{TRES}\n2,1:00:00 PM,{TRES}",
        2,
        27,
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_table(gputally: Any, save: Save, name: str) -> None:
    text, attempts, hours, *warnings = TABLES[name]
    assert outcome(gputally.report(save(text))) == (attempts, hours, warnings)


@pytest.mark.parametrize(
    ("text", "setting", "hours"),
    [
        ("id,gpus,duration\n1,2,1:30", 'duration = { column = "duration", unit = "h" }', 3),
        ("id,gpus,duration\n1,2,1:30", 'duration = { column = "duration", unit = "min" }', 0.05),
        (
            "id,gpus,start_ms,duration\n1,2,1740823200000,3600000",
            'duration = { column = "duration", unit = "ms" }',
            2,
        ),
        (f'id,gpus,start,end\n1,"0,1",{HOUR}\n2,3,{HOUR}', 'gpu_ids = "gpus"', 3),
        ("id,gpus,Datum,start,hours\n1,2,2025-03-01,10:00,1", 'start_date = "Datum"', 2),
    ],
)
def test_a_refusal_names_its_setting(
    gputally: Any, save: Save, text: str, setting: str, hours: float
) -> None:
    assert f"{setting.split()[0]} = " in gputally.error("report", save(text))
    report = gputally.report(save(text), "--settings", save(f"[job_columns]\n{setting}"))
    assert outcome(report)[1:] == (hours, [])


@pytest.mark.parametrize(("unit", "hours"), [("s", 0.01), ("d", 36 * 24)])
def test_a_unit_settles_days_or_seconds(gputally: Any, save: Save, unit: str, hours: float) -> None:
    settings = save(f'[job_columns]\nstart = {{ column = "start", unit = "{unit}" }}')
    report = gputally.report(save("id,gpus,start,end\n1,1,45700.5,45736.5"), "--settings", settings)
    assert outcome(report) == (1, hours, [])


NO_IDS = "User State Submit Start End Elapsed AllocTRES"
NO_TIMES = "JobID User State Elapsed AllocTRES"
RUNNING = row(state="RUNNING", end="Unknown", elapsed="00:30:00")
TASK = f"JobID|JobIDRaw|Submit|Start|End|AllocTRES\n5_1|6|{at(9)}|{at(10)}|{at(11)}|{TRES}"
PAIRS = {
    "two users": (only(NO_TIMES, row()), only(NO_TIMES, row(user="bo")), 2, 4),
    "a name and a number": (export(row()), export(row(user="1001")), 1, 2),
    "no state": (export(row()), only("JobID Elapsed AllocTRES", row()), 1, 2),
    "no ids in one": (export(row()), only(NO_IDS, row()), 2, 4, "overlap-not-matched"),
    "no ids, days apart": (export(row()), only(NO_IDS, row(day=16)), 2, 4),
    "no ids, later stages": (
        only(NO_IDS, RUNNING, RUNNING, waiting("3", user="bo")),
        only(NO_IDS, row(), row(hours=3), row(user="bo")),
        3,
        7,
    ),
    "no ids, a task still waits": (only(NO_IDS, RUNNING, waiting("2")), only(NO_IDS, row()), 2, 2),
    "raw id, no submit": (TASK, f"JobIDRaw,Start,End,AllocTRES\n6,{HOUR},{TRES}", 1, 2),
    "a zone apart": (export(row()), export(row(start=11)), 1, 2, "inputs-in-two-zones"),
    "a requeue on the hour": (export(row(state="REQUEUED")), export(row(start=14)), 2, 4),
    "a recurring job": (export(row(start=4), row(start=8)), export(row(start=12)), 3, 6),
}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("name", PAIRS)
def test_two_exports(gputally: Any, save: Save, name: str, order: int) -> None:
    first, second, attempts, hours, *warnings = PAIRS[name]
    report = gputally.report(*[save(first), save(second)][::order])
    assert outcome(report) == (attempts, hours, warnings)
    assert ("records-merged" in notices(report)) == (
        attempts < len(f"{first.strip()}\n{second}".splitlines()) - 2
    )


def test_steps_without_their_point_across_chunks(gputally: Any, save: Save) -> None:
    rows = "".join(f"{i},a,3600,{TRES}\n{i},,60,{TRES}\n" for i in range(1, 30_001))
    report = gputally.report(save(f"JobID,User,Elapsed,AllocTRES\n{rows}"))
    assert outcome(report) == (30_000, 60_000, [])
    assert (report["inputs"][0]["steps"], report["inputs"][0]["duplicates"]) == (30_000, 0)


def test_a_count_with_its_model(gputally: Any, save: Save) -> None:
    report = gputally.report(save("id,gpus,hours\n1,2x A100,1\n2,4 A100,1\n3,1×4090,1"))
    assert hours_by(report, "gpu_model") == {"a100": 6, "4090": 1}


def test_gres_for_each_task_is_not_taken_for_no_gpus(gputally: Any, save: Save) -> None:
    report = gputally.report(save(f"JobID,ReqGRES,Start,End\n1,PER_TASK:gpu:1,{HOUR}"))
    assert "gpus-not-totalled" in notices(report)
    assert "gpus-not-tracked" not in notices(report)


@pytest.mark.parametrize(
    "form", ["{};{};{};{}", "{}\t{}\t{}\t{}", '"{}","{}","{}","{}"', '"{},{},{},{}"']
)
def test_sonar_saved_by_a_spreadsheet(gputally: Any, save: Save, form: str) -> None:
    line = form.format("v=0.1.0", "JobID=7", "ElapsedRaw=3600", f"AllocTRES={TRES}")
    assert outcome(gputally.report(save(line + "\n"))) == (1, 2, [])


def test_a_finished_philly_job_without_an_end(gputally: Any, save: Save) -> None:
    attempt = {"start_time": at(10), "end_time": "None", "detail": [{"ip": "m", "gpus": ["0"]}]}
    log = [{"jobid": "a", "status": "Killed", "attempts": [attempt]}]
    report = gputally.report(save(json.dumps(log)))
    assert states(report) == {"RUNNING": 1}
    assert notices(report)["ends-missing"]["level"] == "warning"


@pytest.mark.parametrize("columns", ["vc", "mem_per_pod_GB", "type,gpu_time,node_num"])
def test_cancelled_in_the_queue_of_a_trace(gputally: Any, save: Save, columns: str) -> None:
    duration = 3600 if columns == "mem_per_pod_GB" else 0
    path = save(
        f"job_id,gpu_num,state,submit_time,start_time,end_time,duration,queue,{columns}\n"
        f"1,8,CANCELLED,{at(9)},{at(10)},{at(10)},{duration},3600{',1' * len(columns.split(','))}\n"
    )
    assert gputally.report(path)["jobs"]["never_started"] == 1
    assert gputally.report(path, "--as-published")["jobs"]["never_started"] == 0


@pytest.mark.parametrize("key", ["active_util", "stalled_util", "stalled_sm", "low_util"])
def test_a_percentage_above_100_is_refused(gputally: Any, save: Save, key: str) -> None:
    settings = save(f"[thresholds]\n{key}_pct = 500")
    assert "above 100" in gputally.error("report", save(export(row())), "--settings", settings)


def test_a_share_in_percent_is_refused(gputally: Any, save: Save) -> None:
    settings = save("[thresholds]\nstalled_power_share = 25")
    assert "such as 0.25" in gputally.error("report", save(export(row())), "--settings", settings)
