"""Plot a sweep's final fitness against a setting."""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np

from ecogym_agents.figures.style import COLOURS, Chart, literal
from ecogym_agents.intervals import estimate

_MOST_IN_LEGEND = 21


def draw_sweep(table: dict[str, list[Any]], varied: list[str], title: str) -> Chart:
    """The first numeric setting goes along the x axis, and each combination of the others gets a line."""
    numeric = [key for key in varied if all(type(value) in (int, float) for value in table[key])]
    along = (numeric or varied)[0]
    lines: dict[str, dict[Any, list[float]]] = defaultdict(lambda: defaultdict(list))
    for i, fitness in enumerate(table["final_mean"]):
        label = ", ".join(f"{key.partition('.')[2]} = {table[key][i]}" for key in varied if key != along)
        lines[label][table[along][i] if numeric else literal(table[along][i])].append(fitness)
    chart = Chart((7.5, 4.2 + 0.2 * min(len(lines), _MOST_IN_LEGEND)))
    axes = chart.panel(along, "Final mean fitness\n(seeds, their mean and its 95% interval)")
    axes.set_title(literal(title), loc="left")
    for (label, points), (dashes, colour) in zip(
        lines.items(), itertools.cycle(itertools.product(("-", "--", ":"), COLOURS))
    ):
        xs = sorted(points) if numeric else list(points)
        mean, low, high = np.array([estimate(np.array(points[x])) for x in xs]).T
        axes.plot(xs, mean, color=colour, linestyle=dashes, marker="_", markersize=14, label=literal(label))
        axes.vlines(xs, low, high, color=colour)
        axes.scatter(
            [x for x in xs for _ in points[x]], [y for x in xs for y in points[x]], 12, colour, alpha=0.45, linewidths=0
        )
    if len(varied) > 1 and 0 < len(lines) <= _MOST_IN_LEGEND:
        chart.legend(loc="outside lower center", frameon=False)
    return chart
