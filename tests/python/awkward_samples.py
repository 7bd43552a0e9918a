"""One made-up cluster's telemetry, with the flaws of real logs, saved in many ways."""

import gzip
import json
import random
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

# Oslo's clocks go back two hours later.
BEGIN_S = int(datetime(2025, 10, 25, 23, tzinfo=UTC).timestamp())
NODES = ["n1", "n2"]
GPUS = [0, 1]
RECORDING = Path(__file__).parents[1] / "cli/fixtures/recording-v1.csv"
HEADER = "timestamp,node,gpu,job_id,util,power_w,memory_used_mib,sm_active_pct,xid_errors"
EXPORTED = {"util": "DCGM_FI_DEV_GPU_UTIL", "power": "DCGM_FI_DEV_POWER_USAGE"}


class Sample(NamedTuple):
    time_s: float
    node: str
    gpu: int
    job: object
    util: object
    power: object
    memory: int
    sm: object
    xid: int


class Job(NamedTuple):
    id: int
    node: str
    start_s: int
    end_s: int


class Cluster:
    """Its clock jitters, pauses and may change pace. Cells are missing, and SM activity is rare."""

    def __init__(self, seed, ticks=2400, steps_s=(5,)):
        self.steps_s = steps_s
        self.random = random.Random(seed)
        times = list(self._times(ticks))
        self.jobs = [job for node in NODES for job in self._jobs(node, times[-1])]
        series = [self._series(node, gpu, times) for node in NODES for gpu in GPUS]
        self.samples = sorted(sample for each in series for sample in each)

    def _times(self, ticks):
        time_s, step_s = BEGIN_S, 5
        for _ in range(ticks):
            if self.random.random() < 0.003:
                step_s = self.random.choice(self.steps_s)
            pause = self.random.choice([4, 6, 40]) if self.random.random() < 0.01 else 1
            time_s += step_s * pause
            yield round(time_s + self.random.random() / 5, 3)

    def _jobs(self, node, end_s):
        time_s, number = BEGIN_S, 1000 * (1 + NODES.index(node))
        while time_s < end_s:
            start_s = time_s + self.random.choice([0, 7, 400])
            time_s, number = start_s + self.random.randrange(600, 6000), number + 1
            yield Job(number, node, start_s, time_s)

    def _series(self, node, gpu, times):
        jobs = [job for job in self.jobs if job.node == node]
        chance, level, xid, away = self.random.random, 0, 0, 0
        for tick, time_s in enumerate(times):
            away = self.random.choice([1, 3, 300]) if chance() < 0.001 else max(0, away - 1)
            level = self.random.choice([0, 40, 100]) if chance() < 0.02 else level
            xid = self.random.choice([0, 31, 79]) if chance() < 0.002 else xid
            if away:
                continue
            job = next((job.id for job in jobs if job.start_s <= time_s < job.end_s), "")
            util = "" if chance() < 0.01 else level
            power = "N/A" if chance() < 0.01 else round(60 + 3 * level * chance(), 2)
            sm = self.random.choice([1, 60]) if gpu == 0 and tick % 7 == 0 else ""
            yield Sample(time_s, node, gpu, job, util, power, 100 * level + tick, sm, xid)

    def export(self):
        rows = [
            f"{job.id}|user{job.id % 3}|COMPLETED|{job.start_s}|{job.start_s}|{job.end_s}"
            f"|{job.node}|cpu=4,gres/gpu=2|train"
            for job in self.jobs
        ]
        return lines("JobID|User|State|Submit|Start|End|NodeList|AllocTRES|JobName", *rows)


def lines(*each):
    return "".join(f"{line}\n" for line in each)


def table(rows, header=HEADER):
    return lines(header, *(",".join(map(str, row)) for row in rows))


def grouped(samples, key):
    return {name: list(group) for name, group in groupby(sorted(samples, key=key), key)}


