"""Trends from month to month, on clusters whose every hour is laid out here."""

from datetime import datetime, timedelta

import pytest
from exports import HEADER, export, row

PARTS = ["capacity", "unallocated", "active", "idle", "unobserved"]
HOUR = timedelta(hours=1)


def days(first, last):
    begin, end = (datetime.fromisoformat(f"2025-{day}") for day in (first, last))
    return [begin + timedelta(days=i) for i in range((end - begin).days + 1)]


def job(start, hours, **cells):
    times = {"submit": start, "began": start, "end": start + hours * HOUR}
    cells = {name: time.isoformat() for name, time in times.items()} | cells
    number = str(int(start.timestamp()) // 3600) + cells.get("nodelist", "n1")[1:]
    return row(number, elapsed=f"{hours // 24}-{hours % 24:02}:00:00", **cells)


def daily(first, last):
    """One GPU, held all the time."""
    return [job(day, 24) for day in days(first, last)]


def session(start, hours):
    """All but its first 8 hours count as a long hold."""
    return job(datetime.fromisoformat(f"2025-{start}"), hours, jobname="interactive", nodelist="n2")


def samples(first, last, idle_hours, label=""):
    """Hourly readings of a GPU that idles for the first hours of each day."""
    return "".join(
        f"{(day + hour * HOUR).isoformat()},n1,0,{0 if hour < idle_hours else 80}{label}\n"
        for day in days(first, last)
        for hour in range(24)
    )


def telemetry(*parts, label=""):
    return f"timestamp,node,gpu,gpu_util_pct{label}\n" + "".join(parts)


def waste(report, name, key):
    return {each["month"]: each[key] for each in report["trends"]["waste"] if each["id"] == name}


def ledger(report, key):
    return {each["month"]: each[key] for each in report["trends"]["ledger"]}


def latest(report):
    return {each["id"]: each for each in report["trends"]["latest"]}


def assert_months_add_up(report):
    for part in PARTS:
        whole = report["ledger"]["gpu_hours"][part]
        months = list(ledger(report, f"{part}_gpu_hours").values())
        assert set(months) == {None} if whole is None else sum(months) == pytest.approx(whole)
    for finding in report["findings"]:
        months = waste(report, finding["id"], "gpu_hours").values()
        assert sum(filter(None, months)) == pytest.approx(finding["gpu_hours"]), finding["id"]


SESSIONS = [session("01-10", 48), session("01-31T10:00", 24), session("03-03", 9)]


def test_a_finding_is_placed_in_the_months_that_it_was_spent_in(gputally, save):
    report = gputally.report(save(export(*daily("01-01", "03-09"), *SESSIONS)), "--gpus", 2)

    # The second session's hold begins at 18:00, so 6 of its 16 hours are January's.
    assert waste(report, "interactive-holds", "gpu_hours") == pytest.approx(
        {"2025-01": 40 + 6, "2025-02": 10, "2025-03": 1}
    )
    held = {"2025-01": 744 + 48 + 14, "2025-02": 672 + 10, "2025-03": 216 + 9}
    assert ledger(report, "allocated_gpu_hours") == pytest.approx(held)
    assert ledger(report, "capacity_gpu_hours") == pytest.approx(
        {"2025-01": 1488, "2025-02": 1344, "2025-03": 432}
    )
    assert waste(report, "interactive-holds", "allocated_share") == pytest.approx(
        {"2025-01": 46 / 806, "2025-02": 10 / 682, "2025-03": 1 / 225}
    )
    assert_months_add_up(report)


def test_a_partial_month_is_not_an_improvement(gputally, save):
    path = save(export(*daily("01-01", "03-09"), *SESSIONS))
    report = gputally.report(path)

    assert waste(report, "interactive-holds", "share_change") == pytest.approx(
        {"2025-01": None, "2025-02": 10 / 682 - 46 / 806, "2025-03": None}
    )
    assert waste(report, "interactive-holds", "comparable_share")["2025-03"] is None
    assert latest(report)["interactive-holds"]["direction"] == "down"
    assert (
        "Long interactive holds went down, from 5.7% of the allocated time in 2025-01 to 1.5% in "
        "2025-02. 2025-03 is not compared, as the inputs cover 29% of it."
    ) in " ".join(gputally.run("report", path).stdout.split())


def test_a_window_beyond_the_inputs_is_not_an_improvement(gputally, save):
    path = save(export(*daily("01-01", "01-31"), SESSIONS[0]))
    report = gputally.report(path, "--since=2025-01", "--until=2025-03", "--gpus=2")

    assert ledger(report, "unallocated_gpu_hours")["2025-02"] == 1344
    assert latest(report) == {}
    assert_months_add_up(report)


@pytest.mark.parametrize(("hours", "direction"), [(44, "level"), (90, "up"), (9, "down")])
def test_the_direction_goes_by_the_share(gputally, save, hours, direction):
    rows = [*daily("01-01", "02-28"), SESSIONS[0], session("02-10", hours)]
    assert (
        latest(gputally.report(save(export(*rows))))["interactive-holds"]["direction"] == direction
    )


def test_a_speck_after_nothing_is_level(gputally, save):
    """One hour in the 1,353 of February is under a tenth of a point."""
    rows = [job(day, 24, gpus=2) for day in days("01-01", "02-28")]
    change = latest(gputally.report(save(export(*rows, session("02-10", 9)))))["interactive-holds"]
    assert (change["direction"], change["share"]) == ("level", pytest.approx(1 / 1353))


def test_months_are_those_of_the_zone(gputally, save):
    in_utc = [
        each.replace(":00:00|", ":00:00Z|", 3) for each in daily("01-01", "02-28") + SESSIONS[:2]
    ]
    report = gputally.report(save(export(*in_utc)), "--timezone=+02:00")
    assert waste(report, "interactive-holds", "gpu_hours")["2025-02"] == pytest.approx(12)


def test_an_export_without_job_names_is_not_an_improvement(gputally, save):
    nameless = [each.rpartition("|")[0] for each in [HEADER, *daily("02-01", "02-28")]]
    report = gputally.report(
        save(export(*daily("01-01", "01-31"), SESSIONS[0])),
        save(export(*nameless[1:], header=nameless[0])),
    )
    assert "job names" in waste(report, "interactive-holds", "caveat")["2025-02"]
    assert latest(report) == {}


def test_a_month_whose_long_jobs_still_run_is_not_judged(gputally, save):
    running = job(datetime(2025, 2, 20), 216, state="RUNNING", end="Unknown", nodelist="n3")
    report = gputally.report(save(export(*daily("01-01", "02-28"), SESSIONS[0], running)))
    assert "not ended" in waste(report, "interactive-holds", "caveat")["2025-02"]


@pytest.fixture
def three_months(save):
    """Half of January is idle and a quarter of February. Ten busy days of March were sampled."""
    jobs = [*daily("01-01", "01-19"), job(datetime(2025, 1, 20), 480), *daily("02-09", "03-31")]
    readings = samples("01-01", "01-31", 12), samples("02-01", "02-28", 6)
    return save(export(*jobs)), save(telemetry(*readings, samples("03-01", "03-10", 0)))


def test_a_job_across_two_months_is_idle_in_each_as_it_was_seen(gputally, three_months):
    report = gputally.report(*three_months, "--gpus=1")

    months = ["2025-01", "2025-02", "2025-03"]
    expected = {"idle": [372, 168, 0], "active": [372, 504, 239], "unobserved": [0, 0, 505]}
    for part, hours in expected.items():
        found = ledger(report, f"{part}_gpu_hours")
        assert found == pytest.approx(dict(zip(months, hours, strict=True)), abs=1e-6)
    assert ledger(report, "idle_share")["2025-02"] == pytest.approx(0.25)
    assert_months_add_up(report)


def test_a_month_with_little_telemetry_is_not_an_improvement(gputally, three_months):
    report = gputally.report(*three_months)

    assert waste(report, "idle", "comparable_share") == pytest.approx(
        {"2025-01": 0.5, "2025-02": 0.25, "2025-03": None}
    )
    assert latest(report)["idle"] == pytest.approx(
        {"id": "idle", "direction": "down", "share_change": -0.25, "share_of": "observed time"}
        | {"previous_month": "2025-01", "previous_share": 0.5, "month": "2025-02", "share": 0.25}
        | {"name": "Idle time"}
    )
    assert report["answer"][-1].startswith(
        "Idle time went down, from 50% of the observed time in 2025-01 to 25% in 2025-02."
    )
    assert report["answer"][-1].count("2025-03 is not compared, as it has too little tele") == 1


def test_a_month_without_telemetry_has_no_idle_figure(gputally, save):
    jobs = save(export(*daily("01-01", "02-28")))
    report = gputally.report(jobs, save(telemetry(samples("01-01", "01-31", 12))))
    assert waste(report, "idle", "gpu_hours") == {"2025-01": 372, "2025-02": None}


def test_an_idle_tail_lies_at_the_end_of_its_job(gputally, save):
    jobs = [*daily("01-01", "01-19"), job(datetime(2025, 1, 20), 336), *daily("02-03", "02-28")]
    spells = [("01-01", "01-30", 0), ("01-31", "02-02", 24), ("02-03", "02-28", 0)]
    readings = telemetry(*(samples(*spell) for spell in spells))
    report = gputally.report(save(export(*jobs)), save(readings))
    assert waste(report, "idle-tails", "gpu_hours") == {"2025-01": 24, "2025-02": 48}


@pytest.mark.parametrize("labels", [("", "", ""), (",job", ",7", ",")], ids=["bare", "labelled"])
def test_telemetry_alone(gputally, save, labels):
    spells = [("01-01", "01-31", 12, labels[1]), ("02-01", "02-14", 6, labels[1])]
    spells.append(("02-15", "02-28", 24, labels[2]))
    report = gputally.report(save(telemetry(*(samples(*each) for each in spells), label=labels[0])))

    free_hours = 14 * 24 - 1
    idle_hours = 14 * 6 + (0 if labels[0] else free_hours)
    assert ledger(report, "idle_gpu_hours") == pytest.approx(
        {"2025-01": 372, "2025-02": idle_hours}
    )
    assert ledger(report, "unallocated_gpu_hours")["2025-02"] == (
        pytest.approx(free_hours) if labels[0] else None
    )
    assert_months_add_up(report)


@pytest.mark.parametrize("flags", [[], ["--since=2025-01-20"], ["--account=language"]])
def test_every_finding_of_the_example_adds_up(gputally, tmp_path, flags):
    options = ["--telemetry", "--jobs=1500", "--days=45", "--interval=900"]
    gputally.run("example", tmp_path, *options)
    inputs = [tmp_path / "jobs.txt", tmp_path / "samples", "--settings", tmp_path / "gputally.toml"]
    report = gputally.report(*inputs, *flags)

    assert len({each["id"] for each in report["trends"]["waste"]}) > 3
    assert_months_add_up(report)


def test_a_month_has_the_figures_of_a_report_on_that_month_alone(gputally, save):
    path = save(gputally.run("example", "--jobs=5000").stdout)
    whole = gputally.report(path)
    february = gputally.report(path, "--since=2025-02", "--until=2025-03")

    assert_months_add_up(whole)
    sizes = {each["id"]: each["gpu_hours"] for each in february["findings"] if each["gpu_hours"]}
    # A node's share of excess failures is estimated over the whole window.
    del sizes["failing-nodes"]
    assert len(sizes) >= 2
    for name, gpu_hours in sizes.items():
        assert waste(whole, name, "gpu_hours")["2025-02"] == pytest.approx(gpu_hours)
    assert ledger(whole, "allocated_gpu_hours")["2025-02"] == pytest.approx(
        february["jobs"]["gpu_hours"]
    )


def test_a_clock_without_dates_has_no_months(gputally, save):
    report = gputally.report(save("job_id,start,end,gpus\n1,0,9000000,1\n"))
    assert report["trends"] == {"latest": [], "waste": [], "ledger": []}


def test_a_store_filled_month_by_month_has_the_trends_of_the_files(gputally, save, tmp_path):
    months = [
        save(export(*daily("01-01", "01-31"), *SESSIONS[:2])),
        save(export(*daily("01-25", "03-09"), *SESSIONS[1:])),
    ]
    for path in reversed(months):
        gputally.run("import", "--store", tmp_path / "history.db", path)
    report = gputally.report("--store", tmp_path / "history.db")

    assert waste(report, "interactive-holds", "gpu_hours") == pytest.approx(
        {"2025-01": 46, "2025-02": 10, "2025-03": 1}
    )
    assert report["trends"] == gputally.report(*months)["trends"]


def test_a_store_has_the_idle_trend_of_the_files(gputally, three_months, tmp_path):
    for path in reversed(three_months):
        gputally.run("import", "--store", tmp_path / "history.db", path)
    report = gputally.report("--store", tmp_path / "history.db", "--gpus=1")

    assert waste(report, "idle", "comparable_share") == pytest.approx(
        {"2025-01": 0.5, "2025-02": 0.25, "2025-03": None}
    )
    assert_months_add_up(report)
