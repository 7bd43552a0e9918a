"""Actions, digests and thresholds, on clusters small enough to work out by hand."""

import csv
import email
import json

import pytest
from exports import export, row

TEN_O_CLOCK = 1_742_032_800  # 2025-03-15 10:00 UTC
HOURS = 4


def readings(busy_hours, *, util=95, hung_hours=0, memory_mib=60_000):
    """Time, utilisation, power and memory each minute: work, then a hang, then nothing."""
    for minute in range(HOURS * 60 + 1):
        time = TEN_O_CLOCK + 60 * minute
        if minute < busy_hours * 60:
            yield time, util, 300, memory_mib
        elif minute < (busy_hours + hung_hours) * 60:
            yield time, 100, 80, memory_mib
        else:
            yield time, 0, 60, 0


def samples(nodes):
    lines = ["timestamp,node,gpu_index,name,utilization_gpu_pct,power_draw_W,memory_used_MiB"]
    for node, gpus in nodes.items():
        for index, gpu in enumerate(gpus):
            lines += [f"{t},{node},{index},A100-SXM4-80GB,{u},{w},{m}" for t, u, w, m in gpu]
    return "\n".join(lines) + "\n"


def job(job_id, user, gpus=1, **cells):
    return row(job_id, user=user, gpus=gpus, hours=HOURS, nodelist=f"n{job_id}", **cells)


@pytest.fixture
def cluster(save):
    """28 GPU-hours, of which 8 + 3 are idle and 2.5 hung."""
    jobs = export(job("1", "ada", 3), job("2", "bob"), job("3", "bob"), job("4", "eve", 2))
    nodes = {
        "n1": [readings(4), readings(0), readings(0)],
        "n2": [readings(1)],
        "n3": [readings(1.5, hung_hours=2.5)],
        "n4": [readings(4), readings(4)],
    }
    return save(jobs), save(samples(nodes))


def sizes(report):
    return {each["id"]: pytest.approx(each["gpu_hours"]) for each in report["findings"]}


