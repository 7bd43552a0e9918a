"""What `Measurement.soc_energy` holds."""

from gputally.zeus.device.soc.common import SoCMeasurement

__all__ = ["SoCMeasurement"]
