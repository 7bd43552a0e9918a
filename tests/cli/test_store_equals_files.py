"""`report --store` against `report` on the files that were imported, as whole JSON results."""

import gzip
import json
import random
import re

import pytest
from exports import notices
from stores import (
    DAY,
    ORIGIN,
    Store,
    assert_equal,
    export_of,
    made_up_attempts,
    totals_at,
    totals_of,
    without,
)


def overlapping_pieces(records, count=3):
    """In shuffled order. Each shares a third of its records with the next."""
    step = len(records) / (count + 0.5)
    pieces = [records[int(i * step) : int((i + 1.5) * step) + 1] for i in range(count)]
    random.Random(len(records)).shuffle(pieces)
    return [piece for piece in pieces if piece]


def pieces_of(path, has_header):
    """The content of each; nothing for a file whose records span lines."""
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    if path.suffix == ".json":
        whole = json.loads(content)
        if isinstance(whole, list):
            return [json.dumps(piece) for piece in overlapping_pieces(whole)]
        return [json.dumps(whole | {"jobs": piece}) for piece in overlapping_pieces(whole["jobs"])]
    if re.search("multiline|line-break", path.name):
        return []
    lines = content.splitlines(keepends=True)
    top = sum(line.startswith((b"#", b"-----")) for line in lines[:40]) + has_header
    return [b"".join(lines[:top] + piece) for piece in overlapping_pieces(lines[top:][:6000])]


def apart_from_repeats(report):
    """Which of two inputs is said to hold the repeat depends on the order of merging."""
    inputs = [without(each, "duplicates") for each in report["inputs"]]
    told = sorted(report["notices"], key=lambda each: (each["id"], str(each["input"])))
    return report | {"inputs": inputs, "notices": told}


def assert_same(from_store, from_files):
    assert_equal(apart_from_repeats(from_store), apart_from_repeats(from_files))


