"""The table that every regression ends in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from estimator.analysis.difference import wald
from estimator.result import Result, figures
from estimator.share import Floats


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Regression(Result):
    """Coefficients and their covariance, by term. `freedom` is that of the t distribution."""

    n: int
    coefficients: pd.Series
    covariance: pd.DataFrame
    freedom: float

    @property
    def se(self) -> pd.Series:
        return pd.Series(np.sqrt(np.diag(self.covariance).clip(0)), self.coefficients.index)

    def rows(self) -> list[dict[str, Any]]:
        values, errors = self.coefficients.to_numpy(), self.se.to_numpy()
        table = zip(values, errors, *wald(values, errors, self.level, self.freedom), strict=True)
        return [
            {"term": term} | figures(coefficient=value, se=se, low=low, high=high, p=p)
            for term, (value, se, low, high, p) in zip(self.coefficients.index, table, strict=True)
        ]

    def _plotting(self) -> dict[str, Any]:
        return {"value": "coefficient", "axis": "Coefficient", "percent": False, "reference": 0}


def by_term(
    terms: Sequence[str], to_terms: Floats, values: Floats, covariance: Floats, lost: Any = False
) -> dict[str, Any]:
    """A fit's figures in the formula's own terms, with NaN for those that are `lost`."""
    known = to_terms * np.where(lost, np.nan, 1).reshape(-1, 1)
    return {
        "coefficients": pd.Series(known @ values, terms),
        "covariance": pd.DataFrame(known @ covariance @ known.T, terms, terms),
    }
