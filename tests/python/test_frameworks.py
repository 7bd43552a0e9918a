"""What an edge asks of PyTorch, JAX and CuPy. These are fakes, since the real ones need a GPU."""

import ctypes
import sys
from types import SimpleNamespace as Fake

import pytest

import gputally
from gputally import _cuda_driver, _frameworks


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(_frameworks, "_failed", set())
    return []


def one_window(**options):
    with gputally.Meter(simulated_gpus=4, **options).window("step") as window:
        pass
    return window


@pytest.fixture
def torch(monkeypatch, waits):
    cuda = Fake(
        is_initialized=lambda: True,
        is_current_stream_capturing=lambda: False,
        device_count=lambda: 4,
        synchronize=waits.append,
    )
    torch = Fake(cuda=cuda, _C=Fake(_cuda_hasPrimaryContext=lambda ordinal: ordinal in (1, 3)))
    monkeypatch.setitem(sys.modules, "torch", torch)
    return torch


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, [1, 3, 1, 3]), ({"gpus": [0, 3]}, [3, 3]), ({"synchronise": False}, [])],
)
def test_both_edges_wait_for_the_gpus_that_torch_uses(torch, waits, options, expected):
    one_window(**options).read()
    assert waits == expected


def test_named_windows_and_peeks_wait_too(torch, waits):
    meter = gputally.Meter(simulated_gpus=4, gpus=[1])
    meter.begin("step").read()
    meter.end("step").end()
    assert waits == [1, 1, 1]


def test_torch_that_has_not_started_a_gpu_is_asked_nothing_else(torch):
    torch.cuda = Fake(is_initialized=lambda: False)
    one_window()
    assert not _frameworks._failed


def test_a_graph_capture_is_left_alone(torch, waits):
    torch.cuda.is_current_stream_capturing = lambda: True
    one_window()
    assert waits == []


def test_a_failure_is_one_warning(torch):
    torch.cuda.synchronize = lambda _: 1 / 0
    with pytest.warns(gputally.MeterWarning, match="torch failed .ZeroDivisionError") as caught:
        assert one_window().gpu_energy_j is not None
    assert len(caught) == 1


def test_an_interrupt_passes_on_and_ends_the_window(torch):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), gputally.Meter(simulated_gpus=4).window("a") as window:
        torch.cuda.synchronize = interrupt
    assert not window.is_open


@pytest.mark.parametrize("module", [None, Fake(__spec__=Fake(_initializing=True))])
def test_a_blocked_or_unfinished_import_is_no_failure(monkeypatch, waits, module):
    monkeypatch.setitem(sys.modules, "torch", module)
    one_window()
    assert not _frameworks._failed


@pytest.mark.parametrize(("platform", "expected"), [("cuda", [2, 2]), ("cpu", [])])
def test_jax_arrays_on_the_chosen_gpus(monkeypatch, waits, platform, expected):
    def array_on(ordinal):
        return Fake(
            sharding=Fake(addressable_devices=[Fake(local_hardware_id=ordinal)]),
            block_until_ready=lambda: waits.append(ordinal),
        )

    def gone():
        raise RuntimeError("Array has been deleted")

    donated = Fake(**vars(array_on(2)) | {"block_until_ready": gone, "is_deleted": lambda: True})
    backend = Fake(live_arrays=lambda: [array_on(0), donated, array_on(2)])
    monkeypatch.setitem(sys.modules, "jax", Fake())
    monkeypatch.setitem(sys.modules, "jax._src.xla_bridge", Fake(_backends={platform: backend}))
    one_window(gpus=[2])
    assert (waits, _frameworks._failed) == (expected, set())


class CudaDriver:
    """Has three GPUs, and counts the references to each one's primary context."""

    def __init__(self, waits, references):
        self.references, self.stack = references, []
        calls = {
            "cuDeviceGetCount": lambda count: self.put(count, 3),
            "cuDeviceGet": self.put,
            "cuDevicePrimaryCtxGetState": lambda gpu, _, on: self.put(on, references[gpu.value]),
            "cuDevicePrimaryCtxRetain": lambda place, gpu: self.put(place, self.hold(gpu, 1)),
            "cuDevicePrimaryCtxRelease_v2": lambda gpu: self.hold(gpu, -1),
            "cuCtxPushCurrent_v2": lambda context: self.stack.append(context.value - 100),
            "cuCtxPopCurrent_v2": lambda _: self.stack.pop(),
            "cuCtxSynchronize": lambda: waits.append(self.stack[-1]),
        }
        for name, call in calls.items():
            setattr(self, name, lambda *arguments, call=call: (call(*arguments), 0)[1])

    @staticmethod
    def put(place, value):
        place._obj.value = value

    def hold(self, gpu, change):
        assert self.references[gpu.value] > 0, "this would start a context"
        self.references[gpu.value] += change
        return 100 + gpu.value


@pytest.mark.parametrize(("references", "expected"), [([0, 1, 1], [1, 2, 1, 2]), ([0, 0, 0], [])])
def test_cupy_gpus_that_have_a_context(monkeypatch, waits, references, expected):
    driver = CudaDriver(waits, list(references))
    cuda = Fake(runtime=Fake(is_hip=False), get_current_stream=lambda: Fake(ptr=0))
    monkeypatch.setitem(sys.modules, "cupy", Fake(cuda=cuda))
    monkeypatch.setattr(_cuda_driver, "_driver", None)
    monkeypatch.setattr(ctypes, "CDLL", lambda *_: driver)
    one_window()
    assert (waits, _frameworks._failed) == (expected, set())
    assert (driver.references, driver.stack) == (references, [])
