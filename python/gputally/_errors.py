"""What gputally raises."""

import sys
import warnings


class Error(Exception):
    """A failure that the user can act on."""

    __module__ = "gputally"

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}. {self.remedy}".rstrip()


class ControlError(Error):
    """The GPUs cannot be changed.

    Its `reason` is `permission`, `unsupported`, `invalid`, `busy`, `lost`, `failed` or `no-gpu`.
    """

    __module__ = "gputally"

    def __init__(self, cause: str, remedy: str, reason: str = "failed") -> None:
        super().__init__(cause, remedy)
        self.args = (cause, remedy, reason)
        self.reason = reason


class _NoticeWarning(RuntimeWarning):
    def __init__(self, id: str, text: str, remedy: str) -> None:
        super().__init__(id, text, remedy)
        self.id = id
        self.text = text
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.text} {self.remedy}".rstrip()


class MeterWarning(_NoticeWarning):
    """Something that could not be measured, or that makes a figure doubtful.

    Its `id`, such as `counter-frozen`, is stable.
    """

    __module__ = "gputally"


class InputWarning(_NoticeWarning):
    """Something in the files or data frames that may change the figures.

    Its `id`, such as `rows-rejected` or `no-gpu-column`, is stable.
    """

    __module__ = "gputally"


def warn(warning: MeterWarning | InputWarning) -> None:
    """Points at the nearest line outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "gputally":
        level, frame = level + 1, frame.f_back
    warnings.warn(warning, stacklevel=level)
