"""How well a run did: its final fitness, and its champion on fresh lives beside the fixed policies."""

import logging
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ecogym
from ecogym.errors import InputError
from ecogym_agents.experiments.experiment import Experiment
from ecogym_agents.experiments.sections import MAX_LIVES
from ecogym_agents.life.lives import evaluate
from ecogym_agents.parallel.cores import using
from ecogym_agents.runs.run import Run

log = logging.getLogger("ecogym")
FUSED_LIVES, STEPPED_LIVES = 1_000, 32
_BASELINE_LIVES = 128


def final_fitness(run: Run, column: str) -> float:
    """A column of the history, averaged over the last tenth of the generations, and over 100 at most."""
    return float(run.history[column][-min(max(run.generations // 10, 1), 100) :].mean())


def fresh_lives(
    experiment: Experiment, genome: NDArray[np.float32], lives: int | None = None, workers: int | None = None
) -> NDArray[np.float64]:
    """Fitness on seeds 0, 1, 2, ..., which played no part in evolution or in choosing the champion."""
    if lives is None:
        lives = FUSED_LIVES if experiment.plan.env.world else STEPPED_LIVES
    if not 1 <= lives <= MAX_LIVES:
        raise InputError(f"lives = {lives}: must be from 1 to {MAX_LIVES:,}")
    return evaluate(experiment, genome, np.arange(lives), workers)


def final_scores(run: Run) -> tuple[float, ...]:
    """The final mean and best fitness, and the champion's on fresh lives."""
    champion = float(fresh_lives(run.experiment, run.champion).mean())
    return final_fitness(run, "mean"), final_fitness(run, "best"), champion


def score_champion(
    run: Run, overrides: dict[str, Any] | None = None, lives: int | None = None, workers: int | None = None
) -> dict[str, Any]:
    """The mean and its standard error for the champion and, in one of our worlds, for random actions and the expert.

    With `overrides`, `unchanged` is the champion's score on the same seeds without them.
    """
    with using(workers):
        experiment = run.variant(overrides)
    world = experiment.plan.env.world
    scores = {"champion": fresh_lives(experiment, run.champion, lives, workers)}
    lives = len(scores["champion"])
    if overrides:
        scores["unchanged"] = fresh_lives(run.experiment.at(run.generations - 1), run.champion, lives, workers)
        if any(key.startswith("ablation") for key in overrides) and np.array_equal(
            scores["champion"], scores["unchanged"], equal_nan=True
        ):
            log.warning("That ablation changed the score of none of the %s lives.", f"{lives:,}")
    if world:
        for policy in ("random", "expert") if hasattr(world, "expert") else ("random",):
            scores[policy] = _baseline(experiment, policy, min(lives, _BASELINE_LIVES))
    return {name: _summary(values) for name, values in scores.items()}


def _baseline(experiment: Experiment, policy: Any, lives: int) -> NDArray[np.float64]:
    env_plan = experiment.plan.env
    return ecogym.score(
        env_plan.spec.id,
        policy,
        lives=lives,
        episodes=experiment.life.episodes,
        mortal=experiment.life.mortal,
        **env_plan.keywords,
    )


def _summary(scores: NDArray[np.float64]) -> dict[str, Any]:
    error = float(scores.std(ddof=1)) / math.sqrt(len(scores)) if len(scores) > 1 else None
    return {"mean": float(scores.mean()), "standard_error": error, "lives": len(scores)}
