"""How many reports a margin of error or a test needs, by the intervals and tests that we use.

Counts are whole numbers, so power does not rise steadily with n: it climbs a saw-tooth, and the
first n to reach a target is followed by some that miss it (Chernick and Liu, 2002). The n given
here is one from which larger samples deliver too.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from client.errors import Refusal
from estimator.inference.confidence import check_level
from estimator.inference.share import Floats, shares
from estimator.inference.tests import equal_shares_p
from estimator.planning import binomial
from estimator.planning.checks import MOST_PEOPLE, check_share

_STEADY = 32  # Sample sizes in a row that must deliver, where no bound vouches for the rest.


class Rates(NamedTuple):
    """The chance of a yes report, given a true yes and given a true no."""

    a: float
    b: float

    def of_yes(self, share: Any) -> Any:
        return self.b + (self.a - self.b) * share

    def variance(self, share: Any) -> Any:
        """Of the unbiased estimate, per respondent."""
        rate = self.of_yes(share)
        return rate * (1 - rate) / (self.a - self.b) ** 2


DIRECT = Rates(1.0, 0.0)


@dataclass(frozen=True, kw_only=True)
class Margin:
    """Half the interval's width is to be at most `margin`: on average, and at the typical count."""

    prevalence: float
    margin: float
    level: float = 0.95

    def __post_init__(self) -> None:
        check_share(self.prevalence, "prevalence")
        check_level(self.level)
        if not 0 < self.margin < 0.5:
            raise Refusal(
                f"margin must be above 0 and below 0.5, not {self.margin:g}. "
                "For 3 percentage points either way, give 0.03."
            )

    def achieved(self, rates: Rates, n: int) -> float:
        """The average margin of error."""
        counts, chances = binomial.chances(n, rates.of_yes(self.prevalence), 256)
        return float(self._halves(rates, counts, n) @ chances)

    def needed(self, rates: Rates) -> int:
        return _for_margin(self, rates)

    def _typical(self, rates: Rates, n: int) -> float:
        """Half a count to either side covers the rounding, and so has no saw-tooth."""
        counts = n * rates.of_yes(self.prevalence) + np.array([-0.5, 0, 0.5])
        return float(self._halves(rates, counts.clip(0, n), n).max())

    def _halves(self, rates: Rates, counts: ArrayLike, n: int) -> Floats:
        found = shares(counts, n, *rates, self.level)
        return (found.high - found.low) / 2


@lru_cache(maxsize=1024)
def _for_margin(target: Margin, rates: Rates) -> int:
    n = least(lambda n: target._typical(rates, n) <= target.margin)
    return least(lambda n: target.achieved(rates, n) <= target.margin, n)


@dataclass(frozen=True, kw_only=True)
class Detection:
    """With chance `power`, the interval is to rule out `null` on the side of the truth.

    A one-sided test reads that end of the interval whose level is 1 - 2 * (1 - level).
    """

    prevalence: float
    null: float = 0
    power: float = 0.8
    level: float = 0.95
    one_sided: bool = False

    def __post_init__(self) -> None:
        _check_test(self.prevalence, self.null, "null", self.power, self.level)

    def achieved(self, rates: Rates, n: int) -> float:
        """The exact power."""
        return float(self._power(rates, np.array(n)))

    def needed(self, rates: Rates) -> int:
        """Power with one count to spare lies under the whole saw-tooth. Walk back from there."""
        n = least(lambda n: self._power(rates, np.array(n), spare=1) >= self.power)
        for _ in range(16):
            sizes = np.arange(max(1, n - 128), n)
            failing = sizes[self._power(rates, sizes) < self.power]
            if failing.size or not sizes.size:
                return int(failing.max(initial=0)) + 1
            n = int(sizes[0])
        return n

    def _power(self, rates: Rates, n: binomial.Integers, spare: int = 0) -> Floats:
        level = 2 * self.level - 1 if self.one_sided else self.level
        rate = rates.of_yes(self.prevalence)
        if self.prevalence > self.null:
            first = _first(lambda k: shares(k, n, *rates, level).low > self.null, n * 0, n)
            return binomial.at_least(first + spare, n, rate)
        first = _first(lambda noes: shares(n - noes, n, *rates, level).high < self.null, n * 0, n)
        return binomial.at_least(first + spare, n, 1 - rate)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """With chance `power`, two groups of n each are to differ significantly, the right way."""

    prevalence: float
    versus: float
    power: float = 0.8
    level: float = 0.95
    one_sided: bool = False

    def __post_init__(self) -> None:
        _check_test(self.prevalence, self.versus, "versus", self.power, self.level)

    def achieved(self, rates: Rates, n: int) -> float:
        """The power of `compare_counts`, summed over the counts of the group with fewer yes."""
        lower, higher = sorted(map(rates.of_yes, (self.prevalence, self.versus)))
        size = (1 - self.level) * (2 if self.one_sided else 1)
        counts, chances = binomial.chances(n, lower, 2048)
        first = _first(lambda k: equal_shares_p(counts, n, k, n, *rates) < size, counts, n)
        return float(binomial.at_least(first, n, higher) @ chances)

    def needed(self, rates: Rates) -> int:
        return _for_comparison(self, rates)


@lru_cache(maxsize=1024)
def _for_comparison(target: Comparison, rates: Rates) -> int:
    n = size = least(lambda n: target.achieved(rates, n) >= target.power)
    while size < n + _STEADY:
        size += 1
        if target.achieved(rates, size) < target.power:
            n = size + 1
    return n


Target = Margin | Detection | Comparison


def _check_test(prevalence: float, other: float, name: str, power: float, level: float) -> None:
    check_share(prevalence, "prevalence")
    check_share(other, name)
    check_level(level)
    if not 0.5 <= power <= 0.9999:
        raise Refusal(f"power must be from 0.5 to 0.9999, such as 0.8, not {power:g}.")
    if prevalence == other:
        raise Refusal(f"prevalence and {name} are both {other:g}: there is nothing to detect.")


def least(delivers: Callable[[int], Any], start: int = 2) -> int:
    """Where `delivers` turns true, from `start` on: doubling steps, then bisection."""
    low, high = start - 1, start
    while not delivers(high):
        if high >= MOST_PEOPLE:
            raise Refusal(
                f"That would take over {MOST_PEOPLE:,} respondents. "
                "Aim for less, or allow more epsilon."
            )
        low, high = high, min(high + 2 * (high - low), MOST_PEOPLE)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if delivers(middle) else (middle, high)
    return high


def _first(
    rejects: Callable[[binomial.Integers], NDArray[np.bool_]],
    start: binomial.Integers,
    n: ArrayLike,
) -> binomial.Integers:
    """Elementwise, the least count above `start` that rejects, or n + 1."""
    low, high = start, start * 0 + np.asarray(n) + 1
    for _ in range(math.ceil(math.log2(np.max(high, initial=1) + 1))):
        middle = (low + high) // 2
        found = rejects(middle)
        low, high = np.where(found, low, middle), np.where(found, middle, high)
    return np.asarray(high)
