"""Tables that any library of data frames can take."""

from __future__ import annotations

import html
import importlib
import textwrap
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from typing import Any

from gputally import _analysis
from gputally._errors import Error

_SHOWN_ROWS = 10
_SHOWN_CHARACTERS = 30
_LINE_WIDTH = 100
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def library(name: str, purpose: str) -> Any:
    """Imports a package that gputally does not require."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise Error(f"{purpose} needs {name}", f"Install it: pip install {name}") from error


class Table:
    """Named columns, in which whatever is unknown is null.

    pandas, Polars, DuckDB and pyarrow take it through Arrow's stream interface, again and again:

    polars.DataFrame(jobs)
    duckdb.sql("select user, sum(gpu_hours) from jobs group by user")
    """

    __module__ = "gputally"

    def __init__(self, native: _analysis.Columns) -> None:
        self._native = native
        self._types = native.types()

    @property
    def columns(self) -> list[str]:
        return list(self._types)

    def __len__(self) -> int:
        return self._native.row_count()

    def __getitem__(self, column: str) -> list[Any]:
        """A column as plain values, with None for null."""
        if column not in self._types:
            raise KeyError(f"{column!r} is none of the columns: {', '.join(self._types)}")
        return self._values(column, len(self))

    __iter__ = None  # Python would otherwise ask for the columns 0, 1, 2...

    def __arrow_c_schema__(self) -> object:
        return self._native.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._native.stream()

    def to_pandas(self) -> Any:
        """Whole numbers and flags take pandas's nullable types, so that no digit is lost."""
        pandas, arrow = library("pandas", "to_pandas"), library("pyarrow", "to_pandas")
        nullable = {arrow.int64(): pandas.Int64Dtype(), arrow.bool_(): pandas.BooleanDtype()}
        return arrow.table(self).to_pandas(types_mapper=nullable.get)

    def to_polars(self) -> Any:
        return library("polars", "to_polars").DataFrame(self)

    def __repr__(self) -> str:
        lines = [""] * (2 + min(len(self), _SHOWN_ROWS))
        unshown: list[str] = []
        for name, kind in self._types.items():
            cells = [name, kind, *self._shown(name)]
            width = max(map(len, cells)) + 2
            if unshown or len(lines[0]) + width > _LINE_WIDTH:
                unshown.append(name)
            else:
                lines = [line + cell.ljust(width) for line, cell in zip(lines, cells, strict=True)]
        rest = textwrap.wrap(f"Also: {', '.join(unshown)}", _LINE_WIDTH) if unshown else []
        return "\n".join([self._heading(), *map(str.rstrip, lines), *rest])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: Iterable[str]) -> str:
            begin = f'<{tag} style="white-space:nowrap">'
            return f"<tr>{''.join(f'{begin}{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        body = "".join(
            row("td", cells) for cells in zip(*map(self._shown, self._types), strict=True)
        )
        # The classes keep MathJax from a text that has dollar signs.
        return (
            '<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">'
            f"<small>{self._heading()}</small><table><thead>{row('th', self._types)}</thead>"
            f"<tbody>{body}</tbody></table></div>"
        )

    def _heading(self) -> str:
        shown = f", the first {_SHOWN_ROWS} shown" if len(self) > _SHOWN_ROWS else ""
        return f"gputally.{type(self).__name__}: {len(self):,} × {len(self._types)}{shown}"

    def _values(self, column: str, count: int) -> list[Any]:
        values = self._native.values(self.columns.index(column), count)
        kind = self._types[column]
        if kind == "boolean":
            return [None if each is None else bool(each) for each in values]
        if kind == "timestamp":
            return [None if us is None else _EPOCH + timedelta(microseconds=us) for us in values]
        return values

    def _shown(self, column: str) -> list[str]:
        return [_brief(value) for value in self._values(column, _SHOWN_ROWS)]


def _brief(value: object) -> str:
    if value is None:
        return "null"
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    if len(text) > _SHOWN_CHARACTERS and isinstance(value, str):
        text = text[: _SHOWN_CHARACTERS - 1] + "…"
    return "".join(each if each.isprintable() else "�" for each in text)
