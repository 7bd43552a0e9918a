"""The lines that `gputally job` advises. Expected figures follow from docs/job.md by hand."""

import random

import pytest
from reviewed_jobs import (
    BUSY,
    DAY,
    HOUR,
    NOON,
    UNUSED,
    advice,
    earlier,
    export,
    job,
    jobstats,
    reason,
    review,
    samples,
    steady,
    task,
    waiting,
)

POOLS = """
[[pool]]
nodes = "g[1-2]"
gpus_per_node = 4
model = "a100"
cpus_per_node = 12
memory_gib_per_node = 100
"""


def pool(model):
    return f'[[pool]]\nnodes = "s-{model}"\ngpus_per_node = 4\nmodel = "{model}"\n'


@pytest.fixture
def ask(gputally, save):
    def ask(*jobs, seen=(), about="7", settings=""):
        files = [save(export(*jobs)), *map(save, [seen] if isinstance(seen, str) else seen)]
        return review(gputally, about, *files, "--settings", save(settings))

    return ask


def test_one_completed_run_lowers_with_wide_margins(ask):
    assert advice(ask(job(), seen=samples(BUSY, UNUSED, UNUSED, UNUSED))) == {
        "time": ("lower", "--time=04:00:00"),
        "gpus": ("lower", "--gres=gpu:a100:1"),
        "memory": ("lower", "--mem=15G"),
        # Its 8 CPUs stay, though they may have been asked for as 2 for each GPU.
        "cpus": ("keep", "--cpus-per-gpu=8"),
    }


def test_earlier_runs_narrow_the_margins_and_set_the_floor(ask):
    result = ask(earlier(2, hours=6), earlier(1, held_gib=20), job())
    assert advice(result)["time"] == ("lower", "--time=09:00:00")
    assert advice(result)["memory"] == ("lower", "--mem=25G")
    assert [run["id"] for run in result["other_runs"]] == ["1001", "1002"]


@pytest.mark.parametrize(
    "other",
    [{"User": "bob"}, {"JobName": "test"}, {"Cluster": "hare"}, {"gpus": 1}, {"nodes": 2}],
    ids=str,
)
def test_a_run_of_other_work_is_not_heeded(ask, other):
    result = ask(earlier(1, hours=20, **other), job(), job(8, start=NOON + DAY, hours=20))
    assert (advice(result)["time"], result["other_runs"]) == (("lower", "--time=04:00:00"), [])


def test_a_request_that_fits_is_kept(ask):
    assert advice(ask(job(limit=3, held_gib=40, AdminComment=jobstats(90, 90, 90, 90)))) == {
        "time": ("keep", "--time=03:00:00"),
        "gpus": ("keep", "--gres=gpu:a100:4"),
        "memory": ("keep", "--mem=64G"),
        "cpus": ("keep", ""),
    }


@pytest.mark.parametrize(
    "flaw",
    [
        *({"State": state} for state in ["FAILED", "CANCELLED by 5", "NODE_FAIL", "PREEMPTED"]),
        *({"State": state} for state in ["TIMEOUT", "OUT_OF_MEMORY", "REQUEUED"]),
        {"State": "RUNNING", "End": None},
        {"step_state": "FAILED"},
        {"step_state": "OUT_OF_MEMORY"},
        {"hours": 0.05},
        {"AdminComment": jobstats(0, 0, 0, 0)},
    ],
    ids=lambda flaw: str(flaw)[:30],
)
def test_nothing_is_lowered_after_a_run_that_proves_nothing(ask, flaw):
    wasteful = {"busy": 0.5, "cpus": 32, "AdminComment": jobstats(90, 0, 0, 0)}
    history = [earlier(days, **wasteful) for days in (1, 2, 3)]
    sound = advice(ask(*history, job(**wasteful)))
    assert {verdict for verdict, _ in sound.values()} == {"lower"}
    result = ask(*history, job(**wasteful | flaw))
    assert all(row["advised"] >= row["asked"] for row in result["request"])
    assert not [finding for finding in result["findings"] if "#SBATCH" in str(finding["command"])]


