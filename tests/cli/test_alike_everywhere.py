"""What is learnt on one command holds on the next, and a near miss is told the way."""

import subprocess

import pytest

SPELLINGS = [("--output", "-o"), ("--quiet", "-q"), ("--recording", "--recordings")]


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


@pytest.mark.parametrize("command", [["run"], ["profile", "record"]])
def test_json_of_a_wrapped_job_leads_to_its_summary(gputally, command):
    line = [gputally.binary, *command, "--json", "--", "true"]
    done = subprocess.run(line, env=gputally.env, capture_output=True, text=True, check=False)
    assert done.returncode == 125
    assert "--summary FILE" in done.stderr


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
