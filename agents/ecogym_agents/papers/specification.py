"""A specification curve: one claim's effect and interval under each reading, in order of effect."""

import math
from collections.abc import Mapping, Sequence

from ecogym_agents.figures.style import COLOURS, GREY, Chart, literal
from ecogym_agents.papers.evidence import Check
from ecogym_agents.papers.readings import DEFAULT

_LOOKS = {"holds": (COLOURS[0], "o"), "contradicted": (COLOURS[1], "X"), "inconclusive": (GREY, "D")}


def specification_curve(by_reading: Mapping[str, Sequence[Check]]) -> Chart:
    """A panel for each of the claim's checks, over the range that it claims."""
    order = sorted(by_reading, key=lambda name: by_reading[name][0].effect)
    chart = Chart((6.4, 0.9 + 0.24 * len(order)), layout=None)  # which halves the time to draw, and there are many
    height = chart.get_figheight()
    chart.subplots_adjust(left=0.2, right=0.97, bottom=0.55 / height, top=1 - 0.1 / height, wspace=0.1)
    ours = by_reading[DEFAULT]
    for i, axes in enumerate(chart.subplots(1, len(ours), sharey=True, squeeze=False)[0]):
        for place, name in enumerate(order):
            check = by_reading[name][i]
            colour, marker = _LOOKS[check.verdict]
            if math.isfinite(check.low):
                axes.plot([check.low, check.high], [place, place], color=colour)
            axes.plot(check.effect, place, color=colour, marker=marker, markersize=5.5)
        for end in filter(math.isfinite, ours[i].claimed):
            axes.axvline(end, color=COLOURS[0], linewidth=0.6)
        left, right = axes.get_xlim()
        axes.axvspan(max(ours[i].claimed[0], left), min(ours[i].claimed[1], right), color="#dcebf5", zorder=0)
        axes.set(xlim=(left, right), ylim=(-0.6, len(order) - 0.4))
        axes.set_xlabel(literal(ours[i].what), fontsize=9)
        axes.set_yticks(range(len(order)), order)
        axes.tick_params(labelsize=9)
        axes.spines[["top", "right"]].set_visible(False)
    chart.axes[0].get_yticklabels()[order.index(DEFAULT)].set_fontweight("bold")
    return chart
