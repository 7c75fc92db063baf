"""The correlation of a true answer with an ordinary number, or with another true answer."""

from typing import Any, Unpack

import numpy as np

from client.errors import Refusal
from client.mechanisms.protocol import NO_SIGNAL, Mechanism
from estimator.analysis.remarks import plan_notes
from estimator.data.answers import Answers, read_yes_no
from estimator.data.design import AnyDesign
from estimator.data.factor import EVERYONE
from estimator.data.responses import Responses, check_ordinary
from estimator.data.sample import Column, Sample, Sampling
from estimator.inference.confidence import check_level
from estimator.inference.ratio import Moments, fieller
from estimator.inference.share import Floats
from estimator.inference.tests import wald
from estimator.output.result import Result, Rows, figures

_FEWEST = 5


def correlate(
    reports: Column,
    design: AnyDesign | Responses,
    other: Column,
    other_design: AnyDesign | None = None,
    *,
    linked: bool = False,
    data: Any = None,
    level: float = 0.95,
    **sampling: Unpack[Sampling],
) -> Result:
    """Estimate Pearson's r between a true answer and a number, or another true answer.

    Parameters
    ----------
    reports : array_like or str
        Noisy yes/no responses, or their name in `data` or in `Responses`.
    design : Coins, Design or Responses
        What randomized them. With `Responses`, give both columns by name.
    other : array_like or str
        Ordinary numbers, or noisy responses too if they have a design.
    other_design : Coins or Design, optional
        What randomized `other`.
    linked : bool
        Whether one `LinkedCoins`, given as both designs, hid the two answers together.
    data : DataFrame, optional
        The table that holds the columns which are given by name.
    level : float
        The confidence level.
    **sampling
        The sampling plan, such as `weights` and `clusters`.

    Returns
    -------
    Result
        One row, whose `p` tests that r is 0. It has no interval where very few have the trait.
    """
    check_level(level)
    if isinstance(design, Responses):
        responses = design.whole().with_plan(**sampling)
        first = responses.yes_no(str(reports))
        second = responses.yes_no(str(other)) if responses.find(str(other)) else None
        check_ordinary(responses.survey, None if second else other)
        signal = first.pair_signal(second) if second else 1.0
    else:
        responses = Responses.from_columns(reports, design, data=data, **sampling)
        [first], signal = responses.answers, _stated_signal(design, other_design, linked)
        second = read_yes_no(responses.sample, other, other_design) if other_design else None
    if abs(signal) < NO_SIGNAL:
        raise Refusal("These linked coins erase how two answers go together.")
    sample = responses.relating(*filter(None, [first, second]))
    return _correlation(sample, first, second or other, signal, level)


def _stated_signal(design: Any, other: Any, linked: bool) -> float:
    several = isinstance(design, Mechanism) and len(design.channels) > 1
    if linked and not several:
        raise Refusal("Linked answers need the LinkedCoins that hid them as their design.")
    if several and design is other and not linked:
        raise Refusal("Both answers have the same linked coins: say linked=True.")
    return float(design.pair_signal(0, 1)) if linked else 1.0


def _correlation(
    sample: Sample, first: Answers, other: Answers | Column, signal: float, level: float
) -> Result:
    """Separate coins leave a covariance as it is, so only the variances need correcting (Fox and
    Tracy 1984). Linked ones also shrink the product of the two answers by their pair's `signal`.
    """
    noisy = isinstance(other, Answers)
    second: Any = other if isinstance(other, Answers) else sample.numbers(other, "the number")
    name = other.name if isinstance(other, Answers) else sample.name(other)
    weighting, rows = sample.weighting, sample.rows
    x, y = first.unbiased(rows), second.unbiased(rows) if noisy else second[rows]
    x_mean, x_variance, x_influence = _spread(sample, x, first.name or "the first", True)
    y_mean, y_variance, y_influence = _spread(sample, y, name or "the other", noisy)
    products = (x - x_mean) * (y - y_mean)
    if noisy:
        products += (1 / signal - 1) * (x - first.centre) * (y - second.centre)
    covariance, influence = weighting.mean(products, rows)
    scale = np.sqrt(x_variance * y_variance)
    r = np.clip(covariance / scale, -1, 1)
    of_scale = scale * (x_influence / x_variance + y_influence / y_variance) / 2
    se = weighting.se((influence - r * of_scale) / scale, rows)
    rarer = [_rarer(sample, x, x_mean, True), _rarer(sample, y, y_mean, noisy)]
    low, high, p = _test(sample, covariance, scale, influence, of_scale, rarer, level)
    row = {"first": first.name, "second": name, "n": int(sample.times(rows).sum())}
    label = f"{first.name or 'first'} with {name or 'second'}"
    result = Result(
        rows=Rows([row | figures(estimate=r, se=se, low=low, high=high, p=p)]),
        notes=[*sample.notes, *plan_notes(sample)],
        level=level,
        intervals=frozenset(["approximate"]),
        plotting={"labels": [label], "axis": "Correlation", "percent": False, "reference": 0},
    )
    if abs(covariance) > scale * (1 + 1e-9):
        result.warnings.append(
            f"The noise put the correlation at {covariance / scale:.2f}: the sample is too small."
        )
    if np.isnan(low):
        result.warnings.append("Too few people have the rarer answer for an interval.")
    return result


def _test(
    sample: Sample,
    covariance: float,
    scale: float,
    influence: Floats,
    of_scale: Floats,
    rarer: list[float],
    level: float,
) -> tuple[float, float, float]:
    """Fieller's interval for the covariance over the scale, and the p that agrees with it."""
    if min(rarer) < _FEWEST:
        return np.nan, np.nan, np.nan
    domains = sample.weighting.domains(EVERYONE, finite=False)
    # As a share of the way from -1 to 1, and last the covariance itself.
    columns = np.column_stack([(influence + of_scale) / 2, of_scale, influence])
    spread = domains.matrix(columns * domains.jackknife[:, None])
    # Perhaps nobody had both rare answers, so allow for what two such people would add.
    spread += np.outer([0.5, 0, 1], [0.5, 0, 1]) * 2 * scale**2 / np.prod(rarer)
    [degrees] = np.minimum(domains.jackknife_degrees, min(rarer) - 1)
    moments = np.array([(covariance + scale) / 2, scale, *spread[np.triu_indices(2)]])
    found = fieller(Moments(*moments), degrees, level)
    low, high = 2 * np.array([found.low, found.high]) - 1 + 0 * found.estimate
    return low, high, wald(covariance, np.sqrt(spread[2, 2]), level, degrees)[2]


def _rarer(sample: Sample, values: Floats, mean: float, noisy: bool) -> float:
    """About how many people have the rarer answer, or carry a number's variance."""
    times = sample.times(sample.rows)
    if noisy:
        return float(times.sum() * min(mean, 1 - mean))
    squares = ((values - mean) / np.ptp(values)) ** 2
    return float((times @ squares) ** 2 / (times @ squares**2))


def _spread(sample: Sample, values: Floats, name: str, noisy: bool) -> tuple[float, float, Floats]:
    """The mean and variance of the true values, and each row's influence on the variance."""
    mean, influence = sample.weighting.mean(values, sample.rows)
    if noisy:
        variance, influence = mean * (1 - mean), (1 - 2 * mean) * influence
    else:
        variance, influence = sample.weighting.mean((values - mean) ** 2, sample.rows)
    if variance <= 1e-12 * noisy or not np.ptp(values):
        why = f"its true share is estimated at {int(mean >= 0.5)}" if noisy else "it never varies"
        raise Refusal(f"There is no correlation with {name!r}: {why}.")
    return mean, variance, influence
