"""What sacct does that has caught other tools out. Expected hours are worked out by hand."""

import json

import pytest
from exports import HEADER, at, export, hours_by, notices, row, states, totals, waiting

# Framing


@pytest.mark.parametrize("delimiter", ["|", "|#", "^|^", "\x1f", "\t", ";", ",", "@", "::", "~~~"])
@pytest.mark.parametrize("trailing", [False, True])
@pytest.mark.parametrize("has_header", [False, True])
def test_any_delimiter(gputally, save, delimiter, trailing, has_header):
    lines = export(row("1", gpus=2), row("2_4", user="bo", nodelist="n[1,3]")).splitlines()
    text = "".join(
        line.replace("|", delimiter) + delimiter * trailing + "\n"
        for line in lines[not has_header :]
    )
    flags = [] if has_header else ["--columns", HEADER.replace("|", ",")]
    if delimiter == "," and not has_header:
        # With the commas inside the TRES, no row shows where its cells end.
        assert "sacct -a -D -P" in gputally.error("report", save(text), *flags)
        return
    report = gputally.report(save(text), *flags)
    assert totals(report) == (2, 2, 6, 2)
    assert report["inputs"][0]["rejected"] == 0


@pytest.mark.parametrize(
    "name", ["a|b|c", "two\nlines", "a|b\nc|d", "|", '"open', "# x", "a || \n"]
)
@pytest.mark.parametrize("position", [0, 1, 2, 5])
def test_free_text_in_any_column(gputally, save, name, position):
    def moved(line, text):
        cells = line.split("|")[:-1]
        return "|".join([*cells[:position], text, *cells[position:]])

    rows = [moved(row("1"), "plain"), moved(row("2", gpus=3), name), moved(row("3"), "plain")]
    report = gputally.report(save(export(*rows, header=moved(HEADER, "JobName"))))
    assert totals(report) == (3, 3, 10, 1)
    # At the start of a row, a line with a pipe in it could as well be a row that was torn.
    is_like_torn_row = position == 0 and "|" in name.rpartition("\n")[0]
    assert report["inputs"][0]["rejected"] == is_like_torn_row


def test_a_line_break_in_the_last_column(gputally, save):
    report = gputally.report(
        save(export(row("1", jobname="two\nlines"), row("2"))), "--name", "two\nlines"
    )
    assert totals(report) == (1, 1, 2, 1)
    assert report["inputs"][0]["rejected"] == 0


def test_a_pipe_that_could_be_in_either_column_is_owned_up_to(gputally, save):
    text = "JobID|JobName|User|Comment|Elapsed|AllocTRES\n1|a|b|ada|c|01:00:00|gres/gpu=1\n"
    assert "rows-mended-by-guess" in notices(gputally.report(save(text)))
    # Another row shows that `ada` is a user.
    report = gputally.report(save(text + "2|x|ada|y|01:00:00|gres/gpu=1\n"))
    assert hours_by(report, "user") == {"ada": 2}


def test_rows_of_the_wrong_width_are_counted_and_shown(gputally, save):
    path = save(
        export(row("1"), "2|ada|COMPLETED", row("3"), "sacct: error: lost slurmdbd", row("4")[:40])
    )
    done = gputally.run("report", path, "--json")
    [source] = json.loads(done.stdout)["inputs"]
    assert (source["rows"], source["rejected"]) == (5, 3)
    assert [each["line"] for each in source["first_rejected"]] == [3, 5, 6]
    assert f"{path}:3" in done.stderr
    assert "2|ada|COMPLETED" in done.stderr


@pytest.mark.parametrize(
    "cells",
    [
        {"end": at(9)},
        {"began": "soon"},
        {"end": "2025-02-30T00:00:00"},
        {"alloctres": "gres/gpu=-1"},
    ],
)
def test_an_impossible_row_is_rejected(gputally, save, cells):
    report = gputally.report(save(export(row("1"), row("2", **cells))))
    assert totals(report) == (1, 1, 2, 1)
    assert report["inputs"][0]["rejected"] == 1


@pytest.mark.parametrize("cells", [{"submit": at(20)}, {"submit": "soon"}, {"elapsed": "long"}])
def test_an_implausible_optional_cell_keeps_its_row(gputally, save, cells):
    report = gputally.report(save(export(row("1", **cells))))
    assert totals(report) == (1, 1, 2, 1)
    assert "implausible-cells" in notices(report)


