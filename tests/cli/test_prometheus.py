"""--prometheus, against a real server and against one that fails in every way."""

import base64
import json
import ssl
import subprocess
import threading

import pytest
from prometheus_servers import Reply, program_or_skip, real_prometheus, stand_in

T0_MS = 1742032800_000
PERIOD = ("--since", "2025-03-15T10:00:00Z", "--until", "2025-03-15T10:50:00Z")
TOKEN = {"GPUTALLY_PROMETHEUS_TOKEN": "s3cret-token"}

# Every 15 s for 40 minutes, but for the 10 minutes in which the exporter was down. The first GPU's
# samples fall on the first millisecond of pieces, and the second's on the last.
TICKS = [tick for tick in range(161) if not 80 < tick < 120]
SERIES = [
    (
        {"__name__": name, "gpu": str(gpu), "Hostname": "n1", "pod": "train", "namespace": "ml"},
        [(T0_MS + 15_000 * tick + 14_999 * gpu, value) for tick in TICKS],
    )
    for name, values in {
        "DCGM_FI_DEV_GPU_UTIL": (80, 0),
        "DCGM_FI_DEV_POWER_USAGE": (300, 50),
    }.items()
    for gpu, value in enumerate(values)
]


def check(report):
    assert report["inputs"][0]["rows"] == 4 * len(TICKS)
    assert report["telemetry"]["samples"] == 2 * len(TICKS)
    assert report["telemetry"]["metrics"]["gpu_util_pct"]["mean"] == pytest.approx(40)
    assert report["telemetry"]["energy_j"] == pytest.approx(350 * 30 * 60)


def serve(request):
    return Reply(body=request.reply_of_version_3(SERIES))


def failing_first(*replies):
    left = list(replies)
    return lambda request: left.pop(0) if left else serve(request)


@pytest.mark.parametrize("most_samples", [50_000_000, 50])
def test_a_real_server_gives_every_sample_once(gputally, tmp_path, most_samples):
    limit = f"--query.max-samples={most_samples}"
    with real_prometheus(program_or_skip("prometheus"), SERIES, tmp_path, limit) as url:
        check(gputally.report("--prometheus", url + "/", *PERIOD))
        earlier = ("--since", "2025-01-01", "--until", "2025-02-01")
        assert "holds no samples" in gputally.error("report", "--prometheus", url, *earlier)
        assert "404" in gputally.error("report", "--prometheus", url + "/other", *PERIOD)


def test_busy_and_broken_answers_are_asked_again(gputally):
    faults = [
        Reply(429, headers={"Retry-After": "0"}),
        Reply(503, "Service Unavailable"),
        Reply(200, '{"status":"success","data":{"resultType":"matrix"', {"Content-Length": "999"}),
    ]
    with stand_in(failing_first(*faults)) as (url, requests):
        check(gputally.report("--prometheus", url, *PERIOD, env=TOKEN))
    assert {request.authorization for request in requests} == {"Bearer s3cret-token"}


def test_a_time_out_is_asked_again(gputally):
    asked_again = threading.Event()

    def stall_once(request):
        if len(requests) == 1:
            asked_again.wait(60)
        asked_again.set()
        return serve(request)

    with stand_in(stall_once) as (url, requests):
        env = {"GPUTALLY_PROMETHEUS_TIMEOUT_S": "1"}
        check(gputally.report("--prometheus", url, *PERIOD, env=env))
    assert requests[0].path != requests[1].path


@pytest.mark.parametrize(
    ("reply", "words", "tries"),
    [
        (Reply(401, "s3cret-token has expired"), "GPUTALLY_PROMETHEUS_TOKEN", 1),
        (Reply(200, "<html>Sign in</html>"), "did not answer as Prometheus does", 1),
        (Reply(500, "disk full", {"Retry-After": "0"}), "disk full (5 tries)", 5),
        # Ten halvings take ten minutes down to a second.
        (Reply(422, json.dumps({"error": "too many samples"})), "--query.max-samples", 11),
        (Reply(302, headers={"Location": "/again"}), "redirects to", 6),
    ],
)
def test_failures_are_explained_without_secrets(gputally, reply, words, tries):
    with stand_in(lambda _: reply) as (url, requests):
        address = url.replace("//", "//carol:hunter2@")
        message = gputally.error("report", "--prometheus", address, *PERIOD, env=TOKEN)
    assert words in message
    assert url in message
    assert len(requests) == tries
    assert not any(secret in message for secret in ("s3cret", "carol", "hunter2"))


def test_a_redirect_is_followed_only_on_the_same_server(gputally):
    def move(request):
        if request.path.startswith("/new/"):
            return serve(request)
        return Reply(307, headers={"Location": "/new" + request.path})

    with stand_in(move) as (other_url, other_requests):
        away = Reply(302, headers={"Location": other_url + "/new/"})
        with stand_in(lambda _: away) as (url, _):
            assert other_url in gputally.error("report", "--prometheus", url, *PERIOD, env=TOKEN)
        assert other_requests == []
        check(gputally.report("--prometheus", other_url, *PERIOD))


def test_credentials_in_the_url_are_sent_and_never_shown(gputally):
    with stand_in(serve) as (url, requests):
        address = url.replace("//", "//carol:hunter%2F2@")
        done = gputally.run("report", "--prometheus", address, *PERIOD, "--json")
    assert requests[0].authorization == "Basic " + base64.b64encode(b"carol:hunter/2").decode()
    assert "hunter" not in done.stdout + done.stderr


def test_https_needs_a_trusted_certificate(gputally, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    flags = "req -x509 -nodes -newkey ed25519 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program_or_skip("openssl"), *flags.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with stand_in(serve, tls) as (url, requests):
        assert "SSL_CERT_FILE" in gputally.error("report", "--prometheus", url, *PERIOD, env=TOKEN)
        assert requests == []
        check(
            gputally.report("--prometheus", url, *PERIOD, env={"SSL_CERT_FILE": str(certificate)})
        )


@pytest.mark.parametrize(
    "url", ["127.0.0.1:{0}", "ftp://127.0.0.1:{0}", "http://127.0.0.1:{0}/hunter@127.0.0.1:{0}"]
)
def test_a_bad_url_is_a_usage_error(gputally, url, own_port):
    message = gputally.error("report", "--prometheus", url.format(own_port), *PERIOD, status=2)
    assert "hunter" not in message
