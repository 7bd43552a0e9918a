"""Completions in the real shells, and man pages through the real man."""

import contextlib
import os
import pty
import re
import shutil
import subprocess
import tty

import pytest

# What is typed before Tab, and the last word afterwards.
COMPLETIONS = {
    "gputally rep": "report",
    "gputally tune po": "power",
    "gputally report --ht": "--html",
    "gputally report jobs.txt --since 2025-03-01T08:00 --timez": "--timezone",
    "gputally report --user report --date-order d": "dmy",
    "gputally report --decimal=c": "--decimal=comma",
    "gputally report jo": "jobs.txt",
    "gputally report --json two": "two words.txt",
    "gputally report --html jo": "jobs.txt",
    "gputally report --tables s": "samples",
    "gputally report --gpus jo": "jo",
    "gputally report --profil": "--profil",
    "gputally query 'SELECT 1' jo": "jobs.txt",
    "gputally job 12 jo": "jobs.txt",
    "gputally predict ev": "evaluate",
    "gputally predict fit jo": "jobs.txt",
    "gputally predict jo": "jobs.txt",
    "gputally profile record --profiler to": "torch",
    "gputally run --units-url localhost:8000 --summ": "--summary",
    "gputally run --quiet -- train-th": "train-the-model",
    "gputally run -- train-the-model jo": "jobs.txt",
    "gputally run -- train-the-model --summ": "--summ",
    "gputally tune power -- train-th": "train-the-model",
    "gputally completion z": "zsh",
    "gputallyd serve --mode b": "both",
    "gputallyd serve --enable gpu-read,cpu-r": "gpu-read,cpu-read",
    "gputallyd token issue --exp": "--expires",
}
PROGRAMS = {"gputally": 1, "gputallyd": 8}


def needs(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="module")
def run(gputally):
    def output(program, *args):
        command = [gputally.binary.with_name(program), *args]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    return output


@pytest.fixture
def home(tmp_path):
    """Its programs only note their last word."""
    for folder in ("bin", "functions", "work/samples"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("jobs.txt", "two words.txt", "site.toml"):
        (tmp_path / "work" / name).touch()
    for name in (*PROGRAMS, "train-the-model"):
        path = tmp_path / "bin" / name
        path.write_text('#!/bin/sh\nfor word; do :; done\nprintf "%s\\n" "$word" >> ~/words\n')
        path.chmod(0o755)
    return tmp_path


def surroundings(home):
    env = {"HOME": home, "PATH": f"{home}/bin:/usr/bin:/bin", "TERM": "dumb", "LANG": "C.UTF-8"}
    return {"cwd": home / "work", "env": env}


def press_tab_after_each(command, setup, home):
    keyboard, terminal = pty.openpty()
    tty.setraw(terminal)
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    screen = b""
    with subprocess.Popen(["timeout", "100", *command], **streams, **surroundings(home)):
        os.close(terminal)
        keys = f"{setup}\n" + "".join(f"{line}\t\n" for line in COMPLETIONS) + "exit\n"
        os.write(keyboard, keys.encode())
        with contextlib.suppress(OSError):
            while more := os.read(keyboard, 4096):
                screen += more
    os.close(keyboard)
    assert not re.search(rb"_gputally\w*:|_arguments:|comp\w+:|not found", screen), screen.decode()
    words = [word.rstrip("=/,") for word in (home / "words").read_text().splitlines()]
    return dict(zip(COMPLETIONS, words, strict=True))


def save_scripts(run, shell, home):
    for program in PROGRAMS:
        (home / f"functions/_{program}").write_text(run(program, "completion", shell))
    return "source ~/functions/_gputally; source ~/functions/_gputallyd"


def test_bash(run, home):
    setup = "set -u; " + save_scripts(run, "bash", home)
    assert press_tab_after_each([needs("bash"), "--norc", "-i"], setup, home) == COMPLETIONS


@pytest.mark.parametrize("loading", ["sourced", "from fpath"])
def test_zsh(run, home, loading):
    sourcing = save_scripts(run, "zsh", home)
    start = "autoload -U compinit; compinit -u -D"
    setup = f"{start}; {sourcing}" if loading == "sourced" else f"fpath+=~/functions; {start}"
    assert press_tab_after_each([needs("zsh"), "-f", "-i"], setup, home) == COMPLETIONS


def test_fish(run, home):
    script = save_scripts(run, "fish", home) + "; for line in $argv; complete -C $line; echo; end"
    command = [needs("fish"), "--no-config", "-c", script, *COMPLETIONS]
    done = subprocess.run(command, capture_output=True, text=True, check=True, **surroundings(home))
    offers = iter(done.stdout.splitlines())
    words = {}
    for line in COMPLETIONS:
        typed = line.split()[-1]
        # Fish also lists what holds the typed letters further in.
        offered = {each.partition("\t")[0] for each in iter(offers.__next__, "")}
        words[line] = "|".join(w.rstrip("/") for w in offered if w.startswith(typed)) or typed
    assert (words, done.stderr) == (COMPLETIONS, "")


def walk_help(run, *command):
    """Gives each command with the flags that its --help shows."""
    text = run(*command, "--help")
    names = re.findall(r"^ {2,12}(-\w(?:, +-[\w-]+)*|--[\w-]+(?:, --[\w-]+)*)", text, re.MULTILINE)
    yield command, set(re.findall(r"-[\w-]+", " ".join(names)))
    listing = text.partition("SUBCOMMANDS:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (\w+)", listing, re.MULTILINE):
        yield from walk_help(run, *command, name)


@pytest.fixture(scope="module", params=PROGRAMS)
def helped(request, run):
    return request.param, dict(walk_help(run, request.param))


def test_the_list_holds_what_help_shows(run, helped):
    program, commands = helped
    lines = run(program, "completion", "list").splitlines()
    assert lines == sorted(set(lines))
    listed = {}
    for line in lines:
        if match := re.match(r"(.*?) (-\S+)", line):
            listed.setdefault(tuple(match[1].split()), set()).add(match[2])
    assert listed == commands


def test_the_list_tells_values_and_choices(run):
    lines = {
        line.removeprefix("gputally ") for line in run("gputally", "completion", "list").split("\n")
    }
    assert lines >= {"tune power", "report --json", "report -S VALUE", "report --decimal comma"}


def test_every_command_has_a_clean_page_with_its_flags(run, helped, tmp_path):
    program, commands = helped
    section = PROGRAMS[program]
    run(program, "manual", tmp_path / "man")
    pages = {tmp_path / f"man/{'-'.join(name)}.{section}": name for name in commands}
    assert set((tmp_path / "man").iterdir()) == pages.keys()

    for path, name in pages.items():
        assert path.stat().st_mode & 0o777 == 0o644
        done = subprocess.run(
            [needs("man"), "--warnings=w", "--local-file", path],
            env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "MANWIDTH": "80"},
            capture_output=True,
            text=True,
            check=True,
        )
        assert done.stderr == ""
        assert set(re.findall(r"(?<= )--?\w[\w-]*", done.stdout)) >= commands[name]
        if name == ("gputally", "tune", "power"):
            assert (
                r"gputally tune power --progress 'step (\d+)' --max-slowdown 5% --" in done.stdout
            )


def test_an_unknown_shell_and_a_bad_folder_are_refused(gputally, save):
    assert "zsh" in gputally.error("completion", "csh", status=2)
    assert "cannot create" in gputally.error("manual", save("a file") / "man")