def by_hour(samples):
    return grouped(samples, lambda sample: int(sample.time_s // 3600)).items()


def in_oslo(time_s, form="%Y-%m-%d %H:%M:%S"):
    return datetime.fromtimestamp(time_s, ZoneInfo("Europe/Oslo")).strftime(form)


def in_time_order(cluster):
    return {"log.csv": table(cluster.samples)}


def with_broken_lines(cluster):
    rows = table(cluster.samples).splitlines()
    for fault in ["yesterday,n1,0,,1,2,3,4,0", "12,n1", HEADER, ""] * 2:
        rows.insert(cluster.random.randrange(100, len(rows)), fault)
    return {"log.csv": "\ufeff" + "\r\n".join(rows)}


def in_local_time(cluster):
    return {"log.csv": table((in_oslo(each.time_s), *each[1:]) for each in cluster.samples)}


def job_after_job(cluster):
    jobs = list(grouped([each for each in cluster.samples if each.job], lambda s: s.job).values())
    cluster.random.shuffle(jobs)
    return {"log.csv": table(sample for job in jobs for sample in job)}


def compressed_by_hour(cluster):
    return {
        f"{hour}.csv.gz": gzip.compress(table(samples).encode(), 1)
        for hour, samples in by_hour(cluster.samples)
    }


def in_utf16_by_node(cluster):
    nodes = grouped(cluster.samples, lambda sample: sample.node)
    return {f"{node}.csv": table(samples).encode("utf-16") for node, samples in nodes.items()}


def a_metric_to_a_row(cluster):
    rows = [
        (*each[:3], name, getattr(each, field))
        for each in cluster.samples
        for field, name in EXPORTED.items()
    ]
    return {"long.csv": table(rows, "timestamp,node,gpu,metric,value")}


def with_a_job_on_one_metric(cluster):
    rows = [
        (*each[:3], each.job if field == "util" else "", name, getattr(each, field))
        for each in cluster.samples
        for field, name in EXPORTED.items()
    ]
    return {"long.csv": table(rows, "timestamp,node,gpu,job_id,metric,value")}


def a_gpu_to_a_column(cluster):
    rows = []
    for (time_s, node, job), tick in groupby(cluster.samples, lambda s: (*s[:2], s.job)):
        utils = {each.gpu: each.util for each in tick}
        rows.append([time_s, node, job, *(utils.get(gpu, "") for gpu in GPUS)])
    return {"log.csv": table(rows, "timestamp,node,job_id,gpu0_util,gpu1_util")}


def a_metric_to_a_file(cluster):
    places = [(node, gpu) for node in NODES for gpu in GPUS]
    files = {}
    for field, name in [("util", "GPU_UTIL"), ("power", "POWER_USAGE"), ("memory", "FB_USED")]:
        rows = []
        for time_s, tick in groupby(cluster.samples, lambda sample: sample.time_s):
            cells = {(each.node, each.gpu): getattr(each, field) for each in tick}
            if field != "memory" or cluster.random.random() < 0.5:
                time = datetime.fromtimestamp(int(time_s), UTC)
                rows.append([time, *(cells.get(place, "") for place in places)])
        rows.insert(cluster.random.randrange(100, len(rows)), ["never", 1, 2, 3, 4])
        files[f"{name}.csv"] = table(rows, "Time," + ",".join(f"{n}-{g}" for n, g in places))
    return files


def as_acme(cluster):
    """Its nodes go by their addresses, and one metric begins late."""
    files = {}
    for name, text in a_metric_to_a_file(cluster).items():
        header, *rows = text.splitlines()
        files[name] = lines(header.replace(",n", ",10.0.0."), *rows[900 if "FB" in name else 0 :])
    return files


def with_counters(cluster):
    """The model is unknown, so that the first power limit counts. The driver is reloaded once."""
    rows = [
        (*each[:3], each.util, (tick % 6000) * 90_000, 300 if tick < 3000 else 200)
        for tick, each in enumerate(cluster.samples)
    ]
    header = "timestamp,node,gpu,util,DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION,power.limit [W]"
    return {"log.csv": table(rows, header)}


def overlapping(cluster):
    third = len(cluster.samples) // 3
    return {
        "a.csv": table(cluster.samples[2 * third - 201 :]),
        "b.csv": table(cluster.samples[: third + 150]),
        "c.csv": table(cluster.samples[third : 2 * third]),
    }


def as_dmon(cluster):
    return {
        f"{node}/{hour}.txt": lines(
            "#Date       Time        gpu    pwr     sm",
            *(
                f" {in_oslo(each.time_s + 86400, '%Y%m%d   %H:%M:%S')} {each.gpu:6} "
                f"{each.memory % 300:6} {'-' if each.util == '' else each.util:>6}"
                for each in samples
                if each.node == node
            ),
        )
        for node in NODES
        for hour, samples in by_hour(cluster.samples)
    }


def labels_of(sample):
    return {"gpu": str(sample.gpu), "Hostname": sample.node, "hpc_job": str(sample.job)}


def as_scrapes(cluster):
    def scrape(tick):
        for field, name in EXPORTED.items():
            for each in tick:
                labels = ",".join(f'{key}="{value}"' for key, value in labels_of(each).items())
                if not isinstance(value := getattr(each, field), str):
                    yield f"{name}{{{labels}}} {value} {round(each.time_s * 1000)}"

    return {
        f"{hour}.prom": lines(
            *(line for tick in grouped(some, lambda s: s.time_s).values() for line in scrape(tick))
        )
        for hour, some in by_hour(cluster.samples)
    }


def as_replies(cluster):
    def series(samples):
        values = [[each.time_s, str(each.util or 0)] for each in samples]
        return {"metric": {"__name__": EXPORTED["util"], **labels_of(samples[0])}, "values": values}

    def reply(samples):
        result = [series(some) for some in grouped(samples, lambda s: str(s[1:4])).values()]
        return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})

    return {f"{hour}.json": reply(samples) for hour, samples in by_hour(cluster.samples)}


