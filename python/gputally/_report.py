"""A command's result, in Python."""

from __future__ import annotations

import html
import json
import os
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeAlias

from gputally import _analysis
from gputally._errors import InputWarning, warn
from gputally._table import Table

Path: TypeAlias = str | os.PathLike[str]

_FRAME_HEIGHT_PX = 720


class Report(dict[str, Any]):
    """The command's JSON. Printing it gives the command's text, and Jupyter shows its page."""

    __module__ = "gputally"

    def __init__(
        self, document: _analysis.Document, page: Callable[[], _analysis.Document] | None = None
    ) -> None:
        super().__init__(json.loads(document.json()))
        self._document = document
        self._page = page or (lambda: document)

    @cached_property
    def tables(self) -> dict[str, Table]:
        """Each table by its path in the JSON, such as `usage.by_user`, and `findings`."""
        return {key: Table(columns) for key, columns in self._document.tables().items()}

    @property
    def failed_thresholds(self) -> list[str]:
        """A line for each limit of `fail_on` that was passed, or could not be judged."""
        return self._document.failed_thresholds

    def write_html(self, path: Path) -> None:
        """Writes the page with the charts, as `--html` does."""
        self._page().write_html(path)

    def __repr__(self) -> str:
        return self._document.text()

    def _repr_html_(self) -> str:
        """In a sandbox, so that the page and the notebook can touch neither's styles or data."""
        # Without a base of its own, a link within the page would load the notebook into the frame.
        # It comes before the page's policy, which forbids any later one.
        page = self._page().html().replace("<meta", '<base href="about:srcdoc"><meta', 1)
        return (
            f'<iframe sandbox="allow-scripts allow-downloads" title="gputally" width="100%" '
            f'height="{_FRAME_HEIGHT_PX}" style="border:0" srcdoc="{html.escape(page)}"></iframe>'
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is a plain dictionary."""
        return dict, (dict(self),)


def warn_about_inputs(report: Report) -> None:
    """One warning of each kind, for what the command prints on standard error."""
    inputs = report["inputs"]
    kinds: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for notice in report["notices"]:
        if notice["level"] == "warning":
            kinds.setdefault((notice["id"], notice["text"]), []).append(notice)
    for (id, text), notices in kinds.items():
        first = notices[0]
        paths = [inputs[each["input"]]["path"] for each in notices if each["input"] is not None]
        example = f" For example: {first['example']}" if first["example"] else ""
        remedy = " ".join(filter(None, [first["remedy"], first["command"]]))
        warn(InputWarning(id, f"{_where(paths)}{text}{example}", remedy))

    if flawed := [each for each in inputs if each["rejected"]]:
        rejected, rows = (sum(each[key] for each in flawed) for key in ("rejected", "rows"))
        reasons = [f" Line {row['line']}: {row['reason']}." for row in flawed[0]["first_rejected"]]
        where = _where([each["path"] for each in flawed])
        text = f"{where}rejected {rejected:,} of {rows:,} rows.{''.join(reasons[:3])}"
        warn(InputWarning("rows-rejected", text, ""))


def _where(paths: list[str]) -> str:
    others = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
    return f"{paths[0]}{others}: " if paths else ""
