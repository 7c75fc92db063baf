"""The table that every regression ends in."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from client.errors import Remark
from estimator.inference.share import Floats
from estimator.output.result import Result, Rows, figures
from estimator.regression.calibration import Sandwich
from estimator.regression.covariates import Covariates
from estimator.regression.profile import NO_TEST, Test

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


def coefficient_table(
    covariates: Covariates,
    values: Floats,
    covariance: Floats,
    tests: Iterable[Test],
    sandwich: Sandwich | None,
    lost: Any = False,
) -> dict[str, Any]:
    """A `Regression`'s fields, in the formula's own terms. Those that are `lost` have no estimate.

    Parameters after the coefficients are left out.
    """
    terms, size, tests = covariates.terms, len(covariates.terms), list(tests)
    known = covariates.to_terms * np.where(lost, np.nan, 1).reshape(-1, 1)
    estimates, covariance = known @ values[:size], covariance[:size, :size]
    variances, warnings = np.vecdot(known @ covariance, known), []
    if sandwich:
        alone = np.isnan([test.p for test in tests]) & ~np.isnan(estimates)
        # Where the units agree exactly, a standard error would be a rounding error alone.
        flat = variances < sandwich.rounding * np.vecdot(known, known)
        tests = [NO_TEST if none else test for test, none in zip(tests, flat, strict=True)]
        known[alone | flat] = variances[alone | flat] = np.nan
        if alone.any():
            unit = "cluster" if "clusters" in sandwich.sample.sampling else "response"
            problem = f"it rests on one {unit} alone, so its variance is unknown."
            lone = np.array(terms)[alone].tolist()
            warnings.append(
                Remark("There is no standard error for {terms}: " + problem, terms=lone)
            )
    rows = (
        figures(term=term, coefficient=value, se=se, **test._asdict())
        for term, value, se, test in zip(terms, estimates, np.sqrt(variances), tests, strict=True)
    )
    return {
        "n": covariates.n,
        "rows": Rows(rows),
        "coefficients": pd.Series(estimates, terms),
        "covariance": pd.DataFrame(known @ covariance @ known.T, terms, terms),
        "warnings": warnings,
        "intervals": frozenset(["approximate"]),
        "plotting": PLOTTING,
    }
