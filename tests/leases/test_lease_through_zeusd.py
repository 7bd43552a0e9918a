"""A daemon without leases, played by a small server with zeusd's routes."""

import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

import pytest
from lease_jobs import guards, journals
from standin.nvml import Gpu
from waits import wait_until


@pytest.fixture
def zeusd(start, open_folder):
    """Serves `gpus` as its discovery, and sets limits through a process that may."""
    servers = []

    def serve(driver, gpus, driver_indices):
        setter = start(driver.env).do(
            "import ctypes; nvml = ctypes.CDLL('libnvidia-ml.so.1'); nvml.nvmlInit_v2()"
        )

        class Handler(BaseHTTPRequestHandler):
            def answer(self, status, body):
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.send_header("Connection", "close")
                self.end_headers()
                self.wfile.write(body.encode())

            def do_GET(self):
                found = {"gpus": gpus, "cpus": [], "enabled_api_groups": ["gpu-control"]}
                self.answer(200 if self.path == "/discover" else 404, json.dumps(found))

            def do_POST(self):
                url = urlsplit(self.path)
                query = dict(parse_qsl(url.query))
                assert url.path == "/gpu/set_power_limit"
                assert query.keys() == {"gpu_ids", "power_limit_mw", "block"}
                setter.do(
                    "gpu = ctypes.c_void_p()\n"
                    f"nvml.nvmlDeviceGetHandleByIndex_v2({driver_indices[int(query['gpu_ids'])]}, "
                    "ctypes.byref(gpu))\n"
                    f"nvml.nvmlDeviceSetPowerManagementLimit(gpu, {query['power_limit_mw']})"
                )
                self.answer(200, "")

            def log_message(self, *_):
                pass

        path = str(open_folder / "zeusd.sock")
        servers.append(socketserver.UnixStreamServer(path, Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,)).start()
        return driver.unprivileged_env | {"ZEUSD_SOCK_PATH": path}

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


def listed(count):
    return [{"id": place, "name": "Stand-in GPU"} for place in range(count)]


def test_the_guard_restores_through_it_and_finds_the_gpu_by_its_address(start, nvidia, zeusd):
    driver = nvidia(Gpu(), Gpu(limit_w=350))
    addresses = ["00000000:02:00.0", "00000000:01:00.0"]
    gpus = [gpu | {"pci_address": at} for gpu, at in zip(listed(2), addresses, strict=True)]
    job = start(zeusd(driver, gpus, [1, 0]) | {"CUDA_VISIBLE_DEVICES": "1"}).cap()
    assert job.value("lease.route") == "daemon"
    job.kill()
    wait_until(lambda: not guards())
    assert [(change.gpu, change.value) for change in driver.history()] == [(1, 200), (1, 350)]
    assert journals() == []


def test_restore_goes_through_it_too(gputally, start, driver, zeusd):
    env = zeusd(driver, listed(1), [0])
    start(env).cap().kill_with_guard()
    gputally.run("restore", env=env)
    assert [change.value for change in driver.history()] == [200, 350]


def test_a_number_alone_is_not_trusted_where_gpus_are_hidden(start, driver, zeusd):
    refusal = start(zeusd(driver, listed(4), [0] * 4)).ask("GpuLease().set_power_limit_w(200)")
    assert "lists no GPU that is sure to be" in refusal["text"]
    assert driver.history() == []
