"""How privacy loss adds up, and what dividing a budget among many releases does to each."""

import math
import re
from collections.abc import Callable, Iterable
from fractions import Fraction

from client import limits
from client.errors import Refusal
from estimator.output.result import Result, Rows

MOST_RELEASES = 100_000

_WRITTEN = re.compile(r"\d{1,40}/0*[1-9]\d{0,40}|(\d{1,40}\.?\d{0,40}|\.\d{1,40})(e[+-]?\d{1,2})?")


def amount(value: Fraction | float | str, name: str) -> Fraction:
    """An epsilon or delta as it was written, so that sums of them are exact.

    >>> 30 * amount(0.1, "epsilon") == 3 == 36 * amount("1/12", "epsilon")
    True
    """
    if not _WRITTEN.fullmatch(text := str(value).strip().lower()):
        raise Refusal(f"{name} must be a number such as 0.25, 1/12 or 1e-6, not {value!r:.60}.")
    return Fraction(text)


def spelled(value: Fraction) -> str:
    """An amount without rounding, as `amount` reads it.

    >>> spelled(Fraction(1, 4)), spelled(Fraction(1, 12))
    ('0.25', '1/12')
    """
    decimal = f"{float(value):.15g}"
    return decimal if Fraction(decimal) == value else str(value)


def cadence(
    epsilon: float,
    releases: Iterable[int],
    *,
    n: int | None = None,
    prevalence: float = 0.5,
    delta: float | None = None,
) -> Result:
    """Show what releasing more often does to the error of each release.

    Parameters
    ----------
    epsilon : float
        The yearly budget.
    releases : iterable of int
        The numbers of releases a year to compare.
    n : int, optional
        Add `margin`, the 95% margin of error of a yes/no question that is put to the same `n`
        people each time.
    prevalence : float, default 0.5
        That question's true share.
    delta : float, optional
        Add the `tight_` figures, which use optimal composition in place of the sum.

    Returns
    -------
    Result
        A row for each number of releases: each one's epsilon, and a Laplace count's error.

    Examples
    --------
    >>> cadence(3, [12]).rows
    [{'releases': 12, 'epsilon': 0.25, 'mean_abs_error': 4.0}]
    """
    if not limits.LEAST_EPSILON <= epsilon <= 1_000:
        raise Refusal(f"epsilon must be between {limits.LEAST_EPSILON} and 1,000, not {epsilon}.")
    if delta is not None and not 1e-30 <= delta < 1:
        raise Refusal(f"delta must be from 1e-30 to below 1, not {delta}.")
    if (n is not None and not 1 <= n <= 10**12) or not 0 <= prevalence <= 1:
        raise Refusal("n must be from 1 to 10^12, and the prevalence from 0 to 1.")
    rows = Rows()
    for count in releases:
        if not 1 <= count <= MOST_RELEASES:
            raise Refusal(f"The number of releases must be 1 to {MOST_RELEASES:,}, not {count}.")
        row = {"releases": count, **_errors("", epsilon / count, n, prevalence)}
        if delta is not None:
            row |= _errors("tight_", _tight_epsilon(epsilon, delta, count), n, prevalence)
        rows.append(row)
    labels = [f"{row['releases']:,} a year" for row in rows]
    plotting = {
        "value": "mean_abs_error",
        "axis": "A count's mean absolute error",
        "percent": False,
    }
    return Result(rows=rows, plotting=plotting | {"labels": labels})


def _errors(prefix: str, epsilon: float, n: int | None, prevalence: float) -> dict[str, float]:
    figures = {"epsilon": epsilon, "mean_abs_error": 1 / epsilon}
    if n is not None:
        truth = math.tanh(min(epsilon, limits.EPSILON) / 2)
        rate = 0.5 + truth * (prevalence - 0.5)
        figures["margin"] = 1.959964 * math.sqrt(rate * (1 - rate) / n) / truth
    return {prefix + name: figure for name, figure in figures.items()}


def _tight_epsilon(epsilon: float, delta: float, count: int) -> float:
    """The most that each of `count` releases can spend within (epsilon, delta) overall.

    Randomized response is the worst case, so the total loss is binomial: Kairouz, Oh and
    Viswanath, "The composition theorem for differential privacy" (2015).
    """
    import numpy as np
    from scipy.special import gammaln

    true = np.arange(count + 1)
    ways = gammaln(count + 1) - gammaln(true + 1) - gammaln(count - true + 1)

    def fits(each: float) -> bool:
        chances = np.exp(ways + true * each - count * np.logaddexp(0, each))
        excess = np.maximum((2 * true - count) * each - epsilon, 0)
        return bool(chances @ -np.expm1(-excess) <= delta)

    return largest(fits, epsilon / count, epsilon + 50)


def largest(fits: Callable[[float], bool], low: float, high: float, halvings: int = 40) -> float:
    """The largest value that fits, by bisecting its logarithm. `low` is taken to fit."""
    for _ in range(halvings):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if fits(middle) else (low, middle)
    return low
