"""`doctor`'s report, and its self-test, each check of which is made to fail."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from standin import amd_smi, nvml, sysfs
from standin.nvml import Gpu, Status, square

CHECKS = ["answers", "counter-period", "counter-against-power", "nvidia-smi", "call-latency"]


@pytest.fixture
def program(save):
    """Makes a shell script in a folder that `self_test` has for its PATH."""

    def write(name, script=""):
        path = save(f"#!/bin/sh\n{script}\n", f"bin/{name}")
        path.chmod(0o755)
        return path

    return write


@pytest.fixture
def self_test(gputally, tmp_path):
    def run(env, duration_s=1, capture="capture.json"):
        flags = ["--check", "--json", "--duration", duration_s, "--capture", tmp_path / capture]
        done = gputally.run(
            "doctor", *flags, env=env | {"PATH": str(tmp_path / "bin")}, check=False
        )
        result = json.loads(done.stdout)
        result["status"] = done.returncode
        result["failed"] = [row["id"] for row in result["checks"] if row["result"] == "failed"]
        result["by_id"] = {row["id"]: row for row in result["checks"]}
        assert all(notice["remedy"] for notice in result["notices"])
        return result

    return run


def smi(driver, figures="200.31, 400.00, 40960, 61"):
    """Answers only the query that nvidia-smi's manual would have it answer in this form."""
    query = "--query-gpu=uuid,power.draw,enforced.power.limit,memory.total,temperature.gpu"
    asked = f"{query} --format=csv,noheader,nounits --id={driver.uuid(0)}"
    return f'[ "$*" = "{asked}" ] && echo "{driver.uuid(0)}, {figures}"'


def test_the_summary_says_what_can_and_cannot_be_measured(gputally, nvidia):
    no_counter = {"GetTotalEnergyConsumption": Status.NOT_SUPPORTED}
    blind = no_counter | dict.fromkeys(["GetFieldValues", "GetPowerUsage"], Status.NOT_SUPPORTED)
    driver = nvidia(Gpu(name="A100\x1b[2J"), Gpu(errors=no_counter), Gpu(errors=blind))
    done = gputally.run("doctor", env=driver.env)
    text = " ".join(done.stdout.split())
    assert "Energy can be measured for 2 GPUs." in text
    assert "Unsupported on GPU 1: energy counter and GPU memory power." in text
    assert "\x1b" not in text
    assert "GPU 2 tells neither energy nor power" in done.stderr
    assert "no RAPL zones" in done.stderr


def test_simulated_gpus_are_named_as_such(gputally):
    assert gputally.run("doctor", "--simulate", "2").stdout.startswith("SIMULATED")


@pytest.mark.parametrize(
    ("capabilities", "restricted", "expected"),
    [("0", 1, (False, False)), ("0", 0, (False, True)), ("00000000a82425fb", 1, (True, True)),
     # Root in a Docker container.
     ("00000000a80425fb", 1, (False, False))],
)  # fmt: skip
def test_tells_permissions(gputally, save, tmp_path, capabilities, restricted, expected):
    save(f"Name:\tgputally\nCapEff:\t{capabilities}\n", "proc/self/status")
    save(f"ResmanDebugLevel: 0\nRmProfilingAdminOnly: {restricted}\n", "proc/driver/nvidia/params")
    env = {"GPUTALLY_SYSTEM_ROOT": str(tmp_path)}
    result = json.loads(gputally.run("doctor", "--json", env=env).stdout)
    assert (result["permissions"]["set_limits"], result["permissions"]["profile"]) == expected
    assert ("profiling-forbidden" in [each["id"] for each in result["notices"]]) != expected[1]


def test_finds_profilers_on_path(gputally, program, save):
    nsys = program("nsys")
    save("Not executable.", "bin/ncu")
    result = json.loads(
        gputally.run("doctor", "--json", env={"PATH": f"/none::{nsys.parent}"}).stdout
    )
    assert [(tool["name"], tool["path"]) for tool in result["profilers"]] == [("nsys", str(nsys))]
    assert result["permissions"] == {"set_limits": None, "profile": None}


def test_a_sound_gpu_passes_every_check_by_reading_alone(self_test, nvidia, program):
    driver = nvidia(Gpu(tick_s=0.2))
    program("nvidia-smi", smi(driver))
    result = self_test(driver.env, duration_s=2)
    assert [(row["id"], row["result"]) for row in result["checks"]] == [
        (id, "passed") for id in CHECKS
    ]
    assert result["status"] == 0
    assert result["by_id"]["counter-period"]["value"] == pytest.approx(0.2, rel=0.2)
    assert result["by_id"]["counter-against-power"]["value"] == pytest.approx(1, rel=0.1)
    assert result["by_id"]["nvidia-smi"]["value"] == 4
    assert all(name.startswith(("Get", "Init", "SystemGet")) for name in driver.calls())


def test_varying_and_lagging_power_is_no_failure(self_test, nvidia):
    gpu = Gpu(square(400, 60, 1.7), repeats=True, compute_capability=90)
    result = self_test(nvidia(gpu, missing=["GetFieldValues"]).env)
    assert result["status"] == 0
    assert result["by_id"]["counter-against-power"]["result"] == "skipped"


def test_a_gpu_without_a_counter_passes_with_checks_skipped(self_test, nvidia):
    result = self_test(nvidia(Gpu(), missing=["GetTotalEnergyConsumption"]).env)
    assert [row["result"] for row in result["checks"]] == ["passed", *["skipped"] * 3, "passed"]


