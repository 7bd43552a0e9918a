"""GPUs, in milliwatts, millijoules and °C. A reading is the sampler's latest."""

from __future__ import annotations

from collections.abc import Sequence

from gputally.zeus.device._common import OldNames, machine
from gputally.zeus.device.exception import ZeusBaseGPUError


class GPU(OldNames):
    def __init__(self, gpu_index: int) -> None:
        self.gpu_index = gpu_index
        self._part = machine().gpus[gpu_index]

    def get_name(self) -> str:
        return machine().infos[self._part.place].name

    def get_power_management_limit(self) -> int:
        return round(1000 * self._latest("power_limit_w"))

    def get_instant_power_usage(self) -> int:
        return self._power_mw("power_w")

    def get_average_power_usage(self) -> int:
        return self._power_mw("average_power_w")

    def get_average_memory_power_usage(self) -> int:
        return self._power_mw("gpu_memory_power_w")

    def get_gpu_temperature(self) -> int:
        return round(self._latest("gpu_temperature_c"))

    def supports_get_total_energy_consumption(self) -> bool:
        """Where there is no counter, power is integrated."""
        return machine().energies_j()[self._part.place] is not None

    def get_total_energy_consumption(self) -> int:
        """Since the first use of any device. It waits for the counter's next tick."""
        if (energy_j := machine().energies_j()[self._part.place]) is None:
            raise self._absence("energy", "power_w")
        return round(1000 * energy_j / self._part.sharers)

    def _power_mw(self, metric: str) -> int:
        return round(1000 * self._latest(metric) * machine().power_share(self.gpu_index))

    def _latest(self, metric: str) -> float:
        if (value := machine().meter.latest(self._part.place, metric)) is None:
            raise self._absence(metric, metric)
        return value

    def _absence(self, what: str, metric: str) -> ZeusBaseGPUError:
        if machine().meter.timeline(self._part.place, metric):
            return ZeusGPULostError(f"GPU {self.gpu_index} stopped giving its {what}.")
        return ZeusGPUNotSupportedError(f"GPU {self.gpu_index} does not give its {what}.")


class GPUs(OldNames):
    """All that the job can see, by its own numbers for them."""

    def __init__(self, ensure_homogeneous: bool = False) -> None:
        self._gpus = [GPU(index) for index in machine().gpus]
        if not self._gpus:
            raise ZeusGPUInitError("No GPU can be measured. Run `gputally doctor` to see why.")
        if ensure_homogeneous and len(names := {gpu.get_name() for gpu in self._gpus}) > 1:
            raise ZeusGPUHeterogeneousError(f"The GPUs differ: {sorted(names)}.")

    @property
    def gpus(self) -> Sequence[GPU]:
        return self._gpus

    def __len__(self) -> int:
        return len(self._gpus)

    def _at(self, gpu_index: int) -> GPU:
        if not self._gpus:
            raise ValueError("No GPUs available.")
        if gpu_index not in machine().gpus:
            raise IndexError(f"There is no GPU {gpu_index}, only {list(machine().gpus)}.")
        return GPU(gpu_index)

    def get_name(self, gpu_index: int) -> str:
        return self._at(gpu_index).get_name()

    def get_power_management_limit(self, gpu_index: int) -> int:
        return self._at(gpu_index).get_power_management_limit()

    def get_instant_power_usage(self, gpu_index: int) -> int:
        return self._at(gpu_index).get_instant_power_usage()

    def get_average_power_usage(self, gpu_index: int) -> int:
        return self._at(gpu_index).get_average_power_usage()

    def get_average_memory_power_usage(self, gpu_index: int) -> int:
        return self._at(gpu_index).get_average_memory_power_usage()

    def get_gpu_temperature(self, gpu_index: int) -> int:
        return self._at(gpu_index).get_gpu_temperature()

    def supports_get_total_energy_consumption(self, gpu_index: int) -> bool:
        return self._at(gpu_index).supports_get_total_energy_consumption()

    def get_total_energy_consumption(self, gpu_index: int) -> int:
        return self._at(gpu_index).get_total_energy_consumption()


class EmptyGPUs(GPUs):
    def __init__(self, ensure_homogeneous: bool = False) -> None:
        self._gpus = []


class ZeusGPUInitError(ZeusBaseGPUError):
    """No GPU can be measured."""


class ZeusGPUNotSupportedError(ZeusBaseGPUError):
    """The GPU has no such sensor."""


class ZeusGPULostError(ZeusBaseGPUError):
    """The sensor has stopped answering."""


class ZeusGPUHeterogeneousError(ZeusBaseGPUError):
    """The GPUs are of more than one model."""


# These are never raised, and are here for the programs that name them.
class ZeusGPUInvalidArgError(ZeusBaseGPUError): ...


class ZeusGPUNoPermissionError(ZeusBaseGPUError): ...


class ZeusGPUAlreadyInitializedError(ZeusBaseGPUError): ...


class ZeusGPUNotFoundError(ZeusBaseGPUError): ...


class ZeusGPUInsufficientSizeError(ZeusBaseGPUError): ...


class ZeusGPUInsufficientPowerError(ZeusBaseGPUError): ...


class ZeusGPUDriverNotLoadedError(ZeusBaseGPUError): ...


class ZeusGPUTimeoutError(ZeusBaseGPUError): ...


class ZeusGPUIRQError(ZeusBaseGPUError): ...


class ZeusGPULibraryNotFoundError(ZeusBaseGPUError): ...


class ZeusGPUFunctionNotFoundError(ZeusBaseGPUError): ...


class ZeusGPUCorruptedInfoROMError(ZeusBaseGPUError): ...


class ZeusGPUResetRequiredError(ZeusBaseGPUError): ...


class ZeusGPUOperatingSystemError(ZeusBaseGPUError): ...


class ZeusGPULibRMVersionMismatchError(ZeusBaseGPUError): ...


class ZeusGPUMemoryError(ZeusBaseGPUError): ...


class ZeusGPUUnknownError(ZeusBaseGPUError): ...
