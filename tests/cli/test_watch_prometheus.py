"""`gputally watch --listen` and `--push`, with the real servers on loopback."""

import json
import re
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from loopback import held_port
from prometheus_servers import (
    ask,
    program_or_skip,
    real_prometheus,
    real_pushgateway,
    scraping_prometheus,
)
from pytest import approx  # noqa: PT013
from standin.nvml import Gpu, NvmlStandIn
from standin.sysfs import Rapl
from waits import wait_until
from watchers import SLURM, fetch, inference_server, values, watching

DASHBOARD = json.loads((Path(__file__).parents[2] / "deploy/grafana/gputally.json").read_text())
GPM = {"sm_active_pct": 70, "sm_occupancy_pct": 30, "tensor_active_pct": 20, "dram_active_pct": 10}


def test_a_scrape_follows_the_conventions_and_lacks_what_is_missing(gputally, nvidia):
    driver = nvidia(Gpu(power_w=250), Gpu(sensors={"gpu_temperature_c": None}))
    with watching(gputally, "--json", "--listen", 0, env=driver.env) as watcher:
        url = watcher.url()
        watcher.frame()
        before = fetch(url)
        driver.trigger(0, "reset")
        driver.trigger(1, "lost")
        watcher.frame(lambda each: each["gpus"][1]["unobserved_s"] > 0)
        watcher.frame()
        after = fetch(url)

    assert url.startswith("http://127.0.0.1:")
    for name, kind in re.findall(r"^# TYPE (\S+) (\S+)$", before, re.MULTILINE):
        assert re.fullmatch(r"gputally_[a-z_]+", name)
        assert name.endswith("_total") == (kind == "counter")
    assert values(before, "gpu_utilization_ratio") == [0.9, 0.9]
    assert values(before, "gpu_memory_used_bytes", gpu=0) == [10 * 2**30]
    assert len(values(before, "gpu_temperature_celsius")) == 1
    energy = "gpu_energy_joules_total"
    assert values(after, energy, gpu=0)[0] > values(before, energy, gpu=0)[0] > 0
    assert values(after, energy, gpu=1) == values(after, "gpu_power_watts", gpu=1) == []
    assert values(after, "job_gpu_energy_joules_total") == []
    assert values(after, "warning", id="device-lost") == [1]


def test_a_port_that_is_taken_is_an_error(gputally):
    with watching(gputally, "--simulate=1", "--quiet", "--listen=0", env={}) as watcher:
        port = urlsplit(watcher.url()).port
        assert "already in use" in gputally.error("watch", "--simulate=1", "--listen", port)


def test_report_reads_every_gauge_of_a_saved_scrape_as_the_json_has_it(gputally, nvidia, save):
    env = nvidia(Gpu(power_w=250, name="Card X", sensors=GPM)).env
    with watching(gputally, "--json", "--gpm", "--listen", 0, env=env) as watcher:
        url = watcher.url()
        (gpu,) = watcher.frame(lambda each: each["gpus"][0]["sm_active_pct"])["gpus"]
        report = gputally.report(save(fetch(url)))
    assert (report["inputs"][0]["format"], report["inputs"][0]["rejected"]) == (
        "gputally-scrape",
        0,
    )
    assert report["telemetry"]["samples"] == 1
    means = {key: each["mean"] for key, each in report["telemetry"]["metrics"].items()}
    keys = list(gpu)[list(gpu).index("power_w") : list(gpu).index("idle_power_w")]
    readings = {key: gpu[key] for key in keys if gpu[key] is not None}
    assert len(readings) >= 12
    assert means["power_w"] == approx(readings.pop("power_w"), rel=0.5)
    assert {key: means[key] for key in readings} == approx(readings)


