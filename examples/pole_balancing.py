"""Cart-pole balancing as a world of our own, whose champion is then tried in Gymnasium's CartPole-v1.

The equations are those of Barto, Sutton and Anderson, "Neuronlike adaptive elements that can solve difficult learning
control problems" (1983), without friction.
"""

import math

import numpy as np
from gymnasium import spaces

import ecogym
from ecogym.lanes import number
from ecogym.worlds import World
from ecogym_agents import Experiment, evaluate, evolve

GRAVITY, CART_MASS, POLE_MASS, HALF_POLE, PUSH, TICK = 9.8, 1.0, 0.1, 0.5, 10.0, 0.02  # in m, kg and s
TRACK_END, FALLEN = 2.4, math.radians(12)
BOUNDS = np.float32([2 * TRACK_END, np.inf, 2 * FALLEN, np.inf])


class CartPole(World):
    observation_space = spaces.Box(-BOUNDS, BOUNDS)
    action_space = spaces.Discrete(2)  # push left or right
    render_fps = 50

    def __init__(self, settings):
        super().__init__(settings)
        self.x, self.speed, self.angle, self.spin = number(), number(), number(), number()

    def reset(self):
        self.x, self.speed = self.random.uniform(-0.05, 0.05), self.random.uniform(-0.05, 0.05)
        self.angle, self.spin = self.random.uniform(-0.05, 0.05), self.random.uniform(-0.05, 0.05)

    def sense(self):
        for i, value in enumerate((self.x, self.speed, self.angle, self.spin)):
            self.observation[i] = value

    def act(self, action):
        sin, cos, pole_share = math.sin(self.angle), math.cos(self.angle), POLE_MASS / (CART_MASS + POLE_MASS)
        force = PUSH if action == 1 else -PUSH
        drive = force * (1 / (CART_MASS + POLE_MASS)) + pole_share * HALF_POLE * self.spin**2 * sin
        tipping = (GRAVITY * sin - drive * cos) / (HALF_POLE * (4 / 3 - pole_share * cos**2))
        self.x += TICK * self.speed
        self.angle += TICK * self.spin
        self.speed += TICK * (drive - pole_share * HALF_POLE * tipping * cos)
        self.spin += TICK * tipping
        self.terminated = abs(self.x) > TRACK_END or abs(self.angle) > FALLEN
        return 1


ecogym.register("PoleBalancing-v0", CartPole, max_episode_steps=500)
SETTINGS = {"organism.kind": "feedforward", "life.episodes": 4}


def main(generations=50, seed=0):
    experiment = Experiment.load(
        "PoleBalancing-v0", SETTINGS | {"evolution.generations": generations, "evolution.seed": seed}
    )
    champion = evolve(experiment).champion
    trials = {"here": {}, "in CartPole-v1": {"env.id": "CartPole-v1"}}
    return {
        name: evaluate(experiment.replace(changes | {"life.episodes": 1}), champion, range(100)).mean()
        for name, changes in trials.items()
    }


if __name__ == "__main__":
    for name, steps in main().items():
        print(f"The champion balances for {steps:.1f} of 500 steps {name}")
