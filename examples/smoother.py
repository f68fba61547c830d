"""A new organism in one file. smoother.toml evolves it; `sweep`, `watch` and resuming work as for our own."""

from ecogym.lanes import number
from ecogym_agents.organisms import Module, Organism, OrganismSettings, setting


class SmootherSettings(OrganismSettings):
    learning_rate: float = setting(0.5, "The predictor's rate of backpropagation", ge=0)


class Smoother(Organism):
    """Acts on a blend of what it sees and what it predicted. An evolved module sets the blend from its surprise."""

    Settings = SmootherSettings
    fits = (1, 1)
    lesson = ("prediction", "observation")

    def __init__(self, settings, task):
        super().__init__(settings, task)
        self.trust = Module(1, 1)
        self.motor = Module(1, 2, 1)
        self.predictor = Module(2, 3, 1, learning_rate=settings.learning_rate)
        self.prediction = number()

    def start_episode(self):
        self.prediction = 0.5

    def act(self, observation, info):
        surprise = observation[0] - self.prediction
        belief = self.prediction + self.trust.forward(10 * abs(surprise))[0] * surprise
        turn = self.motor.forward(4 * belief - 2)[0]
        self.prediction = self.predictor.forward(belief, turn)[0]
        return turn

    def learn(self, observation, reward, info):
        self.predictor.learn(observation)
