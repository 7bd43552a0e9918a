"""CPU packages, through RAPL."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Literal

from gputally.zeus.device.cpu.common import CPUs, EmptyCPUs, ZeusCPUInitError

__all__ = ["CPUs", "EmptyCPUs", "ZeusCPUInitError", "get_cpus", "get_current_cpu_index"]

# In proc(5), `processor` is field 39, and the command's name is field 2.
_PROCESSOR_AFTER_NAME = 36


def get_cpus() -> CPUs:
    """Raises `ZeusCPUInitError` if there is none, or `ZeusCPUNoPermissionError`."""
    return CPUs()


def get_current_cpu_index(pid: int | Literal["current"] = "current") -> int:
    """The package on which the process last ran."""
    root = Path(os.environ.get("GPUTALLY_SYSTEM_ROOT") or "/")
    stat = (root / f"proc/{os.getpid() if pid == 'current' else pid}/stat").read_bytes()
    # The name may hold spaces and brackets.
    core = int(stat.rpartition(b")")[2].split()[_PROCESSOR_AFTER_NAME])
    return int(
        (root / f"sys/devices/system/cpu/cpu{core}/topology/physical_package_id").read_text()
    )
