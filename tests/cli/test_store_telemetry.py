"""Telemetry in a store, against arithmetic by hand."""

import json
from pathlib import Path

import pytest
from exports import export, notices, row
from prometheus_servers import Reply, stand_in
from stored_samples import T0, log, steady

LABELLED = ("time", "node", "gpu", "job_id", "gpu_util_pct", "power_w")
NAMELESS = ("time", "gpu", "gpu_util_pct", "power_w")
HOUR, DAY = 3600, 86_400


def take(store, *args, **options):
    counts = store.json("import", *args, **options)["import"]
    return counts["samples_added"], counts["samples_skipped"]


def hours(report):
    ledger = report["ledger"]["gpu_hours"]
    return pytest.approx([ledger[part] for part in ("active", "idle", "unobserved")], abs=1e-9)


def watt_hours(report):
    return pytest.approx(report["telemetry"]["energy_j"] / HOUR)


def one_busy_hour(**names):
    """From 10:00 it works at 300 W, and from 11:00 to 12:00 it idles at 60 W."""
    return steady(0, HOUR - 60, 80, 300, **names) + steady(HOUR, 2 * HOUR, 0, 60, **names)


# 59 minutes at 300 W, one on the way down, and an hour at 60 W.
BUSY_HOUR_WH = 295 + 3 + 60


@pytest.mark.parametrize("order", ["jobs first", "samples first", "together"])
def test_jobs_and_samples_come_in_any_order(store, save, order):
    jobs, samples = save(export(row(hours=3))), save(log(one_busy_hour()))
    imports = {"jobs first": [[jobs], [samples]], "samples first": [[samples], [jobs]]}
    for inputs in imports.get(order, [[samples, jobs]]):
        store.json("import", *inputs)
    report = store.report()
    assert (hours(report), watt_hours(report)) == ([1, 1, 1], BUSY_HOUR_WH)
    assert report["telemetry"]["sums_basis"] == "measured"
    assert [each["format"] for each in report["inputs"]] == ["sacct", "samples"]


@pytest.mark.parametrize(("days", "active_hours"), [(5, 3), (6, 0), (9000, 0)])
def test_two_samples_far_apart_observe_nothing(gputally, store, save, days, active_hours):
    """A node whose clock was reset would otherwise count as observed for decades."""
    samples = steady(4 * HOUR - days * DAY, 4 * HOUR - days * DAY, 80, 300)
    samples += steady(4 * HOUR, 4 * HOUR, 80, 300)
    inputs = save(export(row(hours=3))), save(log(samples))
    store.json("import", *inputs)
    for report in (gputally.report(*inputs), store.report()):
        assert hours(report) == [active_hours, 0, 3 - active_hours]


def test_what_is_covered_is_skipped(store, save):
    rows = one_busy_hour()
    assert take(store, save(log(rows[30:90]))) == (60, 0)
    assert take(store, save(log(rows))) == (61, 60)
    before = store.content()
    again = store.json("import", save(log(rows)))
    assert (again["import"]["samples_skipped"], again["notices"]) == (121, [])
    assert store.content() == before
    assert watt_hours(store.report()) == BUSY_HOUR_WH


@pytest.mark.parametrize(("pause_s", "observed_s"), [(60, 7260), (300, 7500), (360, 7200)])
@pytest.mark.parametrize("begin_s", [0, 13 * HOUR], ids=["by day", "at midnight"])
def test_the_step_between_two_files_counts_unless_it_is_a_gap(
    store, save, begin_s, pause_s, observed_s
):
    later_s = begin_s + HOUR + pause_s
    take(store, save(log(steady(later_s, later_s + HOUR, 50, 100))))
    take(store, save(log(steady(begin_s, begin_s + HOUR, 50, 100))))
    report = store.report()
    assert report["ledger"]["gpu_hours"]["active"] == pytest.approx(observed_s / HOUR)
    assert report["telemetry"]["energy_j"] == pytest.approx(100 * observed_s)
    assert report["telemetry"]["gaps"] == (pause_s > 300)


def test_the_days_of_a_large_cluster_are_written_in_parts(store, save):
    minutes = range(301)
    lines = [f"{T0 + 60 * m},n{n},0,{m % 2},100\n" for m in minutes for n in range(520)]
    header = "time,node,gpu,gpu_util_pct,power_w\n"
    whole, repeated = save(header + "".join(lines)), save(header + "".join(lines[5200:10_400]))
    assert take(store, whole, repeated) == (len(lines), 0)
    report = store.report()
    assert (hours(report), watt_hours(report)) == ([520 * 2.5, 520 * 2.5, 0], 520 * 500)
    assert report["telemetry"]["samples"] == len(lines)


