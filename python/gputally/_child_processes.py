"""A child of multiprocessing leaves by `os._exit`, which would lose the last rows of a log."""

import weakref
from multiprocessing import util

from gputally._core import Meter


def flush_log_at_exit(meter: Meter) -> None:
    _flush_as_this_process_ends(meter)
    util.register_after_fork(meter, _flush_as_this_process_ends)


def _flush_as_this_process_ends(meter: Meter) -> None:
    util.Finalize(meter, _flush, args=(weakref.ref(meter),), exitpriority=0)


def _flush(reference: weakref.ref[Meter]) -> None:
    if meter := reference():
        meter.flush_log()
