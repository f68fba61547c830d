"""One organism, for a loop of the user's own."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numba import types
from numpy.typing import ArrayLike

from ecogym.errors import InputError
from ecogym.lanes import Row
from ecogym.lanes.exports import first_lane
from ecogym.lanes.kernels import array, kernel, open_block, view
from ecogym_agents.experiments.experiment import Experiment
from ecogym_agents.life.birth import Newborns, Nursery
from ecogym_agents.life.stepwise import action_converter

_START, _ACT, _LEARN = range(3)
_NOTHING = np.empty(0, np.float32)


@kernel(types.intp, view("float32"), types.float64, array("float32"))
def _attend(state: Any, constants: Any, phase: int, observation: Any, reward: float, action: Any) -> None:
    body = open_block(state, constants, 0)
    for i in range(len(observation)):
        body.observation[i] = observation[i]
    if phase == _START:
        body.start_episode()
    elif phase == _ACT:
        body.respond()
        for i in range(len(action)):
            action[i] = first_lane(body.motor.action[i])
    else:
        body.reward = reward
        body.learn()


class Agent:
    """A newborn. In an env reset with the same seed, it lives the life that `evaluate` scores for that seed.

    Call `start_episode` after each reset, and then `act` and `learn` on every cycle, the last too.
    `weights` gives some modules, by name, their weights at birth.
    """

    def __init__(
        self,
        experiment: Experiment,
        genome: ArrayLike,
        seed: int = 0,
        *,
        weights: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        plan = experiment.plan
        nursery = Nursery.of(plan, fused=False, width=1)
        self.experiment, self._body = experiment, nursery.body
        self._batch = nursery.bear(Newborns.checked(plan, genome, [seed], weights))
        self._attend = self._batch.compiled(_attend)
        self._slots = self._batch.state[0, :, 0]
        self._reads = [(key, nursery.layout.first_slot[field]) for key, field in vars(self._body.visible).items()]
        self._observation_shape, self._actions = (plan.task.observations,), len(self._body.motor.action)
        self._convert = action_converter(plan.habitat.action_space)

    def start_episode(self) -> None:
        self._attend(self._batch.state, self._batch.constants, _START, _NOTHING, 0.0, _NOTHING)

    def act(self, observation: ArrayLike, info: Mapping[str, Any] | None = None) -> Any:
        """The action to take, as a member of the env's action space."""
        action = np.empty(self._actions, np.float32)
        self._attend(self._batch.state, self._batch.constants, _ACT, self._take_in(observation, info), 0.0, action)
        return self._convert(action)[()] if self._convert else action

    def learn(self, observation: ArrayLike, reward: Any, info: Mapping[str, Any] | None = None) -> None:
        """Learn from what the last action brought."""
        self._attend(
            self._batch.state, self._batch.constants, _LEARN, self._take_in(observation, info), float(reward), _NOTHING
        )

    def _take_in(self, observation: ArrayLike, info: Mapping[str, Any] | None) -> Any:
        values = np.asarray(observation, np.float32)
        if values.shape != self._observation_shape:
            if (values.size,) != self._observation_shape:
                raise InputError(
                    f"an observation must be {self._observation_shape[0]} number(s), not of shape {values.shape}"
                )
            values = values.reshape(-1)
        for key, slot in self._reads:
            if info is None:
                raise InputError(f"this organism reads info[{key!r}], so pass the env's info too")
            self._slots[slot] = info.get(key, 0)
        return values

    @property
    def weights(self) -> dict[str, Any]:
        """Each module's weights now."""
        return {name: self._batch.read(*module.weights)[0] for name, module in self._body.organism.modules.items()}

    def reader(self, *fields: Row) -> Callable[[], Any]:
        """A quick way to read these fields of `experiment.plan.organism` again and again, as one array."""
        return functools.partial(self._slots.take, self._batch.layout.slots(*fields))

    def snapshot(self) -> Any:
        """A copy of the organism's state as plain values, under its own names: `snapshot().predictor.output`."""
        return self._batch.snapshot(self._body.organism)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.experiment, self._slots

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        experiment, slots = state
        Agent.__init__(self, experiment, np.zeros(experiment.genome_size))
        self._slots[:] = slots
