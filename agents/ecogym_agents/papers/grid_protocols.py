"""The teaching paper's tests of successive generations' champions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecogym_agents.experiments.experiment import Experiment
from ecogym_agents.life.lives import evaluate, evaluate_each, live, rehearse
from ecogym_agents.life.runner import Lives
from ecogym_agents.organisms import Task, setting
from ecogym_agents.organisms.teachers import Aging, TeachingSettings
from ecogym_agents.papers.study import Measurements, fresh_seeds
from ecogym_agents.runs.run import Run

REPEATS, EPOCHS, STOPS = 32, 20, 9
LATE = slice(STOPS // 2, None)
"""The stops over which claims are judged: generations 100, 125, 150, 175 and 199 of 200."""
YOUNG, OLD = slice(None, 5), slice(-5, None)
"""The epochs that are compared."""
AGES = {"young": 2.5 / EPOCHS, "old": 1 - 2.5 / EPOCHS}
"""The middles of those, as shares of a life."""
_OVERTAKING_STOPS, _OVERTAKING_REPEATS = 40, 16


def stops(generations: int, count: int = STOPS) -> NDArray[np.intp]:
    """The generations whose champions are tested."""
    return np.minimum(np.arange(count) * generations // (count - 1), generations - 1)


def _at_each_stop(run: Run, test: Callable[[int], dict[str, Any]]) -> Measurements:
    generations = stops(run.generations)
    found = [test(generation) for generation in generations.tolist()]
    measured: Measurements = {}
    for name in found[0]:
        values = np.array([scores[name].mean() for scores in found])
        measured |= {name: (generations, values), f"{name}_first": values[0], f"{name}_late": values[LATE].mean()}
    return measured


def _seeds(run: Run, generation: int) -> list[NDArray[np.uint64]]:
    """For a champion's own lives, for the births of its pupils, and for the worlds in which those are tested."""
    return [fresh_seeds(run, REPEATS, generation, i) for i in range(3)]


def _examine(experiment: Experiment, trained: Lives, worlds: NDArray[np.uint64]) -> NDArray[np.float64]:
    """What their motor networks eat, with learning off."""
    frozen, unused = experiment.replace({"ablation.learning": False}), np.zeros(experiment.genome_size)
    return live(frozen, unused, worlds, weights={"motor": trained.weights["motor"]}).fitness


def learners_and_pupils(run: Run) -> Measurements:
    """Figs. 2 and 3."""
    experiment, driven = run.experiment, run.experiment.replace({"ablation.drive": "teacher"})

    def test(generation: int) -> dict[str, Any]:
        teacher, (own, births, worlds) = run.champions[generation], _seeds(run, generation)
        learner = live(experiment, teacher, own)
        optimal = learner.weights["motor"]  # the same shape as a teacher
        guide = live(experiment, teacher, births, trace=["observation"])
        return {
            "learner": learner.fitness,
            "teacher": evaluate(driven, teacher, own),
            "training": run.history["best"][generation],
            "guide": _examine(experiment, guide, worlds),
            "pupil_a": _examine(experiment, live(experiment, optimal, births), worlds),
            "pupil_b": _examine(experiment, rehearse(experiment, optimal, births, guide.trace), worlds),
        }

    return _at_each_stop(run, test) | {"overtaking": _overtaking(run, driven)}


def _overtaking(run: Run, driven: Experiment) -> float:
    """The generation that best divides those in which the teacher eats more from those in which its learner does."""
    generations = stops(run.generations, _OVERTAKING_STOPS + 1)
    seeds = fresh_seeds(run, len(generations) * _OVERTAKING_REPEATS).reshape(len(generations), -1)
    teacher, learner = (evaluate_each(each, run.champions[generations], seeds) for each in (driven, run.experiment))
    lead_before = np.cumsum([0, *(teacher - learner).mean(axis=1)])
    return float(np.append(generations, run.generations)[lead_before.argmax()])


class AgelessSettings(TeachingSettings):
    age: float = setting(0.0, "The share of its life that the teacher takes to have passed", ge=0, le=1)


class Ageless(Aging):
    """An aging organism whose teacher gives, all life long, the answers of one age."""

    Settings = AgelessSettings

    def __init__(self, settings: AgelessSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.fixed_age = settings.age

    def share_of_life(self) -> float:
        return self.fixed_age


def aging_teachers(run: Run) -> Measurements:
    """Fig. 5, and Fig. 3's test of the experiences that a teacher's early and late answers lead to."""
    experiment, curves = run.experiment, []
    driven, pupils = (
        experiment.replace(it) for it in ({"ablation.drive": "teacher"}, {"organism.kind": "autoteaching"})
    )
    guides = {name: experiment.replace({"organism.kind": Ageless, "organism.age": age}) for name, age in AGES.items()}

    def test(generation: int) -> dict[str, Any]:
        teacher, (own, births, worlds) = run.champions[generation], _seeds(run, generation)
        rewards = live(driven, teacher, own).episode_rewards.mean(axis=0)
        curves.append(_by_epoch(rewards))
        scores = {"young": curves[-1][YOUNG] * EPOCHS, "old": curves[-1][OLD] * EPOCHS}
        optimal = live(experiment, teacher, own).weights["motor"]
        for name, guide in guides.items():
            experiences = live(guide, teacher, births, trace=["observation"]).trace
            scores[f"{name}_experiences"] = _examine(pupils, rehearse(pupils, optimal, births, experiences), worlds)
        return scores

    measured = _at_each_stop(run, test)
    return measured | {f"epochs_at_stop_{i}": (np.arange(1, EPOCHS + 1), curve) for i, curve in enumerate(curves)}


def _by_epoch(rewards: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each episode's reward as each epoch's, whether or not an epoch is a whole number of episodes."""
    return rewards.repeat(EPOCHS).reshape(EPOCHS, -1).sum(axis=1) / EPOCHS
