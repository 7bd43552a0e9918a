"""The learning rate for another batch size, given that `lr` suits `bs`."""

from dataclasses import dataclass


@dataclass
class LinearScaler:
    """For SGD."""

    bs: int
    lr: float

    def compute_lr(self, new_bs: int) -> float:
        return self.lr * (new_bs / self.bs)


@dataclass
class SquareRootScaler:
    """For Adam and its like."""

    bs: int
    lr: float

    def compute_lr(self, new_bs: int) -> float:
        return self.lr * float((new_bs / self.bs) ** 0.5)
