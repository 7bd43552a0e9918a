"""`predict calibrate`, from a run's samples to the predictions that follow."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import pytest
from labelled_runs import as_csv, json_of, mlp, predictions


def dcgmi(*samples, gpu=0):
    """Each sample is SMACT, SMOCC, DRAMA and the memory in MiB."""
    lines = [f"GPU {gpu}  " + "  ".join(map(str, sample)) for sample in samples]
    return "\n".join(["#Entity  SMACT  SMOCC  DRAMA  FBUSD", "ID", *lines, ""])


class Site:
    def __init__(self, gputally, save, file):
        self.gputally, self.save, self.file = gputally, save, file
        self.flags = ["--gpu", "a100-40gb", "--calibrations", file]

    def network(self, width):
        return self.save(as_csv([mlp([width] * 5, 256)]), f"{width}.csv")

    def calibrate(self, network, samples, *flags):
        return json_of(self.gputally, "calibrate", network, self.save(samples), *self.flags, *flags)

    def refusal(self, samples, *flags, status=1):
        arguments = [self.network(900), self.save(samples), *self.flags, *flags]
        return self.gputally.error("predict", "calibrate", *arguments, status=status)

    def predict(self, network, *flags):
        return predictions(self.gputally, network, *self.flags, *flags)[0]

    def uncalibrated(self, network, *flags):
        return predictions(self.gputally, network, "--calibrations", "none", *flags)[0]

    def add_memory(self, width, excess_mib):
        network = self.network(width)
        said_mib = self.uncalibrated(network)["memory_mib"]["value"]
        return self.calibrate(network, dcgmi((0, 0, 0.2, round(said_mib + excess_mib))))


@pytest.fixture
def site(gputally, save, tmp_path):
    return Site(gputally, save, tmp_path / "site/calibrations.json")


def figures(result):
    return {each["quantity"]: each for each in result["figures"]}


def test_means_are_kept_with_and_without_idle_time(site):
    busy = dcgmi((0, 0, 0, 500), (0.4, 0.2, 0, 3000), (0.8, 0.3, 0.1, 3100), (0, 0.1, 0, 0))
    idle = dcgmi((0, 0, 0, 9000), gpu=1)
    run = figures(site.calibrate(site.network(900), busy + idle))
    both = {key: (run[key]["measured"], run[key]["wall_clock"]) for key in run}
    assert both["smact"] == pytest.approx((0.6, 0.3))
    assert both["smocc"] == pytest.approx((0.2, 0.15))
    assert both["drama"] == pytest.approx((0.1, 0.025))
    assert both["memory_mib"] == (3100, None)
    assert both["step_s"] == (None, None)
    (stored,) = json.loads(site.file.read_text())["runs"]
    assert (stored["measured"]["smact"], stored["wall_clock"]["smact"]) == pytest.approx((0.6, 0.3))


def test_one_run_corrects_its_network_at_other_batch_sizes(site):
    network = site.network(900)
    site.calibrate(network, dcgmi((0.5, 0.2, 0.3, 3000)), "--step-time", 0.25)
    same = site.predict(network)
    measured = {"smact": 0.5, "drama": 0.3, "memory_mib": 3000, "step_s": 0.25}
    assert {key: same[key]["value"] for key in measured} == pytest.approx(measured)
    assert (same["drama"]["calibrated"], same["drama"]["coverage"]) == (True, None)
    assert not same["energy_per_step_j"]["calibrated"]

    before, doubled = site.uncalibrated(network), site.uncalibrated(network, "--batch-size", 512)
    after = site.predict(network, "--batch-size", 512)
    rise = doubled["smact"]["value"] - before["smact"]["value"]
    more_mib = doubled["memory_mib"]["value"] - before["memory_mib"]["value"]
    assert after["smact"]["value"] == pytest.approx(0.5 + rise)
    assert after["memory_mib"]["value"] == pytest.approx(3000 + more_mib, abs=more_mib / 10)

    for other in ([site.network(901)], [network, "--precision", "bf16"]):
        assert site.predict(*other)["memory_mib"] == site.uncalibrated(*other)["memory_mib"]


@pytest.mark.parametrize(("loader_s", "applies"), [(0.1, True), (0.3, True), (0.2, False)])
def test_a_loader_is_the_same_for_a_batch_or_for_a_sample(site, loader_s, applies):
    """A sweep takes the loader's time in proportion to the batch."""
    network = site.network(900)
    site.calibrate(network, dcgmi((0.5, 0.2, 0.3, 3000)), "--loader-time", 0.1)
    tripled = [network, "--batch-size", 768, "--loader-time", loader_s]
    before, after = (each(*tripled)["memory_mib"] for each in (site.uncalibrated, site.predict))
    assert (after != before) == applies


