"""Weights, strata, clusters and post-strata: variances by linearisation (Binder 1983)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from client.errors import Refusal, nearest
from estimator.analysis.sample import Places, Sample, label_text
from estimator.answers import listing
from estimator.share import Floats, Shares, shares


class Weighting:
    """A sampling plan, in which clusters are drawn with replacement within strata.

    Without clusters each row is one. A row without an answer still belongs to the plan, as in
    R's `survey`.
    """

    def __init__(self, sample: Sample) -> None:
        given, size = sample.sampling, sample.usable.size
        if ("post_strata" in given) != ("population" in given):
            raise Refusal("Post-stratification needs both the groups' column and their sizes.")
        self.weights = _weights(sample) if "weights" in given else np.ones(size)
        self._strata, strata = _places(sample, "strata", "a stratum", np.zeros(size, np.intp))
        self._clusters, _ = _places(sample, "clusters", "a cluster", np.arange(size))
        self._post, post_strata = _places(sample, "post_strata", "a post-stratum", self._strata)
        self._clustered, self._calibrated = "clusters" in given, "post_strata" in given
        self._rows = sample.rows
        if not self._rows.size:
            raise Refusal(" ".join(["No row can be used.", *sample.notes]))
        planned = (self._strata >= 0) & (self._clusters >= 0) & (self.weights > 0)
        drawn = self._units(np.flatnonzero(planned) if given else self._rows)[1]
        self._drawn = np.bincount(drawn)
        used = np.bincount(self._strata[self._rows], minlength=self._drawn.size) > 0
        if (lonely := np.flatnonzero((self._drawn == 1) & used)).size:
            place = f"Stratum {listing(strata[lonely])}" if len(strata) else "The sample"
            raise Refusal(
                f"{place} has only one {'cluster' if self._clustered else 'row'}, so its variance "
                f"is unknown.{' Merge it with a similar stratum.' if len(strata) else ''}"
            )
        if self._calibrated:
            self._calibrate([label_text(label) for label in post_strata], given["population"])

    def covariance(self, influence: Floats, rows: Places) -> Floats:
        """The covariance of the weighted sums of `influence`, with a row for each of `rows`."""
        if self._calibrated:
            influence, rows = self._residuals(influence, rows), self._rows
        totals = influence * self.weights[rows, None]
        units, strata = self._units(rows)
        if self._clustered:
            totals = _sums(totals, units, strata.size)
        drawn = np.maximum(self._drawn, 2)
        sums = _sums(totals, strata, drawn.size)
        squares = (totals.T * (drawn / (drawn - 1))[strata]) @ totals
        return np.asarray(squares - (sums.T / (drawn - 1)) @ sums)

    def se(self, influence: Floats, rows: Places) -> float:
        return float(np.sqrt(max(self.covariance(influence[:, None], rows)[0, 0], 0)))

    def freedom(self, rows: Places) -> int:
        """The degrees of freedom of an estimate from these rows: their clusters less strata."""
        strata = self._units(rows)[1]
        return int(strata.size - np.count_nonzero(np.bincount(strata)))

    def residual_freedom(self, terms: int) -> int:
        """The degrees of freedom that a regression leaves, as R's `svyglm` counts them."""
        if (freedom := self.freedom(self._rows) + 1 - terms) < 1:
            raise Refusal(f"There are too few clusters, or too many strata, for {terms} terms.")
        return freedom

    def mean(self, values: Floats, rows: Places) -> tuple[float, Floats]:
        """The weighted mean of the values of these rows, and each row's influence on it."""
        total = self.weights[rows].sum()
        mean = float(self.weights[rows] @ values / total)
        return mean, (values - mean) / total

    def _units(self, rows: Places) -> tuple[Places, Places]:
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
        held = np.bincount(post, self.weights[self._rows], len(labels))
        present = [label for label, weight in zip(labels, held, strict=True) if weight]
        self._sizes = np.ones(len(labels))
        self._sizes[held > 0] = population_shares(present, population)
        self.weights[self._rows] *= self._sizes[post] / held[post]

    def _residuals(self, influence: Floats, rows: Places) -> Floats:
        """A post-stratum's total weight is fixed, so only departures from its mean vary."""
        sums = _sums(influence * self.weights[rows, None], self._post[rows], self._sizes.size)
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
        raise Refusal(f"{listing(empty)} has no reports to stand for it. Merge it with another.")
    ordered = np.array([sizes[label] for label in labels], np.float64)
    if not np.all((ordered > 0) & (ordered <= 1e15)):
        raise Refusal("Every size in the population must be a positive number, at most 1e15.")
    return np.asarray(ordered / ordered.sum())


