"""95% confidence intervals of means."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit


def estimate(*samples: NDArray[np.float64]) -> tuple[float, float, float]:
    """The sum of independent samples' means, and its interval: Student's for one, and Welch's for two."""
    mean = float(sum(sample.mean() for sample in samples))
    if min(map(len, samples)) < 2:
        return mean, math.nan, math.nan
    variances = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    if not variances.any():
        return mean, mean, mean
    freedom = variances.sum() ** 2 / (variances**2 / [len(sample) - 1 for sample in samples]).sum()
    reach = float(stdtrit(freedom, 0.975) * np.sqrt(variances.sum()))
    return mean, mean - reach, mean + reach
