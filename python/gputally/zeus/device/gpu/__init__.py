"""The GPUs of every vendor."""

from gputally.zeus.device.gpu.common import *  # noqa: F403 (as Zeus offers them here too)
from gputally.zeus.device.gpu.common import GPUs as GPUs


def get_gpus(ensure_homogeneous: bool = False) -> GPUs:
    """Raises `ZeusGPUInitError` if there is none."""
    return GPUs(ensure_homogeneous)
