import json
import os
import random
import signal
import subprocess
import time

import pytest
from callers import caller_command
from daemons import target
from standin.nvml import Gpu, Settings
from waits import wait_until

UNTOUCHED = [Settings(350), Settings(375)]


def settings(driver):
    return [driver.settings(gpu) for gpu in (0, 1)]


def change_everything(client, **query):
    query |= {"gpu_ids": "0,1"}
    for answer in [
        client.set_limit(200, **query),
        client.write("set_persistence_mode", enabled=False, **query),
        client.write("set_gpu_locked_clocks", min_clock_mhz=780, max_clock_mhz=990, **query),
        client.write("set_mem_locked_clocks", min_clock_mhz=405, max_clock_mhz=405, **query),
    ]:
        assert answer.status == 200, answer.text


def test_a_lease_ends_with_its_process(gputallyd, driver, caller):
    daemon = gputallyd(env=driver.env)
    job = caller(daemon)
    lease = job.open_lease()
    change_everything(job, lease=lease)
    (listed,) = daemon.get("/lease/list").json["leases"]
    assert (listed["pid"], listed["gpu_ids"]) == (job.process.pid, [0, 1])
    assert driver.settings(1) == Settings(200, False, (780, 990), (405, 405))
    # Nobody waits for it, so it stays a zombie.
    job.process.kill()
    wait_until(lambda: settings(driver) == UNTOUCHED)
    assert daemon.set_limit(200, lease=lease).status == 410


def test_a_lease_ends_with_its_time_unless_it_is_renewed(gputallyd, driver):
    daemon = gputallyd(env=driver.env)
    lease = daemon.open_lease(duration_s=100)
    daemon.set_limit(200, lease=lease)
    renewed = daemon.post("/lease/renew", lease=lease, duration_s=1000).json
    assert renewed["expires_in_s"] == pytest.approx(1000, abs=30)
    assert driver.settings().limit_w == 200
    daemon.post("/lease/renew", lease=lease, duration_s=0.01)
    driver.wait_for(limit_w=350)
    assert daemon.post("/lease/renew", lease=lease, duration_s=1).status == 410


def test_a_change_without_a_lease_outlives_its_process_by_the_set_time(gputallyd, driver, caller):
    daemon = gputallyd("--lease-time-s", 0.5, env=driver.env)
    job = caller(daemon)
    began_s = time.monotonic()
    job.set_limit(200)
    job.process.kill()
    wait_until(lambda: len(driver.history()) == 2)
    assert [change.value for change in driver.history()] == [200, 350]
    assert driver.history()[1].time_s >= began_s + 0.5


def test_overlapping_leases_end_in_any_order(gputallyd, driver):
    """The model: each knob has the latest change of any open lease, or else its original."""
    daemon = gputallyd(env=driver.env)
    rng = random.Random(1)
    leases, changes = [daemon.open_lease() for _ in range(4)], []
    for _ in range(150):
        lease, action = rng.choice(leases), rng.choice(["close", "limit", "limit", "lock", "reset"])
        if action == "close":
            answer = daemon.post("/lease/close", lease=lease)
            leases[leases.index(lease)] = daemon.open_lease()
        elif action == "limit":
            changes.append((lease, "limit_w", rng.choice([200, 250, 300, 350])))
            answer = daemon.set_limit(changes[-1][2], lease=lease)
        elif action == "lock":
            mhz = rng.choice([780, 990, 1200])
            changes.append((lease, "core_clocks_mhz", (mhz, mhz)))
            ends = {"min_clock_mhz": mhz, "max_clock_mhz": mhz}
            answer = daemon.write("set_gpu_locked_clocks", lease=lease, **ends)
        else:
            changes.append((lease, "core_clocks_mhz", None))
            answer = daemon.write("reset_locked_clocks", lease=lease)
        assert answer.status == 200
        latest = {knob: value for owner, knob, value in changes if owner in leases}
        assert driver.settings() == Settings(350)._replace(**latest)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_stopping_restores(gputallyd, driver, stop):
    daemon = gputallyd(env=driver.env)
    change_everything(daemon)
    assert daemon.stop(stop) == 0
    assert settings(driver) == UNTOUCHED
    assert not daemon.socket_path.exists()


