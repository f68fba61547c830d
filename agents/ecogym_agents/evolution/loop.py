"""One generation after another: ask an optimiser for genomes, live them, and tell it their fitness."""

import logging
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from deap import base
from numpy.typing import NDArray

from ecogym.errors import InputError
from ecogym_agents.evolution.champion import reaches_target
from ecogym_agents.evolution.genetic import STATE, GeneticAlgorithm
from ecogym_agents.evolution.operators import Genomes, rankable
from ecogym_agents.evolution.optimiser import Algorithm, Optimiser, State, UsersOptimiser
from ecogym_agents.evolution.strategies import CovarianceMatrixAdaptation, MirroredSampling
from ecogym_agents.experiments.experiment import Experiment
from ecogym_agents.experiments.schedule import changes_in
from ecogym_agents.experiments.sections import OWN_SETTINGS
from ecogym_agents.life.lives import evaluate_each, in_chunks, live

if TYPE_CHECKING:
    from ecogym_agents.runs.run import Run

log = logging.getLogger("ecogym")


class Generation(NamedTuple):
    genomes: Genomes
    seeds: NDArray[np.uint64]
    """A row for each genome, with a seed for each of its lives."""
    fitness: NDArray[np.float64]
    best: int
    parents: NDArray[np.intp]
    """The indices of the selected organisms, in the order of selection."""
    state: State
    """The optimiser's, after it was told."""
    nan_lives: int
    reached_target: bool


class Evolution:
    """Each generation draws from a generator made from its number, the seed and `key`, so no random state is stored."""

    def __init__(
        self,
        experiment: Experiment,
        toolbox: base.Toolbox | None,
        optimiser: Optimiser | None,
        founders: Genomes | None,
    ) -> None:
        if not experiment.genome_size:
            raise InputError("the organism has no gene or inherited module, so there is nothing to evolve")
        self.experiment, self.settings = experiment, experiment.evolution
        self.algorithm = _algorithm(experiment, toolbox, optimiser, founders)
        self.key: Sequence[int] = ()
        self._last_change = changes_in(experiment.schedule)[-1]

    def generation(self, number: int) -> Generation:
        rng, genomes, seeds = self._ask(number)
        stage = self.experiment.at(number)
        scores, heritable = self._live(stage, genomes, seeds)
        fitness = scores.mean(axis=1) if scores.shape[1] > 1 else scores[:, 0]
        parents, best = self.algorithm.tell(heritable, fitness, rng), int(rankable(fitness).argmax())
        reached = (
            self.settings.target is not None
            and number >= self._last_change
            and fitness[best] >= self.settings.target
            and reaches_target(stage, genomes[best], number)
        )
        nan_lives = int(np.count_nonzero(scores != scores))
        return Generation(genomes, seeds, fitness, best, parents, self.algorithm.state, nan_lives, bool(reached))

    def _ask(self, number: int) -> tuple[np.random.Generator, Genomes, NDArray[np.uint64]]:
        settings, rng = self.settings, np.random.Generator(np.random.PCG64([number, self.settings.seed, *self.key]))
        genomes = self.algorithm.ask(rng)
        if len(genomes) != settings.population and "evolution.population" in self.experiment.changes:
            raise InputError(
                f"the optimiser asked for {len(genomes)} genomes, but evolution.population is {settings.population}"
            )
        if settings.common_worlds:
            return rng, genomes, np.tile(rng.bit_generator.random_raw(settings.lives), (len(genomes), 1))
        return rng, genomes, rng.bit_generator.random_raw((len(genomes), settings.lives))

    def _live(
        self, stage: Experiment, genomes: Genomes, seeds: NDArray[np.uint64]
    ) -> tuple[NDArray[np.float64], Genomes]:
        """Each life's score, and what each organism would pass on."""
        if not self.settings.lamarckian:
            return evaluate_each(stage, genomes, seeds), genomes
        scores, heritable = np.empty(seeds.shape), genomes.copy()
        for part in in_chunks(*genomes.shape):
            lives = live(stage, genomes[part], seeds[part, 0])
            scores[part, 0] = lives.fitness
            np.copyto(heritable[part], lives.genomes, where=np.isfinite(lives.genomes))
        return scores, heritable

    def resume(self, run: "Run") -> str | None:
        """Take up where a stored run stopped. If the user's code would not have made that run, say how it differs."""
        algorithm, last, self.key = self.algorithm, run.generations - 1, run.provenance["key"]
        if isinstance(algorithm, UsersOptimiser):
            for number, fitness in enumerate(run.told):
                if not self._asks_again(number, fitness, run):
                    return (
                        f"its optimiser asked for other genomes in generation {number}; pass a new one, "
                        "made as that was"
                    )
        elif isinstance(algorithm, GeneticAlgorithm) and algorithm.own:
            if last and "earlier_parents" not in run.state:
                return self._evolves_again(run)
            algorithm.state = {name: run.state[f"earlier_{name}"] for name in STATE} if last else {}
            if not self._asks_again(last, run.fitness, run):
                return (
                    f"{', '.join(algorithm.replaced)} would not breed its last generation again: one has changed, "
                    "or keeps state"
                )
        algorithm.state = run.state
        return None

    def _asks_again(self, number: int, fitness: NDArray[np.float64], run: "Run") -> bool:
        rng, genomes, _ = self._ask(number)
        if len(genomes) != len(fitness) or not np.array_equal(
            genomes[rankable(fitness).argmax()], run.champions[number]
        ):
            return False
        parents = self.algorithm.tell(genomes, fitness, rng)
        return number + 1 < run.generations or _ends_as(run, genomes, parents)

    def _evolves_again(self, run: "Run") -> str | None:
        """Format 1 did not keep what its last generation was bred from, so the whole run must vouch for operators."""
        log.info(
            "Checking this run's operators by evolving its %s generations again, this once.", f"{run.generations:,}"
        )
        for number, champion in enumerate(run.champions):
            generation = self.generation(number)
            if not np.array_equal(generation.genomes[generation.best], champion):
                return f"its operators would not breed generation {number} again"
        same = _ends_as(run, generation.genomes, generation.parents)
        return None if same else "its operators would not breed its last generation again"


