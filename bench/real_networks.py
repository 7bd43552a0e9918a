"""Scores `predict`'s formula on published runs of real networks, with a sample of timm's."""

import argparse
import csv
import importlib
import json
import random
import sys
import tempfile
from pathlib import Path

from harness import GPUTALLY, ROOT, Target, judge, print_table, run
from predict_accuracy import MOST_REAL_ERROR_PCT

import gputally


def link_children(source: Path, into: Path) -> None:
    into.mkdir(exist_ok=True)
    for child in source.iterdir():
        if not (into / child.name).exists():
            (into / child.name).symlink_to(child.resolve())


def trace_timm(table: Path, into: Path, count: int, seed: int) -> None:
    timm, torch = map(importlib.import_module, ("timm", "torch"))
    with table.open(newline="") as file:
        measured = {row["filename"].rpartition("_")[0] for row in csv.DictReader(file)}
    names = sorted(measured.intersection(timm.list_models()))
    into.mkdir()
    for name in random.Random(seed).sample(names, min(count, len(names))):
        try:
            with torch.device("meta"):
                model = timm.create_model(name)
            gputally.predict.trace(model, output=into / f"{name}.json")
        except (gputally.Error, RuntimeError) as error:
            print(f"{name} is left out: {error}", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data/predict")
    parser.add_argument("--timm", type=int, default=40, help="how many networks to trace")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        real_models = Path(name, "real_models")
        link_children(options.data / "real_models", real_models)
        link_children(options.data, Path(name))
        table = real_models / "timm_memory_faketensor.csv"
        trace_timm(table, real_models / "timm", options.timm, options.seed)
        alone = ["--method", "formula", "--baselines", "none", "--folds", "2"]
        done = run([GPUTALLY, "predict", "evaluate", name, *alone, "--json"])

    rows = [["Measurements", "Held out", "Runs", "Mean error", "Predicted to fit"]]
    targets = []
    for score in json.loads(done.output)["real_scores"]:
        error_pct, fit_pct = 100 * score["mean_error_fraction"], 100 * score["said_to_fit_fraction"]
        figures = [str(score["rows"]), f"{error_pct:.1f}%", f"{fit_pct:.0f}%"]
        rows.append([score["title"], score["held_out"], *figures])
        if limit := MOST_REAL_ERROR_PCT.get(score["id"]):
            targets.append(Target(f"{score['title']}: error, %", error_pct, "at most", limit))
        if score["id"] == "llm-foundry":
            targets.append(Target("LLM Foundry: predicted to fit, %", fit_pct, "at least", 95))
    print_table(rows)
    return judge(targets)


if __name__ == "__main__":
    sys.exit(main())
