"""The JSON keys of each command, on inputs that fill as many of its tables as they can.

A key's path is `a.b` for a member, `a[]` for a list's elements, and `a.*` where the keys are data.
"""

import json
import os
import re
from pathlib import Path

import made_up_traces
import nsys_exports
import reviewed_jobs
import study_telemetry
import study_traces
from labelled_runs import as_csv, labelled_mlps, mlp
from standin import profilers, sysfs
from standin.nvml import ROOT, Gpu, NvmlStandIn
from watchers import inference_server

FIXTURES = Path(__file__).parent / "fixtures"
# One renderer writes these for every report, and whether they have elements may be up to chance.
SHARED_LISTS = ("findings[]", "notices[]", "inputs[]", "unanswered[]")
KEYED_BY_DATA = {"unknown_reasons", "matrices"}


def key_paths(value, path=""):
    if isinstance(value, list):
        for element in value:
            yield from key_paths(element, f"{path}[]")
    elif isinstance(value, dict) and path not in KEYED_BY_DATA:
        for key, member in value.items():
            inner = f"{path}.{'*' if key.isdigit() else key}".removeprefix(".")
            yield inner
            yield from key_paths(member, inner)


def keys(command, *results):
    for result in results:
        for path in key_paths(result):
            is_shared = "unanswered" in result and path.startswith(SHARED_LISTS)
            if command == "report" or not is_shared:
                yield f"{command}: {path}"


def cluster(site):
    site.run("example --output demo --telemetry --jobs 300 --days 3 --interval 300")
    exempt = '\n[[exempt]]\nreason = "Teaching"\nmax_gpus = 1\n'
    site.save("site.toml", (site.folder / "demo/gputally.toml").read_text() + exempt)
    demo = "demo/jobs.txt demo/samples --settings site.toml"
    site.run("example --output months --jobs 2000 --days 100 --no-steps")
    two_clusters = reviewed_jobs.export(reviewed_jobs.job(), reviewed_jobs.job(Cluster="owl"))
    site.save("torn.txt", two_clusters + "8|torn\n")
    series = 'DCGM_FI_DEV_GPU_UTIL{gpu="0",Hostname="n1",namespace="lab",pod="train-0"}'
    site.save(
        "pods.prom", "".join(f"{series} 50 {1_750_000_000_000 + 60_000 * m}\n" for m in range(9))
    )
    yield from keys(
        "report",
        site.json(f"report {demo} --compare --against peer=demo/jobs.txt --fail-on idle-share=0.9"),
        *(site.json("report", name) for name in ("months/jobs.txt", "torn.txt", "pods.prom")),
        *studies(site),
    )
    yield from keys("query", site.json("query 'SELECT 1 AS \"0\"' demo/jobs.txt"))

    store = "--store history.db"
    yield from keys("import", site.json(f"import {demo} {store}"))
    yield from keys("report", site.json(f"report {store} --settings site.toml"))
    yield from keys("store info", site.json(f"store info {store}"))
    yield from keys("store forget", site.json(f"store forget {store} --user nobody"))
    yield from keys("store prune", site.json(f"store prune {store} --before 2000-01-01"))
    yield from keys("job", *reviews(site))


def studies(site):
    """The shapes of Acme's and SuperCloud's traces bring the papers' sections."""
    acme = site.folder / "acme"
    acme.mkdir()
    study_telemetry.write_acme(acme, study_telemetry.acme_metrics())
    times = study_telemetry.acme_times(481, 15)
    study_telemetry.ipmi_rows(study_telemetry.NODES, times).to_csv(acme / "ipmi.csv", index=False)
    yield site.json("report acme --compare --settings site.toml")
    jobs = study_traces.acme_jobs(1, ["COMPLETED", "FAILED", "CANCELLED"])
    study_traces.write_acme(jobs, site.folder / "seren.csv", is_kalos=False)
    yield site.json("report seren.csv --compare")

    jobs = study_telemetry.supercloud_jobs()
    study_traces.write_supercloud(jobs, site.folder / "supercloud.csv")
    samples = study_telemetry.nvidia_smi_rows(jobs)
    samples.to_csv(site.folder / "nvidia_smi.csv", index=False)
    study_telemetry.dcgm_rows(samples).to_csv(site.folder / "dcgm.csv", index=False)
    yield site.json("report supercloud.csv nvidia_smi.csv --compare")
    yield site.json("report supercloud.csv dcgm.csv --compare --as-published")


