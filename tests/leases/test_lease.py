"""A lease that sets its GPUs itself."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
from lease_jobs import ENDINGS, guards, journals, kill_guards
from standin import amd_smi
from standin.nvml import Gpu, Settings, Status
from waits import wait_until

CHANGE_ALL = """
lease = GpuLease()
lease.set_power_limit_w(250)
lease.set_power_limit_w(200)
lease.set_persistence(False)
lease.lock_core_clocks_mhz(780, 990)
lease.lock_memory_clocks_mhz(405, 405)
"""


@pytest.mark.parametrize("ending", ENDINGS)
def test_what_was_found_returns_however_the_job_ends(start, driver, ending):
    job = start(driver.env).do(CHANGE_ALL)
    assert driver.settings() == Settings(200, False, (780, 990), (405, 405))
    assert job.value("lease.route") == "direct"
    is_orderly = ending in ("return", "exception", "C exit")
    if is_orderly:
        kill_guards()
    ENDINGS[ending](job)
    job.wait()
    if not is_orderly:
        wait_until(lambda: not guards())
    assert (driver.settings(), journals()) == (Settings(350), [])


def test_a_with_block_restores_and_the_lease_can_be_used_again(start, driver):
    job = start(driver.env).do("with GpuLease() as lease: lease.set_power_limit_w(200)")
    job.do("lease.set_power_limit_w(210)")
    gpu = job.value("lease.gpus[0].to_dict()")
    assert [gpu[f"{key}limit_w"] for key in ("", "found_", "default_", "min_", "max_")] == [
        *(210, 350, 400, 100, 700)
    ]
    assert job.value("lease.core_clocks_mhz(), lease.memory_clocks_mhz()") == [
        [1410, 1200, 990, 780],
        [1215, 405],
    ]
    job.do("del lease")
    assert [change.value for change in driver.history()] == [200, 350, 210, 350]
    wait_until(lambda: not guards())


def test_the_guard_holds_nothing_of_the_job(start, driver, tmp_path):
    job = start(driver.env)
    job.do(f"held = os.open('{tmp_path}/held', os.O_CREAT); os.set_inheritable(held, True)")
    job.do("import signal; seen = []; signal.signal(signal.SIGCHLD, lambda *_: seen.append(1))")
    job.do("ballast = b'x' * (100 << 20)").cap()
    [guard] = guards()
    process = Path(f"/proc/{guard}")
    for link in (process / "fd").iterdir():
        # It is still loading the drivers, for which it opens and closes files.
        with contextlib.suppress(FileNotFoundError):
            assert link.readlink() != tmp_path / "held"
    assert [str((process / f"fd/{stream}").resolve()) for stream in range(3)] == ["/dev/null"] * 3
    assert int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") < 60 << 20
    assert job.ask("try: os.wait()\nexcept ChildProcessError: answer = seen") == []
    # A scheduler sends TERM to every process of the job.
    os.kill(guard, signal.SIGTERM)
    job.terminate()
    driver.wait_for(limit_w=350)


def test_forked_children_neither_restore_nor_keep_the_guard_waiting(start, driver):
    job = start(driver.env).cap()
    job.do("if os.fork() == 0: del lease; sys.exit()\nos.wait()")
    assert driver.settings().limit_w == 200
    job.do("if os.fork() == 0: time.sleep(600)")
    job.kill()
    driver.wait_for(limit_w=350)


def test_a_guard_that_died_is_replaced_at_the_next_change(start, driver):
    job = start(driver.env).cap()
    kill_guards()
    job.do("lease.set_power_limit_w(250)").kill()
    driver.wait_for(limit_w=350)


def test_the_guard_tries_again(start, driver):
    job = start(driver.env).cap()
    driver.trigger(0, "break_setters")
    job.kill()
    wait_until(lambda: driver.calls()["SetPowerManagementLimit"] > 1)
    driver.trigger(0, "mend_setters")
    driver.wait_for(limit_w=350)


def test_a_kill_in_the_middle_of_a_change_leaves_nothing(start, driver):
    job = start(driver.env).cap()
    driver.trigger(0, "hang_setters")
    job.tell("lease.set_power_limit_w(250)")
    wait_until(lambda: driver.calls()["SetPowerManagementLimit"] > 1)
    job.kill()
    job.wait()
    driver.trigger(0, "wake_setters")
    driver.wait_for(limit_w=350)


def test_the_next_run_restores_what_job_and_guard_left(start, driver):
    start(driver.env).do(CHANGE_ALL).kill_with_guard()
    assert driver.settings().limit_w == 200
    assert start(driver.env).value("GpuLease().gpus[0].found_limit_w") == 350
    assert (driver.settings(), journals()) == (Settings(350), [])


def test_a_second_process_waits_its_turn(start, driver):
    first, second = start(driver.env).cap(), start(driver.env)
    refusal = second.ask("lease = GpuLease(); lease.set_power_limit_w(250)")
    assert refusal["reason"] == "busy"
    assert f"process {first.pid} " in refusal["text"]
    first.do("lease.restore()")
    second.do("lease.set_power_limit_w(250)")
    assert second.value("lease.gpus[0].found_limit_w") == 350
    second.kill()
    driver.wait_for(limit_w=350)


def test_gpus_change_together_or_not_at_all(start, nvidia):
    driver = nvidia(Gpu(limit_w=350), Gpu(), Gpu(limit_w=300))
    job = start(driver.env | {"CUDA_VISIBLE_DEVICES": "2,0"}).do("lease = GpuLease()")
    for before in ([350, 400, 300], [220, 400, 210]):
        driver.trigger(0, "break_setters")
        assert "GPU 1" in job.ask("lease.set_power_limit_w(150)")["text"]
        assert [driver.settings(gpu).limit_w for gpu in range(3)] == before
        driver.trigger(0, "mend_setters")
        job.do("lease.set_power_limits_w([210, 220])")


@pytest.mark.parametrize(
    ("gpu", "options", "reason", "words"),
    [
        (Gpu(may_set=[12345]), {}, "permission", "Ask the administrator to run gputallyd"),
        (Gpu(slices=[3, 4]), {}, "unsupported", "only a part"),
        (Gpu(min_limit_w=250), {}, "invalid", "from 250 to 700 W"),
        (Gpu(), {"missing": ["SetPowerManagementLimit"]}, "unsupported", "lacks that setting"),
        (Gpu(errors={"GetPowerManagementLimit": Status.UNKNOWN}), {}, "failed", "error 999"),
        (Gpu(lost_at_s=0), {}, "lost", "does not open"),
        (Gpu(), {"errors": {"Init": Status.DRIVER_NOT_LOADED}}, "no-gpu", "is not loaded"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(start, nvidia, gpu, options, reason, words):
    driver = nvidia(gpu, **options)
    refusal = start(driver.env).ask("GpuLease().set_power_limit_w(200)")
    assert refusal["reason"] == reason
    assert words in refusal["text"]
    assert (driver.history(), journals()) == ([], [])


def test_nothing_changes_if_the_guard_might_not_find_the_entry(start, driver, state_folder):
    folder = state_folder / f"gputally-{os.geteuid()}"
    folder.mkdir(0o755, exist_ok=True)
    for i in range(4096):
        (folder / f"{i}.txt").touch()
    assert "too many files" in start(driver.env).ask("GpuLease().set_power_limit_w(200)")["text"]
    assert (driver.history(), journals()) == ([], [])


def test_nothing_changes_without_a_journal(start, driver):
    job = start(driver.env | {"GPUTALLY_STATE_DIR": "/proc/none"})
    assert "cannot keep a journal" in job.ask("GpuLease().set_power_limit_w(200)")["text"]
    assert driver.history() == []


@pytest.mark.parametrize("abi", amd_smi.RELEASES)
def test_amd_gpus_are_set_and_restored(start, tmp_path, abi):
    job = start(amd_smi.machine(tmp_path, *amd_smi.mi250(power_w=500), abi=abi)).cap(300)
    # The second range lies wholly above the first.
    job.do("lease.lock_core_clocks_mhz(600, 800); lease.lock_core_clocks_mhz(1000, 1200)")
    job.do("lease.lock_memory_clocks_mhz(400, 900)")
    assert amd_smi.settings(tmp_path, 0) == (300, (1000, 1200), (400, 900))
    assert amd_smi.settings(tmp_path, 1) == (500, (1000, 1200), (400, 900))
    assert job.value("lease.core_clocks_mhz()") == list(range(1700, 499, -50))
    job.do("lease.unlock_core_clocks()")
    assert amd_smi.settings(tmp_path, 0) == (300, (500, 1700), (400, 900))
    job.kill()
    wait_until(lambda: not guards())
    assert amd_smi.settings(tmp_path, 0) == amd_smi.settings(tmp_path, 1) == amd_smi.Settings()


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        ({"ROCR_VISIBLE_DEVICES": "0"}, "unsupported"),
        ({"AMD_SMI_STANDIN_UNPRIVILEGED": "1"}, "permission"),
    ],
)
def test_amd_refuses_the_holder_of_one_die_and_a_plain_user(start, tmp_path, env, reason):
    job = start(amd_smi.machine(tmp_path, *amd_smi.mi250(power_w=500)) | env)
    assert job.ask("GpuLease().set_power_limit_w(300)")["reason"] == reason
    assert amd_smi.history(tmp_path) == []


def test_the_simulated_gpu_obeys_another_process(start):
    holder, worker = start({"GPUTALLY_SIMULATE": "1"}).cap(150), start({"GPUTALLY_SIMULATE": "1"})
    assert worker.value("gputally.simulate_work(0.05)") >= 0.05 * 1.7
    holder.kill()
    wait_until(lambda: not guards())
    assert worker.value("GpuLease().gpus[0].limit_w") == 400
