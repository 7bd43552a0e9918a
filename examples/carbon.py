"""Gives a block's carbon and cost. Without a GPU, run it with GPUTALLY_SIMULATE=1."""

import time

import gputally

# A CSV file or a provider can take the place of either number.
carbon = gputally.Rates("carbon", 380)
price = gputally.Rates("price", 0.14)

meter = gputally.Meter()
with meter.window("job") as job:
    time.sleep(0.3)  # The work.

for device, used in zip(meter.devices, job.devices, strict=True):
    print(f"{used.energy_j} J on {device.name}")
for rates, unit in ((carbon, "g of CO2e"), (price, "in money")):
    charge = rates.charge(job)
    if charge.amount is None:
        print(f"Unknown: {charge.reason}")
    else:
        print(f"{charge.amount:.9f} {unit}, at {charge.source}")
