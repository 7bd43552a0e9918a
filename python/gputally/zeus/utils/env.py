"""Typed environment variables."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TypeVar, cast

_Value = TypeVar("_Value")


def get_env(name: str, valtype: Callable[[str], _Value], default: _Value | None = None) -> _Value:
    """Raises `ValueError` if it is unset and has no default, or is not of the type."""
    text = os.environ.get(name)
    if text is None:
        if default is None:
            raise ValueError(f"Set the environment variable {name}.")
        return default
    if valtype is not bool:
        return valtype(text)
    if text.lower() not in ("true", "false"):
        raise ValueError(f"Set {name} to true or false, not {text!r}.")
    return cast(_Value, text.lower() == "true")
