"""What an import counts, and what `store info`, `prune` and `forget` do, on small exports."""

import gzip
import itertools

import pytest
from exports import HEADER, at, export, hours_by, notices, row, running, states, totals, waiting
from stores import (
    DAY,
    ORIGIN,
    Store,
    assert_equal,
    export_of,
    made_up_attempts,
    totals_at,
    totals_of,
)

USE_HEADER = "JobID|User|State|Start|End|NodeList|AllocTRES|NTasks|TRESUsageInAve|MaxRSS|JobName"


def with_use(job_id, user, util):
    """Two hours on one GPU, with a step that tells its utilisation and memory."""
    times = f"COMPLETED|{at(10)}|{at(12)}|n1|cpu=4,gres/gpu=1"
    return (
        f"{job_id}|{user}|{times}||||{user}-job\n{job_id}.0||{times}|1|gres/gpuutil={util}|2G|srun"
    )


@pytest.fixture
def in_every_order(gputally, save, tmp_path):
    """Imports the exports one by one into a store for each order, and yields its report."""

    def reports(*exports):
        for number, paths in enumerate(itertools.permutations(map(save, exports))):
            store = Store(gputally, tmp_path / f"{number}.db")
            for path in paths:
                store.add(path)
            yield store.report()

    return reports


def test_the_same_records_again_change_no_byte(store, save):
    text = export(row("1"), row("2", gpus=4), running("3", 1))
    assert store.add(save(text)) == (3, 0)
    before = store.path.read_bytes()
    assert store.add(save(gzip.compress(text.encode()))) == (0, 0)
    assert store.add("-", stdin=text.encode()) == (0, 0)
    assert store.path.read_bytes() == before
    assert totals(store.report()) == (3, 3, 2 + 8 + 1, 1)


def test_a_job_waits_runs_and_ends(store, save):
    lives = [waiting("1"), running("1", 1), running("1", 3), row("1", hours=5, state="FAILED")]
    expected = [("PENDING", 0), ("RUNNING", 1), ("RUNNING", 3), ("FAILED", 5)]
    for life, (state, hours) in zip(lives, expected, strict=True):
        assert store.add(save(export(life))) == ((1, 0) if state == "PENDING" else (0, 1))
        report = store.report()
        assert (states(report), report["jobs"]["gpu_hours"]) == ({state: 1}, hours)
    assert store.add(save(export(running("1", 4)))) == (0, 0)
    assert totals(store.report()) == (1, 1, 5, 1)


def test_a_requeue(in_every_order):
    first = row("1", state="REQUEUED")
    for report in in_every_order(
        export(running("1", 1)),
        export(first, waiting("1", submit=at(12))),
        export(row("1", submit=at(12), start=14, hours=3)),
    ):
        assert totals(report) == (2, 2, 2 + 3, 1)
        assert states(report) == {"REQUEUED": 1, "COMPLETED": 1}


def test_an_array(in_every_order):
    for report in in_every_order(
        export(waiting("7_[1-3]"), row("70")),
        export(row("7_1"), waiting("7_[2-3]")),
        export(row("7_2"), row("7_3")),
    ):
        assert totals(report) == (4, 4, 8, 1)
        assert states(report) == {"COMPLETED": 4}


def test_a_task_by_its_raw_id(in_every_order):
    for report in in_every_order(
        export(f"9|{running('7_2', 1)}", header=f"JobIDRaw|{HEADER}"),
        export(row("9"), header=HEADER.replace("JobID", "JobIDRaw")),
    ):
        assert totals(report) == (1, 1, 2, 1)


def test_an_id_that_comes_again_and_one_on_two_clusters(in_every_order):
    header = f"Cluster|{HEADER}"
    for report in in_every_order(
        export(f"a|{row('1')}", header=header),
        export(f"a|{row('1', day=25, gpus=2)}", f"a|{row('1')}", header=header),
        export(f"b|{row('1', gpus=4)}", header=header),
    ):
        assert totals(report) == (3, 3, 2 + 4 + 8, 1)


