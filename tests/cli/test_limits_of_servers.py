"""The figures in docs/limits.md for our servers, and for what other programs answer us."""

import json
from contextlib import ExitStack, closing

import pytest
from daemons import Client, gputallyd  # noqa: F401
from limits_table import FIGURES, MIB, caps
from prometheus_servers import Reply, stand_in
from servers import Server
from standin.nvml import Gpu
from standin.slurm_commands import SlurmCommands, job

from gputally import Error, PowerStreams, Rates


def status_of(connection, path, body="", length=None, headers=()):
    with closing(connection):
        headers = {"Content-Length": len(body) if length is None else length, **dict(headers)}
        connection.request("POST", path, body, headers)
        return connection.getresponse().status


def test_the_daemon_refuses_a_large_request(gputallyd):  # noqa: F811
    daemon = gputallyd("--enable", "gpu-read")
    body, head = FIGURES["A request's body"], FIGURES["A request's path and headers"]
    # /time takes no POST, so 405 shows that the request was read.
    assert status_of(daemon.connect(), "/time", " " * body) == 405
    assert status_of(daemon.connect(), "/time", length=body + 1) == 413
    assert status_of(daemon.connect(), "/time", headers={"A": "a" * (head - 200)}) == 405
    assert status_of(daemon.connect(), "/time", headers={"A": "a" * head}) == 431


def test_the_daemon_bounds_a_users_leases(gputallyd, nvidia):  # noqa: F811
    daemon = gputallyd(env=nvidia(Gpu()).env)
    days, count = FIGURES["Days of a lease"], FIGURES["Leases of one owner"]
    refusal = daemon.post("/lease/open", duration_s=days * 86400 + 1)
    assert (refusal.status, f"at most {days} days" in refusal.text) == (400, True)
    answers = [daemon.post("/lease/open", duration_s=days * 86400) for _ in range(count + 1)]
    assert [answer.status for answer in answers] == [200] * count + [429]
    assert f"{count} leases" in answers[-1].text


def test_the_daemon_bounds_a_users_streams(gputallyd, nvidia):  # noqa: F811
    daemon = gputallyd("--enable", "gpu-read", env=nvidia(Gpu()).env)
    count = FIGURES["Streams to one user or address"]
    with ExitStack() as held:
        streams = (daemon.begin("GET", "/gpu/stream_power") for _ in range(count + 1))
        answers = [
            held.enter_context(held.enter_context(closing(each)).getresponse()) for each in streams
        ]
        assert [answer.status for answer in answers] == [200] * count + [429]


def test_a_users_idlest_connection_makes_room(gputallyd):  # noqa: F811
    daemon = gputallyd("--enable", "gpu-read")

    def ask(connection):
        connection.request("GET", "/time")
        return connection.getresponse().read()

    with ExitStack() as held:
        count = FIGURES["Connections from one user or address"]
        connections = []
        for _ in range(count + 1):
            connections.append(held.enter_context(closing(daemon.connect())))
            assert ask(connections[-1])
        assert connections[0].sock.recv(1) == b""
        assert ask(connections[1])


def test_a_long_token_is_not_even_checked(gputallyd, save):  # noqa: F811
    key = save("k" * 32)
    key.chmod(0o600)
    daemon = gputallyd("--enable", "gpu-read", "--signing-key-path", key)
    most = FIGURES["A token"]
    for size in (most, most + 1):
        answer = Client(daemon.socket_path, "a" * size).get("/gpu/get_power")
        assert (answer.status, "too long" in answer.text) == (401, size > most)


@pytest.fixture
def tuning_server(gputally, tmp_path):
    command = [*caps(), gputally.binary, "serve", "--state-file", tmp_path / "state"]
    with Server(*command, env=gputally.env) as server:
        yield Client(server.port)


def pipeline_job(depth=1, ranks=1):
    degrees = f'"pp_degree": 1, "dp_degree": {ranks}, "tp_degree": 1, "world_size": {ranks}'
    return f'{{{degrees}, "deep": {"[" * (depth - 1)}1{"]" * (depth - 1)}}}'


