"""The Gymnasium life: a batch of organisms, stepped beside any vector env that resets on the next step."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ecogym.errors import InputError
from ecogym.lanes import any_lane, lane_function
from ecogym.lanes.batch import Batch, load_block, only_where, store_block
from ecogym.lanes.kernels import array, kernel, open_block, view
from ecogym.lanes.operations import accumulate
from ecogym_agents.experiments.plan import Plan
from ecogym_agents.life.body import Body
from ecogym_agents.life.diary import PAGES, Diary, note_outcome, note_response


@lane_function
def _start_episode(body: Any) -> None:
    body.start_episode()


@lane_function
def _respond(body: Any) -> None:
    body.respond()


@lane_function
def _learn(body: Any) -> None:
    body.learn()


@kernel(
    array("intp", 2),
    view("float32", 2),
    view("float64"),
    view("bool_"),
    view("bool_"),
    array("float32", 2),
    array("float32", 2),
    array("float64", 2),
    PAGES,
)
def _advance(
    state: Any,
    constants: Any,
    slots: Any,
    observations: Any,
    rewards: Any,
    terminated: Any,
    truncated: Any,
    info: Any,
    actions: Any,
    fitness: Any,
    pages: Any,
) -> int:
    """Take in what a reset or step returned, and choose the next actions.

    Return 1 while any organism lives and 0 after that, or -1 if the shapes do not fit.
    """
    count, living = len(actions), False
    spare, size = open_block(state, constants, len(state) - 1), state.shape[1]
    if observations.shape != (count, len(spare.observation)) or not count == len(rewards) == len(terminated) == len(
        truncated
    ):
        return -1
    for block in range(len(state) - 1):
        body = open_block(state, constants, block)
        load_block(state, block, slots[0, : observations.shape[1]], observations)
        load_block(state, block, slots[1, :1], rewards[:, None])
        load_block(state, block, slots[2, :1], terminated[:, None])
        load_block(state, block, slots[3, :1], truncated[:, None])
        load_block(state, block, slots[4, : len(info)], info.T)
        stepped = body.in_episode  # elsewhere, the env has just reset, and the organism neither learns nor ages
        only_where(stepped, _learn, body, spare, size)
        accumulate(fitness, block, body.score())
        note_outcome(state, block, pages)
        ended = stepped & (body.terminated | body.truncated)
        body.in_episode &= ~ended
        body.dead |= ended & (body.episode >= body.last_episode)
        only_where(~stepped & ~body.dead, _start_episode, body, spare, size)
        only_where(body.in_episode, _respond, body, spare, size)
        note_response(state, block, pages)
        store_block(state, block, slots[5, : actions.shape[1]], actions)
        living |= any_lane(~body.dead)
    return int(living)


def live_stepwise(body: Body, batch: Batch, diary: Diary, envs: Any, seeds: NDArray[np.uint64]) -> None:
    """`envs` needs `reset`, `step` and `single_action_space`."""
    count, fields = batch.count, vars(body.info if diary.contents else body.visible)
    slots = batch.layout.slot_table(
        [body.observation], [body.reward], [body.terminated], [body.truncated], fields.values(), [body.motor.action]
    )
    advance, state, constants, totals, pages = (
        batch.compiled(_advance),
        batch.state,
        batch.constants,
        diary.totals,
        diary.pages,
    )
    space, shape = envs.single_action_space, (count, len(body.motor.action))
    convert = action_converter(space, count)
    values, keys = np.zeros((len(fields), count), np.float32), list(enumerate(fields))
    observations, info = envs.reset(seed=seeds.tolist())
    rewards, terminated, truncated = np.zeros(count), np.zeros(count, bool), np.zeros(count, bool)
    while True:
        if observations.ndim != 2 or observations.dtype != np.float32:
            observations = observations.astype(np.float32).reshape(len(observations), -1)
        for row, key in keys:
            values[row] = info.get(key, 0)
        actions = np.empty(shape, np.float32)
        living = advance(
            state, constants, slots, observations, rewards, terminated, truncated, values, actions, totals, pages
        )
        if living < 0:
            raise InputError(
                f"the env gave observations of shape {observations.shape}, which its space does not promise"
            )
        if not living:
            return
        observations, rewards, terminated, truncated, info = envs.step(convert(actions) if convert else actions)


def action_converter(space: Any, *batch: int) -> Callable[[Any], Any] | None:
    """The function from flat float32 actions to members of `space`, or None if they already are."""
    shape = (*batch, *space.shape)
    if space.dtype == np.float32 and len(space.shape) == 1:
        return None
    if isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating):
        return lambda actions: actions.reshape(shape).astype(space.dtype).clip(space.low, space.high)
    return lambda actions: np.rint(actions).reshape(shape).astype(space.dtype)


def make_envs(plan: Plan, count: int) -> gym.vector.VectorEnv:
    """Fresh envs, so that nothing that a wrapper remembers passes from one life to another."""
    habitat = plan.habitat
    if habitat.world:
        return gym.make_vec(habitat.spec, count, **habitat.keywords)
    # Other native vector envs, such as CartPole's, take no wrappers and share one random stream among their envs.
    makers = [lambda: _Retiring(habitat.make(disable_env_checker=True), plan.life.length)] * count
    return gym.vector.SyncVectorEnv(makers, copy=False)


class _Retiring(gym.Wrapper):
    """Stands still after its life's last episode, while the other lives in the vector env go on."""

    def __init__(self, env: gym.Env, episodes: int) -> None:
        super().__init__(env)
        self.episodes_left = episodes
        self.step = env.step  # type: ignore[method-assign]

    def reset(self, **keywords: Any) -> Any:
        self.episodes_left -= 1
        if self.episodes_left >= 0:
            self.first = self.env.reset(**keywords)
        else:
            self.step = lambda action: (self.first[0], 0.0, False, False, {})  # type: ignore[method-assign]
        return self.first