@pytest.fixture(scope="module")
def prometheus(gputally, tmp_path_factory):
    """Has scraped, for some seconds, a job that draws 250 + 150 W and makes 1,000 tokens/s."""
    folder = tmp_path_factory.mktemp("prometheus")
    driver = NvmlStandIn(folder, Gpu(power_w=250, clock_reasons=0x4), Gpu(power_w=150))
    rapl = Rapl(folder / "root")
    rapl.zone("intel-rapl:0", "package-0", power_w=90)
    rapl.zone("intel-rapl:0:0", "dram", power_w=12)
    env = driver.env | SLURM | {"GPUTALLY_SYSTEM_ROOT": str(folder / "root")}
    flags = ["--quiet", "--listen=0", "--label=team=m\nl", "--idle-power=50"]
    with (
        rapl,
        inference_server(1000) as server,
        # The gateway is down, so that there is a warning to show.
        held_port() as port,
        watching(
            gputally, *flags, f"--push=127.0.0.1:{port}", "--units-url", server, env=env
        ) as watcher,
        scraping_prometheus([watcher.url()], folder) as url,
    ):
        enough = "count_over_time(gputally_job_work_total[1m]) >= 10"
        wait_until(lambda: ask(url, "query", query=enough)["result"])
        yield url


def test_prometheus_gets_the_labels_as_they_were(prometheus):
    (series,) = ask(prometheus, "query", query="gputally_job_gpu_energy_joules_total")["result"]
    del series["metric"]["__name__"], series["metric"]["instance"]
    assert series["metric"] == {
        "basis": "measured",
        "hostname": "n1",
        "hpc_account": "vision",
        "hpc_cluster": "fox",
        "hpc_job": "4242",
        "hpc_job_name": SLURM["SLURM_JOB_NAME"],
        "hpc_partition": "gpu",
        "hpc_user": "alice",
        "job": "nodes",
        "team": "m\nl",
    }


def filled(query):
    """As Grafana would send it."""
    variables = {"$hostname": "n1", "$hpc_job": ".*", "$__rate_interval": "4s", "$__range": "1h"}
    return re.sub(r"\$\w+", lambda name: variables[name[0]], query)


def test_every_query_of_the_dashboard_finds_data(prometheus):
    found = {}
    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            result = ask(prometheus, "query", query=filled(target["expr"]))["result"]
            assert result, panel["title"]
            for label in re.findall(r"{{(\w+)}}", target["legendFormat"]):
                assert label in result[0]["metric"], panel["title"]
            key = panel["title"], target["legendFormat"]
            found[key] = sum(float(series["value"][1]) for series in result)
    assert found["Utilisation", "Utilisation"] == approx(0.9)
    assert found["Throttled GPUs", "{{reason}}"] == 1
    assert found["GPU power", "{{hostname}} GPU {{gpu}}"] == approx(400, rel=0.25)
    assert found["CPU and DRAM power", "{{hostname}} CPU"] == approx(90, rel=0.25)
    assert found["Energy per token", "Per {{unit}}"] == approx(0.4, rel=0.25)
    assert found["Energy per token", "Per {{unit}}, above idle"] == approx(0.3, rel=0.25)

    choices = {}
    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        choices[label] = ask(prometheus, f"label/{label}/values", **{"match[]": filled(series)})
    assert choices == {"hostname": ["n1"], "hpc_job": ["4242"]}


