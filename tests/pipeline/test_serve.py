"""`gputally serve` and its pipeline routes, on loopback."""

import base64
import hmac
import http.client
import json
import os
import re
import select
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from pipeline_model import made_up_profile, profile_text
from servers import Server
from standin.nvml import Gpu
from test_tune_pipeline import FLAGS, PLAN, PROFILE

HERE = Path(__file__).resolve().parent
SLOWEST = [[[instruction, 700] for instruction, _ in stage] for stage in PLAN]
FROM_PROFILE = ["--profile", "profile.csv", *FLAGS]


class PipelineServer(Server):
    def begin(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        connection.request(method, path, text, headers or {})
        return connection

    def call(self, *request, **options):
        return answer_on(self.begin(*request, **options))

    def ok(self, *request):
        status, answer = self.call(*request)
        assert status in (200, 202), answer
        return answer

    def add_job(self, pp=2, dp=1, tp=1):
        """With its ranks, whose stage is their number modulo `pp`."""
        degrees = {"pp_degree": pp, "dp_degree": dp, "tp_degree": tp, "world_size": pp * dp * tp}
        job = self.ok("POST", "/register_job", {"job_id": "", **degrees})
        for rank in range(pp * dp * tp):
            self.ok("POST", f"/register_rank/{job}", rank_info(rank, pp, tp))
        return job

    def schedules(self, job, world_size=2):
        asked = [self.begin("GET", f"/schedule/{job}?rank={rank}") for rank in range(world_size)]
        answers = [answer_on(connection)[1] for connection in asked]
        return [answer.get("frequencies") or answer["detail"] for answer in answers]

    def end(self, how):
        self.process.send_signal(how)
        return self.process.communicate(timeout=60)[1], self.process.returncode


def answer_on(connection):
    with closing(connection):
        response = connection.getresponse()
        return response.status, json.loads(response.read())


def rank_info(rank, pp=2, tp=1, clocks=(1400, 700)):
    place = {"pp_rank": rank % pp, "tp_rank": rank // pp % tp, "dp_rank": rank // (pp * tp)}
    return {"rank": rank, **place, "available_frequencies": clocks}


@pytest.fixture
def serve(gputally, tmp_path):
    (tmp_path / "profile.csv").write_text(PROFILE)
    servers = []

    def start(*flags):
        command = [gputally.binary, "serve", *flags]
        servers.append(PipelineServer(*command, cwd=tmp_path, env=gputally.env))
        return servers[-1]

    yield start
    for server in servers:
        if server.process.returncode is None:
            assert server.end(signal.SIGTERM) == ("", 0)


def test_peers_share_their_stage_and_a_straggler_slows_the_others(serve):
    server = serve(*FROM_PROFILE)
    job = server.add_job(dp=2, tp=2)
    assert re.fullmatch(r"\d{4}(-\d\d){5}\+dp2\+pp2\+tp2\+\w+", job)
    assert server.schedules(job, 8) == PLAN * 4

    server.ok("POST", f"/straggler/{job}", {"slowdown": 2.5, "dp_rank": 1})
    assert server.schedules(job, 8) == SLOWEST * 2 + PLAN * 2
    assert server.ok("GET", f"/plan/{job}")["plan"] == SLOWEST
    assert server.ok("GET", f"/plan/{job}?dp_rank=1")["plan"] == PLAN

    server.ok("POST", f"/straggler/{job}", {"slowdown": 1})
    assert server.schedules(job, 8) == PLAN * 4
    assert server.ok("GET", f"/status/{job}")["revision"] == 3


def test_a_schedule_waits_for_every_rank_and_holds_up_nothing(serve):
    server = serve(*FROM_PROFILE)
    job = server.add_job()
    first = server.begin("GET", f"/schedule/{job}?rank=0")

    assert server.schedules(server.add_job()) == PLAN
    assert select.select([first.sock], [], [], 0)[0] == []
    assert server.ok("GET", f"/schedule/{job}?rank=1")["frequencies"] == PLAN[1]
    assert answer_on(first)[1]["frequencies"] == PLAN[0]


def test_a_job_may_bring_its_own_profile(serve):
    server = serve()
    job = server.add_job()
    path = f"/profile/{job}?microbatches=2&blocking_power_w=50"
    assert server.ok("GET", f"/status/{job}")["state"] == "no_profile"
    assert "has no plan" in server.schedules(job)[0]

    for text, message in [
        (PROFILE.replace(",2,250", ",-2,250"), "Line 3: the time of stage 0's forward"),
        (PROFILE.replace("\n1,", "\n2,"), "stage 1 is missing"),
        (profile_text(made_up_profile([1, 1, 1])), "of 3 GPUs, but the job's pp_degree is 2"),
    ]:
        status, answer = server.call("POST", path, text)
        assert (status, message in answer["detail"]) == (422, True), answer

    server.ok("POST", path, PROFILE)
    assert server.schedules(job) == PLAN
    assert server.ok("GET", f"/status/{job}")["state"] == "ready"


def test_what_was_acknowledged_survives_kill(serve):
    server = serve()
    job, large = server.add_job(), server.add_job(pp=4)
    result = {"rank": 1, "iter_time": [1.5], "iter_energy": [7.25], "energy_breakdown": {}}
    result["time_breakdown"] = {"forward": [[0.25, 0.5]]}
    server.ok("POST", f"/profile/{job}?microbatches=2&blocking_power_w=50", PROFILE)
    server.ok("POST", f"/straggler/{job}", {"slowdown": 2.5})
    text = profile_text(made_up_profile([1, 1, 1, 1.1]))
    server.ok("POST", f"/profile/{large}?microbatches=32&blocking_power_w=50", text)
    server.ok("POST", f"/result/{job}", result)
    server.end(signal.SIGKILL)

    server = serve()
    assert server.ok("GET", f"/result/{job}")["results"] == [result]
    assert server.schedules(job) == SLOWEST
    while (state := server.ok("GET", f"/status/{large}")["state"]) == "planning":
        time.sleep(0.02)
    assert state == "ready"


def test_an_idle_job_is_forgotten(serve, tmp_path):
    server = serve(*FROM_PROFILE)
    idle, active = server.add_job(), server.add_job()
    server.ok("POST", f"/result/{idle}", {"rank": 0, "iter_time": [], "iter_energy": []})
    server.end(signal.SIGTERM)
    with closing(sqlite3.connect(tmp_path / "gputally-serve.db")) as state, state:
        for job, days in [(idle, 7.5), (active, 6.5)]:
            then_s = time.time() - days * 86_400
            state.execute("UPDATE pipeline_jobs SET active_unix_s = ? WHERE id = ?", [then_s, job])

    server = serve(*FROM_PROFILE)
    assert server.call("GET", f"/status/{idle}")[0] == 404
    assert server.schedules(active) == PLAN
    server.end(signal.SIGTERM)
    with closing(sqlite3.connect(tmp_path / "gputally-serve.db")) as state:
        assert state.execute("SELECT count(*) FROM pipeline_results").fetchone() == (0,)

    server = serve(*FROM_PROFILE, "--idle-time", 1)
    status, answer = server.call("GET", f"/schedule/{server.add_job()}?rank=0")
    assert (status, "idle for too long" in answer["detail"]) == (404, True)


def test_a_plan_that_does_not_fit_is_not_handed_out(serve, tmp_path):
    (tmp_path / "freqs.py").write_text(str([list(map(tuple, stage)) for stage in PLAN]))
    server = serve("--plan", "freqs.py")
    job = server.add_job()
    assert server.schedules(job) == PLAN
    assert server.call("POST", f"/straggler/{job}", {"slowdown": 2})[0] == 409

    assert "plan has 2 stages" in server.schedules(server.add_job(pp=3), 3)[0]
    server.ok("POST", f"/register_rank/{job}", rank_info(0, clocks=[1400, 800]))
    assert "700 MHz, which the GPU of rank 0 lacks" in server.schedules(job)[0]


def test_bad_requests_are_refused(serve):
    server = serve(*FROM_PROFILE)
    job = server.add_job()
    degrees = {"pp_degree": 2, "dp_degree": 1, "tp_degree": 1, "world_size": 2}
    for status, *request in [
        (422, "POST", "/register_job", degrees | {"world_size": 3}),
        (422, "POST", "/register_job", degrees | {"job_id": "mine"}),
        (422, "POST", "/register_job", degrees | {"dp_degree": 2**64 - 1}),
        (422, "POST", "/register_job", "[" * 100_000),
        (422, "POST", "/register_job", ""),
        (404, "POST", "/register_rank/'%20OR%201=1%ff", rank_info(0)),
        (422, "POST", f"/register_rank/{job}", rank_info(2)),
        (409, "POST", f"/register_rank/{job}", rank_info(0) | {"rank": 1}),
        (400, "GET", f"/schedule/{job}?rank=2"),
        (400, "GET", f"/schedule/{job}"),
        (422, "POST", f"/result/{job}", {"rank": 0, "iter_time": [-1], "iter_energy": []}),
        (422, "POST", f"/straggler/{job}", {"slowdown": 0.5}),
        (422, "POST", f"/straggler/{job}", {"slowdown": 2, "dp_rank": 1}),
        (422, "POST", f"/profile/{job}?microbatches=2", PROFILE),
    ]:
        refusal = server.call(*request)
        assert (refusal[0], list(refusal[1])) == (status, ["detail"]), request
    assert server.schedules(job) == PLAN


def bearer(key, scopes):
    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    parts = [{"alg": "HS256", "typ": "JWT"}, {"sub": "tester", "scopes": scopes}]
    signed = b".".join(encoded(json.dumps(part).encode()) for part in parts)
    return {
        "Authorization": b"Bearer %s.%s" % (signed, encoded(hmac.digest(key, signed, "sha256")))
    }


def test_with_a_key_every_route_needs_a_token(serve, tmp_path):
    key = os.urandom(32)
    (tmp_path / "key").touch(0o600)
    (tmp_path / "key").write_bytes(key)
    server = serve("--signing-key-path", "key")

    for path, status in [("/status/none", 404), ("/jobs/batch_size?job_id=none", 400)]:
        assert server.call("GET", path)[0] == 401
        assert server.call("GET", path, headers=bearer(b"another" * 8, ["tune"]))[0] == 401
        assert server.call("GET", path, headers=bearer(key, ["gpu-read"]))[0] == 403
        assert server.call("GET", path, headers=bearer(key, ["tune"]))[0] == status


def test_it_does_not_start_on_bad_files(gputally, tmp_path):
    holed = tmp_path / "holed.csv"
    holed.write_text(PROFILE.replace(",2,250", ",,250"))
    start = ["serve", "--listen", 0, "--state-file"]

    assert "hole" in gputally.error(*start, tmp_path / "state", "--profile", holed, *FLAGS)
    assert "holed.csv" in gputally.error(*start, holed)
    assert holed.read_text() == PROFILE.replace(",2,250", ",,250")


def test_the_client_of_zeus_sets_the_planned_clocks(frameworks_python, serve, nvidia):
    server = serve(*FROM_PROFILE)
    driver = nvidia(*[Gpu(core_clocks_mhz=[1400, 700])] * 2)

    printed = subprocess.check_output(
        [frameworks_python, HERE / "zeus_ranks.py", server.url, json.dumps(driver.description)],
        env=os.environ | driver.env | {"PYTHONPATH": str(HERE.parent)},
        timeout=200,
    )

    assert json.loads(printed) == PLAN
    changes = [c.value for c in driver.history() if (c.gpu, c.name) == (0, "core_clocks_mhz")]
    assert changes == [(1400, 1400), (700, 700), (1400, 1400), None]
