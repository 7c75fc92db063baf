"""Turning a number into one of a few grid points, so that a die can hide it."""

import math

import numpy as np
from numpy.typing import NDArray

from client.chance import Source, below

_RESOLUTION = 2**24


def best_points(epsilon: float, *, blanks: int) -> int:
    """The grid size that estimates the mean of evenly spread numbers best at this epsilon.

    More points round less, but give the die more faces to land on, beside its `blanks`.
    """

    def variance(points: int) -> float:
        truth = math.expm1(epsilon) / (math.expm1(epsilon) + points + blanks)
        rounded = 1 / 12 + 1 / (6 * (points - 1) ** 2)
        rolled = (points + 1) / (12 * (points - 1)) * points / (points + blanks)
        return (truth * rounded + (1 - truth) * rolled) / truth**2

    return min(range(2, 17), key=variance)


def round_at_random(
    values: NDArray[np.float64], low: float, high: float, points: int, source: Source
) -> NDArray[np.int64]:
    """The number of a neighbouring grid point, whose expected value is the value itself.

    Values are first limited to [low, high]. NaN, "prefer not to say", becomes number `points`.
    """
    share = (np.clip(np.nan_to_num(values), low, high) - low) / (high - low)
    position = np.floor(share * (points - 1) * _RESOLUTION + 0.5).astype(np.int64)
    point = (position + below(_RESOLUTION, values.size, source)) // _RESOLUTION
    return np.where(np.isnan(values), points, point)
