"""For each limit that a file or a flag can pass, an input of a given size."""

import base64
import gzip
import json
from collections.abc import Callable
from typing import NamedTuple

from exports import HEADER, export, row
from limits_table import MIB
from prometheus_servers import message

JOBS = export(row())
REPORT = "report --threads 1 FILE"
SETTINGS = "report --threads 1 JOBS --settings FILE"
PREDICT = "predict --gpu a100-40gb FILE"
PIPELINE = "tune pipeline FILE --microbatches 1 --blocking-power 50"
ASK = "tune batch ask --state-file NEW --default 1 --max-power 100"
WATCH = "watch --simulate 1 --count 1 --interval 0.1"
POWER = json.dumps({"measurements": [{"power_limit": w, "energy": w, "time": 1} for w in (90, 99)]})


def padded(before, size, after="", filler=" "):
    """gzip's members can be repeated, so a large file costs nothing to make."""
    mebibytes, rest = divmod(size - len(before) - len(after), MIB)
    parts = [(before, 1), (filler * MIB, mebibytes), (filler * rest + after, 1)]
    return b"".join(gzip.compress(text.encode(), 1) * count for text, count in parts)


def layers(n):
    return gzip.compress(layers(n - 1)) if n else JOBS.encode()


def zstd_frame(window):
    """RFC 8878: a window of 2^(10 + exponent) bytes and eighths of that, and one raw block."""
    descriptor = (window.bit_length() - 11) << 3 | (window.bit_count() > 1)
    block = (len(JOBS) << 3 | 1).to_bytes(3, "little")
    return b"\x28\xb5\x2f\xfd\0" + bytes([descriptor]) + block + JOBS.encode()


def columns(n):
    more = n - len(HEADER.split("|"))
    return export(row() + "|1" * more, header=HEADER + "".join(f"|c{i}" for i in range(more)))


def quoted_lines(n):
    rows = (
        f'{i},"a{name}",1700000000,1700000600,1' for i, name in enumerate(["\nb" * (n - 1), ""])
    )
    return export(*rows, header="JobID,JobName,Start,End,GPUs")


def nested(n):
    job = '{"job_id": 1, "gpus": 1, "start": 1700000000, "end": 1700000600, "deep": '
    return job + "[" * (n - 1) + "]" * (n - 1) + "}"


def pool(nodes):
    return f'[[pool]]\nnodes = "{nodes}"\ngpus_per_node = 1\n'


def host_lists(n):
    return [f"r{at}n[1-{min(n - at, 100_000)}]" for at in range(0, n, 100_000)]


def jobs_on_nodes(n):
    """One job names its GPU's model, so the others' is looked for by their nodes."""
    rows = (row(str(i), nodelist=each) for i, each in enumerate(host_lists(n), 2))
    return export(row(alloctres="gres/gpu=1,gres/gpu:a100=1", nodelist="r0n1"), *rows)


def gpus_sampled(n):
    rows = (f"1700000000,n{i // 8},{i % 8},1\n" for i in range(n))
    return "timestamp,node,gpu,utilization.gpu [%]\n" + "".join(rows)


def kernels(n):
    kernel = {"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": 1, "dur": 1}
    return json.dumps({"traceEvents": [kernel | {"args": {"device": i}} for i in range(n)]})


def captures(n):
    return json.dumps({"traceEvents": [{"ph": "M", "args": {"gputally_capture": {}}}] * n})


def open_spans(n):
    span = {"cat": "user_annotation", "name": "a", "pid": 1, "tid": 1}
    events = [span | {"ph": phase, "ts": 1} for phase in "BE" for _ in range(n)]
    return json.dumps({"traceEvents": json.loads(kernels(1))["traceEvents"] + events})


def long_kernel(days):
    [kernel] = json.loads(kernels(1))["traceEvents"]
    return json.dumps({"traceEvents": [kernel, kernel | {"dur": days * 86_400_000_000}]})


def expanding_script(n):
    """The last expansion, which begins at byte `n`, names a profiler."""
    times, rest = divmod(n - 1, 1024)
    variables = f"A={'a' * 1024}\nB={'b' * rest}\nC=nvprof\n"
    return variables + "echo $A\n" * times + "echo $B\n$C python train.py\n"


def jobstats(n):
    summary = base64.b64encode(gzip.compress('{"nodes":{}}'.ljust(n).encode(), 1)).decode()
    return export(f"{row()}|JS1:{summary}", header=f"{HEADER}|AdminComment")


