"""Stands in for sacct, sacctmgr, sinfo and scontrol of any version, over a made-up cluster.

    slurm = SlurmCommands(folder, jobs=[job(1, start=..., end=...)], version="19.05")
    gputally.report("--sacct", env=slurm.env)

Like the real ones, they obey TZ, SLURM_TIME_FORMAT and MaxQueryTimeRange, escape nothing, and
refuse what their version lacks. Only 22.05 was compared with a real one.
"""

import json
import os
import sys
import time

PROGRAMS = ["sacct", "sacctmgr", "sinfo", "scontrol"]
# With the first version that has each, and the first that does not.
FIELDS = dict.fromkeys(
    """JobID JobIDRaw Cluster User Account Partition QOS State Submit Eligible Start End Elapsed
    Timelimit NodeList NNodes NTasks ReqTRES AllocTRES ExitCode TotalCPU MaxRSS ConsumedEnergyRaw
    AdminComment JobName""".split(),  # noqa: SIM905
    ("17.11", "99"),
) | {
    "AllocGRES": ("17.11", "20.11"),
    "ReqGRES": ("17.11", "20.11"),
    "TRESUsageInTot": ("18.08", "99"),
    "SubmitLine": ("21.08", "99"),
    "SLUID": ("25.05", "99"),
}
TIMES = ("Submit", "Eligible", "Start", "End")


def job(number, start, end=None, gpus=1, **cells):
    """Without an end it is running. Any field can be given by sacct's name, and `steps` too."""
    tres = f"cpu=4,gres/gpu={gpus},mem=4096M,node=1"
    elapsed_s = int((end or time.time()) - start) if start else 0
    return {
        **dict.fromkeys(("JobID", "JobIDRaw"), str(number)),
        **dict.fromkeys(("Submit", "Eligible", "Start"), start),
        "End": end,
        "State": "COMPLETED" if end else "RUNNING",
        "Cluster": "fox",
        "User": "ada",
        "Account": "physics",
        "Partition": "gpu",
        "NodeList": "g1",
        "ReqTRES": tres,
        "AllocTRES": tres,
        "JobName": "train",
        "NNodes": "1",
        "Elapsed": f"{elapsed_s // 86400}-" + time.strftime("%T", time.gmtime(elapsed_s)),
    } | cells


class SlurmCommands:
    """`nodes` are sinfo's lines. `settings` are more of slurmdbd's.

    `faults` maps a program to what it does instead, in Python.
    """

    def __init__(self, folder, **cluster):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.cluster = {
            "version": "23.11",
            "jobs": [],
            "event": [],
            "reservation": [],
            "faults": {},
            "nodes": ["g1|32|256000|gpu:a100:8"],
            "private": "none",
            "longest_s": None,
            "most_jobs": None,
            "clusters": ["fox"],
            "settings": {},
        }
        self.change(**cluster)
        for program in PROGRAMS:
            here = os.path.dirname(__file__)  # noqa: PTH120 - pathlib would double each call's time
            code = f"import sys; sys.path.append({here!r}); import slurm_commands as it; it.main()"
            (folder / program).write_text(f"#!{sys.executable} -IS\n{code}\n")
            (folder / program).chmod(0o755)
        self.env = {"PATH": str(folder), "SLURM_STANDIN": str(folder)}

    def change(self, **cluster):
        """Also forgets the calls so far."""
        self.cluster |= cluster
        (self.folder / "cluster.json").write_text(json.dumps(self.cluster))
        (self.folder / "calls").write_text("")

    def calls(self, program="sacct"):
        """The flags of each, by name."""
        calls = map(json.loads, (self.folder / "calls").read_text().splitlines())
        return [flags for name, flags in calls if name == program and "helpformat" not in flags]


def read_time(text):
    return time.mktime(time.strptime(text, "%Y-%m-%dT%H:%M:%S"))


def print_records(records, fields, delimiter, ending=""):
    form = os.environ.get("SLURM_TIME_FORMAT", "%Y-%m-%dT%H:%M:%S")

    def cell(record, field):
        if field not in TIMES:
            return record.get(field, "")
        return time.strftime(form, time.localtime(record[field])) if record[field] else "Unknown"

    for record in records:
        print(delimiter.join(cell(record, field) for field in fields) + ending)


