"""DEAP's individuals and toolbox for an experiment."""

import copy
import random
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from deap import base, tools

from ecogym_agents.evolution import operators
from ecogym_agents.experiments.experiment import Experiment
from ecogym_agents.life.lives import evaluate


class Fitness(base.Fitness):
    weights = (1.0,)


class Individual(list[float]):
    """A genome with a fitness. Not from DEAP's `creator`, whose classes do not load in another process."""

    __slots__ = ("fitness",)

    def __init__(self, genes: Iterable[float] = ()) -> None:
        self.extend(genes)
        self.fitness = Fitness()

    def __deepcopy__(self, memo: Any) -> "Individual":
        twin = Individual(self)
        twin.fitness = copy.deepcopy(self.fitness)
        return twin


def make_toolbox(experiment: Experiment, workers: int | None = None) -> base.Toolbox:
    """The experiment's operators, to change and pass to `evolve`, or to use with DEAP's own algorithms.

    It has `population`, `evaluate`, `select` and `mutate`, and a `map` that evaluates many individuals in one call.
    Like DEAP's own operators, these draw from the global `random` when called directly.
    """
    toolbox = base.Toolbox()
    toolbox.register("population", _population, experiment, n=experiment.evolution.population)
    toolbox.register("evaluate", _evaluate_one, experiment, workers)
    toolbox.register("map", _map)
    toolbox.register("select", tools.selBest)
    toolbox.register("mutate", mutate_one, settings=experiment.evolution)
    return toolbox


def rankable(fitness: Any) -> list[float]:
    """NaN would upset any sort, so it ranks last."""
    return np.fmax(fitness, -np.inf).tolist()


def mutate_one(individual: list[float], settings: Any) -> tuple[list[float]]:
    individual[:] = operators.mutate(np.array([individual], np.float32), _rng(), settings)[0].tolist()
    return (individual,)


def _rng() -> np.random.Generator:
    return np.random.default_rng(random.getrandbits(64))


def _population(experiment: Experiment, n: int) -> list[Individual]:
    return [Individual(genes) for genes in operators.random_genomes(_rng(), n, experiment.genome_size).tolist()]


def _evaluate_many(experiment: Experiment, workers: int | None, individuals: list[Any]) -> list[tuple[float]]:
    seeds = [random.getrandbits(64) for _ in individuals]
    return [(value,) for value in rankable(evaluate(experiment, individuals, seeds, workers))] if individuals else []


def _evaluate_one(experiment: Experiment, workers: int | None, individual: Any) -> tuple[float]:
    return _evaluate_many(experiment, workers, [individual])[0]


def _map(function: Callable[..., Any], *iterables: Iterable[Any]) -> list[Any]:
    if getattr(function, "func", None) is _evaluate_one:
        experiment, workers = function.args  # type: ignore[attr-defined]
        return _evaluate_many(experiment, workers, list(*iterables))
    return list(map(function, *iterables))
