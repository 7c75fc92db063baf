"""A fitted model of a protected answer, and what it predicts."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from client.chance import Marks
from client.errors import Refusal, names
from estimator.data.sample import Sample
from estimator.inference.share import Floats
from estimator.inference.tests import wald
from estimator.output.result import Result, Row, Rows, figures
from estimator.regression import View
from estimator.regression.coefficients import Regression
from estimator.regression.covariates import Covariates
from estimator.regression.formula import Formula


@dataclass(frozen=True)
class Model:
    """`values` are the coefficients in the covariates' basis, followed by any other parameter."""

    formula: Formula
    sample: Sample
    covariates: Covariates
    values: Floats
    covariance: Floats
    influence: Floats | None  # Each report's on the values, where the errors are a sandwich.
    added: Floats | None = None  # The part of the covariance that the influence does not show.


@dataclass(kw_only=True, repr=False, eq=False)
class Fitted(Regression):
    """As it stands, a linear model of a mean. Terms in `boundary` have no figures."""

    option: ClassVar[str] = "mean"

    model: Model = field(compare=False)
    boundary: tuple[str, ...] = ()

    def view(self, show: View, settings: Sequence[Mapping[str, Any]] = ()) -> Result:
        """One of its tables, by name."""
        tables = {
            "coefficients": lambda: self,
            "odds_ratios": self.odds_ratios,
            "likelihood_ratios": self.likelihood_ratios,
            "predictions": lambda: self.predict(*settings),
            "clusters": self.clusters,
        }
        if show not in tables:
            raise Refusal(f"show must be one of {names(tables)}, not {show!r:.40}.", field="show")
        return tables[show]()

    def predict(self, *settings: Mapping[str, Any]) -> Result:
        """The sample's mean prediction; or, for each setting, were everyone to have it.

        `fit.predict({"sex": "f"}, {"sex": "m"})` compares the sexes at the same other covariates.
        """
        plotting = {"axis": "Predicted mean", "percent": False} if self.option == "mean" else {}
        return self._view(map(self._predicted, settings or [{}]), plotting)

    @property
    def fitted(self) -> Floats:
        """Each record's prediction, given its covariates; NaN if it was left out."""
        sample, fitted = self.model.sample, np.full(self.model.sample.usable.size, np.nan)
        fitted[sample.rows] = self._response(self.model.covariates.basis)[0]
        return fitted

    def odds_ratios(self) -> Result:
        raise Refusal("A model of a mean has no odds ratios.")

    def likelihood_ratios(self) -> Result:
        raise Refusal("Likelihood-ratio tests need one yes/no answer as the outcome.")

    def clusters(self) -> Result:
        raise Refusal("Each cluster's estimate needs a model with a random intercept.")

    def _response(self, basis: Floats) -> tuple[Floats, Floats]:
        """Each row's prediction, and its slope in the parameters."""
        return basis @ self.model.values, basis

    def _interval(self, mean: float, se: float) -> Any:
        return wald(mean, se, self.level, self.degrees_of_freedom)[:2]

    def _predicted(self, setting: Mapping[str, Any]) -> Row:
        """By the delta method, with the covariates' own sampling error added."""
        model, weighting, rows = self.model, self.model.sample.weighting, self.model.sample.rows
        covariates, basis = model.covariates, model.covariates.with_values(setting)
        predictions, slopes = self._response(basis)
        mean, influence = weighting.mean(predictions, rows)
        slope = weighting.mean(slopes, rows)[0]
        if model.influence is None:
            variance = abs(slope @ model.covariance @ slope) + weighting.se(influence, rows) ** 2
            se = math.sqrt(variance)
        else:
            se = weighting.se(influence + model.influence @ slope, rows)
            if model.added is not None:
                se = math.sqrt(se**2 + abs(slope @ model.added @ slope))
            if setting and covariates.unreplicated(model.sample, slope[None, : basis.shape[1]]):
                se = math.nan
        if self._undetermined(basis).any():
            se = math.nan
        low, high = self._interval(mean, se)
        group = ", ".join(f"{name}={value}" for name, value in setting.items()) or None
        row = {"question": model.formula.outcome, "option": self.option, "group": group}
        return row | figures(n=self.n, estimate=mean, se=se, low=low, high=high, unbiased=None)

    def _undetermined(self, basis: Floats) -> Marks:
        """The rows whose prediction rests on a term that has no estimate."""
        covariates = self.model.covariates
        loose = np.linalg.inv(covariates.to_terms)[:, np.isin(covariates.terms, self.boundary)]
        return np.asarray(np.any(np.abs(basis @ loose) > 1e-8 * np.linalg.norm(loose, axis=0), 1))

    def _view(self, rows: Iterable[Row], plotting: dict[str, Any]) -> Result:
        said: Any = {"notes": self.notes.copy(), "warnings": self.warnings.copy()}
        kept: Any = {"level": self.level, "intervals": self.intervals, "plotting": plotting}
        return Result(rows=Rows(rows), **said, **kept)
