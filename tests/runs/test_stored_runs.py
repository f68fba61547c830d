"""What a release has promised: stored runs open, and a seed gives the same episode."""

import hashlib
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from ecogym_agents import evolve, load
from support import ROOT

VERSION_1 = ROOT / "tests/data/run-format-1"


def test_a_run_of_format_1_opens_whole():
    run = load(VERSION_1)
    stored = np.loadtxt(VERSION_1 / "history.csv", delimiter=",", skiprows=1)
    assert np.array_equal(np.array(list(run.history.values())).T, stored)
    assert (run.champions.shape, run.population.shape, run.champion.shape) == ((5, 14), (12, 14), (14,))
    assert run.experiment.env["blind_probability"] == 0.5


def test_a_run_of_format_1_resumes_as_if_unbroken():
    shutil.copytree(VERSION_1, "run")
    longer = load("run").variant({"evolution.generations": 9})
    evolve(longer, "run")
    evolve(longer, "unbroken")
    assert Path("run/history.csv").read_bytes() == Path("unbroken/history.csv").read_bytes()


# These were recorded from the code. If one changes, the world needs a new version of its id.
@pytest.mark.parametrize(
    ("env_id", "digest"),
    [("EcoForage-v0", "2bf3419e603ac685"), ("EcoGrid-v0", "bdf86c439fc40092"), ("EcoStone-v0", "12e156b8e2936d26")],
)
def test_a_seed_gives_the_episodes_that_it_always_has(env_id, digest):
    envs, seen = gym.make_vec(env_id, 8), hashlib.sha256()
    envs.reset(seed=2027)
    size = np.prod(envs.action_space.shape)
    for step in range(500):
        actions = (np.arange(size) * 7 + step * 13) % 33 / 16 - 1
        observations, rewards, _, _, info = envs.step(actions.reshape(envs.action_space.shape))
        for values in (observations, rewards, *info.values()):
            seen.update(values.astype("<f8").tobytes())
    assert seen.hexdigest()[:16] == digest
