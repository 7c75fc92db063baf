"""A fitted model, and the tables that follow from it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from client.chance import Marks
from client.errors import Refusal, names
from estimator.data.keys import Contrast
from estimator.data.sample import Sample
from estimator.inference.share import Floats
from estimator.inference.tests import wald
from estimator.output.result import Result, Row, Rows, figures
from estimator.regression import View
from estimator.regression.calibration import Sandwich
from estimator.regression.coefficients import Regression
from estimator.regression.covariates import Comparison, Covariates, Setting
from estimator.regression.formula import Formula
from estimator.regression.profile import NO_TEST, Profile
from estimator.regression.targets import Difference, Prediction


@dataclass(frozen=True)
class Model:
    """The parameters are the coefficients in the covariates' basis, followed by any others.

    `covariance` is the one that standard errors come from.
    """

    formula: Formula
    sample: Sample
    covariates: Covariates
    profile: Profile
    covariance: Floats
    prediction: Callable[[Setting], Prediction]

    @property
    def values(self) -> Floats:
        return self.profile.peak.values

    @property
    def sandwich(self) -> Sandwich | None:
        calibration = self.profile.calibration
        return calibration if isinstance(calibration, Sandwich) else None

    @property
    def contrasts(self) -> Floats:
        """A row for each term, which takes the parameters to its coefficient."""
        to_terms = self.covariates.to_terms
        return np.pad(to_terms, ((0, 0), (0, self.values.size - len(to_terms))))


@dataclass(kw_only=True, repr=False, eq=False)
class Fitted(Regression):
    """As it stands, a linear model of a mean. Terms in `boundary` have no finite estimate."""

    option: ClassVar[str] = "mean"

    model: Model = field(compare=False)
    boundary: tuple[str, ...] = ()

    def view(self, show: View, settings: Sequence[Setting] = ()) -> Result:
        """One of its tables, by name. Predictions and differences are at these `settings`."""
        tables: dict[View, Callable[[], Result | Self]] = {
            "coefficients": lambda: self,
            "odds_ratios": self.odds_ratios,
            "likelihood_ratios": self.likelihood_ratios,
            "joint_tests": self.joint_tests,
            "predictions": lambda: self.predict(*settings),
            "differences": lambda: self.differences(*settings),
            "clusters": self.clusters,
        }
        if show not in tables:
            raise Refusal(f"show must be one of {names(tables)}, not {show!r:.40}.", field="show")
        return tables[show]()

    def predict(self, *settings: Setting) -> Result:
        """The sample's mean prediction; or, for each setting, were everyone to have it.

        `fit.predict({"sex": "f"}, {"sex": "m"})` compares the sexes at the same other covariates.
        A row's `n` counts the responses that do have the setting's labels.
        """
        plotting = {"axis": "Predicted mean", "percent": False} if self.option == "mean" else {}
        return self._view(map(self._predicted, settings or [{}]), plotting)

    def differences(self, *settings: Setting) -> Result:
        """Differences between predictions, with the other covariates held as they are.

        Without settings, each label is compared with its covariate's first, and each number with
        itself plus 1. With settings, each later one is compared with the first.
        """
        rows = []
        for term, group, *pair in self._comparisons(settings):
            target = Difference(*map(self.model.prediction, pair))
            point, [test] = (
                target.at(self.model.values),
                self.model.profile.tests([target], self.level),
            )
            se = math.sqrt(abs(point.slope @ self.model.covariance @ point.slope))
            if math.isnan(test.p) or any(map(self._undetermined_at, pair)):
                se, test = math.nan, NO_TEST
            named = {"term": term, "group": group}
            rows.append(
                named | figures(estimate=point.value, se=se, **test._asdict(), kind="difference")
            )
        if not rows:
            raise Refusal("A model without covariates has no differences.")
        share = self.option != "mean"
        axis = f"Adjusted difference in {'percentage points' if share else 'the mean'}"
        result = self._view(rows, {"axis": axis, "percent": share, "reference": 0})
        result.notes.append(
            "Each difference is between two predictions for the same people, with their other "
            "covariates unchanged."
        )
        return result

    def joint_tests(self) -> Result:
        """For each term, one test of all its coefficients and those of its interactions.

        `df` is the number of those coefficients, and `statistic` is on the scale of chi-squared.
        """
        effects, rows = self.model.covariates.effects, []
        for term in (each for each in effects if each.names):
            above = [each for each in effects if term.factors <= each.factors]
            columns = [column for each in above for column in each.columns]
            statistic, p = self.model.profile.together(self.model.contrasts[columns])
            rows.append(figures(term=term.label, df=len(columns), statistic=statistic, p=p))
        if not rows:
            raise Refusal("A model without covariates has no terms to test.")
        result = self._view(rows, {})
        result.intervals = frozenset()
        result.notes.append("Each p tests all of a term's labels at once, with its interactions.")
        return result

    @property
    def fitted(self) -> Floats:
        """Each record's prediction, given its covariates; NaN if it was left out."""
        sample, fitted = self.model.sample, np.full(self.model.sample.usable.size, np.nan)
        fitted[sample.rows] = self.model.prediction({}).each(self.model.values)
        return fitted

    def odds_ratios(self) -> Result:
        raise Refusal("A model of a mean has no odds ratios.")

    def likelihood_ratios(self) -> Result:
        raise Refusal("Likelihood-ratio tests need a yes/no outcome.")

    def clusters(self) -> Result:
        raise Refusal("Each cluster's estimate needs a model with a random intercept.")

    def sizes(self, show: View, settings: Sequence[Setting] = ()) -> list[float]:
        """For each row of a `view`, the responses in the smallest category that it is about."""
        covariates = self.model.covariates

        def least(*some: Setting) -> int:
            own = (covariates.count({name: x}) for each in some for name, x in each.items())
            return min(own, default=self.n)

        if show == "predictions":
            return list(map(least, settings or [{}]))
        if show == "differences":
            return [least(*pair) for _, _, *pair in self._comparisons(settings)]
        if show == "clusters":
            return [row["n"] for row in self.clusters().rows]
        sizes = covariates.times @ (covariates.matrix != 0)
        if show == "joint_tests":
            return [sizes[term.columns].max() for term in covariates.effects if term.names]
        return [*sizes, self.n]

    def _comparisons(self, settings: Sequence[Setting]) -> list[Comparison]:
        if len(settings) == 1:
            raise Refusal("A difference needs two settings or more, or none.", field="at")
        first, *later = settings or [{}]
        given: list[Comparison] = [
            (None, Contrast(_label(s), _label(first)), s, first) for s in later
        ]
        return given or list(self.model.covariates.comparisons)

    def _predicted(self, setting: Setting) -> Row:
        """The error is the coefficients', with the covariates' own sampling error added."""
        model, weighting, rows = self.model, self.model.sample.weighting, self.model.sample.rows
        target = model.prediction(setting)
        point, influence = (
            target.at(model.values),
            weighting.mean(target.each(model.values), rows)[1],
        )
        modelled = model.sandwich.influence @ point.slope if model.sandwich else 0 * influence
        added = weighting.se(influence + modelled, rows) ** 2 - weighting.se(modelled, rows) ** 2
        variance = abs(float(point.slope @ model.covariance @ point.slope)) + 1e-300
        widen = max(1 + added / variance, 0)
        [(low, high, _)], se = (
            model.profile.tests([target], self.level, widen),
            math.sqrt(variance * widen),
        )
        if math.isnan(low) and not setting:  # The covariates' part has a lone cluster's variance.
            low, high, _ = wald(point.value, se, self.level, self.degrees_of_freedom)
            low, high = np.clip([low, high], *target.limits)
        flat = model.sandwich and variance < model.sandwich.rounding * point.slope @ point.slope
        if flat or math.isnan(low) or self._undetermined_at(setting):
            se = low = high = math.nan
        row = {"question": model.formula.outcome, "option": self.option, "group": _label(setting)}
        n = model.covariates.count(setting)
        return row | figures(n=n, estimate=point.value, se=se, low=low, high=high, unbiased=None)

    def _undetermined_at(self, setting: Setting) -> bool:
        covariates = self.model.covariates
        return bool(self.boundary and self._undetermined(covariates.with_values(setting)).any())

    def _undetermined(self, basis: Floats) -> Marks:
        """The rows whose prediction rests on a term that has no estimate."""
        covariates = self.model.covariates
        loose = np.linalg.inv(covariates.to_terms)[:, np.isin(covariates.terms, self.boundary)]
        return np.asarray(np.any(np.abs(basis @ loose) > 1e-8 * np.linalg.norm(loose, axis=0), 1))

    def _view(self, rows: Iterable[Row], plotting: dict[str, Any]) -> Result:
        said: Any = {"notes": self.notes.copy(), "warnings": self.warnings.copy()}
        kept: Any = {"level": self.level, "intervals": self.intervals, "plotting": plotting}
        return Result(rows=Rows(rows), **said, **kept)


def _label(setting: Mapping[str, Any]) -> str | None:
    return ", ".join(f"{name}={value}" for name, value in setting.items()) or None