@pytest.fixture(scope="module")
def example(gputally, tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    gputally.run("example", folder, "--jobs", 6000, "--days", 70)
    return folder


def test_the_example_cluster(gputally, store, example):
    site = ["--settings", example / "gputally.toml"]
    assert store.add(example / "jobs.txt", *site) == (6000, 0)
    for flags in [
        site,
        [*site, "--compare", "--state", "failed,timeout"],
        [*site, "--since", "2025-02-01", "--until", "2025-02-11"],
    ]:
        assert_same(store.report(*flags), gputally.report(example / "jobs.txt", *flags))
    assert store.report()["simulated"]


def test_the_example_cluster_in_pieces(gputally, store, example, save):
    site = ["--settings", example / "gputally.toml"]
    pieces = [save(piece) for piece in pieces_of(example / "jobs.txt", has_header=True)]
    for piece in pieces:
        store.add(piece, *site)
    assert_same(store.report(*site), gputally.report(*pieces, *site))


def test_each_real_file(gputally, shared_data, tmp_path, save):
    compared = split = 0
    paths = sorted(path for path in (shared_data / "jobs").rglob("*") if path.is_file())
    for number, path in enumerate(paths):
        fields = path.parent / "fields.txt"
        is_bare = path.name in ("fox_2025-09.txt", "accounting-logs-with-job-arrays.log")
        flags = ["--columns", fields.read_text()] if is_bare else []
        whole = Store(gputally, tmp_path / f"{number}.db")
        done = gputally.run("report", path, *flags, "--json", check=False)
        if done.returncode != 0:
            assert whole.error("import", path, *flags) == done.stderr
            assert not whole.path.exists()
            continue
        expected = json.loads(done.stdout)
        assert whole.add(path, *flags) == (expected["jobs"]["attempts"], 0), path
        assert_same(whole.report(), expected)
        compared += 1

        if expected["jobs"]["attempts"] < 2:
            continue
        has_header = not is_bare and not path.name.startswith("sonar")
        if pieces := [save(piece) for piece in pieces_of(path, has_header)]:
            parts = Store(gputally, tmp_path / f"{number}-parts.db")
            for piece in pieces:
                parts.add(piece, *flags)
            # Pieces that are equal are one input to a store.
            from_files = without(gputally.report(*pieces, *flags), "inputs", "notices", "coverage")
            from_store = without(parts.report(), "inputs", "notices", "coverage")
            assert_equal(from_store, from_files, path)
            split += 1
    assert compared >= 50
    assert split >= 20


def test_every_real_form_of_one_cluster_one_after_another(gputally, store, shared_data):
    paths = sorted((shared_data / "jobs/slurm-22.05").glob("sacct*"))
    for path in paths:
        store.add(path)
    assert_equal(store.report()["jobs"], gputally.report(*paths)["jobs"])
    assert store.report()["jobs"]["attempts"] == 18


@pytest.mark.parametrize("seed", range(4))
def test_nightly_exports_in_any_order(gputally, store, save, seed):
    chance = random.Random(seed)
    attempts = made_up_attempts(days=8, per_day=40, seed=seed)
    nights = [ORIGIN + day * DAY for day in range(1, 9)]
    paths = [
        save(export_of(attempts, night - DAY - chance.randrange(2 * DAY), night))
        for night in nights
    ]
    if seed > 0:
        chance.shuffle(paths)
    assert sum(store.add(path)[0] for path in paths) == totals_at(attempts, nights[-1])[0]
    report = store.report("--gpus", 500)
    assert totals_of(report) == totals_at(attempts, nights[-1])
    assert_same(report, gputally.report(*paths, "--gpus", 500))


def test_files_beside_a_store(gputally, store, save):
    attempts = made_up_attempts(days=4, per_day=30)
    old = save(export_of(attempts, ORIGIN, ORIGIN + 3 * DAY))
    new = save(export_of(attempts, ORIGIN + 2 * DAY, ORIGIN + 4 * DAY))
    store.add(old)
    before = store.path.read_bytes()
    assert_same(store.report(new), gputally.report(old, new))
    assert store.path.read_bytes() == before


class TestWindows:
    """On three years that came as one export and four short ones, and a year after a hole."""

    @pytest.fixture(scope="class")
    @classmethod
    def years(cls, gputally, tmp_path_factory):
        folder = tmp_path_factory.mktemp("years")
        attempts = made_up_attempts(days=1900, per_day=4, wraps=False)
        paths = []
        for since, until in [
            (0, 1060),
            *((day, day + 10) for day in range(1060, 1100, 10)),
            (1500, 1900),
        ]:
            paths.append(folder / f"{until}.txt")
            paths[-1].write_text(export_of(attempts, ORIGIN + since * DAY, ORIGIN + until * DAY))
        store = Store(gputally, folder / "history.db")
        for path in paths:
            store.add(path)
        return store, paths

    @pytest.mark.parametrize(
        "window",
        [
            "--since 2026-03-01 --until 2026-04-01",
            "--since 2026-03-01T12:00 --until 2026-03-01T13:00",
            "--since 2027-11-01",
            "--until 2025-02-01",
            "--since 2028-07-01 --until 2028-08-01",
            "--since 2031-01-01",
            "--until 2020-01-01",
        ],
    )
    def test_figures_are_those_of_the_files(self, gputally, years, window):
        store, paths = years
        flags = [*window.split(), "--gpus", 200]
        from_store, from_files = store.report(*flags), gputally.report(*paths, *flags)
        assert "store-read-in-part" in notices(from_store)
        assert notices(from_store).keys() >= notices(from_files).keys() & {"window-not-covered"}
        told_of_the_whole = ("subtitle", "inputs", "notices", "coverage")
        assert_equal(
            without(from_store, *told_of_the_whole), without(from_files, *told_of_the_whole)
        )

    def test_other_times_are_not_read(self, gputally, years, tmp_path):
        copy = Store(gputally, tmp_path / "copy.db")
        copy.path.write_bytes(years[0].path.read_bytes())
        # Reading an attempt whose input is lost is an error.
        copy.execute(f"UPDATE attempts SET input = 99 WHERE end_s < {ORIGIN + 300 * DAY}")
        window = ["--since", "2026-03-01", "--until", "2026-04-01"]
        assert copy.report(*window)["jobs"] == years[0].report(*window)["jobs"]
        assert "from an input that it lacks" in copy.error("report")
