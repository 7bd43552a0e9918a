"""`srun gputally run`, with made-up environments for any number of nodes."""

import os
import signal
import time

import pytest
from daemons import gputallyd  # noqa: F401
from runs import WAITS, rank_env, warnings
from standin import amd_smi
from standin.nvml import Gpu
from standin.sysfs import Rapl
from waits import wait_until


@pytest.fixture
def step(start, request):
    """Starts ranks that see the GPUs in `visible`, on a node for each of `drivers`."""

    def launch(drivers, visible, *flags):
        runs = []
        for rank, gpus in enumerate(visible):
            env = rank_env(rank, len(visible), len(drivers), CUDA_VISIBLE_DEVICES=gpus)
            env["SLURM_CLUSTER_NAME"] = request.node.name[-40:]
            runs.append(start(*flags, *WAITS, env=drivers[int(env["SLURM_NODEID"])].env | env))
        return [run.ready() for run in runs]

    return launch


def end_all(runs):
    time.sleep(1)
    for run in runs:
        run.end()
    return [run.wait().words for run in runs]


def living_measurers(runs):
    return [run for run in runs if len(run.children()) == 3]


def watts(summary):
    return [pytest.approx(gpu["mean_power_w"], rel=0.1) for gpu in summary["gpus"]]


@pytest.mark.parametrize(
    "visible",
    [["0,1"], ["0,1"] * 4, ["0", "1"], ["1", "1", "0", "0"], ["0", "0,1", ""]],
    ids=["alone", "all", "bound", "shared", "mixed"],
)
def test_more_ranks_change_no_total(step, nvidia, tmp_path, visible):
    driver = nvidia(Gpu(power_w=150), Gpu(power_w=300), Gpu(power_w=400))
    runs = step([driver], visible, "--record", "rec")
    wait_until(lambda: len(living_measurers(runs)) == 1)
    assert sum("GPU energy" in words for words in end_all(runs)) == 1
    summary = runs[0].summary
    assert [gpu["uuid"] for gpu in summary["gpus"]] == [driver.uuid(0), driver.uuid(1)]
    assert watts(summary) == [150, 300]
    assert summary["gpu_energy_j"] == pytest.approx(450 * summary["elapsed_s"], rel=0.25)
    assert [rank["rank"] for rank in summary["ranks"]] == list(range(len(visible)))
    assert summary["complete"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["rec", "summary.json"]
    assert len(list((tmp_path / "rec").iterdir())) == 1


def test_ranks_that_a_cgroup_confines_each_bring_their_gpu(start, nvidia):
    own = [
        nvidia(Gpu(power_w=w, uuid=f"GPU-{w:08}-0000-0000-0000-000000000001")) for w in (150, 300)
    ]
    runs = [
        start(*WAITS, env=own[rank // 2].env | rank_env(rank, 4, CUDA_VISIBLE_DEVICES=0)).ready()
        for rank in range(4)
    ]
    wait_until(lambda: len(living_measurers(runs)) == 2)
    end_all(runs)
    assert [gpu["label"] for gpu in runs[0].summary["gpus"]] == ["GPU 0", "GPU 1"]
    assert watts(runs[0].summary) == [150, 300]


@pytest.mark.parametrize(
    "held", [[[0], [1], [1]], [[0, 1], [1, 2], [2, 0]]], ids=["apart", "overlapping"]
)
def test_slices_of_one_gpu_add_up_once_each(step, nvidia, gputally, tmp_path, held):
    sevenths = [2, 2, 1, 2]
    driver = nvidia(Gpu(power_w=280, slices=sevenths))
    visible = [",".join(driver.slice_uuid(0, k) for k in slices) for slices in held]
    runs = step([driver], visible, "--record", "rec")
    wait_until(lambda: len(living_measurers(runs)) == 1)
    end_all(runs)
    [gpu] = runs[0].summary["gpus"]
    share = sum(sevenths[k] for k in set().union(*held)) / 7
    assert (gpu["basis"], gpu["share"]) == ("apportioned", pytest.approx(share))
    assert gpu["mean_power_w"] == pytest.approx(280 * share, rel=0.15)
    recorded_j = gputally.report(tmp_path / "rec")["telemetry"]["energy_j"]
    assert recorded_j == pytest.approx(gpu["energy_j"], rel=0.05)


@pytest.mark.parametrize(
    "told_by", ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "flag", "cgroup"]
)
def test_ranks_on_the_two_dies_of_one_gpu_add_up(start, gputally, tmp_path, told_by):
    runs = []
    for rank in range(2):
        dies = amd_smi.mi250(500)
        dies[1 - rank].is_allowed = told_by != "cgroup"
        env = amd_smi.machine(tmp_path / f"root{rank}", *dies) | rank_env(rank, 2)
        env |= {told_by: str(rank)} if told_by.isupper() else {}
        flags = ["--devices", rank] if told_by == "flag" else []
        runs.append(start("--record", "rec", *flags, *WAITS, env=env).ready())
    end_all(runs)
    [gpu] = runs[0].summary["gpus"]
    assert (gpu["share"], gpu["mean_power_w"]) == (1, pytest.approx(500, rel=0.25))
    recorded_j = gputally.report(tmp_path / "rec")["telemetry"]["energy_j"]
    assert recorded_j == pytest.approx(gpu["energy_j"], rel=0.05)


@pytest.mark.parametrize("visible", [["0,1", "1"], ["1", "0,1"]])
def test_a_die_adds_nothing_to_its_whole_gpu(start, gputally, tmp_path, visible):
    env = amd_smi.machine(tmp_path / "root", *amd_smi.mi250(500))
    runs = [
        start(
            "--record", "rec", *WAITS, env=env | rank_env(rank, 2, ROCR_VISIBLE_DEVICES=dies)
        ).ready()
        for rank, dies in enumerate(visible)
    ]
    end_all(runs)
    [gpu] = runs[0].summary["gpus"]
    assert (gpu["share"], gpu["mean_power_w"]) == (1, pytest.approx(500, rel=0.15))
    recorded_j = gputally.report(tmp_path / "rec")["telemetry"]["energy_j"]
    assert recorded_j == pytest.approx(gpu["energy_j"], rel=0.05)


def test_a_second_die_brings_no_second_cpu_from_the_daemon(start, gputallyd, tmp_path):  # noqa: F811
    with Rapl(tmp_path / "node") as rapl:
        rapl.zone("intel-rapl:0", "package-0")
        node = {"GPUTALLY_SYSTEM_ROOT": str(tmp_path / "node")}
        env = gputallyd("--enable", "cpu-read", env=node).env
        env |= amd_smi.machine(tmp_path / "job", *amd_smi.mi250(500))
        runs = [
            start(
                "--record", "rec", *WAITS, env=env | rank_env(rank, 2, ROCR_VISIBLE_DEVICES=rank)
            ).ready()
            for rank in range(2)
        ]
        end_all(runs)
    [recording] = (tmp_path / "rec").iterdir()
    assert recording.read_text().count("# device kind=cpu") == 1


def test_a_rank_leaves_without_waiting_and_the_last_tells_all(step, nvidia):
    host, other = step([nvidia(Gpu())], ["0", "0"])
    assert host.end(9).wait(9).stderr == ""
    assert not host.summary_path.exists()
    assert "exit status 9 in rank 0" in other.end().wait().words
    assert other.summary["exit_code"] == 9


def test_a_ranks_next_run_is_no_part_of_the_last(start, nvidia, tmp_path):
    driver = nvidia(Gpu())

    def begin(rank, page):
        env = driver.env | rank_env(rank, 2, CUDA_VISIBLE_DEVICES=0)
        return start("--html", page, *WAITS, env=env).ready()

    quick, slow = begin(0, "a.html"), begin(1, "a.html")
    quick.end().wait()
    quick = begin(0, "b.html")
    assert [rank["exit_code"] for rank in slow.end(3).wait(3).summary["ranks"]] == [0, 3]
    slow = begin(1, "b.html")
    quick.end(4).wait(4)
    assert [rank["exit_code"] for rank in slow.end(5).wait(5).summary["ranks"]] == [4, 5]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.html", "b.html", "summary.json"]


def test_a_file_that_only_some_ranks_name_is_not_dropped_in_silence(start):
    runs = [start("--html", f"{n}.html", *WAITS, env=rank_env(n, 2)).ready() for n in range(2)]
    end_all(runs)
    assert "outputs-differ" in warnings(runs[0].summary)


def test_nodes_merge_into_one_summary(step, nvidia, tmp_path):
    drivers = [nvidia(Gpu(power_w=w)) for w in (150, 250, 350)]
    runs = step(drivers, ["0"] * 6, "--units", 1000, "--price-per-kwh", 2)
    [told] = [words for words in end_all(runs) if words]
    summary = runs[0].summary
    assert [gpu["label"] for gpu in summary["gpus"]] == ["n0 GPU 0", "n1 GPU 0", "n2 GPU 0"]
    assert (watts(summary), summary["complete"]) == ([150, 250, 350], True)
    assert summary["work"]["gpu_j_per_unit"] == pytest.approx(summary["gpu_energy_j"] / 1000)
    assert summary["cost"]["electricity"] == pytest.approx(2 * summary["gpu_energy_j"] / 3.6e6)
    assert "Job 77.0, 3 nodes, 6 ranks" in told
    assert [path.name for path in tmp_path.iterdir()] == ["summary.json"]


def test_a_silent_node_is_named_and_added_if_it_comes_later(step, nvidia, tmp_path):
    early, late = step([nvidia(Gpu()), nvidia(Gpu())], ["0", "0"])
    assert "1 of 2 nodes, without n1" in early.end(1).wait(1).words
    assert (early.summary["complete"], len(early.summary["gpus"])) == (False, 1)
    assert "ranks-missing" not in warnings(late.end().wait().summary)
    assert (late.summary["complete"], len(late.summary["gpus"])) == (True, 2)
    assert [path.name for path in tmp_path.iterdir()] == ["summary.json"]


def test_a_killed_rank_is_named(step, nvidia):
    killed, other = step([nvidia(Gpu())], ["0", "0"])
    os.killpg(killed.pid, signal.SIGKILL)
    killed.wait(-signal.SIGKILL)
    summary = other.end().wait().summary
    assert [rank["exit_code"] for rank in summary["ranks"]] == [None, 0]
    assert (summary["exit_code"], summary["gpu_energy_j"] > 0) == (None, True)
    assert "rank 0" in warnings(summary)["ranks-killed"]["text"]


def test_ranks_outlive_their_nodes_sampler(step, nvidia):
    runs = step([nvidia(Gpu())], ["0", "0"])
    wait_until(lambda: len(living_measurers(runs)) == 1)
    os.kill(living_measurers(runs)[0].children()[0], signal.SIGKILL)
    end_all(runs)
    summary = runs[0].summary
    assert (summary["gpu_energy_j"], "measuring-died" in warnings(summary)) == (None, True)


BATCH = {"SLURM_JOB_ID": "77", "SLURM_JOB_NUM_NODES": "4", "SLURM_NTASKS": "8", "SLURM_PROCID": "0"}
SALLOC = {"SLURM_JOB_ID": "77", "SLURM_JOB_NUM_NODES": "1", "SLURM_JOB_NODELIST": "elsewhere"}
OURS = "gputally run --summary summary.json --"


@pytest.mark.parametrize(
    ("env", "command", "text", "line"),
    [
        (
            BATCH,
            [
                "srun",
                "-N",
                "4",
                "-l",
                "--gres",
                "gpu:2",
                "-n8",
                "--exact",
                "python",
                "a b.py",
                "-x",
            ],
            "one node of 4",
            f"srun -N 4 -l --gres gpu:2 -n8 --exact {OURS} python 'a b.py' -x",
        ),
        (BATCH, ["true", "x"], "one node of 4", f"srun {OURS} true x"),
        (BATCH, ["sh", "-c", ":"], "one node of 4", f"srun {OURS} PROGRAM"),
        ({}, ["srun", "--nodes=2", "a"], "not the job's nodes", f"srun --nodes=2 {OURS} a"),
        (SALLOC, ["srun", "a"], "not the job's nodes", f"srun {OURS} a"),
        ({}, ["sbatch", "job.sh"], "called sbatch", f"srun {OURS} PROGRAM"),
        ({}, ["torchrun", "--nnodes", "3", "a.py"], "one node of 3", "gputally report DIR"),
        ({}, ["torchrun", "--nnodes=2:4", "a.py"], "one node of 2", "gputally report DIR"),
    ],
)
def test_around_a_launch_it_gives_the_right_line(start, save, env, command, text, line):
    launcher = save("#!/bin/sh\n", f"bin/{command[0]}")
    launcher.chmod(0o700)
    path = os.pathsep.join([str(launcher.parent), os.environ["PATH"]])
    run = start(*command, env=env | {"PATH": path}).wait()
    notice = warnings(run.summary)["nodes-unmeasured"]
    assert (text in notice["text"], notice["command"]) == (True, line)
    assert (line in run.stderr, run.summary["complete"]) == (True, False)


def test_a_batch_script_on_one_node_waits_for_no_other_rank(start):
    summary = start("true", env=BATCH | {"SLURM_JOB_NUM_NODES": "1"}).wait().summary
    assert (summary["job_id"], summary["complete"]) == ("77", True)
