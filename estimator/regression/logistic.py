"""Logistic regression of a true answer on ordinary covariates, from its noisy reports."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Unpack

import numpy as np
from scipy import linalg, special

from client.errors import Refusal, names
from estimator.analysis.pooling import Pooled
from estimator.data.design import AnyDesign
from estimator.data.factor import EVERYONE
from estimator.data.responses import Responses
from estimator.data.sample import Sample, Sampling
from estimator.inference.confidence import check_level
from estimator.inference.share import Floats
from estimator.inference.tests import wald
from estimator.output.result import Result, Row, Rows, figures
from estimator.regression.coefficients import Regression, by_term, noisy_column
from estimator.regression.formula import Covariates, Formula
from estimator.regression.newton import Likelihood, Point, climb, determined, maximise

Errors = Literal["observed", "expected", "sandwich"]

_ERRORS = {
    "observed": "from the observed information",
    "expected": "from the expected information",
    "sandwich": "sandwich estimates",
}


@dataclass(frozen=True)
class _Model:
    outcome: str
    sample: Sample
    covariates: Covariates
    likelihood: Likelihood
    point: Point
    covariance: Floats
    influence: Floats | None  # Each row's on the coefficients, where the errors are a sandwich.


@dataclass(kw_only=True, repr=False, eq=False)
class Logistic(Regression):
    """Coefficients are log odds of the true answer. Terms in `boundary` have no figures."""

    loglik: float
    boundary: tuple[str, ...]
    _model: _Model = field(compare=False)

    def odds_ratios(self) -> Result:
        """Each coefficient and its interval, exponentiated."""
        records = []
        for row in self.rows():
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
        model, records = self._model, []
        if model.sample.sampling:
            raise Refusal("Likelihood-ratio tests cannot take weights, strata or clusters.")
        for row, term in zip(self.rows(), model.covariates.to_terms, strict=True):
            others = linalg.null_space(term[None])
            without = climb(model.likelihood.within(others), np.zeros(others.shape[1]))
            deviance = max(2 * (self.loglik - without.loglik), 0)
            records.append(row | figures(p=special.chdtrc(1, deviance), deviance=deviance))
        return self._view(records, self.plotting)

    def predict(self, *settings: Mapping[str, Any]) -> Result:
        """The sample's mean predicted share; or, for each setting, were everyone to have it.

        `fit.predict({"sex": "f"}, {"sex": "m"})` compares the sexes at the same other covariates.
        """
        return self._view(map(self._predicted, settings or [{}]), {})

    @property
    def fitted(self) -> Floats:
        """Each row's predicted chance of a true yes, given its covariates; NaN if left out."""
        model, shares = self._model, np.full(self._model.sample.usable.size, np.nan)
        shares[model.sample.rows] = special.expit(model.covariates.basis @ model.point.values)
        return shares

    def _predicted(self, setting: Mapping[str, Any]) -> Row:
        """By the delta method on the log odds, with the covariates' own sampling error added."""
        model, weighting = self._model, self._model.sample.weighting
        basis, rows = model.covariates.with_values(setting), model.sample.rows
        shares = special.expit(basis @ model.point.values)
        mean, influence = weighting.mean(shares, rows)
        slope = (model.likelihood.weights * shares * (1 - shares)) @ basis / self.n
        if model.influence is None:
            se = math.sqrt(
                abs(slope @ model.covariance @ slope) + weighting.se(influence, rows) ** 2
            )
        else:
            se = weighting.se(influence + model.influence @ slope, rows)
        alone = setting and weighting.unreplicated(model.covariates.basis, slope[None])[0]
        with np.errstate(divide="ignore", invalid="ignore"):
            se = np.float64(np.nan if self.boundary or alone else se)
            ends = wald(
                special.logit(mean), se / (mean * (1 - mean)), self.level, self.degrees_of_freedom
            )
        low, high = special.expit(ends[:2])
        group = ", ".join(f"{name}={value}" for name, value in setting.items()) or None
        row = {"question": model.outcome, "option": "yes", "group": group, "n": self.n}
        return row | figures(estimate=mean, se=se, low=low, high=high, unbiased=None)

    def _view(self, rows: Iterable[Row], plotting: dict[str, Any]) -> Result:
        kept = {key: getattr(self, key) for key in ("notes", "warnings", "level", "intervals")}
        return Result(rows=Rows(rows), plotting=plotting, **kept)


