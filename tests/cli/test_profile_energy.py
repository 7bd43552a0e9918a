"""`profile report --recording`."""

import json
import re

import pytest
from nsys_exports import MS, Export
from profile_results import by_name, notice_ids, profile_json
from standin.nvml import Gpu

S = 1000 * MS
ORIGIN_S = 1_750_000_000
UUID = "36017b65-c648-392c-42c4-fe9c43358060"


def capture(path, uuid=UUID):
    """Three steps of 2 s from second 1. Each launches at once, and its kernel takes a second."""
    export = Export()
    export.row("TARGET_INFO_SESSION_START_TIME", utcEpochNs=ORIGIN_S * S)
    export.row("TARGET_INFO_GPU", id=0, name="NVIDIA A100", uuid=uuid)
    for step, start in enumerate((1 * S, 3 * S, 5 * S)):
        export.range(f"step {step}", start, start + 2 * S)
        export.range("forward", start, start + MS)
        export.kernel("gemm", start, start + S, launched=start)
        export.range("rest", start + MS, start + 2 * S)
    return export.save(path)


def recording(*gpus, seconds=8, shift_s=0, basis="measured"):
    """Each GPU is a UUID and a factor on 300 W in odd seconds and 100 W in even ones."""
    lines = ["# gputally recording 1"]
    for number, (uuid, factor) in enumerate(gpus):
        tag = f"g{number:07}"
        lines.append(
            f"# device kind=gpu index={number} uuid=GPU-{uuid} model=NVIDIA%20A100 basis={basis} "
            f"share=1 node=n1 tag={tag}"
        )
        for second in range(seconds + 1):
            energy_j = factor * (400 * (second // 2) + 100 * (second % 2))
            lines.append(f"{ORIGIN_S + shift_s + second},{energy_j}{',' * 13}{tag}")
    return "\n".join(lines) + "\n"


def test_ranges_and_steps_get_the_energy_of_their_gpu_and_their_time(gputally, save, tmp_path):
    folder = save(recording(("0ther", 7), (UUID, 1)), "recordings/n1.csv").parent
    energy = profile_json(gputally, capture(tmp_path / "c.sqlite"), "--recording", folder)["energy"]
    assert (energy["basis"], energy["resolution_ns"]) == ("apportioned", S)
    assert energy["energy_j"] == pytest.approx(3 * 300 + 2 * 100)
    assert [step["energy_j"] for step in energy["steps"]] == pytest.approx([400] * 3)
    # The host is in `forward` for a millisecond, but the GPU does its work for a second.
    assert {name: row["energy_j"] for name, row in by_name(energy["ranges"]).items()} == (
        pytest.approx({"step": 1200, "forward": 900, "rest": 300})
    )


@pytest.mark.parametrize(
    ("uuid", "text", "reason"),
    [
        (UUID, recording((UUID, 1), shift_s=3600), "does not cover"),
        (UUID, recording((UUID, 1), seconds=5), "does not cover"),
        (UUID, recording(("0ther", 1)), "does not hold"),
        (None, recording(("0ther", 7), (UUID, 1)), "several GPUs"),
    ],
    ids=["later", "shorter", "other-gpu", "no-uuid"],
)
def test_a_recording_that_does_not_fit_gives_no_energy(
    gputally, save, tmp_path, uuid, text, reason
):
    report = profile_json(gputally, capture(tmp_path / "c.sqlite", uuid), "--recording", save(text))
    energy = report["energy"]
    assert {row["energy_j"] for row in (energy, *energy["steps"], *energy["ranges"])} == {None}
    assert reason in energy["devices"][0]["reason"]
    assert "energy-unknown" in notice_ids(report)


def test_only_what_lies_past_the_recordings_end_is_unknown(gputally, save, tmp_path):
    path = save(recording((UUID, 1), seconds=6, basis="modelled"))
    report = profile_json(gputally, capture(tmp_path / "c.sqlite", None), "--recording", path)
    assert [step["energy_j"] for step in report["energy"]["steps"]] == [400, 400, None]
    assert by_name(report["energy"]["ranges"])["step"]["energy_j"] is None
    assert (report["energy"]["basis"], report["simulated"]) == ("modelled", True)


def test_a_pytorch_trace_is_matched_by_its_base_time(gputally, save):
    kernel = {
        "ph": "X",
        "cat": "kernel",
        "name": "gemm",
        "pid": 0,
        "tid": 7,
        "ts": 1.5e6,
        "dur": 1e6,
    }
    trace = {
        "baseTimeNanoseconds": ORIGIN_S * S,
        "traceEvents": [kernel | {"args": {"device": 0, "stream": 7}}],
    }
    path = save(recording((UUID, 1)))
    report = profile_json(gputally, save(json.dumps(trace)), "--recording", path)
    assert report["energy"]["energy_j"] == pytest.approx(150 + 50)


def test_what_run_records_is_understood(gputally, start, nvidia, tmp_path):
    start("--record", "rec", "sleep", 1.5, env=nvidia(Gpu(power_w=200)).env).wait()
    [path] = (tmp_path / "rec").iterdir()
    lines = path.read_text().splitlines()
    times_ns = [round(float(line.split(",")[0]) * 1000) * MS for line in lines if line[0].isdigit()]
    export = Export()
    export.row("TARGET_INFO_SESSION_START_TIME", utcEpochNs=times_ns[0])
    export.row("TARGET_INFO_GPU", id=0, uuid=re.search(r"uuid=GPU-(\S+)", "\n".join(lines))[1])
    export.kernel("gemm", 0, times_ns[-1] - times_ns[0])
    report = profile_json(gputally, export.save(tmp_path / "c.sqlite"), "--recording", path)
    assert report["energy"]["devices"][0]["mean_power_w"] == pytest.approx(200, rel=0.1)


def test_what_is_no_recording_is_refused(gputally, save, tmp_path):
    path = capture(tmp_path / "c.sqlite")
    for text, cause in (("a,b\n", "no recording"), ("# gputally recording 9\n", "newer gputally")):
        assert cause in gputally.error("profile", "report", path, "--recording", save(text))
