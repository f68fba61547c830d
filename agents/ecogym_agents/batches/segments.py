"""A run of a batch goes in segments of a few seconds, each from the last one's checkpoint.

A segment touches no file, so it runs anywhere, and whatever stops a batch loses only the segments in hand.
"""

import dataclasses
import io
import itertools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ecogym.errors import InputError
from ecogym_agents.evolution.operators import Genomes
from ecogym_agents.experiments.experiment import Experiment
from ecogym_agents.experiments.user_code import explain
from ecogym_agents.life.pickling import PickledExperiment, unpack
from ecogym_agents.parallel.cores import using
from ecogym_agents.runs import folder as run_folder
from ecogym_agents.runs.evolving import evolve_until
from ecogym_agents.runs.run import Run


class Segment(NamedTuple):
    folder: Path
    measure: Callable[[Run], Any]
    start: Genomes | None
    checkpoint: bytes | None
    is_trusted: bool = False
    """Whether the checkpoint is this batch's own work, which needs no check."""
    needs_files: bool = False
    """Whether the folder lacks some files, even if its run is finished."""


class Outcome(NamedTuple):
    files: dict[str, bytes] | None = None
    """What to write in the run's folder."""
    is_finished: bool = False
    measured: Any = None
    seconds_a_run: float = 0.0
    """An estimate for the whole run, which leaves compiling out."""
    refusal: str | None = None
    """Why the stored run is not this experiment's."""
    failure: str | None = None


def run_segment(experiment: Experiment | PickledExperiment, segment: Segment, seconds: float, workers: int) -> Outcome:
    """Check the stored run, evolve for about `seconds`, and measure the run if it is then finished."""
    experiment = unpack(experiment) if isinstance(experiment, PickledExperiment) else experiment
    try:
        with using(workers):
            return _run(experiment, segment, seconds)
    except Exception as error:
        return Outcome(failure=str(error) if isinstance(error, InputError) else explain(error))


def _run(experiment: Experiment, segment: Segment, seconds: float) -> Outcome:
    stored = None if segment.checkpoint is None else Run.read(io.BytesIO(segment.checkpoint), segment.folder)
    if stored and not segment.is_trusted and (refusal := _refusal(stored, experiment, segment.start)):
        return Outcome(refusal=refusal)
    times = [time.monotonic()]
    if stored and stored.is_finished(experiment):
        run = dataclasses.replace(stored, experiment=experiment)
    else:
        run = evolve_until(
            times[0] + seconds, experiment, stored, segment.start, lambda _: times.append(time.monotonic())
        )
        run = dataclasses.replace(run, folder=segment.folder)
    files = run_folder.contents(run) if len(times) > 1 or segment.needs_files else None
    quickest = min((later - earlier for earlier, later in itertools.pairwise(times[1:])), default=0.0)
    finished = run.is_finished(experiment)
    return Outcome(
        files, finished, segment.measure(run) if finished else None, quickest * experiment.evolution.generations
    )


def _refusal(stored: Run, experiment: Experiment, start: Genomes | None) -> str | None:
    if stored.experiment.evolution.generations != experiment.evolution.generations:
        return "it has been extended"
    origin: dict[str, Any] = {
        "operators": [],
        "optimiser": None,
        "start": None if start is None else run_folder.digest(start),
    }
    return run_folder.difference(stored, experiment, origin) or stored.changed_lives(experiment)
