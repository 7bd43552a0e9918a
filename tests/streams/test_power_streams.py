"""The client for several nodes, against the real gputallyd and a mock of zeusd."""

import asyncio
import csv
import itertools
import json
import subprocess
import time

import pytest
from daemons import issue_token
from waits import wait_until

from gputally import Error, MeterWarning, PowerEndpoint, PowerStreams
from gputally.zeus.monitor.power_streaming import PowerStreamingClient
from gputally.zeus.utils.zeusd import ZeusdCapabilityError, ZeusdConfig, ZeusdConnectionError


def powers_w(streams):
    return [each.power_w for each in streams.latest()]


def test_skewed_nodes_are_merged_in_order_on_our_clock(zeusd):
    ahead, behind = zeusd(100, skew_s=3600), zeusd(200, skew_s=-90, delay_s=0.05)
    began_s = time.time()
    with PowerStreams([ahead.address, behind.address], merge_s=2, stale_s=60) as streams:
        readings = list(itertools.islice(streams, 30))
        assert streams.clock_offset_s(ahead.address) == pytest.approx(-3600, abs=0.5)
        assert streams.clock_offset_s(behind.address) == pytest.approx(90, abs=0.5)
    times_s = [each.unix_s for each in readings]
    assert times_s == sorted(times_s)
    assert began_s - 0.5 < times_s[0] < times_s[-1] < time.time()
    seen = {(each.endpoint, each.power_w) for each in readings}
    assert seen == {(ahead.address, 100), (behind.address, 200)}


def test_a_clock_that_is_set_is_measured_again(zeusd):
    mock = zeusd(100)
    with PowerStreams([mock.address], stale_s=0.6, reconnect_s=0.05, warn=False) as streams:
        mock.skew_s = 500
        wait_until(lambda: (streams.clock_offset_s(mock.address) or 0) < -499)


def test_a_quiet_node_keeps_its_value_and_a_hung_one_loses_it(zeusd):
    mock = zeusd(100, is_quiet=True)
    with PowerStreams([mock.address], stale_s=0.6, reconnect_s=0.05, warn=False) as streams:
        wait_until(lambda: mock.streams >= 5 and powers_w(streams) == [100])
        mock.awake.clear()
        wait_until(lambda: powers_w(streams) == [None] and streams.warnings)
        assert streams.warnings[0].id == "stream-lost"
        mock.power_w = 150
        mock.awake.set()
        wait_until(lambda: powers_w(streams) == [150] and not streams.warnings)
    changes = [power_w for power_w, _ in itertools.groupby(each.power_w for each in streams)]
    assert changes[-2:] == [None, 150]


def test_readings_that_nobody_takes_are_bounded(zeusd):
    with PowerStreams([zeusd(100).address], capacity=3, stale_s=60) as streams:
        wait_until(lambda: streams.dropped > 2)
    assert len(list(streams)) == 3


def test_bad_endpoints_and_options_are_refused(tmp_path):
    path = str(tmp_path / "absent.sock")
    with pytest.raises(Error, match="given twice"):
        PowerStreams([path, path])
    with pytest.raises(Error, match="stale_s cannot be nan"):
        PowerStreams([path], stale_s=float("nan"))
    with pytest.warns(MeterWarning, match="cannot connect"), PowerStreams([path]) as streams:
        assert (streams.latest(), streams.next(0.01)) == ([], None)


def test_a_daemon_that_is_killed_is_missing_until_it_is_back(node):
    daemon = node()
    endpoint = PowerEndpoint(str(daemon.socket_path), gpus=[1])
    with PowerStreams([endpoint], reconnect_s=0.02, warn=False) as streams:
        wait_until(lambda: powers_w(streams)[:1] == [120] and None not in powers_w(streams))
        found = [(each.device.kind, each.device.index) for each in streams.latest()]
        assert found == [("gpu", 1), ("cpu", 0), ("dram", 0)]
        daemon.kill()
        wait_until(lambda: powers_w(streams) == [None] * 3)
        daemon.start()
        wait_until(lambda: powers_w(streams)[0] == 120)