def test_bytes_that_are_not_utf8(gputally, save):
    text = export(row("1", user="jörg"), row("2", user="USER", jobname="NAME")).encode()
    report = gputally.report(save(text.replace(b"USER", b"j\xf6rg").replace(b"NAME", b"\x80\xff")))
    assert hours_by(report, "user") == {"jörg": 4}


def fixed_width(tres_width):
    widths = [12, 9, 10, 19, 19, tres_width]
    rows = [
        ["JobID", "User", "State", "Start", "End", "AllocTRES"],
        ["-" * width for width in widths],
        [
            "1",
            "ada",
            "CANCELLED by 1000",
            at(10),
            at(12),
            "billing=1,cpu=1,gres/gpu=2,mem=1G,node=1",
        ],
        ["1.batch", "", "CANCELLED", at(10), at(12), "cpu=1,gres/gpu=2,mem=1G,node=1"],
    ]
    return "".join(
        "".join(
            (c if len(c) <= w else c[: w - 1] + "+").rjust(w) + " "
            for c, w in zip(cells, widths, strict=True)
        )
        + "\n"
        for cells in rows
    )


@pytest.mark.parametrize(("width", "hours"), [(60, 4), (30, 4), (26, None), (10, None)])
def test_fixed_width_counts_gpus_only_if_they_survive(gputally, save, width, hours):
    report = gputally.report(save(fixed_width(width)))
    assert (report["jobs"]["attempts"], report["jobs"]["gpu_hours"]) == (1, hours)
    assert ("cut-cells" in notices(report)) == (hours is None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"JobID|Start|End\n1|{at(1)}|{at(2)}\n", "no-gpu-column"),
        ("JobID|State|AllocTRES\n1|COMPLETED|gres/gpu=1\n", "no-time-columns"),
        (export(row(gpus=0)), "gpus-not-tracked"),
        (fixed_width(10), "cut-cells"),
        (export(row("1.batch", user="")), "only-steps"),
        (export(), "no-rows"),
    ],
)
def test_an_export_that_cannot_answer_gets_the_line_to_run(gputally, save, text, cause):
    done = gputally.run("report", save(text), "--json")
    report = json.loads(done.stdout)
    assert report["jobs"]["gpu_hours"] is None
    command = notices(report)[cause]["command"]
    assert "sacct -a -D -P" in command
    assert command in done.stderr


# Ids and attempts


def test_ids_are_text_and_steps_are_not_attempts(gputally, save):
    jobs = [row(each) for each in ["1234", "123_4", "12_34", "7+0", "7+1"]]
    steps = [
        row(each, user="") for each in ["1234.batch", "1234.extern", "123_4.0", "7+1.interactive"]
    ]
    path = save(export(*jobs, *steps, waiting("8_[0-99%5]"), waiting("9_[1-3,5]")))
    report = gputally.report(path)
    assert totals(report) == (7, 7, 10, 1)
    assert report["inputs"][0]["rows"] == 11
    assert totals(gputally.report(path, "-j", "123,7")) == (3, 3, 6, 1)


def test_steps_without_an_id_column(gputally, save):
    text = "User|Elapsed|AllocTRES\nada|01:00:00|gres/gpu=2\n|01:00:00|gres/gpu=2\n"
    assert totals(gputally.report(save(text))) == (1, 1, 2, 1)


def test_a_requeue_and_a_reused_id_are_attempts_of_their_own(gputally, save):
    path = save(export(row(state="REQUEUED"), row(start=13, hours=3), row(day=28, user="bo")))
    assert totals(gputally.report(path)) == (3, 3, 7, 2)
    assert totals(gputally.report(path, save(path.read_text()))) == (3, 3, 7, 2)


def test_one_id_on_two_clusters(gputally, save):
    path = save(export(f"a|{row()}", f"b|{row()}", f"b|{row()}", header=f"Cluster|{HEADER}"))
    assert totals(gputally.report(path)) == (2, 2, 4, 1)


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_export_updates_the_earlier(gputally, save, order):
    running = row("1", state="RUNNING", end="Unknown", elapsed="00:30:00")
    earlier = save(export(running, waiting("2"), waiting("3_[0-9]")))
    later = save(export(row("1"), row("2", state="FAILED"), row("3_0"), waiting("3_[1-9]")))
    report = gputally.report(*[earlier, later][::order])
    assert totals(report) == (4, 4, 6, 1)
    assert states(report) == {"COMPLETED": 2, "FAILED": 1, "PENDING": 1}


def test_a_run_that_two_exports_truncate_is_one_attempt(gputally, save):
    first = row(submit=at(9), start=10, hours=2, state="RUNNING")
    second = row(submit=at(9), start=12, hours=3)
    assert totals(gputally.report(save(export(first)), save(export(second)))) == (1, 1, 5, 1)


