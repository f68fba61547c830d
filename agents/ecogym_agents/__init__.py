"""Evolve modular networks that learn during life, in ecogym's worlds or in any Gymnasium env."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ecogym_agents.evolution.toolbox import Individual, make_toolbox
    from ecogym_agents.experiments.experiment import Experiment
    from ecogym_agents.figures.curves import plot
    from ecogym_agents.life.agent import Agent
    from ecogym_agents.life.lives import Lives, evaluate, live, rehearse
    from ecogym_agents.runs.evolving import evolve
    from ecogym_agents.runs.run import Run, load
    from ecogym_agents.viewer.playing import play
    from ecogym_agents.viewer.watching import watch

__all__ = [
    "Agent",
    "Experiment",
    "Individual",
    "Lives",
    "Run",
    "evaluate",
    "evolve",
    "live",
    "load",
    "make_toolbox",
    "play",
    "plot",
    "rehearse",
    "watch",
]

# Each name is imported on first use, so that reading a run does not wait for Numba, nor evolving for matplotlib.
_HOMES = {
    "Agent": "life.agent",
    "Experiment": "experiments.experiment",
    "Individual": "evolution.toolbox",
    "Lives": "life.lives",
    "Run": "runs.run",
    "evaluate": "life.lives",
    "evolve": "runs.evolving",
    "live": "life.lives",
    "load": "runs.run",
    "make_toolbox": "evolution.toolbox",
    "plot": "figures.curves",
    "play": "viewer.playing",
    "rehearse": "life.lives",
    "watch": "viewer.watching",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
