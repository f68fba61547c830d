"""Evolve an experiment to its last generation, keeping its history and its folder up to date."""

import contextlib
import dataclasses
import functools
import logging
import math
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from deap import base
from numpy.typing import ArrayLike, NDArray

from ecogym.errors import InputError
from ecogym_agents.evolution.champion import MAX_CANDIDATES, choose_champion
from ecogym_agents.evolution.loop import Evolution, Generation, summarise
from ecogym_agents.evolution.operators import Genomes
from ecogym_agents.evolution.optimiser import Optimiser
from ecogym_agents.experiments.experiment import Experiment
from ecogym_agents.parallel.cores import using
from ecogym_agents.runs import folder
from ecogym_agents.runs.checkpointer import Checkpointer
from ecogym_agents.runs.founders import founders_from
from ecogym_agents.runs.resuming import resume
from ecogym_agents.runs.run import Run, shapes_in

log = logging.getLogger("ecogym")
COLUMNS = ("generation", "mean", "best", "median", "worst")

Measure = Callable[[NDArray[np.float32], NDArray[np.float64], NDArray[np.intp]], Mapping[str, float] | None]
Progress = Callable[[Mapping[str, float]], object]


def evolve(
    experiment: Experiment | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    start: Run | str | os.PathLike[str] | ArrayLike | None = None,
    on_generation: Measure | None = None,
    toolbox: base.Toolbox | None = None,
    optimiser: Optimiser | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Run:
    """Evolve an experiment. The same call on the same folder resumes or extends its run.

    Args:
        experiment: An `Experiment`, or anything that `Experiment.load` takes.
        out: The run folder. With none, nothing is written.
        start: A run whose last population becomes generation 0, or an array of genomes. "cma" and "es" start from
            their mean.
        on_generation: Called with each generation's genomes, fitness and parents' indices. It may return a dict of
            more columns for the history.
        toolbox: From `make_toolbox`, with your own `population`, `select`, `mate` or `mutate`.
        optimiser: Any object with `ask()` and `tell(genomes, fitness)`, in place of the experiment's algorithm.
        workers: Cores to use; by default, all. The result never depends on it.
        progress: Called with each new row of the history.

    Returns:
        The finished run.

    Examples:
        >>> run = evolve(Experiment.load("forage-blind", {"evolution.generations": 3}))
        >>> run.history["generation"], run.champion.shape
        (array([0, 1, 2]), (4,))
    """
    experiment = Experiment.load(experiment)
    if workers is None and toolbox is not None and len(getattr(getattr(toolbox, "evaluate", None), "args", ())) == 2:
        workers = toolbox.evaluate.args[1]  # as given to make_toolbox
    founders = None if start is None else founders_from(start, experiment)
    evolution = Evolution(experiment, toolbox, optimiser, founders)
    unborn = _unborn(evolution, None if out is None else Path(out).expanduser(), founders)
    take_up = functools.partial(resume, evolution)
    held = folder.claim(unborn.folder, unborn, take_up) if unborn.folder else contextlib.nullcontext(unborn)
    with using(workers), contextlib.ExitStack() as stack:
        checkpointer = Checkpointer(
            _continuing(stack.enter_context(held), experiment), keeps_fitness=optimiser is not None
        )
        return _go_on(evolution, checkpointer, on_generation, progress)


def evolve_until(
    deadline: float, experiment: Experiment, stored: Run | None, start: Genomes | None, progress: Progress
) -> Run:
    """Take a run on, in memory, by at least one generation and until `time.monotonic()` passes the deadline."""
    evolution = Evolution(experiment, None, None, start)
    run = _unborn(evolution, None, start)
    if stored and stored.generations:
        resume(evolution, run := dataclasses.replace(stored, folder=None))
    return _go_on(evolution, Checkpointer(_continuing(run, experiment), keeps_fitness=False), None, progress, deadline)


def _go_on(
    evolution: Evolution,
    checkpointer: Checkpointer,
    on_generation: Measure | None,
    progress: Progress | None,
    deadline: float = math.inf,
) -> Run:
    experiment, evolution.key = evolution.experiment, checkpointer.run.provenance["key"]
    end = 0 if checkpointer.run.reached_target else experiment.evolution.generations
    try:
        checkpointer.save()
        for number in range(checkpointer.run.generations, end):
            generation = evolution.generation(number)
            row = {"generation": number, **summarise(generation.fitness), **_measure(on_generation, generation)}
            checkpointer.add(generation, row)
            if progress:
                progress(row)
            if generation.reached_target:
                break
            if number + 1 < end and time.monotonic() > deadline:
                return checkpointer.update()
        run = checkpointer.update()
        if run.chosen is None:
            champion = choose_champion(experiment.at(run.generations - 1), run.population[run.parents[:MAX_CANDIDATES]])
            checkpointer.run = dataclasses.replace(run, chosen=champion)
    finally:
        checkpointer.save()
    if run.nan_lives:
        log.warning(
            "%s of this run's lives scored NaN. They ranked last, and the history leaves them out.",
            f"{run.nan_lives:,}",
        )
    return checkpointer.run


def _continuing(run: Run, experiment: Experiment) -> Run:
    """A stored run, with the experiment that takes it on. Fewer generations never truncate it."""
    if run.generations > experiment.evolution.generations:
        experiment = experiment.replace({"evolution.generations": run.generations})
    provenance = run.provenance | {"shapes": shapes_in(experiment)}
    return dataclasses.replace(
        run, experiment=experiment, provenance=provenance, chosen=run.chosen if run.is_finished(experiment) else None
    )


def _unborn(evolution: Evolution, path: Path | None, founders: Genomes | None) -> Run:
    """A run with no generation yet. What it starts from is in its key, so each stage of a chain has its own draws."""
    experiment, start = evolution.experiment, None if founders is None else folder.digest(founders)
    provenance = {
        "operators": list(evolution.algorithm.replaced),
        "optimiser": evolution.algorithm.name,
        "start": start,
        "key": [int(start, 16) + 1] if start else [],
        "genes": experiment.plan.genes,
        "shapes": shapes_in(experiment),
    }
    nobody = np.empty((0, experiment.genome_size), np.float32)
    history = {name: np.empty(0, np.int64 if name == "generation" else np.float64) for name in COLUMNS}
    return Run(experiment, provenance, history, nobody, nobody, np.empty(0), np.empty(0, np.intp), folder=path)


def _measure(on_generation: Measure | None, generation: Generation) -> dict[str, float]:
    if not on_generation:
        return {}
    columns = on_generation(generation.genomes.copy(), generation.fitness.copy(), generation.parents.copy())
    try:
        numbers = {str(name): float(value) for name, value in ({} if columns is None else columns).items()}
    except (AttributeError, TypeError, ValueError):
        raise InputError(f"on_generation must return None or a dict of numbers, not {columns!r}") from None
    if taken := numbers.keys() & COLUMNS:
        raise InputError(f"on_generation cannot return {min(taken)!r}: the history has that column already")
    return numbers
