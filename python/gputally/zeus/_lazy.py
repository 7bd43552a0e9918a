"""Dataclasses whose fields are worked out when one is first read."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar


class _WithDict:
    pass


_own_dict: Callable[[object], dict[str, Any]] = vars(_WithDict)["__dict__"].__get__


class Lazy(_WithDict):
    """With `_pending` set to `(function, argument)`, the call gives the fields that it lacks.

    Printing, comparing, copying, pickling, `vars` and `dataclasses.asdict` all see every field.
    """

    __slots__ = ("_pending",)
    _pending: tuple[Callable[[Any], dict[str, Any]], Any] | None

    def _fields(self) -> dict[str, Any]:
        fields = _own_dict(self)
        if pending := getattr(self, "_pending", None):
            function, argument = pending
            for name, value in function(argument).items():
                fields.setdefault(name, value)
            self._pending = None
        return fields

    def __getstate__(self) -> dict[str, Any]:
        return self._fields()

    if not TYPE_CHECKING:  # A type checker would take any name for a field.
        __dict__ = property(_fields)

        def __getattr__(self, name):
            if name in self.__dataclass_fields__ and name in (fields := self._fields()):
                return fields[name]
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


_Result = TypeVar("_Result", bound=Lazy)


def without_class_defaults(cls: type[_Result]) -> type[_Result]:
    """A dataclass leaves its defaults on the class, where they would hide the pending values."""
    for name in vars(cls)["__dataclass_fields__"].keys() & vars(cls).keys():
        delattr(cls, name)
    return cls
