"""What is learnt on one command holds on the next, and a near miss is told the way."""

import collections
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from exports import export, row
from reviewed_jobs import NO_SLURM
from runs import WAITS, ids
from standin.nvml import Gpu, square

SPELLINGS = [
    ("--output", "-o"),
    ("--quiet", "-q"),
    ("-q", "--quiet"),
    ("--recording", "--recordings"),
]
# Placeholders for one kind of thing: a place on disk, and a rate that may have to be constant.
SAME_KIND = {"DIR": "FILE", "AMOUNT": "RATE", "GRAMS": "RATE"}


@pytest.fixture(scope="module")
def months(gputally, tmp_path_factory):
    """Coarse samples, so that most jobs are seen throughout and some share a node."""
    folder = tmp_path_factory.mktemp("months")
    gputally.run(
        "example", "-o", folder, "--telemetry", "--days=90", "--jobs=4000", "--interval=900"
    )
    return [folder / "jobs.txt", folder / "samples", "--settings", folder / "gputally.toml"]


@pytest.mark.parametrize(("flag", "alias"), SPELLINGS)
def test_a_flag_has_the_same_spellings_on_every_command(gputally, flag, alias):
    lines = gputally.run("completion", "list").stdout.replace(" VALUE", "").splitlines()

    def commands_with(word):
        return {line.removesuffix(word) for line in lines if line.endswith(f" {word}")}

    assert len(commands_with(flag)) > 1
    assert commands_with(flag) <= commands_with(alias)


def test_a_flag_takes_one_kind_of_value_on_every_command(gputally, tmp_path):
    """One of a kind and a list of them are alike."""
    gputally.run("manual", tmp_path)
    commands = collections.defaultdict(lambda: collections.defaultdict(list))
    for page in tmp_path.iterdir():
        text = page.read_text().replace("\\-", "-").partition(".SH OPTIONS")[2]
        for entry in re.findall(r"^\.TP\n(.*)", text, re.MULTILINE):
            kind = "".join(re.findall(r"\\fI(.*?)\\fR", entry)).partition(",")[0]
            for flag in re.findall(r"\\fB(--.*?)\\fR", entry):
                commands[flag][SAME_KIND.get(kind, kind)].append(page.stem)

    assert {"gputally-report", "gputally-predict"} <= set(commands["--gpus"]["N"])
    assert {flag: dict(kinds) for flag, kinds in commands.items() if len(kinds) > 1} == {}
    # That would hide what it is a list of.
    assert [flag for flag, kinds in commands.items() if len(kinds.get("LIST", [])) > 1] == []


def test_sacct_and_other_spellings_work_though_they_are_not_listed(gputally, save, tmp_path):
    jobs = save(export(row("1"), row("2"), row("3"), row("4")))
    assert gputally.report(jobs, "--jobs", "1,2", "--jobs=3")["jobs"]["attempts"] == 3

    place = ["--state", tmp_path / "trials.db", "--job", "nightly"]
    gputally.run("tune", "batch", "ask", *place, "--sizes=32,64", "--default=32", "--eta=1")
    gputally.run(
        "tune", "batch", "report", *place, "--trial=1", "--epoch=1", "--time=7", "--energy=9"
    )
    place = ["--state-file", tmp_path / "trials.db", "--job-name", "nightly"]
    history = json.loads(gputally.run("tune", "batch", "history", *place, "--json").stdout)
    assert history["trials"][0]["time_s"] == 7


@pytest.mark.parametrize("command", ["run", "watch", "doctor", "tune power --progress step"])
def test_a_count_of_gpus_is_never_taken_for_a_list(gputally, command):
    job = ["--", "true"] if command.startswith(("run", "tune")) else []
    line = [gputally.binary, *command.split(), "--simulate=3", "--gpus", "2", *job]
    done = subprocess.run(line, env=gputally.env, capture_output=True, text=True, check=False)
    assert done.returncode == (125 if job else 2)
    assert "--devices 0,1" in done.stderr


def test_numbers_and_spans_are_read_alike(gputally):
    assert (
        gputally.run("example", "--jobs=010").stdout == gputally.run("example", "--jobs=10").stdout
    )
    script = gputally.run("profile", "script", "--delay=2m", "--duration=00:01:30", "true").stdout
    assert "--delay 120 --duration 90 " in script
    assert "0 s or more" in gputally.error("store", "info", "--wait=nan", status=2)


def test_gpus_are_a_total_as_for_sbatch(gputally):
    for flag in ("--gpus=6", "--gpus-per-node=3"):
        script = gputally.run("profile", "script", "--nodes=2", flag, "true").stdout
        assert "--nodes=2\n" in script
        assert "--gres=gpu:3\n" in script


@pytest.mark.parametrize("command", ["run --simulate=1", "profile record --profiler=torch"])
def test_a_wrapped_job_has_the_usual_outputs(gputally, tmp_path, command):
    flags = ["--json", "--tables", tmp_path / "tables", "--summary", tmp_path / "summary.json"]
    done = gputally.run(*command.split(), *flags, "--", *WAITS, stdin=b"3\n", check=False)
    own, _, printed = done.stdout.partition("\n")
    assert (done.returncode, own) == (3, "ready")
    assert json.loads(printed) == json.loads((tmp_path / "summary.json").read_text())
    assert json.loads(printed)["title"] not in done.stderr
    assert "exit_code" in (tmp_path / "tables/facts.csv").read_text()


