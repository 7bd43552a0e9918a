"""No container engine is needed: the Compose file's commands run from the tarball, on loopback."""

import json
import os
import re
import subprocess
import urllib.error
from contextlib import ExitStack, suppress

import pytest
import yaml
from daemons import Client
from installed import ROOT
from loopback import held_port
from prometheus_servers import DIRECT, program_or_skip, serving
from waits import wait_until

FOLDER = ROOT / "deploy/containers"
SERVICES = yaml.safe_load((FOLDER / "compose.yaml").read_text())["services"]


@pytest.fixture
def start(tarball, tmp_path):
    """Returns the port that stands for the service's own."""

    def start_service(name, *more):
        port = stack.enter_context(held_port())
        command = "\0".join(SERVICES[name]["command"]).replace("/var/lib/gputally", str(tmp_path))
        words = re.sub(r"0\.0\.0\.0:\d+", f"127.0.0.1:{port}", command).split("\0")
        env = os.environ | {"GPUTALLY_SIMULATE": "2", "PATH": f"{tarball}/bin"}
        stack.callback(stack.enter_context(subprocess.Popen([*words, *more], env=env)).terminate)
        return port

    with ExitStack() as stack:
        yield start_service


def answer_of(url):
    with suppress(OSError):
        try:
            return json.load(DIRECT.open(url, timeout=5))
        except urllib.error.HTTPError as refusal:
            return json.load(refusal)
    return None


def test_the_daemon_serves(start, open_folder):
    def discovered():
        # The socket is there before the daemon listens on it.
        with suppress(FileNotFoundError, ConnectionRefusedError):
            return Client(open_folder / "socket").get("/discover")
        return None

    start("daemon", "--socket-path", open_folder / "socket")
    assert len(wait_until(discovered).json["gpus"]) == 2


def test_the_tuning_server_serves(start, tmp_path):
    url = f"http://127.0.0.1:{start('tuning')}/status/absent"
    assert "absent" in wait_until(lambda: answer_of(url))["detail"]
    assert (tmp_path / "serve.db").exists()


def test_prometheus_scrapes_the_exporter(start, tmp_path, own_port):
    usual_port = SERVICES["exporter"]["command"][-1].rpartition(":")[2]
    settings = (FOLDER / "prometheus.yml").read_text().replace("10s", "1s")
    assert f"exporter:{usual_port}" in settings
    settings = settings.replace(f"exporter:{usual_port}", f"127.0.0.1:{start('exporter')}")
    (tmp_path / "prometheus.yml").write_text(settings)
    with serving([program_or_skip("prometheus")], own_port, tmp_path) as url:
        query = f"{url}/api/v1/query?query=gputally_gpu_power_watts"
        assert len(wait_until(lambda: answer_of(query)["data"]["result"], patience_s=90)) == 2


def test_what_is_mounted_exists_and_no_port_is_open_to_the_network():
    for service in SERVICES.values():
        for volume in service.get("volumes", []):
            assert not volume.startswith(".") or (FOLDER / volume.partition(":")[0]).exists()
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
