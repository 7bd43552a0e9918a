import pytest
from callers import allowed_gpus
from daemons import Client, issue_token
from users import NOBODY, OTHER
from waits import wait_until

# So that no test asks a Slurm that the machine may belong to.
NO_SLURM = {"PATH": "/nonexistent"}


def test_a_second_user_is_refused(gputallyd, driver, caller):
    daemon = gputallyd(env=driver.env | NO_SLURM)
    lease = daemon.open_lease()
    daemon.set_limit(300, lease=lease)
    stranger = caller(daemon, NOBODY)
    assert stranger.get("/gpu/get_power").status == 200
    for block in (True, False):
        answer = stranger.set_limit(100, block=block)
        assert answer.status == 403
        assert "ask the administrator to allow uid 65534" in answer.json["errors"]["0"]
    for answer in [
        stranger.set_limit(100, lease=stranger.open_lease()),
        stranger.write("reset_locked_clocks"),
        stranger.write("set_persistence_mode", enabled=False),
        stranger.post("/lease/end_job", job_id=1),
        stranger.post("/lease/close", lease=lease),
        stranger.post("/lease/renew", lease=lease, duration_s=0.01),
    ]:
        assert answer.status == 403
    assert lease not in stranger.get("/lease/list").text
    assert [change.value for change in driver.history()] == [300]
    refusal = wait_until(lambda: daemon.audit("refused"))[0]
    assert (refusal["caller"], refusal["pid"]) == ("uid 65534", stranger.process.pid)


def test_the_policy_gives_gpus_to_users_and_groups(gputallyd, driver, caller, private_file):
    policy = private_file(f"""
        [[allow]]
        users = ["nobody"]
        gpus = ["{driver.uuid(1)}"]
        [[allow]]
        groups = [{OTHER}]
    """)
    daemon = gputallyd("--policy", policy, env=driver.env | NO_SLURM)
    alice, bob = caller(daemon, NOBODY), caller(daemon, OTHER)
    assert (allowed_gpus(alice), allowed_gpus(bob)) == ([1], [0, 1])
    assert list(alice.set_limit(200, gpu_ids="0,1").json["errors"]) == ["0"]
    assert driver.history() == []

    lease = alice.open_lease()
    assert alice.set_limit(200, gpu_ids=1, lease=lease).status == 200
    assert bob.set_limit(100, gpu_ids=1, lease=lease).status == 403
    assert bob.post("/lease/close", lease=lease).status == 403
    assert daemon.post("/lease/close", lease=lease).status == 200
    assert [change.value for change in driver.history()] == [200, 375]


def test_the_policy_narrows_tokens(gputallyd, driver, private_file):
    key, policy = private_file("k" * 32), private_file('[[allow]]\ntokens = ["alice"]\ngpus = [0]')
    flags = ["--mode", "tcp", "--signing-key-path", key, "--policy", policy]
    port = gputallyd(*flags, env=driver.env).port
    assert allowed_gpus(Client(port, issue_token(key, "alice"))) == [0]
    assert allowed_gpus(Client(port, issue_token(key, "root"))) == []


@pytest.mark.parametrize(("mode", "gpus"), [("tcp", [0, 1]), ("both", [])])
def test_a_token_for_the_socket_opens_no_gpu_over_tcp(gputallyd, driver, private_file, mode, gpus):
    key = private_file("k" * 32)
    port = gputallyd("--mode", mode, "--signing-key-path", key, env=driver.env).port
    assert allowed_gpus(Client(port, issue_token(key))) == gpus


def test_floor_and_ceiling(gputallyd, driver, private_file):
    limits = "min_power_limit_w = 200\nmax_power_limit_w = 300\nmin_gpu_clock_mhz = 990"
    daemon = gputallyd("--policy", private_file(f"[limits]\n{limits}"), env=driver.env)
    controls = daemon.get("/gpu/get_controls").json["0"]
    assert (controls["min_power_limit_mw"], controls["max_power_limit_mw"]) == (200_000, 300_000)
    assert controls["gpu_clocks_mhz"] == [1410, 1200, 990]
    statuses = [daemon.set_limit(watts).status for watts in (199.999, 200, 300, 300.001)]
    assert statuses == [403, 200, 200, 403]
    answer = daemon.write("set_gpu_locked_clocks", min_clock_mhz=780, max_clock_mhz=1410)
    assert (answer.status, "floor of 990 MHz" in answer.text) == (403, True)
    assert daemon.write("reset_gpu_locked_clocks").status == 200
    # What was there before is above the ceiling, and comes back all the same.
    daemon.stop()
    assert driver.settings().limit_w == 350


@pytest.mark.parametrize(
    ("text", "mode", "cause"),
    [
        ("", 0o666, "world-writable"),
        ("[limits]\nmin_power_w = 1", 0o600, ":2: 'min_power_w' is not a setting"),
        ("[limits]\nmin_power_limit_w = 2\nmax_power_limit_w = 1", 0o600, "floor above"),
        ('[[allow]]\nusers = ["no such user"]', 0o600, "who is no user"),
        ("[[allow]]\ngpus = [0]", 0o600, "names nobody"),
        ("[slurm", 0o600, ":1:"),
    ],
)
def test_a_wrong_policy_stops_the_daemon(gputallyd, private_file, text, mode, cause):
    with pytest.raises(AssertionError, match=cause):
        gputallyd("--policy", private_file(text, mode))