def test_a_resized_job_counts_at_each_size(gputally, save):
    """As real 22.05 writes it: once the job has ended, its last record has the first's start."""
    first = row(submit=at(9), start=10, hours=0.5, gpus=4, state="RESIZING")
    running = row(submit=at(10.5), start=10.5, hours=1, state="RUNNING")
    ended = row(submit=at(10.5), start=10, hours=3)
    for exports in ([export(first, ended)], [export(first, running), export(first, ended)]):
        report = gputally.report(*map(save, exports))
        assert report["jobs"]["gpu_hours"] == 4 * 0.5 + 2.5
        assert "implausible-cells" not in notices(report)


def test_a_start_after_the_clocks_went_back_is_no_resize(gputally, save):
    report = gputally.report(save(export(row(submit=at(2.75), start=2.25, hours=3))))
    assert report["jobs"]["gpu_hours"] == 3


def test_an_array_task_is_known_by_either_id(gputally, save):
    both = save(export(f"57|{row('50_7')}", header=f"JobIDRaw|{HEADER}"))
    raw = save(export(row("57"), header=HEADER.replace("JobID", "JobIDRaw")))
    assert totals(gputally.report(both, raw)) == (1, 1, 2, 1)


# GPUs


@pytest.mark.parametrize(
    ("tres", "by_model"),
    [
        ("gres/gpu:a100=1,gres/gpu=1", {"a100": 2}),
        ("gres/gpu:a100=2,gres/gpu:v100=1", {"a100": 4, "v100": 2}),
        ("gres/gpu:a100=1,gres/gpu=1,gres/gpumem=40G,gres/gpuutil=90", {"a100": 2}),
        ("gres/gpu:1g.10gb=1,gres/gpu=1", {"1g.10gb": 2}),
    ],
)
def test_a_gpu_counts_once(gputally, save, tres, by_model):
    report = gputally.report(save(export(row(alloctres=f"cpu=1,{tres},node=1"))))
    assert hours_by(report, "gpu_model") == by_model
    assert report["jobs"]["mig_slice_hours"] == by_model.get("1g.10gb", 0)


def test_shards_are_not_gpus(gputally, save):
    report = gputally.report(save(export(row("1"), row("2", alloctres="cpu=1,gres/shard=4"))))
    assert totals(report) == (2, 1, 2, 1)
    assert "shared-gpus" in notices(report)


def test_the_allocation_counts_and_not_the_request(gputally, save):
    whole_node = row("1", alloctres="cpu=64,gres/gpu=8,node=1")
    assert totals(gputally.report(save(export(whole_node, waiting("2", gpus=4))))) == (2, 2, 16, 1)


@pytest.mark.parametrize(
    ("columns", "cells", "hours"),
    [
        ("ReqGRES", "PER_NODE:gpu:8", 32),
        ("ReqGRES|AllocTRES", "gpu:2|cpu=4,node=4", 8),
        ("ReqGRES|AllocTRES", "|cpu=4,gres/gpu=6,node=4", 6),
        ("ReqGRES|AllocGRES", "gpu:2|7696487:12", 12),
        ("ReqTRES", "cpu=4,gres/gpu=3", 3),
    ],
)
def test_old_columns_and_requests(gputally, save, columns, cells, hours):
    text = f"JobID|NNodes|Start|End|{columns}\n1|4|{at(1)}|{at(2)}|{cells}\n"
    assert gputally.report(save(text))["jobs"]["gpu_hours"] == hours


def test_a_day_without_gpu_jobs_beside_one_with(gputally, save):
    report = gputally.report(save(export(row("1"))), save(export(row("2", gpus=0))))
    assert totals(report) == (2, 1, 2, 1)
    assert "gpus-not-tracked" not in notices(report)


# Values


@pytest.mark.parametrize("start", ["None", "Unknown", at(12)])
def test_a_job_cancelled_in_the_queue_never_started(gputally, save, start):
    cancelled = waiting("2", state="CANCELLED by 1000", began=start, end=at(12))
    report = gputally.report(save(export(row("1"), cancelled)))
    assert totals(report) == (2, 2, 2, 1)
    assert report["jobs"]["never_started"] == 1
    assert report["waits"]["mean_wait_s"] == 3600


