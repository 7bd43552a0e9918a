"""This process among the others of a torch.distributed job."""

import os
import sys
from pathlib import Path
from typing import Any, TypeVar

from gputally import DeviceInfo, Meter
from gputally.callbacks._usage import Device, Rank

T = TypeVar("T")
_VISIBILITY = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


class Ranks:
    """Those of the default process group; or this process alone, if there is none."""

    def __init__(self, distributed: bool) -> None:
        module: Any = sys.modules.get("torch.distributed")
        is_one_of_many = (
            distributed and module and module.is_available() and module.is_initialized()
        )
        self._torch: Any = module if is_one_of_many else None
        self.is_first = not self._torch or self._torch.get_rank() == 0

    def gather(self, value: T) -> list[T]:
        """Every rank must call this."""
        if not self._torch:
            return [value]
        values = [value] * self._torch.get_world_size()
        self._torch.all_gather_object(values, value)
        return values

    @property
    def have_parted(self) -> bool:
        return bool(self._torch) and not self._torch.is_initialized()


def describe_rank(meter: Meter) -> Rank:
    machine = _machine()
    return Rank(machine, [_describe(device, machine) for device in meter.devices])


def _machine() -> str:
    # Unlike the host name, this is the same in all of a machine's containers.
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()
    except OSError:
        return os.uname().nodename


def _describe(device: DeviceInfo, machine: str) -> Device:
    is_unique_everywhere = device.vendor == "nvidia"
    return Device(
        kind=device.kind,
        identity=device.uuid if is_unique_everywhere else f"{machine} {device.uuid}",
        share=device.share,
        slices=repr([device.ordinals, *map(os.environ.get, _VISIBILITY)]),
        is_simulated=device.is_simulated,
    )
