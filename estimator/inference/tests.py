"""Tests of a difference, with the intervals that invert them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from estimator.inference.binomials import Binomials, falling_root


def wald(
    estimate: Any, se: Any, level: float, degrees_of_freedom: float = math.inf
) -> tuple[Any, Any, Any]:
    """The ends of the t interval, and the two-sided p-value for a true value of 0. Broadcasts."""
    margin = special.stdtrit(degrees_of_freedom, (1 + level) / 2) * se
    with np.errstate(divide="ignore", invalid="ignore"):
        p = 2 * special.stdtr(degrees_of_freedom, -np.abs(np.divide(estimate, se)))
    return estimate - margin, estimate + margin, p


def welch(errors: Sequence[float], degrees_of_freedom: Sequence[float]) -> float:
    """Welch's degrees of freedom, so that a small group is not credited with a large one's."""
    if not all(degrees_of_freedom):
        return 0
    variances = np.array(errors, np.float64) ** 2 + 1e-100
    return float(variances.sum() ** 2 / np.sum(variances**2 / degrees_of_freedom))


def likelihood_ratio(
    first: Binomials, second: Binomials, level: float
) -> tuple[float, float, float]:
    """The interval for the first true share minus the second, and the p-value for no gap."""

    def profile(gap: float) -> float:
        """The log-likelihood of the best two shares that differ by `gap`."""
        bounds = max(0, -gap), min(1, 1 - gap)
        share = falling_root(lambda x: first.score(x + gap) + second.score(x), *bounds)
        return first.loglik(share + gap) + second.loglik(share)

    best = falling_root(first.score) - falling_root(second.score)
    top = profile(best)
    least = top - special.chdtri(1, 1 - level) / 2
    low = falling_root(lambda gap: least - profile(gap), -1, best)
    high = falling_root(lambda gap: profile(gap) - least, best, 1)
    return low, high, special.chdtrc(1, max(2 * (top - profile(0)), 0))
