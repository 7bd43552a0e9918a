"""Rank r does r + 1 units in each step."""

import json
import time

import torch.distributed as dist

from gputally.callbacks import LoopCallback

dist.init_process_group("gloo")
logged = []
loop = LoopCallback(logged.append, every=10)
for _ in range(40):
    time.sleep(0.03)
    dist.barrier()
    loop.step(dist.get_rank() + 1)
totals = loop.finish()
dist.destroy_process_group()
print(json.dumps({"logged": logged, "totals": totals}))