def reviews(site):
    earlier = [reviewed_jobs.earlier(days) for days in (1, 2, 3)]
    requeued = reviewed_jobs.job(start=reviewed_jobs.NOON - 9000, hours=1, State="REQUEUED")
    site.save("one.txt", reviewed_jobs.export(requeued, reviewed_jobs.job(), *earlier))
    site.save("array.txt", reviewed_jobs.export(*map(reviewed_jobs.task, range(3))))
    site.save("waiting.txt", reviewed_jobs.export(reviewed_jobs.waiting()))
    site.save("gpus.csv", reviewed_jobs.samples(*[reviewed_jobs.BUSY, reviewed_jobs.UNUSED] * 2))
    for inputs in ("one.txt gpus.csv", "array.txt", "waiting.txt"):
        yield site.json(f"job 7 {inputs} --no-sacct --settings site.toml")


def measuring(site):
    gpu = Gpu(sensors={"sm_active_pct": 50}, processes=[(1, 100)], limit_w=250, tick_s=0)
    site.env |= NvmlStandIn(site.folder, gpu).env
    site.env["GPUTALLY_SYSTEM_ROOT"] = str(site.folder / "root")
    rapl = sysfs.Rapl(site.folder / "root")
    rapl.zone("intel-rapl:0", "package-0", power_w=80)
    site.save("site.toml", "pue = 1.25\nprice_per_gpu_hour = 2\n")
    with rapl, inference_server(tokens_per_s=100) as url:
        rates = "--settings site.toml --carbon 400 --price-per-kwh 0.2"
        site.run(f"run --summary run.json --record kept --gpm --units 5 {rates} -- sleep 1.2")
        yield from keys("run", read(site, "run.json"))
        watch = f"watch --json --gpm --count 3 --interval 0.3 --units-url {url}"
        watched = site.run(watch) + site.run(f"{watch} --units-metric absent_total")
        yield from keys("watch", *map(json.loads, watched.splitlines()))
        plant_journal(site, (FIXTURES / "journal-v1.json").read_text())
        profilers.install(site.folder / "bin", "nvprof")
        yield from keys("doctor", site.json("doctor --check --duration 1 --capture seen.json"))
        yield from keys("doctor --capture", read(site, "seen.json"))
        yield from keys("restore", site.json("restore"))


def plant_journal(site, text):
    """As if its process had died since this machine started."""
    boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    folder = Path(site.env["GPUTALLY_STATE_DIR"]) / f"gputally-{os.geteuid()}"
    folder.mkdir(mode=0o755, exist_ok=True)
    path = folder / "GPU-00000000-5d1e-4000-8000-000000000000.power_limit.json"
    path.write_text(re.sub(r'(?<="boot_id":")[^"]*', boot_id, text))
    path.chmod(0o644)
    return path


def read(site, name):
    return json.loads((site.folder / name).read_text())


def predict(site):
    small = ROOT / "examples/predict/config.json"
    site.save("net.csv", as_csv([mlp([900] * 5, 256)]))
    site.save("runs.csv", as_csv(labelled_mlps(60, seed=1)))
    site.save("dcgm.txt", "#Entity  SMACT  SMOCC  DRAMA  FBUSD\nID\nGPU 0  0.5  0.2  0.3  3000\n")
    kept = "--gpu a100-40gb --calibrations kept.json"
    yield from keys("predict calibrate", site.json(f"predict calibrate net.csv dcgm.txt {kept}"))
    yield from keys(
        "predict",
        site.json("predict --list-gpus"),
        site.json("predict --steps 1000 --gpus 2 --sweep", small),
        site.json("predict --inference --new-tokens 8", small),
        site.json("predict --batch-size 100000", small),
        site.json(f"predict net.csv {kept}", small),
    )
    yield from keys("predict fit", site.json("predict fit runs.csv -o model.json --threads 1"))
    scores = site.json("predict evaluate runs.csv --folds 2 --baselines formula --threads 1")
    yield from keys("predict evaluate", scores)


def training_trace(rank, loading_us):
    trace = made_up_traces.Trace(rank)
    for step in range(6):
        start = trace.now
        trace.host(loading_us, "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__")
        trace.copy("HtoD (Pageable -> Device)", 500, blocks=True)
        trace.host(50, "aten::mm", category="cpu_op")
        trace.kernel(2000 + 900 * rank, "sgemm")
        trace.close_range("forward", start)
        trace.kernel(1000, "ncclKernel_AllReduce", stream=9)
        trace.sync()
        trace.close_range(f"ProfilerStep#{step}", start)
    return trace.json()


