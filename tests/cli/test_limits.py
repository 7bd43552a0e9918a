"""Holds each figure in docs/limits.md against the command's behaviour, or else its source."""

import gzip
import os
import re
from pathlib import Path

import pytest
from exports import export, row, waiting
from limit_probes import JOBS, POWER, PROBES, config, costs, pool
from limits_table import FIGURES, MIB, ROOT, TABLE

from gputally.zeus.optimizer._profile_file import read_profile

# What takes too long to reach: the file, and the constant.
CONSTANTS = {
    "Distinct names: users, accounts, jobs, kernels": "base/symbols.cpp kMostSymbols",
    "Jobs": "base/limits.hpp kJobs",
    "Looking ahead to settle dates and decimals": "base/limits.hpp kLookAheadBytes",
    "One reply of `--prometheus`": "client/prometheus.cpp kReplyLimitBytes",
    "One GPU's day, summed up": "history/usage/day_record.cpp kLargestRecordBytes",
    "Layers in all the rows of a table": "formats/network/limits.hpp kMostOperatorsInTable",
    "Figures in a replayed log, as windows × (devices + 2)": "meter/log/replay.cpp kMostFigures",
    "Windows that wait for the log's disk": "meter/log/writer.cpp kMostWaiting",
    "A recording's unwritten backlog": "app/measuring/appended_file.cpp kLongestBacklogBytes",
    "Trials of a benchmark": "meter/benchmark/benchmark.cpp kMostTrials",
    "A message between ranks of `run`": "launch/link.cpp kLongestMessageBytes",
    "A daemon's reply to a lease": "control/gpu/daemon_link.cpp kMostReplyBytes",
    "Seconds between a connection's requests": "service/http/http_server.hpp idle_s",
    "Reads that wait for one device": "service/daemon/endpoints.cpp kMostWaitingReads",
    "Lines that wait for the audit log": "service/daemon/audit_log.cpp kMostWaitingLines",
    "Pipeline jobs": "service/tuning/pipeline_jobs.cpp kMostPipelineJobs",
    "A stream's unread backlog": "service/http/http_server.hpp stream_bytes",
    "A line of a job's output": "app/tune/power/progress_reader.hpp kLongestLineBytes",
    "Seconds to send a request, or to take a response": "service/http/http_server.hpp timeout_s",
    "Connections": "service/http/http_server.hpp connections",
    "Connections to `serve`": "app/serve/serve_command.cpp connections",
    "Streams": "service/http/http_server.hpp streams",
    "Changes that wait for one GPU": "service/daemon/gpu_keeper.hpp kMostWaitingChanges",
    "An override command's output": "launch/command.cpp kMostOutputBytes",
    "An inference server's page": "client/work/server.cpp max_bytes",
}
HTTP = "service/http/http_server_test.cpp"
# Of those, the ones that another test passes, if need be once lowered: its file, and words of it.
ELSEWHERE = {
    "An inference server's page": ("client/work_test.cpp", "over 16 MiB"),
    "A stream's unread backlog": (HTTP, "DropsAStreamThatIsNotRead"),
    "A line of a job's output": (
        "app/tune/power/progress_reader_test.cpp",
        "SearchesOnlyTheStartOfALongLine",
    ),
    "Seconds to send a request, or to take a response": (HTTP, "GivesUpOnARequestThatNeverEnds"),
    "Connections": (HTTP, "SlowClientsKeepOutNoOther"),
    "Connections to `serve`": (HTTP, "SlowClientsKeepOutNoOther"),
    "Streams": (HTTP, "BoundsStreamsForEachPeerAndInAll"),
    "Changes that wait for one GPU": (
        "daemon/test_daemon_leases.py",
        "test_queues_and_leases_are_bounded",
    ),
    "An override command's output": ("daemon/test_daemon_overrides.py", "printed more than 1 MiB"),
}


def test_every_row_of_the_table_is_checked():
    sources = "".join(path.read_text() for path in Path(__file__).parent.glob("test_limits*.py"))
    tested_apart = set(re.findall(r'FIGURES\["(.+?)"\]', sources))
    assert FIGURES.keys() == PROBES.keys() | CONSTANTS.keys() | tested_apart


def test_the_table_marks_what_no_test_passes():
    marked = re.findall(r"^\|[^|]*\| ([^|]+) \|.* † \|$", TABLE, re.M)
    assert set(marked) == CONSTANTS.keys() - ELSEWHERE.keys()
    for path, words in ELSEWHERE.values():
        assert words in (ROOT / "tests" / path).read_text()


def as_json(command):
    flags, dashes, job = command.partition(" -- ")
    return f"{flags} --json{dashes}{job}"


@pytest.mark.parametrize("what", PROBES)
def test_a_limit_is_where_the_table_says(capped, save, tmp_path, what):
    probe = PROBES[what]

    def outcome(size):
        made = probe.make(size)
        texts = {"FILE": made, "JOBS": JOBS, "CONFIG": config(1), "COSTS": costs(), "POWER": POWER}
        line = probe.command if "serve" in probe.command else as_json(probe.command)
        words = line.replace("WORDS", made).split() if "WORDS" in line else line.split()
        files = {word: save(texts[word]) for word in texts.keys() & words}
        return capped(*map((files | {"NEW": tmp_path / f"new{size}"}).get, words, words))

    status, output = outcome(FIGURES[what] + 1)
    assert status == probe.status, output[-500:]
    assert re.search(probe.sign, output), output[-500:]
    if probe.slack is not None:
        assert not re.search(probe.sign, outcome(FIGURES[what] - probe.slack)[1])


