"""A real Prometheus and Pushgateway, and a stand-in that misbehaves. All are on loopback."""

import json
import re
import shutil
import struct
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from ssl import SSLContext
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from loopback import held_port

# Labels, and each point's milliseconds and value.
Series = tuple[dict[str, str], list[tuple[int, float]]]
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def program_or_skip(name: str) -> str:
    path = shutil.which(name) or shutil.which(name, path=Path(sys.base_prefix, "bin"))
    return path or pytest.skip(f"{name} is not installed")


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(number: int, body: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(body)) + body


def remote_write_body(all_series: list[Series]) -> bytes:
    """A protobuf WriteRequest, as one literal of Snappy's."""
    body = b""
    for labels, points in all_series:
        parts = [
            message(1, message(1, name.encode()) + message(2, value.encode()))
            for name, value in sorted(labels.items())
        ]
        parts += [message(2, struct.pack("<BdB", 9, v, 16) + varint(ms)) for ms, v in points]
        body += message(1, b"".join(parts))
    return varint(len(body)) + struct.pack("<BI", 63 << 2, len(body) - 1) + body


def backfill(promtool: str, all_series: list[Series], folder: Path) -> None:
    lines = []
    for labels, points in all_series:
        inner = ",".join(f'{name}="{value}"' for name, value in labels.items() if name[0] != "_")
        # promtool truncates to milliseconds, so each time is written a little late.
        lines += [f"{labels['__name__']}{{{inner}}} {v} {ms / 1000:.3f}2\n" for ms, v in points]
    (folder / "samples.om").write_text("".join(lines) + "# EOF\n")
    command = [promtool, "tsdb", "create-blocks-from", "openmetrics", "samples.om", "data"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def wait_until_ready(url: str, server: subprocess.Popen[bytes]) -> None:
    for _ in range(600):
        assert server.poll() is None, "the server has stopped"
        with suppress(OSError), DIRECT.open(f"{url}/-/ready", timeout=5):
            return
        time.sleep(0.1)
    raise TimeoutError(url)


@contextmanager
def real_prometheus(
    program: str, all_series: list[Series], folder: Path, *flags: str
) -> Iterator[str]:
    """Filled by promtool where there is one. conda-forge has none, and then it is written to."""
    promtool = shutil.which("promtool")
    if promtool:
        backfill(promtool, all_series, folder)
    (folder / "prometheus.yml").write_text("")
    command = [program, "--config.file=prometheus.yml", "--storage.tsdb.path=data", *flags]
    command += ["--web.enable-remote-write-receiver", "--storage.tsdb.retention.time=100y"]
    with held_port() as port:
        command.append(f"--web.external-url=http://127.0.0.1:{port}/metrics/gpu")
        with serving(command, port, folder, "/metrics/gpu") as url:
            if not promtool:
                DIRECT.open(f"{url}/api/v1/write", remote_write_body(all_series), 30).close()
            yield url


@contextmanager
def serving(command: list[str], port: int, folder: Path, path: str = "") -> Iterator[str]:
    """`port` is one that the test holds."""
    command = [*command, f"--web.listen-address=127.0.0.1:{port}"]
    url = f"http://127.0.0.1:{port}{path}"
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until_ready(url, server)
            yield url
        finally:
            server.kill()


@contextmanager
def scraping_prometheus(targets: list[str], folder: Path) -> Iterator[str]:
    """Scrapes each URL's /metrics twice a second, from about 5 s after its start."""
    scrape = {
        "job_name": "nodes",
        "honor_labels": True,
        "static_configs": [{"targets": [urlsplit(url).netloc for url in targets]}],
    }
    settings = {"global": {"scrape_interval": "500ms"}, "scrape_configs": [scrape]}
    (folder / "prometheus.yml").write_text(json.dumps(settings))
    command = [program_or_skip("prometheus"), "--config.file=prometheus.yml"]
    with held_port() as port, serving([*command, "--storage.tsdb.path=data"], port, folder) as url:
        yield url


def real_pushgateway(port: int, folder: Path) -> AbstractContextManager[str]:
    # Debian's name for it, and then its makers'.
    program = shutil.which("prometheus-pushgateway") or program_or_skip("pushgateway")
    return serving([program, "--persistence.file="], port, folder)


def ask(url: str, path: str, **parameters: str) -> Any:
    """The data of an answer of either server's API."""
    with DIRECT.open(f"{url}/api/v1/{path}?{urlencode(parameters)}", timeout=30) as reply:
        return json.load(reply)["data"]


@dataclass
class Request:
    path: str
    authorization: str | None

    def reply_of_version_3(self, all_series: list[Series]) -> str:
        """Its ranges leave out their left edge."""
        query = parse_qs(urlsplit(self.path).query)
        last = round(float(query["time"][0]) * 1000)
        first = last - 1000 * int(re.findall(r"\[(\d+)s\]$", query["query"][0])[0])
        result = [
            {"metric": labels, "values": values}
            for labels, points in all_series
            if (values := [[ms / 1000, str(v)] for ms, v in points if first < ms <= last])
        ]
        return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})


@dataclass
class Reply:
    status: int = 200
    body: str = ""
    headers: dict[str, str] = field(default_factory=dict)


@contextmanager
def stand_in(
    answer: Callable[[Request], Reply], tls: SSLContext | None = None
) -> Iterator[tuple[str, list[Request]]]:
    """Gives its URL, and the requests that it has had."""
    requests: list[Request] = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            requests.append(Request(self.path, self.headers["Authorization"]))
            reply = answer(requests[-1])
            with suppress(OSError):
                self.send_response_only(reply.status)
                for header in ({"Content-Length": str(len(reply.body))} | reply.headers).items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply.body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
