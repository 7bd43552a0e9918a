"""What a nightly import meets in time: corrections, lost nights, clock changes, ids used again."""

import random
import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from exports import at, export, hours_by, notices, row, running, states, totals, waiting
from stored_samples import log, steady
from stores import DAY, Attempt, export_of, totals_at, totals_of


def starts(store):
    sql = "SELECT job_id, local_time(start_s) AS began FROM jobs ORDER BY job_id, start_s"
    return [(each["job_id"], each["began"][11:16]) for each in store.json("query", sql)["rows"]]


@pytest.mark.parametrize(
    ("cells", "state", "by_user"),
    [
        ({"hours": 1}, "COMPLETED", {"ada": 4}),
        ({"gpus": 8}, "COMPLETED", {"ada": 80}),
        ({"state": "FAILED"}, "FAILED", {"ada": 40}),
        ({"user": "bo"}, "COMPLETED", {"bo": 40}),
    ],
)
def test_a_correction_is_warned_of_and_replaces_on_request(store, save, cells, state, by_user):
    usual = {"hours": 10, "gpus": 4}
    first, corrected = save(export(row(**usual))), save(export(row(**usual | cells)))
    store.add(first)
    assert "records-unlike-stored" in notices(store.json("import", corrected))
    assert "records-unlike-stored" not in notices(store.json("import", corrected, "--replace"))
    assert store.add(first, corrected) == (0, 0)
    report = store.report()
    assert (states(report), hours_by(report, "user")) == ({state: 1}, by_user)
    assert [each["path"] for each in report["inputs"]] == [str(first), str(corrected)]


def test_replacing_undoes_no_end_and_loses_no_column(store, save):
    store.add(save(export(row("1", hours=5), row("2", hours=5), row("3", hours=5))))
    header = "JobID|State|Start|End"
    fewer = export(f"1|RUNNING|{at(10)}|Unknown", f"2|FAILED|{at(10)}|{at(11)}", header=header)
    assert store.add(save(fewer), "--replace") == (0, 1)
    assert store.add(save(export(row("3", hours=5))), "--replace") == (0, 0)
    report = store.report()
    assert (states(report), totals(report)) == ({"COMPLETED": 2, "FAILED": 1}, (3, 3, 11, 1))


@pytest.mark.parametrize(("zone", "hour"), [("America/New_York", 14), ("Asia/Tokyo", 1)])
def test_a_wrong_zone_is_mended_without_doubling_a_requeue(store, save, zone, hour):
    requeued = [row("3", state="REQUEUED"), row("3", start=13, submit=at(12))]
    path = save(export(row("1"), row("2"), *requeued))
    store.add(path)
    before = store.content()
    assert "--replace" in store.error("import", path, "--timezone", zone)
    assert store.content() == before

    assert store.add(path, "--timezone", zone, "--replace") == (0, 4)
    first, later = f"{hour:02}:00", f"{hour + 3:02}:00"
    assert starts(store) == [("1", first), ("2", first), ("3", first), ("3", later)]
    report = store.report()
    assert (len(report["inputs"]), report["notices"]) == (1, [])


def test_jobs_that_recur_on_the_hour_are_no_wrong_zone(store, save):
    def runs(*hours):
        return export(*(row(job, start=hour, hours=0.5) for job in "12" for hour in hours))

    store.add(save(runs(10, 11)))
    assert store.add(save(runs(12, 13))) == (4, 0)
    assert store.add(save(runs(14, 15)), "--replace") == (4, 0)


def test_runs_that_begin_in_the_hour_that_repeats(gputally, store, save):
    begin = int(datetime(2025, 10, 25, 22, tzinfo=UTC).timestamp())
    draw, attempts = random.Random(1), []
    for job in range(1, 200):
        submit = begin + draw.randrange(5 * 3600)
        start = submit + draw.randrange(1, 3600)
        end = start + draw.randrange(1, 7200)
        attempts.append(Attempt(str(job), "c", "ada", submit, start, end, 1, "COMPLETED"))

    def in_oslo(match):
        return datetime.fromtimestamp(int(match[0]), ZoneInfo("Europe/Oslo")).strftime("%FT%T")

    windows = [(begin + hour * 3600, begin + (hour + 1) * 3600) for hour in range(8)]
    paths = [save(re.sub(r"\d{10}", in_oslo, export_of(attempts, *each))) for each in windows]
    for path in paths:
        store.add(path, "--timezone", "Europe/Oslo")
    expected = totals_at(attempts, begin + DAY)
    assert totals_of(store.report()) == expected
    assert totals_of(gputally.report(*paths, "--timezone", "Europe/Oslo")) == expected


def test_a_running_job_whose_end_never_arrives(store, save):
    store.add(save(export(running("1", 3, gpus=8, day=10))))
    assert "ends-never-exported" not in notices(store.report())
    store.add(save(export(running("2", 1, day=20))))
    assert "2025-03-10T13:00:00Z" in notices(store.report())["ends-never-exported"]["text"]
    assert "ends-never-exported" not in notices(store.report("--since", "2025-03-15"))
    assert store.report("--as-of", at(12, 20))["jobs"]["gpu_hours"] == 8 * 3 + 2
    store.add(save(export(row("1", hours=4, gpus=8, day=10))))
    assert "ends-never-exported" not in notices(store.report())


def test_a_job_waits_for_as_long_as_exports_show_it(store, save):
    """Of two that are submitted on the 10th, one is in no export after the 11th."""
    lost, patient = waiting("1", gpus=2, day=10), waiting("2", day=10)
    for day in range(10, 21):
        rows = [lost] * (day <= 11) + [patient, row(f"1{day}", day=day)]
        assert store.add(save(export(*rows))) == (3 if day == 10 else 1, 0)

    def pending(day):
        window = ("--since", f"2025-03-{day}", "--until", f"2025-03-{day + 1}")
        return store.report(*window)["jobs"]["pending_gpu_attempts"]

    assert [pending(day) for day in (10, 11, 12, 20)] == [2, 2, 1, 1]
    assert store.json("store", "prune", "--before", "2025-03-15")["store"]["attempts"] == 1 + 6


def test_a_folder_of_logs_that_grows_lists_each_once(store, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    for day in range(3):
        (logs / f"{day}.csv").write_text(log(steady(day * DAY, day * DAY + 600, 80, 300)))
        store.add(logs)
    assert [each["path"][-5:] for each in store.report()["inputs"]] == ["0.csv", "1.csv", "2.csv"]


def test_an_id_that_a_user_gets_again_is_another_submission(gputally, save):
    def array(year):
        return [row(f"7_{task}").replace("2025", year) for task in range(3)]

    requeued = [row("8", state="REQUEUED"), row("8", start=13, submit=at(12))]
    again = [row("8").replace("2025", year) for year in ("2023", "2024")]
    path = save(export(*array("2023"), *again, *array("2025"), *requeued))
    assert gputally.report(path)["submissions"]["total"] == 2 + 2 + 1
