"""The one seam between a batch and where it runs: a `concurrent.futures.Executor`."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from typing import Any

from ecogym.errors import InputError
from ecogym_agents.experiments.experiment import Experiment
from ecogym_agents.life.threads import worker_count
from ecogym_agents.runs.evolving import evolve

_thread = threading.local()


@contextlib.contextmanager
def open_executor(workers: int | None, cluster: str | None) -> Iterator[tuple[Executor, int]]:
    """An executor, and how many runs to keep submitted to it."""
    if cluster is None:
        count, stop = worker_count(workers), threading.Event()
        with ThreadPoolExecutor(count, initializer=setattr, initargs=(_thread, "stop", stop)) as threads:
            try:
                yield threads, 4 * count
            finally:
                stop.set()
        return
    if workers is not None:
        raise InputError(
            "workers counts this machine's threads, so it has no effect with a cluster; give one or the other"
        )
    try:
        from ecogym_agents.batches import cluster as dask
    except ImportError:
        raise InputError('a cluster needs an extra: in ecogym\'s folder, run pip install ".[cluster]"') from None
    with dask.connect(cluster) as remote:
        yield remote, dask.MOST_SUBMITTED


def perform(experiment: Experiment) -> bytes:
    """Evolve, and return the checkpoint. It touches no file, so it runs anywhere."""
    return evolve(experiment, workers=1, progress=_stop_if_asked).to_bytes()


def _stop_if_asked(row: Any) -> None:
    if hasattr(_thread, "stop") and _thread.stop.is_set():
        raise CancelledError
