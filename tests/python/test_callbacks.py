"""The callbacks, with the real frameworks on the CPU and the stand-in for NVML."""

import csv
import gzip
import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from standin import amd_smi
from standin.nvml import Gpu

import gputally
from gputally.callbacks import Capture, LoopCallback
from gputally.callbacks._usage import Device, Job, Rank, Usage

HERE = Path(__file__).resolve().parent


@pytest.fixture
def driver(nvidia):
    return nvidia(Gpu(power_w=100), Gpu(power_w=250))


@pytest.fixture
def launch(frameworks_python, driver, tmp_path, own_port):
    """Runs a job on GPUs of 100 W and 250 W, and gives what each rank printed."""

    def run(job, *arguments, ranks=1):
        env = os.environ | driver.env
        env |= {"PYTHONPATH": str(Path(gputally.__file__).parent.parent), "HF_HUB_OFFLINE": "1"}
        env |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(own_port)}
        env |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
        processes = []
        for rank in range(ranks):
            place = dict.fromkeys(["RANK", "LOCAL_RANK"], str(rank))
            place |= dict.fromkeys(["WORLD_SIZE", "LOCAL_WORLD_SIZE"], str(ranks))
            processes.append(
                subprocess.Popen(
                    [frameworks_python, HERE / "jobs" / job, *arguments],
                    env=env | place if ranks > 1 else env,
                    cwd=tmp_path,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
        try:
            outputs = [process.communicate(timeout=400)[0] for process in processes]
        finally:
            for process in processes:
                process.kill()
        assert [process.returncode for process in processes] == [0] * ranks
        assert [driver.settings(gpu).limit_w for gpu in (0, 1)] == [400, 400]
        return outputs

    return run


def assert_totals(totals, *, steps, unit, units, watts=350):
    energy_j = totals["energy_total/gpu_energy_j"]
    assert energy_j == pytest.approx(watts * totals["energy_total/elapsed_s"], rel=0.1)
    assert (totals["energy_total/steps"], totals[f"energy_total/{unit}s"]) == (steps, units)
    assert totals[f"energy_total/gpu_j_per_{unit}"] == pytest.approx(energy_j / units)


def assert_reports(logged, watts=350):
    reports = [each for each in logged if "energy/gpu_power_w" in each]
    assert reports
    assert reports[-1]["energy/gpu_power_w"] == pytest.approx(watts, rel=0.2)
    so_far_j = [each["energy/gpu_energy_j"] for each in reports]
    assert so_far_j == sorted(set(so_far_j))
    return reports


def assert_tuned(figures):
    """Under 200 W the two GPUs draw 300 W in place of 350 W."""
    assert (figures["power/found_limit_w"], figures["power/chosen_limit_w"]) == (400, 200)
    margin = 0.1 + figures["power/energy_saving_margin"]
    # The toy steps take as long as the machine's load lets them, so time is taken out.
    power_ratio = (1 - figures["power/energy_saving"]) / (1 + figures["power/slowdown"])
    assert power_ratio == pytest.approx(300 / 350, abs=margin)


def captured_steps(folder):
    """For each file, by name."""
    return {
        path.name: gzip.decompress(path.read_bytes()).count(b'"ProfilerStep#')
        for path in folder.iterdir()
    }


def rank_files(ranks, steps):
    return {f"rank{rank}.pt.trace.json.gz": steps for rank in range(ranks)}


def test_ranks_count_a_gpu_once_and_agree_on_its_limit(launch, driver, tmp_path):
    watts_by_visible = {"0,1 1,0": 350, "0 1": 350, "1 1": 250}
    outputs = list(map(json.loads, launch("plain_loop.py", *watts_by_visible, ranks=2)))
    runs = [output["runs"] for output in outputs]
    for watts, first, second in zip(watts_by_visible.values(), *runs, strict=True):
        assert_totals(first["totals"], steps=40, unit="sample", units=120, watts=watts)
        assert (second["totals"], second["logged"]) == (first["totals"], [])
        assert first["logged"][-1] == first["totals"]
        for report in assert_reports(first["logged"], watts):
            per_sample_j = report["energy/gpu_j_per_sample"]
            assert report["energy/gpu_j_per_step"] == pytest.approx(3 * per_sample_j)

    first, second = (output["tuned"] for output in outputs)
    assert_tuned(first["logged"][-1])
    assert second == first | {"logged": [], "gpus": 2}
    first, second = (output["zeus"] for output in outputs)
    assert second == first | {"gpus": 2}
    power_w = {each["power_limit"]: each["energy"] / each["time"] for each in first["measured"]}
    assert power_w == pytest.approx({700: 350, 450: 350, 200: 300}, rel=0.12)
    assert json.loads((tmp_path / "zeus.json").read_text())["measurements"] == first["measured"]

    assert captured_steps(tmp_path / "profile") == rank_files(2, steps=3)
    assert [output["captured"] for output in outputs] == [[[5] * 4, True]] * 2
    assert not (tmp_path / "second").exists()


# An epoch is 17 batches of 3 or 10 of 5; over two ranks, 9 of 6 or 5 of 10. A step is two batches.
@pytest.mark.parametrize(("ranks", "steps"), [(1, (18, 10)), (2, (10, 6))])
def test_hugging_face_trainer(launch, tmp_path, ranks, steps):
    runs = json.loads(launch("hugging_face.py", ranks=ranks)[0].splitlines()[-1])
    assert_totals(runs["sample"]["totals"], steps=steps[0], unit="sample", units=100)
    assert_totals(runs["token"]["totals"], steps=steps[1], unit="token", units=800)
    run = runs["sample"]
    assert all("loss" in report for report in assert_reports(run["logged"]))
    assert run["logged"][-1].items() >= run["totals"].items()
    assert [{k: v for k, v in each.items() if k != "step"} for each in run["history"]] == run[
        "logged"
    ]

    assert_tuned(runs["tuned"]["totals"])
    assert runs["tuned"]["told"].startswith(
        ("ssssssss-ssssssss-", "ssssssss-sssss-sss-")[ranks - 1]
    )
    assert runs["zeus"] == [700, 450, 200]
    assert captured_steps(tmp_path / "profile") == rank_files(ranks, steps=2)


def test_lightning_trainer(launch, tmp_path):
    told = launch("lightning_trainer.py")[0].split()[-1]
    assert told.startswith("ssssssss-ssss-")
    with (tmp_path / "tuned/metrics.csv").open() as file:
        assert_tuned({k: float(v) for k, v in list(csv.DictReader(file))[-1].items() if v})
    for ranks, steps, unit, units in [("1", 18, "sample", 100), ("2", 10, "token", 800)]:
        with (tmp_path / ranks / "metrics.csv").open() as file:
            rows = [{k: float(v) for k, v in row.items() if v} for row in csv.DictReader(file)]
        assert_totals(rows[-1], steps=steps, unit=unit, units=units)
        steps_with_loss = {row["step"] for row in rows if "loss" in row}
        assert {report["step"] for report in assert_reports(rows)} <= steps_with_loss
    # The run ends after two of the five steps, and what follows them counts as a third.
    assert captured_steps(tmp_path / "profile") == rank_files(2, steps=3)


def test_no_step_waits_for_a_counter(in_new_process, nvidia):
    def job():
        import resource

        from gputally.callbacks import LoopCallback

        def times_asleep():
            return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw

        loop = LoopCallback(lambda _: None, every=1)
        before = times_asleep()
        for _ in range(5000):
            loop.step(2)
        return times_asleep() - before, loop.finish()

    sleeps, totals = in_new_process(job, env=nvidia(Gpu()).env)
    # A wait in each step would be 5000. The few that there are come from meeting at a lock.
    assert sleeps < 500
    assert (totals["energy_total/steps"], totals["energy_total/samples"]) == (5000, 10_000)


def test_simulated_figures_say_so_and_uncounted_work_has_no_mean():
    loop = LoopCallback(meter=gputally.Meter(simulated_gpus=1), every=None)
    loop.step(4)
    time.sleep(0.01)
    loop.step()
    keys = ["elapsed_s", "steps", "gpu_energy_j", "gpu_power_w", "gpu_j_per_step"]
    assert list(loop.finish()) == [f"simulated_energy_total/{key}" for key in keys]
    with pytest.raises(gputally.Error, match="has finished"):
        loop.step()


def test_a_capture_that_cannot_be_made_is_a_warning(monkeypatch, tmp_path):
    monkeypatch.setenv("GPUTALLY_CAPTURE_UNTIL", "soon")
    with pytest.warns(gputally.MeterWarning, match="could not be captured"):
        loop = LoopCallback(meter=gputally.Meter(simulated_gpus=1), capture=Capture(tmp_path))
    loop.step()
    assert loop.finish()["simulated_energy_total/steps"] == 1
    with pytest.raises(gputally.Error, match="cannot capture 0 steps"):
        Capture(tmp_path, count=0)


def summed(*ranks):
    """Takes (machine, {device: joules}) for each rank."""
    job = Job([Rank(machine, list(devices)) for machine, devices in ranks])
    usages = [Usage(1, 1, 1, list(d.values()), [None] * len(d)) for _, d in ranks]
    return job.sum_over_ranks(usages).energies()


def test_a_cpu_counts_once_for_each_machine():
    on_a, on_b = {Device("cpu", "a package-0"): 30}, {Device("cpu", "b package-0"): 50}
    assert summed(("a", on_a), ("a", on_a), ("b", on_b), ("b", on_b)) == {"cpu_energy_j": 80}


def test_slices_of_a_gpu_add_up_but_one_slice_counts_once():
    small, large = (
        {Device("gpu", "g", 2 / 7, ("MIG-a",)): 20},
        {Device("gpu", "g", 3 / 7, ("MIG-b",)): 30},
    )
    assert summed(("a", small), ("a", large), ("a", large)) == {"gpu_energy_j": pytest.approx(50)}
    both = {Device("gpu", "g", 5 / 7, ("MIG-a", "MIG-b")): 50}
    assert summed(("a", small), ("a", both)) == {"gpu_energy_j": pytest.approx(50)}


@pytest.mark.parametrize(("dies", "energy_j"), [((0, 1), 500), ((1, 1), 250)])
def test_dies_that_a_cgroup_hands_out_count_once_each(in_new_process, tmp_path, dies, energy_j):
    """Each rank calls its die GPU 0, and has the same variables."""

    def job():
        from gputally.callbacks._devices import describe_rank

        return describe_rank(gputally.Meter(cpus=[])).devices[0]

    ranks = []
    for rank, die in enumerate(dies):
        gpu = amd_smi.mi250(500)
        gpu[1 - die].is_allowed = False
        env = amd_smi.machine(tmp_path / f"root{rank}", *gpu) | {"ROCR_VISIBLE_DEVICES": "0"}
        seen = Device(*in_new_process(job, env=env))
        ranks.append(("a", {seen._replace(parts=tuple(seen.parts)): 250}))
    assert summed(*ranks) == {"gpu_energy_j": pytest.approx(energy_j)}


@pytest.mark.parametrize("second", [{}, {Device("gpu", "h"): None}])
def test_what_one_machine_misses_has_no_total(second):
    assert summed(("a", {Device("gpu", "g"): 20}), ("b", second)) == {}
