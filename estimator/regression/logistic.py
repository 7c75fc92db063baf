"""Logistic regression of a true answer on ordinary covariates, from its noisy reports."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
from scipy import linalg, special

from client.errors import Refusal, names
from estimator.data.answers import Answers
from estimator.data.sample import Sample
from estimator.inference.share import Floats
from estimator.output.result import Result, figures
from estimator.regression.coefficients import by_term
from estimator.regression.covariates import Covariates
from estimator.regression.fitted import Fitted, Model
from estimator.regression.formula import Formula
from estimator.regression.newton import ROUNDING, Likelihood, determined, maximise

Errors = Literal["observed", "expected", "sandwich"]

ERRORS = {
    "observed": "from the observed information",
    "expected": "from the expected information",
    "sandwich": "sandwich estimates",
}

_MOST_SEARCHED = 20  # With more terms, searching each refit for a higher peak takes too long.


@dataclass(kw_only=True, repr=False, eq=False)
class Logistic(Fitted):
    """Coefficients are log odds of the true answer. "Any of" has no likelihood."""

    option: ClassVar[str] = "yes"

    loglik: float | None
    _likelihood: Any = field(compare=False)

    def odds_ratios(self) -> Result:
        """Each coefficient and its interval, exponentiated."""
        records = []
        for row in self.rows[: len(self.coefficients)]:
            logs = np.array([row["coefficient"], row["low"], row["high"]], np.float64)
            with np.errstate(over="ignore"):
                ratio, low, high = np.exp(logs)
            records.append(
                figures(term=row["term"], odds_ratio=ratio, low=low, high=high, p=row["p"])
            )
        plotting = {"value": "odds_ratio", "axis": "Odds ratio", "percent": False, "reference": 1}
        return self._view(records, plotting)

    def likelihood_ratios(self) -> Result:
        """The table with each `p` from refitting without its term, by the statistic `deviance`."""
        if self.loglik is None:
            return super().likelihood_ratios()
        if self.model.sample.sampling and self.model.influence is not None:
            raise Refusal("Likelihood-ratio tests cannot take weights, strata or clusters.")
        records, search = [], len(self.coefficients) <= _MOST_SEARCHED
        for row, term in zip(self.rows, self.model.covariates.to_terms, strict=False):
            without = self._likelihood.within(linalg.null_space(term[None]))
            deviance = max(2 * (self.loglik - self._highest(without, search)), 0)
            records.append(row | figures(p=special.chdtrc(1, deviance), deviance=deviance))
        return self._view(records, self.plotting)

    def _highest(self, likelihood: Any, search: bool) -> float:
        """A refit that stopped at a lower peak would make its term look significant."""
        return maximise(likelihood, search)[1]

    def _response(self, basis: Floats) -> tuple[Floats, Floats]:
        shares = special.expit(basis @ self.model.values)
        return shares, basis * (shares * (1 - shares))[:, None]

    def _interval(self, mean: float, se: float) -> Any:
        """On the log odds."""
        with np.errstate(divide="ignore", invalid="ignore"):
            error = np.divide(se, mean * (1 - mean))
            error = error if error**2 > ROUNDING else math.nan
            return special.expit(super()._interval(special.logit(mean), error))


def likelihood_of(answers: Answers, sample: Sample, covariates: Covariates) -> Likelihood:
    """Its weights add up to the number of reports."""
    rows, totals = sample.rows, sample.weighting.totals(sample.rows)
    noisy = answers.marks[rows, 0], *answers.rates(rows)
    return Likelihood.of(covariates.basis, *noisy, totals * (covariates.n / totals.sum()))


def quasi_likelihood(unbiased: Floats, sample: Sample, covariates: Covariates) -> Likelihood:
    """For numbers whose expected value is the true answer, such as those of "any of".

    Scaled to [0, 1], each is like a report that is part yes and part no, so a record gets a row for
    each part. That likelihood is not the true one, but has the true mean, which makes its peak
    consistent (Gourieroux, Monfort and Trognon 1984). The weights allow for the real spread.
    """
    least, most = min(unbiased.min(), 0), max(unbiased.max(), 1)
    yes, totals = (unbiased - least) / (most - least), sample.weighting.totals(sample.rows)
    mean = np.average(yes, weights=totals)
    spread = np.average((yes - mean) ** 2, weights=totals) + 1e-12
    totals = totals / totals.sum() * covariates.n * max(mean * (1 - mean) / spread, 1)
    a, b = np.array([1 - least, -least]) / (most - least)
    basis, reports = np.tile(covariates.basis, (2, 1)), np.repeat([1.0, 0.0], yes.size)
    return Likelihood.of(basis, reports, a, b, np.concatenate([totals * yes, totals * (1 - yes)]))


def fit_logistic(
    formula: Formula,
    likelihood: Likelihood,
    sample: Sample,
    covariates: Covariates,
    errors: Errors,
    level: float,
) -> Logistic:
    weighting, rows = sample.weighting, sample.rows
    point, highest = maximise(likelihood)
    directions, loose = determined(likelihood, point, covariates.to_terms)
    expected = errors == "expected"
    information = likelihood.expected_information(point.values) if expected else point.information
    covariance, influence = inverse_within(information, directions), None
    if errors == "sandwich":
        scores = likelihood.scores(point.values) * likelihood.weights[:, None]
        scores = scores.reshape(-1, rows.size, loose.size).sum(axis=0)
        influence = scores / weighting.totals(rows)[:, None] @ covariance
        covariance = weighting.covariance(influence, rows)
    boundary = tuple(term for term, lost in zip(covariates.terms, loose, strict=True) if lost)
    summary = f"Fitted to {covariates.n:,} rows. Standard errors are {ERRORS[errors]}."
    fit = Logistic(
        n=covariates.n,
        level=level,
        degrees_of_freedom=weighting.residual_degrees_of_freedom(loose.size)
        if sample.sampling
        else math.inf,
        loglik=point.loglik if len(likelihood.basis) == rows.size else None,
        boundary=boundary,
        notes=[*sample.notes, summary],
        model=Model(formula, sample, covariates, point.values, covariance, influence),
        _likelihood=likelihood,
        **by_term(
            covariates,
            sample,
            point.values,
            covariance,
            sandwich=errors == "sandwich",
            lost=loose,
            rounding=ROUNDING,
        ),
    )
    fit.warnings += trouble(boundary, highest - point.loglik)
    return fit


def inverse_within(information: Floats, directions: Floats) -> Floats:
    """The covariance in the directions that the reports determine."""
    inverse = np.linalg.inv(directions.T @ information @ directions)
    return np.asarray(directions @ inverse @ directions.T)


def trouble(boundary: tuple[str, ...], rise: float = 0) -> list[str]:
    """`rise` is how far the log-likelihood goes above its peak, on the way to a boundary."""
    advice = "More reports, fewer terms or merged categories would help."
    if boundary:
        return [
            f"Separation or a boundary solution: no finite estimate for {names(boundary)}. "
            f"The reports fit a true share of 0 or 1 in some rows. {advice}"
        ]
    if rise > 1e-6:
        return [
            "These figures are the likelihood's highest peak, but a boundary solution, with a true "
            f"share of 0 or 1 in some rows, fits better still. Treat them with care. {advice}"
        ]
    return []
