"""Logistic regression with a random intercept for each cluster."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from client.chance import Marks
from client.errors import Refusal
from estimator.data.factor import Indices, label_text
from estimator.inference.share import Floats
from estimator.output.result import Result, Row, figures
from estimator.regression.calibration import Calibration
from estimator.regression.covariates import Covariates
from estimator.regression.logistic import Family, Logistic
from estimator.regression.newton import Point, Surface, climb, moderated
from estimator.regression.penalty import Penalised
from estimator.regression.profile import measured_skewness
from estimator.regression.quadrature import MOST_SD, Integrated, profile_end
from estimator.regression.single import Single

FEW_CLUSTERS = 10
_MANY_CLUSTERS = 1_000  # Their sd is then so well known that a series can stand in for refits.


@dataclass(kw_only=True, repr=False, eq=False)
class Mixed(Logistic):
    """Coefficients compare people of one cluster. The last row is the clusters' `sd`.

    `icc` is the intraclass correlation on the scale of log odds: sd^2 / (sd^2 + pi^2 / 3).
    """

    sd: float
    icc: float
    _likelihood: Integrated = field(compare=False)
    _labels: list[str] = field(compare=False)
    _between: Floats = field(compare=False)  # The directions in which no cluster's own rows vary.

    def clusters(self) -> Result:
        """Each cluster's `effect` on the log odds, and its share. Small clusters lean on the rest.

        The interval allows for the errors of the coefficients and the sd (Kass and Steffey 1989).
        """
        model, likelihood = self.model, self._likelihood
        values, basis, codes = model.values, model.covariates.basis, likelihood.clusters
        posterior = likelihood.posterior(values)
        slopes = np.column_stack([_means(basis, likelihood), posterior.mean])
        slopes += values[-1] * posterior.drift
        se = np.sqrt(self._spread_within() + np.sum(slopes @ model.covariance * slopes, axis=1))
        se[codes[self._undetermined(basis)]] = math.nan
        margin = self._critical * se
        effect = values[-1] * posterior.mean
        shifts = np.column_stack([effect, effect - margin, effect + margin])[codes]
        shares = special.expit((basis @ values[:-1])[:, None] + shifts)
        share, low, high = _means(shares, likelihood).T
        se *= _means(shares * (1 - shares), likelihood)[:, 0]
        n = np.bincount(codes, model.covariates.times).astype(int)
        table = {"n": n, "estimate": share, "se": se, "low": low, "high": high, "effect": effect}
        named = {"question": model.formula.outcome, "option": "yes"}
        rows = (
            named | figures(group=label, **{key: column[j] for key, column in table.items()})
            for j, label in enumerate(self._labels)
        )
        return self._view(rows, {})

    @property
    def _critical(self) -> float:
        """Student's t for an interval."""
        return float(special.stdtrit(self.degrees_of_freedom, (1 + self.level) / 2))

    def _spread_within(self) -> Floats:
        """The variance of each cluster's effect. An sd near 0 is often too small, and has no slope
        to show it, so this takes the root of the sd's square plus that of its upward error.
        """
        values, high = self.model.values, self.rows[-1]["high"] or MOST_SD
        error = (high - values[-1]) / self._critical
        sd = math.hypot(values[-1], error)
        return np.asarray(sd**2 * self._likelihood.posterior(np.append(values[:-1], sd)).variance)


@dataclass(frozen=True)
class RandomIntercept(Family):
    """By maximum likelihood, or under weights by pseudo-likelihood. `flat` has no intercepts.

    The weights within a cluster are scaled to its effective size (Pfeffermann et al. 1998), and
    the cluster's own weight makes up the rest. Scaled to its real size, they would pass their own
    noise off as a spread between clusters.
    """

    flat: Single

    @cached_property
    def likelihood(self) -> Integrated:
        rows, codes = self.flat.records, self._clusters[1]
        squares = np.bincount(codes, rows.weights**2 / self.covariates.times)
        weights = squares / np.bincount(codes, rows.weights)
        return Integrated(replace(rows, weights=rows.weights / weights[codes]), codes, weights)

    def peak(self, adjusted: Callable[[Surface], Surface]) -> Point:
        """The likelihood is even in the sd, so 0 is always a turning point, and may be the peak."""
        self._degrees_of_freedom()
        flat, surface = self.flat.peak(adjusted), adjusted(self.likelihood)
        peak = climb(surface, np.append(moderated(flat.values), 0.8))
        if peak.value < flat.value + 1e-6:
            return surface.at(np.append(flat.values, 0))
        return (
            peak if peak.values[-1] > 0 else surface.at(np.r_[peak.values[:-1], -peak.values[-1]])
        )

    def shortcuts(self, peak: Point, surface: Surface) -> dict[str, Any]:
        many = len(self._clusters[0]) >= _MANY_CLUSTERS
        return {"skewness": measured_skewness(surface, peak)} if many else {}

    def loose(self, peak: Point, flat: Marks) -> Marks:
        return flat | _runs_away(peak.values[-1])

    def calibration(self, values: Floats, covariance: Floats, penalised: bool) -> Calibration:
        """Without a plan, a term that varies within clusters is not limited by their number."""
        degrees = self._degrees_of_freedom()
        if self.errors != "sandwich":
            return Calibration(degrees=degrees, between=np.pad(self._between, ((0, 1), (0, 0))))
        likelihood, assumed = self.likelihood, covariance
        scores, weights = likelihood.scores(values), likelihood.rows.weights
        if penalised:  # The curvature is then partly the penalty's, so the clusters' scores serve.
            totals = np.transpose([np.bincount(likelihood.clusters, weights * s) for s in scores.T])
            assumed = covariance @ (totals.T * likelihood.weights) @ totals @ covariance
        planned = self.sample.weighting.residual_degrees_of_freedom(self._between.shape[1])
        sandwich = self.sandwich(scores, 1, covariance, degrees=min(degrees, planned))
        return replace(sandwich, assumed=[assumed])

    def result(self, **fields: Any) -> Mixed:
        profile = fields["model"].profile
        sd = math.nan if _runs_away(sd := profile.peak.values[-1]) else float(sd)
        own: Any = {"_labels": self._clusters[0], "_between": self._between}
        fit = Mixed(sd=sd, icc=_icc(sd), _likelihood=self.likelihood, **own, **fields)
        surface = profile.surface
        flat = self.flat.peak(
            lambda rows: replace(surface, surface=rows) if isinstance(surface, Penalised) else rows
        )
        fit.rows.append(_sd_row(fit, flat.value))
        fit.notes += _notes(fit)
        fit.warnings += _warnings(fit)
        return fit

    @cached_property
    def _clusters(self) -> tuple[list[str], Indices]:
        """Their labels, and each record's place among those."""
        clusters = self.sample.factor(str(self.formula.cluster))
        used, codes = np.unique(np.asarray(clusters.codes)[self.sample.rows], return_inverse=True)
        return [label_text(clusters.labels[place]) for place in used], codes

    @cached_property
    def _between(self) -> Floats:
        return _between(self.covariates, self.likelihood)

    def _degrees_of_freedom(self) -> int:
        name, count = self.formula.cluster, len(self._clusters[0])
        if count == self.covariates.n:
            raise Refusal(f"Each {name!r} has one response, so their spread cannot be seen.")
        if (degrees := count - max(self._between.shape[1], 1)) < 1:
            raise Refusal(
                f"A random intercept needs more clusters than terms that never vary within one, "
                f"and {name!r} has {count}. Drop the intercept, or a term."
            )
        return degrees


