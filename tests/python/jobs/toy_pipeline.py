"""A 1F1B pipeline whose ranks are threads, each with a simulated GPU or one of the stand-in's."""

import json
import os
import queue
import threading
import time
import warnings
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from standin import nvml
from waits import PATIENCE_S, wait_until

import gputally


def locked_mhz(gpu):
    description = json.loads(Path(os.environ["NVML_STANDIN"]).read_text())
    return (nvml.settings_of(description, gpu).core_clocks_mhz or [None])[0]


class Job:
    def __init__(self, stages=2, replicas=1, microbatches=2, forward_s=None, **options):
        self.stages, self.microbatches, self.forward_s = stages, microbatches, forward_s
        self.options = {"warmup_steps": 0, "measure_s": 0.1} | options
        self.size = stages * replicas
        self.meeting = threading.Barrier(self.size, timeout=PATIENCE_S)
        self.said = [None] * self.size
        self.links = defaultdict(queue.SimpleQueue)

    def run(self, script):
        """Gives what `script(rank)` returns on each rank, and the warnings of all."""

        def run_rank(number):
            rank = Rank(self, number)
            with rank.tuner:
                return script(rank)

        with warnings.catch_warnings(record=True) as caught, ThreadPoolExecutor(self.size) as pool:
            warnings.simplefilter("always")
            self.caught = caught
            ranks = list(pool.map(run_rank, range(self.size)))
        return {
            "ranks": ranks,
            "warnings": [[each.message.id, str(each.message)] for each in caught],
        }


class Rank:
    def __init__(self, job, number):
        self.job, self.number = job, number
        self.replica, self.stage = divmod(number, job.stages)
        self.tuner = gputally.PipelineTuner(
            stage=self.stage,
            stages=job.stages,
            microbatches=job.microbatches,
            replica=self.replica,
            gpu=number,
            all_gather=self.all_gather,
            **job.options,
        )
        ahead = min(job.stages - 1 - self.stage, job.microbatches)
        steady = ["forward", "backward"] * (job.microbatches - ahead)
        self.order = ["forward"] * ahead + steady + ["backward"] * ahead
        # What the report said at the start of each step.
        self.log = []

    def all_gather(self, mine):
        self.job.said[self.number] = mine
        self.job.meeting.wait()
        everyones = list(self.job.said)
        self.job.meeting.wait()
        return everyones

    def step(self, claim=None, awaits_clocks=False):
        """`claim` replaces the names. With `awaits_clocks`, nothing outruns its clock."""
        report = self.tuner.report()
        self.log.append([report.straggler, report.clocks_mhz])
        clocks_mhz = report.clocks_mhz if awaits_clocks else []
        with self.tuner.step():
            for place, name in enumerate(self.order):
                way = 1 if name == "forward" else -1
                if 0 <= self.stage - way < self.job.stages:
                    self.job.links[self.number, name].get(timeout=PATIENCE_S)
                with self.tuner.instruction(claim[place] if claim else name):
                    if clocks_mhz:
                        wait_until(lambda: locked_mhz(self.number) == clocks_mhz[place])  # noqa: B023
                    self.compute(name)
                if 0 <= self.stage + way < self.job.stages:
                    self.job.links[self.number + way, name].put(None)
        if clocks_mhz:
            wait_until(lambda: locked_mhz(self.number) == 1410)

    def compute(self, name):
        if self.job.forward_s:
            full_speed_s = self.job.forward_s[self.stage] * (1 if name == "forward" else 2)
            gputally.simulate_work(full_speed_s, self.number)
        else:
            time.sleep(0.001)

    def step_until(self, condition, **how):
        """All ranks have the same report, so they stop together."""
        deadline_s = time.monotonic() + PATIENCE_S
        while not condition(report := self.tuner.report()):
            assert report.state != "off", report.statement
            assert time.monotonic() < deadline_s, report
            self.step(**how)
        return report

    def get_tuned(self):
        return self.step_until(lambda report: report.state == "tuned")

    def get_stopped(self, **how):
        return self.step_until(lambda report: report.state == "off", **how)