def test_what_was_not_observed_is_not_lowered(ask):
    result = ask(job(held_gib=None), seen=samples(BUSY, UNUSED, UNUSED, UNUSED, minutes=60))
    assert advice(result) == {
        "time": ("lower", "--time=04:00:00"),
        "gpus": ("cannot tell", "--gres=gpu:a100:4"),
        "memory": ("cannot tell", "--mem=64G"),
        "cpus": ("cannot tell", ""),
    }
    commands = {row["resource"]: row["command"] for row in result["advice"]}
    assert commands["gpus"].startswith("gputally run --record")
    assert commands["memory"].startswith("sacct -j 7 ")


def test_a_time_out_doubles_the_limit_or_follows_a_longer_run(ask):
    timed_out = job(State="TIMEOUT", hours=2.01, limit=2)
    assert advice(ask(timed_out))["time"] == ("raise", "--time=04:00:00")
    assert advice(ask(earlier(1, hours=10), timed_out))["time"] == ("raise", "--time=15:00:00")
    hung = samples(*[lambda minute: 90 if minute < 30 else 0] * 4)
    assert "whether it hung" in reason(ask(timed_out, seen=hung), "time")


def test_a_narrow_escape_raises_the_limit(ask):
    assert advice(ask(job(hours=1.9, limit=2)))["time"] == ("raise", "--time=02:30:00")


def test_the_short_last_link_of_a_chain_lowers_nothing(ask):
    result = ask(earlier(2, State="TIMEOUT", hours=24), job(hours=1))
    assert advice(result)["time"] == ("keep", "--time=1-00:00:00")


def test_the_attempts_of_a_requeued_job_add_up(ask):
    first = job(State="REQUEUED", hours=5, start=NOON - 6 * HOUR)
    assert advice(ask(first, job(hours=1)))["time"] == ("lower", "--time=12:00:00")


@pytest.mark.parametrize("how", [{"State": "OUT_OF_MEMORY"}, {"step_state": "OUT_OF_MEMORY"}])
def test_running_out_of_memory_doubles_it_whatever_was_sampled(ask, how):
    assert advice(ask(job(gib=16, held_gib=1, **how)))["memory"] == ("raise", "--mem=32G")
    assert advice(ask(job(gib=64, **how), settings=POOLS))["memory"] == ("raise", "--mem=0")
    assert advice(ask(job(gib=100, **how), settings=POOLS))["memory"] == ("keep", "--mem=100G")


def test_memory_stays_well_above_where_an_earlier_run_ran_out(ask):
    result = ask(earlier(1, State="OUT_OF_MEMORY", gib=16, held_gib=1), job(held_gib=2))
    assert advice(result)["memory"] == ("lower", "--mem=32G")


def test_gpus_stay_that_hold_data_or_that_an_earlier_run_used(ask):
    holding = samples(BUSY, UNUSED, UNUSED, UNUSED, idle_mib=20000)
    assert advice(ask(job(), seen=holding))["gpus"] == ("keep", "--gres=gpu:a100:4")
    before = earlier(1, AdminComment=jobstats(90, 90, 90, 0))
    result = ask(before, job(AdminComment=jobstats(90, 0, 0, 0)))
    assert advice(result)["gpus"] == ("lower", "--gres=gpu:a100:3")


def test_a_model_that_accounting_does_not_track_is_not_dropped_in_silence(ask):
    assert advice(ask(job(model="", AdminComment=jobstats(90, 90, 90, 90))))["gpus"] == ("keep", "")
    result = ask(job(model="", AdminComment=jobstats(90, 0, 0, 0)))
    assert advice(result)["gpus"] == ("lower", "--gres=gpu:1")
    assert "keep any that you named" in reason(result, "gpus")


def test_cpus_that_are_kept_stay_within_what_a_node_had(ask):
    result = ask(job(cpus=64, busy=40, AdminComment=jobstats(90, 90, 90, 0)))
    assert advice(result)["cpus"] == ("keep", "--cpus-per-gpu=21")


