import copy
import importlib
import os
import pickle
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st

import ecogym.rendering
from ecogym import InputError
from ecogym.rendering.canvas import BLUE, GREEN, ORANGE
from ecogym.rendering.stone import STONE
from support import ENV_IDS, SETTINGS, arranged, python

every_world = pytest.mark.parametrize("env_id", ENV_IDS)


def picture(env_id, state, action, **settings):
    env = arranged(env_id, state, render_mode="rgb_array", **settings)
    env.step(action)
    return env.render()


def pixels(frame, colour, right=390, bottom=400):
    """The (x, y) of each pixel of this colour, left of the notes."""
    return np.argwhere((frame[:bottom, :right] == colour).all(axis=-1))[:, ::-1]


@pytest.mark.parametrize("size", [10, 100, 5000])
def test_forage_draws_food_and_organism_where_they_are(size):
    state = {"x": 0.75 * size, "y": 0.25 * size, "heading": 0, "food_x": 0.25 * size, "food_y": 0.875 * size}
    frame = picture("EcoForage-v0", state, [0], size=size, food=1, step_length=0, blind_probability=0)
    # The floor runs from pixel 24 to 376, with y upward.
    assert pixels(frame, GREEN).mean(axis=0) == pytest.approx([112, 68], abs=1)
    assert pixels(frame, BLUE).mean(axis=0) == pytest.approx([288, 288], abs=2)
    assert pixels(frame, BLUE)[:, 0].max() > 295


def test_a_blind_frame_has_a_border_and_shows_the_false_bearing():
    state = {"x": 50, "y": 50, "heading": 0, "food_x": 90, "food_y": 50}
    sighted, blind = (
        picture("EcoForage-v0", state, [0], food=1, step_length=0, blind_probability=p, noise_range=[0.8, 0.8])
        for p in (0, 1)
    )
    assert not len(pixels(sighted, ORANGE, 600, 300))
    assert tuple(blind[200, 17]) == ORANGE
    ray = pixels(blind[24:376, 24:376], ORANGE) + 24
    assert ray[:, 0].mean() == pytest.approx(200, abs=1) and ray[:, 1].max() < 200  # straight to its left


def test_the_grid_draws_a_move_across_the_seam_at_both_edges_and_not_between():
    state = {"x": 38, "y": 10, "heading": 0, "food_x": 3, "food_y": 20}
    moved, stayed = (
        picture("EcoGrid-v0", state | start, action, food=1) for start, action in (({}, [0, 1]), ({"x": 3}, [0, -1]))
    )
    # The board runs from pixel 20 to 380, nine to a cell.
    assert pixels(moved, BLUE).mean(axis=0) == pytest.approx([51.5, 285.5], abs=2)
    assert tuple(moved[195, 51]) == GREEN
    changed = np.flatnonzero((moved != stayed)[280:292].any(axis=(0, 2)))
    assert changed.min() < 23 and changed.max() > 377 and not ((changed > 60) & (changed < 360)).any()


@pytest.mark.parametrize(("action", "landing", "label"), [(0, 0.5, BLUE), (1, 1.0, ORANGE), (-1, 0, None)])
def test_the_stone_lies_where_it_landed_under_the_right_label(action, landing, label):
    frame = picture("EcoStone-v0", {"observation": [0.1, 0.5]}, [action])
    assert np.median(pixels(frame, STONE, 600, 244)[:, 0]) == pytest.approx(74 + landing * 486 / 1.15, abs=1)
    assert [colour for colour in (BLUE, ORANGE) if len(pixels(frame[66:92, 480:], colour))] == [label] * bool(label)


@every_world
@given(
    data=st.data(), moves=st.lists(st.sampled_from(["step"] * 4 + ["reset", "copy", "pickle", "close"]), max_size=12)
)
def test_rendering_changes_nothing_and_a_copy_draws_the_same(env_id, data, moves):
    settings = data.draw(st.fixed_dictionaries({}, optional=SETTINGS[env_id]))
    drawn, twin, unseen = (gym.make(env_id, render_mode=mode, **settings) for mode in ("rgb_array", "rgb_array", None))
    rng = np.random.default_rng(0)
    for move in ["reset", *moves]:
        if move == "step":
            action = rng.normal(size=drawn.action_space.shape)
            results = [env.step(action) for env in (drawn, twin, unseen)]
            assert data_equivalence(results[0], results[2], exact=True) and results[0][0] in drawn.observation_space
        elif move in ("reset", "close"):
            for _ in range(2 * (move == "close")):
                twin.close()
            for env in (drawn, twin, unseen):
                env.reset(seed=len(moves))
        else:
            twin = copy.deepcopy(twin) if move == "copy" else pickle.loads(pickle.dumps(twin))
        assert np.array_equal(drawn.render(), twin.render())


