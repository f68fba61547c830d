"""Stable-Baselines3's PPO on the native vector env, through an adapter: it does not accept Gymnasium's."""

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

import ecogym


class NativeVecEnv(VecEnv):
    """Adapts a native vector env made with `autoreset_mode="SameStep"`."""

    def __init__(self, envs):
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self):
        observations, _ = self.envs.reset(seed=self._seeds)
        self._reset_seeds()
        return observations

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        observations, rewards, terminated, truncated, info = self.envs.step(self.actions)
        ended, infos = terminated | truncated, [{} for _ in range(self.num_envs)]
        for i in np.flatnonzero(ended):
            infos[i] = {"terminal_observation": info["final_obs"][i], "TimeLimit.truncated": not terminated[i]}
        return observations, rewards.astype(np.float32), ended, infos

    def close(self):
        self.envs.close()

    def get_attr(self, attr_name, indices=None):
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name, value, indices=None):
        if indices is not None:
            raise ValueError("the native vector env has one value of each setting for all its envs")
        setattr(self.envs, attr_name, value)

    def env_method(self, method_name, *args, indices=None, **kwargs):
        raise NotImplementedError("the native vector env has no separate envs to call")

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False for _ in self._get_indices(indices)]


def main(steps=200_000):
    envs = NativeVecEnv(gym.make_vec("EcoStone-v0", 64, autoreset_mode="SameStep"))
    model = PPO("MlpPolicy", envs, n_steps=50, batch_size=400, gamma=0, learning_rate=2e-3, seed=0).learn(steps)
    scores = {
        "random": ecogym.score("EcoStone-v0", "random").mean(),
        "PPO": ecogym.score("EcoStone-v0", lambda seen: model.predict(seen, deterministic=True)[0]).mean(),
        "expert": ecogym.score("EcoStone-v0", "expert").mean(),
    }
    for name, score in scores.items():
        print(f"{name}: {score:.0f}")
    return scores


if __name__ == "__main__":
    main()
