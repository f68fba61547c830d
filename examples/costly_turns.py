"""A wrapper around one of our worlds. costly_turns.toml uses it from a file, and `main` from Python."""

import functools

import gymnasium as gym

from ecogym_agents import Experiment, evolve, live


class CostlyTurns(gym.Wrapper):
    def __init__(self, env, cost):
        super().__init__(env)
        self.cost = cost

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward - self.cost * abs(float(action[0])), terminated, truncated, info


def main(generations=20):
    turning = {}
    for cost in (0.0, 1.0):
        changes = {
            "env.wrappers": [functools.partial(CostlyTurns, cost=cost)],
            "life.episodes": 4,
            "evolution.generations": generations,
        }
        experiment = Experiment.load("forage-blind", changes)
        turning[cost] = abs(
            live(experiment, evolve(experiment).champion, range(20), trace="action").trace["action"]
        ).mean()
        print(f"at a cost of {cost}, the champion turns {90 * turning[cost]:.1f}° a cycle")
    return turning


if __name__ == "__main__":
    main()
