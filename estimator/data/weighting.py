"""A sampling plan at work: each record's weight, and the variance of weighted sums."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from client.chance import Marks
from client.errors import Refusal, names
from client.question import NOT_ASKED, SKIP
from client.surveyfile.sampling import check_fpc, check_totals
from estimator.data.factor import Factor, Indices
from estimator.data.raking import RakingMargin, check_sizes, raking_factors, trimmed
from estimator.data.variance import Domains, Units, adding, jackknife_loadings
from estimator.inference.share import Floats


class Weighting:
    """A sample's plan, in which clusters are drawn with replacement within strata.

    Without clusters each response is one. A row without an answer still belongs to the plan, as in
    R's `survey`: `rows` are the records in use, and each record has `times` responses.
    Margins describe those that are `answering`, and a declared plan's the whole sample.
    `notes` say what was done to the weights.
    """

    def __init__(
        self,
        plan: Mapping[str, Any],
        rows: Indices,
        times: Floats,
        weights: Floats,
        *,
        answering: Marks,
        strata: Factor | None,
        clusters: Factor | None,
        margins: Mapping[str, tuple[Factor, Any]],
    ) -> None:
        check_fpc(plan.get("fpc"), clustered=bool(clusters), stratified=bool(strata))
        self._rows, self._times, self.weights, self.notes = rows, times, weights, list[str]()
        # The responses of each record that were sampled, and those that stand for the population.
        sampled = _having(self._times * (self.weights > 0), strata, clusters)
        standing = _having(sampled, *(factor for factor, _ in margins.values()))
        if not plan or (margins and "declared" not in plan):
            standing = standing * answering
        size = self._population_size(plan.get("fpc"), strata, standing)
        unraked, labels = self.weights, self._rake(margins, standing) if margins else None
        if "trim" in plan:
            self._trim(plan["trim"], standing, raked=bool(margins))
        self._units = Units(
            times=sampled if plan else standing,
            weights=self.weights,
            drawn=np.zeros(times.size),
            strata=_codes(strata, times.size),
            clusters=_codes(clusters, times.size) if clusters else None,
            margins=labels,
            unraked=unraked,
        )
        self._strata, self._clusters = strata, clusters
        if strata or clusters:
            self._note_lone_units(strata)
        self._finite = self._units
        if size:
            people = self._units.weights * size / (self.weights @ standing)
            self._finite = replace(self._units, drawn=1 / np.maximum(people, 1))
        self._domains: dict[bool, tuple[Factor, Domains]] = {}

    def domains(self, groups: Factor, finite: bool) -> Domains:
        """For the usable records of these groups. `finite` applies any correction."""
        if finite not in self._domains or self._domains[finite][0] is not groups:
            rows, codes = groups.members(self._rows)
            units = self._finite if finite else self._units
            self._domains[finite] = groups, Domains(units, rows, codes, len(groups.labels))
        return self._domains[finite][1]

    def covariance(self, influence: Floats, rows: Indices) -> Floats:
        """The covariance of the weighted sums of `influence`, with a row for each of `rows`.

        It cannot tell the coins' part from the rest, so it takes no finite-population correction.
        """
        return self._domain(rows).matrix(influence)

    def deviations(self, influence: Floats, rows: Indices) -> dict[Any, float]:
        """By the labels of its stratum and itself, what each cluster adds to a sum's error."""
        units, strata, clusters = self._units, self._strata, self._clusters
        if clusters is None or units.clusters is None:
            return {}
        found, sampled = self._domain(rows).deviations(influence), np.flatnonzero(units.times)
        examples = sampled[np.unique(units.unit[sampled], return_index=True)[1]]
        labels = clusters.labels
        return {
            (strata and strata.labels[units.strata[i]], labels[units.clusters[i]]): deviation
            for i, deviation in zip(examples, found[units.unit[examples]].tolist(), strict=True)
            if deviation
        }

    def totals(self, rows: Indices) -> Floats:
        """The weight of all the responses of each record."""
        return np.asarray(self.weights[rows] * self._times[rows])

    @property
    def effective_size(self) -> float:
        """Kish's: the size of a simple sample that is as precise as this weighted one."""
        totals = self.totals(self._rows)
        return float(totals.sum() ** 2 / (totals @ self.weights[self._rows]))

    def se(self, influence: Floats, rows: Indices) -> float:
        return float(np.sqrt(max(self.covariance(influence[:, None], rows)[0, 0], 0)))

    def degrees_of_freedom(self, rows: Indices) -> int:
        """Those of an estimate from these rows: their clusters less their strata."""
        return int(self._domain(rows).degrees_of_freedom[0])

    def residual_degrees_of_freedom(self, terms: int) -> int:
        """Those that a regression leaves, as R's `svyglm` counts them."""
        if (left := self.degrees_of_freedom(self._rows) + 1 - terms) < 1:
            raise Refusal("There are too few clusters, or too many strata, for this model.")
        return left

    def mean(self, values: Floats, rows: Indices) -> tuple[Any, Floats]:
        """The weighted mean of the values of these rows, and each response's influence on it."""
        totals = self.totals(rows)
        mean = totals @ values / totals.sum()
        return mean, (values - mean) / totals.sum()

    def jackknife(
        self, design: Floats, residuals: Floats, directions: Floats
    ) -> tuple[Floats, Floats]:
        """The covariance of a regression's estimates in some directions, and each one's degrees.

        A usable response's influence is its residual times its row of `design @ directions`.
        """
        loadings, degrees = jackknife_loadings(self._units, self._rows, design, directions)
        return self.covariance(loadings * residuals[:, None], self._rows), degrees

    def _domain(self, rows: Indices) -> Domains:
        if rows is self._rows:
            return self._everyone
        return Domains(self._units, rows, np.zeros(rows.size, np.intp), 1)

    @cached_property
    def _everyone(self) -> Domains:
        return self._domain(self._rows.copy())

    def _population_size(self, fpc: Any, strata: Factor | None, times: Floats) -> float | None:
        """Sizes by stratum also weight the strata, as they do in R."""
        if fpc is None:
            return None
        check_sizes(fpc if isinstance(fpc, Mapping) else {"": fpc})
        codes, sizes = np.zeros(times.size, np.intp), np.array([fpc])
        if strata and isinstance(fpc, Mapping):
            _, codes, sizes = margin = RakingMargin.of("strata", strata, fpc, np.flatnonzero(times))
            self.weights = self.weights * raking_factors(self.weights * times, [margin])
        for count, size in zip(np.bincount(codes, times), sizes, strict=True):
            if count > size:
                problem = f"{count:,.0f} responses cannot come from a population of {size:,.10g}."
                raise Refusal(problem, field="fpc")
        return float(sizes.sum())

    def _rake(self, given: Mapping[str, tuple[Factor, Any]], times: Floats) -> Any:
        """Changes the weights, and gives the matrix that has a 1 for each label of each record."""
        for _, sizes in given.values():
            check_sizes(sizes)
        check_totals({name: sizes for name, (_, sizes) in given.items()})
        rows = np.flatnonzero(times)
        margins = [
            RakingMargin.of(name, factor, _with_blanks(factor, sizes, self.weights * times), rows)
            for name, (factor, sizes) in given.items()
        ]
        self.weights = self.weights * raking_factors(self.weights * times, margins)
        marked = (times > 0).astype(np.float64)
        return sparse.hstack([adding(m.codes, m.sizes.size, marked).T for m in margins], "csr")

    def _trim(self, limit: float, times: Floats, raked: bool) -> None:
        before, self.weights = self.weights, trimmed(self.weights, times, limit)
        if count := times[self.weights < before].sum():
            self.notes.append(
                f"The weights of {count:,.0f} responses were trimmed to {limit:g} times the mean"
                f"{', so the margins are no longer met exactly' if raked else ''}."
            )

    def _note_lone_units(self, strata: Factor | None) -> None:
        """The analysis goes on, since a survey in the field often has a lone cluster."""
        units = self._units
        used = np.bincount(units.strata[self._rows], minlength=units.counts.size) > 0
        if not (lone := np.flatnonzero((units.counts == 1) & used).tolist()):
            return
        place = f"Stratum {names(strata.labels[i] for i in lone)}" if strata else "The sample"
        unit = "row" if units.clusters is None else "cluster"
        outcome = "overstated" if strata else "unknown"
        self.notes.append(f"{place} has only one {unit}, so its variance is {outcome}.")


def _with_blanks(
    factor: Factor, sizes: Mapping[Any, float], weights: Floats
) -> Mapping[Any, float]:
    """No census counts those who gave no answer, so they keep their share of the sample."""
    shares = {
        label: weights[factor.codes == place].sum() / weights.sum()
        for place, label in enumerate(factor.labels)
        if label in (SKIP, NOT_ASKED) and label not in sizes
    }
    total, rest = sum(sizes.values()), 1 - sum(shares.values())
    blanks = {label: total * share for label, share in shares.items() if share}
    return {label: size * rest for label, size in sizes.items()} | blanks if rest > 0 else sizes


def _having(times: Floats, *factors: Factor | None) -> Floats:
    """Zero for the records that lack a label of one of these factors."""
    for factor in filter(None, factors):
        times = times * (np.asarray(factor.codes) >= 0)
    return times


def _codes(factor: Factor | None, size: int) -> Indices:
    return np.maximum(np.asarray(factor.codes), 0) if factor else np.zeros(size, np.intp)
