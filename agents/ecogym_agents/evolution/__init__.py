"""The papers' genetic algorithm, on DEAP."""
