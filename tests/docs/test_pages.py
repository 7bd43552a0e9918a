"""On every page, the links lead somewhere and the commands have only flags that exist."""

import re
import shlex

import pytest
from markdown_pages import PAGES, ROOT, blocks, name_of, prose

each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


def links(page):
    """Each as a file and an anchor, which may be empty."""
    text = re.sub(r"`[^`]*`", "", prose(page.read_text()))
    for target in re.findall(r"\]\(([^)\s]+)\)", text):
        if not re.match("https?://", target):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def commands(text):
    """The words after each `gputally` in a shell block or in backticks, up to the command's end."""
    scripts = [block.text for block in blocks(text) if block.language == "sh"]
    scripts += [each.replace("\n", " ") for each in re.findall(r"`([^`]+)`", prose(text))]
    word = r"""(?:'[^']*'|"[^"]*"|[^\s'"|;<>()&#\\])+"""
    # At a command's start or after a launcher, but not as the value of another program's flag.
    start = r"^(?:\S*/)?|[|;(&]| --| build/bin/|\b(?:srun|sudo|mpirun|torchrun)\b.*? "
    before = rf"(?:{start}) *(?:\w+=\S+ +)*"
    for script in scripts:
        lines = re.sub(r"(^|\s)#.*", "", script.replace("\\\n", " "))
        for rest in re.findall(rf"{before}gputally(?=((?: +{word})+))", lines, re.M):
            words = shlex.split(rest)
            yield words[: words.index("--")] if "--" in words else words


def mistakes(text, known):
    for words in commands(text):
        command = "gputally"
        while words and not words[0].startswith("-") and f"{command} {words[0]}" in known:
            command += f" {words.pop(0)}"
        if command == "gputally" and words and not words[0].startswith("-"):
            yield f"gputally {words[0]}"
        flags = [word.partition("=")[0] for word in words if re.match(r"--?[A-Za-z]", word)]
        yield from (f"{command} {flag}" for flag in flags if f"{command} {flag}" not in known)


@pytest.fixture(scope="module")
def known(gputally):
    """Each command, and each with each of its flags."""
    lines = gputally.run("completion", "list").stdout.splitlines()
    return {re.sub(r"( -\S+) .*", r"\1", line) for line in lines}


@each_page
def test_links_resolve(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


@each_page
def test_commands_and_flags_exist(page, known):
    assert list(mistakes(page.read_text(), known)) == []


def test_a_wrong_command_or_flag_would_be_found(known):
    text = """Use `gputally tune power --watts=3` or `gputally reprot`.
```sh
srun gputally run --quite -- python train.py --epochs 3  # or gputally fly
gputally query 'SELECT 1 -- a; b' \\
  --tsv | head -n 1
```"""
    assert set(mistakes(text, known)) == {
        *["gputally tune power --watts", "gputally reprot"],
        *["gputally run --quite", "gputally query --tsv"],
    }


def test_the_contents_list_every_page():
    contents = ROOT / "docs/README.md"
    assert set(PAGES) - {path for path, _ in links(contents)} <= {contents, ROOT / "README.md"}


def test_the_export_is_the_one_that_help_advises(gputally):
    [export] = [line for line in gputally.run("report", "-h").stdout.splitlines() if " -o " in line]
    assert export.strip() in (ROOT / "docs/formats.md").read_text()
