"""Where a batch runs: in this process, on this machine's others, or on a cluster."""

import contextlib
from collections.abc import Iterator
from typing import Any

from ecogym.errors import InputError
from ecogym_agents.parallel.cores import worker_count
from ecogym_agents.parallel.dispatch import Dispatcher
from ecogym_agents.parallel.processes import borrowed_pool, worth_starting


class Backend:
    """On this machine `calls` is None until the work ahead repays starting processes."""

    def __init__(self, stack: contextlib.ExitStack, workers: int) -> None:
        self.stack, self.workers = stack, workers
        self.calls: Dispatcher[Any] | None = None
        self.capacity = 1
        """How many calls to keep submitted."""
        self.is_cluster = False

    def expect(self, seconds: float, runs: int) -> None:
        """Hear that this many runs are left, which would take this long on one core."""
        if self.calls is None and worth_starting(seconds, min(self.workers, runs)):
            pool = self.stack.enter_context(borrowed_pool(min(self.workers, runs), self.workers))
            self.stack.callback(pool.shutdown)
            self.calls, self.capacity = Dispatcher(pool), 2 * pool.size

    def workers_for_each(self, runs: int) -> int:
        """With fewer runs than cores, each run's lives share the rest."""
        return max(1, self.workers // runs)


@contextlib.contextmanager
def open_backend(workers: int | None, cluster: str | None) -> Iterator[Backend]:
    if cluster is not None and workers is not None:
        raise InputError(
            "workers counts this machine's cores, so it has no effect with a cluster; give one or the other"
        )
    with contextlib.ExitStack() as stack:
        backend = Backend(stack, worker_count(workers) if cluster is None else 1)
        if cluster is not None:
            try:
                from ecogym_agents.batches import cluster as dask
            except ImportError:
                raise InputError(
                    'a cluster needs an extra: in ecogym\'s folder, run pip install ".[cluster]"'
                ) from None
            backend.calls, backend.capacity = (
                Dispatcher(stack.enter_context(dask.connect(cluster))),
                dask.MOST_SUBMITTED,
            )
            backend.is_cluster = True
        yield backend
