"""However a table was saved, it gives the report that the clean one gives."""

import csv
import gzip
import io
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from exports import totals

NAMES = ["JobID", "JobName", "User", "State", "Submit", "Start", "End", "Elapsed", "AllocTRES"]
JOBS = [
    # id, name, user, state, day of March, minutes run, GPUs
    ("1", "train", "jörg", "COMPLETED", 3, 90, 2),
    ("1.batch", "batch", "", "COMPLETED", 3, 90, 2),
    ("2_1", "a, b; c", "ada", "FAILED", 5, 30, 1),
    ("3", "long", "ada", "TIMEOUT", 25, 600, 8),
]


def rows(spell=datetime.isoformat):
    table = [NAMES]
    for job_id, name, user, state, day, minutes, gpus in JOBS:
        start = datetime(2025, 3, day, 13, 5)
        times = [start - timedelta(minutes=10), start, start + timedelta(minutes=minutes)]
        elapsed = f"{minutes // 60:02}:{minutes % 60:02}:00"
        table.append(
            [job_id, name, user, state, *map(spell, times), elapsed, f"cpu=1,gres/gpu={gpus}"]
        )
    return table


def piped(table):
    return "".join("|".join(cells) + "\n" for cells in table)


def as_csv(table, **style):
    text = io.StringIO()
    csv.writer(text, **style).writerows(table)
    return text.getvalue()


def zstd(data):
    return subprocess.run(
        [Path(sys.base_prefix) / "bin/zstd"], input=data, capture_output=True, check=True
    ).stdout


def unix_time(time):
    return int(time.replace(tzinfo=UTC).timestamp())


CLEAN = piped(rows())
LINES = CLEAN.splitlines(keepends=True)
FORMS = {
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian without a mark": CLEAN.encode("utf-16-be"),
    "Latin-1": CLEAN.encode("latin-1"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "tabs": as_csv(rows(), delimiter="\t"),
    "commas": as_csv(rows()),
    "semicolons": "sep=;\n" + as_csv(rows(), delimiter=";"),
    "all quoted": as_csv(rows(), delimiter="|", quoting=csv.QUOTE_ALL),
    "padded": CLEAN.replace("|", " | "),
    "Markdown": "".join(
        f"| {line.strip()} |\n" for line in [LINES[0], "---|" * 8 + "---", *LINES[1:]]
    ),
    "lower case": CLEAN.lower().replace("t1", "T1"),
    "upper-case header": LINES[0].upper() + "".join(LINES[1:]),
    "columns reversed": piped([cells[::-1] for cells in rows()]),
    "empty rows": "\n".join(LINES) + "||||||||\n  \n",
    "title": "GPU jobs, March 2025\nExported: 2025-04-01\n\n" + CLEAN,
    "prompt": f"[ada@login ~]$ sacct -P \\\n> -o {','.join(NAMES)}\n{CLEAN}[ada@login ~]$ \n",
    "code fence": f"```\n{CLEAN}```\n",
    "repeated header": "".join([*LINES[:3], "\ufeff", LINES[0], *LINES[3:]]),
    "sorted, header last": "".join(sorted(LINES)),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip, appended to": b"".join(gzip.compress(line.encode()) for line in LINES),
    "gzip, with zeros between": b"".join(gzip.compress(line.encode()) + bytes(9) for line in LINES),
    "zstd": zstd(CLEAN.encode("utf-16")),
    "Unix seconds": piped(rows(lambda time: str(unix_time(time)))),
    "Unix milliseconds": piped(rows(lambda time: str(1000 * unix_time(time)))),
    "spreadsheet days": piped(rows(lambda time: f"{unix_time(time) / 86400 + 25569:.8f}")),
    "offsets": piped(rows(lambda time: (time + timedelta(hours=2)).isoformat() + "+02:00")),
} | {
    f"dates {style}": piped(rows(lambda time, style=style: time.strftime(style)))
    for style in [
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M",
        "%Y/%m/%d %H:%M",
        "%c",
    ]
}


def results(report):
    assert report["inputs"][0]["rejected"] == 0
    assert not [each for each in report["notices"] if each["level"] == "warning"]
    return report["jobs"], report["usage"], report["waits"], report["states"], report["occupancy"]


@pytest.fixture(scope="module")
def clean(gputally):
    report = gputally.report("-", stdin=CLEAN.encode())
    assert totals(report) == (3, 3, 3 + 0.5 + 80, 2)
    return results(report)


@pytest.mark.parametrize("form", FORMS)
def test_form(gputally, save, clean, form):
    assert results(gputally.report(save(FORMS[form]))) == clean


def test_a_folder_of_overlapping_exports(gputally, save, clean, tmp_path):
    save("".join(LINES[:4]), "exports/early.txt")
    save(gzip.compress((LINES[0] + "".join(LINES[3:])).encode()), "exports/deep/late.gz")
    save("ignored", "exports/.hidden")
    assert results(gputally.report(tmp_path / "exports")) == clean
    save("Notes about the exports.\n", "exports/README")
    assert "README" in gputally.run("report", tmp_path / "exports").stderr


def test_day_or_month_first_is_never_guessed(gputally, save):
    early = save(piped(rows(lambda time: time.strftime("%d/%m/%Y %H:%M"))[:4]))
    message = gputally.error("report", early)
    assert f"{early}:4" in message
    assert "--date-order" in message
    assert gputally.report(early, "--date-order", "dmy")["coverage"]["until"].startswith(
        "2025-03-05"
    )
    assert gputally.report(early, "--date-order", "mdy")["coverage"]["until"].startswith(
        "2025-05-03"
    )


def test_a_late_row_settles_the_order_of_all_before_it(gputally):
    early = "".join(f"{i},01/03/2025 10:00,02/03/2025 10:00,1\n" for i in range(30_000))
    text = f"id,start,end,gpus\n{early}x,25/03/2025 10:00,25/03/2025 11:00,1\n"
    assert gputally.report("-", stdin=text.encode())["jobs"]["gpu_hours"] == 30_000 * 24 + 1


def test_decimal_commas(gputally, save):
    assert (
        gputally.report(save("id;gpus;duration_h\n1;0,5;1.000\n2;2;1,25\n"))["jobs"]["gpu_hours"]
        == 502.5
    )
    unsettled = save("id;gpus;duration_h\n1;2;1,250\n")
    assert "--decimal" in gputally.error("report", unsettled)
    assert gputally.report(unsettled, "--decimal", "comma")["jobs"]["gpu_hours"] == 2.5


def test_a_spreadsheet_that_dropped_the_seconds(gputally, save):
    text = "JobID,Start,End,ElapsedRaw,AllocTRES\n1,3/25/2025 10:00,3/25/2025 10:01,36,gres/gpu=1\n"
    assert gputally.report(save(text))["jobs"]["gpu_hours"] == 0.01


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (gzip.compress(CLEAN.encode())[:-20], "cut short"),
        (zstd(CLEAN.encode())[:-8], "cut short"),
        (b"PK\x03\x04rest", "spreadsheet"),
        (bytes(range(256)) * 8, "not a table"),
        ("".join(LINES[1:]), "--columns"),
        ('{"status": "success", "data": {}}', "JSON"),
        (CLEAN + piped([cells[::-1] for cells in rows()]), ":6: a second table"),
        (CLEAN + "x" * (40 << 20), "longer than 16 MiB"),
        (LINES[0] + "1|torn\n", "line 2"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_is_explained(gputally, save, content, cause):
    path = save(content)
    message = gputally.error("report", path, "--json")
    assert str(path) in message
    assert cause in message
