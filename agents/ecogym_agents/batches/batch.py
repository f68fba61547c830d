"""A folder of runs, keyed by their resolved settings, in which no run that still holds is repeated or overwritten."""

import contextlib
import hashlib
import itertools
import json
import logging
import os
import re
import statistics
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, cast

from ecogym.errors import InputError
from ecogym_agents.batches.backend import Backend, open_backend
from ecogym_agents.batches.segments import Outcome, Segment, run_segment
from ecogym_agents.evolution.operators import Genomes
from ecogym_agents.experiments.experiment import Experiment
from ecogym_agents.experiments.user_code import explain
from ecogym_agents.life.pickling import NotPortable, PickledExperiment, pack
from ecogym_agents.parallel.dispatch import WorkerDied
from ecogym_agents.runs import checkpoint
from ecogym_agents.runs import folder as run_folder
from ecogym_agents.runs.checkpoint import CHECKPOINT
from ecogym_agents.runs.run import Run

log = logging.getLogger("ecogym")
MAX_RUNS = 100_000
SEGMENT_SECONDS = 5.0
_FIRST_SEGMENT_SECONDS = 0.2  # enough to tell how long the batch will take
_BYTES_A_SECOND = 3e6  # a large checkpoint takes longer to send and write, so its segments are longer
_KEY_LENGTH = 12
Progress = Callable[[int, int], object]
"""Called with the runs that are done, and the runs in all."""


def check_size(seeds: int, conditions: int) -> int:
    """The number of runs."""
    if not isinstance(seeds, int) or seeds < 1:
        raise InputError(f"seeds = {seeds!r}: must be a whole number, 1 or more")
    if seeds * conditions > MAX_RUNS:
        raise InputError(f"{seeds * conditions:,} runs are past the limit of {MAX_RUNS:,} in one batch")
    return seeds * conditions


class Job(NamedTuple):
    label: Any
    experiment: Experiment
    measure: Callable[[Run], Any]
    """What to make of the finished run. It is called in a worker, so it must be a function that can be imported."""
    start: Genomes | None = None


@dataclass
class _Task:
    """A job in hand."""

    job: Job
    key: str
    segment: Segment = field(init=False)
    pickled: PickledExperiment | None = None
    stays_here: bool = False
    refused: set[Path] = field(default_factory=set)
    twins: list["_Task"] = field(default_factory=list)
    """Jobs with the same key, which wait for this one's run."""


@contextlib.contextmanager
def open_batch(
    out: str | os.PathLike[str], total: int, workers: int | None, cluster: str | None, progress: Progress | None
) -> Iterator["RunBatch"]:
    folder = Path(out).expanduser()
    marker = folder / ".ecogym-batch"
    if not (marker.exists() or run_folder.is_free(folder)):
        raise InputError(f"{folder} holds something other than a sweep or a replication; use a new or empty folder")
    with open_backend(workers, cluster) as backend:
        folder.mkdir(parents=True, exist_ok=True)
        marker.touch()
        with run_folder.locked(folder):
            yield RunBatch(folder, backend, total, progress)


