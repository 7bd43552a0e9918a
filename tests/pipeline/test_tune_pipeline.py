"""`gputally tune pipeline`, mostly on a pipeline small enough to work out by hand."""

import gzip
import json

import pytest
from pipeline_model import made_up_profile, profile_text

# Stage 1 sets the pace: two microbatches take 1 + 2 * (2 + 4) + 2 = 15 s. Stage 0's second forward
# and first backward lie beside its work, and can take twice as long.
PROFILE = """stage,instruction,frequency,time,energy
0,forward,1400,1,300
0,forward,700,2,250
0,backward,1400,2,600
0,backward,700,4,500
1,forward,1400,2,600
1,forward,700,4,500
1,backward,1400,4,1200
1,backward,700,8,1000
"""
PLAN = [
    [["forward", 1400], ["forward", 700], ["backward", 700], ["backward", 1400]],
    [["forward", 1400], ["backward", 1400], ["forward", 1400], ["backward", 1400]],
]
# Computing, and then 30 GPU-seconds less the busy ones, at 50 W.
BASELINE_J = 5400 + 50 * (30 - 18)
PLAN_J = 5250 + 50 * (30 - 21)
FLAGS = ["--microbatches", 2, "--blocking-power", 50]


@pytest.fixture
def tune(gputally, tmp_path):
    def run(*flags, profile=PROFILE, status=0):
        path = tmp_path / "profile.csv"
        path.write_bytes(profile if isinstance(profile, bytes) else profile.encode())
        if status:
            return gputally.error("tune", "pipeline", path, *flags, status=status)
        return json.loads(gputally.run("tune", "pipeline", path, *flags, "--json").stdout)

    return run


def test_only_what_would_wait_is_slowed(tune):
    result = tune(*FLAGS)

    assert (result["schema"], result["plan"]) == (1, PLAN)
    assert (result["baseline_time_s"], result["baseline_energy_j"]) == (15, BASELINE_J)
    assert (result["time_s"], result["energy_j"], result["slowdown_fraction"]) == (15, PLAN_J, 0)
    assert result["saving_fraction"] == pytest.approx(0.05)
    assert [stage["busy_fraction"] for stage in result["stages"]] == pytest.approx([0.6, 0.8])


def test_beside_a_straggler_both_plans_wait_for_it(tune):
    result = tune(*FLAGS, "--straggler", 2.5)

    assert {clock for stage in result["plan"] for _, clock in stage} == {700}
    assert (result["time_s"], result["energy_j"]) == (30, 4500 + 50 * (60 - 36))
    assert result["straggler"] == {"time_s": 37.5, "wait_j": 750, "baseline_wait_j": 2250}
    assert result["saving_fraction"] == pytest.approx(1 - (5700 + 750) / (BASELINE_J + 2250))


def test_a_deadline_is_not_used_up_if_waiting_costs_more_than_it_saves(tune):
    # A second more for stage 1 saves 50 J, and keeps stage 0 waiting at 80 W.
    result = tune("--microbatches", 2, "--blocking-power", 80, "--deadline", "1m40s")

    assert result["plan"][1] == PLAN[1]
    assert "the fastest iteration takes 15 s" in tune(*FLAGS, "--deadline", 14.9, status=1)


def test_early_recomputation_does_not_wait_for_the_gradient(tune):
    result = tune("--microbatches", 1, "--blocking-power", 50, "--schedule", "early-recomputation")

    assert result["plan"][0] == [["forward", 1400], ["recompute", 700], ["backward", 1400]]
    assert result["baseline_time_s"] == 1 + (2 + 2 + 4) + 2


def test_the_frontier_falls_from_the_plan(tune):
    result = tune(
        "--microbatches", 4, "--blocking-power", 70, profile=profile_text(made_up_profile([1, 1.1]))
    )
    times_s, energies_j = zip(
        *((p["time_s"], p["energy_j"]) for p in result["frontier"]), strict=True
    )

    assert len(times_s) > 8
    assert (times_s[0], energies_j[0]) == (result["time_s"], result["energy_j"])
    assert list(times_s) == sorted(set(times_s))
    assert list(energies_j) == sorted(set(energies_j), reverse=True)


def test_the_summary_gives_the_answer_first(gputally):
    done = gputally.run("tune", "pipeline", "-", *FLAGS, stdin=PROFILE.encode())

    assert "saves 5.0% of an iteration's energy with no slowdown" in done.stdout
    assert done.stderr == ""


def with_column(name, cell, profile=PROFILE):
    header, *rows = profile.splitlines()
    return "\n".join([f"{header},{name}", *(f"{row},{cell}" for row in rows), ""])


@pytest.mark.parametrize(
    "profile",
    [
        gzip.compress(PROFILE.encode()),
        PROFILE.replace(",", ";").replace("00\n", "00,0\r\n").encode("utf-16"),
        PROFILE.upper(),
        PROFILE + "0,load,1400,0,0\n",
        PROFILE + "0,forward,1400,1,300\n",
    ],
    ids=["gzip", "spreadsheet", "capitals", "load", "repeat"],
)
def test_other_forms_of_the_profile(tune, profile):
    assert tune(*FLAGS, profile=profile)["energy_j"] == PLAN_J


def test_the_profile_may_give_the_blocking_power(tune):
    profile = with_column("blocking_power_w", 50)

    assert tune("--microbatches", 2, profile=profile)["energy_j"] == PLAN_J
    assert tune("--microbatches", 2, "--blocking-power", 0, profile=profile)["energy_j"] == 5250
    assert "--blocking-power" in tune("--microbatches", 2, status=2)