@every_world
def test_the_vector_env_draws_what_separate_envs_do(env_id):
    both = [gym.make_vec(env_id, 3, mode, render_mode="rgb_array", max_episode_steps=4) for mode in (None, "sync")]
    for envs in both:
        envs.reset(seed=0)
    for _ in range(7):
        actions = both[0].action_space.sample()
        for envs in both:
            envs.step(actions)
        assert np.array_equal(*(envs.render() for envs in both))


def test_pygame_loads_at_the_first_picture_silently_and_starts_no_display_or_mixer():
    script = """import sys, gymnasium as gym
env = gym.make("ecogym:EcoStone-v0", render_mode="rgb_array")
env.reset(), env.step([0])
assert "pygame" not in sys.modules
env.render()
import pygame
assert not pygame.mixer.get_init() and not pygame.display.get_init()"""
    assert python("-c", script, env={"SDL_VIDEODRIVER": "none"}).stdout == ""


def test_rendering_survives_another_library_quitting_pygame():
    import pygame

    drawn, shown = (gym.make("EcoStone-v0", render_mode=mode, throw_cost=0.123) for mode in ("rgb_array", "human"))
    for env in (drawn, shown):
        env.reset(seed=0)
    before = drawn.render()
    pygame.quit()
    pygame.init()
    for env in (drawn, shown):
        env.step([0.777])
    assert not np.array_equal(before, drawn.render())
    shown.close()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_human_mode_points_to_rgb_array(monkeypatch):
    for name in {"SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR"} & os.environ.keys():
        monkeypatch.delenv(name)
    done = python(
        "-c", "import gymnasium as gym; gym.make('ecogym:EcoStone-v0', render_mode='human').reset()", check=False
    )
    assert "there is no display" in done.stderr and "rgb_array" in done.stderr


def test_gymnasiums_rendering_wrappers_work():
    def stepped(wrap):
        env = wrap(gym.make("EcoForage-v0", render_mode="rgb_array"))
        env.reset(seed=0)
        return env, env.step([0])[0]

    plain = stepped(lambda env: env)[0]
    plain.reset(seed=0), plain.render(), plain.step([0])
    assert np.array_equal(stepped(gym.wrappers.AddRenderObservation)[1], plain.render())
    shown, _ = stepped(gym.wrappers.HumanRendering)
    assert shown.window.get_size() == (600, 400)
    shown.close()


def test_record_video_works(tmp_path):
    pytest.importorskip("moviepy", reason='needs pip install ".[rl]"')
    env = gym.wrappers.RecordVideo(gym.make("EcoGrid-v0", render_mode="rgb_array"), str(tmp_path / "videos"))
    env.reset(seed=0)
    for _ in range(5):
        env.step([0, 0])
    env.close()
    assert next(tmp_path.glob("videos/*.mp4")).stat().st_size > 5000


def test_gymnasiums_play_works():
    import pygame
    from gymnasium.utils.play import play

    actions = []

    def press_then_quit(_before, _after, action, *_):
        actions.append(action[0])
        pygame.event.post(
            pygame.Event(pygame.KEYDOWN, key=pygame.K_a) if len(actions) == 1 else pygame.Event(pygame.QUIT)
        )

    env = gym.make("EcoForage-v0", render_mode="rgb_array")
    play(env, keys_to_action={"a": np.float32([1])}, noop=np.float32([0]), callback=press_then_quit, fps=100)
    assert actions == [0, 1]


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("def init(): ...", "the package pygame has replaced it"),
        ("", "its files have been removed"),
        ("raise ImportError('no\\nSDL')", r"it cannot be imported \(no SDL\)"),
    ],
)
def test_a_spoiled_pygame_ce_is_named_with_its_remedy(source, problem, monkeypatch, tmp_path):
    (tmp_path / "pygame.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "pygame")
    with pytest.raises(InputError, match=f"^drawing needs pygame-ce, but {problem}; run `pip uninstall -y pygame"):
        importlib.reload(ecogym.rendering)
