"""What `gputally run` measures and says."""

import http.server
import json
import os
import subprocess
import threading
import time

import pytest
from runs import WAITS, ids, warnings
from standin.nvml import Gpu, Status

BUSY, IDLE = 250, 50
SW_THERMAL_SLOWDOWN = 0x20


def test_energy_is_power_times_time_on_the_visible_gpus_only(start, nvidia):
    driver = nvidia(Gpu(power_w=100), Gpu(power_w=200), Gpu(power_w=300))
    run = start("--", "sleep", 1, env=driver.env | {"CUDA_VISIBLE_DEVICES": "2,0"}).wait()
    summary = run.summary
    assert (summary["schema"], summary["exit_code"], summary["complete"]) == (1, 0, True)
    assert summary["elapsed_s"] >= 1
    assert [gpu["uuid"] for gpu in summary["gpus"]] == [driver.uuid(2), driver.uuid(0)]
    for gpu, watts in zip(summary["gpus"], [300, 100], strict=True):
        assert gpu["energy_j"] == pytest.approx(watts * summary["elapsed_s"], rel=0.1)
        assert (gpu["basis"], gpu["peak_memory_mib"]) == ("measured", 10240)
        assert 0 <= gpu["uncertainty_j"] < gpu["energy_j"]
    assert summary["gpu_energy_j"] == pytest.approx(sum(g["energy_j"] for g in summary["gpus"]))
    assert [gpu["util_share"] for gpu in summary["gpus"]] == pytest.approx([0.9, 0])
    assert run.stdout == ""
    assert "2 GPUs used" in run.words
    assert run.summary_path.stat().st_mode & 0o777 == 0o600


def test_without_a_gpu_the_job_runs_and_nothing_is_zero(start):
    run = start("sh", "-c", "echo out; exit 3").wait(3)
    summary = run.summary
    assert (run.stdout, summary["exit_code"], summary["gpus"]) == ("out\n", 3, [])
    assert summary["gpu_energy_j"] is summary["cpu_energy_j"] is summary["gpu_hours"] is None
    assert summary["unknown_reasons"]["gpu_energy_j"] == "No GPU was found."
    assert list(warnings(summary)) == ["no-gpu"]
    assert "No GPU was found" in run.words


def test_a_gpu_without_sensors_makes_the_total_unknown(start, nvidia):
    refusals = ["GetTotalEnergyConsumption", "GetPowerUsage", "GetFieldValues"]
    driver = nvidia(Gpu(), Gpu(errors=dict.fromkeys(refusals, Status.NOT_SUPPORTED)))
    summary = start("sleep", 0.5, env=driver.env).wait().summary
    assert [gpu["energy_j"] is None for gpu in summary["gpus"]] == [False, True]
    assert summary["gpu_energy_j"] is None
    assert "energy-unobserved" in warnings(summary)


def test_a_slice_is_apportioned_and_not_called_idle(start, nvidia):
    driver = nvidia(Gpu(power_w=280, slices=[3, 4]))
    env = driver.env | {"CUDA_VISIBLE_DEVICES": driver.slice_uuid(0, 0)}
    summary = start("sleep", 2.2, env=env).wait().summary
    [gpu] = summary["gpus"]
    assert (gpu["basis"], gpu["share"]) == ("apportioned", pytest.approx(3 / 7))
    assert gpu["energy_j"] == pytest.approx(120 * summary["elapsed_s"], rel=0.1)
    assert (gpu["util_share"], summary["findings"]) == (None, [])


def test_simulated_gpus_are_labelled_everywhere(start, tmp_path):
    run = start("--simulate", 1, "--html", "run.html", "echo", "<b>x</b>").wait()
    assert (run.summary["simulated"], run.summary["gpus"][0]["basis"]) == (True, "modelled")
    assert "SIMULATED" in run.stderr
    page = (tmp_path / "run.html").read_text()
    assert "Simulated data" in page
    assert "<b>x</b>" not in page


def test_findings_name_the_unused_gpu_the_tail_and_the_heat(start, nvidia):
    driver = nvidia(
        Gpu(power_w=BUSY, clock_reasons=SW_THERMAL_SLOWDOWN),
        Gpu(power_w=IDLE),
        Gpu(power_w=[(2, BUSY), (1, IDLE)]),
    )
    run = start("sleep", 4.5, env=driver.env | {"SLURM_JOB_ID": "5", "SLURM_JOB_GPUS": "0,1,2"})
    summary = run.wait().summary
    assert ids(summary["findings"]) == ["unused-gpus", "idle-tails", "throttled-gpus"]
    unused, tail, _ = summary["findings"]
    assert unused["gpu_hours"] * 3600 == pytest.approx(summary["elapsed_s"], rel=0.1)
    assert (unused["title"], unused["command"]) == ("GPU 1 never worked", "#SBATCH --gres=gpu:2")
    assert tail["gpu_hours"] * 3600 == pytest.approx(summary["phases"][2]["idle_tail_s"])
    assert summary["gpus"][1]["idle_power_w"] == pytest.approx(IDLE, rel=0.2)
    assert "#SBATCH --gres=gpu:2" in run.stderr


