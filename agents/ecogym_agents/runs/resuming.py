"""Take up a stored run. Users' code may hold state that we cannot see, so it must make part of the run again."""

import logging

import numpy as np
from numpy.typing import NDArray

from ecogym_agents.evolution.genetic import STATE
from ecogym_agents.evolution.loop import Evolution
from ecogym_agents.evolution.operators import Genomes, rankable
from ecogym_agents.runs.run import Run

log = logging.getLogger("ecogym")


def resume(evolution: Evolution, run: Run) -> str | None:
    """Put an evolution where a stored run stopped, or say how the user's code differs from what made that run."""
    evolution.key = run.provenance["key"]
    difference = _replay_optimiser(evolution, run) or _check_operators(evolution, run)
    evolution.algorithm.state = run.state
    return difference


def _replay_optimiser(evolution: Evolution, run: Run) -> str | None:
    """Telling it every generation's fitness again restores its state, with no living."""
    for number, fitness in enumerate(run.told):
        if not _asks_again(evolution, number, fitness, run):
            return f"its optimiser asked for other genomes in generation {number}; pass a new one, made as that was"
    return None


def _check_operators(evolution: Evolution, run: Run) -> str | None:
    operators, last = run.provenance["operators"], run.generations - 1
    if not operators:
        return None
    if last and "earlier_parents" not in run.state:
        return _evolve_again(evolution, run)
    evolution.algorithm.state = {name: run.state[f"earlier_{name}"] for name in STATE} if last else {}
    if _asks_again(evolution, last, run.fitness, run):
        return None
    return f"{', '.join(operators)} would not breed its last generation again: one has changed, or keeps state"


def _asks_again(evolution: Evolution, number: int, fitness: NDArray[np.float64], run: Run) -> bool:
    rng, genomes, _ = evolution.ask(number)
    if len(genomes) != len(fitness) or not np.array_equal(genomes[rankable(fitness).argmax()], run.champions[number]):
        return False
    parents = evolution.algorithm.tell(genomes, fitness, rng)
    return number + 1 < run.generations or _ends_as(run, genomes, parents)


def _evolve_again(evolution: Evolution, run: Run) -> str | None:
    """Format 1 did not keep what its last generation was bred from, so the whole run must vouch for operators."""
    log.info("Checking this run's operators by evolving its %s generations again, this once.", f"{run.generations:,}")
    for number, champion in enumerate(run.champions):
        generation = evolution.generation(number)
        if not np.array_equal(generation.genomes[generation.best], champion):
            return f"its operators would not breed generation {number} again"
    same = _ends_as(run, generation.genomes, generation.parents)
    return None if same else "its operators would not breed its last generation again"


def _ends_as(run: Run, genomes: Genomes, parents: NDArray[np.intp]) -> bool:
    return np.array_equal(genomes, run.population) and np.array_equal(parents, run.parents)
