"""Logistic regression with a random intercept for each cluster."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import special

from client.errors import Refusal
from estimator.data.factor import label_text
from estimator.data.sample import Sample
from estimator.inference.share import Floats
from estimator.output.result import Result, Row, figures
from estimator.regression.coefficients import by_term
from estimator.regression.covariates import Covariates
from estimator.regression.fitted import Model
from estimator.regression.formula import Formula
from estimator.regression.logistic import ERRORS, Errors, Logistic, inverse_within, trouble
from estimator.regression.newton import (
    ROUNDING,
    Likelihood,
    Point,
    climb,
    determined,
    maximise,
    moderated,
    moved_by,
)
from estimator.regression.quadrature import MOST_SD, Integrated, profile_end

FEW_CLUSTERS = 10


@dataclass(kw_only=True, repr=False, eq=False)
class Mixed(Logistic):
    """Coefficients compare people of one cluster. The last row is the clusters' `sd`.

    `icc` is the intraclass correlation on the scale of log odds: sd^2 / (sd^2 + pi^2 / 3).
    """

    sd: float
    icc: float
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

    def _highest(self, likelihood: Any, search: bool) -> float:
        flat, highest = maximise(likelihood.rows, search)
        return max(highest, _peak(likelihood, flat).loglik)

    def _degrees(self) -> Any:
        """Without a plan, a term that varies within clusters is not limited by their number."""
        limited = moved_by(self._between, self.model.covariates.to_terms)
        limited |= self.model.influence is not None
        return np.where(limited, self.degrees_of_freedom, math.inf)

    def _response(self, basis: Floats) -> tuple[Floats, Floats]:
        """Averaged over all the clusters that might have been drawn."""
        z = np.linspace(-7, 7, 71)
        log_odds, sums = basis @ self.model.values[:-1], np.zeros((3, len(basis)))
        for node, chance in zip(z, special.softmax(-(z**2) / 2), strict=True):
            share = special.expit(log_odds + self.model.values[-1] * node)
            sums += chance * np.array([share, share * (1 - share), share * (1 - share) * node])
        return sums[0], np.column_stack([basis * sums[1, :, None], sums[2]])


def fit_mixed(
    formula: Formula,
    rows: Likelihood,
    sample: Sample,
    covariates: Covariates,
    errors: Errors,
    level: float,
) -> Mixed:
    """By maximum likelihood, or under weights by pseudo-likelihood.

    The weights within a cluster are scaled to its effective size (Pfeffermann et al. 1998), and
    the cluster's own weight makes up the rest. Scaled to its real size, they would pass their own
    noise off as a spread between clusters.
    """
    clusters = sample.factor(str(formula.cluster))
    used, codes = np.unique(np.asarray(clusters.codes)[sample.rows], return_inverse=True)
    squares = np.bincount(codes, rows.weights**2 / covariates.times)
    weights = squares / np.bincount(codes, rows.weights)
    likelihood = Integrated(replace(rows, weights=rows.weights / weights[codes]), codes, weights)
    between = _between(covariates, likelihood)
    degrees = _degrees_of_freedom(formula, covariates, used.size, between.shape[1])
    flat, highest = maximise(rows)
    peak = _peak(likelihood, flat)
    sd, size = peak.values[-1], flat.values.size
    fixed = Point(peak.values[:-1], peak.loglik, peak.slope[:-1], peak.information[:-1, :-1])
    directions, loose = determined(rows, fixed, covariates.to_terms)
    directions = np.pad(directions, ((0, 1), (0, int(sd > 0))))
    directions[-1:, -1:] = sd > 0
    covariance, influence = inverse_within(peak.information, directions), None
    runaway, design_effect = sd > 0.95 * MOST_SD, 1.0
    if errors == "sandwich":
        influence = _scores(likelihood, peak, sample) @ covariance
        modelled, covariance = covariance, sample.weighting.covariance(influence, sample.rows)
        design_effect = covariance[-1, -1] / modelled[-1, -1] if sd else 1.0
        degrees = min(degrees, sample.weighting.residual_degrees_of_freedom(between.shape[1]))
    loose |= runaway
    boundary = tuple(np.array(covariates.terms)[loose].tolist())
    fit = Mixed(
        n=covariates.n,
        level=level,
        degrees_of_freedom=degrees,
        loglik=peak.loglik,
        boundary=boundary,
        sd=math.nan if runaway else float(sd),
        icc=math.nan if runaway else _icc(sd),
        model=Model(formula, sample, covariates, peak.values, covariance, influence),
        _likelihood=likelihood,
        _labels=[label_text(clusters.labels[place]) for place in used],
        _between=between,
        **by_term(
            covariates,
            sample,
            fixed.values,
            covariance[:size, :size],
            sandwich=errors == "sandwich",
            lost=loose,
            rounding=ROUNDING,
        ),
    )
    fit.rows.append(_sd_row(fit, peak, flat.loglik, design_effect))
    fit.notes += [*sample.notes, *_notes(fit, errors)]
    fit.warnings += [*trouble(boundary, highest - peak.loglik), *_warnings(fit)]
    return fit


def _peak(likelihood: Integrated, flat: Point) -> Point:
    """The likelihood is even in the sd, so 0 is always a turning point, and may be the peak."""
    peak = climb(likelihood, np.append(moderated(flat.values), 0.8))
    if peak.loglik < flat.loglik + 1e-6:
        return likelihood.at(np.append(flat.values, 0))
    return peak if peak.values[-1] > 0 else likelihood.at(np.r_[peak.values[:-1], -peak.values[-1]])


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


def _degrees_of_freedom(formula: Formula, covariates: Covariates, count: int, between: int) -> int:
    if count == covariates.n:
        raise Refusal(f"Each {formula.cluster!r} has one report, so their spread cannot be seen.")
    if (degrees := count - max(between, 1)) < 1:
        raise Refusal(
            f"A random intercept needs more clusters than terms that never vary within one, and "
            f"{formula.cluster!r} has {count}. Drop the intercept, or a term."
        )
    return degrees


def _scores(likelihood: Integrated, peak: Point, sample: Sample) -> Floats:
    """Each report's part in its cluster's score, for a unit of the plan's weights."""
    reports, total = sample.times(sample.rows).sum(), sample.weighting.totals(sample.rows).sum()
    return likelihood.scores(peak.values) * float(reports / total)


