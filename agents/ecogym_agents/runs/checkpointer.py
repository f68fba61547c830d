"""Keep a run, and its folder, up to date as generations arrive."""

import dataclasses
import math
import time
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ecogym_agents.evolution.loop import Generation
from ecogym_agents.evolution.operators import Genomes
from ecogym_agents.runs import folder
from ecogym_agents.runs.replay import Sample
from ecogym_agents.runs.run import Run

SAVE_EVERY_SECONDS = 2.0
SAVE_EVERY_WRITES = 30  # a long history takes longer to write, so it is written less often


class _Entry(NamedTuple):
    """What a run keeps of every generation."""

    row: dict[str, Any]
    champion: Genomes
    nan_lives: int
    fitness: NDArray[np.float64] | None
    sample: Sample | None


class Checkpointer:
    """A run, and the generations since it was last brought up to date. Ctrl-C at any line leaves the two consistent."""

    def __init__(self, run: Run, keeps_fitness: bool) -> None:
        self.run, self.keeps_fitness = run, keeps_fitness
        self._saved: tuple[int, bool] | None = None
        self._due = 0.0
        self._entries: list[_Entry] = []
        self._last: tuple[int, Generation] | None = None

    def add(self, generation: Generation, row: dict[str, Any]) -> None:
        champion, fitness = (
            generation.genomes[generation.best].copy(),
            generation.fitness if self.keeps_fitness else None,
        )
        sample = None if row["generation"] else _sample(generation)
        self._entries.append(_Entry(dict(row), champion, generation.nan_lives, fitness, sample))
        self._last = row["generation"], generation
        if len(self.run.population):  # `update` will replace these, and they may be large
            self.run = dataclasses.replace(self.run, population=np.empty((0, 0), np.float32), state={})
        if time.monotonic() > self._due:
            self.save()

    def update(self) -> Run:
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
        began, run = time.monotonic(), self.update()
        if run.folder and self._saved != (mark := (run.generations, run.chosen is None)):
            folder.save(run)
            self._saved = mark
        self._due = time.monotonic() + max(SAVE_EVERY_SECONDS, SAVE_EVERY_WRITES * (time.monotonic() - began))


def _sample(generation: Generation) -> Sample:
    return Sample(generation.genomes, generation.seeds, generation.fitness).thinned()