def test_tls_and_tokens(node, tmp_path):
    key, certificate, private = (tmp_path / name for name in ("key", "cert.pem", "private.pem"))
    key.write_text("k" * 32)
    command = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", private, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    tls = ["--tls-cert-path", certificate, "--tls-key-path", private]
    address = f"https://127.0.0.1:{node('--mode', 'tcp', '--signing-key-path', key, *tls).port}"
    good = {"token": issue_token(key, scopes="gpu-read"), "ca_file": str(certificate)}

    def opened(**changes):
        return PowerStreams([PowerEndpoint(address, **good | changes)], stale_s=60, warn=False)

    with opened() as streams:
        wait_until(lambda: powers_w(streams) == [200, 120])
        assert streams.warnings == []
    for changes, words in [
        ({"ca_file": ""}, "not trusted"),
        ({"token": "a.b.c"}, "answered 401"),
        ({"cpus": [0]}, "lacks the scope cpu-read"),
        ({"gpus": [2]}, "has no GPU 2"),
    ]:
        with opened(**changes) as streams:
            assert words in streams.warnings[0].text


@pytest.mark.filterwarnings("ignore::gputally.MeterWarning")
def test_zeuss_client(node, zeusd, tmp_path):
    daemon, mock = node(), zeusd(100, skew_s=3600)
    path = str(daemon.socket_path)
    client = PowerStreamingClient([ZeusdConfig.uds(path), ZeusdConfig.tcp("127.0.0.1", mock.port)])

    def is_whole(nodes):
        return len(nodes) == 2 and len(nodes[path].gpu_power_w) == 2 and nodes[path].cpu_power_w

    nodes = next(filter(is_whole, client))
    assert nodes[path].gpu_power_w == {0: 200, 1: 120}
    assert nodes[mock.address].timestamp_s == pytest.approx(time.time(), abs=30)

    async def until_one_is_left():
        daemon.kill()
        async for each in client:
            if list(each) == [mock.address]:
                client.stop()

    asyncio.run(asyncio.wait_for(until_one_is_left(), 30))
    assert list(client) == []

    daemon.start()
    for servers, error in [
        ([ZeusdConfig.uds(path)] * 2, ValueError),
        ([ZeusdConfig.uds(path, gpu_indices=[5])], ValueError),
        ([ZeusdConfig.uds(str(tmp_path / "absent.sock"))], ZeusdConnectionError),
    ]:
        with pytest.raises(error):
            PowerStreamingClient(servers)
    (tmp_path / "key").write_text("k" * 32)
    locked = node("--signing-key-path", tmp_path / "key")
    with pytest.raises(ZeusdCapabilityError):
        PowerStreamingClient([ZeusdConfig.uds(str(locked.socket_path), gpu_indices=[0])])


def test_watch_shows_several_nodes(gputally, node, zeusd, tmp_path):
    path, mock, absent = str(node().socket_path), zeusd(100, skew_s=-500), tmp_path / "absent.sock"
    flags = ["--daemon", f"{path},{mock.address},{absent}", "--interval", 0.2, "--count", 2]
    done = gputally.run("watch", *flags)
    rows = list(csv.DictReader(done.stdout.splitlines()))
    found = [(row["node"], row["gpu"], float(row["power_w"])) for row in rows[-3:]]
    assert found == [(path, "0", 200), (path, "1", 120), (mock.address, "0", 100)]
    assert "on 2 of 3 nodes" in done.stderr
    assert "cannot connect" in " ".join(done.stderr.split())

    last = json.loads(gputally.run("watch", *flags, "--json").stdout.splitlines()[-2])
    assert (last["node"], last["last"]) == (path, True)
    assert last["gpu_energy_j"] == pytest.approx(320 * last["elapsed_s"], rel=0.01)

    assert "no daemon has a device" in gputally.error("watch", "--daemon", absent)
    assert "excludes" in gputally.error("watch", "--daemon", path, "--listen", 0, status=2)
