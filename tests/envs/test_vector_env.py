import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as vector_wrappers
from hypothesis import given
from hypothesis import strategies as st

from ecogym.envs.vector import WorldVectorEnv
from support import ENV_IDS, SETTINGS

MOVES = ["step"] * 6 + ["reset", "seed", "seed list", "mask", "new life", "copy", "pickle", "assign"]


def pair(env_id, count, mode=AutoresetMode.NEXT_STEP, **settings):
    native = gym.make_vec(env_id, count, autoreset_mode=mode.value, **settings)
    return [native, gym.make_vec(env_id, count, "sync", {"autoreset_mode": mode}, **settings)]


def agree(results):
    assert data_equivalence(*results, exact=True), results
    return results[0]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("env_id", [*ENV_IDS, "Ladder-v0"])
@given(
    data=st.data(),
    count=st.sampled_from([1, 3, 33]),
    limit=st.integers(1, 5),
    moves=st.lists(st.sampled_from(MOVES), min_size=10, max_size=40),
)
def test_it_returns_exactly_what_sync_vector_env_does(env_id, mode, data, count, limit, moves):
    settings = data.draw(st.fixed_dictionaries({}, optional=SETTINGS[env_id]))
    both, rng = pair(env_id, count, mode, max_episode_steps=limit, **settings), np.random.default_rng(len(moves))
    agree([envs.reset(seed=2**64 - 2) for envs in both])
    while moves:
        move = moves.pop(0)
        if move == "step":
            actions = rng.normal(size=both[0].action_space.shape)
            actions = actions.clip(-1, 1).round().astype(int) if env_id == "Ladder-v0" else actions
            observations, _, terminated, truncated, _ = agree([envs.step(actions) for envs in both])
            assert observations in both[0].observation_space
            if mode is AutoresetMode.DISABLED and (ended := terminated | truncated).any():
                agree([envs.reset(options={"reset_mask": ended}) for envs in both])
        elif move == "new life":
            mask = np.arange(count) % 2 == 0
            agree([envs.reset(options={"reset_mask": mask, "new_life": True}) for envs in both])
        elif move == "copy":
            both[0] = copy.deepcopy(both[0])
        elif move == "pickle":
            both[0] = pickle.loads(pickle.dumps(both[0]))
        elif move == "assign":
            name = data.draw(st.sampled_from(list(SETTINGS[env_id])))
            value = data.draw(SETTINGS[env_id][name])
            for envs in both:
                envs.set_attr(name, [value] * count)
            assert both[0].get_attr(name) == both[1].get_attr(name)
            moves.insert(0, "step")  # until then, SyncVectorEnv holds observations of the world as it was
        else:
            seeds = {"reset": None, "seed list": [int(s) if s else None for s in rng.integers(3, size=count)]}.get(
                move, 5
            )
            mask = (rng.random(count) < 0.5) | (np.arange(count) == rng.integers(count))
            agree([envs.reset(seed=seeds, options={"reset_mask": mask} if move == "mask" else None) for envs in both])


def test_the_mode_belongs_to_the_instance():
    same, default = gym.make_vec("EcoGrid-v0", 2, autoreset_mode="SameStep"), gym.make_vec("EcoGrid-v0", 2)
    assert same.autoreset_mode is same.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    assert default.autoreset_mode is default.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP


def test_a_masked_reset_leaves_the_callers_options_alone():
    envs, options = gym.make_vec("EcoGrid-v0", 2), {"reset_mask": np.array([True, False])}
    envs.reset()
    envs.reset(options=options)
    assert options["reset_mask"].tolist() == [True, False]


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_returned_arrays_are_never_overwritten(env_id):
    envs = gym.make_vec(env_id, 5, autoreset_mode="SameStep", max_episode_steps=2)
    results = [envs.reset(seed=0)]
    copies = copy.deepcopy(results)
    for _ in range(5):
        results.append(envs.step(envs.action_space.sample()))
        copies.append(copy.deepcopy(results[-1]))
    agree([tuple(results), tuple(copies)])


