"""Shares and means under a sampling plan, from each record's influence on them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from estimator.analysis.grouped import Grouped
from estimator.collected import on_scale, scores
from estimator.data.factor import Factor, Indices
from estimator.data.variance import Domains, adding
from estimator.inference.confidence import Confidence
from estimator.inference.ratio import Moments, fieller, pseudo_variances
from estimator.inference.share import Floats, Shares, effective_shares


@dataclass(frozen=True)
class _Linearised:
    """Each group's weighted means of every cell; or if `scored`, of the score and of giving one.

    Covariances have a column for each pair of `left` and `right`: each cell with itself, or the
    three pairs of the two scores. They are the `jackknife`'s for intervals, and not for errors.
    """

    grouped: Grouped
    scored: bool
    jackknife: bool = False

    @cached_property
    def members(self) -> tuple[Indices, Indices]:
        """The usable records that are in a group, and their groups."""
        return self.grouped.groups.members(self.grouped.sample.rows)

    @property
    def pairs(self) -> tuple[Any, Any]:
        return np.triu_indices(2) if self.scored else (slice(None), slice(None))

    @property
    def finite(self) -> bool:
        """Whether the correction applies. It cannot tell a number's rounding from its spread."""
        question = self.grouped.answers.scored
        rounded = self.scored and question and question.type == "number"
        return "fpc" in self.grouped.sample.sampling and not rounded

    @property
    def domains(self) -> Domains:
        return self.grouped.sample.weighting.domains(self.grouped.groups, self.finite)

    def average(self, values: Floats) -> Floats:
        return np.asarray(self._averaging @ values)

    @cached_property
    def means(self) -> Floats:
        return np.where(self.grouped.n[:, None] > 0, self.average(self._values), np.nan)

    @cached_property
    def influence(self) -> Floats:
        return np.asarray((self._values - self.means[self.members[1]]) / self._divisor)

    @cached_property
    def unseen(self) -> tuple[Floats | None, Floats | None]:
        """What `Domains.unseen` takes: covariances of one response's influence."""
        within = None if self._within is None else self._within / self._divisor**2
        if not self.finite:
            return within, None
        # A true cell is 0 or 1, so the product of two true scores has an unbiased estimate too.
        left, right = self.pairs
        coins = self._values[:, left] * self._values[:, right] - self._products(self._unbiased)
        return within, coins / self._divisor**2 + (0 if within is None else within)

    @cached_property
    def covariances(self) -> Floats:
        seen = self.domains.covariances(self.influence, *self.pairs)
        return np.asarray(seen + self.domains.unseen(*self.unseen))

    @cached_property
    def simple_covariances(self) -> Floats:
        """Those of a simple sample of as many responses, from a large population."""
        (left, right), within = self.pairs, 0 if self._within is None else self._within
        squares = self.average(self._values[:, left] * self._values[:, right] + within)
        spread = squares - self.means[:, left] * self.means[:, right]
        spread[np.abs(spread) < 1e-12 * np.abs(squares)] = 0  # Responses that all agree.
        return np.asarray(spread / np.maximum(self.grouped.n - 1, 1)[:, None])

    @cached_property
    def rates(self) -> tuple[Floats, Floats]:
        answers = self.grouped.answers
        rows = self.members[0] if answers.varies else slice(None)
        return answers.a[rows], answers.b[rows]

    @cached_property
    def _total(self) -> Floats:
        """For each record, the weight of its whole group."""
        rows, groups = self.members
        totals = np.bincount(groups, self.grouped.sample.weighting.totals(rows))
        return np.asarray(totals[groups, None], np.float64)

    @cached_property
    def _divisor(self) -> Floats:
        return self._total / self.domains.jackknife[:, None] if self.jackknife else self._total

    @cached_property
    def _averaging(self) -> Any:
        rows, groups = self.members
        shares = self.grouped.sample.weighting.totals(rows) / self._total[:, 0]
        return adding(groups, len(self.grouped.n), shares)

    @cached_property
    def _unbiased(self) -> Floats:
        return self.grouped.answers.unbiased_cells(self.members[0])

    @cached_property
    def _loadings(self) -> Floats:
        question = self.grouped.answers.scored
        assert question
        return np.transpose(scores(question))

    @cached_property
    def _values(self) -> Floats:
        return self._unbiased @ self._loadings if self.scored else self._unbiased

    def _products(self, cells: Floats) -> Floats:
        """The mean product of each pair's scores, where one of these cells holds each answer."""
        left, right = self.pairs
        return (
            cells @ (self._loadings[:, left] * self._loadings[:, right]) if self.scored else cells
        )

    @cached_property
    def _within(self) -> Floats | None:
        """The covariance among the responses of each tally, which its one row cannot show."""
        if self.grouped.answers.marks.dtype == np.bool_:
            return None
        marks, (a, b) = self.grouped.answers.marks[self.members[0]], self.rates
        (left, right), sums = self.pairs, marks @ self._loadings if self.scored else marks
        return np.asarray((self._products(marks) - sums[:, left] * sums[:, right]) / (a - b) ** 2)