def test_a_restart_after_kill_restores_before_it_serves(gputallyd, driver, tmp_path):
    daemon = gputallyd("--state-dir", tmp_path / "not/there/yet", env=driver.env)
    lease = daemon.open_lease()
    change_everything(daemon, lease=lease)
    daemon.kill()
    assert driver.settings().limit_w == 200
    daemon.start()
    assert settings(driver) == UNTOUCHED
    assert len(daemon.audit("recover")) == 8
    assert daemon.set_limit(200, lease=lease).status == 410


def test_what_a_restart_cannot_restore_is_in_the_audit_log(gputallyd, driver, nvidia, state_folder):
    daemon = gputallyd(env=driver.env)
    daemon.set_limit(200, gpu_ids="0,1")
    daemon.kill()
    next(state_folder.glob(f"gputally-*/{driver.uuid(0)}*.json")).write_text("{")
    causes = [each["error"] for each in gputallyd(env=nvidia(Gpu()).env).audit("unrestored")]
    assert [cause.rpartition(": ")[2] for cause in causes] == [
        "it is damaged.",
        "its GPU is not here.",
    ]


def test_a_failed_restore_is_retried(gputallyd, driver):
    daemon = gputallyd(env=driver.env)
    lease = daemon.open_lease()
    daemon.set_limit(200, lease=lease)
    driver.trigger(0, "break_setters")
    assert daemon.post("/lease/close", lease=lease).status == 500
    assert "} 1\n" in daemon.get("/metrics").text.rpartition("gputallyd_gpus_unrestored")[2][:200]
    driver.trigger(0, "mend_setters")
    driver.wait_for(limit_w=350)


def test_a_failed_restore_is_kept_for_the_next_daemon(gputallyd, driver):
    daemon = gputallyd(env=driver.env)
    daemon.set_limit(200)
    driver.trigger(0, "break_setters")
    assert daemon.stop() == 1
    assert "stays in the journal" in daemon.log()
    daemon.start()
    assert driver.settings().limit_w == 200
    driver.trigger(0, "mend_setters")
    driver.wait_for(limit_w=350)


def test_two_daemons_cannot_share_a_state_folder(gputallyd, driver):
    gputallyd(env=driver.env).set_limit(200)
    with pytest.raises(AssertionError, match="another gputallyd is using the state folder"):
        gputallyd(env=driver.env)
    gputallyd("--enable", "gpu-read", env=driver.env)
    assert driver.settings().limit_w == 200


def test_a_hung_gpu_holds_up_no_other(gputallyd, driver):
    daemon = gputallyd("--driver-timeout-s", 1, env=driver.env)
    lease = daemon.open_lease()
    daemon.set_limit(300, gpu_ids="0,1", lease=lease)
    driver.trigger(0, "hang")
    waiting = [daemon.begin("GET", "/gpu/get_power", gpu_ids=0) for _ in range(20)]
    assert daemon.get("/gpu/get_power", gpu_ids=1).status == 200
    assert daemon.set_limit(200, gpu_ids=1, lease=lease).status == 200
    answer = daemon.post("/lease/close", lease=lease)
    assert (answer.status, list(answer.json["errors"])) == (503, ["0"])
    assert driver.settings(1).limit_w == 375
    assert {connection.getresponse().status for connection in waiting} == {503}
    scrape = daemon.get("/metrics").text
    assert ('gpu="0"' in scrape, 'gpu="1"' in scrape) == (False, True)

    driver.trigger(0, "wake")
    driver.wait_for(0, limit_w=350)
    wait_until(lambda: daemon.get("/gpu/get_power").status == 200)


def test_a_hung_gpu_does_not_keep_the_daemon_from_stopping(gputallyd, driver):
    daemon = gputallyd("--driver-timeout-s", 1, env=driver.env)
    daemon.set_limit(200, gpu_ids="0,1")
    driver.trigger(0, "hang_setters")
    assert daemon.stop() == 1
    assert [each.limit_w for each in settings(driver)] == [200, 375]
    driver.trigger(0, "wake_setters")
    daemon.start()
    driver.wait_for(0, limit_w=350)


def test_queues_and_leases_are_bounded(gputallyd, driver):
    daemon = gputallyd("--driver-timeout-s", 600, env=driver.env)
    lease = daemon.open_lease()
    driver.trigger(0, "hang_setters")
    statuses = [daemon.set_limit(200, block=False, lease=lease).status for _ in range(80)]
    # 64 wait, and one may have begun.
    assert (statuses.count(200), statuses.count(429)) in [(64, 16), (65, 15)]
    assert daemon.get("/gpu/get_power_limit").status == 200
    closing = daemon.begin("POST", "/lease/close", lease=lease)
    wait_until(lambda: daemon.get("/lease/list").json == {"leases": []})
    driver.trigger(0, "wake_setters")
    assert closing.getresponse().status == 200
    assert [change.value for change in driver.history()] in ([200, 350], [])

    assert [daemon.post("/lease/open").status for _ in range(129)] == [200] * 128 + [429]


