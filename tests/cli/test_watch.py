"""`gputally watch` as a source of CSV and JSON."""

import csv
import json
import os
import signal
import subprocess
from datetime import datetime
from pathlib import Path

import pytest
from pytest import approx  # noqa: PT013
from standin.nvml import Gpu, square
from standin.sysfs import Rapl
from watchers import SLURM, inference_server, system_with_process, watching

POWER_CAP_AND_HEAT = 0x4 | 0x20


def frames_of(gputally, *flags, env):
    done = gputally.run("watch", "--json", *flags, env=env)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def test_json_lines_hold_each_reading_and_end_with_the_total(gputally, nvidia, tmp_path):
    driver = nvidia(
        Gpu(power_w=250, clock_reasons=POWER_CAP_AND_HEAT, processes=[(77, 2048), (78, None)]),
        Gpu(power_w=80, sensors={"gpu_temperature_c": None}),
    )
    env = driver.env | SLURM | system_with_process(tmp_path, 77, "python3")
    frames, messages = frames_of(gputally, "--count", 3, "--interval", 0.5, env=env)
    assert [(each["schema"], each["last"]) for each in frames] == [(1, False)] * 2 + [(1, True)]
    last = frames[-1]
    busy, idle = last["gpus"]
    assert last["elapsed_s"] >= 1.5
    assert last["gpu_energy_j"] == approx(330 * last["elapsed_s"], rel=0.1)
    assert (last["node"], last["simulated"], last["work"]) == ("n1", False, None)
    assert last["labels"]["hpc_job_name"] == SLURM["SLURM_JOB_NAME"]
    assert (busy["uuid"], busy["basis"]) == (driver.uuid(0), "measured")
    assert (busy["gpu_util_pct"], busy["memory_used_mib"]) == (90, 10_240)
    assert (busy["throttled_by"], idle["throttled_by"]) == (["power-cap", "heat"], [])
    assert busy["processes"] == [
        {"pid": 77, "name": "python3", "memory_mib": 2048},
        {"pid": 78, "name": None, "memory_mib": None},
    ]
    assert (idle["gpu_util_pct"], idle["gpu_temperature_c"]) == (0, None)
    assert "All GPUs" in messages


def test_power_is_the_mean_of_the_interval_and_not_a_glimpse(gputally, nvidia):
    driver = nvidia(Gpu(power_w=square(300, 100, period_s=0.05), repeats=True))
    frames, _ = frames_of(gputally, "--count", 2, env=driver.env)
    assert [each["gpus"][0]["power_w"] for each in frames] == approx([200, 200], rel=0.15)


def test_a_duration_need_not_be_a_whole_number_of_intervals(gputally):
    frames, messages = frames_of(
        gputally, "--simulate=1", "--interval=1h", "--duration=0.3", env={}
    )
    (frame,) = frames
    assert 0.3 <= frame["elapsed_s"] < 30
    assert (frame["simulated"], frame["gpus"][0]["basis"]) == (True, "modelled")
    assert "SIMULATED" in messages


def test_report_reads_the_csv(gputally, nvidia, save):
    env = nvidia(Gpu(power_w=250), Gpu(power_w=80)).env | SLURM
    text = gputally.run("watch", "--count", 6, "--interval", 0.4, env=env).stdout
    rows = list(csv.DictReader(text.splitlines()))
    assert [row["gpu"] for row in rows] == ["0", "1"] * 6
    assert (rows[0]["job"], rows[0]["cpu_power_w"], rows[0]["throttled_by"]) == ("4242", "", "none")
    span = datetime.fromisoformat(rows[-1]["time"]) - datetime.fromisoformat(rows[0]["time"])

    report = gputally.report(save(text, "watch.csv"))
    telemetry = report["telemetry"]
    assert (report["inputs"][0]["rows"], report["inputs"][0]["rejected"]) == (12, 0)
    assert (telemetry["samples"], telemetry["gpus"]) == (12, 2)
    assert telemetry["metrics"]["gpu_util_pct"]["mean"] == 45
    assert telemetry["metrics"]["memory_used_mib"]["mean"] == 10_240
    assert telemetry["energy_j"] == approx(330 * span.total_seconds(), rel=0.1)


@pytest.mark.parametrize("gpus", [0, 2])
def test_report_counts_the_cpus_of_the_csv_once(gputally, nvidia, save, tmp_path, gpus):
    env = nvidia(*[Gpu()] * gpus).env | {"GPUTALLY_SYSTEM_ROOT": str(tmp_path)}
    rapl = Rapl(tmp_path)
    rapl.zone("intel-rapl:0", "package-0", power_w=90)
    rapl.zone("intel-rapl:1", "package-1", power_w=60)
    rapl.zone("intel-rapl:0:0", "dram", power_w=12)
    with rapl:
        text = gputally.run("watch", "--count", 3, "--interval", 0.5, env=env).stdout
    telemetry = gputally.report(save(text, "watch.csv"))["telemetry"]
    assert (telemetry["samples"], telemetry["node_samples"]) == (3 * gpus, 3)
    # The counters stand still whenever this process is held up. One package alone is 40% less.
    assert telemetry["metrics"]["cpu_power_w"]["mean"] == approx(150, rel=0.3)
    assert telemetry["metrics"]["dram_power_w"]["mean"] == approx(12, rel=0.3)


