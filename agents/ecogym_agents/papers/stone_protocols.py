"""Measurements of a run of throwers, on fresh lives."""

from typing import Any

import numpy as np

from ecogym_agents.life.lives import evaluate, evaluate_each, live
from ecogym_agents.papers.study import Measurements, fresh_seeds
from ecogym_agents.runs.run import Run

LIVES, PRACTISED_EPISODES = 64, 40
_STOPS, _LIVES_AT_A_STOP = 51, 8
_ABLATIONS: dict[str, Any] = {
    "intact": {},
    "link_cut": {"ablation.cut": "implementation"},
    "no_learning": {"ablation.learning": False},
}


def throws(run: Run) -> Measurements:
    experiment = run.experiment
    counting = experiment.replace({"env.throw_cost": 0})  # no thrower reads its reward, which is then its hits
    generations = np.unique(np.linspace(0, run.generations - 1, _STOPS).astype(int))
    seeds = fresh_seeds(run, len(generations) * _LIVES_AT_A_STOP, 1).reshape(len(generations), -1)
    lives = live(experiment, run.champion, fresh_seeds(run, LIVES))
    measured: Measurements = {
        "hits": evaluate(counting, run.population, fresh_seeds(run, len(run.population))).mean(),
        "hits_of_the_best": (generations, evaluate_each(counting, run.champions[generations], seeds).mean(axis=1)),
        "practised": lives.episode_rewards[:, -PRACTISED_EPISODES:].mean(),
    }
    if "patience" in experiment.genes:
        patience = run.population[:, experiment.genes["patience"]].astype(float)
        measured["practice"] = np.median(experiment.plan.task.cycles / (1 + np.exp(-patience)))
    return measured


def ablations(run: Run) -> Measurements:
    """`throws`, and the last population's fitness: as it is, and with a part taken out."""
    seeds = fresh_seeds(run, len(run.population))
    return throws(run) | {
        name: evaluate(run.experiment.replace(change), run.population, seeds).mean()
        for name, change in _ABLATIONS.items()
    }
