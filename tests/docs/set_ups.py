"""What each reference page takes for granted: its files, other programs, servers and names.

A page's text is changed only to name the test's own servers and folders, to fit its made-up data,
or to end sooner.
"""

import gzip
import json
import platform
import shutil
import sys
import time
from pathlib import Path

import pytest
from daemons import issue_token
from install.installed import built
from markdown_pages import ROOT
from nsys_exports import MS, Export
from pipeline_model import made_up_profile, profile_text
from predicting import CONFIGS, SMALL
from prometheus_servers import Reply, program_or_skip, stand_in
from runs import rank_env
from standin import profilers
from standin.rate_providers import Providers, this_hour_s
from standin.slurm_commands import job
from watchers import inference_server

TRAIN_PY = """\
import gzip, os
import gputally
from examples.guides.train import made_up_trace

for step in range(1, int(os.environ.get("STEPS", 10)) + 1):
    gputally.simulate_work(0.02)
    print("step", step, flush=True)
if folder := os.environ.get("GPUTALLY_CAPTURE"):
    rank = os.environ.get("RANK") or os.environ.get("OMPI_COMM_WORLD_RANK", 0)
    with gzip.open(f"{folder}/rank{rank}.pt.trace.json.gz", "wt") as file:
        file.write(made_up_trace(10_000))
"""
RESNET_TXT = """\
----------------------------------------------------------------
        Layer (type)               Output Shape         Param #
================================================================
            Conv2d-1         [-1, 64, 112, 112]           9,408
              ReLU-2         [-1, 64, 112, 112]               0
 AdaptiveAvgPool2d-3             [-1, 64, 1, 1]               0
            Linear-4                 [-1, 1000]          65,000
================================================================
Total params: 74,408
"""
USUAL_NAMES = """\
import functools, itertools
import gputally

def train_step(*_):
    gputally.simulate_work(0.02)

train = evaluate = train_step
loader = [[0] * 32] * 60
"""
METER = "meter = gputally.Meter()\n"
SHORT_TRIALS = "cooldown_s=0, warmup_s=0.1, trial_s=0.3, budget_s=2"

SET_UPS = {}


def for_pages(*names):
    def register(function):
        for name in names:
            SET_UPS.setdefault(name, []).append(function)
        return function

    return register


def set_up(page, reader):
    shutil.copytree(reader.fixture("usual_files"), reader.folder, dirs_exist_ok=True)
    reader.env["GPUTALLY_SIMULATE"] = "1"
    reader.before["python"] = USUAL_NAMES
    for function in SET_UPS.get(page.name, []):
        function(reader)


def save_capture(path, kernel_ms):
    export = Export()
    for step in range(3):
        start = step * 10 * MS
        export.kernel("gemm", start + MS, start + (1 + kernel_ms) * MS, launched=start)
    path.parent.mkdir(exist_ok=True)
    export.save(path)