def test_a_run_that_truncate_cut_in_three(in_every_order):
    pieces = [row("1", start=start, submit=at(1)) for start in (10, 12, 14)]
    for report in in_every_order(*map(export, pieces)):
        assert totals(report) == (1, 1, 6, 1)


def test_a_table_without_ids(in_every_order):
    """Equal rows in one table are different jobs, and only another table can repeat them."""
    header = "user,start_time,end_time,gpus"
    twin, other = f"ada,{at(10)},{at(12)},1", f"bo,{at(11)},{at(12)},8"
    for report in in_every_order(
        export(twin, twin, header=header),
        export(twin, other, header=header),
        export(twin, twin, twin, header=header),
    ):
        assert totals(report) == (4, 4, 3 * 2 + 8, 2)


def test_the_two_tables_of_pai(in_every_order):
    for report in in_every_order(
        "j1,i1,u1,Terminated,1000.0,9000.0\nj2,i2,u2,Failed,1000.0,\n",
        "j1,worker,4.0,Terminated,1700.0,5300.0,600.0,29.3,50.0,V100\n"
        "j2,worker,1.0,Failed,1200.0,4800.0,600.0,29.3,100.0,T4\n",
    ):
        assert hours_by(report, "user") == {"u1": 2, "u2": 1}
        assert report["jobs"]["attempts"] == 2


def test_a_night_without_gpus_is_in_doubt_until_another_has_some(store, save):
    store.add(save(export(row("1", gpus=0))))
    assert totals(store.report()) == (1, None, None, 1)
    assert "gpus-not-tracked" in notices(store.report())
    store.add(save(export(row("2", day=16))))
    assert "gpus-not-tracked" not in notices(store.json("import", save(export(row("3", gpus=0)))))
    assert totals(store.report()) == (3, 1, 2, 1)
    assert store.execute("SELECT gpus FROM attempts ORDER BY id") == [(0,), (1,), (0,)]


def test_reported_use_counts_once(store, save):
    store.add(save(export(with_use("1", "ada", 75), header=USE_HEADER)))
    store.add(save(export(with_use("1", "ada", 75), with_use("2", "bo", 25), header=USE_HEADER)))
    hours = store.report()["ledger"]["gpu_hours"]
    assert (hours["active"], hours["idle"]) == pytest.approx((1.5 + 0.5, 0.5 + 1.5))
    assert store.execute("SELECT id, node_memory_mib FROM host_use") == [("1", 2048), ("2", 2048)]


def test_a_newer_list_of_machines_replaces_the_older(store, save):
    jobs = save(export(row()))
    for gpus in (4, 8, 8):
        machines = f"machineId,number of GPUs,single GPU mem\nn1,{gpus},24GB\nn2,2,12GB\n"
        store.add(jobs, save(machines))
        report = store.report("--since", at(10), "--until", at(12))
        assert report["ledger"]["gpu_hours"]["capacity"] == (gpus + 2) * 2


def test_rejected_rows_and_assumptions_are_told_again(store, save):
    path = save(export(*(row(str(job)) for job in range(1, 30)), row("30", began="soon")))
    for result in (store.json("import", path), store.report()):
        assert [(each["rows"], each["rejected"]) for each in result["inputs"]] == [(30, 1)]
        assert any("UTC" in each["text"] for each in result["notices"])


def test_one_bad_input_keeps_the_good_ones_out(store, save):
    store.add(save(export(row("1"))))
    before = store.path.read_bytes()
    good = save(export(row("2")))
    assert "missing.txt" in store.error("import", good, "missing.txt")
    undated = save("job_id,submit_time,duration,gpus\n1,0,3600,1\n2,60,3600,1\n")
    assert "a store of its own" in store.error("import", good, undated)
    assert store.path.read_bytes() == before


def test_texts_stay_text(store, save):
    user = "x'); DROP TABLE attempts; -- é"
    store.add(save(export(row("1", user=user), row("2"))))
    assert hours_by(store.report(), "user") == {user: 2, "ada": 2}
    assert store.json("store", "forget", "--user", user)["removed"]["attempts"] == 1


