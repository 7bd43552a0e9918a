"""`gputally tune batch`, as a shell script uses it."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

JOB = ["--sizes", "32,64,128", "--default", "64", "--max-power", "200", "--policy", "zeus"]
TRAINING = """dataset,network,batch_size,optimizer,learning_rate,run,target_metric,target_epoch
toy,net,16,sgd,0.1,1,0.5,3
toy,net,16,sgd,0.1,1,0.9,4
toy,net,32,sgd,0.1,1,0.9,4
toy,net,64,sgd,0.1,1,0.9,nan
toy,net,128,sgd,0.1,1,0.9,
other,net,16,sgd,0.1,1,0.9,1
"""
POWER = """dataset,network,batch_size,optimizer,power_limit,time_per_epoch,average_power
toy,net,16,sgd,200,1.5,200
toy,net,32,sgd,200,1,200
toy,net,32,sgd,100,2,100
toy,net,64,sgd,200,1,200
"""
REPLAY = ["--workload", "toy", "--target", "0.9", "--default", "32", "--policy", "zeus"]


@pytest.fixture
def batch(gputally, state):
    def run(verb, *flags, status=0):
        line = ["tune", "batch", verb, "--state-file", state, *flags]
        return gputally.error(*line, status=status) if status else gputally.run(*line).stdout

    return run


def report(batch, trial, epoch, *flags):
    """An epoch takes 2 s at 100 W, and so costs 300 J."""
    totals = ["--epoch", epoch, "--elapsed", f"{2000 * epoch}ms", "--energy", 200 * epoch]
    return batch("report", "--trial", trial, *totals, *flags).strip()


def test_asks_reports_and_shows_the_saving(batch, tmp_path):
    assert batch("ask", *JOB) == "1 64\n"
    assert json.loads(batch("history", "--json"))["saving"]["energy_j"] is None
    assert [report(batch, 1, 1), report(batch, 1, 10, "--reached")] == ["running", "reached"]
    assert batch("ask", "--learning-rate", "0.1", "--scaling", "linear") == "2 32 0.05\n"
    assert batch("report", "--trial", 2, "--crashed") == "crashed\n"
    assert json.loads(batch("ask", "--json")) == {
        "schema": 1,
        "trial": 3,
        "batch_size": 32,
        "learning_rate": None,
    }
    assert report(batch, 3, 6, "--reached") == "reached"
    assert batch("ask") == "4 128\n"
    assert report(batch, 4, 1, "--missed") == "missed"
    assert batch("ask") == "5 32\n"
    assert [report(batch, 5, 11), report(batch, 5, 12), report(batch, 5, 13)] == [
        *["running", "stopped", "stopped"]
    ]

    page = tmp_path / "page.html"
    history = json.loads(batch("history", "--json", "--html", page))
    assert (history["best_batch_size"], history["spent"]["cost_j"]) == (32, 29 * 300)
    assert history["saving"]["energy_j"] == (2 * 10 - 29) * 200
    assert [size["mean_cost_j"] for size in history["sizes"]] == [1800, 3000, None]
    assert "The cost of reaching the target" in page.read_text()
    assert "added 45%" in batch("history")


def test_a_file_of_version_1_is_read_for_ever_and_a_newer_one_refused(batch, state):
    with closing(sqlite3.connect(state)) as database:
        database.executescript(Path(__file__).with_name("state-v1.sql").read_text())
    history = json.loads(batch("history", "--json"))
    assert [trial["outcome"] for trial in history["trials"]] == [
        *["reached", "crashed", "reached", "out_of_memory", "running"]
    ]
    assert history["saving"]["cost_j"] == 1200
    assert report(batch, 5, 6, "--reached") == "reached"
    assert batch("ask", *JOB, "--job-name", "nightly") == "6 64\n"

    with closing(sqlite3.connect(state)) as database, database:
        database.execute("UPDATE schemas SET version = 99")
    before = state.read_bytes()
    assert "version 99" in batch("ask", status=1)
    assert state.read_bytes() == before


def test_mistakes_are_named(batch, state):
    assert "no state file" in batch("ask", status=1)
    assert "not one of the job's" in batch("ask", "--sizes", "8", "--default", "9", status=1)
    assert "--sizes" in batch("ask", "--eta", "1", status=2)
    assert "whole number" in batch("ask", "--sizes", "8,x", "--default", "8", status=2)
    assert not state.exists()
    batch("ask", *JOB, "--job-name", "<b>it's</b>")
    assert "<b>it" not in batch("history", "--html", "-")
    assert "one of <b>it's</b>" in batch("history", "--job-name", "other", status=1)
    assert "no trial 7" in batch("report", "--trial", 7, "--crashed", status=1)
    assert "--epoch" in batch("report", "--trial", 1, status=2)
    assert "no energy" in batch("report", "--trial", 1, "--epoch", 1, "--elapsed", 1, status=1)
    assert "both an input and an output" in batch("history", "--html", state, status=2)


@pytest.fixture
def replay(gputally, tmp_path):
    def run(training, power, *flags, status=0):
        (tmp_path / "training.csv").write_text(training)
        (tmp_path / "power.csv.gz").write_bytes(gzip.compress(power.encode()))
        line = ["tune", "batch", "replay", tmp_path / "training.csv", tmp_path / "power.csv.gz"]
        if status:
            return gputally.error(*line, *flags, status=status)
        return json.loads(gputally.run(*line, *flags, "--json").stdout)

    return run


@pytest.mark.parametrize("is_german", [False, True])
def test_replay_agrees_with_hand_arithmetic(replay, is_german):
    marks = str.maketrans(",.", ";," if is_german else ",.")
    result = replay(TRAINING.translate(marks), POWER.translate(marks), *REPLAY)
    assert (result["best_batch_size"], result["best_cost_j"]) == (32, 800)
    # Profiling 32 costs 50 J, 16 is run twice for 400 J more, and 64 fails after 8 epochs.
    assert result["regret_j"] == 50 + 2 * 400 + 8 * 200
    assert [size["expected_cost_j"] for size in result["sizes"]] == [1200, 800, None]
    assert len(result["recurrences"]) == 2 * 3 * 2
    assert "lacks them: 128" in json.dumps(result)


def test_replay_names_what_is_wrong_with_traces(replay):
    assert "other/net/sgd, toy/net/sgd" in replay(TRAINING, POWER, *REPLAY[2:], status=1)
    assert "one of 0.5, 0.9" in replay(TRAINING, POWER, *REPLAY[:2], *REPLAY[4:], status=1)
    assert "power.csv.gz:2: " in replay(TRAINING, POWER.replace("1.5", "-1"), *REPLAY, status=1)
    assert "no column target_metric" in replay(POWER, POWER, *REPLAY, status=1)
    assert "no recorded run" in replay(TRAINING, POWER, *REPLAY, "--max-epochs", 3, status=1)