@pytest.mark.parametrize("what", CONSTANTS)
def test_a_figure_is_that_of_the_source(what):
    path, name = CONSTANTS[what].split()
    written = re.search(rf"\b{name} = (.*?)(;|,|}};)", (ROOT / "src" / path).read_text())[1]
    arithmetic = re.sub(r"(limits::)?kMiB", str(MIB), written)
    assert eval(re.sub(r"std::\w+|Length|['{}UL]", "", arithmetic)) == FIGURES[what]


def test_too_many_files_are_refused_before_any_is_read(capped, save):
    first = save(JOBS, "many/0")
    for i in range(FIGURES["Input files"]):
        os.link(first, f"{first}{i}")
    status, output = capped("report", first.parent)
    assert status == 1
    assert "more than 60,000 input files" in output


@pytest.mark.parametrize(
    ("command", "head"),
    [
        ("report", JOBS),
        ("profile report", '{"traceEvents": ['),
        ("profile report", "SQLite format 3\0"),
    ],
    ids=["jobs", "trace", "database"],
)
def test_a_small_file_that_holds_terabytes_is_refused(capped, save, command, head):
    # 1 MiB, 1 GiB and 4 TiB. A member of its own is a member of the layer around it too.
    first, rest = head.encode(), (b" " * 1023 + b"\n") * 1024
    for count in (1024, 4096):
        first, rest = gzip.compress(first), gzip.compress(rest) * count
    status, output = capped(*command.split(), save(gzip.compress(first + rest)))
    assert status == 1
    times = FIGURES["Times that a file inflates, once past 64 MiB"]
    assert f"inflates to more than {times:,} times its size" in output


def test_names_that_fill_the_memory_are_an_error(capped, save):
    filler = gzip.compress(b"x" * 8 * MIB + b"\n")
    rows = (gzip.compress(row(str(i), jobname=str(i)).encode()) + filler for i in range(1, 250))
    path = save(gzip.compress(JOBS.encode()) + b"".join(rows))
    status, output = capped("report", "--threads", "1", path, memory_mib=400)
    assert status == 1
    assert "out of memory" in output


def test_dots_in_values_and_comments_are_no_parts_of_a_key(gputally, save):
    nodes = ",".join(f"n{i}.a.example.org" for i in range(100))
    settings = save(f'name = "{"a." * 99}"  # {"b." * 99}\n{pool(nodes)}')
    assert gputally.report(save(JOBS), "--settings", settings)["jobs"]["attempts"] == 1


def test_an_array_is_counted_and_not_expanded(capped, save):
    _, output = capped("report", save(export(waiting("1_[0-999999999999]"), row("2"))), "--json")
    assert str(FIGURES["Tasks of a pending array"]) in output


def test_a_long_table_of_real_measurements_is_refused(capped, save):
    most = FIGURES["Lines in a table of real measurements"]
    table = "filename,batch,max_gpu_memory_mib\n" + "a,1,1\n" * most
    save("", "data/real_models/timm/other.json")
    path = save(table, "data/real_models/timm_memory_faketensor.csv")
    save("", "data/split/runs.csv")
    status, output = capped("predict", "evaluate", path.parents[1], "--method", "formula")
    assert status == 1
    assert f"more than {most:,} lines" in output


def test_zeus_takes_a_power_profile_as_large_as_the_command_does(save):
    most = FIGURES["A power profile"]
    assert len(read_profile(save(POWER.ljust(most))).measurements) == 2
    with pytest.raises(ValueError, match=f"over {most // MIB} MiB"):
        read_profile(save(POWER.ljust(most + 1)))


@pytest.fixture
def journal(state_folder):
    folder = state_folder / f"gputally-{os.geteuid()}"
    folder.mkdir(0o755)
    return folder


def test_a_long_entry_of_the_journal_is_reported_and_left(capped, journal):
    most = FIGURES["An entry of the journal"]
    entry = journal / "GPU-a.power_limit.json"
    for size, is_damaged in [(most, False), (most + 1, True)]:
        entry.write_text('{"format": "gputally-journal", "version": 999}'.rjust(size))
        status, output = capped("restore", "--json")
        assert (status, "it is damaged" in output) == (1, is_damaged), output
        assert entry.stat().st_size == size


def test_a_journal_that_is_read_only_in_part_is_never_called_clean(capped, journal):
    for i in range(FIGURES["Files in a journal's folder"]):
        (journal / f"{i}.txt").touch()
    status, output = capped("restore", "--json")
    assert (status, "journal-crowded" in output) == (0, False)
    (journal / "one more").touch()
    status, output = capped("restore", "--json")
    assert (status, "journal-crowded" in output, '"settings": []' in output) == (1, True, True)
    assert "journal-crowded" in capped("doctor", "--json")[1]
