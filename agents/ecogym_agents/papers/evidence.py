"""One rule judges every claim: where does the effect's 95% confidence interval lie?

Wholly inside the range that the claim names, it holds. Wholly outside, it is contradicted. Otherwise it is
inconclusive. So "about as good" needs an equivalence margin, and is never shown by a failure to differ.

A few seeds stall, so the effect is the Hodges-Lehmann estimate, and its interval is the set of shifts that a rank
test does not reject. Stalls also make two groups' spreads differ, which Brunner and Munzel's test allows for.
"""

import bisect
import functools
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

Verdict = Literal["holds", "contradicted", "inconclusive"]
Range = tuple[float, float]
ALPHA = 0.05
FEWEST_SEEDS = 6
"""With fewer, no signed-rank interval reaches 95%."""
POSITIVE, NEGATIVE = (0.0, math.inf), (-math.inf, 0.0)


@dataclass(frozen=True)
class Check:
    """Whether `effect` lies in the range `claimed`. `low` and `high` are infinite when there are too few seeds."""

    what: str
    claimed: Range
    seeds: int
    test: str
    samples: tuple[tuple[float, float], ...]
    """The mean and standard deviation of each sample."""
    effect: float = math.nan
    low: float = -math.inf
    high: float = math.inf
    p_value: float = math.nan
    """Two-sided, against the nearer end of the claimed range."""

    @property
    def verdict(self) -> Verdict:
        if self.claimed[0] < self.low and self.high < self.claimed[1]:
            return "holds"
        return "contradicted" if self.high < self.claimed[0] or self.low > self.claimed[1] else "inconclusive"


def difference(what: str, a: ArrayLike, b: ArrayLike, claimed: Range = POSITIVE) -> Check:
    """a − b, for independent runs."""
    return _check(what, claimed, [a, b], _Independent(np.asarray(a, float), np.asarray(b, float)))


def ratio(what: str, a: ArrayLike, b: ArrayLike, claimed: Range) -> Check:
    """a ÷ b, for independent runs with positive scores."""
    return _check(what, claimed, [a, b], _Independent(_log(a), _log(b)), logarithmic=True)


def paired(what: str, a: ArrayLike, b: ArrayLike, claimed: Range = POSITIVE) -> Check:
    """a − b, where both come from each run, or b is one fixed number."""
    return _check(what, claimed, [a, b], _Paired(np.subtract(a, b, dtype=float)))


def level(what: str, a: ArrayLike, claimed: Range) -> Check:
    """The size of a itself."""
    return _check(what, claimed, [a], _Paired(np.asarray(a, float)))


class _Independent:
    name = "Brunner-Munzel (scipy.stats.brunnermunzel)"

    def __init__(self, a: NDArray[np.float64], b: NDArray[np.float64]) -> None:
        self.a, self.b, self.seeds = a, b, min(len(a), len(b))
        self.shifts = np.subtract.outer(a, b).ravel()

    def p(self, shift: float, alternative: str) -> float:
        above, below = (self.shifts > shift).all(), (self.shifts < shift).all()
        if (self.shifts == shift).all():
            return 1.0
        if above or below:  # The statistic has no variance. At worst, a whole sample fell on one side by chance.
            chance = 0.5**self.seeds
            return {"two-sided": 2 * chance, "greater": chance if above else 1, "less": chance if below else 1}[
                alternative
            ]
        return float(stats.brunnermunzel(self.a - shift, self.b, alternative=alternative).pvalue)


class _Paired:
    name = "Wilcoxon signed-rank (scipy.stats.wilcoxon)"

    def __init__(self, values: NDArray[np.float64]) -> None:
        self.values, self.seeds = values, len(values)
        self.shifts = np.add.outer(values, values)[np.triu_indices(len(values))] / 2

    def p(self, shift: float, alternative: str) -> float:
        if (self.values == shift).all():
            return 1.0
        return float(
            stats.wilcoxon(
                self.values - shift, alternative=alternative, method="exact" if self.seeds <= 50 else "asymptotic"
            ).pvalue
        )


def _log(values: ArrayLike) -> NDArray[np.float64]:
    return np.log(np.maximum(values, 1e-9))


def _check(what: str, claimed: Range, samples: list[ArrayLike], test: Any, logarithmic: bool = False) -> Check:
    arrays = [np.atleast_1d(sample) for sample in samples]
    summaries = tuple(
        (float(a.mean()) if len(a) else math.nan, float(a.std(ddof=1)) if len(a) > 1 else math.nan) for a in arrays
    )
    check = functools.partial(Check, what, claimed, test.seeds, test.name, summaries)
    if not test.seeds or not np.isfinite(test.shifts).all():
        return check()
    undo = math.exp if logarithmic else float
    effect = undo(np.median(test.shifts))
    if test.seeds < FEWEST_SEEDS:
        return check(effect)
    # The test's outcome changes only at these shifts, so it is tried between them.
    edges = np.unique(test.shifts)
    between = (edges[1:] + edges[:-1]) / 2
    low = edges[bisect.bisect_left(between, True, key=lambda shift: test.p(shift, "greater") > ALPHA / 2)]
    high = edges[bisect.bisect_left(between, True, key=lambda shift: test.p(shift, "less") <= ALPHA / 2)]
    nearer = min((end for end in claimed if math.isfinite(end)), key=lambda end: abs(end - effect))
    return check(effect, undo(low), undo(high), test.p(math.log(nearer) if logarithmic else nearer, "two-sided"))