def regress(
    formula: str,
    design: AnyDesign | Responses,
    *,
    data: Any = None,
    errors: Errors | None = None,
    level: float = 0.95,
    **sampling: Unpack[Sampling],
) -> Logistic:
    """Fit "noisy ~ covariates" by maximum likelihood (Maddala 1983; Scheers and Dayton 1988).

    Standard errors come from the observed information, or with weights, strata or clusters from
    the sandwich that R's `svyglm` uses. The formula is run as Python code.
    """
    check_level(level)
    parsed = Formula(formula)
    answers, sample = noisy_column(parsed.outcome, design, data, parsed.columns, sampling)
    errors = _kind_of_errors(errors, bool(sample.sampling))
    columns = parsed.gather(sample)
    weighting, rows = sample.weighting, sample.rows
    weights = weighting.weights[rows]
    covariates = Covariates(parsed, sample, columns)
    noisy = answers.marks[rows, 0], *answers.rates(rows)
    likelihood = Likelihood.of(covariates.basis, *noisy, weights / weights.mean())
    point, rises = maximise(likelihood)
    directions, loose = determined(likelihood, point, covariates.to_terms)
    covariance, influence = _covariance(likelihood, point, directions, errors, sample)
    boundary = tuple(term for term, lost in zip(covariates.terms, loose, strict=True) if lost)
    summary = f"Fitted to {rows.size:,} rows. Standard errors are {_ERRORS[errors]}."
    fit = Logistic(
        n=rows.size,
        level=level,
        degrees_of_freedom=weighting.residual_degrees_of_freedom(loose.size)
        if sample.sampling
        else math.inf,
        loglik=point.loglik,
        boundary=boundary,
        notes=[*sample.notes, summary],
        _model=_Model(parsed.outcome, sample, covariates, likelihood, point, covariance, influence),
        **by_term(covariates, sample, point.values, covariance, loose),
    )
    fit.warnings += Pooled(answers, sample, EVERYONE).warnings(tests=1)
    fit.warnings += filter(None, [_trouble(boundary, rises)])
    return fit


def _kind_of_errors(errors: Errors | None, sampled: bool) -> Errors:
    if errors is None:
        return "sandwich" if sampled else "observed"
    if errors not in _ERRORS:
        raise Refusal(f"errors must be one of {names(list(_ERRORS))}, not {errors!r}.")
    if sampled and errors != "sandwich":
        raise Refusal("With weights, strata or clusters, only sandwich errors are right.")
    return errors


def _covariance(
    likelihood: Likelihood, point: Point, directions: Floats, errors: Errors, sample: Sample
) -> tuple[Floats, Floats | None]:
    expected = errors == "expected"
    information = likelihood.expected_information(point.values) if expected else point.information
    bread = directions @ np.linalg.inv(directions.T @ information @ directions) @ directions.T
    if errors != "sandwich":
        return bread, None
    influence = likelihood.scores(point.values) @ (
        bread / sample.weighting.weights[sample.rows].mean()
    )
    return sample.weighting.covariance(influence, sample.rows), influence


def _trouble(boundary: tuple[str, ...], rises: bool) -> str | None:
    advice = "More reports, fewer terms or merged categories would help."
    if boundary:
        return (
            f"Separation or a boundary solution: no finite estimate for {names(boundary)}. "
            f"The reports fit a true share of 0 or 1 in some rows. {advice}"
        )
    if rises:
        return (
            "These figures are the likelihood's highest peak, but a boundary solution, with a true "
            f"share of 0 or 1 in some rows, fits better still. Treat them with care. {advice}"
        )
    return None
