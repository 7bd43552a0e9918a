"""Logs energy from a training loop. Without a GPU, run it with GPUTALLY_SIMULATE=1."""

import time

from gputally.callbacks import LoopCallback


def log(figures: dict[str, float]) -> None:
    for key, value in figures.items():
        print(f"{key} = {value:.2f}")


energy = LoopCallback(log, every=20)
for batch in [range(32)] * 40:
    time.sleep(0.01)  # The step.
    energy.step(len(batch))
energy.finish()
