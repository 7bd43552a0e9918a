"""The flags of `gputally report`, as keywords."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta, timezone, tzinfo
from typing import TypeAlias, TypedDict

from gputally._errors import Error
from gputally._report import Path

Names: TypeAlias = str | int | Iterable[str | int] | None
Time: TypeAlias = str | date | timedelta | float | None

_SWITCHES = {"sacct", "as_published", "compare", "anonymise"}
_PATHS = {"store", "settings", "html", "tables", "digest"}


class JobOptions(TypedDict, total=False):
    """`gputally report --help` explains each. None stands for the default."""

    store: Path | None
    sacct: bool
    prometheus: str | None
    settings: Path | None
    timezone: str | tzinfo | None
    columns: str | Iterable[str] | None
    delimiter: str | None
    date_order: str | None
    decimal: str | None
    interval: float | timedelta | None
    node: str | None
    threads: int | None
    as_of: Time
    as_published: bool
    since: Time
    until: Time
    user: Names
    account: Names
    partition: Names
    qos: Names
    cluster: Names
    job: Names
    name: Names
    state: Names
    nodelist: Names


class ReportOptions(JobOptions, total=False):
    """Those of `read_jobs`, and those that only a report has."""

    gpus: float | None
    price: float | None
    price_per_kwh: float | None
    carbon: float | None
    compare: bool
    against: Mapping[str, object] | None
    anonymise: bool
    fail_on: str | Iterable[str] | Mapping[str, object] | None
    html: Path | None
    tables: Path | None
    digest: Path | None
    digest_by: str | None


def refuse_unknown(call: str, options: Mapping[str, object], known: type) -> None:
    names = list(known.__annotations__)
    for name in sorted(options.keys() - names):
        near = difflib.get_close_matches(name, names, 1, cutoff=0.75)
        remedy = f"Did you mean {near[0]}?" if near else f"It has: {', '.join(names)}."
        raise Error(f"{call} has no option {name!r}", remedy)


def as_words(options: Mapping[str, object]) -> Iterator[str]:
    """As they would be typed, so that the command's parser checks them."""
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is None:
            continue
        if name in _SWITCHES:
            if value not in (True, False):
                raise Error(f"{name} is {value!r}", "Give True or False.")
            yield from [flag] if value else []
        elif isinstance(value, bool):
            raise Error(f"{name} is {value}", "Give it a value, or None for the default.")
        else:
            values = _values(value)
            if not values or "" in values:
                # An empty filter would let every job pass, where none was meant to.
                raise Error(f"{name} is empty", "Give it a value, or None for the default.")
            for each in [",".join(values)] if name == "columns" else values:
                yield f"{flag}={at_home(each) if name in _PATHS else each}"


def at_home(path: str) -> str:
    """No shell has seen the `~`."""
    return os.path.expanduser(path)  # noqa: PTH111 - pathlib would rewrite the rest too


def _values(value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}={each}" for key, each in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_word(each) for each in value]
    return [_word(value)]


def _word(value: object) -> str:
    if isinstance(value, bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return str(value.total_seconds())
    if isinstance(value, timezone):
        # Its name is only a label: this "CET" has no summer time.
        return str(timezone(value.utcoffset(None))).removeprefix("UTC") or "UTC"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # As ids become in a column with a gap.
    return str(value)
