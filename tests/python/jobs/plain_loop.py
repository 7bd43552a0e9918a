"""Runs once for each argument, which lists every rank's GPUs. Rank r does r + 1 units a step."""

import json
import os
import sys
import time

import torch.distributed as dist

from gputally.callbacks import LoopCallback


def train(visible):
    os.environ["CUDA_VISIBLE_DEVICES"] = visible.split()[dist.get_rank()]
    logged = []
    loop = LoopCallback(logged.append, every=10)
    for _ in range(40):
        time.sleep(0.03)
        dist.barrier()
        loop.step(dist.get_rank() + 1)
    return {"totals": loop.finish(), "logged": logged}


dist.init_process_group("gloo")
print(json.dumps([train(visible) for visible in sys.argv[1:]]))
dist.destroy_process_group()
