"""Inputs of any size, in the usual shapes and in awkward ones. Each yields the lines of a file."""

import json
from collections.abc import Iterator

type Lines = Iterator[str]

FIRST_S = 1_735_689_600
JOBS_HEADER = "JobID|User|Account|JobName|State|Submit|Start|End|NodeList|AllocTRES"


def job(i: int, *, gap_s: int = 60, run_s: int = 3000, **cells: object) -> str:
    start_s = FIRST_S + i * gap_s
    usual = {
        "id": i + 1,
        "user": f"u{i % 50}",
        "account": f"a{i % 7}",
        "name": f"train{i % 20}",
        "state": "FAILED" if i % 5 == 0 else "COMPLETED",
        "submit": start_s - i % 900,
        "start": start_s,
        "end": start_s + run_s + i % 600,
        "nodes": f"n{i % 64}",
        "tres": "cpu=8,gres/gpu=1,mem=32G,node=1",
    }
    return "|".join(map(str, (usual | cells).values()))


def jobs(n: int, **patterns: str) -> Lines:
    """`{i}` in a pattern is the job's number, and `{j}` that plus 3."""
    yield JOBS_HEADER
    for i in range(n):
        cells = {name: pattern.format(i=i, j=i + 3) for name, pattern in patterns.items()}
        yield job(i, gap_s=60, run_s=3000, **cells)


def jobs_at_once(n: int) -> Lines:
    yield JOBS_HEADER
    yield from (job(i, gap_s=1, run_s=1_000_000, user="ada", nodes="n1") for i in range(n))


def pending_arrays(n: int) -> Lines:
    """One array, as exports taken while it ran would list it."""
    yield JOBS_HEADER
    for i in range(0, n, 2):
        yield job(i, id=f"7_{i}", submit=FIRST_S)
        yield job(0, id=f"7_[{i + 1}-{n}]", state="PENDING", start="Unknown", end="Unknown")


def long_lines(n: int) -> Lines:
    yield JOBS_HEADER
    yield from (job(i, name=f"{i}" + "word " * (n // 5)) for i in range(20))


def wide_jobs(n: int) -> Lines:
    yield JOBS_HEADER + "".join(f"|extra{k}" for k in range(n))
    yield from (job(i) + "|1" * n for i in range(300))


def wide_json_jobs(n: int) -> Lines:
    extra = {f"extra{k}": 1 for k in range(n)}
    for i in range(100):
        times = {"start": FIRST_S + i, "end": FIRST_S + i + 600}
        yield json.dumps({"job_id": i, "user": "ada", "gpus": 1} | times | extra)


def samples(n: int, *, gpus: int = 256, step: int = 1, label: str = "") -> Lines:
    yield "timestamp,node,gpu,utilization.gpu [%],power.draw [W],job_id"
    for i in range(n)[::step]:
        turn, gpu = divmod(i, gpus)
        util = 0 if (turn + gpu) % 7 == 0 else 80
        cells = [FIRST_S + 60 * turn, f"n{gpu // 4}", gpu % 4, util, 60 + 3 * util]
        yield ",".join(map(str, [*cells, label.format(i=i + 1)]))


def samples_by_column(n: int) -> Lines:
    yield "Time," + ",".join(f"10.0.{k // 800}.{k // 8 % 100}-{k % 8}" for k in range(n))
    for turn in range(100):
        yield f"{FIRST_S + 15 * turn}" + f",{turn}" * n


def scrapes(n: int, *, gpus: int = 8) -> Lines:
    for turn in range(n // gpus):
        yield "# TYPE DCGM_FI_DEV_GPU_UTIL gauge"
        for gpu in range(gpus):
            labels = f'gpu="{gpu % 8}",UUID="GPU-{gpu:08x}",Hostname="n{gpu // 8}"'
            yield f"DCGM_FI_DEV_GPU_UTIL{{{labels}}} {turn % 100} {(FIRST_S + 30 * turn) * 1000}"


def trace(n: int, *, names: int = 20, streams: int = 2, threads: int = 1, deep: int = 0) -> Lines:
    """Each kernel has a range, an operator and a launch. The first `deep` ranges nest."""

    def event(category: str, name: str, tid: int, start: int, length: int, **args: int) -> str:
        row = {"ph": "X", "cat": category, "name": name, "pid": int(category != "kernel")}
        return json.dumps(row | {"tid": tid, "ts": start + 1, "dur": length, "args": args}) + ","

    yield '{"traceEvents": ['
    for i in range(n):
        at, thread, stream = 100 * i, i % threads + 1, i % streams + 7
        length = 100 * (n - i) - i // 100 if i < deep else 30
        yield event("user_annotation", f"range{i % names}", thread, at, length)
        yield event("cpu_op", f"aten::op{i % names}", thread, at + 1, 20)
        yield event("cuda_runtime", "cudaLaunchKernel", thread, at + 2, 5, correlation=i + 1)
        place = {"device": 0, "stream": stream, "correlation": i + 1}
        yield event("kernel", f"kernel{i % names}", stream, at + 10, 50, **place)
    yield '{"ph": "M"}]}'


def steps(n: int) -> Lines:
    return (line.replace('"range', '"ProfilerStep#') for line in trace(n, names=n))


def config(n: int) -> Lines:
    sizes = {"hidden_size": 512, "intermediate_size": 2048, "num_attention_heads": 8}
    yield json.dumps({"model_type": "llama", "vocab_size": 1000, "num_hidden_layers": n} | sizes)


def torchsummary(n: int) -> Lines:
    yield from ["-" * 64, "Layer (type)   Output Shape   Param #", "=" * 64]
    for i in range(1, n, 2):
        yield f"Conv2d-{i}   [-1, 8, 32, 32]   {224 if i == 1 else 584}"
        yield f"ReLU-{i + 1}   [-1, 8, 32, 32]   0"
    yield from ["=" * 64, f"Total params: {584 * (n // 2) - 360}", "Input size (MB): 0.01"]


def script(n: int) -> Lines:
    yield "#!/bin/bash"
    for i in range(n // 2):
        yield f"OUT{i}=report{i}"
        yield f"nsys profile --trace=cuda -o $OUT{i} python train{i}.py"


def program(n: int) -> Lines:
    yield "import torch"
    for i in range(n // 4):
        yield f"def step{i}(x):\n    torch.cuda.nvtx.range_push('s{i}')\n    f(x)"
        yield "    torch.cuda.nvtx.range_pop()"


def pools(n: int) -> Lines:
    for i in range(n):
        yield f'[[pool]]\nnodes = "n{i}"\ngpus_per_node = 64\nmodel = "a100"'


def window_log(n: int) -> Lines:
    yield "start_time,window_name,elapsed_time,gpu0_energy"
    for i in range(n):
        yield f"{i},__GlobalPowerLimitOptimizer_{100 + i % 8 * 25},{2 - i % 8 / 10},{200 + i % 8}"
