"""The teaching paper's tests of successive generations' champions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecogym_agents.life.lives import evaluate, live, rehearse
from ecogym_agents.papers.study import Measurements, fresh_seeds
from ecogym_agents.runs.run import Run

REPEATS, EPOCHS, STOPS = 32, 20, 9
LATE = slice(STOPS // 2, None)
"""The stops over which claims are judged: generations 100, 125, 150, 175 and 199 of 200."""


def stops(generations: int) -> NDArray[np.intp]:
    """The generations whose champions are tested."""
    return np.minimum(np.arange(STOPS) * generations // (STOPS - 1), generations - 1)


def _at_each_stop(run: Run, test: Callable[[int], dict[str, Any]]) -> Measurements:
    generations = stops(run.generations)
    found = [test(generation) for generation in generations.tolist()]
    measured: Measurements = {}
    for name in found[0]:
        values = np.array([scores[name].mean() for scores in found])
        measured |= {name: (generations, values), f"{name}_first": values[0], f"{name}_late": values[LATE].mean()}
    return measured


def learners_and_pupils(run: Run) -> Measurements:
    """Figs. 2 and 3."""
    experiment = run.experiment
    driven, frozen = experiment.replace({"ablation.drive": "teacher"}), experiment.replace({"ablation.learning": False})

    def test(generation: int) -> dict[str, Any]:
        teacher, (own, births, worlds) = (
            run.champions[generation],
            (fresh_seeds(run, REPEATS, generation, i) for i in range(3)),
        )
        learner = live(experiment, teacher, own)
        optimal = learner.weights["motor"]  # the same shape as a teacher
        guide = live(experiment, teacher, births, trace=["observation"])
        trained = {
            "guide": guide,
            "pupil_a": live(experiment, optimal, births),
            "pupil_b": rehearse(experiment, optimal, births, guide.trace),
        }
        tested = {
            name: live(frozen, teacher, worlds, weights={"motor": lives.weights["motor"]}).fitness
            for name, lives in trained.items()
        }
        return {
            "learner": learner.fitness,
            "teacher": evaluate(driven, teacher, own),
            "training": run.history["best"][generation],
            **tested,
        }

    return _at_each_stop(run, test)


def aging_teachers(run: Run) -> Measurements:
    """Fig. 5."""
    driven, curves = run.experiment.replace({"ablation.drive": "teacher"}), []

    def test(generation: int) -> dict[str, Any]:
        rewards = live(driven, run.champions[generation], fresh_seeds(run, REPEATS, generation, 0)).episode_rewards
        curves.append(rewards.reshape(REPEATS, EPOCHS, -1).sum(axis=2).mean(axis=0))
        return {"young": curves[-1][:5] * EPOCHS, "old": curves[-1][-5:] * EPOCHS}

    measured = _at_each_stop(run, test)
    return measured | {f"epochs_at_stop_{i}": (np.arange(1, EPOCHS + 1), curve) for i, curve in enumerate(curves)}
