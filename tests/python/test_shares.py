"""However samples are cut into shares, the report is that of one process. No Dask is needed."""

import random
from itertools import count

import awkward_samples
import pytest
from awkward_samples import (
    FOR_THE_SLOW_PATH,
    FOR_WORKERS,
    a_metric_to_a_file,
    a_metric_to_a_row,
    in_time_order,
    in_utf16_by_node,
    overlapping,
    save,
)

import gputally
from gputally import _analysis
from gputally._cluster.calls import _request
from gputally._report import Report


class Crew:
    """Does each task when its answer is asked for."""

    def __init__(self, cuts):
        self.cuts = cuts
        self.tasks = {}
        self.tickets = count()
        self.answers = []
        self.slow_paths = []

    def cuts_for(self, size_bytes, row_bytes):
        return self.cuts

    def brief(self, message):
        self.message = message

    def submit(self, task):
        self.tasks[ticket := next(self.tickets)] = task
        return ticket

    def collect(self, ticket):
        self.answers.append(_analysis.sum_up_share(self.message, self.tasks.pop(ticket)))
        return self.answers[-1]

    def cancel(self, ticket):
        del self.tasks[ticket]

    def note_slow_path(self, name, reason, remedy):
        self.slow_paths.append(reason)


def report(paths, crew=None, **options):
    request = _request(paths, {"threads": 1, **options})
    if crew:
        _analysis.employ(request, crew)
    return dict(Report(_analysis.report(request)))


def random_crews(seed):
    chance = random.Random(seed).random
    return [Crew(sorted(chance() for _ in range(cuts))) for cuts in (1, 4, 25)]


def in_quarters():
    return Crew([0.25, 0.5, 0.75])


@pytest.mark.parametrize("layout", FOR_WORKERS)
def test_workers_alone_come_to_the_same_report(layout, tmp_path):
    seed = FOR_WORKERS.index(layout)
    paths = save(layout, tmp_path, seed)
    expected = report(paths, timezone="Europe/Oslo")
    assert expected["telemetry"]["samples"] > 5000
    for crew in random_crews(seed):
        assert report(paths, crew, timezone="Europe/Oslo") == expected
        assert (crew.slow_paths, crew.tasks) == ([], {})
    files = len(expected["inputs"]) - 1
    is_whole = files > 3 or layout is in_utf16_by_node
    assert len(crew.answers) >= (2 if is_whole else 20)


@pytest.mark.parametrize(("layout", "reason"), FOR_THE_SLOW_PATH.items())
def test_the_slow_path_is_named_and_comes_to_the_same(layout, reason, tmp_path):
    paths = save(layout, tmp_path)
    expected = report(paths, interval=5)
    for crew in random_crews(1):
        assert report(paths, crew, interval=5) == expected
    assert reason in crew.slow_paths[0]


@pytest.mark.parametrize(
    "layout", [in_time_order, a_metric_to_a_row, a_metric_to_a_file, overlapping]
)
def test_a_pace_that_keeps_changing_can_foil_a_cue_but_changes_no_figure(layout, tmp_path):
    paths = save(layout, tmp_path, 0, steps_s=(1, 5, 10, 30))
    expected = report(paths)
    for crew in random_crews(0):
        assert report(paths, crew) == expected
    assert len(crew.slow_paths) < len(crew.cuts) / 4


@pytest.mark.parametrize("seed", range(4))
def test_a_period_without_jobs_and_with_the_sites_thresholds(seed, tmp_path):
    _, samples = save(in_time_order, tmp_path, 100 + seed)
    (tmp_path / "site.toml").write_text("[thresholds]\nactive_util_pct = 50\n")
    options = {"since": "2025-10-25T23:50", "until": "2025-10-26T01:40"}
    options["settings"] = tmp_path / "site.toml"
    expected = report(samples, **options)
    assert expected != report(samples, **options | {"settings": None})
    for crew in random_crews(seed):
        assert report(samples, crew, **options) == expected


def test_a_cut_beside_a_step_back_in_time(tmp_path):
    """Without its zone, the hour that repeats puts two jobs on one GPU at once."""
    paths = save(awkward_samples.in_local_time, tmp_path, 1031, ticks=3000, steps_s=(1, 60))
    expected = report(paths)
    for cut in (0.11, 0.1158, 0.12):
        assert report(paths, Crew([cut])) == expected


def test_real_files(shared_data):
    folder = shared_data / "telemetry"
    paths = [*folder.glob("acme/*"), folder / "dcgm-exporter", folder / "prometheus"]
    for path in [*paths, *folder.glob("nvidia-smi/captures/*.query.csv")]:
        assert report(path, in_quarters()) == report(path)


