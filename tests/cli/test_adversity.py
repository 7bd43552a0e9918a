"""Every command meets a closed pipe, a full disk, a bad file, a locale and a narrow terminal."""

import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from every_command import COMMANDS, JOB_STATUS, SMALL_BYTES, Command

# Without its capabilities, root too is bound by a file's mode.
WITHOUT_PRIVILEGE = [shutil.which("setpriv"), "--bounding-set=-all", "--inh-caps=-all"] * (
    os.geteuid() == 0
)


def each_command(wanted=lambda command: True):
    return pytest.mark.parametrize("command", list(filter(wanted, COMMANDS)), ids=str)


def assert_done(command, done):
    assert done.returncode == (JOB_STATUS if command.has_job else 0), done.stderr


def assert_refused(done, *phrases):
    """The last two lines are the cause and the remedy."""
    assert done.returncode == 1, done.stderr
    *_, cause, remedy = done.stderr.splitlines()
    assert re.match("gputallyd?: ", cause)
    assert remedy
    for phrase in phrases:
        assert re.search(phrase, cause)


def test_the_table_has_every_command(desk):
    names = set()
    for program in ("gputally", "gputallyd"):
        lines = desk.run(Command(program, "completion list")).stdout.splitlines()
        names |= {line.removesuffix(" --help") for line in lines if line.endswith(" --help")}
    only_groups = {"profile", "store", "tune", "tune batch"}
    names -= {"gputallyd token", *(f"gputally {group}" for group in only_groups)}
    assert {command.name for command in COMMANDS} == names


@each_command(lambda command: command.prints)
def test_lost_output_is_an_error(desk, command):
    with Path("/dev/full").open("w") as full:
        assert_refused(desk.run(command, stdout=full), "standard output: No space")
    closed = desk.fresh().run(command, preexec_fn=lambda: os.close(1))
    assert_refused(closed, "standard output: Bad file")


@each_command(lambda command: command.prints)
def test_a_closed_pipe_ends_it_quietly(desk, command):
    reading, writing = os.pipe()
    os.close(reading)
    # Python ignores SIGPIPE, and so does systemd.
    for is_default in (True, False):
        done = desk.fresh().run(command, stdout=writing, restore_signals=is_default)
        assert done.returncode == (0 if command.name.endswith("watch") else -signal.SIGPIPE)
        assert "gputally:" not in done.stderr
    os.close(writing)


@each_command(lambda command: not command.greeting)
def test_no_file_gets_what_was_meant_for_a_closed_stream(desk, command):
    done = desk.run(command, command.line(saves=True), preexec_fn=lambda: [*map(os.close, (0, 2))])
    assert_done(command, done)
    assert bool(done.stdout) == (command.prints and command.saving != "out")
    for name, content in desk.files().items():
        assert not re.match(rb"warning|gputally:|Wrote", content or b""), name


@each_command(lambda command: command.writes)
def test_a_full_disk_leaves_no_part_of_a_file(desk, command):
    before = desk.files()
    limit = (SMALL_BYTES, SMALL_BYTES)
    done = desk.run(
        command,
        command.line(saves=True),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    changed = {
        name for name, content in desk.files().items() if content and content != before.get(name)
    }
    if command.has_job:
        assert_done(command, done)
        assert "cannot write out.json" in " ".join(done.stderr.split())
        assert not any(name.startswith("out") for name in changed)
    else:
        assert_refused(done, f"{command.writes}|trials.db")
        # A recording keeps what it could, and SQLite makes its index of a log anew.
        assert {name for name in changed if not re.search(r"^out/.*csv|-shm$", name)} == set()


@each_command(lambda command: command.reads)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(desk, command):
    for name in command.reads.split():
        path = desk.fresh().folder / name
        path.chmod(0)
        assert_refused(desk.run(command, prefix=WITHOUT_PRIVILEGE), name, "denied|may not read")
        path.unlink()
        path.symlink_to("unmounted")
        assert_refused(desk.run(command), name, "a link to unmounted")
        path.unlink()
        path.mkdir()
        assert_refused(desk.run(command), name, "directory|folder")


@each_command()
def test_a_deleted_working_directory_and_no_home(desk, command):
    def lose_the_folder():
        Path("gone").mkdir()
        os.chdir("gone")
        Path("../gone").rmdir()

    options = {"preexec_fn": lose_the_folder, "env": {"HOME": None, "XDG_CONFIG_HOME": None}}
    names = {*desk.files(), "new.db", "d.sock", "out", "out.html", "out.json"}
    line = [desk.folder / word if word in names else word for word in command.line(saves=True)]
    assert_done(command, desk.run(command, line, **options))
    if not command.has_job and (command.reads or command.writes):
        done = desk.run(command, command.line(saves=True), **options)
        assert done.returncode == 1
        assert "working directory has been deleted" in done.stderr or "watch" in command.name


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    """It has decimal commas, and is not UTF-8."""
    folder = tmp_path_factory.mktemp("locales")
    source = folder / "source"
    source.write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    )
    env = {"LOCPATH": str(folder), "LC_ALL": "de_DE"}
    line = ["localedef", "-c", "-i", source, "-f", "ISO-8859-1", folder / "de_DE"]
    if shutil.which("localedef"):
        subprocess.run(line, capture_output=True, check=False)
    half = subprocess.run(
        ["/usr/bin/printf", "%.1f", "1"], env=env, capture_output=True, check=True
    )
    if half.stdout != b"1,0":
        pytest.skip("no locale can be made here; install locales")
    return env


