"""Times the pipeline planner beside lowtime, and judges its plans against a linear programme's."""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import harness
from harness import Target
from pipeline_model import (
    PUBLISHED,
    Plan,
    at_highest_clock,
    made_up_profile,
    order_of,
    price,
    profile_text,
    read_profile,
)

LOWTIME = "lowtime==0.3.0"
PEERS = harness.WORK / LOWTIME.replace("==", "-")
STAGES = 8
STRAGGLER = 1.2


@dataclass(frozen=True)
class Case:
    path: Path
    blocking_w: float
    microbatches: int
    straggler: float = 1

    def command(self, *flags: str) -> harness.Command:
        goal = [f"--straggler={self.straggler}"] if self.straggler > 1 else []
        pipeline = [f"--microbatches={self.microbatches}", f"--blocking-power={self.blocking_w}"]
        return [harness.GPUTALLY, "tune", "pipeline", self.path, "--json", *pipeline, *goal, *flags]

    def peer(self, name: str) -> str:
        script = Path(__file__).with_name("pipeline_peers.py")
        # The margin is for the solver, which adds the same times in another order.
        numbers = map(str, [self.microbatches, self.blocking_w, self.deadline_s() + 1e-9])
        return harness.run([PEERS / "bin/python", script, name, self.path, *numbers]).output

    def price(self, plan: Plan | None, until_s: float = 0) -> tuple[float, float]:
        """Without a plan, that of the highest clocks."""
        profile, orders = read_profile(self.path), order_of("1f1b", STAGES, self.microbatches)
        plan = plan or at_highest_clock(profile, orders)
        return price(profile, orders, plan, self.blocking_w, until_s)

    def deadline_s(self) -> float:
        return self.straggler * self.price(None)[0]

    def saving_pct(self, energy_j: float) -> float:
        return 100 * (1 - energy_j / self.price(None, self.deadline_s())[1])

    def judge(self, plan: Plan) -> tuple[float, float]:
        """The per cent by which it is late, and the per cent that it saves."""
        time_s, energy_j = self.price(plan, self.deadline_s())
        return max(100 * (time_s / self.deadline_s() - 1), 0), self.saving_pct(energy_j)


def time_planners(path: Path, blocking_w: float, repeats: int, lowtime_size: int) -> list[Target]:
    large, small = Case(path, blocking_w, 96), Case(path, blocking_w, lowtime_size)
    runs = [
        (large, "gputally, one plan", large.command("--frontier-points=0")),
        (large, "gputally, with the frontier", large.command()),
        (small, "gputally, with the frontier", small.command()),
    ]
    timed = harness.measure([command for _, _, command in runs], repeats)
    results = [
        (case, name, run.wall_s, json.loads(run.output)["plan"])
        for (case, name, _), run in zip(runs, timed, strict=True)
    ]
    theirs = json.loads(small.peer("lowtime"))
    results.append((small, f"lowtime, {theirs['points']} points", theirs["wall_s"], theirs["plan"]))
    rows = [
        [str(case.microbatches), name, f"{wall_s:.2f} s", *(f"{x:.2f}%" for x in case.judge(plan))]
        for case, name, wall_s, plan in results
    ]
    print(f"{path.stem}, {STAGES} stages:\n")
    harness.print_table([["Microbatches", "Planner", "Time", "Slowdown", "Saved"], *rows])
    return [Target("Seconds for one plan of 96 microbatches", timed[0].wall_s, "at most", 2)]


def judge_savings(folder: Path) -> list[Target]:
    rows, lateness, leads = [], [], []
    shares: dict[str, list[float]] = {"A100": [], "A40": [], "straggler": []}
    for name, (blocking_w, published) in PUBLISHED.items():
        for microbatches, published_pct in published.items():
            row = [name, str(microbatches), f"{published_pct:.2f}%"]
            for straggler, kind in [
                (1, "A40" if "a40" in name else "A100"),
                (STRAGGLER, "straggler"),
            ]:
                case = Case(folder / f"{name}.csv", blocking_w, microbatches, straggler)
                late_pct, saved_pct = case.judge(
                    json.loads(harness.run(case.command()).output)["plan"]
                )
                shares[kind].append(100 * saved_pct / case.saving_pct(float(case.peer("bound"))))
                lateness.append(round(late_pct, 10))
                leads += [saved_pct - published_pct] if straggler == 1 else []
                row += [f"{saved_pct:.2f}%", f"{shares[kind][-1]:.1f}%"]
            rows.append(row)
    header = ["Profile", "Microbatches", "Published", "Saved", "Of the bound"]
    harness.print_table([[*header, "With a straggler", "Of the bound"], *rows])
    return [
        Target("Worst slowdown, %", max(lateness), "at most", 0),
        Target("Least lead over the published saving, points", min(leads), "at least", 0.01),
        *(
            Target(f"Least share of the bound, %: {kind}", min(shares[kind]), "at least", limit)
            for kind, limit in [("A100", 98), ("A40", 90), ("straggler", 99)]
        ),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--profiles",
        type=Path,
        default=harness.ROOT.parent / "shared/data/tune/perseus/stage_profile",
        help="Perseus's profiles; without them a made-up one is timed, and no saving is judged",
    )
    parser.add_argument("--only", choices=["time", "savings"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--lowtime-microbatches", type=int, default=12)
    options = parser.parse_args()

    harness.install_once(PEERS, [LOWTIME])
    print(harness.machine(), end="\n\n")
    name, (blocking_w, _) = next(iter(PUBLISHED.items()))
    path = options.profiles / f"{name}.csv"
    has_profiles = path.exists()
    if not has_profiles:
        print(f"There is no {path}, so the savings are NOT judged.\n")
        path = harness.WORK / "made-up-pipeline.csv"
        path.write_text(profile_text(made_up_profile([1] * (STAGES - 1) + [1.07])))
    targets = []
    if options.only != "savings":
        targets += time_planners(path, blocking_w, options.repeats, options.lowtime_microbatches)
    if options.only != "time" and has_profiles:
        targets += judge_savings(options.profiles)
    return harness.judge(targets) if targets else 1


if __name__ == "__main__":
    sys.exit(main())
