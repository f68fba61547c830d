"""Between what any Gymnasium env gives and takes, and the flat float32 numbers that organisms work in."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate
from numpy import ndarray
from numpy.typing import NDArray

from ecogym.errors import InputError

_NUMERIC = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
_FLOAT32 = np.dtype(np.float32)
_MOST_EXACT = 2**24
"""Float32 holds every whole number up to this."""
_HUGE = float(np.finfo(np.float32).max) / 2  # past it, the span of a Box would overflow


class Flattener:
    """Observations as rows of numbers, laid out as `gymnasium.spaces.flatten` does: a Discrete is one-hot."""

    def __init__(self, space: spaces.Space[Any]) -> None:
        for path, part in _parts(space, "observation"):
            if not isinstance(part, _NUMERIC):
                advice = "FilterObservation" if part is not space else "TransformObservation"
                raise InputError(
                    f"{path} is a {type(part).__name__}, which is not a fixed count of numbers; "
                    f"leave it out or replace it, with a wrapper such as gymnasium.wrappers:{advice}"
                )
        self.space, self.is_box = space, isinstance(space, spaces.Box)
        self.size = spaces.flatdim(space)
        self._flat_shape = (self.size,) if self.is_box else None
        if not self.size:
            raise InputError("its observations hold no number")

    def bounds(self) -> spaces.Box:
        flat: Any = spaces.flatten_space(self.space)
        return flat

    def one(self, observation: Any) -> NDArray[np.float32]:
        if type(observation) is ndarray and observation.shape == self._flat_shape and observation.dtype is _FLOAT32:
            return observation
        try:
            values = np.asarray(observation if self.is_box else spaces.flatten(self.space, observation), np.float32)
        except (LookupError, TypeError, ValueError):
            raise InputError(f"the observation {observation!r} does not fit its space, {self.space}") from None
        if values.size != self.size:
            raise InputError(f"an observation must be {self.size} number(s), not of shape {values.shape}")
        return values.reshape(-1)

    def many(self, observations: Any) -> NDArray[np.float32]:
        """A vector env's observations, with a row for each env."""
        if not self.is_box:
            return np.array([self.one(each) for each in iterate(batch_space(self.space), observations)])
        values = np.asarray(observations, np.float32)
        if not values.ndim or values.size != len(values) * self.size:
            raise InputError(f"each env's observation must be {self.size} number(s), but all have shape {values.shape}")
        return values.reshape(-1, self.size)


def _parts(space: spaces.Space[Any], path: str) -> Iterator[tuple[str, spaces.Space[Any]]]:
    if isinstance(space, spaces.Dict):
        for key, part in space.items():
            yield from _parts(part, f"{path}[{key!r}]")
    elif isinstance(space, spaces.Tuple | spaces.OneOf):
        for index, part in enumerate(space.spaces):
            yield from _parts(part, f"{path}[{index}]")
    else:
        yield path, space


def is_number(value: Any) -> bool:
    """Whether it is one real number or bool, perhaps in an array."""
    if isinstance(value, np.ndarray | np.generic):
        return value.size == 1 and value.dtype.kind in "fiub"
    return isinstance(value, int | float)


def as_number(value: Any, what: str) -> float:
    try:
        if not isinstance(value, str):
            return float(value if isinstance(value, int | float) else np.asarray(value).item())
    except (TypeError, ValueError):
        pass
    given = f"of shape {value.shape}" if isinstance(value, np.ndarray) else repr(value)
    raise InputError(f"{what} must be one number, but is {given}")


def info_value(info: Any, key: str, kind: str) -> float:
    """A key of an env's info, whose kind is "flag" or "number". It is 0 on a step that lacks it."""
    value = info.get(key, 0)
    if type(value) not in (bool, float):
        value = as_number(value, f"info[{key!r}]")
    if kind == "flag" and value not in (0, 1):
        raise InputError(f"info[{key!r}] was True or False at first, and is now {value}; give it one type")
    return value


def checked_actions(space: spaces.Space[Any]) -> spaces.Box | spaces.Discrete:
    if not isinstance(space, spaces.Box | spaces.Discrete):
        raise InputError(f"it has {type(space).__name__} actions, but organisms need a Box or a Discrete")
    if isinstance(space, spaces.Discrete) and abs(space.start) + space.n > _MOST_EXACT:
        raise InputError(f"its actions are {space}, but organisms can count only to {_MOST_EXACT:,}")
    return space


def reach_in(space: spaces.Box) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The lowest and highest actions that an organism can take. A side with no bound is 2 from the other, or at ±1.

    Envs write "no bound" as infinity, or as the largest number that a type can hold.
    """
    dtype: Any = space.dtype
    largest = np.finfo(dtype).max if dtype.kind == "f" else np.iinfo(dtype).max if dtype.itemsize >= 4 else np.inf
    low, high = space.low.astype(float).ravel(), space.high.astype(float).ravel()
    has_low, has_high = (np.abs(bound) < min(float(largest), _HUGE) for bound in (low, high))
    low = np.where(has_low, low, np.where(has_high, high - 2, -1))
    return low, np.where(has_high, high, low + 2)


def some_action(space: spaces.Box | spaces.Discrete) -> Any:
    """One that an organism might take, and always the same."""
    if isinstance(space, spaces.Discrete):
        space.seed(0)
        return space.sample()
    action = np.random.default_rng(0).uniform(*reach_in(space)).astype(np.float32)
    return convert(action) if (convert := action_converter(space)) else action


def action_converter(space: Any, *batch: int) -> Callable[[Any], Any] | None:
    """The function from flat float32 actions to members of `space`, or None if they already are."""
    shape, dtype = (*batch, *space.shape), space.dtype
    if isinstance(space, spaces.Discrete):
        return (lambda actions: actions.reshape(shape).astype(dtype)) if batch else lambda action: dtype.type(action[0])
    if dtype == np.float32:
        return None if len(space.shape) == 1 else lambda actions: actions.reshape(shape)
    low, high = space.low.ravel(), space.high.ravel()
    rounded = np.asarray if dtype.kind == "f" else np.rint
    return lambda actions: rounded(actions).clip(low, high).astype(dtype).reshape(shape)
