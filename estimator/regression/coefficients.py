"""The table that every regression ends in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from client.errors import names
from estimator.data.sample import Sample
from estimator.inference.share import Floats
from estimator.inference.tests import wald
from estimator.output.result import Result, Rows, figures
from estimator.regression.covariates import Covariates

PLOTTING = {"value": "coefficient", "axis": "Coefficient", "percent": False, "reference": 0}


@dataclass(kw_only=True, repr=False, eq=False)
class Regression(Result):
    """A row for each term, beside the coefficients and their covariance."""

    n: int
    coefficients: pd.Series
    covariance: pd.DataFrame
    degrees_of_freedom: float

    @property
    def se(self) -> pd.Series:
        return pd.Series(np.sqrt(np.diag(self.covariance).clip(0)), self.coefficients.index)

    def _degrees(self) -> Any:
        """The degrees of freedom of every term, or of each."""
        return self.degrees_of_freedom

    def __post_init__(self) -> None:
        if self.rows:
            return
        values, errors = self.coefficients.to_numpy(), self.se.to_numpy()
        tests = wald(values, errors, self.level, self._degrees())
        self.rows = Rows(
            figures(term=term, coefficient=value, se=se, low=low, high=high, p=p)
            for term, value, se, low, high, p in zip(
                self.coefficients.index, values, errors, *tests, strict=True
            )
        )
        self.intervals, self.plotting = frozenset(["approximate"]), PLOTTING


def by_term(
    covariates: Covariates,
    sample: Sample,
    values: Floats,
    covariance: Floats,
    *,
    sandwich: bool,
    lost: Any = False,
    rounding: float = 1e-24,
) -> dict[str, Any]:
    """A fit's figures in the formula's own terms, with NaN for those that are `lost`.

    A variance below `rounding` is taken for none at all.
    """
    terms, known = covariates.terms, covariates.to_terms * np.where(lost, np.nan, 1).reshape(-1, 1)
    alone = covariates.unreplicated(sample, covariates.to_terms) if sandwich else np.False_
    # Where the units agree exactly, a standard error and its p would be rounding errors alone.
    flat = np.sum(known @ covariance * known, axis=1) < rounding * np.sum(known**2, axis=1)
    varying = known * np.where(alone | flat, np.nan, 1)[:, None]
    warnings = []
    if alone.any():
        unit = "cluster" if "clusters" in sample.sampling else "report"
        warnings.append(
            f"There is no standard error for {names(np.array(terms)[alone])}: it rests on one "
            f"{unit} alone, so its variance is unknown."
        )
    return {
        "coefficients": pd.Series(known @ values, terms),
        "covariance": pd.DataFrame(varying @ covariance @ varying.T, terms, terms),
        "warnings": warnings,
    }
