"""zeusd's routes, in the shapes and with the statuses of its API reference."""

import base64
import itertools
import json
import os
import shutil
import subprocess
import time

import pytest
from daemons import BINARY, Client, issue_token
from standin import amd_smi
from standin.nvml import Gpu, Settings, Status
from standin.sysfs import Rapl
from waits import wait_until

KEY = "a key that is longer than 32 bytes\n"
PLAIN = "text/plain; charset=utf-8"


def test_reads(gputallyd, driver):
    daemon = gputallyd(env=driver.env)
    found = daemon.get("/discover").json
    assert [(gpu["id"], gpu["uuid"]) for gpu in found["gpus"]] == [
        (gpu, driver.uuid(gpu)) for gpu in (0, 1)
    ]
    assert {"name", "pci_address", "cumulative_energy_available"} <= found["gpus"][0].keys()
    assert found["enabled_api_groups"] == ["gpu-control", "gpu-read", "cpu-read"]
    assert (found["cpus"], found["auth_required"]) == ([], False)

    before_ms = time.time() * 1000
    assert before_ms - 1 <= daemon.get("/time").json["timestamp_ms"] <= time.time() * 1000 + 1
    assert daemon.get("/gpu/get_power").json["power_mw"] == {"0": 200_000, "1": 120_000}
    assert daemon.get("/gpu/get_power_limit", gpu_ids="1,0,1").json == {
        "0": {"power_limit_mw": 350_000},
        "1": {"power_limit_mw": 375_000},
    }
    assert daemon.get("/gpu/get_power_limit_constraints", gpu_ids=1).json == {
        "1": {"min_power_limit_mw": 100_000, "max_power_limit_mw": 700_000}
    }
    assert daemon.get("/gpu/get_persistence_mode", gpu_ids=0).json == {"0": {"enabled": True}}


def test_energy_and_temperature(gputallyd, nvidia):
    driver = nvidia(Gpu(power_w=200, tick_s=0, sensors={"gpu_temperature_c": 61}))
    daemon = gputallyd(env=driver.env)

    def read():
        began_s = time.monotonic()
        energy_mj = daemon.get("/gpu/get_cumulative_energy").json["0"]["energy_mj"]
        return began_s, energy_mj, time.monotonic()

    first = read()
    assert daemon.get("/gpu/get_temperature").json == {"0": {"temperature_c": 61}}
    last = read()
    assert (
        (last[0] - first[2]) * 200e3 - 1 <= last[1] - first[1] <= (last[2] - first[0]) * 200e3 + 1
    )


def test_every_write(gputallyd, driver):
    daemon = gputallyd(env=driver.env)
    core, memory = (780, 990), (405, 405)
    lock_core = ("set_gpu_locked_clocks", {"min_clock_mhz": 780, "max_clock_mhz": 990})
    lock_memory = ("set_mem_locked_clocks", {"min_clock_mhz": 405, "max_clock_mhz": 405})
    for (operation, query), expected in [
        (("set_power_limit", {"power_limit_mw": 250_500}), Settings(250.5)),
        (("set_persistence_mode", {"enabled": False}), Settings(250.5, False)),
        (lock_core, Settings(250.5, False, core)),
        (lock_memory, Settings(250.5, False, core, memory)),
        (("reset_gpu_locked_clocks", {}), Settings(250.5, False, None, memory)),
        (lock_core, Settings(250.5, False, core, memory)),
        (("reset_mem_locked_clocks", {}), Settings(250.5, False, core, None)),
        (lock_memory, Settings(250.5, False, core, memory)),
        (("reset_locked_clocks", {}), Settings(250.5, False)),
    ]:
        assert daemon.write(operation, gpu_ids="0,1", **query)[:2] == (200, "")
        assert driver.settings(0) == driver.settings(1) == expected


def test_writes_that_do_not_block_keep_their_order(gputallyd, driver):
    daemon = gputallyd(env=driver.env)
    for limit_w in [*range(200, 220), 5]:
        assert daemon.set_limit(limit_w, block=False).status == 200
    assert daemon.set_limit(300).status == 200
    assert [change.value for change in driver.history()] == [*range(200, 220), 300]
    (failed,) = wait_until(lambda: [each for each in daemon.audit("change") if each["error"]])
    assert failed["setting"] == "power limit 5 W"


