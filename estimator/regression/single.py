"""The logistic model of one yes/no answer, or of numbers whose expected value is one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from estimator.data.answers import Answers
from estimator.inference.share import Floats
from estimator.regression.calibration import Calibration
from estimator.regression.logistic import MANY_RESPONSES, Family, Logistic
from estimator.regression.newton import Likelihood, Point, Surface, climb, search, start_for
from estimator.regression.profile import Profile

_FEW_TERMS = 20  # With more terms, searching each refit for a higher peak takes too long.
_FEW_ROWS = 1_000  # Refits to so few distinct rows are quick, however many responses they hold.


@dataclass(frozen=True)
class Single(Family):
    """The likelihood of one answer's responses (Maddala 1983; Scheers and Dayton 1988)."""

    answers: Answers | None

    @cached_property
    def records(self) -> Likelihood:
        """With a row for each record, in order."""
        assert self.answers
        rows = self.sample.rows
        noisy = self.answers.marks[rows, 0], *self.answers.rates(rows)
        return Likelihood.of(self.covariates.basis, *noisy, self.weights)

    @cached_property
    def distinct(self) -> Likelihood:
        return self.records.merged()

    @cached_property
    def likelihood(self) -> Surface:
        wide = len(self.covariates.terms) > _FEW_TERMS and len(self.distinct.basis) > _FEW_ROWS
        return _Sparse(self.distinct, self.covariates.centred_columns) if wide else self.distinct

    def peak(self, adjusted: Callable[[Surface], Surface]) -> Point:
        return climb(adjusted(self.likelihood), start_for(self.distinct))

    def search(self, peak: Point) -> tuple[Point, float]:
        return search(self.distinct, peak)

    def shortcuts(self, peak: Point, surface: Surface) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if self.covariates.n >= MANY_RESPONSES and len(self.distinct.basis) > _FEW_ROWS:
            found["skewness"] = partial(self.distinct.skewness, peak.values)
        if surface is self.likelihood and peak.values.size <= _FEW_TERMS:
            found["search"] = self._highest
        return found

    def calibration(self, values: Floats, covariance: Floats, penalised: bool) -> Calibration:
        if self.errors != "sandwich":
            return Calibration()
        records, size = self.records, self.sample.rows.size
        roots, residuals = records.working(values)
        residuals = (residuals * records.weights).reshape(-1, size).sum(axis=0) / self.weights
        design = self.covariates.basis * roots[:size, None]
        return self.sandwich(design, residuals, covariance, records.expected_information(values))

    def covariance(self, profile: Profile) -> Floats:
        if self.errors != "expected":
            return super().covariance(profile)
        values, observed = profile.peak.values, profile.peak.information
        penalty = observed - self.distinct.at(values).information
        expected = self.distinct.expected_information(values) + penalty
        return np.asarray(np.linalg.pinv(expected, hermitian=True))

    def _highest(self, directions: Floats) -> float:
        within = self.distinct.within(directions)
        return search(within, climb(within, start_for(within)))[1]


@dataclass(frozen=True)
class Quasi(Single):
    """For `unbiased` numbers whose expected value is the true answer, such as those of "any of".

    Scaled to [0, 1], each is like a response that is part yes and part no, so a record gets a row
    for each part. That likelihood is not the true one, but has the true mean, which makes its peak
    consistent (Gourieroux, Monfort and Trognon 1984). The weights allow for the real spread.
    """

    unbiased: Floats

    @cached_property
    def records(self) -> Likelihood:
        least, most = min(self.unbiased.min(), 0), max(self.unbiased.max(), 1)
        yes, weights = (self.unbiased - least) / (most - least), self.weights
        mean = np.average(yes, weights=weights)
        spread = np.average((yes - mean) ** 2, weights=weights) + 1e-12
        weights = weights * max(mean * (1 - mean) / spread, 1)
        a, b = np.array([1 - least, -least]) / (most - least)
        basis, parts = np.tile(self.covariates.basis, (2, 1)), np.repeat([1.0, 0.0], yes.size)
        return Likelihood.of(
            basis, parts, a, b, np.concatenate([weights * yes, weights * (1 - yes)])
        )

    def result(self, **fields: Any) -> Logistic:
        fields["loglik"] = None
        return Logistic(**fields)


class _Sparse:
    """The same likelihood, for a model of many labels: most of its own `columns` are then 0."""

    def __init__(self, rows: Likelihood, columns: Floats) -> None:
        matrix = rows.basis @ columns
        sizes, usual = np.abs(matrix).max(axis=0), np.median(matrix, axis=0)
        matrix = np.where(np.abs(matrix - usual) < 1e-11 * sizes, 0, matrix - usual)
        self._rows, self._matrix = rows, sparse.csr_array(np.c_[matrix, np.ones(len(matrix))])
        self._turn = np.vstack([np.eye(usual.size), usual]) @ np.linalg.inv(columns)
        self._transposed = self._matrix.T.tocsr()

    def at(self, values: Floats) -> Point:
        rows, turn, weighted = self._rows, self._turn, self._transposed.copy()
        chance, score, bend = rows.given(self._matrix @ (turn @ values))
        slope = self._transposed @ (rows.weights * score * rows.sign) @ turn
        weighted.data *= (rows.weights * score * (score - bend))[weighted.indices]
        information = turn.T @ ((weighted @ self._matrix) @ turn)
        return Point(values, float(rows.weights @ np.log(chance)), slope, information)
