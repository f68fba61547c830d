"""The foragers of Caligiore, Tria and Parisi, "Some adaptive advantages of the ability to make predictions", section 2.

x is the observation, p the last prediction, and u the input that the organism acts on.
"""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from ecogym.lanes import Numbers, Row, fma, number
from ecogym.worlds.forage import AHEAD, LEFT, RIGHT
from ecogym_agents.organisms import Module, Organism, OrganismSettings, Task, setting
from ecogym_agents.organisms.organism import Genes, LayerSizes


class ReactiveSettings(OrganismSettings):
    hidden: LayerSizes = setting((2,), "Units in each hidden layer of each network")
    biases: bool = setting(False, "Whether units have a bias")


class PredictingSettings(ReactiveSettings):
    learning_rate: float = setting(0.5, "The predictor's rate of backpropagation", ge=0, le=100)
    taught_by: Literal["observation", "sighted", "clear"] = setting(
        "observation",
        "The predictor learns whatever arrives; or skips blind cycles; or learns what would have been seen",
    )
    predictor_input: Literal["used", "observation"] = setting(
        "used", "The predictor reads the input that was acted on, or the observation"
    )


class MentalSettings(PredictingSettings):
    sighted_episodes: int = setting(
        0, "If not 0, it sees and learns for this many episodes, and then does neither", ge=0
    )


class Reactive(Organism[ReactiveSettings]):
    """Simulation 1: a sensory-motor module turns what is seen into a turn."""

    fits = (1, 1)
    sensory_inputs = 1

    def __init__(self, settings: ReactiveSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.sensory_motor = Module(self.sensory_inputs, *settings.hidden, 1, biases=settings.biases)

    def act(self, observation: Row, info: Any) -> Numbers:
        return self.sensory_motor.forward(observation)


class Predicting(Reactive):
    """Adds a predictor, which learns the next observation from u and the planned movement."""

    Settings = PredictingSettings
    lesson = ("prediction", "the observation that came")

    def __init__(self, settings: PredictingSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.predictor = Module(2, *settings.hidden, 1, biases=settings.biases, learning_rate=settings.learning_rate)
        self.prediction = number()
        needs = {"observation": (), "sighted": ("blind",), "clear": ("clear_observation",)}[settings.taught_by]
        self.reads = tuple(dict.fromkeys((*self.reads, *needs)))

    def start_episode(self) -> None:
        self.prediction = AHEAD

    def respond_to(self, x: float, u: float) -> float:
        return self.predict(x, u, self.sensory_motor.forward(u)[0])

    def predict(self, x: float, u: float, output: float) -> float:
        """Predict what this output will bring, and pass the output on."""
        now = u if self.settings.predictor_input == "used" else x
        self.prediction = self.predictor.forward(now, fma(output, LEFT - RIGHT, RIGHT))[0]
        return output

    def learn(self, observation: Row, reward: float, info: Any) -> None:
        self.teach_predictor(True, observation, info)

    def teach_predictor(self, taught: bool, observation: Row, info: Any) -> None:
        if self.settings.taught_by == "clear":
            self.predictor.learn_where(taught, info.clear_observation)
        else:
            self.predictor.learn_where(
                taught and not (self.settings.taught_by == "sighted" and info.blind), observation
            )


class Assisted(Predicting):
    """Simulation 2: on blind cycles, the researcher puts the prediction in place of the observation."""

    reads = ("blind",)

    def act(self, observation: Row, info: Any) -> float:
        return self.respond_to(observation[0], self.prediction if info.blind else observation[0])


class Judging(Predicting):
    """Simulation 3: a same/different judge says when the prediction should replace the observation."""

    def __init__(self, settings: PredictingSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.judge = Module(2, *settings.hidden, 1, biases=settings.biases)

    def act(self, observation: Row, info: Any) -> float:
        x, p = observation[0], self.prediction
        different = self.judge.forward(x, p)[0] > 0.5
        return self.respond_to(x, p if different else x)


class Autonomous(Judging):
    """Simulation 4: an implementation module lets the judgement gate both the observation and the prediction."""

    sensory_inputs = 2

    def __init__(self, settings: PredictingSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.implementation = Module(1, 2, biases=False)

    def act(self, observation: Row, info: Any) -> float:
        x, p = observation[0], self.prediction
        gates = self.implementation.forward(fma(self.judge.forward(x, p)[0], 2.0, -1.0))
        seen, expected = gates[0] * x, gates[1] * p
        # The tiny term matters only when an ablation has shut both gates.
        u = (seen + expected) / (gates[0] + gates[1] + 1e-30)
        return self.predict(x, u, self.sensory_motor.forward(seen, expected)[0])

    def descend(self, genes: Genes, shapes: Mapping[str, str], rng: np.random.Generator) -> Genes | None:
        """From judging foragers: each weight from their one input serves both of ours, and the gates are random."""
        if "implementation" in genes or shapes.get("judge") != self.judge.shape or "sensory_motor" not in genes:
            return None
        motor, units = genes["sensory_motor"], self.sensory_motor.sizes[1]
        first, rest = np.hsplit(motor, [units * (1 + self.settings.biases)])
        first = first.reshape(len(motor), units, -1)
        doubled = np.concatenate([first[..., :1], first], axis=-1).reshape(len(motor), -1)
        gates = rng.uniform(-1, 1, (len(motor), 2)).astype(np.float32)
        return {**genes, "sensory_motor": np.hstack([doubled, rest]), "implementation": gates}


class Mental(Predicting):
    """The control: it sees on an episode's first cycle only, and then lives on its own predictions."""

    Settings = MentalSettings

    def __init__(self, settings: MentalSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.episodes, self.episode_began = number(), number()

    def start_episode(self) -> None:
        self.prediction = AHEAD
        self.episodes += 1
        self.episode_began = self.age

    def act(self, observation: Row, info: Any) -> float:
        sees = self.age == self.episode_began or self.episodes <= self.settings.sighted_episodes
        return self.respond_to(observation[0], observation[0] if sees else self.prediction)

    def learn(self, observation: Row, reward: float, info: Any) -> None:
        sighted = self.settings.sighted_episodes
        self.teach_predictor(sighted == 0 or self.episodes <= sighted, observation, info)
