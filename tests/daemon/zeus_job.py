"""Zeus's monitor, power-limit optimiser and streaming client: `zeus_job.py PORT RAPL_FOLDER`."""

import json
import os
import sys
import time
from pathlib import Path

from standin.nvml import work
from waits import wait_until
from zeus.device.cpu import rapl
from zeus.monitor import ZeusMonitor
from zeus.monitor.power_streaming import PowerStreamingClient
from zeus.optimizer.power_limit import GlobalPowerLimitOptimizer, OptimumSelector
from zeus.utils.zeusd import ZeusdConfig
from zeus_api.programs import pretend_torch


class Lowest(OptimumSelector):
    """So that the choice does not hang on a busy machine's timing."""

    def select(self, measurements):
        return min(each.power_limit for each in measurements)


pretend_torch.install()
# Zeus lists the packages itself, and has no setting for where. Their counters come from the daemon.
rapl.RAPL_DIR = sys.argv[2]
monitor = ZeusMonitor(gpu_indices=[1])
optimizer = GlobalPowerLimitOptimizer(
    monitor, Lowest(), wait_steps=0, warmup_steps=1, profile_steps=2, pl_step=300
)
monitor.begin_window("all")
counter = Path(rapl.RAPL_DIR, "intel-rapl:0/energy_uj")
at_first = counter.read_text()
for _ in range(15):
    optimizer.on_step_begin()
    work(0.01, gpu=1)
    optimizer.on_step_end()
# Another process moves it, which may have stalled.
wait_until(lambda: counter.read_text() != at_first)
window = monitor.end_window("all")

remote = ZeusdConfig.tcp("127.0.0.1", int(sys.argv[1]), token=os.environ["ZEUSD_TOKEN"])
client = PowerStreamingClient([remote])
for readings in client:
    latest = readings[remote.endpoint]
    if latest.cpu_power_w and len(latest.gpu_power_w) == 2:
        break
client.stop()

figures = {
    "gpu_energy_j": window.gpu_energy[1],
    "cpu_energy_j": window.cpu_energy[0],
    "streamed_w": latest.gpu_power_w,
    "stream_age_s": time.time() - latest.timestamp_s,
}
print(json.dumps(figures), flush=True)
# As a crash would, this skips Zeus's own resetting.
os._exit(0)
