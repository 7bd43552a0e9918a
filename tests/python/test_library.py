"""Rates, the log, the benchmark and the work counter, as Python reaches them."""

import json
import pickle
import sys
import threading
import time
import warnings
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from standin.nvml import Gpu
from waits import wait_until

import gputally


@pytest.fixture
def meter():
    return gputally.Meter(simulated_gpus=1)


def test_a_constant_rate(meter):
    with meter.window("step") as window:
        time.sleep(0.05)
    carbon = gputally.Rates("carbon", 360)
    charge = carbon.charge(window)
    assert charge.amount == pytest.approx(window.gpu_energy_j / 10_000)
    assert "360" in charge.source
    assert pickle.loads(pickle.dumps(charge)) == charge
    assert carbon.charge(window, "cpu").amount is None


def test_rates_of_your_own():
    price = gputally.Rates.from_steps("ours", [gputally.RateStep(0, 3600, 0.1)])
    assert price.charge_energy(0, 7200, 7.2e6).amount is None
    price.add([gputally.RateStep(3600, 7200, 0.3)])
    charge = price.charge_energy(0, 7200, 7.2e6)
    assert charge.amount == pytest.approx(0.4)
    assert [part.step for part in charge.parts] == price.steps(0, 7200)
    assert price.charge_energy(0, 7200, None).amount is None


def test_a_log_replays_what_was_measured(tmp_path):
    meter = gputally.Meter(simulated_gpus=2, log=tmp_path / "log.csv")
    with meter.window("first", units=4) as first:
        time.sleep(0.05)
    meter.window("cancelled").cancel()
    meter.window("second").end()
    meter.flush_log()

    replay = gputally.WindowReplay(tmp_path / "log.csv")
    assert [window.name for window in replay.windows] == ["first", "second"]
    assert replay.next("first").gpu_j_per_unit == pytest.approx(first.gpu_j_per_unit, rel=1e-4)
    assert replay.remaining == 1
    with pytest.raises(gputally.Error, match="second"):
        replay.next("third")


def test_the_log_is_whole_after_any_exit(in_new_process, tmp_path):
    def job():
        import multiprocessing

        warnings.filterwarnings("ignore", ".*use of fork")
        sys.meter = gputally.Meter(simulated_gpus=1, log="log.csv")
        child = multiprocessing.get_context("fork").Process(
            target=lambda: sys.meter.window("child").end()
        )
        child.start()
        child.join()
        sys.meter.window("parent").end()

    in_new_process(job)
    names = [window.name for window in gputally.WindowReplay(tmp_path / "log.csv").windows]
    assert names == ["child", "parent"]


def test_stability():
    # The standard error is 1/sqrt(2), and Student's t for 4 degrees of freedom is 2.776.
    result = gputally.stability_of([100, 102, 98, 101, 99])
    assert (result.mean, result.is_stable) == (100, True)
    assert result.margin == pytest.approx(2.776 / 2**0.5, rel=1e-3)
    assert not gputally.stability_of([100, 102, 98, 101, 99], tolerance=0.01).is_stable


def test_a_benchmark_gives_energy_per_call(in_new_process, nvidia):
    def job():
        import pickle

        warnings.simplefilter("ignore")
        times = {"cooldown_s": 0, "warmup_s": 0, "trial_s": 0.4, "budget_s": 2}
        result = gputally.benchmark(gputally.Meter(), lambda: time.sleep(0.01), **times)
        assert pickle.loads(pickle.dumps(result)) == result
        return result.to_dict()

    result = in_new_process(job, env=nvidia(Gpu(power_w=200)).env)
    assert result["s_per_call"]["mean"] >= 0.01
    assert result["j_per_call"]["mean"] == pytest.approx(
        200 * result["s_per_call"]["mean"], rel=0.1
    )
    json.dumps(result)


def test_a_benchmark_passes_on_what_its_work_raises(meter):
    with pytest.raises(ZeroDivisionError):
        gputally.benchmark(meter, lambda: 1 / 0, cooldown_s=0)


def test_a_resting_benchmark_can_be_interrupted(in_new_process):
    def job():
        import signal

        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        try:
            gputally.benchmark(gputally.Meter(simulated_gpus=1), int, cooldown_s=600, budget_s=6000)
        except KeyboardInterrupt:
            return "interrupted"

    assert in_new_process(job) == "interrupted"


def test_tokens_from_a_server_in_the_same_process(meter, own_port):
    tokens = 1000

    class Metrics(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"vllm:generation_tokens_total %d\n" % tokens)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", own_port), Metrics) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        counter = gputally.WorkCounter(f"127.0.0.1:{own_port}", interval_s=0.1)
        wait_until(lambda: counter.total == 0)
        with meter.window("serving") as window:
            # Waits for a reading inside the window, so that none of the work is spread outside it.
            counter.between(time.time(), time.time())
            tokens += 250
            wait_until(lambda: counter.total == 250)
        result = counter.with_units(window)
        server.shutdown()
    assert (result.units, counter.unit) == (pytest.approx(250), "token")
    assert result.gpu_j_per_unit == pytest.approx(window.gpu_energy_j / 250)
