"""Holds each figure in docs/limits.md against the command's behaviour, or else its source."""

import gzip
import http.client
import json
import os
import re
import subprocess
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest
from daemons import gputallyd  # noqa: F401
from exports import HEADER, export, row, waiting

ROOT = Path(__file__).resolve().parents[2]
MIB = 1 << 20
UNITS = {"KiB": 1024, "MiB": MIB}
FIGURES = {
    what: int(number.replace(",", "")) * UNITS.get(unit, 1)
    for what, number, unit in re.findall(
        r"^\|[^|]*\| ([^|]+) \| ([\d,]+) ?(\w*) \|", (ROOT / "docs/limits.md").read_text(), re.M
    )
}
JOBS = export(row())
REPORT = "report --threads 1 FILE"
SETTINGS = "report --threads 1 JOBS --settings FILE"
PREDICT = "predict --gpu a100-40gb FILE"
PIPELINE = "tune pipeline FILE --microbatches 1 --blocking-power 50"


def caps(memory_mib=1536):
    return ["prlimit", f"--as={memory_mib * MIB}", "--cpu=20"]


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


def config(layers):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1, "vocab_size": 8}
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
    """`sign` is in the output just past the limit, and not at `slack` below it."""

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
}

# What would take too long to reach, or needs a server or a device: the file, and the constant.
CONSTANTS = {
    "Looking ahead to settle dates and decimals": "base/limits.hpp kLookAheadBytes",
    "Times that a file inflates, once past 64 MiB": "formats/io/decompress.cpp kMostInflation",
    "Distinct names: users, accounts, jobs, kernels": "base/symbols.cpp kMostSymbols",
    "Jobs": "base/limits.hpp kJobs",
    "A summary of Jobstats, inflated": "base/limits.hpp kJobstatsBytes",
    "One scrape": "base/limits.hpp kLookAheadBytes",
    "One reply of `--prometheus`": "client/prometheus.cpp kReplyLimitBytes",
    "An answer of `sinfo`, `scontrol` or `sacctmgr`": "launch/slurm/commands.cpp kMostAnswerBytes",
    "A record from `sacct`": "launch/slurm/sacct.cpp kMostRecordBytes",
    "One GPU's day, summed up": "history/usage/day_record.cpp kLargestRecordBytes",
    "Captures in an export": "formats/profile/pytorch/pytorch_trace.cpp kMostExportedCaptures",
    "Spans open at once on a thread": "formats/profile/pytorch/trace_builder.cpp kDeepestOpenSpans",
    "What a script's variables expand to": "analysis/scripts/shell.cpp kMostExpandedBytes",
    "Operators in a network": "formats/network/limits.hpp kMostOperators",
    "Layers in all the rows of a table": "formats/network/limits.hpp kMostOperatorsInTable",
    "Nodes and tensors in ONNX": "formats/network/limits.hpp kMostGraphEntries",
    "Axes of a tensor": "formats/network/limits.hpp kMostAxes",
    "Lines in a table of real measurements": "formats/network/named_cells.cpp kMostMeasuredLines",
    "Instructions in an iteration": "model/pipeline.hpp kMostPipelineInstructions",
    "Points of the frontier": "model/pipeline.hpp kMostFrontierPoints",
    "Batch sizes": "tune/batch/job.hpp kMostSizes",
    "Lines in a table to replay": "control/batch/trace_files.cpp kMostTraceLines",
    "A pattern for `--progress`": "app/tune/power/line_pattern.cpp kLongestPatternBytes",
    "A line of a job's output": "app/tune/power/progress_reader.hpp kLongestLineBytes",
    "Figures in a replayed log, as windows × (devices + 2)": "meter/log/replay.cpp kMostFigures",
    "Rows of rates": "meter/rates/rate_file.cpp kMostRows",
    "A provider's answer": "client/rates/provider.cpp kAnswerBytes",
    "An inference server's page": "client/work/server.cpp max_bytes",
    "Matching series on that page": "client/work/page.hpp kMostSeries",
    "Labels for `watch`": "app/watch/labels.cpp kMostLabels",
    "Endpoints of a power stream": "client/daemon/power_streams.cpp kMostEndpoints",
    "One event of a power stream": "client/daemon/event_reader.hpp kMostEventBytes",
    "An entry of the journal": "control/gpu/journal_files.cpp kMostEntryBytes",
    "Seconds to send a request, or to take a response": "service/http/http_server.hpp timeout_s",
    "Connections from one user or address": "service/http/http_server.hpp connections_per_peer",
    "A token": "service/http/tokens.cpp kMostTokenBytes",
    "A signing key": "service/http/tokens.cpp kMostKeyBytes",
    "Connections": "service/http/http_server.hpp connections",
    "Streams": "service/http/http_server.hpp streams",
    "Streams to one user or address": "service/http/http_server.hpp streams_per_peer",
    "Leases of one owner": "service/daemon/lease_table.hpp kMostPerOwner",
    "Connections to `serve`": "app/serve/serve_command.cpp connections",
    "Pipeline jobs": "service/tuning/pipeline_jobs.cpp kMostPipelineJobs",
    "One job's results": "service/tuning/pipeline_jobs.cpp kMostResultBytes",
}
TESTED_APART = {
    *["Input files", "Tasks of a pending array", "A request's path and headers"],
    *["A request's body", "A body for `serve`", "Nesting in a pipeline's request"],
}


