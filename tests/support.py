"""Helpers that several test files share."""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import strategies as st

import ecogym  # noqa: F401
from ecogym_agents import Agent, Experiment

ROOT = Path(__file__).parents[1]
ENV_IDS = ["EcoForage-v0", "EcoGrid-v0", "EcoStone-v0"]
SETTINGS = {
    "EcoForage-v0": {
        "size": st.floats(0.001, 1e5),
        "food": st.integers(0, 40),
        "step_length": st.floats(0, 300),
        "eat_radius": st.floats(0, 50),
        "blind_probability": st.floats(0, 1),
        "noise_range": st.lists(st.floats(0, 1), min_size=2, max_size=2).map(sorted),
    },
    "EcoGrid-v0": {"size": st.integers(7, 1000), "food": st.integers(0, 48), "max_stride": st.integers(0, 1000)},
    "EcoStone-v0": {
        "levels": st.integers(1, 10_000),
        "hit_radius": st.floats(0, 2),
        "throw_cost": st.floats(0, 100),
        "min_force": st.floats(0, 1),
    },
}
COMMAND = [sys.executable, "-m", "ecogym_agents"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits or fork")


def python(*arguments, env=None, check=True, **options):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        timeout=240,
        **options,
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def cli(*arguments, **options):
    return python(*COMMAND[1:], *arguments, **options)


def refusal(*arguments, **options):
    """The one line with which a command fails."""
    done = cli(*arguments, check=False, **options)
    lines = [line for line in done.stderr.splitlines() if not line.startswith("Compiling")]
    assert done.returncode != 0 and len(lines) == 1 and lines[0].startswith("error: "), done.stderr
    return lines[0]


@contextlib.contextmanager
def interruptible(*arguments):
    """A running command that hears Ctrl-C, even where these tests were started as a background job that does not."""
    hear = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True, preexec_fn=hear) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def short(name, **overrides):
    """A built-in experiment with short lives and few generations. Write `env__food` for `env.food`."""
    changes = {"life.episodes": 4, "evolution.generations": 5}
    if name in ("stone-predictive", "stone-infancy"):
        changes |= {"organism.practice": 60, "life.infancy": 2 * (name == "stone-infancy")}
    return Experiment.load(name, changes | {key.replace("__", "."): value for key, value in overrides.items()})


def random_genomes(experiment, count, scale=3):
    return np.random.default_rng(1).uniform(-scale, scale, (count, experiment.genome_size)).astype(np.float32)


def live_by_hand(experiment, genome, seed):
    """The documented loop. Returns the fitness and the agent."""
    env, agent, fitness = experiment.make_env(), Agent(experiment, genome, seed=seed), 0.0
    for episode in range(experiment.life.length):
        observation, info = env.reset(seed=None if episode else seed)
        agent.start_episode()
        ended = False
        while not ended:
            action = agent.act(observation, info)
            assert action in env.action_space
            observation, reward, terminated, truncated, info = env.step(action)
            agent.learn(observation, reward, info)
            fitness += float(np.float32(reward)) * (episode >= experiment.life.infancy)
            ended = terminated or truncated
    return fitness, agent


def arranged(env_id, state, **settings):
    """An env whose world has been put in a given state."""
    env = gym.make(env_id, **settings).unwrapped
    env.reset(seed=0)
    for name, values in state.items():
        env._batch.write(values, getattr(env.world, name))
    return env
