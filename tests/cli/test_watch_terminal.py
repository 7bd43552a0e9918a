"""The live view, on a pseudo-terminal."""

import fcntl
import os
import re
import resource
import select
import signal
import struct
import subprocess
import termios
from contextlib import contextmanager

import pytest
from standin.nvml import Gpu
from waits import wait_until
from watchers import SLURM, inference_server, system_with_process

TAKE, GIVE = "\x1b[?1049h", "\x1b[?25h\x1b[?1049l"
TOP = "\x1b[1;1H"
COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Terminal:
    def __init__(self):
        self.ours, self.theirs = os.openpty()
        self.received = b""
        self.resize(100, 30)

    def resize(self, columns, rows):
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def text(self):
        while select.select([self.ours], [], [], 0)[0]:
            self.received += os.read(self.ours, 65_536)
        return self.received.decode(errors="replace")

    def screen(self):
        """The lines of the last drawing, without their colours."""
        drawing = COLOUR.sub("", self.text().rpartition(TOP)[2].partition("\r\n")[0])
        return re.split(r"\x1b\[\d+;1H", drawing.replace("\x1b[2K", ""))

    def showing(self, *texts):
        def screen_with_all():
            screen = "\n".join(self.screen())
            return all(text in screen for text in texts) and screen

        return wait_until(screen_with_all)

    def echoes(self):
        return bool(termios.tcgetattr(self.theirs)[3] & termios.ECHO)

    def status(self):
        def has_ended():
            self.text()
            return self.process.poll() is not None

        wait_until(has_ended)
        return self.process.returncode


def as_from_a_shell():
    for each in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP):
        signal.signal(each, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@contextmanager
def on_terminal(gputally, *flags, env=None):
    terminal = Terminal()
    with subprocess.Popen(
        [gputally.binary, "watch", *flags],
        env=gputally.env | {"TERM": "xterm", "NO_COLOR": ""} | (env or {}),
        **dict.fromkeys(("stdin", "stdout", "stderr"), terminal.theirs),
        process_group=0,
        preexec_fn=as_from_a_shell,
    ) as terminal.process:
        try:
            yield terminal
        finally:
            terminal.process.kill()
            os.close(terminal.ours)
            os.close(terminal.theirs)


def test_it_shows_everything_and_leaves_the_total(gputally, nvidia, tmp_path):
    hot = Gpu(clock_reasons=0x20, processes=[(77, 2048)], sensors={"gpu_temperature_c": 88})
    env = nvidia(Gpu(sensors={"gpu_util_pct": None}), hot).env | SLURM
    env |= system_with_process(tmp_path, 77, "tr\x1b[2Jain")
    with (
        inference_server(1000) as url,
        on_terminal(gputally, "--interval=0.2", "--units-url", url, env=env) as terminal,
    ):
        screen = terminal.showing("n1 · job 4242", "J/token", "by heat: GPU 1", "q quits")
        assert re.search(r"GPU 0 .* W .*J +– +10.0/40 GiB", screen)
        assert re.search(r"GPU 1 .* W .*[▁-▇] .*J +90% .* 88 °C", screen)
        assert re.search(r"GPU 1 +77 +2(\.0+)? GiB +tr.*ain", screen)
        assert not terminal.echoes()
        os.write(terminal.ours, b"q")
        assert terminal.status() == 0
        assert terminal.echoes()
        assert "All GPUs" in terminal.text().partition(GIVE)[2]
        assert "\x1b[2J" not in terminal.text()
        assert COLOUR.search(terminal.text().partition(GIVE)[0].removesuffix("\x1b[0m\x1b[?7h"))


def test_it_fits_whatever_size_the_terminal_takes(gputally):
    with on_terminal(gputally, "--simulate=8", "--interval=1h") as terminal:
        terminal.showing("SIMULATED", "History", "MHz", "q quits")
        for columns, rows in [(200, 50), (80, 24), (60, 12), (40, 24), (24, 5), (3, 1)]:
            terminal.received = b""
            terminal.resize(columns, rows)
            terminal.process.send_signal(signal.SIGWINCH)
            terminal.showing("q quits" if rows > 20 else "…")
            screen = terminal.screen()
            assert len(screen) <= rows
            assert max(map(len, screen)) <= columns
            assert rows == 1 or screen[0].startswith("SIMULATED")
            assert columns < 40 or any(re.match(r"GPU 7 .* W .*J +\d+%", each) for each in screen)


def test_no_color(gputally):
    with on_terminal(gputally, "--simulate=1", "--count=1", env={"NO_COLOR": "1"}) as terminal:
        assert terminal.status() == 0
        assert "History" in terminal.text()
        assert set(COLOUR.findall(terminal.text())) <= {"\x1b[0m"}


def test_a_dumb_terminal_gets_csv(gputally):
    with on_terminal(gputally, "--simulate=1", "--count=1", env={"TERM": "dumb"}) as terminal:
        assert terminal.status() == 0
        assert "time,node," in terminal.text()
        assert "\x1b" not in terminal.text()


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT", "USR1", "ABRT", "XCPU", "RTMIN"])
def test_every_signal_leaves_the_terminal_as_it_was(gputally, name):
    number = signal.Signals[f"SIG{name}"]
    with on_terminal(gputally, "--simulate=1") as terminal:
        terminal.showing("q quits")
        terminal.process.send_signal(number)
        assert terminal.status() == (0 if name in {"INT", "TERM", "HUP"} else -number)
        assert terminal.echoes()
        assert terminal.text().count(TAKE) == terminal.text().count(GIVE) == 1


def test_it_gives_the_terminal_back_while_it_is_stopped(gputally):
    with on_terminal(gputally, "--simulate=1", "--interval=1h") as terminal:
        terminal.showing("q quits")
        terminal.process.send_signal(signal.SIGTSTP)
        assert os.WIFSTOPPED(os.waitpid(terminal.process.pid, os.WUNTRACED)[1])
        wait_until(lambda: GIVE in terminal.text())
        assert terminal.echoes()
        terminal.process.send_signal(signal.SIGCONT)
        wait_until(lambda: terminal.text().count(TAKE) == 2)
        assert not terminal.echoes()
