"""No fault in measuring changes the job or its status."""

import fcntl
import os
import resource
import signal
import subprocess
import time

import pytest
from runs import WAITS, has_ended, warnings
from standin.nvml import Gpu, Status
from waits import wait_until

JOB = ["sh", "-c", "echo out; exit 3"]


def wait_for_some_energy(driver):
    """The meter knows none until the counter's second tick, which can come after three rounds."""
    driver.wait_for_calls("GetUtilizationRates", 10)


@pytest.mark.parametrize(
    ("flags", "env", "warning"),
    [
        (["--settings", "absent.toml"], {}, "settings-ignored"),
        ([], {"GPUTALLY_TIMEZONE": "Nowhere/Land"}, "settings-ignored"),
        (["--carbon", "absent.csv"], {}, "rate-missing"),
        (["--devices", "7"], {}, "devices-unmeasured"),
        ([], {"GPUTALLY_SIMULATE": "many"}, "devices-unmeasured"),
        (["--record", "/dev/null/recordings"], {}, "recording-incomplete"),
        (["--html", "/dev/full"], {}, "output-unwritten"),
        (["--units-url", "ftp://"], {}, "work-uncounted"),
    ],
)
def test_a_bad_setting_or_output_is_a_warning(start, nvidia, flags, env, warning):
    run = start(*flags, *JOB, env=nvidia(Gpu()).env | env).wait(3)
    assert (run.stdout, run.summary["exit_code"]) == ("out\n", 3)
    assert warnings(run.summary)[warning]["text"] in run.stderr


def test_files_that_never_answer_hold_up_nothing(start, nvidia, tmp_path):
    # Opening a pipe that has no other end blocks, as a hung mount does.
    for name in ("settings.toml", "run.html"):
        os.mkfifo(tmp_path / name)
    flags = ["--settings", "settings.toml", "--html", "run.html"]
    summary = start(*flags, "sleep", 0.5, env=nvidia(Gpu()).env).wait().summary
    assert {"settings-ignored", "output-unwritten"} <= set(warnings(summary))
    assert summary["gpu_energy_j"] == pytest.approx(200 * summary["elapsed_s"], rel=0.2)


def test_a_limit_on_file_size_is_a_warning(start):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    run = start("--simulate", 1, "--record", "rec", *JOB, preexec_fn=limit).wait(3)
    assert run.words.count("File too large") == 2
    assert [path.name for path in run.summary_path.parent.iterdir()] == ["rec"]


def test_a_driver_that_will_not_load(start, nvidia):
    driver = nvidia(Gpu(), errors={"Init": Status.DRIVER_NOT_LOADED})
    summary = start(*JOB, env=driver.env).wait(3).summary
    assert (summary["gpus"], list(warnings(summary))) == ([], ["driver-unusable"])


def test_the_job_does_not_wait_for_a_driver_that_hangs(start, nvidia):
    driver = nvidia(Gpu(hang_at_s=0))
    summary = start(*WAITS, env=driver.env).ready().end(3).wait(3).summary
    assert summary["gpu_energy_j"] is None
    assert "driver-hung" in warnings(summary)


def test_a_driver_that_wakes_late_leaves_the_energy_unknown(start, nvidia):
    driver = nvidia(Gpu(hang_at_s=0))
    run = start(*WAITS, env=driver.env).ready()
    time.sleep(0.5)
    driver.trigger(0, "wake")
    wait_for_some_energy(driver)
    summary = run.end().wait().summary
    [gpu] = summary["gpus"]
    assert (gpu["energy_j"], "late-start" in warnings(summary)) == (None, True)
    seen_s = summary["elapsed_s"] - gpu["unobserved_s"]
    assert gpu["observed_j"] == pytest.approx(200 * seen_s, rel=0.3)


def test_a_driver_that_hangs_midway(start, nvidia):
    driver = nvidia(Gpu())
    run = start(*WAITS, env=driver.env).ready()
    wait_for_some_energy(driver)
    driver.trigger(0, "hang")
    summary = run.end(3).wait(3).summary
    assert (summary["gpu_energy_j"], "driver-hung" in warnings(summary)) == (None, True)
    [gpu] = summary["gpus"]
    seen_s = summary["elapsed_s"] - gpu["unobserved_s"]
    assert seen_s > 0.3
    assert gpu["observed_j"] == pytest.approx(200 * seen_s, rel=0.3)


def test_a_crash_of_the_measuring_process(start, nvidia):
    run = start(*WAITS, env=nvidia(Gpu()).env).ready()
    measuring = run.children()[0]
    os.kill(measuring, signal.SIGKILL)
    wait_until(lambda: has_ended(measuring))
    summary = run.end(3).wait(3).summary
    assert (summary["exit_code"], summary["gpu_energy_j"]) == (3, None)
    assert "measuring-died" in warnings(summary)


@pytest.mark.parametrize("stream", ["closed", "broken", "full"])
def test_a_useless_standard_error(start, stream):
    reader, writer = os.pipe()
    options = {"stderr": writer}
    if stream == "closed":
        options = {"stderr": subprocess.DEVNULL, "preexec_fn": lambda: os.close(2)}
    if stream == "full":
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    else:
        os.close(reader)
    run = start("--simulate", 1, *JOB, **options).wait(3)
    assert (run.stdout, run.summary["exit_code"]) == ("out\n", 3)
    os.close(writer)
    if stream == "full":
        os.close(reader)
