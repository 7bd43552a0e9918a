"""PyTorch's traces, real and as they come from old versions, crashes and broken transfers."""

import gzip
import json
import random
import zlib

import pytest
from pytorch_traces import (
    SMALL_FIGURES,
    descriptions,
    event,
    exported,
    figures,
    of_category,
    profile_report,
    small_events,
    trace_text,
    work,
    write,
)


@pytest.mark.parametrize(("folder", "traces"), [("hta", 9), ("kineto", 2), ("tracelens", 4)])
def test_real_traces_give_the_exact_figures(gputally, shared_data, folder, traces):
    files = json.loads((shared_data / "profiles" / folder / "expected.json").read_text())["files"]
    exact = {name: each["exact"] for name, each in files.items() if "exact" in each}
    assert len(exact) == traces
    for name, expected in exact.items():
        report = profile_report(gputally, shared_data / "profiles" / folder / name)
        [device] = report["devices"]
        counts = sum(each["count"] for each in report["kernels"] + report["copies"])
        found = (counts, device["span_ns"], device["span_ns"] - device["idle_ns"])
        assert found == (expected["gpu_events"], expected["span_ns"], expected["busy_ns"]), name
        assert report["stderr"] == "", name


def test_mtia_kernels_take_what_htas_tests_assert(gputally, shared_data):
    report = profile_report(gputally, shared_data / "profiles/hta/mtia_trace_single_rank")
    kernels = figures(report)["kernels"]
    assert sum(count for count, _ in kernels.values()) == 3453
    # HTA rounds each of the 127 launches inwards to whole microseconds.
    assert 0 <= kernels["fc-dtype_Float"][1] / 1000 - 5_752_061 <= 2 * 127


def in_2021(events):
    categories = {"kernel": "Kernel", "gpu_memcpy": "Memcpy", "cuda_runtime": "Runtime"}
    categories |= {"cpu_op": "Operator", "user_annotation": "Operator"}
    for each in events:
        tid = f"stream {each['tid']}" if each["pid"] == 0 else str(each["tid"])
        args = {
            key: value for key, value in each["args"].items() if key not in ("device", "stream")
        }
        yield each | {"cat": categories.get(each["cat"], each["cat"]), "tid": tid, "args": args}


def as_pairs(events):
    """Each span is ended before the next begins, which only the times contradict."""
    for each in events:
        yield {key: value for key, value in each.items() if key != "dur"} | {"ph": "B"}
        yield {"ph": "E", "pid": each["pid"], "tid": each["tid"], "ts": each["ts"] + each["dur"]}


def with_argument(raw):
    return trace_text().replace('"args": {', f'"args": {{"note": {raw}, "more": 1, ')


