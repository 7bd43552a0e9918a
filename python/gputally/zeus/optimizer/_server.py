"""Asks `gputally serve`, or one of Zeus's own servers, in JSON."""

import http.client
import json
import os
import urllib.error
import urllib.request
from typing import Any


def ask_server(
    server_url: str,
    method: str,
    path: str,
    body: object,
    timeout_s: float | None,
    failure: type[Exception],
) -> Any:
    """Raises `failure` for a refusal and for silence, since each optimiser has its own for that."""
    request = urllib.request.Request(server_url.rstrip("/") + path, method=method)
    if body is not None:
        request.data = json.dumps(body).encode()
        request.add_header("Content-Type", "application/json")
    if token := os.environ.get("GPUTALLYD_TOKEN") or os.environ.get("ZEUSD_TOKEN"):
        request.add_unredirected_header("Authorization", f"Bearer {token.strip()}")
    try:
        with urllib.request.urlopen(request, timeout=timeout_s) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as refusal:
        text = refusal.read(2000).decode(errors="replace")
        raise failure(f"The server returned status code {refusal.code}: {text}") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise failure(
            f"The server gave no answer ({error}). Is `gputally serve` running at server_url?"
        ) from None
