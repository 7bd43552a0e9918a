"""Describes GPUs to the stand-in for AMD SMI.

    env = machine(root, Gpu(power_w=250), *mi250(power_w=500))

Times in a description count from the call of `machine`.
"""

import struct
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

from standin.nvml import BINARY, ROOT

# Each ABI, with the release of ROCm whose bindings it is tested against.
RELEASES = {24: "6.3.3", 25: "6.4.4", 26: "7.0.2"}
MI210, MI250X, MI300X = 0x740F, 0x740C, 0x74A1


@dataclass
class Gpu:
    """What AMD SMI calls a processor. A sensor that is None has no reading."""

    power_w: float | None = 200
    step_at_s: float | None = None
    later_power_w: float | None = None
    # Without it, there is no counter.
    tick_s: float | None = 0.001
    gpu_util_pct: int | None = 90
    hotspot_c: int | None = 70
    has_average_power: bool = False

    device_id: int = MI300X
    partition: int = 0
    # By default in the order given. The kernel's nodes 0 and 1 are CPUs.
    bus: int | None = None
    node: int | None = None
    # Whether the job may open its device file.
    is_allowed: bool = True

    counter_scale: float = 1
    freeze_at_s: float | None = None
    fall_at_s: float | None = None
    jump_at_s: float | None = None
    jump_j: float | None = None
    # Power reads spike_w for 0.2 s.
    spike_at_s: float | None = None
    spike_w: float | None = None
    lost_at_s: float | None = None
    fails_after_power: bool = False
    claimed_abi: int | None = None
    # Its socket does not list it, or it does not tell its node and device file.
    is_unlisted: bool = False
    is_nameless: bool = False

    # The one uid that may change it. AMD_SMI_STANDIN_UNPRIVILEGED=1 refuses even that one.
    may_set: int | None = None
    setter_status: int | None = None
    setters_hang_until_s: float | None = None


class Settings(NamedTuple):
    """As they are at first. Power obeys them as the NVML stand-in's does."""

    limit_w: float = 500
    core_clocks_mhz: tuple[float, float] = (500, 1700)
    memory_clocks_mhz: tuple[float, float] = (400, 1600)


def history(root, place=0):
    """Its settings after each call that changed them."""
    records = struct.iter_unpack("7d", Path(root, f"amd-state/{2 + place}").read_bytes())
    return [Settings(record[0], record[1:3], record[3:5]) for record in records]


def settings(root, place=0):
    return [Settings(), *history(root, place)][-1]


def mi250(power_w, **settings):
    """Two dies, of which the first tells the power of both."""
    die = Gpu(device_id=MI250X, has_average_power=True, **settings)
    return [replace(die, power_w=power_w), replace(die, power_w=0, gpu_util_pct=10, hotspot_c=80)]


def partitions(count, power_w, bus):
    """One GPU, whose first partition has the sensors."""
    others = [Gpu(power_w=None, tick_s=None, bus=bus, partition=n) for n in range(1, count)]
    return [Gpu(power_w=power_w, bus=bus), *others]


def uuid(place):
    return f"GPU-{0xA0000000 + place:08x}00c0ffee"


def rocm_path(abi):
    folder = BINARY.parent.parent / f"standin/amd/{abi}"
    return folder if folder.is_dir() else ROOT / f"build/release/standin/amd/{abi}"


def machine(root, *gpus, abi=26):
    """Writes the kernel's files under `root`, and returns the environment of a job there."""
    root = Path(root)
    (root / "dev/dri").mkdir(parents=True, exist_ok=True)
    (root / "amd-state").mkdir(exist_ok=True)
    origin_s = time.monotonic()
    described = []
    for place, gpu in enumerate(gpus):
        settings = {"bus": 0x10 + place, "node": 2 + place, "serial": 0xA0000000 + place}
        settings |= {key: value for key, value in asdict(gpu).items() if value is not None}
        settings["origin_s"] = origin_s
        described.append(" ".join(f"{key}={float(value)}" for key, value in settings.items()))

        state = root / f"amd-state/{settings['node']}"
        state.write_bytes(b"")
        state.chmod(0o666)
        minor = 128 + settings["node"]
        node = root / f"sys/class/kfd/kfd/topology/nodes/{settings['node']}"
        node.mkdir(parents=True, exist_ok=True)
        (node / "properties").write_text(f"simd_count 440\ndrm_render_minor {minor}\n")
        if gpu.is_allowed:
            (root / f"dev/dri/renderD{minor}").touch()
    return {
        "GPUTALLY_SYSTEM_ROOT": str(root),
        "ROCM_PATH": str(rocm_path(abi)),
        "AMD_SMI_STANDIN": ";".join(described),
        "AMD_SMI_STANDIN_STATE": str(root / "amd-state"),
    }
