"""CPU packages and their memory, in millijoules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from gputally.zeus.device._common import OldNames, machine
from gputally.zeus.device.exception import ZeusBaseCPUError


class ZeusCPUInitError(ZeusBaseCPUError):
    """The machine has no RAPL."""


class ZeusCPUNoPermissionError(ZeusBaseCPUError):
    """Only root may read its RAPL."""


class ZeusCPUNotFoundError(ZeusBaseCPUError): ...


@dataclass
class CpuDramMeasurement:
    cpu_mj: float
    dram_mj: float | None = None

    def __sub__(self, other: CpuDramMeasurement) -> CpuDramMeasurement:
        if self.dram_mj is None or other.dram_mj is None:
            return CpuDramMeasurement(self.cpu_mj - other.cpu_mj)
        return CpuDramMeasurement(self.cpu_mj - other.cpu_mj, self.dram_mj - other.dram_mj)

    def __truediv__(self, other: float) -> CpuDramMeasurement:
        dram_mj = None if self.dram_mj is None else self.dram_mj / other
        return CpuDramMeasurement(self.cpu_mj / other, dram_mj)


class CPU(OldNames):
    def __init__(self, cpu_index: int) -> None:
        self.cpu_index = cpu_index

    def get_total_energy_consumption(self) -> CpuDramMeasurement:
        """Since the first use of any device."""
        energies_j = machine().energies_j()
        cpu_j = machine().by_index("cpu", energies_j.__getitem__)[self.cpu_index]
        dram_j = machine().by_index("dram", energies_j.__getitem__).get(self.cpu_index)
        return CpuDramMeasurement(1000 * cpu_j, None if dram_j is None else 1000 * dram_j)

    def supports_get_dram_energy_consumption(self) -> bool:
        return self.cpu_index in machine().parts["dram"]


class CPUs(OldNames):
    """Every package, by its number."""

    def __init__(self) -> None:
        self._cpus = [CPU(index) for index in machine().cpus]
        if self._cpus:
            return
        if denial := machine().cpu_denial():
            raise ZeusCPUNoPermissionError(str(denial))
        raise ZeusCPUInitError("No CPU can be measured. Run `gputally doctor` to see why.")

    @property
    def cpus(self) -> Sequence[CPU]:
        return self._cpus

    def __len__(self) -> int:
        return len(self._cpus)

    def _at(self, index: int) -> CPU:
        if not self._cpus:
            raise ValueError("No CPUs available.")
        if index not in machine().cpus:
            raise IndexError(f"There is no CPU {index}, only {list(machine().cpus)}.")
        return CPU(index)

    def get_total_energy_consumption(self, index: int) -> CpuDramMeasurement:
        return self._at(index).get_total_energy_consumption()

    def supports_get_dram_energy_consumption(self, index: int) -> bool:
        return self._at(index).supports_get_dram_energy_consumption()


class EmptyCPUs(CPUs):
    def __init__(self) -> None:
        self._cpus = []
