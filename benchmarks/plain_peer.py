"""What most people would otherwise write for forage-autonomous: a Gymnasium env, NumPy networks and DEAP."""

import random

import gymnasium as gym
import numpy as np
from deap import base, creator, tools

creator.create("PlainFitness", base.Fitness, weights=(1.0,))
creator.create("PlainIndividual", list, fitness=creator.PlainFitness)


class Forage(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.food = self.np_random.uniform(0, 100, 2), self.np_random.uniform(0, 100, (20, 2))
        self.heading = self.np_random.uniform(0, 2 * np.pi)
        return self.sense(), {}

    def sense(self):
        if self.np_random.random() < 0.3:
            return np.float32([self.np_random.random()])
        dx, dy = (self.food - self.place).T
        bearings = (np.arctan2(dy, dx) - self.heading + np.pi) % (2 * np.pi) - np.pi
        distances = np.where(np.abs(bearings) <= np.pi / 2, np.hypot(dx, dy), np.inf)
        nearest = distances.argmin()
        return np.float32([0.5 + 0.6 * bearings[nearest] / np.pi if distances[nearest] < np.inf else 0])

    def step(self, action):
        self.heading += action[0] * np.pi / 2
        self.place = np.clip(self.place + 0.5 * np.array([np.cos(self.heading), np.sin(self.heading)]), 0, 100)
        eaten = np.hypot(*(self.food - self.place).T) <= 2
        if eaten.any():
            self.food[eaten] = self.np_random.uniform(0, 100, (eaten.sum(), 2))
        return self.sense(), float(eaten.sum()), False, False, {}


def logistic(x):
    return 1 / (1 + np.exp(-x))


def life(genome):
    genes, env, fitness = np.array(genome), gym.wrappers.TimeLimit(Forage(), 50), 0.0
    motor, judge = genes[:4].reshape(2, 2), genes[6:10].reshape(2, 2)
    first, second = np.random.uniform(-1, 1, (2, 2)), np.random.uniform(-1, 1, 2)
    for _ in range(70):
        (x,), _ = env.reset()
        p, truncated = 0.5, False
        while not truncated:
            both = np.array([x, p])
            gates = logistic(genes[12:] * (2 * logistic(genes[10:12] @ logistic(judge @ both)) - 1))
            output = logistic(genes[4:6] @ logistic(motor @ (gates * both)))
            inputs = np.array([gates @ both / gates.sum(), 0.2 + 0.6 * output])
            hidden = logistic(first @ inputs)
            p = logistic(second @ hidden)
            (x,), reward, _, truncated, _ = env.step([2 * output - 1])
            delta = 0.5 * (x - p) * p * (1 - p)
            first += np.outer(delta * second * hidden * (1 - hidden), inputs)
            second += delta * hidden
            fitness += reward
    return (fitness,)


def generation(size):
    toolbox = base.Toolbox()
    population = [creator.PlainIndividual(random.uniform(-1, 1) for _ in range(14)) for _ in range(size)]
    for individual in population:
        individual.fitness.values = life(individual)
    offspring = [toolbox.clone(parent) for parent in tools.selBest(population, size // 10) for _ in range(10)]
    for child in offspring:
        child[:] = [gene + random.uniform(-1, 1) * (random.random() < 0.2) for gene in child]
    return offspring
