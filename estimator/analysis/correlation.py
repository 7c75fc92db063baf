"""The correlation of a true answer with an ordinary number, or with another true answer."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from client.errors import Refusal
from client.mechanisms.linked import LinkedCoins
from estimator.analysis.difference import wald
from estimator.analysis.prevalence import Prevalence
from estimator.analysis.sample import Column, Sample, Sampling
from estimator.design import Mechanism
from estimator.result import Result, figures
from estimator.share import Floats


@dataclass(frozen=True, kw_only=True, repr=False)
class Correlation(Result):
    """Pearson's r of the true values. `p` tests that they are uncorrelated."""

    first: str | None
    second: str | None
    n: int
    estimate: float
    se: float
    low: float
    high: float
    p: float | None

    def rows(self) -> list[dict[str, Any]]:
        names = ("first", "second", "n", "estimate", "se", "low", "high", "p")
        return [{name: getattr(self, name) for name in names}]

    def _plotting(self) -> dict[str, Any]:
        label = f"{self.first or 'first'} with {self.second or 'second'}"
        return {"labels": [label], "axis": "Correlation", "percent": False, "reference": 0}


def correlate(
    reports: Column,
    design: Mechanism,
    other: Column,
    other_design: Mechanism | None = None,
    *,
    linked: bool = False,
    data: Any = None,
    level: float = 0.95,
    **sampling: Unpack[Sampling],
) -> Correlation:
    """The correlation behind noisy `reports` and `other`, which is noisy if it has a design.

    Coins that are flipped apart leave a covariance as it is, so only the variances need
    correcting (Fox and Tracy 1984). Two answers that one `LinkedCoins` hid together are not
    flipped apart: pass it as both designs, and say `linked=True`.
    """
    if isinstance(design, LinkedCoins) and design is other_design and not linked:
        raise Refusal("Both answers have the same linked coins: say linked=True.")
    sample = Sample(reports, data, **sampling)
    noisy = sample.reports(reports, design)
    second: Any = (
        sample.reports(other, other_design) if other_design else sample.numbers(other, "the number")
    )
    weighting, rows = sample.weighting, sample.rows
    x = Prevalence(sample, *noisy, level=level).unbiased(rows)
    y = Prevalence(sample, *second, level=level).unbiased(rows) if other_design else second[rows]
    names = sample.name(reports), sample.name(other)
    x_mean, x_variance, x_pull = _spread(weighting, x, rows, names[0] or "the first", True)
    y_mean, y_variance, y_pull = _spread(weighting, y, rows, names[1] or "the other", other_design)
    products = (x - x_mean) * (y - y_mean) + (_linkage(design, x, y) if linked else 0)
    covariance, pull = weighting.mean(products, rows)
    scale, freedom = np.sqrt(x_variance * y_variance), weighting.freedom(rows)
    r = np.clip(covariance / scale, -1, 1)
    se = weighting.se(pull / scale - r / 2 * (x_pull / x_variance + y_pull / y_variance), rows)
    low, high = np.clip(wald(r, se, level, freedom)[:2], -1, 1)
    p = wald(covariance, weighting.se(pull, rows), level, freedom)[2]
    beyond = f"The noise put the correlation at {covariance / scale:.2f}: the sample is too small."
    return Correlation(
        first=names[0],
        second=names[1],
        n=rows.size,
        level=level,
        notes=tuple(sample.notes),
        warnings=(beyond,) * bool(abs(covariance) > scale * (1 + 1e-9)),
        **figures(estimate=r, se=se, low=low, high=high, p=p),
    )


def _spread(
    weighting: Any, values: Floats, rows: Any, name: str, noisy: object
) -> tuple[float, float, Floats]:
    """The mean and variance of the true values, and each row's influence on the variance."""
    mean, pull = weighting.mean(values, rows)
    if noisy:
        variance, pull = mean * (1 - mean), (1 - 2 * mean) * pull
    else:
        variance, pull = weighting.mean((values - mean) ** 2, rows)
    if variance <= 1e-12 * bool(noisy) or not np.ptp(values):
        why = f"its true share is estimated at {mean >= 0.5:d}" if noisy else "it never varies"
        raise Refusal(f"There is no correlation with {name!r}: {why}.")
    return mean, variance, pull


def _linkage(coins: Mechanism, x: Floats, y: Floats) -> Floats:
    """What x * y lacks of being unbiased for the product of two linked answers."""
    if not isinstance(coins, LinkedCoins) or coins.answers < 2:
        raise Refusal("Linked answers need the LinkedCoins that hid them as their design.")
    if abs(coins.pair_signal(0, 1)) * (1 - 2 * coins.flip) < 1e-5:
        raise Refusal("These linked coins erase how two answers go together.")
    return (2 * x - 1) * (2 * y - 1) * float(1 / coins.pair_signal(0, 1) - 1) / 4
