"""Runs what each page shows, from top to bottom, in one shell.

Each shell and Python block must succeed, unless not_run.py says why it is left out. The README and
the guides start with nothing, and each line of a `text` block of theirs must be in what the block
before it printed. The other pages get what they name from set_ups.py.
"""

import itertools
import re

import pytest
from daemons import gputallyd  # noqa: F401
from every_command import inputs_of_commands  # noqa: F401
from markdown_pages import GUIDES, PAGES, README, Block, blocks, name_of
from not_run import NOT_RUN, PYTHON_RUN_ELSEWHERE
from reader import Reader
from set_ups import SET_UPS, set_up, usual_files  # noqa: F401

END_OF_BLOCK = "=== end of block ==="
NO_PROGRAMS = {"cmake", "cpp", "csv", "json", "sql", "text", "toml"}
# What could reach beyond the test: an address, a server at its usual one, or an absolute path.
OUTSIDE = re.compile(
    r"://|localhost|[a-z\d]:\d{4,5}\b|--(daemon|listen|prometheus|push|units-url)\b|\.sock\b"
    r"|\bserve --|electricity-maps:|openei:|PowerStreams"
    r"|(^|\s|, \"|\(\")/(?!dev/(null|urandom))[a-z]"
)


def programs_to_run(page):
    name = name_of(page)
    skipped = NO_PROGRAMS | ({"python"} if name in PYTHON_RUN_ELSEWHERE else set())
    return [
        block
        for block in blocks(page.read_text())
        if block.language not in skipped
        and not any(mark in block.text for mark in NOT_RUN.get(name, {}))
    ]


def changed(text, changes):
    for old, new in changes.items():
        text = text.replace(old, new)
    return text


def lines_that_reach_outside(text, changes):
    unchanged = changed(text, dict.fromkeys(changes, "_"))
    return [line for line in unchanged.splitlines() if OUTSIDE.search(line)]


def as_script(programs, reader):
    """Python blocks in a row share an interpreter, so that each has the names of those before."""
    script = reader.before["sh"]
    for language, row in itertools.groupby(programs, lambda block: block.language):
        texts = [changed(block.text, reader.changes) for block in row]
        if language == "python":
            lines = "".join(f"{text}print('{END_OF_BLOCK}', flush=True)\n" for text in texts)
            script += f"python - <<'PYTHON'\n{reader.before['python']}{lines}PYTHON\n"
        else:
            script += "".join(f"{text}echo '{END_OF_BLOCK}'\n" for text in texts)
    return script


def run(programs, reader):
    """Returns what each printed."""
    text = "".join(block.text for block in programs)
    assert {block.language for block in programs} <= {"sh", "python"}
    assert [old for old in reader.changes if old not in text] == []
    assert lines_that_reach_outside(text, reader.changes) == [], "see set_ups.py or not_run.py"

    status, output = reader.run(as_script(programs, reader))

    *outputs, rest = output.split(END_OF_BLOCK)
    failed = "".join(block.text for block in programs[len(outputs) :][:1])
    assert (status, len(outputs)) == (0, len(programs)), failed + rest
    return outputs


def on_one_line(text):
    return " ".join(text.split())


@pytest.fixture
def reader(gputally, tmp_path, request):
    return Reader(gputally, tmp_path, request)


@pytest.mark.parametrize("page", [README, *GUIDES], ids=name_of)
def test_a_guide_works_and_prints_what_is_shown(page, reader):
    programs = programs_to_run(page)
    assert len(programs) >= 3

    outputs = run(programs, reader)

    printed = ""
    for block in blocks(page.read_text()):
        if block in programs:
            printed = on_one_line(outputs.pop(0))
        elif block.language == "text":
            for line in block.text.splitlines():
                assert on_one_line(line) in printed


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page not in [README, *GUIDES] and programs_to_run(page)],
    ids=name_of,
)
def test_a_reference_page_works(page, reader):
    set_up(page, reader)
    run(programs_to_run(page), reader)


def test_each_entry_of_the_lists_is_for_one_block_or_page():
    pages = {name_of(page): page for page in PAGES}
    for name, marks in NOT_RUN.items():
        shown = [each for each in blocks(pages[name].read_text()) if each.language != "text"]
        for mark in marks:
            assert sum(mark in block.text for block in shown) == 1, (name, mark)
    assert [name for name in SET_UPS if not programs_to_run(pages[f"docs/{name}"])] == []


@pytest.mark.parametrize(
    "block",
    [
        Block("sh", "gputally report missing.txt\n"),
        Block("sh", "exit 0\n"),
        Block("python", "undefined()\n"),
        Block("bash", "true\n"),
    ],
    ids=["failing", "ending early", "failing in Python", "in another language"],
)
def test_a_bad_block_would_be_found(block, reader):
    with pytest.raises(AssertionError):
        run([block], reader)


def test_a_line_that_reaches_outside_would_be_found():
    lines = [
        "gputally watch --daemon node1",
        "gputally serve --plan plan.json",
        "gputally report /var/log/gpus",
        'gputally.WorkCounter("node1:8000")',
    ]
    assert lines_that_reach_outside("\n".join(lines), {}) == lines
    assert lines_that_reach_outside(lines[2], {"/var/log/gpus": "samples"}) == []
