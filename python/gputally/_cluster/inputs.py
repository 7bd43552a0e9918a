"""Paths, data frames and Parquet files, as the names and streams that the readers take."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterator, Mapping, ValuesView
from functools import partial
from pathlib import Path
from typing import Any

from gputally._cluster.options import at_home
from gputally._cluster.parquet import parquet_files, read_parquet
from gputally._errors import Error
from gputally._table import library


class Inputs:
    """Gives each input a name to stand among the paths, and keeps a way to open each frame."""

    def __init__(self) -> None:
        self.openers: dict[str, Callable[[], object]] = {}
        self._parquet_files: set[Path] = set()
        self._paths: set[str] = set()

    def names_of(self, given: object) -> list[str]:
        """For one cluster. Another may be given the same files."""
        self._parquet_files.clear()
        return list(self._names_of(given))

    def _names_of(self, given: object) -> Iterator[str]:
        if isinstance(given, str | bytes | os.PathLike):
            yield from self._files(at_home(os.fsdecode(given)))
        elif isinstance(given, io.IOBase):
            raise Error("an open file cannot be read", "Give its path, or a data frame.")
        elif _is_frame(given):
            yield self._add("data frame", lambda: given)
        elif isinstance(given, Mapping) and all(map(_is_frame, given.values())):
            for name in given:
                yield self._add(str(name), partial(given.__getitem__, name))
        elif isinstance(given, list | tuple | set | Iterator | ValuesView):
            for each in given:
                yield from self._names_of(each)
        else:
            raise Error(
                f"a {type(given).__name__} holds no jobs or samples that can be read",
                "Give a path, a data frame or anything else with __arrow_c_stream__, a list of "
                "these, or a dictionary of data frames by name.",
            )

    def _files(self, path: str) -> Iterator[str]:
        parts = parquet_files(Path(path))
        if not parts:
            while path in self.openers:
                # The readers would take it for the data frame of that name.
                path = f"/.{path}" if path.startswith("/") else f"./{path}"
            self._paths.add(path)
            yield path
        for part in parts:
            # As with any file, one that is reached twice counts once.
            if part.resolve() not in self._parquet_files:
                self._parquet_files.add(part.resolve())
                yield self._add(str(part), partial(read_parquet, part))

    def _add(self, name: str, frame: Callable[[], object]) -> str:
        free, count = name, 1
        while free in self.openers or free in self._paths:
            count += 1
            free = f"{name} {count}"
        self.openers[free] = partial(_open_stream, free, frame)
        return free


def _is_a(value: object, package: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(package), name, ()))


def _is_frame(value: object) -> bool:
    return (
        hasattr(type(value), "__arrow_c_stream__")
        or _is_a(value, "pandas", "DataFrame")
        or _is_a(value, "polars", "LazyFrame")
    )


def _open_stream(name: str, frame: Callable[[], Any]) -> object:
    try:
        table = frame()
        if _is_a(table, "pandas", "DataFrame"):
            table = _from_pandas(table)
        elif _is_a(table, "polars", "LazyFrame"):
            table = table.collect()
        return table.__arrow_c_stream__()
    except Error:
        raise
    except Exception as error:
        raise Error(
            f"{name}: {type(error).__name__}: {error}".rstrip("."),
            "Check that its own library can read it.",
        ) from error


def _without_periods(values: Any) -> Any:
    is_period = _is_a(values.dtype, "pandas", "PeriodDtype")
    return values.array.to_timestamp() if is_period else values


def _from_pandas(frame: Any) -> object:
    """The index counts as a column if it has a name, or holds times."""
    arrow = library("pyarrow", "a pandas DataFrame")
    columns: list[tuple[object, Any]] = []
    for level, name in enumerate(frame.index.names):
        values = _without_periods(frame.index.get_level_values(level))
        if values.dtype.kind == "m":
            values, name = values.total_seconds(), "time_s"
        name = "time" if name is None and values.dtype.kind == "M" else name
        if name is not None and name not in frame.columns:
            columns.append((name, values))
    columns += ((name, _without_periods(values)) for name, values in frame.items())
    arrays = []
    for _, values in columns:
        try:
            arrays.append(arrow.array(values, from_pandas=True))
        except (arrow.ArrowException, OverflowError):
            # Such as the ids 123 and "123_4" in one column.
            arrays.append(arrow.array(values.astype("string"), from_pandas=True))
    return arrow.table(arrays, names=[str(name) for name, _ in columns])
