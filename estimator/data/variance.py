"""The variance of weighted sums under a sampling plan, by linearisation (Binder 1983).

Each unit, which is a cluster or else a report, has a total T and a factor c. A stratum of n units
adds sum(c T^2) - sum(c T)^2 / sum(c), where c is n / (n - 1) times the chance that the unit is left
out of the sample (Hajek 1964). Raking fixes the margins' totals, so T is first reduced by its
regression on them (Deville and Sarndal 1992).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from estimator.data.factor import Indices, crossed
from estimator.inference.share import Floats


@dataclass(frozen=True, kw_only=True)
class Units:
    """For each record: its reports, their weight and chance of being `drawn`, and where they lie.

    `times` is 0 outside the sample. `margins` has a column for each label that was raked to, and
    `unraked` holds the weights from before that.
    """

    times: Floats
    weights: Floats
    drawn: Floats
    strata: Indices
    clusters: Indices | None
    margins: Any = None
    unraked: Floats | None = None

    @cached_property
    def counts(self) -> Floats:
        """The units of each stratum."""
        return np.asarray(np.bincount(self.stratum, self.copies), np.float64)

    @cached_property
    def unit(self) -> Indices:
        """Each record's unit."""
        if self.clusters is None:
            return np.arange(self.times.size)
        return crossed(self.strata, self.clusters)[0]

    @cached_property
    def stratum(self) -> Indices:
        """Each unit's stratum."""
        stratum = np.empty(self.unit.max() + 1, np.intp)
        stratum[self.unit] = self.strata
        return stratum

    @cached_property
    def copies(self) -> Floats:
        """How many like units each one stands for."""
        if self.clusters is None:
            return self.times
        return (np.bincount(self.unit, self.times) > 0).astype(np.float64)

    @cached_property
    def scale(self) -> Floats:
        """What turns one report's value into its record's part of a unit's total."""
        return self.weights if self.clusters is None else self.weights * self.times

    @cached_property
    def factor(self) -> Floats:
        """Each unit's c, times its copies."""
        size = np.maximum(self.counts, 2)
        left_out = 1 - self.drawn if self.clusters is None else 1
        return np.asarray((size / (size - 1))[self.stratum] * left_out * self.copies)

    @cached_property
    def centring(self) -> Floats:
        """Each stratum's 1 / sum(c). A lone unit is measured from the mean of the whole sample."""
        sums = np.bincount(self.stratum, self.factor) * np.where(self.counts == 1, 2, 1)
        return np.asarray(np.divide(1, sums, out=np.zeros(sums.size), where=sums > 1e-12))

    @cached_property
    def regression(self) -> tuple[Any, Any, Floats, Floats]:
        """The margins' totals by unit and by stratum, their covariance, and the inverse of X'WX."""
        totals = (adding(self.unit, self.copies.size, self.scale) @ self.margins).tocsr()
        sums = (adding(self.stratum, self.counts.size, self.factor) @ totals).tocsr()
        covariance = _squares(totals, self.factor) - _squares(sums, self.centring)
        gram = _squares(self.margins, np.asarray(self.unraked) * self.times)
        return totals, sums, covariance, np.asarray(np.linalg.pinv(gram, 1e-11, hermitian=True))


