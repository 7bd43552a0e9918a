"""A few steps under torch.profiler, for machines that have no vendor's profiler."""

import atexit
import contextlib
import math
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gputally import Error, MeterWarning
from gputally._errors import warn
from gputally._ranks import process_group

# As in src/launch/rank.cpp.
_RANK_VARIABLES = (
    "RANK",
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "PMI_RANK",
    "SLURM_PROCID",
)
# A GPU takes one profiler at a time.
_OTHER_PROFILERS = ("CUDA_INJECTION64_PATH", "ROCP_TOOL_LIBRARIES", "ROCP_TOOL_LIB")


@dataclass(frozen=True)
class Capture:
    """Asks for `count` steps, after the first `skip`, as `rankN.pt.trace.json.gz` in `folder`."""

    folder: str | os.PathLike[str]
    skip: int = 5
    count: int = 5

    def __post_init__(self) -> None:
        if self.skip < 0 or self.count < 1:
            cause = f"cannot capture {self.count} steps after {self.skip}"
            raise Error(cause, "Give a count of 1 or more, and a skip of 0 or more.")


class StepProfiler:
    """Call `step` at the end of each step. No method raises: a fault is a warning, and the end."""

    _has_served_environment = False

    def __init__(self, capture: Capture | None) -> None:
        self._capture: Capture | None = None
        self._profiler: Any = None
        self._steps = 0
        self._pid = os.getpid()
        with self._guarded():
            self._until_unix_s = float(os.environ.get("GPUTALLY_CAPTURE_UNTIL", math.inf))
            self._capture = self._asked_by_environment() or capture
            self._advance()

    @property
    def is_running(self) -> bool:
        return self._profiler is not None

    def step(self) -> None:
        if self._capture:
            self._steps += 1
            with self._guarded():
                self._advance()

    def finish(self) -> None:
        """Saves what there is."""
        with self._guarded():
            # A loader's workers are forked in mid-capture.
            if self._profiler and os.getpid() == self._pid:
                self._stop()
        self._capture = None

    @classmethod
    def _asked_by_environment(cls) -> Capture | None:
        """`gputally profile record` asks so, and means the process's first run."""
        folder = os.environ.get("GPUTALLY_CAPTURE")
        if not folder or cls._has_served_environment:
            return None
        cls._has_served_environment = True
        skip = int(os.environ.get("GPUTALLY_CAPTURE_SKIP", Capture.skip))
        return Capture(folder, skip, int(os.environ.get("GPUTALLY_CAPTURE_COUNT", Capture.count)))

    def _advance(self) -> None:
        if not self._capture:
            return
        skip, count = self._capture.skip, self._capture.count
        if self._profiler and (self._steps >= skip + count or time.time() >= self._until_unix_s):
            self._stop()
        elif self._profiler:
            self._profiler.step()
        elif self._steps == max(skip - 1, 0):
            # The profiler's own start would distort a step, so it warms up in the last skipped one.
            self._start(Path(self._capture.folder).absolute(), warmup=min(skip, 1))

    def _start(self, folder: Path, warmup: int) -> None:
        import torch

        if torch.autograd._profiler_enabled() or any(map(os.environ.get, _OTHER_PROFILERS)):
            raise RuntimeError("another profiler is running")
        # A trace names the user's files.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = folder / f"rank{_own_rank()}.pt.trace.json.gz"
        action = torch.profiler.ProfilerAction
        self._profiler = torch.profiler.profile(
            schedule=lambda step: action.WARMUP if step < warmup else action.RECORD,
            on_trace_ready=lambda profiler: _export(profiler, path),
        )
        atexit.register(self.finish)
        self._profiler.start()

    def _stop(self) -> None:
        profiler, self._profiler, self._capture = self._profiler, None, None
        atexit.unregister(self.finish)
        profiler.stop()

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._capture = None
            with contextlib.suppress(Exception):
                if self._profiler:
                    self._stop()
            # Warnings may be errors.
            with contextlib.suppress(MeterWarning):
                text = f"The steps could not be captured ({error!r})."
                warn(MeterWarning("capture-failed", text, "Training goes on without a profile."))


def _own_rank() -> int:
    if group := process_group():
        return int(group.get_rank())
    return int(next(filter(None, map(os.environ.get, _RANK_VARIABLES)), 0))


def _export(profiler: Any, path: Path) -> None:
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        profiler.export_chrome_trace(str(partial))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
