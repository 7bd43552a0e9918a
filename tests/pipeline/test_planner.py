"""Plans from Python, priced by bench/pipeline_model.py."""

import csv
import itertools
import json
import random
import subprocess

import pytest
from pipeline_model import (
    PUBLISHED,
    at_highest_clock,
    made_up_profile,
    order_of,
    price,
    read_profile,
)

import gputally

SCHEDULES = ["1f1b", "gpipe", "interleaved", "early-recomputation"]


def plan_for(profile, microbatches, blocking_power_w=70, frontier_points=0, **options):
    return gputally.plan_pipeline(
        [key + cost for key, cost in profile.items()],
        microbatches,
        blocking_power_w=blocking_power_w,
        frontier_points=frontier_points,
        **options,
    )


@pytest.mark.parametrize("name", PUBLISHED)
@pytest.mark.parametrize("microbatches", [12, 24, 48, 96])
def test_it_beats_perseus_and_comes_near_the_bound(shared_data, name, microbatches):
    with (shared_data / "tune/measured/pipeline_bounds.csv").open() as file:
        rows = {(row.pop("profile"), int(row["microbatches"])): row for row in csv.DictReader(file)}
    known = {column: float(cell) for column, cell in rows[name, microbatches].items()}
    path, blocking_w = shared_data / f"tune/perseus/stage_profile/{name}.csv", known["blocking_w"]
    profile, orders = read_profile(path), order_of("1f1b", 8, microbatches)
    highest = at_highest_clock(profile, orders)
    assert price(profile, orders, highest, blocking_w) == pytest.approx(
        (known["t0_s"], known["baseline_j"])
    )

    def saving_pct(factor, **goal):
        plan = gputally.plan_pipeline(
            path, microbatches, blocking_power_w=blocking_w, frontier_points=0, **goal
        )
        deadline_s, before_j = price(profile, orders, highest, blocking_w, factor * known["t0_s"])
        time_s, energy_j = price(profile, orders, plan.stages, blocking_w, factor * known["t0_s"])
        # It plans in whole picoseconds, and the files have more.
        assert time_s <= max(deadline_s, factor * known["t0_s"]) + 1e-9
        return 100 * (1 - energy_j / before_j)

    saved_pct = saving_pct(1)
    assert saved_pct > known["published_saving_pct"]
    assert (0.90 if "a40" in name else 0.98) <= saved_pct / known["lp_saving_pct"] <= 1
    assert 0.99 <= saving_pct(1.2, straggler=1.2) / known["lp_saving_straggler_pct"] <= 1.00001


