"""What `gputally predict` advises holds when it is tried."""

import json
import math
import random
import shlex
from itertools import groupby, pairwise

import pytest
from predicting import SMALL, config, llama, prediction, result

FIGURES = ("smact", "smocc", "drama", "memory_mib", "step_s", "energy_per_step_j")


def random_job(save, seed):
    """A decoder of any size from a toy to 20 billion parameters, and options for it."""
    pick = random.Random(seed).choice
    heads = pick([4, 16, 40])
    shape = llama(128 * heads, 384 * heads, pick([2, 12, 48]), heads, pick([4, heads]), 32000, 4096)
    options = [
        f"--gpu {pick(['a100-40gb', 'h100', 'l4', 'mi300x'])}",
        f"--precision {pick(['fp32', 'bf16', 'pure-bf16'])}",
        f"--sequence-length {pick([64, 512, 4096])}",
        pick(["", "--attention eager"]),
        pick(
            [
                "",
                "--inference --new-tokens 64",
                "--checkpointing --accumulation 4",
                "--lora-rank 8 --quantisation int4",
                "--gpus 8 --sharding zero3",
                "--gpus 4 --sharding zero1 --optimizer sgd",
            ]
        ),
    ]
    return save(json.dumps(shape)), " ".join(options)


@pytest.mark.parametrize("seed", range(12))
def test_figures_hold_together(gputally, save, seed):
    job = random_job(save, seed)
    whole = result(gputally, *job, "--batch-size 4")
    (only,) = whole["predictions"]
    for key in FIGURES:
        assert 0 <= only[key]["low"] <= only[key]["value"] <= only[key]["high"]
        assert only[key]["calibrated"] or only[key]["coverage"] is None
    for key in ("memory_mib", "step_s"):
        assert sum(only[key]["parts"].values()) == pytest.approx(only[key]["value"])
    assert (only["verdict"] == "yes") == (only["memory_mib"]["high"] <= only["capacity_mib"])
    assert only["fits"] == (only["needed_mib"] <= only["capacity_mib"])
    assert (only["verdict"], only["fits"]) not in [("yes", False), ("no", True)]

    for _, rows in groupby(whole["sweep"], lambda row: row["gpu"]):
        assert all(a["memory_mib"] <= b["memory_mib"] for a, b in pairwise(rows))

    largest = only["largest_safe_batch"]
    assert largest == 0 or prediction(gputally, *job, f"--batch-size {largest}")["verdict"] == "yes"
    assert prediction(gputally, *job, f"--batch-size {largest + 1}")["verdict"] != "yes"

    fitting = [row["capacity_mib"] for row in whole["placements"] if row["verdict"] == "yes"]
    assert (only["smallest_gpu"] or {}).get("capacity_mib") == min(fitting, default=None)


def tried(gputally, whole):
    """By each finding's id, the prediction that its command gives."""
    return {
        finding["id"]: prediction(gputally, *shlex.split(finding["command"])[2:])
        for finding in whole["findings"]
        if finding["command"].startswith("gputally predict")
    }


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("gpt2", "--batch-size 48 --attention eager", {"smaller-batch", "shorter-sequence"}),
        ("llama-2-7b", "--batch-size 4", {"more-gpus", "larger-gpu", "lora"}),
        ("llama-2-7b", "--gpu h100 --gpus 8 --batch-size 1", {"sharding"}),
        ("llama-3-70b", "--gpu h100 --batch-size 1 --sequence-length 1024", {"qlora"}),
        ("llama-3-70b", "--gpu h100 --inference", {"more-gpus", "quantisation"}),
    ],
)
def test_every_remedy_fits_when_it_is_tried(gputally, save, name, options, expected):
    whole = result(gputally, config(save, name), options)
    assert (whole["predictions"][0]["verdict"], whole["predictions"][0]["sbatch"]) == ("no", None)
    remedies = tried(gputally, whole)
    assert expected <= remedies.keys()
    assert {each["verdict"] for each in remedies.values()} == {"yes"}


def test_a_job_on_the_edge_is_to_be_tried(gputally):
    largest = prediction(gputally, SMALL)["largest_safe_batch"]
    whole = result(gputally, SMALL, f"--batch-size {largest + 1}")
    assert whole["answer"][0].startswith("It may fit, and probably does:")
    assert whole["findings"][-1]["command"] == (
        "sbatch --gres=gpu:a100-40gb:1 --time=00:15:00 job.sh"
    )