@each_command()
def test_the_locale_changes_no_figure(desk, german, command):
    outputs = set()
    for env in ({"LC_ALL": "C"}, {"LC_ALL": "xx_YY.UTF-8"}, german):
        done = desk.fresh().run(command, env=env)
        assert_done(command, done)
        text = done.stdout + done.stderr
        if command.measures:
            assert not re.search(r"\d,\d\d? ?(m?[Js]|W)\b", text)
        else:
            outputs.add(re.sub(r"\d\d:\d\d:\d\dZ", "", text))
    assert len(outputs) == (not command.measures)


def is_unbroken_on_purpose(line):
    """What is pasted or searched for, and data, are left to the terminal to wrap."""
    return re.search(r"gputally|^warning:|^SIMULATED:|^Wrote|sudo ", line)


@each_command(lambda command: not command.prints_data and command.words != "--help")
def test_forty_columns_are_enough(desk, command):
    status, shown, is_restored = desk.run_on_terminal(command, 40)
    assert (status, is_restored) == (JOB_STATUS if command.has_job else 0, True), shown
    assert shown.count("\x1b[?1049h") == shown.count("\x1b[?1049l")
    lines = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "\n", shown).splitlines()
    assert [line for line in lines if len(line) > 40 and not is_unbroken_on_purpose(line)] == []
    assert not re.search(r"\d[.,]?…", shown)


@pytest.mark.parametrize("program", ["gputally", "gputallyd"])
def test_every_help_fits_the_terminal_and_loses_nothing(desk, program):
    # An example stays whole, to be pasted. A usage line is not indented, and has [OPTIONS].
    example = r"(  (srun )?gputallyd? |gputally predict config|TZ=UTC )"
    lines = desk.run(Command(program, "completion list")).stdout.splitlines()
    for command in (Command(line) for line in lines if line.endswith(" --help")):
        whole = desk.run(command).stdout
        examples = [line for line in whole.splitlines() if re.match(example, line)]
        for columns in (40, 80):
            status, shown, _ = desk.run_on_terminal(command, columns)
            assert (status, "".join(shown.split())) == (0, "".join(whole.split()))
            too_wide = [line for line in shown.splitlines() if len(line) > columns]
            assert too_wide == [line for line in examples if len(line) > columns], command.name


@each_command(lambda command: command.has_job)
@pytest.mark.parametrize("trouble", ["", "trap '' XFSZ PIPE INT;", "exec <&- >&- 2>&-;"])
def test_a_job_inherits_what_it_would_without_gputally(desk, command, trouble):
    (desk.folder / "job.sh").write_text(
        "for n in 0 1 2; do [ -e /proc/$$/fd/$n ] && open=$open$n; done\n"
        "while read name mask; do [ $name = SigIgn: ] && ignored=$mask; done </proc/$$/status\n"
        f"echo $open $ignored >inherited; exit {JOB_STATUS}\n"
    )
    shell = ["/bin/sh", "-c", trouble + 'exec "$0" "$@"']
    subprocess.run([*shell, "/bin/sh", "job.sh"], cwd=desk.folder, input=b"", check=False)
    alone = desk.files()["inherited"]
    (desk.folder / "inherited").unlink()
    assert_done(command, desk.run(command, prefix=shell))
    assert desk.files()["inherited"] == alone


def test_without_a_home_a_calibration_needs_a_file(desk):
    command = Command("gputally predict calibrate", "network.csv dcgmi.txt --gpu a100-40gb")
    done = desk.run(command, env={"HOME": None, "XDG_CONFIG_HOME": None})
    assert done.returncode == 2
    assert "--calibrations" in done.stderr


def test_a_broken_link_to_the_usual_settings_is_not_passed_over(desk):
    (desk.folder / "gputally").mkdir()
    (desk.folder / "gputally/gputally.toml").symlink_to("unmounted")
    assert_refused(desk.run(Command("gputally report", "jobs.txt")), "a link to unmounted")


def test_an_output_goes_through_a_link_to_a_new_file(desk):
    (desk.folder / "latest.html").symlink_to("march.html")
    assert desk.run(Command("gputally report", "jobs.txt --html latest.html")).returncode == 0
    assert (desk.folder / "latest.html").is_symlink()
    assert "<html" in (desk.folder / "march.html").read_text()


def test_streams_that_were_left_non_blocking(desk):
    reading, writing = os.pipe2(os.O_NONBLOCK)
    example = ["gputally", "example", "--jobs=2000"]
    with (
        desk.start(["gputally", "query", "SELECT count(*) FROM jobs", "-"], stdin=reading) as query,
        desk.start(example, stdout=writing) as writer,
    ):
        os.close(reading)
        os.close(writing)
        assert query.communicate()[0].split()[-1] == "2000"
        assert writer.wait() == 0