class Domains:
    """The variances of sums over each of `count` groups, all in one pass over their `rows`."""

    def __init__(self, units: Units, rows: Indices, groups: Indices, count: int) -> None:
        self._units, self._rows, self._groups, self._count = units, rows, groups, count
        # A piece is one group's part of a unit, and a layer is its part of a stratum.
        pieces = first = np.arange(rows.size)
        if units.clusters is not None:
            pieces, first = crossed(units.unit[rows], groups)
        self._unit, self._piece_group = units.unit[rows[first]], groups[first]
        layers, first = crossed(units.stratum[self._unit], self._piece_group)
        self._stratum, self._layer_group = (
            units.stratum[self._unit[first]],
            self._piece_group[first],
        )
        self._factor, self._centring = units.factor[self._unit], units.centring[self._stratum]
        self._to_pieces = adding(pieces, self._unit.size, units.scale[rows])
        self._to_layers = adding(layers, first.size, self._factor)

    @cached_property
    def degrees_of_freedom(self) -> Floats:
        """Each group's units less its strata."""
        units = np.bincount(self._piece_group, self._units.copies[self._unit], self._count)
        return np.asarray(units - np.bincount(self._layer_group, minlength=self._count), np.float64)

    def covariances(self, influence: Floats, left: Any, right: Any) -> Floats:
        """For each group, the covariance of each of the `left` columns with its `right` one."""
        totals = self._to_pieces @ influence
        sums = self._to_layers @ totals
        found = adding(self._piece_group, self._count, self._factor) @ (
            totals[:, left] * totals[:, right]
        )
        found -= adding(self._layer_group, self._count, self._centring) @ (
            sums[:, left] * sums[:, right]
        )
        if self._units.margins is not None:
            slopes, explained = self._fit(influence, totals, sums)
            for one, other in ((left, right), (right, left)):
                found -= np.sum(slopes[..., one] * explained[..., other], axis=1)
        return np.asarray(found)

    def matrix(self, influence: Floats) -> Floats:
        """The covariance of every two columns, where there is one group."""
        totals = self._to_pieces @ influence
        sums = self._to_layers @ totals
        found = (totals.T * self._factor) @ totals - (sums.T * self._centring) @ sums
        if self._units.margins is not None:
            [slopes], [explained] = self._fit(influence, totals, sums)
            found -= slopes.T @ explained + explained.T @ slopes
        return np.asarray(found)

    def deviations(self, influence: Floats) -> Floats:
        """Each unit's total less its stratum's mean, scaled so that squares sum to the variance."""
        units, pieces = self._units, self._to_pieces @ influence[:, None]
        totals = np.bincount(self._unit, pieces[:, 0], units.copies.size)
        if units.margins is not None:
            [slopes], _ = self._fit(influence[:, None], pieces, self._to_layers @ pieces)
            totals = totals - units.regression[0] @ slopes[:, 0]
        means = np.bincount(units.stratum, units.factor * totals) * units.centring
        return np.asarray(np.sqrt(units.factor) * (totals - means[units.stratum]))

    def unseen(self, within: Floats | None, coins: Floats | None) -> Any:
        """What two variances of a single report add, which the records' influence does not show.

        One is that `within` a tally. The other is that of the `coins`: reaching everyone leaves it
        whole, so what the finite-population correction took of it is put back.
        """
        units, rows, found = self._units, self._rows, 0
        squares = units.weights[rows] ** 2
        if within is not None and units.clusters is None:
            found += adding(self._groups, self._count, squares * units.factor[rows]) @ within
        if coins is not None:
            taken = squares * units.times[rows] * units.drawn[rows]
            found += adding(self._groups, self._count, taken) @ coins
        return found

    def _fit(self, influence: Floats, totals: Floats, sums: Floats) -> tuple[Floats, Floats]:
        """Each group's slopes B on the margins X, and cov(X, T) - cov(X, X) B / 2."""
        *_, covariance, inverse = self._units.regression
        of_rows, of_pieces, of_layers = self._by_label
        shape = self._count, len(inverse), -1
        slopes = inverse @ (of_rows @ influence).reshape(shape)
        shared = (of_pieces @ totals - of_layers @ sums).reshape(shape)
        return slopes, shared - covariance @ slopes / 2

    @cached_property
    def _by_label(self) -> list[Any]:
        """Matrices that sum rows, pieces and layers for each group and label."""
        units, rows = self._units, self._rows
        totals, sums, *_ = units.regression
        weights = np.asarray(units.unraked)[rows] * units.times[rows]
        matrices = []
        for labels, groups, factors in (
            (units.margins[rows], self._groups, weights),
            (totals[self._unit], self._piece_group, self._factor),
            (sums[self._stratum], self._layer_group, self._centring),
        ):
            each, width = np.diff(labels.indptr), labels.shape[1]
            places = labels.indices + width * np.repeat(groups, each)
            entries = labels.data * np.repeat(factors, each), places, labels.indptr
            matrices.append(sparse.csc_array(entries, shape=(self._count * width, groups.size)))
        return matrices


def adding(places: Indices, count: int, factors: Floats) -> Any:
    """The matrix that multiplies rows by their `factors`, and adds up those that share a place."""
    entries = factors, places, np.arange(places.size + 1)
    return sparse.csc_array(entries, shape=(count, places.size))


def _squares(matrix: Any, factors: Floats) -> Floats:
    return np.asarray((matrix.T @ (sparse.diags_array(factors) @ matrix)).toarray())