def letters(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_only_a_total_over_several_nodes_is_asked_for_with_gpus(gputally, save):
    tres = "cpu=4,gres/gpu=4"
    jobs = export(row("1", hours=HOURS, nodelist="n[1-2]", reqtres=tres, alloctres=tres))
    nodes = {"n1": [readings(4), readings(4)], "n2": [readings(4), readings(0)]}
    [finding] = gputally.report(save(jobs), save(samples(nodes)))["findings"]
    assert finding["command"] == "#SBATCH --gpus=3"


def test_each_fault_is_recovered_whole_and_ranked(gputally, cluster):
    report = gputally.report(*cluster)
    assert list(sizes(report).items()) == [
        ("unused-gpus", 8),
        ("idle-tails", 3),
        ("stalled-jobs", 2.5),
    ]
    assert report["findings"][0]["job_ids"] == ["1"]
    assert report["findings"][0]["command"] == "#SBATCH --gres=gpu:1"
    assert report["actions"]["recoverable_gpu_hours"] == pytest.approx(13.5)


def test_saved_energy_is_a_figure_of_its_own(gputally, save, tmp_path):
    header = "timestamp,node,gpu_index,name,utilization_gpu_pct,utilization_memory_pct,power_draw_W"
    rows = [f"{time},n1,0,A100-SXM4-80GB,98,92,380" for time, *_ in readings(HOURS)]
    inputs = save(export(job("1", "ada"))), save(export(*rows, header=header))
    (cap,) = gputally.report(*inputs)["findings"]
    # 4 h x (380 W - 70% of 400 W)
    assert (cap["id"], cap["gpu_hours"], cap["saved_gpu_kwh"]) == (
        "power-cap",
        0,
        pytest.approx(0.4),
    )

    done = gputally.run(
        "report", *inputs, "--tables", tmp_path / "t", "--html", tmp_path / "p.html"
    )
    assert "0.4 GPU kWh" in done.stdout
    assert "<strong>0.4</strong> <span>GPU kWh" in (tmp_path / "p.html").read_text()
    (listed,) = csv.DictReader((tmp_path / "t/findings.csv").read_text("utf-8-sig").splitlines())
    assert float(listed["saved_gpu_kwh"]) == pytest.approx(0.4)


def test_pods_get_advice_in_the_terms_of_kubernetes(gputally, save, tmp_path):
    def series(node, namespace, pod, gpu):
        labels = {"gpu": "0", "Hostname": node, "modelName": "NVIDIA A100-SXM4-80GB"}
        labels |= {"exported_namespace": namespace, "exported_pod": pod}
        values = list(gpu)
        return [
            {"metric": labels | {"__name__": name}, "values": [[v[0], str(v[at])] for v in values]}
            for name, at in (("DCGM_FI_DEV_GPU_UTIL", 1), ("DCGM_FI_DEV_FB_USED", 3))
        ]

    result = [
        *series("k1", "lab", "notebook-0", readings(0)),
        *series("k2", "lab", "tune-0", readings(1)),
        *series("k3", "web", "api-7d9c6b5f4-x2k8p", readings(5, util=8, memory_mib=4000)),
    ]
    reply = {"status": "success", "data": {"resultType": "matrix", "result": result}}
    path = save(json.dumps(reply))
    report = gputally.report(path, "--digest", tmp_path / "mail", "--digest-by", "account")
    assert sizes(report) == {"never-used-gpus": 4, "smaller-gpu": 4 * 6 / 7, "idle-tails": 3}
    assert [each["command"] for each in report["findings"]] == [
        "resources: {limits: {nvidia.com/gpu: 0}}",
        "resources: {limits: {nvidia.com/mig-1g.10gb: 1}}",
        "activeDeadlineSeconds: 4500",
    ]
    assert "web/api" in report["findings"][1]["evidence"]
    assert letters(tmp_path / "mail").keys() == {"lab.txt", "web.txt"}


def test_free_memory_of_other_samples_does_not_size_a_gpu(gputally, save):
    lines = ["timestamp,node,gpu_index,name,utilization_gpu_pct,memory_used_MiB,memory_free_MiB"]
    for minute in range(HOURS * 60 + 1):
        # Free memory was logged only at the start, so its mean and that of the used make 140 GiB.
        used_mib, free_mib = (0, 81_920) if minute == 0 else (61_440, "")
        lines.append(f"{TEN_O_CLOCK + 60 * minute},n1,0,A100-SXM4-80GB,5,{used_mib},{free_mib}")
    report = gputally.report(save(export(job("1", "ada"))), save("\n".join(lines) + "\n"))
    (finding,) = report["findings"]
    assert finding["id"] == "memory-bound-jobs"
    assert "of 80" in finding["evidence"]


def test_gpus_are_judged_without_jobs_or_labels(gputally, save):
    header = "timestamp,node,gpu_index,temperature_gpu,DCGM_FI_DEV_XID_ERRORS"
    rows = [
        f"{TEN_O_CLOCK + 60 * minute},n1,{gpu},{celsius},{xid if minute > 4 else 0}"
        for minute in range(10)
        for gpu, (celsius, xid) in enumerate([(60, 31), (88, 0), (61, 48)])
    ]
    failing, hot = gputally.report(save(export(*rows, header=header)))["findings"]
    assert failing["evidence"].startswith("GPU 2 of n1 reported Xid 48")
    assert hot["evidence"].startswith("GPU 1 of n1 reached 88 °C")
    assert "scontrol" not in failing["command"] + hot["command"]


def test_only_those_with_something_to_change_get_a_digest(gputally, cluster, tmp_path):
    gputally.run("report", *cluster, "--digest", tmp_path / "mail")
    mail = letters(tmp_path / "mail")
    assert mail.keys() == {"ada.txt", "bob.txt"}
    assert mail["bob.txt"].startswith("Subject: 5.5 GPU-hours to win back for bob\n\n")
    ada = " ".join(mail["ada.txt"].split())
    for part in (
        "12 GPU-hours",
        "67%",
        "Job 1 (train) left 2 of its 3 GPUs",
        "#SBATCH --gres=gpu:1",
    ):
        assert part in ada
    for text in mail.values():
        assert len(text.splitlines()) <= 25
        assert max(map(len, text.splitlines())) <= 72


@pytest.mark.parametrize("user", ["../../up", ".hidden", "a\rBcc: x@y", "é" * 300, "-rf"])
def test_a_name_forges_no_header_and_stays_in_the_folder(gputally, save, tmp_path, user):
    inputs = save(export(job("1", user, jobname="x\x1b[2Jy"))), save(samples({"n1": [readings(0)]}))
    gputally.run("report", *inputs, "--digest", tmp_path / "a/b/mail")
    (path,) = (path for path in (tmp_path / "a").rglob("*") if path.is_file())
    assert path.parent == tmp_path / "a/b/mail"
    assert path.name[0] not in ".-"
    assert email.message_from_bytes(path.read_bytes()).keys() == ["Subject"]
    assert all(line.isprintable() for line in path.read_bytes().decode().split("\n"))


def test_anonymised_digests_and_breaches_name_nobody(gputally, cluster, tmp_path):
    flags = "--anonymise", "--json", "--digest", tmp_path / "mail"
    done = gputally.run("report", *cluster, *flags, "--fail-on=user-idle-gpu-hours=1", check=False)
    mail = letters(tmp_path / "mail")
    assert len(mail) == 2
    shown = repr(mail) + done.stderr + json.dumps(json.loads(done.stdout)["findings"])
    for name in ("bob", "(train)", "'s train", "for ada"):
        assert name not in shown


def test_a_breach_gives_status_3_and_still_the_report(gputally, cluster):
    limits = "--fail-on", "idle-share=39%", "--fail-on", "user-idle-gpu-hours=8"
    done = gputally.run("report", *limits, *cluster, "--json", check=False)
    assert done.returncode == 3
    assert done.stderr.count("over the limit") == 1
    share, user = json.loads(done.stdout)["thresholds"]
    assert (share["outcome"], share["value"]) == ("breached", pytest.approx(11 / 28))
    assert (user["outcome"], user["subject"], user["value"]) == ("passed", "ada", pytest.approx(8))
    gputally.run("report", *cluster, "--fail-on=idle-gpu-hours=11", "--fail-on=unobserved-share=0")


def test_a_threshold_that_cannot_be_judged_fails(gputally, cluster):
    done = gputally.run("report", cluster[0], "--fail-on", "idle-share=99%", check=False)
    assert done.returncode == 3
    assert "idle-share cannot be judged" in done.stderr


def test_mistaken_flags_are_usage_errors(gputally, cluster):
    assert "idle-share" in gputally.error("report", *cluster, "--fail-on", "idle=1", status=2)
    assert "--digest" in gputally.error("report", *cluster, "--digest-by", "user", status=2)


def test_exempt_jobs_are_stated_and_otherwise_left_alone(gputally, cluster, save, tmp_path):
    settings = save('[[exempt]]\nreason = "teaching"\nusers = ["ada"]\n', "site.toml")
    flags = "--settings", settings, "--digest", tmp_path / "mail", "--fail-on", "idle-gpu-hours=3"
    report = gputally.report(*cluster, *flags)
    assert sizes(report) == {"idle-tails": 3, "stalled-jobs": 2.5}
    assert report["actions"]["exempt"] == [
        {"reason": "teaching", "gpu_attempts": 1, "gpu_hours": 12, "idle_gpu_hours": 8}
    ]
    assert report["ledger"]["gpu_hours"]["idle"] == pytest.approx(11)
    assert letters(tmp_path / "mail").keys() == {"bob.txt"}
