"""The [env] section, looked up: how to make the env, and what an organism must fit."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ecogym.envs.base import WorldEnvBase
from ecogym.errors import InputError
from ecogym.lanes import flag, number
from ecogym.lanes.streams import fold_seeds
from ecogym.packages import is_ours
from ecogym.registration import ENTRY_POINT
from ecogym.worlds import Info, World
from ecogym.worlds.spaces import ObservationCheck
from ecogym_agents.experiments.conversions import Flattener, as_number, checked_actions, is_number, some_action
from ecogym_agents.experiments.frozen import thawed
from ecogym_agents.experiments.user_code import explain, find, find_spec

Wrap = Callable[[gym.Env], gym.Env]
_SEED_BITS = (64, 32, 31)  # NumPy's RandomState takes 32, and a C int 31


class EnvPlan:
    """`world` is set only when the env is exactly a registered `World`, so that the fused life may play it."""

    def __init__(self, table: Mapping[str, Any], folder: Path | None) -> None:
        self.keywords = {key: value for key, value in thawed(table).items() if key not in ("id", "wrappers")}
        for key in self.keywords.keys() & {"render_mode", "disable_env_checker"}:
            raise InputError(f"env.{key} is no part of an experiment (to see a life, use `ecogym watch`)")
        self.spec = find_spec(table["id"], folder)
        wrappers = thawed(table.get("wrappers", []))
        self.wrappers = [
            _find_wrapper(entry, folder) for entry in (wrappers if isinstance(wrappers, list | tuple) else [wrappers])
        ]
        with _blaming(self.spec.id), self.make(disable_env_checker=True) as env:
            self.observation_space, self.action_space = env.observation_space, checked_actions(env.action_space)
            self.flatten = Flattener(self.observation_space)
            self.steps = self._time_limit(env)
            self.table = dict(table) | {
                "max_episode_steps": self.keywords.get("max_episode_steps", self.spec.max_episode_steps or -1)
            }
            self.world: World | None = None
            self.inner_world: World | None = None
            """The world at the bottom of any wrappers."""
            if isinstance(host := env.unwrapped, WorldEnvBase):
                self.table |= host.world.settings.model_dump(mode="json")
                self.inner_world = host.world
                if self.spec.entry_point == ENTRY_POINT and not self.wrappers and not self.spec.additional_wrappers:
                    self.world = host.world
        self._seed_bits = _SEED_BITS[0]
        self.info = {key: field.kind for key, field in vars(self.world.info).items()} if self.world else {}
        """For each key of info that holds one value, whether that is a "flag" or a "number"."""
        if not self.world:
            with _blaming(self.spec.id):
                self._probe()

    @property
    def observations(self) -> int:
        return self.flatten.size

    @property
    def outputs(self) -> int:
        return spaces.flatdim(self.action_space)

    def seed_for(self, seed: int) -> int:
        """A life's seed as 64 bits, or as fewer if the env would refuse those."""
        return int(fold_seeds([seed])[0]) % 2**self._seed_bits

    def blank_info(self) -> Info:
        return Info(**{key: flag() if kind == "flag" else number() for key, kind in self.info.items()})

    def observation_check(self, fused: bool) -> ObservationCheck | None:
        """None where a driver need not check: in our own worlds, and where a world's env does it."""
        if self.world and (is_ours(type(self.world)) or not fused):
            return None
        return ObservationCheck(self.flatten.bounds(), type(self.inner_world) if self.inner_world else self.spec.id)

    def make(self, **keywords: Any) -> gym.Env:
        """One env, in its wrappers."""
        return functools.reduce(
            lambda env, wrap: wrap(env), self.wrappers, gym.make(self.spec, **self.keywords | keywords)
        )

    def _time_limit(self, env: Any) -> int:
        """The outermost one. `env.spec` cannot say, since a wrapper that cannot be copied makes it None."""
        while isinstance(env, gym.Wrapper) and not isinstance(env, gym.wrappers.TimeLimit):
            env = env.env
        declared = self.keywords.get("max_episode_steps") or self.spec.max_episode_steps
        steps = env._max_episode_steps if isinstance(env, gym.Wrapper) else declared  # type: ignore[attr-defined]
        if steps in (None, -1):
            raise InputError("it has no time limit, so a life might never end; set env.max_episode_steps")
        if isinstance(steps, bool):
            raise InputError("max_episode_steps = True: must be a number")
        return int(steps)

    def _probe(self) -> None:
        """Take a first step, to find the seeds and the info that the env has, and to refuse it now if it must be."""
        for bits in _SEED_BITS:
            try:
                reset, step = self._first_step(2**bits - 1)
                break
            except Exception:  # seeders refuse with several kinds of error
                if bits == _SEED_BITS[-1]:
                    raise
        self._seed_bits = bits
        if len(reset) != 2 or not isinstance(reset[1], Mapping) or len(step) != 5:
            raise InputError("its reset must return (observation, info), and its step five values, as in Gymnasium 1")
        for observation in (reset[0], step[0]):
            self.flatten.one(observation)
        as_number(step[1], "its reward")
        self.info = _kinds_of_info(reset[1], step[4])

    def _first_step(self, seed: int) -> tuple[Any, Any]:
        with self.make(disable_env_checker=True) as env:
            returned = env.reset(seed=seed), env.step(some_action(self.action_space))
        return returned


@contextlib.contextmanager
def _blaming(env_id: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{env_id}: {error}") from None
    except Exception as error:
        raise InputError(f"cannot use {env_id}: {explain(error.__cause__ or error)}") from error


def _find_wrapper(entry: Any, folder: Path | None) -> Wrap:
    keywords = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
    name = keywords.pop("name", None)
    wrapper = find(name, folder) if isinstance(name, str) and ":" in name else name
    if not callable(wrapper):
        raise InputError(
            f'env.wrappers has {entry!r}: a wrapper must be "module:Class", or {{name = "module:Class", keyword = ...}}'
        )
    return functools.partial(wrapper, **keywords) if keywords else wrapper


def _kinds_of_info(*infos: Mapping[Any, Any]) -> dict[str, str]:
    numbers = [
        (key, value) for info in infos for key, value in info.items() if isinstance(key, str) and is_number(value)
    ]
    not_flags = {key for key, value in numbers if np.asarray(value).dtype != bool}
    return {key: "number" if key in not_flags else "flag" for key, _ in numbers}
