"""Weights, strata, clusters and post-strata: variances by linearisation (Binder 1983)."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from client.errors import Refusal, names, nearest
from estimator.data.factor import Factor, Indices, label_text
from estimator.inference.share import Floats


class Weighting:
    """A sampling plan, in which clusters are drawn with replacement within strata.

    Without clusters each report is one. A row without an answer still belongs to the plan, as in
    R's `survey`: `rows` are the records in use, among all that were `sampled`. `times` gives the
    number of reports in each of some records.
    """

    def __init__(
        self,
        weights: Floats,
        times: Callable[[Indices], Floats],
        rows: Indices,
        sampled: Indices,
        population: Mapping[Any, float],
        strata: Factor | None = None,
        clusters: Factor | None = None,
        post_strata: Factor | None = None,
    ) -> None:
        self.weights, self._times, self._rows = weights, times, rows
        self._clustered, self._calibrated = clusters is not None, post_strata is not None
        self._strata, self._clusters, self._post = (
            np.zeros(weights.size, np.intp) if each is None else np.asarray(each.codes)
            for each in (strata, clusters, post_strata)
        )
        planned = (self._strata[sampled] >= 0) & (self._clusters[sampled] >= 0)
        self._drawn = self._units_by_stratum(sampled[planned])
        used = np.bincount(self._strata[self._rows], minlength=self._drawn.size) > 0
        if (lonely := np.flatnonzero((self._drawn == 1) & used)).size and (clusters or strata):
            place = (
                f"Stratum {names(strata.labels[i] for i in lonely.tolist())}"
                if strata
                else "The sample"
            )
            raise Refusal(
                f"{place} has only one {'cluster' if self._clustered else 'row'}, so its variance "
                f"is unknown.{' Merge it with a similar stratum.' if strata else ''}"
            )
        if post_strata:
            self._calibrate(list(map(label_text, post_strata.labels)), population)

    def covariance(self, influence: Floats, rows: Indices) -> Floats:
        """The covariance of the weighted sums of `influence`, with a row for each of `rows`."""
        if self._calibrated:
            influence, rows = self._residuals(influence, rows), self._rows
        totals, times = influence * self.weights[rows, None], self._times(rows)
        units, strata = self._units(rows)
        if self._clustered:
            totals, times = _sums(totals * times[:, None], units, strata.size), np.ones(strata.size)
        drawn = np.maximum(self._drawn, 2)
        sums = _sums(totals * times[:, None], strata, drawn.size)
        squares = (totals.T * times * (drawn / (drawn - 1))[strata]) @ totals
        return np.asarray(squares - (sums.T / (drawn - 1)) @ sums)

    def within(self, rows: Indices) -> Floats:
        """What a unit of variance among each record's reports adds to that of a weighted mean."""
        if self._clustered:
            return np.zeros(rows.size)
        drawn, totals = np.maximum(self._drawn, 2)[self._strata[rows]], self.totals(rows)
        return np.asarray(drawn / (drawn - 1) * self.weights[rows] * totals / totals.sum() ** 2)

    def totals(self, rows: Indices) -> Floats:
        """The weight of all the reports of each record."""
        return np.asarray(self.weights[rows] * self._times(rows))

    @property
    def effective_size(self) -> float:
        """Kish's: the size of a simple sample that is as precise as this weighted one."""
        totals = self.totals(self._rows)
        return float(totals.sum() ** 2 / (totals @ self.weights[self._rows]))

    def se(self, influence: Floats, rows: Indices) -> float:
        return float(np.sqrt(max(self.covariance(influence[:, None], rows)[0, 0], 0)))

    def degrees_of_freedom(self, rows: Indices) -> int:
        """Those of an estimate from these rows: their clusters less their strata."""
        units = self._units_by_stratum(rows)
        return int(units.sum() - np.count_nonzero(units))

    def residual_degrees_of_freedom(self, terms: int) -> int:
        """Those that a regression leaves, as R's `svyglm` counts them."""
        if (left := self.degrees_of_freedom(self._rows) + 1 - terms) < 1:
            raise Refusal(f"There are too few clusters, or too many strata, for {terms} terms.")
        return left

    def mean(self, values: Floats, rows: Indices) -> tuple[Any, Floats]:
        """The weighted mean of the values of these rows, and each report's influence on it."""
        totals = self.totals(rows)
        mean = totals @ values / totals.sum()
        return mean, (values - mean) / totals.sum()

    def unreplicated(self, basis: Floats, contrasts: Floats) -> Any:
        """Which contrasts of a regression's coefficients rest on what one cluster alone shows.

        A cluster's residuals cancel in such a direction, so the sandwich sees no variance there.
        `basis` has the usable rows, and columns that are orthogonal with a mean square of 1.
        """
        lost, sizes = np.zeros(len(contrasts), np.bool_), np.linalg.norm(contrasts, axis=1)
        if self._clustered:
            units = self._units(self._rows)[0]
            leverage = np.bincount(units, np.einsum("ij,ij->i", basis, basis)) / len(basis)
            for own in (basis[units == unit] for unit in np.flatnonzero(leverage > 1 - 1e-8)):
                held, directions = np.linalg.eigh(own.T @ own / len(basis))
                lost |= (
                    np.linalg.norm(contrasts @ directions[:, held > 1 - 1e-8], axis=1)
                    > 1e-6 * sizes
                )
        return lost

    def _units_by_stratum(self, rows: Indices) -> Floats:
        times = None if self._clustered else self._times(rows)
        return np.bincount(self._units(rows)[1], times).astype(np.float64)

    def _units(self, rows: Indices) -> tuple[Indices, Indices]:
        """Each row's cluster, numbered afresh, and each of those clusters' stratum."""
        if not self._clustered:
            return np.arange(rows.size), self._strata[rows]
        size = self.weights.size
        keys, units = np.unique(
            self._strata[rows] * size + self._clusters[rows], return_inverse=True
        )
        return units, keys // size

    def _calibrate(self, labels: list[str], population: Mapping[Any, float]) -> None:
        post = self._post[self._rows]
        held = np.bincount(post, self.totals(self._rows), len(labels))
        present = [label for label, weight in zip(labels, held, strict=True) if weight]
        self._sizes = np.ones(len(labels))
        self._sizes[held > 0] = population_shares(present, population)
        self.weights[self._rows] *= self._sizes[post] / held[post]

    def _residuals(self, influence: Floats, rows: Indices) -> Floats:
        """A post-stratum's total weight is fixed, so only departures from its mean vary."""
        sums = _sums(influence * self.totals(rows)[:, None], self._post[rows], self._sizes.size)
        residuals = -(sums / self._sizes[:, None])[self._post[self._rows]]
        residuals[np.searchsorted(self._rows, rows)] += influence
        return residuals


def population_shares(labels: Sequence[str], population: Mapping[Any, float]) -> Floats:
    """Each label's share of a population, whose groups must be those that have reports."""
    sizes = {label_text(label): size for label, size in population.items()}
    for label in labels:
        if label not in sizes:
            raise Refusal(f"The population has no size for {label!r}. {nearest(label, sizes)}")
    if empty := sorted(set(sizes) - set(labels)):
        raise Refusal(f"{names(empty)} has no reports to stand for it. Merge it with another.")
    ordered = np.array([sizes[label] for label in labels], np.float64)
    if not np.all((ordered > 0) & (ordered <= 1e15)):
        raise Refusal("Every size in the population must be a positive number, at most 1e15.")
    return np.asarray(ordered / ordered.sum())


def _sums(values: Floats, places: Indices, count: int) -> Floats:
    """The sum of the rows that share each place."""
    ones = np.ones(places.size), places, np.arange(places.size + 1)
    return np.asarray(sparse.csc_array(ones, shape=(count, places.size)) @ values)