def test_cpus_are_rounded_up_only_where_a_node_has_them(ask):
    three_of_four = job(AdminComment=jobstats(90, 90, 90, 0))
    assert advice(ask(three_of_four, settings=POOLS))["cpus"] == ("keep", "--cpus-per-gpu=3")
    for settings in ("", POOLS.replace("= 12", "= 8")):
        result = ask(three_of_four, settings=settings)
        assert advice(result)["cpus"] == ("keep", "")
        assert "8 in all" in reason(result, "cpus")


def test_gpus_stay_that_a_program_may_count_past(ask):
    result = ask(job(), seen=samples(UNUSED, UNUSED, BUSY, UNUSED))
    assert advice(result)["gpus"] == ("cannot tell", "--gres=gpu:a100:4")
    assert "take the first, and ask for 1" in reason(result, "gpus")


@pytest.mark.parametrize(
    ("size", "chosen"),
    [
        ("gpus_per_node = 2\ncpus_per_node = 8\nmemory_gib_per_node = 64", "a4000"),
        ("gpus_per_node = 1", "a100"),
        ("gpus_per_node = 2\ncpus_per_node = 7", "a100"),
        ("gpus_per_node = 2\nmemory_gib_per_node = 63", "a100"),
    ],
)
def test_a_smaller_models_nodes_must_hold_the_rest_of_the_request(ask, size, chosen):
    light = job(gpus=2, held_gib=50, AdminComment=jobstats(8, 8, used_gib=6))
    result = ask(light, settings=f'{POOLS}[[pool]]\nnodes = "s1"\nmodel = "a4000"\n{size}\n')
    assert advice(result)["gpus"][1] == f"--gres=gpu:{chosen}:2"


@pytest.mark.parametrize(
    ("held_gib", "memory"),
    [(10, ("lower", "--mem=30G")), (20, ("keep", "--mem=64G")), (40, ("raise", "--mem=120G"))],
)
def test_twice_the_workers_get_twice_the_memory(ask, held_gib, memory):
    result = advice(ask(job(gpus=1, busy=7.9, held_gib=held_gib, AdminComment=jobstats(40))))
    assert (result["cpus"], result["memory"]) == (("raise", "--cpus-per-gpu=16"), memory)


def test_memory_for_each_node_comes_only_with_the_number_of_nodes(ask):
    spread = ask(job(gpus=0, nodes=4))
    assert advice(spread)["memory"] == ("lower", "")
    assert "60 GiB in all" in reason(spread, "memory")
    assert advice(ask(job(gpus=8, nodes=2, model="")))["memory"][1] == "--nodes=2 --mem=15G"


def test_a_job_without_gpus_is_told_its_flag_for_one_task(ask):
    result = ask(job(gpus=0, cpus=32, busy=2))
    assert advice(result)["cpus"] == ("lower", "")
    assert "--cpus-per-task=4;" in reason(result, "cpus")


def test_a_resized_job_lowers_nothing(ask):
    first = job(State="RESIZING", gpus=8, nodes=2, hours=1)
    result = ask(first, job(Submit=NOON + HOUR, Eligible=NOON + HOUR))
    assert result["gpu"]["hours"]["allocated"] == 8 + 4
    assert {verdict for verdict, _ in advice(result).values()} == {"cannot tell"}


@pytest.mark.parametrize(
    "other",
    [
        waiting("7_[1-9]", raw="8"),
        task(1, State="RUNNING", End=None, held_gib=None),
        task(1, State="FAILED"),
    ],
    ids=["waits", "runs", "failed"],
)
def test_an_early_task_does_not_size_its_array(ask, other):
    result = ask(task(0), other, about="7_0")
    assert {verdict for verdict, _ in advice(result).values()} == {"cannot tell"}


def test_each_node_keeps_what_the_busiest_used(ask):
    seen = [samples(BUSY, BUSY, UNUSED, UNUSED), samples(BUSY, UNUSED, UNUSED, UNUSED, node="g2")]
    result = ask(job(gpus=8, nodes=2), seen=seen)
    assert advice(result)["gpus"] == ("lower", "--nodes=2 --gres=gpu:a100:2")


