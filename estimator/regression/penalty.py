"""A weak penalty that keeps a logistic model's estimates finite where a trait is rare.

The log-likelihood gains -b^2 / (2 * NUMBER_VARIANCE) for each standardised number, the sum of
-(effect - mean effect)^2 / (2 * LEVEL_VARIANCE) over the levels of each factor, and
log(p (1 - p)) / 2 at the mean covariates.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, special

from estimator.inference.share import Floats
from estimator.regression.covariates import Covariates
from estimator.regression.newton import Point, Surface, distinct_rows

NUMBER_VARIANCE = 2.0
LEVEL_VARIANCE = 8.0


@dataclass(frozen=True)
class Penalised:
    """`means` has the mean covariates of each of the surface's logistic models, as a row."""

    surface: Surface
    precision: Floats
    means: Floats

    @classmethod
    def of(cls, surface: Surface, models: Sequence[Covariates]) -> Self:
        """The first parameters are the coefficients of these models, in turn."""
        precisions = {model: _precision(model) for model in set(models)}
        precision = linalg.block_diag(*(precisions[model] for model in models))
        return cls(surface, precision, linalg.block_diag(*(model.mean for model in models)))

    def at(self, values: Floats) -> Point:
        point, own = self.surface.at(values), slice(len(self.precision))
        pull, log_odds = self.precision @ values[own], self.means @ values[own]
        shares, slope, information = special.expit(log_odds), point.slope, point.information
        gain = np.sum(special.log_expit(log_odds) - log_odds / 2) - pull @ values[own] / 2
        slope[own] += (0.5 - shares) @ self.means - pull
        information[own, own] += (self.means.T * (shares - shares**2)) @ self.means + self.precision
        return Point(values, point.value + gain, slope, information)


def inflation(covariates: Covariates, covariance: Floats, tested: int) -> float:
    """A correction of Bartlett's kind, whose constants come from simulation.

    For a rare trait, ill-determined slopes can pile the whole trait into a few rows, where chance
    then looks like an effect. The deviance grows with what they add to the variance of log odds.
    """
    size, mean = len(covariates.terms), covariates.mean
    own = covariance[:size, :size]
    others = max(size - 1 - tested, 0) / max(size - 1, 1)
    return float(1 + min(others * (np.trace(own) - mean @ own @ mean), 0.6) / 4)


def _precision(covariates: Covariates) -> Floats:
    """Each term counts for what it adds to the terms within it, as x:z does to x and z.

    So a main effect is taken at the mean of the other covariates, and no origin matters.
    """
    own, matrix = covariates.centred_columns, covariates.matrix
    added, blocks = own.copy(), np.zeros(own.shape)
    for place, term in enumerate(covariates.effects):
        earlier = covariates.effects[:place]
        within = [column for e in earlier if e.names <= term.names for column in e.columns]
        axes = np.linalg.qr(own[:, within])[0]
        added[:, term.columns] -= axes @ (axes.T @ own[:, term.columns])
        levels = matrix[:, term.columns]
        levels = levels[distinct_rows(levels)[1]]
        if len(levels) <= len(term.columns) + 1:
            levels = levels - levels.mean(axis=0)
            block = levels.T @ levels / LEVEL_VARIANCE
        else:
            columns = added[:, term.columns]
            means = covariates.mean @ columns
            block = (columns.T @ columns - np.outer(means, means)) / NUMBER_VARIANCE
        blocks[np.ix_(term.columns, term.columns)] = block
    inverse = np.linalg.inv(added)
    return np.asarray(inverse.T @ blocks @ inverse)
