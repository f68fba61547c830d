"""`python -m benchmarks.baselines` prints the tables in docs/baselines.md. It needs the `rl` extra and half an hour."""

import argparse

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnvWrapper

import ecogym
from ecogym.sb3 import NativeVecEnv
from ecogym_agents import Experiment, evaluate, evolve

ENVS, LIVES, FRESH = 64, 200, 10**6
CASES = [
    ("EcoForage-v0", {"blind_probability": 0.3}, (1, 4)),
    ("EcoForage-v0", {"blind_probability": 0.7}, (1, 4)),
    ("EcoGrid-v0", {}, (1,)),
    ("EcoStone-v0", {}, (1,)),
]
ORGANISMS = {
    "EcoForage-v0": ["forage-blind", "forage-assisted", "forage-judging", "forage-autonomous", "forage-tracker"],
    "EcoGrid-v0": ["grid-autoteaching", "grid-aging"],
    "EcoStone-v0": ["stone-reactive", "stone-predictive", "stone-infancy"],
}


class RememberActions(VecEnvWrapper):
    """Shows the last `length` observations, centred, and the actions between them. With 1, there is no memory."""

    def __init__(self, venv, length):
        seen, acted = venv.observation_space.shape[0], venv.action_space.shape[0]
        self.past = np.zeros((venv.num_envs, length * (seen + acted) - acted), np.float32)
        super().__init__(venv, gym.spaces.Box(-2, 2, self.past.shape[1:]))

    def pushed(self, past, actions, observations):
        return np.hstack([past, actions, 4 * observations - 2], dtype=np.float32)[..., -past.shape[-1] :]

    def reset(self):
        self.past = self.pushed(0 * self.past, self.past[:, :0], self.venv.reset())
        return self.past

    def step_async(self, actions):
        self.actions = actions
        self.venv.step_async(actions)

    def step_wait(self):
        observations, rewards, ended, infos = self.venv.step_wait()
        for i in np.flatnonzero(ended):
            infos[i]["terminal_observation"] = self.pushed(
                self.past[i], self.actions[i], infos[i]["terminal_observation"]
            )
        going = ~ended[:, None]
        self.past = self.pushed(self.past * going, self.actions * going, observations)
        return self.past, rewards, ended, infos


def ppo(env_id, settings, memory, episodes, steps, seed):
    def make(count):
        envs = NativeVecEnv(gym.make_vec(env_id, count, autoreset_mode="SameStep", **settings))
        return RememberActions(envs, memory)

    # A stone's trial has no effect on the next, so nothing but its own reward should count.
    gamma = 0.0 if env_id == "EcoStone-v0" else 0.95
    model = PPO(
        "MlpPolicy",
        make(ENVS),
        n_steps=100,
        batch_size=800,
        n_epochs=6,
        gamma=gamma,
        learning_rate=lambda left: 2e-3 * left,
        policy_kwargs={"log_std_init": -1},
        seed=seed,
    )
    model.learn(steps)
    envs, total = make(LIVES), 0.0
    envs.seed(FRESH)
    observations = envs.reset()
    for _ in range(50 * episodes):
        observations, rewards, _, _ = envs.step(model.predict(observations, deterministic=True)[0])
        total += rewards.mean()
    return total


def champion(name, settings, seed, cut=()):
    experiment = Experiment.load(
        name, {f"env.{key}": value for key, value in settings.items()} | {"evolution.seed": seed, "ablation.cut": cut}
    )
    return evaluate(experiment, evolve(experiment, workers=1).champion, range(FRESH, FRESH + LIVES)).mean()


def report(name, scores):
    print(f"| {name} | {np.median(scores):.1f} | {min(scores):.1f} to {max(scores):.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=5_000_000, help="PPO's budget")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    seeds = range(arguments.seeds)
    for env_id, settings, memories in CASES:
        episodes = Experiment.load(ORGANISMS[env_id][0]).life.episodes
        print(f"\n{env_id} {settings}\n\n| Agent | Median | Range over seeds |\n|---|---|---|")
        for policy in ("random", "expert"):
            report(
                policy, [ecogym.score(env_id, policy, lives=LIVES, episodes=episodes, seed=FRESH, **settings).mean()]
            )
        for name in ORGANISMS[env_id]:
            report(name, [champion(name, settings, seed) for seed in seeds])
            if name == "forage-tracker":
                scores = [champion(name, settings, seed, ["memory", "predictor"]) for seed in seeds]
                report(f"{name}, evolved with no memory or predictor", scores)
        for memory in memories:
            scores = [ppo(env_id, settings, memory, episodes, arguments.steps, seed) for seed in seeds]
            report("PPO" if memory == 1 else f"PPO, last {memory} observations and the actions between", scores)
