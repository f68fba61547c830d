"""Organisms for any env, which size themselves from its spaces."""

import math
from typing import Any

from ecogym.lanes import Numbers, Row
from ecogym_agents.networks.network import Activation, Memory
from ecogym_agents.organisms import Hebbian, LastStep, Module, Organism, OrganismSettings, Task, setting
from ecogym_agents.organisms.organism import LayerSizes


class FeedforwardSettings(OrganismSettings):
    hidden: LayerSizes = setting((8,), "Units in each hidden layer")
    biases: bool = setting(True, "Whether units have a bias")


class RecurrentSettings(FeedforwardSettings):
    activation: Activation = setting("tanh", "Of the hidden units: logistic, tanh or relu")
    memory: Memory = setting("life", "How long the hidden units' values last: an episode or a life")


class PlasticSettings(FeedforwardSettings):
    activation: Activation = setting("tanh", "Of the hidden units: logistic, tanh or relu")
    plasticity: float = setting(0.1, "The most that the modulation can be, either way", ge=0, le=100)
    weight_limit: float = setting(10.0, "Weights stay within ± this", gt=0, le=1e6)


class Feedforward(Organism[FeedforwardSettings]):
    """One inherited network."""

    def __init__(self, settings: FeedforwardSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.sensory_motor = Module(task.observations, *settings.hidden, task.outputs, biases=settings.biases)

    def act(self, observation: Row, info: Any) -> Numbers:
        return self.sensory_motor.forward(observation)


class Recurrent(Organism[RecurrentSettings]):
    """One inherited Elman network, which also sees its last action and reward."""

    def __init__(self, settings: RecurrentSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.last = LastStep(task.outputs)
        sizes = task.observations + task.outputs + 1, *settings.hidden, task.outputs
        self.sensory_motor = Module(
            *sizes, biases=settings.biases, activation=settings.activation, recurrent=settings.memory
        )

    def act(self, observation: Row, info: Any) -> Numbers:
        return self.sensory_motor.forward(observation, self.last.action, self.last.reward)


class Plastic(Organism[PlasticSettings]):
    """A Hebbian network, which also sees its last action and reward. An inherited modulator says when it changes."""

    def __init__(self, settings: PlasticSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.last = LastStep(task.outputs)
        inputs = task.observations + task.outputs + 1
        activation = settings.activation if settings.hidden else "logistic"
        self.sensory_motor = Hebbian(
            inputs,
            *settings.hidden,
            task.outputs,
            biases=settings.biases,
            activation=activation,
            limit=settings.weight_limit,
        )
        self.modulator = Module(inputs, 1, biases=settings.biases, linear=True)

    def act(self, observation: Row, info: Any) -> Numbers:
        return self.sensory_motor.forward(observation, self.last.action, self.last.reward)

    def learn(self, observation: Row, reward: float, info: Any) -> None:
        (modulation,) = self.modulator.forward(observation, self.last.action, reward)
        self.sensory_motor.learn(self.settings.plasticity * math.tanh(modulation))
