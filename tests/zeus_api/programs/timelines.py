"""The power and temperature monitors."""

import json
import time

from zeus.monitor import PowerMonitor, TemperatureMonitor
from zeus.monitor.power import PowerDomain

if __name__ == "__main__":
    power = PowerMonitor([1], update_period=0.05, power_domains=["device_instant"])
    temperature = TemperatureMonitor(update_period=0.1)
    while not (power.get_power() and temperature.get_temperature()):
        time.sleep(0.05)
    began = time.time()
    time.sleep(1)
    ended = time.time()
    found = {
        "elapsed": ended - began,
        "energy": power.get_energy(began, ended),
        "power": [power.get_power(), power.get_power(began)],
        "temperature": [temperature.get_temperature(), temperature.get_temperature(began)],
        "domains": list(power.get_all_power_timelines()),
        "watts": power.get_power_timeline(PowerDomain.DEVICE_INSTANT)[1],
        "degrees": temperature.get_temperature_timeline(gpu_index=0),
        "future": power.get_power_timeline("device_instant", start_time=ended + 1000),
    }
    power.stop()
    temperature.stop()
    print(json.dumps(found | {"after stop": power.get_power()}))
