"""Logistic regression of a true answer: by maximum likelihood, or else with a weak penalty."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np

from client.chance import Marks
from client.errors import Remark
from estimator.data.sample import Sample
from estimator.inference.share import Floats
from estimator.output.result import Result, figures
from estimator.regression import Errors, Penalty
from estimator.regression.calibration import Calibration, Sandwich
from estimator.regression.coefficients import coefficient_table
from estimator.regression.covariates import Covariates, Setting
from estimator.regression.fitted import Fitted, Model
from estimator.regression.formula import Formula
from estimator.regression.newton import ROUNDING, Point, Surface, climb, determined
from estimator.regression.penalty import Penalised, inflation
from estimator.regression.profile import Profile, Test
from estimator.regression.targets import Contrast, Prediction, Share

ERRORS = {
    "observed": "from the observed information",
    "expected": "from the expected information",
    "sandwich": "sandwich estimates",
}
MANY_RESPONSES = 20_000
"""From here on, a series may stand in for the refits of a profile likelihood."""

_SWITCH_LEVEL = 0.95
_ADVICE = "More responses, fewer terms or merged categories would help."
_PENALISED = (
    "The model has a weak penalty, which draws extreme log odds slightly toward the rest, because "
    "{reason}."
)


@dataclass(kw_only=True, repr=False, eq=False)
class Logistic(Fitted):
    """Coefficients are log odds of the true answer. A quasi-likelihood has no `loglik`."""

    option: ClassVar[str] = "yes"

    loglik: float | None
    penalised: bool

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
        """The table with each term's `deviance`: twice the log-likelihood lost without it."""
        deviances = map(self.model.profile.deviance, self.model.contrasts[:, None])
        rows = (
            row | figures(deviance=each) for each, row in zip(deviances, self.rows, strict=False)
        )
        return self._view(rows, self.plotting)


@dataclass(frozen=True)
class Family(ABC):
    """A kind of logistic model, with its data. `fit` estimates any kind in the same way."""

    formula: Formula
    sample: Sample
    covariates: Covariates
    errors: Errors

    @property
    @abstractmethod
    def likelihood(self) -> Surface: ...

    @property
    def models(self) -> Sequence[Covariates]:
        """The covariates of each logistic model whose coefficients are among the parameters."""
        return [self.covariates]

    @abstractmethod
    def calibration(self, values: Floats, covariance: Floats, penalised: bool) -> Calibration: ...

    def peak(self, adjusted: Callable[[Surface], Surface]) -> Point:
        """That of the likelihood, once it is `adjusted` by any penalty."""
        size = sum(len(model.terms) for model in self.models)
        return climb(adjusted(self.likelihood), np.zeros(size))

    def search(self, peak: Point) -> tuple[Point, float]:
        """The best of several peaks, and the highest log-likelihood that was found anywhere."""
        return peak, peak.value

    def shortcuts(self, peak: Point, surface: Surface) -> dict[str, Any]:
        """Any of the optional fields of a `Profile`."""
        return {}

    def loose(self, peak: Point, flat: Marks) -> Marks:
        """The terms without a finite estimate, given those that the surface is `flat` in."""
        return flat

    def covariance(self, profile: Profile) -> Floats:
        calibration = profile.calibration
        return calibration.covariance if isinstance(calibration, Sandwich) else profile.covariance

    def prediction(self, setting: Setting) -> Prediction:
        weights = self.sample.weighting.totals(self.sample.rows)
        return Share(self.covariates.with_values(setting), weights)

    def result(self, **fields: Any) -> Logistic:
        return Logistic(**fields)

    @property
    def weights(self) -> Floats:
        """The records' weights, which add up to the number of responses."""
        totals = self.sample.weighting.totals(self.sample.rows)
        return np.asarray(totals * (self.covariates.n / totals.sum()))

    def sandwich(
        self, design: Floats, residuals: Any, bread: Floats, *others: Floats, degrees: float = 0
    ) -> Sandwich:
        """For responses whose scores are `residuals` times `design`.

        The deviance assumes a simple sample of those scores, or one of the `others` informations.
        """
        weighting, weights = self.sample.weighting, self.weights
        simple = (design.T * (weights * residuals**2)) @ design
        return Sandwich(
            sample=self.sample,
            design=design,
            residuals=residuals * weights / weighting.totals(self.sample.rows),
            bread=bread,
            assumed=[bread @ each @ bread for each in (simple, *others)],
            degrees=degrees or weighting.residual_degrees_of_freedom(len(self.covariates.terms)),
            rounding=ROUNDING,
        )


