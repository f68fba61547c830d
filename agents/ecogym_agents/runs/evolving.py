"""Evolve an experiment to its last generation, keeping its history and its folder up to date."""

import contextlib
import dataclasses
import logging
import math
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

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
from ecogym_agents.runs.founders import founders_from
from ecogym_agents.runs.replay import Sample
from ecogym_agents.runs.run import Run, shapes_in

log = logging.getLogger("ecogym")
SAVE_EVERY_SECONDS = 2.0
SAVE_EVERY_WRITES = 30  # a long history takes longer to write, so it is written less often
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
    """Evolve, in memory or in the folder `out`. The same call on the same folder resumes or extends its run.

    `start` is a run whose last population becomes generation 0, or an array of genomes; "cma" and "es" start from
    their mean. `on_generation(genomes, fitness, parents)` may return more columns for the history; `parents` holds
    indices. `toolbox` is from `make_toolbox`, with your own `population`, `select`, `mate` or `mutate`. `optimiser` is
    any object with `ask()` and `tell(genomes, fitness)`. `progress` is called with each new row of the history.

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
    held = folder.claim(unborn.folder, unborn, evolution.resume) if unborn.folder else contextlib.nullcontext(unborn)
    with using(workers), contextlib.ExitStack() as stack:
        journal = _Journal(_continuing(stack.enter_context(held), experiment), keeps_fitness=optimiser is not None)
        return _go_on(evolution, journal, on_generation, progress)


def evolve_until(
    deadline: float, experiment: Experiment, stored: Run | None, start: Genomes | None, progress: Progress
) -> Run:
    """Take a run on, in memory, by at least one generation and until `time.monotonic()` passes the deadline."""
    evolution = Evolution(experiment, None, None, start)
    run = _unborn(evolution, None, start)
    if stored and stored.generations:
        evolution.resume(run := dataclasses.replace(stored, folder=None))
    return _go_on(evolution, _Journal(_continuing(run, experiment), keeps_fitness=False), None, progress, deadline)


def _go_on(
    evolution: Evolution,
    journal: "_Journal",
    on_generation: Measure | None,
    progress: Progress | None,
    deadline: float = math.inf,
) -> Run:
    experiment, evolution.key = evolution.experiment, journal.run.provenance["key"]
    end = 0 if journal.run.reached_target else experiment.evolution.generations
    try:
        journal.save()
        for number in range(journal.run.generations, end):
            generation = evolution.generation(number)
            row = {"generation": number, **summarise(generation.fitness), **_measure(on_generation, generation)}
            journal.add(generation, row)
            if progress:
                progress(row)
            if generation.reached_target:
                break
            if number + 1 < end and time.monotonic() > deadline:
                return journal.fold()
        run = journal.fold()
        if run.chosen is None:
            champion = choose_champion(experiment.at(run.generations - 1), run.population[run.parents[:MAX_CANDIDATES]])
            journal.run = dataclasses.replace(run, chosen=champion)
    finally:
        journal.save()
    if run.nan_lives:
        log.warning(
            "%s of this run's lives scored NaN. They ranked last, and the history leaves them out.",
            f"{run.nan_lives:,}",
        )
    return journal.run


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
        "operators": getattr(evolution.algorithm, "replaced", []),
        "optimiser": getattr(evolution.algorithm, "name", None),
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


class _Entry(NamedTuple):
    """What a run keeps of every generation."""

    row: dict[str, Any]
    champion: Genomes
    nan_lives: int
    fitness: NDArray[np.float64] | None
    sample: Sample | None


class _Journal:
    """A run, and the generations since it was last brought up to date. Ctrl-C at any line leaves the two consistent."""

    def __init__(self, run: Run, keeps_fitness: bool) -> None:
        self.run, self.keeps_fitness = run, keeps_fitness
        self._saved: tuple[int, bool] | None = None
        self._due = 0.0
        self._entries: list[_Entry] = []
        self._last: tuple[int, Generation] | None = None

    def add(self, generation: Generation, row: dict[str, Any]) -> None:
        fitness, first = (
            generation.fitness if self.keeps_fitness else None,
            None if row["generation"] else _sample(generation),
        )
        self._entries.append(
            _Entry(dict(row), generation.genomes[generation.best].copy(), generation.nan_lives, fitness, first)
        )
        self._last = row["generation"], generation
        if len(self.run.population):  # `fold` will replace these, and they may be large
            self.run = dataclasses.replace(self.run, population=np.empty((0, 0), np.float32), state={})
        if time.monotonic() > self._due:
            self.save()

    def fold(self) -> Run:
        run = self.run
        if self._last and (count := self._last[0] + 1 - run.generations) > 0:
            last, entries = self._last[1], self._entries[:count]
            history = {}
            for name in dict.fromkeys([*run.history, *(name for entry in entries for name in entry.row)]):
                earlier = run.history.get(name, np.full(run.generations, np.nan))
                history[name] = np.append(earlier, [entry.row.get(name, math.nan) for entry in entries])
            self.run = dataclasses.replace(
                run,
                history=history,
                champions=np.vstack([run.champions, [entry.champion for entry in entries]]),
                population=last.genomes,
                fitness=last.fitness,
                parents=last.parents,
                state=last.state,
                told=(*run.told, *(entry.fitness for entry in entries if entry.fitness is not None)),
                samples=run.samples
                | ({"first": entries[0].sample} if entries[0].sample else {})
                | {"last": _sample(last)},
                nan_lives=run.nan_lives + sum(entry.nan_lives for entry in entries),
                reached_target=last.reached_target,
            )
            self._entries = []
        return self.run

    def save(self) -> None:
        began, run = time.monotonic(), self.fold()
        if run.folder and self._saved != (mark := (run.generations, run.chosen is None)):
            folder.save(run)
            self._saved = mark
        self._due = time.monotonic() + max(SAVE_EVERY_SECONDS, SAVE_EVERY_WRITES * (time.monotonic() - began))


def _sample(generation: Generation) -> Sample:
    return Sample(generation.genomes, generation.seeds, generation.fitness).thinned()
