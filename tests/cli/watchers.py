"""Runs `gputally watch` beside a test, and reads what it serves."""

import json
import os
import re
import subprocess
import time
from contextlib import contextmanager

from prometheus_servers import DIRECT, Reply, stand_in

SLURM = {
    "SLURM_JOB_ID": "4242",
    "SLURM_JOB_NAME": 'a "b" \\ c/é',
    "SLURM_JOB_USER": "alice",
    "SLURM_JOB_ACCOUNT": "vision",
    "SLURM_JOB_PARTITION": "gpu",
    "SLURM_CLUSTER_NAME": "fox",
    "SLURMD_NODENAME": "n1",
    "CUDA_VISIBLE_DEVICES": "0,1",
}


class Watcher:
    def __init__(self, process):
        self.process = process

    def frame(self, condition=lambda _: True):
        """The next line of JSON that meets the condition."""
        deadline = time.monotonic() + 60
        while not condition(frame := json.loads(self.process.stdout.readline())):
            assert time.monotonic() < deadline, frame
        return frame

    def url(self):
        return re.fullmatch(r"Serving (\S+)\n", self.process.stderr.readline())[1]

    def finish(self):
        """Asks for the end, and gives the rest of its output and of its messages."""
        self.process.terminate()
        output, messages = self.process.stdout.read(), self.process.stderr.read()
        assert self.process.wait(60) == 0, messages
        return output, messages


@contextmanager
def watching(gputally, *flags, env, **streams):
    command = [gputally.binary, "watch", "--interval", "0.2", *map(str, flags)]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE} | streams
    env = gputally.env | env
    with subprocess.Popen(
        command, env=env, stderr=subprocess.PIPE, text=True, **streams
    ) as process:
        try:
            yield Watcher(process)
        finally:
            process.kill()


def fetch(url):
    with DIRECT.open(url, timeout=30) as reply:
        return reply.read().decode()


def values(scrape, name, **labels):
    wanted = [f'{label}="{value}"' for label, value in labels.items()]
    return [
        float(line.rpartition(" ")[2])
        for line in scrape.splitlines()
        if line.startswith(f"gputally_{name}{{") and all(each in line for each in wanted)
    ]


@contextmanager
def inference_server(tokens_per_s):
    """Has two engines that share the work, and has long been running."""

    def answer(_):
        count = tokens_per_s / 2 * time.monotonic()
        series = 'vllm:generation_tokens_total{{engine="{}",model_name="m"}} {}\n'
        return Reply(body=series.format(0, count) + series.format(1, count))

    with stand_in(answer) as (url, _):
        yield url


def system_with_process(folder, pid, name):
    (folder / f"proc/{pid}").mkdir(parents=True)
    (folder / f"proc/{pid}/comm").write_text(name + "\n")
    return {"GPUTALLY_SYSTEM_ROOT": os.fspath(folder)}
