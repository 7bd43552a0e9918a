"""Filters, settings, outputs and exit statuses."""

import contextlib
import csv
import itertools
import json
import os
import pty
import re
import subprocess
import time

import pytest
from exports import HEADER, at, export, hours_by, notices, row, totals


@pytest.fixture(scope="module")
def example(gputally, tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    gputally.run("example", "--output", folder, "--jobs", 8000)
    return folder / "jobs.txt", "--settings", folder / "gputally.toml"


def test_the_example_is_named_as_simulated_even_through_a_pipe(gputally):
    jobs = gputally.run("example", "--jobs", 50).stdout
    assert jobs == gputally.run("example", "--jobs", 50).stdout
    assert jobs != gputally.run("example", "--jobs", 50, "--seed", 2).stdout
    report = gputally.report("-", stdin=jobs.encode())
    assert (report["schema"], report["simulated"], report["jobs"]["attempts"]) == (1, True, 50)
    assert "SIMULATED" in gputally.run("report", "-", stdin=jobs.encode()).stdout


def test_the_example_does_not_replace_a_real_export(gputally, save):
    real = save(export(row()), "jobs.txt")
    assert "exists" in gputally.error("example", "--output", real.parent)
    assert real.read_text() == export(row())


def test_threads_change_nothing(gputally, example):
    outputs = {
        gputally.run("report", *example, "--json", "--compare", "--threads", n).stdout
        for n in (1, 2, 7)
    }
    assert len(outputs) == 1


def test_months_add_up(gputally, example):
    zone = ["--timezone", "America/New_York"]
    whole = gputally.report(example[0], *zone)
    by_month = hours_by(whole, "month")
    edges = ["2024-12", "2025-01", "2025-02", "2025-03", "2025-04"]
    for since, until in itertools.pairwise(edges):
        month = gputally.report(example[0], *zone, "--since", since, "--until", until)
        assert month["jobs"]["gpu_hours"] == pytest.approx(by_month.get(since, 0))
    assert sum(by_month.values()) == pytest.approx(whole["jobs"]["gpu_hours"])


@pytest.mark.parametrize(
    ("flags", "hours"),
    [
        (["-u", "ada,cy"], 2 + 8),
        (["-u", "ada", "-u", "bo"], 2 + 4),
        (["-A", "nlp"], 2 + 4),
        (["-r", "long"], 8),
        (["--qos", "high", "-a"], 4),
        (["-M", "b"], 8),
        (["-s", "to,F"], 4 + 8),
        (["-j", "2"], 4),
        (["-S", at(11)], 7),
        (["-S", at(10.5), "-E", at(11), "-u", "cy"], 2),
        (["--since", "now-10000days"], 14),
    ],
)
def test_filters(gputally, save, flags, hours):
    path = save(
        export(
            f"a|nlp|gpu|low|{row('1')}",
            f"a|nlp|gpu|high|{row('2', user='bo', gpus=2, state='FAILED')}",
            f"b|bio|long|low|{row('3', user='cy', gpus=4, state='TIMEOUT')}",
            header=f"Cluster|Account|Partition|QOS|{HEADER}",
        )
    )
    assert gputally.report(*flags, path)["jobs"]["gpu_hours"] == hours


def test_the_ledger_and_a_count_that_cannot_be(gputally, save):
    path = save(export(row(gpus=4)))
    window = ["--since", at(8), "--until", at(12)]
    assert gputally.report(path, "--gpus", 8, *window)["ledger"]["gpu_hours"] == {
        "capacity": 32, "unallocated": 24, "active": 0, "idle": 0, "unobserved": 8,
    }  # fmt: skip
    assert gputally.report(path)["ledger"]["gpu_hours"]["capacity"] is None
    assert "--gpus" in gputally.error("report", path, "--gpus", 3)


def test_settings_come_from_flag_then_environment_then_user_then_site(gputally, save):
    path = save(export(row()))
    site = {"GPUTALLY_SITE_SETTINGS": str(save('currency = "NOK"\nprice_per_gpu_hour = 1\n'))}
    user = site | {
        "XDG_CONFIG_HOME": str(
            save("price_per_gpu_hour = 2", "gputally/gputally.toml").parent.parent
        )
    }
    variable = user | {"GPUTALLY_PRICE_PER_GPU_HOUR": "3"}
    reports = [gputally.report(path, env=env) for env in (site, user, variable)]
    reports.append(gputally.report(path, "--price", 4, env=variable))
    assert [(each["jobs"]["cost"], each["currency"]) for each in reports] == [
        (2 * n, "NOK") for n in (1, 2, 3, 4)
    ]


def test_capacity_changes_at_midnight_in_the_sites_zone(gputally, save):
    settings = save(
        'timezone = "Asia/Tokyo"\n[[pool]]\nnodes = "n[1-2]"\ngpus_per_node = 4\nmodel = "A100"\n'
        '[[pool]]\ngpus = 16\nmodel = "H100"\nfrom = 2025-03-16\n'
    )
    report = gputally.report(
        save(export(row())), "--settings", settings, "-S", "2025-03-15", "-E", "2025-03-17"
    )
    assert report["ledger"]["gpu_hours"]["capacity"] == 8 * 48 + 16 * 24
    assert hours_by(report, "gpu_model") == {"a100": 2}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('name = "x"\nprize = 3', ":2: 'prize' is not a setting"),
        ('price_per_gpu_hour = "3"', "not a number"),
        ('timezone = "Mars/Olympus"', "unknown time zone"),
        ('[[pool]]\nnodes = "n1"', "gpus_per_node"),
        ('[job_columns]\ncards = "x"', "'cards'"),
        ("name = ", ":1:"),
    ],
)
def test_bad_settings(gputally, save, text, cause):
    assert cause in gputally.error("report", save(export(row())), "--settings", save(text))


