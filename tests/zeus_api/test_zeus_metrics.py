"""The metrics, pushed to a real Pushgateway on loopback."""

import pytest
from prometheus_servers import ask, real_pushgateway
from standin.nvml import Gpu

STEP = 'a "step"\\'
HISTOGRAM = "energy_monitor_gpu_energy_joules"
GAUGE = "power_monitor_gpu_power_watts"


@pytest.fixture
def gateway(own_port, tmp_path):
    with real_pushgateway(own_port, tmp_path) as url:
        yield url


def series_in(gateway):
    """By `(job, name, window, index)`, without what the gateway and Zeus's client add."""
    return {
        (labels["job"], name, labels["window"], labels["index"]): metric
        for group in ask(gateway, "metrics")
        for name, family in group.items()
        if "_monitor_" in name and not name.endswith("_created")
        for metric in family["metrics"]
        if (labels := metric["labels"])
    }


def test_pushes_zeuss_series(either, gateway, nvidia):
    driver = nvidia(Gpu(power_w=250), Gpu(power_w=100))
    elapsed_s = either.run("metrics.py", gateway, "h", "c", env=driver.env)
    series = series_in(gateway)
    counted_j = float(series.pop(("c", f"{HISTOGRAM}_total", "epoch", "1"))["value"])
    if either.package != "zeus":  # Zeus misses its process's start, and the time of each push.
        assert counted_j == pytest.approx(100 * elapsed_s, rel=0.25)
    for index, power_w in [("0", 250), ("1", 100)]:
        histogram = series.pop(("h", HISTOGRAM, STEP, index))
        assert histogram["buckets"] == {"1": "0", "100000": "2", "+Inf": "2"}
        assert histogram["count"] == "2"
        assert 0.4 * power_w <= float(histogram["sum"]) <= (elapsed_s + 0.2) * power_w
    assert series == {}


def test_metrics_of_one_job_do_not_erase_each_other(ours, gateway, nvidia):
    ours.run("metrics.py", gateway, *["a/job"] * 3, env=nvidia(Gpu(), Gpu()).env)
    series = series_in(gateway)
    assert series["a/job", GAUGE, "epoch", "1"]["value"] == "200"
    names = {(job, name) for job, name, _, _ in series}
    assert names == {("a/job", each) for each in (HISTOGRAM, f"{HISTOGRAM}_total", GAUGE)}


def test_a_counter_adds_up_the_windows_of_one_name(ours, gateway, nvidia):
    program = """
import sys, time
from zeus.metric import EnergyCumulativeCounter
counter = EnergyCumulativeCounter([], [0], 1000, sys.argv[1], "job")
began = time.monotonic()
for _ in range(3):
    counter.begin_window("epoch")
    time.sleep(0.4)
    counter.end_window("epoch")
print(time.monotonic() - began)
"""
    elapsed_s = ours.run(program, gateway.removeprefix("http://"), env=nvidia(Gpu()).env)
    [counter] = series_in(gateway).values()
    assert 200 * 1.1 <= float(counter["value"]) <= 200 * (elapsed_s + 0.1)


def test_a_gateway_that_is_down_is_one_warning(ours, nvidia, own_port):
    program = """
import sys
from zeus.metric import EnergyHistogram
histogram = EnergyHistogram([], [0], sys.argv[1], "job")
for _ in range(3):
    histogram.begin_window("step")
    histogram.end_window("step")
print(1)
"""
    assert ours.run(program, f"127.0.0.1:{own_port}", env=nvidia(Gpu()).env)
    assert ours.stderr.count("MeterWarning: Metrics were not pushed") == 1
    assert "outside gpu_bucket_range" in ours.stderr