def test_a_small_run_with_a_lean_context_does_not_shrink_a_large_batch(site):
    """Newer stacks hold 1.2 GiB less at every batch size, which is most of a small run."""
    network, large = site.network(900), ["--batch-size", 1_200_000]
    said_mib = site.uncalibrated(network)["memory_mib"]["value"]
    site.calibrate(network, dcgmi((0.5, 0, 0, round(said_mib - 1200))))
    before, after = (each(network, *large) for each in (site.uncalibrated, site.predict))
    assert before["memory_mib"]["value"] > 20_000
    for key in ("value", "high"):
        assert after["memory_mib"][key] == pytest.approx(before["memory_mib"][key] - 1200, rel=0.03)


def test_a_simulated_run_gives_way_to_a_real_one(site):
    network = site.network(900)
    site.calibrate(network, dcgmi((0.5, 0, 0, 9000)))
    site.file.write_text(site.file.read_text().replace('"simulated": false', '"simulated": true'))
    assert site.calibrate(network, dcgmi((0.5, 0, 0, 3000)))["calibrations"]["runs"] == 2
    memory = site.predict(network)["memory_mib"]
    assert (memory["value"], memory["calibrated"]) == (pytest.approx(3000), True)


def test_a_refit_to_large_networks_leaves_small_ones_a_context(site):
    for width in (15_000, 16_000, 17_000):
        site.add_memory(width, -4000)
    assert site.predict(site.network(100))["memory_mib"]["value"] > 200


def test_a_second_batch_size_adds_to_the_first_and_a_repeat_replaces(site):
    network = site.network(900)
    for batch, memory_mib in ((64, 9999), (64, 2000), (1024, 4000)):
        result = site.calibrate(network, dcgmi((0.5, 0, 0, memory_mib)), "--batch-size", batch)
    assert result["calibrations"]["runs"] == 2
    low, middle, high = (
        site.predict(network, "--batch-size", batch)["memory_mib"]["value"]
        for batch in (64, 256, 1024)
    )
    assert (low, high) == pytest.approx((2000, 4000))
    assert low < middle < high


def test_a_refit_is_adopted_only_while_it_wins_on_other_networks(site):
    def shift_mib():
        unseen = site.network(2500)
        values = [each(unseen)["memory_mib"]["value"] for each in (site.predict, site.uncalibrated)]
        return values[0] - values[1]

    site.add_memory(1000, -900)
    site.add_memory(2000, -1000)
    assert shift_mib() == 0
    result = site.add_memory(3000, -1100)
    assert shift_mib() == pytest.approx(-1000, abs=1)
    (refit,) = (each for each in result["refits"] if each["quantity"] == "memory_mib")
    assert (refit["networks"], refit["adopted"]) == (3, True)

    # These have nothing in common.
    site.add_memory(1000, 900)
    site.add_memory(2000, 0)
    assert shift_mib() == 0


def test_corrections_of_another_model_are_left_out(site, gputally):
    for width in (1000, 2000, 3000):
        site.add_memory(width, -1000)
    stored = json.loads(site.file.read_text())
    for each in stored["corrections"]:
        each["model"] = "older"
    site.file.write_text(json.dumps(stored))
    unseen = site.network(2500)
    result = json_of(gputally, unseen, *site.flags)
    assert "calibrations-stale" in [notice["id"] for notice in result["notices"]]
    assert result["predictions"][0]["memory_mib"] == site.uncalibrated(unseen)["memory_mib"]