@pytest.mark.parametrize(
    ("gpu", "check"),
    [
        (Gpu(freeze_at_s=0), "counter-period"),
        (Gpu(tick_s=30), "counter-period"),
        # The report in Zeus's tracker of 187 J against 327 J, and a counter that Zeus lets pass.
        (Gpu(counter_scale=187 / 327), "counter-against-power"),
        (Gpu(counter_scale=5), "counter-against-power"),
        (Gpu(latency_s=0.03), "call-latency"),
        (Gpu(errors={"GetTotalEnergyConsumption": Status.UNKNOWN}), "answers"),
    ],
)
def test_a_faulty_gpu_fails_the_check_for_its_fault(self_test, nvidia, gpu, check):
    result = self_test(nvidia(gpu).env, duration_s=1.5)
    assert (result["status"], result["failed"]) == (3, [check])
    assert f"check-{check}" in [notice["id"] for notice in result["notices"]]


@pytest.mark.parametrize(
    ("event", "problem"),
    [("reset", "check-counter-period"), ("lost", "check-answers"), ("hang", "driver-hung")],
)
def test_a_fault_that_comes_half_way_fails_it(self_test, nvidia, event, problem):
    driver = nvidia(Gpu())
    with ThreadPoolExecutor() as pool:
        running = pool.submit(self_test, driver.env, 2)
        driver.wait_for_calls("GetTotalEnergyConsumption", 10)
        driver.trigger(0, event)
    assert running.result()["status"] == 3
    assert problem in [notice["id"] for notice in running.result()["notices"]]


@pytest.mark.parametrize(
    ("figures", "outcome", "found"),
    [
        ("[N/A], 400.00, [Insufficient Permissions], 60", "passed", "agrees on 2 figures"),
        ("[N/A], [N/A], [N/A], [N/A]", "skipped", "no figure to compare"),
        ("260.00, 400.00, 40960, 60", "failed", "GPU power differs"),
        ("200.00, 400.00, 81920, 60", "failed", "GPU memory differs"),
        ("Unknown Error", "failed", "not listed"),
    ],
)
def test_compares_with_nvidia_smi(self_test, nvidia, program, figures, outcome, found):
    driver = nvidia(Gpu())
    program("nvidia-smi", smi(driver, figures))
    row = self_test(driver.env)["by_id"]["nvidia-smi"]
    assert (row["result"], row["found"]) == (outcome, found)


def test_hardware_that_goes_unchecked_is_a_failure(self_test, nvidia, tmp_path):
    assert self_test(nvidia().env)["status"] == 3
    assert list(tmp_path.iterdir()) == []
    result = self_test(nvidia(Gpu(), Gpu(lost_at_s=0)).env)
    assert (result["status"], result["failed"]) == (3, ["answers"])
    assert self_test(nvidia(Gpu(), only=["Init", "GetCount", "GetHandleByIndex"]).env)[
        "failed"
    ] == ["answers"]


def test_the_stand_in_replays_a_capture(self_test, nvidia, tmp_path):
    odd = {"memory_temperature_c": None, "gpu_temperature_c": 77}
    gpu = Gpu(130, tick_s=0.25, counter_scale=2, name="Odd one", sensors=odd)
    original = self_test(nvidia(gpu).env, duration_s=2)
    capture = json.loads((tmp_path / "capture.json").read_text())
    assert (capture["format"], capture["schema"]) == ("gputally-capture", 1)

    # For longer than the capture, which so has to go round.
    replayed = self_test(nvml.environment(tmp_path / "capture.json"), 3, capture="again.json")
    assert replayed["devices"][0]["name"] == "Odd one"
    assert replayed["failed"] == original["failed"] == ["counter-against-power"]
    assert replayed["by_id"]["counter-period"]["value"] == pytest.approx(0.25, rel=0.2)
    assert replayed["by_id"]["counter-against-power"]["value"] == pytest.approx(2, rel=0.15)
    for before, after in zip(original["sensors"][1:], replayed["sensors"][1:], strict=True):
        assert (after["state"], after["value"]) == (before["state"], before["value"])


def test_refuses_bad_flags_before_it_waits(gputally, nvidia):
    driver = nvidia(Gpu())
    assert "--check" in gputally.error("doctor", "--duration", "2", status=2)
    assert "1 s or more" in gputally.error("doctor", "--check", "--duration", "nan", status=2)
    assert "file" in gputally.error("doctor", "--check", "--capture", "-", status=2)
    assert "cannot write" in gputally.error(
        "doctor", "--check", "--capture", "no/such", env=driver.env
    )
    assert not driver.calls()


def test_checks_every_kind_of_device_together(self_test, nvidia, tmp_path):
    env = nvidia(Gpu()).env | amd_smi.machine(tmp_path / "root", amd_smi.Gpu(counter_scale=5))
    rapl = sysfs.Rapl(tmp_path / "root")
    rapl.zone("intel-rapl:0", "package-0", power_w=50)
    with rapl:
        result = self_test(env, duration_s=1.5)
    found = [(device["device"], device["vendor"]) for device in result["devices"]]
    assert found == [("GPU 0", "nvidia"), ("GPU 1", "amd"), ("CPU 0", "rapl")]
    failed = [(row["device"], row["id"]) for row in result["checks"] if row["result"] == "failed"]
    assert ("GPU 1", "counter-against-power") in failed
    assert "GPU 0" not in dict(failed)
    assert "rapl-absent" not in [notice["id"] for notice in result["notices"]]


def test_a_counter_that_wraps_does_not_run_backwards(self_test, tmp_path):
    rapl = sysfs.Rapl(tmp_path / "root")
    rapl.zone("intel-rapl:0", "package-0", start_j=1, range_j=90, power_w=100)
    with rapl:
        result = self_test({"GPUTALLY_SYSTEM_ROOT": str(tmp_path / "root")})
    assert result["by_id"]["counter-period"]["result"] == "passed"
