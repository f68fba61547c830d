"""Evolve in envs that are not ours: balance CartPole with either general organism, and improve on Pendulum."""

from pathlib import Path

from ecogym_agents import Experiment, evaluate, evolve

VARIANTS = {
    "CartPole": {},
    "CartPole, auto-teaching": {"organism.kind": "autoteaching", "organism.learning_rate": 1.0, "life.infancy": 1},
    "Pendulum": {"env.id": "Pendulum-v1", "life.episodes": 4},
}


def main(name):
    """The reward per episode on fresh lives: of generation 0's best organism, and of the champion."""
    experiment = Experiment.load(Path(__file__).with_name("cartpole.toml"), VARIANTS[name])
    run = evolve(experiment)
    first, last = (
        evaluate(experiment, genome, range(20)).mean() / experiment.life.episodes
        for genome in (run.champions[0], run.champion)
    )
    print(f"{name}: {first:.0f} -> {last:.0f}")
    return first, last


if __name__ == "__main__":
    for name in VARIANTS:
        main(name)