def test_the_settings_may_name_the_store(gputally, store, save):
    jobs = save(export(row()))
    assert "--store" in gputally.error("import", jobs, status=2)
    settings = save(f'[sources]\nstore = "{store.path}"\n', "gputally.toml")
    assert "Added 1 attempt" in gputally.run("import", jobs, "--settings", settings).stdout
    assert totals(store.report()) == (1, 1, 2, 1)


def test_flags_that_would_be_ignored_or_do_harm_are_refused(store, save):
    jobs = save(export(row()))
    assert "nothing to import" in store.error("import", status=2)
    assert "kept whole" in store.error("import", jobs, "--since", "2025-03", status=2)
    store.add(jobs)
    assert "--as-published" in store.error("report", "--as-published", status=2)
    assert "both an input and an output" in store.error("report", "--html", store.path, status=2)
    assert "no time in the past" in store.error("store", "prune", "--before", "2099", status=2)


def test_info(store, save):
    header = f"Cluster|{HEADER}"
    store.add(save(export(f"a|{row('1')}", f"a|{running('2', 3, user='bo')}", header=header)))
    store.add(save(export(f"b|{row('1', day=20)}", header=header)))
    facts = store.json("store", "info")["store"]
    assert (facts["attempts"], facts["inputs"], facts["version"]) == (3, 2, 1)
    assert facts["size_bytes"] == store.path.stat().st_size
    assert [list(each.values()) for each in facts["clusters"]] == [
        ["a", 2, 1, 2, at(9) + "Z", at(13) + "Z"],
        ["b", 1, 0, 1, at(9, day=20) + "Z", at(12, day=20) + "Z"],
    ]


def test_pruning_leaves_later_times_as_they_were(store, save):
    attempts = made_up_attempts(days=40, per_day=40)
    ends = [ORIGIN + day * DAY for day in range(10, 41, 10)]
    paths = [save(export_of(attempts, end - 10 * DAY, end)) for end in ends]
    store.add(*paths)
    later = ["--since", "2025-01-26", "--gpus", 500]
    before, size = store.report(*later), store.path.stat().st_size

    removed = store.json("store", "prune", "--before", "2025-01-26")["removed"]["attempts"]
    assert removed == sum(each.end < ORIGIN + 25 * DAY for each in attempts)
    assert store.path.stat().st_size < 0.7 * size
    after = store.report(*later)
    assert_equal([after["jobs"], after["ledger"]], [before["jobs"], before["ledger"]])
    # The emptied weeks must not pass for idle ones.
    assert store.report("--gpus", 500)["ledger"]["gpu_hours"] == before["ledger"]["gpu_hours"]

    assert store.add(*paths)[0] == removed
    assert totals_of(store.report()) == totals_at(attempts, ends[-1])


@pytest.mark.parametrize("is_shared", ["0", "1"])
def test_a_forgotten_user_is_gone_from_the_bytes(store, save, is_shared):
    store.env = {"GPUTALLY_SHARED_STORE": is_shared}
    # Rows that were replaced and rejected leave traces too.
    store.add(save(export(*(running(str(job), 1, user="mallory") for job in range(100, 400)))))
    rows = [row(str(job), user="mallory", jobname="secret") for job in range(100, 400)]
    store.add(save(export(*rows, row("5", user="mallory", began="soon")), "mallory/jobs.txt"))
    both = with_use("1", "ada", 75), with_use("87654321", "mallory", 25)
    store.add(save(export(*both, header=USE_HEADER)))
    traces = [b"mallory", b"secret", b"87654321"]
    assert all(trace in store.path.read_bytes() for trace in traces)

    result = store.json("store", "forget", "--user", "mallory,nobody")
    assert result["removed"]["attempts"] == 301
    assert notices(result)["user-not-in-store"]["example"] == "nobody"
    assert list(store.path.parent.iterdir()) == [store.path]
    assert not any(trace in store.path.read_bytes() for trace in traces)
    report = store.report()
    assert totals(report) == (1, 1, 2, 1)
    assert report["ledger"]["gpu_hours"]["active"] == pytest.approx(1.5)
    assert "users-removed" in notices(report)
