"""An organism joined to an env's observations and actions. Every driver lives a cycle through these methods."""

import numpy as np
from gymnasium import spaces

from ecogym.lanes import Lanes, Record, clip, fill, flag, fma, minimum, number, row, where
from ecogym.lanes.rows import read_only
from ecogym.worlds import Info, World
from ecogym_agents.experiments.plan import Plan


class Body(Record):
    """With a `world`, it shares that world's observation and info; with none, a driver writes them."""

    def __init__(self, plan: Plan, world: World | None) -> None:
        habitat = plan.habitat
        self.world, self.organism = world, plan.organism
        self.observation = world.observation if world else row(habitat.observations)
        self.info = (
            world.info
            if world
            else Info(**{key: flag() if kind == "flag" else number() for key, kind in habitat.info.items()})
        )
        self.visible = Info(**{key: getattr(self.info, key) for key in plan.organism.reads})
        self.output = row(habitat.outputs)
        self.driving = plan.driver.output if plan.driver else self.output
        space = habitat.action_space
        self.motor = Stretch(space) if isinstance(space, spaces.Box) else Choice(space)
        self.reward, self.episode, self.cycle = number(), number(-1), number()
        self.steps, self.infancy = habitat.steps, plan.life.infancy
        # What a driver keeps where episodes end at different times.
        self.last_episode = number(plan.life.length - 1)
        self.terminated, self.truncated = flag(), flag()
        self.in_episode, self.dead = flag(), flag()

    def start_episode(self) -> None:
        self.episode += 1.0
        self.in_episode = True
        self.organism.start_episode()

    def respond(self) -> None:
        self.cycle = self.organism.age
        fill(self.output, self.organism.act(read_only(self.observation), self.visible))
        self.motor.move(self.driving)

    def learn(self) -> None:
        self.organism.learn(read_only(self.observation), self.reward, self.visible)
        self.organism.age += 1.0

    def score(self) -> Lanes:
        """What the last reward adds to fitness."""
        return where(self.in_episode & (self.episode >= self.infancy), self.reward, 0.0)


class Stretch(Record):
    """Outputs in [0, 1], stretched over a Box. A side with no bound is put 2 from the other, or at ±1."""

    def __init__(self, space: spaces.Box) -> None:
        low, high = space.low.astype(float).ravel(), space.high.astype(float).ravel()
        low = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high - 2, -1))
        high = np.where(np.isfinite(high), high, low + 2)
        self.low, self.span, self.high = row(len(low), low), row(len(low), high - low), row(len(low), high)
        self.action = row(len(low))

    def move(self, outputs: Lanes) -> None:
        for i in range(len(self.action)):
            self.action[i] = minimum(fma(clip(outputs[i], 0.0, 1.0), self.span[i], self.low[i]), self.high[i])


class Choice(Record):
    """The first of the highest outputs, as a member of a Discrete."""

    def __init__(self, space: spaces.Discrete) -> None:
        self.first = int(space.start)
        self.action = row(1)

    def move(self, outputs: Lanes) -> None:
        highest, choice = outputs[0], 0.0
        for i in range(1, len(outputs)):
            higher = outputs[i] > highest
            highest, choice = where(higher, outputs[i], highest), where(higher, i, choice)
        self.action[0] = choice + self.first