def _ends_as(run: "Run", genomes: Genomes, parents: NDArray[np.intp]) -> bool:
    return np.array_equal(genomes, run.population) and np.array_equal(parents, run.parents)


def _algorithm(
    experiment: Experiment, toolbox: base.Toolbox | None, optimiser: Optimiser | None, founders: Genomes | None
) -> Algorithm:
    settings = experiment.evolution
    if optimiser is not None:
        unused = [key for key in experiment.changes if key.removeprefix("evolution.") in OWN_SETTINGS["ga"]]
        unused += [f"evolution.{key}" for key in ("elites", "lamarckian") if getattr(settings, key)]
        unused += ["evolution.algorithm"] * (settings.algorithm != "ga")
        unused += [name for name, given in (("a toolbox", toolbox), ("start", founders)) if given is not None]
        if unused:
            raise InputError(f"{unused[0]} has no effect with an optimiser of your own")
        return UsersOptimiser(optimiser, experiment.genome_size)
    if settings.algorithm == "ga":
        return GeneticAlgorithm(experiment, toolbox, founders)
    if toolbox is not None:
        raise InputError(f'a toolbox defines the algorithm "ga", but evolution.algorithm is "{settings.algorithm}"')
    strategy = CovarianceMatrixAdaptation if settings.algorithm == "cma" else MirroredSampling
    return strategy(settings, experiment.genome_size, founders)


def summarise(fitness: NDArray[np.float64]) -> dict[str, float]:
    """Organisms that scored NaN or an infinity are left out."""
    scores = sorted(filter(math.isfinite, fitness.tolist())) or [math.nan]
    middle = (scores[len(scores) // 2] + scores[(len(scores) - 1) // 2]) / 2
    return {"mean": math.fsum(scores) / len(scores), "best": scores[-1], "median": middle, "worst": scores[0]}
