"""Judging a short window's energy against the power that a stand-in truly drew."""

import pytest


def about_mean_w(energy_j, uncertainty_j, elapsed_s):
    """Equals any power within a tenth of the mean, or within the meter's own uncertainty.

    That is about 1%, unless the meter was held up before it had learnt when the counter ticks.
    """
    if energy_j is None:
        return None
    return pytest.approx(energy_j / elapsed_s, abs=max(energy_j / 10, uncertainty_j) / elapsed_s)
