"""However telemetry is cut and ordered on its way into a store, it gives what the files give."""

import random
import re

import pytest
from exports import notices
from stored_samples import METRICS, T0, differences, log, random_cuts, restless

PLATO = (
    "timestamp,utilization.gpu,utilization.memory,memory.used,memory.free,"
    "temperature.gpu,power.draw"
)
HOURS = ("ledger.gpu_hours", "join.gpu_hours", "jobs.")
TOTALS = (*HOURS, "telemetry.samples", "telemetry.energy_j", "telemetry.gaps", "telemetry.metrics")


def whole_node_jobs(seed, hours=30):
    """They begin and end at any second."""
    draw = random.Random(seed)
    lines = ["JobID|User|State|Start|End|NodeList|AllocTRES"]
    for node in ("n1", "n2"):
        end_s = T0
        while end_s < T0 + hours * 3600:
            start_s = end_s + draw.choice([0, draw.randrange(900)])
            end_s = start_s + draw.randrange(30, 14_400)
            user = draw.choice(["ada", "bob"])
            lines.append(f"{len(lines)}|{user}|COMPLETED|{start_s}|{end_s}|{node}|gres/gpu=2")
    return "\n".join([*lines, ""])


@pytest.mark.parametrize(("seed", "jitter_s"), [(1, 0), (2, 0), (3, 0), (4, 0.9), (5, 0.9)])
def test_random_cuts_in_random_order(gputally, store, save, seed, jitter_s):
    draw = random.Random(seed)
    rows = restless(seed, jitter_s=jitter_s)
    jobs, whole = save(whole_node_jobs(seed)), save(log(rows))
    inputs = [save(log(cut)) for cut in random_cuts(rows, draw, 7)]
    inputs.insert(draw.randrange(8), jobs)
    imports = [store.json("import", each) for each in [*inputs, whole]]
    assert sum(each["import"]["samples_added"] for each in imports) == len(rows)
    assert not any("samples-unlike-stored" in notices(each) for each in imports)
    assert differences(store.report(), gputally.report(jobs, whole), TOTALS) == {}

    since_s = T0 + draw.randrange(50_000)
    period = ("--since", since_s, "--until", since_s + draw.randrange(600, 50_000))
    assert differences(store.report(*period), gputally.report(jobs, whole, *period), HOURS) == {}


@pytest.fixture(scope="module")
def example(gputally, tmp_path_factory):
    """Its jobs, its samples as lines, the flag for its settings, and the report on those files."""
    folder = tmp_path_factory.mktemp("example")
    gputally.run("example", "--telemetry", "--output", folder, "--days", 2, "--jobs", 250)
    jobs, samples = folder / "jobs.txt", folder / "samples/simulated_gpus.csv"
    settings = ("--settings", folder / "gputally.toml")
    lines = samples.read_text().splitlines(keepends=True)
    return jobs, lines, settings, gputally.report(jobs, samples, *settings)


@pytest.mark.parametrize("jobs_come", ["first", "last"])
def test_the_example_cluster(store, save, example, jobs_come):
    jobs, (header, *lines), settings, expected = example
    cuts = [save(header + "".join(cut)) for cut in random_cuts(lines, random.Random(1), 3)]
    for path in [jobs, *cuts] if jobs_come == "first" else [*cuts, jobs]:
        store.json("import", path, *settings)
    report = store.report(*settings)
    different = differences(report, expected)
    if jobs_come == "first":
        assert (different, report["telemetry"]["sums_basis"]) == ({}, "measured")
    else:
        assert not [path for path in different if re.search("hours|_s$|samples|xid", path)]
        assert differences(report, expected, ("ledger.gpu_kwh",), tolerance=0.01) == {}
    assert store.report(*settings, "--threads", 1) == store.report(*settings, "--threads", 5)


def test_shuffled_rows_are_kept_once(gputally, store, save):
    rows = restless(6, hours=16)
    random.Random(6).shuffle(rows)
    path = save(log(rows + rows[:50]))
    assert store.json("import", path)["import"]["samples_added"] == len(rows)
    assert differences(store.report(), gputally.report(path), TOTALS) == {}


@pytest.mark.parametrize(("seed", "jitter_s"), [(7, 0), (8, 0.9)])
def test_each_metric_in_an_import_of_its_own(gputally, store, save, seed, jitter_s):
    rows, jobs = restless(seed, jitter_s=jitter_s), save(whole_node_jobs(seed))
    paths = [save(log(rows, ("time", "node", "gpu", metric))) for metric in METRICS]
    for path in random.Random(seed).sample([jobs, *paths], 5):
        store.json("import", path)
    report, expected = store.report(), gputally.report(jobs, *paths)
    exact = ("ledger.gpu_hours.active", "ledger.gpu_hours.idle", "ledger.gpu_hours.unobserved")
    assert differences(report, expected, (*exact, *TOTALS[1:])) == {}
    assert "metrics-matched-by-time" in notices(report)


def test_mig_slices_tell_activity_by_the_engine(gputally, store, save):
    rows = [
        each | {"engine_active_pct": each.get("gpu_util_pct", "")} for each in restless(9, hours=16)
    ]
    columns = ("time", "node", "gpu", "engine_active_pct", "power_w")
    jobs = save(whole_node_jobs(9, hours=16))
    for cut in random_cuts(rows, random.Random(9), 3):
        store.json("import", jobs, save(log(cut, columns)))
    expected = gputally.report(jobs, save(log(rows, columns)))
    assert expected["ledger"]["gpu_hours"]["active"] > 0
    assert differences(store.report(), expected, TOTALS) == {}


@pytest.mark.parametrize(
    "pattern",
    [
        "acme/*.csv",
        "nvidia-smi/plato_noheader_5s.csv",
        "nvidia-smi/captures/*.query.csv",
        "prometheus/*.json",
    ],
)
def test_real_files(gputally, store, shared_data, pattern):
    paths = sorted(shared_data.glob(f"telemetry/{pattern}"))
    assert paths
    for path in paths * 2:
        store.json("import", path)
    assert differences(store.report(), gputally.report(*paths)) == {}


@pytest.mark.parametrize(
    ("name", "header_lines", "flags"),
    [
        ("nvidia-smi/plato_noheader_5s.csv", 0, ("--columns", PLATO)),
        ("acme/kalos_telemetry_windows_long.csv", 1, ()),
    ],
    ids=["plato", "acme"],
)
def test_real_files_in_pieces(gputally, store, save, shared_data, name, header_lines, flags):
    path = shared_data / "telemetry" / name
    lines = path.read_text().splitlines(keepends=True)
    header, rows = lines[:header_lines], sorted(lines[header_lines:])
    for cut in random_cuts(rows, random.Random(2), 5):
        store.json("import", save("".join(header + cut)), *flags)
    assert differences(store.report(), gputally.report(path, *flags), TOTALS) == {}


def test_real_scrapes_have_no_times_and_are_refused(store, shared_data):
    paths = sorted(shared_data.glob("telemetry/dcgm-exporter/*.prom"))
    assert paths
    for path in paths:
        assert "its samples have no times" in store.error("import", path)
    assert not store.path.exists()
