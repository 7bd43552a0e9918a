import pytest
from callers import caller, private_file  # noqa: F401
from daemons import gputallyd  # noqa: F401
from standin.nvml import Gpu


@pytest.fixture
def driver(nvidia):
    """Neither GPU is at its default limit of 400 W, so a reset cannot pass for a restore."""
    return nvidia(Gpu(power_w=200, limit_w=350), Gpu(power_w=120, limit_w=375))
