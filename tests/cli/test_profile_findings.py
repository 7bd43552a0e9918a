"""Each finding of `profile report`, with its size worked out by hand, and a look-alike."""

import json

import pytest
from made_up_traces import OTHER, Trace
from profile_results import profile_json

LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
PAGEABLE, PINNED = "HtoD (Pageable -> Device)", "HtoD (Pinned -> Device)"
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"


@pytest.fixture
def findings(gputally, save):
    """The microseconds that each finding can win, in order of rank."""

    def run(*traces, flags=()):
        files = [save(trace.json()) for trace in traces]
        report = profile_json(gputally, *files, *flags)
        for finding in report["findings"]:
            assert finding["evidence"]
            assert finding["next_step"]
        return {
            each["id"]: each["recoverable_s"] and round(each["recoverable_s"] * 1e6)
            for each in report["findings"]
        }

    return run


def loop(steps, *parts, **options):
    trace = Trace(**options)
    for _ in range(steps):
        for part in parts:
            part(trace)
    return trace


def host(*args, **options):
    return lambda trace: trace.host(*args, **options)


def kernel(*args, **options):
    return lambda trace: trace.kernel(*args, **options)


def copy(*args, **options):
    return lambda trace: trace.copy(*args, **options)


@pytest.mark.parametrize(
    ("name", "category"),
    [
        (LOADER, "user_annotation"),
        ("[pl][profile][_TrainingEpochLoop].train_dataloader_next", "user_annotation"),
        ("## next_batch ##", "user_annotation"),
        ("torch/utils/data/dataloader.py(628): __next__", "python_function"),
    ],
)
def test_a_loader_that_the_gpu_waits_for(findings, name, category):
    # A kernel hides 2 ms of the next 10 ms of loading, four times.
    trace = loop(5, host(10_000, name, category), kernel(2000))
    assert findings(trace) == {"data-loading": 4 * 8000}


def test_a_loader_that_keeps_ahead_is_no_finding(findings):
    assert findings(loop(5, host(10_000, LOADER), kernel(12_000))) == {}


def test_a_loader_in_the_background_is_not_blamed_for_the_main_thread(findings):
    trace = loop(5, host(10_000, "log images"), kernel(2000))
    trace.add("user_annotation", LOADER, 0, trace.now, thread=OTHER)
    assert findings(trace) == {"host-work": 4 * 8000}


def test_a_range_around_the_whole_loop_is_no_loader_whatever_its_name(findings):
    trace = loop(5, host(10_000), kernel(2000))
    trace.close_range("for batch in dataloader", 0)
    assert findings(trace) == {"cannot-tell": 4 * 8000}


def test_a_loader_is_found_where_no_launch_was_recorded(findings):
    def without_launches(trace):
        trace.events = [each for each in trace.events if each["cat"] != "cuda_runtime"]
        return trace

    # The second kernel starts while the next batch loads, which began 10 µs after the first.
    trace = loop(5, host(10_000, LOADER), kernel(2000), kernel(2000))
    assert findings(without_launches(trace)) == {"data-loading": 4 * 6010}
    trace = loop(5, host(10_000), kernel(2000))
    trace.add("user_annotation", LOADER, 0, trace.now + 1, thread=OTHER)
    assert findings(without_launches(trace)) == {"cannot-tell": 4 * 8010}


def test_a_loader_can_be_named(findings):
    trace = loop(5, host(10_000, "read shard"), kernel(2000))
    assert findings(trace) == {"host-work": 4 * 8000}
    assert findings(trace, flags=["--loader", "read *"]) == {"data-loading": 4 * 8000}


def test_pageable_copies(findings):
    # Half of five copies, and the staging of the four that lie in the span. The call has waited for
    # the kernel before, so each of the five launches would have been hidden too.
    trace = loop(5, copy(PAGEABLE, 1000, staging=300, blocks=True), kernel(5000))
    assert findings(trace) == {"pageable-copies": 2500 + 4 * 300 + 5 * 10}


