import json

import pytest
from nsys_exports import MS, Export
from profile_results import by_name, notice_ids, profile_json


def training(path, steps, loading_ms, gemm_ms, marked=True):
    """A step loads, runs a GEMM, and then reduces for 3 ms, of which the GEMM hides one."""
    export, now = Export(), 0
    for step in range(steps):
        loaded = now + (loading_ms + (500 if step == 0 else 0)) * MS
        computed = loaded + gemm_ms * MS
        export.range("data loading", now, loaded - 2)
        export.kernel("gemm", loaded, computed, launched=loaded - 1)
        export.kernel("ncclAllReduce", computed - MS, computed + 2 * MS, loaded + 5, stream=9)
        if marked:
            export.range(f"step {step}", now, computed + 2 * MS)
        now = computed + 2 * MS
    return export.save(path)


def diff(gputally, *args):
    report = profile_json(gputally, *args, verb="diff")
    for side in ("before", "after"):
        assert sum(row[f"{side}_ns"] for row in report["parts"]) == pytest.approx(
            report[side]["time_ns"]
        )
        for part in ("compute", "communication", "memory"):
            work_ns = sum(row[f"{side}_ns"] for row in report["work"] if row["part"] == part)
            part_ns = sum(row[f"{side}_ns"] for row in report["parts"] if row["id"] == part)
            assert work_ns == pytest.approx(part_ns)
    return report


@pytest.fixture
def pair(tmp_path):
    return training(tmp_path / "a.sqlite", 5, 8, 10), training(tmp_path / "b.sqlite", 12, 13, 7)


def test_captures_with_different_numbers_of_steps_are_compared_by_the_step(gputally, pair):
    report = diff(gputally, *pair)
    assert (report["unit"], report["before"]["steps"], report["after"]["steps"]) == ("step", 3, 10)
    assert report["before"]["time_ns"] == pytest.approx(20 * MS)
    assert report["change"]["time_share"] == pytest.approx(0.1)
    changes = {row["id"]: row["change_ns"] / MS for row in report["parts"]}
    assert [changes[part] for part in ("loading", "compute", "communication")] == pytest.approx(
        [5, -3, 0], abs=1e-4
    )
    reduce = by_name(report["work"])["ncclAllReduce"]
    assert (reduce["after_ns"], reduce["after_own_ns"], reduce["after_count"]) == pytest.approx(
        (2 * MS, 3 * MS, 1)
    )
    assert notice_ids(report) == set()


def test_a_longer_capture_of_one_job_is_no_regression(gputally, tmp_path):
    def capture(steps):
        """The range leaves out the 90 ms of loading, so the last step has none."""
        export = Export()
        for start in range(0, steps * 100 * MS, 100 * MS):
            export.range("batch", start, start + 5 * MS)
            export.kernel("gemm", start + MS, start + 10 * MS, launched=start + 1)
        return export.save(tmp_path / f"{steps}.sqlite")

    report = diff(gputally, capture(4), capture(20), "--fail-on", "time=1%")
    assert [report[side]["time_ns"] for side in ("before", "after")] == pytest.approx(
        [100 * MS] * 2
    )


@pytest.mark.parametrize(
    ("limit", "status"),
    [("time=9%", 3), ("time=0.11", 0), ("busy-time=-20%", 0), ("busy-time=-30%", 3)],
)
def test_a_threshold_sets_the_exit_status(gputally, pair, limit, status):
    done = gputally.run("profile", "diff", *pair, "--fail-on", limit, "--json", check=False)
    assert done.returncode == status
    [verdict] = json.loads(done.stdout)["thresholds"]
    assert verdict["outcome"] == ("breached" if status else "passed")


@pytest.mark.parametrize("limit", ["time=5", "speed=5%", "time", "time=nan%"])
def test_a_bad_threshold_is_a_usage_error(gputally, pair, limit):
    assert "time=5%" in gputally.error("profile", "diff", *pair, "--fail-on", limit, status=2)


