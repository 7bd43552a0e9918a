"""A lease that may not set its GPUs, and asks gputallyd."""

import json

import pytest
from daemons import Client, gputallyd, issue_token  # noqa: F401
from lease_jobs import ENDINGS, journals
from standin.nvml import Gpu, Settings
from users import needs_root
from waits import wait_until

pytestmark = needs_root


@pytest.fixture
def serve(gputallyd):  # noqa: F811
    def make(driver):
        daemon = gputallyd(env=driver.env)
        daemon.client_env = driver.unprivileged_env | daemon.env
        return daemon

    return make


def test_what_was_found_returns_however_the_job_ends(start, serve, nvidia):
    driver = nvidia(Gpu(), Gpu(limit_w=350))
    env = serve(driver).client_env | {"CUDA_VISIBLE_DEVICES": "1"}
    for end in ENDINGS.values():
        job = start(env).cap().do("lease.lock_core_clocks_mhz(780, 990)")
        assert driver.settings(1) == Settings(200, core_clocks_mhz=(780, 990))
        assert job.value("lease.route") == "daemon"
        end(job)
        driver.wait_for(1, limit_w=350, core_clocks_mhz=None)
        wait_until(lambda: not journals())
    assert {change.gpu for change in driver.history()} == {1}


def test_the_settings_are_made_again_after_the_daemon_restarts(start, serve, driver):
    daemon = serve(driver)
    job = start(daemon.client_env).cap()
    daemon.kill()
    daemon.start()
    wait_until(lambda: len(driver.history()) == 3)
    job.do("lease.restore()")
    assert [change.value for change in driver.history()] == [200, 350, 200, 350]


def test_a_lease_that_the_administrator_closes_stays_closed(start, serve, driver):
    daemon = serve(driver)
    job = start(daemon.client_env).cap()
    (lease,) = daemon.get("/lease/list").json["leases"]
    daemon.post("/lease/close", lease=lease["lease"])
    wait_until(lambda: daemon.audit("refused") or len(driver.history()) > 2)
    job.do("lease.restore()")
    assert [change.value for change in driver.history()] == [200, 350]


def test_over_tcp_a_lease_is_closed_or_runs_out(start, gputallyd, driver, tmp_path):  # noqa: F811
    key = tmp_path / "key"
    key.touch(0o600)
    key.write_text("k" * 32)
    daemon = gputallyd("--mode", "tcp", "--signing-key-path", key, env=driver.env)
    env = driver.unprivileged_env | {"GPUTALLYD_ADDRESS": f"127.0.0.1:{daemon.port}"}
    assert start(env).ask("GpuLease().set_power_limit_w(200)")["reason"] == "permission"
    remote = Client(daemon.port, issue_token(key))
    job = start(env | {"GPUTALLYD_TOKEN": remote.token}).cap()
    (lease,) = remote.get("/lease/list").json["leases"]
    assert (lease["pid"], 0 < lease["expires_in_s"] <= 10) == (None, True)
    job.do("lease.restore()")
    assert [change.value for change in driver.history()] == [200, 350]


def test_gpus_change_together_or_not_at_all(start, serve, nvidia):
    driver = nvidia(Gpu(limit_w=350), Gpu())
    job = start(serve(driver).client_env).do("lease = GpuLease(); lease.set_persistence(False)")
    driver.trigger(1, "break_setters")
    assert job.ask("lease.set_power_limit_w(200)")["reason"] == "failed"
    assert driver.settings(0) == Settings(350, is_persistent=False)


def test_a_daemon_that_is_down_is_named_in_the_refusal(start, driver, open_folder):
    env = driver.unprivileged_env | {"GPUTALLYD_SOCKET": str(open_folder / "sock")}
    refusal = start(env).ask("GpuLease().set_power_limit_w(200)")
    assert refusal["reason"] == "permission"
    assert "cannot connect" in refusal["text"]


def test_doctor_finds_it_and_restore_tells_it(gputally, serve, driver):
    env = serve(driver).client_env
    assert (
        json.loads(gputally.run("doctor", "--json", env=env).stdout)["control"]["route"] == "daemon"
    )
    told = json.loads(gputally.run("restore", "--job", 7, "--json", env=env).stdout)
    assert told["daemon_leases_ended"] == 0