def test_pinned_or_small_copies_are_not_blamed_for_pageable_memory(findings):
    assert findings(loop(5, copy(PINNED, 200), kernel(5000))) == {}
    assert findings(loop(5, copy(PAGEABLE, 200, size=512), kernel(5000))) == {}


def test_copies_that_kernels_wait_for(findings):
    assert findings(loop(5, copy(PINNED, 4000), kernel(1000))) == {"exposed-copies": 5 * 4000}


def test_copies_beside_kernels_are_no_finding(findings):
    assert findings(loop(5, copy(PINNED, 4000, stream=8), kernel(5000))) == {}


def test_needless_syncs(findings):
    # After each sync the GPU waits while the host wakes, runs Python and launches.
    trace = loop(10, kernel(1000), lambda trace: trace.sync(waking=20), host(470))
    assert findings(trace) == {"needless-syncs": 9 * 500}


def test_reading_a_number_back_is_a_sync(findings):
    read_back = copy("DtoH (Device -> Pageable)", 2, size=4, staging=0, blocks=True)
    trace = loop(10, kernel(1000), read_back, host(490))
    assert findings(trace) == {"needless-syncs": 9 * 500}


def test_syncs_that_cost_nothing_are_no_finding(findings):
    assert findings(loop(10, kernel(50_000), Trace.sync, host(490))) == {}


def test_syncs_on_an_idle_gpu_are_not_blamed(findings):
    trace = loop(30, kernel(5), host(100), lambda trace: trace.sync(waking=1))
    assert list(findings(trace)) == ["tiny-kernels"]


def test_tiny_kernels(findings):
    assert findings(loop(100, kernel(5), host(30))) == {"tiny-kernels": 99 * 35}


def test_tiny_kernels_in_a_graph_are_no_finding(findings):
    assert findings(loop(10, lambda trace: trace.graph(*[5] * 20), host(30))) == {}


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("ampere_sgemm_128x64_nn", 5000),
        ("Cijk_Ailk_Bljk_SB_MT64x64x16", 5000),
        ("sm80_xmma_fprop_implicit_gemm_tf32f32_tf32f32_f32", 2500),
        ("ampere_bf16_s16816gemm_bf16_128x64_ldg8_f2f_nn", None),
        ("ampere_dgemm_128x64_nn", None),
        ("convert_kernel<float>", None),
    ],
)
def test_no_mixed_precision(findings, name, saved):
    assert findings(loop(10, kernel(1000, name))).get("no-mixed-precision") == saved


def test_mixed_precision_is_not_advised_where_it_cannot_help(findings):
    multiply = kernel(1000, "ampere_sgemm_128x64_nn")
    assert findings(loop(10, multiply, generation=6)) == {}
    assert findings(loop(10, multiply, kernel(1000, "ampere_fp16_s16816gemm_fp16"))) == {}
    mostly_idle = loop(10, host(24_000, LOADER), multiply, Trace.sync)
    assert list(findings(mostly_idle)) == ["data-loading"]


def test_exposed_communication(findings):
    trace = loop(5, kernel(6000), kernel(4000, ALL_REDUCE))
    assert findings(trace) == {"exposed-communication": 5 * 4000}


def test_hidden_communication_is_no_finding(findings):
    assert findings(loop(5, kernel(6000), kernel(4000, ALL_REDUCE, stream=20))) == {}


def test_a_compiled_kernel_that_feeds_a_collective_computes(findings):
    assert findings(loop(5, kernel(6000), kernel(4000, "triton_poi_fused_all_reduce_0"))) == {}


def test_a_collective_can_be_named(findings):
    trace = loop(5, kernel(6000), kernel(4000, "ring_exchange"))
    assert findings(trace) == {}
    assert findings(trace, flags=["--collective", "ring_*"]) == {"exposed-communication": 20_000}


