"""Waiting for a condition. The tests' jobs import this too, so it needs no pytest."""

import time

PATIENCE_S = 60


def wait_until(condition, patience_s=PATIENCE_S):
    """Returns its first true value. The longer it has waited, the less often it asks."""
    began_s = time.monotonic()
    while not (value := condition()):
        waited_s = time.monotonic() - began_s
        assert waited_s < patience_s, "the condition never came true"
        time.sleep(min(0.001 + waited_s / 100, 0.02))
    return value
