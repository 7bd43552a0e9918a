"""`gputally.BatchSizeTuner`, in memory and on a file that processes share."""

import math
import random
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import gputally as package

EPOCHS = {16: 30, 32: 14, 64: 10, 128: 13, 256: 20}
PROGRAM = f"""
import os, signal, sys, gputally
EPOCHS = {EPOCHS}
def tuner():
    return gputally.BatchSizeTuner(list(EPOCHS), 128, max_power_w=200, state=sys.argv[1])
"""


def make(**options):
    return package.BatchSizeTuner(list(EPOCHS), 128, **{"max_power_w": 200} | options)


def train(tuner, noise=0):
    """An epoch takes 2 s at 100 W, and so costs 300 J."""
    trial, epoch = tuner.ask(), 1
    needed = EPOCHS[trial.batch_size] + noise
    while tuner.report(trial, epoch, 2.0 * epoch, 200.0 * epoch, epoch == needed):
        epoch += 1
    return trial.batch_size


def outcomes(tuner):
    return [trial.outcome for trial in tuner.history()]


def run_program(text, state):
    return subprocess.run([sys.executable, "-c", PROGRAM + text, state], timeout=120).returncode


def test_the_fixed_interface_finds_the_best_size():
    tuner = package.BatchSizeTuner(
        list(EPOCHS), 128, max_epochs=100, max_power_w=200, eta=0.5, expected_runs=70, seed=1
    )
    assert tuner.best_batch_size is None
    sizes = [train(tuner) for _ in range(20)]
    assert (sizes[0], sizes[-5:], tuner.best_batch_size) == (128, [64] * 5, 64)
    first = tuner.history()[0]
    assert (first.number, first.outcome, first.epochs) == (1, "reached", 13)
    assert (first.time_s, first.energy_j, first.cost_j) == (26, 2600, 3900)


@pytest.mark.parametrize("policy", ["default", "zeus"])
def test_a_new_tuner_on_the_file_goes_on_as_one_in_memory_would(policy, state):
    noise = random.Random(1).choices(range(-3, 4), k=20)
    kept = make(policy=policy, seed=5)
    assert [train(make(policy=policy, seed=5, state=state), each) for each in noise] == [
        train(kept, each) for each in noise
    ]


def test_learning_rates_follow_the_size():
    tuner = make(policy="zeus")
    train(tuner)
    trial = tuner.ask()
    assert (trial.batch_size, trial.learning_rate(0.1, "linear")) == (64, 0.05)
    assert trial.learning_rate(0.1, "sqrt") == pytest.approx(0.1 / math.sqrt(2))


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        (type("OutOfMemoryError", (RuntimeError,), {})("Tried to allocate 2 GiB"), "out_of_memory"),
        (RuntimeError("CUDA error: out of memory \udcff"), "out_of_memory"),
        (MemoryError(), "out_of_memory"),
        (ValueError("a bad sample"), "crashed"),
        (KeyboardInterrupt(), "crashed"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_exception_ends_the_trial_and_goes_on(error, outcome):
    tuner = make()
    with pytest.raises(type(error)), tuner.ask():
        raise error
    with tuner.ask() as trial:
        assert trial.batch_size == (128 if outcome == "crashed" else 64)
        assert not tuner.report(trial, 1, 1, 1, reached_target=1)
    assert outcomes(tuner) == [outcome, "reached"]
    assert not tuner.report(trial, 2, 2, 2, False)
    assert tuner.history()[1].epochs == 1


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ((1, 9, 900), "epoch 1 cannot follow epoch 2. Count"),
        ((3, 2, 900), "time fell from 4 to 2"),
        ((3, 6, -1), "energy is -1"),
        ((3, math.inf, 900), "time is inf"),
        ((3, 6, None), "has no energy"),
        ((3, 6, math.nan), "has no energy"),
    ],
)
def test_an_impossible_report_changes_nothing(report, cause):
    tuner = make()
    trial = tuner.ask()
    assert tuner.report(trial, 2, 4, 400, False)
    with pytest.raises(package.Error, match=cause):
        tuner.report(trial, *report, True)
    assert tuner.report(trial, 2, 4, 400, False)
    assert [(each.epochs, each.cost_j) for each in tuner.history()] == [(2, 600)]


