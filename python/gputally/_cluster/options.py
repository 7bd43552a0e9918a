"""The flags of `gputally report`, as keywords."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta, tzinfo
from typing import TypeAlias, TypedDict

from gputally._errors import Error
from gputally._report import Path

Names: TypeAlias = str | int | Iterable[str | int] | None
Time: TypeAlias = str | date | float | None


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
    jobs: Names
    name: Names
    state: Names
    nodelist: Names


class ReportOptions(JobOptions, total=False):
    """Those of `read_jobs`, and those that only a report has."""

    gpus: float | None
    price: float | None
    compare: bool
    against: Mapping[str, object] | None
    anonymise: bool
    fail_on: str | Iterable[str] | Mapping[str, object] | None
    html: Path | None
    tables: Path | None
    digest: Path | None
    digest_by: str | None


def as_words(options: Mapping[str, object]) -> Iterator[str]:
    """As they would be typed, so that the command's parser checks them."""
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            yield flag
        elif value is not None and value is not False:
            values = _values(value)
            if not values or "" in values:
                # An empty filter would let every job pass, where none was meant to.
                raise Error(f"{name} is empty", "Give it a value, or None for the default.")
            for each in [",".join(values)] if name == "columns" else values:
                yield f"{flag}={each}"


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
    return str(value)
