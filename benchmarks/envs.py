"""Steps and pictures against CartPole's, and the cost of the Gymnasium life."""

import warnings

import gymnasium as gym
import numpy as np

from benchmarks.timing import ENV_IDS, PEERED, evaluating, row, seconds, table
from ecogym_agents import Experiment, evolve, live

BATCHES = (8, 64, 1024, 8192)


def stepping(env, steps):
    """Random actions, drawn beforehand. A single env steps on past its episode's end; a vector env resets itself."""
    env.reset(seed=0)
    env.action_space.seed(0)
    actions, step = [env.action_space.sample() for _ in range(steps)], env.step

    def run():
        if isinstance(env, gym.Env):
            env.reset()
        for action in actions:
            step(action)

    return run


def steps():
    """`step`, with the default wrappers, against CartPole-v1's single env and native vector env."""
    warnings.filterwarnings("ignore", ".*already returned terminated")
    columns = [seconds(*(stepping(gym.make(env_id), 2000) for env_id in ("CartPole-v1", *ENV_IDS)), rounds=20) / 2000]
    columns += [
        seconds(*(stepping(gym.make_vec(env_id, count), 204) for env_id in ("CartPole-v1", *ENV_IDS))) / 204
        for count in BATCHES
    ]
    table("Env", "`gym.make`", *(f"{count:,} envs" for count in BATCHES))
    row("CartPole-v1", *(f"{times[0] * 1e6:.1f} µs" for times in columns))
    for i, env_id in enumerate(ENV_IDS, start=1):
        row(env_id, *(f"{times[0] / times[i]:.1f}×" for times in columns))


def pictures():
    """A 600 × 400 `rgb_array` frame against CartPole's, and the viewer's frames a second before display."""
    from ecogym_agents.viewer.watching import Viewer

    def episode(env_id):
        env = gym.make(env_id, render_mode="rgb_array")
        env.reset(seed=0)
        actions = [env.action_space.sample() for _ in range(50)]

        def run():
            env.reset()
            for action in actions:
                if env.step(action)[2]:
                    env.reset()
                env.render()

        return run

    theirs, *ours = seconds(*map(episode, ("CartPole-v1", *ENV_IDS))) / 50
    table("World", "Frame", "Share of CartPole's", "Viewer", "Skip to the last episode")
    for env_id, name, frame in zip(ENV_IDS, PEERED, ours, strict=True):
        viewer = Viewer(evolve(Experiment.load(name, {"evolution.generations": 100})), None, 0, None)
        (skip,) = seconds(lambda viewer=viewer: viewer.tick(["r", "e"]))
        (drawn,) = (
            seconds(
                lambda viewer=viewer: [(viewer.tick(["right"]), viewer.frame()) for _ in range(40)],
                rounds=1,
                warm_up=False,
            )
            / 40
        )
        row(
            env_id,
            f"{frame * 1e3:.2f} ms",
            f"{frame / theirs:.2f}",
            f"{1 / drawn:.0f} frames/s",
            f"{skip * 1e3:.0f} ms",
        )


def gymnasium_life():
    """100 lives through Gymnasium on one core, against making and stepping the same envs with no organism."""
    cases = {
        "CartPole-v1": ("CartPole-v1", {}),
        "Pendulum-v1": ("Pendulum-v1", {}),
        "EcoForage-v0 in a wrapper": (
            "forage-autonomous",
            {"env.wrappers": ["gymnasium:Wrapper"], "life.episodes": 10},
        ),
    }
    table("Env", "Cost, against bare steps")
    for label, source in cases.items():
        experiment = Experiment.load(*source)
        genomes = np.random.default_rng(0).uniform(-1, 1, (100, experiment.genome_size)).astype(np.float32)
        trace = live(experiment, genomes, range(100), workers=1, trace=["action"]).trace["action"]
        discrete = isinstance(experiment.plan.env.action_space, gym.spaces.Discrete)
        lives = [list(life[:, 0].astype(int) if discrete else life) for life in (x[x[:, 0] == x[:, 0]] for x in trace)]

        def bare(experiment=experiment, lives=lives):
            for seed, actions in enumerate(lives):
                env = experiment.make_env(disable_env_checker=True)
                env.reset(seed=seed)
                for action in actions:
                    if any(env.step(action)[2:4]):
                        env.reset()

        alone, lived = seconds(bare, evaluating(experiment, 100), rounds=3)
        row(label, f"{lived / alone:.2f}×")