def test_a_slice_has_its_share_of_the_energy(gputally, nvidia):
    driver = nvidia(Gpu(power_w=280, slices=[3, 4]))
    env = driver.env | {"CUDA_VISIBLE_DEVICES": driver.slice_uuid(0, 0)}
    (frame,), messages = frames_of(gputally, "--count", 1, env=env)
    (gpu,) = frame["gpus"]
    assert (gpu["basis"], gpu["gpu_util_pct"]) == ("apportioned", None)
    assert gpu["power_w"] == approx(280, rel=0.15)
    assert gpu["energy_j"] == approx(120 * frame["elapsed_s"], rel=0.15)
    assert "apportioned" in messages


def test_a_gpu_that_drops_out_is_null_and_stops_no_other(gputally, nvidia):
    driver = nvidia(Gpu(), Gpu())
    with watching(gputally, "--json", env=driver.env) as watcher:
        watcher.frame()
        driver.trigger(0, "lost")
        watcher.frame(lambda each: each["gpus"][0]["unobserved_s"] > 0)
        frame = watcher.frame()
        _, messages = watcher.finish()
    lost, sound = frame["gpus"]
    assert (lost["energy_j"], lost["power_w"], frame["gpu_energy_j"]) == (None, None, None)
    assert sound["energy_j"] == approx(200 * frame["elapsed_s"], rel=0.15)
    assert messages.count("GPU 0 dropped out") == messages.count("neither energy nor power") == 1
    assert "≥" in messages


def test_joules_per_token_with_and_without_idle_power(gputally, nvidia):
    with inference_server(tokens_per_s=1000) as url:
        flags = ("--units-url", url, "--idle-power", 50, "--count", 3)
        frames, messages = frames_of(gputally, *flags, env=nvidia(Gpu(power_w=250)).env)
    work = frames[-1]["work"]
    assert work["unit"] == "token"
    for stretch in (work, work["recent"]):
        assert stretch["gpu_j_per_unit"] == approx(0.25, rel=0.25)
        assert stretch["gpu_j_per_unit_above_idle"] == approx(0.2, rel=0.25)
        assert stretch["gpu_j_per_unit"] - stretch["gpu_j_per_unit_above_idle"] == approx(
            50 / stretch["units_per_s"]
        )
    assert "J/token" in messages


def test_a_server_that_is_down_gives_no_count_rather_than_0(gputally, nvidia, own_port):
    flags = ("--units-url", f"127.0.0.1:{own_port}", "--count", 2, "--interval", 0.2)
    frames, messages = frames_of(gputally, *flags, env=nvidia(Gpu()).env)
    assert (frames[-1]["work"]["units"], frames[-1]["work"]["gpu_j_per_unit"]) == (None, None)
    assert messages.count("cannot be reached") == 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it_with_a_last_line(gputally, nvidia, ending):
    def heed():
        signal.signal(ending, signal.SIG_DFL)

    with watching(gputally, "--json", env=nvidia(Gpu()).env, preexec_fn=heed) as watcher:
        watcher.frame()
        watcher.process.send_signal(ending)
        watcher.frame(lambda each: each["last"])
        assert watcher.process.wait(60) == 0


def test_a_closed_pipe_ends_it_without_waiting_for_the_next_row(gputally):
    command = [gputally.binary, "watch", "--simulate=1", "--interval=1h"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().startswith(b"time,")
            process.stdout.close()
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_a_reader_that_is_stuck_does_not_keep_it_from_ending(gputally):
    reader, writer = os.pipe2(os.O_NONBLOCK)
    os.write(writer, bytes(1 << 20))
    os.set_blocking(writer, True)
    with watching(gputally, "--simulate=1", "--listen=0", env={}, stdout=writer) as watcher:
        watcher.url()
        watcher.process.terminate()
        assert watcher.process.wait(60) == 0
    os.close(reader)
    os.close(writer)


def test_a_full_disk_is_an_error(gputally):
    with (
        Path("/dev/full").open("w") as full,
        watching(gputally, "--simulate=1", env={}, stdout=full) as watcher,
    ):
        assert "cannot write standard output: No space" in watcher.process.stderr.read()
        assert watcher.process.wait(60) == 1


def test_a_recording_holds_the_same_energy(gputally, nvidia, tmp_path):
    env = nvidia(Gpu(power_w=250)).env
    frames, _ = frames_of(gputally, "--record", tmp_path / "rec", "--count", 3, env=env)
    recorded_j = gputally.report(tmp_path / "rec")["telemetry"]["energy_j"]
    assert recorded_j == approx(250 * frames[-1]["elapsed_s"], rel=0.1)


def test_without_a_device_it_says_what_to_try(gputally):
    assert "--simulate" in gputally.error("watch")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--interval 0", "0.1 s or more"),
        ("--interval nan", "0.1 s or more"),
        ("--duration 1:30", "01:30:00"),
        ("--count 0", "--count"),
        ("--csv --json", "excludes"),
        ("--listen 70000", "cannot listen"),
        ("--push ftp://127.0.0.1:{}", "--push needs"),
        ("--label team", "is no label"),
        ("--label __name__=x", "is no label"),
        ("--label a-b=x", "is no label"),
        ("--label UUID=x", "itself"),
        ("--units-metric tokens", "--units-url"),
        ("--units-url 127.0.0.1:{}x", "needs the URL"),
    ],
)
def test_bad_usage(gputally, flags, cause, own_port):
    words = flags.format(own_port).split()
    assert cause in gputally.error("watch", "--simulate=1", *words, status=2)