class RunBatch:
    def __init__(self, folder: Path, backend: Backend, total: int, progress: Progress | None) -> None:
        self.folder, self.backend, self.total, self.progress = folder, backend, total, progress
        self.failures: dict[str, str] = {}
        self._done = 0
        self._paths: dict[str | None, list[Path]] = defaultdict(list)
        for path in sorted((folder / "runs").glob("*")):
            self._paths[_key_of_folder(path)].append(path)
        self._owners: dict[Path, Any] = {}
        """For each run that this batch has used, its experiment's tables."""
        self._in_hand: dict[str, _Task] = {}
        self._ready: deque[_Task] = deque()
        """Jobs whose next segment has yet to start."""
        self._arrived: deque[tuple[_Task, Outcome | Exception]] = deque()
        self._seconds_here: deque[float] = deque(maxlen=9)

    def results(self, jobs: Iterable[Job]) -> Iterator[tuple[Any, str, Any]]:
        """As they finish: each job's label, its run's folder within the batch's, and what was measured.

        Only a few are held at a time, and failures are left out.
        """
        remaining = iter(jobs)
        try:
            while True:
                while len(self._in_hand) < self.backend.capacity and (job := next(remaining, None)):
                    self._take_up(_Task(job, _key(job.experiment.settings, job.start)))
                if not self._in_hand:
                    return
                if not self._arrived:
                    self._start_segments_and_wait()
                    continue
                task, outcome = self._arrived[0]
                has_result = self._take_in(task, outcome)
                self._arrived.popleft()
                if has_result:
                    yield task.job.label, f"runs/{task.segment.folder.name}", cast(Outcome, outcome).measured
        except KeyboardInterrupt:
            for task, outcome in [*self._arrived, *(self.backend.calls.collect(0) if self.backend.calls else ())]:
                if isinstance(outcome, Outcome) and outcome.files:
                    run_folder.store(task.segment.folder, outcome.files)
            raise

    def _take_up(self, task: _Task) -> None:
        if (first := self._in_hand.setdefault(task.key, task)) is not task:
            first.twins.append(task)
            return
        job, path = task.job, self._folder_for(task)
        stored = (path / CHECKPOINT).read_bytes() if (path / CHECKPOINT).exists() else None
        lacking = not (path / "history.csv").exists()
        task.segment = Segment(path.parent.resolve() / path.name, job.measure, job.start, stored, needs_files=lacking)
        self._ready.append(task)

    def _folder_for(self, task: _Task) -> Path:
        """The first that may hold its run, or else a new one."""
        paths, tables = self._paths[task.key], task.job.experiment.tables
        # Another owner with the same key has the same names, but other code.
        mine = (path for path in paths if path not in task.refused and _equal(self._owners.get(path, tables), tables))
        if not (path := next(mine, None)):
            stem = f"{run_folder.default_name(task.job.experiment)}-{task.key}"
            named = (self.folder / "runs" / (f"{stem}-{n}" if n > 1 else stem) for n in itertools.count(1))
            paths.append(path := next(path for path in named if path not in paths))
        self._owners[path] = tables
        return path

    def _start_segments_and_wait(self) -> None:
        calls = self.backend.calls
        while self._ready and not self._arrived:
            task, left = self._ready.popleft(), self.total - self._done
            seconds = max(SEGMENT_SECONDS, len(task.segment.checkpoint or b"") / _BYTES_A_SECOND)
            if calls is None or task.stays_here:
                self._arrived.append(
                    (task, self._run_here(task, seconds if self._seconds_here else _FIRST_SEGMENT_SECONDS))
                )
                continue
            try:
                task.pickled = task.pickled or pack(task.job.experiment)
                calls.submit(
                    task, run_segment, task.pickled, task.segment, seconds, self.backend.workers_for_each(left)
                )
            except NotPortable as error:
                self._arrived.append((task, error))
        if calls and not self._arrived:
            self._arrived.extend(calls.collect())

    def _run_here(self, task: _Task, seconds: float) -> Outcome:
        began, left = time.monotonic(), self.total - self._done
        outcome = run_segment(task.job.experiment, task.segment, seconds, self.backend.workers)
        self._seconds_here.append(time.monotonic() - began)
        usual = statistics.median_low(self._seconds_here) if len(self._seconds_here) > 1 else 0.0  # one may compile
        self.backend.expect(max(usual, outcome.seconds_a_run) * left, left)
        return outcome

    def _take_in(self, task: _Task, outcome: Outcome | Exception) -> bool:
        """Store what a segment brought, and say whether its job now has a result."""
        path = self.folder / "runs" / task.segment.folder.name
        if isinstance(outcome, NotPortable) and not self.backend.is_cluster:
            log.warning("Runs of %s stay in this process: %s.", task.job.experiment.name, outcome)
            task.stays_here = True
            self._ready.append(task)
            return False
        if isinstance(outcome, ConnectionError | InputError):  # about the cluster, and not this run
            raise outcome
        if isinstance(outcome, Exception):
            outcome = Outcome(
                failure=str(outcome) if isinstance(outcome, NotPortable | WorkerDied) else explain(outcome)
            )
        if outcome.files:
            run_folder.store(path, outcome.files)
        if outcome.refusal:
            log.info("Not reusing %s: %s.", path.name, outcome.refusal)
            del self._owners[path]
            task.refused.add(path)
            self._take_up(task)
        elif outcome.failure or outcome.is_finished:
            self._finish(task, outcome.failure)
        elif outcome.files:
            task.segment = task.segment._replace(checkpoint=outcome.files[CHECKPOINT], is_trusted=True)
            self._ready.append(task)
        return outcome.is_finished

    def _finish(self, task: _Task, failure: str | None) -> None:
        if failure:
            name = task.segment.folder.name  # which may have been cut short
            unsaid = [change for change in task.job.experiment.distinctions if change not in name]
            self.failures[name] = f"{failure} (with {', '.join(unsaid)})" if unsaid else failure
        self._done += 1
        if self.progress:
            self.progress(self._done, self.total)
        del self._in_hand[task.key]
        for twin in task.twins:
            self._take_up(twin)


def _key(settings: dict[str, Any], start: Genomes | None = None) -> str:
    text = json.dumps(run_folder.essential_settings(settings), sort_keys=True, default=repr)
    text += "" if start is None else run_folder.digest(start)
    return hashlib.sha256(text.encode()).hexdigest()[:_KEY_LENGTH]


def _key_of_folder(path: Path) -> str | None:
    if named := re.search(rf"-([0-9a-f]{{{_KEY_LENGTH}}})(-\d{{1,6}})?$", path.name):
        return named[1]
    # Release 0.1.0 named its folders after bytecode too, so only their checkpoints can tell.
    with contextlib.suppress(OSError, InputError, KeyError), (path / CHECKPOINT).open("rb") as file:
        return _key(checkpoint.read(file, path, with_arrays=False)[0]["settings"])
    return None


def _equal(a: Any, b: Any) -> bool:
    """Plain data by value, and anything else only if it is the very same object."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_equal(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_equal, a, b))
    return a is b or (isinstance(a, str | int | float) and isinstance(b, str | int | float) and a == b)
