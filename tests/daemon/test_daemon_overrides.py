import pytest
from waits import wait_until


@pytest.fixture
def ran(tmp_path):
    """Each line is the arguments of one command."""
    return tmp_path / "ran"


@pytest.fixture
def overridden(gputallyd, driver, private_file, ran):
    """A daemon without the right to set, whose commands call SCRIPT."""

    def start(table, script=""):
        program = private_file(f'#!/bin/sh\n(IFS="|"; echo "$*") >> {ran}\n{script}', 0o700)
        overrides = private_file(table.replace("SCRIPT", str(program)))
        return gputallyd("--gpu-command-overrides", overrides, env=driver.unprivileged_env)

    return start


def test_commands_set_and_restore_without_a_shell(overridden, ran):
    daemon = overridden("""
        [set_power_limit]
        commands = ["SCRIPT -i={gpu_id} {power_limit_w}", "SCRIPT '{power_limit_mw} mW' $HOME;"]
        [set_persistence_mode]
        commands = ["SCRIPT persist {enabled}"]
    """)
    assert daemon.set_limit(250.9, gpu_ids=1).status == 200
    assert daemon.write("set_persistence_mode", enabled=False).status == 200
    assert ran.read_text().splitlines() == ["-i=1|250", "250900 mW|$HOME;", "persist|0"]
    # What has no command goes to the driver.
    assert daemon.write("reset_gpu_locked_clocks").status == 403
    ran.unlink()
    assert daemon.stop() == 0
    assert set(ran.read_text().splitlines()) == {"-i=1|375", "375000 mW|$HOME;", "persist|1"}


def test_a_restart_waits_for_the_command_of_a_killed_daemon(overridden, ran):
    script = f"[ $1 = 350 ] || {{ until [ -e {ran}.go ]; do sleep 0.01; done; echo set >> {ran}; }}"
    daemon = overridden('set_power_limit.commands = ["SCRIPT {power_limit_w}"]', script)
    daemon.set_limit(200, block=False)
    wait_until(ran.exists)
    daemon.kill()
    daemon.launch()
    try:
        wait_until(lambda: "waiting for a command" in daemon.log() or "serving" in daemon.log())
    finally:
        ran.with_suffix(".go").touch()
    wait_until(lambda: "serving" in daemon.log() and "set" in ran.read_text())
    assert ran.read_text().split() == ["200", "set", "350"]


def test_a_lock_without_its_reset_is_warned_of(overridden):
    daemon = overridden('set_gpu_locked_clocks.commands = ["SCRIPT"]')
    assert "but not reset_gpu_locked_clocks" in daemon.log()


def test_one_command_resets_both_clocks(overridden, ran):
    daemon = overridden("""
        set_gpu_locked_clocks.commands = ["SCRIPT core {min_clock_mhz} {max_clock_mhz}"]
        set_mem_locked_clocks.commands = ["SCRIPT memory {max_clock_mhz}"]
        reset_locked_clocks.commands = ["SCRIPT reset"]
    """)
    lease = daemon.open_lease()
    daemon.write("set_gpu_locked_clocks", min_clock_mhz=780, max_clock_mhz=990, lease=lease)
    daemon.write("set_mem_locked_clocks", min_clock_mhz=405, max_clock_mhz=405)
    daemon.post("/lease/close", lease=lease)
    assert daemon.write("reset_locked_clocks").status == 200
    expected = ["core|780|990", "memory|405", "reset", "memory|405", "reset"]
    assert ran.read_text().splitlines() == expected


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("exit 3", "exited with 3"),
        ("echo Unable to set >&2", "printed what error_pattern matches: Unable to set"),
        ("sleep 60", "timed out after 1 s"),
        ("yes", "printed more than 1 MiB"),
    ],
)
def test_a_failed_command_stops_the_rest_and_is_undone(overridden, ran, script, cause):
    table = """
        [set_power_limit]
        commands = ["SCRIPT {power_limit_w}", "SCRIPT then"]
        error_pattern = "(?i)error|unable"
        timeout_s = 1
    """
    daemon = overridden(table, f'if [ "$1" = 200 ]; then {script}; fi')
    answer = daemon.set_limit(200)
    assert (answer.status, cause in answer.json["errors"]["0"]) == (500, True), answer.text
    assert ran.read_text().splitlines() == ["200", "350", "then"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("set_fan.commands = ['x']", "'set_fan' is not an operation"),
        ("set_power_limit.commands = []", "has no commands"),
        ("set_power_limit.commands = ['x {enabled}']", "wrong placeholder"),
        ("reset_locked_clocks.commands = ['x {min_clock_mhz}']", "wrong placeholder"),
        ("set_power_limit = {commands = ['x'], error_pattern = '('}", "not a regular expression"),
        ("set_power_limit = {commands = ['x'], timeout_s = 0}", "'timeout_s' is 0"),
    ],
)
def test_wrong_overrides_stop_the_daemon(overridden, table, cause):
    with pytest.raises(AssertionError, match=cause):
        overridden(table)