@pytest.fixture(scope="session")
def usual_files(inputs_of_commands, tmp_path_factory):
    folder = tmp_path_factory.mktemp("usual")
    copies = {
        "jobs.txt": ["jobs.txt", "exports/jobs.txt", "corrected.txt", "november.txt"],
        "samples.csv": ["samples/gpus.csv"],
        "runs.csv": ["runs.csv"],
        "trace.json": ["ranks/rank0.json", "captures/rank0.json"],
        "job.sbatch": ["job.sbatch"],
        "key": ["key"],
        "limits.json": ["profile.json"],
    }
    for source, names in copies.items():
        for name in names:
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copy(inputs_of_commands / source, folder / name)
    texts = {
        "train.py": TRAIN_PY,
        "config.json": SMALL.read_text(),
        "bert.json": json.dumps(CONFIGS["bert"]),
        "resnet.txt": RESNET_TXT,
        "profile.csv": profile_text(made_up_profile([1, 1.2], range(1410, 840, -90))),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    (folder / "trace.json.gz").write_bytes(
        gzip.compress((inputs_of_commands / "trace.json").read_bytes())
    )
    for name in ("before.sqlite", "rank0.sqlite", "main/rank0.sqlite", "branch/rank0.sqlite"):
        save_capture(folder / name, kernel_ms=8)
    save_capture(folder / "after.sqlite", kernel_ms=6)
    return folder


@for_pages("profile-record.md", "recordings.md", "run.md")
def launchers(reader):
    step = " ".join(f"{name}='{value}'" for name, value in rank_env(0, 1).items())
    reader.program("srun", f'{step} exec "$@"')
    reader.program("sbatch", f"cat >submitted; {shutil.which('bash')} -n submitted")
    for name, own_words, rank, size in [
        ("mpirun", 2, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("torchrun", 3, "RANK", "WORLD_SIZE"),
    ]:
        reader.program(
            name,
            f"""ranks=$2; shift {own_words}
            for ((n = 0; n < ranks; n++)); do {rank}=$n {size}=$ranks "$@" & pids+=($!); done
            for pid in "${{pids[@]}}"; do wait "$pid"; done""",
        )
    reader.program("./solve", "exec python train.py")


@for_pages("daemon.md", "serve.md")
def curl_that_fails_on_a_refusal(reader):
    reader.program("curl", f'exec "{program_or_skip("curl")}" --disable --fail-with-body "$@"')


@for_pages("library.md", "rates.md")
def electricity_maps(reader):
    providers = reader.keep(Providers())
    providers.hours = {this_hour_s() + 3600 * hour: 380 for hour in (-1, 0)}
    reader.env |= providers.env
    # The variables lead it to the stand-in.
    reader.changes["electricity-maps:DE"] = "electricity-maps:DE"


def vllm_address(reader):
    return reader.keep(inference_server(1000)).removeprefix("http://")


def two_daemons(reader):
    """Their addresses, and a token for both."""
    key = reader.folder / "key"
    flags = ["--mode", "tcp", "--enable", "gpu-read", "--signing-key-path", key]
    daemons = [reader.fixture("gputallyd")(*flags, env={"GPUTALLY_SIMULATE": "2"}) for _ in "12"]
    reader.env["GPUTALLYD_TOKEN"] = issue_token(key, scopes="gpu-read")
    return [f"127.0.0.1:{daemon.port}" for daemon in daemons]


def dcgm_series(begin_s, **labels):
    readings = {"GPU_UTIL": 80, "POWER_USAGE": 300, "FB_USED": 3000}
    labels |= {"gpu": "0", "Hostname": "g1", "modelName": "NVIDIA A100-SXM4-40GB"}
    times_ms = [1000 * (begin_s + 60 * minute) for minute in range(120)]
    return [
        ({"__name__": f"DCGM_FI_DEV_{name}"} | labels, [(at_ms, value) for at_ms in times_ms])
        for name, value in readings.items()
    ]


@for_pages("actions.md")
def a_week_with_waste(reader):
    reader.program("sendmail", 'read -r subject; echo "To $1: $subject"')
    # The example cluster's last week, and not the calendar's.
    reader.changes["--since now-7days"] = "--since 2025-03-25"


@for_pages("batch-size.md")
def a_recurring_job(reader):
    reader.before["python"] += "make_model = lambda size, lr: 0.95\n"
    reader.before["python"] += "train_and_evaluate = lambda model: train_step() or model\n"
    reader.program("./train", "echo 4 100 20000 >totals.txt")
    keys = [f"cifar100,shufflenetv2,adadelta,{size}" for size in (512, 1024)]
    header = "dataset,network,optimizer,batch_size"
    training = [f"{header},target_metric,target_epoch", *(f"{key},0.6,20" for key in keys)]
    power = [f"{header},power_limit,time_per_epoch,average_power"]
    power += [f"{key},250,10,200" for key in keys]
    reader.write("summary_train.csv", "\n".join(training))
    reader.write("summary_power_v100.csv", "\n".join(power))


@for_pages("callbacks.md")
def a_plain_loop(reader):
    reader.before["python"] += (
        "import types\nwandb = types.SimpleNamespace(log=print)\nepochs = 1\n"
    )


@for_pages("daemon.md")
def a_daemon_with_a_lease(reader):
    daemon = reader.fixture("gputallyd")(env={"GPUTALLY_SIMULATE": "1"})
    call = '{} -X POST "http://localhost'
    reader.changes[call.format("/run/gputallyd/gputallyd.sock")] = call.format(daemon.socket_path)
    reader.changes["9f2c41d07be3a655"] = daemon.open_lease()
    reader.env["SLURM_JOB_ID"] = "1234"


@for_pages("dask.md")
def a_scheduler(reader):
    reader.before["python"] += """
import dask, distributed
cluster = distributed.LocalCluster(
    n_workers=1, threads_per_worker=2, processes=False, protocol="tcp", scheduler_port=0,
    host="127.0.0.1", dashboard_address="127.0.0.1:0", scheduler_kwargs={"dashboard": False},
)
"""
    reader.changes['"tcp://scheduler:8786"'] = "cluster.scheduler_address"
    reader.changes["/project/telemetry"] = "samples"


@for_pages("devices.md")
def a_checkout(reader):
    del reader.env["GPUTALLY_SIMULATE"], reader.env["LD_LIBRARY_PATH"]
    (reader.folder / "build").symlink_to(ROOT / "build")
    # The second GPU's counter is meant to fail the check.
    reader.changes["doctor --check"] = "doctor --check --duration 2 && exit 1 || test $? = 3"
    reader.changes["gputally watch"] = "gputally watch --count 1"


@for_pages("doctor.md")
def a_short_check(reader):
    reader.changes["--check"] = "--check --duration 2"


@for_pages("history-telemetry.md")
def a_prometheus(reader):
    series = dcgm_series(int(time.time()) - 9000)
    url, _ = reader.keep(stand_in(lambda request: Reply(body=request.reply_of_version_3(series))))
    reader.changes["--prometheus http://prometheus:9090"] = f"--prometheus {url}"
    reader.changes["/var/log/gpus/2025-03-15/"] = "samples/"


@for_pages("install.md")
def what_make_dist_leaves(reader):
    modules = Path("/usr/lib/modulecmd.tcl")
    if not modules.exists():
        pytest.skip("Debian's environment-modules is not installed")
    tarball = built("*.tar.gz")
    (reader.folder / tarball.name).symlink_to(tarball)
    (reader.folder / "dist").symlink_to(built("*.whl").parent)
    (reader.folder / "modulefiles").mkdir()
    reader.allow("tar", "gzip")
    reader.prepare(f'"{ROOT}/build/env/bin/python" -m venv --without-pip venv')
    reader.program("pip", f'exec "{sys.executable}" -m pip --python venv/bin/python "$@"')
    reader.env |= {"PIP_NO_INDEX": "1", "MODULEPATH": str(reader.folder / "modulefiles")}
    reader.before["sh"] = f'module() {{ code=$({modules} sh "$@"); eval "$code"; }}\n'
    reader.changes |= {"/apps/": "$PWD/", "x86_64": platform.machine()}


@for_pages("job.md")
def job_1234_everywhere(reader):
    start = int(time.time()) - 9000
    end = start + 7200
    # An array's last task has the array's own raw id.
    reader.slurm.change(jobs=[job(1234, start, end, JobID="1234_7")])
    reader.write(
        "jobs.txt",
        "JobID|User|State|AllocTRES|NodeList|Submit|Start|End\n"
        f"1234|ada|COMPLETED|gres/gpu=1|g1|{start}|{start}|{end}\n",
    )
    rows = [f"{at},g1,0,80\n" for at in range(start, end, 60)]
    reader.write("dcgm.csv", "timestamp,Hostname,gpu,DCGM_FI_DEV_GPU_UTIL\n" + "".join(rows))


@for_pages("job.md", "query.md")
def a_store(reader):
    reader.prepare("gputally import --store history.db jobs.txt samples")


@for_pages("library.md")
def an_inference_server_and_a_log(reader):
    reader.before["python"] += """
send_requests = lambda: gputally.simulate_work(1)
earlier = gputally.Meter(log="log.csv")
with earlier.window("step"):
    train_step()
earlier.flush_log()
"""
    reader.changes["localhost:8000"] = vllm_address(reader)
    reader.changes["(meter, train_step)"] = f"(meter, train_step, {SHORT_TRIALS})"


@for_pages("pipeline-training.md")
def the_last_rank_of_four(reader):
    reader.before["python"] += """
import types
stage = 3
loader = loader[:2]
my_schedule = [(name, n) for n in range(16) for name in ("forward", "backward")]
receive = send = lambda _: None
compute = lambda _: gputally.simulate_work(0.001)
optimiser = types.SimpleNamespace(step=train_step)
"""


@for_pages("predict-inputs.md", "predict-python.md")
def pytorch(reader):
    reader.program("python", f'exec "{reader.fixture("frameworks_python")}" "$@"')
    reader.env |= {"PYTHONPATH": str(ROOT / "build/release/python"), "HF_HUB_OFFLINE": "1"}
    reader.before["python"] += "import torch\n"


@for_pages("predict-inputs.md")
def a_model_to_summarise(reader):
    reader.before["python"] += "import torchinfo\nmodel = torch.nn.Conv2d(3, 1, 1)\n"


@for_pages("predict-python.md")
def models_to_trace(reader):
    reader.before["python"] += """
import transformers
config = transformers.LlamaConfig(num_hidden_layers=1)
encoder = torch.nn.Sequential(torch.nn.Embedding(100, 64), torch.nn.Linear(64, 100))
classifier = torch.nn.Conv2d(3, 8, 3)
"""


@for_pages("predict-learning.md")
def scrapes_of_job_4711(reader):
    lines = []
    for labels, points in dcgm_series(int(time.time()) - 9000, hpc_job="4711"):
        name = labels.pop("__name__")
        inner = ",".join(f'{label}="{value}"' for label, value in labels.items())
        lines += [f"{name}{{{inner}}} {value} {at_ms}\n" for at_ms, value in points]
    reader.write("scrapes.prom", "".join(lines))
    reader.env["STEPS"] = "100"


@for_pages("profile-nvidia.md")
def nvidias_profilers(reader):
    profilers.install(reader.bin, "ncu")
    header = "ID,Process ID,Kernel Name,gpu__time_duration.sum,dram__bytes.sum"
    rows = [header, ",,,usecond,Mbyte", "0,9,axpy,1000,80"]
    reader.write("raw.csv", "".join('"' + row.replace(",", '","') + '"\n' for row in rows))
    reader.program("./app", "cat raw.csv")
    # Formats are found by content, so an export can play the report.
    reader.program("nsys", 'test "$1 $2" = "profile -o"; "${@:4}"; cp rank0.sqlite "$3.nsys-rep"')


@for_pages("rates.md")
def prices(reader):
    rows = [f"{this_hour_s() + 3600 * hour},0.25\n" for hour in range(-1, 3)]
    reader.write("prices.csv", "start,price_per_kwh\n" + "".join(rows))
    reader.before["python"] += METER


@for_pages("run.md")
def a_short_sleep(reader):
    reader.changes["sleep 12"] = "sleep 1"


@for_pages("serve.md")
def a_free_port_and_a_job(reader):
    degrees = json.dumps({"pp_degree": 2, "dp_degree": 4, "tp_degree": 1, "world_size": 8})
    serve = "gputally serve --profile profile.csv --microbatches 24 --blocking-power 84"
    reader.write("served", "")
    reader.changes[serve] = f"""{serve} --listen 0 2>>served &
        until [[ $(<served) =~ http://127.0.0.1:[0-9]+ ]]; do kill -0 $!; sleep 0.1; done
        server=$BASH_REMATCH
        JOB=$(curl -s -d '{degrees}' "$server/register_job" | sed 's/"//g')"""
    reader.changes["http://127.0.0.1:7787"] = "$server"


@for_pages("shell.md")
def man(reader):
    reader.program("man", f'PATH=$PATH:/usr/bin:/bin exec "{program_or_skip("man")}" "$@"')


@for_pages("slurm.md")
def fewer_days_to_ask_about(reader):
    reader.changes |= dict.fromkeys(["-S 2025-01-01", "-S now-365days"], "-S now-3days")


@for_pages("stable-benchmark.md")
def a_model_to_benchmark(reader):
    reader.before["python"] += f"{METER}model, batch = train_step, None\n"
    reader.changes["model(batch)"] = f"model(batch), {SHORT_TRIALS}"


@for_pages("streams.md")
def nodes_that_stream(reader):
    first, second = two_daemons(reader)
    reader.before["python"] += f"token = '{reader.env['GPUTALLYD_TOKEN']}'\n"
    reader.changes |= {
        "--daemon node1,node2,https://node3:4938": f"--daemon {first},{second} --count 1",
        '"node1"': repr(first),
        '"node2"': repr(second),
        # Both of those are now the test's.
        "PowerStreams(nodes)": "PowerStreams(nodes)",
        "in streams:": "in itertools.islice(streams, 10):",
    }


@for_pages("tune-power.md")
def a_server_to_tune(reader):
    reader.program("vllm", "sleep 1")
    reader.changes["--units-url localhost:8000"] = f"--units-url {vllm_address(reader)}"
    # It would find the profile.json of the line before, and measure nothing.
    reader.changes["examples/tuned_command.sh"] = '(cd "$(mktemp -d)"; ~/examples/tuned_command.sh)'


@for_pages("watch.md")
def things_to_watch(reader):
    reader.changes |= {
        "--simulate 4": "--simulate 4 --count 1",
        "--duration 1h": "--duration 1",
        "--units-url localhost:8000": f"--units-url {vllm_address(reader)} --count 1",
        "--daemon node1,node2": f"--daemon {','.join(two_daemons(reader))} --count 1",
        "--listen 0.0.0.0:9410": "--listen 127.0.0.1:0 --count 1",
    }