def fit(family: Family, penalty: Penalty | None, level: float) -> Logistic:
    """Without a stated `penalty`, it is weak where maximum likelihood has an unbounded interval."""
    if penalty != "weak":
        peak = family.peak(lambda surface: surface)
        if penalty == "none":
            peak, highest = family.search(peak)
            found = _Estimate(family, family.likelihood, peak).table(level)
            found.warnings += _higher_elsewhere(found, highest - peak.value)
            return found
        plain = _Estimate(family, family.likelihood, peak)
        if (
            plain.is_bounded(max(level, _SWITCH_LEVEL))
            and family.search(peak)[1] < peak.value + 1e-6
        ):
            return plain.table(level)
    adjusted = partial(Penalised.of, models=family.models)
    found = _Estimate(family, adjusted(family.likelihood), family.peak(adjusted)).table(level)
    reason = (
        "that was asked for" if penalty else "plain maximum likelihood has an unbounded interval"
    )
    found.notes.append(_PENALISED.format(reason=reason))
    return found


@dataclass
class _Estimate:
    """A peak of the likelihood or of the penalised one, and the tests that follow from it."""

    family: Family
    surface: Surface
    peak: Point
    _tests: dict[float, list[Test]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        family, peak, covariates = self.family, self.peak, self.family.covariates
        self.penalised = self.surface is not family.likelihood
        covariance, flat = determined(covariates.basis, peak, covariates.to_terms, self.penalised)
        self.loose = family.loose(peak, flat)
        calibration = family.calibration(peak.values, covariance, self.penalised)
        shortcuts = family.shortcuts(peak, self.surface)
        if self.penalised:
            shortcuts["inflation"] = partial(inflation, covariates, covariance)
        profile = Profile(self.surface, peak, covariance, covariates.n, calibration, **shortcuts)
        parts = family.formula, family.sample, covariates, profile, family.covariance(profile)
        self.model = Model(*parts, family.prediction)

    def is_bounded(self, level: float) -> bool:
        if self.loose.any():
            return False
        tests = []
        for test in self.model.profile.tests(list(map(Contrast, self.model.contrasts)), level):
            if math.isinf(test.high - test.low):
                return False
            tests.append(test)
        self._tests[level] = tests
        return True

    def table(self, level: float) -> Logistic:
        family, model = self.family, self.model
        targets = list(map(Contrast, model.contrasts))
        tests = self._tests.get(level) or model.profile.tests(targets, level)
        found = family.result(
            level=level,
            degrees_of_freedom=model.profile.calibration.degrees,
            loglik=family.likelihood.at(model.values).value if self.penalised else self.peak.value,
            penalised=self.penalised,
            boundary=tuple(np.array(family.covariates.terms)[self.loose].tolist()),
            model=model,
            notes=[
                *family.sample.notes,
                f"Fitted to {family.covariates.n:,} rows. Intervals and p-values come from "
                f"{'design-adjusted ' * bool(model.sandwich)}likelihood ratios. Standard errors "
                f"are {ERRORS[family.errors]}.",
            ],
            **coefficient_table(
                family.covariates, model.values, model.covariance, tests, model.sandwich, self.loose
            ),
        )
        if found.boundary:
            found.warnings.append(
                Remark(
                    "Separation or a boundary solution: no finite estimate for {terms}. The "
                    f"responses fit a true share of 0 or 1 in some rows. {_ADVICE}",
                    terms=list(found.boundary),
                )
            )
        return found


def _higher_elsewhere(fit: Logistic, rise: float) -> list[str]:
    """`rise` is how far the log-likelihood goes above its peak, on the way to a boundary."""
    if fit.boundary or rise <= 1e-6:
        return []
    return [
        "These figures are the likelihood's highest peak, but a boundary solution, with a true "
        f"share of 0 or 1 in some rows, fits better still. Treat them with care. {_ADVICE}"
    ]
