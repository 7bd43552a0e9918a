"""The routes of the three servers, the keys of their answers, and their metrics."""

import re
from contextlib import closing, contextmanager

from daemons import Client, Daemon, issue_token
from sites import send
from standin import sysfs
from standin.nvml import ROOT, Gpu, NvmlStandIn
from surface_json import FIXTURES, key_paths
from waits import wait_until
from watchers import SLURM, inference_server

GPM = ["engine_active", "sm_active", "sm_occupancy", "tensor_active", "dram_active"]
SENSORS = {f"{name}_pct": 50 for name in GPM} | {"gpu_memory_power_w": 30}
BATCH_JOB = {
    "job_id": "job-1",
    "job_id_prefix": "job",
    "batch_sizes": [32, 64],
    "default_batch_size": 64,
    "max_power": 200,
    "number_of_gpus": 1,
    "gpu_model": "A40",
}


@contextmanager
def every_device(site):
    """A GPU with every sensor, and a CPU with its memory."""
    root = site.folder / "root"
    rapl = sysfs.Rapl(root)
    rapl.zone("intel-rapl:0", "package-0", power_w=80)
    rapl.zone("intel-rapl:0:0", "dram", power_w=10)
    gpu = Gpu(sensors=SENSORS | {"memory_temperature_c": 50}, processes=[(1, 100)])
    site.env |= NvmlStandIn(site.folder, gpu).env | {"GPUTALLY_SYSTEM_ROOT": str(root)}
    with rapl:
        yield


@contextmanager
def daemon_of(site):
    key = site.save("key", "0123456789abcdef" * 4)
    key.chmod(0o600)
    daemon = Daemon(site.folder, "--signing-key-path", key, env=site.env).start()
    try:
        yield Client(daemon.socket_path, issue_token(key))
    finally:
        daemon.stop()


def routes(site):
    with every_device(site):
        with daemon_of(site) as client:
            yield from described("gputallyd", client, daemon_answers(client))
        with site.serving("watch --quiet") as client:
            yield from described("gputally watch", client, [])
    with site.serving("serve") as client:
        yield from described("gputally serve", client, tuning_answers(client))


def described(server, client, answers):
    """A wrong method gets the list of right ones. Whatever may be a path in the source is tried."""
    source = "".join(path.read_text() for path in ROOT.glob("src/service/**/*.[ch]pp"))
    paths = set(re.findall(r'"(/[\w/{}]+)"', source))
    paths |= {f"/gpu/{name}" for name in re.findall(r'\.name = "(\w+)"', source)}
    for path in paths:
        allowed = client.call("OPTIONS", path.replace("{job}", "1")).headers.get("Allow", "")
        yield from (f"{server} {method} {path}" for method in re.findall(r"\w+", allowed))
    for route, answer in answers:
        yield from (f"{server} {route} gives {key}" for key in key_paths(answer))


def daemon_answers(client):
    """These calls are a promise too: each must go on succeeding with these parameters."""
    lease = send(client, "POST", "/lease/open?duration_s=600")
    yield "POST /lease/open", lease
    write = f"gpu_ids=0&block=true&lease={lease['lease']}"
    for call in [
        *["GET /discover", "GET /time", "GET /auth/whoami", "GET /gpu/get_controls?gpu_ids=0"],
        *["GET /gpu/get_power?gpu_ids=0", "GET /gpu/get_cumulative_energy"],
        *["GET /gpu/get_temperature", "GET /gpu/get_persistence_mode"],
        *["GET /gpu/get_power_limit", "GET /gpu/get_power_limit_constraints"],
        *["GET /cpu/get_cumulative_energy?cpu_ids=0&cpu=true&dram=true", "GET /cpu/get_power"],
        f"POST /gpu/set_power_limit?{write}&power_limit_mw=200000",
        f"POST /gpu/set_persistence_mode?{write}&enabled=true",
        f"POST /gpu/set_gpu_locked_clocks?{write}&min_clock_mhz=780&max_clock_mhz=990",
        f"POST /gpu/set_mem_locked_clocks?{write}&min_clock_mhz=405&max_clock_mhz=405",
        *[f"POST /gpu/reset_{which}locked_clocks?{write}" for which in ("gpu_", "mem_", "")],
        "GET /lease/list",
        f"POST /lease/renew?lease={lease['lease']}&duration_s=600",
        f"POST /lease/close?lease={lease['lease']}",
        "POST /lease/end_job?job_id=7",
    ]:
        yield call.partition("?")[0], send(client, *call.split())
    for path in ("/gpu/stream_power", "/cpu/stream_power"):
        with closing(client.events(path)) as events:
            yield f"GET {path}", next(events)


