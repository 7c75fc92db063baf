"""Measuring one table with noise. True counts go into `estimate`, and only noisy ones come out."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from estimator.publishing._noise import laplace, measure
from estimator.publishing.forecast import MARGIN, TableDesign
from estimator.publishing.plan import FIGURES
from estimator.publishing.queries import Array
from estimator.publishing.whole_numbers import whole_numbers


def estimate(design: TableDesign, counts: Array) -> Array:
    """Unbiased least-squares cells for the finest places, from noisy answers at every level.

    A record is in one place at each level, so a level costs its epsilon once, however many places
    it has. A person's records move the answers by at most its `sensitivity`, wherever they are.
    """
    strategy, geography = design.strategy, design.table.geography
    noisy = []
    levels = zip(geography.levels, geography.sums(counts), design.epsilons, strict=True)
    for level, true, epsilon in levels:
        answers = np.zeros((len(true), strategy.measured.size))
        if epsilon:
            answers = measure(laplace(design.sensitivity, epsilon), strategy.measured.answer(true))
        coordinates, public = strategy.coordinates(answers), np.isfinite(level.totals)
        coordinates[public, 0] = level.totals[public] / strategy.total_per_unit
        noisy.append(coordinates)
    kinds = np.minimum(np.arange(noisy[0].shape[1]), 1)
    variances = [places[:, kinds] for places in design.noise_variances()]
    return strategy.counts(geography.reconcile(noisy, variances)[0][-1])


@dataclass(frozen=True, eq=False)
class NoisyTable:
    """For each level, an array of places by counts by FIGURES."""

    design: TableDesign
    figures: list[Array]
    unbiased: list[Array]  # The counts before they were made whole and non-negative.

    @classmethod
    def of(cls, design: TableDesign, fitted: Array) -> "NoisyTable":
        """Intervals lie round the unbiased counts, so making counts whole cannot spoil them."""
        workload, geography = design.table.workload, design.table.geography
        unbiased = geography.sums(workload.answer(fitted))
        whole = geography.sums(workload.answer(whole_numbers(fitted, workload, geography)))
        figures = []
        for count, centre, se in zip(whole, unbiased, design.standard_errors(), strict=True):
            reach = MARGIN * se - 1e-3  # Arithmetic's dust must not widen an exact total.
            low = np.clip(np.floor(centre - reach), 0, count)
            high = np.maximum(np.ceil(np.maximum(centre, 0) + reach), count)
            margin = np.maximum(count - low, high - count)
            figures.append(np.stack([count, margin, low, high], axis=-1).astype(np.int64))
        return cls(design, figures, unbiased)

    @property
    def header(self) -> list[str]:
        table = self.design.table
        below = [level.name for level in table.geography.levels[1:]]
        return [*(["level", *below] if below else []), *table.columns, *FIGURES]

    def rows(self) -> Iterator[list[Any]]:
        """A column that a count sums over, or a level below its own, is None."""
        table = self.design.table
        labels = [
            cell
            for marginal in table.workload.weights
            for cell in itertools.product(
                *(each if axis in marginal else [None] for axis, each in enumerate(table.labels))
            )
        ]
        levels = table.geography.levels
        paths: list[list[str]] = [[]]
        for depth, (level, figures) in enumerate(zip(levels, self.figures, strict=True)):
            if depth:
                paths = [[*paths[level.parents[at]], name] for at, name in enumerate(level.places)]
            for path, counts in zip(paths, figures.tolist(), strict=True):
                where = [level.name, *path, *[None] * (len(levels) - 1 - depth)]
                for cell, count in zip(labels, counts, strict=True):
                    yield [*(where if len(levels) > 1 else []), *cell, *count]
