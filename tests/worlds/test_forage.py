import gymnasium as gym
import numpy as np
import pytest

import ecogym
from support import arranged


def forager(food, x=50, y=50, heading=0, **settings):
    xs, ys = zip(*food, strict=True)
    state = {"x": x, "y": y, "heading": heading, "food_x": xs, "food_y": ys}
    return arranged("EcoForage-v0", state, **{"food": len(food), "blind_probability": 0} | settings)


@pytest.mark.parametrize(
    ("food", "reading"),
    [
        pytest.param([(60, 50)], 0.5, id="dead ahead"),
        pytest.param([(50, 60)], 0.8, id="90° left"),
        pytest.param([(50, 40)], 0.2, id="90° right"),
        pytest.param([(60, 60)], 0.65, id="45° left"),
        pytest.param([(49.99, 60)], 0.0, id="just behind"),
        pytest.param([(45, 50), (90, 90), (70, 30)], 0.35, id="the nearest in view, not the nearest"),
    ],
)
def test_the_observation_is_the_bearing_of_the_nearest_food_in_view(food, reading):
    observation, _, _, _, info = forager(food, step_length=0).step([0])
    assert observation == pytest.approx([reading], abs=1e-6)
    assert info == {"blind": False, "clear_observation": observation[0]}


@pytest.mark.parametrize(("action", "x", "y"), [(0, 50.5, 50), (1, 50, 50.5), (-1, 50, 49.5), (2 / 3, 50.25, 50.433)])
def test_it_turns_and_then_advances(action, x, y):
    env = forager([(0, 0)])
    env.step([action])
    world = env.snapshot().world
    assert (world.x, world.y, world.heading) == pytest.approx((x, y, action / 4), abs=1e-4)


def test_all_food_within_reach_is_eaten_seen_or_not_and_reappears():
    env = forager([(52.49, 50), (49, 50), (52.51, 50)])
    assert env.step([0])[1] == 2
    moved = env.snapshot().world.food_x != np.float32([52.49, 49, 52.51])
    assert moved.tolist() == [True, True, False]


def test_a_wall_stops_the_move_but_not_the_heading():
    env = forager([(0, 0)], x=99.9, heading=1 / 8)
    env.step([0])
    world = env.snapshot().world
    assert (world.x, world.y, world.heading) == pytest.approx((100, 50 + 0.5 / 2**0.5, 1 / 8), abs=1e-4)


def test_blind_cycles_come_at_the_set_rate_with_uniform_noise_even_on_the_first_cycle():
    envs = gym.make_vec("EcoForage-v0", 20_000, noise_range=[0.2, 0.6])
    observations, info = envs.reset(seed=0)
    blind = info["blind"]
    assert blind.mean() == pytest.approx(0.3, abs=0.01)
    assert np.quantile(observations[blind], [0, 0.25, 0.5, 1]) == pytest.approx([0.2, 0.3, 0.4, 0.6], abs=0.01)
    assert np.array_equal(observations[~blind, 0], info["clear_observation"][~blind])


def test_the_space_widens_to_hold_noise_and_the_reading_for_nothing():
    envs = gym.make_vec("EcoForage-v0", 2000, food=0, noise_range=[-1, 1], nothing_in_view=0.5)
    observations, info = envs.reset(seed=0)
    assert observations in envs.observation_space and observations.min() < -0.95
    assert set(observations[~info["blind"], 0]) == set(info["clear_observation"]) == {0.5}
    assert gym.make("EcoForage-v0", nothing_in_view=-0.5).observation_space == gym.spaces.Box(-0.5, 1, (1,))
    with pytest.raises(ValueError, match="would change the env's spaces"):
        gym.make("EcoForage-v0").unwrapped.noise_range = (-1, 1)


@pytest.mark.parametrize(("nothing", "turns"), [(0.9, [0, -1, 0]), (0.5, [0, 0, 0])])
def test_the_expert_searches_only_where_it_can_tell_that_nothing_is_in_view(nothing, turns):
    act = ecogym.expert(gym.make("EcoForage-v0", nothing_in_view=nothing))
    assert act(np.float32([[0], [0.9], [0.5]])).ravel().tolist() == turns


def test_the_expert_follows_its_table():
    act = ecogym.expert(gym.make("EcoForage-v0"))
    assert act(np.float32([[0], [0.1], [0.9], [0.56], [0.8], [0.2]])).ravel() == pytest.approx(
        [-1, 0, 0, 0.2, 0.4, -0.4]
    )


@pytest.mark.parametrize(
    ("policy", "blind", "food"), [("random", 0.3, 9.7), ("expert", 0.3, 99.9), ("expert", 0.6, 73.5)]
)
def test_fixed_policies_eat_what_an_independent_implementation_found(policy, blind, food):
    scores = ecogym.score("EcoForage-v0", policy, lives=400, blind_probability=blind)
    assert scores.mean() == pytest.approx(food, abs=4 * scores.std() / 20)
