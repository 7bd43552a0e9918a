"""`gputally tune power FILE`, which recommends a limit and changes nothing."""

import json

import pytest

# By hand, the costs with η = 0.5 and one GPU are 3000, 2905, 2910 and 3500.
SWEEP = [(300, 10.0, 3000), (250, 10.2, 2750), (200, 11.4, 2400), (150, 15.0, 2500)]


def zeus_profile(sweep=SWEEP, gpus=1):
    rows = [{"power_limit": w, "energy": gpus * j, "time": s} for w, s, j in sweep]
    return json.dumps({"measurements": rows})


def own_profile(found_w):
    profile = {
        "format": "gputally-power-profile",
        "schema": 1,
        "gpus": 1,
        "max_limit_w": 300,
        "found_limit_w": found_w,
        "chosen_limit_w": found_w,
        "points": [{"limit_w": w, "time_s": s, "energy_j": j} for w, s, j in SWEEP],
    }
    return json.dumps(profile)


def window_log():
    rows = [f"{at},__GlobalPowerLimitOptimizer_{w},{s},{j}" for at, (w, s, j) in enumerate(SWEEP)]
    return "\n".join(["start_time,window_name,elapsed_time,gpu0_energy", *rows, ""])


@pytest.fixture
def recommend(gputally):
    return lambda *args: json.loads(gputally.run("tune", "power", *args, "--json").stdout)


def choices(report):
    return {row["objective"]: row["limit_w"] for row in report["objectives"]}


@pytest.mark.parametrize("content", [zeus_profile(), window_log()], ids=["profile", "log"])
def test_shows_every_objectives_choice(recommend, save, content):
    report = recommend(save(content))
    wanted = {"cost": 250, "energy": 200, "time": 300, "slowdown": 250, "lowest": 250}
    assert choices(report) == wanted
    assert (report["chosen_limit_w"], report["baseline_limit_w"]) == (250, 300)
    assert (report["energy_saving"], report["slowdown"]) == pytest.approx((250 / 3000, 0.02))
    assert (report["energy_saving_margin"], report["slowdown_margin"]) == (None, None)
    costs = [row["relative_cost"] for row in report["limits"]]
    assert costs == pytest.approx([1, 2905 / 3000, 2910 / 3000, 3500 / 3000])
    assert "set_power_limit_w(250)" in report["findings"][0]["command"]


def test_the_flags_move_the_choice(recommend, save):
    path = save(zeus_profile())
    assert recommend(path, "--eta", 0.6)["chosen_limit_w"] == 200
    assert recommend(path, "--max-slowdown", "1%")["findings"] == []
    assert recommend(path, "--objective", "energy", "--min-limit", 210)["chosen_limit_w"] == 250
    loose = recommend("--profile", path, "--max-slowdown", 0.6)
    assert (loose["chosen_limit_w"], choices(loose)["lowest"]) == (200, 150)


def test_does_not_guess_how_many_gpus_a_cost_is_of(gputally, recommend, save):
    path = save(zeus_profile(gpus=4))
    assert "--gpus" in gputally.error("tune", "power", path, status=2)
    assert recommend(path, "--gpus", 4)["chosen_limit_w"] == 250


def test_replays_a_file_of_rates(gputally, recommend, save, tmp_path):
    hours = [
        f"2025-03-{1 + h // 24:02} {h % 24:02}:00,{(100, 500)[h % 24 >= 12]}" for h in range(240)
    ]
    flags = [save(zeus_profile()), "--carbon", save("\n".join(["time,g_per_kwh", *hours]), "g.csv")]
    chase = recommend(*flags, "--max-slowdown", "7%")["chase"]
    assert 0 < chase["slowdown"] <= 0.07 + 1e-9
    # The rate leaps by 400 twice a day, which a daily rhythm foresees and the last value does not.
    assert chase["naive_error_per_kwh"] == pytest.approx(2 * 400 / 24, rel=0.1)
    assert chase["error_per_kwh"] < chase["naive_error_per_kwh"]
    assert chase["charge_saving"] > chase["energy_saving"] > 0

    page = tmp_path / "page.html"
    text = " ".join(gputally.run("tune", "power", *flags, "--html", page).stdout.split())
    assert "the same as the last value" in text
    assert "Cost by power limit" in page.read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--max-slowdown", "1.05"], "5% or as 0.05"),
        (["--eta", "nan"], "from 0 to 1"),
        (["--progress", "step"], "no command"),
        (["--carbon", "400"], "cannot be replayed"),
        (["--replay-from", "start"], "no rate"),
    ],
)
def test_refuses_a_flag_that_it_cannot_honour(gputally, save, flags, message):
    assert message in gputally.error("tune", "power", save(zeus_profile()), *flags, status=2)


def test_never_writes_over_its_input(gputally, save):
    path = save(zeus_profile())
    assert "both an input" in gputally.error("tune", "power", path, "--summary", path, status=2)


def test_a_bound_on_slowdown_is_against_the_limit_that_was_found(recommend, save):
    # Against 300 W, only 250 W would be within it, and that takes more energy than 200 W.
    assert (
        recommend(save(own_profile(found_w=200)), "--max-slowdown", "5%")["chosen_limit_w"] == 200
    )
    lowest = save(own_profile(found_w=150), "lowest.json")
    assert recommend(lowest, "--max-slowdown", "5%")["chosen_limit_w"] == 200


def test_a_replay_of_rates_is_against_the_limit_that_was_found(recommend, save):
    hours = [f"2025-03-{1 + h // 24:02} {h % 24:02}:00,400" for h in range(240)]
    rates = save("\n".join(["time,g_per_kwh", *hours]), "g.csv")
    report = recommend(save(own_profile(found_w=250)), "--carbon", rates, "--max-slowdown", "20%")
    # At a steady rate it stays at 200 W, which against 300 W would save 20% for 14% more time.
    assert report["baseline_limit_w"] == 250
    assert report["chase"]["energy_saving"] == pytest.approx(1 - 2400 / 2750, rel=0.02)
    assert report["chase"]["slowdown"] == pytest.approx(11.4 / 10.2 - 1, rel=0.02)
