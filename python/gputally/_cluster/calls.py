"""`gputally report` as a call, and the jobs behind it as a table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from gputally import _analysis
from gputally._cluster.crew import shared_out
from gputally._cluster.inputs import Inputs
from gputally._cluster.options import JobOptions, ReportOptions, as_words, refuse_unknown
from gputally._errors import Error
from gputally._report import Report, warn_about_inputs
from gputally._table import Table

if TYPE_CHECKING:
    from typing_extensions import Unpack


def report(*inputs: object, dask: object = None, **options: Unpack[ReportOptions]) -> Report:
    """Says where a cluster's GPU-hours went, who waited and what failed.

    Each input is a path or a data frame of jobs or telemetry, and each keyword a flag of
    `gputally report`:

    report = gputally.report("jobs.txt", samples, gpus=64, since="2025-03-01")
    report["jobs"]["gpu_hours"]
    report.tables["usage.by_user"].to_pandas()

    With a client as `dask`, its workers read the telemetry, to the same result.
    """
    refuse_unknown("report", options, ReportOptions)
    with shared_out(_request(inputs, options), dask) as request:
        result = Report(_analysis.report(request))
    warn_about_inputs(result)
    return result


def read_jobs(*inputs: object, dask: object = None, **options: Unpack[JobOptions]) -> Table:
    """A row for each attempt that `report` would count, with or without GPUs.

    Where the inputs tell how the GPUs were used, it has columns for that too.
    """
    refuse_unknown("read_jobs", options, JobOptions)
    with shared_out(_request(inputs, options), dask) as request:
        columns, document = _analysis.read_jobs(request)
    warn_about_inputs(Report(document))
    return Table(columns)


def _peer(name: str, paths: list[str]) -> list[str]:
    if not paths:
        raise Error(f"against has no input for {name!r}", "Give it a path or a data frame.")
    if "=" in name:
        raise Error(f"the name {name!r} in against has a '='", "Call it something else.")
    return [f"{name}={path}" for path in paths]


def _request(inputs: object, options: Mapping[str, object]) -> _analysis.Request:
    known = Inputs()
    paths = known.names_of(inputs)
    if options.get("columns") is not None and paths and known.openers.keys() >= set(paths):
        raise Error("columns is for files without a header", "Rename the data frame's columns.")
    if isinstance(peers := options.get("against"), Mapping):
        named = [word for name in peers for word in _peer(str(name), known.names_of(peers[name]))]
        options = {**options, "against": named or None}
    return _analysis.request(
        [*as_words(options), *(["--", *paths] if paths else [])], list(known.openers.items())
    )