def _sd_row(fit: Mixed, peak: Point, flat: float, design_effect: float) -> Row:
    """The interval is the profile likelihood's, cut at Student's t squared. It can start at 0.

    With no spread, half of all fits end at 0, so the test's p is half that of chi-squared; or of
    F, where the design effect is estimated from the plan's clusters.

    Maximum likelihood counts clusters where it should count their degrees of freedom, which makes
    the sd too small. The upper end is stretched by that ratio, as restricted likelihood would.
    """
    deviance = max(2 * (peak.loglik - flat) / design_effect, 0)
    degrees = math.inf if fit.model.influence is None else fit.degrees_of_freedom
    p = special.stdtr(degrees, -math.sqrt(deviance)) if fit.sd else 1.0
    se = low = high = math.nan
    if not math.isnan(fit.sd):
        se = math.sqrt(fit.model.covariance[-1, -1]) or math.nan
        reach = fit._critical**2
        drop, step = reach * design_effect / 2, math.sqrt(reach) * min(0.3, se)
        high = profile_end(fit._likelihood, peak, fit.sd + step, drop)
        high *= math.sqrt(len(fit._labels) / (len(fit._labels) - fit._between.shape[1]))
        low = profile_end(fit._likelihood, peak, fit.sd - step, drop) if deviance > reach else 0.0
    term = f"sd({fit.model.formula.cluster})"
    return figures(term=term, coefficient=fit.sd, se=se, low=low, high=high, p=p)


def _icc(sd: float) -> float:
    return float(sd**2 / (sd**2 + math.pi**2 / 3))


def _notes(fit: Mixed, errors: Errors) -> list[str]:
    row = fit.rows[-1]
    notes = [
        f"Fitted to {fit.n:,} rows in {len(fit._labels):,} clusters, by adaptive quadrature. "
        f"Standard errors are {ERRORS[errors]}. Coefficients compare people of one cluster."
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
            f"There is no finite estimate for {fit.rows[-1]['term']!r}: the reports fit a true "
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