def test_samples_that_come_one_at_a_time_add_up(store, save):
    for each in steady(0, 600, 50, 120):
        take(store, "-", stdin=log([each]).encode())
    assert watt_hours(store.report()) == 20


@pytest.mark.parametrize("basis", ["measured", "apportioned"])
def test_a_job_that_ends_within_five_minutes_has_its_energy_if_it_came_first(store, save, basis):
    # The job ends at 10:12, and the GPU goes from 100 to 400 W between 10:11 and 10:12.
    jobs = save(export(row(hours=0.2, end="2025-03-15T10:12:00")))
    samples = save(log(steady(0, 660, 50, 100) + steady(720, 1200, 50, 400)))
    for path in [jobs, samples] if basis == "measured" else [samples, jobs]:
        take(store, path)
    report = store.report("--until", "2025-03-15T10:12:00")
    assert hours(report) == [0.2, 0, 0]
    # From 10:10 to 10:15 it took 100 + 250 + 3 x 400 watt-minutes, of which two fifths count.
    assert watt_hours(report) == (1000 + (350 if basis == "measured" else 1550 * 2 / 5)) / 60
    assert report["telemetry"]["sums_basis"] == basis
    assert ("apportioned-from-store" in notices(report)) == (basis == "apportioned")
    assert store.json("job", "1", env={"PATH": ""})["energy"]["basis"] == basis


def test_what_a_store_cannot_give_is_absent_with_its_reason(store, save):
    take(store, save(log(one_busy_hour())))
    whole = store.report()
    assert whole["telemetry"]["metrics"]["power_w"]["p95"] == pytest.approx(300, rel=0.004)
    part = store.report("--since", "2025-03-15T11:00:00")
    power = part["telemetry"]["metrics"]["power_w"]
    assert (power["mean"], power["p95"], power["missing"]) == (60, None, None)
    assert part["telemetry"]["duplicates"] is None
    assert "absent" in notices(part)["distributions-by-day"]["text"]
    assert "no-samples" in notices(store.report("--since", "2025-04-01"))


def test_labels_make_jobs_and_can_be_forgotten(store, save):
    rows = steady(0, HOUR - 60, 80, 300, job_id=71) + steady(HOUR, 2 * HOUR, 0, 60, job_id=72)
    take(store, save(log(rows, LABELLED)))
    assert store.report()["jobs"]["attempts"] == 2
    take(store, save(export(row("71", hours=1), row("72", start=11, hours=1, user="bob"))))
    assert hours(store.report("--user", "bob")) == [0, 1, 0]

    store.json("store", "forget", "--user", "ada")
    assert store.execute("SELECT job FROM usage_owners") == [("72",)]
    report = store.report()
    assert (hours(report), watt_hours(report)) == ([0, 1, 0], BUSY_HOUR_WH)
    assert report["join"]["unmatched_job_id_count"] == 0


def test_pods_that_are_named_after_a_user_are_forgotten(store, save):
    pods = {"jupyter-ada-king": "hub", "train": "ada-king", "canada-kingfisher": "hub"}
    rows = [
        each
        for gpu, (pod, namespace) in enumerate(pods.items())
        for each in steady(0, HOUR, 80, 300, gpu=gpu, pod=pod, namespace=namespace)
    ]
    take(store, save(log(rows, ("time", "node", "gpu", "pod", "namespace", "gpu_util_pct"))))
    removed = store.json("store", "forget", "--user", "Ada.King")
    assert (removed["removed"]["labels"], removed["notices"]) == (2, [])
    assert b"jupyter-ada" not in store.path.read_bytes()
    report = store.report()
    assert (report["jobs"]["attempts"], report["ledger"]["gpu_hours"]["active"]) == (1, 3)


def test_a_name_is_forgotten_in_the_paths_of_logs(store, save):
    # They name no node and contradict each other, so only their paths tell them apart.
    logs = [
        save(log(steady(0, HOUR, util, watts), NAMELESS), f"{user}/gpus.csv")
        for user, util, watts in [("Mallory", 30, 100), ("trudy", 80, 200)]
    ]
    take(store, *logs)
    assert b"Mallory" in store.path.read_bytes()
    store.json("store", "forget", "--user", "mallory,trudy")
    assert not any(name in store.path.read_bytes() for name in (b"Mallory", b"trudy"))
    assert watt_hours(store.report()) == 300
    assert take(store, *logs) == (0, 122)


def test_a_log_keeps_a_node_that_is_named_like_a_forgotten_user(store, save):
    jobs = export(row(user="bob", nodelist="ada-01"), row("2", day=1, user="bob", nodelist="n2"))
    take(store, save(log(one_busy_hour(), NAMELESS), "ada-01.csv"))
    take(store, save(jobs))
    store.json("store", "forget", "--user", "ada")
    assert hours(store.report("--since", "2025-03-15")) == [1, 1, 0]