def test_the_tuning_server_refuses_a_large_or_deep_request(tuning_server):
    def post(path, *request):
        return status_of(tuning_server.connect(), path, *request)

    size, depth = FIGURES["A body for `serve`"], FIGURES["Nesting in a pipeline's request"]
    ranks = FIGURES["Ranks of a pipeline job"]
    assert post("/register_job", pipeline_job(depth, ranks).ljust(size)) == 200
    assert post("/register_job", "", size + 1) == 413
    assert post("/register_job", pipeline_job(depth + 1)) == 422
    assert post("/register_job", pipeline_job(ranks=ranks + 1)) == 422
    assert post("/jobs", pipeline_job(size // 3)) == 422


def test_the_tuning_server_keeps_only_so_much_of_a_job(tuning_server):
    with closing(tuning_server.connect()) as connection:
        connection.request("POST", "/register_job", pipeline_job())
        job_id = json.load(connection.getresponse())
    result = {"rank": 0, "iter_time": [], "iter_energy": []}
    body = json.dumps(result | {"time_breakdown": {"a" * (MIB - 200): []}})
    count = FIGURES["One job's results"] // MIB
    path = f"/result/{job_id}"
    statuses = [status_of(tuning_server.connect(), path, body) for _ in range(count + 1)]
    assert statuses == [200] * count + [413]


def test_too_many_endpoints_are_refused(tmp_path):
    most = FIGURES["Endpoints of a power stream"]
    with pytest.raises(Error, match=f"to {most}"):
        PowerStreams([str(tmp_path / f"{i}.sock") for i in range(most + 1)])


def warning_about_daemon(capped, listing_bytes=0, event_bytes=0):
    """What `watch` says of a daemon whose answers are padded to these sizes."""
    gpus = [{"id": 0, "name": "Mock GPU", "pci_address": "0000:01:00.0"}]
    listing = {"gpus": gpus, "cpus": [], "enabled_api_groups": ["gpu-read"], "auth_required": False}
    reading = json.dumps({"timestamp_ms": 1, "gpu_id": 0, "power_mw": {"0": 1}})
    bodies = {
        "/discover": json.dumps(listing).ljust(listing_bytes),
        "/gpu/stream_power": f"data: {reading}".ljust(event_bytes) + "\n\n",
    }

    def answer(request):
        return Reply(body=bodies.get(request.path.partition("?")[0], reading))

    with stand_in(answer) as (url, _):
        return capped("watch", "--daemon", url, "--count=2", "--interval=0.3")[1]


@pytest.mark.parametrize(
    ("part", "most", "sign"),
    [
        ("listing_bytes", FIGURES["A daemon's reply"], "more than any answer holds"),
        ("listing_bytes", FIGURES["A daemon's list of devices, or its readings"], "cannot be read"),
        ("event_bytes", FIGURES["One event of a power stream"], "more than any answer holds"),
    ],
)
def test_a_daemon_that_says_too_much(capped, part, most, sign):
    assert sign in warning_about_daemon(capped, **{part: most + 1})
    assert sign not in warning_about_daemon(capped, **{part: most - 1})


def test_an_inference_server_with_too_many_series(capped):
    most = FIGURES["Matching series on that page"]
    for count in (most, most + 1):
        page = "".join(f'vllm:generation_tokens_total{{model="{i}"}} 1\n' for i in range(count))
        with stand_in(lambda _, page=page: Reply(body=page)) as (url, _):
            _, output = capped("run", "--simulate=1", "--units-url", url, "--", "sleep", "0.5")
        assert (f"over {most} series" in output) == (count > most), output


def test_a_provider_that_says_too_much(monkeypatch):
    most = FIGURES["A provider's answer"]
    for size in (most, most + 1):
        with stand_in(lambda _, size=size: Reply(body="{}".ljust(size))) as (url, _):
            monkeypatch.setenv("GPUTALLY_ELECTRICITY_MAPS_URL", url)
            rates = Rates("carbon", "electricity-maps:DE", token="key")
            assert not rates.refresh()
        reason = rates.charge_energy(1.7e9, 1.7e9 + 60, 1).reason
        assert (f"more than {most // MIB} MiB" in reason) == (size > most)


@pytest.mark.parametrize(
    ("name", "most", "sign"),
    [
        ("sinfo", FIGURES["An answer of `sinfo`, `scontrol` or `sacctmgr`"], "more than 64 MiB"),
        ("sacct", FIGURES["A record from `sacct`"], "not what it was asked for"),
    ],
)
def test_a_command_of_slurms_that_never_ends_is_cut_off(capped, tmp_path, name, most, sign):
    flood = f"print('a' * {most + 1}, flush=True); time.sleep(600)"
    jobs = [job(1, 1_700_000_000, 1_700_003_600)]
    slurm = SlurmCommands(tmp_path / "bin", jobs=jobs, faults={name: flood})
    _, output = capped("report", "--sacct", "-S2023-11-14", "-E2023-11-15", "--json", env=slurm.env)
    assert sign in output
