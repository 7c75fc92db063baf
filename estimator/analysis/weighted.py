"""Shares and means under a sampling plan, from each record's influence on them."""

from typing import NamedTuple

import numpy as np

from client.errors import Refusal
from estimator.analysis.pooling import Pooled
from estimator.collected import on_scale, scores
from estimator.inference.confidence import Confidence
from estimator.inference.ratio import Moments, fieller, pseudo_variances
from estimator.inference.share import Floats, Shares, effective_shares


class Linearised(NamedTuple):
    """Weighted means, and each record's influence on them.

    `within` is the covariance that the reports within a tally add, which its one row cannot show.
    """

    means: Floats
    influence: Floats
    within: Floats


def linearised(pooled: Pooled, group: int, cell: int | None) -> Linearised:
    """One cell's share; or for None, the mean score in [0, 1] and the share who gave one."""
    answers, weighting, rows = pooled.answers, pooled.sample.weighting, pooled.rows[group]
    cells, loadings = [cell or 0], np.ones((1, 1))
    if cell is None and answers.scored:
        cells, loadings = list(range(len(answers.cells))), np.transpose(scores(answers.scored))
    values = np.column_stack([answers.unbiased(rows, each) for each in cells]) @ loadings
    means, influence = weighting.mean(values, rows)
    within = np.zeros((len(means), len(means)))
    if answers.marks.dtype != np.bool_:
        a, b = answers.rates(rows, cells[0])
        marks, factors = answers.marks[rows][:, cells], weighting.within(rows) / (a - b) ** 2
        sums = marks @ loadings
        within = (loadings.T * (factors @ marks)) @ loadings - (sums.T * factors) @ sums
    return Linearised(means, influence, within)


def weighted_estimates(pooled: Pooled, confidence: Confidence) -> tuple[Shares, Shares | None]:
    """Each group's shares, with a column for each cell, and any mean."""
    answers, weighting = pooled.answers, pooled.sample.weighting
    if confidence.anytime and pooled.sample.sampling.keys() - {"post_strata", "population"}:
        raise Refusal("An anytime interval cannot take weights, strata or clusters.")
    table = np.full((4, *pooled.counts.shape), np.nan)
    moments, degrees = np.full((5, len(pooled.n)), np.nan), np.zeros(len(pooled.n))
    for group in np.flatnonzero(pooled.n).tolist():
        rows = pooled.rows[group]
        degrees[group] = weighting.degrees_of_freedom(rows)
        for cell in range(len(answers.cells)):
            [share], influence, within = linearised(pooled, group, cell)
            variance = max((weighting.covariance(influence, rows) + within).item(), 0)
            table[:, group, cell] = share, np.sqrt(variance), *_typical(pooled, group, cell)
        if answers.scored:
            means, influence, within = linearised(pooled, group, None)
            covariance = weighting.covariance(influence, rows) + within
            covariance += pseudo_variances(means, pooled.n[group])
            moments[:, group] = *means, *covariance[np.triu_indices(2)]
    level, (share, se, a, b) = confidence.level_at(pooled.n), table
    figures = effective_shares(share, se, pooled.n[:, None], degrees[:, None], a, b, level[:, None])
    if not answers.scored:
        return figures, None
    return figures, on_scale(answers.scored, fieller(Moments(*moments), degrees, level))


def _typical(pooled: Pooled, group: int, cell: int) -> tuple[float, float]:
    """One design whose reports map onto the same range of unbiased values as this group's."""
    rows = pooled.rows[group]
    a, b = pooled.answers.rates(rows, cell)
    weights = pooled.sample.weighting.totals(rows) if a.ndim else None
    span = np.average(1 / np.abs(a - b), weights=weights)
    floor = np.average(np.where(a > b, b, 1 - b) / np.abs(a - b), weights=weights) / span
    return min(float(floor + 1 / span), 1), float(floor)
