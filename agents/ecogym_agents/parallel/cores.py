"""How many cores a job may use."""

import contextlib
import contextvars
import os
from collections.abc import Iterator

from ecogym.errors import InputError

MAX_WORKERS = 1_024
_allowed: contextvars.ContextVar[int | None] = contextvars.ContextVar("workers", default=None)


def worker_count(workers: int | None) -> int:
    """Check `workers`. None means those of the enclosing job, or else all the cores that this process may use."""
    if workers is None:
        everyone = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return _allowed.get() or everyone
    if not isinstance(workers, int) or not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"workers = {workers!r}: must be a whole number from 1 to {MAX_WORKERS}")
    return workers


@contextlib.contextmanager
def using(workers: int | None) -> Iterator[None]:
    """Make this the number of workers for every job within that does not name its own."""
    before = _allowed.set(worker_count(workers))
    try:
        yield
    finally:
        _allowed.reset(before)
