"""Parquet files, through whichever library is installed."""

from __future__ import annotations

import glob
import importlib
import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from gputally._errors import Error
from gputally._table import library

_SUFFIXES = {".parquet", ".parq", ".pq"}
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def parquet_files(path: Path) -> list[Path]:
    """The file if it is one, or a folder's files if they all are, as Spark and Dask write them."""
    if not os.path.isdir(path):  # noqa: PTH112 - pathlib's own raises without permission
        return [path] if path.suffix.lower() in _SUFFIXES else []
    parts = []
    for file in _visible_files(path):
        if file.suffix.lower() not in _SUFFIXES:
            return []
        parts.append(file)
    return sorted(parts)


def read_parquet(path: Path) -> object:
    """Something with an Arrow stream. Only Polars reads the whole file at once."""
    path.stat()  # Each library has its own words for a missing file.
    for name, read in _READERS.items():
        try:
            importlib.import_module(name)  # pyarrow may have been built without Parquet.
        except ImportError:
            continue
        return read(path)
    raise Error(
        f"{path}: Parquet needs pyarrow, DuckDB or Polars", "Install one: pip install pyarrow"
    )


def _visible_files(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise Error(f"{error.filename}: {error.strerror}", "Name only what you may read.")

    visited: set[Path] = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        if "_delta_log" in folders:
            raise Error(
                f"{parent}: this is a Delta table, whose files also hold rows that were replaced",
                "Give a data frame of it, as from polars.scan_delta.",
            )
        folders[:] = sorted(name for name in folders if name[0] not in "._")
        yield from (Path(parent, name) for name in files if name[0] not in "._")


def _partitions(path: Path, columns: list[str]) -> dict[str, str]:
    """A folder such as `node=gpu01` holds a column that its files have lost. It stays text."""
    pairs = (unquote(part).partition("=") for part in path.absolute().parent.parts)
    return {
        name: "" if value == _NULL_PARTITION else value
        for name, sign, value in pairs
        if name and sign and name.lower() not in map(str.lower, columns)
    }


def _through_pyarrow(path: Path) -> object:
    arrow = library("pyarrow", "Parquet")
    file = library("pyarrow.parquet", "Parquet").ParquetFile(path)
    more = _partitions(path, file.schema_arrow.names)
    schema = arrow.schema([*file.schema_arrow, *((name, arrow.string()) for name in more)])
    batches = (
        arrow.RecordBatch.from_arrays(
            [*batch.columns, *(arrow.repeat(value, len(batch)) for value in more.values())],
            schema=schema,
        )
        for batch in file.iter_batches()
    )
    return arrow.RecordBatchReader.from_batches(schema, batches)


def _through_duckdb(path: Path) -> object:
    duckdb = library("duckdb", "Parquet")
    rows = duckdb.connect().read_parquet(glob.escape(str(path.absolute())), hive_partitioning=False)
    more = _partitions(path, rows.columns).items()
    constants = (duckdb.ConstantExpression(value).alias(name) for name, value in more)
    return rows.select(duckdb.StarExpression(), *constants)


def _through_polars(path: Path) -> object:
    polars = library("polars", "Parquet")
    rows = polars.read_parquet(path, glob=False, hive_partitioning=False)
    more = _partitions(path, rows.columns).items()
    return rows.with_columns(polars.lit(value).alias(name) for name, value in more)


_READERS = {
    "pyarrow.parquet": _through_pyarrow,
    "duckdb": _through_duckdb,
    "polars": _through_polars,
}