def test_bad_calls_raise_and_change_nothing():
    both = pair("EcoGrid-v0", 3)
    for envs in both:
        envs.reset(seed=0)
    for actions in ([[0, 0], [0, 0], [0, np.nan]], np.zeros((2, 2), np.float32), np.zeros(6, np.float32)):
        with pytest.raises(ValueError, match="an action must be"):
            both[0].step(actions)
    for keywords in ({"seed": [1, 2]}, {"seed": [1, 2, -3]}, {"options": {"reset_mask": np.ones(2, bool)}}):
        with pytest.raises(ValueError):
            both[0].reset(**keywords)
    with pytest.raises(ValueError, match="vectorization_mode='sync'"):
        both[0].set_attr("food", [1, 2, 3])
    strided = np.linspace(-1, 1, 6, dtype=np.float32).reshape(2, 3).T
    agree([envs.step(strided) for envs in both])


def test_with_autoreset_disabled_a_truncated_env_must_be_reset():
    envs = gym.make_vec("EcoStone-v0", 2, autoreset_mode=AutoresetMode.DISABLED, max_episode_steps=1)
    envs.reset()
    envs.step([[0], [0]])
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([[0], [0]])


@pytest.mark.parametrize("settings", [{"num_envs": 0}, {"num_envs": 10**9}, {"num_envs": 10**6, "food": 2000}])
def test_sizes_past_the_limits_are_refused(settings):
    with pytest.raises(ValueError, match=r"from 1 to 1,000,000|the limit is 4 GiB"):
        gym.make_vec("EcoForage-v0", **settings)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_gymnasiums_vector_wrappers_work_as_on_sync(env_id):
    wrap = vector_wrappers
    both = [
        wrap.NormalizeReward(wrap.NormalizeObservation(wrap.RecordEpisodeStatistics(envs))) for envs in pair(env_id, 4)
    ]
    agree([envs.reset(seed=0) for envs in both])
    for _ in range(101):
        actions = both[0].action_space.sample()
        results = [envs.step(actions) for envs in both]
        agree([result[:4] for result in results])
    assert agree([result[4]["episode"]["l"] for result in results]).tolist() == [50] * 4


def test_call_gives_what_sync_vector_envs_does():
    both = pair("EcoForage-v0", 3, render_mode="rgb_array")
    agree([envs.call("reset", seed=4) for envs in both])
    agree([envs.reset(seed=0) for envs in both])
    for call in [
        ("set_wrapper_attr", "blind_probability", 0.9),
        ("blind_probability",),
        ("get_wrapper_attr", "food"),
        ("has_wrapper_attr", "food"),
        ("has_wrapper_attr", "wings"),
        ("render_mode",),
        ("render",),
        ("read_field", "food_x"),
    ]:
        agree([envs.call(*call) for envs in both])
    for name in ("observation_space", "action_space"):
        assert both[0].call(name) == both[0].get_attr(name) == both[1].call(name)
    places = agree([tuple(state.world.x for state in envs.call("snapshot")) for envs in both])
    assert len(set(places)) == 3 and both[0].blind_probability == 0.9


def test_call_refuses_what_it_cannot_do_for_each_env():
    envs = gym.make_vec("EcoForage-v0", 2)
    with pytest.raises(ValueError, match="no step for each env"):
        envs.call("step", [0])
    with pytest.raises(ValueError, match="food is not a method"):
        envs.call("food", 3)
    with pytest.raises(AttributeError, match="'wings'"):
        envs.call("wings")


def test_an_env_that_was_refused_can_be_closed_as_older_gymnasiums_do():
    envs = WorldVectorEnv.__new__(WorldVectorEnv)
    with pytest.raises(ValueError, match="num_envs = 0"):
        envs.__init__("ecogym.worlds.grid:Grid", 0)
    envs.close()
    assert envs.closed