def test_energy_per_token_divides_the_energy_and_the_work_of_the_same_jobs(tmp_path):
    now_s = 1_750_000_000

    def series(name, job, per_s=0, level=0, **labels):
        labels |= {"__name__": f"gputally_job_{name}", "hostname": "n1", "hpc_job": job}
        return labels, [(1000 * (now_s - 20 + s), level + per_s * s) for s in range(21)]

    scraped = [
        series("gpu_energy_joules_total", "1", 300, basis="measured"),
        series("gpu_idle_power_watts", "1", level=100),
        series("work_total", "1", 1000, unit="token"),
        # Never seen idle.
        series("gpu_energy_joules_total", "2", 200, basis="apportioned"),
        series("work_total", "2", 1000, unit="token"),
        series("gpu_energy_joules_total", "3", 500, basis="measured"),
        series("gpu_idle_power_watts", "3", level=100),
        series("work_total", "3", 10, unit="image"),
        # Its work is not counted.
        series("gpu_energy_joules_total", "4", 700, basis="measured"),
    ]
    panels = [each for each in DASHBOARD["panels"] if each["title"] == "Energy per token"]
    found = []
    with real_prometheus(program_or_skip("prometheus"), scraped, tmp_path) as url:
        for target in (target for panel in panels for target in panel["targets"]):
            result = ask(url, "query", query=filled(target["expr"]), time=now_s)["result"]
            found.append({each["metric"].get("unit"): float(each["value"][1]) for each in result})
    in_all = approx({"token": 500 / 2000, "image": 500 / 10})
    assert found == [in_all, in_all, approx({"token": 200 / 1000, "image": 400 / 10})]


def test_report_pulls_the_metrics(gputally, prometheus):
    period = ("--since", int(time.time()) - 600, "--until", int(time.time()))
    telemetry = gputally.report("--prometheus", prometheus, *period)["telemetry"]
    assert (telemetry["gpus"], telemetry["nodes"]) == (2, 1)
    assert telemetry["metrics"]["gpu_util_pct"]["mean"] == approx(90)
    assert telemetry["metrics"]["power_w"]["mean"] == approx(200, rel=0.15)
    assert telemetry["energy_j"] > 400 * 2


def test_nodes_and_tasks_push_to_groups_of_their_own(gputally, nvidia, tmp_path, own_port):
    env = nvidia(Gpu(power_w=250), Gpu(power_w=150)).env | SLURM
    places = [("n1", "0"), ("n1", "1"), ("n2", "0"), ("n1", "0")]
    totals_j = {}
    with real_pushgateway(own_port, tmp_path) as gateway:
        for node, gpu in places:
            own = {"SLURMD_NODENAME": node, "CUDA_VISIBLE_DEVICES": gpu}
            flags = ("--push", gateway, "--json", "--duration", 0.2, "--label", "path=../a b")
            frame = json.loads(gputally.run("watch", *flags, env=env | own).stdout)
            assert "push-failed" not in [each["id"] for each in frame["warnings"]]
            totals_j[node, gpu] = frame["gpu_energy_j"]
        groups = ask(gateway, "metrics")

    pushed_j = {}
    for group in groups:
        labels = group["labels"]
        assert (labels["job"], labels["path"]) == ("gputally", "../a b")
        assert labels["hpc_job_name"] == SLURM["SLURM_JOB_NAME"]
        assert "gputally_gpu_power_watts" not in group, "a job that has ended draws nothing"
        (series,) = group["gputally_gpu_energy_joules_total"]["metrics"]
        pushed_j[labels["instance"], series["labels"]["gpu"]] = float(series["value"])
    assert len(groups) == 3
    assert pushed_j == approx(totals_j, abs=0.001)


def test_a_gateway_that_is_down_is_a_warning_until_it_is_up(gputally, nvidia, tmp_path, own_port):
    def has_failed(frame):
        return "push-failed" in [each["id"] for each in frame["warnings"]]

    flags = ("--json", "--push", f"me:s3cret@127.0.0.1:{own_port}", "--label", "job=sweep")
    with watching(gputally, *flags, env=nvidia(Gpu()).env) as watcher:
        watcher.frame(has_failed)
        with real_pushgateway(own_port, tmp_path) as gateway:
            watcher.frame(lambda each: not has_failed(each))
            (group,) = ask(gateway, "metrics")
        output, messages = watcher.finish()
    assert group["labels"]["job"] == "sweep"
    assert "gputally_gpu_power_watts" in group
    assert messages.count("Cannot push") == 1
    assert "s3cret" not in output + messages
