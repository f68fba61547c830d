import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence

from ecogym import InputError
from support import ENV_IDS, refusal

every_world = pytest.mark.parametrize("env_id", ENV_IDS)


def play(env, steps=60):
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, *env.action_space.shape)).astype(np.float32)
    return [env.step(action) for action in actions]


def started(env_id, seed=0, **settings):
    env = gym.make(env_id, **settings)
    env.reset(seed=seed)
    return env


def same(a, b):
    return data_equivalence(tuple(a), tuple(b), exact=True)


@every_world
def test_gymnasiums_checker_passes_with_no_warning(env_id):
    with warnings.catch_warnings(action="error"):
        check_env(gym.make(env_id).unwrapped)


@every_world
def test_the_spec_survives_json(env_id):
    spec = gym.make(env_id).spec
    assert same(play(started(EnvSpec.from_json(spec.to_json()))), play(started(env_id)))


@every_world
def test_episodes_end_by_truncation_with_plain_python_values(env_id):
    steps = play(started(env_id), 50)
    assert [step[3] for step in steps] == [False] * 49 + [True]
    for _, reward, terminated, _, info in steps:
        assert type(reward) is float and terminated is False
        assert {type(value) for value in info.values()} <= {float, bool}


@pytest.mark.parametrize("env_id", ENV_IDS[:2])
@pytest.mark.slow
def test_a_continuing_task_keeps_its_heading_exact_for_a_million_turns(env_id):
    envs = gym.make_vec(env_id, 1, max_episode_steps=-1, food=1)
    envs.reset(seed=0)
    start, left = envs.snapshot().world.heading, np.ones(envs.action_space.shape, np.float32)
    assert not any(envs.step(left)[3][0] for _ in range(1_000_000))
    assert envs.snapshot().world.heading == pytest.approx(start, abs=1e-6)


@every_world
@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.longdouble, ">f4", np.int8, np.uint64, bool])
def test_an_action_may_have_any_real_dtype_or_stride(env_id, dtype):
    size = gym.make(env_id).action_space.shape[0]
    expected = started(env_id).step(np.ones(size, np.float32))
    assert same(started(env_id).step(np.ones(size, dtype)), expected)
    assert same(started(env_id).step(np.broadcast_to(np.float32(1), size)), expected)
    assert same(started(env_id).step(np.float32([1, 0, 1, 0])[: 2 * size : 2]), expected)


@every_world
@pytest.mark.parametrize("value", [7, 1e300, -1e300])
def test_an_action_out_of_range_is_clipped(env_id, value):
    size = gym.make(env_id).action_space.shape[0]
    assert same(started(env_id).step([value] * size), started(env_id).step([np.sign(value)] * size))


@every_world
def test_a_bad_action_raises_and_changes_nothing(env_id):
    env = started(env_id)
    size = env.action_space.shape[0]
    for bad in (
        [np.nan] * size,
        np.full(size, np.inf, np.float32),
        [0] * 3,
        [],
        0.5,
        [[0] * size],
        ["1"] * size,
        None,
        [1j] * size,
        [[1], 2],
    ):
        with pytest.raises(ValueError, match="an action must be"):
            env.step(bad)
    assert same(play(env), play(started(env_id)))


@every_world
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_identically_and_independently(env_id, duplicate):
    env = started(env_id)
    play(env, 7)
    twin = duplicate(env)
    assert same([*play(env), env.reset()], [*play(twin), twin.reset()])


@every_world
def test_all_of_a_large_seeds_bits_count(env_id):
    seeds = [0, 1, 2**32, 2**64 - 1, 2**64, 2**64 + 1, 2**65, 10**5000]
    assert len({repr(play(started(env_id, seed))) for seed in seeds}) == len(seeds)


def test_neighbouring_seeds_are_unrelated():
    weights = gym.make_vec("EcoStone-v0", 40_000).reset(seed=0)[0][:, 0]
    assert abs(np.corrcoef(weights[1:], weights[:-1])[0, 1]) < 0.02


def test_unseeded_envs_differ_unless_given_the_same_generator():
    def episode(generator):
        env = gym.make("EcoGrid-v0")
        if generator:
            env.np_random = generator
        return repr([env.reset(), *play(env)])

    assert episode(None) != episode(None)
    assert episode(np.random.default_rng(1)) == episode(np.random.default_rng(1))


def test_stepping_before_a_reset_is_refused():
    with pytest.raises(gym.error.ResetNeeded):
        gym.make("EcoForage-v0").unwrapped.step([0])


def test_an_assigned_setting_takes_effect_in_mid_episode():
    env = started("EcoForage-v0", blind_probability=0)
    before = env.unwrapped.snapshot().world.food_x
    env.set_wrapper_attr("blind_probability", 1)
    assert np.array_equal(env.unwrapped.snapshot().world.food_x, before)
    assert all(step[4]["blind"] for step in play(env))
    assert env.get_wrapper_attr("blind_probability") == 1


@pytest.mark.parametrize("env_id", ENV_IDS[:2])
@pytest.mark.parametrize("change", [{"food": 50}, {"size": 9}])
def test_assigning_food_or_size_lays_the_world_out_afresh(env_id, change):
    env = started(env_id)
    setattr(env.unwrapped, *next(iter(change.items())))
    world = env.unwrapped.snapshot().world
    assert len(set(zip(world.food_x, world.food_y, strict=True))) == world.settings.food
    assert world.food_x.max() <= world.settings.size
    env.reset(seed=0)
    assert same(play(env), play(started(env_id, **change)))


def test_a_bad_assignment_raises_and_changes_nothing():
    env = started("EcoForage-v0")
    with pytest.raises(ValueError, match="blind_probability = 2: must be less than or equal to 1"):
        env.unwrapped.blind_probability = 2
    with pytest.raises(AttributeError, match="did you mean 'blind_probability'"):
        env.unwrapped.blind_probabilty = 1
    assert same(play(env), play(started("EcoForage-v0")))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fod": 3}, "did you mean 'food'"),
        ({"food": 10**9}, "2000"),
        ({"size": np.nan}, "finite"),
        ({"food": True}, "number"),
        ({"noise_range": [1, 0]}, "low <= high"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        gym.make("EcoForage-v0", **settings)


@pytest.mark.parametrize(
    "make", [gym.make, gym.make_vec, lambda *given, **more: gym.make_vec(*given, 2, "sync", **more)]
)
def test_an_unknown_keyword_is_also_the_type_error_that_python_would_raise(make):
    with pytest.raises(TypeError) as caught:
        make("EcoForage-v0", size=50, fod=3)
    message = "unknown setting 'fod'; did you mean 'food'? (unexpected keyword argument 'fod')"
    assert isinstance(caught.value, InputError) and str(caught.value) == message
    assert str(pickle.loads(pickle.dumps(caught.value))) == message


def test_a_bad_value_is_not_taken_for_an_unknown_keyword():
    with pytest.raises(InputError) as caught:
        gym.make("EcoForage-v0", food=-1)
    assert not isinstance(caught.value, TypeError)


def test_the_command_names_an_unknown_keyword_without_gymnasiums_additions():
    assert refusal("play", "EcoForage-v0", "--set", "env.fod=3") == (
        "error: EcoForage-v0: unknown setting 'fod'; did you mean 'food'? (unexpected keyword argument 'fod')"
    )
