"""The native vector env, seen as the separate envs that it stands for."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ecogym.errors import InputError

if TYPE_CHECKING:
    from ecogym.envs.vector import WorldVectorEnv

_NOT_SEPARATE = ("step", "np_random", "np_random_seed")


class EachEnv:
    """The methods of a single env that differ from the vector env's. Each returns a result for every env."""

    def __init__(self, envs: "WorldVectorEnv") -> None:
        self._envs, self._count = envs, envs.num_envs

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        if self._has_own(name):
            return getattr(self, name)(*args, **kwargs)
        value = self.get_wrapper_attr(name)[0]
        if callable(value):
            value = value(*args, **kwargs)
        elif args or kwargs:
            raise InputError(f"{name} is not a method, so it takes no arguments; to assign it, use set_attr")
        return (value,) * self._count

    def _has_own(self, name: str) -> bool:
        return name != "call" and not name.startswith("_") and hasattr(self, name)

    def get_wrapper_attr(self, name: str) -> tuple[Any, ...]:
        if name in _NOT_SEPARATE:
            raise InputError(f"the native vector env has no {name} for each env; use vectorization_mode='sync'")
        is_space = name in ("observation_space", "action_space")
        return (getattr(self._envs, f"single_{name}" if is_space else name),) * self._count

    def has_wrapper_attr(self, name: str) -> tuple[bool, ...]:
        return (name not in _NOT_SEPARATE and hasattr(self._envs, name),) * self._count

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> tuple[bool, ...]:
        if is_set := force or hasattr(self._envs, name):
            setattr(self._envs, name, value)
        return (is_set,) * self._count

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, ...]:
        observations, info = self._envs.reset(seed=[seed] * self._count, options=options)
        return tuple(zip(observations, split_info(info, np.arange(self._count)), strict=True))

    def render(self) -> tuple[Any, ...]:
        return self._envs.render() or (None,) * self._count

    def snapshot(self) -> tuple[Any, ...]:
        return tuple(map(self._envs.snapshot, range(self._count)))

    def read_field(self, path: str) -> tuple[Any, ...]:
        return tuple(self._envs.read_field(path)[:, None])


def split_info(info: dict[str, Any], chosen: NDArray[np.intp]) -> list[dict[str, Any]]:
    """The `info` that each chosen env would give alone, in plain Python values, from a native vector env's."""
    infos: list[dict[str, Any]] = [{} for _ in chosen]
    for key, values in info.items():
        if f"_{key}" in info and key not in ("final_obs", "final_info"):
            for alone, value in zip(infos, values[chosen].tolist(), strict=True):
                alone[key] = value
    return infos
