"""Shares that are not negative and sum to 1, from unbiased ones that need not be."""

import numpy as np

from estimator.share import Floats


def nearest_shares(values: Floats) -> Floats:
    """The closest point of the simplex along the last axis (Duchi et al., 2008).

    The truth lies in the simplex, so this is never further from it than `values` are.

    >>> nearest_shares(np.array([0.7, 0.5, -0.2])).round(6).tolist()
    [0.6, 0.4, 0.0]
    """
    largest_first = -np.sort(-values, axis=-1)
    excess = (largest_first.cumsum(axis=-1) - 1) / np.arange(1, values.shape[-1] + 1)
    shares: Floats = np.clip(values - excess.max(axis=-1, keepdims=True), 0, 1)
    return shares
