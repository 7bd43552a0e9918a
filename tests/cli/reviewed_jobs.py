"""Made-up jobs with their steps and samples, and what `gputally job` says of them."""

import base64
import gzip
import json
import time

HOUR = 3600
DAY = 24 * HOUR
NOON = 1_742_040_000  # 2025-03-15 12:00 UTC
TIMES = ("Submit", "Eligible", "Start", "End")
FIELDS = [
    *["JobID", "JobIDRaw", "Cluster", "User", "Account", "Partition", "State", *TIMES, "Elapsed"],
    *["Timelimit", "NodeList", "NNodes", "NTasks", "ReqTRES", "AllocTRES", "ExitCode", "TotalCPU"],
    *["MaxRSS", "ConsumedEnergyRaw", "AdminComment", "JobName"],
]


def clock(hours):
    seconds = round(hours * HOUR)
    return f"{seconds // DAY}-" + time.strftime("%T", time.gmtime(seconds))


def job(job_id="7", *, start=NOON, hours=2, limit=24, gpus=4, nodes=1, held_gib=10, busy=6, **more):
    """A record as the stand-in sacct takes it: 8 CPUs and 64 GiB a node, unless told otherwise."""
    cpus, gib, model = more.pop("cpus", 8), more.pop("gib", 64), more.pop("model", "a100")
    tres = f"cpu={cpus * nodes},mem={gib * nodes}G,node={nodes}"
    tres += f",gres/gpu={gpus}" if gpus else ""
    tres += f",gres/gpu:{model}={gpus}" if gpus and model else ""
    raw_id = more.pop("raw", str(job_id))
    step = {
        "JobID": f"{job_id}.batch",
        "JobIDRaw": f"{raw_id}.batch",
        "NTasks": "1",
        "NNodes": "1",
        "MaxRSS": f"{round((held_gib or 0) * 1024)}M",
        "TotalCPU": clock(busy * hours),
        "AdminComment": "",
        "State": more.pop("step_state", more.get("State", "COMPLETED")),
    }
    return {
        "JobID": str(job_id),
        "JobIDRaw": raw_id,
        "Cluster": "fox",
        "State": "COMPLETED",
        "User": "ada",
        "Account": "physics",
        "Partition": "gpu",
        "JobName": "train",
        "Submit": start - 600,
        "Eligible": start - 600,
        "Start": start,
        "End": start + round(hours * HOUR),
        "Elapsed": clock(hours),
        "Timelimit": clock(limit),
        "NodeList": "g1" if nodes == 1 else f"g[1-{nodes}]",
        "NNodes": str(nodes),
        "ReqTRES": tres,
        "AllocTRES": tres,
        "ExitCode": "0:0",
        "steps": [step] if held_gib else [],
    } | more


def task(index, **options):
    return job(f"7_{index}", raw=str(7 if index == 0 else 100 + index), **options)


def earlier(days, **options):
    return job(f"{1000 + days}", start=NOON - days * DAY, **options)


def waiting(job_id="7", **options):
    unset = {"Start": None, "End": None, "Elapsed": "00:00:00", "AllocTRES": ""}
    return job(job_id, held_gib=None, State="PENDING", NodeList="None assigned", **unset | options)


def export(*jobs):
    def cell(record, field):
        return str(record.get(field) or ("Unknown" if field in TIMES else ""))

    records = [row for each in jobs for row in [each, *(each | step for step in each["steps"])]]
    rows = [FIELDS, *([cell(record, field) for field in FIELDS] for record in records)]
    return "".join("|".join(row) + "\n" for row in rows)


def jobstats(*utils, used_gib=30, node="g1"):
    """Of 40 GiB cards. One at 0% holds only a context."""
    figures = {
        "gpu_utilization": dict(enumerate(utils)),
        "gpu_used_memory": {i: (used_gib if u else 0.5) * 2**30 for i, u in enumerate(utils)},
        "gpu_total_memory": dict.fromkeys(range(len(utils)), 40 * 2**30),
    }
    text = json.dumps({"nodes": {node: figures}})
    return "JS1:" + base64.b64encode(gzip.compress(text.encode(), mtime=0)).decode()


def readings(gpus, start, minutes):
    """Each of `gpus` gives the utilisation at a minute. They draw 60 W idle and 300 W at work."""
    for minute in range(minutes + 1):
        for index, util_at in enumerate(gpus):
            util = util_at(minute)
            yield start + 60 * minute, index, util, 300 if util else 60


def samples(*gpus, start=NOON, minutes=120, node="g1", used_mib=30720, idle_mib=512):
    header = "timestamp,host,gpu,gpu_util_pct,power_w,memory_used_mib,memory_total_mib\n"
    return header + "".join(
        f"{at},{node},{index},{util},{watts},{used_mib if util else idle_mib},40960\n"
        for at, index, util, watts in readings(gpus, start, minutes)
    )


def steady(util):
    return lambda _minute: util


BUSY, UNUSED = steady(90), steady(0)
NO_SLURM = {"PATH": "/nowhere"}


def review(gputally, *words, env=None, **options):
    """With no Slurm on the PATH, unless `env` brings stand-ins."""
    env = NO_SLURM | (env or {})
    return json.loads(gputally.run("job", *words, "--json", env=env, **options).stdout)


def advice(result):
    """Each resource's verdict, and its line without `#SBATCH `."""
    return {
        row["resource"]: (row["verdict"], row["line"].removeprefix("#SBATCH "))
        for row in result["advice"]
    }


def reason(result, resource):
    return next(row["reason"] for row in result["advice"] if row["resource"] == resource)
