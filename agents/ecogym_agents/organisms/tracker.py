"""A forager of our own, in neither paper, that really gains from what it predicts."""

from typing import Any

from ecogym.lanes import Lanes, Row, clip, fill, fma, number, row
from ecogym.worlds.forage import AHEAD, LEFT, NOTHING
from ecogym_agents.organisms import Module, Organism, OrganismSettings, Task, setting
from ecogym_agents.organisms.organism import LayerSizes

LOUD = 8.0
"""Cues are scaled up, so that small weights can already make sharp decisions."""


class TrackerSettings(OrganismSettings):
    hidden: LayerSizes = setting((4,), "Units in each hidden layer of the judge")


class Tracker(Organism):
    """Ours: keeps a prediction and a confidence, and weighs each reading against them.

    It has the form of a tracking filter, and evolution fills in the numbers. It reads neither `info` nor the reward,
    and changes no weight during life. Bearings are in actions: 1 is 90° to the left.
    """

    Settings = TrackerSettings
    fits = (1, 1)

    def __init__(self, settings: TrackerSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.judge = Module(5, *settings.hidden, 3)
        self.memory = Module(5, 2, 1)
        self.predictor = Module(2, 1, biases=False, linear=True)
        self.cues, self.prediction, self.confidence = row(5), number(), number()

    def start_episode(self) -> None:
        self.prediction = self.confidence = 0.0

    def act(self, observation: Row, info: Any) -> Lanes:
        seen, expected = (observation[0] - AHEAD) / (LEFT - AHEAD), self.prediction
        impossible, nothing = abs(seen) > 1.001, observation[0] == NOTHING
        surprise = abs(seen - expected)
        fill(
            self.cues,
            (LOUD * surprise, LOUD / 2 * abs(seen), LOUD * impossible, LOUD * nothing, LOUD * self.confidence),
        )
        judged = self.judge.forward(self.cues)
        trust, follow_reading, follow_prediction = judged[0], judged[1], judged[2]
        self.confidence = self.memory.forward(self.cues)[0]
        belief = fma(trust, seen - expected, expected)
        turn = clip(fma(follow_reading, seen, follow_prediction * expected), -1.0, 1.0)
        self.prediction = clip(self.predictor.forward(belief, turn)[0], -2.0, 2.0)
        return fma(turn, 0.5, 0.5)
