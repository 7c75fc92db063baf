"""Shares that are not negative and sum to 1, from unbiased ones that need not be."""

import numpy as np

from estimator.inference.share import Floats

_REACH = 24  # Standard errors above a share of zero that the prior covers.
_EM_STEPS = 2
_BLOCK = 4096  # Counts worked on at once, so that their likelihoods stay in the processor's cache.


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


def shrunken_shares(counts: Floats, n: Floats, a: float, b: float) -> Floats:
    """The shares of a long list, each leaning on what the others show shares to be like.

    This is empirical Bayes (Robbins, 1956). The prior over a share starts as that of a Zipf-like
    list and takes two EM steps toward the one that explains these counts best (Kiefer and
    Wolfowitz, 1956); more steps fit noise. A share far above the noise is left as it is.
    """
    options = counts.shape[-1]
    sizes = np.broadcast_to(n, counts.shape[:-1]).reshape(-1, 1)
    rows = counts.reshape(-1, options)
    means, step = np.empty(rows.shape), _BLOCK // options
    with np.errstate(divide="ignore", invalid="ignore"):
        for start in range(0, len(rows), step):
            block = slice(start, start + step)
            means[block] = _posterior_means(rows[block], sizes[block], a, b)
    return nearest_shares(means.reshape(counts.shape))


def _posterior_means(counts: Floats, n: Floats, a: float, b: float) -> Floats:
    # On the arcsine scale every count has the same standard error, so one even grid suits all.
    se, (first, whole) = 0.5 / np.sqrt(n), np.arcsin(np.sqrt([b, a]))
    last = np.minimum(first + _REACH * se, whole)
    rate = np.sin(first + (last - first) * np.linspace(0, 1, 2 * _REACH)) ** 2
    grid = (rate - b) / (a - b)
    logs = counts[:, :, None] * np.log(rate / (1 - rate))[:, None] + (n * np.log1p(-rate))[:, None]
    likelihood = np.exp(logs - logs.max(axis=-1, keepdims=True))
    prior = (grid[:, :, None] + 1 / counts.shape[-1]) ** -2
    for _ in range(_EM_STEPS):
        prior = prior * (likelihood.mT @ (1 / (likelihood @ prior)))
    means = (likelihood @ (prior * grid[:, :, None]) / (likelihood @ prior))[:, :, 0]
    off_the_grid = (last < whole) & (counts / n > np.sin(last - 3 * se) ** 2)
    return np.where(off_the_grid, (counts / n - b) / (a - b), means)
