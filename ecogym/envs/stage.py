"""A world with what an env keeps beside it, and the kernels that reset and step it."""

from typing import Any

import numpy as np
from numba import types

from ecogym.lanes import Record, clip, flag, lane_function, number, row
from ecogym.lanes.batch import load_block, only_where, store_block
from ecogym.lanes.exports import first_lane, first_lanes
from ecogym.lanes.kernels import array, kernel, open_block, view
from ecogym.lanes.streams import WORLD, seed_lane
from ecogym.worlds import World

MAX_EPISODE_STEPS = 10_000_000
"""Cycles are counted in float32, which is exact only up to 2**24."""


class Stage(Record):
    """A world, its last action and reward, this episode's total reward and cycles, and the count of episodes."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.action = row(world.actions)
        self.reward, self.total = number(), number()
        self.episode, self.cycle = number(), number()
        self.terminated, self.truncated = flag(), flag()
        self.chosen = flag()


@lane_function
def _reset(stage: Any) -> None:
    stage.world.reset()
    stage.world.sense()
    stage.episode += 1.0
    stage.cycle = stage.reward = stage.total = 0.0
    for i in range(len(stage.action)):
        stage.action[i] = 0.0
    stage.truncated = False


@lane_function
def _step(stage: Any) -> None:
    for i in range(len(stage.action)):
        stage.action[i] = clip(stage.action[i], -1.0, 1.0)
    stage.reward = stage.world.act(stage.action)
    stage.world.sense()
    stage.total += stage.reward
    stage.cycle += 1.0


@lane_function
def _all_finite(values: Any) -> bool:
    finite = True
    for value in values.flat:
        finite &= np.isfinite(value)
    return finite


@kernel(types.intp, array("intp"), array("uint64"))
def seed_worlds(state: Any, constants: Any, stream: int, indices: Any, seeds: Any) -> None:
    """Seed the streams of the envs with these indices, which may be those of padding lanes."""
    for i in range(len(indices)):
        block, lane = divmod(indices[i], state.shape[2])
        seed_lane(state[block], stream, lane, seeds[i], WORLD)


@kernel(view("float32"), array("float32"))
def advance_one(state: Any, constants: Any, action: Any, observation: Any) -> Any:
    """Step a single env or, given an empty action, reset it. Return (the action was finite, reward, info)."""
    stage = open_block(state, constants, 0)
    finite = _all_finite(action)
    if len(action) == 0:
        _reset(stage)
    elif finite:
        for i in range(len(stage.action)):
            stage.action[i] = action[i]
        _step(stage)
    for i in range(len(observation)):
        observation[i] = first_lane(stage.world.observation[i])
    return finite, first_lane(stage.reward), first_lanes(stage.world.info)


@kernel(
    array("intp", 2),
    array("float32", 2),
    array("bool_"),
    types.float64,
    array("float32", 2),
    array("float64", 2),
    array("bool_", 2),
    nogil=True,
)
def advance_many(
    state: Any,
    constants: Any,
    slots: Any,
    actions: Any,
    chosen: Any,
    limit: float,
    observations: Any,
    numbers: Any,
    flags: Any,
) -> int:
    """Reset the `chosen` envs; or, if that is empty, reset the truncated ones and step the others.

    `slots` has a row for each array in turn. Return the number of envs now truncated, or -1 for a bad action.
    """
    if not _all_finite(actions):
        return -1
    spare, size, stepping = open_block(state, constants, len(state) - 1), state.shape[1], len(chosen) == 0
    for block in range(len(state) - 1):
        stage = open_block(state, constants, block)
        if stepping:
            load_block(state, block, slots[0, : actions.shape[1]], actions)
            stage.chosen = stage.truncated
            only_where(~stage.chosen, _step, stage, spare, size)
            stage.truncated = stage.cycle >= limit
        else:
            load_block(state, block, slots[1, :1], chosen[:, None])
        only_where(stage.chosen, _reset, stage, spare, size)
        store_block(state, block, slots[2, : observations.shape[1]], observations)
        store_block(state, block, slots[3, : len(numbers)], numbers.T)
        store_block(state, block, slots[4, : len(flags)], flags.T)
    truncated = 0
    for i in range(flags.shape[1]):
        truncated += flags[1, i]
    return truncated