@pytest.mark.parametrize(
    "flags",
    [["--gpus", "0"], ["--gpus", "nan"], ["--since", "soon"], ["--timezone", "Nowhere"],
     ["-s", "SLEEPY"], ["-S", at(9), "-E", at(8)], ["--wrong"], ["--json", "--html", "-"]],
)  # fmt: skip
def test_bad_usage_has_status_2(gputally, save, flags):
    gputally.error("report", save(export(row())), *flags, status=2)


def test_missing_files_and_clashing_outputs(gputally, save, tmp_path):
    path = save(export(row()))
    assert "absent.txt: No such file" in gputally.error("report", "absent.txt")
    assert "cannot write" in gputally.error(
        "report", path, "--html", tmp_path / "absent/report.html"
    )
    gputally.error("report", path, "--html", path, status=2)
    assert [each.name for each in tmp_path.iterdir()] == [path.name]
    assert path.read_text() == export(row())


def test_comparing_with_named_exports(gputally, save):
    last_month = save(export(row("1", gpus=8), "2|torn"))
    done = gputally.run(
        "report", save(export(row())), "--compare", f"February={last_month}", "--json"
    )
    report = json.loads(done.stdout)
    assert totals(report) == (1, 1, 2, 1)
    clusters = {each["cluster"]: each for each in report["compare"]["clusters"]}
    assert clusters["February"]["mean_gpus"] == 8
    assert {"Seren", "Kalos", "Philly", "Helios", "PAI", "SuperCloud"} < clusters.keys()
    assert "February" in notices(report)["compared-rows-rejected"]["example"]
    assert "2|torn" in notices(report)["compared-rows-rejected"]["example"]
    assert "February" in done.stderr


def test_the_warnings_of_a_compared_export_are_not_taken_for_the_clusters_own(gputally, save):
    peer = save(export(row("1", state="SLEEPY"), row("2")))
    found = notices(gputally.report(save(export(row())), "--against", f"May={peer}"))
    assert re.match("May, .*SLEEPY", found["compared-unknown-states"]["example"])
    assert "unknown-states" not in found


def test_the_whole_comparison_fits_one_screen(gputally, example):
    lines = gputally.run("report", *example, "--compare").stdout.splitlines()
    first_words = {line.partition(" ")[0] for line in lines}
    assert {"This", "Seren", "Kalos", "Philly", "Helios", "PAI", "SuperCloud", "3."} <= first_words
    assert len(lines) <= 40