def during(records, begin, end, first):
    begin_s, end_s = read_time(begin), read_time(end)
    begun = [each for each in records if (each[first] or end_s) < end_s]
    return [each for each in begun if (each["End"] or end_s) >= begin_s]


def with_steps(job, flags):
    steps = [job | step for step in job.get("steps", [])]
    if "starttime" in flags:
        steps = during(steps, flags["starttime"], flags["endtime"], "Start")
    return [job, *steps]


def sacct(cluster, flags):
    known = [name for name, (new, gone) in FIELDS.items() if new <= cluster["version"] < gone]
    if "helpformat" in flags:
        print("".join(f"{name:20}" for name in known))
        return
    fields = flags["format"].split(",")
    for field in set(fields) - set(known):
        sys.exit(f'sacct: error: Invalid field requested: "{field}"')
    jobs = cluster["jobs"]
    if "duplicates" not in flags:
        jobs = {each["JobIDRaw"]: each for each in jobs}.values()
    if "jobs" not in flags:
        length_s = read_time(flags["endtime"]) - read_time(flags["starttime"])
        if length_s > (cluster["longest_s"] or length_s):
            sys.exit("sacct: error: Too wide of a date range in query")
        jobs = during(jobs, flags["starttime"], flags["endtime"], "Eligible")
    flags.setdefault("clusters", cluster["clusters"][0])
    selectors = {"jobs": "JobIDRaw", "user": "User", "clusters": "Cluster", "name": "JobName"}
    for flag in flags.keys() & selectors:
        jobs = [each for each in jobs if each[selectors[flag]] in flags[flag].split(",")]
    if len(jobs) > (cluster["most_jobs"] or len(jobs)):
        sys.exit("sacct: error: Query result exceeds size limit")
    records = [row for each in jobs for row in with_steps(each, flags)]
    print_records(records, fields, flags["delimiter"], flags["delimiter"])


def sacctmgr(cluster, flags):
    if "config" in flags:
        longest_s = cluster["longest_s"] if cluster.get("tells_range", True) else None
        longest = time.strftime("%T", time.gmtime(longest_s)) if longest_s else "UNLIMITED"
        print("PrivateData            = none\n\nSlurmDBD configuration:")
        print(f"MaxQueryTimeRange      = {longest}\nPrivateData            = {cluster['private']}")
        print(*(f"{name:22} = {value}" for name, value in cluster["settings"].items()), sep="\n")
    elif "qos" in flags:
        named = [each for each in cluster.get("qos", []) if each["Name"] == flags["Names"]]
        print_records(named, flags["format"].split(","), "|")
    elif "cluster" in flags:
        print(*cluster["clusters"], sep="\n")
    for kind in flags.keys() & {"event", "reservation"}:
        records = during(cluster[kind], flags["Start"], flags["End"], "Start")
        print_records(records, flags["format"].split(","), "|")


def main():
    program = sys.argv[0].rpartition("/")[2]
    flags = dict(word.lstrip("-").partition("=")[::2] for word in sys.argv[1:])
    folder = os.environ["SLURM_STANDIN"]
    with open(f"{folder}/cluster.json") as file, open(f"{folder}/calls", "a") as calls:  # noqa: PTH123
        cluster = json.load(file)
        print(json.dumps([program, flags]), file=calls)
    if any(name.startswith(("SACCT_", "SINFO_", "SLURM_CLUSTERS")) for name in os.environ):
        sys.exit(f"{program}: the caller's variables would have changed this answer")
    if program in cluster["faults"] and "helpformat" not in flags:
        exec(cluster["faults"][program])
    elif program == "sinfo":
        print(*cluster["nodes"], sep="\n")
    elif program == "scontrol":
        print("ClusterName             =", cluster["clusters"][0])
    else:
        {"sacct": sacct, "sacctmgr": sacctmgr}[program](cluster, flags)
