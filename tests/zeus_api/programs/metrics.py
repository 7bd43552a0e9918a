"""Pushes a histogram and a counter under the first two jobs, and a gauge under any third."""

import json
import sys
import time
import urllib.request

import pretend_torch
from zeus.metric import EnergyCumulativeCounter, EnergyHistogram, PowerGauge

if __name__ == "__main__":
    pretend_torch.install()
    url, *jobs = sys.argv[1:]
    histogram = EnergyHistogram([], [0, 1], url, jobs[0], gpu_bucket_range=[1, 100_000])
    periodic = [EnergyCumulativeCounter([], [1], 0.1, url, jobs[1])]
    periodic += [PowerGauge([1], 0.1, url, job) for job in jobs[2:]]
    began = time.monotonic()
    for metric in periodic:
        metric.begin_window("epoch")
    for _ in range(2):
        histogram.begin_window('a "step"\\')
        time.sleep(0.5)
        histogram.end_window('a "step"\\')
    # The counter is pushed while its window is open, though Zeus takes seconds to begin.
    while b"joules_total{" not in urllib.request.urlopen(f"{url}/metrics").read():
        assert time.monotonic() < began + 120
        time.sleep(0.1)
    print(json.dumps(time.monotonic() - began))
    for metric in periodic:
        metric.end_window("epoch")
