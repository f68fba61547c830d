import gymnasium as gym
import numpy as np
import pytest

import ecogym
from ecogym.rendering.grid import BOARD
from support import arranged

STAY = [0, -1]
FARTHEST = 20 * 2**0.5


def forager(food, x=20, y=20, heading=0, **settings):
    xs, ys = zip(*food, strict=True)
    return arranged(
        "EcoGrid-v0", {"x": x, "y": y, "heading": heading, "food_x": xs, "food_y": ys}, food=len(food), **settings
    )


def place(env):
    world = env.snapshot().world
    return world.x, world.y


@pytest.mark.parametrize(
    ("at", "food", "angle", "distance"),
    [
        pytest.param((20, 20), [(25, 20)], 0.5, 5, id="ahead"),
        pytest.param((20, 20), [(20, 23)], 0.75, 3, id="left"),
        pytest.param((20, 20), [(17, 17)], 0.125, 18**0.5, id="behind on the right"),
        pytest.param((39, 0), [(30, 0), (1, 38)], 0.375, 8**0.5, id="across both seams"),
        pytest.param((0, 0), [(20, 20)], 0.125, FARTHEST, id="an offset of 20 is -20"),
        pytest.param((20, 20), [(20, 17), (20, 23)], 0.25, 3, id="the first placed wins a tie"),
        pytest.param((20, 20), [(20, 23), (20, 17)], 0.75, 3, id="the other way round"),
    ],
)
def test_the_observation_is_the_nearest_foods_angle_and_distance(at, food, angle, distance):
    assert forager(food, *at).step(STAY)[0] == pytest.approx([angle, distance / FARTHEST], abs=1e-6)


@pytest.mark.parametrize(
    ("action", "landing"),
    [([0, 0], (23, 20)), ([0, -1], (20, 20)), ([0, -0.81], (20, 20)), ([1, 1], (20, 25)), ([-0.5, 1], (24, 16))],
)
def test_it_turns_and_strides_with_halves_rounding_up(action, landing):
    env = forager([(0, 0)])
    env.step(action)
    assert place(env) == landing


def test_a_stride_of_zero_still_turns():
    assert forager([(20, 23)]).step([1, -1])[0][0] == pytest.approx(0.5)


@pytest.mark.parametrize(("start", "heading", "landing"), [((38, 5), 0, (3, 5)), ((5, 1), -0.25, (5, 36))])
def test_it_moves_across_the_seam(start, heading, landing):
    env = forager([landing], *start, heading)
    assert env.step([0, 1])[1] == 1
    assert place(env) == landing


@pytest.mark.parametrize(
    ("border", "start", "heading", "landing", "then"),
    [
        ("stop", (38, 5), 0, (39, 5), 0),
        ("turn", (38, 5), 0, (39, 5), -0.5),
        ("turn", (34, 5), 0, (39, 5), 0),
        ("turn", (5, 1), -0.125, (9, 0), 0.375),
    ],
)
def test_a_wall_stops_a_move_and_may_reverse_the_heading(border, start, heading, landing, then):
    env = forager([landing], *start, heading, border=border)
    assert env.step([0, 1])[1] == 1
    assert (place(env), env.snapshot().world.heading) == (landing, then)


def test_with_walls_sensing_does_not_wrap():
    assert forager([(39, 39)], 0, 0, border="stop").step(STAY)[0] == pytest.approx([0.625, 1], abs=1e-6)
    assert forager([(1, 0), (30, 0)], 39, 0, border="stop").step(STAY)[0][1] == pytest.approx(9 / (39 * 2**0.5))


@pytest.mark.parametrize("border", ["turn", "stop"])
def test_the_expert_copes_with_walls_which_are_drawn(border):
    assert ecogym.score("EcoGrid-v0", "expert", episodes=100, border=border).mean() > 995
    envs = [gym.make("EcoGrid-v0", render_mode="rgb_array", border=each) for each in ("torus", border)]
    open_edge, wall = (env.reset(seed=0) and env.render()[BOARD.centery, BOARD.left - 2] for env in envs)
    assert wall.max() < 80 < open_edge.min()


def test_only_the_landing_cell_is_eaten():
    assert forager([(22, 20)]).step([0, 1])[1] == 0


def test_after_the_last_food_nothing_is_sensed_or_eaten_again():
    env = forager([(23, 20)])
    observation, reward, terminated, _, _ = env.step([0, 0])
    assert (observation.tolist(), reward, terminated) == ([0.5, 1], 1, False)
    assert env.step(STAY)[1] == 0


def test_a_full_grid_has_food_on_every_cell_but_the_start():
    env = gym.make("EcoGrid-v0", size=5, food=24).unwrapped
    for seed in range(20):
        env.reset(seed=seed)
        world = env.snapshot().world
        assert set(zip(world.food_x, world.food_y, strict=True)) == set(np.ndindex(5, 5)) - {place(env)}
        assert place(env) == (2, 2)


def test_food_is_uniform_over_the_other_cells():
    envs = gym.make_vec("EcoGrid-v0", 8000, size=3, food=4)
    envs.reset(seed=0)
    cells = envs._batch.read(envs.world.food_x) + 3 * envs._batch.read(envs.world.food_y)
    assert np.bincount(cells.astype(int).ravel()) / 8000 == pytest.approx([0.5] * 4 + [0] + [0.5] * 4, abs=0.02)


def test_a_grid_too_small_for_its_food_is_refused():
    with pytest.raises(ValueError, match="food = 9: a grid of size 3 has room for at most 8"):
        gym.make("EcoGrid-v0", size=3, food=9)


def test_fixed_policies_eat_what_an_independent_implementation_found():
    assert (ecogym.score("EcoGrid-v0", "expert", episodes=100) == 1000).all()
    scores = ecogym.score("EcoGrid-v0", "random", lives=400, episodes=100)
    assert scores.mean() == pytest.approx(27.4, abs=4 * scores.std() / 20)
