"""The native vector env for Stable-Baselines3, which does not accept Gymnasium's vector envs."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.typing import NDArray

from ecogym.envs.base import new_life_in
from ecogym.envs.each import split_info
from ecogym.envs.vector import WorldVectorEnv
from ecogym.errors import InputError

try:
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn
except ModuleNotFoundError as error:
    advice = 'in ecogym\'s folder, run pip install ".[rl]"'
    raise ModuleNotFoundError(f"ecogym.sb3 needs {error.name}: {advice}", name=error.name) from None

_READING_METHODS = ("get_wrapper_attr", "has_wrapper_attr", "read_field", "render", "snapshot")


class NativeVecEnv(VecEnv):
    """A `VecEnv` that returns what `DummyVecEnv` would for the same worlds, seeds and actions.

    The envs share their settings, so whatever changes them must be for all of them, and not for some `indices`.

    Args:
        envs: A world's native vector env, made with `autoreset_mode="SameStep"` and in no wrapper. Put
            Stable-Baselines3's own, such as `VecMonitor` and `VecNormalize`, around the result.
    """

    def __init__(self, envs: VectorEnv) -> None:
        if not isinstance(envs, WorldVectorEnv):
            raise InputError(
                f"NativeVecEnv needs a world's native vector env, in no wrapper, not {type(envs).__name__}; "
                'make one with gym.make_vec(env_id, num_envs, autoreset_mode="SameStep")'
            )
        self.envs, self._everyone = envs, np.arange(envs.num_envs)
        self._check_mode()
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata["render_fps"] = envs.metadata["render_fps"]

    def _check_mode(self) -> None:
        if (mode := self.envs.autoreset_mode) is not AutoresetMode.SAME_STEP:
            raise InputError(f"autoreset_mode = {mode.value!r}: Stable-Baselines3 needs 'SameStep'")

    def reset(self) -> NDArray[np.float32]:
        """Reset every env, with what `seed` and `set_options` have given since the last reset.

        Returns:
            The observations. The infos are in `reset_infos`.
        """
        if len(self._options) != self.num_envs:
            raise InputError(f"{len(self._options)} sets of options were given for {self.num_envs} envs")
        new_lives = np.array([new_life_in(options) for options in self._options])
        try:
            for new_life in np.unique(new_lives):
                observations = self._reset_some(new_lives == new_life, new_life)
        except ResetNeeded:  # the first reset must be of all, and begins new lives anyway
            observations = self._reset_some(np.ones(self.num_envs, bool), True)
        self._reset_seeds()
        self._reset_options()
        return observations

    def _reset_some(self, mask: NDArray[np.bool_], new_life: bool) -> NDArray[np.float32]:
        observations, info = self.envs.reset(seed=self._seeds, options={"reset_mask": mask, "new_life": new_life})
        chosen = np.flatnonzero(mask)
        for i, alone in zip(chosen, split_info(info, chosen), strict=True):
            self.reset_infos[i] = alone
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        """Keep an action for each env, for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Step every env, and reset those whose episodes end.

        Returns:
            The observations, rewards, ends and infos. Where an episode has ended, the observation is the next one's
            first, and the info is the last step's, with `terminal_observation`.
        """
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        dones, infos = terminated | truncated, split_info(info, self._everyone)
        if len(ended := np.flatnonzero(dones)):
            self._check_mode()
            for i, last in zip(ended, split_info(info["final_info"], ended), strict=True):
                self.reset_infos[i], infos[i] = infos[i], last | {"terminal_observation": info["final_obs"][i]}
        for alone, timed_out in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            alone["TimeLimit.truncated"] = timed_out
        return observations, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        """Close the native vector env."""
        self.envs.close()

    def get_images(self) -> Sequence[NDArray[np.uint8] | None]:
        """Returns a frame for each env, if `render_mode` is "rgb_array"."""
        return self.env_method("render")

    def has_attr(self, attr_name: str) -> bool:
        """Returns whether `get_attr` can read this name."""
        return self.envs.call("has_wrapper_attr", attr_name)[0]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Read an attribute or setting.

        Args:
            attr_name: Its name on a single env.
            indices: The envs to read; by default, all.

        Returns:
            Its value for each of them.
        """
        return self.env_method("get_wrapper_attr", attr_name, indices=indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Assign a setting, which takes effect at once.

        Args:
            attr_name: Its name.
            value: Its one value for all the envs.
            indices: If given, they must name every env.
        """
        self.env_method("set_wrapper_attr", attr_name, value, indices=indices)

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> list[Any]:
        """Call a single env's method, through the native vector env's `call`.

        Args:
            method_name: Its name, such as "snapshot" or "set_wrapper_attr".
            *method_args: Its arguments.
            indices: The envs to call; by default, all. Only a method that changes nothing may be called in some.
            **method_kwargs: Its keywords.

        Returns:
            Its result for each of them.
        """
        chosen = self._get_indices(indices)
        if method_name not in _READING_METHODS and len(set(chosen)) < self.num_envs:
            raise InputError(
                f"indices = {indices!r}: the native vector env changes all its envs together; "
                "for envs that differ, use Stable-Baselines3's make_vec_env"
            )
        results = self.envs.call(method_name, *method_args, **method_kwargs)
        return [results[i] for i in chosen]

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        """Returns False for each env of `indices`, since none has a wrapper."""
        return [False for _ in self._get_indices(indices)]

    def _get_indices(self, indices: VecEnvIndices) -> list[int]:
        given: Any = range(self.num_envs) if indices is None else indices
        try:
            return [range(self.num_envs)[i] for i in (given if np.iterable(given) else [given])]
        except (IndexError, TypeError):
            raise InputError(f"indices = {indices!r}: must be whole numbers from 0 to {self.num_envs - 1}") from None
