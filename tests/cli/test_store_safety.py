"""A store under kills, full disks, several processes, shared disks and files that are no store."""

import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from exports import export, row
from standin import disk
from stored_samples import log
from stores import DAY, ORIGIN, Store, export_of, made_up_attempts, totals_at, totals_of

BOTH_DISKS = pytest.mark.parametrize("kind", ["xfs", "nfs"])


def nightly_exports(save, nights, per_day):
    attempts = made_up_attempts(nights, per_day)
    ends = [ORIGIN + night * DAY for night in range(1, nights + 1)]
    return attempts, [save(export_of(attempts, end - 2 * DAY, end)) for end in ends]


def nightly_samples(save, night):
    """Of one GPU at 100 W, every half hour of the last two days."""
    times = range(ORIGIN + max(0, night - 2) * DAY, ORIGIN + night * DAY + 1, 1800)
    rows = [{"time": time_s, "node": "n1", "gpu": 0, "power_w": 100} for time_s in times]
    return save(log(rows, ("time", "node", "gpu", "power_w")))


def count_calls(store, kind, *args):
    """Runs the command undisturbed."""
    env = disk.environment(kind, counts=True)
    return disk.calls_of(store.gputally.run(*args, "--store", store.path, env=env))


def kill(store, kind, call, *args):
    with store.start(*args, env=disk.environment(kind, kills_at=call)) as process:
        process.communicate()
    assert process.returncode == -signal.SIGKILL


def run_without_privilege(store, *args):
    """Without its capabilities, root too is bound by a file's mode."""
    bound = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    return subprocess.run(
        [*bound, store.gputally.binary, *args, "--store", store.path, "--json"],
        env=store.gputally.env | store.env,
        capture_output=True,
        text=True,
        check=False,
    )


def twin_of(store, tmp_path):
    twin = Store(store.gputally, tmp_path / "twin.db")
    shutil.copy(store.path, twin.path)
    return twin


@pytest.mark.parametrize(("kind", "kills"), [("xfs", 100), ("nfs", 30)])
def test_killed_imports_lose_and_double_nothing(gputally, store, save, tmp_path, kind, kills):
    """Each is killed at one of its writes, syncs and deletions, which a twin has counted."""
    chance = random.Random(9)
    attempts, paths = nightly_exports(save, kills, per_day=10)
    store.env = disk.environment(kind)
    twin = Store(gputally, tmp_path / "twin.db")
    before = None
    unfinished = torn = 0
    for night, path in enumerate(paths, start=1):
        inputs = [path, nightly_samples(save, night)]
        calls = count_calls(twin, kind, "import", *inputs)
        after = twin.content()
        bytes_before = store.path.read_bytes() if before else None
        kill(store, kind, chance.randint(1, calls), "import", *inputs)

        found = store.content()
        assert found in (before, after)
        unfinished += sum(
            path.is_file() for path in store.path.parent.rglob("*") if path != store.path
        )
        torn += bool(before) and found == before and store.path.read_bytes() != bytes_before
        store.add(*inputs)
        before = after

    assert unfinished > kills / 2
    # Only in place is the store itself ever half written.
    assert torn >= 10 if kind == "xfs" else torn == 0
    assert store.content() == before
    report = store.report()
    assert totals_of(report) == totals_at(attempts, ORIGIN + kills * DAY)
    assert report["telemetry"]["samples"] == 48 * kills + 1
    assert report["telemetry"]["energy_j"] == pytest.approx(100 * kills * DAY)
    assert list(store.path.parent.iterdir()) == [store.path]


def test_a_report_undoes_what_a_kill_left(store, save, tmp_path):
    _, (first, second) = nightly_exports(save, 2, per_day=30)
    store.add(first)
    expected = store.report()
    # The last calls delete the journal and sync.
    kill(
        store,
        "xfs",
        count_calls(twin_of(store, tmp_path), "xfs", "import", second) - 3,
        "import",
        second,
    )
    assert store.path.with_name("history.db-journal").exists()
    assert "another host" in store.error("report", env=disk.environment("nfs"))
    assert "another host" in store.error("import", second, env=disk.environment("nfs"))
    store.path.chmod(0o444)
    assert "you may not undo it" in run_without_privilege(store, "report").stderr
    store.path.chmod(0o644)
    assert store.report() == expected


