"""The few calls to CUDA's driver that wait for a GPU without starting one."""

import ctypes
import os

_driver: ctypes.CDLL | None = None


def gpus_in_use() -> list[int]:
    """The ordinals on which this process has a context."""
    global _driver
    try:
        _driver = _driver or ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return []
    count = ctypes.c_int()
    # This fails until something calls cuInit, and again in a forked child.
    if _driver.cuDeviceGetCount(ctypes.byref(count)) != 0:
        return []
    return [ordinal for ordinal in range(count.value) if _has_context(_device(ordinal))]


def wait_for(ordinal: int) -> None:
    """The GPU must be in use, or this would start a context on it."""
    device, context = _device(ordinal), ctypes.c_void_p()
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    try:
        _call("cuCtxPushCurrent_v2", context)
        try:
            _call("cuCtxSynchronize")
        finally:
            _call("cuCtxPopCurrent_v2", ctypes.byref(context))
    finally:
        _call("cuDevicePrimaryCtxRelease_v2", device)


def _device(ordinal: int) -> ctypes.c_int:
    device = ctypes.c_int()
    _call("cuDeviceGet", ctypes.byref(device), ordinal)
    return device


def _has_context(device: ctypes.c_int) -> bool:
    flags, is_active = ctypes.c_uint(), ctypes.c_int()
    _call("cuDevicePrimaryCtxGetState", device, ctypes.byref(flags), ctypes.byref(is_active))
    return bool(is_active.value)


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_driver, name)(*arguments):
        raise OSError(f"{name} gave CUDA error {status}")
