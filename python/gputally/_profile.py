"""A profiler's records as tables, with `gputally profile report` on them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import partial

from gputally import _analysis
from gputally._cluster.options import at_home
from gputally._errors import Error, InputWarning, warn
from gputally._report import Path, Report, warn_about_inputs
from gputally._table import Table


class Profile(Table):
    """The table of all the kernels, copies and memsets."""

    __module__ = "gputally"

    tables: dict[str, Table]
    """`work`, which is this table, `calls`, `ranges`, `operators`, `python_frames`, `os_calls` and
    `devices`."""
    report: Report
    """What `gputally profile report` says."""

    def __init__(self, tables: dict[str, _analysis.Columns], report: Report) -> None:
        super().__init__(tables["work"])
        self.tables = {name: Table(columns) for name, columns in tables.items()}
        self.report = report


def read_profile(
    *paths: Path | Iterable[Path],
    recording: Path | Iterable[Path] = (),
    step: str = "",
    loader: str | Iterable[str] = (),
    collective: str | Iterable[str] = (),
) -> Profile:
    """Reads captures by Nsight Systems, PyTorch, nvprof, Nsight Compute or rocprof.

    The keywords are the flags of `gputally profile report`.
    """
    files = [at_home(path) for path in _texts(paths)]
    if not files:
        raise Error("there is no profile to read", "Name the files that a profiler wrote.")
    profiles = _analysis.read_profiles(files)
    recordings = [at_home(path) for path in _texts(recording)]
    diagnose = partial(profiles.report, recordings, step, _texts(loader), _texts(collective))
    # As in the command, only the page has the timeline in full detail.
    report = Report(diagnose(for_page=False), partial(diagnose, for_page=True))
    warn_about_inputs(report)
    profile = Profile(profiles.tables(), report)
    if len(profile) == 0 and report["kernels"]:
        text = "The profile has totals for its kernels but no timeline, so its table is empty."
        warn(InputWarning("no-timeline", text, 'They are in its report.tables["kernels"].'))
    return profile


def _texts(given: object) -> list[str]:
    if isinstance(given, str | bytes | os.PathLike):
        return [os.fsdecode(given)]
    if not isinstance(given, Iterable) or hasattr(given, "columns"):
        raise Error(f"a {type(given).__name__} is no path or pattern", "Give texts or paths.")
    return [text for each in given for text in _texts(each)]