@pytest.fixture
def capped(gputally, tmp_path):
    """Runs the command with little memory and time. Gives its status, and all that it printed."""

    def run(*words, **memory):
        done = subprocess.run(
            [*caps(**memory), gputally.binary, *words],
            capture_output=True,
            text=True,
            env=gputally.env,
            cwd=tmp_path,
            timeout=300,
            check=False,
        )
        assert done.returncode in (0, 1), done.stderr
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    return run


def test_every_row_of_the_table_is_checked():
    assert FIGURES.keys() == PROBES.keys() | CONSTANTS.keys() | TESTED_APART


@pytest.mark.parametrize("what", PROBES)
def test_a_limit_is_where_the_table_says(capped, save, what):
    probe = PROBES[what]

    def outcome(size):
        files = {"FILE": save(probe.make(size)), "JOBS": save(JOBS), "CONFIG": save(config(1))}
        words = [files.get(word, word) for word in probe.command.split()]
        return capped(*words, *["--json"] * (words[0] != "serve"))

    status, output = outcome(FIGURES[what] + 1)
    assert status == probe.status, output[-500:]
    assert re.search(probe.sign, output), output[-500:]
    if probe.slack is not None:
        assert not re.search(probe.sign, outcome(FIGURES[what] - probe.slack)[1])


@pytest.mark.parametrize("what", CONSTANTS)
def test_a_figure_is_that_of_the_source(what):
    path, name = CONSTANTS[what].split()
    written = re.search(rf"\b{name} = (.*?)(;|,|}};)", (ROOT / "src" / path).read_text())[1]
    arithmetic = re.sub(r"(limits::)?kMiB", str(MIB), written)
    assert eval(re.sub(r"std::\w+|['{}U]", "", arithmetic)) == FIGURES[what]


def test_too_many_files_are_refused_before_any_is_read(capped, save):
    first = save(JOBS, "many/0")
    for i in range(FIGURES["Input files"]):
        os.link(first, f"{first}{i}")
    status, output = capped("report", first.parent)
    assert status == 1
    assert "more than 60,000 input files" in output


@pytest.mark.parametrize(
    ("command", "head"),
    [
        ("report", JOBS),
        ("profile report", '{"traceEvents": ['),
        ("profile report", "SQLite format 3\0"),
    ],
    ids=["jobs", "trace", "database"],
)
def test_a_small_file_that_holds_terabytes_is_refused(capped, save, command, head):
    # 1 MiB, 1 GiB and 4 TiB. A member of its own is a member of the layer around it too.
    first, rest = head.encode(), (b" " * 1023 + b"\n") * 1024
    for count in (1024, 4096):
        first, rest = gzip.compress(first), gzip.compress(rest) * count
    status, output = capped(*command.split(), save(gzip.compress(first + rest)))
    assert status == 1
    assert "inflates to more than 10,000 times its size" in output


def test_names_that_fill_the_memory_are_an_error(capped, save):
    filler = gzip.compress(b"x" * 8 * MIB + b"\n")
    rows = (gzip.compress(row(str(i), jobname=str(i)).encode()) + filler for i in range(1, 250))
    path = save(gzip.compress(JOBS.encode()) + b"".join(rows))
    status, output = capped("report", "--threads", "1", path, memory_mib=400)
    assert status == 1
    assert "out of memory" in output


def test_dots_in_values_and_comments_are_no_parts_of_a_key(gputally, save):
    nodes = ",".join(f"n{i}.a.example.org" for i in range(100))
    settings = save(f'name = "{"a." * 99}"  # {"b." * 99}\n{pool(nodes)}')
    assert gputally.report(save(JOBS), "--settings", settings)["jobs"]["attempts"] == 1


def test_an_array_is_counted_and_not_expanded(capped, save):
    _, output = capped("report", save(export(waiting("1_[0-999999999999]"), row("2"))), "--json")
    assert str(FIGURES["Tasks of a pending array"]) in output


def status_of(connection, path, body="", length=None, headers=()):
    with closing(connection):
        headers = {"Content-Length": len(body) if length is None else length, **dict(headers)}
        connection.request("POST", path, body, headers)
        return connection.getresponse().status


def test_the_daemon_refuses_a_large_request(gputallyd):  # noqa: F811
    daemon = gputallyd("--enable", "gpu-read")
    body, head = FIGURES["A request's body"], FIGURES["A request's path and headers"]
    # /time takes no POST, so 405 shows that the request was read.
    assert status_of(daemon.connect(), "/time", " " * body) == 405
    assert status_of(daemon.connect(), "/time", length=body + 1) == 413
    assert status_of(daemon.connect(), "/time", headers={"A": "a" * (head - 200)}) == 405
    assert status_of(daemon.connect(), "/time", headers={"A": "a" * head}) == 431


def test_the_tuning_server_refuses_a_large_or_deep_request(gputally, tmp_path):
    command = [
        *caps(),
        gputally.binary,
        "serve",
        "--listen",
        "0",
        "--state-file",
        tmp_path / "state",
    ]
    with subprocess.Popen(command, env=gputally.env, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[1])

            def post(path, *request):
                return status_of(http.client.HTTPConnection("127.0.0.1", port), path, *request)

            def job(depth):
                degrees = '"pp_degree": 1, "dp_degree": 1, "tp_degree": 1, "world_size": 1'
                return f'{{{degrees}, "deep": {"[" * (depth - 1)}1{"]" * (depth - 1)}}}'

            size, depth = FIGURES["A body for `serve`"], FIGURES["Nesting in a pipeline's request"]
            assert post("/register_job", job(depth).ljust(size)) == 200
            assert post("/register_job", "", size + 1) == 413
            assert post("/register_job", job(depth + 1)) == 422
            assert post("/jobs", job(size // 3)) == 422
        finally:
            server.terminate()
