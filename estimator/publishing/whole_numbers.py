"""Turning least-squares counts into whole numbers, none negative, that still add up.

This sees only noisy counts and public totals, so it costs no privacy. Cutting off negative cells
and rounding each one would let small errors pile up in every sum; both steps here work on the
published counts instead, at all levels at once.
"""

import math
from collections.abc import Callable

import numpy as np

from estimator.publishing.geography import Geography
from estimator.publishing.queries import Array, Queries

_MOST_STEPS = 1_000
_GRAIN = 2.0**-16  # Multiples of this add exactly.


def whole_numbers(fitted: Array, workload: Queries, geography: Geography) -> Array:
    """`fitted` has a row of cells for each of the finest places, and so does the result."""
    real = non_negative(fitted, workload, geography)
    counts = _rounded(np.rint(real / _GRAIN) * _GRAIN, workload, geography)
    for places, total in geography.pools():
        cells = counts[places].ravel()
        step = np.sign(short := total - cells.sum())
        regret = np.where(cells + step < 0, math.inf, step * (cells - real[places].ravel()))
        cells[np.argsort(regret)[: abs(short)]] += step
        counts[places] = cells.reshape(len(places), -1)
    return counts


def non_negative(fitted: Array, workload: Queries, geography: Geography) -> Array:
    """The possible table whose published counts are nearest to `fitted`'s, in squared distance.

    The truth is a possible table too and such tables are a convex set, so the nearest has no more
    total squared error than `fitted`. The search is accelerated projected gradient descent (Beck
    and Teboulle, 2009), whose every step is a possible table.
    """
    project, owners = _projection(geography), geography.ancestors()

    def slope(gap: Array) -> Array:
        sums = geography.sums(workload.spread(workload.answer(gap)))
        return np.asarray(sum(rows[places] for rows, places in zip(sums, owners, strict=True)))

    steepest = slope(np.ones_like(fitted)).max()
    counts = ahead = project(fitted)
    for step in range(_MOST_STEPS):
        before, counts = counts, project(ahead - slope(ahead - fitted) / steepest)
        if np.abs(counts - before).max() < 0.01 / math.sqrt(steepest):
            break
        ahead = counts + step / (step + 3) * (counts - before)
    return counts


def _projection(geography: Geography) -> Callable[[Array], Array]:
    """Gives the nearest cells that are not negative and that meet the public totals."""
    pools = geography.pools()
    if not pools:
        return lambda cells: np.maximum(cells, 0)
    pool_of = np.full(len(geography.levels[-1].places), len(pools))
    for number, (places, _) in enumerate(pools):
        pool_of[places] = number
    totals = np.array([total for _, total in pools])

    def pooled(cells: Array) -> Array:
        return np.bincount(pool_of, cells.sum(1))[: len(pools)]

    def project(cells: Array) -> Array:
        # Newton's method finds the amount to take off each cell of a pool, rising to it from below.
        cut = np.append((pooled(cells) - totals) / pooled(np.ones_like(cells)), 0)
        for _ in range(100):
            kept: Array = np.maximum(cells - cut[pool_of, None], 0)
            if (excess := pooled(kept) - totals).max() < 1e-4:
                break
            cut[:-1] += excess / np.maximum(pooled(kept > 0), 1)
        return kept

    return project


def _rounded(real: Array, workload: Queries, geography: Geography) -> Array:
    """Rounds each cell up or down at every level, carrying the errors forward.

    A place rounds a cell the way that cancels what earlier roundings left in the counts that
    include it. A parent's spare units go to those of its children that have the most claim.
    """
    values = geography.sums(real)
    floors = [np.floor(rows).T.copy() for rows in values]
    fractions = [rows.T - floor for rows, floor in zip(values, floors, strict=True)]
    carried = [np.zeros((workload.size + 1, len(rows))) for rows in values]
    for cell, answers in enumerate(workload.counting()):
        if not fractions[-1][cell].any():
            continue
        answers = np.append(answers, workload.size)  # The place's total, published or not.
        for depth, level in enumerate(geography.levels):
            fraction = fractions[depth][cell]
            claim = np.where(fraction > 0, fraction - carried[depth][answers].mean(0), -math.inf)
            up = claim > 0.5
            if depth:
                spare = floors[depth - 1][cell] - level.sum_up(floors[depth][cell])
                rank = np.arange(len(claim)) - level.firsts[level.parents]
                up[np.lexsort((-claim, level.parents))] = rank < spare[level.parents]
            floors[depth][cell] += up
            carried[depth][answers] += up - fraction
    return floors[-1].T.astype(np.int64)