@pytest.mark.parametrize("seed", range(24))
def test_any_pipeline_keeps_its_deadline_and_costs_what_is_said(seed):
    chance = random.Random(seed)
    schedule = SCHEDULES[seed % 4]
    gpus, microbatches, chunks = chance.randint(1, 5), chance.randint(1, 7), 1
    if schedule == "interleaved":
        microbatches, chunks = gpus * chance.randint(1, 2), chance.randint(1, 3)
    loads = [chance.uniform(0.5, 1.5) for _ in range(gpus * chunks)]
    clocks = chance.sample(range(600, 1500, 15), chance.choice([1, 2, 5, 12]))
    profile = made_up_profile(loads, clocks, noise=chance.choice([0, 0.01, 0.15]), seed=seed)
    blocking_w = chance.choice([0, 70, 600])
    orders = order_of(schedule, gpus, microbatches, chunks)
    highest = at_highest_clock(profile, orders)
    before_s, before_j = price(profile, orders, highest, blocking_w)
    deadline_s, until_s, goal = chance.choice(
        [
            (before_s, 0, {}),
            (1.1 * before_s, 0, {"deadline_s": 1.1 * before_s}),
            (1.3 * before_s, 1.3 * before_s, {"straggler": 1.3}),
        ]
    )

    plan = plan_for(profile, microbatches, blocking_w, 4, schedule=schedule, chunks=chunks, **goal)

    assert (plan.baseline_time_s, plan.baseline_energy_j) == pytest.approx((before_s, before_j))
    assert plan.time_s <= deadline_s * (1 + 1e-10)
    for each in [plan, plan.for_straggler(1.05), plan.for_straggler(2)]:
        cost = price(profile, orders, each.stages, blocking_w)
        assert (each.time_s, each.energy_j) == pytest.approx(cost)
    after_j = price(profile, orders, plan.stages, blocking_w, until_s)[1]
    assert after_j <= price(profile, orders, highest, blocking_w, until_s)[1] * (1 + 1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_it_comes_near_the_best_of_all_plans(seed):
    clocks = [1400, 1200, 1000]
    profile = made_up_profile([1, 1.3], clocks, noise=0.02, seed=seed)
    orders = order_of("1f1b", 2, 2)
    highest = at_highest_clock(profile, orders)
    before_s = price(profile, orders, highest, 70)[0]
    lanes = [
        [
            [(step[0], clock) for step, clock in zip(order, choice, strict=True)]
            for choice in itertools.product(clocks, repeat=4)
        ]
        for order in orders
    ]
    costs = [price(profile, orders, plan, 70) for plan in itertools.product(*lanes)]

    for factor in [1, 1.1, 1.25, 2]:
        least_j = min(energy_j for time_s, energy_j in costs if time_s <= factor * before_s)
        plan = plan_for(profile, 2, deadline_s=factor * before_s)
        assert plan.energy_j == pytest.approx(least_j, rel=0.002)


def test_a_straggler_switches_to_slower_and_cheaper_clocks():
    profile, orders = made_up_profile([1, 1, 1.1]), order_of("1f1b", 3, 6)
    plan = gputally.PipelinePlan.from_json(plan_for(profile, 6, frontier_points=16).to_json())

    assert plan.for_straggler(1).stages == plan.stages
    for straggler in [1.05, 1.2, 1.4]:
        until_s = straggler * plan.baseline_time_s
        time_s, energy_j = price(profile, orders, plan.for_straggler(straggler).stages, 70, until_s)
        exact = plan_for(profile, 6, straggler=straggler)
        assert plan.time_s < time_s <= until_s
        assert energy_j == pytest.approx(price(profile, orders, exact.stages, 70, until_s)[1], 0.03)
    with pytest.raises(gputally.Error, match="not a straggler's slowdown"):
        plan.for_straggler(0.2)


def test_a_plan_repeats_and_survives_its_file(tmp_path):
    profile = made_up_profile([1, 1.2], noise=0.01)
    plan = plan_for(profile, 3, frontier_points=3)
    plan.save(tmp_path / "plan.json")

    assert gputally.PipelinePlan.load(tmp_path / "plan.json").to_json() == plan.to_json()
    assert plan_for(profile, 3, frontier_points=3).to_json() == plan.to_json()


def test_the_first_version_of_the_file_is_read():
    plan = gputally.PipelinePlan.from_json("""{
      "schema": 1, "schedule": "gpipe", "microbatches": 1, "chunks": 1, "blocking_power_w": 10,
      "baseline_time_s": 3, "baseline_energy_j": 300, "time_s": 3, "energy_j": 290,
      "plan": [[["forward", 1400], ["backward", 1300]]],
      "alternatives": [{"time_s": 4, "energy_j": 250, "clocks_mhz": [[1000, 900]]}]}""")

    assert plan.saving_fraction == pytest.approx(1 / 30)
    assert plan.for_straggler(1.3).stages == [[("forward", 1400), ("backward", 1300)]]
    assert plan.for_straggler(1.4).stages == [[("forward", 1000), ("backward", 900)]]


TORCH_ORDERS = """
import json, sys
from types import SimpleNamespace
from torch.distributed.pipelining import schedules

def order_of(name, gpus, microbatches, chunks):
    if name == "interleaved":
        rounds = max(1, microbatches // gpus)
        schedule = SimpleNamespace(
            n_local_stages=chunks, pp_group_size=gpus, _n_microbatches=microbatches,
            microbatches_per_round=microbatches // rounds)
        of_rank = schedules.ScheduleInterleaved1F1B._calculate_single_rank_operations
        return [of_rank(schedule, rank) for rank in range(gpus)]
    schedule = SimpleNamespace(_num_stages=gpus, _n_microbatches=microbatches)
    kind = {"1f1b": schedules.Schedule1F1B, "gpipe": schedules.ScheduleGPipe}[name]
    return kind._get_pipeline_order(schedule).values()

def steps_of(actions):
    # PyTorch's list for 1F1B numbers the last stage's forwards from 1, so they are counted here.
    names, steps = {"F": "forward", "B": "backward"}, []
    for action in filter(None, actions):
        if name := names.get(action.computation_type.value):
            step = (name, action.stage_index)
            steps.append((*step, sum(other[:2] == step for other in steps)))
    return steps

print(json.dumps([list(map(steps_of, order_of(*shape))) for shape in json.loads(sys.argv[1])]))
"""


def test_the_orders_are_those_of_pytorch(frameworks_python):
    shapes = [("1f1b", 4, 6, 1), ("gpipe", 3, 5, 1), ("interleaved", 2, 4, 3)]
    shapes += [("interleaved", 4, microbatches, 2) for microbatches in [3, 4, 8, 10]]
    theirs = subprocess.check_output([frameworks_python, "-c", TORCH_ORDERS, json.dumps(shapes)])

    for shape, listed in zip(shapes, json.loads(theirs), strict=True):
        schedule, gpus, microbatches, chunks = shape
        profile = made_up_profile([1 + i / 7 for i in range(gpus * chunks)], [1400, 1000])
        plan = plan_for(profile, microbatches, schedule=schedule, chunks=chunks)
        orders = [list(map(tuple, order)) for order in listed]
        assert (plan.time_s, plan.energy_j) == pytest.approx(
            price(profile, orders, plan.stages, 70)
        )
