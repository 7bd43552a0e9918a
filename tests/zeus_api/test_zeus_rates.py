"""The carbon and price monitors, against providers on loopback."""

import math
import threading
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from standin.nvml import Gpu
from standin.rate_providers import Providers, tariff, this_hour_s

import gputally
from gputally.zeus.monitor import carbon, price

PLACE = (42.28, -83.74)
J_PER_KWH = 3.6e6


@pytest.fixture(autouse=True)
def providers(monkeypatch):
    with Providers() as mock:
        for name, value in (mock.env | {"GPUTALLY_SIMULATE": "1"}).items():
            monkeypatch.setenv(name, value)
        yield mock


def one_window(monitor, time_s=0.05):
    monitor.begin_window("a")
    time.sleep(time_s)
    return monitor.end_window("a")


def test_electricity_maps_gives_the_history_and_charges_a_window(providers):
    hour_s = this_hour_s()
    providers.hours = {hour_s - 3600: 300, hour_s: 400, hour_s + 3600: 400}
    client = carbon.ElectrictyMapsClient(PLACE)
    assert client.get_current_carbon_intensity() == 400
    assert client.get_recent_carbon_intensity()[datetime.fromtimestamp(hour_s - 3600, UTC)] == 300
    assert providers.queries[0] == {
        "lat": "42.28",
        "lon": "-83.74",
        "disableEstimations": "true",
        "emissionFactorType": "direct",
    }

    result = one_window(carbon.CarbonEmissionMonitor(client))
    assert len(providers.queries) == 2  # Ending the window asked nobody.
    assert result.gpu_energy[0] > 0
    assert result.gpu_carbon_emission == {0: pytest.approx(result.gpu_energy[0] / J_PER_KWH * 400)}
    assert (result.cpu_energy, result.cpu_carbon_emission) == (None, None)


def test_a_missing_hour_is_nan_and_a_warning_rather_than_a_hang(providers):
    providers.hours = {this_hour_s() - 5 * 3600: 300, this_hour_s(): None}
    client = carbon.ElectrictyMapsClient(PLACE, estimate=True)
    monitor = carbon.CarbonEmissionMonitor(client)
    with pytest.warns(gputally.MeterWarning, match="No rate is known"):
        results = [vars(one_window(monitor)) for _ in range(3)]
    assert all(math.isnan(each["gpu_carbon_emission"][0]) for each in results)
    assert all(each["gpu_energy"][0] > 0 for each in results)
    assert len(providers.queries) == 1
    with pytest.raises(carbon.ZeusCarbonIntensityNotFoundError):
        client.get_current_carbon_intensity()


def test_providers_raise_zeuss_exceptions(providers, monkeypatch, own_port):
    maps = carbon.ElectrictyMapsClient(PLACE).get_recent_carbon_intensity
    openei = price.OpenEIClient(PLACE, "unknown").get_current_electricity_prices
    with pytest.raises(price.ZeusElectricityPriceNotFoundError, match="no tariff unknown"):
        openei()
    providers.fault = (404, {"error": "No such zone"})
    with pytest.raises(carbon.ZeusCarbonIntensityNotFoundError, match="No such zone"):
        maps()
    monkeypatch.setenv("GPUTALLY_OPENEI_URL", f"http://127.0.0.1:{own_port}")
    with pytest.raises(price.ZeusElectricityPriceHTTPError, match="cannot be reached"):
        openei()
    monkeypatch.delenv("GPUTALLY_ELECTRICITY_MAPS_TOKEN")
    with pytest.raises(carbon.ZeusCarbonIntensityHTTPError, match="MAPS_TOKEN"):
        maps()


