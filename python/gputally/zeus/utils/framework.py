"""Waiting for frameworks, and reducing over ranks. Only the `_is_available` calls import one."""

from __future__ import annotations

import importlib
import sys
from typing import Any, Literal, TypeVar

from gputally._frameworks import _started_jax_backends, wait_for_gpus
from gputally._ranks import process_group

_Value = TypeVar("_Value")
_Number = TypeVar("_Number", int, float)


def torch_is_available(ensure_available: bool = False, ensure_cuda: bool = True) -> bool:
    torch = _imported("torch", ensure_available)
    if torch and ensure_cuda and not torch.cuda.is_available():
        raise RuntimeError("PyTorch is installed, but can use no GPU.")
    return torch is not None


def jax_is_available(ensure_available: bool = False, ensure_cuda: bool = True) -> bool:
    jax = _imported("jax", ensure_available)
    if jax and ensure_cuda:
        jax.devices("gpu")  # Raises `RuntimeError` if there is none.
    return jax is not None


def cupy_is_available(ensure_available: bool = False) -> bool:
    return _imported("cupy", ensure_available) is not None


def sync_execution(
    gpu_devices: list[int], sync_with: Literal["torch", "jax", "cupy"] = "torch"
) -> None:
    """Waits for what any of the three has queued on these GPUs, whichever is named."""
    wait_for_gpus(list(gpu_devices))


def all_reduce(object: list[_Number], operation: Literal["sum", "max"]) -> list[_Number]:
    """Place by place over the ranks of `torch.distributed`, without loss of precision."""
    if operation not in ("sum", "max"):
        raise ValueError(f"all_reduce can take the sum or the max, not {operation!r}.")
    columns = zip(*_all_gather(object), strict=True)
    # `max` would pass over a NaN that does not come first.
    return [sum(each) if operation == "sum" else max(each, key=_nan_last) for each in columns]


def is_distributed() -> bool:
    return process_group() is not None or get_world_size() > 1


def get_rank() -> int:
    if group := process_group():
        return int(group.get_rank())
    return int(sys.modules["jax"].process_index()) if _started_jax_backends() else 0


def get_world_size() -> int:
    if group := process_group():
        return int(group.get_world_size())
    return int(sys.modules["jax"].process_count()) if _started_jax_backends() else 1


def _all_gather(value: _Value) -> list[_Value]:
    values = [value] * get_world_size()
    if group := process_group():
        group.all_gather_object(values, value)
    elif len(values) > 1:
        raise NotImplementedError("Ranks can be combined with torch.distributed only.")
    return values


def _nan_last(value: float) -> tuple[bool, float]:
    return value != value, value


def _imported(name: str, is_needed: bool) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        if is_needed:
            raise RuntimeError(f"{name} cannot be imported: {error}") from error
        return None