def weighted_estimates(
    grouped: Grouped, confidence: Confidence
) -> tuple[Shares, Shares | None, list[Floats]]:
    """Each group's shares, with a column for each cell; any mean; and their design effects."""
    cells = _Linearised(grouped, scored=False)
    degrees = cells.domains.jackknife_degrees  # First, as the plan may leave rows out.
    n, level, variances = (
        grouped.n,
        confidence.level_at(grouped.n),
        np.maximum(cells.covariances, 0),
    )
    shares = effective_shares(
        cells.means,
        np.sqrt(np.maximum(replace(cells, jackknife=True).covariances, 0)),
        n[:, None],
        degrees[:, None],
        *_typical(cells),
        level[:, None],
    )
    shares = shares._replace(se=np.where(np.isnan(shares.se), np.nan, np.sqrt(variances)))
    effects = list(_effects(variances, cells.simple_covariances, degrees[:, None]).T)
    if not grouped.answers.scored:
        return shares, None, effects
    score = _Linearised(grouped, scored=True)
    pseudo = pseudo_variances(score.means, np.maximum(n, 1))
    linear, jackknife = (
        fieller(Moments(*score.means.T, *(each.covariances + pseudo).T), degrees, level)
        for each in (score, replace(score, jackknife=True))
    )
    mean = on_scale(grouped.answers.scored, linear._replace(low=jackknife.low, high=jackknife.high))
    factors = _paired(_ratio_slopes(score.means))
    planned, simple = (
        np.sum(factors * x, 1) for x in (score.covariances, score.simple_covariances)
    )
    return shares, mean, [*effects, _effects(planned, simple, degrees)]


def jackknife_ratios(grouped: Grouped, cell: int | None) -> Floats:
    """For each group, the jackknife's error of a share or the mean, over the linearised one."""
    each = _one_figure(grouped, cell)
    factors = _paired(_ratio_slopes(each.means)) if cell is None else 1
    linear, jackknife = (
        np.sum(factors * x.covariances, 1) for x in (each, replace(each, jackknife=True))
    )
    ratios = np.divide(abs(jackknife), linear, out=np.ones(linear.size), where=linear > 1e-18)
    return np.asarray(np.sqrt(ratios))


def _one_figure(grouped: Grouped, cell: int | None) -> _Linearised:
    if cell is not None:
        grouped = replace(grouped, answers=grouped.answers.option(grouped.answers.cells[cell]))
    return _Linearised(grouped, scored=cell is None)


def difference_error(grouped: Grouped, cell: int | None, jackknife: bool) -> tuple[float, float]:
    """The standard error of the first group's share minus the second's, and its degrees of freedom.

    Without a cell it is that of their means. The two may share clusters, strata and margins.
    """
    weighting, each = (
        grouped.sample.weighting,
        replace(_one_figure(grouped, cell), jackknife=jackknife),
    )
    groups, signs = each.members[1], np.array([[1.0], [-1.0]])
    influence, unseen = each.influence * signs[groups], list(each.unseen)
    if each.scored and grouped.answers.scored:
        slopes = _ratio_slopes(each.means)[groups] * np.ptp(grouped.answers.scored.values)
        influence = np.sum(influence * slopes, axis=1, keepdims=True)
        unseen = [x if x is None else np.sum(x * _paired(slopes), 1, keepdims=True) for x in unseen]
    both = Factor([None], np.minimum(np.asarray(grouped.groups.codes), 0))
    domain, every = weighting.domains(both, each.finite), slice(None)
    [[variance]] = domain.covariances(influence, every, every) + domain.unseen(*unseen)
    return float(np.sqrt(max(variance, 0))), float(domain.jackknife_degrees[0])


def cluster_deviations(grouped: Grouped, cell: int | None, group: int) -> dict[Any, float]:
    """What each cluster adds to the error of one group's share, or without a cell of its mean."""
    each = _Linearised(grouped, scored=cell is None)
    rows, groups = each.members
    own = each.influence[groups == group]
    influence = own @ _ratio_slopes(each.means)[group] if cell is None else own[:, cell]
    return grouped.sample.weighting.deviations(influence, rows[groups == group])


def _ratio_slopes(means: Floats) -> Floats:
    """How each group's ratio moves with its numerator and with its denominator."""
    top, bottom = means.T
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.column_stack([1 / bottom, -top / bottom**2])


def _paired(slopes: Floats) -> Floats:
    """What each of the three covariances of two scores adds to the variance of this combination."""
    return np.asarray(slopes[:, [0, 0, 1]] * slopes[:, [0, 1, 1]] * [1, 2, 1])


def _effects(variances: Floats, simple: Floats, degrees: Floats) -> Floats:
    known = (degrees > 0) & (simple > 1e-18) & (variances > 1e-12 * simple)
    return np.asarray(np.divide(variances, simple, out=np.full(known.shape, np.nan), where=known))


def _typical(cells: _Linearised) -> tuple[Floats, Floats]:
    """One design whose responses map onto the same range of unbiased values as each group's."""
    a, b = cells.rates
    span, floor = 1 / np.abs(a - b), np.where(a > b, b, 1 - b) / np.abs(a - b)
    if cells.grouped.answers.varies:
        span, floor = np.maximum(cells.average(span), 1), cells.average(floor)
    return np.minimum((floor + 1) / span, 1), floor / span