def poststratified_shares(
    count: ArrayLike, n: ArrayLike, sizes: ArrayLike, a: float, b: float, level: float = 0.95
) -> Shares:
    """A population's share from its groups' counts and known sizes, groups on the last axis.

    >>> round(float(poststratified_shares([30, 100], [100, 200], [3, 1], 0.8, 0.2).estimate), 4)
    0.25
    """
    k, size, part = (np.asarray(value, np.float64) for value in (count, n, sizes))
    if np.any(size < 1):
        raise Refusal("A group has no reports to stand for it. Merge it with another.")
    part = part / part.sum(axis=-1, keepdims=True)
    unbiased = (np.sum(part * k / size, axis=-1) - b) / (a - b)
    rate = np.clip(np.where(size > 1, k / size, 0.5), min(a, b), max(a, b))
    variance = np.sum(part**2 * rate * (1 - rate) / np.maximum(size - 1, 1), axis=-1)
    total = np.broadcast_to(size, rate.shape).sum(axis=-1)
    return effective_shares(unbiased, np.sqrt(variance) / abs(a - b), total, total - 1, a, b, level)


def effective_shares(
    unbiased: ArrayLike,
    se: ArrayLike,
    n: ArrayLike,
    freedom: ArrayLike,
    a: float,
    b: float,
    level: float,
) -> Shares:
    """The exact interval of a simple sample that is as precise (Korn and Graubard 1998).

    Unlike the estimate plus or minus t standard errors, it holds up for rare traits.
    """
    unbiased, se, n, freedom = (np.asarray(x, np.float64) for x in (unbiased, se, n, freedom))
    rate, quantile = np.clip(b + (a - b) * unbiased, 0, 1), (1 + level) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        size = np.where(se * rate * (1 - rate) > 1e-12, rate * (1 - rate) / (se * (a - b)) ** 2, n)
        size = size * (special.stdtrit(n - 1, quantile) / special.stdtrit(freedom, quantile)) ** 2
    known = freedom > 0
    low, high = shares(rate * size, size, a, b, level)[2:4]
    low, high = np.where(known, low, 0), np.where(known, high, 1)
    return Shares(np.clip(unbiased, 0, 1) + 0.0, np.where(known, se, np.nan), low, high, unbiased)


def _weights(sample: Sample) -> Floats:
    weights = sample.numbers(sample.sampling["weights"], "the weight")
    if np.any(weights < 0):
        raise Refusal(f"A weight cannot be negative, as {np.nanmin(weights):g} is.")
    sample.drop(weights == 0, "row is of weight 0", "rows are of weight 0")
    return np.asarray(weights / np.nanmax(weights, initial=1e-300))


def _places(sample: Sample, key: str, what: str, default: Places) -> tuple[Places, Any]:
    if key not in sample.sampling:
        return default, ()
    places, labels = sample.labels(sample.sampling[key])
    sample.drop_missing(places < 0, what)
    return places, labels


def _sums(values: Floats, places: Places, count: int) -> Floats:
    """The sum of the rows that share each place."""
    ones = np.ones(places.size), places, np.arange(places.size + 1)
    return np.asarray(sparse.csc_array(ones, shape=(count, places.size)) @ values)
