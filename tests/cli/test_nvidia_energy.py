"""What `run` makes of NVIDIA GPUs on which other tools go wrong."""

import contextlib
import json
import subprocess
import time

import pytest
from powers import about_mean_w
from standin.nvml import Gpu, Status

NO_COUNTER = {"GetTotalEnergyConsumption": Status.NOT_SUPPORTED}
NO_POWER = dict.fromkeys(["GetFieldValues", "GetPowerUsage"], Status.NOT_SUPPORTED)


@pytest.fixture
def job(gputally, tmp_path):
    """Runs a job for the length of a `with` block, after which the summary is filled in."""

    @contextlib.contextmanager
    def running(driver, **env):
        path = tmp_path / "summary.json"
        with subprocess.Popen(
            [gputally.binary, "run", "--summary", path, "--", "sh", "-c", "echo; cat"],
            env=gputally.env | driver.env | env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as process:
            process.stdout.readline()
            summary = {}
            yield summary
        assert process.returncode == 0
        summary |= json.loads(path.read_text())

    return running


def let_rounds_pass(driver, rounds=8):
    """Each round of readings, about ten a second, asks every GPU for its memory."""
    driver.wait_for_calls("GetMemoryInfo", rounds * len(driver.gpus))


def mean_powers_w(summary):
    elapsed_s = summary["elapsed_s"]
    return [about_mean_w(g["energy_j"], g["uncertainty_j"], elapsed_s) for g in summary["gpus"]]


def problems(summary):
    return {notice["id"] for notice in summary["notices"]}


@pytest.mark.parametrize(
    ("env", "powers_w"),
    [
        ({"CUDA_VISIBLE_DEVICES": "GPU-00000002-5d1e-4000-8000-000000000000"}, [300]),
        ({"CUDA_VISIBLE_DEVICES": "0,-1"}, [100]),
        ({"CUDA_VISIBLE_DEVICES": "1,GPU-00000001"}, [200]),
        ({"CUDA_VISIBLE_DEVICES": "MIG-00030001-5d1e-5000-8000-000000000000"}, [350 * 2 / 7]),
        ({"SLURM_JOB_ID": "7", "SLURM_JOB_GPUS": "1"}, [200]),
        ({"SLURM_JOB_ID": "7"}, []),
    ],
)
def test_a_job_is_charged_for_its_own_gpus(job, nvidia, env, powers_w):
    driver = nvidia(Gpu(100), Gpu(200), Gpu(300), Gpu(350, slices=[3, 2]))
    with job(driver, **env) as summary:
        if powers_w:
            driver.wait_for_calls("GetMemoryInfo", 8)
    assert mean_powers_w(summary) == powers_w


def test_each_gpu_uses_what_sensors_it_has(job, nvidia):
    failing = dict.fromkeys(["GetUtilizationRates", "GetClockInfo"], Status.NOT_FOUND)
    driver = nvidia(
        Gpu(200, errors=NO_COUNTER),
        Gpu(150, errors=NO_POWER),
        Gpu(250, errors=failing),
        Gpu(300, tick_s=0.01),
        Gpu(errors=NO_COUNTER | NO_POWER),
    )
    with job(driver) as summary:
        let_rounds_pass(driver)
    assert mean_powers_w(summary) == [200, 150, 250, 300, None]
    assert "energy-unobserved" in problems(summary)


@pytest.mark.parametrize("function", ["GetTotalEnergyConsumption", "GetPowerUsage"])
def test_four_functions_are_enough(job, nvidia, function):
    driver = nvidia(Gpu(), only=["Init", "GetCount", "GetHandleByIndex", function])
    with job(driver) as summary:
        time.sleep(1)
    assert mean_powers_w(summary) == [200]


@pytest.mark.parametrize(
    ("event", "powers_w", "problem"),
    [
        ("reset", [200, 300], "counter-jumped"),
        ("freeze", [200, 300], "counter-frozen"),
        ("lost", [None, 300], "device-lost"),
    ],
)
def test_a_fault_in_one_gpu_gives_no_wrong_figure(job, nvidia, event, powers_w, problem):
    driver = nvidia(Gpu(200), Gpu(300))
    with job(driver) as summary:
        let_rounds_pass(driver, 4)
        driver.trigger(0, event)
        let_rounds_pass(driver, 18)
    assert mean_powers_w(summary) == powers_w
    assert problem in problems(summary)


@pytest.mark.parametrize("scale", [5, 1 / 15.3, 1500])
def test_a_counter_on_the_wrong_scale_gives_way_to_power(job, nvidia, scale):
    driver = nvidia(Gpu(200, counter_scale=scale))
    with job(driver) as summary:
        let_rounds_pass(driver, 30)
    # A meter that is held up at the start misdates a tick or two, which then seem plausible.
    assert summary["gpu_energy_j"] == pytest.approx(200 * summary["elapsed_s"], rel=0.3)
    assert problems(summary) & {"counter-contradicted", "counter-jumped"}


def test_a_counter_that_disagrees_with_power_is_shown(job, nvidia):
    driver = nvidia(Gpu(327 / 5, counter_scale=187 / 327))
    with job(driver) as summary:
        let_rounds_pass(driver, 60)
    assert "counter-disagrees" in problems(summary)


def test_a_hung_driver_holds_up_no_job_and_gives_no_figure(job, nvidia):
    driver = nvidia(Gpu())
    with job(driver) as summary:
        let_rounds_pass(driver, 3)
        driver.trigger(0, "hang")
    assert mean_powers_w(summary) == [None]
    assert "driver-hung" in problems(summary)
