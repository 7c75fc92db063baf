"""The quantities that a model estimates, each as a smooth function of its parameters."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np
from scipy import special

from estimator.data.factor import Indices
from estimator.inference.share import Floats
from estimator.regression.newton import Point, distinct_rows


class Target(Protocol):
    @property
    def limits(self) -> tuple[float, float]:
        """The range of its values."""

    def at(self, values: Floats) -> Point: ...


class Prediction(Target, Protocol):
    """A weighted mean of the records' predictions."""

    def each(self, values: Floats) -> Floats: ...


@dataclass(frozen=True)
class Contrast:
    """A weighted sum of the parameters, such as one term's coefficient."""

    limits: ClassVar = -math.inf, math.inf

    weights: Floats

    def at(self, values: Floats) -> Point:
        return Point(values, float(self.weights @ values), self.weights, np.diag(0 * values))


@dataclass(frozen=True)
class Mean(Contrast):
    """The prediction of a linear model."""

    basis: Floats

    def each(self, values: Floats) -> Floats:
        return self.basis @ values


@dataclass(frozen=True)
class Share:
    """The prediction of a logistic model.

    A parameter after the coefficients is the sd of a random intercept. The share is then averaged
    over all the clusters that might have been drawn.
    """

    limits: ClassVar = 0.0, 1.0

    basis: Floats
    weights: Floats

    def each(self, values: Floats) -> Floats:
        _, chances, shares = self._at_nodes(values)
        return np.asarray(shares @ chances)[self._distinct[0]]

    def at(self, values: Floats) -> Point:
        (_, basis, weights), (z, chances, shares) = self._distinct, self._at_nodes(values)
        powers = chances[:, None] * z[:, None] ** [0, 1, 2]
        rises = weights[:, None] * shares * (1 - shares)
        slopes, bends = (rises @ powers).T, ((rises * (2 * shares - 1)) @ powers).T
        slope, cross = np.append(slopes[0] @ basis, slopes[1].sum()), bends[1, None] @ basis
        information = np.block([[(basis.T * bends[0]) @ basis, cross.T], [cross, bends[2].sum()]])
        kept = slice(values.size)
        return Point(
            values, float(weights @ shares @ chances), slope[kept], information[kept, kept]
        )

    def _at_nodes(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Values of the standardised intercept, their chances, and each row's share at each."""
        coefficients, sd = np.split(values, [self.basis.shape[1]])
        z = np.linspace(-7, 7, 71) if sd.size else np.zeros(1)
        log_odds = (self._distinct[1] @ coefficients)[:, None] + sd.sum() * z
        return z, special.softmax(-(z**2) / 2), special.expit(log_odds)

    @cached_property
    def _distinct(self) -> tuple[Indices, Floats, Floats]:
        places, examples = distinct_rows(self.basis)
        return places, self.basis[examples], np.bincount(places, self.weights) / self.weights.sum()


@dataclass(frozen=True)
class Difference:
    """One prediction minus another."""

    first: Prediction
    second: Prediction

    @property
    def limits(self) -> tuple[float, float]:
        least, most = self.first.limits
        return least - most, most - least

    def at(self, values: Floats) -> Point:
        first, second = self.first.at(values), self.second.at(values)
        slope, information = first.slope - second.slope, first.information - second.information
        return Point(values, first.value - second.value, slope, information)