def scrape(n):
    line = 'DCGM_FI_DEV_GPU_UTIL{gpu="0",UUID="GPU-a",Hostname="n1"} 1\n'
    comments = gzip.compress(b"# ".ljust(MIB - 1, b"a") + b"\n", 1)
    return gzip.compress(line.encode()) + comments * (n // MIB)


def repeated(head, line, n):
    thousands, rest = divmod(n, 1000)
    first = gzip.compress((head + line * rest).encode())
    return first + gzip.compress(line.encode() * 1000, 1) * thousands


def onnx(graph):
    """A ModelProto's version and graph. A graph's field 1 is a node, and its 5 a tensor."""
    return b"\x08\x08" + message(7, graph)


def layer_table(n):
    layers = ",".join(["('linear',8,72)"] * n)
    return f'Activations-Params,Batch Size\n"[{layers}]",1\n'


def numbers(n):
    return ",".join(map(str, range(1, n + 1)))


def config(layers, width=8):
    sizes = {
        "hidden_size": 8,
        "intermediate_size": width,
        "num_attention_heads": 1,
        "vocab_size": 8,
    }
    return json.dumps({"model_type": "llama", "num_hidden_layers": layers} | sizes)


def costs(stages=1, clocks=1):
    rows = [
        f"{stage},{instruction},{500 + clock},{2 - clock / 1000},{100 + clock}\n"
        for stage in range(stages)
        for instruction in ("forward", "backward")
        for clock in range(clocks)
    ]
    return "stage,instruction,frequency,time,energy\n" + "".join(rows)


class Probe(NamedTuple):
    """`sign` is in the output just past the limit, and not at `slack` below it.

    What `make` gives takes the place of FILE as a file's content, or of WORDS as it is.
    """

    command: str
    make: Callable
    sign: str
    status: int = 1
    # None where an input at the limit would take seconds.
    slack: int | None = 0


REJECTED = r'"rejected": ?[1-9]'
PROBES = {
    "Layers of compression": Probe(REPORT, layers, "compressed more than 3 times"),
    "zstd's window": Probe(REPORT, zstd_frame, "window of more than 128 MiB"),
    "A line": Probe(
        REPORT,
        lambda n: padded(JOBS + row("2"), len(JOBS) + n, "\n", "x"),
        "longer than 16 MiB",
        slack=2,
    ),
    "Columns": Probe(REPORT, columns, "more than 20,000 columns"),
    "Lines searched for the header": Probe(
        REPORT, lambda n: "A note.\n" * (n - 1) + JOBS, "--columns|not a table"
    ),
    "Lines in one row": Probe(REPORT, quoted_lines, REJECTED, 0),
    "Stray delimiters in a row": Probe(
        REPORT, lambda n: export(row(jobname="a" + "|b" * n), row("2")), REJECTED, 0
    ),
    "Nesting in jobs and samples": Probe(REPORT, nested, "nested more than 64 deep"),
    "One record": Probe(
        REPORT,
        lambda n: padded(nested(2) + "\n" + nested(2)[:-1], n + 200, "}"),
        "larger than 256 MiB",
        slack=None,
    ),
    "GPUs in a job": Probe(REPORT, lambda n: export(row(gpus=n), row("2")), REJECTED, 0),
    "Years in a run": Probe(
        REPORT,
        lambda n: f"JobID|ElapsedRaw|AllocTRES\n1|{n * 365 * 86400}|gres/gpu=1\n2|1|gres/gpu=1\n",
        REJECTED,
        0,
    ),
    "Hosts in one list": Probe(
        SETTINGS, lambda n: pool(f"n[1-{n}]"), "not a list of up to 100,000 hosts"
    ),
    "Pairs of brackets in a name": Probe(SETTINGS, lambda n: pool("n[1]" * n), "not a list"),
    "A name with brackets": Probe(
        SETTINGS, lambda n: pool("n" * (n - 3) + "[001-100]"), "not a list"
    ),
    "Distinct nodes in the jobs": Probe(
        REPORT, jobs_on_nodes, "more than 1,000,000 nodes", slack=None
    ),
    "Devices in telemetry": Probe(REPORT, gpus_sampled, "more than 200,000 devices", slack=None),
    "A settings file": Probe(SETTINGS, lambda n: "#" * n, "at most 4 MiB"),
    "Parts of a dotted key": Probe(
        SETTINGS, lambda n: "a" + ".a" * (n - 1) + " = 1", "more than 64 parts"
    ),
    "Nodes in all pools, or in all outages": Probe(
        SETTINGS,
        lambda n: "".join(map(pool, host_lists(n))),
        "more than 1,000,000 nodes",
        slack=None,
    ),
    "One text in a trace": Probe(
        "profile report FILE",
        lambda n: padded('{"traceEvents": [{"name": "', 2 * n, '"}]}', "x"),
        "longer than 16 MiB",
        slack=None,
    ),
    "Devices in a capture": Probe("profile report FILE", kernels, "more than 4,096 devices"),
    "A script for `profile lint`": Probe("profile lint FILE", lambda n: "#" * n, "at most 1 MiB"),
    "A description in JSON or text": Probe(
        PREDICT, lambda n: padded(config(1), n), "over 128 MiB", slack=None
    ),
    "Layers in a config": Probe(PREDICT, config, "4,?096", slack=None),
    "A fitted model, or calibrations": Probe(
        "predict --gpu a100-40gb CONFIG --model FILE",
        lambda n: padded("{", n),
        "larger than 64 MiB",
    ),
    "Stages": Probe(PIPELINE, costs, "up to 1023", slack=None),
    "Clocks of a stage": Probe(PIPELINE, lambda n: costs(clocks=n), "over 1,000 clocks"),
    "A pipeline's profile": Probe(
        PIPELINE, lambda n: padded(costs(), n), "over 64 MiB", slack=None
    ),
    "A pipeline's plan": Probe(
        "serve --listen 0 --plan FILE", lambda n: padded("{", n), "over 128 MiB", slack=None
    ),
    "A power profile": Probe("tune power FILE", lambda n: "{".ljust(n), "over 4 MiB"),
    "A summary of Jobstats, inflated": Probe(
        REPORT, lambda n: jobstats(n + 4096), "jobstats-unreadable", 0, slack=8192
    ),
    "One scrape": Probe(REPORT, scrape, "larger than 256 MiB", slack=None),
    "Captures in an export": Probe(
        "profile report FILE", captures, "more than 4,096 captures", slack=None
    ),
    "Processes in rocprofv3's JSON": Probe(
        "profile report FILE",
        lambda n: json.dumps({"rocprofiler-sdk-tool": [{}] * n}),
        "more than 4,096 processes Record fewer",
        slack=None,
    ),
    "Days that one kernel or call lasts": Probe(
        "profile report FILE", long_kernel, "impossible-times", 0
    ),
    "Spans open at once on a thread": Probe("profile report FILE", open_spans, "damaged-events", 0),
    "What a script's variables expand to": Probe(
        "profile lint FILE", expanding_script, r'"mistakes": ?\[\]', 0
    ),
    "Operators in a network": Probe(
        PREDICT, layer_table, "more than 200,000 operators", 0, slack=None
    ),
    "Nodes and tensors in ONNX": Probe(
        PREDICT,
        lambda n: onnx(message(1, b"") * n),
        "more than 1,000,000 nodes and tensors",
        slack=None,
    ),
    "Axes of a tensor": Probe(
        PREDICT, lambda n: onnx(message(5, b"\x08\x01" * n)), "more than 16 axes"
    ),
    "One size, such as a width": Probe(PREDICT, lambda n: config(1, n), "intermediate_size"),
    "Items in a list for `predict`": Probe(
        "predict --gpu a100-40gb CONFIG --batch-size WORDS", numbers, "a list of up to 256", 2
    ),
    "Instructions in an iteration": Probe(
        "tune pipeline COSTS --blocking-power 50 --microbatches WORDS",
        lambda n: str((n + 1) // 2),
        "more than 131,072 instructions",
        slack=None,
    ),
    "Seconds in an iteration": Probe(
        "tune pipeline FILE --microbatches 100 --blocking-power 50",
        lambda n: costs().replace(",2.0,", f",{n / 200},"),
        "over a million seconds",
        slack=1,
    ),
    "Points of the frontier": Probe(
        "tune pipeline COSTS --microbatches 1 --blocking-power 50 --frontier-points WORDS",
        str,
        "0 to 100",
        2,
    ),
    "Batch sizes": Probe(f"{ASK} --sizes WORDS", numbers, "1 to 256"),
    "Epochs of a trial": Probe(f"{ASK} --sizes 1 --max-epochs WORDS", str, "1 to 1,?000,?000", 2),
    "A batch job's name": Probe(
        f"{ASK} --sizes 1 --job-name WORDS", lambda n: "a" * n, "1 to 400 bytes"
    ),
    "Lines in a table to replay": Probe(
        "tune batch replay FILE FILE --target 0.9 --default 1 --workload a/b/c",
        lambda n: repeated(
            "dataset,network,optimizer,batch_size,learning_rate,run,target_metric,target_epoch,power_limit,time_per_epoch,average_power\n",
            "a,b,d,1,1,1,1,1,1,1,1\n",
            n - 1,
        ),
        "over 5,000,000 lines",
        slack=None,
    ),
    "Years of rates to replay": Probe(
        "tune power POWER --carbon FILE",
        lambda n: f"time,g_per_kwh\n2001-01-01T00:00Z,1\n{2001 + n}-01-01T00:00Z,2\n",
        "more than 20 years",
        slack=None,
    ),
    "A pattern for `--progress`": Probe(
        "tune power --simulate 1 --progress WORDS -- true",
        lambda n: "a" * n,
        "over 1,?000 bytes",
        125,
    ),
    "Rows of rates": Probe(
        "tune power POWER --carbon FILE",
        lambda n: repeated("time,g_per_kwh\n", "1700000000,1\n", n),
        "more than 1,000,000 rows",
        slack=None,
    ),
    "Simulated GPUs": Probe("watch --count 1 --interval 0.1 --simulate WORDS", str, "to 64", 2),
    "Labels for `watch`": Probe(
        f"{WATCH} WORDS", lambda n: " ".join(f"--label=a{i}=b" for i in range(n)), "at most 32", 2
    ),
    "One label, with its name": Probe(
        f"{WATCH} --label WORDS", lambda n: "a=".ljust(n, "b"), "at most 256 bytes", 2
    ),
    "A signing key": Probe(
        "serve --listen 0 --state-file NEW --signing-key-path FILE",
        lambda n: "k" * n,
        "over 64 KiB",
        slack=None,
    ),
}
