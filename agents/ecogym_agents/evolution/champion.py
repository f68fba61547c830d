"""Choose a run's champion on fresh lives, since the best training score is partly luck."""

import numpy as np

from ecogym_agents.evolution.operators import Genomes
from ecogym_agents.evolution.toolbox import rankable
from ecogym_agents.experiments.experiment import Experiment
from ecogym_agents.life.lives import evaluate

LIVES_EACH = 32
MAX_CANDIDATES = 100


def choose_champion(experiment: Experiment, parents: Genomes, workers: int | None = None) -> Genomes:
    """The parent with the best mean over the same fresh lives."""
    candidates = parents[:MAX_CANDIDATES]
    seeds = np.random.SeedSequence(experiment.evolution.seed, spawn_key=[1]).generate_state(LIVES_EACH, np.uint64)
    fitness = evaluate(experiment, np.repeat(candidates, LIVES_EACH, axis=0), np.tile(seeds, len(candidates)), workers)
    return candidates[np.argmax(rankable(fitness.reshape(-1, LIVES_EACH).mean(axis=1)))]
