"""Times the whole report on real traces beside HTA and nsys, and on generated ones of any size."""

import argparse
import gzip
import json
import shutil
import sys
from pathlib import Path

from harness import (
    GPUTALLY,
    ROOT,
    WORK,
    Command,
    Run,
    Target,
    cost,
    install_once,
    judge,
    machine,
    measure,
    print_table,
    run,
)
from profile_data import Trace, write_trace

SAMPLES = ROOT.parent / "shared/data/profiles"
LARGE_TRACES = [
    "hta/mtia_trace_single_rank/mtia_rank_0.json.gz",
    "hta/df_index_resolver/df_index_resolver.json.gz",
]
EXPORT = "ai-profiler/baseline_nvtx.sqlite.gz"
NSYS_REPORTS = (
    "cuda_gpu_kern_sum,cuda_api_sum,cuda_gpu_mem_time_sum,cuda_gpu_mem_size_sum,"
    "nvtx_sum,nvtx_gpu_proj_sum"
)

HTA = "HolisticTraceAnalysis==0.5.0"
# All that it imports. It also asks for JupyterLab, which would only lengthen the installation.
HTA_NEEDS = ["pandas==2.3.3", "plotly", "networkx", "psutil", "pyyaml"]
PEERS = WORK / HTA.replace("==", "-")
PAGE = WORK / "profile.html"


def whole_report(path: Path) -> Command:
    return [GPUTALLY, "profile", "report", path, "--json", "--html", PAGE]


def idle_pct(ours: Run) -> float:
    [device] = json.loads(ours.output)["devices"]
    return float(100 * device["idle_ns"] / device["span_ns"])


def beside_hta(repeats: int) -> list[Target]:
    install_once(PEERS, HTA_NEEDS, ["--no-deps", HTA])
    targets, rows = [], []
    for trace in (SAMPLES / name for name in LARGE_TRACES):
        print(f"Measuring {trace.name}", file=sys.stderr)
        peer: Command = [PEERS / "bin/python", Path(__file__).with_name("profile_hta.py"), trace]
        ours, hta = measure([whole_report(trace), peer], repeats)
        # HTA drops the last step, so the two shares are near each other and not the same.
        idle = f"{idle_pct(ours):.2f}%, {json.loads(hta.output.splitlines()[-1])['idle_pct']:.2f}%"
        rows.append([trace.name, cost(ours), cost(hta), idle])
        targets += [
            Target(f"{trace.name}: times as fast as HTA", hta.wall_s / ours.wall_s, "at least", 15),
            Target(
                f"{trace.name}: HTA's memory over ours", hta.peak_mib / ours.peak_mib, "at least", 3
            ),
        ]
    print_table([["Trace", "gputally", HTA.replace("==", " "), "Idle by each"], *rows])
    return targets


def beside_nsys(repeats: int) -> None:
    found = sorted(ROOT.glob("build/cuda-env/nsight-compute-*/host/target-linux-x64/nsys"))
    if not found:
        raise SystemExit("nsys is missing: run `make cuda-environment`, or add --no-peers")
    print(f"Measuring {EXPORT}", file=sys.stderr)
    export = WORK / "nsys-export.sqlite"
    with gzip.open(SAMPLES / EXPORT) as packed, export.open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    stats: Command = [found[-1], "stats", "--format=csv", f"--report={NSYS_REPORTS}", export]
    ours, nsys = measure([whole_report(export), stats], repeats)
    if "ERROR" in nsys.output or "SKIPPED" in nsys.output:
        raise SystemExit(f"nsys did not make every summary:\n{nsys.output[-2000:]}")
    version = run([found[-1], "--version"]).output.split()[-1].partition("-")[0]
    row = [Path(EXPORT).stem, f"{export.stat().st_size / 1e6:.0f} MB", cost(ours), cost(nsys)]
    print_table([["Export", "Size", "gputally", f"nsys {version} stats, six summaries"], row])
    export.unlink()


def check_figures(trace: Trace, ours: Run) -> None:
    report = json.loads(ours.output)
    [device] = report["devices"]
    found = (
        sum(kernel["count"] for kernel in report["kernels"]),
        device["span_ns"],
        device["idle_ns"],
    )
    if found != (planted := (trace.kernels, trace.span_ns, trace.idle_ns)):
        raise SystemExit(f"kernels, span and idle time are {found}, but {planted} were planted")


def at_scale(megabytes: int, repeats: int) -> list[Target]:
    print(f"Measuring generated traces of up to {megabytes} MB", file=sys.stderr)
    traces = [
        write_trace(WORK / f"trace-{size}.json", size) for size in (megabytes // 10, megabytes)
    ]
    small, large = runs = measure([whole_report(trace.path) for trace in traces], repeats)
    rows = []
    for trace, ours in zip(traces, runs, strict=True):
        check_figures(trace, ours)
        rows.append([f"{trace.path.stat().st_size / 1e6:,.0f} MB", f"{trace.events:,}", cost(ours)])
        trace.path.unlink()
    print_table([["Generated trace", "Events", "gputally"], *rows])
    return [
        Target(f"{megabytes:,} MB: peak MiB", large.peak_mib, "at most", 512),
        Target(
            f"{megabytes:,} MB: times the time of a tenth",
            large.wall_s / small.wall_s,
            "at most",
            12,
        ),
        Target(f"{megabytes:,} MB: page MB", PAGE.stat().st_size / 1e6, "at most", 5),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--megabytes", type=int, default=1000, help="of the generated trace; 0 for none"
    )
    parser.add_argument("--no-peers", action="store_true", help="leave out HTA and nsys")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each command")
    arguments = parser.parse_args()

    WORK.mkdir(parents=True, exist_ok=True)
    print(f"{machine()}. Medians of {arguments.repeats} runs with a warm page cache.\n", flush=True)
    targets = []
    if not arguments.no_peers:
        if not SAMPLES.is_dir():
            raise SystemExit(f"the real captures in {SAMPLES} are missing; add --no-peers")
        targets += beside_hta(arguments.repeats)
        beside_nsys(arguments.repeats)
    if arguments.megabytes > 0:
        targets += at_scale(arguments.megabytes, arguments.repeats)
    return judge(targets)


if __name__ == "__main__":
    sys.exit(main())