def as_recordings(cluster):
    def recording(samples):
        node, job = samples[0].node, samples[0].job
        return lines(
            "# gputally recording 1",
            RECORDING.read_text().splitlines()[1],
            *(
                f"# device kind=gpu index={gpu} uuid=GPU-{node}-{gpu} basis=measured share=1 "
                f"node={node} job={job} tag=g00000a{gpu}"
                for gpu in GPUS
            ),
            *(
                f"{each.time_s},{round(90 * (each.time_s - samples[0].time_s))},"
                f",{each.util},{',' * 10}g00000a{each.gpu}"
                for each in samples
            ),
        )

    jobs = grouped([each for each in cluster.samples if each.job], lambda sample: sample.job)
    return {f"{job}.csv": recording(samples) for job, samples in jobs.items()}


def of_nameless_machines(cluster):
    nodes = grouped(cluster.samples, lambda sample: sample.node)
    return {
        f"machine-{number}.csv": table(
            ((each.time_s, each.gpu, each.util, each.power) for each in samples),
            "timestamp,gpu,util,power_w",
        )
        for number, samples in enumerate(nodes.values())
    }


def shuffled(cluster):
    return {"log.csv": table(cluster.random.sample(cluster.samples, len(cluster.samples)))}


def a_metric_to_a_file_backwards(cluster):
    return {
        name: lines(text.splitlines()[0], *reversed(text.splitlines()[1:]))
        for name, text in a_metric_to_a_file(cluster).items()
    }


def without_times(cluster):
    return {
        f"{hour}.csv": table(((*each[1:3], *each[4:6]) for each in some), "node,gpu,util,power_w")
        for hour, some in by_hour(cluster.samples)
    }


def logged_inside_jobs(cluster):
    """Two jobs at a time each call their GPU 0."""
    rows = [
        each._replace(time_s=round(each.time_s + each.gpu / 10, 3), gpu=0, job=7 + each.gpu)
        for each in cluster.samples
        if each.node == "n1"
    ]
    return {"log.csv": table(rows)}


def renamed_midway(cluster):
    """Only the first file tells that the index and the UUID are of one GPU."""
    own = [each for each in cluster.samples if each[1:3] == ("n1", 0)]
    names = [("n1", 0, "GPU-a1"), ("n1", 0, ""), ("", "", "GPU-a1")]
    rows = [
        (each.time_s, *names[0 if tick < 100 else 1 + tick // 50 % 2], each.util)
        for tick, each in enumerate(own)
    ]
    return {"log.csv": table(rows, "timestamp,node,gpu,uuid,util")}


FOR_WORKERS = [
    *[in_time_order, with_broken_lines, in_local_time, job_after_job, compressed_by_hour],
    *[in_utf16_by_node, a_metric_to_a_row, a_metric_to_a_file, with_counters, overlapping],
    *[as_dmon, as_scrapes, as_replies, as_recordings, of_nameless_machines, as_acme],
    *[with_a_job_on_one_metric, a_gpu_to_a_column],
]
FOR_THE_SLOW_PATH = {
    shuffled: "out of order",
    a_metric_to_a_file_backwards: "out of order",
    without_times: "no times",
    logged_inside_jobs: "too irregular",
    renamed_midway: "more than one way",
}


def save(layout, folder, seed=1, **traits):
    """Returns the paths of the jobs and of the samples."""
    cluster = Cluster(seed, **traits)
    files = {f"samples/{name}": content for name, content in layout(cluster).items()}
    for name, content in (files | {"jobs.txt": cluster.export()}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [folder / "jobs.txt", folder / "samples"]