FORMS = {
    "bare array": lambda: json.dumps(small_events()),
    "pretty": lambda: json.dumps({"traceEvents": small_events()}, indent=4).replace("\n", "\r\n"),
    "sorted keys": lambda: json.dumps({"traceEvents": small_events(), "z": 1}, sort_keys=True),
    "reversed keys": lambda: trace_text([dict(reversed(each.items())) for each in small_events()]),
    "reversed events": lambda: trace_text(small_events()[::-1]),
    "2021": lambda: trace_text(list(in_2021(small_events()))),
    "begin and end": lambda: trace_text(list(as_pairs(small_events()))),
    "times in quotes": lambda: trace_text(
        [each | {"ts": str(each["ts"])} for each in small_events()]
    ),
    "exponents": lambda: (
        trace_text().replace('"ts": 130', '"ts": 1.3e+2').replace(": 195", ": 1950E-1")
    ),
    "trailing comma": lambda: trace_text().replace("}]", "},]").replace("4096}", "4096,}"),
    "empty last event": lambda: trace_text([*small_events(), {}]),
    "NaN": lambda: with_argument("[NaN, -Infinity, inf]"),
    "no value": lambda: with_argument(""),
    "backslashes": lambda: with_argument(r'"C:\Users\nora\train.py"'),
    "last backslash": lambda: with_argument('"C:\\data\\"'),
    "quotes": lambda: with_argument('[""bij,bjk"", "say "hi" now"]'),
    "control characters": lambda: with_argument('"a\tb\n\x01"'),
    "brackets in text": lambda: with_argument(r'"}, {\"ph\": ]"'),
    "deep arguments": lambda: with_argument("[" * 100_000 + "]" * 100_000),
    "long header": lambda: trace_text(groups=list(range(100_000))),
    "byte-order mark": lambda: trace_text().encode("utf-8-sig"),
    "UTF-16": lambda: trace_text().encode("utf-16"),
    "gzip": lambda: gzip.compress(trace_text().encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same(gputally, tmp_path, form):
    report = profile_report(gputally, write(tmp_path, FORMS[form]()))
    assert (figures(report), report["stderr"]) == (SMALL_FIGURES, "")


def test_zstd_on_standard_input(gputally, tmp_path):
    packed = tmp_path / "trace.json.zst"
    gputally.run("profile", "scrub", write(tmp_path, trace_text()), packed)
    assert packed.read_bytes().startswith(b"\x28\xb5\x2f\xfd")
    assert figures(profile_report(gputally, "-", stdin=packed.read_bytes())) == SMALL_FIGURES


def test_old_traces_have_steps_streams_and_launches(gputally, tmp_path):
    events = exported(gputally, write(tmp_path, FORMS["2021"]()))
    assert [each["name"] for each in of_category(events, "user_annotation")] == ["ProfilerStep#1"]
    assert {each["args"]["stream"] for each in of_category(events, "kernel")} == {7}
    assert [each["ph"] for each in of_category(events, "ac2g")] == ["s", "f"] * 2


def test_times_since_1970_keep_their_nanoseconds(gputally, tmp_path):
    # A double's steps are 250 ns there.
    text = trace_text([work("a", "FIRST", 0.003, 1), work("a", "SECOND", 0.0015, 2)])
    text = text.replace('"FIRST"', "1712867402348628.001").replace(
        '"SECOND"', "1712867402348628.011"
    )
    report = profile_report(gputally, write(tmp_path, text))
    assert figures(report) == {"span_ns": 12, "idle_ns": 7, "kernels": {"a": (2, 5)}}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (rb"C:\Users\nora", r"C:\Users\nora"),
        (rb"a\\b \"c\" \u00e9\ud83d\ude00", 'a\\b "c" é😀'),
        (b'f("x") + 1', 'f("x") + 1'),
        (b"caf\xe9", "café"),
        (b"_Z5saxpyifPfS_", "saxpy(int, float, float*, float*)"),
    ],
)
def test_names(gputally, tmp_path, written, meant):
    text = trace_text([work("NAME", 1, 1, 1)]).encode().replace(b"NAME", written)
    assert list(figures(profile_report(gputally, write(tmp_path, text)))["kernels"]) == [meant]


def many_kernels(count):
    """With names of every length, so that each kind of token meets the end of a buffer."""
    chance = random.Random(1)
    return [
        work(f'k"{i % 7}\\' + "x" * chance.randrange(300), 10 * i + 1, 4, i) for i in range(count)
    ]


def kernel_count(report):
    return sum(each["count"] for each in report["kernels"])


def test_a_truncated_trace_gives_its_whole_events(gputally, tmp_path):
    text = trace_text(many_kernels(6000))
    for size in random.Random(2).sample(range(500, len(text) - 5), 12):
        report = profile_report(gputally, write(tmp_path, text[:size]))
        whole = text[:size].count("}}")
        assert (kernel_count(report), report["devices"][0]["idle_ns"]) == (
            whole,
            6000 * (whole - 1),
        )
        assert "file is truncated" in report["stderr"]