def test_rejected_rows_keep_their_lines(tmp_path):
    rows = [f"{1_742_032_800 + second},0,100" for second in range(4000)]
    for line in (1500, 2600, 3999):
        rows[line - 2] = "noon,0,100"
    (tmp_path / "log.csv").write_text(awkward_samples.lines("timestamp,gpu,power_w", *rows))
    result = report(tmp_path, in_quarters())
    assert [row["line"] for row in result["inputs"][0]["first_rejected"]] == [1500, 2600, 3999]
    assert result["telemetry"]["energy_j"] == pytest.approx(3999 * 100)


@pytest.mark.parametrize("every", [1, 5, 200])
def test_quoted_lines_that_look_like_rows(every, tmp_path):
    note = '"args\n' + "1742032800,7,900,x\n" * 8 + 'end"'
    rows = (f"{1_742_032_800 + s},0,100,{'' if s % every else note}" for s in range(4000))
    (tmp_path / "log.csv").write_text(awkward_samples.lines("timestamp,gpu,power_w,note", *rows))
    expected = report(tmp_path)
    assert expected["telemetry"]["samples"] == expected["inputs"][0]["rows"] == 4000
    for crew in random_crews(every):
        assert report(tmp_path, crew) == expected


def test_two_stray_quotes_do_not_swallow_the_rows_between(tmp_path):
    rows = (f"{1_742_032_800 + s},0,100," + ("x" if s % 7 else '"5 inch') for s in range(4000))
    (tmp_path / "log.csv").write_text(awkward_samples.lines("timestamp,gpu,power_w,note", *rows))
    for crew in [None, *random_crews(0)]:
        assert report(tmp_path, crew)["telemetry"]["samples"] == 4000


def test_an_error_names_its_line(tmp_path):
    rows = [f"{1_742_032_800 + second},n1,0,100" for second in range(90_000)]
    rows[80_000 - 2] = "timestamp,gpu,util,power_w"
    (tmp_path / "log.csv").write_text(awkward_samples.lines("timestamp,node,gpu,power_w", *rows))
    with pytest.raises(gputally.Error, match=r"log\.csv:80000: a second table"):
        report(tmp_path, in_quarters())


def test_a_worker_that_sees_another_file_is_not_believed(tmp_path):
    paths = save(in_time_order, tmp_path)
    log = paths[1] / "log.csv"
    ours = log.read_bytes()

    class OnAnotherMachine(Crew):
        def collect(self, ticket):
            log.write_bytes(ours.replace(b",n1,", b",n3,"))
            answer = super().collect(ticket)
            log.write_bytes(ours)
            return answer

    crew = OnAnotherMachine([0.5])
    assert report(paths, crew) == report(paths)
    assert crew.slow_paths == ["a worker finds no file, or another, at that path"]


def flip_a_bit(message):
    middle = len(message) // 2
    return message[:middle] + bytes([message[middle] ^ 1]) + message[middle + 1 :]


@pytest.mark.parametrize("way", ["back", "out"])
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (flip_a_bit, "arrived damaged"),
        (lambda message: message[:-9], "arrived damaged"),
        (lambda message: b"", "arrived damaged"),
        (lambda message: message.replace(b"gputally ", b"gputally 9", 1), "the same version"),
        (lambda message: message.replace(b"format ", b"format 9", 1), "the same version"),
    ],
)
def test_a_spoilt_message_is_refused(way, spoil, words, tmp_path):
    class Spoiling(Crew):
        def submit(self, task):
            return super().submit(spoil(task) if way == "out" else task)

        def collect(self, ticket):
            return spoil(super().collect(ticket))

    with pytest.raises(gputally.Error, match=words):
        report(save(in_time_order, tmp_path, ticks=100), Spoiling([]))


def test_an_answer_to_another_task_is_refused(tmp_path):
    class Repeating(Crew):
        def collect(self, ticket):
            super().collect(ticket)
            return self.answers[0]

    with pytest.raises(gputally.Error, match="to another task"):
        report(save(in_time_order, tmp_path, ticks=300), Repeating([0.5]))


def test_ten_times_the_samples_send_back_no_more(tmp_path):
    def bytes_back(rate):
        rows = (f"{1_742_032_800 + tick / rate},0,{tick % 99}" for tick in range(20_000 * rate))
        (tmp_path / "log.csv").write_text(awkward_samples.lines("timestamp,gpu,util", *rows))
        crew = Crew([share / 10 for share in range(1, 10)])
        assert report(tmp_path, crew)["telemetry"]["samples"] == 20_000 * rate
        return sum(map(len, crew.answers))

    # How full a window happens to be at a cut makes the small difference.
    assert bytes_back(10) < 1.2 * bytes_back(1)