def test_wrong_requests_change_nothing(gputallyd, driver):
    daemon = gputallyd(env=driver.env)
    limit = "/gpu/set_power_limit?block=true&"
    clocks = "/gpu/set_gpu_locked_clocks?block=true&gpu_ids=0&"
    for request in [
        *[f"{limit}power_limit_mw=200000&gpu_ids={ids}" for ids in ("", "0,2", "-1", "x", "0,,1")],
        *[
            f"{limit}gpu_ids=0&power_limit_mw={mw}"
            for mw in ("", "0", "-1", "2e5", 2**32 + 200_000)
        ],
        f"{limit}gpu_ids=0",
        f"{limit}power_limit_mw=200000",
        f"{limit}gpu_ids=0&power_limit_mw=200000&colour=red",
        "/gpu/set_power_limit?gpu_ids=0&power_limit_mw=200000",
        "/gpu/set_power_limit?gpu_ids=0&power_limit_mw=200000&block=1",
        f"{clocks}min_clock_mhz=990&max_clock_mhz=780",
        f"{clocks}min_clock_mhz=0&max_clock_mhz=0",
    ]:
        answer = daemon.post(request)
        assert (answer.status, answer.headers["Content-Type"]) == (400, PLAIN), request
    assert daemon.set_limit(200, gpu_ids=2).text.startswith("GPU 2 not found")
    assert daemon.get("/gpu/get_power", colour="red").headers["Content-Type"] == PLAIN
    for seconds in ("0", "-1", "nan", "1e99"):
        answer = daemon.post("/lease/open", duration_s=seconds)
        assert (answer.status, list(answer.json)) == (400, ["error"]), seconds
    assert daemon.get("/gpu/get_power", gpu_ids=2).json["error"].startswith("GPU 2 not found")
    assert daemon.get("/gpu/stream_power", gpu_ids=2).status == 400
    assert daemon.get("/cpu/get_cumulative_energy", cpu=True).status == 400
    assert daemon.get("/gpu/set_power_limit").status == 405
    assert driver.history() == []


def test_errors_of_devices_have_the_highest_status(gputallyd, nvidia):
    driver = nvidia(
        Gpu(),
        Gpu(min_limit_w=300, errors={"GetTotalEnergyConsumption": Status.NOT_SUPPORTED}),
        Gpu(errors={"SetPowerManagementLimit": Status.NO_PERMISSION}),
        Gpu(errors={"SetPowerManagementLimit": Status.UNKNOWN}),
    )
    daemon = gputallyd(env=driver.env)
    for ids, status, failed in [("0,1", 400, "1"), ("1,2", 403, "12"), ("0,1,2,3", 500, "123")]:
        answer = daemon.set_limit(200, gpu_ids=ids)
        assert (answer.status, list(answer.json["errors"])) == (status, list(failed))
    assert driver.settings(0).limit_w == 200
    assert not daemon.get("/discover").json["gpus"][1]["cumulative_energy_available"]
    assert daemon.get("/gpu/get_cumulative_energy", gpu_ids=1).status == 400


def test_a_stream_follows_the_changes_of_the_gpus_that_it_names(gputallyd, driver):
    daemon = gputallyd("--gpu-power-poll-hz", 200, env=driver.env)
    events = daemon.events("/gpu/stream_power", gpu_ids=0)
    assert next(events) | {"timestamp_ms": 0} == {
        "timestamp_ms": 0,
        "gpu_id": 0,
        "power_mw": 200_000,
    }
    repeats = daemon.events("/gpu/stream_power", gpu_ids=0, repeats=True)
    assert [event["power_mw"] for event in itertools.islice(repeats, 5)] == [200_000] * 5
    latecomer = daemon.events("/gpu/stream_power")
    assert {next(latecomer)["gpu_id"] for _ in range(2)} == {0, 1}
    daemon.set_limit(150)
    assert next(events)["power_mw"] == 150_000


def test_rapl_is_counted_through_its_wraps(gputallyd, tmp_path):
    rapl = Rapl(tmp_path)
    package = rapl.zone("intel-rapl:0", "package-0", start_j=900, range_j=1000)
    rapl.zone("intel-rapl:0:0", "dram", start_j=40)
    rapl.zone("intel-rapl:1", "package-1", start_j=70)
    daemon = gputallyd("--enable", "cpu-read", env={"GPUTALLY_SYSTEM_ROOT": str(tmp_path)})
    assert daemon.get("/discover").json["cpus"] == [
        {"id": 0, "dram_available": True},
        {"id": 1, "dram_available": False},
    ]
    events = daemon.events("/cpu/stream_power", cpu_ids=0)
    assert next(events).keys() == {"timestamp_ms", "cpu_id", "cpu_mw", "dram_mw"}
    for _ in range(3):
        package.add(600)
        package.update()
        next(event for event in events if event["cpu_mw"] > 10_000)

    energy = daemon.get("/cpu/get_cumulative_energy", cpu=True, dram=True).json
    assert energy["0"] == pytest.approx({"cpu_energy_uj": 2700e6, "dram_energy_uj": 40e6}, abs=1e5)
    assert energy["1"]["dram_energy_uj"] is None
    only_dram = daemon.get("/cpu/get_cumulative_energy", cpu_ids=0, cpu=False, dram=True).json
    assert only_dram["0"]["cpu_energy_uj"] is None
    assert daemon.get("/cpu/get_power").json["power_mw"]["1"] == {"cpu_mw": 0, "dram_mw": None}


