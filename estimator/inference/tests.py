"""Tests of a difference, with the intervals that invert them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from estimator.inference.binomials import Binomials, falling_root
from estimator.inference.share import Floats


def wald(
    estimate: Any, se: Any, level: float, degrees_of_freedom: Any = math.inf
) -> tuple[Any, Any, Any]:
    """The ends of the t interval, and the two-sided p-value for a true value of 0. Broadcasts."""
    margin = special.stdtrit(degrees_of_freedom, (1 + level) / 2) * se
    with np.errstate(divide="ignore", invalid="ignore"):
        p = 2 * special.stdtr(degrees_of_freedom, -np.abs(np.divide(estimate, se)))
    return estimate - margin, estimate + margin, p


def around(
    limited: Any, unbiased: Any, test: tuple[Any, Any, Any], degrees_of_freedom: Any = math.inf
) -> tuple[Any, Any, Any]:
    """A `test` of the unbiased difference, made to hold for that of figures `limited` to a range.

    A share below 0 is noise or dodging, and no evidence that another group's is higher. So the
    interval reaches as far round either difference, and p is the weaker of the two.

    >>> np.round(around(0.01, 0.3, wald(0.3, 0.05, 0.95)), 3).tolist()
    [-0.088, 0.398, 0.841]
    """
    (low, high, p), excess = test, unbiased - limited
    with np.errstate(divide="ignore", invalid="ignore"):
        kept = np.clip(np.divide(limited, unbiased), 0, 1)
    t = kept * special.stdtrit(degrees_of_freedom, np.maximum(p / 2, 1e-200))
    p = np.where(kept < 1 - 1e-9, 2 * special.stdtr(degrees_of_freedom, t), p)
    return low - np.maximum(excess, 0), high - np.minimum(excess, 0), p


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


def conditional_p(count: Floats, n: Floats, other_count: Floats, other_n: Floats) -> Floats:
    """Twice the smaller mid-p tail of Fisher's exact test, for many two-by-two tables.

    >>> round(conditional_p(*np.array([[3.0], [4], [1], [4]])).item(), 4)
    0.2571
    """
    table = np.array([count, n - count, other_count, other_n - other_count])
    # With the columns exchanged where need be, the smaller tail is that of the first cell falling.
    a, b, c, d = np.where(count * other_n > other_count * n, table[[1, 0, 3, 2]], table)
    margins = special.gammaln(np.array([a + b, c + d, a + c, b + d]) + 1).sum(axis=0)
    cells = special.gammaln(np.array([a, b, c, d, n + other_n]) + 1).sum(axis=0)
    term, tail, steps = np.ones(a.shape), np.full(a.shape, 0.5), np.arange(64.0)[:, None]
    while np.any(term > 1e-14):
        ratios = np.maximum(a - steps, 0) * np.maximum(d - steps, 0)
        terms = term * np.cumprod(ratios / ((b + steps + 1) * (c + steps + 1)), axis=0)
        term, tail, steps = terms[-1], tail + terms.sum(axis=0), steps + len(steps)
    return np.asarray(np.minimum(2 * tail * np.exp(margins - cells), 1))


def newcombe(
    count: Floats, n: Floats, other_count: Floats, other_n: Floats, level: float
) -> tuple[Floats, Floats]:
    """The interval for one rate minus another, from their Wilson intervals (Newcombe 1998)."""
    z2, sizes = special.chdtri(1, 1 - level), np.array([n, other_n])
    rates = np.array([count, other_count]) / sizes
    shift = z2 * (0.5 - rates) / (sizes + z2)
    half = np.sqrt(z2 * (sizes * rates * (1 - rates) + z2 / 4)) / (sizes + z2)
    below, above, gap = half - shift, half + shift, rates[0] - rates[1]
    return gap - np.hypot(below[0], above[1]), gap + np.hypot(above[0], below[1])
