"""Mutation and reproduction on a whole population at once: one individual at a time costs more than the lives do.

Caligiore, Tria and Parisi mutate each gene with some probability. Nolfi and Parisi mutate a fixed number of genes.
"""

import numpy as np
from numpy.typing import NDArray

from ecogym_agents.experiments.sections import EvolutionSettings

Genomes = NDArray[np.float32]


def random_genomes(rng: np.random.Generator, count: int, size: int) -> Genomes:
    """Genes uniform in [-1, 1]."""
    return 2 * rng.random((count, size), np.float32) - 1


def offspring_of(parents: Genomes, count: int) -> Genomes:
    """Copies of the parents, dealt out in turn, so that any offspring left over go to the first, who are the best."""
    return parents[np.arange(count) % len(parents)]


def mutate(genomes: Genomes, rng: np.random.Generator, settings: EvolutionSettings) -> Genomes:
    """New genomes, in which the chosen genes have moved by a uniform amount."""
    lots = rng.random(genomes.shape)
    if count := settings.mutated_genes:
        chosen = lots <= np.partition(lots, count - 1, axis=1)[:, count - 1 : count]
    else:
        chosen = lots < settings.mutation_probability
    return genomes + settings.mutation_size * random_genomes(rng, *genomes.shape) * chosen
