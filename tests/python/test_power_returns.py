"""However a tuned job ends, the limit that it found returns."""

import os
import signal
import subprocess
import sys

import pytest
from daemons import gputallyd  # noqa: F401
from standin.nvml import Gpu
from waits import wait_until

FOUND_W = 330
STEPS = """
import select, sys, time
{setup}
while not select.select([0], [], [], 0.01)[0]:
    {step}
if input() == "raise":
    raise RuntimeError("the loss is NaN")
"""
JOBS = {
    "tuner": ("import gputally; tuner = gputally.PowerTuner()", "tuner.step()"),
    "zeus": (
        "from gputally.zeus import ZeusMonitor\n"
        "from gputally.zeus.optimizer.power_limit import GlobalPowerLimitOptimizer\n"
        "optimizer = GlobalPowerLimitOptimizer(ZeusMonitor(), warmup_steps=10**6)",
        "optimizer.on_step_begin()",
    ),
    "command": ("", "print('step', file=sys.stderr)"),
}
STATUSES = {"exit": 0, "raise": 1, "TERM": -signal.SIGTERM, "KILL": -signal.SIGKILL}


@pytest.mark.parametrize("ending", STATUSES)
@pytest.mark.parametrize(
    ("front", "route"),
    [(front, "direct") for front in JOBS] + [("tuner", "daemon"), ("command", "daemon")],
)
def test_the_limit_returns(gputally, nvidia, request, front, route, ending):
    driver = nvidia(Gpu(power_w=300, limit_w=FOUND_W, tick_s=0))
    env = driver.env
    if route == "daemon":
        if os.geteuid() != 0:
            pytest.skip("outside Slurm, the daemon lets only root change a GPU")
        env = driver.unprivileged_env | request.getfixturevalue("gputallyd")(env=driver.env).env
    setup, step = JOBS[front]
    command = [sys.executable, "-c", STEPS.format(setup=setup, step=step)]
    if front == "command":
        command = [gputally.binary, "tune", "power", "--progress", "step", "--", *command]

    streams = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | env, start_new_session=True, **streams) as job:
        try:
            wait_until(lambda: driver.settings().limit_w != FOUND_W)
            if ending.isupper():
                os.killpg(job.pid, -STATUSES[ending])
            else:
                os.write(job.stdin.fileno(), f"{ending}\n".encode())
            assert job.wait(60) == STATUSES[ending]
        finally:
            job.kill()
    # A process that can, restores before it goes.
    if ending != "KILL" and (ending != "TERM" or front == "command"):
        assert driver.settings().limit_w == FOUND_W
    driver.wait_for(limit_w=FOUND_W)
