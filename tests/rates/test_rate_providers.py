"""Carbon and price from the providers, which are mocks on loopback."""

from datetime import datetime

import pytest
from standin.rate_providers import TOKEN, Providers, tariff, this_hour_s

from gputally import Error, Meter, Rates

HOUR = 3600
KWH = 3.6e6
MARCH = 1_740_787_200  # 2025-03-01T00:00:00Z


@pytest.fixture(autouse=True)
def providers(monkeypatch):
    with Providers() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


def refreshed(kind, source, **options):
    rates = Rates(kind, source, timezone="America/Detroit", **options)
    rates.refresh()
    return rates


def one_kwh(rates, begin, hours=1):
    begin_s = datetime.fromisoformat(begin).timestamp()
    return rates.charge_energy(begin_s, begin_s + hours * HOUR, KWH)


def test_nothing_is_asked_before_refresh(providers):
    rates = Rates("carbon", "electricity-maps:DE")
    charge = rates.charge_energy(MARCH, MARCH + 60, KWH)
    assert (charge.amount, rates.is_stale, providers.queries) == (None, True, [])
    assert "has not been asked" in charge.reason


def test_a_window_is_charged_at_the_providers_rate_and_says_so(providers):
    providers.hours = {this_hour_s() + n * HOUR: 380 for n in (-1, 0, 1)}
    rates = refreshed("carbon", "electricity-maps:us-cal-ciso")
    with Meter(simulated_gpus=1).window("w") as window:
        window.read()
    charge = rates.charge(window)
    assert charge.amount == pytest.approx(window.gpu_energy_j / KWH * 380)
    assert charge.source == "electricity-maps:us-cal-ciso"
    assert "estimates" in charge.note
    assert providers.queries == [{"zone": "US-CAL-CISO", "emissionFactorType": "lifecycle"}]
    assert not rates.is_stale


def test_coordinates_and_switches(providers):
    refreshed("carbon", "electricity-maps:42.3,-83.7:direct:no-estimates")
    query = {"lat": "42.3", "lon": "-83.7", "disableEstimations": "true"}
    assert providers.queries == [query | {"emissionFactorType": "direct"}]


@pytest.mark.parametrize("middle", [{}, {MARCH + HOUR: None}], ids=["absent", "null"])
def test_a_missing_hour_spoils_only_what_it_touches(providers, middle):
    providers.hours = {MARCH: 100, MARCH + 2 * HOUR: 300} | middle
    rates = refreshed("carbon", "electricity-maps:DE")
    charge = one_kwh(rates, "2025-03-01T00:00Z", hours=3)
    assert charge.amount is None
    assert "from 2025-03-01T01:00:00Z to 2025-03-01T02:00:00Z" in charge.reason
    assert one_kwh(rates, "2025-03-01T02:00Z").amount == 300


def test_a_job_of_days_outlasts_the_history_and_an_outage(providers):
    rates = Rates("carbon", "electricity-maps:DE")
    for first, g_per_kwh in [(0, 100), (20, 200), (44, 300)]:
        providers.hours = {MARCH + (first + n) * HOUR: g_per_kwh for n in range(24)}
        assert rates.refresh()
    providers.fault = (503, "down")
    assert not rates.refresh()
    # A later answer revises the hours that it repeats.
    expected = (20 * 100 + 24 * 200 + 24 * 300) / 68
    assert one_kwh(rates, "2025-03-01T00:00Z", hours=68).amount == pytest.approx(expected)


@pytest.mark.parametrize(
    ("kind", "source", "variable"),
    [
        ("carbon", "electricity-maps:DE", "GPUTALLY_ELECTRICITY_MAPS_TOKEN"),
        ("price", "openei:abc123", "GPUTALLY_OPENEI_KEY"),
    ],
)
class TestEitherProvider:
    def test_a_wrong_key_gives_no_default_and_is_not_shown(self, kind, source, variable):
        charge = one_kwh(refreshed(kind, source, token="wrong-key"), "2025-03-01T00:00Z")
        assert charge.amount is None
        assert variable in charge.reason
        assert "wrong-key" not in repr(charge)

    def test_the_key_must_be_the_users_own(self, kind, source, variable, monkeypatch):
        monkeypatch.delenv(variable)
        with pytest.raises(Error, match=variable):
            refreshed(kind, source)

    def test_silence_times_out_and_is_not_retried_at_once(self, kind, source, variable, providers):
        providers.hangs = True
        rates = refreshed(kind, source, timeout_s=0.2)
        assert "within 0.2 s" in one_kwh(rates, "2025-03-01T00:00Z").reason
        assert not rates.is_stale

    @pytest.mark.parametrize(
        "body",
        [
            "<html>",
            "[" * 100_000,
            {"history": [{"carbonIntensity": "high"}], "items": [tariff(energyweekdayschedule=[])]},
            {"error": {"message": f"No such key as {TOKEN}"}},
        ],
        ids=["html", "deep", "mistyped", "error"],
    )
    def test_a_strange_answer_is_a_reason(self, kind, source, variable, providers, body):
        providers.fault = (200, body)
        charge = one_kwh(refreshed(kind, source), "2025-03-01T00:00Z")
        assert charge.amount is None
        assert "'s answer is" in charge.reason
        assert TOKEN not in repr(charge)


@pytest.mark.parametrize(
    ("begin", "price"),
    [
        # Without adj it would be 66% less.
        ("2025-01-15T10:00-05:00", 0.01679 + 0.03255),
        # By the UTC hour, the row above would be the peak and this one would not.
        ("2025-01-15T18:00-05:00", 0.25),
        ("2025-07-16T15:00-04:00", 0.25),
        ("2025-07-16T18:30-04:00", (0.25 + 0.04934) / 2),
        # It is Saturday in UTC, and then Monday.
        ("2025-01-17T22:00-05:00", 0.04934),
        ("2025-01-19T22:00-05:00", 0.01),
    ],
)
def test_a_tariff_is_in_local_time_with_its_surcharge(begin, price):
    rates = refreshed("price", "openei:abc123")
    assert one_kwh(rates, begin).amount == pytest.approx(price)
    assert (rates.source, rates.currency) == ("openei:abc123", "USD")


def test_a_tariff_needs_a_time_zone():
    with pytest.raises(Error, match="local time"):
        Rates("price", "openei:abc123")


def test_tiers_are_chosen_and_other_charges_are_named(providers):
    providers.tariffs = [
        tariff(
            energyratestructure=[[{"rate": 0.1, "max": 500}, {"rate": 0.2}]] * 2 + [[{"rate": 1}]],
            fueladjustmentsmonthly=[0.03] + [0] * 11,
            flatdemandstructure=[[{"rate": 12}]],
            fixedchargefirstmeter=30,
        )
    ]
    first = one_kwh(refreshed("price", "openei:abc123"), "2025-01-15T10:00Z")
    assert first.amount == pytest.approx(0.13)
    assert "Tier 1 of 2" in first.note
    assert "demand and fixed charges are left out" in first.note
    second = refreshed("price", "openei:abc123:2")
    assert one_kwh(second, "2025-02-12T10:00Z").amount == pytest.approx(0.2)
    assert one_kwh(second, "2025-02-15T10:00Z").amount == pytest.approx(1)


def test_an_ended_or_unknown_tariff_prices_nothing(providers):
    providers.tariffs = [tariff(enddate=MARCH)]
    assert "has ended" in one_kwh(refreshed("price", "openei:abc123"), "2025-04-01T00:00Z").reason
    assert "no tariff zzz" in one_kwh(refreshed("price", "openei:zzz"), "2025-01-01T00:00Z").reason
