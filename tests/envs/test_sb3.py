import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import ecogym
from ecogym import InputError
from support import ENV_IDS

pytest.importorskip("stable_baselines3", reason='needs pip install ".[rl]"')

from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

from ecogym.sb3 import NativeVecEnv


def native(env_id, count=3, **settings):
    return NativeVecEnv(gym.make_vec(env_id, count, autoreset_mode="SameStep", **settings))


def pair(env_id, count=3, **settings):
    return [native(env_id, count, **settings), DummyVecEnv([lambda: gym.make(env_id, **settings)] * count)]


def agree(results):
    assert data_equivalence(*results, exact=True), results
    return results[0]


def run(both, steps):
    agree([envs.reset() for envs in both])
    both[0].action_space.seed(0)
    infos = []
    for _ in range(steps):
        agree([envs.unwrapped.reset_infos for envs in both])
        actions = np.array([both[0].action_space.sample() for _ in range(both[0].num_envs)])
        infos += agree([envs.step(actions) for envs in both])[3]
    return infos


@pytest.mark.parametrize("env_id", [*ENV_IDS, "Ladder-v0"])
def test_it_returns_exactly_what_dummy_vec_env_does(env_id):
    both = pair(env_id, max_episode_steps=3)
    for envs in both:
        envs.seed(5)
    ends = {info["TimeLimit.truncated"] for info in run(both, 30) if "terminal_observation" in info}
    assert ends == ({True, False} if env_id == "Ladder-v0" else {True})
    run(both, 4)  # the seeds were for one reset only


def test_each_env_gets_its_own_options_for_one_reset():
    both, options = pair("Ladder-v0"), [{"new_life": True}, {}, {"new_life": False}]
    for envs in both:
        envs.seed(0)
    for given, lives in [(options, [1, 1, 1]), (options, [2, 1, 1]), (None, [2, 1, 1]), (options[0], [3, 2, 2])]:
        for envs in both if given else ():
            envs.set_options(given)
        run(both, 2)
        assert [info["lives"] for info in both[0].reset_infos] == lives
    for bad, message in [({"new_lives": True}, "did you mean 'new_life'"), (options[:2], "2 sets of options")]:
        both[0].set_options(bad)
        with pytest.raises(InputError, match=message):
            both[0].reset()


def test_attributes_methods_and_pictures_are_those_of_separate_envs():
    both = pair("EcoStone-v0", 2, render_mode="rgb_array")
    for envs in both:
        envs.seed(0)
        envs.env_method("set_wrapper_attr", "hit_radius", 0.5)
    both[0].set_attr("strength_range", (0.5, 2), indices=[1, 0])
    both[1].env_method("set_wrapper_attr", "strength_range", (0.5, 2))
    run(both, 5)
    assert agree([envs.get_attr("hit_radius", 1) for envs in both]) == [0.5]
    assert both[0].get_attr("action_space") == both[1].get_attr("action_space")
    assert agree([[envs.has_attr("levels"), envs.has_attr("wings")] for envs in both]) == [True, False]
    agree([envs.env_method("read_field", "strength", indices=-1) for envs in both])
    agree([envs.env_method("render", indices=[1]) for envs in both])
    agree([envs.render() for envs in both])


def test_a_change_to_only_some_envs_is_refused():
    envs = native("EcoStone-v0")
    with pytest.raises(InputError, match="changes all its envs together"):
        envs.set_attr("levels", 5, indices=[0, 0, 1])
    with pytest.raises(InputError, match="changes all its envs together"):
        envs.env_method("reset", indices=0)
    with pytest.raises(InputError, match="from 0 to 2"):
        envs.get_attr("levels", 3)
    assert envs.get_attr("levels") == [10] * 3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gym.make_vec("EcoStone-v0", 2), "'NextStep': Stable-Baselines3 needs 'SameStep'"),
        (lambda: gym.make_vec("EcoStone-v0", 2, autoreset_mode="Disabled"), "'Disabled'"),
        (lambda: gym.make_vec("EcoStone-v0", 2, "sync"), "not SyncVectorEnv"),
        (lambda: gym.wrappers.vector.ClipReward(gym.make_vec("EcoStone-v0", 2), 0, 1), "in no wrapper, not ClipReward"),
    ],
)
def test_an_env_that_it_would_misread_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        NativeVecEnv(make())


def test_vec_normalize_works_as_on_separate_envs():
    both = [VecNormalize(envs) for envs in pair("EcoStone-v0", max_episode_steps=4)]
    for envs in both:
        envs.seed(0)
    assert sum("terminal_observation" in info for info in run(both, 8)) == 6


@pytest.mark.filterwarnings("error::UserWarning")
def test_evaluate_policy_with_a_monitor_finds_what_score_does():
    envs = VecMonitor(native("EcoStone-v0"))
    model = PPO("MlpPolicy", envs, n_steps=64, seed=0, device="cpu")
    envs.seed(9)
    rewards, lengths = evaluate_policy(model, envs, n_eval_episodes=3, return_episode_rewards=True)
    assert rewards == pytest.approx(ecogym.score("EcoStone-v0", model, lives=3, episodes=1, seed=9), abs=1e-4)
    assert lengths == [50] * 3
