"""The auto-teaching organisms.

Nolfi and Parisi, "Desired answers do not correspond to good teaching inputs in ecological neural networks".
"""

from typing import Any

from ecogym.lanes import Numbers, Row
from ecogym_agents.organisms import Module, Organism, OrganismSettings, Task, setting
from ecogym_agents.organisms.organism import LayerSizes


class TeachingSettings(OrganismSettings):
    hidden: LayerSizes = setting((7,), "Units in each hidden layer of each network")
    biases: bool = setting(True, "Whether units have a bias")
    learning_rate: float = setting(0.15, "The motor network's rate of backpropagation", ge=0, le=100)


class AutoTeaching(Organism[TeachingSettings]):
    """A motor network acts, and learns to answer as an inherited teacher does. It suits any env."""

    lesson = ("pupil", "teacher")
    teacher_extra_inputs = 0

    def __init__(self, settings: TeachingSettings, task: Task) -> None:
        super().__init__(settings, task)
        layers = (*settings.hidden, task.outputs)
        self.teacher = Module(task.observations + self.teacher_extra_inputs, *layers, biases=settings.biases)
        self.motor = Module(task.observations, *layers, biases=settings.biases, learning_rate=settings.learning_rate)

    def act(self, observation: Row, info: Any) -> Numbers:
        self.teacher.forward(observation)
        return self.motor.forward(observation)

    def learn(self, observation: Row, reward: float, info: Any) -> None:
        self.motor.learn(self.teacher.output)


class Aging(AutoTeaching):
    """An auto-teaching organism whose teacher also reads its age, from 0 at birth to 1 on the life's last action."""

    teacher_extra_inputs = 1

    def __init__(self, settings: TeachingSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.last_cycle = max(task.cycles - 1, 1)

    def share_of_life(self) -> float:
        return min(1.0, self.age / self.last_cycle)

    def act(self, observation: Row, info: Any) -> Numbers:
        self.teacher.forward(observation, self.share_of_life())
        return self.motor.forward(observation)
