"""Measurements of a foraging run's last population, on fresh lives."""

import numpy as np

from ecogym.worlds.forage import AHEAD
from ecogym_agents.life.lives import live
from ecogym_agents.life.recorder import Trace
from ecogym_agents.papers.study import Measurements, fresh_seeds
from ecogym_agents.runs.run import Run


def _trace(run: Run, *names: str) -> Trace:
    """As (lives, episodes, cycles, ...)."""
    lives = len(run.population)
    trace = live(run.experiment, run.population, fresh_seeds(run, lives), trace=names).trace
    return {
        name: values.reshape(lives, run.experiment.life.length, -1, *values.shape[2:]).astype(float)
        for name, values in trace.items()
    }


def _errors(run: Run) -> list[np.ndarray]:
    """The squared errors of the predictor, and of always guessing "dead ahead", against what would have been seen."""
    trace = _trace(run, "predictor.output", "next_info.clear_observation")
    return [
        np.square(guess - trace["next_info.clear_observation"]) for guess in (trace["predictor.output"][..., 0], AHEAD)
    ]


def prediction_error(run: Run) -> Measurements:
    """In each episode of life."""
    learned, constant = (errors.mean(axis=(0, 2)) for errors in _errors(run))
    episodes = np.arange(1, len(learned) + 1)
    return {
        "error": (episodes, learned),
        "constant_error": (episodes, constant),
        "first_episode_error": learned[0],
        "fifth_episode_error": learned[4] if len(learned) > 4 else np.nan,
        "fifth_episode_share": learned[4] / constant[4] if len(learned) > 4 else np.nan,
        "last_episodes_share": learned[-10:].mean() / constant[-10:].mean(),
    }


def error_by_cycle(run: Run) -> Measurements:
    """From the fifth episode on, when the predictor has been trained."""
    errors = _errors(run)[0][:, min(4, run.experiment.life.length - 1) :].mean(axis=(0, 1))
    return {
        "error": (np.arange(1, len(errors) + 1), errors),
        "early_error": errors[:5].mean(),
        "late_error": errors[-5:].mean(),
    }


def judgements(run: Run) -> Measurements:
    """How often the judge says "different" on a blind cycle, and "same" on a sighted one."""
    trace = _trace(run, "judge.output", "info.blind")
    different, blind = trace["judge.output"][..., 0] > 0.5, trace["info.blind"] == 1
    return {
        "right": (different == blind).mean(),
        "always_same": (~blind).mean(),
        "right_when_blind": different[blind].mean(),
        "right_when_sighted": (~different[~blind]).mean(),
    }


def gates(run: Run) -> Measurements:
    """The prediction's share of the two gates."""
    trace = _trace(run, "implementation.output", "info.blind")
    openings, blind = trace["implementation.output"], trace["info.blind"] == 1
    share = openings[..., 1] / openings.sum(axis=-1)
    return {"share_when_blind": share[blind].mean(), "share_when_sighted": share[~blind].mean()}