def test_the_hosts_wait_for_a_peer_is_communication(findings):
    trace = loop(5, kernel(6000), Trace.sync, host(4000, "gloo:all_reduce", thread=OTHER))
    assert findings(trace) == {"exposed-communication": 4 * 4000}


def rank(number, *compute):
    """Each collective takes 1 ms once the last rank, which computes for 9 ms, has come."""
    trace = Trace(rank=number)
    for duration in compute:
        trace.kernel(duration)
        trace.kernel(10_000 - duration, ALL_REDUCE)
    return trace


def test_a_slow_rank_is_not_counted_as_communication_too(findings):
    # With the work shared evenly, each step would compute for 7 ms instead of 9.
    found = findings(rank(0, *[5000] * 4), rank(1, *[9000] * 4))
    assert list(found.items()) == [("slow-rank", 4 * 2000), ("exposed-communication", 4 * 1000)]


def test_ranks_that_take_turns_or_are_two_runs_have_no_slow_one(findings):
    assert "slow-rank" not in findings(rank(0, *[5000, 9000] * 2), rank(1, *[9000, 5000] * 2))
    assert "slow-rank" not in findings(rank(0, *[5000] * 4), rank(0, *[9000] * 3, 8999))


def test_the_drivers_set_up(findings):
    allocate = lambda trace: trace.call("cudaMalloc", 3000)  # noqa: E731
    assert findings(loop(5, allocate, kernel(1000))) == {"driver-set-up": 4 * 2000}
    assert findings(loop(5, allocate, kernel(4000))) == {}


def test_the_innermost_host_work_is_named(gputally, save):
    def decode(trace):
        start = trace.now
        trace.host(500)
        trace.host(10_000, "torchvision::nms", "cpu_op")
        trace.close_range("postprocess", start)

    file = save(loop(5, kernel(2000), decode).json())
    assert "while the host is in torchvision::nms" in gputally.run("profile", "report", file).stdout


def test_gaps_without_a_cause_say_what_to_run(gputally, save):
    file = save(loop(5, host(10_000), copy(PINNED, 10), kernel(2000)).json())
    (finding,) = profile_json(gputally, file)["findings"]
    assert finding["id"] == "cannot-tell"
    assert "4 gaps that end in an upload" in finding["evidence"]
    assert finding["command"].startswith("gputally profile record")


def test_graphs_without_their_kernels_are_not_called_idle(gputally, save):
    trace = loop(5, kernel(10), Trace.graph, host(10_000, LOADER))
    done = gputally.run("profile", "report", save(trace.json()), "--json")
    report = json.loads(done.stdout)
    assert [each["id"] for each in report["findings"]] == ["incomplete-capture"]
    assert "5 of 5 graph launches have no work" in done.stderr
    assert report["devices"][0]["is_complete"] is False
    assert report["time"]["busy_share"] is None


def test_dropped_kernels_are_not_called_idle(findings):
    lost = lambda trace: trace.call("cudaLaunchKernel", 10)  # noqa: E731
    assert findings(loop(30, kernel(5), lost, host(30))) == {"incomplete-capture": None}


def test_launches_that_build_a_graph_or_outlast_the_capture_are_not_missing(findings):
    trace = Trace()
    trace.kernel(5000)
    for name in ["cudaStreamBeginCapture", *["cudaLaunchKernel"] * 9, "cudaStreamEndCapture"]:
        trace.call(name, 10)
    trace.graph(1000)
    for _ in range(9):
        trace.call("cudaLaunchKernel", 10)
    assert findings(trace) == {}


def test_a_capture_without_gpu_work_is_explained(findings):
    assert findings(loop(3, host(1000, "aten::mm", "cpu_op"))) == {"no-gpu-work": None}


def test_a_gpu_that_is_only_touched_does_not_dilute_the_rest(findings):
    trace = loop(5, host(10_000, LOADER), kernel(2000))
    trace.kernel(1, device=1)
    assert findings(trace) == {"data-loading": 4 * 8000}
