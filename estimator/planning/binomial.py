"""The distribution of a count of responses."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from estimator.inference.share import Floats

Integers = NDArray[np.int64]


def likely(n: int, rate: float) -> range:
    """The counts outside which lies less than 1e-13 of the chance, by Bernstein's inequality."""
    reach = 8 * math.sqrt(n * rate * (1 - rate)) + 22
    return range(max(0, math.floor(n * rate - reach)), min(n, math.ceil(n * rate + reach)) + 1)


def chances(n: int, rate: float, most: int) -> tuple[Integers, Floats]:
    """The likely counts and their chances.

    Where there are more than `most`, evenly spaced ones stand for their neighbours, which leaves
    the average of any smooth function as it is.
    """
    span = likely(n, rate)
    k = np.arange(span.start, span.stop, math.ceil(len(span) / most))
    logs = special.xlogy(k, rate) + special.xlog1py(n - k, -rate)
    return k, special.softmax(logs - special.gammaln(k + 1) - special.gammaln(n - k + 1))


def at_least(count: ArrayLike, n: ArrayLike, rate: float) -> Floats:
    """The chance of `count` or more in `n`.

    >>> at_least([0, 2, 3], 2, 0.5).tolist()
    [1.0, 0.25, 0.0]
    """
    k, size = np.asarray(count), np.asarray(n)
    return np.select([k <= 0, k > size], [1.0, 0.0], special.betainc(k, size - k + 1, rate))


def draw(n: int, rate: float, runs: int, rng: np.random.Generator) -> tuple[Integers, Integers]:
    """The counts of `runs` surveys: each count that came up, and how many times."""
    if len(likely(n, rate)) > runs:
        return np.unique(rng.binomial(n, rate, runs), return_counts=True)
    counts, weights = chances(n, rate, runs)
    times = rng.multinomial(runs, weights)
    return counts[times > 0], times[times > 0]
