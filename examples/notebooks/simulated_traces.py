"""Writes small, simulated files in the shape of the Acme and SuperCloud traces.

They have the real files' names, columns and quirks. Their values are drawn at random, and say
nothing about either cluster.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

# A type's share of the jobs, its sizes in GPUs, and its median run and wait in seconds.
ACME_TYPES = {
    "Eval": (0.62, [1, 1, 1, 2, 4, 8], 120, 90),
    "Pretrain": (0.03, [32, 64, 128, 256, 512, 1024], 1200, 20),
    "SFT": (0.13, [8, 8, 16, 32, 64], 900, 15),
    "MLLM": (0.04, [4, 8, 16, 32, 64], 1500, 10),
    "Debug": (0.04, [1, 8, 8, 32, 128], 200, 5),
    "Other": (0.14, [1, 1, 2, 8, 8, 16], 400, 8),
}


def write_acme(folder: Path, seed: int = 1) -> Path:
    """Returns a folder like AcmeTrace's `data`."""
    random = np.random.default_rng(seed)
    for part in ("job_trace", "utilization/seren", "utilization/kalos", "utilization/ipmi"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    _seren_jobs(random).to_csv(folder / "job_trace/trace_seren.csv", index=False)
    _kalos_jobs(random).to_csv(folder / "job_trace/trace_kalos.csv", index=False)
    _write_utilisation(random, folder / "utilization/kalos", "172.31.0", busy_share=0.75)
    power = _write_utilisation(random, folder / "utilization/seren", "10.140.0", busy_share=0.65)
    _write_ipmi(random, folder / "utilization/ipmi", power)
    return folder


def _acme_jobs(random: np.random.Generator, types: list[str], count: int, zone: str) -> Any:
    shares = np.array([ACME_TYPES[name][0] for name in types])
    kinds = random.choice(types, count, p=shares / shares.sum())
    gpus = np.array([random.choice(ACME_TYPES[kind][1]) for kind in kinds])
    medians_s = np.array([ACME_TYPES[kind][2:] for kind in kinds])
    run_s, wait_s = (medians_s * random.lognormal(0, 1.7, (count, 2))).astype(int).T
    submit_s = np.sort(random.integers(0, 180 * 86400, count))
    origin = pd.Timestamp(f"2023-03-01 00:00{zone}")
    return pd.DataFrame(
        {
            "job_id": 5_000_000 + np.arange(count),
            "user": [f"u{number:04x}" for number in random.zipf(1.4, count) % 150],
            "node_num": -(-gpus // 8),
            "gpu_num": gpus,
            "cpu_num": 16 * gpus,
            "type": kinds,
            "state": random.choice(["COMPLETED", "CANCELLED", "FAILED"], count, p=[0.5, 0.1, 0.4]),
            "submit_time": origin + pd.to_timedelta(submit_s, unit="s"),
            "start_time": origin + pd.to_timedelta(submit_s + wait_s, unit="s"),
            "end_time": origin + pd.to_timedelta(submit_s + wait_s + run_s, unit="s"),
            "duration": run_s,
            "queue": wait_s,
            "gpu_time": (gpus * run_s).astype(float),
        }
    )


def _seren_jobs(random: np.random.Generator) -> Any:
    jobs = _acme_jobs(random, list(ACME_TYPES), 4000, "+08:00")
    jobs.loc[::5, ["type", "gpu_num", "gpu_time"]] = "CPU", 0, 0.0
    jobs.loc[::19, "state"] = "PREEMPTED"  # The trace's own notes list no such state.
    return jobs


def _kalos_jobs(random: np.random.Generator) -> Any:
    jobs = _acme_jobs(random, ["Eval", "Pretrain", "Debug", "Other"], 2000, "+00:00")
    jobs["job_id"] = [f"dlc{number:013x}" for number in random.integers(2**50, size=len(jobs))]
    jobs.insert(5, "mem_per_pod_GB", 1000)
    jobs.insert(6, "shared_mem_per_pod", 100.0)
    jobs.insert(12, "fail_time", jobs.end_time.where(jobs.state == "FAILED"))
    jobs.insert(13, "stop_time", jobs.end_time.where(jobs.state == "CANCELLED"))
    jobs["duration"] += jobs.queue  # Kalos's durations include the wait.
    jobs["gpu_time"] = (jobs.gpu_num * jobs.duration).astype(float)
    jobs["queue"] = jobs.queue.astype(float)
    return jobs


def _write_utilisation(
    random: np.random.Generator, folder: Path, network: str, busy_share: float
) -> Any:
    """A wide file for each metric. Returns the GPUs' power."""
    times = pd.date_range("2023-05-01 08:00+08:00", periods=240, freq="15s", name="Time")
    nodes = [f"{network}.{host}" for host in range(10, 16)]
    gpus = [f"{node}-{index}" for node in nodes for index in range(8)]

    def per_spell(values: Any) -> Any:
        return values.repeat(20, axis=0).repeat(8, axis=1)

    def noise(spread: float) -> Any:
        return random.normal(0, spread, (len(times), len(gpus)))

    spells = (len(times) // 20, len(nodes))
    busy = per_spell(random.random(spells) < busy_share)
    load = busy * (per_spell(random.beta(4, 4, spells)) + noise(0.08)).clip(0.01, 1)
    used_mib = (busy * per_spell(random.beta(4, 2, spells)) * 81_000).round()
    power_w = (62 + 480 * load + noise(3))[::2].repeat(2, axis=0)  # It is refreshed every 30 s.
    xids = np.zeros_like(load)
    xids[150:, 3] = 43  # The gauge keeps its last code.
    metrics = {
        "GPU_UTIL": (busy * (75 + 45 * load + noise(6)).clip(0, 100)).round(),
        "SM_ACTIVE": 100 * load,
        "PIPE_TENSOR_ACTIVE": 55 * load**1.3,
        "FB_USED": used_mib,
        "FB_FREE": 81_250 - used_mib,
        "POWER_USAGE": power_w,
        "GPU_TEMP": (30 + 38 * load + noise(3)).round(),
        "MEMORY_TEMP": (35 + 45 * load + noise(3)).round(),
        "XID_ERRORS": xids,
        "NODE_CPU_UTILIZATION": (1 + 25 * load**2)[:, ::8],
        "NODE_MEMORY_UTILIZATION": (4 + used_mib / 2500)[:, ::8],
        "NODE_IB_SEND": ((load - 0.45).clip(0) * 12_000)[:, ::8],
        "NODE_IB_RECEIVE": ((load - 0.45).clip(0) * 12_000)[:, 1::8],
    }
    for name, values in metrics.items():
        table = pd.DataFrame(values, times, nodes if name.startswith("NODE") else gpus).round(3)
        table = table.mask(random.random(table.shape) < 0.002)  # An empty cell is a lost sample.
        table.sample(frac=1, axis=1, random_state=random).to_csv(folder / f"{name}.csv")
    return pd.DataFrame(power_w, times, gpus)


def _write_ipmi(random: np.random.Generator, folder: Path, gpu_power_w: Any) -> None:
    by_node = gpu_power_w.T.groupby(lambda gpu: gpu.split("-")[0]).sum().T.resample("5min").mean()
    gpu_servers = by_node.melt(var_name="node", value_name="gpus_w", ignore_index=False)
    cpu_servers = gpu_servers.assign(node=gpu_servers.node.str.replace(".0.", ".2."), gpus_w=0)
    half = len(gpu_servers) // 2
    files = {"GPU_AB": gpu_servers[:half], "GPU_C": gpu_servers[half:], "CPU_D": cpu_servers}
    for name, servers in files.items():
        cpu_w = random.uniform(250, 480, len(servers))
        total_w = 1.08 * servers.gpus_w + cpu_w + 260
        servers[["node"]].assign(
            Sys_Total_Power=total_w,
            CPU_Power=cpu_w,
            Memory_Power=80,
            **{f"PSU{unit}_PIN": total_w * 1.1 / 6 for unit in range(1, 7)},
            PSU_IN_SUM=total_w * 1.1,
        ).round().to_csv(folder / f"{name}_Power.csv")


def write_supercloud(folder: Path, seed: int = 1) -> Path:
    """Returns a folder like the bucket's `2022-hpca`."""
    random = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    count = 3000
    users = random.zipf(1.3, count) % 120
    habits = random.dirichlet([4, 1.3, 1.4, 0.3], 120)
    jobs = pd.DataFrame(
        {
            "id_job": random.integers(10**12, 10**14, count),
            "id_user": 10**13 + 7919 * users,
            "node": [f"r{9_000_000 + host}-n851693" for host in random.integers(200, size=count)],
            "gpus": random.choice([0, 1, 2, 4, 8, 16], count, p=[0.2, 0.66, 0.1, 0.02, 0.01, 0.01]),
            "state": [random.choice([3, 4, 5, 6], p=habits[user]) for user in users],
            "start": np.sort(random.integers(90_000, 125 * 86400, count)),
            "run_s": random.lognormal(7.4, 2, count).clip(1, 4 * 86400).astype(int),
        }
    )
    jobs.loc[::150, "state"] = 1024  # Slurm's flag for a requeue.
    _scheduler_table(random, jobs).to_csv(folder / "scheduler_data.csv", index=False)
    gpus = jobs.loc[jobs.index.repeat(jobs.gpus)]
    gpus = gpus.assign(gpu_id=gpus.groupby("id_job").cumcount())
    gpus = gpus.assign(node=gpus.node + (gpus.gpu_id // 2).astype(str), gpu_id=gpus.gpu_id % 2)
    _dcgm_table(random, gpus).to_csv(folder / "dcgm.csv", index=False)
    sampled = gpus[gpus.run_s.between(40, 150) & (gpus.gpus <= 2)].head(45)
    series = pd.concat(_series(random, gpu) for gpu in sampled.itertuples())
    series.to_csv(folder / "nvidia_smi.csv", index=False)
    return folder


def _scheduler_table(random: np.random.Generator, jobs: Any) -> Any:
    submit = jobs.start - random.lognormal(1.5, 2.5, len(jobs)).clip(0, 86400).astype(int)
    tres = [f"1=4,2=38400,4=1,5=4,1002={gpus}".removesuffix(",1002=0") for gpus in jobs.gpus]
    types = ["OTHER", "LLSUB:BATCH", "LLSUB:INTERACTIVE", "LLMAPREDUCE:MAP"]
    null = "\\N"
    return pd.DataFrame(
        {
            "id_array_job": 41_161_693_674,  # "No array" is hashed too.
            "id_array_task": 4_595_979_483,
            "id_user": jobs.id_user,
            "kill_requid": 61_026_541_062,
            "nodes_alloc": (-(-jobs.gpus // 2)).clip(1),
            "nodelist": [f"['{node}0']" for node in jobs.node],
            "cpus_req": 4,
            "derived_ec": 0,
            "exit_code": np.where(jobs.state == 5, 256, 0),
            **dict.fromkeys(["gres_req", "gres_alloc", "gres_used"], null),
            **dict.fromkeys(["array_max_tasks", "array_task_pending"], 0),
            "constraints": "xeon-g6",
            "flags": 4,
            "mem_req": np.uint64(2**63 + 9600),  # The top bit means "for each CPU".
            "partition": "normal",
            "priority": 10_000,
            "state": jobs.state,
            "timelimit": 4_294_967_295,  # Unlimited.
            "time_submit": submit,
            "time_eligible": submit,
            "time_start": jobs.start,
            "time_end": jobs.start + jobs.run_s,
            "time_suspended": -1,
            "track_steps": 0,
            "tres_alloc": tres,
            "tres_req": tres,
            "job_type": random.choice(types, len(jobs), p=[0.6, 0.3, 0.06, 0.04]),
            "id_job": jobs.id_job,
        }
    )


def _dcgm_table(random: np.random.Generator, gpus: Any) -> Any:
    count = len(gpus)
    works = (gpus.gpu_id == 0) | (gpus.id_job % 5 < 3)  # Some jobs use only their first GPU.
    of_job = random.beta(0.6, 1.6, gpus.index.max() + 1)[gpus.index]
    load = works * of_job * np.where(gpus.state > 4, 0.3, 1) * random.uniform(0.9, 1, count)
    peak = (load * random.uniform(1.1, 4, count)).clip(0, 1)
    table = {
        "Node": gpus.node,
        "avgmemoryutilization_pct": 25 * load**2,
        "avgsmutilization_pct": 60 * load,  # It disagrees with smutilization_pct_avg.
        "energyconsumed_joules": 1000 * load,  # This is not watts times seconds either.
        "gpu_id": gpus.gpu_id,
        "maxgpumemoryused_bytes": 34_083_962_880
        * (peak * random.exponential(0.5, count)).clip(0, 1),
    }
    overflowing = random.uniform(0, 2147, count)
    figures = {
        "memoryutilization_pct": (40 * load**2, 70 * peak**2),
        "pcierxbandwidth_megabytes": (overflowing, (1.3 * overflowing).clip(0, 2147)),
        "pcietxbandwidth_megabytes": (0.9 * overflowing, (1.1 * overflowing).clip(0, 2147)),
        "powerusage_watts": (26 + 190 * load, 28 + 240 * peak),
        "smutilization_pct": (100 * load, 100 * peak),
    }
    has_reading = random.random(count) > 0.01  # Without one, the row is all zeros.
    for name, (mean, most) in figures.items():
        table |= {f"{name}_avg": mean * has_reading, f"{name}_max": most * has_reading}
        table[f"{name}_min"] = 0
    table["maxgpumemoryused_bytes"] *= has_reading
    return pd.DataFrame(table).round().assign(totalexecutiontime_sec=gpus.run_s, id_job=gpus.id_job)


def _series(random: np.random.Generator, gpu: Any) -> Any:
    """A sample every 100 ms, in phases of work and of rest."""
    count = 10 * gpu.run_s
    lengths = (random.lognormal([1.5, 3], random.uniform(0.5, 1.4), (count, 2)) + 1).astype(int)
    active = np.tile([0, 1], count).repeat(lengths.ravel())[:count]
    load = active * random.normal(random.uniform(0.3, 0.9), 0.1, count).clip(0.02, 1)
    used_mib = np.linspace(random.uniform(0.4, 1), 1, count) * random.uniform(1000, 30_000)
    return pd.DataFrame(
        {
            "timestamp": gpu.start + np.arange(count) / 10,
            "gpu_index": gpu.gpu_id,
            "utilization_gpu_pct": (100 * load).astype(int),
            "utilization_memory_pct": (50 * load**2).astype(int),
            "memory_free_MiB": 32_510 - used_mib.astype(int),
            "memory_used_MiB": used_mib.astype(int),
            "temperature_gpu": 45,
            "temperature_memory": 43,
            "power_draw_W": (26 + 190 * load).round(2),
            "pcie_link_width_current": 16,
            "Node": gpu.node,
            "id_job": gpu.id_job,
        }
    )
