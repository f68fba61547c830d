"""Any world as a native Gymnasium vector env."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ecogym.envs.host import WorldHost, as_actions
from ecogym.envs.stage import MAX_EPISODE_STEPS, advance_many
from ecogym.errors import InputError
from ecogym.lanes.host import lane_width
from ecogym.worlds import World

MAX_ENVS = 1_000_000
_FLOAT32 = np.dtype(np.float32)
_NONE_CHOSEN = np.empty(0, bool)
_NO_ACTIONS = np.empty((0, 0), np.float32)


class WorldVectorEnv(WorldHost, VectorEnv):
    """`num_envs` worlds that share their settings. It returns exactly what `SyncVectorEnv` would."""

    def __init__(
        self,
        world: str | type[World],
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(num_envs, int | np.integer) or not 1 <= num_envs <= MAX_ENVS:
            raise InputError(f"num_envs = {num_envs!r}: must be a whole number from 1 to {MAX_ENVS:,}")
        self.num_envs, self.max_episode_steps = int(num_envs), max_episode_steps
        self._host(world, settings, render_mode, self.num_envs, lane_width(registers=2))
        self.autoreset_mode = autoreset_mode
        self.single_observation_space, self.single_action_space = self._spaces()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._action_shape = (self.num_envs, self.world.actions)
        self._everyone = np.ones(self.num_envs, bool)
        self._waiting = 0  # envs that are truncated and not yet reset

    @property
    def autoreset_mode(self) -> Any:
        """An `AutoresetMode`. Its string may be assigned too."""
        return self.metadata["autoreset_mode"]

    @autoreset_mode.setter
    def autoreset_mode(self, mode: Any) -> None:
        try:
            self.metadata["autoreset_mode"] = AutoresetMode(mode)
        except ValueError:
            allowed = ", ".join(repr(mode.value) for mode in AutoresetMode)
            raise InputError(f"autoreset_mode = {mode!r}: must be an AutoresetMode, or one of {allowed}") from None

    @property
    def max_episode_steps(self) -> int | None:
        """Steps until truncation; None or -1 for a continuing task."""
        return None if self._limit == np.inf else int(self._limit)

    @max_episode_steps.setter
    def max_episode_steps(self, steps: int | None) -> None:
        if steps not in (None, -1) and not (isinstance(steps, int) and 1 <= steps <= MAX_EPISODE_STEPS):
            raise InputError(
                f"max_episode_steps = {steps!r}: must be -1, or a whole number from 1 to {MAX_EPISODE_STEPS:,}"
            )
        self._limit = np.inf if steps is None or steps == -1 else float(steps)

    def _build(self, world: World) -> None:
        super()._build(world)
        stage, info = self._stage, vars(world.info)
        numbers = {key: field for key, field in info.items() if field.kind == "number"}
        flags = {key: field for key, field in info.items() if field.kind == "flag"}
        groups = [
            [stage.action],
            [stage.chosen],
            [world.observation],
            [stage.reward, *numbers.values()],
            [stage.terminated, stage.truncated, *flags.values()],
        ]
        self._slot_table = self._batch.layout.slot_table(*groups)
        self._shapes = (self._count, world.observations), (1 + len(numbers), self._count), (2 + len(flags), self._count)
        # For each key of info: its mask's key, whether it is a flag, and its row in the kernel's output.
        self._info = [
            (key, f"_{key}", key in flags, 2 + list(flags).index(key) if key in flags else 1 + list(numbers).index(key))
            for key in info
        ]

    def _call(self, actions: NDArray[np.float32], chosen: NDArray[np.bool_]) -> tuple[Any, ...]:
        advance, state, constants, slots, shapes = self._ready or self._load(
            advance_many, self._slot_table, self._shapes
        )
        observations, numbers, flags = np.empty(shapes[0], _FLOAT32), np.empty(shapes[1]), np.empty(shapes[2], bool)
        waiting = advance(state, constants, slots, actions, chosen, self._limit, observations, numbers, flags)
        if waiting < 0:
            bad = np.flatnonzero(~np.isfinite(actions).all(axis=1))[0]
            raise InputError(f"an action must be finite, not {actions[bad]} (env {bad})")
        self._waiting, info = waiting, {}
        for key, mask, is_flag, row in self._info:
            info[key] = flags[row] if is_flag else numbers[row]
            info[mask] = self._everyone.copy()
        return observations, numbers[0], flags[0], flags[1], info

    def _restart(self) -> None:
        waiting = self._waiting
        self._call(_NO_ACTIONS, self._everyone)
        self._waiting = waiting

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        chosen = self._chosen((options or {}).get("reset_mask"))
        if isinstance(seed, int | np.integer):
            super().reset(seed=seed)
            seed = range(seed, seed + self.num_envs)
        elif seed is not None and len(seed) != self.num_envs:
            raise InputError(f"{len(seed)} seeds were given for {self.num_envs} envs")
        if not self._started:
            self._seed(np.arange(self.num_envs), self.np_random.integers(2**64, size=self.num_envs, dtype=np.uint64))
        if seed is not None:
            indices = [i for i in np.flatnonzero(chosen).tolist() if seed[i] is not None]
            self._seed(np.array(indices, np.intp), [seed[i] for i in indices])
        self._started = True
        observations, *_, info = self._call(_NO_ACTIONS, chosen)
        if self.render_mode == "human":
            self._render()
        return observations, _only(chosen, info)

    def _chosen(self, mask: Any) -> NDArray[np.bool_]:
        if mask is None:
            return self._everyone
        if not (isinstance(mask, np.ndarray) and mask.dtype == bool and mask.shape == (self.num_envs,) and mask.any()):
            raise InputError(f"reset_mask must be an array of {self.num_envs} bools, not all false, but is {mask!r}")
        if not self._started and not mask.all():
            raise ResetNeeded("reset every env once before resetting only some")
        return mask.copy()

    def step(self, actions: Any) -> Any:
        if not (
            type(actions) is np.ndarray
            and actions.dtype is _FLOAT32
            and actions.shape == self._action_shape
            and actions.flags.carray
        ):
            actions = as_actions(actions, self._action_shape)
        if self._waiting and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded("autoreset is disabled: reset the truncated envs, with options={'reset_mask': ...}")
        result = self._call(actions, _NONE_CHOSEN)
        if self._waiting and self.autoreset_mode is AutoresetMode.SAME_STEP:
            result = self._reset_in_same_step(*result)
        if self.render_mode == "human":
            self._render()
        return result

    def render(self) -> tuple[Any, ...] | None:
        """A frame for each env or, in `human` mode, the first few in one window."""
        return self._render()

    def close(self, **keywords: Any) -> None:
        self._close_window()
        super().close(**keywords)

    def _reset_in_same_step(
        self, final: Any, rewards: Any, terminated: Any, truncated: Any, final_info: Any
    ) -> tuple[Any, ...]:
        observations, *_, info = self._call(_NO_ACTIONS, truncated)
        final_observations = np.full(self.num_envs, None, object)
        final_observations[truncated] = np.fromiter(final[truncated], object)
        info |= {"final_obs": final_observations, "_final_obs": truncated.copy()}
        info |= {"final_info": _only(truncated, final_info), "_final_info": truncated.copy()}
        return observations, rewards, terminated, truncated, info

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute or setting, once for each env, as `SyncVectorEnv` gives it."""
        return (getattr(self, name),) * self.num_envs

    def set_attr(self, name: str, values: Any) -> None:
        """Assign a setting. As in `SyncVectorEnv`, a list has a value for each env; but here they must be equal."""
        if isinstance(values, list | tuple):
            if len(values) != self.num_envs or any(value != values[0] for value in values):
                raise InputError(
                    f"the native vector env has one {name} for all envs; for several, use vectorization_mode='sync'"
                )
            values = values[0]
        setattr(self, name, values)


def _only(chosen: NDArray[np.bool_], info: dict[str, Any]) -> dict[str, Any]:
    """Blank the values and masks of the envs that have nothing to report."""
    for values in info.values():
        values[~chosen] = 0
    return info