@pytest.mark.parametrize(("flag", "kind"), [("--tables", ".csv"), ("--digest", ".txt")])
def test_an_earlier_runs_files_are_kept_and_named(gputally, save, tmp_path, flag, kind):
    line = ["report", save(export(row())), flag, tmp_path / "out"]
    assert "also holds" not in gputally.run(*line).stderr + gputally.run(*line).stderr
    (tmp_path / f"out/old{kind}").touch()
    assert f"also holds 1 {kind} file that" in " ".join(gputally.run(*line).stderr.split())
    assert (tmp_path / f"out/old{kind}").exists()


def test_formulas_stay_text_in_tables(gputally, save, tmp_path):
    gputally.run("report", save(export(row(user='=HYPERLINK("x")'))), "--tables", tmp_path / "out")
    cells = {
        cell
        for path in (tmp_path / "out").iterdir()
        for line in csv.reader(path.open())
        for cell in line
    }
    assert any("HYPERLINK" in cell for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)


def test_anonymise_leaves_no_name_or_path(gputally, example, tmp_path):
    text = example[0].read_text()
    table = list(csv.DictReader(text.splitlines(), delimiter="|"))
    secret = {"User": "secretuser", "Account": "secretaccount", "JobName": "secretname"}
    secret |= {"Partition": "secretpartition", "QOS": "secretqos", "NodeList": "secretnode"}
    lines = [
        "|".join(
            secret.get(name, "") + cell if cell and cell != "None assigned" else cell
            for name, cell in each.items()
        )
        for each in table
    ]
    path = tmp_path / "secretfolder/secretfile.txt"
    path.parent.mkdir()
    path.write_text(export(*lines, "secretrow|torn", header=text.partition("\n")[0]))
    (path.parent / "secretnotes").write_text("secret")

    users = ",".join(f"secretuseruser{n:03}" for n in range(1, 70))

    def everything(*flags, **options):
        out = tmp_path / "out"
        done = gputally.run(
            "report", path.parent, "--json", "--tables", out, "--html", tmp_path / "page.html",
            "--against", f"secretpeer={path}", "-u", users, *flags, **options,
        )  # fmt: skip
        files = [*out.iterdir(), tmp_path / "page.html"]
        return json.loads(done.stdout), done.stdout + "".join(each.read_text() for each in files)

    plain, plain_text = everything()
    assert len(plain["findings"]) >= 4
    assert {*secret.values(), "secretfolder", "secretrow"} <= set(
        re.findall("|".join([*secret.values(), "secretfolder", "secretrow"]), plain_text)
    )
    keyed = {"env": {"GPUTALLY_ANONYMISE_KEY": "a long key"}}
    hidden, hidden_text = everything("--anonymise", **keyed)
    assert "secret" not in hidden_text
    assert hidden["jobs"] == plain["jobs"]
    assert hours_by(hidden, "user") == hours_by(everything("--anonymise", **keyed)[0], "user")
    assert (
        not hours_by(hidden, "user").keys() & hours_by(everything("--anonymise")[0], "user").keys()
    )


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_terminal_gets_progress_and_colour(gputally, example, no_colour):
    ours, theirs = pty.openpty()
    env = gputally.env | {"TERM": "xterm", "NO_COLOR": no_colour}
    with subprocess.Popen(
        [gputally.binary, "report", "-"],
        stdin=subprocess.PIPE,
        stdout=theirs,
        stderr=theirs,
        env=env,
    ) as child:
        os.close(theirs)
        data = example[0].read_bytes()
        child.stdin.write(data[: len(data) // 2])
        time.sleep(0.6)  # The child has begun to read, and this makes the read a long one.
        child.stdin.write(data[len(data) // 2 :])
        child.stdin.close()
        screen = b""
        with contextlib.suppress(OSError):  # That is how a terminal tells that it was closed.
            while piece := os.read(ours, 4096):
                screen += piece
    os.close(ours)
    assert b"Reading" in screen
    assert bool(re.search(rb"\x1b\[[0-9;]+m", screen)) == (not no_colour)
    assert "\x1b" not in gputally.run("report", *example).stdout
