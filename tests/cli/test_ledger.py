"""The ledger, against a calculation in pandas that looks at every second of every GPU."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import exports
import numpy as np
import pandas as pd
import pytest

Report = dict[str, Any]
Save = Callable[..., Path]

ORIGIN = pd.Timestamp("2025-03-15")
SECONDS = 8 * 3600
STEP = 10
GPUS = [(node, gpu) for node in ("n1", "n2") for gpu in range(4)]
TERMS = ("unallocated", "active", "idle", "unobserved")


@dataclass
class Cluster:
    jobs: pd.DataFrame
    samples: pd.DataFrame
    # A row for each second of each GPU, with its job and the reading that holds.
    seconds: pd.DataFrame


def random_jobs(random: np.random.Generator) -> pd.DataFrame:
    jobs: list[dict[str, Any]] = []
    for node, gpus in [("n1", [0, 1, 2, 3]), ("n2", [0, 1]), ("n2", [2]), ("n2", [3])]:
        start = 60 * random.integers(1, 20)
        while (end := start + 60 * random.integers(20, 90)) < SECONDS:
            job = {"job": 100 + len(jobs), "node": node, "gpus": gpus, "start": start, "end": end}
            user = random.choice(["ada", "bob", "cy"])
            jobs.append(job | {"user": user, "state": random.choice(["COMPLETED", "FAILED"])})
            start = end + 60 * random.integers(0, 40)
    return pd.DataFrame(jobs)


def random_samples(
    random: np.random.Generator, jobs: pd.DataFrame, node: str, gpu: int
) -> pd.DataFrame:
    times = np.arange(3, SECONDS, STEP)
    samples = pd.DataFrame({"t": times, "node": node, "gpu": gpu, "job": 0, "util": 0})
    for job in jobs[(jobs.node == node) & jobs.gpus.map(lambda gpus: gpu in gpus)].itertuples():
        samples.loc[(times >= job.start) & (times < job.end), "job"] = job.job
        first, pause, again, last = np.sort(random.uniform(job.start, job.end, 4))
        works = ((times > first) & (times < pause)) | ((times > again) & (times < last))
        samples.loc[works, "util"] = 0 if random.random() < 0.25 else random.integers(1, 90)
    samples["power"] = 60 + 3 * samples.util + random.integers(0, 9, len(times))
    return samples


def by_second(samples: pd.DataFrame, jobs: pd.DataFrame) -> pd.DataFrame:
    node, gpu = samples.iloc[0][["node", "gpu"]]
    held = samples.assign(until=samples.t.shift(-1))[["t", "until", "util"]]
    held = held[held.until - held.t <= 5 * STEP]
    seconds = pd.merge_asof(pd.DataFrame({"t": np.arange(SECONDS)}), held, on="t")
    seen = seconds.t < seconds.until
    seconds["joules"] = np.interp(seconds.t + 0.5, samples.t, samples.power) * seen
    seconds["use"] = np.select([~seen, seconds.util >= 1], ["unobserved", "active"], "idle")
    seconds["job"] = 0
    for job in jobs[(jobs.node == node) & jobs.gpus.map(lambda gpus: gpu in gpus)].itertuples():
        seconds.loc[job.start : job.end - 1, "job"] = job.job
    return seconds.assign(node=node, gpu=gpu)


def make_cluster(gap: range) -> Cluster:
    random = np.random.default_rng(7)
    jobs = random_jobs(random)
    series = [random_samples(random, jobs, node, gpu) for node, gpu in GPUS]
    series = [each[~each.t.isin(gap)] for each in series]
    seconds = pd.concat([by_second(each, jobs) for each in series], ignore_index=True)
    seconds = seconds.merge(jobs[["job", "user", "state"]], how="left")
    return Cluster(jobs, pd.concat(series).sort_values("t", kind="stable"), seconds)


@pytest.fixture(scope="module")
def cluster() -> Cluster:
    return make_cluster(gap=range(9000, 9900))


def clock(seconds: Any) -> Any:
    return ORIGIN + pd.to_timedelta(seconds, unit="s")


def export_of(jobs: pd.DataFrame) -> str:
    columns = {"JobID": jobs.job, "User": jobs.user, "State": jobs.state, "NodeList": jobs.node}
    for name, times in [("Submit", jobs.start), ("Start", jobs.start), ("End", jobs.end)]:
        columns[name] = clock(times).dt.strftime("%Y-%m-%dT%H:%M:%S")
    columns["AllocTRES"] = jobs.gpus.map(lambda gpus: f"cpu=4,gres/gpu={len(gpus)},node=1")
    return str(pd.DataFrame(columns).to_csv(sep="|", index=False))


def log_of(samples: pd.DataFrame, label: str = "", shift_s: int = 0) -> str:
    columns = {"timestamp": clock(samples.t + shift_s), "node": samples.node}
    columns |= {"gpu_index": samples.gpu, "gpu_util_pct": samples.util, "power_w": samples.power}
    if label:
        columns[label] = samples.job.astype(str).replace("0", "")
    return str(pd.DataFrame(columns).to_csv(index=False))


def window(since: int = 0, until: int = SECONDS) -> list[str]:
    return ["--since", clock(since).isoformat(), "--until", clock(until).isoformat()]


def hours(terms: pd.Series) -> Any:
    expected = {term: (terms == term).sum() / 3600 for term in TERMS}
    return pytest.approx(expected | {"capacity": len(terms) / 3600}, abs=1e-9)


def true_terms(seconds: pd.DataFrame) -> pd.Series:
    return seconds.use.where(seconds.job > 0, "unallocated")


def assert_rows_add_up(report: Report) -> None:
    ledger = report["ledger"]
    for key in ("by_user", "by_node", "by_job"):
        for term in TERMS[1:] if ledger[key] else ():
            total = sum(row[f"{term}_gpu_hours"] for row in ledger[key])
            assert total == pytest.approx(ledger["gpu_hours"][term], abs=1e-6), (key, term)
    for term in TERMS[:3]:
        total = sum(filter(None, ledger[f"{term}_gpu_hours"].values()))
        assert total == pytest.approx(ledger["gpu_hours"][term] or 0, abs=1e-6), term


@pytest.mark.parametrize(("since", "until"), [(0, SECONDS), (4321, 20000)])
def test_labelled_samples(
    gputally: Any, save: Save, cluster: Cluster, since: int, until: int
) -> None:
    settings = save("price_per_gpu_hour = 2.0\ncarbon_g_per_kwh = 400\n", "site.toml")
    inputs = save(export_of(cluster.jobs)), save(log_of(cluster.samples, "id_job"))
    environment = {"GPUTALLY_SITE_SETTINGS": str(settings)}
    report = gputally.report(*inputs, "--gpus", 8, *window(since, until), env=environment)
    ledger = report["ledger"]
    seconds = cluster.seconds[cluster.seconds.t.between(since, until - 1)]
    terms = true_terms(seconds)

    assert ledger["gpu_hours"] == hours(terms)
    assert_rows_add_up(report)
    for term in ("active", "idle", "unallocated"):
        kwh = seconds.joules[terms == term].sum() / 3.6e6
        assert ledger["gpu_kwh"][term] == pytest.approx(kwh)
        assert ledger["gpu_carbon_kg"][term] == pytest.approx(kwh * 0.4)
        assert ledger["cost"][term] == pytest.approx(2 * (terms == term).sum() / 3600)
    idle = seconds[terms == "idle"].groupby("user").size() / 3600
    by_user = {row["user"]: row["idle_gpu_hours"] for row in ledger["by_user"]}
    assert by_user == pytest.approx(idle.to_dict())
    failed = ((terms == "active") & (seconds.state == "FAILED")).sum() / 3600
    assert ledger["active_gpu_hours"]["failed"] == pytest.approx(failed)
    assert report["join"]["clock_shift_s"] is None


def test_idle_time_by_phase(gputally: Any, save: Save) -> None:
    cluster = make_cluster(gap=range(0))
    report = gputally.report(save(export_of(cluster.jobs)), save(log_of(cluster.samples, "id_job")))
    held = cluster.seconds[cluster.seconds.job > 0]
    # Until a job's first sample, the reading is that of the job before.
    is_own = held.t >= held.groupby("job").t.transform("min") + 3
    work = held.t.where((held.use == "active") & is_own)
    first, last = (work.groupby([held.job, held.gpu]).transform(end) for end in ("min", "max"))
    never = work.groupby(held.job).transform("count") == 0
    phase = np.select(
        [never, first.isna(), held.t < first, held.t > last],
        ["never_used", "unused_gpus", "start_up", "tail"],
        "mid_run",
    )
    expected = pd.Series(phase[held.use == "idle"]).value_counts() / 3600
    assert len(expected) == 5
    assert report["ledger"]["idle_gpu_hours"] == pytest.approx(expected.to_dict() | {"other": 0})


def test_without_labels_the_busiest_gpus_count(gputally: Any, save: Save, cluster: Cluster) -> None:
    inputs = save(export_of(cluster.jobs)), save(log_of(cluster.samples))
    report = gputally.report(*inputs, "--gpus", 8, *window())
    terms = []
    for node, seconds in cluster.seconds.groupby("node"):
        jobs = cluster.jobs[cluster.jobs.node == node]
        piece = np.searchsorted(np.unique([jobs.start, jobs.end]), seconds.t, side="right")
        for _, part in seconds.groupby(piece):
            count = part[part.job > 0].gpu.nunique()
            busiest = (part.use == "active").groupby(part.gpu).sum().nlargest(count).index
            terms.append(part.use.where(part.gpu.isin(busiest), "unallocated"))
    assert report["ledger"]["gpu_hours"] == hours(pd.concat(terms))
    assert_rows_add_up(report)
    no_one = report["ledger"]["by_user"][-1]
    assert no_one["user"] is None
    assert no_one["idle_gpu_hours"] > 0


@pytest.mark.parametrize("label", ["id_job", "pod"])
def test_labels_stand_for_the_jobs(gputally: Any, save: Save, cluster: Cluster, label: str) -> None:
    report = gputally.report(save(log_of(cluster.samples, label)))
    samples = cluster.samples[["t", "node", "gpu", "job"]]
    seconds = cluster.seconds[cluster.seconds.t.between(samples.t.min(), samples.t.max() - 1)]
    seconds = pd.merge_asof(
        seconds.drop(columns="job").sort_values("t"), samples, on="t", by=["node", "gpu"]
    )
    is_free = (seconds.job == 0) & (seconds.use != "unobserved")
    assert report["ledger"]["gpu_hours"] == hours(seconds.use.where(~is_free, "unallocated"))
    assert_rows_add_up(report)
    assert "waits" not in report


def test_samples_alone_say_nothing_of_allocation(
    gputally: Any, save: Save, cluster: Cluster
) -> None:
    found = gputally.report(save(log_of(cluster.samples)), *window())["ledger"]["gpu_hours"]
    assert found.pop("unallocated") is None
    assert found | {"unallocated": 0} == hours(cluster.seconds.use)


def test_a_clock_in_another_zone_is_noticed(gputally: Any, save: Save, cluster: Cluster) -> None:
    busy = cluster.samples.assign(util=(cluster.samples.job > 0) * 90)
    report = gputally.report(save(export_of(cluster.jobs)), save(log_of(busy, shift_s=7200)))
    assert report["join"]["clock_shift_s"] == 7200
    notice = notice_of(report, "probable-timezone-mismatch")
    assert "--timezone" in notice["remedy"]
    assert "+02:00" in notice["remedy"]


def test_a_scrape_gives_counts_and_no_hours(gputally: Any, save: Save) -> None:
    pods = [("train-0", 97), ("notebook-0", 0), ("", 0)]
    scrape = "".join(
        f'DCGM_FI_DEV_GPU_UTIL{{gpu="{gpu}",UUID="GPU-{gpu}",Hostname="n1",pod="{pod}"}} {util}\n'
        for gpu, (pod, util) in enumerate(pods)
    )
    report = gputally.report(save(scrape))
    counts = {"seen": 3, "allocated": 2, "active": 1, "idle": 1, "unobserved": 0, "unallocated": 1}
    assert report["snapshot"]["gpus"] == counts
    assert set(report["ledger"]["gpu_hours"].values()) == {None}


def test_anonymise_hides_every_name(gputally: Any, save: Save, cluster: Cluster) -> None:
    jobs = cluster.jobs.replace({"node": {"n1": "secret1"}, "user": {"ada": "secret2"}})
    samples = cluster.samples.replace({"node": {"n1": "secret1", "n2": "secret3"}})
    inputs = save(export_of(jobs)), save(log_of(samples))
    assert "secret3" in gputally.run("report", *inputs, "--json").stdout
    assert "secret" not in gputally.run("report", *inputs, "--json", "--anonymise").stdout


def test_replies_a_moment_apart_are_one_snapshot(gputally: Any, shared_data: Path) -> None:
    report = gputally.report(shared_data / "telemetry/prometheus")
    assert report["snapshot"]["gpus"]["seen"] == 16
    assert report["ledger"]["gpu_hours"]["capacity"] is None


def one_job(nodes: str, gpus: int) -> str:
    """An export of a job that ran for the first hour."""
    job = {"job": 1, "user": "ada", "state": "COMPLETED", "start": 0, "end": 3600}
    return export_of(pd.DataFrame([job | {"node": nodes, "gpus": range(gpus)}]))


def steady(**utils_by_node: list[float]) -> pd.DataFrame:
    """Samples of the first hour, in which each GPU keeps its utilisation."""
    return pd.DataFrame(
        {"t": t, "node": node, "gpu": gpu, "util": util, "power": 100}
        for t in range(0, 3601, 60)
        for node, utils in utils_by_node.items()
        for gpu, util in enumerate(utils)
    )


def notice_of(report: Report, name: str) -> Any:
    (notice,) = (each for each in report["notices"] if each["id"] == name)
    return notice


@pytest.mark.parametrize(
    ("gpus", "busy", "active", "idle"),
    [(4, (3, 1), 4, 0), (3, (1, 2), 3, 0), (4, (2, 1), 3, 1), (4, (4, 0), 3, 1), (4, (3, 2), 4, 0)],
)
def test_a_job_has_its_gpus_where_the_work_is(
    gputally: Any, save: Save, gpus: int, busy: tuple[int, int], active: int, idle: int
) -> None:
    n1, n2 = ([50.0] * count + [0.0] * (4 - count) for count in busy)
    inputs = save(one_job("n[1-2]", gpus)), save(log_of(steady(n1=n1, n2=n2)))
    report = gputally.report(*inputs, "--gpus", 8)
    expected = {"capacity": 8, "unallocated": 8 - gpus, "active": active, "idle": idle}
    assert report["ledger"]["gpu_hours"] == pytest.approx(expected | {"unobserved": 0})
    assert report["ledger"]["idle_gpu_hours"]["unused_gpus"] == pytest.approx(idle)
    assert_rows_add_up(report)


def test_jobs_that_come_and_go_share_a_node_by_their_gpus(gputally: Any, save: Save) -> None:
    jobs = pd.DataFrame(
        [
            {"job": 1, "user": "ada", "start": 0, "end": 3600, "gpus": range(2)},
            {"job": 2, "user": "bob", "start": 900, "end": 2700, "gpus": range(1)},
            {"job": 3, "user": "cy", "start": 1800, "end": 3600, "gpus": range(1)},
        ]
    ).assign(node="n1", state="COMPLETED")
    inputs = save(export_of(jobs)), save(log_of(steady(n1=[50, 50, 50])))

    def shared_quarters(*flags: str) -> dict[str, float]:
        rows = gputally.report(*inputs, *flags)["ledger"]["by_user"]
        return {row["user"]: 4 * row["shared_gpu_hours"] for row in rows if row["user"]}

    # In the third quarter of the hour, three sampled GPUs stand for the four that are held.
    expected = {"ada": 2 + 1.5 + 2, "bob": 1 + 0.75, "cy": 0.75 + 1}
    assert shared_quarters() == pytest.approx(expected)
    assert shared_quarters("--user", "ada,bob") == pytest.approx({"ada": 2, "bob": 1})


def test_a_node_in_two_pools_is_stranded_once(gputally: Any, save: Save) -> None:
    pool = '[[pool]]\nnodes = "n[1-2]"\ngpus_per_node = 2\ncpus_per_node = 4\nmodel = "{}"\n'
    settings = save(pool.format("a100") + pool.format("v100"), "site.toml")
    inputs = save(one_job("n1", 1)), save(log_of(steady(n1=[50])))
    free = gputally.report(*inputs, "--settings", settings)["ledger"]["unallocated_gpu_hours"]
    # The job takes all four CPUs of n1, and leaves three of its GPUs.
    assert (free["stranded"], free["other"]) == pytest.approx((3, 4))


def test_a_job_waits_until_the_last_export_of_its_time(gputally: Any, save: Save) -> None:
    adas = exports.export(
        exports.row("1", hours=1, submit="2025-03-15T10:00:00"), exports.waiting("2", start=11)
    )
    bobs = exports.export(exports.row("3", hours=4, user="bob", submit="2025-03-15T10:00:00"))
    steps = gputally.report(save(adas), save(bobs))["occupancy"]["over_time"]
    assert {step["waiting_gpus"] for step in steps} - {None} == {1}


PRICES = """price_per_gpu_hour = 2
[price_per_gpu_hour_by_model]
"nvidia h100" = 5
"h100 nvl" = 6
h100_sxm = 7
a100 = 3
a100_80 = 4
a40 = 8
l40 = 9
v100 = 1
rtx3090 = 0.5
"""


@pytest.mark.parametrize(
    ("model", "price"),
    [
        ("NVIDIA H100 PCIe", 5),
        ("NVIDIA H100 NVL", 6),
        ("NVIDIA H100 80GB HBM3", 7),
        ("NVIDIA A100-SXM4-40GB", 3),
        ("A100-PCIE-40GB", 3),
        ("NVIDIA A100-SXM4-80GB", 4),
        ("NVIDIA-A100-SXM4-80GB", 4),
        ("NVIDIA A100 80GB PCIe", 4),
        ("Tesla V100-SXM2-32GB", 1),
        ("NVIDIA GeForce RTX 3090", 0.5),
        ("NVIDIA GeForce RTX 3090 Ti", 2),
        ("NVIDIA RTX A4000", 2),
        ("NVIDIA L40S", 2),
        ("Tesla T4", 2),
    ],
)
def test_a_labelled_job_has_the_price_of_its_card(
    gputally: Any, save: Save, model: str, price: float
) -> None:
    prices = save(PRICES, "site.toml")
    lines = [f"{clock(t)},n1,0,{model},50,7\n" for t in range(0, 3601, 60)]
    log = save("timestamp,node,gpu_index,name,gpu_util_pct,id_job\n" + "".join(lines))
    report = gputally.report(log, "--settings", prices)
    assert report["jobs"]["cost"] == pytest.approx(price)
    assert report["ledger"]["cost"]["active"] == pytest.approx(price)


@pytest.mark.parametrize(
    ("gpu_type", "price", "is_near_miss"), [("a100", 3, 0), ("a100_pcie", 2, 1), ("t4", 2, 0)]
)
def test_a_type_is_priced_only_by_its_whole_name(gputally, save, gpu_type, price, is_near_miss):
    job = exports.row(hours=1, alloctres=f"gres/gpu=1,gres/gpu:{gpu_type}=1")
    report = gputally.report(save(exports.export(job)), "--settings", save(PRICES, "site.toml"))
    assert report["jobs"]["cost"] == pytest.approx(price)
    assert [each["id"] for each in report["notices"]].count("type-nearly-priced") == is_near_miss


def test_the_zone_named_is_that_of_the_jobs_if_the_samples_have_one(
    gputally: Any, save: Save, cluster: Cluster
) -> None:
    busy = cluster.samples.assign(util=(cluster.samples.job > 0) * 90)
    # Jobs on a clock two hours east of UTC, and samples in UTC that say so.
    log = re.sub(r" (\d\d:\d\d:\d\d),", r"T\1Z,", log_of(busy, shift_s=-7200))
    report = gputally.report(save(export_of(cluster.jobs)), save(log))
    assert "+02:00" in notice_of(report, "probable-timezone-mismatch")["remedy"]


def test_samples_without_utilisation_still_meet_the_job(gputally: Any, save: Save) -> None:
    report = gputally.report(save(one_job("n1", 1)), save(log_of(steady(n1=[np.nan]))))
    assert "no utilisation" in notice_of(report, "little-time-observed")["text"]


def test_too_many_gpus_in_samples_alone_are_not_put_down_to_jobs(gputally: Any, save: Save) -> None:
    log = save(log_of(steady(n1=[90, 90, 90, 90])))
    assert "samples show 4 GPUs" in gputally.run("report", log, "--gpus", 2, check=False).stderr


def test_a_window_without_samples_says_so(gputally: Any, save: Save) -> None:
    log = save(log_of(steady(n1=[90]), shift_s=7200))
    assert "holds no samples" in gputally.run("report", log, *window(0, 3600)).stdout


def test_a_gap_does_not_shorten_a_labelled_job(gputally: Any, save: Save) -> None:
    hour = steady(n1=[50])
    first, second = hour.assign(job=7), hour[hour.t < 3600].assign(job=7)
    samples = [first, second.assign(t=second.t + 3 * 3600), hour.assign(job=8, t=hour.t + 4 * 3600)]
    report = gputally.report(save(log_of(pd.concat(samples), "id_job")))
    assert report["jobs"]["gpu_hours"] == pytest.approx(5)


@pytest.mark.parametrize(("util", "is_warned"), [(80, True), (0, False)])
def test_work_in_a_file_without_labels_is_not_silently_unallocated(
    gputally: Any, save: Save, util: int, is_warned: bool
) -> None:
    labelled = save(log_of(steady(n1=[50]).assign(job=7), "id_job"), "labelled.csv")
    report = gputally.report(labelled, save(log_of(steady(n2=[util])), "plain.csv"))
    assert report["ledger"]["gpu_hours"]["unallocated"] == pytest.approx(1)
    assert ("active-without-labels" in [each["id"] for each in report["notices"]]) == is_warned