@pytest.mark.parametrize("command", ["run --simulate=1", "profile record --profiler=torch"])
def test_a_summary_on_standard_error_is_added_to_the_jobs_log(gputally, save, tmp_path, command):
    log = save("earlier\n", "job.log")
    flags = ["--summary=/dev/stderr", "--html=/dev/full"]
    line = [gputally.binary, *command.split(), *flags, "--", "sh", "-c", "echo epoch 1 >&2"]
    with log.open("a") as stream:
        subprocess.run(line, env=gputally.env, cwd=tmp_path, stderr=stream, check=True)
    before, _, after = log.read_text().partition("epoch 1\n")
    assert before.startswith("earlier\n")
    summary, _ = json.JSONDecoder().raw_decode(after)
    assert "output-unwritten" in ids(summary["notices"])


def test_stray_bytes_in_a_name_or_an_argument_leave_json_valid(gputally, save):
    """In Windows-1252, the byte 0xff is ÿ."""
    name = os.fsdecode(b"a\xff")
    assert gputally.report(save(export(row("1")), name))["inputs"][0]["path"].endswith("aÿ")
    summary = json.loads(gputally.run("run", "--simulate=1", "--json", "true", name).stdout)
    assert "aÿ" in json.dumps(summary, ensure_ascii=False)


def test_the_rates_of_a_kwh_are_flags_wherever_there_is_energy(gputally, save):
    """The GPU draws 100 W for a second and 300 W for three: 1,000 J."""
    recording = Path(__file__).parent / "fixtures/recording-v1.csv"
    site = save("price_per_kwh = 5\ncarbon_g_per_kwh = 5\n")
    flags = [recording, "--settings", site, "--price-per-kwh=0.36", "--carbon=720"]
    job = json.loads(gputally.run("job", 4711, *flags, "--no-sacct", "--json", env=NO_SLURM).stdout)
    assert (job["cost"]["electricity"], job["carbon"]["co2e_g"]) == pytest.approx((1e-4, 0.2))
    [gpus] = [each for each in gputally.report(*flags)["energy"]["by_scope"] if each["cost"]]
    assert (gpus["cost"], gpus["carbon_kg"]) == pytest.approx((1e-4, 2e-4))
    assert "give a number" in gputally.error("report", recording, "--carbon=grid.csv", status=2)


def test_run_and_job_both_say_why_their_idle_times_differ(gputally, nvidia, tmp_path):
    driver = nvidia(Gpu(power_w=square(250, 50, 0.6), repeats=True))
    said = gputally.run("run", "--record", tmp_path, "sleep", 3, env=driver.env).stderr
    [recording] = tmp_path.glob("*.csv")
    review = gputally.run("job", recording.stem, recording, "--no-sacct", env=NO_SLURM).stdout
    for text in (said, review):
        assert "A recording keeps each second's mean" in " ".join(text.split())


def test_run_and_job_have_the_same_keys_for_a_gpu(gputally, nvidia, tmp_path):
    driver = nvidia(Gpu(name="NVIDIA A100", sensors={"sm_active_pct": 50}))
    line = ["run", "--gpm", "--json", "--record", tmp_path, "sleep", 3]
    run = json.loads(gputally.run(*line, env=driver.env).stdout)
    [recording] = tmp_path.glob("*.csv")
    line = ["job", recording.stem, recording, "--no-sacct", "--json"]
    [reviewed] = json.loads(gputally.run(*line, env=NO_SLURM).stdout)["gpus"]
    truth = {
        "label": "GPU 0",
        "name": "NVIDIA A100",
        "util_share": 0.9,
        "sm_active_share": 0.5,
        "peak_memory_mib": 10_240,
        "memory_total_mib": 40_960,
        "mean_power_w": 200,
        "idle_pauses_s": 0,
    }
    for gpu in (run["gpus"][0] | run["phases"][0], reviewed):
        assert {key: gpu[key] for key in truth} == pytest.approx(truth, rel=0.1)


def test_flags_before_a_subcommand_are_not_passed_over(gputally):
    assert "after it" in gputally.error("predict", "--html=a.html", "evaluate", "b.csv", status=2)


def test_a_store_that_is_named_as_a_file_leads_to_the_flag(gputally, months, tmp_path):
    gputally.run("import", "--store", tmp_path / "history.db", months[0])
    assert "--store" in gputally.error("report", tmp_path / "history.db")


def test_rounding_leaves_no_unobserved_time(gputally, months):
    def amounts(value, path=""):
        if isinstance(value, dict):
            for key, each in value.items():
                yield from amounts(each, f"{path}.{key}")
        elif isinstance(value, list):
            for each in value:
                yield from amounts(each, path)
        elif isinstance(value, float) and ("unobserved" in path or path.endswith("cost")):
            yield path, value

    found = list(amounts(gputally.report(*months, "--since", "2025-03")))
    assert len(found) > 500
    assert {path for path, amount in found if 0 < abs(amount) < 1e-9} == set()


def test_a_trend_has_one_name_in_every_table(gputally, months):
    trends = gputally.report(*months)["trends"]
    names = {each["id"]: each["name"] for each in trends["latest"]}
    assert names["unused-gpus"] == "Unused GPUs"
    assert names.items() <= {(each["id"], each["name"]) for each in trends["waste"]}
