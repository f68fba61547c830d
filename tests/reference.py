"""The organisms in plain float64, transcribed from their descriptions and sharing no code with the product."""

import itertools

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


HIDDEN = {"logistic": sigmoid, "tanh": np.tanh, "relu": lambda x: np.maximum(x, 0)}


class Net:
    def __init__(self, weights, sizes, biases, linear=False, activation="logistic", recurrent=False):
        self.layers, self.biases, self.linear, self.hidden = [], biases, linear, HIDDEN[activation]
        self.contexts = [np.zeros(units * bool(recurrent)) for units in sizes[1:-1]] + [np.zeros(0)]
        weights = np.array(weights, float)
        for (inputs, units), context in zip(itertools.pairwise(sizes), self.contexts, strict=True):
            count = units * (inputs + len(context) + biases)
            self.layers.append(weights[:count].reshape(units, -1))
            weights = weights[count:]
        assert not len(weights)

    def __call__(self, *inputs):
        self.seen, self.said, values = [], [], np.array(inputs, float)
        for layer, context in zip(self.layers, self.contexts, strict=True):
            self.seen.append(np.concatenate([values, context, [1] * self.biases]))
            values = layer @ self.seen[-1]
            values = self.hidden(values) if layer is not self.layers[-1] else values if self.linear else sigmoid(values)
            context[:] = values[: len(context)]
            self.said.append(values)
        self.output = values
        return values

    def learn(self, target, rate):
        """For logistic units with no context."""
        delta = (target - self.output) * self.output * (1 - self.output)
        for layer, seen in zip(self.layers[::-1], self.seen[::-1], strict=True):
            below = (layer.T @ delta * seen * (1 - seen))[: len(seen) - self.biases]
            layer += rate * np.outer(delta, seen)
            delta = below

    def hebb(self, rules, modulation, limit=np.inf):
        rules = np.array(rules, float).reshape(-1, 5)
        for layer, pre, post in zip(self.layers, self.seen, self.said, strict=True):
            a, b, c, d, rate = rules[: layer.size].T.reshape(5, *layer.shape)
            layer += modulation * rate * (a * np.outer(post, pre) + b * pre + c * post[:, None] + d)
            layer[:] = layer.clip(-limit, limit)
            rules = rules[layer.size :]

    @property
    def weights(self):
        return np.concatenate([layer.ravel() for layer in self.layers])


class Forager:
    def __init__(self, experiment, genome, born):
        self.kind, genome = experiment.organism["kind"], genome.astype(float)
        self.sighted = experiment.organism.get("sighted_episodes", 0)
        self.taught_by = experiment.organism.get("taught_by")
        self.predicts_from_x = experiment.organism.get("predictor_input") == "observation"
        inputs = 2 if self.kind == "autonomous" else 1
        self.motor = Net(genome[: 2 * inputs + 2], (inputs, 2, 1), False)
        if self.kind in ("judging", "autonomous"):
            self.judge = Net(genome[2 * inputs + 2 :][:6], (2, 2, 1), False)
        self.gates, self.episodes = genome[12:], 0
        self.learner = Net(born.get("predictor", np.zeros(6)), (2, 2, 1), False)

    def start_episode(self):
        self.p, self.first, self.episodes = 0.5, True, self.episodes + 1

    def act(self, observation, info):
        x, p = float(observation[0]), self.p
        if self.kind == "autonomous":
            gx, gp = sigmoid(self.gates * (2 * self.judge(x, p)[0] - 1))
            o, u = self.motor(gx * x, gp * p)[0], (gx * x + gp * p) / (gx + gp)
        else:
            imagines = {
                "reactive": lambda: False,
                "assisted": lambda: info["blind"],
                "judging": lambda: self.judge(x, p)[0] > 0.5,
                "mental": lambda: not self.first and self.episodes > self.sighted,
            }
            u = p if imagines[self.kind]() else x
            o = self.motor(u)[0]
        self.p, self.first = self.learner(x if self.predicts_from_x else u, 0.2 + 0.6 * o)[0], False
        return [2 * o - 1]

    def learn(self, observation, info):
        if self.taught_by == "sighted" and info["blind"]:
            return
        if not self.sighted or self.episodes <= self.sighted:
            self.learner.learn(info["clear_observation"] if self.taught_by == "clear" else observation, 0.5)


class Pupil:
    def __init__(self, experiment, genome, born):
        self.aging, self.cycle, self.last = experiment.organism["kind"] == "aging", 0, experiment.life.length * 50 - 1
        self.teacher, self.learner = Net(genome, (2 + self.aging, 7, 2), True), Net(born["motor"], (2, 7, 2), True)

    def start_episode(self):
        pass

    def act(self, observation, info):
        self.teacher(*observation, *[min(self.cycle / self.last, 1)] * self.aging)
        return 2 * self.learner(*observation) - 1

    def learn(self, observation, info):
        self.learner.learn(self.teacher.output, 0.15)
        self.cycle += 1


class Thrower:
    def __init__(self, experiment, genome, born):
        self.motor, self.link, self.trials = Net(genome[:9], (2, 2, 1), True), genome[9:], 0
        self.practice = experiment.organism.get("practice", np.inf)
        if self.practice == "evolved":
            self.practice = sigmoid(genome[10]) * experiment.life.length * 50
        self.learner = Net(born.get("predictor", np.zeros(11)), (3, 2, 1), True)

    def start_episode(self):
        pass

    def act(self, observation, info):
        force = self.motor(*observation)[0]
        if self.learner(*observation, force)[0] < 0.5 and self.trials >= self.practice:
            force = min(force + self.link[0], 1)
        return [max(2 * force - 1, -1)]

    def learn(self, observation, info):
        if info["thrown"]:
            self.learner.learn(float(info["hit"]), 1.0)
        self.trials += 1