def test_pruning_drops_whole_days(store, save):
    take(store, save(log(steady(0, 3 * DAY, 50, 100, step_s=300, job_id=7), LABELLED)))
    assert store.json("store", "info")["store"]["gpu_days"] == 4
    pruned = store.json("store", "prune", "--before", "2025-03-17T12:00:00")
    assert (pruned["removed"]["gpu_days"], pruned["store"]["gpu_days"]) == (2, 2)
    assert watt_hours(store.report()) == 100 * (24 + 10)
    store.json("store", "prune", "--before", "2025-04-01")
    assert not any(rows for name, rows in store.content().items() if name.startswith("usage"))


def test_a_gpu_is_one_under_all_its_names(store, save):
    rows = one_busy_hour(uuid="GPU-1a")
    take(store, save(log(rows[:70], ("time", "node", "gpu", "uuid", *NAMELESS[2:]))))
    spelled = [each | {"node": "N1.example.org:9400"} for each in rows[60:100]]
    assert take(store, save(log(spelled))) == (30, 10)
    assert take(store, save(log(rows[90:], ("time", "uuid", *NAMELESS[2:])))) == (21, 10)
    report = store.report()
    assert (report["telemetry"]["gpus"], watt_hours(report)) == (1, BUSY_HOUR_WH)


def test_a_card_that_moves_is_on_the_node_of_its_time(store, save):
    columns = ("time", "node", "gpu", "uuid", "gpu_util_pct")
    take(store, save(log(steady(0, HOUR, 50, 0, uuid="GPU-1a"), columns)))
    later = steady(5 * DAY, 5 * DAY + HOUR, 50, 0, uuid="GPU-1a", node="n2")
    take(store, save(log(later, columns)), save(export(row(day=20, hours=1, nodelist="n2"))))
    assert hours(store.report("--since", "2025-03-20")) == [1, 0, 0]
    take(store, save(export(row("2", hours=1))))
    assert hours(store.report()) == [2, 0, 0]


def test_a_card_may_move_within_one_import(store, save):
    rows = steady(0, HOUR, 50, 0, uuid="GPU-1a")
    rows += steady(4 * HOUR, 5 * HOUR, 0, 0, uuid="GPU-1a", node="n2")
    jobs = save(export(row(hours=1), row("2", start=14, hours=1, nodelist="n2")))
    take(store, jobs, save(log(rows, ("time", "node", "gpu", "uuid", "gpu_util_pct"))))
    assert hours(store.report()) == [1, 1, 0]


@pytest.mark.parametrize("order", ["jobs first", "samples first", "both files at once"])
def test_nameless_logs_go_to_the_nodes_that_they_are_named_after(store, save, order):
    jobs = save(export(row(), row("2", nodelist="n2", user="bob")))
    busy = save(log(steady(0, 2 * HOUR, 80, 300), NAMELESS), "n1.csv")
    idle = save(log(steady(0, 2 * HOUR, 0, 60), NAMELESS), "n2.csv")
    for inputs in {
        "jobs first": [[jobs], [busy], [idle]],
        "samples first": [[busy], [idle], [busy], [idle], [jobs]],
        "both files at once": [[busy, idle], [idle], [jobs]],
    }[order]:
        store.json("import", *inputs)
    assert take(store, busy, idle) == (0, 242)
    assert (hours(store.report()), watt_hours(store.report())) == ([2, 2, 0], 720)
    assert hours(store.report("--user", "bob")) == [0, 2, 0]


def test_a_nameless_log_is_not_given_to_the_only_node_of_a_short_period(store, save):
    take(store, save(export(row(), row("2", day=1, nodelist="n2"))))
    take(store, save(log(one_busy_hour(), NAMELESS)))
    report = store.report("--since", "2025-03-15")
    assert hours(report) == [0, 0, 2]
    assert "samples-without-node" in notices(report)


def test_other_readings_for_a_stored_time_are_left_out_with_a_warning(store, save):
    take(store, save(log(one_busy_hour())))
    done = store.json("import", save(log(steady(0, 2 * HOUR, 30, 170))))
    assert "121 samples were left out" in notices(done)["samples-unlike-stored"]["text"]
    assert watt_hours(store.report()) == BUSY_HOUR_WH


def test_the_first_thresholds_hold(store, save):
    strict = ("--settings", save("[thresholds]\nactive_util_pct = 90\n", "strict.toml"))
    rows = one_busy_hour()
    take(store, save(log(rows[:30])), save(export(row())))
    assert "thresholds-of-store" in notices(store.json("import", save(log(rows[30:])), *strict))
    assert "thresholds-of-store" not in notices(store.report())
    report = store.report(*strict)
    assert hours(report) == [1, 1, 0]
    assert "active_util_pct = 1," in notices(report)["thresholds-of-store"]["text"]


