"""A true share from a count of noisy responses. Every exact interval in twocoin comes from here."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Floats = NDArray[np.float64]

_SURPRISE = 0.005


class Shares(NamedTuple):
    """Arrays of one shape. A figure that does not exist, for want of responses, is NaN."""

    estimate: Floats
    se: Floats
    low: Floats
    high: Floats
    unbiased: Floats


def shares(
    count: ArrayLike, n: ArrayLike, a: ArrayLike, b: ArrayLike, level: ArrayLike = 0.95
) -> Shares:
    """Estimates from `count` yes among `n` responses. The arguments broadcast.

    `a` and `b` are the chances of a yes response given a true yes and a true no. The count is
    binomial with chance b + (a - b) * share, so the Clopper-Pearson interval for that chance maps
    onto an exact one for the share. Limiting it to [0, 1] can leave nothing of it; it is then
    widened to one standard error, which can only add coverage.

    >>> [round(float(figure), 4) for figure in shares(831, 2435, 5 / 6, 1 / 6)[:4]]
    [0.2619, 0.0144, 0.2337, 0.2907]
    """
    k, size, a, b = (np.asarray(value, np.float64) for value in (count, n, a, b))
    tail = (1 - np.asarray(level, np.float64)) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        unbiased = (k / size - b) / (a - b)
        estimate = np.clip(unbiased, 0, 1) + 0.0
        rate = b + (a - b) * estimate
        se = np.where(size > 1, np.sqrt(rate * (1 - rate) / (size - 1)) / np.abs(a - b), np.nan)
        least = np.where(k > 0, special.betaincinv(k, size - k + 1, tail), 0)
        most = np.where(k < size, special.betaincinv(k + 1, size - k, 1 - tail), 1)
    ends = np.clip((least - b) / (a - b), 0, 1) + 0.0, np.clip((most - b) / (a - b), 0, 1) + 0.0
    low, high = np.minimum(*ends), np.maximum(*ends)
    # The sliver keeps `high - low` from rounding to just under the standard error.
    floor = np.where(size > 1, np.minimum(se + 1e-15, 1), 1)
    narrow = high - low < floor
    at_zero = low <= 1 - high
    high = np.where(narrow & at_zero, np.minimum(low + floor, 1), high)
    low = np.where(narrow & ~at_zero, np.maximum(high - floor, 0), low)
    return Shares(estimate, se, low, high, unbiased)


def effective_shares(
    unbiased: ArrayLike,
    se: ArrayLike,
    n: ArrayLike,
    degrees_of_freedom: ArrayLike,
    a: ArrayLike,
    b: ArrayLike,
    level: ArrayLike,
) -> Shares:
    """The exact interval of a simple sample that is as precise (Korn and Graubard 1998).

    Unlike the estimate plus or minus t standard errors, it holds up for rare traits.
    """
    given = unbiased, se, n, degrees_of_freedom, a, b, level
    unbiased, se, n, df, a, b, level = (np.asarray(x, np.float64) for x in given)
    rate, quantile = np.clip(b + (a - b) * unbiased, 0, 1), (1 + level) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        size = np.where(se * rate * (1 - rate) > 1e-12, rate * (1 - rate) / (se * (a - b)) ** 2, n)
        size = size * (special.stdtrit(n - 1, quantile) / special.stdtrit(df, quantile)) ** 2
    known = df > 0
    low, high = shares(rate * size, size, a, b, level)[2:4]
    low, high = np.where(known, low, 0), np.where(known, high, 1)
    return Shares(np.clip(unbiased, 0, 1) + 0.0, np.where(known, se, np.nan), low, high, unbiased)


def surprising(count: Any, n: Any, a: Any, b: Any, tests: int = 1) -> Any:
    """Whether no true share explains each count, allowing for `tests` such checks."""
    fewer = special.betainc(n - count, count + 1, 1 - np.minimum(a, b)) < _SURPRISE / tests
    more = special.betainc(count, n - count + 1, np.maximum(a, b)) < _SURPRISE / tests
    return (fewer & (count < n)) | (more & (count > 0))


def outside_the_coins(count: int, n: int, a: float, b: float, tests: int = 1) -> str | None:
    """A warning where the count is `surprising`."""
    if not surprising(count, n, a, b, tests):
        return None
    side, bound = ("fewer", min(a, b)) if count < n * min(a, b) else ("more", max(a, b))
    return (
        f"{count:,} of {n:,} responses say yes, significantly {side} than the coins alone allow "
        f"(about {n * bound:,.0f}). People may be dodging, or the coins may be misdescribed."
    )