def test_cpu_power(gputallyd, tmp_path):
    rapl = Rapl(tmp_path)
    rapl.zone("intel-rapl:0", "package-0", power_w=80)
    with rapl:
        daemon = gputallyd("--cpu-power-poll-hz", 4, env={"GPUTALLY_SYSTEM_ROOT": str(tmp_path)})
        # On a busy machine the stand-in's counter moves in jerks.
        wait_until(
            lambda: 70e3 < daemon.get("/cpu/get_power").json["power_mw"]["0"]["cpu_mw"] < 90e3
        )


def test_the_first_cpu_power_is_not_followed_by_that_of_a_moment(gputallyd, tmp_path):
    package = Rapl(tmp_path).zone("intel-rapl:0", "package-0")
    daemon = gputallyd("--cpu-power-poll-hz", 0.4, env={"GPUTALLY_SYSTEM_ROOT": str(tmp_path)})
    daemon.get("/cpu/get_cumulative_energy", cpu=True, dram=False)
    package.add(80)
    package.update()
    first, second = (daemon.get("/cpu/get_power").json["power_mw"]["0"] for _ in range(2))
    assert first["cpu_mw"] == second["cpu_mw"] > 0


def test_amd(gputallyd, tmp_path):
    env = amd_smi.machine(tmp_path, amd_smi.Gpu(power_w=250))
    env |= {"AMDSMI_LIB_DIR": env["ROCM_PATH"] + "/lib", "ROCM_PATH": ""}
    daemon = gputallyd("--gpu-backend", "amdsmi", env=env)
    (gpu,) = daemon.get("/discover").json["gpus"]
    assert (gpu["vendor"], gpu["pci_address"]) == ("amd", "0000:10:00.0")
    assert daemon.get("/gpu/get_power").json["power_mw"] == {"0": 250_000}
    assert daemon.get("/gpu/get_power_limit").json == {"0": {"power_limit_mw": 500_000}}
    assert daemon.get("/gpu/get_persistence_mode").status == 400
    assert daemon.write("set_persistence_mode", enabled=True).status == 400
    daemon.set_limit(300)
    daemon.write("set_gpu_locked_clocks", min_clock_mhz=800, max_clock_mhz=900)
    assert amd_smi.settings(tmp_path) == amd_smi.Settings(300, (800, 900))
    daemon.kill()
    daemon.start()
    assert amd_smi.settings(tmp_path) == amd_smi.Settings()


def test_the_simulated_gpu(gputallyd):
    daemon = gputallyd(env={"GPUTALLY_SIMULATE": "1"})
    assert daemon.get("/discover").json["gpus"][0]["vendor"] == "simulated"
    before = daemon.get("/gpu/get_power_limit").json
    lease = daemon.open_lease()
    assert daemon.set_limit(200, lease=lease).status == 200
    assert daemon.get("/gpu/get_power_limit").json == {"0": {"power_limit_mw": 200_000}} != before
    daemon.post("/lease/close", lease=lease)
    assert daemon.get("/gpu/get_power_limit").json == before


def test_metrics(gputallyd, nvidia):
    driver = nvidia(Gpu(power_w=200, name='a "b" \\', sensors={"gpu_temperature_c": None}))
    daemon = gputallyd(env=driver.env)
    daemon.set_limit(300)
    lines = daemon.get("/metrics").text.splitlines()
    values = {line.partition("{")[0]: line.split()[-1] for line in lines if line[0] != "#"}
    assert values["gputally_gpu_power_watts"] == "200"
    assert values["gputally_gpu_power_limit_watts"] == "300"
    assert values["gputallyd_leases"] == values["gputallyd_changes_total"] == "1"
    assert "gputally_gpu_temperature_celsius" not in values
    assert any(r'gpu_model="a \"b\" \\"' in line for line in lines)


