"""An interval that stays valid however often it is looked at, from counts alone."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from estimator.inference.share import Floats, Shares, shares

_HALVINGS = 45


def anytime_shares(
    count: ArrayLike, n: ArrayLike, a: ArrayLike, b: ArrayLike, level: float = 0.95
) -> Shares:
    """`shares`, with a confidence sequence in place of the interval. The arguments broadcast.

    The likelihood averaged over all shares, divided by the likelihood of the true share, is a
    martingale with mean 1. By Ville's inequality the chance that it ever reaches 1 / (1 - level)
    is at most 1 - level (Robbins 1970). The interval holds the shares for which it has not, so
    with chance `level` every interval of a survey's whole run covers the truth.

    >>> [round(float(end), 3) for end in anytime_shares(831, 2435, 5 / 6, 1 / 6)[2:4]]
    [0.212, 0.314]
    """
    k, size, a, b = np.broadcast_arrays(*(np.asarray(x, np.float64) for x in (count, n, a, b)))
    fixed = shares(k, size, a, b, level)
    threshold = _log_average_likelihood(k, size, a, b) + np.log(1 - level)

    def reach(limit: float) -> Floats:
        inside, outside = np.nan_to_num(fixed.estimate), np.full(k.shape, limit)
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            rate = b + (a - b) * middle
            held = special.xlogy(k, rate) + special.xlog1py(size - k, -rate) > threshold
            inside, outside = np.where(held, middle, inside), np.where(held, outside, middle)
        return outside

    low, high = np.minimum(reach(0.0), fixed.low), np.maximum(reach(1.0), fixed.high)
    return fixed._replace(low=low, high=high)


def _log_average_likelihood(k: Floats, n: Floats, a: Floats, b: Floats) -> Floats:
    """Minus infinity where it underflows, far outside the coins: the interval is then [0, 1]."""
    least, most = np.minimum(a, b), np.maximum(a, b)
    yes, no = k + 1, n - k + 1
    from_below = special.betainc(yes, no, most) - special.betainc(yes, no, least)
    from_above = special.betainc(no, yes, 1 - least) - special.betainc(no, yes, 1 - most)
    mass = np.where(k > n * (a + b) / 2, from_below, from_above)
    with np.errstate(divide="ignore"):
        return np.asarray(special.betaln(yes, no) + np.log(mass / (most - least)))
