"""The paper's genetic algorithm as a short DEAP script, to copy and change."""

import random

import numpy as np
from deap import tools

from ecogym_agents import Experiment, evaluate, make_toolbox


def main(generations=200):
    random.seed(0)
    experiment = Experiment.load("forage-autonomous")
    toolbox = make_toolbox(experiment)
    statistics = tools.Statistics(lambda individual: individual.fitness.values[0])
    statistics.register("mean", np.mean)
    logbook = tools.Logbook()

    population = toolbox.population(n=100)
    for generation in range(generations):
        # Fitness is noisy, so everyone lives afresh. This map does all the lives in one compiled call.
        for individual, fitness in zip(population, toolbox.map(toolbox.evaluate, population), strict=True):
            individual.fitness.values = fitness
        logbook.record(generation=generation, **statistics.compile(population))
        parents = toolbox.select(population, k=10)
        population = [toolbox.mutate(toolbox.clone(parent))[0] for parent in parents for _ in range(10)]

    fresh = evaluate(experiment, parents[0], seeds=range(1000)).mean()
    print(
        f"population mean {logbook[0]['mean']:.0f} -> {logbook[-1]['mean']:.0f}; "
        f"the best eats {fresh:.0f} on fresh lives"
    )
    return logbook, fresh


if __name__ == "__main__":
    main()
