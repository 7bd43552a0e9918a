"""`gputally restore`, the epilog that runs it, and what `doctor` shows of both."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from lease_jobs import journals
from standin.nvml import Gpu
from users import NOBODY, needs_root

EPILOG = Path(__file__).resolve().parents[2] / "deploy/slurm/gputally-epilog.sh"
JOB_7 = {"SLURM_JOB_ID": "7", "CUDA_VISIBLE_DEVICES": "0"}


def restore(gputally, driver, *flags, status=0):
    done = gputally.run("restore", "--json", *flags, env=driver.env, check=False)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)["settings"]


def epilog(gputally, driver, job_id):
    """With as little of an environment as Slurm gives it, and no system log."""
    env = driver.env | {"SLURM_JOB_ID": str(job_id), "GPUTALLY": str(gputally.binary)}
    env |= {
        key: os.environ[key] for key in ("GPUTALLY_STATE_DIR", "GPUTALLY_SYSTEM_ROOT", "ROCM_PATH")
    }
    script = f"logger() {{ cat >/dev/null; }}; . {EPILOG}"
    return subprocess.run(["/bin/sh", "-c", script], env=env, capture_output=True, text=True)


def hand_over(journal, uid):
    """Makes it the journal of another user."""
    folder = journal.parent.with_name(f"gputally-{uid}")
    folder.mkdir(mode=0o755)
    for path in (folder, journal.rename(folder / journal.name)):
        os.chown(path, uid, uid)
    return folder / journal.name


def test_the_epilog_restores_what_job_and_guard_left(gputally, start, driver):
    start(driver.env | JOB_7).cap().kill_with_guard()
    driver.trigger(0, "break_setters")
    failed = epilog(gputally, driver, 7)
    assert failed.returncode == 1
    assert "was not set back to power limit 350 W" in failed.stderr
    driver.trigger(0, "mend_setters")
    done = epilog(gputally, driver, 7)
    assert (done.returncode, done.stderr) == (0, "")
    assert (driver.settings().limit_w, journals()) == (350, [])


def test_a_living_process_keeps_its_limit_until_its_job_ends(gputally, start, driver):
    job = start(driver.env | JOB_7).cap()
    assert restore(gputally, driver) == restore(gputally, driver, "--job", 8) == []
    [setting] = restore(gputally, driver, "--job", 7)
    assert (setting["result"], setting["pid"], setting["slurm_job"]) == ("restored", job.pid, "7")
    assert driver.settings().limit_w == 350
    # When the straggler ends at last, the next job's limit stays.
    start(driver.env).cap(250)
    job.do("del lease")
    assert driver.settings().limit_w == 250


def test_simulated_gpus_are_restored_too(gputally, start, driver):
    start({"GPUTALLY_SIMULATE": "2"}).cap().kill_with_guard()
    assert [setting["result"] for setting in restore(gputally, driver)] == ["restored"] * 2


def test_a_gpu_that_is_gone_or_a_damaged_journal_is_a_failure(gputally, start, driver, nvidia):
    start(driver.env).cap().kill_with_guard()
    [setting] = restore(gputally, nvidia(Gpu(uuid="GPU-other")), status=1)
    assert "no such GPU" in setting["cause"]
    journals()[0].write_text("{")
    [setting] = restore(gputally, driver, status=1)
    assert (setting["gpu"], setting["cause"]) == (None, "it is damaged")


@needs_root
@pytest.mark.parametrize(("may_set", "result"), [([0], "failed"), ([0, NOBODY], "restored")])
def test_a_users_journal_has_only_that_users_rights(gputally, start, nvidia, may_set, result):
    driver = nvidia(Gpu(limit_w=150, may_set=may_set), is_shared=True)
    start(driver.env).cap(400).kill_with_guard()
    hand_over(journals()[0], NOBODY)
    # Nor can it fail the epilog.
    [setting] = restore(gputally, driver, status=0)
    assert (setting["uid"], setting["result"]) == (NOBODY, result)
    assert driver.settings().limit_w == (150 if result == "restored" else 400)


@needs_root
def test_a_folder_that_another_user_made_in_roots_name_is_ignored(gputally, start, driver):
    start(driver.env).cap().kill_with_guard()
    for path in (journals()[0], journals()[0].parent):
        os.chown(path, NOBODY, NOBODY)
    assert restore(gputally, driver) == []
    assert driver.settings().limit_w == 200


@needs_root
def test_a_user_yields_to_roots_lease(start, nvidia):
    driver = nvidia(Gpu(), is_shared=True)
    start(driver.env).cap()
    # The interpreter may lie where the second user cannot start it as a guard.
    user = start(driver.env).do(f"lease = GpuLease(); os.setuid({NOBODY})")
    refusal = user.ask("lease.set_power_limit_w(250)")
    if "as the guard" in refusal["text"]:
        pytest.skip("a second user cannot reach this Python")
    assert refusal["reason"] == "busy"


def test_a_job_is_a_number(gputally):
    assert "plain job number" in gputally.error("restore", "--job", "", status=2)


def test_doctor_shows_what_was_left_and_touches_nothing(gputally, start, driver):
    def doctor():
        result = json.loads(gputally.run("doctor", "--json", env=driver.env).stdout)
        return result["control"]["changes"], {each["id"]: each for each in result["notices"]}

    job = start(driver.env).cap()
    [change], notices = doctor()
    assert (change["original"], change["is_running"]) == ("power limit 350 W", True)
    assert "journal-left" not in notices
    job.kill_with_guard()
    [change], notices = doctor()
    assert not change["is_running"]
    assert "gputally restore" in notices["journal-left"]["remedy"]
    assert len(driver.history()) == 1


@pytest.mark.parametrize(
    ("capabilities", "gpu", "route"),
    [
        ("1ffffffffff", Gpu(), "direct"),
        ("0", Gpu(), "none"),
        ("1ffffffffff", Gpu(slices=[3]), "none"),
    ],
)
def test_doctor_says_whether_limits_can_be_set(
    gputally, nvidia, tmp_path, capabilities, gpu, route
):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/status").write_text(f"CapEff:\t{capabilities:0>16}\n")
    env = nvidia(gpu).env | {"GPUTALLY_SYSTEM_ROOT": str(tmp_path)}
    assert json.loads(gputally.run("doctor", "--json", env=env).stdout)["control"]["route"] == route
