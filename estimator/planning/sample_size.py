"""How many responses a margin of error or a test needs, by the intervals and tests that we use.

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
from scipy import special

from client.errors import Refusal
from estimator.inference.confidence import check_level
from estimator.inference.margin import margin_of
from estimator.inference.share import Floats, shares
from estimator.planning import binomial
from estimator.planning.checks import MOST_PEOPLE, check_share

_STEADY = 32  # Sample sizes in a row that must deliver, where no bound vouches for the rest.
_cached = lru_cache(maxsize=1024)  # The questions of a long survey mostly share their coins.


class Rates(NamedTuple):
    """The chance of a yes response, given a true yes and given a true no."""

    a: float
    b: float

    def of_yes(self, share: Any) -> Any:
        return self.b + (self.a - self.b) * share

    def estimate(self, rate: Any) -> Any:
        """The maximum-likelihood share, where this share of the responses say yes."""
        return np.clip((rate - self.b) / (self.a - self.b), 0, 1)

    def loglik(self, count: Any, n: int, share: Any) -> Any:
        rate = self.of_yes(share)
        return special.xlogy(count, rate) + special.xlog1py(n - count, -rate)

    def score(self, count: Any, n: int, share: Any) -> Any:
        """The slope of `loglik`."""
        return (count - n * self.of_yes(share)) / (self.a - self.b) / self.variance(share)

    def variance(self, share: Any) -> Any:
        """Of the unbiased estimate, per respondent."""
        rate = self.of_yes(share)
        return rate * (1 - rate) / (self.a - self.b) ** 2


DIRECT = Rates(1.0, 0.0)


@dataclass(frozen=True, kw_only=True)
class Margin:
    """A target for `tune`: the margin of error, if the survey comes out as expected.

    The margin is the distance from the estimate to the further end of its interval, which is what
    a report prints after the ± sign.

    Parameters
    ----------
    prevalence : float
        The true share of yes that you expect.
    margin : float
        The largest margin that will do, such as 0.05 for five percentage points.
    level : float
        The confidence level of the interval.
    """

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
        return expected_margin(rates, self.prevalence, n, self.level)

    @_cached
    def needed(self, rates: Rates) -> int:
        return smallest_n(lambda n: self.achieved(rates, n) <= self.margin)


def expected_margin(rates: Rates, share: float, n: float, level: float = 0.95) -> float:
    """At the expected count. Half a count to either side covers its rounding."""
    counts = n * rates.of_yes(share) + np.array([-0.5, 0, 0.5])
    return float(margin_of(shares(counts.clip(0, n), n, *rates, level)).max())


@dataclass(frozen=True, kw_only=True)
class Detection:
    """A target for `tune`: the interval is to rule out a share, on the side of the truth.

    Parameters
    ----------
    prevalence : float
        The true share of yes that you expect.
    null : float
        The share to rule out.
    power : float
        The chance that the interval rules it out.
    level : float
        The confidence level of the interval.
    one_sided : bool
        Test in the expected direction only, with the interval of level 1 - 2 * (1 - level).
    """

    prevalence: float
    null: float = 0
    power: float = 0.8
    level: float = 0.95
    one_sided: bool = False

    def __post_init__(self) -> None:
        _check_test(self.prevalence, self.null, "null", self.power, self.level)

    @_cached
    def achieved(self, rates: Rates, n: int) -> float:
        """The exact power."""
        return float(self._power(rates, np.array(n)))

    @_cached
    def needed(self, rates: Rates) -> int:
        """Power with one count to spare lies under the whole saw-tooth. Walk back from there."""
        n = smallest_n(lambda n: self._power(rates, np.array(n), spare=1) >= self.power)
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


@_cached
def detectable_share(rates: Rates, n: int, power: float, level: float = 0.95) -> float | None:
    """The smallest true share whose interval excludes zero with chance `power`, if any does."""
    first = _first(lambda k: shares(k, n, *rates, level).low > 0, np.array(0), n)
    share = (special.betaincinv(first, n - first + 1, power) - rates.b) / (rates.a - rates.b)
    return float(share) if share <= 1 else None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """A target for `tune`: two equal groups are to differ significantly, in the true direction.

    Parameters
    ----------
    prevalence, versus : float
        The true share of yes that you expect in the first group, and in the second.
    power : float
        The chance that the difference is significant.
    level : float
        The confidence level of the difference's interval.
    one_sided : bool
        Test in the expected direction only.
    direct_control : bool
        The second group is a control arm that is asked directly, with no coins. `versus` is then
        the share who say yes to the direct question.
    """

    prevalence: float
    versus: float
    power: float = 0.8
    level: float = 0.95
    one_sided: bool = False
    direct_control: bool = False

    def __post_init__(self) -> None:
        _check_test(self.prevalence, self.versus, "versus", self.power, self.level)

    def groups(self, rates: Rates) -> list[tuple[float, Rates]]:
        """Each group's true share and coins."""
        return [(self.prevalence, rates), (self.versus, DIRECT if self.direct_control else rates)]

    def achieved(self, rates: Rates, n: int) -> float:
        """The power of `compare_counts`, summed over the counts of the group with fewer yes."""
        (lower, its_rates), (higher, other_rates) = sorted(self.groups(rates))
        size = (1 - self.level) * (2 if self.one_sided else 1)
        counts, chances = binomial.chances(n, its_rates.of_yes(lower), 2048)
        # The count with which the other group has the same estimate, where the search starts.
        even = np.floor(n * other_rates.of_yes(its_rates.estimate(counts / n))).astype(np.int64)
        first = _first(
            lambda k: equal_shares_p(counts, k, n, its_rates, other_rates) < size, even, n
        )
        return float(binomial.at_least(first, n, other_rates.of_yes(higher)) @ chances)

    @_cached
    def needed(self, rates: Rates) -> int:
        n = size = smallest_n(lambda n: self.achieved(rates, n) >= self.power)
        while size < n + _STEADY:
            size += 1
            if self.achieved(rates, size) < self.power:
                n = size + 1
        return n


def equal_shares_p(
    count: Any, other_count: Any, n: int, rates: Rates, other_rates: Rates
) -> Floats:
    """The likelihood-ratio p-value of `compare_counts`, for many pairs of groups of n each."""
    groups = (count, rates), (other_count, other_rates)
    pooled = rates.estimate((count + other_count) / 2 / n)
    if rates != other_rates:  # The pooled estimate has no closed form, so bisect its score.
        pooled = np.full(pooled.shape, 0.5)
        for step in 0.5 ** np.arange(2, 22):
            pooled += step * np.sign(sum(own.score(k, n, pooled) for k, own in groups))
    gain = sum(
        own.loglik(k, n, own.estimate(k / n)) - own.loglik(k, n, pooled) for k, own in groups
    )
    return np.asarray(special.erfc(np.sqrt(np.maximum(gain, 0))))


Target = Margin | Detection | Comparison


def _check_test(prevalence: float, other: float, name: str, power: float, level: float) -> None:
    check_share(prevalence, "prevalence")
    check_share(other, name)
    check_level(level)
    if not 0.5 <= power <= 0.9999:
        raise Refusal(f"power must be from 0.5 to 0.9999, such as 0.8, not {power:g}.")
    if prevalence == other:
        raise Refusal(f"prevalence and {name} are both {other:g}: there is nothing to detect.")


def smallest_n(delivers: Callable[[int], Any], start: int = 2) -> int:
    """The first n from `start` on that `delivers`, by doubling steps and then bisection."""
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
