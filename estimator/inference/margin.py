"""The margin of error, as the report prints it and as every plan aims for it."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from estimator.inference.share import Floats


class Interval(Protocol):
    @property
    def estimate(self) -> ArrayLike: ...
    @property
    def low(self) -> ArrayLike: ...
    @property
    def high(self) -> ArrayLike: ...


def margin_of(found: Interval) -> Floats:
    """The distance from an estimate to the further end of its interval.

    Half the width would flatter a rare trait, whose interval is cut off at zero.

    >>> from estimator.inference.share import shares
    >>> found = shares(308, 1000, 0.7, 0.3)
    >>> [round(float(x), 3) for x in (found.low, found.estimate, found.high, margin_of(found))]
    [0.0, 0.02, 0.094, 0.074]
    """
    above, below = np.subtract(found.high, found.estimate), np.subtract(found.estimate, found.low)
    return np.asarray(np.maximum(above, below))
