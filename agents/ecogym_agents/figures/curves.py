"""Plot runs' fitness over generations."""

import itertools
import json
import os
from collections.abc import Iterable

from ecogym.errors import InputError
from ecogym_agents.figures.style import COLOURS, Chart, draw_spread
from ecogym_agents.runs.folder import identity
from ecogym_agents.runs.run import Run, load

Source = Run | str | os.PathLike[str]


def plot(*runs: Source | Iterable[Source], out: str | os.PathLike[str] | None = None) -> Chart:
    """A matplotlib figure of mean and best fitness. Runs that differ only in their seed share a curve, with a band."""
    groups: dict[str, list[Run]] = {}
    for run in (
        load(one) for given in runs for one in ([given] if isinstance(given, Run | str | os.PathLike) else given)
    ):
        if not run.generations:
            raise InputError(f"{run.folder} has no generation to plot yet")
        settings = identity(run.experiment) | {"evolution.seed": None}
        groups.setdefault(json.dumps([settings, run.provenance, run.generations]), []).append(run)
    if not groups:
        raise InputError("there is no run to plot")
    chart = Chart((7.5, 4 + 0.22 * len(groups)))
    axes = chart.panel("Generation", "Fitness: mean (solid) and best (faint)")
    for group, colour in zip(groups.values(), itertools.cycle(COLOURS)):
        generations = group[0].history["generation"]
        draw_spread(axes, generations, [run.history["mean"] for run in group], _label(group), colour)
        best = sum(run.history["best"] for run in group) / len(group)
        draw_spread(axes, generations, best, "", colour, linewidth=0.8, alpha=0.4)
    chart.legend(loc="outside lower center", frameon=False)
    if out is not None:
        chart.save(out)
    return chart


def _label(group: list[Run]) -> str:
    experiment = group[0].experiment
    seeds = f"{len(group)} seeds, ± 1 sd" if len(group) > 1 else f"seed {experiment.evolution.seed}"
    return f"{', '.join([experiment.name, *experiment.distinctions])} ({seeds})"
