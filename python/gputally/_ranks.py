"""This process among the others of a torch.distributed job."""

import functools
import os
import sys
from pathlib import Path
from typing import Any, TypeVar

from gputally._core import DeviceInfo

T = TypeVar("T")


def process_group() -> Any:
    """`torch.distributed` if it has a default group, and otherwise None. It imports nothing."""
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


class Ranks:
    """Those of the default process group; or this process alone, if there is none."""

    def __init__(self, distributed: bool) -> None:
        self._torch: Any = process_group() if distributed else None
        self.rank: int = self._torch.get_rank() if self._torch else 0
        self.size: int = self._torch.get_world_size() if self._torch else 1
        self.is_first = self.rank == 0

    def gather(self, value: T) -> list[T]:
        """Every rank must call this."""
        if not self._torch:
            return [value]
        values = [value] * self.size
        self._torch.all_gather_object(values, value)
        return values

    def sum(self, values: list[float]) -> list[float]:
        """Place by place. Unlike an all-reduce, it gives every rank the very same bits."""
        sums = [0.0] * len(values)
        # Each rank fills only its own places, so with zeros the work would grow as ranks squared.
        for filled in self.gather({place: value for place, value in enumerate(values) if value}):
            for place, value in filled.items():
                sums[place] += value
        return sums

    @property
    def have_parted(self) -> bool:
        return bool(self._torch) and not self._torch.is_initialized()


@functools.cache
def machine() -> str:
    # Unlike the host name, this is the same in all of a machine's containers.
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()
    except OSError:
        return os.uname().nodename


def identity_of(device: DeviceInfo) -> str:
    """The same for every rank that sees this physical device."""
    is_unique_everywhere = device.vendor == "nvidia"
    return device.uuid if is_unique_everywhere else f"{machine()} {device.uuid}"