@BOTH_DISKS
def test_a_killed_removal_is_all_or_nothing(store, save, tmp_path, kind):
    store.add(*nightly_exports(save, 3, per_day=30)[1])
    whole, before = store.path.read_bytes(), store.content()
    twin = twin_of(store, tmp_path)
    command = ["store", "forget", "--user", "ada"]
    calls = count_calls(twin, kind, *command)
    for call in range(1, calls, calls // 8):
        kill(store, kind, call, *command)
        assert store.content() in (before, twin.content())
        store.json(*command, env=disk.environment(kind))
        assert b"ada-train" not in store.path.read_bytes()
        store.path.write_bytes(whole)


@BOTH_DISKS
def test_a_full_disk_changes_nothing(store, save, tmp_path, kind):
    attempts, (first, second) = nightly_exports(save, 2, per_day=300)
    store.env = disk.environment(kind)
    assert "full" in store.error("import", first, env=disk.environment(kind, full_from=20))
    assert list(store.path.parent.iterdir()) == []

    store.add(first)
    before = store.path.read_bytes()
    calls = count_calls(twin_of(store, tmp_path), kind, "import", second)
    for call in range(1, calls - 5, calls // 8):
        message = store.error("import", second, env=disk.environment(kind, full_from=call))
        assert "Make room" in message
        assert store.path.read_bytes() == before
        assert list(store.path.parent.iterdir()) == [store.path]
    store.add(second)
    assert totals_of(store.report()) == totals_at(attempts, ORIGIN + 2 * DAY)


@pytest.mark.parametrize("is_shared", ["0", "1"])
def test_a_real_disk_that_fills_up(gputally, store, save, is_shared):
    small = save(export(row()))
    large = save(export(*(row(str(number)) for number in range(2, 6000))))
    script = """mount -t tmpfs -o size=512k tmpfs "$1" || exit 77
        "$0" import --store "$1/db" "$2" >/dev/null && ! "$0" import --store "$1/db" "$3" &&
        "$0" report --store "$1/db" --json"""
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode != 0:
        pytest.skip("private mounts need namespaces")
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, gputally.binary, store.path.parent, small, large],
        env=gputally.env | {"GPUTALLY_SHARED_STORE": is_shared},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode == 77:
        pytest.skip("private mounts need namespaces")
    assert "disk is full" in done.stderr
    assert totals_of(json.loads(done.stdout)) == (1, 2)


@BOTH_DISKS
def test_importers_and_readers_at_once(store, save, kind):
    batches = [
        save(export(row("1"), *(row(str(batch * 1000 + job)) for job in range(100))))
        for batch in range(1, 7)
    ]
    store.env = disk.environment(kind)
    importers = [store.start("import", path) for path in batches * 2]
    seen = []
    while not seen or any(each.poll() is None for each in importers):
        if store.path.exists():
            seen.append(store.json("store", "info")["store"]["attempts"])
        else:
            assert not any(each.poll() for each in importers)
            time.sleep(0.01)
    added = [json.loads(each.communicate()[0])["import"]["attempts_added"] for each in importers]
    assert sorted(added) == [0] * 6 + [100] * 5 + [101]
    assert seen == sorted(seen)
    assert {count % 100 for count in seen} == {1}
    assert totals_of(store.report()) == (601, 1202)


def test_an_import_waits_for_another_writer_and_a_reader_does_not(store, save):
    store.add(save(export(row("1"))))
    second = save(export(row("2")))
    with closing(sqlite3.connect(store.path, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("DELETE FROM attempts")
        assert totals_of(store.report()) == (1, 2)
        assert "keeps it locked" in store.error("import", second, "--wait", 0)
        waiting = store.start("import", second)
        writer.execute("ROLLBACK")
    waiting.communicate()
    assert totals_of(store.report()) == (2, 4)


@pytest.mark.parametrize("kind", disk.SHARED_TYPES)
def test_on_a_shared_disk_a_store_is_replaced_and_never_changed(store, save, kind):
    store.env = disk.environment(kind)
    store.add(save(export(row("1"))))
    store.path.chmod(0o640)
    before = store.path.read_bytes()
    with store.path.open("rb") as readers_view:
        store.add(save(export(row("2"))))
        assert readers_view.read() == before
    assert store.path.stat().st_mode & 0o777 == 0o640
    facts = store.json("store", "info")["store"]
    assert (facts["disk"], facts["attempts"]) == ("shared", 2)


def test_another_hosts_lock_is_respected_until_it_is_stale(store, save):
    store.env = disk.environment("lustre")
    store.add(save(export(row("1"))))
    draft = store.path.with_name("history.db.lock") / "elsewhere.123.abc"
    draft.parent.mkdir()
    draft.touch()
    second = save(export(row("2")))
    assert str(draft) in store.error("import", second, "--wait", 0)
    assert totals_of(store.report()) == (1, 2)
    os.utime(draft, (time.time() - DAY,) * 2)
    assert store.add(second) == (1, 0)


@BOTH_DISKS
def test_a_link_to_a_store_stays_a_link(store, save, tmp_path, kind):
    store.add(save(export(row("1"))))
    link = Store(store.gputally, tmp_path / "what? 100%#.db", disk.environment(kind))
    link.path.symlink_to(store.path)
    link.add(save(export(row("2"))))
    assert link.path.is_symlink()
    assert totals_of(store.report()) == totals_of(link.report()) == (2, 4)


@pytest.mark.parametrize("is_shared", ["0", "1"])
def test_a_reader_needs_no_right_to_write(store, save, is_shared):
    store.add(save(export(row())))
    assert store.path.stat().st_mode & 0o777 == 0o600
    store.env = {"GPUTALLY_SHARED_STORE": is_shared}
    before = store.path.read_bytes()
    store.path.chmod(0o444)
    for folder_mode in (0o555, 0o755):
        store.path.parent.chmod(folder_mode)
        assert totals_of(json.loads(run_without_privilege(store, "report").stdout)) == (1, 2)
        assert (
            "you may write" in run_without_privilege(store, "import", save(export(row("2")))).stderr
        )
        assert list(store.path.parent.iterdir()) == [store.path]
    assert store.path.read_bytes() == before
    store.path.chmod(0)
    assert "you may not read" in run_without_privilege(store, "report").stderr


def assert_refused_untouched(store, jobs, cause):
    def files():
        return {path: path.read_bytes() for path in store.path.parent.iterdir()}

    before = files()
    for kind in ("xfs", "nfs"):
        for command in (["import", jobs], ["report"], ["store", "forget", "--user", "ada"]):
            assert cause in store.error(*command, env=disk.environment(kind))
            assert files() == before


def test_a_newer_store_is_refused_untouched(store, save):
    store.add(save(export(row("1"))))
    store.execute("UPDATE schemas SET version = version + 1")
    assert_refused_untouched(store, save(export(row("2"))), "Use a newer gputally")


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_another_programs_database_is_refused_untouched(store, save, journal):
    store.execute(f"PRAGMA journal_mode = {journal}")
    store.execute("CREATE TABLE attempts (id)")
    assert_refused_untouched(store, save(export(row())), "another program's database")


def test_a_tuners_state_is_refused_untouched(store, save):
    store.execute("PRAGMA application_id = 0x47505554")
    store.execute("CREATE TABLE schemas AS SELECT 'batch' AS name, 1 AS version")
    assert_refused_untouched(store, save(export(row())), "but no store")


def test_an_export_in_the_stores_place_is_refused_untouched(store, save):
    store.path.write_text(export(row("1"), row("2")))
    assert_refused_untouched(store, save(export(row())), "not a database")


def test_a_store_that_is_cut_short_is_an_error(store, save):
    store.add(*nightly_exports(save, 2, per_day=300)[1])
    os.truncate(store.path, store.path.stat().st_size // 2)
    assert_refused_untouched(store, save(export(row())), "Restore it from a copy")


@pytest.mark.parametrize("edit", ["inputs SET last_end_s = 1e15", "attempts SET start_s = -9e999"])
def test_an_impossible_time_is_an_error(store, save, edit):
    store.add(save(export(row())))
    store.execute(f"UPDATE {edit}")
    assert "impossible time" in store.error("report")


@BOTH_DISKS
def test_what_is_no_file(store, save, kind):
    jobs = save(export(row()))
    store.env = disk.environment(kind)
    for command in (["report"], ["store", "info"], ["store", "prune", "--before", "2020"]):
        assert "there is no store at" in store.error(*command)
    store.path.mkdir()
    assert "there is no store at" in store.error("import", jobs)
    store.path /= "missing/history.db"
    assert "its folder exists" in store.error("import", jobs)


@BOTH_DISKS
def test_an_empty_file_becomes_a_store(store, save, kind):
    store.env = disk.environment(kind)
    store.path.touch()
    assert "is empty" in store.error("report")
    assert store.add(save(export(row()))) == (1, 0)
