"""Stable-Baselines3's PPO on the native vector env. It needs the `rl` extra."""

import gymnasium as gym
from stable_baselines3 import PPO

import ecogym
from ecogym.sb3 import NativeVecEnv


def main(steps=200_000):
    envs = NativeVecEnv(gym.make_vec("EcoStone-v0", 64, autoreset_mode="SameStep"))
    model = PPO("MlpPolicy", envs, n_steps=50, batch_size=400, gamma=0, learning_rate=2e-3, seed=0).learn(steps)
    scores = {
        "random": ecogym.score("EcoStone-v0", "random").mean(),
        "PPO": ecogym.score("EcoStone-v0", model).mean(),
        "expert": ecogym.score("EcoStone-v0", "expert").mean(),
    }
    for name, score in scores.items():
        print(f"{name}: {score:.0f}")
    return scores


if __name__ == "__main__":
    main()
