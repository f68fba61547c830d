"""Plot runs' fitness over generations."""

import itertools
import json
import os
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from ecogym.errors import InputError, suggest
from ecogym_agents.figures.style import COLOURS, Chart, draw_spread
from ecogym_agents.runs.folder import identity
from ecogym_agents.runs.run import Run, load

Source = Run | str | os.PathLike[str]
_MOST_DETAILS = 3


def plot(
    *runs: Source | Iterable[Source], out: str | os.PathLike[str] | None = None, column: str | None = None
) -> Chart:
    """Plot fitness over generations. Runs that differ only in their seed share a curve, with a band of ± 1 sd.

    Args:
        *runs: Runs, their folders, or lists of those.
        out: A .png, .svg or .pdf file to write.
        column: A column of the history to plot, in place of the mean and best fitness.

    Returns:
        A matplotlib figure.
    """
    groups = _grouped(
        load(one) for given in runs for one in ([given] if isinstance(given, Run | str | os.PathLike) else given)
    )
    if not groups:
        raise InputError("there is no run to plot")
    for run in (run for group in groups for run in group if column and column not in run.history):
        raise InputError(
            f"the history of {run.folder or run.experiment.name} has no column {column!r}; "
            f"{suggest(str(column), run.history)}"
        )
    chart = Chart((7.5, 4 + 0.22 * len(groups)))
    axes = chart.panel("Generation", column or "Fitness: mean (solid) and best (faint)")
    for group, label, colour in zip(groups, _labels(groups), itertools.cycle(COLOURS)):
        generations = group[0].history["generation"]
        draw_spread(axes, generations, [run.history[column or "mean"] for run in group], label, colour)
        if not column:
            best = sum(run.history["best"] for run in group) / len(group)
            draw_spread(axes, generations, best, "", colour, linewidth=0.8, alpha=0.4)
    chart.legend(loc="outside lower center", frameon=False)
    if out is not None:
        chart.save(out)
    return chart


def _grouped(runs: Iterable[Run]) -> list[list[Run]]:
    """A run given twice counts once. Another with the same settings and seed had other code, so it goes apart."""
    groups: dict[tuple[str, int], dict[int, Run]] = defaultdict(dict)
    for run in runs:
        if not run.generations:
            raise InputError(f"{run.folder} has no generation to plot yet")
        traits = json.dumps(_traits(run), sort_keys=True)
        for namesake in itertools.count():
            held = groups[traits, namesake].setdefault(run.experiment.evolution.seed, run)
            if np.array_equal(held.champions, run.champions) and np.array_equal(
                held.history["mean"], run.history["mean"], equal_nan=True
            ):
                break
    return [list(group.values()) for group in groups.values()]


def _traits(run: Run) -> dict[str, Any]:
    """All that tells one experiment's runs from another's."""
    traits = identity(run.experiment) | {key: run.provenance[key] for key in ("operators", "optimiser", "start")}
    return traits | {"evolution.seed": None, "generations": run.generations}


def _labels(groups: list[list[Run]]) -> list[str]:
    """Names that would be alike gain the traits in which they differ or, failing that, their folders."""
    names = [", ".join([group[0].experiment.name, *group[0].experiment.distinctions]) for group in groups]
    traits, labels = [_traits(group[0]) for group in groups], []
    for number, (name, own, group) in enumerate(zip(names, traits, groups, strict=True), start=1):
        rivals = [
            other for other_name, other in zip(names, traits, strict=True) if other_name == name and other is not own
        ]
        keys = [
            key
            for key in dict.fromkeys(itertools.chain(own, *rivals))
            if any(own.get(key) != other.get(key) for other in rivals)
        ]
        details = [f"{key.rpartition('.')[2]}={own.get(key, 'default')}" for key in keys[:_MOST_DETAILS]]
        if any(all(own.get(key) == other.get(key) for key in keys[:_MOST_DETAILS]) for other in rivals):
            details.append(str(group[0].folder or f"#{number}"))
        seeds = f"{len(group)} seeds, ± 1 sd" if len(group) > 1 else f"seed {group[0].experiment.evolution.seed}"
        labels.append(f"{', '.join([name, *details])} ({seeds})")
    return labels