def test_a_truncated_gzip_gives_what_inflates(gputally, tmp_path):
    packed = gzip.compress(trace_text(many_kernels(12_000)).encode())
    cut = packed[: 2 * len(packed) // 3]
    report = profile_report(gputally, write(tmp_path, cut))
    assert kernel_count(report) == zlib.decompressobj(31).decompress(cut).count(b"}}")
    assert report["stderr"].count("file is truncated") == 1

    flipped = packed[:-6] + bytes([packed[-6] ^ 1]) + packed[-5:]
    assert "gzip data is damaged" in gputally.error("profile", "report", write(tmp_path, flipped))


def test_a_trace_cut_before_its_gpu_work_is_not_idle(gputally, tmp_path):
    text = trace_text()
    events = exported(gputally, write(tmp_path, text[: text.index("gpu_memcpy")]))
    assert descriptions(events)[0]["failure"]["id"] == "truncated-before-work"


@pytest.mark.parametrize(
    ("events", "header", "failure"),
    [
        (small_events()[:2], {}, "cpu-only-trace"),
        (small_events()[:4], {}, "gpu-tracing-failed"),
        (
            small_events()[:2],
            {"WARNING": ["W] failed with CUPTI_ERROR_NOT_INITIALIZED"]},
            "gpu-tracing-failed",
        ),
    ],
)
def test_missing_work_is_explained(gputally, tmp_path, events, header, failure):
    path = write(tmp_path, trace_text(events, **header))
    assert descriptions(exported(gputally, path))[0]["failure"]["id"] == failure


@pytest.mark.parametrize(
    ("extra", "warning"),
    [
        (json.dumps(work("x", float("nan"), 1, 5)), "1 event that could not be read"),
        ('{"ph": "X", "cat": "kernel" ] garbage}', "1 event that could not be read"),
        (json.dumps(work("x", 1e30, 1, 5)), "1 event that could not be read"),
        (json.dumps(work("x", 150, -3, 5)), "1 event with impossible times"),
        (json.dumps(work("x", 150, 1, 5) | {"ph": "B"}), "1 event that began and never ended"),
        (json.dumps(work("x", 150, 1, 5, cat="npu_task")), "may be work"),
    ],
)
def test_what_is_left_out_is_told(gputally, tmp_path, extra, warning):
    text = trace_text().replace(
        '{"ph": "X", "cat": "gpu_memcpy"', extra + ', {"ph": "X", "cat": "gpu_memcpy"'
    )
    report = profile_report(gputally, write(tmp_path, text))
    assert figures(report) == SMALL_FIGURES
    assert warning in report["stderr"]


def test_a_kernel_that_was_not_timed_does_not_stretch_the_span(gputally, tmp_path):
    events = [each | {"ts": each["ts"] + 4 * 10**12} for each in small_events()]
    report = profile_report(gputally, write(tmp_path, trace_text([*events, work("x", 0, 0, 5)])))
    assert figures(report) == SMALL_FIGURES
    assert "impossible times" in report["stderr"]


def test_full_buffers_and_a_second_trace_are_told(gputally, tmp_path):
    text = trace_text(INFO=["I] Record counts: Out-of-range = 0, CUPTI stopped early? = 1"])
    report = profile_report(gputally, write(tmp_path, text + text))
    assert "stopped early" in report["stderr"]
    assert "second trace" in report["stderr"]


def test_a_folder_of_ranks(gputally, tmp_path):
    def later(by_us):
        return [each | {"ts": each["ts"] + by_us} for each in small_events()]

    write(tmp_path, trace_text(later(1), distributedInfo={"rank": 10}), "a.rank3.json")
    write(tmp_path, trace_text(later(2)), "b.rank-2.json")
    write(tmp_path, gzip.compress(trace_text(later(2)).encode()), "b.rank-2.json.gz")
    write(tmp_path, trace_text(later(3)), "crank7.json")
    write(tmp_path, "epoch 1\n", "rank2.log")
    write(tmp_path, '{"loss": 1}\r\n' * 100_000, "metrics.jsonl")
    report = profile_report(gputally, tmp_path)
    assert [each["rank"] for each in report["devices"]] == [2, 10, None]
    assert kernel_count(report) == 6


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ('{"model_type": "llama"}', "no profile"),
        ('{"deviceProperties": []}', "has no traceEvents"),
        ('{"deviceProperties": [{"id"', "ends before its events begin"),
        (trace_text([event("blink", "paint", 1, 2)]), "not PyTorch's"),
        ('{"traceEvents": [{"name": "' + "x" * (40 << 20), "longer than 16 MiB"),
        (
            trace_text([work("k", 1, 1, i) | {"args": {"device": i}} for i in range(5000)]),
            "4,096 devices",
        ),
    ],
    ids=range(7),
)
def test_refusals_name_the_file_and_the_cause(gputally, tmp_path, content, cause):
    message = " ".join(gputally.error("profile", "report", write(tmp_path, content)).split())
    assert "trace.json" in message
    assert cause in message


def test_random_damage_never_crashes(gputally, tmp_path):
    chance = random.Random(3)
    statuses = set()
    for _ in range(40):
        text = bytearray(trace_text(distributedInfo={"rank": 1}).encode())
        for _ in range(chance.randrange(1, 6)):
            text[chance.randrange(len(text))] = chance.choice(b'"\\{}[],:-e.9\0\xff')
        path = write(tmp_path, bytes(text))
        for command in (
            ["report", path, "--json"],
            ["export", path, "-o", "-"],
            ["scrub", path, "-"],
        ):
            statuses.add(gputally.run("profile", *command, check=False).returncode)
    assert 0 in statuses
    assert statuses <= {0, 1}
