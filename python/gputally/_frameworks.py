"""Waits for the GPU work that a framework has queued, so that it lands in the right window.

Nothing here imports a framework or starts a GPU: a stray CUDA context takes hundreds of MiB, often
on another rank's GPU, and breaks a later `fork`.
"""

from __future__ import annotations

import os
import sys

from gputally._errors import MeterWarning, warn

TYPE_CHECKING = False  # Importing `typing` would take longer than all the rest of the package.
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_JAX_GPU_PLATFORMS = ("cuda", "rocm")
_failed: set[str] = set()
_left_in_parent: set[str] = set()


def wait_for_gpus(ordinals: list[int] | None) -> None:
    """Takes the job's numbers for the GPUs, or None for all."""
    for name, wait in _WAITS:
        if (module := sys.modules.get(name)) is None:
            continue
        try:
            wait(module, ordinals)
        except Exception as error:
            if name not in _failed and not _is_being_imported(module):
                _failed.add(name)
                text = f"Waiting for {name} failed ({error!r}), so work may be in the wrong window."
                remedy = "Wait for the GPU yourself before each edge."
                warn(MeterWarning("synchronise-failed", text, remedy))


def _is_being_imported(module: Any) -> bool:
    return bool(getattr(getattr(module, "__spec__", None), "_initializing", False))


def _chosen(count: int, ordinals: list[int] | None) -> Iterable[int]:
    return range(count) if ordinals is None else [each for each in ordinals if each < count]


def _wait_for_torch(torch: Any, ordinals: list[int] | None) -> None:
    cuda = torch.cuda
    # Waiting would spoil a CUDA graph that is being captured.
    if not cuda.is_initialized() or cuda.is_current_stream_capturing():
        return
    for ordinal in _chosen(cuda.device_count(), ordinals):
        if torch._C._cuda_hasPrimaryContext(ordinal):
            cuda.synchronize(ordinal)


def _started_jax_backends() -> list[Any]:
    # Every public way to ask for a back end would start it.
    started = getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", {})
    return [started[platform] for platform in _JAX_GPU_PLATFORMS if platform in started]


def _wait_for_jax(_jax: Any, ordinals: list[int] | None) -> None:
    if "jax" in _left_in_parent:
        return
    # JAX can wait for arrays but not for a device.
    for backend in _started_jax_backends():
        for array in backend.live_arrays():
            try:
                if ordinals is None or any(
                    device.local_hardware_id in ordinals
                    for device in array.sharding.addressable_devices
                ):
                    array.block_until_ready()
            except RuntimeError:
                # Another thread may have donated it meanwhile.
                if not array.is_deleted():
                    raise


def _wait_for_cupy(cupy: Any, ordinals: list[int] | None) -> None:
    from gputally import _cuda_driver

    if cupy.cuda.runtime.is_hip:
        raise NotImplementedError("CuPy on ROCm does not tell which GPUs it uses")
    # CuPy's own wait switches devices and back, which starts a context on the first.
    in_use = [each for each in _cuda_driver.gpus_in_use() if ordinals is None or each in ordinals]
    if not in_use:
        return
    stream = cupy.cuda.get_current_stream()
    if stream.ptr and stream.is_capturing():
        return
    for ordinal in in_use:
        _cuda_driver.wait_for(ordinal)


def _after_fork() -> None:
    """JAX's threads stay behind, so a child would wait for ever. The others notice a fork."""
    if _started_jax_backends():
        _left_in_parent.add("jax")


_WAITS = (("torch", _wait_for_torch), ("jax", _wait_for_jax), ("cupy", _wait_for_cupy))
os.register_at_fork(after_in_child=_after_fork)
