"""Fixed policies, between which anyone's agent can be placed."""

import contextlib
import importlib
from collections.abc import Callable, Sequence
from typing import Any, Literal

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from numpy.typing import NDArray

from ecogym.errors import InputError
from ecogym.policies import Policy, PolicyWithState, Predictor, as_policy_with_state
from ecogym.registration import VECTOR_ENTRY_POINT

Wrap = Callable[[gym.Env], Any]


def expert(env: gym.Env | VectorEnv) -> Policy:
    """The world's hand-written policy. It has no memory and no `info`.

    Args:
        env: A world's env, or its native vector env.

    Returns:
        A function from one observation or a batch to actions.
    """
    if not hasattr(getattr(env.unwrapped, "world", None), "expert"):
        raise InputError(f"{env.spec.id if env.spec else env} has no expert policy")
    unwrapped: Any = env.unwrapped
    dtype = unwrapped.action_space.dtype
    return lambda observation: np.asarray(unwrapped.world.expert(np.asarray(observation)), dtype)


def score(
    env_id: str,
    policy: Policy | Predictor | PolicyWithState | Literal["random", "expert"],
    *,
    lives: int = 100,
    episodes: int = 70,
    seed: int = 0,
    mortal: bool = False,
    wrappers: Sequence[Wrap] = (),
    **settings: Any,
) -> NDArray[np.float64]:
    """Let a policy live many lives side by side, and total the rewards of each.

    Args:
        env_id: A registered env.
        policy: "random", "expert", a function from a batch of observations to actions, a model with
            Stable-Baselines3's `predict`, or an object with `reset` and `step`. A function or a model is asked once
            for each step; a model is given its `state` and `episode_start`, and `deterministic=True`.
        lives: How many there are. Life i is seeded with `seed` + i.
        episodes: The length of each.
        seed: The first life's seed.
        mortal: Whether a life ends with its first episode that terminates.
        wrappers: Callables that each wrap a single env, innermost first. The rewards are those that they give.
        **settings: The env's settings, and any other keywords of `gym.make_vec`.

    Returns:
        Each life's total reward.

    >>> float(score("EcoGrid-v0", "expert", episodes=100).mean())
    1000.0
    """
    for name, value, least in (("lives", lives, 1), ("episodes", episodes, 1), ("seed", seed, 0)):
        if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
            raise InputError(f"{name} = {value!r}: must be a whole number, {least} or more")
    if settings.get("max_episode_steps", 1) in (-1, None):
        raise InputError(f"max_episode_steps = {settings['max_episode_steps']}: episodes must end to be scored")
    if not isinstance(wrappers, Sequence) or not all(map(callable, wrappers)):
        raise InputError(f"wrappers = {wrappers!r}: must be a list of callables that each wrap one env")
    if isinstance(policy, str) and policy not in ("random", "expert"):
        raise InputError(f"policy = {policy!r}: must be 'random', 'expert', a function or a policy with state")

    # On the step that only resets an env, an action is thrown away. A function or a model could not tell which.
    mode = AutoresetMode.NEXT_STEP if isinstance(policy, str | PolicyWithState) else AutoresetMode.SAME_STEP
    with contextlib.closing(_make_envs(env_id, int(lives), mode, wrappers, settings)) as envs:
        envs.action_space.seed(int(seed))
        actor = as_policy_with_state(_fixed(policy, envs) if isinstance(policy, str) else policy, envs)
        totals, ended = np.zeros(lives), np.zeros(lives, int)
        actions = actor.reset(*envs.reset(seed=int(seed)))
        while True:
            _, rewards, terminated, truncated, _ = outcome = envs.step(actions)
            totals += rewards * (ended < episodes)
            ended += np.where(terminated & mortal, episodes, terminated | truncated)
            if (ended >= episodes).all():
                return totals
            actions = actor.step(*outcome)


def _make_envs(env_id: str, count: int, mode: Any, wrappers: Sequence[Wrap], settings: dict[str, Any]) -> VectorEnv:
    """The native vector env where it will serve. They reset in `mode`, unless the settings name another."""
    kind, vector_kwargs = settings.pop("vectorization_mode", None), dict(settings.pop("vector_kwargs", None) or {})
    mode = settings.pop("autoreset_mode", vector_kwargs.pop("autoreset_mode", mode))
    if getattr(mode, "value", mode) not in ("NextStep", "SameStep"):
        raise InputError(f"autoreset_mode = {mode!r}: must be 'NextStep' or 'SameStep' for a life to go on")
    mode = AutoresetMode(mode)
    if not (wrappers or vector_kwargs) and getattr(kind, "value", kind) in (None, "vector_entry_point"):
        if _is_a_world(env_id):
            return gym.make_vec(env_id, count, autoreset_mode=mode, **settings)
        if mode is AutoresetMode.NEXT_STEP:  # the only mode that another's native vector env is sure to have
            return gym.make_vec(env_id, count, kind, **settings)
    return gym.make_vec(env_id, count, kind or "sync", vector_kwargs | {"autoreset_mode": mode}, wrappers, **settings)


def _is_a_world(env_id: str | EnvSpec) -> bool:
    """It reads an id as `gym.make` does: a module to import may come first, and the version may be left out."""
    if isinstance(env_id, EnvSpec):
        return env_id.vector_entry_point == VECTOR_ENTRY_POINT
    module, _, name = env_id.rpartition(":")
    if module:
        importlib.import_module(module)
    return any(_is_a_world(spec) for known, spec in gym.registry.items() if name in (known, known.rpartition("-v")[0]))


def _fixed(name: str, envs: Any) -> Policy:
    if name == "random":
        return lambda _: envs.action_space.sample()
    if not isinstance(envs, SyncVectorEnv | AsyncVectorEnv):
        return expert(envs)
    bare = envs.get_attr("unwrapped")[0]
    if (envs.single_observation_space, envs.single_action_space) != (bare.observation_space, bare.action_space):
        raise InputError("the expert needs the world's own observations and actions, but the wrappers change them")
    return expert(bare)
