"""The base of each system on a chip's result."""

from dataclasses import dataclass, fields


@dataclass
class SoCMeasurement:
    """Millijoules for each part, or None where it was not measured."""

    def zero_all_fields(self) -> None:
        for field in fields(self):
            if getattr(self, field.name) is not None:
                setattr(self, field.name, 0.0)
