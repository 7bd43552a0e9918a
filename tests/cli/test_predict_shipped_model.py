"""The shipped model and its method, against GPUMemNet's measurements."""

import csv
import json
import zlib
from ast import literal_eval
from pathlib import Path
from statistics import fmean

import pytest
from labelled_runs import as_csv, mlp, predictions

SHIPPED = Path(__file__).resolve().parents[2] / "src/formats/fitted/shipped_model.json"
LABELS = {"smact": "Avg SMACT", "smocc": "Avg SMOCC", "memory_mib": "Max GPU Memory (MiB)"}
TARGETS = {
    "mlp": {"smact": 0.015, "smocc": 0.009, "memory_mib": 0.01},
    "cnn": {"smact": 0.03, "smocc": 0.02, "memory_mib": 0.07},
    "transformer": {"memory_mib": 0.07},
}
ENCODER = (
    "num_classes:10_embedding_size:256_num_layers:4_num_heads:8_ff_hidden_size:1024_"
    "seq_length:256_input_size:300000"
)
STALE = "the formula or a reader has changed since the model was fitted: run `make model`"


@pytest.fixture(scope="module")
def tables(shared_data):
    def read(family):
        with (shared_data / f"predict/split/{family}_train.csv").open() as file:
            return list(csv.DictReader(file))

    return {family: read(family) for family in TARGETS}


def is_scored(row):
    return row.get("Status") != "OOM_CRASH" and row["Activations-Params"] != "[]"


def judge(gputally, save, rows, quantities, *flags):
    """Each quantity's errors, and whether its intervals held, on rows shown without labels."""
    rows = list(filter(is_scored, rows))
    hidden = ("Avg ", "Max GPU", "Status")
    bare = [{key: row[key] for key in row if not key.startswith(hidden)} for row in rows]
    predicted = predictions(gputally, save(as_csv(bare)), "--gpu", "a100-40gb", *flags)
    for quantity in quantities:
        errors, held = [], []
        for row, each in zip(rows, predicted, strict=True):
            label, figure = float(row[LABELS[quantity]]), each[quantity]
            if label >= 0:
                errors.append(abs(figure["value"] - label) / (label if "mib" in quantity else 1))
                held.append(figure["low"] <= label <= figure["high"])
        yield quantity, errors, held


def test_the_shipped_model_still_matches_the_code(gputally, tables, save):
    lessons = json.loads(SHIPPED.read_text())["lessons"]
    fitted = {(each["family"], each["quantity"]): each["fitted_error"] for each in lessons}
    for family, rows in tables.items():
        for quantity, errors, _ in judge(gputally, save, rows, TARGETS[family]):
            assert fmean(errors) == pytest.approx(fitted[family, quantity], rel=1e-4), STALE


def test_the_shipped_model_is_small_and_has_every_constant(gputally, save, tmp_path):
    rows = [mlp([width, 9], 8) | {"Avg SMACT": 0.1} for width in range(1, 30)]
    fresh = tmp_path / "fresh.json"
    gputally.run("predict", "fit", save(as_csv(rows)), "-o", fresh, "--method", "formula")
    shipped, new = (list(json.loads(path.read_text())["constants"]) for path in (SHIPPED, fresh))
    assert shipped == new, STALE
    assert SHIPPED.stat().st_size < 500 * 1024


def test_the_method_meets_its_targets_on_networks_held_out(gputally, tables, save, tmp_path):
    """One fold of five, split and scored here. `make bench-predict` does all five."""

    def is_held_out(row):
        layers = literal_eval(row["Activations-Params"])
        weights = [size for name, _, size in layers if name.lower() in ("linear", "conv2d")]
        return zlib.crc32(repr(weights).encode()) % 5 == 0

    held_out = {family: [] for family in tables}
    for family, rows in tables.items():
        training = []
        for row in rows:
            (held_out[family] if is_held_out(row) else training).append(row)
        save(as_csv(training), f"training/{family}.csv")
    model = tmp_path / "model.json"
    gputally.run("predict", "fit", tmp_path / "training", "-o", model)

    all_held = []
    for family, targets in TARGETS.items():
        rows = held_out[family]
        for quantity, errors, held in judge(gputally, save, rows, targets, "--model", model):
            assert fmean(errors) <= targets[quantity], (family, quantity)
            all_held += held
    assert 0.85 <= fmean(all_held) <= 0.95


def test_real_cnns_keep_the_formulas_memory(gputally, shared_data, save):
    bare = save(json.dumps(json.loads(SHIPPED.read_text()) | {"lessons": []}))
    paths = sorted((shared_data / "predict/real_models/summaries").glob("*_64.model"))
    assert paths
    formula = predictions(gputally, *paths, "--batch-size", 64, "--model", bare)
    for each, alone in zip(predictions(gputally, *paths, "--batch-size", 64), formula, strict=True):
        assert each["memory_mib"]["value"] == alone["memory_mib"]["value"]
        assert [each[key]["coverage"] for key in ("memory_mib", "smact")] == [None, None]


def test_what_has_no_labels_is_uncalibrated(gputally, save):
    encoder = {"Batch Size": 8, "Filename": ENCODER, "Embedding Size": 256}
    (perceptron,) = predictions(gputally, save(as_csv([mlp([2000, 1000, 500, 100], 500)])))
    (transformer,) = predictions(gputally, save(as_csv([encoder])))
    quantities = ("smact", "smocc", "drama", "memory_mib", "energy_per_step_j")
    assert [perceptron[key]["calibrated"] for key in quantities] == [True, True, False, True, False]
    assert [key for key in quantities if transformer[key]["calibrated"]] == ["memory_mib"]


def test_coverage_is_claimed_only_for_runs_like_those_it_was_measured_on(gputally, tables, save):
    def coverages(rows, *flags, verdict="yes"):
        predicted = predictions(gputally, save(as_csv(rows)), *flags)
        return {each["memory_mib"]["coverage"] for each in predicted if each["verdict"] == verdict}

    encoders = tables["transformer"][:5]
    assert None not in coverages(encoders)
    assert coverages(encoders, "--attention", "eager") == {None}
    assert coverages(encoders, "--settings", save("[predict]\ncontext_mib = 500\n")) == {None}
    too_large = [row for row in tables["cnn"][:200] if row["Status"] == "OOM_CRASH"]
    assert coverages(too_large, verdict="no") == {None}