@pytest.mark.parametrize(
    ("text", "flags", "lack"),
    [
        (log(one_busy_hour(), ("node", "gpu", "power_w")), [], "no times"),
        (log(one_busy_hour(), ("node", "gpu", "power_w")), ["--interval", 60], "no dates"),
        (log([each | {"time": each["time"] - T0} for each in one_busy_hour()]), [], "no dates"),
    ],
    ids=["untimed", "with an interval", "relative"],
)
def test_samples_without_dates_are_refused_and_nothing_is_kept(store, save, text, flags, lack):
    take(store, save(log(one_busy_hour(gpu=1))))
    before = store.content()
    good = save(log(one_busy_hour(gpu=2)))
    message = store.error("import", good, save(text, "undated.csv"), *flags)
    assert "undated.csv" in message
    assert lack in message
    assert store.content() == before


def test_a_trace_without_dates_takes_samples_on_its_clock(store, save):
    jobs = save("job_id,user,gpu_num,node,start_time,end_time\n1,ada,1,n1,0,7200\n")
    take(store, jobs, save(log([each | {"time": each["time"] - T0} for each in one_busy_hour()])))
    assert hours(store.report()) == [1, 1, 0]
    assert "not on the store's clock" in store.error("import", save(log(one_busy_hour())))


def test_files_beside_a_store_count_once_and_change_nothing(store, save):
    rows = one_busy_hour(job_id=1)
    take(store, save(export(row())), save(log(rows[:80], LABELLED)))
    before = store.content()
    report = store.report(save(log(rows[50:], LABELLED)))
    assert (hours(report), watt_hours(report)) == ([1, 1, 0], BUSY_HOUR_WH)
    assert store.content() == before


def test_a_damaged_day_is_an_error(store, save):
    take(store, save(log(one_busy_hour())))
    store.execute("UPDATE usage_days SET record = substr(record, 1, length(record) - 1)")
    assert "telemetry of 2025-03-15 cannot be read" in store.error("report")


def test_recordings_keep_the_pauses_between_runs(store, save):
    head = (Path(__file__).parent / "fixtures/recording-v1.csv").read_text().splitlines()[:2]
    for run in (2, 0, 1):
        device = f"# device kind=gpu uuid=GPU-1 node=n job=7 tag=g{run:07}"
        rows = [f"{T0 + 13 * run + s},{200 * s},200,90,,,,,,,,,,,g{run:07}" for s in range(11)]
        take(store, save("\n".join([*head, device, *rows, ""])))
    report = store.report()
    assert report["telemetry"]["energy_j"] == 3 * 10 * 200
    assert report["ledger"]["gpu_hours"]["active"] == pytest.approx(30 / HOUR)


def test_prometheus_is_asked_from_where_the_last_import_ended(store):
    series = [
        (
            {"__name__": name, "gpu": "0", "Hostname": "n1", "pod": "train", "namespace": "ml"},
            [(1000 * (T0 + s), value) for s in range(0, 6 * HOUR + 1, 60)],
        )
        for name, value in {"DCGM_FI_DEV_GPU_UTIL": 80, "DCGM_FI_DEV_POWER_USAGE": 300}.items()
    ]
    with stand_in(lambda request: Reply(body=request.reply_of_version_3(series))) as (url, _):
        assert "needs a period" in store.error("import", "--prometheus", url, status=2)
        morning = ("--since", "2025-03-15T10:00:00", "--until", "2025-03-15T13:00:00")
        assert take(store, "--prometheus", url, *morning) == (181, 0)
        assert take(store, "--prometheus", url, "--until", "2025-03-15T16:00:00") == (180, 61)
    report = store.report()
    assert (hours(report), watt_hours(report)) == ([6, 0, 0], 1800)
    assert "train" in json.dumps(report)


def test_a_job_is_reviewed_from_its_own_node_and_days(store, save):
    elsewhere = steady(-HOUR, -60, 10, 90) + steady(0, HOUR, 10, 90, node="n2")
    elsewhere += steady(9 * DAY, 9 * DAY + HOUR, 10, 90)
    take(store, save(export(row())), save(log(one_busy_hour() + elsewhere)))
    store.execute(
        "UPDATE usage_days SET record = x'00' WHERE day > 20170 "
        "OR device IN (SELECT id FROM usage_devices WHERE node = 'n2')"
    )
    assert "is damaged" in store.error("report")
    review = store.json("job", "1", env={"PATH": ""})
    assert (review["gpu"]["hours"]["active"], review["gpu"]["hours"]["idle"]) == (1, 1)
    assert (review["energy"]["gpu_j"], review["energy"]["basis"]) == (
        BUSY_HOUR_WH * HOUR,
        "measured",
    )