def tuning_answers(client):
    """As for the daemon."""
    answers = []

    def call(route, body=None, job=None):
        answer = send(client, *route.format(job=job).split(), body)
        answers.append((route.partition("?")[0], answer))
        return answer

    call("POST /jobs", BATCH_JOB)
    trial = call("GET /jobs/batch_size?job_id=job-1")
    call("POST /report", trial | {"time": 2, "energy": 200, "metric": 0.1, "current_epoch": 1})
    call("PATCH /trials", trial)
    call("DELETE /jobs?job_id=job-1")

    job = call(
        "POST /register_job", {"pp_degree": 1, "dp_degree": 1, "tp_degree": 1, "world_size": 1}
    )
    rank = {"rank": 0, "dp_rank": 0, "pp_rank": 0, "tp_rank": 0}
    call("POST /register_rank/{job}", rank | {"available_frequencies": [1400, 700]}, job)
    one_stage = re.sub(r"(?m)^1,.*\n", "", (FIXTURES / "pipeline-profile-v1.csv").read_text())
    query = "microbatches=2&schedule=1f1b&chunks=1&blocking_power_w=50"
    call("POST /profile/{job}?" + query, one_stage, job)
    call("GET /schedule/{job}?rank=0", job=job)
    call("POST /straggler/{job}", {"slowdown": 1.5, "dp_rank": 0}, job)
    call("POST /result/{job}", {"rank": 0, "iter_time": [1.5], "iter_energy": [7]}, job)
    for route in ("GET /result/{job}", "GET /status/{job}", "GET /plan/{job}?dp_rank=0"):
        call(route, job=job)
    return answers


def metrics(site):
    with every_device(site), inference_server(tokens_per_s=100) as url:
        with daemon_of(site) as client:
            yield from series_of("gputallyd", client, "dram_power_watts")
        watch = "watch --quiet --gpm --interval 0.1 --idle-power 50 --units-url " + url
        site.env |= SLURM | {"CUDA_VISIBLE_DEVICES": "0"}
        with site.serving(watch) as client:
            slowest = ["job_work_total", "gpu_sm_active_ratio", "dram_power_watts"]
            yield from series_of("gputally watch", client, *slowest)

        sysfs.jetson(site.folder / "jetson", {"VDD_IN": 10})
        site.env["GPUTALLY_SYSTEM_ROOT"] = str(site.folder / "jetson")
        with site.serving(f"{watch} --units-metric absent_total") as client:
            yield from series_of("gputally watch", client, "board_energy_joules_total", "warning")


def series_of(server, client, *awaited):
    def whole_scrape():
        text = client.get("/metrics").text
        return all(f"gputally_{name}" in text for name in awaited) and text

    text = wait_until(whole_scrape)
    for name, kind in re.findall(r"^# TYPE (\w+) (\w+)", text, re.MULTILINE):
        yield f"{server} {name} {kind}"
    for name, labels in re.findall(r"^(\w+)\{(.*)\}", text, re.MULTILINE):
        for label in re.findall(r'(?:^|",)(\w+)="', labels):
            is_of_job = label.startswith(("hpc_", "hostname"))
            yield f"{server} {'*' if is_of_job else name}{{{label}}}"