def nsys_capture(site):
    """Of the GPU and the seconds of the recording's fixture."""
    second = 1000 * nsys_exports.MS
    export = nsys_exports.Export()
    export.row("TARGET_INFO_SESSION_START_TIME", utcEpochNs=1_750_000_000 * second)
    export.row("TARGET_INFO_GPU", id=0, name="A100", uuid="00000002-5d1e-4000-8000-000000000000")
    for step in range(3):
        export.range(f"step {step}", step * second, (step + 1) * second)
        export.kernel("gemm", step * second + 9, (step + 1) * second - 9, launched=step * second)
    return export.save(site.folder / "nsys.sqlite")


def ncu_table(site):
    metrics = [
        ("gpu__time_duration.sum", "usecond", 900),
        *(
            (f"smsp__sass_thread_inst_executed_op_f{op}_pred_on.sum", "inst", 8e6)
            for op in ("add", "mul", "fma")
        ),
        ("sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained", "inst/cycle", 5000),
        ("sm__cycles_elapsed.avg.per_second", "cycle/nsecond", 1.5),
        ("dram__bytes.sum", "Mbyte", 80),
        ("dram__bytes.sum.peak_sustained", "Kbyte/cycle", 0.1),
        ("dram__cycles_elapsed.avg.per_second", "cycle/usecond", 500),
    ]
    header = ["ID", "Process ID", "Kernel Name", "Section Name"]
    rows = [[*header, "Metric Name", "Metric Unit", "Metric Value"]]
    rows += [[0, 9, "axpy", "S", *metric] for metric in metrics]
    return site.save("ncu.csv", "".join(",".join(f'"{c}"' for c in row) + "\n" for row in rows))


def profile(site):
    for rank in (0, 1):
        site.save(f"before/rank{rank}.json", training_trace(rank, loading_us=100))
        site.save(f"after/rank{rank}.json", training_trace(rank, loading_us=5000))
    recording = ROOT / "tests/cli/fixtures/recording-v1.csv"
    yield from keys(
        "profile report",
        site.json("profile report after"),
        site.json("profile report", nsys_capture(site), "--recording", recording),
        site.json("profile report", ncu_table(site)),
    )
    yield from keys("profile diff", site.json("profile diff before after"))
    site.save("job.sh", "#!/bin/sh\n#SABTCH -N1\npython elsewhere.py\n")
    yield from keys("profile lint", site.json("profile lint job.sh"))
    profilers.install(site.folder / "bin", "nvprof")
    site.run("profile record --profiler nvprof --summary record.json -- sh -c", profilers.JOB)
    yield from keys("profile record", read(site, "record.json"))


def tune(site):
    hours = [f"2025-03-{1 + h // 24:02} {h % 24:02}:00,{100 + h % 24 * 20}\n" for h in range(240)]
    site.save("carbon.csv", "time,g_per_kwh\n" + "".join(hours))
    saved = FIXTURES / "power-profile-v1.json"
    site.save("profile.json", saved.read_text())
    site.env |= NvmlStandIn(site.folder, Gpu(power_w=300, limit_w=350, tick_s=0)).env
    limits = "--min-limit 200 --limit-step 150 --objective energy"
    job = "for step in 1 2 3 4 5 6 7 8; do echo loss=; sleep 0.1; done"
    flags = f"{limits} --workload toy --profile profile.json --progress loss= --summary tuned.json"
    site.run(f"tune power {flags} -- sh -c", job)
    yield from keys(
        "tune power",
        read(site, "tuned.json"),
        site.json("tune power", saved),
        site.json("tune power --carbon carbon.csv", saved),
    )

    plan = "tune pipeline --microbatches 2 --blocking-power 50 --straggler 2.5 --chunks 1"
    yield from keys("tune pipeline", site.json(plan, FIXTURES / "pipeline-profile-v1.csv"))

    state = "--state-file batch.db"
    job = "--sizes 32,64 --default 64 --max-power 200"
    yield from keys("tune batch ask", site.json(f"tune batch ask {state} {job}"))
    totals = "--trial 1 --epoch 1 --elapsed 2 --energy 200 --reached"
    yield from keys("tune batch report", site.json(f"tune batch report {state} {totals}"))
    yield from keys("tune batch history", site.json(f"tune batch history {state}"))
    names = "dataset,network,optimizer,batch_size"
    site.save(
        "train.csv", f"{names},learning_rate,run,target_metric,target_epoch\na,b,c,32,1,1,1,4\n"
    )
    site.save(
        "power.csv", f"{names},power_limit,time_per_epoch,average_power\na,b,c,32,200,1,200\n"
    )
    replay = "tune batch replay train.csv power.csv --workload a --target 1 --default 32 --seeds 2"
    yield from keys("tune batch replay", site.json(replay))