@pytest.mark.parametrize(
    ("models", "used_gib", "chosen"),
    [
        (["a4000", "v100"], 6, "a4000"),
        (["v100", "mi210"], 6, "a100"),  # One lacks bfloat16, and the other CUDA.
        (["a4000"], 14, "a100"),
        (["a4000", "1g.5gb", "2g.10gb"], 6, "2g.10gb"),
    ],
)
def test_a_light_job_gets_the_smallest_model_that_would_run_it(ask, models, used_gib, chosen):
    light = job(gpus=1, AdminComment=jobstats(8, used_gib=used_gib))
    result = advice(ask(light, settings=POOLS + "".join(map(pool, models))))
    assert result["gpus"][1] == f"--gres=gpu:{chosen}:1"
    assert result["time"][1] == ("--time=04:00:00" if chosen == "a100" else "--time=08:00:00")


def test_fewer_cpus_come_with_more_time_or_not_at_all(ask):
    # 4 CPUs for a mean of 2 may take half as long again.
    result = advice(ask(job(gpus=2, cpus=32, busy=2)))
    assert (result["cpus"], result["time"][1]) == (("lower", "--cpus-per-gpu=2"), "--time=06:00:00")
    assert advice(ask(job(gpus=2, cpus=32, busy=2, limit=3)))["cpus"] == ("keep", "")


def test_busy_cpus_beside_a_waiting_gpu_are_raised_as_far_as_a_node_has_any(ask):
    starved = job(gpus=1, busy=7.9)
    assert advice(ask(starved, seen=samples(steady(40))))["cpus"] == ("raise", "--cpus-per-gpu=16")
    result = ask(starved | {"AdminComment": jobstats(40)}, settings=POOLS)
    assert advice(result)["cpus"] == ("raise", "--cpus-per-gpu=12")
    assert advice(ask(starved, seen=samples(BUSY)))["cpus"] == ("keep", "")


def test_an_array_is_sized_for_its_largest_task_even_when_one_task_is_asked_about(ask):
    tasks = [task(0), task(1, hours=4), task(2, held_gib=16)]
    for about in ("7", "7_0"):
        result = advice(ask(*tasks, about=about))
        assert (result["time"][1], result["memory"][1]) == ("--time=06:00:00", "--mem=20G")
    unfinished = ask(*tasks, waiting("7_[3-9]", raw="8"))
    assert advice(unfinished)["time"] == ("cannot tell", "--time=1-00:00:00")


def test_a_waiting_job_is_judged_by_its_earlier_runs(ask):
    history = [earlier(days) for days in (1, 2, 3)]
    assert advice(ask(*history, waiting()))["time"] == ("lower", "--time=03:00:00")
    assert advice(ask(*history[:2], waiting()))["time"][0] == "cannot tell"
    timed_out = earlier(1, State="TIMEOUT", hours=24)
    assert advice(ask(timed_out, waiting()))["time"] == ("raise", "--time=2-00:00:00")
    assert advice(ask(timed_out, waiting(limit=30)))["time"] == ("keep", "--time=1-06:00:00")


def test_no_run_on_record_would_have_been_cut_short_by_a_lowered_request(ask):
    draw = random.Random(9)
    lowered = 0
    for _ in range(40):
        runs = [
            {
                "hours": draw.uniform(0.01, 14),
                "held_gib": draw.uniform(1, 50),
                "State": draw.choice(["COMPLETED"] * 4 + ["FAILED", "CANCELLED"]),
                "utils": [draw.choice([0, 0, 80]) for _ in range(4)],
            }
            for _ in range(draw.randint(1, 5))
        ]
        needs = {
            "time": max(run["hours"] for run in runs) * HOUR,
            "memory": max(run["held_gib"] for run in runs) * 1024,
            "gpus": max(sum(map(bool, run["utils"])) for run in runs),
            "cpus": 6,
        }
        for run in runs:
            run["AdminComment"] = jobstats(*run.pop("utils"))
        result = ask(job(**runs[0]), *(earlier(i, **run) for i, run in enumerate(runs) if i))
        for row in result["request"]:
            assert row["advised"] >= needs[row["resource"]], runs
            assert row["advised"] >= row["asked"] or runs[0]["State"] == "COMPLETED"
            lowered += row["advised"] < row["asked"]
    assert lowered > 20