def test_peers_of_a_stage_take_as_long_as_the_slowest(tune):
    result = tune(*FLAGS, profile=with_column("rank", 0) + "0,forward,1400,1.5,400,1\n")

    assert result["baseline_time_s"] == 15.5
    assert result["baseline_energy_j"] == 5500 + 50 * (31 - 19)


def without(*starts):
    return "".join(line for line in PROFILE.splitlines(True) if not line.startswith(starts))


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        (without("1,backward"), "stage 1 has no backward rows"),
        (without("0,"), "stage 0 is missing"),
        (without("1,forward,1400"), "hole: stage 1 has no forward row at 1400 MHz"),
        (without("0", "1"), "no rows"),
        (PROFILE.replace(",2,250", ",,250"), "profile.csv:3: there is a hole: the time is missing"),
        (PROFILE.replace(",2,250", ",2,nan"), "profile.csv:3: there is a hole: the energy"),
        (
            PROFILE.replace(",2,250", ",-2,250"),
            ":3: the time of stage 0's forward at 700 MHz is neg",
        ),
        (PROFILE.replace(",2,250", ",0,250"), "too small"),
        (
            PROFILE.replace(",2,250", ",2,-250"),
            "energy of stage 0's forward at 700 MHz is negative",
        ),
        (PROFILE.replace(",2,250", ",1e300,250"), "too large"),
        (PROFILE.replace(",2,250", ",2 ms,250"), "'2 ms' is not a plain number"),
        (PROFILE.replace(",2,250", ",2"), "profile.csv:3:"),
        (PROFILE + "0,forward,700,3,250\n", "two forward rows at 700 MHz"),
        (PROFILE + "0,sideways,700,3,250\n", "'sideways' is not an instruction"),
        (PROFILE + "999999999,forward,700,3,250\n", "is not a stage"),
        (PROFILE.replace("energy", "power"), "no column energy"),
        ("", "no header"),
    ],
    ids=lambda value: value[:40] if "\n" not in value else "",
)
def test_a_bad_profile_is_refused(tune, profile, message):
    assert message in tune(*FLAGS, profile=profile, status=1)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--blocking-power 50", 2, "--microbatches is missing"),
        ("--microbatches 0 --blocking-power 50", 2, "--microbatches"),
        ("--microbatches 900000 --blocking-power 50", 1, "more than 131,072 instructions"),
        ("--microbatches 2 --blocking-power -1", 2, "not a blocking power"),
        ("--microbatches 2 --blocking-power nan", 2, "not a blocking power"),
        ("--microbatches 2 --blocking-power 5 --straggler 0.2", 2, "1.2 is 20% slower"),
        ("--microbatches 2 --blocking-power 5 --deadline -1", 2, "0 s or more"),
        ("--microbatches 2 --blocking-power 5 --straggler 2 --deadline 20", 2, "excludes"),
        ("--microbatches 2 --blocking-power 5 --chunks 2", 1, "1f1b has one chunk"),
        ("--microbatches 2 --blocking-power 5 --schedule interleaved --chunks 3", 1, "dealt out"),
        (
            "--microbatches 5 --blocking-power 5 --schedule interleaved --chunks 1",
            1,
            "multiple of 2",
        ),
    ],
)
def test_bad_flags_are_refused(tune, flags, status, message):
    assert message in tune(*flags.split(), status=status)


def test_the_profile_is_never_overwritten(tune, tmp_path):
    assert "both an input and an output" in tune(*FLAGS, "-o", tmp_path / "profile.csv", status=2)


def test_the_saved_plan_and_the_result_can_both_be_priced(tune, tmp_path):
    result = tune(*FLAGS, "--output", tmp_path / "plan.json")
    (tmp_path / "result.json").write_text(json.dumps(result))

    for name in ["plan.json", "result.json"]:
        priced = tune("--plan", tmp_path / name)
        assert (priced["plan"], priced["energy_j"]) == (PLAN, PLAN_J)


@pytest.mark.parametrize(
    "text",
    [
        "[\n" + "".join(f"{list(map(tuple, stage))},\n" for stage in PLAN) + "]\n# total cost: 1\n",
        json.dumps(PLAN),
        "[[1400, np.int64(700), 700, 1400], [1400, 1400, 1400, 1400]]",
        "[[0, 700, 0, 1400], [0, 0, 0, 0]]",
    ],
    ids=["pairs", "json", "bare", "unchanged"],
)
def test_a_plan_of_perseus_is_priced(tune, tmp_path, text):
    (tmp_path / "freqs.py").write_text(text)

    assert tune("--plan", tmp_path / "freqs.py", "--blocking-power", 50)["energy_j"] == PLAN_J


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("open('ran', 'w') and [[1400, 1400]]", "plan:1: expected a list"),
        ("[[1400, 1400]] * 2", "expected the end of the file"),
        ("[\n[('forward', 700 * 2)]]", "plan:2: expected ',' or ')'"),
        ("[" * 100_000, "expected an instruction"),
        ("[[('forward', 1400)", "but found the end"),
        ("[]", "no stages"),
        ("[[('backward', 700), ('forward', 700)]]", "not in the order of"),
        ("[[700, 700], [700]]", "one clock for each instruction"),
        ("[[700, 700]]", "not those of 1f1b with 2 stages"),
        ("[[700, 700], [700, 800]]", "stage 1's backward at 800 MHz, which the profile lacks"),
        ('{"schema": 2}', "a newer gputally"),
        ('{"schema": 1, "plan": [', "not whole, valid JSON"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_plan_is_refused_and_never_run(gputally, tune, tmp_path, text, message):
    (tmp_path / "plan").write_text(text)

    assert message in tune("--plan", tmp_path / "plan", "--blocking-power", 50, status=1)
    assert not (gputally.home / "ran").exists()