def test_each_part_of_a_window_is_charged_at_its_own_rate(ours, nvidia):
    program = """
import json, time
from datetime import datetime, timedelta, timezone
from zeus.monitor.carbon import CarbonEmissionMonitor, CarbonIntensityProvider

class Own(CarbonIntensityProvider):
    update_period, history_length = timedelta(hours=1), 24
    def get_current_carbon_intensity(self):
        return 0
    def get_recent_carbon_intensity(self):
        return {change - timedelta(hours=1): 0, change: 3600}

monitor = CarbonEmissionMonitor(Own())
monitor.begin_window("a")
time.sleep(0.6)
change = datetime.now(timezone.utc)
time.sleep(0.6)
after_s = time.time() - change.timestamp()
print(json.dumps([monitor.end_window("a").gpu_carbon_emission[0], after_s]))
"""
    grams, after_s = ours.run(program, env=nvidia(Gpu()).env | {"GPUTALLY_SIMULATE": ""})
    # At 3,600 g/kWh, a joule is a milligram.
    assert 1000 * grams == pytest.approx(200 * after_s, abs=20)


def test_a_window_longer_than_the_providers_memory_is_still_charged():
    asked = threading.Semaphore(0)

    class Forgetful(carbon.CarbonIntensityProvider):
        update_period, history_length = timedelta(seconds=1), 2

        def get_current_carbon_intensity(self):
            return 500

        def get_recent_carbon_intensity(self):
            asked.release()
            now_s = int(time.time())
            return {datetime.fromtimestamp(now_s - ago_s, UTC): 500 for ago_s in range(3)}

    monitor = carbon.CarbonEmissionMonitor(Forgetful())
    monitor.begin_window("long")
    assert all(asked.acquire(timeout=60) for _ in range(7))
    result = monitor.end_window("long")
    assert result.time > 3
    assert result.gpu_carbon_emission[0] == pytest.approx(result.gpu_energy[0] / J_PER_KWH * 500)


def test_openei_gives_its_tables_with_the_surcharge(providers):
    tables = price.OpenEIClient(PLACE, "abc123").get_current_electricity_prices()

    def rate(days, month, hour):
        period = tables[f"energy_{days}_schedule"][month][hour]
        return tables["energy_rate_structure"][period][0]["rate"]

    for month in range(12):
        found = rate("weekday", month, 14), rate("weekday", month, 15), rate("weekend", month, 15)
        assert found == pytest.approx((0.01679 + 0.03255, 0.25, 0.01))
    providers.tariffs = [tariff(fixedchargefirstmeter=10)]
    with pytest.warns(gputally.MeterWarning, match="fixed charges are left out"):
        price.OpenEIClient(PLACE, "abc123").get_current_electricity_prices()


@pytest.mark.parametrize("zone", ["America/Detroit", "Asia/Kolkata"])
def test_a_tariff_is_read_in_local_time_with_its_surcharge(providers, monkeypatch, zone):
    monkeypatch.setenv("GPUTALLY_TIMEZONE", zone)
    hour = datetime.now(ZoneInfo(zone)).hour
    # This hour and the next are dear, in case the window meets the turn of the hour.
    schedule = [[int((each - hour) % 24 < 2) for each in range(24)]] * 12
    providers.tariffs = [tariff(energyweekdayschedule=schedule, energyweekendschedule=schedule)]
    monitor = price.EnergyCostMonitor(price.OpenEIClient(PLACE, "abc123"))
    for _ in range(2):
        result = one_window(monitor)
        assert result.gpu_energy_cost == {0: pytest.approx(result.gpu_energy[0] / J_PER_KWH * 0.25)}
    assert len(providers.queries) == 1


def test_a_provider_of_ones_own_on_a_machine_that_keeps_utc(monkeypatch):
    class Flat(price.ElectricityPriceProvider):
        def get_current_electricity_prices(self):
            return {
                "energy_rate_structure": [[{"rate": 0.1, "adj": 0.02}, {"rate": 9}]],
                "energy_weekday_schedule": [[0] * 24] * 12,
                "energy_weekend_schedule": [[0] * 24] * 12,
            }

    monkeypatch.setattr(time, "tzname", ("UTC", "UTC"))
    with pytest.warns(gputally.MeterWarning, match="GPUTALLY_TIMEZONE"):
        result = one_window(price.EnergyCostMonitor(Flat()))
    assert result.gpu_energy_cost[0] == pytest.approx(result.gpu_energy[0] / J_PER_KWH * 0.12)
