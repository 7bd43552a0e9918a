"""A rank's devices, as the other ranks need to know them."""

from gputally import DeviceInfo, Meter
from gputally._ranks import identity_of, machine
from gputally.callbacks._usage import Device, Rank


def describe_rank(meter: Meter) -> Rank:
    return Rank(machine(), [_describe(device) for device in meter.devices])


def _describe(device: DeviceInfo) -> Device:
    return Device(
        kind=device.kind,
        identity=identity_of(device),
        share=device.share,
        parts=tuple(device.parts),
        is_simulated=device.is_simulated,
    )
