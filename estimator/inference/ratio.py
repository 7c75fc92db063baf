"""Fieller's interval, for an estimate whose denominator is itself estimated."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from estimator.inference.share import Floats, Shares

# Pseudo-counts at both ends of the range keep the variance above zero.
PSEUDO_COUNT = 1.0


class Moments(NamedTuple):
    """An estimated numerator and denominator, with their variances and covariance."""

    top: Floats
    bottom: Floats
    top_variance: Floats
    covariance: Floats
    bottom_variance: Floats

    def averaged(self, n: ArrayLike) -> "Moments":
        """From the moments of one response, those of the mean of `n`."""
        size = np.where(np.asarray(n) > 1, np.subtract(n, 1), np.nan)
        return Moments(self.top, self.bottom, *(each / size for each in self[2:]))


def pseudo_variances(means: Floats, n: ArrayLike) -> Floats:
    """What the pseudo-counts add to the last three `Moments` of each row of weighted means."""
    gaps = np.array([[0, 1], [1, 1]]) - means[..., None, :]
    left, right = np.triu_indices(2)
    squares = np.sum(gaps[..., left] * gaps[..., right], axis=-2)
    return np.asarray(PSEUDO_COUNT * squares / np.square(n)[..., None])


def fieller(moments: Moments, degrees_of_freedom: ArrayLike, level: ArrayLike) -> Shares:
    """A ratio that is known to lie in [0, 1], with every value that the responses do not reject.

    A value t stands while the mean of top - t * bottom is within chance of zero, which is a
    quadratic in t (Fieller, 1954). Where the denominator cannot be told from zero there is no
    estimate, and the interval is all of [0, 1]. With a fixed denominator this is Student's
    interval.
    """
    top, bottom, top_variance, covariance, bottom_variance = moments
    reach = special.stdtrit(degrees_of_freedom, np.add(1, level) / 2) ** 2
    square = bottom**2 - reach * bottom_variance
    cross = top * bottom - reach * covariance
    constant = top**2 - reach * top_variance
    known = (square > 0) & (bottom > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.where(known, top / bottom, np.nan)
        estimate = np.clip(ratio, 0, 1) + 0.0
        variance = top_variance - 2 * estimate * covariance + estimate**2 * bottom_variance
        se = np.sqrt(np.maximum(variance, 0)) / bottom
        root = np.sqrt(np.maximum(cross**2 - square * constant, 0))
        low, high = (cross - root) / square, (cross + root) / square
    # An interval that falls past an end of the range keeps one standard error inside it.
    low = np.where(known, np.clip(np.minimum(low, 1 - se), 0, 1), 0)
    high = np.where(known, np.clip(np.maximum(high, se), 0, 1), 1)
    return Shares(estimate, se, low, high, ratio)