def history():
    """Two jobs on two GPUs, as dcgm-exporter tells of them every ten seconds."""
    lines = []
    for tick in range(6):
        for gpu, job, smact in ((0, 71, 0.2 + tick / 10), (1, 72, 0.9)):
            labels = f'gpu="{gpu}",Hostname="n1",modelName="NVIDIA H100 PCIe",hpc_job="{job}"'
            readings = {"PROF_SM_ACTIVE": smact, "DEV_GPU_UTIL": 90, "DEV_POWER_USAGE": 200}
            for name, value in readings.items():
                lines.append(
                    f"DCGM_FI_{name}{{{labels}}} {value} {1_750_000_000_000 + tick * 10_000}"
                )
    return "\n".join([*lines, ""])


def test_one_run_is_picked_out_of_a_history(site):
    site.flags = site.flags[2:]
    network = site.network(900)
    assert "several jobs" in site.refusal(history())
    assert "no GPU" in site.refusal(history(), "--job", 73)
    run = figures(site.calibrate(network, history(), "--job", 71, "--step-time", 0.5))
    assert run["smact"]["measured"] == pytest.approx(0.45)
    assert run["energy_per_step_j"]["measured"] == pytest.approx(200 * 0.5)
    late = site.calibrate(network, history(), "--devices", 0, "--since", 1_750_000_035)
    assert figures(late)["smact"]["measured"] == pytest.approx(0.65)
    assert json.loads(site.file.read_text())["runs"][0]["gpu"] == "h100-80gb-pcie"
    named = site.calibrate(network, history(), "--job", 72, "--gpu", "l4")
    assert "gpu-differs" in [notice["id"] for notice in named["notices"]]


def test_a_recording_goes_into_the_usual_file_and_stays_simulated(gputally, save, tmp_path):
    env = {"XDG_CONFIG_HOME": str(tmp_path)}
    network = save(as_csv([mlp([900] * 5, 256)]))
    gputally.run("run", "--simulate", 1, "--record", tmp_path / "run", "--", "sleep", 2)
    arguments = [network, tmp_path / "run", "--gpu", "h100"]
    assert "SIMULATED" in gputally.run("predict", "calibrate", *arguments, env=env).stdout
    assert (tmp_path / "gputally/calibrations.json").exists()
    done = gputally.run("predict", network, "--gpu", "h100", "--json", env=env)
    memory = json.loads(done.stdout)["predictions"][0]["memory_mib"]
    assert "simulated" in memory["rests_on"]
    assert not memory["calibrated"]


def test_what_is_refused_leaves_the_file_as_it_was(site):
    good = dcgmi((0.5, 0.2, 0.3, 3000))
    site.calibrate(site.network(900), good)
    kept = site.file.read_text()
    assert "2 GPUs worked" in site.refusal(good + dcgmi((0.5, 0, 0, 10), gpu=1))
    assert "more than a100-40gb has" in site.refusal(dcgmi((0.5, 0, 0, 70_000)))
    assert "neither memory" in site.refusal("#Entity GPUTL\nID\nGPU 0 50\n")
    assert site.file.read_text() == kept
    for text, cause in ((kept.replace('"version": 1', '"version": 2'), "newer"), ("{", "whole")):
        site.file.write_text(text)
        assert cause in site.refusal(good)
        assert site.file.read_text() == text


def test_calibrations_at_the_same_time_lose_none(site):
    networks = [site.network(width) for width in range(900, 906)]
    with ThreadPoolExecutor(len(networks)) as pool:
        list(pool.map(lambda each: site.calibrate(each, dcgmi((0.5, 0, 0, 3000))), networks))
    assert len(json.loads(site.file.read_text())["runs"]) == len(networks)


def test_one_real_run_helps_at_the_other_batch_sizes(site, shared_data):
    folder = shared_data / "predict/real_models"
    with (folder / "cnn_memory.csv").open() as file:
        rows = list(csv.DictReader(file))
    before, after = [], []
    for row in rows:
        name = row["model"].replace("resnet", "resnet50")
        network = folder / f"summaries/{name}_{row['batch']}.model"
        measured_mib, flags = int(row["max_gpu_memory_mib"]), ["--batch-size", row["batch"]]
        if row["batch"] == "32":
            site.file.unlink(missing_ok=True)
            site.calibrate(network, dcgmi((0.5, 0, 0, measured_mib)), *flags)
            continue
        for errors, predict in ((before, site.uncalibrated), (after, site.predict)):
            errors.append(abs(predict(network, *flags)["memory_mib"]["value"] / measured_mib - 1))
    assert fmean(after) < fmean(before) * 0.75