def test_a_slice_is_named_beside_a_smaller_card(gputally):
    whole = result(gputally, SMALL, "--gpu h200 --inference --precision fp32")
    commands = {finding["id"]: finding["command"] for finding in whole["findings"]}
    assert commands["slice"] == "sbatch --gres=gpu:1g.18gb:1 job.sh"
    assert commands["smaller-gpu"] == whole["predictions"][0]["smallest_gpu"]["sbatch"]


def test_a_smaller_batch_keeps_the_samples_in_a_step(gputally):
    whole = result(gputally, SMALL, "--batch-size 90 --accumulation 2")
    setup = tried(gputally, whole)["smaller-batch"]["setup"]
    assert setup["batch_size"] * setup["accumulation"] == 180


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--precision fp32 --batch-size 2", "mixed-precision"),
        ("--sequence-length 16 --batch-size 1", "larger-batch"),
        ("--batch-size 2 --loader-time 3000ms", "data-loading"),
    ],
)
def test_a_speed_up_is_faster_when_it_is_tried(gputally, options, expected):
    whole = result(gputally, SMALL, options)
    faster = tried(gputally, whole)[expected]
    assert faster["verdict"] == "yes"
    assert faster["samples_per_s"] >= 1.25 * whole["predictions"][0]["samples_per_s"]


@pytest.mark.parametrize(
    ("length", "steps"),
    [
        ("--steps 50k", 50_000),
        # A step takes 2 x 4 x 3 = 24 samples, of 1,000 tokens each.
        ("--samples 1000 --epochs 3", 42 * 3),
        ("--tokens 1.2B", 50_000),
    ],
)
def test_the_whole_run(gputally, length, steps):
    options = "--gpus 2 --batch-size 4 --accumulation 3 --sequence-length 1000"
    only = prediction(gputally, SMALL, options, length)
    run, step = only["run"], only["step_s"]
    assert run["steps"] == steps
    assert run["time_s"]["value"] == pytest.approx(steps * step["value"])
    assert run["gpu_hours"] == pytest.approx(2 * steps * step["value"] / 3600)
    quarters = math.ceil((steps * step["high"] + 600) / 900)
    assert run["time_limit_s"] == 900 * quarters
    assert f" --time={quarters // 4:02}:{quarters % 4 * 15:02}:00 " in only["sbatch"]


def test_a_sweep_has_each_batch_size_on_each_gpu(gputally):
    rows = result(gputally, SMALL, "--sweep-gpus l4,h200 --sweep-batch-sizes 1024,1")["sweep"]
    seen = [(row["gpu"].split("-")[0], row["batch_size"], row["verdict"]) for row in rows]
    assert seen == [("l4", 1, "yes"), ("l4", 1024, "no"), ("h200", 1, "yes"), ("h200", 1024, "no")]
    assert [row["samples_per_s"] is None for row in rows] == [False, True, False, True]


@pytest.mark.parametrize(
    ("options", "risk"),
    [
        ("--batch-size 1 --loader-time 30", "low"),
        ("--batch-size 4 --gpu h200", "high"),
        ("--batch-size 1 --gpu a100-40gb:2g.10gb", "no-room"),
    ],
)
def test_sharing_is_graded(gputally, options, risk):
    whole = result(gputally, SMALL, SMALL, options)
    highs = [each["memory_mib"]["high"] for each in whole["predictions"]]
    assert whole["sharing"]["memory_mib"] == pytest.approx(sum(highs) + 2048)
    assert whole["sharing"]["risk"] == risk


def test_the_answer_counts_each_verdict(gputally):
    whole = result(gputally, SMALL, SMALL, "--batch-size 1,4096")
    assert whole["answer"][0] == "Of 2 networks, 1 fits and 1 does not fit."


def test_three_that_cannot_share_may_do_so_in_pairs(gputally):
    sharing = result(gputally, SMALL, SMALL, SMALL, "--batch-size 1,1,64")["sharing"]
    assert sharing["risk"] == "no-room"
    full = [
        (pair["first"], pair["second"]) for pair in sharing["pairs"] if pair["risk"] == "no-room"
    ]
    assert full == [(1, 3), (2, 3)]