def test_groups_come_before_tokens(gputallyd, driver, private_file):
    key = private_file(KEY)
    daemon = gputallyd("--enable", "gpu-read,cpu-read", "--signing-key-path", key, env=driver.env)
    assert daemon.get("/discover").json["auth_required"]
    assert daemon.get("/time").status == 200
    assert daemon.set_limit(200).status == daemon.post("/lease/open").status == 404
    for path in ("/gpu/get_power", "/auth/whoami", "/metrics"):
        answer = daemon.get(path)
        assert (answer.status, answer.headers["WWW-Authenticate"]) == (401, 'Bearer realm="zeusd"')

    bob = Client(daemon.socket_path, issue_token(key, "bob", "cpu-read", "never"))
    assert bob.get("/auth/whoami").json == {"sub": "bob", "scopes": ["cpu-read"]}
    assert bob.get("/gpu/get_power").status == 403
    assert "gputally_gpu" not in bob.get("/metrics").text
    alice = Client(daemon.socket_path, issue_token(key, expires="1h"))
    assert alice.get("/auth/whoami").json["exp"] == pytest.approx(time.time() + 3600, abs=60)
    assert alice.get("/gpu/get_power").status == 200
    stranger = Client(daemon.socket_path, issue_token(private_file(KEY.upper())))
    assert stranger.get("/gpu/get_power").status == 401


def test_a_token_can_be_for_the_tuning_server(private_file):
    claims = issue_token(private_file(KEY), scopes="tune").split(".")[1]
    assert json.loads(base64.urlsafe_b64decode(claims + "=="))["scopes"] == ["tune"]


def test_control_over_tcp_needs_a_token(gputallyd, driver):
    remote = Client(gputallyd("--mode", "tcp", env=driver.env).port)
    assert remote.get("/gpu/get_power").status == 200
    assert remote.get("/auth/whoami").status == 404
    assert remote.set_limit(200).status == remote.post("/lease/open").status == 401
    assert remote.set_limit(200).headers["WWW-Authenticate"] == 'Bearer realm="zeusd"'
    assert driver.history() == []


def test_control_over_tls(gputallyd, driver, private_file, tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("making a certificate needs openssl")
    certificate, tls_key, key = tmp_path / "cert.pem", tmp_path / "key.pem", private_file(KEY)
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -addext"
    files = ["-keyout", tls_key, "-out", certificate]
    subprocess.run([*request.split(), "subjectAltName=DNS:localhost", *files], check=True)
    tls = ["--tls-cert-path", certificate, "--tls-key-path", tls_key]
    flags = ["--signing-key-path", key, "--policy", private_file('allow = [{tokens = ["alice"]}]')]
    daemon = gputallyd("--mode", "both", *flags, *tls, env=driver.env)

    alice = Client(daemon.port, issue_token(key), certificate)
    terms = alice.post("/lease/open").json
    assert terms["expires_in_s"] == pytest.approx(3600, abs=60)
    assert alice.set_limit(200, lease=terms["lease"]).status == 200
    assert driver.settings().limit_w == 200
    bob = Client(daemon.port, issue_token(key, "bob"), certificate)
    assert bob.post("/lease/close", lease=terms["lease"]).status == 403
    assert alice.post("/lease/end_job", job_id=1).status == 403
    # An epilog has no token.
    assert daemon.post("/lease/end_job", job_id=1).json == {"ended": 0}


def test_the_socket_has_the_mode_asked_for(gputallyd):
    daemon = gputallyd("--socket-permissions", 640, "--num-workers", 4)
    assert daemon.socket_path.stat().st_mode & 0o777 == 0o640


def test_the_socket_can_be_given_away_with_the_units_capabilities(gputallyd):
    if os.geteuid() != 0 or not shutil.which("setpriv"):
        pytest.skip("dropping capabilities needs root and setpriv")
    prefix = ["setpriv", "--bounding-set=-fowner"]
    daemon = gputallyd("--socket-uid", 1, "--socket-permissions", 660, prefix=prefix)
    status = daemon.socket_path.stat()
    assert (status.st_uid, status.st_mode & 0o777) == (1, 0o660)


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("--enable gpu-write", 2, "gpu-write"),
        ("--socket-permissions 999", 2, "octal"),
        ("--gpu-power-poll-hz 0", 2, "from 0.1 to 1000"),
        ("--lease-time-s nan", 2, "give a number"),
        ("--tls-cert-path cert.pem", 2, "TLS"),
        ("--signing-key-path missing.key", 1, "missing.key"),
        ("--policy missing.toml", 1, "missing.toml"),
        ("--audit-log missing/audit.log", 1, "audit log"),
        ("--gpu-backend nvml", 1, "no GPU of the vendor nvidia"),
    ],
)
def test_wrong_flags(tmp_path, flags, status, cause):
    command = [BINARY, "serve", "--socket-path", "d.sock", *flags.split()]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, timeout=60, check=False
    )
    assert (done.returncode, cause in done.stderr) == (status, True), done.stderr
