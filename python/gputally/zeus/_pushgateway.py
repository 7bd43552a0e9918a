"""Pushes series to a Prometheus Pushgateway, on a thread that the job never waits for."""

from __future__ import annotations

import base64
import os
import threading
import urllib.request
from collections.abc import Callable
from typing import NamedTuple

from gputally._errors import MeterWarning, warn

_TIMEOUT_S = 10
_groups: dict[str, Group] = {}


class Family(NamedTuple):
    name: str
    type: str
    help: str


class Sample(NamedTuple):
    value: float
    suffix: str = ""
    more_labels: str = ""


def group_of(url: str, job: str) -> Group:
    """A push replaces all that the job had, so every metric of one job shares its series."""
    if not url.startswith(("http://", "https://")):
        url = f"http://{url}"
    encoded = base64.urlsafe_b64encode(job.encode()).decode()
    url = f"{url.rstrip('/')}/metrics/job@base64/{encoded}"
    return _groups.setdefault(url, Group(url))


class Group:
    """Updates run in order on one thread, which then pushes. Python awaits it before exiting."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._series: dict[Family, dict[tuple[str, int], list[Sample]]] = {}
        self._has_warned = False
        self.forget_thread()

    def forget_thread(self) -> None:
        self._lock = threading.Lock()
        self._updates: dict[Callable[[], None], None] = {}
        self._is_working = False

    def submit(self, update: Callable[[], None]) -> None:
        """An update that is already waiting is not added again."""
        with self._lock:
            self._updates[update] = None
            if self._is_working:
                return
            self._is_working = True
        try:
            threading.Thread(target=self._work, name="gputally-push", daemon=False).start()
        except RuntimeError:  # Python is exiting, or out of threads.
            self._work()

    def samples(self, family: Family, window: str, index: int) -> list[Sample]:
        """A series, to be changed in place. For updates only."""
        return self._series.setdefault(family, {}).setdefault((window, index), [])

    def _work(self) -> None:
        while True:
            with self._lock:
                updates, self._updates = self._updates, {}
                if not updates:
                    self._is_working = False
                    return
            for step in (*updates, self._push):
                try:
                    step()
                except Exception as error:
                    self._warn(error)

    def _push(self) -> None:
        headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        body = self._text().encode(errors="replace")
        request = urllib.request.Request(self._url, body, headers, method="PUT")
        urllib.request.urlopen(request, timeout=_TIMEOUT_S).close()

    def _text(self) -> str:
        text = ""
        for (name, kind, meaning), series in self._series.items():
            text += f"# HELP {name} {meaning}\n# TYPE {name} {kind}\n"
            for (window, index), samples in series.items():
                escaped = f"{window}".replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
                labels = f'index="{index}",window="{escaped}"'
                for value, suffix, more_labels in samples:
                    text += f"{name}{suffix}{{{labels}{more_labels}}} {value}\n"
        return text

    def _warn(self, error: Exception) -> None:
        if self._has_warned:
            return
        self._has_warned = True
        remedy = "Check pushgateway_url. The next push that succeeds makes up for it."
        try:
            warn(MeterWarning("push-failed", f"Metrics were not pushed: {error}.", remedy))
        except MeterWarning as raised:  # Warnings are errors, but this thread must go on.
            os.write(2, f"gputally: {raised}\n".encode())


def _after_fork() -> None:
    for group in _groups.values():
        group.forget_thread()


os.register_at_fork(after_in_child=_after_fork)
