"""INT and TERM end every command, and leave its folder and the temporary one as they were."""

import contextlib
import errno
import gzip
import io
import os
import random
import signal
import subprocess

import pytest
from every_command import COMMANDS
from runs import state_of
from waits import PATIENCE_S, wait_until

BOTH_SIGNALS = pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"]
)


def interrupt(desk, line, number, is_ready, **options):
    """Like a terminal, it signals the whole group. Returns the status and standard error."""
    with desk.start(line, **options) as process:
        try:
            wait_until(lambda: is_ready(process) or process.poll() is not None)
            os.killpg(process.pid, number)
            process.wait(PATIENCE_S)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        return process.returncode, process.stderr.read()


def is_stream(command):
    return command.reads and not command.reads.endswith(".db")


@BOTH_SIGNALS
@pytest.mark.parametrize("command", list(filter(is_stream, COMMANDS)), ids=str)
def test_while_it_waits_for_input(desk, command, number):
    path = desk.folder / command.reads.split()[0]
    path.unlink()
    os.mkfifo(path)
    before = desk.files()
    with contextlib.ExitStack() as opened:

        def is_reading(_):
            try:
                opened.callback(os.close, os.open(path, os.O_WRONLY | os.O_NONBLOCK))
            except OSError as error:
                return error.errno != errno.ENXIO
            return True

        assert interrupt(desk, command.line(saves=True), number, is_reading) == (-number, "")
    assert desk.files() == before


@BOTH_SIGNALS
@pytest.mark.parametrize("command", [each for each in COMMANDS if each.prints], ids=str)
def test_while_nobody_reads_its_output(desk, command, number):
    reading, writing = os.pipe2(os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while os.write(writing, bytes(4096)):
            pass
    os.set_blocking(writing, True)

    def is_waiting(process):
        return state_of(process.pid) == "S"

    status, _ = interrupt(desk, command.line(), number, is_waiting, stdout=writing)
    os.close(reading)
    os.close(writing)
    assert status == -number or (status == 0 and command.name == "gputally watch")
    assert not [name for name in desk.files() if "partial" in name or "lock" in name]


@BOTH_SIGNALS
@pytest.mark.parametrize("command", [each for each in COMMANDS if each.greeting], ids=str)
def test_a_server_ends_with_success(desk, command, number):
    def is_up(process):
        return command.greeting in process.stderr.readline()

    assert interrupt(desk, command.line(), number, is_up)[0] == 0
    assert not [name for name in desk.files() if name.endswith((".sock", "-wal", "-journal"))]


@BOTH_SIGNALS
@pytest.mark.parametrize("command", [each for each in COMMANDS if each.has_job], ids=str)
def test_a_job_decides_for_itself(desk, command, number):
    (desk.folder / "job.sh").write_text("trap 'exit 9' INT TERM; : >pid.$$; read line; exit 1")

    def has_begun(_):
        """The shell sits on a signal that comes just before it reads."""
        return any(state_of(path.suffix[1:]) == "S" for path in desk.folder.glob("pid.*"))

    line = command.line(saves=True)
    assert interrupt(desk, line, number, has_begun, stdin=subprocess.PIPE)[0] == 9
    assert [name for name in desk.files() if name.startswith("out")] == ["out.json"]


@BOTH_SIGNALS
def test_a_file_that_is_being_replaced_stays_whole(desk, gputally, number):
    gputally.run("example", desk.folder / "out", "--jobs=5")
    before = desk.files()
    line = ["gputally", "example", "out", "--jobs=2000000"]
    status, _ = interrupt(desk, line, number, lambda _: any(desk.folder.glob("out/*partial*")))
    assert status == -number
    assert desk.files() == before


@BOTH_SIGNALS
def test_the_copy_of_a_compressed_profile_goes(desk, number):
    before = desk.files()
    packed = gzip.compress(b"SQLite format 3\0" + random.Random(1).randbytes(3 << 20), 0)
    unsent = io.BytesIO(packed[:-100])

    def is_copying(process):
        process.stdin.buffer.write(unsent.read())
        return any(desk.folder.glob("gputally-*/*"))

    line = ["gputally", "profile", "report", "-"]
    assert interrupt(desk, line, number, is_copying, stdin=subprocess.PIPE)[0] == -number
    assert desk.files() == before


@BOTH_SIGNALS
def test_an_export_by_nsys_is_stopped_and_removed(desk, number):
    nsys = desk.folder / "bin/nsys"
    nsys.write_text(
        '#!/bin/sh\n[ "$2" = --help ] && exit\n'
        'trap ": >stopped; exit" TERM\n: >"${3#--output=}"\n/bin/sleep 30 & wait\n'
    )
    nsys.chmod(0o755)
    (desk.folder / "run.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report" + bytes(100))
    before = desk.files()

    def is_exporting(_):
        return any(desk.folder.glob("gputally-*/.export-*/report.sqlite"))

    line = ["gputally", "profile", "report", "run.nsys-rep"]
    status, _ = interrupt(desk, line, number, is_exporting, env={"GPUTALLY_NSYS": str(nsys)})
    assert status == -number
    wait_until((desk.folder / "stopped").exists)
    assert desk.files() == before | {"stopped": b""}