def test_the_audit_log(gputallyd, driver, tmp_path):
    log = tmp_path / "audit.log"
    daemon = gputallyd("--audit-log", log, env=driver.env)
    lease = daemon.open_lease()
    daemon.set_limit(200, gpu_ids=1, lease=lease)
    daemon.post("/lease/close", lease=lease)
    daemon.stop()
    change, *rest = map(json.loads, log.read_text().splitlines())
    assert change == {
        "schema": 1,
        "time_unix_s": pytest.approx(time.time(), abs=60),
        "event": "change",
        "caller": f"uid {os.geteuid()}",
        "pid": os.getpid(),
        "lease": lease,
        "gpu": 1,
        "uuid": driver.uuid(1),
        "setting": "power limit 200 W",
        "error": None,
    }
    assert {each["event"]: each.get("setting") for each in rest} == {
        "lease_ended": None,
        "restore": "power limit 375 W",
    }
    assert log.stat().st_mode & 0o777 == 0o600


def random_write(rng):
    mhz = rng.choice([780, 990, 1200])
    operation, query = rng.choice(
        [
            ("set_power_limit", {"power_limit_mw": rng.randrange(100, 400, 25) * 1000}),
            ("set_power_limit", {"power_limit_mw": rng.choice([5, 350, 375]) * 1000}),
            ("set_gpu_locked_clocks", {"min_clock_mhz": mhz, "max_clock_mhz": mhz}),
            ("set_mem_locked_clocks", {"min_clock_mhz": 405, "max_clock_mhz": 405}),
            ("set_persistence_mode", {"enabled": rng.random() < 0.3}),
            ("reset_locked_clocks", {}),
        ]
    )
    query |= {"gpu_ids": rng.choice(["0", "1", "0,1"]), "block": rng.random() < 0.7}
    return f"POST {target(f'/gpu/{operation}', **query)}&lease={{lease}}"


def start_random_client(daemon, rng):
    lines = ["POST /lease/open"]
    for _ in range(100):
        reopens = rng.random() < 0.05
        lines += ["POST /lease/close?lease={lease}", lines[0]] if reopens else [random_write(rng)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    client = subprocess.Popen(caller_command(daemon), **pipes)
    client.stdin.write("\n".join([*lines, ""]).encode())
    client.stdin.flush()
    return client


@pytest.mark.parametrize(
    "seeds", [range(first, first + 50) for first in range(0, 200, 50)], ids=str
)
def test_killing_either_side_at_any_moment_leaves_nothing_changed(gputallyd, nvidia, seeds):
    # Each call takes a while, so that kills land inside them too.
    driver = nvidia(Gpu(limit_w=350, latency_s=1e-4), Gpu(limit_w=375, latency_s=1e-4))
    daemon = gputallyd("--enable", "gpu-control", env=driver.env)
    rounds_with_work = 0
    for seed in seeds:
        rng = random.Random(seed)
        clients = [start_random_client(daemon, rng) for _ in range(rng.choice([1, 1, 2]))]
        for _ in range(rng.randrange(1, 12)):
            clients[0].stdout.readline()
        time.sleep(rng.uniform(0, 0.003))
        victims = rng.choice(["client", "client", "daemon", "both", "daemon twice"])
        if victims in ("client", "both"):
            for client in clients:
                client.kill()
        rounds_with_work += settings(driver) != UNTOUCHED
        if victims == "both":
            time.sleep(rng.uniform(0, 0.025))
        if victims != "client":
            daemon.kill()
        for client in clients:
            with client:
                client.kill()
        if victims == "daemon twice":
            daemon.launch()
            time.sleep(rng.uniform(0, 0.02))
            daemon.kill()
        if victims == "client":
            wait_until(lambda: daemon.get("/lease/list").json == {"leases": []})
            wait_until(lambda: settings(driver) == UNTOUCHED)
        else:
            daemon.start()
            assert settings(driver) == UNTOUCHED, f"seed {seed}"
    assert rounds_with_work > len(seeds) / 2
    daemon.kill()
    assert settings(driver) == UNTOUCHED
