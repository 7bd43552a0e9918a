"""Reading GPUs and CPUs directly. Nothing here changes a device."""

from gputally.zeus.device.cpu import get_cpus
from gputally.zeus.device.gpu import get_gpus

__all__ = ["get_cpus", "get_gpus"]
