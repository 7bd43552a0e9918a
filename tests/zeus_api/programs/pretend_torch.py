"""As much of PyTorch as waiting for a GPU takes, since Zeus refuses one that has no CUDA."""

import sys
from types import SimpleNamespace


def install():
    """Returns the list to which each wait adds its GPU."""
    waits = []
    sys.modules["torch"] = SimpleNamespace(
        cuda=SimpleNamespace(
            is_available=lambda: True,
            is_initialized=lambda: True,
            is_current_stream_capturing=lambda: False,
            device_count=lambda: 2,
            synchronize=waits.append,
        ),
        distributed=SimpleNamespace(is_available=lambda: False),
        _C=SimpleNamespace(_cuda_hasPrimaryContext=lambda _: True),
    )
    return waits