def test_a_running_job_counts_up_to_a_stated_time(gputally, save):
    path = save(export(row(state="RUNNING", end="Unknown", elapsed="1-01:00:00", gpus=2)))
    jobs = gputally.report(path)["jobs"]
    assert (jobs["gpu_hours"], jobs["counted_until"]) == (50, "2025-03-16T11:00:00Z")
    assert gputally.report(path, "--as-of", at(13))["jobs"]["gpu_hours"] == 6
    # Without an elapsed time, up to the last moment that the export knows of.
    no_elapsed = export(row("1", state="RUNNING", end="Unknown", elapsed=""), row("2", start=12))
    assert gputally.report(save(no_elapsed))["jobs"]["gpu_hours"] == 4 + 2


@pytest.mark.parametrize(
    ("column", "cell", "used_share"),
    [
        ("Timelimit", "1-00:00:00", 1 / 12),
        ("TimelimitRaw", "240", 1 / 2),
        ("Timelimit", "UNLIMITED", None),
        ("TimelimitRaw", "Partition_Limit", None),
    ],
)
def test_time_limits(gputally, save, column, cell, used_share):
    report = gputally.report(save(export(f"{cell}|{row()}", header=f"{column}|{HEADER}")))
    assert report["time_limits"]["gpu_time_used_share"] == pytest.approx(used_share)
    assert "implausible-cells" not in notices(report)


def test_the_state_decides_and_not_the_exit_code_or_the_memory(gputally, save):
    words = ["TIMEOUT", "OUT_OF_MEMORY", "PREEMPTED", "NODE_FAIL", "CANCELLED by 7"]
    memory = ["64Gn", "3000Mc", "1.50T", "0?", "18446744073709551614"]
    rows = [f"0:0|{memory[i]}|{row(str(i + 1), state=word)}" for i, word in enumerate(words)]
    report = gputally.report(save(export(*rows, header=f"ExitCode|ReqMem|{HEADER}")))
    assert states(report) == {word.split()[0]: 1 for word in words}


def test_host_lists(gputally, save):
    path = save(export(row("1", nodelist="d09n04s[01-02],gpu-a-[03,07-08]"), row("2", gpus=4)))
    assert gputally.report(path, "-N", "gpu-a-08")["jobs"]["gpu_hours"] == 2
    assert gputally.report(path, "-N", "gpu-a-05")["jobs"]["attempts"] == 0


def october(start, end, elapsed):
    """The night on which Oslo's clocks go back from 03:00 to 02:00."""
    day = "2024-10-27T"
    return export(row(submit=f"{day}00:00:00", began=day + start, end=day + end, elapsed=elapsed))


@pytest.mark.parametrize(
    ("start", "end", "elapsed", "hours"),
    [
        ("01:00:00", "04:00:00", "04:00:00", 4),
        ("02:45:00", "02:15:00", "00:30:00", 0.5),
        ("02:45:00", "02:15:00", "", 0.5),
        ("02:30:00", "04:00:00", "01:30:00", 1.5),
        ("02:30:00", "04:00:00", "02:30:00", 2.5),
    ],
)
def test_the_repeated_hour(gputally, save, start, end, elapsed, hours):
    report = gputally.report(save(october(start, end, elapsed)), "--timezone", "Europe/Oslo")
    assert report["jobs"]["gpu_hours"] == hours
    assert not [each for each in report["notices"] if each["level"] == "warning"]


def test_a_zone_that_matters_is_asked_for(gputally, save):
    report = gputally.report(save(october("01:00:00", "04:00:00", "04:00:00")))
    assert "--timezone" in notices(report)["time-zone-matters"]["remedy"]
    assert "times-read-as-utc" in notices(report)
    open_case = save(october("02:30:00", "04:00:00", ""))
    assert "repeated-hour" in notices(gputally.report(open_case, "--timezone", "Europe/Oslo"))


def test_local_times_beside_unix_times_count_once(gputally, save):
    ten_utc = 1_742_032_800
    unix = row(submit=str(ten_utc - 3600), began=str(ten_utc), end=str(ten_utc + 7200))
    paths = save(export(unix)), save(export(row(start=11)))
    guessed = gputally.report(*paths)
    assert totals(guessed) == (1, 1, 2, 1)
    assert "time-zone-matters" in notices(guessed)
    told = gputally.report(*paths, "--timezone", "Europe/Oslo")
    assert totals(told) == (1, 1, 2, 1)
    assert "time-zone-matters" not in notices(told)


def test_arrays_with_neighbouring_ids_are_each_one_submission(gputally, save):
    rows = [
        row(f"{array}_{task}", user=f"user{array % 7}") for array in range(200) for task in (0, 1)
    ]
    assert gputally.report(save(export(*rows)))["submissions"]["total"] == 200