def test_an_incomplete_capture_passes_no_threshold(gputally, pair, tmp_path):
    export = Export()
    export.kernel("gemm", 10, 20, launched=1)
    for start in range(30, 300, 3):
        export.call("cudaLaunchKernel", start, start + 1)
    export.kernel("gemm", 410, 420, launched=400)
    lossy = export.save(tmp_path / "lossy.sqlite")
    done = gputally.run("profile", "diff", pair[0], lossy, "--fail-on", "time=5%", check=False)
    assert done.returncode == 3
    assert "cannot be judged" in done.stderr


def test_a_capture_without_work_is_an_error(gputally, pair, tmp_path):
    empty = Export().save(tmp_path / "empty.sqlite")
    assert "no timed GPU work" in gputally.error("profile", "diff", pair[0], empty)


def test_without_steps_spans_are_compared_and_unlike_lengths_noted(gputally, tmp_path):
    paths = [tmp_path / "short.sqlite", tmp_path / "long.sqlite"]
    for path, starts in zip(paths, ([0, 30], [0, 30, 60]), strict=True):
        export = Export()
        for start in starts:
            export.kernel("add", start, start + 10)
        export.save(path)
    report = diff(gputally, *paths)
    assert (report["unit"], report["change"]["time_ns"]) == ("span", 30)
    assert "unlike-lengths" in notice_ids(report)


def test_printed_summaries_are_compared_by_kernel_time(gputally, save):
    header = "======== Profiling result:\nTime(%)  Time  Calls  Avg  Min  Max  Name\n"
    paths = [save(f"{header}100.00%  {t}  1  {t}  {t}  {t}  add\n") for t in ("2.0ms", "3.0ms")]
    report = diff(gputally, *paths)
    assert (report["unit"], report["change"]["time_share"]) == ("kernels", 0.5)


def test_the_page_and_the_tables(gputally, pair, tmp_path):
    page, tables = tmp_path / "diff.html", tmp_path / "tables"
    done = gputally.run("profile", "diff", *pair, "--html", page, "--tables", tables)
    assert "10% longer" in " ".join(done.stdout.split())
    assert "ncclAllReduce" in page.read_text()
    assert "ncclAllReduce" in (tables / "work.csv").read_text()


def test_more_loader_workers_shorten_the_step_by_its_loading(gputally, shared_data):
    folder = shared_data / "profiles/kineto"
    report = diff(gputally, *sorted(folder.glob("resnet50_num_workers_*.json.gz")))
    assert report["parts"][0]["id"] == "loading"
    assert report["parts"][0]["change_ns"] < 0
    # The TensorBoard plugin's means, over all six steps.
    assert report["change"]["time_share"] == pytest.approx(141_068 / 177_592 - 1, abs=0.05)


def test_one_capture_in_two_schemas_has_not_changed(gputally, shared_data):
    folder = shared_data / "profiles/ai-profiler"
    report = diff(gputally, folder / "baseline.sqlite.gz", folder / "baseline.export2026.sqlite.gz")
    assert {row["change_ns"] for row in report["parts"] + report["work"]} == {0}


def test_the_parts_of_real_pairs_add_up(gputally, shared_data):
    folder = shared_data / "profiles"
    diff(gputally, folder / "hta/trace_diff/control", folder / "hta/trace_diff/test")
    stages = [
        folder / f"ai-profiler/{name}.sqlite.gz" for name in ("baseline_nvtx", "secondOptimization")
    ]
    report = diff(gputally, *stages)
    # Both stages run 380 ms of kernels in 59 batches.
    compute = by_name(report["parts"], "id")["compute"]
    assert [compute["before_ns"], compute["after_ns"]] == pytest.approx(
        [380 * MS / 59] * 2, rel=0.1
    )
    pinned = report["work"][0]
    assert (pinned["name"], pinned["change_ns"] < 0) == ("[CUDA memcpy Host-to-Device]", True)
