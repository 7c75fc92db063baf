"""The variance of weighted sums under a sampling plan, by linearisation (Binder 1983).

Each unit, which is a cluster or else a response, has a total T and a factor c. A stratum of n units
adds sum(c T^2) - sum(c T)^2 / sum(c), where c is n / (n - 1) times the chance that the unit is left
out of the sample (Hajek 1964). Raking fixes the margins' totals, so T is first reduced by its
regression on them (Deville and Sarndal 1992).

That variance is too small where a few units weigh heavily, since each pulls the estimate toward
itself. So intervals and tests take the jackknife, in the linearised form that needs no refits: each
T is divided by 1 less the unit's leverage (CR3). It is scaled to equal the variance above where the
units are alike, and has Bell and McCaffrey's (2002) degrees of freedom.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from client.chance import Marks
from estimator.data.factor import Indices, crossed
from estimator.inference.share import Floats

_WHOLE = 1 - 1e-8  # A leverage of 1, but for rounding.
_SLIGHT = 0.005  # A share of an estimate's variance that may go unmeasured.


@dataclass(frozen=True, kw_only=True)
class Units:
    """For each record: its responses, their weight and chance of being `drawn`, and where they lie.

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
        """What turns one response's value into its record's part of a unit's total."""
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

    def jackknife_scale(self, rest: Floats) -> Floats:
        """For an arm whose mean leverage is 1 - `rest`. It swaps c for the arm's own."""
        return np.asarray(np.sqrt(rest * (1 - 1 / max(self.counts.sum(), 2))))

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
        self._pieces, self._copies = pieces, units.copies[self._unit]
        self._to_pieces = adding(pieces, self._unit.size, units.scale[rows])
        self._to_layers = adding(layers, first.size, self._factor)

    @cached_property
    def degrees_of_freedom(self) -> Floats:
        """Each group's units less its strata."""
        units = np.bincount(self._piece_group, self._copies, self._count)
        return np.asarray(units - np.bincount(self._layer_group, minlength=self._count), np.float64)

    @cached_property
    def jackknife(self) -> Floats:
        """What each row's influence on its group's mean is multiplied by, for the jackknife."""
        count = np.bincount(self._piece_group, self._copies, self._count)
        scale = self._units.jackknife_scale(1 - 1 / np.maximum(count, 2))[self._piece_group]
        return np.asarray(scale / self._remaining)[self._pieces]

    @cached_property
    def jackknife_degrees(self) -> Floats:
        """Each group's, which are 0 if its variance is unknown."""
        weights, groups = self._units.weights[self._rows], self._piece_group
        own = self._to_pieces @ weights / self._remaining**2
        shared = own * (1 - self._remaining)
        count, *sums = (
            np.bincount(groups, self._copies * each, self._count)
            for each in (1, own - shared, own * (own - 2 * shared), shared)
        )
        degrees = _satterthwaite(
            sums[0], sums[1] + sums[2] ** 2, count, count - self.degrees_of_freedom
        )
        return np.where(self.degrees_of_freedom > 0, degrees, 0)

    @cached_property
    def _remaining(self) -> Floats:
        """1 less each piece's leverage, which is its share of its group's weight."""
        weights = self._to_pieces @ np.ones(self._rows.size)
        shares = weights / np.bincount(self._piece_group, weights * self._copies)[self._piece_group]
        return np.where(shares > _WHOLE, 1, 1 - shares)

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
        """What two variances of a single response add, which the records' influence does not show.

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


def jackknife_loadings(
    units: Units, rows: Indices, design: Floats, directions: Floats
) -> tuple[Floats, Floats]:
    """What replaces `design @ directions` in a regression's influence; and degrees of freedom.

    Both are NaN for a direction that rests on one unit alone, whose residuals cancel there.
    """
    totals = units.weights[rows] * units.times[rows]
    unit, first = crossed(units.unit[rows])
    copies, root = units.copies[units.unit[rows[first]]], np.sqrt(totals)[:, None]
    spread, axes = np.linalg.eigh((design.T * totals) @ design)
    kept = spread > 1e-13 * spread[-1]
    whitened, plain = (
        design * root @ (axes[:, kept] / np.sqrt(spread[kept])),
        design @ directions * root,
    )
    adjusted, alone = _leaving_out(whitened, plain, unit, copies)
    to_units = adding(unit, copies.size, np.ones(rows.size))
    before, after = to_units @ plain**2, to_units @ adjusted**2
    # A direction's arm is the units that it depends on. Its mean leverage is 1 / their number.
    arm = copies[:, None] * (before > 1e-9 * before.sum(axis=0))
    rest = np.sum(arm * np.sqrt(before / (after + 1e-300)), axis=0) / np.maximum(arm.sum(axis=0), 1)
    weight = (to_units @ (totals * units.weights[rows])) / (to_units @ totals)
    mean, squares = np.empty((2, len(rest)))
    for j, column in enumerate(adjusted.T):
        shared = adding(unit, copies.size, column) @ whitened * np.sqrt(weight / copies)[:, None]
        lengths, own = np.vecdot(shared, shared), after[:, j] * weight
        squares[j] = np.sum(own * (own - 2 * lengths) / copies) + np.sum((shared.T @ shared) ** 2)
        mean[j] = np.sum(own - lengths)
    strata = np.unique(units.stratum[units.unit[rows[first]]]).size
    degrees, lost = _satterthwaite(mean, squares, copies.sum(), strata), np.where(alone, np.nan, 1)
    return adjusted / root * units.jackknife_scale(rest) * lost, degrees * lost


def _leaving_out(
    whitened: Floats, plain: Floats, unit: Indices, copies: Floats
) -> tuple[Floats, Marks]:
    """(I - H)^-1 `plain` within each unit, where H is its block of the hat matrix.

    Also which columns have a part that some unit's leverage of 1 leaves undefined.
    """
    adjusted, alone = plain.copy(), np.zeros(plain.shape[1], np.bool_)
    order, sizes = np.argsort(unit, kind="stable"), np.bincount(unit)
    starts, tiny = np.cumsum(sizes) - sizes, _SLIGHT * np.sum(plain**2, axis=0)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        own = order[starts[alike, None] + np.arange(size)]
        if size == 1:
            axes, lengths = np.ones((alike.size, 1, 1)), np.linalg.norm(whitened[own], axis=2)
        else:
            axes, lengths, _ = np.linalg.svd(whitened[own], full_matrices=False)
        leverages, parts = (lengths**2 / copies[alike, None])[..., None], axes.mT @ plain[own]
        whole = leverages > _WHOLE
        alone |= np.sum(parts**2 * whole, axis=(0, 1)) > tiny
        adjusted[own] += axes @ (parts * leverages / np.where(whole, np.inf, 1 - leverages))
    return adjusted, alone


def _satterthwaite(mean: Any, squares: Any, count: Any, strata: Any) -> Floats:
    """The degrees of freedom of a variance with this `mean`, whose own variance is 2 * `squares`.

    Each stratum past the first takes one from those of `count` units, in proportion.
    """
    degrees = mean**2 / np.maximum(squares, 1e-300)
    return np.asarray(np.maximum(degrees * (count - strata) / np.maximum(count - 1, 1), 1))


def adding(places: Indices, count: int, factors: Floats) -> Any:
    """The matrix that multiplies rows by their `factors`, and adds up those that share a place."""
    entries = factors, places, np.arange(places.size + 1)
    return sparse.csc_array(entries, shape=(count, places.size))


def _squares(matrix: Any, factors: Floats) -> Floats:
    return np.asarray((matrix.T @ (sparse.diags_array(factors) @ matrix)).toarray())
