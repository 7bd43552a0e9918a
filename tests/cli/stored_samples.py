"""Logs of samples, and how a store's report is held against that of the files."""

import math
import random
from itertools import pairwise

T0 = 1742032800  # 2025-03-15T10:00:00Z, ten hours into a day
METRICS = ("gpu_util_pct", "power_w", "memory_used_mib", "sm_active_pct")

# What a store says of itself, does not count, or estimates from other samples.
OF_THE_STORE = ("inputs", "notices", "subtitle", "unknown_reasons", "telemetry.sums_basis")
NOT_COUNTED = (".missing", ".duplicates", "telemetry.interval_s")


def log(rows, columns=("time", "node", "gpu", *METRICS)):
    """Of rows that are dictionaries."""
    lines = [columns, *([row.get(column, "") for column in columns] for row in rows)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def steady(first_s, last_s, util, power_w, step_s=60, **names):
    """One GPU's rows, with times that count from T0."""
    names = {"node": "n1", "gpu": 0} | names
    return [
        {"time": T0 + s, "gpu_util_pct": util, "power_w": power_w, **names}
        for s in range(first_s, last_s + 1, step_s)
    ]


def restless(seed, hours=30, step_s=60, jitter_s=0.0, nodes=("n1", "n2"), gpus=2):
    """Rows in time order, of GPUs that work, idle and stall, with gaps and blank cells."""
    draw = random.Random(seed)
    # With jitter, whether five steps are a gap hangs on the samples that tell the usual one.
    longest_hold = 4 if jitter_s else 5
    rows = []
    for node in nodes:
        for gpu in range(gpus):
            time_s, state = T0 + draw.randrange(step_s), "idle"
            while time_s < T0 + hours * 3600:
                if draw.random() < 0.1:
                    state = draw.choice(["idle", "work", "work", "stall"])
                util, power_w, sm = {
                    "idle": (0, draw.uniform(50, 60), 0),
                    "work": (draw.randint(20, 100), draw.uniform(150, 400), draw.randint(10, 80)),
                    "stall": (100, draw.uniform(70, 80), 1),
                }[state]
                cells = dict(zip(METRICS, (util, round(power_w, 1), 9000, sm), strict=True))
                if draw.random() < 0.01:
                    del cells[draw.choice(METRICS[:3])]
                at_s = round(time_s + draw.uniform(0, jitter_s), 3)
                rows.append({"time": at_s, "node": node, "gpu": gpu, **cells})
                time_s += step_s * draw.choices([1, 2, longest_hold, 6, 30], [400, 4, 1, 1, 1])[0]
    return sorted(rows, key=lambda row: row["time"])


def random_cuts(rows, draw, pieces):
    """They hold every row between them. Some adjoin, some overlap, and they come in any order."""
    edges = [0, *sorted(draw.sample(range(1, len(rows)), pieces - 1)), len(rows)]
    cuts = [
        rows[max(0, begin - draw.choice([0, 0, 1, 5, 400])) : end] for begin, end in pairwise(edges)
    ]
    draw.shuffle(cuts)
    return cuts


def leaves(value, path=""):
    if isinstance(value, dict):
        for key, each in value.items():
            yield from leaves(each, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for position, each in enumerate(value):
            yield from leaves(each, f"{path}[{position}]")
    else:
        yield path, value


def differences(report, other, only=("",), tolerance=1e-7):
    """The figures that two reports do not share, by their paths."""
    one, two = (
        {
            path: value
            for path, value in leaves(each)
            if path.startswith(only)
            and not path.startswith(OF_THE_STORE)
            and not path.endswith(NOT_COUNTED)
        }
        for each in (report, other)
    )
    assert one

    def agree(a, b):
        if isinstance(a, int | float) and isinstance(b, int | float):
            return math.isclose(a, b, rel_tol=tolerance, abs_tol=1e-9)
        return a == b

    pairs = {path: (one.get(path, "absent"), two.get(path, "absent")) for path in one | two}
    return {path: pair for path, pair in pairs.items() if not agree(*pair)}
