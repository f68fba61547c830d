"""DEAP's own operators and algorithms, with our evaluation."""

import random

import numpy as np
from deap import algorithms, cma, tools

from ecogym_agents import Experiment, Individual, evaluate, evolve, make_toolbox


def replaced_operators(experiment):
    """`evolve` takes a toolbox, and keeps its history, its run folder and its seeding."""
    experiment = experiment.replace({"evolution.parents": 100})
    toolbox = make_toolbox(experiment)
    toolbox.register("select", tools.selTournament, tournsize=5)
    toolbox.register("mate", tools.cxBlend, alpha=0.5)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.5, indpb=0.2)
    return evolve(experiment, toolbox=toolbox).champion


def simple_algorithm(experiment):
    toolbox = make_toolbox(experiment)
    toolbox.register("select", tools.selTournament, tournsize=5)
    toolbox.register("mate", tools.cxTwoPoint)
    # eaSimple evaluates only those that it varied. Varying everyone keeps a lucky score from lasting.
    population, _ = algorithms.eaSimple(
        toolbox.population(), toolbox, cxpb=0.3, mutpb=1, ngen=experiment.evolution.generations, verbose=False
    )
    return tools.selBest(population, 1)[0]


def covariance_matrix_adaptation(experiment):
    toolbox = make_toolbox(experiment)
    strategy = cma.Strategy(centroid=[0.0] * experiment.genome_size, sigma=1.0, lambda_=64)
    toolbox.register("generate", strategy.generate, Individual)
    toolbox.register("update", strategy.update)
    algorithms.eaGenerateUpdate(toolbox, ngen=experiment.evolution.generations, verbose=False)
    return strategy.centroid


def main(generations=100):
    random.seed(0)
    np.random.seed(0)
    experiment, scores = Experiment.load("forage-assisted", {"evolution.generations": generations}), {}
    for search in (replaced_operators, simple_algorithm, covariance_matrix_adaptation):
        scores[search.__name__] = evaluate(experiment, search(experiment), range(500)).mean()
        print(f"{search.__name__}: {scores[search.__name__]:.0f} food on fresh lives")
    return scores


if __name__ == "__main__":
    main()
