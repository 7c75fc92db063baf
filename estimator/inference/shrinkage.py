"""Partial pooling: each of many noisy figures leans on what the others show figures to be like."""

import numpy as np
from scipy import special

from estimator.inference.share import Floats

FEWEST_LABELS = 5

_GRID = np.linspace(0, 1, 101)[:-1, None] + 0.005


def partially_pooled(values: Floats, variances: Floats, level: float) -> Floats:
    """Posterior means and the ends of their intervals, in the normal hierarchical model.

    The true values have a common mean and variance, both with flat priors, and the variance is
    integrated out (Gelman et al. 2013, section 5.4). So the intervals allow for not knowing it.
    """
    scale = np.sqrt(max(values.var(), variances.min()))
    between = (scale * _GRID / (1 - _GRID)) ** 2
    precisions = 1 / (variances + between)
    total = precisions.sum(axis=1, keepdims=True)
    centre = np.sum(precisions * values, axis=1, keepdims=True) / total
    fit = np.sum(np.log(precisions) - precisions * (values - centre) ** 2, axis=1, keepdims=True)
    posterior = special.softmax((fit - np.log(total)) / 2 + np.log(_GRID / (1 - _GRID) ** 3))
    pull = variances * precisions
    means = values + pull * (centre - values)
    mean = np.sum(posterior * means, axis=0)
    spread = (1 - pull) * variances + pull**2 / total + (means - mean) ** 2
    margin = special.ndtri((1 + level) / 2) * np.sqrt(np.sum(posterior * spread, axis=0))
    return np.array([mean, mean - margin, mean + margin])
