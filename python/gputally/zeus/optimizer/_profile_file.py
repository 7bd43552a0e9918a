"""Zeus's profile of power limits, with one more key that says which GPUs it is of."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gputally.zeus.optimizer._selectors import PowerLimitMeasurement

_SCHEMA = 1
_LARGEST_BYTES = 4 << 20


@dataclass
class Profile:
    measurements: list[PowerLimitMeasurement]
    # `gpu_model`, `gpus` and `simulated`. Zeus's own files do not say.
    subject: dict[str, Any]


def read_profile(path: Path) -> Profile:
    """Raises `ValueError` for a file that is none."""
    try:
        with path.open("rb") as file:
            text = file.read(_LARGEST_BYTES + 1)
        if len(text) > _LARGEST_BYTES:
            raise ValueError("it is over 4 MiB")
        content = json.loads(text)
        rows = [(row["power_limit"], row["energy"], row["time"]) for row in content["measurements"]]
        if not rows:
            raise ValueError("it has no measurements")
        subject = dict(content.get("gputally", {}))
        if subject.pop("schema", _SCHEMA) > _SCHEMA:
            raise ValueError("a newer gputally wrote it")
        return Profile([PowerLimitMeasurement(*row) for row in rows], subject)
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(
            f"{path} is no profile of power limits: {why}. Remove it to profile again."
        ) from error


def write_profile(path: Path, profile: Profile) -> None:
    """The file appears whole or not at all."""
    content = {
        "measurements": [asdict(each) for each in profile.measurements],
        "gputally": {"schema": _SCHEMA, **profile.subject},
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(json.dumps(content, indent=4) + "\n", encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