def test_cost_and_carbon_follow_the_settings_and_name_their_sources(start, nvidia, save):
    settings = save(
        'currency = "EUR"\nprice_per_kwh = 0.25\npue = 1.5\nprice_per_gpu_hour = 2\n', "site.toml"
    )
    driver = nvidia(Gpu(), Gpu())
    run = start("--settings", settings, "--carbon", 400, "sleep", 0.3, env=driver.env).wait()
    summary = run.summary
    facility_kwh = 1.5 * summary["gpu_energy_j"] / 3.6e6
    assert summary["cost"]["electricity"] == pytest.approx(0.25 * facility_kwh)
    assert summary["carbon"]["co2e_g"] == pytest.approx(400 * facility_kwh)
    assert summary["cost"]["gpu_time"] == pytest.approx(4 * summary["elapsed_s"] / 3600, rel=0.05)
    assert summary["currency"] == "EUR"
    assert "400" in summary["carbon"]["source"]
    assert summary["carbon"]["source"] in run.words


@pytest.mark.parametrize(
    "count",
    [
        ["--units", 500, "sleep", 0.5],
        ["--units-file", "n", "sh", "-c", "echo 200 > n; sleep 0.5; echo 500 >> n"],
    ],
)
def test_energy_per_unit_with_and_without_idle_power(start, nvidia, count):
    driver = nvidia(Gpu(power_w=200))
    run = start("--idle-power", 50, "--unit-name", "image", *count, env=driver.env).wait()
    work, energy_j = run.summary["work"], run.summary["gpu_energy_j"]
    assert (work["unit"], work["units"]) == ("image", 500)
    assert work["gpu_j_per_unit"] == pytest.approx(energy_j / 500)
    assert work["gpu_j_per_unit_above_idle"] == pytest.approx(0.75 * energy_j / 500, rel=0.1)
    assert "Per image" in run.words


@pytest.mark.parametrize(("content", "age_s"), [("12\n", 3600), ("nan\n", 0), ("", 0), ("-1", 0)])
def test_a_stale_or_garbled_count_is_not_used(start, save, content, age_s):
    path = save(content)
    os.utime(path, (time.time() - age_s,) * 2)
    summary = start("--simulate", 1, "--units-file", path, "true").wait().summary
    assert summary["work"]["units"] is summary["work"]["gpu_j_per_unit"] is None
    assert "work-uncounted" in warnings(summary)


def test_a_job_that_failed_has_not_done_the_work_that_was_planned(start, nvidia):
    run = start("--units", 500, "sh", "-c", "sleep 0.2; exit 1", env=nvidia(Gpu()).env).wait(1)
    assert run.summary["work"]["gpu_j_per_unit"] is None
    assert "work-uncounted" in warnings(run.summary)


def test_a_gpu_that_does_not_open_leaves_the_figures_incomplete(start, nvidia):
    driver = nvidia(Gpu(), Gpu(lost_at_s=0))
    summary = start("--units", 500, "sleep", 0.2, env=driver.env).wait().summary
    assert "gpu-unopened" in warnings(summary)
    assert (summary["complete"], summary["work"]["gpu_j_per_unit"]) == (False, None)


def test_a_gpu_that_drops_out_is_not_said_never_to_have_worked(start, nvidia):
    driver = nvidia(Gpu(power_w=IDLE))
    run = start(*WAITS, env=driver.env).ready()
    time.sleep(2.5)
    driver.trigger(0, "lost")
    time.sleep(1)
    assert ids(run.end().wait().summary["findings"]) == []
    assert "idle throughout" not in run.words


def test_one_reading_does_not_show_that_a_gpu_never_worked(start, nvidia):
    run = start("--interval", 60, "sleep", 2.2, env=nvidia(Gpu(power_w=IDLE)).env).wait()
    assert (ids(run.summary["findings"]), "idle throughout" in run.words) == ([], False)


def test_tokens_come_from_an_inference_servers_counter(start, nvidia):
    tokens = [1000]
    scraped = threading.Semaphore(0)

    class Server(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = f"vllm:generation_tokens_total {tokens[0]}\n".encode()
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
            scraped.release()

    def await_new_scrapes():
        while scraped.acquire(blocking=False):
            pass
        assert all(scraped.acquire(timeout=60) for _ in range(2))

    with http.server.HTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"127.0.0.1:{server.server_port}"
        run = start("--units-url", url, *WAITS, env=nvidia(Gpu()).env).ready()
        await_new_scrapes()
        tokens[0] += 640
        await_new_scrapes()
        summary = run.end().wait().summary
        server.shutdown()
    assert (summary["work"]["unit"], summary["work"]["units"]) == ("token", 640)
    assert summary["work"]["gpu_j_per_unit"] == pytest.approx(summary["gpu_energy_j"] / 640)


@pytest.mark.parametrize("flag", ["-q", "--json"])
def test_quiet_leaves_only_warnings_and_a_dash_is_standard_output(gputally, flag):
    done = gputally.run("run", flag, "--simulate", 1, "--summary", "-", "true")
    assert (json.loads(done.stdout)["exit_code"], done.stderr) == (0, "")


@pytest.mark.parametrize("stream", ["/dev/stderr", "/dev/fd/1", "/proc/self/fd/2"])
def test_a_summary_on_a_stream_leaves_the_jobs_log_in_place(gputally, tmp_path, stream):
    line = [gputally.binary, "run", "-q", "--simulate=1", "--summary", stream, "echo", "epoch 1"]
    with (tmp_path / "log").open("w") as log:
        subprocess.run(line, stdout=log, stderr=log, env=gputally.env, check=True)
    first, summary = (tmp_path / "log").read_text().split("\n", 1)
    assert (first, json.loads(summary)["exit_code"]) == ("epoch 1", 0)


@pytest.mark.parametrize(
    "args", [[], ["--"], ["--bogus", "true"], ["--interval", "nan", "true"], ["--units=-1", "true"]]
)
def test_a_wrong_line_has_status_125(start, args):
    assert "gputally" in start(*args).wait(125).stderr
