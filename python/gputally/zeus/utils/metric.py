"""The cost that trades energy against time."""


def zeus_cost(energy: float, time: float, eta_knob: float, max_power: float) -> float:
    """In joules: the energy if `eta_knob` is 1, and the time at `max_power` watts if it is 0."""
    return eta_knob * energy + (1 - eta_knob) * (max_power * time)
