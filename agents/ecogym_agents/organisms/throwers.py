"""The stone throwers.

Caligiore, Tria and Parisi, "Some adaptive advantages of the ability to make predictions", section 3.
"""

import contextlib
from typing import Any, Literal

from pydantic import ValidationError, field_validator

from ecogym.errors import InputError
from ecogym.lanes import Numbers, Row, logistic
from ecogym_agents.organisms import Module, Organism, OrganismSettings, Task, gene, setting
from ecogym_agents.organisms.organism import LayerSizes


class ThrowerSettings(OrganismSettings):
    hidden: LayerSizes = setting((2,), "Units in each hidden layer of each network")
    biases: bool = setting(True, "Whether units have a bias")


class PredictiveSettings(ThrowerSettings):
    learning_rate: float = setting(1.0, "The predictor's rate of backpropagation", ge=0, le=100)
    practice: int | Literal["evolved"] = setting(
        1_500, 'Trials from birth in which predictions are learned but not acted on, or "evolved"'
    )

    @field_validator("practice", mode="wrap")
    @classmethod
    def _trials_or_evolved(cls, given: Any, parse: Any) -> Any:
        with contextlib.suppress(ValidationError):
            if (practice := parse(given)) == "evolved" or practice >= 0:
                return practice
        raise ValueError('must be a whole number, 0 or more, or "evolved"')


class Thrower(Organism[ThrowerSettings]):
    """The reactive thrower: a sensory-motor module turns the stone's weight and the prey's distance into a force."""

    fits = (2, 1)

    def __init__(self, settings: ThrowerSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.sensory_motor = Module(2, *settings.hidden, 1, biases=settings.biases)

    def act(self, observation: Row, info: Any) -> Numbers:
        return self.sensory_motor.forward(observation)


class Predictive(Thrower):
    """Learns whether a planned throw will hit. An inherited link lets a predicted failure inhibit the throw."""

    Settings = PredictiveSettings
    reads = ("thrown", "hit")
    lesson = ("predicted success", "outcome: 1 for a hit")

    def __init__(self, settings: PredictiveSettings, task: Task) -> None:
        if settings.practice != "evolved" and task.cycles <= settings.practice:
            raise InputError(
                f"organism.practice = {settings.practice}: must be less than the life's {task.cycles} trials, "
                "or the predictor is never used"
            )
        super().__init__(settings, task)
        self.predictor = Module(3, *settings.hidden, 1, biases=settings.biases, learning_rate=settings.learning_rate)
        self.implementation = Module(1, 1, biases=False, linear=True)
        if settings.practice == "evolved":
            self.patience, self.trials = gene(), task.cycles  # its logistic is the share of life spent in practice

    def practice(self) -> float:
        if self.settings.practice == "evolved":
            return logistic(self.patience) * self.trials
        return self.settings.practice

    def act(self, observation: Row, info: Any) -> float:
        planned = self.sensory_motor.forward(observation)[0]
        success = self.predictor.forward(observation, planned)[0]
        failure = self.age >= self.practice() and success < 0.5
        return min(1.0, planned + self.implementation.forward(failure)[0])

    def learn(self, observation: Row, reward: float, info: Any) -> None:
        self.predictor.learn_where(info.thrown, info.hit)
