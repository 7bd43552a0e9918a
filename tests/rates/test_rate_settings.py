"""Which source of rates `gputally run` takes, and that its summary names it."""

import json
import time

import pytest
from standin.rate_providers import TOKEN, Providers, this_hour_s

KWH = 3.6e6


@pytest.fixture
def summary_of(gputally, tmp_path):
    def run(*flags, site="", user="", env=None):
        (tmp_path / "site.toml").write_text(site)
        (tmp_path / "user.toml").write_text(user)
        files = {
            "GPUTALLY_SITE_SETTINGS": str(tmp_path / "site.toml"),
            "GPUTALLY_SETTINGS": str(tmp_path / "user.toml"),
            "GPUTALLY_SIMULATE": "1",
        }
        path = tmp_path / "summary.json"
        gputally.run("run", "--summary", path, *flags, "--", "true", env=files | (env or {}))
        assert TOKEN not in path.read_text()
        return json.loads(path.read_text())

    return run


def kwh(summary):
    return summary["gpus"][0]["energy_j"] / KWH


@pytest.mark.parametrize(
    ("flags", "site", "user", "variable", "g_per_kwh"),
    [
        ([], "carbon_g_per_kwh = 100", "", "", 100),
        ([], "carbon_g_per_kwh = 100\ncarbon_source = 200", "", "", 200),
        ([], 'carbon_source = "200"', "carbon_g_per_kwh = 300", "", 300),
        ([], "", "carbon_source = 300", "400", 400),
        (["--carbon", "500"], "", "", "400", 500),
    ],
)
def test_precedence(summary_of, flags, site, user, variable, g_per_kwh):
    summary = summary_of(*flags, site=site, user=user, env={"GPUTALLY_CARBON_SOURCE": variable})
    assert summary["carbon"]["source"] == f"constant {g_per_kwh}"
    assert summary["carbon"]["co2e_g"] == pytest.approx(g_per_kwh * kwh(summary), rel=1e-3)


def test_a_file_is_found_beside_the_settings(summary_of, tmp_path):
    now_s = int(time.time())
    (tmp_path / "prices.csv").write_text(f"start,end,price\n{now_s - 3600},{now_s + 3600},0.25\n")
    summary = summary_of(user='price_source = "prices.csv"')
    assert summary["cost"]["electricity"] == pytest.approx(0.25 * kwh(summary), rel=1e-3)


def test_a_provider_is_used_with_its_key_and_never_replaced_by_the_constant(summary_of):
    site = 'carbon_g_per_kwh = 475\ncarbon_source = "electricity-maps:FR"'
    with Providers() as providers:
        providers.hours = {this_hour_s() + n * 3600: 20 for n in (-1, 0, 1)}
        summary = summary_of(site=site, env=providers.env)
        providers.fault = (500, "down")
        failed = summary_of(site=site, env=providers.env)
    assert summary["carbon"]["source"] == "electricity-maps:FR"
    assert summary["carbon"]["co2e_g"] == pytest.approx(20 * kwh(summary), rel=1e-3)
    assert failed["carbon"]["co2e_g"] is None


def test_a_key_alone_asks_nobody(summary_of):
    with Providers() as providers:
        summary = summary_of(env=providers.env)
    assert (summary["carbon"]["co2e_g"], providers.queries) == (None, [])
