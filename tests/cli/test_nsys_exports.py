"""Exports of Nsight Systems that no sample shows, and the real nsys."""

import gzip
import os
import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from statistics import median, stdev

import pytest
from nsys_exports import MS, Export, global_id
from profile_results import by_name, notice_ids, profile_json


def two_kernels():
    export = Export()
    export.kernel("add(int)", 10, 30, launched=1)
    export.kernel("add(int)", 70, 110, launched=60)
    return export


def test_an_export_is_read_plain_compressed_and_piped_and_left_untouched(gputally, tmp_path):
    path = two_kernels().save(tmp_path / "a?b#c %41.sqlite")
    content = path.read_bytes()
    for source, stdin in ((path, b""), ("-", content), ("-", gzip.compress(content))):
        report = profile_json(gputally, source, stdin=stdin)
        assert [(row["name"], row["count"], row["total_ns"]) for row in report["kernels"]] == [
            ("add(int)", 2, 60)
        ]
        assert [(each["span_ns"], each["idle_ns"]) for each in report["devices"]] == [(100, 40)]
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], content)


def test_a_database_that_is_cut_short_is_refused(gputally, tmp_path, save):
    content = two_kernels().save(tmp_path / "whole.sqlite").read_bytes()
    assert "cut short" in gputally.error("profile", "report", save(content[: len(content) // 2]))


def test_views_never_run_and_missing_times_are_named(gputally, tmp_path):
    path = two_kernels().save(tmp_path / "odd.sqlite")
    with closing(sqlite3.connect(path)) as database:
        database.execute(
            "CREATE VIEW NVTX_EVENTS AS WITH RECURSIVE n(start) AS "
            "(SELECT 1 UNION ALL SELECT start + 1 FROM n) SELECT start FROM n"
        )
        assert profile_json(gputally, path)["ranges"] == []
        database.execute("ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL DROP COLUMN end")
    assert "no column `end`" in gputally.error("profile", "report", path)


def test_records_without_sound_times_are_left_out_with_a_warning(gputally, tmp_path):
    export = two_kernels()
    for start, end in ((50, 40), ("soon", 90), (0, None), (0, 2**63 - 1)):
        export.kernel("bad", start, end)
    report = profile_json(gputally, export.save(tmp_path / "bad.sqlite"))
    assert list(by_name(report["kernels"])) == ["add(int)"]
    assert "untimed-records" in notice_ids(report)


def test_a_graph_is_busy_as_a_block_and_gives_kernels_as_nodes(gputally, tmp_path):
    block, nodes = Export(), Export()
    block.work("GRAPH_TRACE", 10, 90, block.call("cudaGraphLaunch_v10000", 0, 5))
    block.kernel("add", 100, 110, launched=95)
    report = profile_json(gputally, block.save(tmp_path / "block.sqlite"))
    assert (list(by_name(report["kernels"])), report["devices"][0]["idle_ns"]) == (["add"], 10)
    assert "graphs-as-blocks" in notice_ids(report)

    nodes.range("replay", 0, 6)
    launch = nodes.call("cudaGraphLaunch_v10000", 0, 5)
    for start in (10, 40, 70):
        nodes.kernel("node", start, start + 20, launch=launch)
    report = profile_json(gputally, nodes.save(tmp_path / "nodes.sqlite"))
    assert [(row["total_ns"], row["work_count"]) for row in report["projected_ranges"]] == [(80, 3)]
    assert [(row["name"], row["count"]) for row in report["api_calls"]] == [("cudaGraphLaunch", 1)]


def test_processes_that_each_call_their_gpu_0_keep_them_apart(gputally, tmp_path):
    export = Export()
    for pid, gpu, end in ((100, 2, 30), (200, 3, 70)):
        export.row("TARGET_INFO_CUDA_DEVICE", pid=pid, cudaId=0, gpuId=gpu)
        export.range(f"of {pid}", 0, 5, pid=pid, tid=pid)
        export.kernel("add", 10, end, launched=1, pid=pid, tid=pid)
    report = profile_json(gputally, export.save(tmp_path / "two.sqlite"))
    assert [(each["id"], each["span_ns"]) for each in report["devices"]] == [(2, 20), (3, 60)]
    assert {row["name"]: row["total_ns"] for row in report["projected_ranges"]} == {
        "of 100": 20,
        "of 200": 60,
    }


def test_domains_marks_and_ranges_that_never_end(gputally, tmp_path):
    export = two_kernels()
    export.range("step", 0, 8, domain=1)
    export.range("solver", 0, None, kind=75, domain=1)
    export.range("step", 50, None)
    export.range("here", 55, None, kind=34)
    export.range("async", 2, 65, kind=60)
    for _ in range(2):
        text = export.string("MPI_Waitall")
        export.row("MPI_START_WAIT_EVENTS", start=1, end=4, globalTid=global_id(100), textId=text)
    export.row("MPI_RANKS", globalTid=global_id(100), rank=3)
    report = profile_json(gputally, export.save(tmp_path / "ranges.sqlite"))
    assert [(r["domain"], r["name"], r["style"], r["total_ns"]) for r in report["ranges"]] == [
        ("", "async", "start-end", 63),
        ("", "step", "push-pop", 60),
        ("solver", "step", "push-pop", 8),
        ("MPI", "MPI_Waitall", "push-pop", 3),
    ]
    assert report["devices"][0]["rank"] == 3


def test_projection_and_statistics_equal_a_plain_count(gputally, tmp_path):
    chance, export, kernels, spans = random.Random(7), Export(), [], {}
    for launched in chance.sample(range(10_000), 301):
        start, tid = launched + chance.randrange(2, 900), chance.choice((1, 2))
        kernels.append((tid, launched, start, start + chance.randrange(1, 500)))
        export.kernel("any", *kernels[-1][2:], launched=launched, tid=tid)
    for number in range(200):
        start, tid = chance.randrange(10_000), chance.choice((1, 2))
        end = start + chance.choice((5, 100, 5_000))
        export.range(str(number), start, end, kind=60, tid=tid)
        if inside := [each for each in kernels if each[0] == tid and start <= each[1] < end]:
            span_ns = max(each[3] for each in inside) - min(each[2] for each in inside)
            spans[str(number)] = (span_ns, len(inside))
    report = profile_json(gputally, export.save(tmp_path / "random.sqlite"))
    assert {
        r["name"]: (r["total_ns"], r["work_count"]) for r in report["projected_ranges"]
    } == spans
    durations = [end - start for *_, start, end in kernels]
    assert report["kernels"][0]["median_ns"] == median(durations)
    assert report["kernels"][0]["stddev_ns"] == pytest.approx(stdev(durations))


def test_tensor_cores_are_told_by_name_where_there_are_no_counters(gputally, tmp_path):
    export = Export()
    names = {
        "ampere_fp16_s16816gemm_fp16_128x128_ldg8_f2f_stages_64x3_nn": 1,
        "sm80_xmma_fprop_implicit_gemm_tf32f32_tf32f32_f32_nhwckrsc_nchw": 2,
        "sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_tilesize64x64x8_stage3_warpsize1x4x1_ffma": 4,
        "volta_sgemm_128x64_tn": 8,
        "void elementwise_kernel<c10::Half>(int)": 85,
    }
    for name, duration in names.items():
        export.kernel(name, 0, duration * MS)
    use = profile_json(gputally, export.save(tmp_path / "tensor.sqlite"))["tensor_cores"]
    assert use == {"kernel_share": pytest.approx(0.03), "basis": "names", "activity": None}


def test_a_report_without_nsys_says_what_to_run(gputally, save, tmp_path):
    report = save(b"NVIDIA Tegra Profiler Report 2025\0\1\2", "run.nsys-rep")
    nowhere = {"PATH": str(tmp_path), "CUDA_HOME": str(tmp_path)}
    assert "nsys export --type sqlite" in gputally.error("profile", "report", report, env=nowhere)


@pytest.fixture(scope="module")
def real_report(nsys, tmp_path_factory):
    """Without a GPU, nsys still records the environment, the output and the C library's calls."""
    folder = tmp_path_factory.mktemp("private-project")
    program = "import os, time; print(os.environ['API_TOKEN'][::-1]); time.sleep(0.05)"
    flags = ["--trace=nvtx,osrt", "--sample=none", "--cpuctxsw=none"]
    subprocess.run(
        [nsys, "profile", *flags, "-o", "run", sys.executable, "-c", program],
        cwd=folder,
        env=os.environ | {"API_TOKEN": "hunter2secret", "TMPDIR": str(folder), "USER": "zelda"},
        check=True,
        capture_output=True,
    )
    return folder / "run.nsys-rep"


def test_a_real_report_is_read_through_nsys_and_its_export_scrubbed(
    gputally, nsys, real_report, tmp_path
):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    env = {"GPUTALLY_NSYS": str(nsys), "TMPDIR": str(scratch)}
    assert "cuda-not-traced" in notice_ids(profile_json(gputally, real_report, env=env))
    assert not list(scratch.glob("gputally-*"))

    export, clean = tmp_path / "export.sqlite", tmp_path / "clean.sqlite"
    subprocess.run(
        [nsys, "export", "--type=sqlite", "-o", export, real_report],
        check=True,
        capture_output=True,
    )
    gputally.run("profile", "scrub", export, "--output", clean)
    secrets = ["hunter2secret", "terces2retnuh", "zelda", "private-project", os.uname().nodename]
    for secret in secrets:
        assert secret.encode() in export.read_bytes()
    # A very short name is in any file by chance.
    assert not [each for each in secrets if len(each) > 4 and each.encode() in clean.read_bytes()]
    assert "cuda-not-traced" in notice_ids(profile_json(gputally, clean))


@pytest.mark.parametrize(
    ("name", "secrets"),
    [
        ("nsys-ai/mock.sqlite", ["alice", "DESKTOP-", "/tmp/", "/opt/", "import torch", "systemd"]),
        ("pipit/saxpy_mpi.sqlite", ["alice", "/usr/lib"]),
        ("lighttransport/gemm.sqlite", ["alice", "/opt/"]),
        ("profiling-lm/net.sql", ["alice", "python language-model"]),
        ("ibex/matrix_multiplication.nvvp", [".out 100 100"]),
    ],
)
def test_a_scrubbed_database_gives_the_same_report(gputally, shared_data, tmp_path, name, secrets):
    path, clean = shared_data / "profiles" / name, tmp_path / "clean.sqlite"
    gputally.run("profile", "scrub", path, "--output", clean)
    assert all(secret.encode() in path.read_bytes() for secret in secrets)
    assert not [secret for secret in secrets if secret.encode() in clean.read_bytes()]
    before, after = profile_json(gputally, path), profile_json(gputally, clean)
    for key in ("devices", "kernels", "copies", "api_calls", "launches", "roofline"):
        assert before.get(key) == after.get(key)
    assert notice_ids(before) == notice_ids(after)
    assert sum(row["total_ns"] for row in before["ranges"]) == sum(
        row["total_ns"] for row in after["ranges"]
    )


def test_scrubbing_reaches_free_pages_unknown_tables_and_ranges(gputally, tmp_path):
    export = two_kernels()
    export.row("META_DATA_CAPTURE", name="PROCESS_0:USER_NAME", value="zelda")
    export.row("OF_A_LATER_VERSION", note="hunter2")
    export.range("open /scratch/secret-project/a.bin as zelda", 0, 9)
    export.string("output that nothing refers to")
    path, clean = export.save(tmp_path / "dirty.sqlite"), tmp_path / "clean.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "PRAGMA secure_delete = OFF; CREATE TABLE gone AS SELECT 'deleted long ago'; "
            "DROP TABLE gone"
        )
    gputally.run("profile", "scrub", path, "--output", clean)
    for secret in (b"zelda", b"hunter2", b"secret-project", b"nothing refers", b"long ago"):
        assert secret in path.read_bytes()
        assert secret not in clean.read_bytes()
    assert list(by_name(profile_json(gputally, clean)["ranges"])) == ["open a.bin as user"]


def test_scrubbing_warns_of_a_user_who_is_named_like_a_kernel(gputally, tmp_path):
    export = Export()
    export.kernel("max_pool", 1, 9)
    export.row("META_DATA_CAPTURE", name="PROCESS_0:USER_NAME", value="max")
    done = gputally.run(
        "profile", "scrub", export.save(tmp_path / "a.sqlite"), tmp_path / "b.sqlite"
    )
    assert "For example: max" in done.stderr


def test_the_terminal_names_a_kernel_by_its_function(gputally, tmp_path):
    export = Export()
    export.kernel("void at::native::(anonymous namespace)::softmax_forward<float>(float*)", 1, 9)
    screen = gputally.run("profile", "report", export.save(tmp_path / "a.sqlite")).stdout
    assert "softmax_forward" in screen
