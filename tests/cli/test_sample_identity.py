"""Which samples are of which GPU, and which steps are gaps. Energies are worked out by hand."""

import gzip

import pytest
from exports import export, notices, row

TEN = 1_742_032_800  # 2025-03-15T10:00:00Z


def table(header, rows):
    return "".join(",".join(map(str, cells)) + "\n" for cells in [[header], *rows])


def energy_j(report):
    return pytest.approx(report["telemetry"]["energy_j"])


@pytest.mark.parametrize("order", [sorted, list])
def test_two_jobs_with_a_gpu_0_each(gputally, save, order):
    rows = [
        (TEN + second + late, "n1", 0, job, 50, watts)
        for job, late, watts in [(7, 0, 100), (8, 0.01, 200)]
        for second in range(61)
    ]
    report = gputally.report(save(table("timestamp,node,gpu,job_id,util,power_w", order(rows))))
    assert energy_j(report) == 60 * 300
    assert "gpu-indices-repeat" in notices(report)


def test_a_job_that_comes_back_is_on_the_same_gpu(gputally, save):
    rows = [(TEN + second, "n1", 0, [7, 8, 7][second // 50], 50, 100) for second in range(150)]
    report = gputally.report(save(table("timestamp,node,gpu,job_id,util,power_w", rows)))
    assert energy_j(report) == 149 * 100
    assert "gpu-indices-repeat" not in notices(report)


def test_a_file_for_each_gpu_of_a_node(gputally, save):
    paths = [
        save(
            table(
                "timestamp,util,power_w", [(TEN + 60 * i + gpu / 10, 50, watts) for i in range(61)]
            ),
            f"n1_{gpu}.csv",
        )
        for gpu, watts in enumerate([100, 250])
    ]
    assert energy_j(gputally.report(save(export(row(gpus=2))), *paths)) == 3600 * 350


def test_one_node_under_two_names(gputally, save):
    def log(node):
        return save(
            table("timestamp,node,gpu,power_w", [(TEN + 60 * i, node, 0, 100) for i in range(61)])
        )

    assert energy_j(gputally.report(log("N1.example.org"), log("n1"))) == 360_000
    assert energy_j(gputally.report(log("n1.a.org"), log("n1.b.org"))) == 720_000


@pytest.mark.parametrize(("second_node", "gpus", "idle_hours"), [("n2", 2, 1), ("10.0.0.1", 1, 0)])
def test_a_card_moves_only_to_a_node_of_the_jobs(gputally, save, second_node, gpus, idle_hours):
    # It works through the job on n1 from 10:00, and idles through that on n2 from 14:00.
    jobs = save(export(row("1", hours=1), row("2", start=14, hours=1, nodelist="n2")))
    rows = [
        (TEN + 60 * minute, node, 0, "GPU-1a", util)
        for node, first, util in [("n1", 0, 80), (second_node, 240, 0)]
        for minute in range(first, first + 61)
    ]
    report = gputally.report(jobs, save(table("timestamp,node,gpu,uuid,util", rows)))
    hours = report["ledger"]["gpu_hours"]
    assert (hours["active"], hours["idle"]) == pytest.approx((1, idle_hours))
    assert report["telemetry"]["gpus"] == gpus
    assert ("gpus-changed-node" in notices(report)) == (gpus == 2)
    assert ("node-names-merged" in notices(report)) == (gpus == 1)


def test_two_monitors_of_one_gpu_leave_no_gaps(gputally, save):
    rows = [(TEN + 60 * i + late, 0, 100) for i in range(61) for late in (0, 2)]
    report = gputally.report(save(table("timestamp,gpu,power_w", rows)))
    assert energy_j(report) == 3602 * 100
    assert "samples-in-bursts" in notices(report)


def test_a_change_of_interval_is_no_gap(gputally, save):
    seconds = [*range(0, 36_000, 60), *range(36_000, 36_300)]
    text = table("timestamp,gpu,power_w", [(TEN + second, 0, 100) for second in seconds])
    assert energy_j(gputally.report(save(text))) == 36_299 * 100


def test_shuffled_samples_through_a_pipe(gputally):
    rows = [(TEN + 10 * (i * 7 % 100), 0, 100) for i in range(200)]
    report = gputally.report(
        "-", stdin=gzip.compress(table("timestamp,gpu,power_w", rows).encode())
    )
    assert (report["telemetry"]["samples"], energy_j(report)) == (100, 990 * 100)
    assert "samples-sorted" in notices(report)


def test_only_labels_within_the_window_can_lack_a_job(gputally, save):
    # Job 1 runs from 10:00 and job 2 from 12:00. The export has neither 8 nor 9.
    jobs = save(export(row("1", start=10), row("2", start=12)))
    labels = [8, 1, 1, 2, 2, 9]
    rows = [(TEN + 60 * (at - 60), "n1", 0, labels[at // 60], 50) for at in range(360)]
    samples = save(table("timestamp,node,gpu,job_id,util", rows))

    def unmatched(*window):
        return gputally.report(jobs, samples, *window)["join"]["unmatched_job_id_count"]

    assert unmatched("--since", "2025-03-15T09:00", "--until", "2025-03-15T15:00") == 2
    assert unmatched("--since", "2025-03-15T12:30", "--until", "2025-03-15T15:00") == 1
    assert unmatched("--since", "2025-03-15T10:30", "--until", "2025-03-15T11:30") == 0