def _runs_away(sd: float) -> bool:
    return sd > 0.95 * MOST_SD


def _means(values: Floats, likelihood: Integrated) -> Floats:
    """Each cluster's mean of each column."""
    codes, weights = likelihood.clusters, likelihood.rows.weights
    sums = [np.bincount(codes, weights * column) for column in values.T]
    return np.asarray(np.transpose(sums / np.bincount(codes, weights)))


def _between(covariates: Covariates, likelihood: Integrated) -> Floats:
    """The directions in which no cluster's own rows vary. Each uses up a degree of freedom."""
    within = covariates.basis - _means(covariates.basis, likelihood)[likelihood.clusters]
    spread, axes = np.linalg.eigh((within.T * covariates.times) @ within / covariates.n)
    return np.asarray(axes[:, spread < 1e-10])


def _sd_row(fit: Mixed, flat: float) -> Row:
    """The interval is the profile likelihood's, cut at Student's t squared. It can start at 0.

    With no spread, half of all fits end at 0, so the test's p is half that of chi-squared; or of
    F, where the design effect is estimated from the plan's clusters.

    Maximum likelihood counts clusters where it should count their degrees of freedom, which makes
    the sd too small. The upper end is stretched by that ratio, as restricted likelihood would.
    """
    profile, sandwich, design_effect = fit.model.profile, fit.model.sandwich, 1.0
    surface, peak = profile.surface, profile.peak
    if sandwich and fit.sd > 0:
        design_effect = sandwich.covariance[-1, -1] / sandwich.assumed[0][-1, -1]
    deviance = max(2 * (peak.value - flat) / design_effect, 0)
    degrees = fit.degrees_of_freedom if sandwich else math.inf
    p = special.stdtr(degrees, -math.sqrt(deviance)) if fit.sd else 1.0
    se = low = high = math.nan
    if not math.isnan(fit.sd):
        se = math.sqrt(fit.model.covariance[-1, -1]) if fit.sd else math.nan
        reach = fit._critical**2
        drop, step = reach * design_effect / 2, math.sqrt(reach) * min(0.3, se)
        high = profile_end(surface, peak, fit.sd + step, drop)
        high *= math.sqrt(len(fit._labels) / (len(fit._labels) - fit._between.shape[1]))
        low = profile_end(surface, peak, fit.sd - step, drop) if deviance > reach else 0.0
    term = f"sd({fit.model.formula.cluster})"
    return figures(term=term, coefficient=fit.sd, se=se, low=low, high=high, p=p)


def _icc(sd: float) -> float:
    return float(sd**2 / (sd**2 + math.pi**2 / 3))


def _notes(fit: Mixed) -> list[str]:
    row = fit.rows[-1]
    notes = [
        f"The intercepts of {len(fit._labels):,} clusters are integrated out by adaptive "
        "quadrature. Coefficients compare people of one cluster."
    ]
    if row["low"] is not None:
        high = 1 if row["high"] is None else _icc(row["high"])
        notes.append(
            f"The intraclass correlation, on the scale of log odds, is {fit.icc:.3f} "
            f"({_icc(row['low']):.3f} to {high:.3f})."
        )
    return notes


def _warnings(fit: Mixed) -> list[str]:
    warnings = []
    if math.isnan(fit.sd):
        warnings.append(
            f"There is no finite estimate for {fit.rows[-1]['term']!r}: the responses fit a true "
            "share of 0 or 1 in every cluster."
        )
    if not fit.sd:
        warnings.append(
            "The clusters differ no more than chance allows, so their sd is estimated as 0. The "
            "other figures then allow for no spread, and its interval shows how much there may be."
        )
    if len(fit._labels) < FEW_CLUSTERS:
        warnings.append(
            f"With only {len(fit._labels)} clusters, their sd is poorly known and tends to come "
            "out too small."
        )
    return warnings
