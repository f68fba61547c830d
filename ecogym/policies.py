"""The forms that a policy may take, and how each is asked for actions."""

import inspect
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.typing import ArrayLike

from ecogym.errors import InputError

Policy = Callable[[Any], ArrayLike]


@runtime_checkable
class PolicyWithState(Protocol):
    """Each method is given what the vector env's own has just returned, and returns the next actions."""

    def reset(self, observations: Any, info: Any, /) -> ArrayLike: ...

    def step(self, observations: Any, rewards: Any, terminated: Any, truncated: Any, info: Any, /) -> ArrayLike: ...


class Predictor(Protocol):
    """A model as in Stable-Baselines3. It returns the actions and its next state, which is None at first."""

    def predict(self, observations: Any, /, *, state: Any, episode_start: Any, deterministic: bool) -> Any: ...


def as_policy_with_state(policy: Any, envs: VectorEnv) -> PolicyWithState:
    """Any form of policy, as one that can be handed what `envs` returns."""
    if isinstance(policy, PolicyWithState):
        return policy
    # A network may be a function of observations, and yet have a `predict` of some other library's kind.
    if hasattr(policy, "predict") and "episode_start" in inspect.signature(policy.predict).parameters:
        return _Predicting(policy.predict, envs)
    if callable(policy):
        return _Predicting(lambda observations, **_: (policy(observations), None), envs)
    raise InputError(
        f"a policy of type {type(policy).__name__} cannot be used: it must be a function, or have reset and step, "
        "or have predict(observations, state, episode_start, deterministic)"
    )


class _Predicting:
    """Carries a `Predictor`'s state, and tells it which observations are the first of their episodes."""

    def __init__(self, predict: Callable[..., Any], envs: VectorEnv) -> None:
        self._predict, self._count = predict, envs.num_envs
        self._resets_at_once = envs.metadata.get("autoreset_mode") is AutoresetMode.SAME_STEP

    def reset(self, observations: Any, info: Any) -> Any:
        self._state, self._ended = None, np.zeros(self._count, bool)
        return self._ask(observations, ~self._ended)

    def step(self, observations: Any, rewards: Any, terminated: Any, truncated: Any, info: Any) -> Any:
        ended_before, self._ended = self._ended, terminated | truncated
        return self._ask(observations, self._ended if self._resets_at_once else ended_before)

    def _ask(self, observations: Any, starts: Any) -> Any:
        actions, self._state = self._predict(observations, state=self._state, episode_start=starts, deterministic=True)
        return actions
