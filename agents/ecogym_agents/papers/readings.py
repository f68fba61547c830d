"""Other readings of the papers: each is allowed by the text, and changed some result."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

DEFAULT, CUSTOM = "default", "custom"
SEARCHED = 44
"""The number of readings that were tried to find these."""
FIRST_UNSEEN_SEED = 10_000
"""The search used no seed this high, and a run that only another reading needs has one from here up."""


class Reading(NamedTuple):
    """Its `settings` apply to each of the papers' conditions that has them, and does not hold them fixed."""

    summary: str
    studies: tuple[str, ...]
    settings: Mapping[str, Any]
    only: tuple[str, ...] = ()
    """The conditions to change, if not all."""
    starts: Mapping[str, str] = MappingProxyType({})
    """Conditions that start from another's last population."""


_WIDE = {"env.noise_range": [-1.0, 1.0]}
READINGS = {
    "wide-noise": Reading("Noise is uniform in [−1, 1]", ("forage",), _WIDE),
    "staged": Reading(
        "Wide noise, and Simulation 4 starts from Simulation 3's last population",
        ("forage",),
        _WIDE,
        starts={"autonomous": "judging"},
    ),
    "clean-lessons": Reading(
        "Units have biases, blind cycles teach nothing, and no food in view reads 0.5",
        ("forage",),
        {"organism.biases": True, "organism.taught_by": "sighted", "env.nothing_in_view": 0.5},
    ),
    "untaught-mental": Reading(
        "The mental organism does not learn, so its predictor is never trained",
        ("forage",),
        {"ablation.learning": False},
        only=("mental",),
    ),
    "step-5": Reading("A step is 5 units, not 0.5", ("forage",), {"env.step_length": 5.0}),
    "step-3": Reading("A step is 3 units, not 0.5", ("forage",), {"env.step_length": 3.0}),
    "biases": Reading("Units have biases", ("forage",), {"organism.biases": True}),
    "narrow-noise": Reading(
        "Noise is uniform in [0.2, 0.8], so food could have caused it", ("forage",), {"env.noise_range": [0.2, 0.8]}
    ),
    "no-practice": Reading("A thrower acts on its predictions from birth", ("stone",), {"organism.practice": 0}),
    "evolved-practice": Reading(
        "A gene sets how long a thrower practises", ("stone",), {"organism.practice": "evolved"}
    ),
    "walls": Reading("A wall stops a move and reverses the heading", ("grid",), {"env.border": "turn"}),
}