def test_time_alone_needs_no_energy():
    tuner = make(eta=0)
    tuner.report(tuner.ask(), 1, 5, None, True)
    assert [(each.energy_j, each.cost_j) for each in tuner.history()] == [(None, 1000)]


@pytest.mark.parametrize(
    "options",
    [
        *[{"max_power_w": None}, {"max_power_w": math.nan}, {"eta": 1.1}, {"beta": 0}],
        *[{"max_epochs": 0}, {"window": -1}, {"policy": "best"}, {"expected_runs": 2**62}],
    ],
    ids=str,
)
def test_impossible_settings_leave_no_file(options, state):
    with pytest.raises(package.Error):
        make(state=state, **options)
    assert not state.exists()


def test_jobs_and_tuners_are_kept_apart(state):
    train(make(state=state))
    with pytest.raises(package.Error, match=r"was begun with eta 0\.5"):
        make(state=state, eta=1)
    assert outcomes(make(state=state, eta=1, job="it's another")) == []
    assert outcomes(make(state=state, expected_runs=9)) == ["reached"]
    for other in (make(), make(state=state, job="other")):
        with pytest.raises(package.Error, match="another"):
            make(state=state).report(other.ask(), 1, 1, 1, True)


def test_a_killed_process_has_crashed_and_its_size_is_soon_avoided(state):
    for _ in range(2):
        killed = run_program("tuner().ask(); os.kill(os.getpid(), signal.SIGKILL)", state)
        assert killed == -signal.SIGKILL
    tuner = make(state=state)
    assert train(tuner) != 128
    assert outcomes(tuner) == ["crashed", "crashed", "reached"]


@pytest.mark.parametrize("policy", ["default", "zeus"])
def test_a_silent_trial_holds_nothing_up_and_may_still_come_back(policy):
    tuner = make(policy=policy)
    train(tuner)
    silent, talking = tuner.ask(), tuner.ask()
    for _ in range(20):
        tuner.report(talking, 1, 1, 1, False)
        train(tuner)
    assert (outcomes(tuner)[1:3], tuner.best_batch_size) == (["crashed", "running"], 64)
    tuner.report(silent, 12, 24, 2400, True)
    assert outcomes(tuner)[1] == "reached"


def test_processes_share_a_file_from_its_creation_and_across_a_fork(state):
    text = """
mine = tuner()
child = os.fork()
for _ in range(8):
    trial = mine.ask()
    epochs = EPOCHS[trial.batch_size]
    mine.report(trial, epochs, 2.0 * epochs, 200.0 * epochs, True)
sys.exit(os.waitpid(child, 0)[1] != 0 if child else 0)
"""
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: run_program(text, state), range(3))) == [0] * 3
    tuner = make(state=state)
    assert [trial.number for trial in tuner.history()] == list(range(1, 49))
    assert (set(outcomes(tuner)), tuner.best_batch_size) == ({"reached"}, 64)
    with closing(sqlite3.connect(state)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert state.stat().st_mode & 0o777 == 0o600


def test_threads_share_a_tuner(state):
    tuner = make(state=state)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: train(tuner), range(16)))
    assert len(outcomes(tuner)) == 16
    assert set(outcomes(tuner)) <= {"reached", "stopped"}


def test_each_size_is_measured_at_its_own_tuned_power_limit(state, monkeypatch):
    text = """
meter = gputally.Meter()
sizes = gputally.BatchSizeTuner([32, 64], 64, eta=1, policy="zeus", beta=None, state=sys.argv[1])
seen = []
for _ in range(3):
    with sizes.ask() as trial:
        profile = f"{sys.argv[1]}.{trial.batch_size}.json"
        power = gputally.PowerTuner("energy", profile=profile, limit_step_w=150)
        with power, meter.window("trial") as so_far:
            gputally.simulate_work(0.3)
            while power.result.state == "searching":
                gputally.simulate_work(0.02)
                power.step()
            sizes.report(trial, 1, so_far.elapsed_s, so_far.gpu_energy_j, True)
            assert power.result.chosen_limit_w < power.result.found_limit_w
            seen.append(power.result.is_from_profile)
assert seen == [False, False, True], seen
assert all(0 < trial.energy_j < 400 * trial.time_s for trial in sizes.history())
"""
    monkeypatch.setenv("GPUTALLY_SIMULATE", "1")
    assert run_program(text, state) == 0
