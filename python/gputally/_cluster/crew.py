"""Dask's workers as readers of samples. The messages are made and checked in C++."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

from gputally import _analysis
from gputally._errors import Error, InputWarning

# A few for each thread even out slow workers. Each one more costs the client time.
_SHARES_PER_THREAD = 4
# Workers that a queue has yet to start cannot be counted.
_LEAST_THREADS = 4
_LEAST_SHARE_BYTES = 32 << 20
# Up to 768 samples of each GPU come back as they are, which should be few of a wide table's.
_LEAST_SHARE_ROWS = 8192
_MOST_SHARES = 100_000
_PATIENCE_S = 0.2


def sum_up_share(brief: bytes, task: bytes) -> bytes:
    """What a worker runs. Dask finds it by this name."""
    return _analysis.sum_up_share(brief, task)


class DaskCrew:
    """The other side of `Crew`, in src/ingest/samples/crew/crew.hpp."""

    def __init__(self, client: Any) -> None:
        self._config = sys.modules["dask"].config
        self._client = client
        self._brief: Any = None
        self._futures: dict[int, Any] = {}
        self._tickets = count()
        self._reasons: set[str] = set()

    def cuts_for(self, size_bytes: int, row_bytes: int) -> list[float]:
        shares = self._config.get("gputally.shares", None)
        if shares is None:
            threads = max(_LEAST_THREADS, sum(self._client.nthreads().values()))
            least_bytes = max(_LEAST_SHARE_BYTES, _LEAST_SHARE_ROWS * row_bytes)
            shares = min(_SHARES_PER_THREAD * threads, size_bytes // least_bytes)
        elif type(shares) is not int or not 1 <= shares <= _MOST_SHARES:
            raise Error(
                f"Dask's setting gputally.shares is {shares!r}",
                f"Give a whole number from 1 to {_MOST_SHARES:,}.",
            )
        return [share / shares for share in range(1, shares)]

    def brief(self, message: bytes) -> None:
        # As a task's result it outlives any worker, which scattered data would not.
        with self._config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            self._brief = self._client.submit(bytes, message, pure=False)

    def submit(self, task: bytes) -> int:
        ticket = next(self._tickets)
        self._futures[ticket] = self._client.submit(sum_up_share, self._brief, task, pure=False)
        return ticket

    def collect(self, ticket: int) -> bytes | None:
        """None after a moment, so that the caller can be interrupted."""
        future = self._futures[ticket]
        if not future.done():
            with suppress(Exception):  # `result` raises any but the timeout again.
                future.exception(timeout=_PATIENCE_S)  # This waits, and fetches nothing.
            if not future.done() and self._client.status != "closed":
                return None
        try:
            return bytes(future.result())
        except Error:
            raise
        except Exception as error:
            raise Error(
                f"Dask could not read a share: {type(error).__name__}: {error}".rstrip(". "),
                "Check that the scheduler and the workers run, have the memory, and can import "
                "this version of gputally.",
            ) from error
        finally:
            self.cancel(ticket)

    def cancel(self, ticket: int) -> None:
        self._futures.pop(ticket).release()

    def note_slow_path(self, name: str, reason: str, remedy: str) -> None:
        """At once, since it may take hours."""
        if reason not in self._reasons:
            self._reasons.add(reason)
            text = f"{name}: read by this process and not by Dask's workers, since {reason}."
            warnings.warn(InputWarning("read-without-dask", text, remedy), stacklevel=1)

    def close(self) -> None:
        for ticket in list(self._futures):
            self.cancel(ticket)
        if self._brief is not None:
            self._brief.release()


@contextmanager
def shared_out(request: _analysis.Request, client: Any) -> Iterator[_analysis.Request]:
    """Meanwhile the client's workers read the request's samples; with None, nothing changes."""
    if client is None:
        yield request
        return
    distributed = sys.modules.get("distributed")
    if distributed is None or not isinstance(client, distributed.Client):
        raise Error(f"dask is a {type(client).__name__}", "Give a dask.distributed.Client.")
    if client.asynchronous or client.status != "running":
        state = "asynchronous" if client.asynchronous else client.status
        raise Error(f"the Dask client is {state}", "Give one that is connected, and blocks.")
    crew = DaskCrew(client)
    _analysis.employ(request, crew)
    try:
        yield request
    finally:
        crew.close()
